"""Lay the residue of one passage out as a diff does: removed lines, added lines, and the lines around them."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from mrverify.report.differences import Line, mark, plain_lines
from mrverify.results import Excerpt, Residue

_CONTEXT_LINES = 2


class Piece(NamedTuple):
    """Changed lines with their context, which is the target's unless `is_in_base`."""

    path: str
    before: list[Line]
    removed: list[Line]
    added: list[Line]
    after: list[Line]
    is_in_base: bool = False
    follows_a_gap: bool = False


def piece_of(residue: Residue) -> Piece:
    """Return a residue as it stands, with the context that it carries."""
    side = residue.target or residue.base
    assert side is not None
    before = plain_lines(replace(side, start=side.start - len(residue.before), lines=residue.before))
    after = plain_lines(replace(side, start=side.end + 1, lines=residue.after))
    return Piece(
        side.path, before, *mark(plain_lines(residue.base), plain_lines(residue.target)), after, not residue.target
    )


def lined_up(residue: Sequence[Residue], base: Excerpt, target: Excerpt) -> Iterator[Piece]:
    """Yield the residue of a definition that both sides have. Removed lines go where they would stand in the target."""
    removed, added = _by_number(each.base for each in residue), _by_number(each.target for each in residue)
    lines = {line.number: line for line in plain_lines(target)}
    anchors = [(base.start - 1, target.start - 1), *_anchors(_kept(base, removed), _kept(target, added))]
    stretches: defaultdict[int, tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for side, changed in enumerate((removed, added)):
        starts = [anchor[side] for anchor in anchors]
        for number, line in sorted(changed.items()):
            stretches[bisect_right(starts, number) - 1][side].append(line)

    def context(start: int) -> list[Line]:
        return [lines[number] for number in range(start, start + _CONTEXT_LINES) if number in lines]

    placed: list[tuple[int, list[Line], list[Line]]] = []
    for index, sides in sorted(stretches.items()):
        olds, news = mark(*sides)
        runs = [[line for _, line in run] for _, run in groupby(enumerate(news), lambda at: at[1].number - at[0])]
        placed.append((news[0].number if news else anchors[index][1] + 1, olds, runs[0] if runs else []))
        placed += [(run[0].number, [], run) for run in runs[1:]]
    limits = [*(start for start, _, _ in placed[1:]), target.end + 1]
    for (start, olds, news), limit in zip(placed, limits, strict=True):
        after = [line for line in context(start + len(news)) if line.number < limit]
        yield Piece(target.path, context(start - _CONTEXT_LINES), olds, news, after)


def _by_number(excerpts: Iterable[Excerpt | None]) -> dict[int, Line]:
    return {line.number: line for excerpt in excerpts for line in plain_lines(excerpt)}


def _kept(definition: Excerpt, changed: Container[int]) -> list[tuple[int, str]]:
    """Return the lines that are no residue. One with no word in it, such as a bracket, says nothing of its place."""
    lines = enumerate(map(str.strip, definition.lines), definition.start)
    return [(number, text) for number, text in lines if number not in changed and any(map(str.isalnum, text))]


def _anchors(olds: Sequence[tuple[int, str]], news: Sequence[tuple[int, str]]) -> Iterator[tuple[int, int]]:
    """Yield the numbers of the lines that correspond: equal ones, and between those, as many on both sides."""
    from rapidfuzz.distance import Levenshtein

    for block in Levenshtein.opcodes([text for _, text in olds], [text for _, text in news]):
        if block.tag in ("equal", "replace"):
            pairs = zip(olds[block.src_start : block.src_end], news[block.dest_start : block.dest_end], strict=True)
            yield from ((old, new) for (old, _), (new, _) in pairs)
