"""Control flow in one form: what follows a guard clause goes into its `else`, and tests are not negated."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from mrverify.check.normalize.evaluation import holds, is_literal
from mrverify.check.normalize.flatten import flatten
from mrverify.check.normalize.flow_graph import is_endless
from mrverify.check.normalize.form import LOOPS, Block, Form, blocks
from mrverify.check.normalize.usage import Usage
from mrverify.model.syntax import Function
from mrverify.model.tokens import Token
from mrverify.model.tree import SCOPES, Local, Ref, Var, assigns, clone, is_none, placed, variables, walk, walk_slots

_OPPOSITES: dict[type, type[ast.cmpop]] = {ast.IsNot: ast.Is, ast.NotIn: ast.In, ast.NotEq: ast.Eq}
_OPPOSITE_ORDERS: dict[type, type[ast.cmpop]] = {ast.GtE: ast.Lt, ast.LtE: ast.Gt}
_SIMPLE = (ast.Return, ast.Raise, ast.Continue, ast.Break, ast.Expr, ast.Assign)
_LONGEST_TWIN = 3
_DEEPEST = 40  # A block with more guard clauses than this keeps the rest of them as they are.


def leaves(usage: Usage, block: list[ast.stmt]) -> bool:
    """Return whether the end of a block is surely never reached."""
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return leaves(usage, last.body) and leaves(usage, last.orelse)
    if isinstance(last, ast.Try):
        return all(leaves(usage, each) for each in (last.orelse or last.body, *(one.body for one in last.handlers)))
    if isinstance(last, ast.With | ast.AsyncWith):
        return leaves(usage, last.body) and not usage.swallows(last)
    if isinstance(last, ast.While) and is_endless(last):
        return not any(isinstance(each, ast.Break) for each in of_this_loop(last.body))
    return isinstance(last, ast.Return | ast.Raise | ast.Break | ast.Continue)


def of_this_loop(block: list[ast.stmt]) -> Iterator[ast.AST]:
    """Yield the statements of a loop's body in which `break` would leave that loop."""
    for node in walk(*block, skip=(*SCOPES, *LOOPS, ast.expr)):
        yield from of_this_loop(node.orelse) if isinstance(node, LOOPS) else [node]


def nest_rest(usage: Usage, block: list[ast.stmt], index: int) -> bool:
    """Move all that follows a statement into the one branch of it that goes on, if it has just one."""
    node, rest = block[index], block[index + 1 :]
    if isinstance(node, ast.If) and leaves(usage, node.body) != leaves(usage, node.orelse):
        branch = node.orelse if leaves(usage, node.body) else node.body
    elif isinstance(node, ast.Try) and not node.finalbody and not leaves(usage, node.orelse or node.body):
        if not all(leaves(usage, each.body) for each in node.handlers):
            return False
        branch = node.orelse
    else:
        return False
    branch += rest
    del block[index + 1 :]
    return bool(rest)


def normalize_flow(form: Form, function: Function) -> None:
    for block in blocks(form.usage, function):
        _nest_guards(form, block.statements)
        _sink_result(form, block)
        _drop_needless_exit(form, block)
    for block in reversed(list(blocks(form.usage, function))):
        for node in block.statements:
            _return_inside_try(form, node)
            if isinstance(node, ast.If):
                _orient(form, node)
    for slot in walk_slots(*function.body, skip=(ast.FunctionDef, ast.AsyncFunctionDef)):
        if isinstance(choice := slot.get(), ast.IfExp):
            choice.test, is_negated = _positive(form, choice.test)
            choice.body, choice.orelse = (choice.orelse, choice.body) if is_negated else (choice.body, choice.orelse)


def _nest_guards(form: Form, block: list[ast.stmt]) -> None:
    if sum(isinstance(node, ast.If) and leaves(form.usage, node.body) for node in block) <= _DEEPEST:
        for index, node in enumerate(block):
            if nest_rest(form.usage, block, index):
                form.note("control-flow", "a guard clause", node)


def _drop_needless_exit(form: Form, block: Block) -> None:
    last = block.statements[-1] if block.statements else None
    if last and type(last) is block.falls_to and is_none(getattr(last, "value", None)):
        form.note("control-flow", "a guard clause", block.statements.pop())


def _sink_result(form: Form, block: Block) -> None:
    """Copy a statement that uses `x` into each branch of the statement before it, where those end by assigning `x`."""
    statements = block.statements
    for index in range(len(statements) - 1, 0, -1):
        before, node = statements[index - 1], statements[index]
        if isinstance(before, ast.If) and isinstance(node, ast.Return | ast.Assign | ast.Expr | ast.Raise):
            used = [var for var in variables(node) if isinstance(var.ctx, ast.Load)] * (not holds(SCOPES, node))
        else:
            value = node.value if isinstance(node, ast.Return) else None
            used = [value] if isinstance(value, Var) and value.is_bound and not value.local.is_captured else []
        ends = _ends(form, before) if used else []
        test = any if isinstance(getattr(node, "value", None), Var) else all
        if ends and any(test(each and assigns(each[-1], var.local) for each in ends) for var in used):
            for end in ends:
                end.append(clone(node, _inner_variables(node)))
            form.note("control-flow", "a result that is used at once", statements.pop(index))


