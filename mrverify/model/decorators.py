"""What a decorator, a metaclass or a base class may read from the definition that it is handed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import Literal

from mrverify.model.bindings import Binding
from mrverify.model.classes import Callee, Class, Classes
from mrverify.model.module import Module
from mrverify.model.syntax import Definition, Function, dotted, last_name

Trait = Literal["name", "module", "doc", "signature", "registers"]
_ALL: frozenset[Trait] = frozenset({"name", "module", "doc", "signature", "registers"})
_NONE: frozenset[Trait] = frozenset()

# Libraries' decorators that only wrap or mark.
_INERT = re.compile(
    r"(builtins|abc|typing|typing_extensions|functools|contextlib|dataclasses|enum|attr|attrs|unittest|mock)\.[\w.]+"
    r"|(_?pytest\.(mark\.\w+|fixture|hookimpl)|pytest_asyncio\.fixture|ray\.(remote|method)|triton\.\w+)"
    r"|(torch\.(no_grad|inference_mode|enable_grad|compile|jit\.script)|tenacity\.retry|[\w.]+\.n?jit)"
    r"|(pydantic\.(\w*validator|\w+_serializer)|warnings\.deprecated|hypothesis\.(settings|example))"
)
# These register, but not under the module's name.
_ROUTES = {"command", "callback", "group", "option", "argument", "route", "get", "post", "put", "patch", "delete"}
_ROUTES |= {"websocket", "middleware", "pass_context", "register", "tool"}
_READS: dict[str, Trait] = {"__name__": "name", "__qualname__": "name", "__module__": "module", "__doc__": "doc"}
_READS |= {"getdoc": "doc", "signature": "signature", "__annotations__": "signature", "get_type_hints": "signature"}
_READS |= {"__code__": "signature", "getfullargspec": "signature", "getmodule": "module", "__globals__": "module"}
_HARMLESS_CALLS = {"wraps", "update_wrapper", "partial", "cast", "isinstance", "callable", "super", "type", "len"}
_HARMLESS_CALLS |= {"iscoroutinefunction", "signature", "getattr", "hasattr", "__init_subclass__", "__new__"}
_FACTORIES = ("namedtuple", "NamedTuple", "TypedDict")
_ORM = re.compile(r"(django|sqlalchemy|sqlmodel|celery|peewee|luigi|flask_sqlalchemy)\b")


def traits(classes: Classes, module: Module, node: ast.AST, only: Iterable[ast.expr] | None = None) -> dict[Trait, str]:
    """What is done with a definition as it is made, each with the spelling of what does it.

    `only` narrows this to some decorators, or, if it is empty, to the bases and the metaclass.
    """
    found: dict[Trait, str] = {}
    for decorator in getattr(node, "decorator_list", ()) if only is None else only:
        applied = decorator.func if isinstance(decorator, ast.Call) else decorator
        found |= dict.fromkeys(_of_decorator(classes, module, applied), f"@{dotted(applied) or last_name(applied)}")
    if isinstance(node, ast.ClassDef) and not only:
        holder = Class(module, node)
        for each in classes.lineage(holder):
            if each != holder and (hook := classes.method(each, "__init_subclass__")):
                found |= dict.fromkeys(_of_code(*hook), f"{each.node.name}.__init_subclass__")
            for meta in (keyword.value for keyword in each.node.keywords if keyword.arg == "metaclass"):
                found |= dict.fromkeys(_of_decorator(classes, each.module, meta), f"the metaclass {dotted(meta)}")
        for base in classes.foreign_bases(holder):
            if (
                (base.kind in ("missing", "opaque") and base.short_name not in _FACTORIES)
                or _ORM.match(base.name)
                or _is_declarative(classes, base)
            ):
                found |= dict.fromkeys(_ALL - {"doc", "signature"}, f"the base class {base.name}")
            elif base.name.startswith("pydantic"):
                found |= dict.fromkeys(("doc", "signature"), f"the base class {base.name}")
    return found


def _is_declarative(classes: Classes, base: Binding) -> bool:
    """`Base = declarative_base()`, or `db.Model`: a base class that a call made."""
    units = classes.program.units(base._replace(name=base.name.partition(".")[0]))
    return any(isinstance(getattr(unit.node, "value", None), ast.Call) for unit in units)


def _of_decorator(classes: Classes, module: Module, node: ast.expr) -> frozenset[Trait]:
    if isinstance(node, ast.Attribute) and node.attr in ("setter", "getter", "deleter"):
        return _NONE
    binding = classes.resolver.binding(module, node)
    if binding and _INERT.fullmatch(_as_library(binding.path, binding.name)):
        return _NONE
    if re.match(r"pytest\.(mark\.|fixture|hookimpl)", dotted(node)):
        return _NONE
    callee = classes.callee(module, node)
    if isinstance(callee, Callee | Class):
        return _of_code(callee.module, callee.node)
    for home, binder in classes.defined(module, node):  # needs_gpu = pytest.mark.skipif(...)
        value = getattr(home.scopes.parent(binder), "value", None)
        if isinstance(value, ast.Call) and dotted(value.func).startswith("pytest.mark."):
            return _NONE
    if binding and binding.name.startswith("click."):
        return _ALL - {"module", "registers"}
    return _ALL - {"module"} if last_name(node) in _ROUTES else _ALL


def _as_library(path: str, name: str) -> str:
    """A project's `compat.cached_property` or `typing.final` stands in for the library's."""
    return f"functools.{name}" if path and name in ("cached_property", "final", "override", "overload") else name


def _of_code(module: Module, node: Definition) -> frozenset[Trait]:
    found = {_READS[name] for inner in ast.walk(node) if (name := _read_name(inner)) in _READS}
    if _keeps_its_argument(module, node):
        found.add("registers")  # and then any code of that module may read what was kept
        found |= {_READS[inner.attr] for inner in module.scopes.nodes(ast.Attribute) if inner.attr in _READS}
    return frozenset(found)


def _read_name(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return "" if node.id.startswith("__") else node.id
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else last_name(node)


def _keeps_its_argument(module: Module, node: Definition) -> bool:
    """Whether the code that runs on decorating stores or hands on anything. The wrapper runs later."""
    stack: list[ast.AST] = list(node.body)
    while stack:
        inner = stack.pop()
        if isinstance(inner, Function) and is_wrapper(inner):
            continue
        if isinstance(inner, ast.Global | ast.Nonlocal):
            return True
        if isinstance(inner, ast.Subscript) and isinstance(inner.ctx, ast.Store):
            return True
        if isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store) and not _is_local(module, inner.value):
            return True
        if isinstance(inner, ast.Call) and last_name(inner.func) not in _HARMLESS_CALLS:
            is_argument = isinstance(inner.func, ast.Name) and _is_local(module, inner.func)
            if not is_argument and not isinstance(module.scopes.parent(inner), ast.Raise):
                return True
        stack += ast.iter_child_nodes(inner)
    return False


def is_wrapper(function: Function) -> bool:
    """Of the functions nested in a decorator, the one that stands in for what it decorates."""
    return bool(function.args.vararg or function.decorator_list)


def _is_local(module: Module, node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and module.scopes.variable(node, node.id)[0].kind == "function"
