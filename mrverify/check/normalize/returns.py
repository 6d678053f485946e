"""Turn the `return` statements of an inlined body into assignments, so that it ends by running out."""

from __future__ import annotations

import ast
from collections.abc import Callable

from mrverify.check.normalize.evaluation import holds
from mrverify.check.normalize.flow import leaves, nest_rest, of_this_loop
from mrverify.check.normalize.flow_graph import is_endless
from mrverify.check.normalize.form import LOOPS
from mrverify.check.normalize.usage import Usage
from mrverify.model.syntax import BLOCKS, Definition
from mrverify.model.tree import constant, placed

Deliver = Callable[[ast.expr, ast.AST], list[ast.stmt]]  # This takes a result, and the node that returns it.


class TangledError(Exception):
    """A `return` leaves more than one loop, or skips code that other paths share."""


def replace_returns(block: list[ast.stmt], replace: Callable[[ast.Return], list[ast.stmt]]) -> None:
    done: list[ast.stmt] = []
    for node in block:
        done += replace(node) if isinstance(node, ast.Return) else [node]
        for inner in _blocks_of(node):
            replace_returns(inner, replace)
    block[:] = done


def _blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    if isinstance(node, Definition):
        return []
    clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    own = [getattr(node, name) for name in BLOCKS if name not in ("handlers", "cases") and hasattr(node, name)]
    return [*own, *(each.body for each in clauses)]


def result_of(node: ast.Return) -> ast.expr:
    return node.value or constant(None, node)


def returns_only_from_this_level(block: list[ast.stmt]) -> bool:
    """Return whether no `return` in a block stands inside a loop of it."""
    level = set(of_this_loop(block))
    return all(node in level for node in returns_in(block))


def returns_in(block: list[ast.stmt]) -> list[ast.Return]:
    inner = (found for node in block for each in _blocks_of(node) for found in returns_in(each))
    return [*(node for node in block if isinstance(node, ast.Return)), *inner]


def run_out(usage: Usage, block: list[ast.stmt], deliver: Deliver, end: ast.AST) -> None:
    """Rewrite a block in place, so that each path delivers its result and then reaches the end of the block."""
    index = next((at for at, node in enumerate(block) if holds(ast.Return, node)), None)
    if index is None:
        block += [] if leaves(usage, block) else deliver(constant(None, end), end)
        return
    node = block[index]
    if isinstance(node, LOOPS):
        return _run_out_of_loop(usage, block, index, deliver, end)
    if block[index + 1 :] and not nest_rest(usage, block, index):
        raise TangledError
    if isinstance(node, ast.Return):
        block[index:] = deliver(result_of(node), node)
        return None
    branches = _blocks_of(node)
    if isinstance(node, ast.Try):
        if holds(ast.Return, *node.finalbody) or (node.orelse and holds(ast.Return, *node.body)):
            raise TangledError
        branches = [node.orelse or node.body, *(each.body for each in node.handlers)]
    elif isinstance(node, ast.Match) or (isinstance(node, ast.With | ast.AsyncWith) and usage.swallows(node)):
        last = node.cases[-1] if isinstance(node, ast.Match) else None
        if not (last and isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard):
            if isinstance(node, ast.With | ast.AsyncWith) and deliver(constant(None, end), end):
                raise TangledError  # An exception that is stopped on the way out would have to undo the result.
            block[index:index] = deliver(constant(None, end), end)
    elif not isinstance(node, ast.If | ast.With | ast.AsyncWith):
        raise TangledError
    for branch in branches:
        run_out(usage, branch, deliver, end)
    return None


def _run_out_of_loop(usage: Usage, block: list[ast.stmt], index: int, deliver: Deliver, end: ast.AST) -> None:
    """A `return` becomes `break`, and what followed the loop becomes its `else`."""
    loop = block[index]
    assert isinstance(loop, LOOPS)
    if any(isinstance(each, ast.Break) for each in of_this_loop(loop.body)):
        raise TangledError
    if not returns_only_from_this_level(loop.body):
        raise TangledError
    replace_returns(loop.body, lambda node: [*deliver(result_of(node), node), placed(ast.Break(), node)])
    loop.orelse += block[index + 1 :]
    del block[index + 1 :]
    if not is_endless(loop):
        run_out(usage, loop.orelse, deliver, end)
