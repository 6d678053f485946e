"""The lines of a file that may name code by text: its strings, or every line if it is not Python."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from itertools import filterfalse, takewhile
from typing import Literal, NamedTuple

from mrverify.check.ledger.docstrings import DOCTEST
from mrverify.check.obligations.finding import At
from mrverify.model import reflection
from mrverify.model.bodies import Body
from mrverify.model.failure import is_caught
from mrverify.model.module import Module
from mrverify.model.passages import code_and_strings, lines_at, whole_words, words_of
from mrverify.model.syntax import dotted, is_prose, last_name, string

_PROSE_FILES = re.compile(
    r".*\.(md|mdx|rst|adoc)|(.*/)?(CHANGE|HISTORY|NEWS|README|AUTHORS)[^/]*|docs?/.*\.(txt|html|svg)"
)
_ENTRY_POINT = re.compile(r"""\s*\S+\s*=\s*["']?[\w.]+:[\w.]+["']?\s*""")
_LISTS_MODULES = re.compile(r"\s*(py.modules|packages|source|known.first.party)\s*=|\s+[\"']?[\w.]+[\"']?,?\s*$")
_FOREIGN = re.compile(
    r".*\.(rs|go|c|cc|cpp|cu|cuh|h|hpp|java|kt|[cm]?js|jsx|tsx?|vue|css|scss|rb|swift|lock|patch|diff)"
)
_TOOLS = re.compile(
    r"(.*/)?(\.(github|circleci|buildkite)/.*|\.[\w.-]+|(mkdocs|docker-compose|compose|azure-pipelines)\.ya?ml)"
)
_JOINS = re.compile(r"(.*\.)?(path\.join|joinpath|Path)|(osp\.|p)?join")
_TAKES_A_PACKAGE = re.compile(r"get_data|resource|files\b|PackageLoader|import_module")
_OPENS = ("open", "walk", "listdir", "scandir", "chdir", "copytree", "rmtree", "isdir", "exists", "abspath")
_SCRATCH = re.compile(r"te?mp|cache|home", re.IGNORECASE)
_ITEM = re.compile(r"""\s+(-\s+)?["']?[\w./-]+["']?,?\s*""")
_WORDS_AND_LINES = bytes(byte if re.match(rb"[\w\n]", bytes([byte])) else 32 for byte in range(256))
_LEADS = re.compile(b"import"), re.compile(b"module::")
_MOST_WORDS_TO_FIND = 20  # For more, it is quicker to split each line.
_LONGEST = 4000  # a notebook's or minified line is taken in overlapping pieces


# A `tool` file configures CI or the like, and a `foreign` one is code in another language. The rest are `settings`.
Kind = Literal["python", "tool", "foreign", "settings"]


class Text(NamedTuple):
    at: At
    text: str
    is_prose: bool = False
    is_name: bool = False  # imported, patched, or listed as a module would be
    must_resolve: bool = False
    kind: Kind = "python"
    joined: str | None = None  # For the last of the pieces of a path this is all of them, and for the others nothing.
    heading: str = ""  # This is the key or the command of the list in which the text is an item.


def plain_lines(path: str, text: str, words: Collection[str]) -> Iterator[Text]:
    """Yield the lines that may hold one of these words, and those that say what a later line means."""
    is_prose_file, is_packaging = bool(_PROSE_FILES.fullmatch(path)), path.endswith(("pyproject.toml", "setup.cfg"))
    kind: Kind = "foreign" if _FOREIGN.fullmatch(path) else "tool" if _TOOLS.fullmatch(path) else "settings"
    lines = text.replace("\\.", ".").split("\n")  # A path may stand in a regular expression.
    heading, last = "", -1
    for index in _wanted(lines, words):
        line, is_item = lines[index], bool(_ITEM.fullmatch(lines[index]))
        earlier = map(lines.__getitem__, range(index - 1, last, -1))
        above = next(filterfalse(_ITEM.fullmatch, earlier), None) if is_item else line
        heading, last = heading if above is None else above.strip() * above.rstrip().endswith(("[", ":", "=")), index
        is_comment = line.lstrip().startswith(("#", "//")) and not line.startswith("#!")
        is_prose_line = is_comment or (is_prose_file and not line.lstrip().startswith(">>>"))
        is_entry = is_packaging and not is_comment and bool(_ENTRY_POINT.fullmatch(line))
        is_name = is_entry or (is_packaging and bool(_LISTS_MODULES.match(line)))
        for start in range(0, len(line), _LONGEST):
            piece = line[start : start + _LONGEST + 500]
            yield Text(At(path, index + 1), piece, is_prose_line, is_name, is_entry, kind, heading=heading * is_item)


def _wanted(lines: Sequence[str], words: Collection[str]) -> Iterable[int]:
    """Return the positions of the lines that hold one of these ASCII words, or may be part of an import above."""
    if "" in words:
        return range(len(lines))
    runs, data = set(map(str.encode, words)), "\n".join(lines).encode(errors="replace")
    if len(runs) > _MOST_WORDS_TO_FIND:
        spaced = data.translate(_WORDS_AND_LINES).split(b"\n")
        found = {index for index, line in enumerate(spaced) if not runs.isdisjoint(line.split())}
    else:
        found = set(lines_at(data, (at for run in runs for at in whole_words(data, run))))
    if not found:
        return ()
    last, leads = max(found), (each.start() for pattern in _LEADS for each in pattern.finditer(data))
    for index in takewhile(last.__gt__, lines_at(data, leads)):
        line = lines[index]
        if ("import" in line and ("from" in line or "as" in line or "(" in line)) or "module::" in line:
            found.add(index)
    covered = 0
    for index in sorted(found):
        is_open = False
        while covered <= index < len(lines) and (is_open := _leaves_open(lines[index], is_open)):
            found.add(covered := (index := index + 1))
    return sorted(found - {len(lines)})


def _leaves_open(line: str, is_open: bool) -> bool:
    """Return whether the names of an import go on after a line."""
    return ("import" in line and line.rfind("(") > line.rfind(")")) or (is_open and ")" not in line.partition("#")[0])


def rough_strings(path: str, literals: Iterable[str], words: Collection[str] = ("",)) -> Iterator[Text]:
    """What `strings` may find near these words, without parsing the file, and with each string taken for a name."""
    lines = [line for each in literals for line in each.strip("\"'").replace("\\n", "\n").split("\n")]
    at = At(path, 1)
    return (Text(at, lines[index][: _LONGEST * 10], is_name=True) for index in _wanted(lines, words))


def strings(module: Module, words: Set[str]) -> Iterator[Text]:
    """Yield the lines of a module's strings, less those in the functions whose strings hold none of these words."""
    scopes = module.scopes
    bodies = (body for body in module.source.index.holding(*words) if _may_quote(body, words))
    for node in scopes.nodes_in(ast.Constant, bodies):
        text, parent = string(node), scopes.parent(node)
        if not text or node in scopes.quoted or reflection.accessed_by(scopes, node):
            continue
        if reflection.is_listed_in(scopes, node, "__all__"):
            continue
        is_name = reflection.is_patch_target(scopes, node) or reflection.is_imported(scopes, node)
        is_name = is_name or reflection.ends_patch_target(scopes, node) or _may_be_module(module, node)
        must_resolve = reflection.must_resolve(scopes, node) and not is_caught(module, node)
        is_docstring = parent is not None and is_prose(parent)
        tests = set("\n".join(DOCTEST.findall(text)).split("\n")) if is_docstring else set()
        joined, heading = _joined(module, node), _command(parent, node)
        for offset, line in enumerate(text.split("\n")):
            at = At(module.path, min(node.lineno + offset, node.end_lineno or node.lineno))
            yield Text(
                at,
                line[: _LONGEST * 10],
                is_docstring and line not in tests,
                is_name,
                must_resolve,
                joined=joined,
                heading=heading,
            )
        call = reflection.around(scopes, node) if getattr(parent, "arg", "target") == "target" else None
        if reflection.patches_by_keyword(call):
            for keyword in call.keywords:
                yield Text(At(module.path, keyword.lineno), f"{text}.{keyword.arg}", is_name=True)


def _may_quote(body: Body, words: Set[str]) -> bool:
    if body.hides_words or b"patch.multiple" in body.text:
        return True
    return not words.isdisjoint(words_of(code_and_strings(body.text)[1]))


def _joined(module: Module, node: ast.Constant) -> str | None:
    """Return the path that a string ends, nothing if another piece follows it, and None if it is no piece of one."""
    whole: ast.AST = node
    while (outer := module.scopes.parent(whole)) and whole in _operands(outer):
        whole = outer
    if whole is node:
        is_opened = isinstance(outer, ast.Call) and last_name(outer.func) in _OPENS and outer.args[:1] == [node]
        return str(node.value) if is_opened and str(node.value).isidentifier() else None
    pieces = list(_pieces(whole))
    at = pieces.index(node)
    is_elsewhere = _SCRATCH.search(dotted(getattr(pieces[0], "func", pieces[0])).lower().replace("template", ""))
    if is_elsewhere or (pieces[at + 1 :] and string(pieces[at + 1])):
        return ""
    return "/".join(reversed(list(map(str, takewhile(bool, map(string, pieces[at::-1]))))))


def _command(parent: ast.AST | None, node: ast.Constant) -> str:
    """Return the strings before this one among a few arguments or items, as a shell would spell them."""
    items = parent.args if isinstance(parent, ast.Call) else getattr(parent, "elts", [])
    return " ".join(filter(None, map(string, items[: items.index(node)]))) if len(items) < 30 and node in items else ""


def _operands(node: ast.AST) -> list[ast.expr]:
    """Return what an expression joins to a path, if it does."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return [node.left, node.right]
    is_join = isinstance(node, ast.Call) and _JOINS.fullmatch(dotted(node.func) or f"?.{last_name(node.func)}")
    return getattr(node, "args", []) if is_join else []


def _pieces(node: ast.AST) -> Iterator[ast.AST]:
    stack = [node]
    while stack:
        if operands := _operands(node := stack.pop()):
            stack += reversed(operands)
        else:
            yield node


def _may_be_module(module: Module, node: ast.Constant) -> bool:
    """An item of a list, as after `-m` or among installed apps, or the package that a resource is taken from."""
    parent = module.scopes.parent(node)
    if isinstance(parent, ast.Assign) and isinstance(name := parent.targets[0], ast.Name):
        is_word = str(node.value).isidentifier() and module.source.matches(_TAKES_A_PACKAGE.pattern)
        return is_word and any(_is_taken_as_package(module, each) for each in module.scopes.names(name.id))
    is_item = isinstance(parent, ast.List | ast.Tuple) and str(node.value).isidentifier()
    return is_item or _is_taken_as_package(module, node)


def _is_taken_as_package(module: Module, node: ast.expr) -> bool:
    call = module.scopes.parent(node)
    return isinstance(call, ast.Call) and call.args[:1] == [node] and bool(_TAKES_A_PACKAGE.search(dotted(call.func)))
