"""Documents are prose unless code reads them."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname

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
_RECURSES = re.compile(r"""(?:rglob\(\s*\w?["']|\*\*/)[^"'/\s]*\.(?:md|rst)["']|os\.walk\(""")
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
    folder = dirname(document)
    for path in _with_patterns(side, document.rpartition(".")[2]):
        names = folder.split("/") if _recurses(side, path) else [basename(folder)]
        if folder == dirname(path) or any(_quotes_folder(side, path, name) for name in names if name):
            yield path
    yield from _listing(side, basename(folder)) if folder else ()


@once
def _recurses(side: Side, path: str) -> bool:
    return bool(_RECURSES.search(side.index.text(path)))


@once
def _listing(side: Side, name: str) -> list[str]:
    """Return the files whose code lists all that a folder of this name holds."""
    pattern = re.compile(rf"""glob\(\s*\w?["'](?:[^"'\n]*/)?{re.escape(name)}(?:/\*+)+["']""")
    paths = filter(side.program.is_python, side.index.files(Needle(name, r"/\*") if name.isidentifier() else name))
    return [path for path in paths if pattern.search(side.index.text(path))]


@once
def _with_patterns(side: Side, extension: str) -> list[str]:
    pattern = re.compile(rf"""(?:[*}}]|%s|["'])\.{extension}["']""")
    return [path for path, lines in _spelling(side, extension).items() if pattern.search(lines)]


@once
def _quotes_folder(side: Side, path: str, name: str) -> bool:
    return bool(re.search(rf"""["'/]{re.escape(name)}["'/]""", side.index.text(path)))


def _naming(side: Side, document: str, is_readme: bool) -> Iterator[str]:
    """Yield the files whose code has an ending of a document's path, or a longer path that ends with all of it."""
    name, folder = basename(document), dirname(document)
    bare, by_path, by_ending = _mentions(side, name)
    # The name of a README alone is too common to mean one in another folder.
    for holder, paths in bare.items():
        is_near = holder == folder or not (is_readme and folder)
        yield from (path for path in paths if is_near or basename(folder) in _joined_to(side, path, name))
    document = _UP_TO_ODD_CHARACTER.sub("", document)  # A mention is read only back to a space or the like.
    yield from (path for ending in endings(document) for path in by_path.get(ending, ()))
    yield from by_ending.get(document, ()) if folder else ()


@once
def _joined_to(side: Side, path: str, name: str) -> set[str]:
    """Return the folders that a file joins to a name, as `Path("docs") / "README.md"` does."""
    pattern = rf"""["'/]([^"'/\n]+)/?["']\)?\s*[,/+]\s*["']{re.escape(name)}["']"""
    return set(re.findall(pattern, side.index.text(path)))


@once
def _mentions(side: Side, name: str) -> tuple[_Files, _Files, _Files]:
    """Return the files whose code has a document's name: alone, by their folder; in a path, by that and its endings."""
    bare, by_path, by_ending = (defaultdict[str, set[str]](set) for _ in range(3))
    for path, lines in _spelling(side, name.rpartition(".")[2]).items():
        pieces = (piece for piece in _code_text(side, path) if name in piece) if name in lines else ()
        for word in (word for each in pieces for word in re.findall(rf"[\w./-]*(?<![\w-]){re.escape(name)}\b", each)):
            (bare[dirname(path)] if word == name else by_path[_RELATIVE_START.sub("", word)]).add(path)
            for ending in endings(_RELATIVE_START.sub("", word)):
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
