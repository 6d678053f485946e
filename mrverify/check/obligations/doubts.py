"""The uses of one name, where hundreds of definitions may have it and each unclear use may be of any of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from mrverify.model.grouped import Grouped

Use = TypeVar("Use", bound=Hashable)
MOST_DOUBTS = 10  # One place is reported for at most this many of the things that it may concern.


class Doubts(Generic[Use]):
    def __init__(
        self, uses: Sequence[Use], reached: Callable[[Use], object], is_unclear: Callable[[Use], bool]
    ) -> None:
        self._clear: Grouped[object, Use] = Grouped({reached(use) or "nothing known": use} for use in uses)
        self._reports = dict.fromkeys(filter(is_unclear, uses), 0)

    def near(self, *things: object) -> list[Use]:
        """Return the uses that reach one of these, and the unclear ones that have not been reported often enough."""
        return list(dict.fromkeys([*self._clear.of(*things), *self._reports]))

    def count(self, use: Use) -> None:
        """Note that an unclear use was reported."""
        self._reports[use] += 1
        if self._reports[use] == MOST_DOUBTS:
            del self._reports[use]
