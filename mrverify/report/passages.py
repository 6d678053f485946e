"""Residue as people read it: the pieces of one definition under one heading, with the lines around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mrverify.model.layout import is_test_code
from mrverify.report import wording
from mrverify.report.differences import Line
from mrverify.report.pieces import Piece, lined_up, piece_of
from mrverify.results import Excerpt, Residue

_DEFINITION = re.compile(r"\s*(?:def |class |async def |@)")
_NEAR = 4  # Outside a definition, pieces with at most so many lines between them share a heading.

_LineId = tuple[bool, str, int]  # whether it is in the base, its path and its number


class Passage(NamedTuple):
    place: str
    reason: str
    pieces: list[Piece]


def passages(residue: Sequence[Residue]) -> list[Passage]:
    """Return the passages, first those that most need a reader, and otherwise in the order of their files."""
    shown = {
        (is_base, side.path, number)
        for item in residue
        for is_base, side in ((True, item.base), (False, item.target))
        if side
        for number in range(side.start, side.end + 1)
    }
    groups = sorted(_groups(residue), key=_rank)
    return [Passage(_place(group), _reason(group), _trimmed(_pieces(group), shown)) for group in groups]


def _rank(group: Sequence[Residue]) -> tuple[bool, bool, bool, bool]:
    """Put code before other files and tests. An edit inside moved or extracted code leads, since git hides it."""
    path = _anchor(group[0]).path
    is_hidden = any(
        item.base and item.target and (item.base.path != item.target.path or (item.within and not item.definition))
        for item in group
    )
    is_inert = not any(item.can_change_behaviour for item in group)
    return is_inert, is_test_code(path), not path.endswith(".py"), not is_hidden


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


def _pieces(group: Sequence[Residue]) -> list[Piece]:
    """Return the pieces of a group: those of a definition that both sides have, and then any from elsewhere."""
    whole = next((item.definition for item in group if item.definition), None)
    inside = [item for item in group if whole and item.definition is whole]
    others = [item for item in group if not (whole and item.definition is whole)]
    others.sort(key=lambda item: (bool(item.target), _anchor(item).start))
    return [*(lined_up(inside, *whole) if whole else ()), *map(piece_of, others)]


def _trimmed(pieces: Sequence[Piece], changed: set[_LineId]) -> list[Piece]:
    """Show no line of context twice, nor one that is residue, and note where lines are left out between pieces."""
    trimmed: list[Piece] = []
    taken: set[_LineId] = set()
    last: _LineId | None = None
    for piece in pieces:
        side = piece.is_in_base, piece.path
        own = piece.removed if piece.is_in_base else piece.added
        start = own[0].number if own else piece.before[-1].number + 1 if piece.before else 0
        before = _unseen(piece.before[::-1], *side, changed, taken)[::-1]
        after = _unseen(piece.after, *side, changed, taken)
        before = _own_above(before, own) if piece is pieces[0] else before
        after = _own_below(after, own) if piece is pieces[-1] else after
        has_gap = last is not None and (last[:2] != side or last[2] < start - len(before) - 1)
        trimmed.append(piece._replace(before=before, after=after, follows_a_gap=has_gap))
        last = *side, start + len(own) + len(after) - 1
    return trimmed


def _unseen(lines: Iterable[Line], side: bool, path: str, changed: set[_LineId], taken: set[_LineId]) -> list[Line]:
    """Return the lines up to the first that is residue, or is context already."""
    kept = []
    for line in lines:
        if (key := (side, path, line.number)) in changed or key in taken:
            break
        taken.add(key)
        kept.append(line)
    return kept


def _own_above(lines: list[Line], changed: Sequence[Line]) -> list[Line]:
    """Drop the lines above a passage that are blank, or belong to another definition."""
    if _DEFINITION.match(next((line.text for line in changed if line.text.strip()), "")):
        return [line for line in lines if line.text.lstrip().startswith("@")]
    start = next((at for at, line in enumerate(lines) if line.text.strip()), len(lines))
    return lines[start:]


def _own_below(lines: list[Line], changed: Sequence[Line]) -> list[Line]:
    """Drop the lines below a passage that are blank, or start another definition."""
    if not (changed and changed[-1].text.lstrip().startswith("@")):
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
