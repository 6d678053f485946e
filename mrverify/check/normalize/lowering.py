"""Write comprehensions, conditional expressions and other short forms as the statements that they stand for."""

from __future__ import annotations

import ast
from typing import cast

from mrverify.check.normalize.evaluation import holds, is_literal, surely_evaluated
from mrverify.check.normalize.flatten import marks
from mrverify.check.normalize.flow import of_this_loop
from mrverify.check.normalize.form import LOOPS, Block, Form, blocks
from mrverify.model.syntax import Function, parameters
from mrverify.model.tree import (
    LOAD,
    SCOPES,
    STORE,
    Local,
    Ref,
    Var,
    assigned,
    assignment,
    builtin,
    clone,
    constant,
    declared,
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
    for node in surely_evaluated(statement) if wanted else ():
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


def _keeps_its_variables(block: Block, node: Comprehension) -> bool:
    """Return whether no run of a comprehension could tell that its variables are those of the function."""
    unset = {var.local for each in node.generators for var in variables(each.target) if isinstance(var.ctx, ast.Store)}
    reads = [var for var in variables(node) if var.local in unset and isinstance(var.ctx, ast.Load)]
    has_closure = holds((*SCOPES, ast.GeneratorExp), node)
    return all(var.is_bound for var in reads) and not (has_closure and block.in_loop)


def _as_loop(form: Form, statement: ast.stmt, node: Comprehension) -> list[ast.stmt]:
    if not (hoisted := form.hoist(statement, node)):
        return []
    before, result = hoisted
    empty: ast.expr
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
        body = [placed(ast.Expr(call), call)]  # type: ignore[list-item]
    nested: list[ast.stmt] = list(body)
    for each in reversed(node.generators):
        for test in reversed(each.ifs):
            nested = [placed(ast.If(test, nested, []), test)]
        kind = ast.AsyncFor if each.is_async else ast.For
        nested = [placed(kind(each.target, each.iter, nested, []), each.target)]
    form.note("control-flow", "a comprehension", node)
    return [*before, assignment(result, placed(empty, node), node), *nested, statement]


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
    return all(var in harmless for var in _mentions(local, form.tree) if isinstance(var.ctx, ast.Load))


def place_defaults(form: Form, function: Function) -> None:
    """Assign a default where it is needed: in the branches that keep it, or before a loop rather than in its `else`."""
    for block in blocks(form.usage, function):
        statements = block.statements
        for index in range(len(statements) - 1, -1, -1) if not block.is_guarded else ():
            node, after, *_ = *statements[index : index + 2], None
            if node and _is_default(node) and isinstance(after, ast.If):
                if _sinks(node, after):
                    _sink(statements.pop(index), after)
                    form.note("control-flow", "a default that is set first", node)
            elif isinstance(node, LOOPS) and len(node.orelse) == 1 and _is_fallback(node, node.orelse[0]):
                statements.insert(index, node.orelse.pop())
                form.note("control-flow", "a default that is set first", statements[index])


def _is_default(node: ast.stmt) -> bool:
    found = assigned(node)
    return bool(found and is_literal(found[1]) and not found[0].is_captured and not found[0].is_volatile)


def _local_of(default: ast.stmt) -> Local:
    return variables(default)[0].local


def _mentions(local: Local, *nodes: ast.AST) -> list[Var]:
    return [var for var in variables(*nodes) if var.local is local]


def _sinks(default: ast.stmt, node: ast.If) -> bool:
    """Return whether an `if` assigns a variable on some of its paths, without ever reading it."""
    local = _local_of(default)
    uses = _mentions(local, node)
    statements = [each for each in walk(node, skip=(ast.expr,)) if isinstance(each, ast.stmt)]
    plain = [each for each in statements if (assigned(each) or [None])[0] is local]
    return (
        bool(uses)
        and len(uses) == len(plain)
        and not holds((ast.Break, ast.Continue), node)
        and _may_keep(local, [node])
    )


def _may_keep(local: Local, block: list[ast.stmt]) -> bool:
    for node in block:
        if (assigned(node) or [None])[0] is local:
            return False
        if isinstance(node, ast.If) and not (_may_keep(local, node.body) or _may_keep(local, node.orelse)):
            return False
    return True


def _sink(default: ast.stmt, node: ast.If) -> None:
    local = _local_of(default)
    for branch in (node.body, node.orelse):
        at = next((index for index, each in enumerate(branch) if _mentions(local, each)), len(branch))
        first = branch[at] if at < len(branch) else None
        if isinstance(first, ast.If):
            _sink(default, first)
        elif first is None and branch and isinstance(branch[-1], ast.Return | ast.Raise):
            continue
        elif first is None or not assigned(first):
            branch.insert(at, clone(default))


def _is_fallback(loop: ast.For | ast.AsyncFor | ast.While, default: ast.stmt) -> bool:
    """Return whether a loop mentions the variable of its `else` only to assign it right before each `break`."""
    if not _is_default(default) or holds((ast.With, ast.AsyncWith), loop):
        return False
    if any(getattr(each, "finalbody", None) for each in walk(loop)):
        return False
    local, inside = _local_of(default), list(of_this_loop(loop.body))
    lists = [loop.body, *(getattr(each, name, []) for each in inside for name in ("body", "orelse"))]
    ends = [each for each in lists if len(each) > 1 and isinstance(each[-1], ast.Break)]
    exits = sum((assigned(each[-2]) or [None])[0] is local for each in ends)
    return exits == sum(isinstance(each, ast.Break) for each in inside) == len(_mentions(local, loop)) - 1
