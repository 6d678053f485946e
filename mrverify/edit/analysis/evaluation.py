"""The order in which Python evaluates the parts of an expression."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from mrverify.edit.analysis.arguments import is_steady
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.syntax.traversal import children

_WRAPPERS = (
    *(cst.Arg, cst.Element, cst.DictElement, cst.SubscriptElement, cst.Index, cst.Slice, cst.FormattedStringText),
    *(cst.Tuple, cst.List, cst.Expr, cst.Return, cst.WithItem),
)


def certain_prefix(source: SourceFile, node: cst.CSTNode) -> Iterator[cst.CSTNode | None]:
    """Yield the nodes that are evaluated exactly once, each after its parts. None stands for code that may not be."""
    first = _first_part(node)
    if first is not None:
        yield from certain_prefix(source, first)
        yield None
    elif isinstance(node, cst.Lambda | cst.BaseCompoundStatement):
        yield None
    else:
        for child in [node.value] if isinstance(node, cst.Attribute | cst.Arg) else children(node):
            yield from certain_prefix(source, child)
    yield node


def _first_part(node: cst.CSTNode) -> cst.CSTNode | None:
    """For a node of which only one part is sure to be evaluated first, return that part."""
    if isinstance(node, cst.BooleanOperation):
        return node.left
    if isinstance(node, cst.IfExp | cst.If):
        return node.test
    if isinstance(node, cst.BaseComp):
        return node.for_in.iter
    if isinstance(node, cst.For):
        return node.iter
    if isinstance(node, cst.With):
        return node.items[0].item
    if isinstance(node, cst.Match):
        return node.subject
    if isinstance(node, cst.Assert | cst.Del):
        return cst.Pass()
    if isinstance(node, cst.Comparison) and len(node.comparisons) > 1:
        return node.left
    return node.value if isinstance(node, cst.Assign | cst.AnnAssign | cst.NamedExpr) else None


def come_first(source: SourceFile, root: cst.CSTNode, wanted: list[cst.CSTNode]) -> bool:
    """Return whether these nodes are evaluated once each, in this order, and before anything else with an effect."""
    waiting = list(wanted)
    for node in certain_prefix(source, root):
        if not waiting:
            break
        if node is waiting[0]:
            waiting.pop(0)
        elif (
            node is None
            or node in waiting
            or (not _is_passive(source, node) and waiting[0] not in source.ancestors(node))
        ):
            return False
    return not waiting


def _is_passive(source: SourceFile, node: cst.CSTNode) -> bool:
    """Looking a method up on a variable counts as passive, since methods are not rebound."""
    parent = source.parents.get(node)
    if isinstance(node, cst.Attribute) and isinstance(parent, cst.Call) and parent.func is node:
        return isinstance(node.value, cst.Name | cst.BaseString) or _is_passive(source, node.value)
    if isinstance(node, cst.Attribute) and isinstance(parent, cst.Attribute) and node.attr.value == "path":
        return source.code(node) == "os.path"
    return (isinstance(node, _WRAPPERS) and not getattr(node, "star", "")) or is_steady(source, node)
