"""Find the tokens in which the two sides of a residue differ."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from mrverify.escaping import printable
from mrverify.results import Excerpt

_TOKEN = re.compile(r"\\\w+|\w+|[-+*/<>=!&|^%~]+|\S")
_MOST_TOKENS = 2000  # the matcher is quadratic, and marks in a rewritten block help nobody
_LEAST_SHARED = 0.55
_MOST_COLUMNS = 240


class Line(NamedTuple):
    """A line that is safe to show, with the spans of columns to highlight."""

    number: int
    text: str
    marks: list[tuple[int, int]]


def plain_lines(excerpt: Excerpt | None) -> list[Line]:
    if not excerpt:
        return []
    return [Line(excerpt.start + at, printable(text.expandtabs(4)), []) for at, text in enumerate(excerpt.lines)]


def mark(base: list[Line], target: list[Line]) -> tuple[list[Line], list[Line]]:
    """Mark the lines of both sides, and return them. Tokens are compared across lines, so wrapping marks nothing."""
    old, new = _tokens(base), _tokens(target)
    if not old or not new or max(len(old), len(new)) > _MOST_TOKENS:
        return base, target
    matcher = SequenceMatcher(None, [token[0] for _, token in old], [token[0] for _, token in new], autojunk=False)
    if matcher.quick_ratio() < _LEAST_SHARED:  # This is never below the ratio, and takes linear time.
        return base, target
    if matcher.ratio() >= _LEAST_SHARED:
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if tag != "equal":
                _mark(old[old_start:old_end])
                _mark(new[new_start:new_end])
    if matcher.ratio() == 1 and len(base) == len(target):
        _mark_spaces(base, target)
    return base, target


def clipped(source: Line) -> Line:
    """A very long line, cut down to the part around its first difference."""
    if len(source.text) <= _MOST_COLUMNS:
        return source
    start = max(0, source.marks[0][0] - _MOST_COLUMNS // 2) if source.marks else 0
    end = start + _MOST_COLUMNS
    before, after = "[...] " if start else "", " [... --full shows the rest]" if end < len(source.text) else ""
    shift = len(before) - start
    marks = [(left + shift, min(right, end) + shift) for left, right in source.marks if left < end]
    return Line(source.number, before + source.text[start:end] + after, marks)


def carets(source: Line) -> str:
    """The highlight for where there are no styles: a line to put under this one."""
    from rich.cells import cell_len

    drawn, at = "", 0
    for start, end in source.marks:
        drawn += " " * cell_len(source.text[at:start]) + "^" * cell_len(source.text[start:end])
        at = end
    return drawn


def _tokens(lines: Sequence[Line]) -> list[tuple[Line, re.Match[str]]]:
    return [(line, token) for line in lines for token in _TOKEN.finditer(line.text)]


def _mark(tokens: Sequence[tuple[Line, re.Match[str]]]) -> None:
    previous = None
    for line, token in tokens:
        start = line.marks.pop()[0] if line is previous else token.start()
        line.marks.append((start, token.end()))
        previous = line


def _mark_spaces(base: Sequence[Line], target: Sequence[Line]) -> None:
    """Where the tokens are the same, the difference is the nesting, or the spaces in a string."""
    for pair in zip(base, target, strict=True):
        start = _shared_start(*(line.text for line in pair))
        tail = _shared_start(*(line.text[start:][::-1] for line in pair))
        for line in pair:
            if len(line.text) - tail > start:
                line.marks.append((start, len(line.text) - tail))


def _shared_start(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)
