"""What a decorator, a metaclass or a base class may read from the definition that it is handed."""

from __future__ import annotations

import ast
from collections import abc
from collections.abc import Iterable, Iterator
from typing import Literal

from mrverify.memo import once
from mrverify.model.bindings import Binding
from mrverify.model.callees import Callees, Listed, Method, arguments_of
from mrverify.model.classes import Classes
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.libraries import Facts
from mrverify.model.module import Module
from mrverify.model.syntax import Definition, Function, dotted, last_name

Trait = Literal["name", "module", "doc", "signature", "registers"]
_ALL: frozenset[Trait] = frozenset({"name", "module", "doc", "signature", "registers"})
_READS: dict[str, Trait] = {"__name__": "name", "__qualname__": "name", "__module__": "module", "__doc__": "doc"}
_READS |= {"getdoc": "doc", "signature": "signature", "__annotations__": "signature", "get_type_hints": "signature"}
_READS |= {"get_annotations": "signature", "__annotate__": "signature"}
_READS |= {"__code__": "signature", "getfullargspec": "signature", "getmodule": "module", "__globals__": "module"}
_FACTORIES = ("namedtuple", "NamedTuple", "TypedDict", "with_metaclass")


def traits(classes: Classes, module: Module, node: ast.AST, only: Iterable[ast.expr] | None = None) -> dict[Trait, str]:
    """Return what may be done with a definition as it is made, each with the spelling of what does it.

    `only` narrows this to some decorators, or, if it is empty, to the bases and the metaclass.
    """
    found: dict[Trait, str] = {}
    callees = Callees(classes)
    for decorator in getattr(node, "decorator_list", ()) if only is None else only:
        applied = decorator.func if isinstance(decorator, ast.Call) else decorator
        found |= dict.fromkeys(_of_decorator(callees, module, applied), f"@{dotted(applied) or last_name(applied)}")
    if isinstance(node, ast.ClassDef) and not only:
        holder = Class(module, node)
        for each in classes.lineage(holder):
            if each != holder and (hook := classes.method(each, "__init_subclass__")):
                found |= dict.fromkeys(_of_hook(classes, *hook), f"{each.node.name}.__init_subclass__")
            for meta in (keyword.value for keyword in each.node.keywords if keyword.arg == "metaclass"):
                found |= dict.fromkeys(_of_decorator(callees, each.module, meta), f"the metaclass {dotted(meta)}")
        for base in classes.foreign_bases(holder):
            found |= dict.fromkeys(_of_base(classes, base), f"the base class {base.name}")
    return found


def registering_base(classes: Classes, holder: Class) -> Binding | None:
    """Return an ancestor from outside the repository that may keep a list of its subclasses."""
    return next((base for base in classes.foreign_bases(holder) if "registers" in _of_base(classes, base)), None)


def _of_base(classes: Classes, base: Binding) -> frozenset[Trait]:
    if base.kind == "external":
        facts = classes.libraries.facts(base.name)
        return frozenset() if "decorates" in facts else _listed(facts)
    # A call made such bases as `Base = declarative_base()` and `db.Model`.
    units = classes.program.units(base._replace(name=base.name.partition(".")[0]))
    values = (getattr(unit.node, "value", None) for unit in units)
    makers = [last_name(value.func) for value in values if isinstance(value, ast.Call)]
    makers += [base.short_name] * (base.kind in ("missing", "opaque") and not hasattr(abc, base.short_name))
    return _ALL - {"doc", "signature"} if any(each not in _FACTORIES for each in makers) else frozenset()


def _listed(facts: Facts) -> frozenset[Trait]:
    return frozenset(trait for trait in _ALL if trait in facts)


def is_backport(callees: Callees, module: Module, node: ast.expr) -> bool:
    """Return whether a decorator such as `compat.final` is the library's on some Pythons, and a copy on others."""
    is_known = last_name(node) in ("cached_property", "final", "override", "overload")
    return is_known and isinstance(callees.of(module, node, is_decorator=True), Listed)


def _of_decorator(callees: Callees, module: Module, node: ast.expr) -> frozenset[Trait]:
    target = callees.of(module, node, is_decorator=True)
    if isinstance(target, Listed):
        if "decorates" in target.facts:
            return _listed(target.facts)
        return frozenset() if is_backport(callees, module, node) else _ALL
    code = target.callee if isinstance(target, Method) else target
    return _of_hook(callees.classes, code.module, code.node)


@once
def _of_hook(classes: Classes, module: Module, node: Definition) -> frozenset[Trait]:
    """Thousands of definitions may have one decorator or metaclass, which may call much of the repository."""
    return _of_code(Callees(classes), module, node, set())


def _of_code(callees: Callees, module: Module, node: Definition, seen: set[ast.AST]) -> frozenset[Trait]:
    """Follow the definition into all that the repository's code hands anything to as it decorates."""
    seen.add(node)
    found = {_READS[name] for inner in ast.walk(node) if (name := _read_name(inner)) in _READS}
    for inner in _run_on_decorating(node):
        if isinstance(inner, ast.Call) and arguments_of(inner) and not _is_local(module, inner.func):
            holder = callees.classes.self_of(module, getattr(inner.func, "value", inner.func))
            target = callees.of(
                module, inner.func, holder or (Class(module, node) if isinstance(node, ast.ClassDef) else None)
            )
            code = target.callee if isinstance(target, Method) else target
            if isinstance(code, Callee | Class):
                found |= set() if code.node in seen else _of_code(callees, code.module, code.node, seen)
            elif "decorates" in code.facts:
                found |= _listed(code.facts)
            elif "mutates" in code.facts:
                found.add("registers")
            elif not code.facts and any(_is_local(module, each) for each in arguments_of(inner)):
                found |= set() if "super" in dotted(getattr(getattr(inner.func, "value", 0), "func", None)) else _ALL
        elif isinstance(inner, ast.Global | ast.Nonlocal) or _is_stored_outside(module, inner):
            found.add("registers")
    if "registers" in found:  # Any code of that module may then read what was kept.
        found |= {trait for name, trait in _READS.items() if module.scopes.attributes(name)}
    return frozenset(found)


def _read_name(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return "" if node.id.startswith("__") else node.id
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else last_name(node)


def _run_on_decorating(node: Definition) -> Iterator[ast.AST]:
    """Yield all but the wrapper, which stands in for what is decorated and so runs later, and what only raises."""
    stack: list[ast.AST] = list(node.body)
    while stack:
        inner = stack.pop()
        is_wrapper = isinstance(inner, Function) and (inner.args.vararg or inner.decorator_list)
        if not isinstance(inner, ast.Raise) and not (
            is_wrapper and not (isinstance(node, ast.ClassDef) and inner in node.body)
        ):
            yield inner
            stack += ast.iter_child_nodes(inner)


def _is_stored_outside(module: Module, node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
        return isinstance(node, ast.Subscript) or not _is_local(module, node.value)
    return False


def _is_local(module: Module, node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and module.scopes.variable(node, node.id)[0].kind == "function"