def _inner_variables(node: ast.AST) -> dict[Local, Local]:
    """Return new variables for the comprehensions of a statement, as each copy of it has its own."""
    targets = (each.target for each in walk(node) if isinstance(each, ast.comprehension))
    return {var.local: replace(var.local) for var in variables(*targets) if isinstance(var.ctx, ast.Store)}


def _ends(form: Form, node: ast.stmt) -> list[list[ast.stmt]]:
    """Return the innermost blocks from whose ends control passes straight to the statement after this one."""
    if isinstance(node, ast.If):
        branches = [node.body, node.orelse]
    elif isinstance(node, ast.Try) and not node.finalbody:
        branches = [node.orelse or node.body, *(each.body for each in node.handlers)]
    elif isinstance(node, ast.With | ast.AsyncWith) and form.sites and not form.usage.swallows(node):
        branches = [node.body]
    else:
        return []
    going_on = [each for each in branches if not leaves(form.usage, each)]
    return [end for each in going_on for end in (_inner_ends(form, node, each) or [each])]


def _inner_ends(form: Form, node: ast.stmt, branch: list[ast.stmt]) -> list[list[ast.stmt]]:
    return _ends(form, branch[-1]) if branch and isinstance(branch[-1], ast.If) and isinstance(node, ast.If) else []


def _return_inside_try(form: Form, node: ast.stmt) -> None:
    """Move an `else` that only returns a variable into its `try`, as it cannot raise."""
    if isinstance(node, ast.Try) and len(node.orelse) == 1 and isinstance(last := node.orelse[0], ast.Return):
        if is_literal(last.value) or (isinstance(last.value, Var) and last.value.is_bound):
            if not holds((ast.Return, ast.Break, ast.Continue), *node.body[-1:]):
                node.body.append(node.orelse.pop())
                form.changes += 1


def _orient(form: Form, node: ast.If) -> None:
    """Make a test positive, and join an `if` with the only statement of a branch where their other branches agree."""
    node.test, is_negated = _positive(form, node.test)
    if is_negated:
        node.body, node.orelse = node.orelse, node.body
    for is_outer_negated, (branch, other) in enumerate(((node.body, node.orelse), (node.orelse, node.body))):
        if len(branch) == 1 and isinstance(inner := branch[0], ast.If):
            for is_inner_negated, (kept, twin) in enumerate(((inner.body, inner.orelse), (inner.orelse, inner.body))):
                if kept and _are_twins(other, twin):
                    parts = [
                        *_conjuncts(node.test, bool(is_outer_negated)),
                        *_conjuncts(inner.test, bool(is_inner_negated)),
                    ]
                    node.test, node.body, node.orelse = placed(ast.BoolOp(ast.And(), parts), node.test), kept, other
                    for var in variables(*other):
                        var.is_bound = var.is_settled = False
                    form.note("control-flow", "nested tests", inner)
                    return


def _are_twins(one: list[ast.stmt], other: list[ast.stmt]) -> bool:
    """Return whether two blocks are empty, or are the same few statements with the very same variables."""
    if len(one) != len(other) or len(one) > _LONGEST_TWIN or not all(isinstance(each, _SIMPLE) for each in one):
        return False
    return list(map(_identity, flatten(one))) == list(map(_identity, flatten(other)))


def _identity(token: Token) -> object:
    if token.kind == "reference":
        return token.reference.binding, token.reference.slot
    return token.about if token.kind == "local" else token[:2]


def _conjuncts(test: ast.expr, is_negated: bool) -> list[ast.expr]:
    if is_negated:
        return [placed(ast.UnaryOp(ast.Not(), test), test)]
    return test.values if isinstance(test, ast.BoolOp) else [test]


def _positive(form: Form, test: ast.expr) -> tuple[ast.expr, bool]:
    """Return a test with no `or` and no negation on its outside, and whether it now says the opposite."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner, is_negated = _positive(form, test.operand)
        _note_inversion(form, test)
        return inner, not is_negated
    if isinstance(test, ast.BoolOp):
        is_or, parts = isinstance(test.op, ast.Or), (_positive(form, each) for each in test.values)
        values = [each for part, is_negated in parts for each in _conjuncts(part, is_negated != is_or)]
        return placed(ast.BoolOp(ast.And(), values), test), is_or
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and (opposite := _opposite(form, test)):
        test.ops = [opposite()]
        _note_inversion(form, test)
        return test, True
    return test, False


def _note_inversion(form: Form, test: ast.expr) -> None:
    form.note("control-flow", "an inverted test", test)
    form.changes -= 1  # A negation inside `and` stays, and is met again in the next round.


def _opposite(form: Form, test: ast.Compare) -> type[ast.cmpop] | None:
    """Return the operator that says the opposite. For `<` there is one only among integers, because of NaN and sets."""
    kind, sides = type(test.ops[0]), (test.left, test.comparators[0])
    if kind is ast.NotEq and not all(map(_is_integer, sides)) and form.usage.has_own_inequality:
        return None
    return _OPPOSITES.get(kind) or (_OPPOSITE_ORDERS.get(kind) if all(map(_is_integer, sides)) else None)


def _is_integer(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, Ref) and node.func.reference.binding.name in ("builtins.len", "builtins.int")
    return isinstance(node, ast.Constant) and type(node.value) is int
