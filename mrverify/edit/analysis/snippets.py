"""Import statements in Python that other text holds and runs: shell commands, strings and doctests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename
from typing import NamedTuple

import libcst as cst

from mrverify.edit.analysis.mentions import DOCUMENTS, prose_files, text_at
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.analysis.spelling import stem_of
from mrverify.edit.syntax.offsets import Span, line_at, line_number

_IMPORT = (
    r"""(?m)(?:^|[;"']|\\n|>>>|\.\.\.)[ \t]*"""
    r"""(?:import +(?:[\w.]+, *)*?(?P<whole>[\w.]*\bLEAF)(?![\w.]| +as\b)|"""
    r"""from +(?P<source>[\w.]*\bLEAF) +import +(?P<names>\w[\w, ]*))"""
)


class SnippetImport(NamedTuple):
    path: str
    place: str
    span: Span  # of the module's dotted name
    names: list[str]  # empty for `import module`
    is_doctest: bool


def snippet_imports(resolver: ValueResolver, module: str) -> Iterator[SnippetImport]:
    """Yield the imports of one module. An example in a document counts only if it is a doctest."""
    workspace, leaf = resolver.workspace, basename(stem_of(module))
    pattern = _IMPORT.replace("LEAF", re.escape(leaf))
    for path in [*workspace.grep([leaf], pattern), *prose_files(workspace, [leaf])]:
        text = workspace.prose(path)
        for match in re.finditer(pattern, text):
            group = "whole" if match["whole"] else "source"
            at = match.start(group)
            is_doctest = line_at(text, at).lstrip().startswith((">>> ", "... "))
            if resolver.layout.find(match[group], path) == module and (is_doctest or _may_run(resolver, path, at)):
                names = re.findall(r"(?:^|,) *(\w+)", match["names"] or "")
                yield SnippetImport(path, f"{path}:{line_number(text, at)}", match.span(group), names, is_doctest)


def _may_run(resolver: ValueResolver, path: str, at: int) -> bool:
    if not resolver.workspace.is_python(path):
        return not path.endswith((*DOCUMENTS, ".ipynb"))
    if not re.search(r"""["']-c["']|\b(?:exec|timeit|makepyfile)\(""", resolver.workspace.read(path)):
        return False
    nodes = (text_at(source, at) for source in resolver.workspace.sources([path]))
    return any(node and not isinstance(node, cst.Comment) for node in nodes)
