"""The statement that binds a name such as `TYPE_CHECKING`, found before its module is cut into units."""

from __future__ import annotations

import ast

from mrverify.memo import once
from mrverify.model.source import Source
from mrverify.model.syntax import Definition, last_name, lines_of


@once
def only_binder(source: Source, name: str) -> ast.stmt | None:
    """Return the one top-level statement that binds a name, less its fallbacks."""
    binders = [node for node in source.tree.body if _binds(source, node, name)]
    return _without_fallbacks(binders[0]) if len(binders) == 1 else None


def _without_fallbacks(node: ast.stmt) -> ast.stmt:
    """Return the one statement of a `try` or an `if` whose other branches only assign False, or else the whole."""
    if not isinstance(node, ast.Try | ast.If):
        return node
    blocks = (
        node.body,
        node.orelse,
        getattr(node, "finalbody", []),
        *(each.body for each in getattr(node, "handlers", ())),
    )
    inside = (each for block in blocks for each in block)
    others = [
        each for each in inside if not isinstance(each, ast.Assign) or getattr(each.value, "value", 0) is not False
    ]
    return others[0] if len(others) == 1 else node


def _binds(source: Source, node: ast.stmt, name: str) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return any((alias.asname or alias.name) == name for alias in node.names)
    if isinstance(node, Definition):
        return False
    text = source.between(node.lineno, lines_of(node).stop)
    is_only_tested = isinstance(node, ast.If) and last_name(node.test) == name and text.count(name.encode()) == 1
    is_spelled = name.encode() in text and not is_only_tested
    inner = ast.walk(node) if is_spelled or not (text.isascii() and source.is_utf8) else ()
    return any(isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Store) for n in inner)
