"""The few units that may be added or copied without a counterpart of their own."""

from __future__ import annotations

import ast
import re

from mrverify.check.side import Side
from mrverify.model.bindings import Binding
from mrverify.model.module import Unit
from mrverify.model.syntax import dotted, is_constant, is_dunder, is_filler, last_name, string
from mrverify.model.walks import walk_near

_LOGGER_FACTORIES = ("getLogger", "get_logger", "init_logger")


def _call(unit: Unit) -> ast.Call | None:
    value = getattr(unit.node, "value", None)
    return value if unit.kind == "variable" and not unit.parent and isinstance(value, ast.Call) else None


def is_logger(unit: Unit) -> bool:
    """`logger = logging.getLogger(__name__)`."""
    call = _call(unit)
    if call is None or last_name(call.func) not in _LOGGER_FACTORIES:
        return False
    return not call.keywords and [dotted(argument) for argument in call.args] == ["__name__"]


def is_optional_import(unit: Unit) -> bool:
    """A `try` or `if` that only imports, or falls back on names and constants."""
    if unit.parent or not isinstance(unit.node, ast.Try | ast.If):
        return False
    if b"import" not in unit.text:
        return False
    has_import = False
    for node in walk_near(unit.node):
        has_import |= isinstance(node, ast.alias)
        if isinstance(node, ast.Call):
            return False
        if isinstance(node, ast.Assign):
            is_plain = isinstance(node.value, ast.Constant) or dotted(node.value)
            if not is_plain or not all(isinstance(target, ast.Name) for target in node.targets):
                return False
        elif isinstance(node, ast.stmt) and not isinstance(node, ast.Try | ast.If | ast.Import | ast.ImportFrom):
            if not is_filler(node):
                return False
    return has_import


def _is_module_mark(unit: Unit) -> bool:
    """Return whether this is the `pytestmark` of a test file. `fixture-scope` shows that each test keeps its marks."""
    if unit.names != ("pytestmark",) or not re.search(r"(^|/)test_[^/]*$|_test\.py$", unit.path):
        return False
    return all(
        dotted(node.func).startswith("pytest.mark.") for node in ast.walk(unit.node) if isinstance(node, ast.Call)
    )


def is_copyable(unit: Unit) -> bool:
    """Each module can have its own without the copies drifting apart."""
    if unit.parent or not (unit.kind == "statement" or _call(unit) or unit.name == "pytestmark"):
        return False
    if (is_copyable, unit) not in unit.module.facts:
        unit.module.facts[is_copyable, unit] = _is_copyable(unit)
    return bool(unit.module.facts[is_copyable, unit])


def _is_copyable(unit: Unit) -> bool:
    call = _call(unit)
    is_type_variable = call is not None and last_name(call.func) in ("TypeVar", "ParamSpec")
    is_shared_logger = (
        call is not None
        and dotted(call.func) == "logging.getLogger"
        and all(map(string, call.args))
        and not call.keywords
    )
    return (
        is_logger(unit) or is_shared_logger or is_type_variable or is_optional_import(unit) or _is_module_mark(unit)
    ) and all(len(unit.module.binders[name]) == 1 and not unit.module.rebinds(name) for name in unit.names)


def may_be_copy(unit: Unit) -> bool:
    """Return whether a unit is copyable, or is a constant such as `MYPY = False` that its own module reads."""
    value, module = getattr(unit.node, "value", None), unit.module
    if unit.parent or unit.kind != "variable" or len(unit.names) > 1 or not is_constant(value) or is_dunder(unit.name):
        return is_copyable(unit)
    is_read = any(isinstance(each.ctx, ast.Load) for each in module.scopes.names(unit.name))
    is_singleton = isinstance(getattr(value, "value", ""), bool | None)
    is_alone = len(module.binders[unit.name]) == 1 and not module.rebinds(unit.name)
    return is_alone and is_read and (is_singleton or not module.compares_by_identity(unit.name))


def alias_of(side: Side, unit: Unit) -> Binding | None:
    """For `old = new`, what `new` is."""
    node = unit.node
    if not isinstance(node, ast.Assign) or len(node.targets) != 1 or not isinstance(node.targets[0], ast.Name):
        return None
    reference = side.resolver.references(unit.module).get(node.value)
    is_only_binder = len(unit.module.by_name[unit.qualname]) == 1 and not unit.module.rebinds(unit.qualname)
    return reference.binding if reference and is_only_binder and not unit.guarded else None
