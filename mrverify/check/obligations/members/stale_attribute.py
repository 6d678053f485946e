"""A renamed or moved member is still used by its old name, or the rename hit another class's."""

from __future__ import annotations

import ast
import io
import pathlib
import re
from collections.abc import Container, Iterator
from functools import cache
from typing import NamedTuple

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.doubts import Doubts
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.lost_members import LostMember
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.classes import Class
from mrverify.model.escapes import uses_as_a_whole
from mrverify.model.failure import is_caught
from mrverify.model.module import Module
from mrverify.model.receivers import is_exact_receiver
from mrverify.model.reflection import STAND_INS
from mrverify.model.stdlib import may_have
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    is_mangled,
    last_name,
    line_of,
    mangled,
    string,
)

_BUILTIN_TYPES = (str, bytes, list, dict, set, int, float, io.TextIOWrapper, pathlib.Path, BaseException)
_MAKERS = (*STAND_INS, "namedtuple", "NamedTuple", "make_dataclass", "add_argument")


def find(context: Context) -> Iterator[Finding]:
    for lost in context.members.lost:
        if not context.target.classes.has(lost.new_class, lost.name):
            yield from _missed(context, lost)
        elif lost.new_name:  # the old name is an alias, which an assignment cuts loose
            for module, node, owner, _ in attribute_uses(context, lost.name):
                if _is_assignment(module, node):
                    if context.target.classes.receiver(module, owner) in (
                        None,
                        *context.members.relatives(lost.new_class),
                    ):
                        yield Finding(
                            "suspect",
                            At(module.path, line_of(node)),
                            f"{lost} {lost.fate}, and this sets only its alias",
                            f"use {lost.new_name}",
                        )
    for lost in context.members.removed:
        yield from _missed(context, lost, is_edit=True)
    yield from _overreached(context)


def attribute_uses(context: Context, name: str) -> Iterator[tuple[Module, ast.AST, ast.expr, bool]]:
    """Each with its receiver, and whether it fails where the attribute is absent."""
    for module in context.search.modules(name, Use.ATTRIBUTE | Use.STRING):
        scopes = module.scopes
        for node in scopes.attributes(name):
            if not _is_module_attribute(context, module, node.value):
                yield module, node, node.value, isinstance(node.ctx, ast.Load)
        for call in scopes.nodes(ast.Call, name):
            if (found := reflection.access(call)) and string(found.name) == name:
                if not _is_module_attribute(context, module, found.owner):
                    yield module, found.name, found.owner, found.must_exist
            elif last_name(call.func) in ("attrgetter", "methodcaller") and name in map(string, call.args):
                yield module, call, call.func, False
        for pattern in scopes.nodes(ast.MatchClass, name):
            if name in pattern.kwd_attrs:
                yield module, pattern, pattern.cls, False
        for text in scopes.strings(name) if module.source.holds("__dict__") else ():
            if text.value == name and (owner := reflection.owner_of_key(scopes, text)):
                yield module, text, owner, False
    for module in context.search.modules(name, Use.KEYWORD, also=reflection.SET_BY_KEYWORD):
        for keyword in module.scopes.keywords(name):
            if owner := reflection.owner_of_keyword(module.scopes, keyword):
                yield module, keyword, owner, False


def _is_module_attribute(context: Context, module: Module, owner: ast.expr) -> bool:
    """Whether what follows this expression is part of a reference, and so is no attribute of an instance."""
    chain = [owner]
    while isinstance(chain[-1], ast.Attribute):
        chain.append(chain[-1].value)
    reference = context.target.resolver.reference(module, root) if isinstance(root := chain[-1], ast.Name) else None
    if reference and "mock.call." in reference.binding.name:  # `call.name(...)` stands for a call of any object's.
        return False
    return reference is not None and (
        reference.node not in chain or (reference.node is owner and bool(reference.access))
    )


def _is_assignment(module: Module, use: ast.AST) -> bool:
    found = reflection.accessed_by(module.scopes, use)
    return bool(found and found.writes) or isinstance(getattr(use, "ctx", None), ast.Store)


class _Use(NamedTuple):
    module: Module
    node: ast.AST
    must_exist: bool
    receiver: object
    is_exact: bool


@once
def _uses(context: Context, *names: str) -> list[tuple[Module, ast.AST, ast.expr, bool]]:
    return [use for name in names for use in attribute_uses(context, name)]


@once
def _is_assigned(context: Context, *names: str) -> bool:
    return any(_is_assignment(module, node) for module, node, _, _ in _uses(context, *names))


@once
def _by_receiver(context: Context, *names: str) -> Doubts[_Use]:
    classes, followed = context.target.classes, context.change.signatures.rerouted
    uses = [
        _Use(module, node, must_exist, classes.receiver(module, owner), is_exact_receiver(classes, module, owner))
        for module, node, owner, must_exist in _uses(context, *names)
        if node not in followed
    ]
    return Doubts(uses, lambda use: use.receiver, lambda use: use.receiver in (None, "outside") or not use.is_exact)


