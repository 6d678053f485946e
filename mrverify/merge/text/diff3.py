"""Cut three sequences into regions, as diff3 does."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_LONG = 2000  # Past this many items, difflib sets common ones aside, which keeps it from being quadratic.


class Region(NamedTuple):
    base: slice
    ours: slice
    theirs: slice
    is_stable: bool  # whether all three hold the same items


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """Return the index in `new` of each item of `old` that was kept."""
    limit = min(len(old), len(new))
    head = next((at for at in range(limit) if old[at] != new[at]), limit)
    tail = next((at for at in range(limit - head) if old[-1 - at] != new[-1 - at]), limit - head)
    found = {at: at for at in range(head)} | {len(old) - 1 - at: len(new) - 1 - at for at in range(tail)}
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=limit > _LONG)
    for start, new_start, size in middle.get_matching_blocks():
        found.update((head + start + at, head + new_start + at) for at in range(size))
    return found


def regions(base: Sequence[Hashable], ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> Iterator[Region]:
    """Yield each item that both sides kept, and what lies between. So changes that touch share a region."""
    in_ours, in_theirs = matches(base, ours), matches(base, theirs)
    anchors = [(at, in_ours[at], in_theirs[at]) for at in sorted(in_ours.keys() & in_theirs.keys())]
    start = (0, 0, 0)
    for anchor in [*anchors, (len(base), len(ours), len(theirs))]:
        if anchor != start:
            yield Region(slice(start[0], anchor[0]), slice(start[1], anchor[1]), slice(start[2], anchor[2]), False)
        start = anchor[0] + 1, anchor[1] + 1, anchor[2] + 1
        if anchor[0] < len(base):
            yield Region(slice(anchor[0], start[0]), slice(anchor[1], start[1]), slice(anchor[2], start[2]), True)


def splice(base: Sequence[Hashable], ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> list[Region] | None:
    """Cut a region finer, so that changes which only touch come apart. Return None where they overlap."""
    changes = sorted(
        (old.start, old.stop, side, new) for side, other in enumerate((ours, theirs)) for old, new in hunks(base, other)
    )
    found, at, cursors = [], 0, [0, 0]
    for start, stop, side, new in [*changes, (len(base), len(base), 0, range(0))]:
        if start < at:
            return None
        for kept in range(at, start):
            old, one, other = (slice(each, each + 1) for each in (kept, *cursors))
            found.append(Region(old, one, other, True))
            cursors = [each + 1 for each in cursors]
        sizes = [len(new) if index == side else stop - start for index in (0, 1)]
        one, other = (slice(each, each + size) for each, size in zip(cursors, sizes, strict=True))
        found.append(Region(slice(start, stop), one, other, False))
        at, cursors = stop, [one.stop, other.stop]
    return found


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """Yield each run of `old` that was replaced, with the run of `new` that replaced it."""
    start = (0, 0)
    for anchor in [*sorted(matches(old, new).items()), (len(old), len(new))]:
        if anchor != start:
            yield range(start[0], anchor[0]), range(start[1], anchor[1])
        start = anchor[0] + 1, anchor[1] + 1
