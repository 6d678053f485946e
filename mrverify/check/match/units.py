"""Propose pairs of units by place, name and shape. A bad guess only enlarges the residue."""

from __future__ import annotations

import ast
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache

from mrverify.check.match.members import inherited, may_be_shared
from mrverify.check.normalize.copies import may_be_merged
from mrverify.check.normalize.delegates import delegated
from mrverify.check.normalize.methods import as_conversion
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.module import Unit
from mrverify.model.syntax import decorated_with, dotted
from mrverify.model.tokens import Token

Key = Callable[[Unit], Hashable]
_COMMON = 50  # a feature of more units than this tells nothing, and would make the search quadratic


def propose(base: Side, target: Side, files: Mapping[str, str], twins: Mapping[Unit, Unit]) -> list[Pair]:
    """`twins` have the same name and text, in files that correspond."""
    return _Matcher(base, target, files, twins).run()


class _Matcher:
    def __init__(self, base: Side, target: Side, files: Mapping[str, str], twins: Mapping[Unit, Unit]) -> None:
        self.base, self.target, self.files, self.twins = base, target, files, twins
        self.sides = {**dict.fromkeys(base.units(), base), **dict.fromkeys(target.units(), target)}
        self.old, self.new = dict.fromkeys(base.units()), dict.fromkeys(target.units())  # still unpaired, in order
        self.pairs: list[Pair] = []
        self.partner: dict[Unit, Unit] = {}
        self._followed = 0
        self.spelling, self.skeleton, self.features = (
            cache(self._spelling),
            cache(self._skeleton),
            cache(self._features),
        )

    def run(self) -> list[Pair]:
        while True:  # members can be paired once their classes are
            count = len(self.pairs)
            self._exact()
            self._similar(lambda unit: unit.kind == "class", self._area)
            if len(self.pairs) == count:
                break
        self._delegates()
        self._by(
            lambda unit: unit.names and (self._home(unit), unit.kind, unit.names, _is_overload(unit)), aliases=False
        )
        self._inherited()
        self._merged_functions()
        self._by(lambda unit: unit.kind in ("method", "function") and (_plain(unit.name), self.spelling(unit)))
        self._by(lambda unit: unit.kind in ("method", "function") and _plain(unit.name), only_unique=True, near=0.1)
        self._by(lambda unit: unit.names and (unit.kind, unit.names, bool(unit.parent)), only_unique=True, near=0.1)
        self._similar(lambda unit: True, self._home)
        self._similar(lambda unit: unit.kind in ("method", "function") or not unit.parent, lambda unit: "")
        self._by(lambda unit: unit.kind == "statement" and self._home(unit), near=0.15)
        self._follow_references()
        self._inherited(min_likeness=0.7)
        del self.spelling, self.skeleton, self.features  # They would keep the matcher alive until garbage is collected.
        return self.pairs

    def _inherited(self, min_likeness: float = 0) -> None:
        """Pair a member that a class no longer has with the one that it inherits, and the other way round.

        The first pass takes members that are still free, the best matches first. The second shares the others.
        """
        origin = {new: old for old, new in self.partner.items()}
        ups = ((old, self.partner.get(old.parent)) for old in self.old if old.parent)
        downs = ((origin.get(new.parent), new) for new in self.new if new.parent)
        found: list[tuple[Unit | None, Unit | None]] = []
        found += [(old, inherited(self.target, old, holder)) for old, holder in ups if holder]
        found += [(inherited(self.base, new, holder), new) for holder, new in downs if holder]
        scored = [(self._likeness(old, new), old, new) for old, new in found if old and new and old.kind == new.kind]
        for score, old, new in sorted(scored, key=lambda each: -each[0]):
            if old in self.old and new in self.new:
                self._add(old, new)
            elif may_be_shared(old) and may_be_shared(new) and (old in self.old or new in self.new):
                if self.spelling(old) == self.spelling(new) or 0 < min_likeness <= score:
                    self.old.pop(old, None)
                    self.new.pop(new, None)
                    self.pairs.append(Pair(old, new, is_shared=True))

    def _merged_functions(self) -> None:
        """Pair a function that is gone with a function that was its copy, or that both became."""
        olds = [unit for unit in self.old if unit.kind == "function"]
        pairs = (pair for pair in self.pairs if olds and pair.base.kind == pair.target.kind == "function")
        names = {unit.name for unit in olds}
        near = (pair for pair in pairs if pair.target not in self.target.unread or pair.target.name in names)
        whole = (pair for pair in near if pair.part == "whole" and not pair.passed)
        survivors = {_words(pair.target, self.target.tokens(pair.target)): pair for pair in whole}
        for old in olds:
            pair = survivors.get(_words(old, self.base.tokens(old)))
            if pair and may_be_merged(self.base, old) and may_be_merged(self.base, pair.base):
                del self.old[old]
                self.pairs.append(Pair(old, pair.target, is_shared=True))

    def _exact(self) -> None:
        home, area, spelling, skeleton = self._home, self._area, self.spelling, self.skeleton
        self._by(lambda unit: unit.names and (home(unit), unit.kind, unit.names), only_unique=True, aliases=False)
        for old in [unit for unit in self.old if unit in self.twins and unit.kind != "class"]:
            if home(old) == home(self.twins[old]):
                self._add(old, self.twins[old])
        self._by(lambda unit: (home(unit), unit.names, spelling(unit)))
        self._callers_of_new_names()
        self._by(lambda unit: (area(unit), unit.names, spelling(unit)), only_unique=True)
        self._by(lambda unit: unit.names and (area(unit), unit.names, skeleton(unit)), only_unique=True)
        self._by(lambda unit: unit.names and (area(unit), _plain(unit.name), skeleton(unit)), only_unique=True)
        self._follow_references()
        self._by(lambda unit: (area(unit), unit.names, spelling(unit)))
        self._by(lambda unit: (home(unit), spelling(unit)))
        self._by(lambda unit: (area(unit), spelling(unit)))
        self._by(lambda unit: (home(unit), skeleton(unit)))
        self._by(lambda unit: (area(unit), skeleton(unit)), only_unique=True)
        self._by(lambda unit: unit.kind == "class" and (area(unit), unit.names), only_unique=True)

    def _callers_of_new_names(self) -> None:
        """Pair by name a method that uses a new name. If its whole body was extracted, it would look renamed."""
        fresh = {unit.name for unit in self.new} - {unit.name for unit in self.old}

        def may_call(unit: Unit) -> bool:
            return unit in self.old or any(token.text in fresh for token in self.target.skimmed(unit))

        self._by(lambda unit: unit.kind == "method" and may_call(unit) and (self._home(unit), unit.names), True)

    def _home(self, unit: Unit) -> Hashable:
        """The file or class, in the target's terms."""
        if self.sides[unit] is self.target:
            return unit.parent or unit.path
        return self.partner.get(unit.parent, unit.parent) if unit.parent else self.files.get(unit.path, unit.path)

    def _area(self, unit: Unit) -> Hashable:
        """Top-level units go anywhere, and members at first only with their class."""
        return unit.parent and self._home(unit)

    def _spelling(self, unit: Unit) -> int:
        """All but the unit's own name and its locals."""
        members = sorted((member.names, self.spelling(member)) for member in unit.members)
        return hash((_words(unit, self.sides[unit].skimmed(unit)), tuple(members)))

    def _skeleton(self, unit: Unit) -> int:
        """Syntax and constants, with no names."""
        tokens = self.sides[unit].skimmed(unit)
        words = tuple(token.text if token.kind in ("row", "syntax", "string") else token.kind for token in tokens)
        return hash((words, tuple(sorted(map(self.skeleton, unit.members)))))

    def _features(self, unit: Unit) -> frozenset[Hashable]:
        tokens = [token for each in unit.walk() for token in self.sides[each].tokens(each)]
        words = [token.text for token in tokens if token.kind not in ("row", "syntax") or token.text[:3] == "int"]
        return frozenset([*words, *itertools.pairwise(words), *map(_plain, unit.names)])

    def _likeness(self, old: Unit, new: Unit) -> float:
        ours, theirs = self.features(old), self.features(new)
        return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)

    def _add(self, old: Unit, new: Unit) -> None:
        is_conversion = (old.kind, new.kind) == ("method", "function")
        is_alike = old.kind == new.kind or {old.kind, new.kind} == {"method", "function"}
        if old not in self.old or new not in self.new or not is_alike or _is_overload(old) != _is_overload(new):
            return
        if bool(old.parent) != bool(new.parent) and not is_conversion and old.kind == "statement":
            return
        if old.parent and old.names != new.names and _is_placeholder(old) and new.module.source.mentions(old.name):
            return
        del self.old[old], self.new[new]
        self.partner[old] = new
        self.pairs.append(Pair(old, new, conversion=as_conversion(self.base, old, new) if is_conversion else None))

    def _by(self, key: Key, only_unique: bool = False, aliases: bool = True, near: float = 0) -> None:
        """Pair units with equal keys, in source order where there are several. A false key pairs with nothing."""
        if not self.old or not self.new:
            return
        buckets: defaultdict[Hashable, tuple[list[Unit], list[Unit]]] = defaultdict(lambda: ([], []))
        for index, units in enumerate((self.old, self.new)):
            for unit in units:
                if found := key(unit):
                    buckets[found][index].append(unit)
        for olds, news in buckets.values():
            if not only_unique or len(olds) == len(news) == 1:
                for old, new in zip(olds, news, strict=False):
                    if (aliases or _is_alias(old) or not _is_alias(new)) and (
                        not near or self._likeness(old, new) > near
                    ):
                        self._add(old, new)

    def _follow_references(self) -> None:
        """Where paired code names one thing in the base and another in the target, propose that pair."""
        while self._followed < len(self.pairs) and self.old and self.new:
            pair = self.pairs[self._followed]
            self._followed += 1
            olds, news = self.base.skimmed(pair.base), self.target.skimmed(pair.target)
            if not olds or len(olds) != len(news):
                continue
            for old, new in zip(olds, news, strict=True):
                if old.kind == new.kind == "reference" and old.reference.binding != new.reference.binding:
                    found = (
                        self.base.program.units(old.reference.binding),
                        self.target.program.units(new.reference.binding),
                    )
                    if len(found[0]) == len(found[1]) == 1 and not _is_alias(found[1][0]):
                        self._add(found[0][0], found[1][0])

    def _delegates(self) -> None:
        for pair in [each for each in self.pairs if each.base not in self.twins]:
            moved = delegated(self.base, self.target, pair, self.new)
            # A method that only called another one is no delegate when that one becomes a function.
            calls = {token.text for token in self.base.tokens(pair.base)} if moved else set()
            if moved and not any(
                unit.name in calls and self._likeness(unit, moved.target) >= self._likeness(pair.base, moved.target)
                for unit in self.old
            ):
                pair.part = "header"
                del self.new[moved.target]
                self.pairs.append(moved)

    def _similar(self, wanted: Callable[[Unit], bool], area: Key) -> None:
        olds, news = list(filter(wanted, self.old)), list(filter(wanted, self.new))
        index: defaultdict[Hashable, list[int]] = defaultdict(list)
        for number, unit in enumerate(news if olds else ()):
            for feature in self.features(unit):
                index[area(unit), feature].append(number)
        scored = []
        for order, old in enumerate(olds if news else ()):
            lists: Iterable[list[int]] = (index.get((area(old), feature), []) for feature in self.features(old))
            votes = Counter(number for found in lists if len(found) <= _COMMON for number in found)
            best = sorted(votes, key=lambda number: (-votes[number], number))[:8]
            scored += [(-self._likeness(old, news[number]), order, number) for number in best]
        for score, order, number in sorted(scored):
            if -score >= 0.5:
                self._add(olds[order], news[number])


def _words(unit: Unit, tokens: list[Token]) -> tuple[str, ...]:
    return tuple([token.text for token in tokens if token.kind != "local" and token.text not in unit.names])


def _plain(name: str) -> str:
    return name.strip("_").lower()


def _is_overload(unit: Unit) -> bool:
    return decorated_with(unit.node, "overload")


def _is_placeholder(unit: Unit) -> bool:
    """Return whether a variable starts as None, which says nothing of what it may have been renamed to."""
    value = getattr(unit.node, "value", None)
    return unit.kind == "variable" and isinstance(value, ast.Constant) and value.value is None


def _is_alias(unit: Unit) -> bool:
    return isinstance(unit.node, ast.Assign) and bool(dotted(unit.node.value))
