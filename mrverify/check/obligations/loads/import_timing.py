"""An import that does something, or may fail, now runs at another time."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.loads.lazy_imports import changed_laziness
from mrverify.check.obligations.loads.prepared_imports import PREPARES, retimed_readers
from mrverify.check.obligations.swaps import swaps
from mrverify.check.obligations.traces import Entry, is_library_copy, traces, why_not_inert
from mrverify.check.pairs import Pair
from mrverify.check.reshape.links import imports_compared
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.effect import Slot
from mrverify.model.imports import Import
from mrverify.model.loading import Event
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import accessed_by
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted, string

Position = tuple[int, ...]
_MEND = "put it back, unless that is the purpose"


def find(context: Context) -> Iterator[Finding]:
    compared = {alias for outcome in context.change.outcomes.values() for alias in imports_compared(outcome)}
    lazy = {side: _lazy_imports(side, compared) for side in (context.base, context.target)}
    for pair, comparison in context.change.comparisons.items():
        olds, news = lazy[context.base].get(pair.base, []), lazy[context.target].get(pair.target, [])
        if olds or news:
            # In a body whose text is as it was, each import stands where it stood.
            ranks = ({each: Position([rank]) for rank, each in enumerate(records)} for records in (olds, news))
            if pair.base in context.base.unread and _loads_alike(context, pair, *ranks):
                continue
            is_comparable = not comparison.differences and not pair.conversion and pair.part == "whole"
            before = {each: _position(context.base, pair.base, each) if is_comparable else () for each in olds}
            after = {each: _position(context.target, pair.target, each) if is_comparable else () for each in news}
            yield from _in_function(context, pair, {} if pair.part == "header" else before, after)
    yield from changed_laziness(context)
    yield from retimed_readers(context)
    seen = set()
    for _, old, new in context.references.changed:
        if old.via and new.via and old.via.timing != new.via.timing and new.via not in seen:
            seen.add(new.via)
            yield from _at_the_top(context, old.module, old.via, new.module, new.via)


def _lazy_imports(side: Side, compared: set[ast.AST]) -> dict[Unit, list[Import]]:
    found: dict[Unit, list[Import]] = {}
    for module in side.modules.values():
        lazy = {each for each in module.imports.values() if each.timing == "lazy" and each.alias not in compared}
        for unit in (each for each in module.walk() if not each.members) if lazy else ():
            if records := [each for each in module.imports_within(unit.lines) if each in lazy]:
                found[unit] = records
    return found


def _position(side: Side, unit: Unit, record: Import) -> Position:
    """Return how many statements come before an import, and how deep in its function it stands."""
    rows = sum(token.kind == "row" and token.line < record.line for token in side.tokens(unit))
    return rows, list(unit.module.scopes.ancestors(record.statement)).index(unit.node)


def _in_function(
    context: Context, pair: Pair, before: dict[Import, Position], after: dict[Import, Position]
) -> Iterator[Finding]:
    old, new, lined_up = pair.base, pair.target, traces(context)
    if _loads_alike(context, pair, before, after):
        return
    kept = {path for each in after for path in context.target.program.loads(new.module, each)}
    for path in (path for each in before for path in context.base.program.loads(old.module, each)[-1:]):
        namesake = context.file_moves.namesake(path)
        is_dropped = after and namesake not in kept and namesake in context.target.layout.files
        if is_dropped and (stub := _stub_for(context.target, module_word(path), module_word(new.path))):
            message = f"{new} no longer imports {path}, for which {stub} may put in something else"
            yield Finding("suspect", new, message, "put the stand-in in the place of the new module")
    eager = lined_up.entry(old.path, new.path)
    whole = lined_up.entry(old.path, new.path, (list(before), list(after)))
    if PREPARES.search(old.text):  # What a test's import builds may depend on what the test has set before it.
        whole = whole._replace(is_among_tests=False)
    # An event has the positions of all the imports that bring it, and none where the module has already run it.
    positions: defaultdict[Hashable, tuple[set[Position], set[Position]]] = defaultdict(lambda: (set(), set()))
    for record, position in before.items():
        for key in lined_up.trace(context.base, old.path, [record]).keys() - eager.before.keys():
            positions[key][0].add(position)
    for record, position in after.items():
        for key in lined_up.trace(context.target, new.path, [record]).keys() - eager.after.keys():
            positions[key][1].add(position)
    is_noted = False
    for key in (each for each in {**whole.after, **whole.before} if each in positions and not isinstance(each, Import)):
        events = [(side, trace[key]) for side, trace in whole.sides(context) if key in trace]
        was, now = positions[key]
        if was != now and not any(lined_up.is_edit(*each) for each in events):
            if cost := _cost(context, whole, *events[-1], is_retimed=len(events) == 2):
                when = (
                    "no longer" if key not in whole.after else "now" if key not in whole.before else "at another time"
                )
                cause = _outermost(events[-1][1]) if now else None
                message = f"the imports of {new} " + (f"{cost} {when}" if len(events) == 2 else f"{when} {cost}")
                at = At(new.path, cause.line if cause else new.line)
                if not _is_passing_library(context, pair, events):
                    yield Finding("suspect", at, message, _MEND)
                    return
                if not is_noted:
                    is_noted = True
                    yield Finding("note", at, message, "check that this is meant")
    lazily = whole._replace(before={key: event for key, event in whole.before.items() if key in positions})
    yield from swaps(context, lazily, set())


def _loads_alike(context: Context, pair: Pair, before: dict[Import, Position], after: dict[Import, Position]) -> bool:
    sides = (context.base, pair.base.module, before), (context.target, pair.target.module, after)
    paths = (path for side, module, records in sides for each in records for path in side.program.loads(module, each))
    return _loaded(context, *sides[0]) == _loaded(context, *sides[1]) and _exchanging(context).isdisjoint(paths)


@once
def _exchanging(context: Context) -> set[str]:
    """Return the files that a statement left or joined."""
    return {unit.path for pair in context.moved if pair.changes_file for unit in (pair.base, pair.target)}


def _is_passing_library(context: Context, pair: Pair, events: list[tuple[Side, Event]]) -> bool:
    """Return whether a library only comes along with another module, and the function does not prepare for it."""
    for side, event in events:
        is_library = is_library_copy(side, event.path) or (event.library and event.route)
        if not is_library or traces(context).effect(side, event).acts:
            return False
    uses = (token.reference for token in context.target.tokens(pair.target) if token.kind == "reference")
    return not any(map(context.target.inertness.sets_up, uses))


def _loaded(context: Context, side: Side, module: Module, records: dict[Import, Position]) -> list[object]:
    moved = context.file_moves.moved if side is context.base else {}
    found: list[object] = [
        (position, library, [moved.get(path, path) for path in paths])
        for record, position in records.items()
        for library, paths in [(side.loading.library(module, record), side.program.loads(module, record))]
        if library or paths
    ]
    return [each for index, each in enumerate(found) if each not in found[index - 1 : index]]


def _outermost(event: Event) -> Import | None:
    routes = list(event.route.walk()) if event.route else []
    return routes[-1].record if routes else event.step if isinstance(event.step, Import) else None


def _cost(context: Context, entry: Entry, side: Side, event: Event, is_retimed: bool) -> str:
    """Return what an event does that depends on whether, or on when, it runs."""
    effect = traces(context).effect(side, event)
    if reason := why_not_inert(effect, event.path, entry):
        return f"run {reason},".removesuffix("" if is_retimed else ",")
    if not is_retimed:
        return ""
    if event.library:
        return f"load {event.library}"
    name = side.layout.name(event.path)
    if is_library_copy(side, event.path):
        return f"load {name}"
    if owners := effect.reads - {event.path}:
        return f"load {name}, which reads the state of {min(owners)},"
    side.index.prepare(name.rpartition(".")[2] for _, name in effect.copies)
    if slot := next(filter(side.inertness.mutability.may_be_assigned, sorted(effect.copies)), None):
        return f"load {name}, which copies {slot[1]},"
    if event.step == "end" and (stub := _stub_for(side, module_word(event.path))):
        return f"load {name}, for which {stub} may put in something else,"
    patched = (slot for slot in sorted(effect.copies) if _is_patched(side, slot, entry.new))
    return next((f"load {name}, which copies {each[1]} even while a test patches it," for each in patched), "")


def _is_patched(side: Side, slot: Slot, user: str) -> bool:
    """Return whether a file that names a module patches a name in the module where that is defined."""
    target = f"{side.layout.name(slot[0])}.{slot[1]}"
    by_path = re.compile(rf"""(?:patch|setattr)\(\s*(?:target=)?["']{re.escape(target)}["']""")
    by_name = re.compile(rf"""(?:patch\.object|setattr)\([^()]*["']{re.escape(slot[1])}["']""")
    for path in sorted(set(side.index.files(slot[1])).intersection(side.index.naming(user))):
        if by_path.search(text := side.index.text(path)):
            return True
        if side.program.is_python(path) and by_name.search(text):
            module = side.program.module(path)
            accesses = filter(None, (accessed_by(module.scopes, each) for each in module.scopes.strings(slot[1])))
            uses = (side.resolver.references(module).get(each.owner) for each in accesses if each.writes)
            if any(use and use.slot == slot for use in uses):
                return True
    return False


def _stub_for(side: Side, word: str, user: str = "") -> str:
    """Return a file that may put a stand-in for a module into `sys.modules`, and that holds the word `user`."""
    for module in side.index.modules(word, Use.STRING_WORD | Use.KEYWORD, also=["modules"]):
        if not module.source.holds(user):
            continue
        for node in (each for each in module.scopes.attributes("modules") if dotted(each) == "sys.modules"):
            statement = next(each for each in module.scopes.ancestors(node) if not isinstance(each, ast.expr))
            texts = (string(each) or getattr(each, "arg", None) or "" for each in ast.walk(statement))
            if any(word in text.split(".") for text in texts):
                return module.path
    return ""


def _at_the_top(context: Context, source: Module, old: Import, module: Module, new: Import) -> Iterator[Finding]:
    """Judge what the traces do not tell apart: an import that always runs, and one that may not."""
    at, library = At(module.path, new.line), context.target.loading.library(module, new)
    if "lazy" in (old.timing, new.timing):
        what = "was made lazy" if new.timing == "lazy" else "now runs whenever the module is imported"
        is_outside = context.target.program.origin(module, new).kind == "external"
        if new.timing == "lazy" and getattr(module.unit_at(new.alias), "name", "") == "__del__":
            yield Finding("suspect", at, f"`{new}` {what}, and fails in a __del__ that runs as Python exits", _MEND)
        elif is_outside and "typing" not in (old.timing, new.timing):
            if stub := _stub_for(context.target, new.module.partition(".")[0], module_word(module.path)):
                yield Finding("suspect", at, f"`{new}` {what}, and {stub} may put in something else for it", _MEND)
            elif library:
                yield Finding("note", at, f"`{new}` {what}", "check that this is meant")
    elif new.timing == "top" or (old.timing, new.timing) == ("top", "conditional"):
        side, path = (context.base, source.path) if new.timing == "top" else (context.target, module.path)
        needed = library or "".join(context.target.program.loads(module, new)[-1:] * (old.timing != "typing"))
        if needed and needed not in side.loading.libraries(side.loading.reach([path])):
            what = "now runs whenever the module is imported" if new.timing == "top" else "is now conditional"
            yield Finding("suspect", at, f"`{new}` {what}, and loads {needed}", _MEND)
