"""Items that are sorted out by a key once, for all who will ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


def lists_by_key(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """Most keys have one item, and a list that starts with its item takes a quarter less memory than one that grew."""
    found: dict[Key, list[Item]] = {}
    for key, item in pairs:
        if key in found:
            found[key].append(item)
        else:
            found[key] = [item]
    return found


class Grouped(Generic[Key, Item]):
    """The uses of one name, for all the definitions that have the name."""

    def __init__(self, uses: Iterable[Mapping[Key | None, Item]]) -> None:
        """Each use gives an item for each thing that it may concern. One under None may concern anything else."""
        self._items: defaultdict[Key | None, dict[int, Item]] = defaultdict(dict)
        for rank, use in enumerate(uses):
            for key, item in use.items():
                self._items[key][rank] = item

    def of(self, *keys: Key) -> list[Item]:
        """Return the item of each use that may concern one of these things, in the order of the uses."""
        found = {rank: item for key in (None, *keys) for rank, item in self._items.get(key, {}).items()}
        return [found[rank] for rank in sorted(found)]
