"""Put the body of a function in the place of a call. An extraction is checked by undoing it in this way."""

from __future__ import annotations

import ast
from collections.abc import Callable
from itertools import groupby

from mrverify.check.normalize.contexts import wrap
from mrverify.check.normalize.dataflow import Dataflow
from mrverify.check.normalize.evaluation import holds, is_literal, surely_evaluated
from mrverify.check.normalize.flow import leaves
from mrverify.check.normalize.folding import fold_branches
from mrverify.check.normalize.form import Block, Form, blocks
from mrverify.check.normalize.helpers import Call, objections_in_block
from mrverify.check.normalize.returns import (
    Deliver,
    TangledError,
    replace_returns,
    result_of,
    returns_in,
    returns_only_from_this_level,
    run_out,
)
from mrverify.check.normalize.variables import substitute_variables
from mrverify.model.syntax import Function
from mrverify.model.tree import (
    LOAD,
    Local,
    Var,
    assignment,
    children,
    clone,
    constant,
    declared,
    function_around,
    placed,
    read,
    slots,
    variables,
    walk,
)

Finder = Callable[[ast.AST], Call | None]  # Each answer holds a new copy of the function.
_MOST_SITES = 200
_MOST_EXPRESSION_ROUNDS = 8


def inline_calls(form: Form, function: Function, find: Finder, any_body: bool) -> None:
    """Inline one level of calls. The flags of the variables must be fresh.

    Where no statement can go, as in a lambda, only a single `return` is inlined, unless `any_body` is set.
    """
    if len(form.sites) < _MOST_SITES:
        inlined = len(form.sites)
        _inline_expressions(form, function, find, any_body=False)
        for block in list(blocks(form.usage, function)) if len(form.sites) == inlined else ():
            last = block.statements[-1:]
            block.statements[:] = [
                new for old in block.statements for new in _inline_statement(form, block, old, old in last, find)
            ]
        if any_body and len(form.sites) == inlined:
            _inline_expressions(form, function, find, any_body=True)


def _passing(call: Call) -> list[ast.stmt] | None:
    """Return the assignments that give the parameters their values, in the order in which the call finds them."""
    signature, at = call.function.args, call.node
    groups: list[tuple[ast.arg, list[ast.expr | ast.keyword]]]
    groups = [(each, [value for _, value in items]) for each, items in groupby(call.bound.given, lambda item: item[0])]
    if len({each for each, _ in groups}) < len(groups):
        return None  # The keywords for `**` come both before and after a named one.
    groups += [(each, []) for each in (signature.vararg, signature.kwarg) if each and each not in dict(groups)]
    found: list[ast.stmt] = []
    groups += [(each, [default]) for each, default in call.bound.defaults]
    for parameter, values in groups:
        var, copies = declared(parameter), [clone(each) for each in values]
        assert var
        value = _packed(call, var, copies) if parameter in (signature.vararg, signature.kwarg) else copies[0]
        assert isinstance(value, ast.expr)
        var.local.is_passed = True
        found.append(assignment(var.local, value, values[0] if values else at))
    return found


def _packed(call: Call, var: Var, values: list[ast.expr | ast.keyword]) -> ast.expr:
    """Return the value of `*args` or `**kwargs`. The caller's own stands for it, if both only pass theirs on."""
    only = values[0] if len(values) == 1 else None
    is_spread = isinstance(only, ast.Starred) or (isinstance(only, ast.keyword) and only.arg is None)
    source = getattr(only, "value", None)
    if is_spread and isinstance(source, Var) and _is_own_pack(source, isinstance(only, ast.Starred)):
        if isinstance(only, ast.Starred) or _is_only_spread(var.local, call.function):
            return source
    if declared(call.function.args.vararg or call.node) is var:
        return placed(ast.Tuple([each for each in values if isinstance(each, ast.expr)], LOAD), call.node)
    items = [each for each in values if isinstance(each, ast.keyword)]
    keys: list[ast.expr | None] = [constant(each.arg, each) if each.arg else None for each in items]
    return placed(ast.Dict(keys, [each.value for each in items]), call.node)


