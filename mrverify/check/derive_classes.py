"""The steps of a change to a class hierarchy."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check import steps
from mrverify.check.change import Change
from mrverify.check.normalize.methods import class_of
from mrverify.check.pairs import Pair
from mrverify.check.steps import Lines, Step
from mrverify.model.module import Unit


def member_move(change: Change, pair: Pair, is_exact: bool) -> Step:
    """Return the step of a member that some class still inherits, from another class."""
    old, new = pair.base, pair.target
    assert old.parent and new.parent
    common = (Lines.of(old),), (Lines.of(new),), is_exact, pair
    there = f"{new.parent} in {new.path}" if pair.changes_file else new.parent
    left, joined = change.inheritance.counterpart(class_of(old.parent)), class_of(new.parent)
    if left and joined in change.target.classes.lineage(left):
        verb = "was merged with its copy in" if pair.is_shared else "was pulled up into"
        return steps.PullUp(new.qualname, f"{old} {verb} {there}", *common)
    heir = change.inheritance.origin(joined)
    if heir and class_of(old.parent) in change.base.classes.lineage(heir):
        return steps.PushDown(new.qualname, f"{old} was pushed down into {there}", *common)
    return steps.MoveUnit(new.qualname, f"{old} moved to another base class, {there}", *common)


def hierarchy_steps(change: Change) -> Iterator[Step]:
    for pair in change.inheritance.rebased:
        old, new = pair.base, pair.target
        summary = f"{new} derives from {_bases(new)}, and did from {_bases(old)}"
        is_exact = not change.comparisons[pair].differences
        yield steps.Rebase(new.qualname, summary, (_header(old),), (_header(new),), is_exact, new)
    for unit in change.inheritance.accounted:
        is_new = change.target.modules.get(unit.path) is unit.module
        if unit.parent:
            summary = f"{unit.parent} {'declares' if is_new else 'no longer declares'} {unit.name}"
        else:
            summary = f"the base class {unit} is {'new' if is_new else 'gone'}"
        place = (Lines.of(unit) if unit.parent else _header(unit),)
        yield steps.Rebase(unit.qualname, summary, () if is_new else place, place if is_new else (), True, unit)


def _bases(unit: Unit) -> str:
    return ", ".join(map(ast.unparse, class_of(unit).node.bases)) or "object"


def _header(unit: Unit) -> Lines:
    last = max([unit.line, *(each.end_lineno or each.lineno for each in class_of(unit).node.bases)])
    return Lines(unit.path, range(unit.line, last + 1))
