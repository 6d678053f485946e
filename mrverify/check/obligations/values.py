"""Which expressions a variable may get its value from, as far as one file shows. This only ever adds a finding."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.callees import arguments_of, assigned_value
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import Function, defaults_of, dotted, last_name, line_of, lines_of, string

_DEEPEST = 3
_KEEP_ITEMS = {"enumerate", "zip", "reversed", "sorted", "list", "tuple", "set", "frozenset", "chain", "param"}


class Values:
    def __init__(self, side: Side, module: Module) -> None:
        self.side, self.module = side, module

    def assigned(self, node: ast.expr, depth: int = 0) -> Iterator[ast.expr]:
        """Yield what this file gives a variable or `self.name`: by assignment, in a loop, or as an argument."""
        module = self.module
        if dotted(node) == "request.param":
            marks = (each for outer in module.scopes.ancestors(node) for each in _marks(outer, "fixture"))
            tables = (each.value for mark in marks for each in mark.keywords if each.arg == "params")
            yield from (item for each in tables for item in self._items(each, depth))
        for binder in self._binders(node):
            if isinstance(binder, ast.arg):
                yield from (each for unit in module.by_name.get(binder.arg, ()) for each in results_of(unit))
                yield from self._passed_for(binder)
                yield from (item for each in self._parametrized(binder) for item in self._items(each, depth))
            elif value := assigned_value(module, binder):
                yield value
            elif loop := self._loop_of(binder):
                yield from self._items(loop.iter, depth)

    def _binders(self, node: ast.expr) -> list[ast.AST]:
        """Return the nodes that may have bound a variable. Inside a loop over it, those outside the loop have not."""
        module, classes = self.module, self.side.classes
        if isinstance(node, ast.Attribute) and (owner := classes.self_of(module, node.value)):
            return classes.binders(owner, node.attr)
        binders = [binder for home, binder in classes.defined(module, node) if home is module]
        around = [node, *module.scopes.ancestors(node)] if len(binders) > 1 and node in module.scopes.places else []
        for inner, loop in pairwise(around):
            if isinstance(loop, Function | ast.Lambda):
                break
            if isinstance(loop, ast.For) and inner in loop.body and not set(ast.walk(loop.target)).isdisjoint(binders):
                return [each for each in binders if line_of(each) in lines_of(loop)]
        return binders

    def _loop_of(self, binder: ast.AST) -> ast.For | ast.comprehension | None:
        outers = self.module.scopes.ancestors(binder) if isinstance(binder, ast.Name) else ()
        outer = next((each for each in outers if not isinstance(each, ast.Tuple | ast.List)), None)
        return outer if isinstance(outer, ast.For | ast.comprehension) else None

    def _parametrized(self, parameter: ast.arg) -> Iterator[ast.expr]:
        """Yield the tables from which the marks of a test, or of its class, fill a parameter."""
        for mark in (
            each for outer in self.module.scopes.ancestors(parameter) for each in _marks(outer, "parametrize")
        ):
            names, *tables = arguments_of(mark) or [mark]
            if any(parameter.arg in re.findall(r"\w+", string(each) or "") for each in ast.walk(names)):
                yield from tables[:1]

    def _items(self, table: ast.expr, depth: int) -> list[ast.expr]:
        return _items(self.side, self.module, table, depth) if depth < _DEEPEST else []

    def _passed_for(self, parameter: ast.arg) -> Iterator[ast.expr]:
        """Yield the arguments that this file's calls of a function may pass for a parameter, and its default."""
        scopes = self.module.scopes
        function = scopes.parent(parameter)
        if isinstance(function, Function | ast.Lambda) and (default := defaults_of(function.args).get(parameter)):
            yield default
        if isinstance(function, Function) and not function.name.startswith("test"):
            for call in (
                each for each in scopes.nodes(ast.Call, function.name) if last_name(each.func) == function.name
            ):
                named = [each for each in function.args.args if each.arg not in ("self", "cls")]
                yield from call.args[len(named) :] if parameter is function.args.vararg else ()
                yield from (value for each, value in zip(named, call.args, strict=False) if each is parameter)
                yield from (each.value for each in call.keywords if each.arg == parameter.arg)


@once
def _items(side: Side, module: Module, table: ast.expr, depth: int) -> list[ast.expr]:
    """Return what a loop over an expression may give. The columns of a table are not told apart."""
    values, found, seen = Values(side, module), [], {table}
    for node in (todo := [table]):  # The list grows.
        parts = _parts(node)
        if parts is None and node is not table:
            found.append(node)
        if parts is None:
            units = module.by_name.get(dotted(node.func), ()) if isinstance(node, ast.Call) else ()
            given = (*values.assigned(node, depth + 1), *(each for unit in units for each in results_of(unit)))
            parts = [each for each in given if _parts(each) is not None or node is table]
        todo += (fresh := [each for each in dict.fromkeys(parts) if each not in seen])
        seen.update(fresh)
    return found


def _parts(node: ast.expr) -> list[ast.expr] | None:
    """Return the items and the tables of which an expression makes a table, or None where it is not seen to."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return items
        case ast.Dict(keys, items):
            return [*filter(None, keys), *items]
        case ast.Starred(item) | ast.ListComp(item) | ast.SetComp(item) | ast.GeneratorExp(item):
            return [item]
        case ast.BinOp(left, ast.Add(), right) if _parts(left) is not None or _parts(right) is not None:
            return [left, right]
        case ast.Call(ast.Attribute(owner, "items" | "keys" | "values"), []):
            return [owner]
        case ast.Call(function, items) if last_name(function) in _KEEP_ITEMS:
            return items
    return None


def _marks(node: ast.AST, name: str) -> Iterator[ast.Call]:
    calls = (each for each in getattr(node, "decorator_list", ()) if isinstance(each, ast.Call))
    return (each for each in calls if last_name(each.func) == name)


def results_of(function: Unit) -> Iterator[ast.expr]:
    return (each.value for each in ast.walk(function.node) if isinstance(each, ast.Return | ast.Yield) and each.value)
