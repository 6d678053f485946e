"""The members that classes no longer have under their old names, and the classes that this concerns."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.verified import Verified
from mrverify.model.classes import Class
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import is_dunder


class LostMember(NamedTuple):
    """A name that a class had and that was renamed, moved to another class or made a function."""

    old_class: Class
    new_class: Class
    name: str
    new_name: str  # empty unless it was renamed within the class
    fate: str  # "is now Pool.shutdown"

    def __str__(self) -> str:
        return f"{self.old_class.node.name}.{self.name}"


class Members:
    def __init__(self, change: Change, verified: Verified) -> None:
        self.change, self.names, self.search, self._verified = change, change.names, change.search, verified
        self.base, self.target = change.base, change.target
        self._relatives: dict[Class, list[Class]] = {}
        # These are the known heirs of each class, by the paths of their files.
        self._below: defaultdict[Class, dict[str, list[Class]]] = defaultdict(dict)
        self._entered: set[Module] = set()
        self._mentioning = cache(self._read_modules)

    @cached_property
    def lost(self) -> list[LostMember]:
        found = []
        for old_class, renames in self.names.attributes.items():
            if new_class := self.names.target_class(old_class):
                found += [
                    LostMember(old_class, new_class, old, new, f"is now {new}")
                    for old, new in renames.items()
                    if self._is_bound_in_verified_code(old_class, old)
                ]
        for pair in filter(self._verified.covers, self.change.pairs):
            if pair in self.change.inheritance.moves:
                continue
            holder = pair.base.parent and self.names.partner.get(pair.base.parent)
            if pair.base.parent and holder and holder is not pair.target.parent and pair.base.name and not pair.passed:
                fate = f"is now {pair.target.qualname} of {pair.target.path}"
                found.append(LostMember(class_of(pair.base.parent), class_of(holder), pair.base.name, "", fate))
        return found

    def _is_bound_in_verified_code(self, holder: Class, name: str) -> bool:
        units = map(holder.module.unit_at, self.base.classes.binders(holder, name))
        pairs = [self.change.pair_of.get(unit) for unit in units if unit]
        return not pairs or any(pair and self._verified.covers(pair) for pair in pairs)

    @cached_property
    def removed(self) -> list[LostMember]:
        """The members that an edit took from a class which is still there, whatever the matcher made of them."""
        known = {(lost.old_class, lost.name) for lost in self.lost}
        classes = [
            (class_of(old), class_of(new))
            for old, new in self.names.partner.items()
            if old.kind == new.kind == "class"
            and old.text != new.text
            and self._verified.edited_lines[self.base].get(old.path)
        ]
        return [
            LostMember(old, new, name, "", "is gone")
            for old, new in classes
            for name in self.base.classes.own_attributes(old)
            if (old, name) not in known and not is_dunder(name) and not self.target.classes.has(new, name)
        ]

    @cached_property
    def heirs(self) -> dict[Class, Class]:
        """The classes that may look members up in another way, less those whose ancestry an edited header shows."""
        comparisons = self.change.comparisons.items()
        edited = {pair.target.node for pair, each in comparisons if pair.target.kind == "class" and each.differences}
        return {
            old: new
            for old, new in self.change.inheritance.heirs.items()
            if edited.isdisjoint(each.node for each in self.target.classes.lineage(new))
        }

    def renamed(self) -> Iterator[tuple[LostMember, ast.AST]]:
        """Each with the node that binds its new name, or else its class."""
        for lost in (each for each in self.lost if each.new_name):
            yield lost, self.target.classes.own_attributes(lost.new_class).get(lost.new_name, [lost.new_class.node])[0]

    def relatives(self, holder: Class, *words: str) -> list[Class]:
        """The target's classes that can be one object with this one: its descendants, and all their ancestors.

        Files that mention one of `words` are searched too, for a class whose base is imported under another name.
        """
        if holder not in self._relatives:
            family, fresh = {holder: None}, [holder]
            while fresh:
                self.search.prepare(each.node.name for each in fresh)
                heirs = (heir for each in fresh for heir in self._heirs(holder, each.node.name, Use.BASE))
                fresh = [each for each in dict.fromkeys(heirs) if each not in family]
                family |= dict.fromkeys(fresh)
            self._relatives[holder] = list(family)
        mentioning = (heir for word in words for heir in self._heirs(holder, word, Use.CODE))
        descendants = [*self._relatives[holder], *mentioning]
        return list(dict.fromkeys(each for one in descendants for each in self.target.classes.lineage(one)))

    def _heirs(self, holder: Class, word: str, use: Use) -> list[Class]:
        """Return the classes that have one in their lineage, in the modules that mention a word."""
        mentioning, known = self._mentioning(word, use), self._below[holder]
        paths = (path for path in min(mentioning, known, key=len) if path in mentioning and path in known)
        return [heir for path in sorted(paths) for heir in known[path]]

    def _read_modules(self, word: str, use: Use) -> set[str]:
        """Enter in `_below` the classes of the modules that mention a word, and return the paths of those."""
        modules = list(self.search.modules(word, use))
        for module in (each for each in modules if each not in self._entered):
            self._entered.add(module)
            for heir in (Class(module, node) for node in module.scopes.nodes(ast.ClassDef) if node.bases):
                for ancestor in self.target.classes.lineage(heir):
                    self._below[ancestor].setdefault(module.path, []).append(heir)
        return {module.path for module in modules}
