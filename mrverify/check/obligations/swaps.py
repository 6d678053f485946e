"""Of two events that changed order, one must be inert and independent of the other."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.traces import Entry, Trace, displaced, traces
from mrverify.check.side import Side
from mrverify.model.assigners import leading_to, may_run
from mrverify.model.effect import LOGGERS, SEARCH_PATH, SET_UP, Effect, Site
from mrverify.model.grouped import lists_by_key
from mrverify.model.imports import Import
from mrverify.model.loading import Event
from mrverify.model.module import Unit
from mrverify.model.ownership import ENVIRONMENT
from mrverify.model.syntax import last_name

_LOGGER = re.compile(rb"get_?[lL]ogger\(")


class _Conflict(NamedTuple):
    other: Hashable
    reason: str
    site: Site | None = None  # This is where the first event writes to the state that both use.


def swaps(context: Context, entry: Entry, reported: set[frozenset[Hashable]]) -> Iterator[Finding]:
    """Yield the first two events that changed order and are not shown to be independent."""
    lined_up = traces(context)
    rank = {key: index for index, key in enumerate(each for each in entry.after if each in entry.before)}
    effects: dict[Hashable, Effect] = {}
    for key in displaced([key for key in entry.before if key in rank], rank):
        sides = (context.base, entry.before[key]), (context.target, entry.after[key])
        if not any(lined_up.is_edit(*each) for each in sides):
            effects[key] = Effect()
            for each in reversed(sides):
                effects[key].add(lined_up.effect(*each))
            if any(_is_near(event) for _, event in sides):
                _assume_set_up(effects[key])
    if any(SEARCH_PATH in effect.writes for effect in effects.values()):
        for key in (each for each in effects if entry.after[each].step == "start" or entry.after[each].library):
            effects[key].reads.add(SEARCH_PATH)
    if any(LOGGERS in effect.writes for effect in effects.values()):
        for key in (each for each in effects if makes_a_logger(context.target, entry.after[each])):
            effects[key].reads.add(LOGGERS)
    _add_bindings(context, entry, effects)
    keys = [key for key, effect in effects.items() if effect.acts or effect.reads or effect.copies]
    # A swap that is known to matter makes a better report than one that only may.
    acting = sorted(
        (key for key in displaced(keys, rank) if effects[key].acts), key=lambda key: not effects[key].writes
    )
    place = {key: index for index, key in enumerate(keys)}
    for key in acting:
        others = [each for each in keys if (place[each] < place[key]) != (rank[each] < rank[key])]
        if found := _first_disturbed(context, effects[key], {each: effects[each] for each in others}):
            if frozenset((key, found.other)) not in reported:
                reported.add(frozenset((key, found.other)))
                yield _finding(context, entry, effects, key, found, rank[key] < rank[found.other])
            return


def _add_bindings(context: Context, entry: Entry, effects: dict[Hashable, Effect]) -> None:
    """A statement that binds a name undoes an earlier assignment to it, so the two share that variable as state."""
    for side, trace in entry.sides(context):
        for binder, variable, writer, site in list(_overwritten(side, trace, effects)):
            effects[writer].writes[variable] = site
            effects[binder].reads.add(variable)


def _overwritten(
    side: Side, trace: Trace, effects: dict[Hashable, Effect]
) -> Iterator[tuple[Hashable, str, Hashable, Site]]:
    """Yield each event that binds a variable, that variable, another event that may assign to it, and where."""
    acting = [(key, trace[key].step) for key, effect in effects.items() if effect.acts]
    calls = lists_by_key((step.path, (key, step)) for key, step in acting if isinstance(step, Unit))
    writes = ((key, owner, site) for key, _ in acting for owner, site in effects[key].writes.items())
    stores = lists_by_key(((path, last_name(at.node)), (key, at)) for key, path, at in writes if _is_store(at, path))
    for binder in effects if acting else ():
        path = trace[binder].path
        for name in _bound_by(trace[binder]):
            found = list(stores.get((path, name), ()))
            if path in calls and (leading := leading_to(side.program.module(path), name)):
                found += ((key, Site(unit.module, unit.node)) for key, unit in calls[path] if may_run(unit, leading))
            yield from ((binder, f"{name} in {path}", key, site) for key, site in found if key != binder)


def _is_store(site: Site, owner: str) -> bool:
    return site.module.path != owner and isinstance(site.node, ast.Attribute) and isinstance(site.node.ctx, ast.Store)


def _bound_by(event: Event) -> Sequence[str]:
    if isinstance(step := event.step, Unit):
        return () if step.parent else step.names
    return [step.name] if isinstance(step, Import) else ()


def makes_a_logger(side: Side, event: Event) -> bool:
    """Return whether a statement, or a module that is not taken in detail, may make a logger as it loads."""
    units = side.program.module(event.path).units if event.step == "end" else [event.step]
    return any(isinstance(each, Unit) and each.kind == "variable" and _LOGGER.search(each.text) for each in units)


def _is_near(event: Event) -> bool:
    """Return whether an event comes from code that the change reshaped, or from a module that the entry imports."""
    return isinstance(event.step, Unit) or event.route is None or event.route.before is None


def _assume_set_up(effect: Effect) -> None:
    """Whoever must prepare for a library puts that close to its import, so there any effect may be the preparation."""
    if site := effect.writes.get(ENVIRONMENT) or (effect.may_set_up and effect.unknown):
        effect.writes.setdefault(SET_UP, site)


def _first_disturbed(context: Context, effect: Effect, others: dict[Hashable, Effect]) -> _Conflict | None:
    """Return one of the others whose outcome the effect may change, with the reason."""
    for key, other in others.items():
        if shared := effect.writes.keys() & (other.reads | other.writes.keys()):
            reason = f"the first may change {SET_UP}" if shared == {SET_UP} else f"both use the state of {min(shared)}"
            return _Conflict(key, reason, effect.writes[min(shared)])
    for key, other in others.items():
        if (effect.unknown and (other.reads - {SET_UP} or other.acts)) or other.unknown:
            return _Conflict(key, f"{'the first' if effect.unknown else 'the second'} is not known to be inert")
    slots = {
        slot: key
        for key, other in others.items()
        for slot in sorted(other.copies)
        if effect.unknown or (slot[0] if slot[0].endswith(".py") else ENVIRONMENT) in effect.writes
    }
    context.target.index.prepare(name.rpartition(".")[2] for _, name in slots)
    for slot, key in slots.items():
        if any(side.inertness.mutability.may_be_assigned(slot) for side in (context.target, context.base)):
            return _Conflict(key, f"the first may assign to {slot[1]}, which the second reads")
    return None


def _finding(
    context: Context,
    entry: Entry,
    effects: dict[Hashable, Effect],
    key: Hashable,
    conflict: _Conflict,
    is_earlier: bool,
) -> Finding:
    other, reason, site = conflict
    labels = [label(context, entry.after[each], effects[each]) for each in (key, other)]
    message = f"{site or labels[0]} now runs {'before' if is_earlier else 'after'} {labels[1]}, and {reason}"
    at = _place(context, entry, entry.after[key if is_earlier else other])
    return Finding("suspect", at, message, "restore their order")


def label(context: Context, event: Event, effect: Effect) -> str:
    if site := next(iter(effect.writes.values()), effect.unknown):
        return str(site)
    if isinstance(event.step, Import):
        return f"the import of {event.library}" if event.library else f"`{event.step}`"
    if isinstance(event.step, Unit):
        return str(event.step)
    return f"the import of {context.target.layout.name(event.path)}"


def _place(context: Context, entry: Entry, event: Event) -> At:
    """Return the nearest place, in a file that changed, from which an event comes."""
    places = [] if isinstance(event.step, str) else [At(event.path, event.step.line)]
    places += [At(each.path, each.record.line) for each in event.route.walk()] if event.route else []
    return next((at for at in places if at.path in context.target.modules), At(entry.new, 1))
