"""Whether the names that a statement reads while its module loads are bound there as they were."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from mrverify.check.compare.meanings import spellings
from mrverify.check.side import Side
from mrverify.model.bindings import Found
from mrverify.model.module import Module, Unit, where


class Timing(NamedTuple):
    base: Side
    target: Side
    retimed: set[str]  # The import of each of these stands between other statements than it did.
    rebound: set[str]  # Each of these may be bound more than once.
    known: dict[tuple[Unit, Unit, str], bool]  # The members of a class share their answers.

    def keeps(self, words: set[str], old: Unit, new: Unit) -> bool:
        """Return whether each of these words, if it has its final meaning in two twins, had that or none in both."""
        if not words.isdisjoint(self.retimed):
            return False
        for name in words & self.rebound:
            if (key := (old.top, new.top, name)) not in self.known:
                self.known[key] = self._is_staged_alike(old.top, new.top, name)
            if not self.known[key]:
                return False
        return True

    def _is_staged_alike(self, old: Unit, new: Unit, name: str) -> bool:
        if all(
            each.at < unit.at for unit in (old, new) for key in (name, "") for each in unit.module.binders.get(key, ())
        ):
            return True
        stages = _stages(self.base, old, name)
        return "interim" not in stages and stages == _stages(self.target, new, name)


def timing_of(base: Side, old: Module, target: Side, new: Module, alike: Mapping[Unit, Unit]) -> Timing | None:
    """Return None where any name may be bound at another time, as when the units that are alike changed order."""
    twins = set(alike.values())
    if list(alike.values()) != [unit for unit in new.walk() if unit in twins]:
        return None
    if "__lazy_modules__" in old.binders or "__lazy_modules__" in new.binders:
        return None
    places, loads, late_stars = [], [], []
    for module, kept in ((old, alike.keys()), (new, twins)):
        marks = [where(unit) for unit in module.units if unit in kept]
        imports = Counter(each.name for each in module.eager_imports)
        placed = [(each, bisect_left(marks, where(each))) for each in module.eager_imports]
        places.append({(each.name, count, imports[each.name] > 1 and str(each)) for each, count in placed})
        loads.append({(word, count) for each, count in placed if count for word in each.module.split(".")[1:]})
        late_stars.append([(str(each), count) for each, count in placed if count and not each.name])
    if late_stars[0] != late_stars[1]:
        return None
    rebound = set[str]()
    for side, module in ((base, old), (target, new)):
        several = (name for name, each in module.binders.items() if len(each) > 1 and name not in module.plain)
        rebound.update(side.program.names(module) if "" in module.binders else several)
    retimed = {spelling for name, *_ in places[0] ^ places[1] for spelling in spellings(name)}
    retimed.update(word for word, _ in loads[0] ^ loads[1])  # A submodule is an attribute only once it is loaded.
    return Timing(base, target, retimed.union(*(spellings(name)[1:] for name in rebound)), rebound, {})


def _stages(side: Side, unit: Unit, name: str) -> list[str]:
    """Return how a name is bound before a top-level statement runs, and after."""
    final = side.program.lookup(unit.module, name)
    found = (side.program.lookup(unit.module, name, at) for at in (unit.at, (unit.lines.stop, 0)))
    return [
        "unbound" if not each else "final" if final and each[::2] == final[::2] else _interim(each) for each in found
    ]


def _interim(found: Found) -> str:
    """Only what a library's star import may give is known to be the same on both sides if it is spelled alike."""
    kind, path, name, _ = found.binding
    return name if kind == "opaque" and not path and not found.typing_only else "interim"
