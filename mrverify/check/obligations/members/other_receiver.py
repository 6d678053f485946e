"""A function became a method, and a call may pass an object that does not have it, or has another of its name."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.callers import members_named
from mrverify.check.normalize.evaluation import surely_evaluated
from mrverify.check.normalize.signatures import Site
from mrverify.check.normalize.signatures.signature import NEW, Signature
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.members.member_uses import gain_observers
from mrverify.model.callees import assigned_value
from mrverify.model.hierarchy import Class
from mrverify.model.module import Module
from mrverify.model.receivers import is_exact_receiver
from mrverify.model.reflection import STAND_INS
from mrverify.model.syntax import is_mangled, last_name, line_of


def find(context: Context) -> Iterator[Finding]:
    signatures = context.change.signatures
    for pair, signature in signatures.changed.items():
        if signature.is_converted and (holder := signature.new.holder):
            if not context.names.same_holder(pair.base, pair.target):
                yield from _joins_a_class(context, signature, holder)
            sites = [site for site in signatures.sites if site.signature is signature]
            for site in sites:
                if reason := _doubt(context, site, signature, holder):
                    at = At(site.pair.target.path, site.calls[NEW].lineno)
                    message = f"this call now finds {signature.new} through its object, and {reason}"
                    yield Finding("suspect", at, message, f"keep it a {signature.old.style}")


def _joins_a_class(context: Context, signature: Signature, holder: Class) -> Iterator[Finding]:
    target, routine, name = context.target, signature.new, signature.new.node.name
    family, here = target.subclasses.family(holder), At(routine.module.path, routine.node.lineno)
    for other in dict.fromkeys(each for one in family for each in target.classes.lineage(one)):
        if [node for node in target.classes.binders(other, name) if node is not routine.node]:
            yield Finding(
                "suspect", here, f"{routine} is new, and {other.node.name} has a {name} too", "choose another name"
            )
            return
    yield from gain_observers(context, name, family)
    for node in ast.walk(routine.node) if signature.old.holder is None else ():
        word = last_name(node)
        if is_mangled(word) or (isinstance(node, ast.Name) and word in ("super", "__class__")):
            message = f"{word} has a special meaning inside {holder.node.name}"
            yield Finding("suspect", At(here.path, line_of(node)), message, "keep it a function")


def _doubt(context: Context, site: Site, signature: Signature, holder: Class) -> str:
    """Return why the object of a call may not be of the class that now has the method."""
    classes, module = context.target.classes, site.pair.target.module
    owner, old_owner = (getattr(call.func, "value", None) for call in reversed(site.calls))
    has_stayed = signature.old.holder and context.change.inheritance.counterpart(signature.old.holder) == holder
    if owner is None or (has_stayed and old_owner and ast.dump(owner) == ast.dump(old_owner)):
        return ""
    if is_mangled(signature.new.node.name) and module.scopes.places[owner].scope.class_name != holder.node.name:
        return f"that name is private to {holder.node.name}"
    receiver = classes.receiver(module, owner)
    if not isinstance(receiver, Class) or holder not in classes.lineage(receiver):
        return f"nothing shows that the object is a {holder.node.name}"
    if classes.self_of(module, owner) or context.target.callees.instance_of(module, owner, None):
        return ""
    read = _attributes_read(context, signature)
    if read is None:
        return "the object may be None, or anything else that the function took"
    if _may_be_none(context, module, owner) and not _is_surely_read(context, signature):
        return "the object may be None, which the function did not always look into"
    return "" if is_exact_receiver(classes, module, owner) and read else _stand_in(context, holder, read)


def _may_be_none(context: Context, module: Module, owner: ast.expr) -> bool:
    """Return whether anything but an assignment of a new object gives a variable or an attribute its value."""
    classes = context.target.classes
    binders = classes.defined(module, owner)
    if isinstance(owner, ast.Attribute) and (holder := classes.self_of(module, owner.value)):
        owners = classes.lineage(holder)
        binders = [(each.module, one) for each in owners for one in classes.binders(each, owner.attr)]
    values = ((home, assigned_value(home, binder)) for home, binder in binders)
    return not binders or not all(isinstance(v, ast.Call) and classes.named(home, v.func) for home, v in values)


def _is_surely_read(context: Context, signature: Signature) -> bool:
    """Return whether a method reads an attribute of `self` before it can return, so that None failed in it too."""
    routine = signature.new
    for statement in routine.node.body:
        owners = (node.value for node in surely_evaluated(statement) if isinstance(node, ast.Attribute))
        if any(context.target.classes.self_of(routine.module, each) for each in owners):
            return not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(routine.node))
        if any(isinstance(node, ast.Return | ast.Raise) for node in ast.walk(statement)):
            break
    return False


def _attributes_read(context: Context, signature: Signature) -> list[str] | None:
    """Return the attributes that a method takes from `self`, or None if it asks what kind of thing that is."""
    routine = signature.new
    uses = [node for node in ast.walk(routine.node) if context.target.classes.self_of(routine.module, node)]
    outers = [routine.module.scopes.parent(node) for node in uses]
    is_asked = any(
        last_name(getattr(each, "func", None)) in ("isinstance", "getattr", "hasattr", "type") for each in outers
    )
    if is_asked or not all(isinstance(each, ast.Attribute | ast.Call | ast.keyword | ast.Return) for each in outers):
        return None
    return sorted({each.attr for each in outers if isinstance(each, ast.Attribute)})


def _stand_in(context: Context, holder: Class, read: list[str]) -> str:
    """Return what else has all that the method reads. An annotation does not keep a caller from passing that."""
    target = context.target
    if not read:
        return f"nothing shows that the object is a {holder.node.name}"
    for other, _ in members_named(target, read[0]):
        is_ours = holder in target.classes.lineage(other)
        is_ours = is_ours or (other in target.classes.lineage(holder) and not target.subclasses.is_used_directly(other))
        heirs = [] if is_ours else target.subclasses.family(other)
        for each in (one for one in heirs if holder not in target.classes.lineage(one)):
            if all(target.classes.has(each, name) for name in read):
                return f"the object may be a {each.node.name}"
    for module in context.search.modules(read[0], also=[*STAND_INS, "namedtuple"]):
        stores = [node for node in module.scopes.attributes(read[0]) if not target.classes.self_of(module, node.value)]
        given = [*module.scopes.keywords(read[0]), *module.scopes.strings(read[0])]
        if found := given or [node for node in stores if isinstance(node.ctx, ast.Store)]:
            return f"the object may be the stand-in of {module.path}:{line_of(found[0])}"
    return ""
