"""Cut a file into segments: each statement of a module or class, with the comments that belong to it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from mrverify.model.module import Module, Unit
from mrverify.model.syntax import is_prose, lines_of

Kind = Literal[
    "head",  # the comments at the top of the file, and its docstring
    "import",
    "guard",  # the line `if TYPE_CHECKING:`
    "unit",  # for a class, its header and its docstring
    "other",  # `__all__`, `pass`, or a string that stands alone
    "tail",  # what follows the last statement
]


@dataclass(eq=False)
class Segment:
    module: Module
    kind: Kind
    node: ast.stmt | None
    parent: Segment | None
    gap: range  # the blank lines above it
    lines: range
    indent: str = ""
    unit: Unit | None = None
    key: Hashable = None  # This tells a segment that is no unit from its siblings.
    children: list[Segment] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.module.path

    @property
    def text(self) -> tuple[str, ...]:
        return tuple(self.module.source.lines[self.lines.start - 1 : self.lines.stop - 1])

    def walk(self) -> Iterator[Segment]:
        yield self
        for child in self.children:
            yield from child.walk()


def cut(module: Module) -> list[Segment]:
    """Return the top-level segments. With their children they hold every line once."""
    text, body = module.source.lines, module.source.tree.body
    start = lines_of(body[0]).start if body else len(text) + 1
    if _has_docstring(body):
        start, body = lines_of(body[0]).stop, body[1:]
    elif body and not isinstance(body[0], ast.Import | ast.ImportFrom):
        while start > 1 and text[start - 2].strip() and not _is_file_comment(text[start - 2]):
            start -= 1  # A comment that touches the first definition is about that definition.
    while start > 1 and not text[start - 2].strip():
        start -= 1
    segments = [Segment(module, "head", None, None, range(1, 1), range(1, start), key="head")] * (start > 1)
    segments += _block(module, body, None, start, len(text) + 1)
    end = [*segments[-1].walk()][-1].lines.stop if segments else 1
    if end <= len(text):
        segments.append(Segment(module, "tail", None, None, range(end, end), range(end, len(text) + 1), key="tail"))
    return segments


def _has_docstring(body: list[ast.stmt]) -> bool:
    return bool(body) and is_prose(body[0]) and (len(body) == 1 or body[1].lineno >= lines_of(body[0]).stop)


def _is_file_comment(line: str) -> bool:
    return line.startswith("#!") or any(word in line for word in ("coding:", "coding=", "Copyright", "SPDX", "icense"))


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _block(module: Module, body: list[ast.stmt], parent: Segment | None, start: int, limit: int) -> list[Segment]:
    text, segments, seen, at = module.source.lines, [], Counter[Hashable](), 0
    while at < len(body):
        node, stop = body[at], lines_of(body[at]).stop
        at += 1
        while at < len(body) and body[at].lineno < stop:  # These statements share a line.
            stop, at = lines_of(body[at]).stop, at + 1
        indent = _margin(text[node.lineno - 1])
        for number in range(stop, lines_of(body[at]).start if at < len(body) else limit):
            if len(_margin(text[number - 1])) > len(indent) and text[number - 1].lstrip().startswith("#"):
                stop = number + 1
            elif text[number - 1].strip():
                break
        stop = limit if parent and at == len(body) else stop
        first = next(number for number in range(start, stop) if text[number - 1].strip())
        segment = Segment(module, "other", node, parent, range(start, first), range(first, stop), indent)
        _classify(segment, node, seen)
        if isinstance(node, ast.ClassDef) or segment.kind == "guard":
            _open(segment, getattr(node, "body", []))
        segments.append(segment)
        start = stop
    return segments


def _classify(segment: Segment, node: ast.stmt, seen: Counter[Hashable]) -> None:
    module = segment.module
    key: Hashable
    if node in module.by_node:
        segment.kind, segment.unit = "unit", module.by_node[node]
        return
    if isinstance(node, ast.ImportFrom):
        segment.kind, key = "import", (node.level, node.module)
    elif isinstance(node, ast.Import):
        segment.kind, key = "import", tuple(alias.name for alias in node.names)
    elif node in module.guards:
        segment.kind, key = "guard", "guard"
    else:
        key = "__all__" if node is module.exports else "string" if is_prose(node) else "filler"
    seen[key] += 1
    segment.key = key, seen[key]


def _open(segment: Segment, body: list[ast.stmt]) -> None:
    """Make the statements of a block the children of its header, unless they stand on the header's line."""
    text = segment.module.source.lines
    if text[body[0].lineno - 1].encode()[: body[0].col_offset].strip():
        return
    start = lines_of(body[0]).start
    if segment.kind == "unit" and _has_docstring(body):
        start, body = lines_of(body[0]).stop, body[1:]
    else:
        while text[start - 2].strip()[:1] in ("", "#"):
            start -= 1
    if body:
        segment.children = _block(segment.module, body, segment, start, segment.lines.stop)
        segment.lines = range(segment.lines.start, start)