def _is_own_pack(var: Var, is_tuple: bool) -> bool:
    scope, name = var.local.source or (None, "")
    signature = getattr(scope.node, "args", None) if scope else None
    if not scope or not signature or scope.binders[name] != [signature.vararg if is_tuple else signature.kwarg]:
        return False
    return is_tuple or not var.local.is_captured


def _is_only_spread(local: Local, function: Function) -> bool:
    spread = {each.value for each in walk(*function.body) if isinstance(each, ast.keyword) and each.arg is None}
    return all(var in spread for var in variables(*function.body) if var.local is local)


def _inline_expressions(form: Form, function: Function, find: Finder, any_body: bool) -> None:
    stack: list[ast.AST] = list(function.body)
    while stack:
        node = stack.pop()
        waits = type(node) in (ast.Await, ast.YieldFrom)
        for index, child in enumerate(() if isinstance(node, Function) else children(node)):
            call = None if waits and isinstance(child, ast.Call) else find(child)
            if call and (value := _as_expression(form, call, any_body)):
                slots(node)[index].put(value)
                form.record(call.site)
            elif type(child) is not Var:
                stack.append(child)


def _as_expression(form: Form, call: Call, any_body: bool) -> ast.expr | None:
    """Return one expression that does what a call does, if the function's variables can all be done without."""
    body = call.function.body
    if (
        call.is_generator
        or call.site.is_entered
        or holds(ast.NamedExpr, call.node, *body)
        or not (any_body or _is_one_return(body))
    ):
        return None
    if isinstance(call.node, ast.Await) and not holds(ast.Await, *body):
        return None  # A generator expression would stop being asynchronous.
    if (passing := _passing(call)) is None or holds(ast.Nonlocal, *body):
        return None
    trial, wrapper = Form(form.usage, form.unit, form.tree), function_around([*passing, *body], call.node)
    for _ in range(_MOST_EXPRESSION_ROUNDS):
        changes = trial.changes
        Dataflow(wrapper, form.usage.swallows)
        substitute_variables(trial, wrapper, blocks(form.usage, wrapper), lambda _: True)
        fold_branches(trial, wrapper)
        if trial.changes == changes:
            break
    own = Dataflow(wrapper, form.usage.swallows).own
    value = _value_of(wrapper.body)
    if value is None or any(var.local in own for var in variables(value)):
        return None
    form.unreached += trial.unreached
    return value


def _is_one_return(body: list[ast.stmt]) -> bool:
    return len(body) == 1 and isinstance(body[0], ast.Return)


def _value_of(block: list[ast.stmt]) -> ast.expr | None:
    """Return the result of a block that only chooses what to return."""
    first = block[0] if block else None
    if isinstance(first, ast.Return) and len(block) == 1:
        return result_of(first)
    if isinstance(first, ast.If) and not (first.orelse and block[1:]):
        chosen, other = _value_of(first.body), _value_of(first.orelse or block[1:])
        return placed(ast.IfExp(first.test, chosen, other), first) if chosen and other else None
    return None


def _inline_statement(form: Form, block: Block, statement: ast.stmt, is_last: bool, find: Finder) -> list[ast.stmt]:
    """Return the statements that do what one does, with the first of its calls inlined."""
    waited_for: set[ast.AST] = set()
    for node in surely_evaluated(statement):
        call = None if node in waited_for else find(node)
        if isinstance(node, ast.Await | ast.YieldFrom) and isinstance(node.value, ast.Call):
            waited_for.add(node.value)
        if call:
            _release(form, call.function)
            ends = isinstance(statement, ast.Return) or (is_last and block.falls_to is ast.Return)
            for objection in objections_in_block(form, call, block, ends):
                call.site.object_that(objection)
            if (passing := _passing(call)) is not None:
                if (found := _spliced(form, call, statement, block.falls_to if is_last else None)) is not None:
                    form.record(call.site)
                    body = [each for each in call.function.body if not isinstance(each, ast.Nonlocal)]
                    return [*found[0], *passing, *body, *found[1]]
    return [statement]


