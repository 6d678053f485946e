"""Whether evaluating an annotation, or any other expression that only names a type, can fail or have an effect."""

from __future__ import annotations

import ast
from typing import Any

from mrverify.model.hierarchy import Class, Hierarchy
from mrverify.model.module import Module
from mrverify.model.stdlib import ABSENT, UNKNOWN, resolve
from mrverify.model.syntax import last_name, string

_TYPING = ("typing.", "typing_extensions.")
_SUBSCRIPTED_SINCE_39 = ("builtins.", "collections.", "re.", "queue.", "asyncio.", "os.", "subprocess.", "contextlib.")
_SINCE = {
    8: "Literal Final Protocol TypedDict final",
    9: "Annotated",
    10: "ParamSpec Concatenate TypeAlias TypeGuard",
    11: "Self Never LiteralString Unpack TypeVarTuple Required NotRequired",
    12: "override",
    13: "TypeIs ReadOnly",
}
_DEEPEST_ALIAS = 5


def is_harmless(classes: Hierarchy, module: Module, node: ast.expr | None, depth: int = 0) -> bool:
    """Return whether Python skips an expression, or evaluates it without an error on each version that is supported."""
    if node is None or any(_is_too_new(classes, module, each) for each in ast.walk(node)):
        return node is None
    if module.scopes.places[node].role == "deferred":
        return True
    if isinstance(node, ast.Constant):
        return True
    if isinstance(node, ast.Name | ast.Attribute):
        return _exists(classes, module, node)
    if isinstance(node, ast.BinOp):
        operands = node.left, node.right
        is_union = isinstance(node.op, ast.BitOr) and classes.program.oldest_python(module.path) >= 10
        is_union = is_union and not all(isinstance(each, ast.Constant) for each in operands)
        return is_union and all(is_type(classes, module, each, depth) for each in operands)
    if isinstance(node, ast.Subscript):
        arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
        if not _exists(classes, module, node.value) or not _takes(classes, module, node.value, arguments):
            return False
        parts = [
            inner for each in arguments for inner in (each.elts if isinstance(each, ast.List | ast.Tuple) else [each])
        ]
        if last_name(node.value) == "Literal":
            return all(is_harmless(classes, module, getattr(each, "operand", each), depth) for each in parts)
        return all(_is_argument(classes, module, each, depth) for each in parts)
    return False


def typing_name(classes: Hierarchy, module: Module, node: ast.AST | None) -> str:
    """Return what an expression names in `typing` or its backport, or the empty string."""
    binding = classes.resolver.binding(module, node)
    options = (binding.parts or (binding,)) if binding else ()
    names = {each.short_name if each.kind == "external" and each.name.startswith(_TYPING) else "" for each in options}
    return names.pop() if len(names) == 1 else ""


def _is_too_new(classes: Hierarchy, module: Module, node: ast.AST) -> bool:
    """Return whether a name of `typing` is imported at run time, and an old Python that is supported lacks it."""
    use = classes.resolver.reference(module, node) if isinstance(node, ast.Name) else None
    if use is None or use.typing_only or use.binding.kind != "external" or not use.binding.name.startswith("typing."):
        return False
    oldest = classes.program.oldest_python(module.path)
    return any(minor > oldest and use.binding.short_name in names.split() for minor, names in _SINCE.items())


def _exists(classes: Hierarchy, module: Module, node: ast.expr) -> bool:
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    use = classes.resolver.reference(module, root) if isinstance(root, ast.Name) else None
    binding = classes.resolver.binding(module, node)
    if use is None or binding is None or use.typing_only or binding.kind not in ("definition", "external"):
        return False
    if _is_just_assigned(module, root):
        return False
    if binding.kind == "definition":
        return all(getattr(unit.node, "value", unit) is not None for unit in classes.program.units(binding))
    found = resolve(binding.name)
    # A library cannot be asked. A capitalised attribute of one is taken to be a class that it has.
    return found is not ABSENT and (found is not UNKNOWN or isinstance(node, ast.Name) or last_name(node)[:1].isupper())


def _is_just_assigned(module: Module, name: ast.expr) -> bool:
    """Python stores the value before it evaluates the annotation, so `date: date | None = None` reads None."""
    statement = next((each for each in module.scopes.ancestors(name) if isinstance(each, ast.stmt)), None)
    if not isinstance(statement, ast.AnnAssign) or statement.value is None or statement.annotation is name:
        return False
    return last_name(statement.target) == last_name(name) and module.scopes.places[name].role == "annotation"


def _is_argument(classes: Hierarchy, module: Module, node: ast.expr, depth: int) -> bool:
    if isinstance(node, ast.Constant):
        return node.value in (None, Ellipsis) or (string(node) is not None and node in module.scopes.quoted)
    return is_type(classes, module, node, depth)


def is_type(classes: Hierarchy, module: Module, node: ast.expr, depth: int = 0) -> bool:
    """Return whether an expression gives a type, which a union or a generic of `typing` accepts."""
    if isinstance(node, ast.Constant) or not is_harmless(classes, module, node, depth):
        return getattr(node, "value", node) is None
    if not isinstance(node, ast.Name | ast.Attribute) or classes.named(module, node):
        return True
    binding = classes.resolver.binding(module, node)
    if binding and binding.kind == "external":
        found = resolve(binding.name)
        return (
            binding.name.startswith(_TYPING) or isinstance(found, type) or (found is UNKNOWN and _is_class_name(node))
        )
    units = classes.program.units(binding) if binding and depth < _DEEPEST_ALIAS else []
    value = getattr(units[0].node, "value", None) if len(units) == 1 else None
    if isinstance(value, ast.Call):
        return last_name(value.func) in ("TypeVar", "NewType", "ParamSpec", "namedtuple", "NamedTuple", "TypedDict")
    return value is not None and is_type(classes, units[0].module, value, depth + 1)


def _is_class_name(node: ast.expr) -> bool:
    return last_name(node)[:1].isupper() and not last_name(node).isupper()


def _takes(classes: Hierarchy, module: Module, generic: ast.expr, arguments: list[ast.expr]) -> bool:
    """Return whether something can be subscripted with so many arguments."""
    if holder := classes.named(module, generic):
        return len(arguments) == _count_of_parameters(holder) > 0
    binding = classes.resolver.binding(module, generic)
    if binding is None or binding.kind != "external":
        return False
    is_old = binding.name.startswith(_SUBSCRIPTED_SINCE_39) and classes.program.oldest_python(module.path) >= 9
    if binding.short_name == "Annotated" or not (is_old or binding.name.startswith(_TYPING)):
        return False
    stand_ins = tuple([int] if isinstance(each, ast.List) else ... if _is_ellipsis(each) else int for each in arguments)
    found: Any = resolve(binding.name.replace("typing_extensions.", "typing."))
    if not (isinstance(found, type) or binding.name.startswith(_TYPING)):
        return False
    try:
        found[stand_ins if len(stand_ins) > 1 else stand_ins[0]]
    except TypeError:
        return False
    return True


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is Ellipsis


def _count_of_parameters(holder: Class) -> int:
    for base in holder.node.bases:
        if isinstance(base, ast.Subscript) and last_name(base.value) in ("Generic", "Protocol"):
            return len(getattr(base.slice, "elts", [base.slice]))
    return len(getattr(holder.node, "type_params", ()))
