"""Exact edits that turn one text into another, each found by as little of the text as will tell it apart."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product, takewhile

from mrverify.edit.syntax.offsets import split_lines
from mrverify.vcs.diff import Hunk

_SMALL_GAP = 30  # characters; quoting so few twice is shorter than a call of its own
_SEPARATOR = re.compile(r"(?<=[\w,:)\]])[ (]")
_CONTEXT, _LEAST_CUT, _MOST_CUTS = 20, 24, 4  # characters kept beside a difference, and saved by a cut; cuts to try
_NEAR = 6  # lines of context, within which every way to spread them is tried


def replacements(old: str, new: str, hunks: Sequence[Hunk]) -> Iterator[tuple[str, str]]:
    """Pairs for `Project.edit`, to be made in this order. `old` must not be empty."""
    if all(text.count("\r\n") == text.count("\n") == text.count("\r") for text in (old, new)):
        old, new = old.replace("\r", ""), new.replace("\r", "")
    lines, news, shift = split_lines(old), split_lines(new), 0
    for start, stop, first, last in _joined(lines, hunks):
        start, stop = start + shift, stop + shift
        top, bottom = _unique(lines, start, stop)
        after = "".join([*lines[top:start], *news[first:last], *lines[stop:bottom]])
        yield _trimmed("".join(lines), "".join(lines[top:bottom]), after)
        lines[start:stop] = news[first:last]
        shift += (last - first) - (stop - start)


def _trimmed(text: str, old: str, new: str) -> tuple[str, str]:
    """Cut off what lies far from the difference. A cut keeps a separator, so that no longer word can match later."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    cuts = [found.start() for found in _SEPARATOR.finditer(old)]
    starts = [0, *(at for at in cuts if _LEAST_CUT <= at <= head - _CONTEXT)]
    stops = [*(at + 1 for at in cuts if len(old) - tail + _CONTEXT <= at < len(old) - _LEAST_CUT), len(old)]
    for start, stop in sorted(product(starts[-_MOST_CUTS:], stops[:_MOST_CUTS]), key=lambda cut: cut[1] - cut[0]):
        if text.find(old[start:stop]) == text.rfind(old[start:stop]):
            return old[start:stop], new[start : len(new) - len(old) + stop]
    return old, new


def _shared(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _indices(numbers: range) -> list[int]:
    start = numbers.start - bool(numbers)  # git gives an empty side the number of the line above it
    return [start, start + len(numbers)]


def _joined(lines: Sequence[str], hunks: Sequence[Hunk]) -> list[list[int]]:
    found: list[list[int]] = []
    for hunk in hunks:
        bounds = _indices(hunk.removed) + _indices(hunk.added)
        if found and sum(map(len, lines[found[-1][1] : bounds[0]])) <= _SMALL_GAP:
            found[-1][1::2] = bounds[1::2]
        else:
            found.append(bounds)
    return found


def _unique(lines: Sequence[str], start: int, stop: int) -> tuple[int, int]:
    """The fewest whole lines around these that hold a word and occur only here."""
    text, count = "".join(lines), 0
    while True:
        found = []
        for above in range(count + 1) if count <= _NEAR else (count // 2,):
            top, bottom = max(0, start - above), min(len(lines), stop + count - above)
            piece = "".join(lines[top:bottom])
            if piece == text or (any(map(str.isalnum, piece)) and text.find(piece) == text.rfind(piece)):
                found.append((len(piece), top, bottom))
        if found:
            return min(found)[1:]
        count += 1 if count < _NEAR else count
