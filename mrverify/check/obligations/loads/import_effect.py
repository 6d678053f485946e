"""An import that does something was dropped or added, or code that runs at import no longer does."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.loads.idle_imports import idle_libraries
from mrverify.check.obligations.loads.optional_libraries import optional_libraries
from mrverify.check.obligations.traces import Entry, traces, why_not_inert
from mrverify.check.side import Side
from mrverify.model.effect import SET_UP
from mrverify.model.failure import is_tried
from mrverify.model.imports import Import
from mrverify.model.loading import Event
from mrverify.model.module import Unit
from mrverify.model.syntax import is_main_guard


def find(context: Context) -> Iterator[Finding]:
    entries = list(traces(context).entries(context.target.modules.__contains__))
    for side in (context.base, context.target):
        changes = {entry[:2]: dict(one_sided(context, side, entry)) for entry in entries}
        known = {(paths[side is context.target], key) for paths, found in changes.items() for key in found}
        for entry in entries:
            yield from _report(context, side, entry, changes[entry[:2]], known)
    for entry in entries:
        yield from _newly_needed(context, entry)
        yield from _probed(context, entry)
    yield from _probes_another(context)
    yield from idle_libraries(context)
    yield from optional_libraries(context)


def one_sided(context: Context, side: Side, entry: Entry) -> Iterator[tuple[Hashable, str]]:
    """Yield what only this side runs and is not shown to be inert, each with the statement that may matter."""
    lined_up = traces(context)
    ours, theirs = (entry.before, entry.after) if side is context.base else (entry.after, entry.before)
    # pytest imported a test file, with all that it runs, before these tests joined it.
    has_joined = entry.is_among_tests and context.file_moves.origin(entry.new) not in ("", entry.old)
    for key, event in ours.items():
        if has_joined and side is context.target and SET_UP not in lined_up.effect(side, event).writes:
            continue
        if key not in theirs and not isinstance(key, Import) and not lined_up.is_edit(side, event):
            if not (isinstance(event.step, Unit) and is_main_guard(event.step.node)):
                effects = [(lined_up.effect(side, event), event.path)]
                if isinstance(event.step, Unit) and (pair := context.change.pair_of.get(event.step)):
                    effects = [(context.target.inertness.of(pair.target), pair.target.path)]
                    effects.append((context.base.inertness.of(pair.base), pair.base.path))
                if reason := next(filter(None, (why_not_inert(*each, entry) for each in effects)), ""):
                    yield key, reason


def _report(
    context: Context, side: Side, entry: Entry, changes: dict[Hashable, str], known: set[tuple[str, Hashable]]
) -> Iterator[Finding]:
    """Report one statement for each of the entry's imports, and leave the rest to the module nearest to the cause."""
    is_lost = side is context.base
    trace, path = (entry.before, entry.old) if is_lost else (entry.after, entry.new)
    if is_lost and _is_emptied(context, entry):
        changes = {key: reason for key, reason in changes.items() if trace[key].path == path}
    by_import: dict[object, tuple[Event, str]] = {}
    for key, reason in sorted(changes.items(), key=lambda item: item[1].endswith("inert")):
        routes = list(route.walk()) if (route := trace[key].route) else []
        if not any(each.path != path and (each.path, key) in known for each in routes):
            by_import.setdefault(routes[-1].record.statement if routes else None, (trace[key], reason))
    for event, reason in by_import.values():
        first = list(event.route.walk())[-1] if event.route else None
        name = side.layout.name(event.path)
        if is_lost:
            moved = context.names.partner.get(event.step) if isinstance(event.step, Unit) else None
            name = context.target.layout.name(moved.path) if moved else name
            message, mend = f"importing this no longer runs {reason}", f"import {name} here, if the code relies on that"
            yield Finding("suspect", At(entry.new, 1), message, mend)
        else:
            at = At(entry.new, first.record.line if first and first.path == entry.new else 1)
            yield Finding("suspect", at, f"importing this now runs {reason}", f"keep that apart from {name}'s names")


def _is_emptied(context: Context, entry: Entry) -> bool:
    """Return whether a module has no code left that could miss what its imports did."""
    module = context.target.program.module(entry.new)
    return not module.units and not module.top_imports and context.file_moves.heirs.get(entry.old) != entry.new


def _newly_needed(context: Context, entry: Entry) -> Iterator[Finding]:
    """Code that joined an existing module brings that module's libraries to those who import it."""
    if context.file_moves.origin(entry.new) != entry.old:
        return
    for key, event in entry.after.items():
        is_joined = event.path != entry.new and len(context.file_moves.sources.get(event.path, ())) > 1
        if event.library and key not in entry.before and is_joined and getattr(event.step, "timing", "") == "top":
            if event.path in context.target.loading.direct(entry.new):
                if not traces(context).is_edit(context.target, event):
                    message = f"importing this now needs {event.library}, through {event.path}"
                    yield Finding("suspect", At(entry.new, 1), message, "check that it is installed wherever this runs")
                    return


def _probed(context: Context, entry: Entry) -> Iterator[Finding]:
    """Code that catches the failure of an import learns from it whether all the module's libraries are there."""
    before, after = (
        {event.library for event in trace.values() if event.library and getattr(event.step, "timing", "") == "top"}
        for trace in (entry.before, entry.after)
    )
    if before != after and context.file_moves.origin(entry.new) == entry.old:
        for module in context.search.importers(entry.new, ["ImportError", "ModuleNotFoundError"]):
            for record in (each for each in module.imports.values() if each.timing != "typing"):
                if (
                    is_tried(module, record.statement)
                    and entry.new in context.target.program.loads(module, record)[-1:]
                ):
                    needs = (
                        f"no longer needs {min(before - after)}"
                        if before - after
                        else f"now needs {min(after - before)}"
                    )
                    message = f"this tries to import {entry.new}, which {needs}"
                    yield Finding("suspect", At(module.path, record.line), message, "check when the fallback runs")


def _probes_another(context: Context) -> Iterator[Finding]:
    """An optional import that followed its name to another module now fails for the libraries of that one."""
    links = {(old.via, new.via): (old, new) for _, old, new in context.references.changed}
    for old, new in links.values():
        if old.via and new.via and new.via.timing in ("lazy", "conditional"):
            was, now = (
                context.base.program.loads(old.module, old.via),
                context.target.program.loads(new.module, new.via),
            )
            is_another = was and now and context.file_moves.in_target(was[-1]) != now[-1]
            if is_another and is_tried(new.module, new.via.statement):
                before, after = (
                    side.loading.libraries(side.loading.reach(paths))
                    for side, paths in ((context.base, was), (context.target, now))
                )
                if before != after:
                    message = f"this tried {was[-1]}, and only one of that and {now[-1]} needs {min(before ^ after)}"
                    yield Finding("suspect", At(new.path, new.via.line), message, "check when the fallback runs")
