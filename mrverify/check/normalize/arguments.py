"""Match the arguments of a call with the parameters of its function, as Python would."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mrverify.model.syntax import defaults_of, parameters
from mrverify.model.tree import declared


class Bound(NamedTuple):
    """`given` is in the order of evaluation. The parameters `*a` and `**k` may each take several arguments."""

    given: list[tuple[ast.arg, ast.expr | ast.keyword]]
    defaults: list[tuple[ast.arg, ast.expr]]


def name_of(parameter: ast.arg) -> str:
    """Return the name of a parameter, of a resolved tree or of a plain one."""
    var = declared(parameter)
    return var.local.name if var else parameter.arg


def bind(signature: ast.arguments, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Bound | None:
    """Return None if the call would fail, or if `*` or `**` in it may fill a named parameter."""
    positional, given = [*signature.posonlyargs, *signature.args], list[tuple[ast.arg, ast.expr | ast.keyword]]()
    for index, value in enumerate(arguments):
        if index < len(positional) and not isinstance(value, ast.Starred):
            given.append((positional[index], value))
        elif index >= len(positional) and signature.vararg:
            given.append((signature.vararg, value))
        else:
            return None
    by_name = {name_of(each): each for each in (*signature.args, *signature.kwonlyargs)}
    for keyword in keywords:
        if (named := by_name.get(keyword.arg or "")) and all(named is not each for each, _ in given):
            given.append((named, keyword.value))
        elif signature.kwarg and not named:
            given.append((signature.kwarg, keyword))
        else:
            return None
    taken, known = {each for each, _ in given} | {signature.vararg, signature.kwarg}, defaults_of(signature)
    missing = [each for each in parameters(signature) if each not in taken]
    if any(each not in known for each in missing):
        return None
    if any(keyword.arg is None for keyword in keywords) and any(each in by_name.values() for each in missing):
        return None
    return Bound(given, [(each, known[each]) for each in missing])
