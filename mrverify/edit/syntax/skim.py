"""Read code with Python's own parser, and blank out what a helper need not give to libcst, which is far slower."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

from mrverify.edit.syntax.depth import too_deep
from mrverify.edit.syntax.offsets import Edit, splice
from mrverify.model.syntax import Function, lines_of, parse

_LONG = 50_000  # characters; a shorter text cannot exhaust the stack of Python's own parser


def statements(text: str) -> list[ast.stmt] | None:
    """Return a module's statements, or None if this interpreter cannot parse them."""
    try:
        return None if len(text) > _LONG and too_deep(text) else list(getattr(parse(text), "body", ()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def skimmed(text: str, pattern: str) -> str:
    """Return a text of the same length, without the methods and the bodies of functions that lack a pattern."""
    if re.search(r"\f|\r(?!\n)", text) or (body := statements(text)) is None:
        return text
    lines, wanted = text.split("\n"), re.compile(pattern)
    starts, edits = [0, *accumulate(len(line) + 1 for line in lines)], []
    for first, numbers in _pieces(body):
        start, end = starts[numbers.start - 1], starts[numbers[-1]] - 1 - lines[numbers[-1] - 1].endswith("\r")
        margin = text[start : start + first.col_offset]
        if margin.isspace() and not wanted.search(text, start, end):
            edits.append(Edit(start, end, f"{margin}0".ljust(end - start)))
    return splice(text, edits)


def _pieces(body: list[ast.stmt], is_in_class: bool = False) -> Iterator[tuple[ast.stmt, range]]:
    """Yield the first statement and the lines of each method, and of the body of each other outermost function."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _pieces(node.body, is_in_class=True)
        elif isinstance(node, Function):
            first = node if is_in_class else node.body[0]
            yield first, range(lines_of(first).start, lines_of(node).stop)
