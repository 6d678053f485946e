"""Which names the `__getattr__` of a module may serve."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from mrverify.model.module import Module, Unit
from mrverify.model.syntax import dotted, last_name, string

_READS_ONLY = ("get", "keys", "values", "items")


def may_serve(module: Module, name: str) -> bool:
    """Return whether a module has a `__getattr__` that is not sure to raise for this name."""
    binders = module.binders.get("__getattr__", [])
    function = binders[0].node if len(binders) == 1 and isinstance(binders[0], Unit) else None
    if not isinstance(function, ast.FunctionDef) or function.decorator_list:
        return bool(binders)
    parameters = [*function.args.posonlyargs, *function.args.args]
    if not parameters or len(module.scopes.inner[function].binders[parameters[0].arg]) > 1:
        return True
    return _Call(module, parameters[0].arg, name).endings(function.body) != {"raise"}


class _Call:
    """One call of `__getattr__`, followed as far as literals decide its branches."""

    def __init__(self, module: Module, parameter: str, name: str) -> None:
        self.module, self.parameter, self.name = module, parameter, name
        self.empty: set[str] = set()  # These variables hold None.

    def endings(self, block: Sequence[ast.stmt]) -> set[str]:
        """Return the ways in which a block may end: "raise", "return", or "next" if it runs to its end."""
        found: set[str] = set()
        for statement in block:
            found = (found - {"next"}) | self._statement(statement)
            if "next" not in found:
                return found
        return found | {"next"}

    def _statement(self, node: ast.stmt) -> set[str]:
        if isinstance(node, ast.If):
            truth = self._truth(node.test)
            blocks = [block for block, taken in ((node.body, True), (node.orelse, False)) if truth in (taken, None)]
            return {ending for block in blocks for ending in self.endings(block)}
        if isinstance(node, ast.Try) and not node.finalbody:
            handled = {ending for handler in node.handlers for ending in self.endings(handler.body)}
            return self.endings([*node.body, *node.orelse]) | handled
        value = getattr(node, "value", None)
        if isinstance(node, ast.Raise) or self._misses(value):
            return {"raise"}
        if isinstance(node, ast.Assign) and self._is_empty(node.value):
            self.empty.update(each.id for each in node.targets if isinstance(each, ast.Name) and self._is_once(each))
        return {"next", "return"} if any(isinstance(each, ast.Return) for each in ast.walk(node)) else {"next"}

    def _truth(self, test: ast.expr) -> bool | None:
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return None if (inner := self._truth(test.operand)) is None else not inner
        if isinstance(test, ast.BoolOp):
            truths, decisive = {self._truth(each) for each in test.values}, isinstance(test.op, ast.Or)
            return decisive if decisive in truths else None if None in truths else not decisive
        if not isinstance(test, ast.Compare) or len(test.ops) > 1:
            return False if self._is_empty(test) else None
        operator, other = test.ops[0], test.comparators[0]
        if isinstance(operator, ast.Is | ast.IsNot) and ast.unparse(other) == "None" and self._is_empty(test.left):
            return isinstance(operator, ast.Is)
        if dotted(test.left) != self.parameter:
            return None
        if isinstance(operator, ast.Eq | ast.NotEq) and string(other) is not None:
            return (string(other) == self.name) == isinstance(operator, ast.Eq)
        if isinstance(operator, ast.In | ast.NotIn) and self._lacks(other):
            return isinstance(operator, ast.NotIn)
        return None

    def _misses(self, node: ast.expr | None) -> bool:
        """Return whether this is `TABLE[name]` for a table that lacks the name."""
        return isinstance(node, ast.Subscript) and dotted(node.slice) == self.parameter and self._lacks(node.value)

    def _is_empty(self, node: ast.expr) -> bool:
        """Return whether this is `TABLE.get(name)` for a table that lacks the name, or a variable that holds that."""
        if isinstance(node, ast.NamedExpr):
            return self._is_empty(node.value)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get":
            return [*map(dotted, node.args)] == [self.parameter] and self._lacks(node.func.value)
        return dotted(node) in self.empty

    def _is_once(self, node: ast.Name) -> bool:
        scope, name = self.module.scopes.variable(node, node.id)
        return len(scope.binders.get(name, ())) == 1

    def _lacks(self, node: ast.expr | None) -> bool:
        """Return whether a collection of strings is written out in this module, and the name is not among them."""
        if isinstance(node, ast.Name) and self._is_once(node) and self._is_only_read(node.id):
            node = next((getattr(unit.node, "value", None) for unit in self.module.by_name.get(node.id, ())), None)
        if isinstance(node, ast.Call) and last_name(node.func) in ("frozenset", "set") and len(node.args) == 1:
            node = node.args[0]
        items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", None)
        return items is not None and all(string(item) not in (None, self.name) for item in items)

    def _is_only_read(self, variable: str) -> bool:
        for use in self.module.scopes.names(variable):
            outer = self.module.scopes.parent(use)
            if isinstance(outer, ast.Attribute) and outer.attr not in _READS_ONLY:
                return False
            if isinstance(outer, ast.Subscript) and not isinstance(outer.ctx, ast.Load):
                return False
        return True
