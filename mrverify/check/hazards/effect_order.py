"""Statements that act at import, such as registering decorators, run in another order."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mrverify.check.copies import is_copyable
from mrverify.check.hazards.context import Context
from mrverify.check.hazards.rule import At, Finding
from mrverify.check.side import Side
from mrverify.model.effects import Effect, is_main_guard
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit


class _Step(NamedTuple):
    """A unit, or an import of a module that is taken as a whole."""

    at: At
    effect: Effect
    label: str
    unit: Unit | None = None


_Item = Unit | tuple[Module, Import, str]  # for an import, the file that it loads; empty for a library


def find(context: Context) -> Iterator[Finding]:
    change = context.change
    crossing = [
        pair
        for pair in change.relocated
        if (not pair.base.parent and context.homes.moved.get(pair.base.path) != pair.target.path)
        or context.homes.namesake(pair.base.path)
    ]
    crossing = [pair for pair in crossing if not is_copyable(pair.base)]
    reshaped = {
        path
        for pair in crossing
        for path in (pair.base.path, pair.target.path, context.homes.heirs.get(pair.base.path))
    }
    for path, old in context.base.modules.items():
        for heir in dict.fromkeys([context.homes.namesake(path), context.homes.heirs.get(path)]):
            if heir in context.target.layout.files:
                assert heir
                new = context.target.program.module(heir)
                yield from _compare(
                    context, _run(context, context.base, old, reshaped), _run(context, context.target, new, reshaped)
                )
    for pair in change.pairs:
        if pair.base.members:
            yield from _compare(
                context,
                dict(_units(context, context.base, pair.base.members)),
                dict(_units(context, context.target, pair.target.members)),
            )


def _units(context: Context, side: Side, units: Iterable[Unit]) -> Iterator[tuple[object, Unit]]:
    for unit in units:
        if key := unit if side is context.target else context.names.partner.get(unit):
            yield key, unit


def _run(context: Context, side: Side, entry: Module, reshaped: set[str | None]) -> dict[object, _Item]:
    """What importing a module does, in order, going into the modules between which code moved."""
    steps: dict[object, _Item] = {}
    started = {entry.path}

    def visit(module: Module, depth: int) -> None:
        for item in module.steps:
            if isinstance(item, Unit):
                steps.update(_units(context, side, [item]))
            else:
                if library := context.loading[side].library(module, item):
                    steps.setdefault(library, (module, item, ""))
                for path in side.program.loads(module, item):
                    if path in reshaped and path not in started and depth < 50:
                        started.add(path)
                        visit(side.program.module(path), depth + 1)
                    elif path not in started and path not in side.program.packages_above(entry.path):
                        steps.setdefault(
                            context.homes.moved.get(path, path) if side is context.base else path, (module, item, path)
                        )

    visit(entry, 0)
    return steps


def _step(side: Side, item: _Item) -> _Step:
    if isinstance(item, Unit):
        effect = Effect.ESCAPES if is_main_guard(item.node) else side.effects.of(item)
        return _Step(At(item.path, item.line), effect, item.qualname or f"{item.path}:{item.line}", item)
    module, record, path = item
    is_loud = path and side.effects.first_escape(side.program.module(path))
    return _Step(At(module.path, record.line), Effect.ESCAPES if is_loud else Effect.READS, f"`{record}`")


def _compare(context: Context, before: Mapping[object, _Item], after: Mapping[object, _Item]) -> Iterator[Finding]:
    olds, news = [key for key in before if key in after], [key for key in after if key in before]
    differing = [index for index, (old, new) in enumerate(zip(olds, news, strict=True)) if old != new]
    if not differing:
        return
    rank = {key: index for index, key in enumerate(news)}
    steps = []
    for key in olds[differing[0] : differing[-1] + 1]:
        was, now = _step(context.base, before[key]), _step(context.target, after[key])
        if was.effect:
            steps.append((rank[key], was, now))
    for index, (place, was, now) in enumerate(steps):
        for other, (other_place, other_was, other_now) in enumerate(steps) if was.effect >= Effect.WRITES else ():
            if (other < index) != (other_place < place) and _conflict(
                context, was, other_was, now.at.path == other_now.at.path
            ):
                first, second = (now, other_now) if place < other_place else (other_now, now)
                message = f"{first.label} now runs before {second.label}, and {now.label} acts at import"
                yield Finding("suspect", first.at, message, "restore their order, unless it cannot matter")
                return


def _conflict(context: Context, acting: _Step, other: _Step, are_together: bool) -> bool:
    if acting.unit and is_main_guard(acting.unit.node):
        return other.effect >= Effect.WRITES and are_together
    if acting.effect is Effect.ESCAPES:
        return True
    if not acting.unit or not other.unit:
        return False
    return (
        are_together
        or other.effect >= Effect.WRITES
        or bool(_state(context.base, acting.unit) & _state(context.base, other.unit))
    )


def _state(side: Side, start: Unit) -> set[Unit]:
    """The variables and classes of its module that a statement may reach."""
    reached = [start]
    for unit in reached:
        for token in (token for inner in unit.walk() for token in side.tokens(inner) if token.kind == "reference"):
            if token.about.binding.path == start.path:
                reached += [each for each in side.program.units(token.about.binding) if each not in reached]
    return {
        unit
        for unit in reached
        if unit.kind != "function" and not isinstance(getattr(unit.node, "value", None), ast.Constant)
    }
