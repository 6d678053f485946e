"""Which files and units left their place."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise, starmap
from operator import lt

from mrverify.check.change import Change
from mrverify.check.pairs import Pair


def moved_files(change: Change) -> dict[str, str]:
    """Files that went whole to a path that was free."""
    return {old: new for old, new in change.file_moves.moved.items() if change.file_moves.went_whole(old, new)}


def moved_pairs(change: Change) -> dict[Pair, None]:
    """Units that left their file or class, and the fewest others that explain the new order."""
    files, moved = moved_files(change), list[Pair]()
    stayed: defaultdict[object, list[Pair]] = defaultdict(list)
    for pair in change.pairs:
        old, new = pair.base, pair.target
        if old.parent:
            has_stayed = change.names.same_holder(old, new)
        else:
            has_stayed = new.parent is None and files.get(old.path, old.path) == new.path
        is_body = (change.pair_of[old] is pair and change.names.partner.get(old) is not new) or bool(pair.passed)
        (stayed[new.parent or new.path] if has_stayed and not is_body and not pair.is_shared else moved).append(pair)
    for pairs in stayed.values():
        pairs.sort(key=lambda pair: pair.base.at)
        if not all(starmap(lt, pairwise(places := [pair.target.at for pair in pairs]))):
            kept = _longest_rising(places)
            moved += [pair for index, pair in enumerate(pairs) if index not in kept]
    return dict.fromkeys(sorted(moved, key=lambda pair: (pair.target.path, pair.target.line)))


def _longest_rising(values: list[tuple[int, int]]) -> set[int]:
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for index, value in enumerate(values):
        at = bisect_left(ends, value, key=values.__getitem__)
        before[index] = ends[at - 1] if at else None
        ends[at : at + 1] = [index]
    kept, last = set(), ends[-1] if ends else None
    while last is not None:
        kept.add(last)
        last = before[last]
    return kept
