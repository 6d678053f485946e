"""Make the syntax trees of a very large change take less memory."""

from __future__ import annotations

import ast
from functools import cache

_INSTANCES = 30  # Each new instance of a class gets less spare room than the one before, down to none.


def compact(tree: ast.AST) -> None:
    """Give each node a dictionary of equal content that shares its keys and its line numbers, and is half the size.

    CPython shares keys by itself among the instances of an ordinary class (PEP 412), and not among syntax nodes.
    """
    nodes: list[object] = [tree]
    numbers: dict[int, int] = {}
    for node in nodes:
        if isinstance(node, ast.AST) and (fields := node.__dict__):
            node.__dict__ = shared = _blank(*fields).copy()
            for name, value in fields.items():
                if type(value) is int:
                    value = numbers.setdefault(value, value)
                else:
                    nodes += value if type(value) is list else (value,)
                shared[name] = value


@cache
def _blank(*keys: str) -> dict[str, object]:
    kind = type("Fields", (), {})
    for _ in range(_INSTANCES):
        instance: object = kind()
        for key in keys:
            setattr(instance, key, None)
    return vars(instance)
