"""Residue as people read it: the pieces of one definition under one heading, with the lines around them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mrverify.report import wording
from mrverify.report.differences import Line, plain_lines
from mrverify.results import Excerpt, Residue

_DEFINITION = re.compile(r"\s*(?:def |class |async def |@)")
_NEAR = 4  # Outside a definition, pieces with at most so many lines between them share a heading.

_LineId = tuple[bool, str, int]  # whether it is in the target, its path and its number


class Piece(NamedTuple):
    residue: Residue
    before: list[Line]
    after: list[Line]
    follows_a_gap: bool


class Passage(NamedTuple):
    place: str
    reason: str
    pieces: list[Piece]
    can_change_behaviour: bool


def passages(residue: Sequence[Residue]) -> list[Passage]:
    """Return the passages, first those that can change behaviour, and otherwise in the order of their files."""
    shown = {
        (is_target, side.path, number)
        for item in residue
        for is_target, side in ((False, item.base), (True, item.target))
        if side
        for number in range(side.start, side.end + 1)
    }
    groups = sorted(_groups(residue), key=lambda group: not any(item.can_change_behaviour for item in group))
    return [_passage(_in_order(group), shown) for group in groups]


def _anchor(residue: Residue) -> Excerpt:
    """Return the side that the context comes from: the target, unless the lines were only removed."""
    return next(side for side in (residue.target, residue.base) if side)


def _groups(residue: Iterable[Residue]) -> list[list[Residue]]:
    residue = list(residue)
    homes = {(item.base.path, item.within): item.target.path for item in residue if item.base and item.target}
    definitions: dict[tuple[str, str], list[Residue]] = {}
    groups: list[list[Residue]] = []
    for item in residue:
        path = _anchor(item).path
        if item.within:
            key = path if item.target else homes.get((path, item.within), path), item.within
            if key not in definitions:
                groups.append(definitions.setdefault(key, []))
            definitions[key].append(item)
        elif groups and _is_near(groups[-1][-1], item):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _is_near(first: Residue, second: Residue) -> bool:
    one, other = _anchor(first), _anchor(second)
    is_alike = not first.within and bool(first.target) == bool(second.target) and one.path == other.path
    return is_alike and bool(one.start) and 0 < other.start - one.end <= _NEAR + 1


def _in_order(group: list[Residue]) -> list[Residue]:
    """Sort by line in the target. A removed piece is placed by the nearest piece above it that has both sides."""
    shifts = sorted((item.base.end, item.target.end - item.base.end) for item in group if item.base and item.target)

    def position(item: Residue) -> int:
        start = _anchor(item).start
        if item.target or not shifts:
            return start
        return start + shifts[max(0, bisect_right(shifts, start, key=lambda shift: shift[0]) - 1)][1]

    return sorted(group, key=position)


def _passage(group: list[Residue], changed: set[_LineId]) -> Passage:
    pieces: list[Piece] = []
    taken: set[_LineId] = set()
    last: _LineId | None = None
    for at, item in enumerate(group):
        anchor, side = _anchor(item), bool(item.target)
        above = plain_lines(replace(anchor, start=anchor.start - len(item.before), lines=item.before))
        below = plain_lines(replace(anchor, start=anchor.end + 1, lines=item.after))
        before = _unseen(above[::-1], side, anchor.path, changed, taken)[::-1]
        after = _unseen(below, side, anchor.path, changed, taken)
        before = _own_above(before, anchor) if at == 0 else before
        after = _own_below(after, anchor) if at == len(group) - 1 else after
        first = side, anchor.path, anchor.start - len(before) - 1
        pieces.append(Piece(item, before, after, last not in (None, first)))
        last = side, anchor.path, anchor.end + len(after)
    return Passage(_place(group), _reason(group), pieces, any(item.can_change_behaviour for item in group))


def _unseen(lines: Iterable[Line], side: bool, path: str, changed: set[_LineId], taken: set[_LineId]) -> list[Line]:
    """Return the lines up to the first that is residue, or is context already."""
    kept = []
    for line in lines:
        if (key := (side, path, line.number)) in changed or key in taken:
            break
        taken.add(key)
        kept.append(line)
    return kept


def _own_above(lines: list[Line], excerpt: Excerpt) -> list[Line]:
    """Drop the lines above a passage that are blank, or belong to another definition."""
    if _DEFINITION.match(next(filter(str.strip, excerpt.lines), "")):
        return [line for line in lines if line.text.lstrip().startswith("@")]
    start = next((at for at, line in enumerate(lines) if line.text.strip()), len(lines))
    return lines[start:]


def _own_below(lines: list[Line], excerpt: Excerpt) -> list[Line]:
    """Drop the lines below a passage that are blank, or start another definition."""
    if not (excerpt.lines and excerpt.lines[-1].lstrip().startswith("@")):
        lines = lines[: next((at for at, line in enumerate(lines) if _DEFINITION.match(line.text)), len(lines))]
    return lines[: max((at + 1 for at, line in enumerate(lines) if line.text.strip()), default=0)]


def _place(group: list[Residue]) -> str:
    sides = [item.target for item in group if item.target] or [_anchor(item) for item in group]
    return wording.place(Excerpt(sides[0].path, min(side.start for side in sides), max(side.end for side in sides)))


def _reason(group: list[Residue]) -> str:
    reason = "; ".join(dict.fromkeys(item.reason for item in group))
    if (within := group[0].within) and within.rpartition(".")[2] not in reason:
        reason += f", in {within}"
    if not (target := next((item.target for item in group if item.target), None)):
        return f"{reason} (in the base)"
    origin = next((item.base for item in group if item.base and item.base.path != target.path), None)
    return f"{reason} (from {wording.place(origin)})" if origin else reason
