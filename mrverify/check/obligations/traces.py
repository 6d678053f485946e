"""What importing each changed module runs on the two sides, lined up. Loads and Order both read this."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

from mrverify.check.compare.copies import is_copyable
from mrverify.check.obligations.context import Context
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.effect import SET_UP, Effect, Site, Slot
from mrverify.model.imports import Import
from mrverify.model.libraries import vendored_as
from mrverify.model.loading import Event
from mrverify.model.module import Module, Unit, where
from mrverify.model.syntax import Definition, is_main_guard

Trace = dict[Hashable, Event]  # The events are in order, and each key is the same for an event's counterpart.


class Entry(NamedTuple):
    """A module of the base, and one of the target that is imported in its place."""

    old: str
    new: str
    before: Trace
    after: Trace
    is_among_tests: bool = False  # This is set where both are test files.

    def sides(self, context: Context) -> tuple[tuple[Side, Trace], ...]:
        return (context.base, self.before), (context.target, self.after)

    def differences(self) -> Entry:
        """Leave out what runs on both sides in the same place, which is most of a trace. The libraries stay."""
        rank = {key: index for index, key in enumerate(self.after)}
        shared = [key for key in self.before if key in rank]
        idle = set(shared).difference(displaced(shared, rank))
        before, after = (
            {key: event for key, event in trace.items() if key not in idle or isinstance(key, str)}
            for trace in (self.before, self.after)
        )
        return self._replace(before=before, after=after)


def displaced(keys: Sequence[Hashable], rank: Mapping[Hashable, int]) -> list[Hashable]:
    """Return the keys that changed order with any other."""
    ranks = [rank[key] for key in keys]
    highest, lowest = accumulate(ranks, max), reversed(list(accumulate(reversed(ranks), min)))
    return [key for key, high, low in zip(keys, highest, lowest, strict=True) if high != low]


@once
def traces(context: Context) -> Traces:
    return Traces(context)


class Traces:
    def __init__(self, context: Context) -> None:
        self.context, self.base, self.target = context, context.base, context.target
        self.file_moves = context.file_moves
        self._keys, self._acts = cache(self._keys_of_import), cache(self._may_act)
        self._reshaped = {
            side: {path for path in side.modules if self._is_reshaped(side, path)} for side in (self.base, self.target)
        }
        # The target knows a module that kept its statements by this path.
        kept = {old: new for old, new in self.file_moves.moved.items() if old not in self._reshaped[self.base]}
        self._names = {self.base: kept, self.target: {}}
        self._is_idle = cache(self._does_nothing)
        self._whole, self.serves_edits = cache(self._effect_of_module), cache(self._serves_edits)

    @cached_property
    def changed(self) -> list[Entry]:
        """Each module whose own statements or imports differ, with the differences of its traces."""
        pairs = [(old, new) for old, new in self._counterparts() if self._differ(old, new)]
        if all(self._runs_as_before(*pair) for pair in pairs):  # Files moved, and no trace can tell.
            return []
        self.base.loading.reach(old for old, _ in pairs if old)
        self.target.loading.reach(new for _, new in pairs)
        return [self._less_idle(self.entry(old, new).differences()) for old, new in pairs]

    def _less_idle(self, entry: Entry) -> Entry:
        """Leave out the definitions that only one side runs, to no effect. Each importer of a split module has many."""
        before, after = (
            {key: event for key, event in ours.items() if key in theirs or not self._is_idle(event.step)}
            for ours, theirs in ((entry.before, entry.after), (entry.after, entry.before))
        )
        return entry._replace(before=before, after=after)

    def _does_nothing(self, step: object) -> bool:
        """Return whether a step is a definition that neither reads nor changes anything as it runs, on either side."""
        if not isinstance(step, Unit) or not (pair := self.context.change.pair_of.get(step)):
            return False
        units = (self.base, pair.base), (self.target, pair.target)
        return all(isinstance(unit.node, Definition) and side.inertness.of(unit) == Effect() for side, unit in units)

    def entries(self, is_wanted: Callable[[str], bool] = bool) -> Iterator[Entry]:
        """Yield the modules that differ, and the importers that this may upset, whose traces are too many to keep."""
        yield from (each for each in self.changed if is_wanted(each.new))
        yield from (self.entry(self.file_moves.in_base(path), path) for path in self._importers if is_wanted(path))

    @cached_property
    def _importers(self) -> list[str]:
        pairs = {each[:2] for each in self.changed}
        upset = [each.new for each in self.changed if each.old and self._shifts_a_reader(each)]
        self.target.index.prepare(map(self.target.index.module_needle, upset))
        importers = {
            path: None
            for new in upset
            for path in self.target.index.python_naming(new)
            if (old := self.file_moves.in_base(path))
            if (old, path) not in pairs and not self.target.collection.is_test_file(path)
            if new in self.target.loading.direct(path)
        }
        return list(importers)

    def _counterparts(self) -> Iterator[tuple[str, str]]:
        imported = {
            path
            for module in self.target.modules.values()
            for record in module.imports.values()
            for path in self.target.program.loads(module, record)
        }
        for path in self.base.modules:
            heirs = [self.file_moves.namesake(path), self.file_moves.heirs.get(path)]
            # Where a changed module imports the code that left, the comparison for that module covers it.
            heirs += [
                new
                for new, lines in self.file_moves.successors[path].items()
                if lines and (new not in imported or self._is_run(new))
            ]
            yield from ((path, new) for new in dict.fromkeys(heirs) if new and self.target.program.is_python(new))
        for path in self.target.modules:
            if path.endswith("__init__.py") and not self.file_moves.origin(path):
                above = self.base.program.packages_above(path)
                yield "".join(above[-1:]), path

    def _is_run(self, path: str) -> bool:
        return self.target.collection.is_test_file(path) or self.target.modules[path].has_main_guard

    def _differ(self, old: str, new: str) -> bool:
        """Return whether two modules differ in what they themselves run or load."""
        if not old or old in self._reshaped[self.base] or new in self._reshaped[self.target]:
            return True
        return self._wiring(self.base, old) != self._wiring(self.target, new)

    def _runs_as_before(self, old: str, new: str) -> bool:
        """Return whether two modules have the same statements and load the same things, all in the same order."""
        if self.file_moves.heirs.get(old) != new or self.file_moves.origin(new) != old:
            return False
        if old not in self.base.modules or new not in self.target.modules:
            return False
        partner = self.context.names.partner
        before = self._course(self.base, old, self.file_moves.moved)
        return [partner.get(each) if isinstance(each, Unit) else each for each in before] == list(
            self._course(self.target, new, {})
        )

    def _wiring(self, side: Side, path: str) -> list[object]:
        return [each for each in self._course(side, path, self._names[side]) if not isinstance(each, Unit)]

    def _course(self, side: Side, path: str, names: Mapping[str, str]) -> Iterator[object]:
        """Yield what a module loads, takes and runs. `names` gives the paths by which the target knows some files."""
        module = side.program.module(path)
        for each in (*_loaded_first(side, path), path, *side.program.packages_above(path)):
            yield names.get(each, each)
        has_run_code = False  # Until then, nothing can have changed what the standard library gives.
        for step in module.steps:
            if isinstance(step, Unit):
                has_run_code = True
                yield step
                continue
            loaded = [names.get(each, each) for each in side.program.loads(module, step)]
            if (library := side.loading.library(module, step)) or loaded or (has_run_code and step.attribute):
                has_run_code = True
                yield library, loaded, step.attribute, step.attribute and step.name, step.timing, step.is_lazy

    def _is_reshaped(self, side: Side, path: str) -> bool:
        """Return whether the statements of a changed module must be followed one by one."""
        old = path if side is self.base else self.file_moves.origin(path)
        new = self.file_moves.heirs.get(old)
        if old not in self.base.modules or new not in self.target.modules or (side is self.target and new != path):
            return True
        before, after = self.base.modules[old], self.target.modules[new]
        if self.file_moves.origin(new) != old or _imports_late(before) or _imports_late(after):
            return True
        return [self.context.names.partner.get(unit) for unit in before.units] != after.units

    def entry(self, old: str, new: str, then: tuple[Sequence[Import], Sequence[Import]] = ((), ())) -> Entry:
        before = self.trace(self.base, old, then[0]) if old else {}
        is_among_tests = self.base.collection.is_test_file(old) and self.target.collection.is_test_file(new)
        return Entry(old, new, before, self.trace(self.target, new, then[1]), is_among_tests)

    def trace(self, side: Side, entry: str, then: Sequence[Import]) -> Trace:
        reshaped, names, keys = self._reshaped[side], self._names[side], self._keys
        is_untouched = entry not in side.modules
        partner = self.context.names.partner if side is self.base else {}
        trace: Trace = {}
        first = [*_loaded_first(side, entry), entry]
        for event in side.loading.trace(first, lambda path: path == entry or path in reshaped, then):
            path, step, route, library = event
            in_detail = path in reshaped or (is_untouched and path == entry)
            if isinstance(step, str):
                if not in_detail:
                    trace[step, names.get(path, path)] = event
            elif isinstance(step, Import):
                if library:
                    trace.setdefault(library, event)
                if step.attribute and (in_detail or path == entry):
                    for key in keys(side, path, step):
                        trace[key] = Event(path, step, route) if library else event
            elif in_detail and self._acts(step, path == entry):
                trace[partner.get(step, step) if path in side.modules else step] = event
        return trace

    def _may_act(self, unit: Unit, is_entry: bool) -> bool:
        if is_copyable(unit):  # The place of a logger matters only beside a call that disables it.
            return self._changes_logging_set_up or _configures_logging(unit.module)
        return is_entry or not is_main_guard(unit.node)

    @cached_property
    def _changes_logging_set_up(self) -> bool:
        return any(map(_configures_logging, self.target.modules.values()))

    def _keys_of_import(self, side: Side, path: str, record: Import) -> list[Import]:
        """Return the target's imports that copy the same thing for the same code."""
        if side is self.target or path not in side.modules:
            return [record]
        was = side.program.imported(side.modules[path], record).binding
        names = {record.attribute, self.context.names.forward.get(was, was).short_name}
        heirs = (self.target.modules[new] for new in self.file_moves.successors[path])
        found = [each for module in heirs for each in module.eager_imports if each.attribute in names]
        if len(found) > 1 and len(self.file_moves.successors[path]) == 1:  # Such as the stars of several modules.
            return [each for each in found if str(each) == str(record)] or found
        return found

    def effect(self, side: Side, event: Event) -> Effect:
        path, step, _, library = event
        if is_library_copy(side, path):
            return Effect(reads={SET_UP})  # A copy of a library is judged as the library would be.
        if isinstance(step, str):
            return self._whole(side, path, step)
        module = side.program.module(path)
        if isinstance(step, Unit):
            return (
                Effect(unknown=Site(module, step.node), may_set_up=True)
                if is_main_guard(step.node)
                else side.inertness.of(step)
            )
        if library:
            acts = side.classes.libraries.acts_at_import(library)
            return Effect(reads={SET_UP}, unknown=Site(module, step.statement) if acts else None, may_set_up=acts)
        return Effect(copies=_copied(side, module, step))

    def _effect_of_module(self, side: Side, path: str, part: str) -> Effect:
        """Return what a module does before or after its last import, to all but its own state."""
        module, effect = side.program.module(path), Effect()
        last = max(map(where, module.top_imports), default=(0, 0))
        parts = [side.inertness.of(unit) for unit in module.units if (where(unit) < last) == (part == "start")]
        # A report quotes the statement that is there for its effect.
        for each in sorted(parts, key=lambda each: _only_builds(each, path)):
            effect.add(each)
        records = module.top_imports if part == "end" else ()
        copies = effect.copies.union(*(_copied(side, module, each) for each in records if each.timing == "top"))
        writes = {owner: site for owner, site in effect.writes.items() if owner != path}
        copies = {slot for slot in copies if slot[0] != path}
        return Effect(effect.reads - {path}, copies, writes, effect.unknown, effect.may_set_up)

    def _shifts_a_reader(self, entry: Entry) -> bool:
        """Return whether the entry gained or lost something whose result depends on when it is loaded."""
        slots: set[Slot] = set()
        for side, ours, theirs in ((self.base, entry.before, entry.after), (self.target, entry.after, entry.before)):
            for key, event in ours.items():
                if key not in theirs and not isinstance(key, Import) and not self.is_edit(side, event):
                    effect = self.effect(side, event)
                    if effect.reads - {event.path}:
                        return True
                    if isinstance(event.step, Unit):
                        slots |= {slot for slot in effect.copies if slot[0] != event.path and slot[0].endswith(".py")}
        self.target.index.prepare(name.rpartition(".")[2] for _, name in slots)
        return any(map(self.target.inertness.mutability.may_be_assigned, slots))

    def is_edit(self, side: Side, event: Event) -> bool:
        """Return whether an event comes from code that is residue, or from an import that only such code uses."""
        path, step, route, _ = event
        if isinstance(step, Unit) and path in side.modules and step not in self.context.change.pair_of:
            return True
        if not self.context.verified.edited_lines[side]:
            return False
        if isinstance(step, Import) and path in side.modules and self.serves_edits(side, path, step):
            return True
        imports = route.walk() if route else ()
        return any(each.path in side.modules and self.serves_edits(side, each.path, each.record) for each in imports)

    def _serves_edits(self, side: Side, path: str, record: Import) -> bool:
        module = side.modules[path]
        uses = (
            module.scopes.names(record.name) if record.name and path in self.context.verified.edited_lines[side] else []
        )
        return bool(uses) and all(use.lineno in self.context.verified.edited_lines[side][path] for use in uses)


