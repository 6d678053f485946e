"""Follow the parameters that a side renamed, and notice calls that its new signatures would bind in another way."""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from mrverify.merge.reading.reader import Reader
from mrverify.merge.tracking.steps import Steps
from mrverify.model.classes import Callee, Class
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, decorated_with, last_name, line_of


class Signature(NamedTuple):
    positional: tuple[str, ...]
    by_keyword: frozenset[str]
    required: frozenset[str]
    has_rest: tuple[bool, bool]  # whether it has `*args`, and `**kwargs`


class NewSignature(NamedTuple):
    unit: Unit  # of the base
    old: Signature  # with the renames applied
    new: Signature
    renames: dict[str, str]
    is_verified: bool  # whether `check` has shown that the same function takes its arguments in another way


def _signature(function: Function, renames: dict[str, str]) -> Signature:
    arguments = function.args
    only, either, named = (
        [renames.get(each.arg, each.arg) for each in listed]
        for listed in (arguments.posonlyargs, arguments.args, arguments.kwonlyargs)
    )
    required = (only + either)[: len(only + either) - len(arguments.defaults)]
    required += [name for name, default in zip(named, arguments.kw_defaults, strict=True) if not default]
    return Signature(
        (*only, *either),
        frozenset(either + named),
        frozenset(required),
        (bool(arguments.vararg), bool(arguments.kwarg)),
    )


@cache
def new_signatures(steps: Steps) -> dict[Unit, NewSignature]:
    renames: defaultdict[Unit, dict[str, str]] = defaultdict(dict)
    for unit, _, old_name, new_name, is_parameter in steps.variables():
        if is_parameter:
            renames[unit][old_name] = new_name
    found, verified = {}, {pair.base for pair, each in steps.change.signatures.changed.items() if not each.is_converted}
    for old, new in steps.partner.items():
        new = steps.delegates.get(old, new)
        if isinstance(old.node, Function) and isinstance(new.node, Function):
            before, after = _signature(old.node, renames[old]), _signature(new.node, {})
            if old.kind != new.kind and (conversion := steps.conversions.get(old)):
                is_static = decorated_with(conversion.method.node, "staticmethod")
                method, function = (before, after) if old.parent else (after, before)
                extra = {
                    *conversion.attributes,
                    *function.positional[: conversion.keeps_self],
                    *method.positional[: not is_static],
                }
                before, after = (_without(each, extra) for each in (before, after))
            elif old.parent and not decorated_with(old.node, "staticmethod"):
                before = _without(before, set(before.positional[:1]))
                after = (
                    after if decorated_with(new.node, "staticmethod") else _without(after, set(after.positional[:1]))
                )
            if before != after or renames[old] or (old.kind != new.kind and old not in steps.conversions):
                found[old] = NewSignature(old, before, after, renames[old], old in verified)
    return found


def _without(signature: Signature, names: set[str]) -> Signature:
    positional = tuple(name for name in signature.positional if name not in names)
    return Signature(positional, signature.by_keyword - names, signature.required - names, signature.has_rest)


def called_name(unit: Unit) -> str:
    return unit.parent.name if unit.parent and unit.name in ("__init__", "__new__") else unit.name


def read_calls(reader: Reader) -> None:
    changes = {unit: each for side in reader.sides for unit, each in new_signatures(reader.items.steps[side]).items()}
    keywords = {name for each in changes.values() for name in each.renames} | reader.names.members.keys()
    names = {name for unit in changes for name in (unit.name, called_name(unit))}
    for call in reader.scopes.nodes(ast.Call) if names or keywords else ():
        if (
            last_name(call.func) in names
            or any(each.arg in keywords for each in call.keywords)
            or _is_aliased(reader, call, names)
        ):
            callee = reader.version.classes.keyword_taker(reader.module, call)
            if isinstance(callee, Callee):
                unit = reader.names.in_base(reader.stage, callee.module.by_node.get(callee.node))
                if unit in changes:
                    _known_call(reader, call, changes[unit])
            elif isinstance(callee, Class):
                _fields(reader, call, callee)
            elif callee is None and isinstance(call.func, ast.Attribute) and not reader.is_mending:
                for change in (each for each in changes.values() if each.unit.name == call.func.attr):
                    if any(each.arg in change.renames for each in call.keywords) or (
                        _fits(call, change.old) and not _binds_alike(call, change)
                    ):
                        reader.doubt(call, f"the parameters of {change.unit} changed, and this may be a call of it")


