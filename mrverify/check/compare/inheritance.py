"""Members that moved within a hierarchy, with the bases and the bare classes that came or went for their sake.

Nothing here shows that lookups are unchanged. The rule `changed-lookup` does, for each class in `heirs`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property

from mrverify.check.normalize.methods import class_of
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import is_declaration, is_stub
from mrverify.model.module import Unit
from mrverify.model.passages import words_of
from mrverify.model.syntax import last_name, position

_ABSTRACT_OR_GENERIC = ("abc.ABC", "typing.Generic", "builtins.object")
_OBJECT = [Binding("external", "", "builtins.object")]


class Inheritance:
    def __init__(self, base: Side, target: Side, pairs: Sequence[Pair]) -> None:
        self.base, self.target = base, target
        self._partner = {pair.base: pair.target for pair in pairs if pair.part != "body" and not pair.is_shared}
        self._origin = {new: old for old, new in self._partner.items()}
        self.moves = dict.fromkeys(pair for pair in pairs if self._stays_in_family(pair))
        self.left = {class_of(pair.base.parent) for pair in self.moves if pair.base.parent}
        self.joined = {class_of(pair.target.parent) for pair in self.moves if pair.target.parent}
        paired = {unit for pair in pairs for unit in (pair.base, pair.target)}
        # These methods have no counterpart, and hold code that an override had itself on the other side.
        self.helpers: dict[Unit, None] = {}
        for side, other, partners, holders in (
            (base, target, self._partner, self.left),
            (target, base, self._origin, self.joined),
        ):
            found = list(_reached_by_super(side, other, partners, paired))
            self.helpers |= dict.fromkeys(found)
            holders.update(class_of(each.parent) for each in found if each.parent)
        self.rebased = [pair for pair in pairs if pair.base.kind == "class" and self._is_rebased(pair)]
        for pair in self.rebased:
            pair.rewrites |= dict.fromkeys(self._changed_bases(pair), ())
        # These are the headers of new and removed classes, and what such classes only declare.
        self.accounted = dict.fromkeys(unit for unit in self._scaffolding() if unit not in paired)
        self.helpers |= dict.fromkeys(unit for unit in self._overrides_of_new_stubs() if unit not in paired)

    def _overrides_of_new_stubs(self) -> Iterator[Unit]:
        for stub in (each for each in self.accounted if each.parent and is_stub(each.node)):
            if stub.parent and self.target.modules.get(stub.path) is stub.module:
                for heir in self.target.subclasses.family(class_of(stub.parent))[1:]:
                    unit = heir.module.by_node.get(heir.node) if heir.module.path in self.target.modules else None
                    yield from (each for each in (unit.members if unit else ()) if each.name == stub.name)

    def counterpart(self, holder: Class) -> Class | None:
        """Return the target's class for one of the base."""
        return _across(self.base, holder, self._partner)

    def origin(self, holder: Class) -> Class | None:
        """Return the base's class for one of the target."""
        return _across(self.target, holder, self._origin)

    def carried(self, ancestor: Class | Binding) -> Class | Binding | None:
        return self.counterpart(ancestor) if isinstance(ancestor, Class) else ancestor

    @cached_property
    def heirs(self) -> dict[Class, Class]:
        """The base's classes that may look members up in another way, each with its counterpart."""
        return {old: new for old in self.descendants if (new := self.counterpart(old))}

    @cached_property
    def descendants(self) -> list[Class]:
        """The base's classes that members left or joined, or whose bases changed, with all that derive from them."""
        roots = {*self.left, *map(self.origin, self.joined), *(class_of(pair.base) for pair in self.rebased)}
        self.base.index.prepare(root.node.name for root in roots if root)
        olds = {each for root in roots if root for each in self.base.subclasses.family(root)}
        # A class whose ancestor could not be imported did not exist, so it has no lookup to keep.
        olds = {
            each for each in olds if not any(self._was_absent(one) for one in self.base.classes.foreign_bases(each))
        }
        return sorted(olds, key=lambda each: (each.module.path, position(each.node)))

    def _was_absent(self, base: Binding) -> bool:
        """Return whether a base class was to come from a module that only the target has."""
        module = (
            self.target.layout.submodule(base.path, base.name.partition(".")[0]) if base.kind == "missing" else None
        )
        return module in self.target.modules and module not in self.base.layout.files

    def _stays_in_family(self, pair: Pair) -> bool:
        """Return whether a member went to another class from which some class inherits it as it did before."""
        old, new = pair.base.parent, pair.target.parent
        if (
            not (old and new and pair.base.name)
            or self._partner.get(old) is new
            or pair.base.names != pair.target.names
        ):
            return False
        if pair.part != "whole" or pair.passed or pair.conversion:
            return False
        if (was := self.origin(class_of(new))) and class_of(old) in self.base.classes.lineage(was):
            return True  # It was pushed down, which shows without a search of the family.
        heirs = map(self.counterpart, self.base.subclasses.descend(class_of(old)))
        return any(each and class_of(new) in self.target.classes.lineage(each) for each in heirs)

    def _is_rebased(self, pair: Pair) -> bool:
        """Return whether a class has other bases, and they differ only by classes that members joined or left."""
        old, new = class_of(pair.base), class_of(pair.target)
        if not (self.left or self.joined) and bool(old.node.bases) == bool(new.node.bases):
            return False
        before, after = self.base.classes, self.target.classes
        olds, news = before.bases(old), after.bases(new)
        if list(map(self.carried, olds)) == news or before.foreign_bases(old) != after.foreign_bases(new):
            return False
        ancestors = set(map(self.carried, before.mro(old))), set(after.mro(new))
        gained = [each for each in news if each not in ancestors[0]]
        lost = [each for each in olds if self.carried(each) not in ancestors[1]]
        return (
            all(_is_explained(self.target, each, self.joined) for each in gained)
            and all(_is_explained(self.base, each, self.left) for each in lost)
            and (bool(gained or lost) or set(map(self.carried, olds)) != set(news))
            and (bool(self.left or self.joined) or [*gained, *lost] == _OBJECT)
            and _has_plain_bases(self.base, old)
            and _has_plain_bases(self.target, new)
            and _type_arguments(old) == _type_arguments(new)
        )

    def _changed_bases(self, pair: Pair) -> set[ast.AST]:
        """Return the bases of either side that are left out when the headers of a rebased class are compared."""
        old, new = class_of(pair.base), class_of(pair.target)
        olds, news = list(map(self.carried, self.base.classes.bases(old))), self.target.classes.bases(new)
        kept = [each for each in olds if each in news]
        kept = kept if kept == [each for each in news if each in olds] else []
        written = zip((*old.node.bases, *new.node.bases), (*olds, *news), strict=True)
        return {node for node, each in written if each not in kept}

    def _scaffolding(self) -> Iterator[Unit]:
        for side, holders, classes in (
            (self.base, self.left, [class_of(pair.base) for pair in self.rebased]),
            (self.target, self.joined, [class_of(pair.target) for pair in self.rebased]),
        ):
            for holder in dict.fromkeys(each for one in classes for each in side.classes.lineage(one)[1:]):
                unit = holder.module.by_node.get(holder.node) if holder.module.path in side.modules else None
                if unit and _is_bare(side, unit) and _is_explained(side, holder, holders):
                    yield unit
                    is_new = unit not in self._partner and unit not in self._origin
                    yield from (each for each in unit.members if is_new and _has_no_slots(each))
            for holder in sorted(holders, key=lambda each: (each.module.path, position(each.node))):
                members = holder.module.by_node[holder.node].members
                yield from (each for each in members if is_stub(each.node) or is_declaration(each.node))


