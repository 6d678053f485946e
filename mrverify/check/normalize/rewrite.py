"""Apply the rewrites to one form until none is left. Each keeps what the code does, so their order decides no pass."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import partial

from mrverify.check.normalize.closures import Closures
from mrverify.check.normalize.constants import inline_constants
from mrverify.check.normalize.dataflow import Dataflow
from mrverify.check.normalize.defaults import delay_initialisers, place_defaults
from mrverify.check.normalize.dispatch import reached
from mrverify.check.normalize.flow import normalize_flow
from mrverify.check.normalize.folding import fold_branches, fold_expressions
from mrverify.check.normalize.form import Form, blocks
from mrverify.check.normalize.helpers import Call, call_of_unit, callee_of, construction
from mrverify.check.normalize.inline import inline_calls
from mrverify.check.normalize.lowering import lower
from mrverify.check.normalize.variables import substitute_variables
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, last_name
from mrverify.model.tree import Local, Ref, assigned, functions, origin, walk

_MOST_ROUNDS = 60
_MAY_CALL = {ast.Call, ast.Attribute, ast.Await, ast.YieldFrom}


@dataclass(frozen=True)
class Plan:
    """How far to go. The two sides get the same plan, and keep whatever they have in common as it is written."""

    closures: frozenset[str] = frozenset()  # These names are inlined.
    variables: frozenset[str] = frozenset()  # These names give way to their values.
    lowered: tuple[type, ...] = ()  # These kinds of expression and definition are written in their long forms.
    flow: bool = False
    any_body: bool = False


def rewrite(form: Form, plan: Plan) -> None:
    for _ in range(_MOST_ROUNDS):
        changes = form.changes
        for stage in (_join_variables, _inline, _substitute, _straighten):
            stage(form, plan)
            if form.changes != changes:
                break
        else:
            return


def _join_variables(form: Form, plan: Plan) -> None:
    """Analyse each function, outer ones first, and remove the copies of one variable to another that it can spare."""
    if form.analysed_at == form.changes:
        return
    form.analysed_at = form.changes
    for function in functions(form.tree):
        flow = Dataflow(function, form.usage.swallows)
        form.own[function] = flow.own
        if copies := set(flow.coalesce()):
            for block in blocks(form.usage, function):
                block.statements[:] = [each for each in block.statements if each not in copies]
            for copy in copies:
                written = origin(copy).node
                is_spelled = isinstance(written, ast.Assign) and isinstance(written.value, ast.Name) and assigned(copy)
                form.note("variable", last_name(getattr(written, "targets")[0]) if is_spelled else "", copy)  # noqa: B009


def _inline(form: Form, plan: Plan) -> None:
    changes = form.changes
    if form.inlined_at == (state := (changes, plan.closures, plan.any_body)):
        return
    form.inlined_at, uses = state, _wanted_in(form)
    if any(unit.kind == "variable" for unit in uses):
        inline_constants(form)
    for function in functions(form.tree):
        if form.changes == changes:
            _inline_in(form, function, plan, bool(uses))


def _wanted_in(form: Form) -> list[Unit]:
    """Return the wanted definitions that a form may use. Most rounds have none left, and this spares their search."""
    found: list[Unit] = []
    for node in walk(form.tree) if form.wanted else ():
        if isinstance(node, Ref):
            units = form.usage.side.program.units(node.reference.binding)
            found += [each for unit in units for each in (unit, *unit.members) if each in form.wanted]
        elif isinstance(node, ast.Attribute) and (one := reached(form.usage, node, form.wanted)):
            found.append(one.unit)
    return found


def _inline_in(form: Form, function: Function, plan: Plan, has_calls: bool) -> None:
    closures = Closures(form, function, form.own[function], plan.closures)

    def find(node: ast.AST) -> Call | None:
        if type(node) not in _MAY_CALL:
            return None
        func, call = callee_of(node) or (None, None)
        found = reached(form.usage, func, form.wanted) if func else None
        if found and isinstance(node, ast.expr) and not form.is_inside(origin(node), found.unit.node):
            return call_of_unit(form, node, call, found) if form.has_room_for(found.unit) else None
        return closures.find(node) or (construction(form, node) if form.wanted else None)

    if has_calls or closures.definitions:
        changes = form.changes
        inline_calls(form, function, find, plan.any_body)
        for caller in closures.callers():
            if form.changes == changes:
                inline_calls(form, caller, partial(closures.find, caller=caller), plan.any_body)
        closures.drop_unused()


def _substitute(form: Form, plan: Plan) -> None:
    def is_wanted(local: Local) -> bool:
        return local.is_passed or local.name in plan.variables

    changes = form.changes
    for function in functions(form.tree):
        if form.changes == changes:
            substitute_variables(form, function, blocks(form.usage, function), is_wanted)
    fold_expressions(form)
    for function in functions(form.tree) if form.sites else ():
        fold_branches(form, function)


def _straighten(form: Form, plan: Plan) -> None:
    changes = form.changes
    for function in functions(form.tree):
        if form.changes == changes:
            lower(form, function, plan.lowered)
        for step in (place_defaults, normalize_flow, delay_initialisers) if plan.flow else ():
            if form.changes == changes:
                step(form, function)
