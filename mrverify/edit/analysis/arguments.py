"""Which argument of a call each parameter gets, and which expressions can be evaluated at any time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import libcst as cst

from mrverify.edit.analysis.references import Reference
from mrverify.edit.analysis.resolver import Defined, ValueResolver
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.syntax.traversal import children

Kind = Literal["positional", "either", "star", "keyword", "double star"]
_COMPOSITE = (cst.Tuple, cst.Element, cst.UnaryOperation, cst.BinaryOperation, cst.ConcatenatedString)


class Parameter(NamedTuple):
    name: str
    kind: Kind
    has_default: bool = False


def signature_of(written: cst.Parameters) -> list[Parameter]:
    groups: dict[Kind, Sequence[object]] = {
        "positional": written.posonly_params,
        "either": written.params,
        "star": [written.star_arg],
        "keyword": written.kwonly_params,
        "double star": [written.star_kwarg],
    }
    nodes = [(kind, node) for kind, group in groups.items() for node in group if isinstance(node, cst.Param)]
    return [Parameter(node.name.value, kind, bool(node.default)) for kind, node in nodes]


def by_position(signature: Sequence[Parameter]) -> list[str]:
    return [each.name for each in signature if each.kind in ("positional", "either")]


def bind(signature: Sequence[Parameter], arguments: Sequence[cst.Arg]) -> list[str] | None:
    """Return each argument's parameter, or None if the call does not fit. `*a` gets "*", and `**k` gets "**"."""
    free, kinds = by_position(signature), {each.kind: each.name for each in signature}
    named = {each.name for each in signature if each.kind in ("either", "keyword")}
    found: list[str] = []
    for argument in arguments:
        if argument.star or ("*" in found and not argument.keyword):
            found.append(argument.star or "*")
        elif argument.keyword and argument.keyword.value in named and argument.keyword.value not in found:
            found.append(argument.keyword.value)
        elif free and not argument.keyword:
            found.append(free.pop(0))
        elif rest := kinds.get("double star" if argument.keyword else "star"):
            found.append(rest)
        else:
            return None
    required = {each.name for each in signature if not each.has_default and "star" not in each.kind}
    return found if required.issubset(found) or "*" in found or "**" in found else None


def is_bound(resolver: ValueResolver, function: LexicalScope, reference: Reference) -> bool:
    """Return whether the call of a reference fills the first parameter from its receiver."""
    if not reference.receiver or "staticmethod" in function.decorators:
        return False
    through_class = isinstance(resolver.evaluate(reference.source, reference.receiver), Defined)
    return "classmethod" in function.decorators or not through_class


def require_call(reference: Reference, name: str) -> cst.Call:
    if not reference.call:
        raise Refused(f"{reference.place}: {name} is used here other than by a call; change that with `edit` first")
    return reference.call


def is_constant(node: cst.CSTNode) -> bool:
    """Return whether an expression is made of immutable literals alone."""
    if isinstance(node, cst.Name):
        return node.value in ("None", "True", "False")
    if isinstance(node, _COMPOSITE):
        return all(map(is_constant, children(node)))
    return isinstance(node, cst.BaseNumber | cst.SimpleString | cst.Ellipsis)


def is_steady(source: SourceFile, node: cst.CSTNode) -> bool:
    """Return whether an expression has no effect, and a value that no call can change."""
    if use := source.uses.get(node):
        is_walrus = any(
            isinstance(each, cst.NamedExpr) and source.code(each.target) == use.name
            for each in source.nodes_of(cst.NamedExpr)
        )
        return not is_walrus and all(each.scope is use.owner for each in use.owner.bindings.get(use.name, ()))
    return is_constant(node)
