"""A star import from a module that is still loading does not fail, but gives only the names that are there so far.

A cycle is followed from each of its modules, and each of those may be offered every name. So a set of names is kept as
the bits of a number.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cache

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.imports import Import
from mrverify.model.module import Module, where
from mrverify.model.program import END
from mrverify.model.source import STAR_IMPORT


def star_cycles(context: Context, changed: Iterable[str]) -> Iterator[frozenset[str]]:
    """Yield the cycles near the change in which a star import may meet an unfinished module."""
    side = context.target
    paths = {*side.modules, *(path for _, _, new in context.references.changed for path, _ in new.slots)}
    # The dependents would serve too, but this rule may run in a process that has no other use for them.
    offering = (context.file_moves.in_target(path) for path, names in context.lost_names.items() if names)
    paths.update(user for path in offering if path for user in context.search.naming(path))
    modules = filter(side.program.is_python, paths)
    with_stars = (path for path in modules if STAR_IMPORT.search(side.snapshot.read(path)))
    near = [*changed, *(path for path in with_stars if any(_stars(side, side.program.outline(path))))]
    for cycle in side.loading.cycles(near) if near else ():
        stars = ((path, source) for path in cycle for source in _stars(side, side.program.outline(path)))
        # A package starts before its modules, so none of them is unfinished while it runs.
        if any(source in cycle and path not in side.program.packages_above(source) for path, source in stars):
            yield frozenset(cycle)


def _stars(side: Side, module: Module) -> Iterator[str]:
    origins = (side.program.origin(module, each).path for each in module.eager_imports if not each.name)
    return filter(side.program.is_python, origins)


def newly_missed(context: Context, cycle: frozenset[str], entry: str, former_entry: str) -> Iterator[Finding]:
    """Yield the names that code now needs of a module, and that its star imports do not give when an entry starts."""
    base, target = _both(context)
    in_base, former = context.file_moves.in_base, frozenset(map(context.file_moves.in_base, cycle))
    withheld_from = cache(lambda start: base.withheld(start, former) if start else {})
    for path, withheld in target.withheld(entry, cycle).items():
        if (missed := withheld and withheld & target.needed(path, cycle)) and (old := in_base(path)):
            before = withheld_from(former_entry if old in withheld_from(former_entry) else old).get(old, 0)
            missed &= ~(before and before & base.needed(old, former))
        if missed:
            name = min(each for each, bit in target.bits.items() if bit & missed)
            star = target.star_for(path, name)
            message = f"importing {context.target.layout.name(entry)} runs `{star}` before that module has {name}"
            yield Finding("suspect", At(path, star.line), message, f"import {name} from where it is defined")


@once
def _both(context: Context) -> tuple[_Stars, _Stars]:
    bits: dict[str, int] = {}
    return _Stars(context.base, bits), _Stars(context.target, bits)


class _Stars:
    def __init__(self, side: Side, bits: dict[str, int]) -> None:
        self.side, self.program, self.bits = side, side.program, bits
        self.needed, self._offer, self._own = cache(self._find_needed), cache(self._find_offer), cache(self._find_own)
        self._read = cache(self._find_read)

    def _set(self, names: Iterable[str]) -> int:
        return sum(self.bits.setdefault(name, 1 << len(self.bits)) for name in set(names))

    def withheld(self, entry: str, cycle: frozenset[str]) -> dict[str, int]:
        """Return what its star imports fail to give each module, in a new interpreter that imports the entry."""
        given: dict[str, int] = {}
        offered: dict[str, int] = {}
        reached: dict[str, tuple[int, int]] = {}
        for path, step, route, _ in self.side.loading.trace([entry], bool, is_entered=cycle.__contains__):
            if step == "start":
                given[path], offered[path], reached[path] = 0, 0, (0, 0)
                if route:
                    reached[route.path] = where(route.record)
            elif step == "end":
                reached[path] = END
            elif isinstance(step, Import) and not step.name:
                source = self._source(path, step)
                offered[path] |= (offer := self._offer(source))
                given[path] |= offer & (
                    given[source] | self._own(source, reached[source]) if source in given else offer
                )
        return {path: offered[path] & ~given[path] & ~self._own(path, END) for path in given}

    def star_for(self, path: str, name: str) -> Import:
        stars = (each for each in self.program.module(path).eager_imports if not each.name)
        return next(each for each in stars if self._offer(self._source(path, each)) & self.bits[name])

    def _source(self, path: str, record: Import) -> str:
        return self.program.origin(self.program.module(path), record).path

    def _find_offer(self, path: str) -> int:
        return self._set(self.program.star_names(self.program.module(path))) if self.program.is_python(path) else 0

    def _find_own(self, path: str, reached: tuple[int, int]) -> int:
        """Return the names that a module has without its star imports, once it has come to some position."""
        module = self.program.module(path)
        own = {name for name, binders in module.binders.items() if where(binders[0]) < reached}
        loaded = self.side.layout.submodule_names(path) if "__all__" in own and path.endswith("__init__.py") else ()
        return self._set(own.union(loaded, module.declared_global - module.binders.keys()))

    def _find_needed(self, path: str, cycle: frozenset[str]) -> int:
        """Return the names of a module that its own code reads, or that another file takes from it."""
        needed, names = self._read(self.program.module(path)), set[str]()
        changed = [each for each in self.side.modules.values() if path in self.side.loading.direct(each.path)]
        for user in {*changed, *self.side.index.importers(path)}:
            records = [each for each in user.imports.values() if path in self.program.loads(user, each)]
            taken = {each.attribute for each in records if self.program.origin(user, each).path == path}
            names |= taken
            if "*" in taken and user.path not in cycle:
                needed |= self._read(user) & ~self._own(user.path, END)
            if any(each.name and self.program.imported(user, each).binding.kind == "module" for each in records):
                uses = filter(None, (self.side.resolver.reference(user, each) for each in user.scopes.nodes(ast.Name)))
                names.update(use.slot[1].partition(".")[0] for use in uses if use.slot[0] == path)
        return needed | self._set(names)

    def _find_read(self, module: Module) -> int:
        scopes = module.scopes
        return self._set(
            each.id for each in scopes.nodes(ast.Name) if scopes.variable(each, each.id)[0] is scopes.module
        )
