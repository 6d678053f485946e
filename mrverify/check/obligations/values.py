"""Which expressions a variable may get its value from, as far as one file shows. This only ever adds a finding."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.callees import assigned_value
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import Function, defaults_of, dotted, last_name, line_of, lines_of, string

_DEEPEST = 6
_KEEP_ITEMS = {"reversed", "sorted", "list", "tuple", "set", "frozenset", "chain", "filter"}
_Column = tuple[int, ...]  # These indexes lead to a variable in a target such as `name, (old, new)`.


class Values:
    def __init__(self, side: Side, module: Module) -> None:
        self.side, self.module = side, module

    def assigned(self, node: ast.expr, depth: int = 0) -> Iterator[ast.expr]:
        """Yield what this file gives a variable or `self.name`: by assignment, in a loop, or as an argument."""
        module = self.module
        if dotted(node) == "request.param":
            fixtures = (each for outer in module.scopes.ancestors(node) for each in marks(outer, "fixture"))
            tables = (each.value for mark in fixtures for each in mark.keywords if each.arg == "params")
            yield from (item for each in tables for item in self._items(each, (), depth))
        for binder in self._binders(node):
            if isinstance(binder, ast.arg):
                yield from (each for unit in module.by_name.get(binder.arg, ()) for each in results_of(unit))
                yield from self._passed_for(binder)
                yield from (item for each in self._parametrized(binder) for item in self._items(*each, depth))
            elif value := assigned_value(module, binder):
                yield value
            elif isinstance(binder, ast.Name):
                match self._unpacking(binder):
                    case ast.For(iter=table) | ast.comprehension(iter=table), column:
                        yield from self._items(table, column, depth)
                    case ast.Assign(value=row), column:
                        yield from self._cells(row, column, depth)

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
                is_fed = any(dotted(each) == dotted(node) for each in ast.walk(loop.iter))
                return [each for each in binders if is_fed or line_of(each) in lines_of(loop)]
        return binders

    def _unpacking(self, target: ast.AST) -> tuple[ast.AST | None, _Column]:
        """Return the node that binds a target, and the column that it gives it."""
        column: _Column = ()
        while isinstance(outer := self.module.scopes.parent(target), ast.Tuple | ast.List):
            index = [each is target for each in outer.elts].index(True)
            is_after_star = any(isinstance(each, ast.Starred) for each in outer.elts[:index])
            target, column = outer, (index - len(outer.elts) * is_after_star, *column)
        return outer, column

    def _parametrized(self, parameter: ast.arg) -> Iterator[tuple[ast.expr, _Column]]:
        """Yield the tables from which the marks of a test, or of its class, fill a parameter."""
        outers = self.module.scopes.ancestors(parameter)
        for mark in (each for outer in outers for each in marks(outer, "parametrize")):
            given = dict(zip(("argnames", "argvalues"), mark.args, strict=False))
            given |= {each.arg: each.value for each in mark.keywords if each.arg}
            if {"argnames", "argvalues"} <= given.keys():
                if parameter.arg in (names := argnames(given["argnames"])):
                    is_whole = len(names) == 1 and string(given["argnames"])
                    yield given["argvalues"], () if is_whole else (names.index(parameter.arg),)

    def _items(self, table: ast.expr, column: _Column, depth: int, of_values: bool = False) -> Collection[ast.expr]:
        """Return what a loop over a table gives one column. A dictionary gives its keys, or else its values."""
        return _items(self.side, self.module, table, column, depth + 1, of_values) if depth < _DEEPEST else ()

    def find_items(self, table: ast.expr, column: _Column, depth: int, of_values: bool) -> Iterator[ast.expr]:
        rows: Sequence[ast.expr | None] = ()
        tables: Sequence[ast.expr] = ()
        match table, column:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items), _:
                rows, tables = items, [each.value for each in items if isinstance(each, ast.Starred)]
            case ast.Dict(keys, values), _:
                rows = values if of_values else keys
            case ast.DictComp(key, value), _:
                rows = [value if of_values else key]
            case ast.ListComp(row) | ast.SetComp(row) | ast.GeneratorExp(row), _:
                rows = [row]
            case ast.BinOp(left, _, right), _:
                tables = left, right
            case ast.Subscript(whole, ast.Slice()), _:
                tables = [whole]
            case ast.Call(ast.Attribute(owner, "keys" | "values" as view), []), _:
                tables, of_values = [owner], view == "values"
            case ast.Call(ast.Attribute(owner, "items"), []), (index, *rest):
                tables, of_values, column = [owner], index != 0, tuple(rest)
            case ast.Call(ast.Name("enumerate"), [whole, *_]), (1, *rest):
                tables, column = [whole], tuple(rest)
            case ast.Call(ast.Name("zip"), arguments), (index, *rest):
                tables, column = arguments[index:][:1], tuple(rest)
            case ast.Call(function, arguments), _ if last_name(function) in _KEEP_ITEMS:
                tables = arguments
            case ast.Call(function), _:
                tables = [each for unit in self.module.by_name.get(dotted(function), ()) for each in results_of(unit)]
            case _:
                tables = list(self.assigned(table, depth))
                rows = tables if any(map(self._is_starred_parameter, self._binders(table))) else ()
        yield from (cell for row in rows if row for cell in self._cells(row, column, depth))
        yield from (item for each in tables for item in self._items(each, column, depth, of_values))

    def _is_starred_parameter(self, binder: ast.AST) -> bool:
        function = self.module.scopes.parent(binder)
        return isinstance(function, Function) and binder is function.args.vararg

    def _cells(self, row: ast.expr, column: _Column, depth: int) -> Collection[ast.expr]:
        """Return what one row gives a column."""
        if isinstance(row, ast.Call) and last_name(row.func) == "param":
            cells, column = row.args, column or (0,)
        elif not column:
            return [row]
        elif isinstance(row, ast.Tuple | ast.List):
            cells = row.elts
        else:
            rows = self.assigned(row, _DEEPEST) if depth < _DEEPEST else ()
            return [cell for each in rows for cell in self._cells(each, column, _DEEPEST)]
        return [cell for each in cells[column[0] :][:1] for cell in self._cells(each, column[1:], depth)]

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
def _items(
    side: Side, module: Module, table: ast.expr, column: _Column, depth: int, of_values: bool
) -> Collection[ast.expr]:
    return dict.fromkeys(Values(side, module).find_items(table, column, depth, of_values))


def marks(node: ast.AST, name: str) -> Iterator[ast.Call]:
    calls = (each for each in getattr(node, "decorator_list", ()) if isinstance(each, ast.Call))
    return (each for each in calls if last_name(each.func) == name)


def argnames(node: ast.expr) -> list[str]:
    """Return the parameters that the first argument of `parametrize` names."""
    return re.findall(r"\w+", " ".join(filter(None, map(string, ast.walk(node)))))


def results_of(function: Unit) -> Iterator[ast.expr]:
    return (each.value for each in ast.walk(function.node) if isinstance(each, ast.Return | ast.Yield) and each.value)
