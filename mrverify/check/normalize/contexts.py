"""A `contextmanager` function is inlined by putting the body of the `with` statement in the place of its `yield`."""

from __future__ import annotations

import ast

from mrverify.check.normalize.evaluation import holds, is_literal
from mrverify.check.normalize.flow import leaves
from mrverify.check.normalize.usage import Usage
from mrverify.model.syntax import Function
from mrverify.model.tree import SCOPES, Var, assignment, constant, placed, walk

_YIELDS = (ast.Yield, ast.YieldFrom)


def wrap(usage: Usage, manager: Function, statement: ast.With | ast.AsyncWith) -> bool:
    """Rewrite the manager's body in place, if it surely yields just once and then goes on as the `with` would."""
    yields = [each for each in walk(*manager.body, skip=SCOPES) if isinstance(each, _YIELDS)]
    if len(yields) != 1 or not isinstance(yields[0], ast.Yield) or holds(ast.Return, *manager.body):
        return False
    if isinstance(manager, ast.AsyncFunctionDef) != isinstance(statement, ast.AsyncWith) or usage.has_frozen_error:
        return False
    # After a `return` in the `with`, the manager still runs what follows its `yield`. Inlined, that would be skipped.
    may_leave = holds((ast.Return, ast.Break, ast.Continue), *statement.body)
    block, may_swallow, value = manager.body, False, yields[0].value or constant(None, yields[0])
    while True:
        index = next((at for at, each in enumerate(block) if holds(_YIELDS, each)), None)
        if index is None or (may_leave and block[index + 1 :]) or (may_swallow and index):
            return False
        node = block[index]
        if isinstance(node, ast.Expr) and node.value is yields[0]:
            break
        if (
            may_swallow
            or not isinstance(node, ast.Try | ast.With | ast.AsyncWith)
            or (may_leave and isinstance(node, ast.Try) and node.orelse)
        ):
            return False
        may_swallow, block = _may_swallow(usage, node), node.body
    is_idle = is_literal(value) or (isinstance(value, Var) and value.is_bound)
    if may_swallow and not is_idle:
        return False  # An error that is stopped before the `yield` makes the `with` raise another.
    target = statement.items[0].optional_vars
    first = [assignment(target, value, target)] if target else [] if is_idle else [placed(ast.Expr(value), value)]
    block[index : index + 1] = [*first, *statement.body]
    return True


def _may_swallow(usage: Usage, node: ast.Try | ast.With | ast.AsyncWith) -> bool:
    if isinstance(node, ast.Try):
        return not all(leaves(usage, each.body) for each in node.handlers)
    return usage.swallows(node)