def _missed(context: Context, lost: LostMember, is_edit: bool = False) -> Iterator[Finding]:
    """Yield the uses of a member's old name. An edit is residue, so it answers only for the uses that point to it."""
    classes = context.target.classes
    mend = f"use {lost.new_name}" if lost.new_name else "update this use" if is_edit else "call it where it now is"
    spellings = lost.name, *[mangled(lost.new_class.node.name, lost.name)] * is_mangled(lost.name)
    family = context.members.relatives(lost.new_class, lost.name) if _uses(context, *spellings) else []
    is_supplied = any(classes.has(each, name) for each in family for name in (lost.name, "__getattr__"))
    is_supplied = is_supplied or _is_assigned(context, *spellings)
    if is_edit and (
        is_supplied or any(may_have(base.name, lost.name) for base in classes.foreign_bases(lost.new_class))
    ):
        return
    has_rival = cache(lambda: bool(_rival(context, lost.name)))
    uses = _by_receiver(context, *spellings)
    for use in uses.near(*family):
        module, node, must_exist, receiver, is_exact = use
        at = At(module.path, line_of(node))
        if isinstance(receiver, Class) and receiver in family:
            is_ours = lost.new_class in classes.lineage(receiver)
            if classes.has(receiver, lost.name) and (is_exact or not is_ours):
                continue
            is_certain = must_exist and is_exact and is_ours and not is_caught(module, node)
            is_certain = is_certain and not is_supplied and not classes.foreign_bases(receiver)
            yield Finding("breaks" if is_certain else "suspect", at, f"{lost} {lost.fate}", mend)
        elif receiver in (None, "outside") or not (is_exact or _is_out_of_reach(context, module, node, family)):
            # A plain word such as `device` is as likely a library's attribute.
            is_near = is_edit and ("_" in lost.name or not _is_out_of_reach(context, module, node, family))
            if not is_edit or (receiver is None and is_near and not has_rival()):
                uses.count(use)
                yield Finding("suspect", at, f"{lost} {lost.fate}, and this may be a use of it", f"if it is, {mend}")
    for lost_slot in lost.new_class.module.by_name.get(f"{lost.new_class.node.name}.__slots__", ()):
        if lost.name in map(string, ast.walk(lost_slot.node)):
            yield Finding("suspect", lost_slot, f"{lost} {lost.fate}, but __slots__ has the old name", mend)


def _is_out_of_reach(context: Context, module: Module, use: ast.AST, family: list[Class]) -> bool:
    """Return whether no file that names the code around a use also names one of these classes.

    An annotation does not keep a caller from passing another object, so it alone clears nothing.
    """
    unit = module.unit_at(use)
    callers = context.search.files(*{unit.name, unit.top.name}) if unit else []
    return {module.path, *callers}.isdisjoint(context.search.files(*(each.node.name for each in family)))


def _overreached(context: Context) -> Iterator[Finding]:
    """A use on an unknown receiver changed with the member, though something else has the old name too."""
    changed = [
        (pair, old.attribute.value, old.text, new.line)
        for pair, old, new in context.change.links["attribute"]
        if old.text != new.text and context.verified.covers(pair)
    ]
    for pair, old, new in (link for link in context.references.changed if context.verified.covers(link[0])):
        if old.node in context.change.signatures.rerouted:
            continue  # `changed-signature` looks for what else the call may have reached.
        if isinstance(old.node, ast.Attribute) and old.node not in context.base.resolver.references(old.module):
            changed.append((pair, old.node.value, old.node.attr, new.line))
    rivals: dict[str, str] = {}
    for pair, owner, name, line in changed:
        receiver = context.base.classes.receiver(pair.base.module, owner)
        if isinstance(receiver, Class) and _forwards(context, receiver, name):
            message = f"this use of {name} changed, but {receiver.node.name}.__getattr__ decides what it reaches"
            yield Finding("suspect", At(pair.target.path, line), message, "check that it treats the new name alike")
        elif isinstance(receiver, Class) and _is_parameter(context, pair, owner):
            # An annotation does not keep a caller from passing a stand-in.
            callers = context.search.files(context.callable_name(pair.base.node))
            if rival := _rival(context, name, callers):
                message = f"this use of {name} changed, but a caller may pass {rival}"
                yield Finding("suspect", At(pair.target.path, line), message, "rename that too")
        elif not isinstance(receiver, Class) or not context.base.callees.instance_of(pair.base.module, owner, receiver):
            if name not in rivals:
                rivals[name] = _rival(context, name)
            if rival := "a library's object" if receiver == "outside" else rivals[name]:
                message = f"this use of {name} changed, but {rival} may be what it reaches"
                yield Finding("suspect", At(pair.target.path, line), message, "check the class of the receiver")


def _forwards(context: Context, receiver: Class, name: str) -> bool:
    return context.base.classes.has(receiver, "__getattr__") and not context.base.classes.has(receiver, name)


def _is_parameter(context: Context, pair: Pair, owner: ast.expr) -> bool:
    binders = context.base.classes.defined(pair.base.module, owner)
    return any(isinstance(node, ast.arg) and node.annotation for _, node in binders)


def _rival(context: Context, name: str, only_in: Container[str] | None = None) -> str:
    if only_in is None and (kind := next((kind for kind in _BUILTIN_TYPES if hasattr(kind, name)), None)):
        return f"the {name} of a {kind.__name__}"
    if len({lost.new_name for lost in context.members.lost if lost.name == name}) > 1:
        return "a class that changed it in another way"
    losers = [lost.new_class for lost in context.members.lost if lost.name == name]
    for module in context.search.modules(name):
        if only_in is not None and module.path not in only_in:
            continue
        if name in module.by_name and any(uses_as_a_whole(context.target.resolver, context.search, module.path)):
            return f"the {name} of {module.path}"
        for node in module.scopes.nodes(ast.ClassDef):
            if Class(module, node) not in losers and name in context.target.classes.own_attributes(Class(module, node)):
                return f"{node.name}.{name} of {module.path}"
        for call in module.scopes.nodes(ast.Call, *_MAKERS):
            words = [
                word
                for each in ast.walk(call)
                for word in re.findall(r"\w+", (string(each) or "").replace("-", "_").strip("_"))
            ]
            if last_name(call.func) in _MAKERS and name in [*words, *(keyword.arg for keyword in call.keywords)]:
                return f"what {module.path}:{call.lineno} makes"
    return ""
