"""Modules import one another in a way that now fails at import time."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.model.bindings import Reference
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit, where
from mrverify.model.program import END
from mrverify.model.syntax import Function, is_main_guard, last_name, parameters, run_at_once
from mrverify.results import Severity

MOST_ENTRIES = 500  # Each entry into a cycle takes a trace of all its modules.


class _Failure(NamedTuple):
    at: At
    name: str
    source: str  # This module has not yet defined the name.
    is_certain: bool  # This is false where an import on the way is under a `try` or an `if`.


def find(context: Context) -> Iterator[Finding]:
    for module in context.target.modules.values():
        yield from _called_at_once(context, module)
    before, after = _Importer(context.base, is_target=False), _Importer(context.target, is_target=True)
    changed = [
        path for path, module in context.target.modules.items() if _may_close_a_cycle(context, module, before, after)
    ]
    for cycle in map(frozenset, context.target.loading.cycles(changed) if changed else ()):
        touched = [path for path in changed if path in cycle]
        if touched and after.may_fail(cycle):
            yield from _failure_in(context, before, after, cycle, [*touched, *sorted(cycle - set(touched))])


def _failure_in(
    context: Context, before: _Importer, after: _Importer, cycle: frozenset[str], entries: list[str]
) -> Iterator[Finding]:
    name, mend = context.target.layout.name, "move the shared code to a third module"
    if len({after.first_in(entry, cycle) for entry in entries}) > MOST_ENTRIES:
        message = f"{len(cycle):,} modules import one another here, which is too many to follow from each"
        yield Finding("suspect", At(entries[0], 1), message, "import each of them in a new interpreter")
        return
    in_base = {path: path if path in context.base.layout.files else context.file_moves.origin(path) for path in cycle}
    former = frozenset(in_base.values())
    for entry in entries:
        failure = after.first_failure(entry, cycle)
        if failure and not (in_base[entry] and before.first_failure(in_base[entry], former)):
            message = f"importing {name(entry)} asks {name(failure.source)} for {failure.name} before it has defined it"
            # No module of a package can be imported without its `__init__`.
            is_unavoidable = all(after.first_failure(each, cycle) for each in entries) or any(
                after.first_failure(each, cycle) for each in filter(_is_package, cycle)
            )
            severity: Severity = "breaks" if failure.is_certain and is_unavoidable else "suspect"
            yield Finding(severity, failure.at, message, f"{mend}, or import it inside the function that uses it")
            return


def _is_package(path: str) -> bool:
    return path.endswith("__init__.py")


def _called_at_once(context: Context, module: Module) -> Iterator[Finding]:
    """An import inside a function breaks no cycle if the module calls that function as it loads."""
    lazy = [record for record in module.imports.values() if record.timing == "lazy"]
    running = (unit for unit in module.units if lazy and not is_main_guard(unit.node))
    for call in (node for unit in running for node in run_at_once(unit.node) if isinstance(node, ast.Call)):
        for function in module.by_name.get(last_name(call.func), ()):
            pair = context.change.pair_of.get(function)
            known = set(map(str, pair.base.module.imports.values())) if pair and not pair.changes_file else set()
            for record in (each for each in lazy if each.line in function.lines and str(each) not in known):
                paths = context.target.program.loads(module, record)[-1:]
                if any(context.target.loading.loads(path, module.path) for path in paths):
                    message = f"line {call.lineno} runs `{record}` at import, and that module imports this one"
                    mend = "move the shared code to a third module"
                    yield Finding("suspect", At(module.path, record.line), message, mend)


def _may_close_a_cycle(context: Context, module: Module, before: _Importer, after: _Importer) -> bool:
    """Return whether the module's imports or their order changed; only then can it start a new cycle."""
    old = context.base.modules.get(context.file_moves.origin(module.path))
    moved = ((step, context.file_moves.moved.get(step, step)) for step in (before.demands(old) if old else []))
    return after.demands(module) != [new if context.file_moves.went_whole(step, new) else step for step, new in moved]


class _Importer:
    """This follows the load trace on names alone, among the modules of one cycle."""

    def __init__(self, side: Side, is_target: bool) -> None:
        self.side, self.program, self.is_target = side, side.program, is_target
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
            annotations = (function.returns, *(each.annotation for each in parameters(function.args)))
            nodes += (node for each in annotations if each for node in ast.walk(each))
        roots = (node.value for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name))
        uses = filter(
            None,
            (
                self.side.resolver.reference(unit.module, root)
                for root in roots
                if self._may_be_module(unit.module, root.id)
            ),
        )
        return [
            use
            for use in uses
            if use.role != "deferred" and not use.is_write and use.slot[0] != unit.path and use.slot[0].endswith(".py")
        ]

    def _may_be_module(self, module: Module, name: str) -> bool:
        found = (self.program.imported(module, each) for each in module.eager_imports_of.get(name, ()))
        return "" in module.binders or "__" in name or any(each.binding.kind == "module" for each in found)

    def may_fail(self, cycle: frozenset[str]) -> bool:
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

    def first_failure(self, entry: str, cycle: frozenset[str]) -> _Failure | None:
        """Follow an import of the entry. In the base, these modules may not be a cycle yet."""
        return self._failure_from(self.first_in(entry, cycle) if self.is_target else entry, cycle)

    def _find_failure(self, entry: str, cycle: frozenset[str]) -> _Failure | None:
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
                    if missing := name if is_attribute else self._missing(source, name, running[source]):
                        records = [*(each.record for each in (route.walk() if route else ())), step]
                        is_certain = all(getattr(each, "timing", "top") == "top" for each in records)
                        is_certain &= not any(getattr(each, "is_lazy", False) for each in records)
                        return _Failure(at, missing, source, is_certain and getattr(step, "kind", "") != "statement")
        return None

    def _taken(self, path: str, step: Unit | Import) -> Iterator[tuple[At, str, str, bool]]:
        """Yield each module and name that a step takes, and whether it goes to that module through its package."""
        if isinstance(step, Import):
            for module, record in self.side.loading.lazy.forced_by(self.program.module(path), step):
                if record.attribute:
                    yield At(path, step.line), self.program.origin(module, record).path, record.attribute, False
            return
        for use in self._foreign_uses(step):
            # A submodule becomes an attribute of its package only once it has loaded.
            is_attribute = use.spelling.count(".") > 1 and bool(self.program.packages_above(use.slot[0]))
            yield At(path, use.line), *use.slot, is_attribute

    def _missing(self, source: str, name: str, reached: tuple[int, int]) -> str:
        if self.program.layout.submodule(source, name):
            return ""
        module, lookup = self.program.module(source), self.program.lookup
        names = sorted(self.program.star_names(module)) if name == "*" else [name]
        return next((each for each in names if lookup(module, each) and not lookup(module, each, reached)), "")
