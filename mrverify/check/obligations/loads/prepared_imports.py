"""A function prepares something and then imports a module, and a statement that reads it changed sides of that."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator

from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.swaps import label, makes_a_logger
from mrverify.check.obligations.traces import traces
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.effect import LOGGERS
from mrverify.model.imports import Import
from mrverify.model.loading import Event
from mrverify.model.module import Module
from mrverify.model.ownership import ENVIRONMENT
from mrverify.model.passages import words_of
from mrverify.model.source import import_statements
from mrverify.model.syntax import Function
from mrverify.model.walks import run_at_once

PREPARES = re.compile(rb"\b(?:setenv|delenv|environ|chdir|syspath_prepend)\b")


def retimed_readers(context: Context) -> Iterator[Finding]:
    homes = _homes(context)
    for side in (context.base, context.target) if homes else ():
        changed = homes.intersection(side.modules)
        users = [(each, homes) for each in side.modules.values()]
        users += [(side.program.module(path), changed) for path in _late_importers(context, changed)]
        for module, wanted in users:
            for record in (each for each in module.imports.values() if each.timing == "lazy"):
                if not wanted.isdisjoint(side.program.loads(module, record)[-1:]) and _prelude(module, record):
                    yield from _retimed(context, side, module, record)


def _homes(context: Context) -> set[str]:
    """Return the files that hold or held a statement which reads some state, and which another import now runs."""
    found, near = set(), _near(context.base) | _near(context.target) if traces(context).changed else set()
    for entry in traces(context).changed:
        for (side, ours), theirs in zip(entry.sides(context), (entry.after, entry.before), strict=True):
            for event in (event for key, event in ours.items() if key not in theirs and event.path in near):
                if not event.library and not traces(context).is_edit(side, event) and _state_read(context, side, event):
                    found |= {event.path, *context.file_moves.sources.get(event.path, ())}
                    found |= context.file_moves.successors.get(event.path, {}).keys()
    return found


def _near(side: Side) -> set[str]:
    """Return the changed modules, and those that their functions import."""
    records = ((module, each) for module in side.modules.values() for each in module.imports.values())
    return {
        *side.modules,
        *(path for each in records if each[1].timing == "lazy" for path in side.program.loads(*each)[-1:]),
    }


def _state_read(context: Context, side: Side, event: Event) -> set[str]:
    """Return the owners of what an event reads, and of the variables that it copies and a function rebinds."""
    effect, program = traces(context).effect(side, event), side.program
    rebound = {path for path, name in effect.copies if program.is_python(path) and program.module(path).rebinds(name)}
    return effect.reads | rebound | ({LOGGERS} if makes_a_logger(side, event) else set())


def _late_importers(context: Context, homes: set[str]) -> list[str]:
    """Return the untouched files that may import one of these modules inside a function."""
    context.search.prepare(map(context.search.module_needle, homes))
    found: dict[str, None] = {}
    for home in sorted(homes):
        for path in filter(context.change.is_untouched, context.search.python_naming(home)):
            if module_word(home) in _words_of_late_imports(context, path) and _imports(context, path, home):
                found[path] = None
    return list(found)


@once
def _words_of_late_imports(context: Context, path: str) -> set[str]:
    return words_of(_imports_after_a_function(context.target.snapshot.read(path)))


def _imports(context: Context, path: str, home: str) -> bool:
    outline = context.target.program.outline(path, _imports_after_a_function)
    now = context.file_moves.in_target(home)
    return any(now in context.target.program.loads(outline, each)[-1:] for each in outline.imports.values())


def _imports_after_a_function(data: bytes) -> bytes:
    return import_statements(data.partition(b"def ")[2])


def _prelude(module: Module, record: Import) -> list[ast.stmt]:
    """Return the statements of a function that come before an import, and are no imports themselves."""
    function = next(each for each in module.scopes.ancestors(record.statement) if isinstance(each, Function))
    earlier = (each for each in function.body if each.lineno < record.line)
    return [each for each in earlier if not isinstance(each, ast.Import | ast.ImportFrom)]


def _retimed(context: Context, side: Side, module: Module, record: Import) -> Iterator[Finding]:
    is_base, lined_up = side is context.base, traces(context)
    other = context.target if is_base else context.base
    moved = context.file_moves.heirs.get(module.path) if is_base else context.file_moves.origin(module.path)
    if not other.program.is_python(path := moved or module.path):
        return
    early, eager_there = _keys(context, side, module.path), _keys(context, other, path)
    late = lined_up.trace(side, module.path, [record]).items()
    crossed = (event for key, event in late if key in eager_there and key not in early)
    reading = {each: state for each in crossed if (state := _state_read(context, side, each))}
    written = _prepared(side, module, record) if reading else set()
    for event, state in reading.items():
        if (shared := written & state) and not lined_up.is_edit(side, event):
            what = label(context, event, lined_up.effect(side, event))
            message = f"{what} now runs {'before' if is_base else 'after'} this changes the state of {min(shared)}"
            at = At(path, 1) if is_base and not context.change.is_untouched(path) else At(module.path, record.line)
            yield Finding("suspect", at, message, "keep it in the module that was imported at that time")
            return


@once
def _keys(context: Context, side: Side, path: str) -> set[Hashable]:
    return set(traces(context).trace(side, path, []))


def _prepared(side: Side, module: Module, record: Import) -> set[str]:
    """Return the owners of what a function is seen to change before one of its imports."""
    prelude = _prelude(module, record)
    effect = side.inertness.of_nodes(module, (node for each in prelude for node in run_at_once(each)))
    is_set_up = PREPARES.search(module.source.between(prelude[0].lineno, record.line))
    return {*effect.writes, *[ENVIRONMENT] * bool(is_set_up)}
