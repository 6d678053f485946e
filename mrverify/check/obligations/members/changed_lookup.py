"""Members moved within a hierarchy, and a class now finds another member under some name, or gains or loses one."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.members.member_uses import class_writes, gain_observers, loss_observers
from mrverify.check.reshape.outcome import source
from mrverify.check.side import Side
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import Provider, super_calls
from mrverify.model.module import Unit


def find(context: Context) -> Iterator[Finding]:
    return _Lookups(context).findings()


class _Lookups:
    def __init__(self, context: Context) -> None:
        self.context, self.base, self.target = context, context.base, context.target
        self.inheritance = inheritance = context.change.inheritance
        self.moved = {(pair.base, pair.target) for pair in inheritance.moves}
        self.touched = [*(unit for pair in self.moved for unit in pair), *inheritance.accounted, *inheritance.helpers]
        self.touched_names = {unit.name for unit in self.touched if unit.parent}
        self.touched_classes = {unit.parent.node for unit in self.touched if unit.parent}
        outcomes = context.change.outcomes.values()
        self.inlined = {site.use.node for each in outcomes for sites in each.sites for site in sites}
        links = (link for each in outcomes for link in each.matched if link[0][:2] == ("reference", "super"))
        origins = ((source(old), source(new)) for old, new in links)
        # These `super()` calls went into a method of another class, or came out of one.
        self.relocated = {
            old.node: (old.unit, new.unit) for old, new in origins if (old.via or new.via) and old.unit.parent
        }
        # Each of these is by a member's name, and holds classes of the target.
        self.gainers: defaultdict[str, list[Class]] = defaultdict(list)
        self.losers: defaultdict[str, list[Class]] = defaultdict(list)
        self.exposed: defaultdict[str, set[Class]] = defaultdict(set)
        self.reported: set[object] = set()

    def findings(self) -> Iterator[Finding]:
        for old, new in self.inheritance.heirs.items():
            if self.target.classes.is_refused(new) and not self.base.classes.is_refused(old):
                message = f"Python finds no order of lookup for the bases of {new.node.name}"
                yield Finding("breaks", _header(new), message, "list each class before its own bases")
                continue
            yield from self._past_an_unknown_base(new)
            if old not in self.context.members.heirs:
                continue
            names = self._names(old, new)
            for name, new_name in names.items():
                yield from self._member(old, new, name, new_name)
            yield from self._super_calls(old, new, names)
        yield from self._relocated_calls()
        yield from self._lost_sight_of()
        self.context.search.prepare([*self.gainers, *self.losers, *self.exposed])
        for name, classes in self.gainers.items():
            yield from gain_observers(self.context, name, classes)
        for name, classes in self.losers.items():
            yield from loss_observers(self.context, name, classes)
        for name, exposed in self.exposed.items():
            yield from class_writes(self.context, name, exposed)

    def _past_an_unknown_base(self, holder: Class) -> Iterator[Finding]:
        """A base that is chosen at run time may be a class that members left or joined, and hide another base."""
        if self.target.subclasses.has_unknown_base(holder):
            others = (each for each in self.target.classes.lineage(holder)[1:] if each.node not in self.touched_classes)
            inherited = {name for each in others for name in self.target.members.own(each)}
            for name in sorted(inherited & self.touched_names)[:1]:
                message = f"{holder.node.name} has a base that is chosen at run time, and may now find another {name}"
                yield Finding("suspect", _header(holder), message, "check the order of its bases")

    def _names(self, old: Class, new: Class) -> dict[str, str]:
        """Return the members that a class may find elsewhere now, each with its name in the target."""
        before, after = list(map(self.inheritance.carried, self.base.classes.mro(old))), self.target.classes.mro(new)
        is_in_order = [each for each in before if each in after] == [each for each in after if each in before]
        names = set(self.touched_names)
        for each in self.base.classes.lineage(old):
            if not is_in_order or self.inheritance.counterpart(each) not in after:
                names |= self.base.members.own(each).keys()
        for each in self.target.classes.lineage(new):
            if not is_in_order or each not in before:
                names |= self.target.members.own(each).keys()
        names |= {"__hash__"} if "__eq__" in names else set()
        lineage = self.base.classes.lineage(old)
        renames = {a: b for each in lineage[::-1] for a, b in self.context.names.attributes.get(each, {}).items()}
        earlier = {b: a for a, b in renames.items()}
        olds = sorted({earlier.get(name, name) for name in names} - {"__slots__"})
        return {name: renames.get(name, name) for name in olds}

    def _member(self, old: Class, new: Class, name: str, new_name: str) -> Iterator[Finding]:
        before, after = self.base.members.providers(old, name), self.target.members.providers(new, new_name)
        if self._is_residue(self.base, before, name) or self._is_residue(self.target, after, new_name):
            return
        had, has = (any(isinstance(each, Class) for each in found) for found in (before, after))
        if self._agree(before, after, name, new_name):
            self.exposed[new_name] |= self._passed_by_one_side(old, new, before, after) if had else set()
        elif has and not had:
            self.gainers[new_name].append(new)
        elif had and not has:
            self.losers[new_name].append(new)
        elif (key := (name, *before, None, *after)) not in self.reported:
            self.reported.add(key)
            message = f"{new.node.name}.{new_name} {_outcome(before, after)}"
            yield Finding("suspect", _header(new), message, _mend(self.target, new, after, new_name))

    def _passed_by_one_side(self, old: Class, new: Class, before: list[Provider], after: list[Provider]) -> set[Class]:
        """Return the classes at which a lookup asks on only one side, so that assigning to them has another result."""
        olds, news = self.base.classes.mro(old), self.target.classes.mro(new)
        passed = set(map(self.inheritance.carried, olds[: olds.index(before[-1]) + 1]))
        either = passed ^ set(news[: news.index(after[-1]) + 1])
        return {each for each in either if isinstance(each, Class) and self.inheritance.origin(each)}

    def _super_calls(self, old: Class, new: Class, names: dict[str, str]) -> Iterator[Finding]:
        lineage = self.target.classes.lineage(new)
        for holder in self.base.classes.lineage(old):
            for member, call in super_calls(holder):
                start = self.base.classes.named(holder.module, call.args[0]) if call.args else holder
                homes = [class_of(b.parent) for a, b in self.moved if a.node is member and b.parent and not call.args]
                options = [*homes, self.inheritance.counterpart(start) if start else None]
                new_start = next((each for each in options if each in lineage), None)
                outer = holder.module.scopes.parent(call)
                if outer in self.inlined or call.func in self.relocated:
                    continue
                asked = {outer.attr: names.get(outer.attr, outer.attr)} if isinstance(outer, ast.Attribute) else names
                for name, new_name in asked.items() if homes or start is None or new_start else ():
                    before = self.base.members.providers(old, name, start)
                    after = self.target.members.providers(new, new_name, new_start)
                    is_known = start is not None and new_start is not None
                    if (homes or name in names) and not (is_known and self._agree(before, after, name, new_name)):
                        if not self._is_residue(self.target, after, new_name) and call not in self.reported:
                            self.reported.add(call)
                            outcome = _outcome(before, after) if is_known else "may be another member"
                            place = f"{holder.node.name}.{getattr(member, 'name', '')}"
                            message = f"for a {new.node.name}, super().{new_name} in {place} {outcome}"
                            yield Finding("suspect", _header(new), message, "name the class that it is to call")

    def _lost_sight_of(self) -> Iterator[Finding]:
        """A class inside a function that was reshaped has no counterpart, and no residue shows it either."""
        change = self.context.change
        for old in (each for each in self.inheritance.descendants if each not in self.inheritance.heirs):
            unit = old.module.unit_at(old.node)
            is_reshaped = unit and (unit in change.helpers or change.pair_of.get(unit) in change.outcomes)
            if is_reshaped and len(old.node.bases) > 1:
                for pair in islice(self.inheritance.moves, 1):
                    message = f"{old.node.name} in {unit} of {old.module.path} may now find another {pair.target.name}"
                    yield Finding("suspect", pair.target, message, "check the order of its bases")

    def _relocated_calls(self) -> Iterator[Finding]:
        for node, (was_in, is_in) in self.relocated.items():
            assert was_in.parent
            use = list(was_in.module.scopes.ancestors(node))[1]
            start, new_start = class_of(was_in.parent), class_of(is_in.parent) if is_in.parent else None
            for old in self.base.subclasses.family(start):
                if (new := self.inheritance.counterpart(old)) and new_start in self.target.classes.lineage(new):
                    name = use.attr if isinstance(use, ast.Attribute) else ""
                    before = self.base.members.providers(old, name, start)
                    after = self.target.members.providers(new, name, new_start)
                    if not (name and self._agree(before, after, name, name)):
                        message = f"for a {new.node.name}, super().{name} in {is_in} {_outcome(before, after)}"
                        yield Finding("suspect", is_in, message, "keep that call in the class that had it")
                        break

    def _agree(self, before: Sequence[Provider], after: Sequence[Provider], name: str, new_name: str) -> bool:
        return len(before) == len(after) and all(
            self._is_same(one, other, name, new_name) for one, other in zip(before, after, strict=True)
        )

    def _is_same(self, old: Provider, new: Provider, name: str, new_name: str) -> bool:
        if not isinstance(old, Class) or not isinstance(new, Class):
            return old == new
        olds, news = _units(self.base, old, name), _units(self.target, new, new_name)
        if self.inheritance.counterpart(old) == new:
            pairs = filter(None, map(self.context.change.pair_of.get, (*olds, *news)))
            if not any(each in self.inheritance.moves and not each.is_shared for each in pairs):
                return not any(
                    each in self.inheritance.accounted or each in self.inheritance.helpers for each in (*olds, *news)
                )
        return len(olds) == len(news) > 0 and self.moved.issuperset(zip(olds, news, strict=True))

    def _is_residue(self, side: Side, providers: Sequence[Provider], name: str) -> bool:
        """Return whether a member is new or gone as a whole, so that the reviewer reads it anyway."""
        first = providers[0] if providers else None
        if not isinstance(first, Class) or first.module.path not in side.modules:
            return False
        change = self.context.change
        return any(each not in change.pair_of and each not in change.accounted for each in _units(side, first, name))


def _units(side: Side, holder: Class, name: str) -> list[Unit]:
    if holder.node not in holder.module.by_node:
        return []
    return list(filter(None, map(holder.module.unit_at, side.members.own(holder)[name])))


def _header(holder: Class) -> At:
    return At(holder.module.path, holder.node.lineno)


def _outcome(before: Sequence[Provider], after: Sequence[Provider]) -> str:
    was, now = _spelled(before), _spelled(after)
    return f"came from {was}, and now comes from {now}" if was != now else f"is not the one that {was} had"


def _spelled(providers: Sequence[Provider]) -> str:
    return " or ".join(each.node.name if isinstance(each, Class) else each.name for each in providers) or "object"


def _mend(side: Side, holder: Class, after: Sequence[Provider], name: str) -> str:
    first = _spelled(after[:1])
    direct = [each for each in side.classes.bases(holder) if isinstance(each, Class) and each not in after[:1]]
    hidden = next((each for each in direct if name in side.members.own(each)), None)
    return f"list {hidden.node.name} before {first}" if hidden else f"keep {name} where it was, or rename one of them"
