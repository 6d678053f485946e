"""Documents are prose unless code reads them."""

from __future__ import annotations

import ast
import re
from posixpath import basename, dirname

from mrverify.check.change import Change
from mrverify.check.side import Side
from mrverify.memo import once

_FOR_AGENTS = re.compile(r"(^|/)(\.claude/|(CLAUDE|AGENTS|SKILL)\.md$)")
_BUILDS = ("setup.py", "setup.cfg", "pyproject.toml")
_FOR_PEOPLE = re.compile(r"(^|/)(docs?|changelog|changes|news|\.\w+)/|README|LICENSE", re.IGNORECASE)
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
    extension = name.rpartition(".")[2]
    mention = re.compile(rf"[\w./-]*(?<![\w-]){re.escape(name)}\b")
    near = re.compile(rf"""["'/]{re.escape(basename(folder))}["'/]""")
    for path in change.search.files(extension):
        if path.endswith((*DOCUMENTS, ".mdx", ".txt", ".html", ".patch")) or (
            _ABOUT_DOCUMENTS.fullmatch(path) and not (is_gone and path.endswith(_BUILDS))
        ):
            continue
        if _has_pattern(change.target, path, extension) and not name.upper().startswith("README"):
            if folder == dirname(path) or (folder and near.search(change.search.text(path))):
                return path
        if name in (text := change.search.text(path)):
            words = (word for piece in _code_text(change, path, text) for word in mention.findall(piece))
            is_any = name.upper().startswith("README") and folder not in ("", dirname(path))  # too common a name
            if any(_may_name(word, document) and not (is_any and word == name) for word in words):
                return path
    if folder and not _FOR_PEOPLE.search(document):
        spelling = re.compile(rf"""["'](?:[\w./]*/)?{re.escape(basename(folder))}/?["']""")
        for path in filter(change.target.program.is_python, change.search.files(basename(folder))):
            if spelling.search(change.search.text(path)):
                return path  # it names the folder
    is_package_data = change.target.program.packages_above(document) and not name.upper().startswith("README")
    return f"the package {dirname(change.target.program.packages_above(document)[-1])}" if is_package_data else ""


@once
def _has_pattern(side: Side, path: str, extension: str) -> bool:
    return bool(re.search(rf"""(?:[*}}]|%s|["'])\.{extension}["']""", side.index.text(path)))


def _code_text(change: Change, path: str, text: str) -> list[str]:
    if not change.target.program.is_python(path) or (module := change.target.program.module(path)).source.error:
        return [line for line in text.splitlines() if not line.lstrip().startswith(("#", "//"))]
    strings = (node for node in module.scopes.nodes(ast.Constant) if isinstance(node.value, str))
    return [str(node.value) for node in strings if not isinstance(module.scopes.parent(node), ast.Expr)]


def _may_name(word: str, document: str) -> bool:
    word = "/" + re.sub(r"^[./]*", "", word)
    return f"/{document}".endswith(word) or (word.endswith(f"/{document}") and "/" in document)
