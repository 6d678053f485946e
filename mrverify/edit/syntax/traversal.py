"""The nodes below a node of libcst's tree."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import cache
from types import UnionType

import libcst as cst

_PUNCTUATION = ("whitespace", "lines", "par", "bracket", "brace", "comma", "header", "footer", "semicolon", "operator")


@cache
def child_fields(kind: type[cst.CSTNode]) -> list[str]:
    names = [field.name for field in dataclasses.fields(kind)]
    return [name for name in names if not name.endswith(_PUNCTUATION) and not name.startswith(("whitespace", "_"))]


def children(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """Yield the nodes directly below a node, without its whitespace and punctuation."""
    for name in child_fields(type(node)):
        value = getattr(node, name)
        yield from (
            each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, cst.CSTNode)
        )


def descendants(node: cst.CSTNode, *, skip: type | UnionType | tuple[()] = ()) -> Iterator[cst.CSTNode]:
    """Yield a node and all below it. A node of a kind in `skip` is yielded, and not entered."""
    stack = [node]
    while stack:
        yield (each := stack.pop())
        if not isinstance(each, skip):
            stack += reversed(list(children(each)))


def parameters(node: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    found = node.params
    every = [*found.posonly_params, *found.params, found.star_arg, *found.kwonly_params, found.star_kwarg]
    return [parameter for parameter in every if isinstance(parameter, cst.Param)]
