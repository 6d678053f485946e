"""Whether the code around a node may catch, or avoid, its failure."""

from __future__ import annotations

import ast

from mrverify.model.module import Module
from mrverify.model.syntax import Function, last_name

_PROBES = ("hasattr", "find_spec")  # code that asks first may never get there
_CATCHERS = ("suppress", "raises", "assertRaises")


def is_tried(module: Module, node: ast.AST) -> bool:
    """Return whether a node lies anywhere in a `try` statement that has handlers."""
    return any(getattr(outer, "handlers", ()) for outer in module.scopes.ancestors(node))


def is_caught(module: Module, node: ast.AST) -> bool:
    """If it may be, the program does not fail there, but goes on in another way."""
    for outer in module.scopes.ancestors(node):
        managers = (getattr(item.context_expr, "func", None) for item in getattr(outer, "items", ()))
        if getattr(outer, "handlers", None) or any(last_name(each) in _CATCHERS for each in managers):
            return True
        if isinstance(outer, Function) or outer in module.by_node:
            return any(isinstance(each, ast.Call) and last_name(each.func) in _PROBES for each in ast.walk(outer))
    return False
