"""The other methods that a rewritten call may run, each of which must take its two forms alike."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from operator import attrgetter

from mrverify.check.callers import members_named, reach
from mrverify.check.normalize.signatures import Site
from mrverify.check.normalize.signatures.arguments import passed_to
from mrverify.check.normalize.signatures.forwarding import is_forwarder
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.memo import once
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import is_declaration
from mrverify.model.module import Module
from mrverify.model.routines import (
    Routine,
    bind,
    constructed,
    is_certain,
    positional_arguments,
    routine_of,
)
from mrverify.model.stdlib import is_builtin_member
from mrverify.model.syntax import decorated_with, last_name, lines_of

_Rival = tuple[Routine | None, Class, ast.AST]


def other_receivers(context: Context, site: Site) -> Iterator[Finding]:
    """Yield what else a rewritten call of a method may run, if that would not take the two forms of it alike."""
    signature, old, new = site.signature, *site.calls
    if signature is None or signature.old.holder is None:
        return
    module, at = site.pair.base.module, At(site.pair.target.path, new.lineno)
    judged = set[object]()  # Hundreds of overrides may have changed in one way.
    for rival, owner, node in _past_forwarders(context, signature, _rivals(context, module, old, signature.old)):
        if rival and (shape := _shape(context, rival)):
            if shape in judged:
                continue
            judged.add(shape)
        other = context.change.signatures.of(owner.module, node) if rival else None
        if rival and _fails_in_base(context, module, old, rival):
            continue
        if not (other and _takes_alike(context, site, other)):
            name = f"{owner.node.name}.{signature.old.node.name}"
            message = f"this call changed with {signature.new}, but it may reach {name}, which did not change alike"
            yield Finding("suspect", at, message, f"give {name} the same signature")
            return
    if isinstance(old.func, ast.Attribute):
        name = old.func.attr
        if not context.base.classes.receiver(module, old.func.value) and is_builtin_member(name):
            message = f"this call changed with {signature.new}, but it may be the {name} of a builtin object"
            yield Finding("suspect", at, message, "check the class of the receiver")


@once
def _shape(context: Context, routine: Routine) -> str:
    """Return all that decides how a routine takes a call on each side, or nothing if it changed in a rare way."""
    other = context.change.signatures.of(routine.module, routine.node)
    if other is None or other.is_converted or any(other.attributes):
        return ""
    headers = [(each.style, each.node.name, _header(each)) for each in (routine, *other.routines)]
    constants = [{name: ast.dump(value) for name, value in side.items()} for side in other.constants]
    return repr((headers, other.kept, constants))


def _header(routine: Routine) -> tuple[bytes, int]:
    """Return the lines of a signature up to its last parameter, and how many are positional only, as `/` may follow."""
    node = routine.node
    stop = max(node.lineno + 1, *(lines_of(each).stop for each in ast.walk(node.args)))
    return routine.module.source.between(node.lineno, stop), len(node.args.posonlyargs)


@once
def _routine(context: Context, module: Module, node: ast.AST) -> Routine | None:
    return routine_of(context.base.classes, module, node)


def newly_dispatched(context: Context, site: Site) -> Iterator[Finding]:
    """A call that named its class, and now goes through an object, reaches the overrides that it passed over."""
    signature, (old, new), module = site.signature, (each.func for each in site.calls), site.pair.target.module
    if signature and isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute):
        was_exact = context.base.classes.named(site.pair.base.module, old.value)
        if was_exact and not context.target.classes.named(module, new.value):
            for owner, node in members_named(context.target, new.attr):
                if node is not signature.new.node and reach(context.target, module, new, owner) is not None:
                    message = f"this call named its class, and may now reach {owner.node.name}.{new.attr}"
                    yield Finding("suspect", At(module.path, new.lineno), message, "call it on the class, as before")
                    return


@once
def _is_forwarder(context: Context, routine: Routine) -> bool:
    return is_forwarder(routine)


def _past_forwarders(context: Context, signature: Signature, rivals: Iterable[_Rival]) -> Iterator[_Rival]:
    """Put in the place of each override that only hands its arguments on all that `super()` may give it."""
    base, name, found = context.base, signature.old.node.name, list(rivals)
    for rival, owner, node in found:
        if rival and _is_forwarder(context, rival) and not signature.is_converted:
            after = [one for each in base.subclasses.family(owner) for one in base.members.providers(each, name, owner)]
            if all(isinstance(each, Class) for each in after):
                members = (
                    (each, one) for each in after if isinstance(each, Class) for one in base.members.own(each)[name]
                )
                others = ((_routine(context, each.module, one), each, one) for each, one in members)
                found += [each for each in others if each[2] is not signature.old.node and each not in found]
                continue
        yield rival, owner, node


def _rivals(context: Context, module: Module, call: ast.Call, routine: Routine) -> Iterator[_Rival]:
    base, func, name = context.base, call.func, routine.node.name
    if name == "__init__":
        made = None if base.classes.named(module, func) else constructed(base.classes, module, call)
        is_super = last_name(getattr(getattr(func, "value", None), "func", None)) == "super"
        start = base.classes.receiver(module, getattr(func, "value", None)) if is_super else made
        family = base.subclasses.family(start) if isinstance(start, Class) else []
        after = start if is_super and isinstance(start, Class) else None
        owners = {
            each for one in family for each in base.members.providers(one, name, after) if isinstance(each, Class)
        }
        found = [(each, node) for each in owners for node in base.members.own(each)[name]]
    elif isinstance(func, ast.Attribute):
        found = [
            (owner, node)
            for owner, node in members_named(base, name)
            if node is not routine.node and _may_get(context, module, func, owner, node)
        ]
    else:
        return
    for owner, node in found:
        if node is not routine.node and not decorated_with(node, "overload"):
            yield _routine(context, owner.module, node), owner, node


def _may_get(context: Context, module: Module, func: ast.Attribute, owner: Class, node: ast.AST) -> bool:
    base = context.base
    if not isinstance(node, ast.Attribute):
        is_declared = is_declaration(owner.module.scopes.parent(node))
        return reach(base, module, func, owner) is not None or (
            is_declared and not base.classes.self_of(module, func.value)
        )
    this = base.classes.self_of(module, func.value)
    return this is None or any(owner in base.classes.lineage(each) for each in base.subclasses.family(this))


def _fails_in_base(context: Context, module: Module, call: ast.Call, routine: Routine) -> bool:
    arguments = positional_arguments(context.base.classes, module, call, routine)
    return is_certain(routine.signature, arguments, call) and bind(routine.signature, arguments, call) is None


def _takes_alike(context: Context, site: Site, other: Signature) -> bool:
    """Return whether the arguments that were matched with each other fill the same parameters of another routine."""
    assert site.signature
    if site.signature.is_converted or other.is_converted:
        return site.signature.is_converted == other.is_converted and _is_dispatched_alike(context, site, other)
    return _is_bound_alike(context, site, other)


def _is_dispatched_alike(context: Context, site: Site, other: Signature) -> bool:
    """Return whether both forms of a call look the method up on one object, as a method made static still can."""
    old, new = (getattr(call.func, "value", None) for call in site.calls)
    is_same_owner = old is not None and new is not None and ast.dump(old) == ast.dump(new)
    return is_same_owner and context.names.same_holder(*other.units) and _is_bound_alike(context, site, other)


def _is_bound_alike(context: Context, site: Site, other: Signature) -> bool:
    sides = (context.base, site.pair.base.module), (context.target, site.pair.target.module)
    old, new = (passed_to(*sides[which], site.calls[which], other, which) for which in (OLD, NEW))
    if old is None or new is None or len(old) != len(new):
        return False
    matched = {one.value: two.value for one, two in zip(*site.passed, strict=True)}
    by_label = attrgetter("label")  # The sort is stable, so what goes to `*args` must also keep its order.
    pairs = zip(sorted(old, key=by_label), sorted(new, key=by_label), strict=True)
    return all(one.label == two.label and matched.get(one.value) is two.value for one, two in pairs)