def _across(side: Side, holder: Class, partners: dict[Unit, Unit]) -> Class | None:
    """Return a class on the other side. One inside a function is known by its place among those of that function."""
    if holder.module.path not in side.modules:
        return holder
    unit = holder.module.unit_at(holder.node)
    if unit is None or (other := partners.get(unit)) is None:
        return None
    if unit.node is holder.node:
        return class_of(other)
    ours, theirs = ([n for n in ast.walk(each.node) if isinstance(n, ast.ClassDef)] for each in (unit, other))
    return Class(other.module, theirs[ours.index(holder.node)]) if len(ours) == len(theirs) else None


def _reached_by_super(side: Side, other: Side, partners: dict[Unit, Unit], paired: set[Unit]) -> Iterator[Unit]:
    """Yield the unpaired methods that `super()` gives to a method whose counterpart has most of their words."""
    names = {unit.name for unit in side.units() if unit.kind == "method" and unit not in paired}
    for module in (each for each in side.modules.values() if names and each.source.holds("super")):
        spelled = sorted(words_of(module.source.data) & names) if module.source.is_utf8 else sorted(names)
        for node in (each for name in spelled for each in module.scopes.attributes(name)):
            caller = module.unit_at(node) if last_name(getattr(node.value, "func", None)) == "super" else None
            if caller and caller.parent and caller in partners:
                found = side.classes.method(class_of(caller.parent), node.attr, skip=1)
                unit = found.module.by_node.get(found.node) if found and found.module.path in side.modules else None
                if unit and unit not in paired:
                    words = {each.text for each in side.tokens(unit) if each.kind in ("attribute", "string")}
                    if 2 * len(words - {each.text for each in other.tokens(partners[caller])}) <= len(words):
                        yield unit


