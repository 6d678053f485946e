"""Which definition a name or an attribute reaches, and what keeps that from being certain."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from mrverify.check.normalize.form import Wanted
from mrverify.check.normalize.mentions import owner_of, place
from mrverify.check.normalize.methods import class_of
from mrverify.check.normalize.usage import Usage, fills_itself
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.escapes import set_through_keywords
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import is_stub
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import STAND_INS, fills_a_stand_in
from mrverify.model.summary import Use
from mrverify.model.syntax import Function, decorated_with, dotted, is_dunder, is_mangled, last_name, parameters, string
from mrverify.model.tree import Opaque, Ref, origin, written

_TAKE_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")


class Reached(NamedTuple):
    """`receiver` is what a member is looked up on, and `on_class` says that it is a class and not an instance."""

    unit: Unit
    objection: str = ""
    receiver: ast.expr | None = None
    on_class: bool = False
    through: Opaque | None = None  # This is the bare `super()` that gave it.


def reached(usage: Usage, node: ast.AST, wanted: Wanted) -> Reached | None:
    """Return which of some definitions an expression of a resolved tree reads."""
    if not isinstance(getattr(node, "ctx", None), ast.Load):
        return None
    if isinstance(node, Ref):
        units = usage.side.program.units(node.reference.binding)
        if len(units) == 1 and units[0] in wanted and node.reference.role == "code":
            return Reached(units[0], _doubt_about_name(usage, node, units[0]), None, bool(units[0].parent))
    elif isinstance(node, ast.Attribute) and isinstance(spelled := origin(node).node, ast.Attribute):
        if spelled.attr in wanted.member_names and written(node) and (owner := written(node.value)):
            module = origin(node.value).unit.module
            holder = usage.classes.receiver(module, owner)
            if isinstance(owner, ast.Call) and last_name(owner.func) == "super":
                return _through_super(usage, node, owner, wanted)
            if isinstance(holder, Class) and (unit := member(usage, holder, spelled.attr)) and unit in wanted:
                doubt = _doubt_about_member(usage, holder, unit) or _doubt_about_receiver(usage, module, owner, unit)
                return Reached(
                    unit, doubt or _doubt_about_privacy(node, unit), node.value, _is_class(usage, module, owner)
                )
            if (
                (this := usage.classes.self_of(module, owner))
                and (unit := _only_override(usage, this, spelled.attr)) in wanted
                and unit
            ):
                doubt = _doubt_about_replacement(usage, this, unit) or _doubt_about_receiver(usage, module, owner, unit)
                return Reached(
                    unit, doubt or _doubt_about_privacy(node, unit), node.value, _is_class(usage, module, owner)
                )
    return None


def _only_override(usage: Usage, holder: Class, name: str) -> Unit | None:
    """Return the method that fills in a stub, if every class that is used for itself has that same one."""
    declared = member(usage, holder, name)
    family = usage.subclasses.family(holder) if declared and is_stub(declared.node) else []
    found = {member(usage, each, name) for each in family if usage.subclasses.is_used_directly(each)}
    return found.pop() if len(found) == 1 else None


def _through_super(usage: Usage, node: ast.Attribute, call: ast.Call, wanted: Collection[Unit]) -> Reached | None:
    """Return the method that `super()` gives, which must be the same for each class that inherits the call."""
    classes, caller = usage.classes, origin(node.value).unit
    parts = getattr(node.value, "parts", None) or getattr(node.value, "args", [])
    function = caller.module.scopes.places[call].scope.node
    first = parameters(function.args)[:1] if isinstance(function, Function) and function is caller.node else []
    holder = class_of(caller.parent) if caller.parent and first and _is_plain_method(caller) else None
    if holder is None or len(parts) != 2 or len(caller.module.scopes.inner[function].binders[first[0].arg]) > 1:
        return None
    if call.args and (
        classes.named(caller.module, call.args[0]) != holder or not classes.self_of(caller.module, call.args[1])
    ):
        return None
    if (unit := member(usage, holder, node.attr, after=holder)) is None or unit not in wanted:
        return None
    others = (each for each in usage.subclasses.family(holder) if member(usage, each, node.attr, holder) is not unit)
    doubt = next((f"super() gives another {unit.name} to a {each.node.name}" for each in others), "")
    return Reached(
        unit,
        doubt or _doubt_about_replacement(usage, holder, unit, is_super=True) or _doubt_about_privacy(node, unit),
        parts[1],
        through=node.value if isinstance(node.value, Opaque) else None,
    )


def _is_plain_method(unit: Unit) -> bool:
    return not decorated_with(unit.node, "staticmethod", "classmethod") and unit.name not in _TAKE_THE_CLASS


def member(usage: Usage, holder: Class, name: str, after: Class | None = None) -> Unit | None:
    """Return the one statement that gives a class a member, if the lookup ends in the repository."""
    order = usage.classes.mro(holder)
    provider = usage.classes.provider(holder, name, skip=order.index(after) + 1 if after and after in order else 0)
    owner = provider.module.by_node.get(provider.node) if isinstance(provider, Class) else None
    units = owner.module.by_name.get(f"{owner.qualname}.{name}", []) if owner else []
    return units[0] if len(units) == 1 else None


def _doubt_about_name(usage: Usage, node: Ref, unit: Unit) -> str:
    reference, name = node.reference, unit.name
    if reference.typing_only or unit.guarded:
        return "it is there only for type checkers"
    if reference.access or unit.module.rebinds(name) or len(unit.module.binders.get(name, ())) > 1:
        return f"{name} is bound more than once"
    path, via = reference.spelling.split(".")[:-1], reference.via
    if len(path) > 1 and not (via and via.module == ".".join(path)):
        return f"nothing shows that {'.'.join(path)} is loaded"
    for module, store in usage.mentions.stores(name):
        if not isinstance(usage.classes.receiver(module, owner_of(module, store)), Class):
            return f"{place((module, store))} may replace it"
    return _patch(usage, name)


@once
def _patch(usage: Usage, name: str, ending: str = "") -> str:
    for module, text in usage.mentions.strings(name):
        if not (string(text) or "").endswith(ending):
            continue
        if reflection.is_patch_target(module.scopes, text) or reflection.ends_patch_target(module.scopes, text):
            return f"{place((module, text))} may patch it"
    return ""


@once
def _doubt_about_member(usage: Usage, holder: Class, unit: Unit) -> str:
    name = unit.name
    for each in usage.subclasses.family(holder):
        if (found := member(usage, each, name)) is not unit:
            return f"{found or each.node.name} overrides it" if found else f"{each.node.name} may override it"
    return _doubt_about_replacement(usage, holder, unit)


@once
def _doubt_about_replacement(usage: Usage, holder: Class, unit: Unit, is_super: bool = False) -> str:
    classes, name = usage.classes, unit.name
    family = usage.subclasses.family(holder)
    nearest_first = dict.fromkeys(ancestor for each in family for ancestor in classes.lineage(each))
    if any("__getattribute__" in classes.own_attributes(each) for each in nearest_first):
        return "its class has a __getattribute__"
    if wrapper := next(filter(_may_wrap_members, nearest_first), None):
        return f"the metaclass, the decorator or the __init_subclass__ of {wrapper.node.name} may replace it"
    related = set(nearest_first).difference(family if is_super else ())  # The lookup starts behind these.
    for module, store in usage.mentions.stores(name):
        owner = classes.receiver(module, owner_of(module, store))
        if owner in related or not (isinstance(owner, Class) or is_dunder(name)):
            return f"{place((module, store))} may replace it"
    for module, call in set_through_keywords(classes, usage.side.index, name) if unit.kind == "variable" else ():
        return f"{place((module, call))} may replace it"
    if unit.kind == "variable" and any(map(fills_itself, related)):
        return "its class assigns attributes by computed names"
    # Every class has the special methods, so only a patch that names one of these classes says anything.
    names = [f"{each.node.name}.{name}" for each in related] if is_dunder(name) else [name]
    return next(filter(None, (_patch(usage, name, each) for each in sorted(names))), "")


def _may_wrap_members(holder: Class) -> bool:
    node = holder.node
    plain = ("dataclass", "final", "define", "frozen", "s", "total_ordering", "runtime_checkable", "remote")
    applied = (getattr(each, "func", each) for each in node.decorator_list)
    if any(last_name(each) not in plain and "pytest.mark." not in dotted(each) for each in applied):
        return True
    if any(each.arg == "metaclass" and last_name(each.value) != "ABCMeta" for each in node.keywords):
        return True
    hooks = (each for each in node.body if getattr(each, "name", "") == "__init_subclass__")
    return any(last_name(each) == "setattr" for hook in hooks for each in ast.walk(hook))


def _doubt_about_privacy(node: ast.Attribute, unit: Unit) -> str:
    is_foreign = is_mangled(unit.name) and origin(node).unit.parent is not unit.parent
    return f"{unit.name} is private to its class" if is_foreign else ""


def _doubt_about_receiver(usage: Usage, module: Module, owner: ast.AST, unit: Unit) -> str:
    """Return why the object may be a stand-in, which has what the code reads from it but not this member."""
    classes = usage.classes
    if classes.named(module, owner):
        return ""
    if isinstance(owner, ast.Name) and (holder := classes.self_of(module, owner)):
        scope, name = module.scopes.variable(owner, owner.id)
        if len(scope.binders[name]) > 1:
            return f"{name} is assigned anew"
        return _borrowed(usage, holder, getattr(scope.node, "name", ""))
    return _stand_in(usage, unit)


@once
def _borrowed(usage: Usage, holder: Class, method: str) -> str:
    """Return a place that takes a method from its class, and so may run it on another kind of object."""
    classes = usage.classes
    for module in usage.side.index.modules(holder.node.name, Use.NAME | Use.ATTRIBUTE, also=[method]):
        for node in module.scopes.attributes(method):
            call = module.scopes.parent(node)
            first = call.args[0] if isinstance(call, ast.Call) and call.func is node and call.args else None
            found = classes.method(holder, method) if classes.named(module, node.value) == holder else None
            if found and not decorated_with(found.node, "classmethod") and isinstance(node.ctx, ast.Load):
                given = classes.receiver(module, first)
                if not isinstance(given, Class) or holder not in classes.lineage(given):
                    return f"{place((module, node))} may run {method} on an object of another class"
    return ""


@once
def _stand_in(usage: Usage, unit: Unit) -> str:
    assert unit.parent and isinstance(unit.parent.node, ast.ClassDef)
    classes, module, holder = usage.classes, unit.module, Class(unit.module, unit.parent.node)
    uses = [node for node in ast.walk(unit.node) if classes.self_of(module, node)]
    outer = [module.scopes.parent(node) for node in uses]
    read = sorted({node.attr for node in outer if isinstance(node, ast.Attribute)})
    if not read or not all(isinstance(node, ast.Attribute | ast.Call | ast.keyword) for node in outer):
        return f"nothing shows that the object is a {holder.node.name}"
    owners = [owner for owner, _ in usage.mentions.members(read[0])]
    stores = usage.mentions.stores(read[0])
    for other in (*owners, *filter(None, (classes.self_of(m, owner_of(m, node)) for m, node in stores))):
        is_related = holder in classes.lineage(other) or other in classes.lineage(holder)
        if not is_related and all(classes.has(other, name) for name in read):
            return f"the object may be a {other.node.name}, which has no {unit.name}"
    for each in usage.side.index.modules(read[0], Use.KEYWORD, also=STAND_INS):
        for keyword in each.scopes.keywords(read[0]):
            if fills_a_stand_in(each.scopes, keyword):
                return f"the object may be the stand-in at {place((each, keyword))}"
    return ""


def _is_class(usage: Usage, module: Module, owner: ast.AST) -> bool:
    if isinstance(owner, ast.Name) and usage.classes.self_of(module, owner):
        method = module.scopes.variable(owner, owner.id)[0].node
        return decorated_with(method, "classmethod") or (
            isinstance(method, Function) and method.name in _TAKE_THE_CLASS
        )
    return bool(usage.classes.named(module, owner)) or last_name(getattr(owner, "func", None)) == "type"
