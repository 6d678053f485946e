"""The code by which a module assigns to its own variables, other than by a statement that binds them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Set
from typing import cast

from mrverify.model.callees import arguments_of
from mrverify.model.grouped import lists_by_key
from mrverify.model.module import Module, Unit
from mrverify.model.passages import words_of
from mrverify.model.syntax import Definition, dotted, last_name, string
from mrverify.model.use import Use
from mrverify.model.walks import run_at_once


def assigners(module: Module, name: str) -> list[ast.AST]:
    """Return the nodes in functions that bind a name through `global`. An import or a definition may be one."""
    binders = module.scopes.module.binders[name] if module.rebinds(name) else []
    return [each for each in binders if not module.scopes.places[each].scope.eager]


def through_globals(module: Module) -> Iterator[tuple[ast.AST, str | None]]:
    """Yield where a module stores to `globals()` or runs text in it, each with the name, or None for any name.

    Its `__getattr__` is left out, as that keeps there only what it has just given.
    """
    source, scopes = module.source, module.scopes
    for node in scopes.names("globals") if source.holds("globals") and source.mentions("globals", Use.NAME) else ():
        if getattr(module.unit_at(node), "name", "") != "__getattr__":
            match list(scopes.ancestors(node))[1:3]:
                case [ast.Subscript(_, key, ast.Store() | ast.Del()), *_]:
                    yield node, string(key)
                case [ast.Attribute(attr="update"), ast.Call() as call]:
                    yield from ((node, name) for name in keys_set_by(call, call.args))
                case [ast.Call(function), *_] if last_name(function) == "exec":
                    yield node, None
    for call in scopes.nodes(ast.Call, "exec") if source.holds("exec(") else ():
        is_own = all(dotted(getattr(each, "func", None)) in ("locals", "vars") for each in arguments_of(call)[1:])
        if dotted(call.func) == "exec" and is_own and scopes.places[call].scope is scopes.module:
            yield call, None


def keys_set_by(call: ast.Call, tables: Iterable[ast.expr]) -> list[str | None]:
    """Return the keys that a call such as `update` sets, with None for one that is computed."""
    keys = [string(key) for each in tables for key in getattr(each, "keys", [None])]
    return keys + [each.arg for each in call.keywords]


def leading_to(module: Module, name: str) -> set[Unit]:
    """Return the statements that assign to a name other than by binding it, and those that mention any of them."""
    nodes = [*assigners(module, name), *(node for node, each in through_globals(module) if each in (name, None))]
    units = [unit.top for each in nodes if (unit := module.unit_at(each))]
    if (key := (leading_to, *units)) not in module.facts:
        users = lists_by_key((word, unit) for unit in module.units for word in words_of(unit.text)) if units else {}
        for unit in units:
            units += [user for each in unit.names for user in users.pop(each, ())]
        module.facts[key] = set(units)
    return cast("set[Unit]", module.facts[key])


def may_run(statement: Unit, units: Set[Unit]) -> bool:
    """Return whether a statement may run, as its module loads, some of that module's code."""
    if statement.top not in units or not isinstance(statement.node, Definition):
        return statement.top in units
    names = (each.id for each in run_at_once(statement.node) if isinstance(each, ast.Name))
    return any(unit in units for name in names for unit in statement.module.by_name.get(name, ()))
