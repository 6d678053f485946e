"""Modules import one another in a way that now fails at import time."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.loads.importer import Failure, Importer
from mrverify.check.obligations.loads.partial_stars import newly_missed, star_cycles
from mrverify.model.module import Module
from mrverify.model.syntax import is_main_guard, last_name
from mrverify.model.walks import run_at_once
from mrverify.results import Severity

MOST_ENTRIES = 500  # Each entry into a cycle takes a trace of all its modules.
_FEW_ENTRIES = 10
_Attempt = Callable[[bool], Failure | None]


def find(context: Context) -> Iterator[Finding]:
    for module in context.target.modules.values():
        yield from _called_at_once(context, module)
    before, after = Importer(context.base, is_target=False), Importer(context.target, is_target=True)
    with_calls = Importer(context.base, False, follows_calls=True), Importer(context.target, True, follows_calls=True)
    changed = [
        path for path, module in context.target.modules.items() if _may_close_a_cycle(context, module, before, after)
    ]
    cycles = list(map(frozenset, context.target.loading.cycles(changed) if changed else ()))
    with_stars = dict.fromkeys(star_cycles(context, changed))
    for cycle in dict.fromkeys([*cycles, *with_stars]):
        touched = [path for path in changed if path in cycle]
        entries = [*touched, *sorted(cycle - set(touched))]
        # A call may not reach all that its function reads, so what only calls show comes second.
        tries = (pair for pair in ((before, after), with_calls) if touched and pair[1].may_fail(cycle))
        failures = (found for pair in tries for found in _failure_in(context, *pair, cycle, entries))
        missed = _missed_in(context, after, cycle, entries) if cycle in with_stars else ()
        yield from islice(chain(failures, missed), 1)
    for cycle in cycles:
        outside = [path for path in changed if path not in cycle]
        # A few entrances are found more quickly than the modules of a cycle are parsed.
        if outside and (len(outside) <= _FEW_ENTRIES or after.may_fail(cycle)):
            yield from _entered_elsewhere(context, before, after, cycle, outside, cycle in with_stars)


def _entered_elsewhere(
    context: Context, before: Importer, after: Importer, cycle: frozenset[str], paths: list[str], has_stars: bool
) -> Iterator[Finding]:
    """An old cycle may work from only some of its modules, and a module outside it may now start at another."""
    former = frozenset(map(context.file_moves.in_base, cycle))
    for path in paths if "" not in former else ():
        old, now = context.file_moves.origin(path), after.entrance(path, cycle)
        was = before.entrance(old, former) if old and now else ""
        if was and was != context.file_moves.in_base(now) and after.may_fail(cycle):
            attempts = partial(before.first_failure, was, former), partial(after.first_failure, now, cycle)
            if found := _new_failure(*attempts):
                name, failure = context.target.layout.name, found[0]
                asks = f"asks {name(failure.source)} for {failure.name} too early"
                mend = f"import {name(context.file_moves.in_target(was))} first, as before"
                yield Finding("suspect", At(path, 1), f"{path} now imports {name(now)} first, which {asks}", mend)
            elif has_stars:
                yield from islice(newly_missed(context, cycle, now, was), 1)


def _failure_in(
    context: Context, before: Importer, after: Importer, cycle: frozenset[str], entries: list[str]
) -> Iterator[Finding]:
    name, mend = context.target.layout.name, "move the shared code to a third module"
    if len({after.first_in(entry, cycle) for entry in entries}) > MOST_ENTRIES:
        yield _too_many(cycle, entries[0])
        return
    in_base = {path: context.file_moves.in_base(path) for path in cycle}
    former = frozenset(in_base.values())
    for entry in entries:
        earlier = partial(before.first_failure, in_base[entry], former) if in_base[entry] else None
        if found := _new_failure(earlier, partial(after.first_failure, entry, cycle)):
            failure, must_raise = found
            message = f"importing {name(entry)} asks {name(failure.source)} for {failure.name} before it has defined it"
            # No module of a package can be imported without its `__init__`.
            is_unavoidable = all(after.first_failure(each, cycle, must_raise) for each in entries) or any(
                after.first_failure(each, cycle, must_raise) for each in filter(_is_package, cycle)
            )
            is_sure = failure.is_certain and is_unavoidable
            breaks = is_sure and (failure.raises or any(newly_missed(context, cycle, entry, in_base[entry])))
            severity: Severity = "breaks" if breaks else "suspect"
            yield Finding(severity, failure.at, message, f"{mend}, or import it inside the function that uses it")
            return


def _new_failure(before: _Attempt | None, after: _Attempt) -> tuple[Failure, bool] | None:
    """Return a failure where the base had none, and whether only those that raise were counted to find it.

    A star import that gave too few names in the base must not hide an import that now raises.
    """
    for must_raise in (False, True):
        if not (failure := after(must_raise)):
            break
        if not (earlier := before and before(must_raise)):
            return failure, must_raise
        if earlier.raises:
            break
    return None


def _missed_in(context: Context, after: Importer, cycle: frozenset[str], entries: list[str]) -> Iterator[Finding]:
    firsts = dict.fromkeys(after.first_in(entry, cycle) for entry in entries)
    if len(firsts) > MOST_ENTRIES:
        yield _too_many(cycle, entries[0])
        return
    for entry in firsts:
        yield from newly_missed(context, cycle, entry, context.file_moves.in_base(entry))


def _too_many(cycle: frozenset[str], path: str) -> Finding:
    message = f"{len(cycle):,} modules import one another here, which is too many to follow from each"
    return Finding("suspect", At(path, 1), message, "import each of them in a new interpreter")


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


def _may_close_a_cycle(context: Context, module: Module, before: Importer, after: Importer) -> bool:
    """Return whether the module's imports or their order changed; only then can it start a new cycle."""
    old = context.base.modules.get(context.file_moves.origin(module.path))
    moved = ((step, context.file_moves.moved.get(step, step)) for step in (before.demands(old) if old else []))
    return after.demands(module) != [new if context.file_moves.went_whole(step, new) else step for step, new in moved]
