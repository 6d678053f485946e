"""Walks of a syntax tree that leave unparsed what they have no use for."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Iterator

from mrverify.model.bodies import Body, body_of, header_of
from mrverify.model.syntax import Function, child_fields


def walk_near(node: ast.AST, *words: str) -> Iterator[ast.AST]:
    """Yield what `ast.walk` does, less the bodies of the functions that hold none of these words."""
    return walk_into(node, lambda body: bool(words) and not body.words().isdisjoint(words))


def walk_into(node: ast.AST, is_wanted: Callable[[Body], bool]) -> Iterator[ast.AST]:
    """Yield what `ast.walk` does, less the bodies that are not wanted."""
    queue = deque([node])
    while queue:
        yield (node := queue.popleft())
        if (body := body_of(node)) is None or is_wanted(body):
            queue.extend(ast.iter_child_nodes(node))
        else:
            values = (getattr(node, name, None) for name in node._fields if name != "body")
            listed = (each for value in values for each in (value if isinstance(value, list) else [value]))
            queue.extend(each for each in listed if isinstance(each, ast.AST))


def run_at_once(statement: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement, less contexts, operators and the bodies of the functions that it defines.

    A default that is `None`, a truth value or a number may be left out too.
    """
    stack = [statement]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Function | ast.Lambda):
            stack += getattr(node, "decorator_list", ())
            if not (header := header_of(node)) or header.has_other_default:
                stack += [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        elif type(node) is not ast.Name:
            for name in child_fields(type(node)):
                if type(value := getattr(node, name, None)) is list:
                    stack += filter(None, value)
                elif value is not None:
                    stack.append(value)
