"""Import statements, one record to a name."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mrverify.model.scopes import Scopes, bound_name
from mrverify.model.syntax import Function, lines_of, position

# top: always runs, at import. conditional: at import, inside `if`, `try` or a class. lazy: in a function.
Timing = Literal["top", "conditional", "lazy", "typing"]
Statement = ast.Import | ast.ImportFrom


@dataclass(frozen=True, eq=False)
class Import:
    statement: Statement
    alias: ast.alias
    timing: Timing

    @cached_property
    def module(self) -> str:
        """As written, without the leading dots."""
        return self.alias.name if isinstance(self.statement, ast.Import) else self.statement.module or ""

    @cached_property
    def level(self) -> int:
        return self.statement.level if isinstance(self.statement, ast.ImportFrom) else 0

    @cached_property
    def attribute(self) -> str:
        """What `from` takes from the module; empty for a plain `import`."""
        return self.alias.name if isinstance(self.statement, ast.ImportFrom) else ""

    @cached_property
    def name(self) -> str:
        """The name that it binds; empty for a star."""
        return bound_name(self.alias) or ""

    @property
    def line(self) -> int:
        return self.alias.lineno

    @property
    def is_lazy(self) -> bool:
        """Whether it has the `lazy` keyword, which stands only outside functions."""
        return bool(getattr(self.statement, "is_lazy", False))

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
    names = [node for node in ast.walk(scope.node) if type(node) is ast.Name]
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
