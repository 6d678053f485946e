"""A member moved to another class, which lacks what it uses or did not have it before."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.classes import Class
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    is_dunder,
)


def find(context: Context) -> Iterator[Finding]:
    classes, seen = context.target.classes, set[object]()
    for pair in context.change.pairs:
        old, new = pair.base.parent, pair.target.parent
        if context.names.same_holder(pair.base, pair.target) or pair.conversion or (new is None and pair.passed):
            continue
        if (old is None or new is None) and not context.verified.covers(pair):
            continue
        if pair in context.change.inheritance.moves or pair in context.change.signatures.converted:
            continue
        if old is None or new is None:
            message = f"{pair.base} became {pair.target}, across the edge of a class"
            yield Finding(
                "suspect", pair.target, message, "check each use of it, and what the class makes of its names"
            )
            continue
        holder = class_of(new)
        lacking = [
            node
            for node in ast.walk(pair.target.node)
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and not is_dunder(node.attr)
            if classes.self_of(new.module, node.value) == holder and context.base.classes.has(class_of(old), node.attr)
            if not any(node.attr in classes.own_attributes(each) for each in context.members.relatives(holder))
        ]
        for node in {node.attr: node for node in reversed(lacking)}.values():
            if (new, node.attr) in seen:
                continue
            seen.add((new, node.attr))
            is_certain = not classes.foreign_bases(holder) and not _is_set_from_outside(context, holder, node.attr)
            message = f"{new} never sets {node.attr}, which the code that came from {old} reads"
            mend = f"set it in {new}.__init__, or pass it in"
            yield Finding("breaks" if is_certain else "suspect", At(new.path, node.lineno), message, mend)
        if not lacking and (old, new) not in seen and context.verified.covers(pair):
            seen.add((old, new))
            message = f"{pair.base.name or 'a statement'} moved from {old} to {new}, so other objects now have it"
            yield Finding("suspect", pair.target, message, "check overrides, `super()`, and the class's other users")


def _is_set_from_outside(context: Context, holder: Class, name: str) -> bool:
    classes = context.target.classes
    if classes.has(holder, "__getattr__") or any(
        each.module.source.matches(r"setattr\(|__dict__") for each in classes.lineage(holder)
    ):
        return True
    for module in context.search.modules(name, Use.ATTRIBUTE_STORE):
        for node in module.scopes.attributes(name):
            if isinstance(node.ctx, ast.Store) and not classes.self_of(module, node.value):
                return True
    return False
