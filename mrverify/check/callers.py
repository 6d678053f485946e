"""The places in the target that may call a routine, or hand it on to code that does."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.bindings import Binding, definition
from mrverify.model.grouped import Grouped
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import Provider, super_calls
from mrverify.model.module import Module
from mrverify.model.receivers import is_exact_receiver
from mrverify.model.routines import Routine, is_class_receiver
from mrverify.model.subclasses import is_passive
from mrverify.model.summary import Use
from mrverify.model.syntax import is_prose, last_name, string
from mrverify.vcs.snapshot import Needle

_CLASS_OF_INSTANCE = Needle("type", r"\((?!self\))[\w.\[\]]+\)\("), Needle("__class__", r"(?<!self\.__class__)\(")


class Caller(NamedTuple):
    """`node` gives the routine, or may. `is_certain` is false where the code does not show the class of a receiver."""

    module: Module
    node: ast.expr
    is_certain: bool

    @property
    def call(self) -> ast.Call | None:
        outer = self.module.scopes.parent(self.node)
        return outer if isinstance(outer, ast.Call) and outer.func is self.node else None


def callers(side: Side, routine: Routine) -> Iterator[Caller]:
    if routine.holder is None:
        return _of_function(side, routine)
    if routine.node.name == "__init__":
        return _of_constructor(side, routine.holder)
    return _of_method(side, routine, routine.holder)


def _of_function(side: Side, routine: Routine) -> Iterator[Caller]:
    yield from _uses_of_functions(side, routine.node.name).of(definition(routine.module.by_node[routine.node]))


@once
def _uses_of_functions(side: Side, name: str) -> Grouped[Binding, Caller]:
    return Grouped(_as_function(side, *use) for use in _under_any_alias(side, name))


def _under_any_alias(side: Side, spelled: str) -> Iterator[tuple[Module, ast.expr]]:
    names = [spelled]
    for name in names:
        for module in side.index.modules(name, Use.NAME | Use.ATTRIBUTE | Use.IMPORT):
            aliases = (record.name for record in module.imports.values() if record.attribute == name)
            names += [each for each in dict.fromkeys(aliases) if each not in names]
            yield from ((module, node) for node in module.scopes.names(name))
            yield from ((module, node) for node in module.scopes.attributes(name))


def _as_function(side: Side, module: Module, node: ast.expr) -> dict[Binding | None, Caller]:
    found = side.resolver.binding(module, node)
    if found and found.kind != "opaque":
        return {each: Caller(module, node, each is found) for each in side.program.alternatives(found)}
    return {None: Caller(module, node, False)} if found or _may_be_imported(side, module, node) else {}


def _may_be_imported(side: Side, module: Module, node: ast.expr) -> bool:
    """Return whether an import may bind a variable, or the owner of an attribute may be a module."""
    if isinstance(node, ast.Attribute):
        has_class = side.classes.receiver(module, node.value) not in (None, "outside")
        return not has_class and not members_named(side, node.attr)
    return any(isinstance(binder, ast.alias) for _, binder in side.classes.defined(module, node))


@once
def members_named(side: Side, name: str) -> list[tuple[Class, ast.AST]]:
    """Return each class that binds a name in its body or on `self`, with the node that does."""
    found: list[tuple[Class, ast.AST]] = []
    for module in side.index.modules(name, Use.DEFINITION | Use.NAME | Use.ATTRIBUTE_STORE):
        for holder in (Class(module, node) for node in module.scopes.nodes(ast.ClassDef)):
            found += ((holder, node) for node in module.scopes.inner[holder.node].binders.get(name, ()))
        for store in module.scopes.attributes(name):
            if isinstance(store.ctx, ast.Store) and (owner := side.classes.self_of(module, store.value)):
                found.append((owner, store))
    return found


def _of_method(side: Side, routine: Routine, holder: Class) -> Iterator[Caller]:
    name = routine.node.name
    yield from _uses_of_methods(side, name).of(holder)
    for use in holder.module.scopes.names(name):  # The class body may use it by its bare name.
        if holder.module.scopes.variable(use, name)[0].node is holder.node:
            yield Caller(holder.module, use, False)


@once
def _uses_of_methods(side: Side, name: str) -> Grouped[Provider, Caller]:
    return Grouped(
        {provider: Caller(module, node, is_certain) for provider, is_certain in _providers(side, module, node).items()}
        for module in side.index.modules(name, Use.ATTRIBUTE)
        for node in module.scopes.attributes(name)
    )


def reach(side: Side, module: Module, node: ast.Attribute, holder: Class) -> bool | None:
    """Return whether an attribute surely is the member that a class has under its name, or None if it surely is not."""
    providers = _providers(side, module, node)
    return providers.get(holder, providers.get(None))


@once
def _providers(side: Side, module: Module, node: ast.Attribute) -> dict[Provider | None, bool]:
    """Return the classes that may supply an attribute, each with whether it surely does. None stands for any class."""
    classes, owner, name = side.classes, node.value, node.attr
    binding = side.resolver.binding(module, owner)
    if binding and binding.kind in ("module", "external"):
        return {}
    receiver = classes.receiver(module, owner)
    if not is_exact_receiver(classes, module, owner) or receiver in (None, "outside"):
        return {None: False}
    if not isinstance(receiver, Class):
        return {}
    is_super = last_name(getattr(owner, "func", None)) == "super"
    is_fixed = side.callees.instance_of(module, owner, None) is not None
    after = receiver if is_super else None
    options = [receiver] if is_fixed else side.subclasses.family(receiver)
    counts = Counter(provider for each in options for provider in side.members.providers(each, name, after))
    found: dict[Provider | None, bool] = {provider: number == len(options) for provider, number in counts.items()}
    is_proxy = not classes.has(receiver, name) and classes.has(receiver, "__getattr__")
    return found | {None: False} if is_proxy else found


def _sharing_constructor(side: Side, holder: Class) -> list[Class]:
    """Return the classes whose instances this class's `__init__` sets up."""
    return [each for each in side.subclasses.family(holder) if holder in side.members.providers(each, "__init__")]


