"""Functions that take `*args` and `**kwargs` only to hand them on, and so cannot tell how arguments were passed."""

from __future__ import annotations

import ast

from mrverify.model.hierarchy import Hierarchy
from mrverify.model.module import Module
from mrverify.model.syntax import Function, dotted, is_prose, last_name, parameters

_SEE_VARIABLES = {"locals", "vars", "eval", "exec", "_getframe", "currentframe", "stack", "f_locals"}


def forwarded_calls(function: Function, named: int) -> list[ast.Call]:
    """Return the calls `f(*args, **kwargs)` of a function, if it has `named` other parameters and no other such use."""
    given = function.args
    if not given.vararg or not given.kwarg or len(parameters(given)) != named + 2 or given.kwonlyargs:
        return []
    packs = [given.vararg.arg, given.kwarg.arg]
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    calls = [node for node in nodes if isinstance(node, ast.Call) and _spread_names(node) == packs]
    mentions = sum(_spelling(node) in packs for node in nodes)
    is_blind = _SEE_VARIABLES.isdisjoint(map(last_name, nodes))
    return calls if is_blind and mentions == 2 * len(calls) else []


def _spread_names(call: ast.Call) -> list[str]:
    if len(call.args) != 1 or not isinstance(call.args[0], ast.Starred) or [k.arg for k in call.keywords] != [None]:
        return []
    return [dotted(call.args[0].value), dotted(call.keywords[0].value)]


def _spelling(node: ast.AST) -> object:
    """Return the variable that a node reads or binds, if any."""
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    fields = ("arg",) if isinstance(node, ast.arg) else ("id", "name", "rest")
    return next(filter(None, (getattr(node, field, None) for field in fields)), None)


def is_plain_wrapper(classes: Hierarchy, module: Module, decorator: ast.expr) -> bool:
    """Return whether a decorator of the repository only returns a function that calls on with the same arguments."""
    found = classes.defined(module, decorator)
    if len(found) != 1 or not isinstance(outer := found[0][1], ast.FunctionDef) or outer.decorator_list:
        return False
    home, body = found[0][0], [each for each in outer.body if not is_prose(each)]
    if len(body) != 2 or len(parameters(outer.args)) != 1 or home.rebinds(outer.name):
        return False
    wrapper, ending, wrapped = *body, parameters(outer.args)[0].arg
    if not isinstance(wrapper, Function) or not isinstance(ending, ast.Return) or dotted(ending.value) != wrapper.name:
        return False
    marks = (classes.resolver.binding(home, getattr(each, "func", None)) for each in wrapper.decorator_list)
    if not all(each and each.name == "functools.wraps" for each in marks):
        return False
    calls = forwarded_calls(wrapper, named=0)
    nodes = [node for statement in wrapper.body for node in ast.walk(statement)]
    labels = (each for each in nodes if isinstance(each, ast.Attribute) and each.attr in ("__name__", "__qualname__"))
    allowed = {*(call.func for call in calls), *(each.value for each in labels)}
    uses = (node for node in nodes if _spelling(node) in (wrapped, wrapper.name))
    return bool(calls) and all(dotted(call.func) == wrapped for call in calls) and allowed.issuperset(uses)
