"""The uses of one name, sorted out once for all the definitions that have the name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


class Grouped(Generic[Key, Item]):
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
