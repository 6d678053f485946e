"""Whether a context manager may stop an exception, so that the code after its `with` runs though the body failed."""

from __future__ import annotations

import ast
import re

from mrverify.model.classes import Callee, Class, Classes
from mrverify.model.module import Module
from mrverify.model.syntax import decorated_with, last_name

_SWALLOWS = re.compile(
    r"suppress|raises|exitstack|cancel|move_on|catch|ignore|subtest|nursery|xfail|attempt|retry|swallow", re.IGNORECASE
)
_NEVER_SWALLOWS = re.compile(r"(?:^|_)(?:r?lock|mutex|cond(?:ition)?|sem(?:aphore)?|open)$", re.IGNORECASE)


def may_swallow(classes: Classes, module: Module, manager: ast.expr) -> bool:
    """The repository's managers are judged by their code, and a library's by their names."""
    maker = manager.func if isinstance(manager, ast.Call) else None
    callee = classes.callee(module, maker) if maker else classes.receiver(module, manager)
    if classes.self_of(module, manager):
        return True  # A subclass may have another `__exit__`.
    if isinstance(callee, Class):
        exits = [each for name in ("__exit__", "__aexit__") if (each := classes.method(callee, name))]
        results = (node.value for each in exits for node in ast.walk(each.node) if isinstance(node, ast.Return))
        return not exits or any(each and not _is_false(each) for each in results)
    if isinstance(callee, Callee):
        is_generator = decorated_with(callee.node, "contextmanager", "asynccontextmanager")
        return not is_generator or any(_may_stop(classes, callee.module, node) for node in ast.walk(callee.node))
    binding = classes.resolver.binding(module, maker)
    name = binding.short_name if binding else last_name(maker or manager)
    return bool(_SWALLOWS.search(name)) or not (_NEVER_SWALLOWS.search(name) or (maker and callee == "other"))


def _is_false(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and not value.value


def _may_stop(classes: Classes, module: Module, node: ast.AST) -> bool:
    if isinstance(node, ast.ExceptHandler):
        return not isinstance(node.body[-1], ast.Raise)
    if isinstance(node, ast.withitem):
        maker = getattr(node.context_expr, "func", node.context_expr)
        return isinstance(classes.callee(module, maker), Callee) or may_swallow(classes, module, node.context_expr)
    return isinstance(node, ast.Return)
