"""What the arguments of a call mean, apart from how they are passed."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from mrverify.check.normalize.mentions import Mentions
from mrverify.check.normalize.signatures.signature import NEW, Signature, has_default, same_constant
from mrverify.check.side import Side
from mrverify.model.failure import is_caught
from mrverify.model.module import Module, Unit
from mrverify.model.routines import SPREADS, Argument, bind, is_certain, positional_arguments
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    Definition,
    Function,
    decorated_with,
    dotted,
    is_constant,
    last_name,
    position,
)
from mrverify.model.walks import run_at_once

_ACTS = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Starred, ast.comprehension)
_ONLY_LOOK = {f"builtins.{name}" for name in ("len", "isinstance", "type", "str", "int", "float", "bool", "repr")}


class Passed(NamedTuple):
    """One argument, under a label that is the same on both sides if it has the same meaning."""

    label: str
    value: Argument


def passed_to(side: Side, module: Module, call: ast.Call, signature: Signature, which: int) -> list[Passed] | None:
    """Return what a call passes to one side's routine, in the order of evaluation, or None if that cannot be told.

    An argument that nothing reads is left out, as is one that only repeats a default or a fixed constant.
    """
    routine = signature.routines[which]
    arguments = positional_arguments(side.classes, module, call, routine)
    bound, listed = bind(routine.signature, arguments, call), routine.signature.parameters
    is_starred = not is_certain(routine.signature, arguments, ast.Call(call.func, [], []))
    if bound is None or is_starred or ("**" in bound and not signature.keeps_keywords):
        return None
    if not signature.is_converted and arguments is not call.args:
        del bound[routine.receiver]  # It stays a part of what is called.
    labels = {name: str(number) for number, name in enumerate(signature.shared(which))} | {"**": "**"}
    labels |= {name: f".{attribute}" for name, attribute in signature.attributes[which].items()}
    found = []
    for name, values in bound.items():
        value = values[0]
        if name in signature.constants[which]:
            if not same_constant(value, signature.constants[which][name]):
                return None
        elif name not in labels:
            is_receiver = value is getattr(call.func, "value", None)
            found += [Passed("unread", value)] * (
                not _may_be_dropped(side, module, value, which == NEW and not is_receiver)
            )
        elif name not in signature.shared(which) or listed[name].kind in SPREADS or "**" in bound:
            found += [Passed(labels[name], each) for each in values]
        elif not same_constant(value, signature.default(name, which)):
            found.append(Passed(labels[name], value))
    for name, constant in signature.constants[which].items():
        if name not in bound and not (has_default(listed[name]) and same_constant(listed[name].default, constant)):
            return None
    found = _as_evaluated(found, call)
    if attributes := signature.attributes[1 - which].values():
        if not arguments:
            return None
        if not dotted(arguments[0]) or acts(side, module, arguments[0]):
            return _with_field(side, module, found, arguments[0], list(attributes))
        if any(acts(side, module, each.value) for each in found) and not _is_fixed(
            side, module, Passed("", arguments[0]), set()
        ):
            return None
        reads = (ast.copy_location(ast.Attribute(arguments[0], name, ast.Load()), arguments[0]) for name in attributes)
        found += [Passed(f".{each.attr}", each) for each in reads]
    return found


def _with_field(
    side: Side, module: Module, found: list[Passed], owner: ast.expr, names: list[str]
) -> list[Passed] | None:
    """Put the one field that is read of a computed receiver in its place, so that it is still evaluated once."""
    if len(names) > 1 or found[:1] != [Passed("unread", owner)] or any(acts(side, module, e.value) for e in found[1:]):
        return None
    read = ast.copy_location(ast.Attribute(owner, names[0], ast.Load()), owner)
    return [Passed(f".{names[0]}", read), *found[1:]]


def passed_by_name(bound: Mapping[str, Sequence[Argument]], call: ast.Call) -> list[Passed]:
    """Return what a call passes to a routine that is the same on both sides."""
    return _as_evaluated([Passed(name, value) for name, values in bound.items() for value in values], call)


def _as_evaluated(passed: list[Passed], call: ast.Call) -> list[Passed]:
    by_keyword = {node for keyword in call.keywords for node in (keyword, keyword.value)}
    return sorted(passed, key=lambda each: (each.value in by_keyword, position(each.value)))


def in_one_order(side: Side, module: Module, passed: list[Passed]) -> list[Passed]:
    """Sort arguments by label as far as the order in which they are evaluated cannot matter.

    One that nothing can change goes last. Those that only read are sorted among their neighbours.
    """
    assigned = {
        last_name(node.target) for each in passed for node in ast.walk(each.value) if isinstance(node, ast.NamedExpr)
    }
    counts = Counter(each.label for each in passed)
    fixed = [each for each in passed if counts[each.label] == 1 and _is_fixed(side, module, each, assigned)]
    loose, found = [each for each in passed if each not in fixed], list[Passed]()
    for is_acting, run in groupby(loose, lambda each: len(loose) == 1 or acts(side, module, each.value)):
        neighbours = list(run)
        found += neighbours if is_acting else sorted(neighbours, key=attrgetter("label"))
    return found + sorted(fixed, key=attrgetter("label"))


def _is_fixed(side: Side, module: Module, passed: Passed, assigned: set[str]) -> bool:
    """Return whether no other argument can change the value of this one."""
    node = passed.value.value if isinstance(passed.value, ast.keyword) and passed.value.arg else passed.value
    if isinstance(node, ast.Lambda):
        return not node.args.defaults and not any(node.args.kw_defaults)
    if isinstance(node, ast.Name) and (owner := module.scopes.variable(node, node.id)[0]).kind not in (
        "module",
        "class",
    ):
        is_own = all(module.scopes.places[each].scope is owner for each in owner.binders.get(node.id, ()))
        return is_own and node.id not in assigned
    if isinstance(node, ast.Name | ast.Attribute):
        binding = side.resolver.binding(module, node) if node in module.scopes.places else None
        units = side.program.units(binding) if binding else []
        is_definition = len(units) == 1 and not units[0].parent and _is_bound_for_good(side, units[0])
        is_builtin = binding is not None and binding.name.startswith("builtins.")
        return (
            (
                passed.label.startswith(".")
                and bool(dotted(node))
                and not acts(side, module, getattr(node, "value", node))
            )
            or is_builtin
            or (is_definition and not units[0].module.rebinds(units[0].name))
        )
    return is_constant(node) or (isinstance(node, ast.List | ast.Dict) and not any(ast.iter_child_nodes(node)))


def _is_bound_for_good(side: Side, unit: Unit) -> bool:
    """Return whether no code sets a module's variable from outside. A function or a class is taken to stay."""
    if unit.kind != "variable":
        return isinstance(unit.node, Definition)
    mentions = Mentions(side)
    return not (side.program.makes_names(unit.module) or mentions.stores(unit.name) or mentions.strings(unit.name))


