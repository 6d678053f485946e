"""Strings that hold the name of a type."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from mrverify.model.syntax import TYPE_GENERICS, dotted, last_name, parse


def is_value(text: ast.AST, ancestors: Iterable[ast.AST]) -> bool:
    """Return whether a string inside an annotation is in `Literal`, in a call, or in the metadata of `Annotated`."""
    inner = below = text
    for outer in ancestors:
        if not isinstance(outer, ast.expr):
            return isinstance(outer, ast.keyword)
        if isinstance(outer, ast.Subscript):
            name = last_name(outer.value)
            is_metadata = isinstance(inner, ast.Tuple) and inner.elts[0] is not below
            if name.endswith("Literal") or (name == "Annotated" and is_metadata):
                return True
        elif not isinstance(outer, ast.Tuple | ast.List | ast.BinOp | ast.Constant):
            return True
        inner, below = outer, inner
    return False


def names_a_type(text: ast.Constant, parent: ast.AST | None, grandparent: ast.AST | None) -> bool:
    """Return whether a string outside an annotation is a forward reference: in `cast`, `TypeVar` or `Optional[...]`."""
    if isinstance(parent, ast.keyword):
        return parent.arg == "bound" and last_name(getattr(grandparent, "func", None)) == "TypeVar"
    if isinstance(parent, ast.Tuple):
        parent = grandparent
    if isinstance(parent, ast.Subscript):
        return last_name(parent.value) in TYPE_GENERICS
    if not isinstance(parent, ast.Call) or parent.args[:1] != [text]:
        return False
    return dotted(parent.func) in ("cast", "typing.cast", "t.cast") and str(text.value)[:1].isalpha()


def parse_annotation(text: str, at: ast.AST) -> ast.expr | None:
    """Return the expression in a string, with every node at the string's position."""
    try:
        tree = parse(text.strip(), "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    nodes = list(ast.walk(tree))
    if not isinstance(tree, ast.Expression) or any(isinstance(node, ast.NamedExpr) for node in nodes):
        return None
    for node in nodes:
        ast.copy_location(node, at)
    return tree.body
