"""Follow an import through the modules of a cycle, to the first name that is asked for too early."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mrverify.check.obligations.finding import At
from mrverify.check.side import Side
from mrverify.model.bindings import Reference
from mrverify.model.bodies import header_of
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit, where
from mrverify.model.program import END
from mrverify.model.syntax import Function, dotted, is_main_guard, parameters
from mrverify.model.walks import run_at_once


class Failure(NamedTuple):
    at: At
    name: str
    source: str  # This module has not yet defined the name.
    is_certain: bool  # This is false where an import on the way is under a `try` or an `if`.
    raises: bool  # This is false where a star import only gives too few names.


class Importer:
    """This follows the load trace on names alone, among the modules of one cycle."""

    def __init__(self, side: Side, is_target: bool, follows_calls: bool = False) -> None:
        self.side, self.program, self.is_target, self.follows_calls = side, side.program, is_target, follows_calls
        self._called, self.may_fail = cache(self._find_called), cache(self._may_fail)
        self._failure_from = cache(self._find_failure)
        self._foreign_uses = cache(self._find_foreign_uses)

    def demands(self, module: Module) -> list[str]:
        """Return what a module loads and takes from others, in order, and what it defines in between."""
        steps = list(self.program.packages_above(module.path))
        records = (step for step in module.steps if isinstance(step, Import) and self.program.loads(module, step))
        last = max(map(where, records), default=(0, 0))
        for item in module.steps:
            if isinstance(item, Import):
                loaded = self.program.loads(module, item)
                steps += [*loaded, item.attribute] if loaded else []
            elif where(item) < last:
                steps += item.names
        compared = [unit for unit in module.units if not self.side.settled.issuperset(unit.walk())]
        if compared and any(
            self.program.imported(module, each).binding.kind == "module" for each in module.top_imports
        ):
            steps += sorted({use.slot[1] for unit in compared for use in self._foreign_uses(unit)})
        return steps

    def _find_foreign_uses(self, unit: Unit) -> list[Reference]:
        """Return the attributes of the repository's other modules that a statement reads as it runs."""
        nodes = [] if unit.guarded or is_main_guard(unit.node) else list(run_at_once(unit.node))
        is_deferred = unit.module.defers_annotations or "annotations" in unit.module.futures
        for function in [each for each in nodes if isinstance(each, Function) and not is_deferred]:
            if (header := header_of(function)) and b"." not in header.text:
                continue
            annotations = (function.returns, *(each.annotation for each in parameters(function.args)))
            nodes += (node for each in annotations if each for node in ast.walk(each))
        placed = (*((unit.module, node) for node in nodes), *self._called(unit))
        owners = ((module, node.value) for module, node in placed if isinstance(node, ast.Attribute))
        roots = ((module, each) for module, each in owners if isinstance(each, ast.Name))
        found = (self.side.resolver.reference(*each) for each in roots if self._may_be_module(each[0], each[1].id))
        uses = filter(None, found)
        return [
            use
            for use in uses
            if use.role != "deferred" and not use.is_write and use.slot[0] != unit.path and use.slot[0].endswith(".py")
        ]

    def _find_called(self, unit: Unit) -> list[tuple[Module, ast.AST]]:
        """Return the nodes of the functions and constructors that a statement calls by name as it runs."""
        if not self.follows_calls or unit.guarded or is_main_guard(unit.node):
            return []
        nodes, seen = [(unit.module, node) for node in run_at_once(unit.node)], set[Unit]()
        own = len(nodes)
        for module, call in nodes:  # The list grows.
            for each in self._callees(module, call) if isinstance(call, ast.Call) else ():
                if isinstance(each.node, ast.FunctionDef) and each not in seen:
                    seen.add(each)
                    nodes += ((each.module, node) for statement in each.node.body for node in run_at_once(statement))
        return nodes[own:]

    def _callees(self, module: Module, call: ast.Call) -> list[Unit]:
        """Return what a call names in its own module, or in a changed one, with the constructor of a class."""
        units = module.by_name.get(name := dotted(call.func), [])
        if not units and (found := self.program.lookup(module, name)) and found.binding.path in self.side.modules:
            units = self.program.units(found.binding)
        return [*units, *(each for unit in units for each in unit.members if each.name == "__init__")]

    def _may_be_module(self, module: Module, name: str) -> bool:
        found = (self.program.imported(module, each) for each in module.eager_imports_of.get(name, ()))
        return "" in module.binders or "__" in name or any(each.binding.kind == "module" for each in found)

    def _may_fail(self, cycle: frozenset[str]) -> bool:
        """Return whether a module takes a name that another has yet to define when it first imports from the cycle."""
        waits: dict[str, tuple[int, int]] = {}
        for module in map(self.program.module, cycle):
            records = (step for step in module.steps if isinstance(step, Import))
            loading = (each for each in records if not cycle.isdisjoint(self._loads(module, each)))
            waits[module.path] = min(map(where, loading), default=END)
        return any(
            source in cycle and source != path and (is_attribute or self._missing(source, name, waits[source]))
            for path in sorted(cycle)
            for step in self.program.module(path).steps
            for _, source, name, is_attribute in self._taken(path, step)
        )

    def _loads(self, module: Module, record: Import) -> list[str]:
        return [path for each in self.side.loading.lazy.forced_by(module, record) for path in self.program.loads(*each)]

    def first_in(self, entry: str, cycle: frozenset[str]) -> str:
        """Return the first module of a cycle that importing the entry starts. That one loads all the others."""
        return next((path for path in self.program.packages_above(entry) if path in cycle), entry)

    def entrance(self, entry: str, cycle: frozenset[str]) -> str:
        """Return the module of a cycle that is the first to start when one outside it is imported, if any does."""
        events = self.side.loading.trace([entry], lambda _: False)
        return next((event.path for event in events if event.path in cycle), "")

    def first_failure(self, entry: str, cycle: frozenset[str], must_raise: bool = False) -> Failure | None:
        """Follow an import of the entry. In the base, these modules may not be a cycle yet."""
        return self._failure_from(self.first_in(entry, cycle) if self.is_target else entry, cycle, must_raise)

    def _find_failure(self, entry: str, cycle: frozenset[str], must_raise: bool) -> Failure | None:
        running: dict[str, tuple[int, int]] = {}  # This says how far each unfinished module has come.
        for path, step, route, _ in self.side.loading.trace([entry], bool, is_entered=cycle.__contains__):
            if step == "start":
                running[path] = (0, 0)
                if route:
                    running[route.path] = where(route.record)
                continue
            if isinstance(step, str):
                del running[path]
                continue
            for at, source, name, is_attribute in self._taken(path, step) if len(running) > 1 else ():
                if source in running and source != path:
                    missing = name if is_attribute else self._missing(source, name, running[source])
                    raises = bool(missing) and (name != "*" or self._has_all(source, running[source]))
                    if raises or (missing and not must_raise):
                        records = [*(each.record for each in (route.walk() if route else ())), step]
                        is_certain = all(getattr(each, "timing", "top") == "top" for each in records)
                        is_certain &= not any(getattr(each, "is_lazy", False) for each in records)
                        is_certain &= not self.follows_calls
                        is_certain &= getattr(step, "kind", "") != "statement"
                        return Failure(at, missing, source, is_certain, raises)
        return None

    def _has_all(self, path: str, reached: tuple[int, int]) -> bool:
        return bool(self.program.lookup(self.program.module(path), "__all__", reached))

    def _taken(self, path: str, step: Unit | Import) -> Iterator[tuple[At, str, str, bool]]:
        """Yield each module and name that a step takes, and whether it goes to that module through its package."""
        if isinstance(step, Import):
            for module, record in self.side.loading.lazy.forced_by(self.program.module(path), step):
                if record.attribute:
                    yield At(path, step.line), self.program.origin(module, record).path, record.attribute, False
            return
        for module, node in self._called(step):
            if isinstance(node, ast.alias) and (inner := module.imports.get(node)) and inner.attribute:
                yield At(module.path, inner.line), self.program.origin(module, inner).path, inner.attribute, False
        for use in self._foreign_uses(step):
            # A submodule becomes an attribute of its package only once it has loaded.
            is_attribute = use.spelling.count(".") > 1 and bool(self.program.packages_above(use.slot[0]))
            yield At(use.path, use.line), *use.slot, is_attribute

    def _missing(self, source: str, name: str, reached: tuple[int, int]) -> str:
        if self.program.layout.submodule(source, name):
            return ""
        module, lookup = self.program.module(source), self.program.lookup
        names = sorted(self.program.star_names(module)) if name == "*" else [name]
        return next((each for each in names if lookup(module, each) and not lookup(module, each, reached)), "")