def _release(form: Form, function: Function) -> None:
    """Spell out that the variables of a function die as it ends, for those that the other side deletes by hand."""
    stores = {var.local.name: var.local for var in variables(*function.body) if isinstance(var.ctx, ast.Store)}
    if not holds((ast.Return, ast.Nonlocal, ast.Delete), *function.body) and stores.keys() & form.released:
        last = function.body[-1]
        dying = [placed(Var(stores[name], ast.Del()), last) for name in form.released if name in stores]
        function.body += [placed(ast.Delete([var]), last) for var in dying]
        own = Dataflow(function, form.usage.swallows).own
        if not all(var.is_bound and var.local in own and not var.local.is_captured for var in dying):
            del function.body[-len(dying) :]


def _spliced(
    form: Form, call: Call, statement: ast.stmt, falls_to: type[ast.stmt] | None
) -> tuple[list[ast.stmt], list[ast.stmt]] | None:
    """Make the function's body deliver its result, and return the statements that go before it and after it."""
    body = call.function.body
    if call.site.is_entered:
        is_own = isinstance(statement, ast.With | ast.AsyncWith) and statement.items[0].context_expr is call.node
        return (
            ([], [])
            if isinstance(statement, ast.With | ast.AsyncWith) and is_own and wrap(form.usage, call.function, statement)
            else None
        )
    is_whole = getattr(statement, "value", None) is call.node
    if is_whole and isinstance(statement, ast.Return):
        return [], [] if leaves(form.usage, body) else [placed(ast.Return(None), statement)]
    if is_whole and isinstance(statement, ast.Expr):
        if falls_to and (falls_to is ast.Return or returns_only_from_this_level(body)):
            leave = ast.Return(None) if falls_to is ast.Return else ast.Continue()
            last = body[-1:]
            replace_returns(
                body,
                lambda node: [*_discard(result_of(node), node), *[placed(clone(leave), node)] * (node not in last)],
            )
        else:
            _run_out(form, call, _discard)
        return [], []
    if is_whole and (targets := _unpacked(form, statement, body)):
        results = [Local("", is_passed=True) for _ in targets]

        def deliver_each(value: ast.expr, node: ast.AST) -> list[ast.stmt]:
            if not isinstance(value, ast.Tuple):
                raise TangledError
            return [assignment(local, each, each) for local, each in zip(results, value.elts, strict=True)]

        _run_out(form, call, deliver_each)
        return [], [assignment(each, read(local, each), each) for local, each in zip(results, targets, strict=True)]
    if not (hoisted := form.hoist(statement, call.node)):
        return None
    _run_out(form, call, lambda value, node: [assignment(hoisted[1], value, node)])
    return hoisted[0], [statement]


def _run_out(form: Form, call: Call, deliver: Deliver) -> None:
    try:
        run_out(form.usage, call.function.body, deliver, call.function)
    except TangledError:
        call.site.object_that("it returns from a place that no code in the caller could leave in that way")


def _discard(value: ast.expr, node: ast.AST) -> list[ast.stmt]:
    is_idle = is_literal(value) or (isinstance(value, Var) and value.is_bound)
    return [] if is_idle else [placed(ast.Expr(value), node)]


def _unpacked(form: Form, statement: ast.stmt, body: list[ast.stmt]) -> list[ast.expr]:
    """Return the targets of `a, b = f()`, if every path of the function returns as many values."""
    targets = statement.targets[0] if isinstance(statement, ast.Assign) and len(statement.targets) == 1 else None
    if not isinstance(targets, ast.Tuple | ast.List) or not leaves(form.usage, body) or holds(ast.Match, *body):
        return []
    for each in (targets, *(node.value for node in returns_in(body))):
        if each is not targets and not isinstance(each, ast.Tuple):
            return []
        parts = getattr(each, "elts", [])
        if len(parts) != len(targets.elts) or any(isinstance(part, ast.Starred) for part in parts):
            return []
    return targets.elts
