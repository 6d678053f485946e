"""A rename makes or loses an override."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.lost_members import LostMember
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.callees import arguments_of
from mrverify.model.classes import Callee, Class, Receiver
from mrverify.model.conventions import PROTOCOLS
from mrverify.model.grouped import Grouped
from mrverify.model.module import Module
from mrverify.model.stdlib import may_use
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    decorated_with,
    last_name,
    line_of,
    string,
)


def find(context: Context) -> Iterator[Finding]:
    yield from _in_local_classes(context)
    for lost, node in context.members.renamed():
        here = At(lost.new_class.module.path, line_of(node))
        family = context.members.relatives(lost.new_class, lost.name, lost.new_name)
        yield from _in_the_family(context, lost, family, here)
        yield from _in_protocols(context, lost, family)
        doubts = [
            *_already_asked_for(context, lost, family, here),
            *_in_libraries(context, lost, family, here),
        ]
        yield from {each.at: each for each in reversed(doubts)}.values()


@once
def _renamed(context: Context) -> set[ast.AST]:
    """Return the nodes of the target that spell a new name."""
    links = (link for kind in ("attribute", "string") for link in context.change.links[kind])
    uses = context.references.changed
    return {new.node for _, old, new in links if old.text != new.text} | {
        new.node for _, old, new in uses if old.binding.short_name != new.binding.short_name
    }


def _in_local_classes(context: Context) -> Iterator[Finding]:
    for _, old, new in context.references.changed:
        if old.binding != new.binding and new.binding.kind == "member":
            holder = new.module.scopes.places[new.node].scope.node
            if isinstance(holder, ast.ClassDef) and context.target.classes.foreign_bases(Class(new.module, holder)):
                message = f"{holder.name}.{old.spelling} is now {new.spelling}, and its base class may use either name"
                yield Finding("suspect", new, message, "check its documentation for both")


def _in_the_family(context: Context, lost: LostMember, family: list[Class], here: At) -> Iterator[Finding]:
    declared = {unit.node for unit in context.change.inheritance.accounted}  # `changed-lookup` answers for these.
    for other in (each for each in family if each != lost.new_class):
        own = context.target.classes.own_attributes(other)
        if lost.name in own and lost.new_name not in own:
            at = At(other.module.path, line_of(own[lost.name][0]))
            message = f"{lost} {lost.fate}, so it and {other.node.name}.{lost.name} no longer override each other"
            yield Finding("suspect", at, message, f"rename it to {lost.new_name} too")
        elif any(node not in _renamed(context) and node not in declared for node in own.get(lost.new_name, ())):
            message = f"{lost} {lost.fate}, which {other.node.name} of {other.module.path} already has"
            yield Finding("suspect", here, message, "choose another name")
    keys = ((each, name) for each in family for name in (lost.name, lost.new_name))
    for twin in (each for key in keys for each in _lost_by_name(context).get(key, ())):
        if (twin.name == lost.name) != (twin.new_name == lost.new_name):
            message = f"{lost} {lost.fate}, and {twin} {twin.fate}, which makes or loses an override"
            yield Finding("suspect", here, message, "rename the two alike, or keep them apart")


def _in_protocols(context: Context, lost: LostMember, family: list[Class]) -> Iterator[Finding]:
    """`isinstance` asks for the members of a checkable protocol by name, whatever the bases of a class are."""
    for member, meets in ((lost.name, "no longer meets"), (lost.new_name, "now meets")):
        uses = Use.DEFINITION | Use.NAME
        for module in context.search.modules(member, uses, also=["runtime_checkable"]) if member else ():
            classes = module.scopes.outer_nodes(ast.ClassDef)
            for node in (each for each in classes if decorated_with(each, "runtime_checkable")):
                asked = context.target.classes.own_attributes(protocol := Class(module, node))
                has_others = all(context.target.classes.has(lost.new_class, name) for name in asked if name != member)
                if member in asked and protocol not in family and has_others:
                    followed = (each.name for each in _lost_by_name(context).get((protocol, member), ()))
                    if member == lost.name or lost.name not in followed:
                        message = f"{lost} {lost.fate}, so the class {meets} the protocol {node.name}"
                        mend = "rename that too" if member == lost.name else "give it another name"
                        yield Finding("suspect", At(module.path, line_of(asked[member][0])), message, mend)


@once
def _lost_by_name(context: Context) -> dict[tuple[Class, str], list[LostMember]]:
    """Return the renamed members by their classes, each under its old name and under its new one."""
    found: dict[tuple[Class, str], list[LostMember]] = {}
    for lost in (each for each in context.members.lost if each.new_name):
        for name in (lost.name, lost.new_name):
            found.setdefault((lost.new_class, name), []).append(lost)
    return found


def _in_libraries(context: Context, lost: LostMember, family: list[Class], here: At) -> Iterator[Finding]:
    bases = (base for each in family for base in context.target.classes.foreign_bases(each))
    if base := next(
        (each for each in bases if may_use(each.name, lost.name) or may_use(each.name, lost.new_name)), None
    ):
        message = f"{lost} {lost.fate}, and the base class {base.name} may use either name"
        yield Finding("suspect", here, message, "check its documentation for both")
    heirs = [each for each in family if lost.new_class in context.target.classes.lineage(each)]
    is_protocol = bool(PROTOCOLS & {lost.name, lost.new_name})
    if not lost.name.startswith("_") and (at := _handed_on(context, tuple(heirs), is_protocol)):
        message = f"{lost} {lost.fate}, and what receives this object may call either name"
        yield Finding("suspect", at, message, "keep the old name too")


@once
def _handed_on(context: Context, holders: tuple[Class, ...], is_protocol: bool) -> At | None:
    """Where a library gets an instance. The builtins, and code that is not known, call only the usual names."""
    names = {each.node.name for each in holders}
    makers = (each.module.unit_at(node) for each in holders for node in each.module.scopes.names(each.node.name))
    names |= {unit.name for unit in makers if unit and unit.kind in ("function", "variable")}
    for module in dict.fromkeys(module for name in sorted(names) for module in context.search.modules(name)):
        for node in _handed_in(context, module).of(*holders):
            if not isinstance(node, ast.Call) or _may_call_back(context, module, node, is_protocol):
                return At(module.path, node.lineno)
    return None


@once
def _handed_in(context: Context, module: Module) -> Grouped[Class, ast.Assign | ast.Call]:
    """Return, by the class of the object, the assignments to a library's name and then the calls."""
    classes, given = context.target.classes, list[tuple[ast.Assign | ast.Call, ast.expr]]()
    for assignment in module.scopes.nodes(ast.Assign):
        if (kept := context.target.resolver.binding(module, assignment.targets[0])) and kept.kind == "external":
            given.append((assignment, assignment.value))
    for call in module.scopes.nodes(ast.Call):
        given += [(call, each) for each in arguments_of(call) if not classes.named(module, each)]
    known = ((classes.receiver(module, value), node) for node, value in given)
    return Grouped({receiver: node} for receiver, node in known if isinstance(receiver, Class))


