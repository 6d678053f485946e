"""Code that left its class relied on it: super(), a mangled name, an override or an attribute."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.bindings import Binding, definition
from mrverify.model.classes import Class
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    Function,
    decorated_with,
    dotted,
    is_dunder,
    is_mangled,
    last_name,
    line_of,
    string,
)


def find(context: Context) -> Iterator[Finding]:
    for pair in context.change.pairs:
        old, new = pair.base, pair.target
        if old.parent and not context.names.same_holder(old, new):
            yield from _class_features(pair, pair in context.change.inheritance.moves)
        if pair.conversion and old.parent and (holder := context.names.partner.get(old.parent)):
            yield from _overrides(context, pair, class_of(holder))
            yield from _assigned_elsewhere(context, pair, class_of(holder), pair.conversion.attributes.values())
    for pair, signature in context.change.signatures.changed.items():
        old_class = signature.old.holder and context.change.inheritance.counterpart(signature.old.holder)
        for reader, passed in zip((signature.new.holder, old_class), signature.attributes, strict=True):
            yield from _assigned_elsewhere(context, pair, reader, passed.values()) if reader else ()
    for pair in context.verified.renames:
        prefix = f"_{pair.base.name.lstrip('_')}__"
        private = (
            {name for name in context.base.classes.own_attributes(class_of(pair.base)) if is_mangled(name)}
            if pair.base.kind == "class"
            else set()
        )
        for name in sorted(private):
            for path in context.search.files(prefix + name[2:]):
                yield Finding(
                    "suspect",
                    At(path, 1),
                    f"{prefix}{name[2:]} was mangled with the old name of {pair.target}",
                    "use the new name in it",
                )


def _class_features(pair: Pair, is_inherited: bool) -> Iterator[Finding]:
    """Yield what has its meaning from the class around it. Within a hierarchy, `changed-lookup` follows `super()`."""
    new = pair.target
    for node in ast.walk(new.node):
        at, name = At(new.path, line_of(node)), last_name(node)
        if isinstance(node, ast.Call) and dotted(node.func) == "super" and not node.args and not is_inherited:
            is_certain = pair.conversion is not None and not new.module.scopes.places[node].scope.class_name
            yield Finding(
                "breaks" if is_certain else "suspect",
                at,
                f"super() meant the parent of {pair.base.parent}",
                "keep it a method, or name the class",
            )
        elif is_mangled(name) or (name == "__class__" and isinstance(node, ast.Name)):
            yield Finding(
                "suspect",
                at,
                f"{name} had a special meaning inside {pair.base.parent}",
                "keep it a method, or rename the attribute first",
            )


def _overrides(context: Context, pair: Pair, holder: Class) -> Iterator[Finding]:
    name, classes = pair.base.name, context.target.classes
    is_bypassed = definition(pair.base) in _bypassed(context)
    if pair.passed and not is_bypassed:
        return
    if is_bypassed and decorated_with(pair.base.node, "staticmethod"):
        for module in context.search.modules(holder.node.name, Use.STRING_WORD, ["patch", "setattr"]):
            message = f"this file patches {holder.node.name}, through which {pair.target} is no longer called"
            yield Finding("suspect", At(module.path, 1), message, f"patch {pair.target}")
    for other in context.members.relatives(holder, name):
        if other != holder and (nodes := classes.binders(other, name)):
            message = f"a call of the function {pair.target} ignores {other.node.name}.{name}, unlike the method"
            yield Finding("suspect", At(other.module.path, line_of(nodes[0])), message, "keep it a method")
    if not pair.passed and (
        is_dunder(name)
        or name.startswith("test")
        or (classes.foreign_bases(holder) and not (name.startswith("_") and is_bypassed))
    ):
        yield Finding(
            "suspect",
            pair.target,
            f"{pair.base} may have been called by Python, a test runner or a base class",
            "keep it a method",
        )
    elif not pair.passed and not is_bypassed and not context.change.comparisons[pair].differences:
        yield Finding(
            "suspect",
            pair.target,
            f"nothing here called {pair.base}, so something may find it by name",
            "check its callers",
        )


def _assigned_elsewhere(context: Context, pair: Pair, holder: Class, attributes: Collection[str]) -> Iterator[Finding]:
    classes = context.target.classes
    for other in context.members.relatives(holder) if attributes else ():
        if any(_sets_any_attribute(node) for node in ast.walk(other.node)):
            message = f"{other.node.name} sets attributes by computed names, perhaps during a call of {pair.target}"
            yield Finding("suspect", pair.target, message, "pass the object instead")
        init = classes.method(other, "__init__")
        if init and init.node in other.node.body and other not in classes.lineage(holder):
            if not any(last_name(node) == "__init__" for node in ast.walk(init.node)):
                message = f"{other.node.name} may never set what is now read before each call of {pair.target}"
                yield Finding("suspect", At(other.module.path, init.node.lineno), message, "pass the object instead")
    # Calls that now skip a delegate also skip what replaces it.
    skipped = [pair.base.name] * (bool(pair.passed) and definition(pair.base) in _bypassed(context))
    old_holder = class_of(pair.base.parent) if pair.base.parent else None
    renamed = (context.names.attribute(old_holder, name) for name in attributes if old_holder)
    for name in dict.fromkeys([*attributes, *renamed, *skipped]):
        family = context.members.relatives(holder, name)
        for module in context.search.modules(name, Use.ATTRIBUTE | Use.STRING | Use.DEFINITION):
            stores: list[tuple[ast.AST, ast.expr]] = [
                (n, n.value) for n in module.scopes.attributes(name) if not isinstance(n.ctx, ast.Load)
            ]
            accesses = map(reflection.access, module.scopes.nodes(ast.Call, name))
            stores += [
                (each.name, each.owner) for each in accesses if each and each.writes and string(each.name) == name
            ]
            for node, owner in stores:
                receiver = classes.receiver(module, owner)
                is_setting_up = (
                    classes.self_of(module, owner)
                    and getattr(module.scopes.places[node].scope.node, "name", "") == "__init__"
                )
                if (
                    not is_setting_up
                    and receiver != "other"
                    and (receiver in family or not isinstance(receiver, Class))
                ):
                    message = f"{pair.target} no longer looks {name} up as it runs, and this may change it"
                    yield Finding("suspect", At(module.path, line_of(node)), message, "pass the object instead")
        for other in family:
            if other not in classes.lineage(holder) and any(
                isinstance(n, Function) for n in classes.binders(other, name)
            ):
                yield Finding(
                    "suspect",
                    pair.target,
                    f"{other.node.name} computes {name}, which is now read once before the call",
                    "pass the object instead",
                )


@once
def _bypassed(context: Context) -> set[Binding]:
    """Return at least the methods of which a call became a call of the function."""
    return {old.binding for _, old, _ in context.references.changed if isinstance(old.node, ast.Attribute)}


def _sets_any_attribute(node: ast.AST) -> bool:
    found = reflection.access(node)
    return last_name(node) in ("__dict__", "vars") or bool(found and found.writes and string(found.name) is None)
