"""A default that is assigned first and perhaps replaced goes to the paths that keep it."""

from __future__ import annotations

import ast

from mrverify.check.normalize.evaluation import holds, is_literal
from mrverify.check.normalize.flow import of_this_loop
from mrverify.check.normalize.form import LOOPS, Form, blocks
from mrverify.model.syntax import Function
from mrverify.model.tree import Local, assigned, assigns, children, clone, occurrences, variables, walk


def delay_initialisers(form: Form, function: Function) -> None:
    """Move each `count = 0` or `found = []` down to the first statement of its block that mentions the variable."""
    for block in (each for each in blocks(form.usage, function) if not each.is_guarded):
        waiting: dict[Local, ast.stmt] = {}
        done: list[ast.stmt] = []
        for statement in block.statements:
            mentioned = [var.local for var in variables(statement)] if waiting else []
            if waiting and (holds((ast.Break, ast.Continue), statement) or statement is block.statements[-1]):
                mentioned += waiting
            done += [waiting.pop(local) for local in mentioned if local in waiting]
            local, value = assigned(statement) or (None, None)
            is_empty = isinstance(value, ast.List | ast.Dict) and not children(value)
            if local and not (local.is_captured or local.is_volatile) and (is_empty or is_literal(value)):
                waiting[local] = statement
            else:
                done.append(statement)
        done += waiting.values()
        if moved := [one for one, other in zip(block.statements, done, strict=True) if one is not other]:
            block.statements[:] = done
            form.note("control-flow", "a variable that is set later", moved[0])


def place_defaults(form: Form, function: Function) -> None:
    """Move a default into the branches of the next `if` that keep it, or into the `else` of the next loop."""
    for block in (each for each in blocks(form.usage, function) if not each.is_guarded):
        statements = block.statements
        for index in range(len(statements) - 2, -1, -1):
            default, after = statements[index : index + 2]
            local, value = assigned(default) or (None, None)
            if not local or local.is_captured or local.is_volatile or not is_literal(value):
                continue
            if isinstance(after, ast.If) and _only_replaces(local, after):
                _sink(local, default, after)
            elif isinstance(after, LOOPS) and _searches(local, after):
                after.orelse.append(default)
            else:
                continue
            form.note("control-flow", "a default that is set first", statements.pop(index))


def _only_replaces(local: Local, node: ast.If) -> bool:
    """Return whether an `if` assigns a variable on some of its paths, without ever reading it."""
    uses, plain = occurrences(local, node), sum(assigns(each, local) for each in walk(node, skip=(ast.expr,)))
    return 0 < len(uses) == plain and not holds((ast.Break, ast.Continue), node)


def _sink(local: Local, default: ast.stmt, node: ast.If) -> None:
    for branch in (node.body, node.orelse):
        at = next((index for index, each in enumerate(branch) if occurrences(local, each)), len(branch))
        first = branch[at] if at < len(branch) else None
        if isinstance(first, ast.If):
            _sink(local, default, first)
        elif first is None and branch and isinstance(branch[-1], ast.Return | ast.Raise):
            continue
        elif first is None or not assigns(first, local):
            branch.insert(at, clone(default))


def _searches(local: Local, loop: ast.For | ast.AsyncFor | ast.While) -> bool:
    """Return whether a loop mentions a variable only to assign it right before each `break`."""
    if (
        loop.orelse
        or holds((ast.With, ast.AsyncWith), loop)
        or any(getattr(each, "finalbody", ()) for each in walk(loop))
    ):
        return False
    inside = [each for each in of_this_loop(loop.body) if not isinstance(each, ast.expr)]
    lists = [loop.body, *(getattr(each, name, []) for each in inside for name in ("body", "orelse"))]
    exits = sum(assigns(each[-2], local) for each in lists if len(each) > 1 and isinstance(each[-1], ast.Break))
    return 0 < exits == sum(isinstance(each, ast.Break) for each in inside) == len(occurrences(local, loop))