def _may_call_back(context: Context, module: Module, call: ast.Call, is_protocol: bool) -> bool:
    binding = context.target.resolver.binding(module, call.func)
    if (
        binding
        and binding.kind == "external"
        and not re.match(r"builtins|typing|copy|unittest|mock|pytest", binding.name)
    ):
        return True
    is_known = isinstance(context.target.classes.callee(module, call.func), Callee)
    return is_protocol and not is_known and last_name(call.func) not in ("isinstance", "getattr", "super")


def _already_asked_for(context: Context, lost: LostMember, family: list[Class], here: At) -> Iterator[Finding]:
    """Code that used the new name before the class had it."""
    classes, message = context.target.classes, f"{lost} {lost.fate}, a name that already had a meaning here"
    if classes.has(lost.new_class, "__getattr__") and not lost.new_name.startswith("_"):
        yield Finding(
            "suspect", here, f"{lost} {lost.fate}, a name that __getattr__ may have answered", "choose another name"
        )
    for at, receiver, is_probe in _earlier_uses(context, lost.new_name):
        if receiver in family or (is_probe and receiver is None):
            yield Finding("suspect", at, message, "choose another name")


@once
def _earlier_uses(context: Context, name: str) -> list[tuple[At, Receiver, bool]]:
    """Return where code outside a class set or looked up a name before the renames, and whether it only probed."""
    classes, found = context.target.classes, []
    for module in context.search.modules(name, Use.ATTRIBUTE_STORE | Use.STRING):
        stores = (node for node in module.scopes.attributes(name) if isinstance(node.ctx, ast.Store))
        uses: list[tuple[ast.AST, ast.expr, bool]] = [(node, node.value, False) for node in stores]
        accesses = map(reflection.access, module.scopes.nodes(ast.Call, name))
        uses += [
            (each.name, each.owner, not each.must_exist) for each in accesses if each and string(each.name) == name
        ]
        for node, owner, is_probe in uses:
            if node not in _renamed(context) and not classes.self_of(module, owner):
                found.append((At(module.path, line_of(node)), classes.receiver(module, owner), is_probe))
    return found
