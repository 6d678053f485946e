"""Objects for which it matters how long a variable holds them."""

from __future__ import annotations

import ast
import re

from mrverify.check.normalize.form import Form
from mrverify.model.classes import Callee, Class, Classes
from mrverify.model.module import Module
from mrverify.model.syntax import last_name
from mrverify.model.tree import origin, written

# What these return stops working, or goes away, once no variable holds it.
_RESOURCES = {"TemporaryDirectory", "NamedTemporaryFile", "TemporaryFile", "SpooledTemporaryFile", "create_task"}
_RESOURCES |= {"ensure_future", "open", "socket", "mmap", "SharedMemory", "PhotoImage", "fdopen"}
_RESOURCES |= {"TextIOWrapper", "BufferedReader", "BufferedWriter", "BufferedRandom"}
_STOPS_EARLY = re.compile(rb"\b(?:break\b|(?:a?next|islice|zip|any|all)\()")
_DEEPEST_FACTORY = 3


def is_resource(form: Form, value: ast.expr) -> bool:
    """Return whether an object may do something, or vanish from a weak reference, as its last variable dies."""
    call = written(value.value if isinstance(value, ast.Await) else value)
    homes = form.unit.module, origin(value).unit.module
    if not isinstance(call, ast.Call):
        return False
    callee = form.usage.classes.callee(homes[1], call.func)
    may_stop_early = any(_STOPS_EARLY.search(unit.text) for unit in (form.unit, origin(value).unit))
    if may_stop_early and isinstance(callee, Callee) and _cleans_up(callee):
        return True
    return _makes_resource(form.usage.classes, homes[1], call, homes, 0)


def _cleans_up(generator: Callee) -> bool:
    """Return whether a function yields inside a block that ends as soon as nothing holds the generator."""
    blocks = (each for each in ast.walk(generator.node) if isinstance(each, ast.Try | ast.With | ast.AsyncWith))
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for block in blocks for node in ast.walk(block))


def _makes_resource(classes: Classes, module: Module, call: ast.Call, near: tuple[Module, ...], depth: int) -> bool:
    callee = classes.callee(module, call.func)
    if isinstance(callee, Class):
        lineage = classes.lineage(callee)
        is_watched = any(b"weakref" in each.source.data for each in (*near, *(one.module for one in lineage)))
        if is_watched or classes.has(callee, "__del__"):
            return True
        callee = classes.method(callee, "__init__")
    if isinstance(callee, Callee):
        kept = (
            getattr(each, "value", None) for each in ast.walk(callee.node) if isinstance(each, ast.Return | ast.Assign)
        )
        calls = (each for each in kept if isinstance(each, ast.Call) and depth < _DEEPEST_FACTORY)
        return any(_makes_resource(classes, callee.module, each, near, depth + 1) for each in calls)
    binding = classes.resolver.binding(module, call.func)
    return (binding.short_name if binding else last_name(call.func)) in _RESOURCES
