"""The order in which Python evaluates the parts of a statement, and which of them can have an effect."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.model.tree import COMPREHENSIONS, SCOPES, Opaque, Ref, Slot, Var, children, slots, walk

_HEADS: dict[type, tuple[str, ...]] = {
    **{ast.Expr: ("value",), ast.Return: ("value",), ast.Raise: ("exc", "cause"), ast.If: ("test",)},
    **{ast.For: ("iter",), ast.AsyncFor: ("iter",), ast.Match: ("subject",), ast.AugAssign: ("target", "value")},
    **{ast.IfExp: ("test",), ast.NamedExpr: ("value",), ast.Lambda: ()},
}
_ACTS = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Starred, Opaque, *COMPREHENSIONS)
_COMPUTES = (
    *(ast.Call, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp, ast.Subscript),
    *(ast.FormattedValue, ast.Set, ast.Dict, ast.AugAssign, ast.If),
)
# These are the commonest nodes whose operands are simply their children.
_ALL_PARTS = {Var, Ref, ast.Constant, ast.Attribute, ast.Call, ast.keyword, ast.Subscript, ast.BinOp, ast.Tuple}
_ONLY_LOOK = {f"builtins.{name}" for name in ("len", "isinstance", "issubclass", "callable", "type", "id")}


class Mark(bytes):
    """The key in `f[mark](...)`, which says which parameter gets each argument. Looking it up stands for nothing."""


def is_marked(node: ast.AST) -> bool:
    return isinstance(node, ast.Subscript) and isinstance(getattr(node.slice, "value", None), Mark)


def operands(node: ast.AST) -> list[Slot]:
    """Return the parts that are evaluated exactly once, in order, before a node does anything of its own."""
    if type(node) in _HEADS:
        return [Slot(node, field) for field in _HEADS[type(node)] if getattr(node, field)]
    if isinstance(node, ast.Assign):
        is_simple = isinstance(node.targets[0], ast.Attribute | ast.Subscript)
        return [Slot(node, "value"), *[Slot(node, "targets", 0)] * is_simple]
    if isinstance(node, ast.With | ast.AsyncWith):
        return [Slot(node.items[0], "context_expr")]
    if isinstance(node, COMPREHENSIONS):
        return [Slot(node.generators[0], "iter")]
    if isinstance(node, ast.BoolOp):
        return [Slot(node, "values", 0)]
    if isinstance(node, ast.Compare):
        return [Slot(node, "left"), Slot(node, "comparators", 0)]
    if isinstance(node, ast.Dict):
        keys = [[Slot(node, "keys", at)] * bool(key) for at, key in enumerate(node.keys)]
        found = [slot for at, key in enumerate(keys) for slot in (*key, Slot(node, "values", at))]
        # What follows a `**` comes after that mapping was read.
        return found[: 2 * node.keys.index(None) + 1] if None in node.keys else found
    return list(slots(node)) if isinstance(node, ast.expr | ast.keyword) else []


def surely_evaluated(root: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that are evaluated exactly once whenever a statement starts and nothing raises."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if type(node) in _ALL_PARTS:
            stack += children(node)[::-1]
        else:
            stack += [slot.get() for slot in reversed(operands(node))]


def way_to(root: ast.AST, wanted: ast.AST) -> tuple[Slot, list[Slot]] | None:
    """Return the slot of a node that is surely evaluated, and those of all that is evaluated before it."""
    found = operands(root)
    for index, slot in enumerate(found):
        if slot.get() is wanted:
            return slot, found[:index]
        if inner := way_to(slot.get(), wanted):
            return inner[0], [*found[:index], *inner[1]]
    return None


def acts(node: ast.AST) -> bool:
    """Return whether a node itself may change anything but a variable. An operator is taken not to."""
    if isinstance(node, ast.Call):
        return not (isinstance(node.func, Ref) and node.func.reference.binding.name in _ONLY_LOOK)
    if isinstance(node, Ref) and node.reference.via and node.reference.via.is_lazy:  # The first read loads a module.
        return True
    if isinstance(node, ast.Compare):  # `in` may drain an iterator.
        return any(isinstance(each, ast.In | ast.NotIn) for each in node.ops)
    if isinstance(node, ast.Dict | ast.keyword):
        return None in node.keys if isinstance(node, ast.Dict) else node.arg is None
    is_store = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and not isinstance(node, Var)
    is_unknown = isinstance(node, ast.expr) and type(node).__name__ in ("TemplateStr", "Interpolation")
    return is_store or is_unknown or isinstance(node, _ACTS)


def computes(node: ast.AST) -> bool:
    """Return whether a node itself may fail or run a special method, as an operator or a subscript may."""
    if isinstance(node, ast.Compare):
        return not all(isinstance(each, ast.Is | ast.IsNot) for each in node.ops)
    return isinstance(node, _COMPUTES) and not is_literal(node) and not is_marked(node)


def is_literal(node: ast.AST | None) -> bool:
    """Return whether an expression is an immutable value that is written out, such as `-1` or `("a", 2 * 60)`."""
    if isinstance(node, ast.Tuple):
        return all(map(is_literal, node.elts))
    return isinstance(node, ast.Constant) or _is_number(node)


def _is_number(node: ast.AST | None) -> bool:
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.USub | ast.UAdd) and _is_number(node.operand)
    if isinstance(node, ast.BinOp):
        right = node.right.value if isinstance(node.right, ast.Constant) else None
        is_small = type(right) is int and 0 < right < 100 and type(getattr(node.left, "value", None)) is int
        is_safe = isinstance(node.op, ast.Add | ast.Sub | ast.Mult) or (isinstance(node.op, ast.Div) and bool(right))
        is_safe = is_safe or (isinstance(node.op, ast.Pow | ast.LShift) and is_small)
        return is_safe and _is_number(node.left) and _is_number(node.right)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def holds(kind: type | tuple[type, ...], *roots: ast.AST) -> bool:
    """Return whether some code holds a node of a kind, outside the functions that it defines."""
    return any(isinstance(node, kind) for node in walk(*roots, skip=SCOPES))
