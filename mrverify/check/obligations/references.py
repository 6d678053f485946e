"""Each reference of the base beside its counterpart, in the changed files and in those that depend on them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from mrverify.check.change import Change
from mrverify.check.pairs import Pair
from mrverify.model.bindings import Binding, Reference
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.syntax import last_name

Link = tuple[Reference, Reference]


class References:
    def __init__(self, change: Change, dependents: Callable[[], dict[Module, list[Import]]]) -> None:
        self.change, self.names, self.file_moves, self._dependents = change, change.names, change.file_moves, dependents
        self.base, self.target = change.base, change.target
        self._frames: dict[tuple[Binding, str], bool] = {}

    @cached_property
    def uses(self) -> dict[Binding, list[Reference]]:
        """The references in the target's changed files. No body that uses something moved or renamed is left unread."""
        found: dict[Binding, list[Reference]] = {}
        for module in self.target.modules.values():
            for reference in self.target.references(module):
                found.setdefault(reference.binding, []).append(reference)
        return found

    @cached_property
    def changed(self) -> list[tuple[Pair, Reference, Reference]]:
        return [(pair, old.reference, new.reference) for pair, old, new in self.change.links["reference"]]

    def compare(self, module: Module, names: Collection[str] | None = None) -> Iterator[Link]:
        """The references of an untouched file that start with these names, as each side resolves them."""
        olds, news = self.base.resolver, self.target.resolver
        for name in module.scopes.nodes(ast.Name, *names or ()):
            if names is None or name.id in names:
                if (new := news.reference(module, name)) and (old := olds.reference(module, name)):
                    yield old, new

    @cached_property
    def _in_dependents(self) -> list[Link]:
        links: list[Link] = []
        for module, records in self._dependents().items():
            names = {record.name for record in records}
            links += self.compare(module, None if "" in names else names)
        return links

    @cached_property
    def same(self) -> list[Link]:
        """References that are the same on both sides."""
        same = [(old, new) for old, new in self._in_dependents if self.names.same(old.binding, new.binding)]
        return [(old, new) for _, old, new in self.changed] + same

    @cached_property
    def rebound(self) -> list[Link]:
        """References that are spelled as before, worked, and now reach something else."""
        found = [stray for comparison in self.change.comparisons.values() for stray in comparison.rebound_references]
        found += [(old, new) for old, new in self._in_dependents if not self.names.same(old.binding, new.binding)]
        return [(old, new) for old, new in found if not old.binding.is_broken]

    @cached_property
    def shifted_slots(self) -> dict[str, set[str]]:
        """By module, the names that some reference has stopped or started reading through it."""
        found: dict[str, set[str]] = {}
        for _, old, new in self.changed:
            if old.slots != new.slots and not old.eager and old.role == "code":
                is_renamed = old.slot[0] == new.slot[0] and old.path == new.path and not self.names.stand_ins
                for holder, name in () if is_renamed else old.slots ^ new.slots:
                    is_ours = holder in self.base.layout.files and self.file_moves.namesake(holder)
                    if is_ours or (holder and not holder.endswith(".py")):
                        found.setdefault(holder, set()).add(name)
        return found

    def reads_frame(self, use: Reference, attribute: str) -> bool:
        """Whether a target reference leads to code that takes this attribute from a frame, such as its caller's."""
        if (key := (use.binding, attribute)) not in self._frames:
            units = self.target.program.units(use.binding)
            units = [unit for unit in units if unit.module.source.holds(attribute)]
            self._frames[key] = any(last_name(node) == attribute for unit in units for node in ast.walk(unit.node))
        return self._frames[key]

    def mend_import(self, old: Binding) -> str:
        """Where to find what a base binding has become."""
        new = self.names.forward.get(old, old)
        if new.kind == "definition" and new.path in self.target.layout.files and self.target.program.units(new):
            return f"import {'it' if new.name == old.name else new.name} from {self.target.layout.name(new.path)}"
        if old.kind == "module" and (path := self.file_moves.moved.get(old.path, old.path)) in self.target.layout.files:
            return f"import {self.target.layout.name(path)}"
        return f"import {old.name}" if old.kind == "external" else "restore it, or stop using it"
