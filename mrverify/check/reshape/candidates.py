"""Guess which functions and constants a pair's code went into or came out of. A bad guess only leaves residue."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mrverify.check.compare.tokens import Comparison
from mrverify.check.normalize.dispatch import member
from mrverify.check.normalize.methods import class_of
from mrverify.check.normalize.usage import Usage
from mrverify.check.pairs import Pair
from mrverify.model.hierarchy import Class
from mrverify.model.module import Unit
from mrverify.model.syntax import last_name
from mrverify.model.tokens import Token

_CONSTANT_TYPES = ("int ", "float ", "bytes ", "complex ")
_LEAST_SHARED_IF_UNPAIRED, _LEAST_SHARED_IF_KEPT = 0.3, 0.8
_MOST_NAMESAKES = 20
_Members = Callable[[int, Unit, ast.Attribute], Sequence[Unit]]


class Candidates(NamedTuple):
    """`unpaired` definitions are new or gone. The `kept` ones are on both sides, and one side uses them more."""

    unpaired: frozenset[Unit]
    kept: tuple[frozenset[Unit], frozenset[Unit]]


def words(tokens: Iterable[Token]) -> set[str]:
    """Return the names, strings and numbers of some code, which no rewrite makes up or loses."""
    named = ("reference", "attribute", "keyword", "string")
    return {each.text for each in tokens if each.kind in named or each.text.startswith(_CONSTANT_TYPES)}


class Proposer:
    def __init__(self, usages: tuple[Usage, Usage], unpaired: tuple[Collection[Unit], Collection[Unit]]) -> None:
        self.usages, self._unpaired = usages, unpaired
        self.by_name: tuple[dict[str, list[Unit]], ...] = ({}, {})
        for found, units in zip(self.by_name, unpaired, strict=True):
            for unit in (each for each in units if each.kind in ("function", "method", "variable")):
                found.setdefault(unit.name, []).append(unit)
                if unit.parent and unit.name == "__init__" and unit.parent in units:
                    found.setdefault(unit.parent.name, []).append(unit)
        self._leads_to = cache(lambda side, unit: dict.fromkeys(self._unpaired_in(side, unit, self._namesakes)))
        self._words = cache(self._words_of)
        self._names = {*self.by_name[0], *self.by_name[1]}
        self._by_place: dict[tuple[int, str, str], list[Unit]] = {}
        for side, found in enumerate(self.by_name):
            for name, unit in ((name, unit) for name, units in found.items() for unit in units):
                self._by_place.setdefault((side, name, unit.path), []).append(unit)

    def propose(self, pair: Pair, comparison: Comparison) -> Candidates:
        units = pair.base, pair.target
        reached = [self._unpaired_from(side, units[side]) for side in (0, 1)]
        tokens = [self.usages[side].side.tokens(units[side]) for side in (0, 1)]
        known = [words(tokens[side]).union(*(self._words(side, each) for each in reached[side])) for side in (0, 1)]
        unpaired = frozenset(
            each
            for side in (0, 1)
            for each in reached[side]
            if each.kind == "variable"
            or self._share(side, each, known[1 - side], self._names) >= _LEAST_SHARED_IF_UNPAIRED
        )
        counts = [Counter(each.text for each in found if each.kind in ("reference", "attribute")) for found in tokens]
        differing = (each for one in comparison.differences for each in (*one.removed, *one.added))
        names = {each.text for each in differing if counts[0][each.text] != counts[1][each.text]}
        names |= {use.binding.short_name for uses in comparison.rebound_references for use in uses}
        used = [set(self._used(side, units[side], names)) - set(reached[side]) for side in (0, 1)]
        alike = {
            each.name
            for side in (0, 1)
            for each in used[side]
            if self._share(side, each, known[1 - side]) >= _LEAST_SHARED_IF_KEPT
        }
        old, new = (frozenset(each for each in found if each.name in alike) for found in used)
        return Candidates(unpaired, (old, new))

    def uses_unpaired(self, pair: Pair) -> bool:
        """Return whether a pair spells a use that can be inlined. An attribute on an unknown object is none."""
        units = enumerate((pair.base, pair.target))
        return any(any(self._unpaired_in(side, unit, self._of_receiver)) for side, unit in units)

    def _unpaired_from(self, side: int, start: Unit) -> list[Unit]:
        found, seen = [start], {start}
        for unit in found:
            found += (fresh := [each for each in self._leads_to(side, unit) if each not in seen])
            seen.update(fresh)
        return found[1:]

    def _unpaired_in(self, side: int, unit: Unit, members: _Members) -> Iterator[Unit]:
        by_name, program = self.by_name[side], self.usages[side].side.program
        for token in self.usages[side].side.skimmed(unit) if by_name else ():
            if token.kind == "reference" and token.text in by_name:
                named = program.units(token.reference.binding)
                near = self._by_place.get((side, token.text, token.reference.binding.path), ())
                yield from (each for each in near if each in named or each.parent in named)
            elif token.kind == "attribute" and token.text in by_name:
                yield from (each for each in members(side, unit, token.attribute) if each.parent)

    def _namesakes(self, side: int, unit: Unit, use: ast.Attribute) -> Sequence[Unit]:
        """Return what an attribute may reach. Of a name that very many classes have, only its receiver's counts."""
        if len(found := self.by_name[side][use.attr]) <= _MOST_NAMESAKES:
            return found
        holder = self.usages[side].classes.receiver(unit.module, use.value)
        lineage = self.usages[side].classes.lineage(holder) if isinstance(holder, Class) else []
        members = (one for each in lineage for one in each.module.by_name.get(f"{each.node.name}.{use.attr}", ()))
        return [each for each in members if each in self._unpaired[side]]

    def _of_receiver(self, side: int, unit: Unit, use: ast.Attribute) -> Sequence[Unit]:
        """Return the namesakes that lie above or below the class of an attribute's receiver."""
        classes, found = self.usages[side].classes, self._namesakes(side, unit, use)
        if last_name(getattr(use.value, "func", None)) == "super":
            return found
        if not isinstance(holder := classes.receiver(unit.module, use.value), Class):
            return []
        owners = ((each, class_of(each.parent)) for each in found if each.parent)
        return [each for each, owner in owners if owner in classes.lineage(holder) or holder in classes.lineage(owner)]

    def _used(self, side: int, unit: Unit, names: Collection[str]) -> Iterator[Unit]:
        usage = self.usages[side]
        for token in (each for each in usage.side.tokens(unit) if each.text in names):
            found: list[Unit | None] = []
            if token.kind == "reference":
                found += usage.side.program.units(token.reference.binding)
            elif token.kind == "attribute":
                owner = token.attribute.value
                holder = usage.classes.self_of(unit.module, owner) or usage.classes.named(unit.module, owner)
                found += [member(usage, holder, token.text)] if holder else []
                if unit.parent and last_name(getattr(owner, "func", None)) == "super":
                    found.append(member(usage, class_of(unit.parent), token.text, after=class_of(unit.parent)))
            yield from (each for each in found if each and each is not unit and each.kind not in ("class", "statement"))

    def _words_of(self, side: int, unit: Unit) -> set[str]:
        """Return the words of a function's body or of a constant's value."""
        tokens, annotation = self.usages[side].side.tokens(unit), getattr(unit.node, "annotation", None)
        start = next((at for at, token in enumerate(tokens) if token[:2] == ("row", "1")), 0)
        typed = {getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(annotation)} if annotation else ()
        return words(tokens[start:]).difference([unit.name], typed)

    def _share(self, side: int, unit: Unit, *known: set[str]) -> float:
        own = self._words(side, unit)
        return len(set().union(*(own & each for each in known))) / len(own) if own else 1
