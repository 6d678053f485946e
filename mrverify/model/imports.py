"""Import statements, one record to a name."""

from __future__ import annotations

import ast
from typing import Literal

from mrverify.model.scopes import Scopes, bound_name
from mrverify.model.syntax import Function, lines_of, position

# top: always runs, at import. conditional: at import, inside `if`, `try` or a class. lazy: in a function.
Timing = Literal["top", "conditional", "lazy", "typing"]
Statement = ast.Import | ast.ImportFrom


class Import:
    __slots__ = ("alias", "attribute", "is_lazy", "level", "module", "name", "statement", "timing")

    def __init__(self, statement: Statement, alias: ast.alias, timing: Timing) -> None:
        self.statement, self.alias, self.timing = statement, alias, timing
        self.module = alias.name  # This is as written, without the leading dots.
        self.level, self.attribute = 0, ""  # The attribute is what `from` takes from the module.
        if isinstance(statement, ast.ImportFrom):
            self.module, self.level, self.attribute = statement.module or "", statement.level, alias.name
        self.name = bound_name(alias) or ""  # This is the name that it binds, which is empty for a star.
        self.is_lazy = bool(getattr(statement, "is_lazy", False))  # The keyword stands only outside functions.

    @property
    def at(self) -> tuple[int, int]:
        return self.alias.lineno, self.alias.col_offset

    @property
    def line(self) -> int:
        return self.alias.lineno

    def __str__(self) -> str:
        source = "." * self.level + self.module
        text = f"from {source} import {self.attribute}" if self.attribute else f"import {source}"
        return f"lazy {text}" if self.is_lazy else text


def is_wiring(scopes: Scopes, statement: Statement) -> bool:
    """Whether an import inside a function does no more than give names a meaning.

    Then it can be left out of the function's form, as its names are compared wherever they are used.
    It does more if its failure can be caught, if a name has another binder or no use, or if a use can come first.
    """
    scope = scopes.places[statement].scope
    if scope.kind != "function":
        return False
    for outer in scopes.ancestors(statement):
        if isinstance(outer, Function):
            break
        if isinstance(outer, ast.With | ast.AsyncWith) or hasattr(outer, "handlers"):
            return False
    names = scopes.nodes_within(ast.Name, lines_of(scope.node))
    for alias in statement.names:
        variable = owner, name = scopes.variable(alias, bound_name(alias) or "*")
        binders = owner.binders.get(name, [])
        if owner is not scope or not all(isinstance(binder, ast.alias) for binder in binders):
            return False
        reaches = [_reach(scopes, binder) for binder in binders]
        uses = [
            position(node) for node in names if name.endswith(node.id) and scopes.variable(node, node.id) == variable
        ]
        if not uses or not all(any(start < use and use[0] <= end for start, end in reaches) for use in uses):
            return False
    return True


def _reach(scopes: Scopes, alias: ast.AST) -> tuple[tuple[int, int], int]:
    """From an import to the last line of its block."""
    statement, holder, *_ = scopes.ancestors(alias)
    block = next(value for _, value in ast.iter_fields(holder) if isinstance(value, list) and statement in value)
    return position(alias), lines_of(block[-1])[-1]
