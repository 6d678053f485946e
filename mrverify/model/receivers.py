"""Whether the class that was inferred for an expression is shown by the code, and owes nothing to an annotation."""

from __future__ import annotations

import ast

from mrverify.model.callees import assigned_value
from mrverify.model.classes import Classes
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.module import Module
from mrverify.model.syntax import last_name

_DEEPEST = 6


def is_exact_receiver(classes: Classes, module: Module, node: ast.AST, depth: int = 0) -> bool:
    """Return whether an expression is `self`, a class, a new object, or a variable that is given nothing else."""
    if depth > _DEEPEST:
        return False
    if isinstance(node, ast.Call):
        callee = classes.callee(module, node.func)
        if isinstance(callee, Callee) and not callee.node.decorator_list:
            values = [each.value for each in ast.walk(callee.node) if isinstance(each, ast.Return) and each.value]
            return bool(values) and all(_gives(classes, callee.module, each, node, module, depth) for each in values)
        return isinstance(callee, Class) or callee == "other" or last_name(node.func) == "super"
    if not isinstance(node, ast.Name | ast.Attribute):
        return not isinstance(node, ast.Await)
    if classes.self_of(module, node) or classes.named(module, node):
        return True
    binders = classes.defined(module, node)
    if not binders and isinstance(node, ast.Attribute) and (holder := classes.self_of(module, node.value)):
        owners = classes.lineage(holder)
        binders = [(each.module, one) for each in owners for one in classes.binders(each, node.attr)]
    given = [(home, assigned_value(home, binder)) for home, binder in binders]
    return bool(given) and all(value and _gives(classes, home, value, node, module, depth) for home, value in given)


def _gives(classes: Classes, home: Module, value: ast.expr, node: ast.AST, module: Module, depth: int) -> bool:
    """Return whether a value is None, or is shown to be of the class that was inferred for a node."""
    if isinstance(value, ast.Constant) and value.value is None:
        return True
    is_alike = classes.receiver(home, value) == classes.receiver(module, node)
    return is_alike and is_exact_receiver(classes, home, value, depth + 1)
