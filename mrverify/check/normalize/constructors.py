"""Assignments that went to the constructor of a base class, and so run before the rest of their own constructor."""

from __future__ import annotations

import ast
from collections.abc import Collection

from mrverify.check.normalize.evaluation import holds, is_literal
from mrverify.check.normalize.form import Form
from mrverify.check.normalize.methods import class_of
from mrverify.model.hierarchy import Class
from mrverify.model.stdlib import is_ordinary_class, may_have
from mrverify.model.syntax import Function, parameters
from mrverify.model.tree import Local, Var, declared, origin, variables, walk

_WATCH_STORES = ("__setattr__", "__getattribute__", "__del__")
_SEE_THE_ORDER = ("__dict__", "vars", "pickle")


def inherited_stores(form: Form) -> set[str]:
    """Return the attributes that the inlined constructor of a base class assigns."""
    calls = {site.call.node for site in form.sites if site.name == "__init__"}
    inlined = (each for each in form.tree.body if not calls.isdisjoint(origin(each).via))
    return {name for each in inlined if (name := _stored(each))}


def hoist_stores(form: Form, names: Collection[str]) -> bool:
    """Move plain assignments of these attributes to the start, as far as nothing before them can reach the object."""
    first = parameters(form.tree.args)[:1] if isinstance(form.unit.node, Function) else []
    this = declared(first[0]) if first and form.unit.name == "__init__" and form.unit.parent else None
    members = _members(form, class_of(form.unit.parent)) if this and form.unit.parent else None
    if this is None or members is None or this.local.is_captured:
        return False
    given = {var.local for each in parameters(form.tree.args) if (var := declared(each))}
    hoisted, seen = list[ast.stmt](), set[str]()
    for statement in form.tree.body:
        nodes = [node for node in walk(statement) if isinstance(node, ast.Attribute) and _is(node.value, this.local)]
        is_hidden = len(nodes) == sum(var.local is this.local for var in variables(statement))
        if not is_hidden or any(node.attr in members or node.attr.startswith("__") for node in nodes):
            break
        if holds((ast.Return, ast.Yield), statement):
            break
        name = _stored(statement)
        is_own = isinstance(statement, ast.Assign) and statement.targets[0] in nodes
        if isinstance(statement, ast.Assign) and is_own and name in names and name not in seen:
            hoisted += [statement] * _is_ready(statement.value, given - {this.local})
        seen.update(node.attr for node in nodes)
        given -= {var.local for var in variables(statement) if not isinstance(var.ctx, ast.Load)}
    if form.tree.body[: len(hoisted)] == hoisted:
        return False
    form.tree.body[:] = [*hoisted, *(each for each in form.tree.body if each not in hoisted)]
    form.note("control-flow", "a base class's attributes set first", hoisted[0])
    return True


def _is(node: ast.AST, local: Local) -> bool:
    return isinstance(node, Var) and node.local is local


def _stored(statement: ast.stmt) -> str:
    target = statement.targets[0] if isinstance(statement, ast.Assign) and len(statement.targets) == 1 else None
    return target.attr if isinstance(target, ast.Attribute) and isinstance(target.value, Var) else ""


def _is_ready(value: ast.expr, given: Collection[Local]) -> bool:
    """Return whether a value is the same at the start: a constant, a parameter, or an empty container."""
    if isinstance(value, Var):
        return value.local in given and not value.local.is_volatile
    return is_literal(value) or (isinstance(value, ast.List | ast.Dict) and len(list(walk(value))) == 1)


def _members(form: Form, holder: Class) -> set[str] | None:
    """Return the names under which an attribute may run code, or None if the order of any assignment may be seen."""
    side = form.usage.side
    family = side.subclasses.family(holder)
    related = {each for one in family for each in side.classes.lineage(one)}
    bases = {base.name for one in family for base in side.classes.foreign_bases(one)}
    if not all(is_ordinary_class(each) and not any(may_have(each, hook) for hook in _WATCH_STORES) for each in bases):
        return None
    near = {each.module for each in related} | {module for one in family for module, _ in side.subclasses.mentions(one)}
    if any(module.source.mentions(word) for module in near for word in _SEE_THE_ORDER):
        return None
    found = {name for each in related for name in side.members.own(each)}
    return None if found.intersection(_WATCH_STORES) else found
