"""Whether an exception raised at a node stays in its function."""

from __future__ import annotations

import ast

from mrverify.model.module import Module
from mrverify.model.syntax import Function, last_name

_CATCHERS = ("suppress", "raises", "assertRaises")


def is_caught(module: Module, node: ast.AST) -> bool:
    """If it may be, the program does not fail there, but goes on in another way."""
    for outer in module.scopes.ancestors(node):
        if isinstance(outer, Function):
            break
        managers = (getattr(item.context_expr, "func", None) for item in getattr(outer, "items", ()))
        if getattr(outer, "handlers", None) or any(last_name(each) in _CATCHERS for each in managers):
            return True
    return False