def _may_be_dropped(side: Side, module: Module, node: Argument, is_new: bool) -> bool:
    """Return whether an argument does nothing. One that is new must also be sure to have a value."""
    if is_new and not is_constant(node):
        binders = side.classes.defined(module, node) if isinstance(node, ast.Name) else []
        return len(binders) == 1 and isinstance(binders[0][1], ast.arg)
    if isinstance(node, ast.Attribute) and node in module.scopes.places and is_caught(module, node):
        return False  # The code may be there for the case that reading it fails.
    return is_constant(node) or (bool(dotted(node)) and not acts(side, module, node))


def acts(side: Side, module: Module, root: ast.AST) -> bool:
    """Return whether evaluating an expression may change anything. An operator is taken not to, and a property may."""
    for node in run_at_once(root):
        if isinstance(node, _ACTS) or (isinstance(node, ast.keyword) and node.arg is None):
            return True
        if isinstance(node, ast.Subscript) and any(map(module.source.mentions, ("defaultdict", "__missing__"))):
            return True
        if isinstance(node, ast.Compare) and any(isinstance(each, ast.In | ast.NotIn) for each in node.ops):
            return True
        if (
            isinstance(node, ast.Call)
            and getattr(side.resolver.binding(module, node.func), "name", "") not in _ONLY_LOOK
        ):
            return True
        if isinstance(node, ast.Attribute) and _may_be_computed(side, module, node):
            return True
    return False


def _may_be_computed(side: Side, module: Module, node: ast.Attribute) -> bool:
    owner = side.classes.receiver(module, node.value)
    if not isinstance(owner, str | None) and not side.classes.has(owner, node.attr):
        if side.classes.has(owner, "__getattr__"):
            return True
    definitions = (
        each.scopes.nodes(ast.FunctionDef, node.attr) for each in side.index.modules(node.attr, Use.DEFINITION)
    )
    return any(each.name == node.attr and _may_act_when_read(each) for found in definitions for each in found)


def _may_act_when_read(function: Function) -> bool:
    if not function.decorator_list or decorated_with(function, "staticmethod", "classmethod", "setter"):
        return False
    inside = [node for statement in function.body for node in ast.walk(statement)]
    return any(
        isinstance(node, (ast.Call, *_ACTS)) or isinstance(getattr(node, "ctx", None), ast.Store) for node in inside
    )
