"""Each reference of the base beside its counterpart, in the changed files and in those that depend on them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.compare.meanings import Meanings
from mrverify.check.obligations.finding import At
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, Reference
from mrverify.model.bodies import Body
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.syntax import last_name

Link = tuple[Reference, Reference]


class _Taken(NamedTuple):
    """A name that some code takes from a module."""

    holder: str
    name: str
    at: At


class References:
    def __init__(
        self,
        change: Change,
        lost: Mapping[str, set[str]],
        dependents: Callable[[], dict[Module, list[Import]]],
    ) -> None:
        self.change, self.names, self.file_moves, self._dependents = change, change.names, change.file_moves, dependents
        self.base, self.target = change.base, change.target
        self._lost, self._meanings = lost, Meanings(self.base, self.target, {})
        self._namesake = cache(self._find_namesake)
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

    def compare(self, module: Module, nodes: Iterable[ast.Name] | None = None) -> Iterator[Link]:
        """Yield the references of an untouched file, or only those at some nodes, as each side resolves them."""
        olds, news = self.base.resolver, self.target.resolver
        for name in module.scopes.nodes(ast.Name) if nodes is None else nodes:
            if (new := news.reference(module, name)) and (old := olds.reference(module, name)):
                yield old, new

    @cached_property
    def _in_dependents(self) -> list[Link]:
        links: list[Link] = []
        for module, records in self._dependents().items():
            has_star = any(not record.name for record in records)
            links += self.compare(module, None if has_star else self._at_stake(module, records))
        return links

    def _at_stake(self, module: Module, records: list[Import]) -> list[ast.Name]:
        """Return the uses of some imports in an untouched file, less the functions where a module is used as it was."""
        names, kept = {record.name for record in records}, {}
        is_touched = {record.name for record in records if record.attribute in self._touched}
        for name in names - {record.name for record in records if record.timing == "lazy"}:
            before, after = (side.program.lookup(module, name) for side in (self.base, self.target))
            if before and before == after and before.binding.kind == "module":
                kept[name] = before.binding, before.binding
            elif before and before == after and before.binding.kind == "definition" and name not in is_touched:
                is_same = name not in self._touched and self.names.same(before.binding, before.binding)
                if is_same and not self.base.program.modules_among(before.binding):
                    names.remove(name)
        loaded = self.target.loading.loaded_by(module) if kept else set()

        def is_kept(body: Body) -> bool:
            words = body.words()
            return words.isdisjoint(self._touched) and all(
                name in kept and self._meanings.keeps_uses(body, name, kept[name], loaded) for name in words & names
            )

        bodies = [body for body in module.source.index.holding(*names) if not is_kept(body)]
        nodes = module.scopes.nodes_in(ast.Name, bodies, module.source.index.headed_by(*names)) if names else ()
        return [each for each in nodes if each.id in names]

    @cached_property
    def _touched(self) -> set[str]:
        """The names that give something else, are read from another namespace, or are patched under another path."""
        listed = (*self._lost.values(), *self.shifted_slots.values())
        strings = ((old.text, new.text) for _, old, new in self.change.links["string"] if old.text != new.text)
        patched = {text.rpartition(".")[2] for pair in strings for text in pair}
        return patched.union(*listed)

    @cached_property
    def same(self) -> list[Link]:
        """References that are the same on both sides."""
        same = [(old, new) for old, new in self._in_dependents if self.names.same(old.binding, new.binding)]
        return [(old, new) for _, old, new in self.changed] + same

    @cached_property
    def rebound(self) -> list[Link]:
        """References that are spelled as before, worked, and now reach something else."""
        found = [stray for comparison in self.change.comparisons.values() for stray in comparison.rebound_references]
        # An edited script may name a package that the base did not have, and that then seems to be a library.
        links = (
            (old, new)
            for old, new in self._in_dependents
            if old.binding.kind != "external" or new.binding.is_broken or self.change.is_untouched(old.path)
        )
        found += [(old, new) for old, new in links if not self.names.same(old.binding, new.binding)]
        return [(old, new) for old, new in found if not old.binding.is_broken]

    @cached_property
    def shifted_slots(self) -> dict[str, set[str]]:
        """By module, the names that some reference has stopped or started reading through it."""
        found: dict[str, set[str]] = {}
        for _, old, new in self.changed:
            if old.slots != new.slots and not old.eager and old.role == "code":
                is_renamed = old.slot[0] == new.slot[0] and old.path == new.path and not self.names.stand_ins
                if old.binding.kind == "external":  # `os.environ.get` reads `os` anew, and `environ.get` does not.
                    is_renamed &= len(old.slots) == len(new.slots)
                for holder, name in () if is_renamed or self._follow_their_files(old, new) else old.slots ^ new.slots:
                    is_ours = holder in self.base.layout.files and self.file_moves.namesake(holder)
                    if is_ours or (holder and not holder.endswith(".py")):
                        found.setdefault(holder, set()).add(name)
        return found

    @cached_property
    def shifted_sources(self) -> dict[str, dict[str, tuple[At, bool]]]:
        """By module of the target and name, an import that has stopped taking it from there (true), or has started."""
        found: dict[str, dict[str, tuple[At, bool]]] = {}
        for old, new in dict.fromkeys(self._from_imports()):
            was = self.file_moves.in_target(old.holder)
            for holder, taken in ((was, old), (new.holder, new)) if was != new.holder else ():
                if holder in self.target.layout.files:
                    for name in (taken.name, new.name):  # An assignment may have followed a rename.
                        found.setdefault(holder, {})[name] = new.at, taken is old
        return found

    def _from_imports(self) -> Iterator[tuple[_Taken, _Taken]]:
        """Yield the from-imports of the base, each with the way in which the same code gets its name in the target."""
        for new in self.target.modules.values():
            if old := self.base.modules.get(self.file_moves.in_base(new.path)):
                last = {each.name: each for each in old.eager_imports}
                for record in (each for each in new.top_imports if each.name and each.timing == "top"):
                    if (former := last.get(record.name)) and former.attribute and record.attribute:
                        yield _imported(self.base, old, former), _imported(self.target, new, record)
        for _, one, other in self.changed:
            if one.role == "code" and one.via and other.via and "." not in one.spelling and one.via.attribute:
                yield _taken(self.base, one, one.via), _taken(self.target, other, other.via)

    def _follow_their_files(self, old: Reference, new: Reference) -> bool:
        """Return whether a reference reads the same namespaces, in files that moved and kept their dotted names."""
        return {(self._namesake(holder), name) for holder, name in old.slots} == new.slots

    def _find_namesake(self, holder: str) -> str:
        path = self.file_moves.moved.get(holder)
        is_same = path and self.file_moves.namesake(holder) == path and self.file_moves.went_whole(holder, path)
        return path if path and is_same else holder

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


def _imported(side: Side, module: Module, record: Import) -> _Taken:
    return _Taken(side.program.origin(module, record).path, record.attribute, At(module.path, record.line))


def _taken(side: Side, use: Reference, via: Import) -> _Taken:
    found = _imported(side, use.module, via)
    if "." in use.spelling:
        return _Taken(*use.slot, found.at)
    return found if via.name else found._replace(name=use.spelling)
