"""Write comprehensions, conditional expressions and other short forms as the statements that they stand for."""

from __future__ import annotations

import ast
from typing import cast

from mrverify.check.normalize.evaluation import holds, surely_evaluated, way_to
from mrverify.check.normalize.flatten import marks
from mrverify.check.normalize.form import Block, Form, blocks
from mrverify.check.normalize.frames import may_end_iteration
from mrverify.model.syntax import Function, parameters
from mrverify.model.tree import (
    LOAD,
    SCOPES,
    STORE,
    Local,
    Ref,
    assignment,
    builtin,
    children,
    clone,
    constant,
    declared,
    occurrences,
    origin,
    placed,
    read,
    variables,
    walk,
)

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp
_TAKE_FUNCTIONS = {f"builtins.{name}" for name in ("map", "filter", "sorted", "min", "max", "iter")}
_TAKE_FUNCTIONS |= {"functools.reduce", "re.sub", "itertools.groupby", "itertools.takewhile", "itertools.dropwhile"}


def lower(form: Form, function: Function, wanted: tuple[type, ...]) -> None:
    for block in blocks(form.usage, function):
        pending, done = block.statements[::-1], list[ast.stmt]()
        while pending:
            if replacement := _lowered(form, block, pending[-1], wanted):
                pending[-1:] = reversed(replacement)
            else:
                done.append(pending.pop())
        block.statements[:] = done


def _lowered(form: Form, block: Block, statement: ast.stmt, wanted: tuple[type, ...]) -> list[ast.stmt]:
    if isinstance(statement, ast.FunctionDef):
        return _as_lambda(form, statement) if isinstance(statement, wanted) else []
    if found := _one_by_one(form, statement):
        return found
    if ast.Return in wanted and isinstance(statement, ast.Return) and statement.value and _is_bool(statement.value):
        return _as_two_returns(form, statement.value)
    for node in surely_evaluated(statement) if wanted else ():
        if isinstance(node, ast.NamedExpr) and isinstance(node, wanted):
            return _as_assignment(form, statement, node)
        if (
            isinstance(node, ast.Call)
            and ast.GeneratorExp in wanted
            and (found := _consumed(form, block, statement, node))
        ):
            return found
        if isinstance(node, ast.IfExp) and isinstance(node, wanted):
            return _as_if(form, statement, node)
        if isinstance(node, Comprehension) and isinstance(node, wanted) and _keeps_its_variables(block, node):
            return _as_loop(form, statement, node)
    return []


def _as_if(form: Form, statement: ast.stmt, node: ast.IfExp) -> list[ast.stmt]:
    before: list[ast.stmt] = []
    after: list[ast.stmt] = []
    if isinstance(statement, ast.Return | ast.Assign | ast.Expr) and statement.value is node:
        statement.value = constant(None, node)
        branches: list[ast.stmt] = [clone(statement), clone(statement)]
        for branch, value in zip(branches, (node.body, node.orelse), strict=True):
            placed(branch, value).__dict__["value"] = value
    elif hoisted := form.hoist(statement, node):
        before, after = hoisted[0], [statement]
        branches = [assignment(hoisted[1], value, value) for value in (node.body, node.orelse)]
    else:
        return []
    form.note("control-flow", "a conditional expression", node)
    return [*before, placed(ast.If(node.test, branches[:1], branches[1:]), node), *after]


def _calls(node: ast.AST, *builtins: str) -> bool:
    func = node.func if isinstance(node, ast.Call) else None
    return isinstance(func, Ref) and func.reference.binding.name in [f"builtins.{name}" for name in builtins]


def _is_bool(node: ast.expr) -> bool:
    """Return whether an expression gives `True` or `False` whatever its operands are. `a < b` need not."""
    if isinstance(node, ast.Compare):
        return all(isinstance(each, ast.Is | ast.IsNot | ast.In | ast.NotIn) for each in node.ops)
    if isinstance(node, ast.BoolOp):
        return all(map(_is_bool, node.values))
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return is_negation or _calls(node, "bool", "isinstance", "issubclass", "hasattr", "callable")


def _as_two_returns(form: Form, test: ast.expr) -> list[ast.stmt]:
    if isinstance(test, ast.Call) and _calls(test, "bool") and len(test.args) == 1 and not holds(ast.Starred, test):
        test = test if test.keywords else test.args[0]
    form.note("control-flow", "a test that is returned", test)
    yes, no = (placed(ast.Return(constant(each, test)), test) for each in (True, False))
    return [placed(ast.If(test, [yes], [no]), test)]


def _as_assignment(form: Form, statement: ast.stmt, node: ast.NamedExpr) -> list[ast.stmt]:
    if not (hoisted := form.hoist(statement, node)):
        return []
    before, result = hoisted
    form.note("control-flow", "an assignment expression", node)
    return [*before, assignment(result, node.value, node), assignment(node.target, read(result, node), node), statement]