def _configures_logging(module: Module) -> bool:
    return module.source.holds("logging.config") or module.source.holds("from logging import config")


def is_library_copy(side: Side, path: str) -> bool:
    return path not in side.modules and (side.index.is_vendored(path) or bool(vendored_as(path)))


def _only_builds(effect: Effect, path: str) -> bool:
    """Return whether all that reaches beyond a module is a variable's value, or is unknown and in a definition."""
    sites = [site for owner, site in effect.writes.items() if owner != path]
    return all(_is_value(_statement(site)) for site in sites) and (
        effect.unknown is None or _is_value(node := _statement(effect.unknown)) or isinstance(node, Definition)
    )


def _statement(site: Site) -> ast.stmt:
    return next(each for each in (site.node, *site.module.scopes.ancestors(site.node)) if isinstance(each, ast.stmt))


def _is_value(node: ast.stmt) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return bool(targets) and all(isinstance(each, ast.Name) for each in targets)


def why_not_inert(effect: Effect, path: str, entry: Entry) -> str:
    """Return the statement by which an effect may reach beyond the module at a path, or the empty string.

    pytest imports every test file before it runs a test, so there an object that is only built cannot be missed.
    """
    site = effect.escape(path)
    owner = next((owner for owner in effect.writes if owner != path), "")
    is_collected = entry.is_among_tests and SET_UP not in effect.writes and (not owner or path in entry[:2])
    if site is None or (is_collected and _only_builds(effect, path)):
        return ""
    return f"{site}, which changes the state of {owner}" if owner else f"{site}, which is not known to be inert"


def _copied(side: Side, module: Module, record: Import) -> set[tuple[str, str]]:
    origin = side.program.origin(module, record)
    if record.attribute == "*" and side.program.is_python(origin.path):
        return {(origin.path, name) for name in side.program.star_names(side.program.module(origin.path))}
    return {(origin.path or origin.name, record.attribute)} if record.attribute not in ("", "*") else set()


def _imports_late(module: Module) -> bool:
    last = max((where(each) for each in module.steps if isinstance(each, Import)), default=(0, 0))
    return any(where(unit) < last and not is_copyable(unit) for unit in module.units)


def _loaded_first(side: Side, path: str) -> list[str]:
    """Return the files that pytest loads before it imports a test file."""
    conftests = side.collection.conftests(path) if side.collection.is_test_file(path) else []
    return list(filter(side.program.is_python, conftests))