def _is_aliased(reader: Reader, call: ast.Call, names: set[str]) -> bool:
    reference = reader.version.resolver.references(reader.module).get(call.func)
    return reference is not None and reference.binding.short_name in names


def _known_call(reader: Reader, call: ast.Call, change: NewSignature) -> None:
    for keyword in call.keywords:
        if keyword.arg in change.renames:
            new, reader.is_affected = change.renames[keyword.arg], True
            step = f"the parameter {keyword.arg} of {change.unit} is now {new}"
            reader.respell(reader.find(keyword, keyword.arg), new, keyword.lineno, step)
    if not reader.is_mending and not _binds_alike(call, change) and not _name_arguments(reader, call, change):
        for line in set(map(line_of, [call, *call.args, *call.keywords])):
            reader.doubts[line].append(f"the parameters of {change.unit} changed, and this call has the old ones")


def _name_arguments(reader: Reader, call: ast.Call, change: NewSignature) -> bool:
    """Pass by keyword the arguments whose parameters have moved, if that is enough. They still run in their order."""
    names = change.old.positional[: len(call.args)]
    kept = next((at for at in range(len(names)) if names[: at + 1] != change.new.positional[: at + 1]), len(names))
    is_spread = any(isinstance(each, ast.Starred) for each in call.args) or not all(k.arg for k in call.keywords)
    is_unbound = reader.version.classes.named(reader.module, getattr(call.func, "value", call))
    named = [ast.keyword(name, value) for name, value in zip(names[kept:], call.args[kept:], strict=False)]
    if not change.is_verified or is_spread or is_unbound or len(names) < len(call.args):
        return False
    if not change.new.by_keyword.issuperset(names[kept:]):
        return False
    if not _binds_alike(ast.Call(call.func, call.args[:kept], [*named, *call.keywords]), change):
        return False
    for keyword in named:
        start, step = reader.start(keyword.value), f"{keyword.arg} is passed to {change.unit} by keyword"
        reader.respell(start, f"{keyword.arg}=", start.line, step)
    reader.is_affected = True
    return True


def _fields(reader: Reader, call: ast.Call, callee: Class) -> None:
    """Respell the keywords of a class whose fields are its parameters."""
    for keyword in call.keywords:
        for side, holder, old, new, is_sure in reader.names.members.get(keyword.arg or "", ()):
            if side in reader.sides and reader.names.descends(reader.stage, callee, holder):
                reader.is_affected = True
                reader.respell(
                    reader.find(keyword, old) if is_sure else None, new, keyword.lineno, f"{holder}.{old} is now {new}"
                )


def _fits(call: ast.Call, signature: Signature) -> bool:
    named = {each.arg for each in call.keywords if each.arg}
    has_room = len(call.args) <= len(signature.positional) or signature.has_rest[0]
    return (
        has_room
        and (named <= signature.by_keyword or signature.has_rest[1])
        and signature.required <= {*named, *signature.positional[: len(call.args)]}
    )


def _binds_alike(call: ast.Call, change: NewSignature) -> bool:
    _, old, new, renames, _ = change
    if old == new:
        return True
    named = {renames.get(each.arg, each.arg) for each in call.keywords if each.arg}
    is_spread = any(isinstance(each, ast.Starred) for each in call.args)
    count = len(old.positional) if is_spread else len(call.args)
    if old.positional[:count] != new.positional[:count] or (
        count > len(old.positional) and old.has_rest[0] != new.has_rest[0]
    ):
        return False
    if len(named) < len(call.keywords):
        named |= old.by_keyword
    if not named & old.by_keyword <= new.by_keyword or (
        named - old.by_keyword and old.has_rest[1] and not new.has_rest[1]
    ):
        return False
    return new.required - old.required <= {*named, *new.positional[:count]}