def _consumed(form: Form, block: Block, statement: ast.stmt, call: ast.Call) -> list[ast.stmt]:
    """Rewrite a call that uses up a generator expression at once, which then is only a loop."""
    source = call.args[0] if len(call.args) == 1 and not call.keywords else None
    if (
        not isinstance(source, ast.GeneratorExp)
        or holds(ast.Await, source)
        or any(each.is_async for each in source.generators)
    ):
        return []
    if may_end_iteration(
        form.usage.mentions, origin(source).unit.module, origin(source).node
    ) or not _keeps_its_variables(block, source):
        return []
    is_joined = getattr(call.func, "attr", "") == "join" and isinstance(getattr(call.func, "value", None), ast.Constant)
    if is_joined or _calls(call, "list", "tuple", "sorted"):
        listed = placed(ast.ListComp(source.elt, source.generators), source)
        way = way_to(statement, call if _calls(call, "list") else source)
        assert way
        way[0].put(listed)
        return _as_loop(form, statement, listed) or [statement]
    if not _calls(call, "any", "all") or len(source.generators) > 1:
        return []
    is_any, loop = _calls(call, "any"), source.generators[0]
    found, missed = constant(is_any, source.elt), constant(not is_any, call)
    test = source.elt if is_any else placed(ast.UnaryOp(ast.Not(), source.elt), source.elt)
    if isinstance(statement, ast.Return) and statement.value is call:
        statement.value, before = missed, list[ast.stmt]()
        hit: list[ast.stmt] = [placed(ast.Return(found), found)]
    elif hoisted := form.hoist(statement, call):
        before = [*hoisted[0], assignment(hoisted[1], missed, call)]
        hit = [assignment(hoisted[1], found, found), placed(ast.Break(), found)]
    else:
        return []
    form.note("control-flow", "a comprehension", source)
    return [*before, *_loops([loop], [placed(ast.If(test, hit, []), test)]), statement]


def _loops(generators: list[ast.comprehension], body: list[ast.stmt]) -> list[ast.stmt]:
    for each in reversed(generators):
        for test in reversed(each.ifs):
            body = [placed(ast.If(test, body, []), test)]
        kind = ast.AsyncFor if each.is_async else ast.For
        body = [placed(kind(each.target, each.iter, body, []), each.target)]
    return body


def _keeps_its_variables(block: Block, node: Comprehension | ast.GeneratorExp) -> bool:
    """Return whether no run of a comprehension could tell that its variables are those of the function."""
    unset = {var.local for each in node.generators for var in variables(each.target) if isinstance(var.ctx, ast.Store)}
    reads = [var for var in variables(node) if var.local in unset and isinstance(var.ctx, ast.Load)]
    has_closure = holds((*SCOPES, ast.GeneratorExp), *children(node))
    return all(var.is_bound for var in reads) and not (has_closure and block.in_loop)


def _as_loop(form: Form, statement: ast.stmt, node: Comprehension) -> list[ast.stmt]:
    unpacks = node.value is None if isinstance(node, ast.DictComp) else isinstance(node.elt, ast.Starred)
    if unpacks or not (hoisted := form.hoist(statement, node)):
        return []
    before, result = hoisted
    empty: ast.expr
    body: list[ast.stmt]
    if isinstance(node, ast.DictComp):
        # A comprehension works out the key first, and an assignment the value.
        key = Local("", is_passed=True)
        item = placed(ast.Subscript(read(result, node.key), read(key, node.key), STORE), node.key)
        empty, body = ast.Dict([], []), [assignment(key, node.key, node.key), assignment(item, node.value, node.key)]
    else:
        name = "append" if isinstance(node, ast.ListComp) else "add"
        method = placed(ast.Attribute(read(result, node.elt), name, LOAD), origin(node.elt)._replace(node=node))
        call = placed(ast.Call(method, [node.elt], []), node.elt)
        empty = ast.List([], LOAD) if isinstance(node, ast.ListComp) else ast.Call(builtin("set", node), [], [])
        body = [placed(ast.Expr(call), call)]
    form.note("control-flow", "a comprehension", node)
    return [*before, assignment(result, placed(empty, node), node), *_loops(node.generators, body), statement]


def _one_by_one(form: Form, statement: ast.stmt) -> list[ast.stmt]:
    """Turn `a, b = c, d` into four assignments, through two new variables."""
    if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
        return []
    targets, values = statement.targets[0], statement.value
    if not isinstance(targets, ast.Tuple) or not isinstance(values, ast.Tuple) or len(targets.elts) != len(values.elts):
        return []
    if not values.elts or any(isinstance(each, ast.Starred) for each in (*targets.elts, *values.elts)):
        return []
    between = [Local("", is_passed=True) for _ in values.elts]
    form.note("variable", "", statement)
    return [
        *(assignment(local, value, value) for local, value in zip(between, values.elts, strict=True)),
        *(assignment(each, read(local, each), each) for local, each in zip(between, targets.elts, strict=True)),
    ]


def _as_lambda(form: Form, node: ast.FunctionDef) -> list[ast.stmt]:
    name, last = declared(node), node.body[0] if len(node.body) == 1 else None
    if not name or node.decorator_list or not isinstance(last, ast.Return) or not last.value:
        return []
    if node.returns or any(each.annotation for each in parameters(node.args)) or getattr(node, "type_params", None):
        return []
    if not _is_nameless(form, name.local) or len(marks(cast("ast.FunctionDef", origin(node).node))) > 0:
        return []
    form.note("control-flow", "a function for a lambda", node)
    return [assignment(name, placed(ast.Lambda(node.args, last.value), node), node)]


def _is_nameless(form: Form, local: Local) -> bool:
    """Return whether a function is only called, or handed to code of Python's own that never asks for its name."""
    harmless: set[ast.AST] = set()
    for node in walk(form.tree):
        if isinstance(node, ast.Call):
            is_builtin = isinstance(node.func, Ref) and node.func.reference.binding.name in _TAKE_FUNCTIONS
            is_known = is_builtin or getattr(node.func, "attr", "") in ("sort", "sub")
            harmless.update(
                [node.func, *node.args, *(each.value for each in node.keywords)] if is_known else [node.func]
            )
    return all(var in harmless for var in occurrences(local, form.tree) if isinstance(var.ctx, ast.Load))
