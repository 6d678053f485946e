"""Find the local variables that edited code reads before anything can have given them a value."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.failure import is_caught
from mrverify.model.module import Module, Unit
from mrverify.model.scopes import Scope
from mrverify.model.syntax import Function, position
from mrverify.results import Severity

_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def unbound_locals(context: Context) -> Iterator[Finding]:
    pairs = (pair for pair, comparison in context.change.comparisons.items() if comparison.differences)
    for unit in (*(pair.target for pair in pairs), *context.change.unpaired(context.target)):
        if found := dict(_read_too_early(unit)):
            pair = context.change.pair_of.get(unit)
            for name in sorted(found.keys() - {name for name, _ in (_read_too_early(pair.base) if pair else ())}):
                severity: Severity = "suspect" if is_caught(unit.module, found[name]) else "breaks"
                message = f"the local variable {name} of {unit} has no value here"
                yield Finding(severity, At(unit.path, found[name].lineno), message, "pass it in, or assign it first")


def _read_too_early(unit: Unit) -> Iterator[tuple[str, ast.Name]]:
    if not isinstance(unit.node, Function):
        return
    module, scope = unit.module, unit.module.scopes.inner[unit.node]
    seen: set[str] = set()
    for node in sorted((each for each in ast.walk(unit.node) if isinstance(each, ast.Name)), key=position):
        is_read = isinstance(node.ctx, ast.Load) or isinstance(module.scopes.parent(node), ast.AugAssign)
        _, where, role = module.scopes.places[node]
        if is_read and where is scope and role == "code" and node.id not in seen:
            seen.add(node.id)
            owner, name = module.scopes.variable(node, node.id)
            if owner is scope and not any(_may_precede(module, scope, each, node) for each in scope.binders[name]):
                yield node.id, node


def _may_precede(module: Module, scope: Scope, binder: ast.AST, read: ast.Name) -> bool:
    """Return whether a binder may run before a read. `x += 1` gives no value where there was none."""
    parent, around = module.scopes.parent(binder), list(module.scopes.ancestors(read))
    if isinstance(parent, ast.AugAssign):
        return False
    if module.scopes.places[binder].scope is not scope or isinstance(parent, ast.NamedExpr):
        return True
    above = list(module.scopes.ancestors(binder))
    if any(isinstance(each, _LOOPS) and each in above for each in around):
        return True
    statement = next(each for each in (binder, *above) if isinstance(each, ast.stmt))
    is_its_value = isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value in (read, *around)
    return position(binder) < position(read) and not is_its_value
