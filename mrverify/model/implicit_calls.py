"""The special methods that Python may call on the parts of an expression or a statement, with no call in sight."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.model.syntax import last_name

_TEXT = ("__str__", "__repr__", "__format__", "__fspath__")
_TRUTH = ("__bool__", "__len__")
_ITEMS = ("__iter__", "__next__", "__getitem__", "__len__", "keys")
_ORDER = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__contains__", "__hash__")
_NUMBER = ("__int__", "__float__", "__index__", "__abs__", "__round__", "__neg__", "__invert__")
_BY_FUNCTION = {
    **dict.fromkeys(("str", "repr", "format", "ascii", "Path", "fspath"), _TEXT),
    **dict.fromkeys(("bool", "len"), _TRUTH),
    **dict.fromkeys(("int", "float", "abs", "round", "range"), _NUMBER),
    **dict.fromkeys(("list", "tuple", "set", "frozenset", "dict", "sorted", "sum", "min", "max", "any", "all"), _ITEMS),
    **dict.fromkeys(("iter", "next", "enumerate", "zip", "map", "filter", "join", "extend", "update"), _ITEMS),
    "hash": _ORDER,
}
CALL_IMPLICITLY = {ast.Call, ast.FormattedValue, ast.BinOp, ast.Compare, ast.For, ast.comprehension, ast.Starred}
CALL_IMPLICITLY |= {ast.If, ast.IfExp, ast.While, ast.UnaryOp}


def implicit_calls(node: ast.AST) -> Iterator[tuple[ast.expr, tuple[str, ...]]]:
    """Yield each operand of a node, with the names of the methods that may be called on it."""
    if isinstance(node, ast.Call):
        if names := _BY_FUNCTION.get(last_name(node.func)):
            yield from ((each, names) for each in node.args)
    elif isinstance(node, ast.FormattedValue):
        yield node.value, _TEXT
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        yield from ((each, _TEXT) for each in getattr(node.right, "elts", [node.right]))
    elif isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Is | ast.IsNot):
        yield from ((each, _ORDER) for each in (node.left, *node.comparators))
    elif isinstance(node, ast.For | ast.comprehension):
        yield node.iter, _ITEMS
    elif isinstance(node, ast.Starred):
        yield node.value, _ITEMS
    elif isinstance(node, ast.If | ast.IfExp | ast.While):
        yield node.test, _TRUTH
    elif isinstance(node, ast.UnaryOp):
        yield node.operand, _TRUTH if isinstance(node.op, ast.Not) else _NUMBER