def _is_explained(side: Side, ancestor: Class | Binding, holders: set[Class]) -> bool:
    if isinstance(ancestor, Binding):
        return ancestor.name in _ABSTRACT_OR_GENERIC
    return not holders.isdisjoint(side.classes.lineage(ancestor))


def _has_plain_bases(side: Side, holder: Class) -> bool:
    """Return whether each base is a known class that exists at run time, and that takes any arguments it is given."""
    for node, base in zip(holder.node.bases, side.classes.bases(holder), strict=True):
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        uses = filter(None, (side.resolver.reference(holder.module, name) for name in names))
        if any(use.role == "code" and (use.typing_only or use.binding.is_broken) for use in uses):
            return False
        if any(isinstance(each, ast.Call) for each in ast.walk(node)):
            return False
        if isinstance(node, ast.Subscript) and isinstance(base, Class):
            taken = _type_arguments(base) or getattr(base.node, "type_params", [])
            if len(taken) != len(getattr(node.slice, "elts", [node.slice])):
                return False
    return True


def _type_arguments(holder: Class) -> list[str]:
    slices = [node.slice for node in holder.node.bases if isinstance(node, ast.Subscript)]
    return list(dict.fromkeys(ast.unparse(each) for node in slices for each in getattr(node, "elts", [node])))


def _is_bare(side: Side, unit: Unit) -> bool:
    """Return whether a class statement does no more than make a class with these bases."""
    holder = class_of(unit)
    metaclasses = (side.resolver.binding(unit.module, each.value) for each in holder.node.keywords)
    return (
        not holder.node.decorator_list
        and not unit.parent
        and not unit.guarded
        and len(unit.module.binders[unit.name]) == 1
        and all(each and each.name == "abc.ABCMeta" for each in metaclasses)
        and not side.subclasses.has_unknown_base(holder)
        and _has_plain_bases(side, holder)
    )


def _has_no_slots(unit: Unit) -> bool:
    """Return whether a member is `__slots__ = ()`."""
    node = unit.node
    is_slots = isinstance(node, ast.Assign) and list(map(last_name, node.targets)) == ["__slots__"]
    return is_slots and getattr(getattr(node, "value", None), "elts", None) == []
