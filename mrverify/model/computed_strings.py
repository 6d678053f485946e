"""Which values a computed string may have, as far as the literals in it show."""

from __future__ import annotations

import ast
import re

from mrverify.model.scopes import Scopes
from mrverify.model.syntax import last_name, string

_ANY = ".*"
_PLACEHOLDER = re.compile(r"%[^a-zA-Z]*[a-zA-Z]|\{[^{}]*\}")


def may_equal(scopes: Scopes, node: ast.expr, *texts: str) -> bool:
    """Return whether an expression may give one of these texts."""
    pattern = re.compile(_pattern(scopes, node, depth=0), re.DOTALL)
    return any(map(pattern.fullmatch, texts))


def _pattern(scopes: Scopes, node: ast.AST, depth: int) -> str:
    if (text := string(node)) is not None:
        return re.escape(text)
    if depth > 4:
        return _ANY
    if isinstance(node, ast.JoinedStr):
        return _around([string(each) for each in node.values])
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _pattern(scopes, node.left, depth + 1) + _pattern(scopes, node.right, depth + 1)
    if (template := _template(node)) and "%(" not in template:
        pieces = _PLACEHOLDER.split(template)
        return _around([pieces[0], None, pieces[-1]] if pieces[1:] else pieces)
    values = _values(scopes, node) if isinstance(node, ast.Name) else None
    return f"(?:{'|'.join(_pattern(scopes, each, depth + 1) for each in values)})" if values else _ANY


def _around(pieces: list[str | None]) -> str:
    """Return the pattern of a text of which only the start and the end may be known."""
    return re.escape(pieces[0] or "") + (_ANY + re.escape(pieces[-1] or "") if pieces[1:] else _ANY) if pieces else ""


def _template(node: ast.AST) -> str | None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        return string(node.left)
    is_format = isinstance(node, ast.Call) and last_name(node.func) == "format"
    return string(getattr(getattr(node, "func", None), "value", None)) if is_format else None


def _values(scopes: Scopes, node: ast.Name) -> list[ast.expr] | None:
    """Return the values of a local variable that is bound once, by an assignment or by a loop over a display."""
    scope, name = scopes.variable(node, node.id)
    binders = scope.binders.get(name, []) if scope.kind not in ("module", "class") else []
    statement = scopes.parent(binders[0]) if len(binders) == 1 and isinstance(binders[0], ast.Name) else None
    if isinstance(statement, ast.Assign):
        return [statement.value]
    return getattr(statement.iter, "elts", None) if isinstance(statement, ast.For | ast.comprehension) else None
