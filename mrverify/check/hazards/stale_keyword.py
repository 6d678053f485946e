"""A renamed parameter is still passed by its old name, or may be."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.hazards.context import Context
from mrverify.check.hazards.rule import At, Finding
from mrverify.check.pairs import Pair
from mrverify.model.classes import Callee, Class
from mrverify.model.failure import is_caught
from mrverify.model.module import Module
from mrverify.model.syntax import (
    Function,
    last_name,
    line_of,
)


def find(context: Context) -> Iterator[Finding]:
    for pair, variables in context.names.variables.items():
        for (scope, old), (new_scope, new) in variables.items():
            if (
                scope
                and context.names.parameters.get(scope.node, {}).get(old) == new
                and _by_keyword(new_scope.node, new)
            ):
                yield from _callers(context, pair, new_scope.node, old, new)
    for pair, old_token, new_token in context.change.links["keyword"]:
        call = pair.base.module.scopes.parent(old_token.about)
        if old_token.text != new_token.text and isinstance(call, ast.Call):
            if rival := _rival(context, pair, call, old_token.text):
                message = f"this keyword changed, but the call may reach {rival}, which still takes {old_token.text}"
                yield Finding("suspect", At(pair.target.path, new_token.line), message, "rename its parameter too")


def _by_keyword(function: Function | ast.Lambda, name: str) -> bool:
    return any(parameter.arg == name for parameter in (*function.args.args, *function.args.kwonlyargs))


def _callers(context: Context, pair: Pair, function: Function | ast.Lambda, old: str, new: str) -> Iterator[Finding]:
    classes = context.target.classes
    is_unit = function is pair.target.node
    name = context.callable_name(pair.base.node) if is_unit else getattr(function, "name", "a lambda")
    message = f"the parameter {old} of {name} is now {new}"
    modules = (
        [*context.search.modules(old, r"\b@\s*=(?!=)"), *context.search.modules(name, r"\*\*")]
        if is_unit
        else [pair.target.module]
    )
    for module in dict.fromkeys(modules):
        for call in module.scopes.nodes(ast.Call):
            given = next((keyword for keyword in call.keywords if keyword.arg == old), None)
            if (not given and all(keyword.arg for keyword in call.keywords)) or not (
                is_unit or call.lineno in pair.target.lines
            ):
                continue
            callee, at = classes.keyword_taker(module, call), At(module.path, line_of(given or call))
            if isinstance(callee, Callee) and callee.node is function:
                is_certain = (
                    given and not function.args.kwarg and not callee.node.decorator_list and not is_caught(module, call)
                )
                mend = f"pass {new}=" if given else f"check that no key passed with ** is {old}"
                yield Finding("breaks" if is_certain else "suspect", at, message, mend)
            elif _may_reach(context, module, call, callee, function, name, bool(given)):
                yield Finding("suspect", at, f"{message}, and this call may reach it", f"if it does, pass {new}=")


def _may_reach(
    context: Context, module: Module, call: ast.Call, callee: object, function: ast.AST, name: str, is_named: bool
) -> bool:
    handed = (*call.args, *(keyword.value for keyword in call.keywords))
    if any(last_name(node) == name for node in handed):
        return is_named or callee is None  # run(f, old=1)
    if not is_named:
        return callee is None and last_name(call.func) == name
    if isinstance(callee, Callee):  # a method that this one overrides
        return (
            callee.node.name == getattr(function, "name", "")
            and isinstance(call.func, ast.Attribute)
            and _is_related(context, callee, function)
        )
    if isinstance(call.func, ast.Attribute):
        return callee is None and call.func.attr in (name, getattr(function, "name", ""))
    return callee is None


def _is_related(context: Context, callee: Callee, function: ast.AST) -> bool:
    holder = callee.module.scopes.parent(callee.node)
    if not isinstance(holder, ast.ClassDef) or callee.node.name == "__init__":
        return False
    return any(function in each.node.body for each in context.relatives(Class(callee.module, holder), callee.node.name))


def _rival(context: Context, pair: Pair, call: ast.Call, old: str) -> str:
    """Another method of that name that the call could reach."""
    callee = context.base.classes.keyword_taker(pair.base.module, call)
    is_direct = context.base.resolver.binding(pair.base.module, call.func) is not None
    if (
        is_direct
        or not isinstance(call.func, ast.Attribute)
        or isinstance(callee, Class)
        or call.func.attr == "__init__"
    ):
        return ""
    for module in context.search.modules(old):
        for node in module.scopes.functions():
            holder = module.scopes.parent(node)
            if node.name == call.func.attr and isinstance(holder, ast.ClassDef) and _by_keyword(node, old):
                return f"{holder.name}.{node.name}"
    return ""
