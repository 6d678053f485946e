"""Documents are prose unless code reads them."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from posixpath import basename, dirname, join, normpath

from mrverify.check.change import Change
from mrverify.check.compare.file_moves import endings
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.vcs.snapshot import Needle

_Files = Mapping[str, set[str]]
_FOR_AGENTS = re.compile(r"(^|/)(\.claude/|(CLAUDE|AGENTS|SKILL)\.md$)")
_BUILDS = ("setup.py", "setup.cfg", "pyproject.toml")
_FOR_PEOPLE = re.compile(r"(^|/)(docs?|changelog|changes|news|\.\w+)/|README|LICENSE", re.IGNORECASE)
_RELATIVE_START = re.compile(r"^(?:\.*/)+")
_UP_TO_ODD_CHARACTER = re.compile(r"^.*[^\w./-]/?(?=.*/)")
_RECURSES = re.compile(r"""(?:rglob\(|glob\(.*\*\*).*\*\.(?:md|rst)["']|os\.walk\(""")
_RELATIVE_FOLDER = re.compile(r"""["'](?:\.*/)*([\w.-]+)(?=["']|/["'*])""")
_QUOTED_FOLDER = re.compile(r"""["'/]([^"'/\n]+)(?=["'/])""")
_LISTED_FOLDER = re.compile(r"""\bglob\(\s*\w?["']([^"'*\n]+)(?:/\*+)+["']""")
LISTS_A_FOLDER = Needle("glob", r"\(")
DOCUMENTS = (".md", ".rst")
# Files that name a document only to ship it or to link to it.
_ABOUT_DOCUMENTS = re.compile(
    r"(.*/)?(setup\.(py|cfg)|pyproject\.toml|MANIFEST\.in|mkdocs\.ya?ml|docs\.json|CODEOWNERS|\.[^/]*|\.github/.*)"
)


def reader_of(change: Change, document: str) -> str:
    """Return the file whose code may read a document, or nothing if there is none."""
    name, folder = basename(document), dirname(document)
    if _FOR_AGENTS.search(document):
        return "a coding agent"
    is_gone = document not in change.target.snapshot.entries
    is_readme = name.upper().startswith("README")
    readers = [*_naming(change.target, document, is_readme), *(() if is_readme else _matching(change.target, document))]
    for path in sorted(readers):
        if not _ABOUT_DOCUMENTS.fullmatch(path) or (is_gone and path.endswith(_BUILDS)):
            return path
    if folder and not _FOR_PEOPLE.search(document):
        spelling = re.compile(rf"""["'](?:[\w./]*/)?{re.escape(basename(folder))}/?["']""")
        for path in filter(change.target.program.is_python, change.search.files(basename(folder))):
            if spelling.search(change.search.text(path)):
                return path  # it names the folder
    is_package_data = change.target.program.packages_above(document) and not is_readme
    return f"the package {dirname(change.target.program.packages_above(document)[-1])}" if is_package_data else ""


def _matching(side: Side, document: str) -> Iterator[str]:
    """Yield the files that have a pattern for such documents, and lie in its folder or name one that they search."""
    folder, (beside, quoting, recursing) = dirname(document), _with_patterns(side, document.rpartition(".")[2])
    yield from beside.get(folder, ())
    if folder:
        yield from (*quoting.get(re.split("[\"'/]", folder)[-1], ()), *_listing(side).get(folder, ()))
        yield from (path for name in folder.split("/") for path in recursing.get(name, ()))


@once
def _listing(side: Side) -> _Files:
    """Return the files that list all that a folder holds, by its path from the root or from beside them."""
    found = defaultdict[str, set[str]](set)
    for path in filter(side.program.is_python, side.index.files(LISTS_A_FOLDER)):
        for written in _LISTED_FOLDER.findall(side.index.text(path)):
            relative = written.rpartition("}/")[2]  # What comes before is computed.
            for folder in (relative, join(dirname(path), relative)):
                found[normpath(folder)].add(path)
    return found


@once
def _with_patterns(side: Side, extension: str) -> tuple[_Files, _Files, _Files]:
    """Return the files with a pattern for an extension: by their folder, and by each folder that they quote.

    The third table has those that also search below it.
    """
    pattern = re.compile(rf"""(?:[*}}]|%s|["'])\.{extension}["']""")
    beside, quoting, recursing = (defaultdict[str, set[str]](set) for _ in range(3))
    for path in (path for path, lines in _spelling(side, extension).items() if pattern.search(lines)):
        beside[dirname(path)].add(path)
        for name in _QUOTED_FOLDER.findall(text := side.index.text(path)):
            quoting[name].add(path)
        for name in _RELATIVE_FOLDER.findall(text) if side.program.is_python(path) and _RECURSES.search(text) else ():
            recursing[name].add(path)
    return beside, quoting, recursing


def _naming(side: Side, document: str, is_readme: bool) -> Iterator[str]:
    """Yield the files whose code has an ending of a document's path, or a longer path that ends with all of it."""
    name, folder = basename(document), dirname(document)
    bare, by_path, by_ending = _mentions(side, name)
    # The name of a README alone is too common to mean one in another folder.
    if is_readme and folder:
        yield from (*bare.get(folder, ()), *_joining(side, name).get(basename(folder), ()))
    else:
        yield from chain.from_iterable(bare.values())
    document = _UP_TO_ODD_CHARACTER.sub("", document)  # A mention is read only back to a space or the like.
    yield from (path for ending in endings(document) for path in by_path.get(ending, ()))
    yield from by_ending.get(document, ()) if folder else ()


@once
def _joining(side: Side, name: str) -> _Files:
    """Return the files that join a name to each folder, as `Path("docs") / "README.md"` does."""
    pattern = re.compile(rf"""["'/]([^"'/\n]+)/?["']\)?\s*[,/+]\s*["']{re.escape(name)}["']""")
    found = defaultdict[str, set[str]](set)
    for path in chain.from_iterable(_mentions(side, name)[0].values()):
        for folder in pattern.findall(side.index.text(path)):
            found[folder].add(path)
    return found


@once
def _mentions(side: Side, name: str) -> tuple[_Files, _Files, _Files]:
    """Return the files whose code has a document's name: alone, by their folder; in a path, by that and its endings."""
    bare, by_path, by_ending = (defaultdict[str, set[str]](set) for _ in range(3))
    for path, lines in _spelling(side, name.rpartition(".")[2]).items():
        pieces = (piece for piece in _code_text(side, path) if name in piece) if name in lines else ()
        for word in (word for each in pieces for word in re.findall(rf"[\w./-]*(?<![\w-]){re.escape(name)}\b", each)):
            relative = _RELATIVE_START.sub("", word)
            (bare[dirname(path)] if word == name else by_path[relative]).add(path)
            for ending in endings(relative):
                by_ending[ending].add(path)
    return bare, by_path, by_ending


@once
def _spelling(side: Side, extension: str) -> dict[str, str]:
    """Return the lines that spell an extension, in each file that is no prose."""
    paths = (
        path
        for path in side.index.files(extension)
        if not path.endswith((*DOCUMENTS, ".mdx", ".txt", ".html", ".patch"))
    )
    return {
        path: "\n".join(line for line in side.index.text(path).split("\n") if f".{extension}" in line) for path in paths
    }


@once
def _code_text(side: Side, path: str) -> list[str]:
    if not side.program.is_python(path) or (module := side.program.module(path)).source.error:
        return [line for line in side.index.text(path).splitlines() if not line.lstrip().startswith(("#", "//"))]
    strings = (node for node in module.scopes.nodes(ast.Constant) if isinstance(node.value, str))
    return [str(node.value) for node in strings if not isinstance(module.scopes.parent(node), ast.Expr)]
