"""A star import from a module that is still loading does not fail, but gives only the names that are there so far."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.imports import Import
from mrverify.model.module import Module, where
from mrverify.model.program import END


class _Starred(NamedTuple):
    """What the star imports of one module gave it."""

    given: set[str]
    withheld: dict[str, Import]


def star_cycles(context: Context) -> Iterator[frozenset[str]]:
    """Yield the cycles near the change in which a star import may meet an unfinished module."""
    side = context.target
    near = [module.path for module in context.modules if any(_stars(side, module))]
    for cycle in side.loading.cycles(near) if near else ():
        stars = ((path, source) for path in cycle for source in _stars(side, side.program.outline(path)))
        # A package starts before its modules, so none of them is unfinished while it runs.
        if any(source in cycle and path not in side.program.packages_above(source) for path, source in stars):
            yield frozenset(cycle)


def _stars(side: Side, module: Module) -> Iterator[str]:
    origins = (side.program.origin(module, each).path for each in module.eager_imports if not each.name)
    return filter(side.program.is_python, origins)


def newly_withheld(context: Context, cycle: frozenset[str], entry: str) -> Iterator[Finding]:
    """Yield the names that a module had or now needs, and that its star imports do not give when this entry starts."""
    base, target, in_base = context.base, context.target, context.file_moves.in_base
    former = frozenset(map(in_base, cycle))
    for path, (_, withheld) in _follow(target, entry, cycle).items():
        old = in_base(path) if withheld else ""
        before = _follow(base, in_base(entry), former).get(old) if old and in_base(entry) else None
        if old and before is None:
            before = _follow(base, old, former).get(old)
        for name, star in sorted(withheld.items()):
            was_withheld = before is not None and name in before.withheld
            had = bool(old) and not was_withheld and name in base.program.names(base.program.module(old))
            if had or (_is_needed(target, path, name) and not (was_withheld and _is_needed(base, old, name))):
                message = f"importing {target.layout.name(entry)} runs `{star}` before that module has {name}"
                yield Finding("suspect", At(path, star.line), message, f"import {name} from where it is defined")


def _is_needed(side: Side, path: str, name: str) -> bool:
    return bool(side.program.module(path).scopes.names(name)) or (path, name) in _taken(side)


@once
def _taken(side: Side) -> set[tuple[str, str]]:
    """Return what the changed modules import from others."""
    records = ((module, each) for module in side.modules.values() for each in module.imports.values())
    return {(side.program.origin(module, each).path, each.attribute) for module, each in records}


@once
def _follow(side: Side, entry: str, cycle: frozenset[str]) -> Mapping[str, _Starred]:
    """Return what each module of a cycle gets from its star imports, in a new interpreter that imports the entry."""
    program = side.program
    found: dict[str, _Starred] = {}
    reached: dict[str, tuple[int, int]] = {}
    for path, step, route, _ in side.loading.trace([entry], bool, is_entered=cycle.__contains__):
        if step == "start":
            found[path], reached[path] = _Starred(set(), {}), (0, 0)
            if route:
                reached[route.path] = where(route.record)
        elif step == "end":
            reached[path] = END
            for name in (*found[path].given, *program.module(path).binders):
                found[path].withheld.pop(name, None)
        elif isinstance(step, Import) and not step.name:
            if program.is_python(source := program.origin(program.module(path), step).path):
                module = program.module(source)
                offered = program.star_names(module)
                given = offered if source not in found else _so_far(side, module, found[source], reached[source])
                found[path].given.update(offered & given)
                found[path].withheld.update(dict.fromkeys(offered - given, step))
    return found


def _so_far(side: Side, module: Module, starred: _Starred, reached: tuple[int, int]) -> set[str]:
    """Return the names that a star import can take from a module which has come to some position."""
    own = {name for name, binders in module.binders.items() if where(binders[0]) < reached}
    loaded = side.layout.submodule_names(module.path) if "__all__" in own else ()
    return starred.given.union(own, loaded, module.declared_global - module.binders.keys())
