"""Put the two definitions of a function whose signature changed into one form."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.normalize.methods import Rewrites, is_set_once
from mrverify.check.normalize.signatures.arguments import acts
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature, has_default, same_constant
from mrverify.check.side import Side
from mrverify.model.routines import SPREADS, Routine
from mrverify.model.syntax import dotted, is_constant, is_dunder, last_name, parameters
from mrverify.model.tokens import Token
from mrverify.model.tree import Variable
from mrverify.model.type_expressions import is_harmless

_SEE_LOCALS = {"locals": 0, "vars": 0, "dir": 0, "eval": 1, "exec": 1}  # They do with at most so many arguments.


def is_sound(sides: tuple[Side, Side], signature: Signature) -> bool:
    """Return whether the common form of the two definitions means what each of them does."""
    old, new = signature.routines
    if is_dunder(old.node.name) and (old.node.name, signature.is_converted) != ("__init__", False):
        return False  # Python makes these calls itself.
    if not signature.is_converted and signature.kept.get(old.receiver, "") != new.receiver:
        return False
    for one, other in signature.counterparts():
        if one.kind != other.kind and (one.kind in SPREADS or other.kind in SPREADS):
            return False
        if has_default(one) != has_default(other) and not (is_constant(one.default) or is_constant(other.default)):
            return False
    return all(_is_sound_on(sides, signature, side) for side in (OLD, NEW))


def _is_sound_on(sides: tuple[Side, Side], signature: Signature, side: int) -> bool:
    routine, other = signature.routines[side], signature.routines[1 - side]
    listed, shared = routine.signature.parameters, signature.shared(side)
    if reads_variables(routine):
        return False
    acting = [
        name for name, each in listed.items() if has_default(each) and acts(sides[side], routine.module, each.default)
    ]
    if acting != [name for name in shared if name in acting] or (len(acting) > 0 and shared != list(listed)):
        return False
    scope = routine.module.scopes.inner[routine.node]
    for parameter in (each for each in parameters(routine.node.args) if each.arg not in shared):
        if listed[parameter.arg].kind in SPREADS or len(scope.binders[parameter.arg]) > 1:
            return False
        if not is_harmless(sides[side].classes, routine.module, parameter.annotation):
            return False
    if not all(
        is_harmless(sides[side].classes, routine.module, each) for each in _receiver_annotations(signature, side)
    ):
        return False
    fixed = ((listed[name], value) for name, value in signature.constants[side].items())
    if any(has_default(parameter) and not same_constant(parameter.default, value) for parameter, value in fixed):
        return False
    for name, attribute in signature.attributes[side].items():
        if has_default(listed[name]) or other.style != "method" or not other.holder:
            return False
        is_rebound = len(other.module.scopes.inner[other.node].binders[other.receiver]) > 1
        if is_rebound or other.node.name == "__init__" or not is_set_once(sides[1 - side], other.holder, attribute):
            return False
    if len(set(signature.attributes[side].values())) < len(signature.attributes[side]):
        return False
    if signature.is_converted and routine.style == "class method" and routine.receiver not in signature.unread(side):
        return False
    replaced = {node.value for node, _ in _attribute_reads(signature, side)}
    return all(node in replaced for name in signature.unread(side) for node in uses_of(routine, name))


def reads_variables(routine: Routine) -> bool:
    """Return whether a function may look at its variables other than by their names."""
    for node in ast.walk(routine.node):
        is_bare = isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        if isinstance(node, ast.Call) and is_bare and len(node.args) <= _SEE_LOCALS.get(last_name(node.func), -1):
            return True
        if last_name(node) in ("_getframe", "currentframe", "f_locals") or dotted(node) == "inspect.stack":
            return True
    return False


def uses_of(routine: Routine, name: str) -> Iterator[ast.AST]:
    """Yield the nodes that read a parameter. A bare `super()` reads the first one."""
    scopes = routine.module.scopes
    is_first = list(routine.signature.parameters)[:1] == [name]
    for node in (each for statement in routine.node.body for each in ast.walk(statement)):
        is_read = isinstance(node, ast.Name) and node.id == name
        if is_read and scopes.variable(node, name)[0].node is routine.node:
            yield node
        yield from [node] * bool(is_first and routine.holder and last_name(node) == "super")


def _attribute_reads(signature: Signature, side: int) -> Iterator[tuple[ast.Attribute, str]]:
    """Yield each `self.x` for which the other side has a parameter, with the name of that."""
    routine, names = signature.routines[side], {b: a for a, b in signature.attributes[1 - side].items()}
    for use in uses_of(routine, routine.receiver) if names else ():
        outer = routine.module.scopes.parent(use)
        if isinstance(outer, ast.Attribute) and outer.attr in names and isinstance(outer.ctx, ast.Load):
            yield outer, names[outer.attr]


def rewrite_definition(signature: Signature, side: int) -> Rewrites:
    """Both sides keep only the parameters that they share, in one order, and lose the marks of their style."""
    routine, other = signature.routines[side], signature.routines[1 - side]
    node, listed = routine.node, routine.signature.parameters
    by_name = {each.arg: each for each in parameters(node.args)}
    shared = [name for name in signature.shared(side) if listed[name].kind not in SPREADS]
    both = {each[side].name: all(map(has_default, each)) for each in signature.counterparts()}
    defaults = [listed[name].default if both[name] else None for name in shared]
    common = ast.arguments([], [], node.args.vararg, [by_name[name] for name in shared], defaults, node.args.kwarg, [])
    found: Rewrites = {node.args: [common]}
    if signature.is_converted:
        found |= {each: () for each in node.decorator_list if last_name(each) in ("staticmethod", "classmethod")}
        found |= dict.fromkeys(_receiver_annotations(signature, side), ())
    for name, value in signature.constants[side].items():
        found |= {use: [_copy_at(value, use)] for use in uses_of(routine, name)}
    scope = other.module.scopes.inner[other.node]
    for read, name in _attribute_reads(signature, side):
        found[read] = [Token("local", name, read.lineno, (scope, name))]
    return found


def _receiver_annotations(signature: Signature, side: int) -> Iterator[ast.expr]:
    """Yield the annotation of each parameter that is `self` on the other side, where a class needs none."""
    routine, other = signature.routines[side], signature.routines[1 - side]
    names = [each[side].name for each in signature.counterparts() if each[1 - side].name == other.receiver]
    theirs = parameters(other.node.args)[:1]
    if signature.is_converted and theirs and theirs[0].annotation is None:
        yield from (each.annotation for each in parameters(routine.node.args) if each.arg in names and each.annotation)


def _copy_at(constant: ast.expr, use: ast.AST) -> ast.expr:
    """Return a copy of a constant that stands on the line of a use."""
    copy = ast.parse(ast.unparse(constant), mode="eval").body
    for node in ast.walk(copy):
        ast.copy_location(node, use)
    return copy


def given_variables(signature: Signature) -> dict[Variable, Variable]:
    """Return the counterpart of each parameter. One that stands for an attribute is on both sides as itself."""
    scopes = [each.module.scopes.inner[each.node] for each in signature.routines]
    found: dict[Variable, Variable] = {(scopes[OLD], a): (scopes[NEW], b) for a, b in signature.kept.items()}
    return found | {(scopes[side], n): (scopes[side], n) for side in (OLD, NEW) for n in signature.attributes[side]}
