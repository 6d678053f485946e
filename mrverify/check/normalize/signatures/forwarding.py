"""Overrides that hand their arguments on to `super()` unseen, so that a call of one is a call of the next."""

from __future__ import annotations

import ast

from mrverify.model.classes import Classes
from mrverify.model.routines import Routine, routine_of
from mrverify.model.syntax import dotted, last_name
from mrverify.model.wrappers import forwarded_calls


def is_forwarder(routine: Routine) -> bool:
    """Return whether a method uses its arguments only as `super().same_name(*args, **kwargs)`."""
    node = routine.node
    if routine.style != "method" or node.name == "__init__" or node.decorator_list:
        return False
    calls = forwarded_calls(node, named=1)
    return bool(calls) and all(_is_on_super(routine, call.func) for call in calls)


def _is_on_super(routine: Routine, func: ast.expr) -> bool:
    owner = getattr(func, "value", None)
    if not isinstance(owner, ast.Call) or dotted(owner.func) != "super" or owner.args:
        return False
    return last_name(func) == routine.node.name and routine.module.scopes.places[owner].scope.node is routine.node


def behind_forwarders(classes: Classes, routine: Routine) -> Routine | None:
    """Return the routine that seems to bind the arguments of a call of this one. `changed-signature` confirms it."""
    found: Routine | None = routine
    while found and found.holder and is_forwarder(found):
        inherited = classes.method(found.holder, found.node.name, skip=1)
        found = routine_of(classes, *inherited) if inherited else None
    return found