def _of_constructor(side: Side, holder: Class) -> Iterator[Caller]:
    family, makers = side.subclasses.family(holder), _sharing_constructor(side, holder)
    for made in makers:
        for module, node in side.subclasses.mentions(made):
            outer = module.scopes.parent(node)
            if isinstance(outer, ast.Subscript) and outer.value is node and not is_passive(module, node):
                yield Caller(module, outer, True)
            elif isinstance(outer, ast.Attribute):
                yield from [Caller(module, outer, True)] * (outer.attr in ("__init__", "remote", "options"))
            elif not is_passive(module, node) and not _only_compares(module, node):
                yield Caller(module, node, side.classes.named(module, node) == made)
    for each in dict.fromkeys(one for made in family for one in side.classes.lineage(made)):
        heirs = [made for made in family if each in side.classes.lineage(made)]
        if any(holder in side.members.providers(made, "__init__", each) for made in heirs):
            outers = (each.module.scopes.parent(call) for _, call in super_calls(each))
            yield from (
                Caller(each.module, n, True) for n in outers if isinstance(n, ast.Attribute) and n.attr == "__init__"
            )
        if any(made in makers for made in heirs):
            yield from _own_class(side, each)


def unnamed_makers(side: Side, holder: Class) -> Iterator[Caller]:
    """Yield where code outside a class may get at its constructor through an instance, or among subclasses."""
    makers = _sharing_constructor(side, holder)
    ancestors = {one for made in makers for one in side.classes.lineage(made)[1:]}
    side.index.prepare([*_CLASS_OF_INSTANCE, "__subclasses__"])
    for module in side.index.modules("__subclasses__", Use.ATTRIBUTE) if ancestors else ():
        for call in module.scopes.nodes(ast.Call, "__subclasses__"):
            if isinstance(func := call.func, ast.Attribute) and func.attr == "__subclasses__":
                yield from [Caller(module, call, False)] * (side.classes.receiver(module, func.value) in ancestors)
    for needle in _CLASS_OF_INSTANCE:
        for module in side.index.modules(needle, Use.NAME | Use.ATTRIBUTE):
            for call in module.scopes.nodes(ast.Call, needle.word):
                match call.func:
                    case ast.Call(ast.Name("type"), [instance]) | ast.Attribute(instance, "__class__"):
                        is_own = side.classes.self_of(module, instance)
                        if not is_own and side.classes.receiver(module, instance) in (None, *makers, *ancestors):
                            yield Caller(module, call.func, False)


def _own_class(side: Side, holder: Class) -> Iterator[Caller]:
    """Yield where the methods of a class call or hand on the class of their object, or its `__init__`."""
    module = holder.module
    for node in ast.walk(holder.node):
        if isinstance(node, ast.Attribute) and node.attr == "__init__" and side.classes.self_of(module, node.value):
            yield Caller(module, node, False)
        elif isinstance(node, ast.expr) and is_class_receiver(side.classes, module, node):
            is_used = not isinstance(module.scopes.parent(node), ast.Attribute) and not is_passive(module, node)
            if is_used and not side.classes.named(module, node) and not _only_compares(module, node):
                yield Caller(module, node, False)


def _only_compares(module: Module, node: ast.expr) -> bool:
    outer = module.scopes.parent(node)
    is_inspected = last_name(getattr(outer, "func", None)) in ("__new__", "raises", "getattr", "hasattr", "setattr")
    return is_inspected or isinstance(outer, ast.Compare | ast.MatchClass | ast.FormattedValue)


def strings_naming(side: Side, name: str) -> Iterator[Caller]:
    """Yield the strings by which something of this name may be looked up or patched."""
    for module in side.index.modules(name, Use.STRING_WORD):
        for node in module.scopes.strings(name):
            text, outer = string(node) or "", module.scopes.parent(node)
            is_name = text.replace(":", ".").rpartition(".")[2] == name and " " not in text
            is_inert = node in module.scopes.quoted or reflection.is_listed_in(module.scopes, node, "__all__")
            if is_name and not is_inert and not (outer and is_prose(outer)):
                yield Caller(module, node, False)
