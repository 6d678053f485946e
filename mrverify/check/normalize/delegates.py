"""Bodies that moved to a new function and left a delegate behind."""

from __future__ import annotations

import ast
from collections.abc import Collection, Container

from mrverify.check.normalize.methods import (
    bound_arguments,
    function_of,
    is_inert,
    only_stable,
    parameter_names,
    self_name,
)
from mrverify.check.pairs import Conversion, Pair
from mrverify.check.side import Side
from mrverify.model.imports import Statement, is_wiring
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, dotted, is_prose, last_name, parameters
from mrverify.model.walks import run_at_once

_COUNTS_FRAMES = {"stacklevel", "_getframe", "currentframe", "stack", "extract_stack"}


def delegated(base: Side, target: Side, pair: Pair, unpaired: Collection[Unit]) -> Pair | None:
    """If the pair's target only forwards its parameters to a new function, the pair for the body that moved there."""
    if not unpaired or not isinstance(pair.target.node, Function) or pair.conversion:
        return None
    if not (call := _only_call(pair.target.node)):
        return None
    binding = target.resolver.binding(pair.target.module, call.func)
    units = target.program.units(binding) if binding else []
    if len(units) != 1 or (new := units[0]) not in unpaired or new.kind != "function":
        return None
    if not _is_transparent(pair.target, function_of(new)) or not (found := _forwarded(pair, call, function_of(new))):
        return None
    passed, attributes = found
    conversion = None
    if pair.base.kind == "method":
        conversion = Conversion(pair.base, new, self_name(pair.base) in passed, attributes)
        if only_stable(base, pair.base, new, attributes) != attributes:
            return None
    # Callers may go straight to the new function only if it has the whole signature too.
    old, in_order = function_of(pair.base), [name for name in parameter_names(new) if name not in attributes]
    is_whole = (
        in_order == [passed[name] for name in parameter_names(pair.base) if name in passed]
        and all(last_name(decorator) == "staticmethod" for decorator in old.decorator_list)
        and _outline(function_of(new), attributes) == _outline(old, ())
    )
    return Pair(pair.base, new, "whole" if is_whole else "body", conversion, passed)


def _is_transparent(delegate: Unit, function: Function) -> bool:
    """Whether going through the delegate adds nothing, and loses nothing of the result."""
    imports = (node for node in function_of(delegate).body if isinstance(node, Statement))
    return (
        not function.decorator_list
        and is_inert(function.args)
        and _forwards_result(function_of(delegate), function)
        and all(is_wiring(delegate.module.scopes, node) for node in imports)
        and not any(_COUNTS_FRAMES & {last_name(node), getattr(node, "arg", "")} for node in ast.walk(function))
    )


def _forwarded(pair: Pair, call: ast.Call, function: Function) -> tuple[dict[str, str], dict[str, str]] | None:
    """The old parameters to the new ones, and the new ones to attributes of `self`, if the call passes just those."""
    bound, delegate = bound_arguments(function, call), function_of(pair.target)
    if not (len(bound) == len(parameters(function.args)) == len(call.args) + len(call.keywords)):
        return None
    old_names = dict(zip(parameter_names(pair.target), parameter_names(pair.base), strict=False))
    spreads = {
        new.arg: old and old.arg
        for new, old in ((function.args.vararg, delegate.args.vararg), (function.args.kwarg, delegate.args.kwarg))
        if new
    }
    this, passed, attributes = self_name(pair.target), {}, {}
    for name, value in bound.items():
        value = value.value if isinstance(value, ast.Starred) else value
        if isinstance(value, ast.Attribute) and this and dotted(value.value) == this and name not in spreads:
            attributes[name] = value.attr
        elif isinstance(value, ast.Name) and value.id in old_names and spreads.get(name, value.id) == value.id:
            passed[old_names[value.id]] = name
    left_out = set(parameter_names(pair.base)) - {self_name(pair.base)} - passed.keys()
    return None if left_out or len(passed) + len(attributes) != len(bound) else (passed, attributes)


def _outline(function: Function, skipped: Container[str]) -> tuple[int, int, int, int, bool]:
    annotated = [p for p in parameters(function.args)[1:] if p.annotation and p.arg not in skipped]
    by_position, by_keyword = (
        sum(p.arg not in skipped for p in each) for each in (function.args.posonlyargs, function.args.kwonlyargs)
    )
    return len(annotated), len(function.args.defaults), by_position, by_keyword, function.returns is None


def _only_statement(function: Function) -> ast.stmt | None:
    """Besides a docstring, and the import of the function that it calls."""
    body = [node for node in function.body if not is_prose(node) and not isinstance(node, ast.Import | ast.ImportFrom)]
    return body[0] if len(body) == 1 and body[0] is function.body[-1] else None


def _only_call(function: Function) -> ast.Call | None:
    statement = _only_statement(function)
    value = statement.value if isinstance(statement, ast.Return | ast.Expr) else None
    value = value.value if isinstance(value, ast.Await | ast.YieldFrom) else value
    return value if isinstance(value, ast.Call) else None


def _forwards_result(delegate: Function, function: Function) -> bool:
    statement = delegate.body[-1]
    assert isinstance(statement, ast.Return | ast.Expr)
    inside = [node for each in function.body for node in run_at_once(each)]
    is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in inside)
    if isinstance(statement, ast.Expr) and any(isinstance(node, ast.Return) and node.value for node in inside):
        return False
    if type(delegate) is not type(function):
        return False
    if isinstance(function, ast.AsyncFunctionDef):
        return isinstance(statement.value, ast.Await) and not is_generator
    if isinstance(statement.value, ast.YieldFrom):
        return is_generator
    return not is_generator or (isinstance(statement, ast.Return) and not delegate.decorator_list)
