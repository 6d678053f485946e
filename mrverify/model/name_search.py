"""Follow a name from module to module, where the imports may run in circles."""

from __future__ import annotations

from collections.abc import Callable

from mrverify.errors import MrverifyError
from mrverify.model.bindings import Found

Key = tuple[str, str]  # This is the path of a module, and a name in it.
MOST_DEPTH = 100
MOST_DEAD_ENDS = 200_000


class NameSearch:
    """A module that gave nothing is not asked again, until one on the way to it has found the name after all."""

    def __init__(self) -> None:
        self._blocked: dict[Key, None] = {}  # These are being asked, or gave nothing, in the order of the search.
        self._depth = self._dead_ends = 0

    def follow(self, key: Key, ask: Callable[[], Found | None]) -> tuple[Found | None, bool]:
        """Return the answer for one module, and whether it is whole. One from inside a cycle is not."""
        if key in self._blocked:
            self._dead_ends += 1
            return None, False
        if self._depth > MOST_DEPTH or self._dead_ends > MOST_DEAD_ENDS:
            raise MrverifyError(
                f"too many imports pass {key[1]} on for it to be followed, as in {key[0]}; "
                "replace some star imports there with the names that they give"
            )
        count, dead_ends = len(self._blocked), self._dead_ends
        self._blocked[key] = None
        self._depth += 1
        stays_blocked = False
        try:
            found = ask()
            is_whole = dead_ends == self._dead_ends or self._depth == 1
            stays_blocked = not (found or is_whole)
            return found, is_whole
        finally:
            self._depth -= 1
            while not stays_blocked and len(self._blocked) > count:
                self._blocked.popitem()
            if not self._depth:
                self._dead_ends = 0
