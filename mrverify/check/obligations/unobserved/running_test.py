"""Code that goes by the name of the running test: to find its expected output, or to mark it."""

from __future__ import annotations

import ast
import re

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.pairs import Pair
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, parameters, string

_ASKS_PYTEST = re.compile(rb"request\.(?:node\.(?:name|originalname|nodeid)|function\.__name__)\b")
_ASKS_UNITTEST = re.compile(rb"\._testMethodName\b|self\.id\(\)")
_ASKS_AN_ITEM = re.compile(rb"\.(?:name|originalname|nodeid|keywords)\b")


def reader_of_test_name(context: Context, pair: Pair) -> str:
    """Return what may treat a renamed test in another way."""
    test, program = pair.target, context.target.program
    if not isinstance(test.node, Function) or not (test.name.startswith("test") and pair.base.name.startswith("test")):
        return ""
    for holder in context.target.classes.lineage(class_of(test.parent)) if test.parent else ():
        if (unit := holder.module.by_node.get(holder.node)) and _ASKS_UNITTEST.search(unit.text):
            return f"{unit} reads the name of the running test"
    conftests = filter(program.is_python, context.target.collection.conftests(test.path))
    wanted = {each.arg for each in parameters(test.node.args)}
    for unit in (each for module in (test.module, *map(program.module, conftests)) for each in module.walk()):
        if (unit is test or unit.name in wanted) and _ASKS_PYTEST.search(unit.text):
            return f"{unit} reads the name of the running test"
        if unit.name.startswith("pytest_") and (word := _tells_apart(unit, pair.base.name, test.name)):
            return f"{unit} of {unit.path} looks for {word!r} in the names of tests"
    return ""


def _tells_apart(hook: Unit, old: str, new: str) -> str:
    words = filter(None, map(string, ast.walk(hook.node))) if _ASKS_AN_ITEM.search(hook.text) else ()
    return next((word for word in words if len(word) > 2 and (word in old) != (word in new)), "")
