"""Methods that became functions.

Each is verified by rewriting the two sides into a common form. The rewrites keep the meaning, so a wrong guess
about which parameter stands for which attribute shows up as a difference between tokens.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence

from mrverify.check.pairs import Conversion, Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, Reference, definition
from mrverify.model.classes import Class
from mrverify.model.module import Unit
from mrverify.model.syntax import (
    Function,
    decorated_with,
    dotted,
    last_name,
    parameters,
    position,
)
from mrverify.model.tokens import Item, Token, reference_token

Rewrites = dict[ast.AST, Sequence[Item]]


def function_of(unit: Unit) -> Function:
    assert isinstance(unit.node, Function)
    return unit.node


def class_of(unit: Unit) -> Class:
    assert isinstance(unit.node, ast.ClassDef)
    return Class(unit.module, unit.node)


def parameter_names(unit: Unit) -> list[str]:
    return [parameter.arg for parameter in parameters(function_of(unit).args)]


def self_name(method: Unit) -> str:
    return (
        ""
        if method.kind != "method" or decorated_with(method.node, "staticmethod")
        else "".join(parameter_names(method)[:1])
    )


def _reads_of_self(side: Side, method: Unit) -> list[ast.Attribute]:
    reads = (node for node in ast.walk(method.node) if isinstance(node, ast.Attribute))
    mine = (node for node in reads if last_name(node.value) == self_name(method) and isinstance(node.ctx, ast.Load))
    return sorted((node for node in mine if side.classes.self_of(method.module, node.value)), key=position)


def as_conversion(base: Side, method: Unit, function: Unit) -> Conversion | None:
    if decorated_with(method.node, "classmethod", "property", "cached_property", "setter", "abstractmethod"):
        return None
    this, olds, news = self_name(method), parameter_names(method), parameter_names(function)
    extra = [name for name in news if name not in olds]
    read = list(dict.fromkeys(node.attr for node in _reads_of_self(base, method)))
    used_on = {(last_name(n.value), n.attr) for n in ast.walk(function.node) if isinstance(n, ast.Attribute)}
    is_renamed = len(news) == len(olds) and bool(news) and news[0] in extra
    is_renamed = is_renamed and (not read or any((news[0], attribute) in used_on for attribute in read))
    keeps_self = bool(this) and (news[:1] == [this] or is_renamed)
    extra = [name for name in extra if not (keeps_self and name == news[0])]
    by_name = {attribute.strip("_"): attribute for attribute in read}
    attributes = {name: by_name[name.strip("_")] for name in extra if name.strip("_") in by_name}
    if this and not keeps_self:
        loads = [node for node in ast.walk(function.node) if isinstance(node, ast.Name) and node.id in extra]
        rest = dict.fromkeys(node.id for node in sorted(loads, key=position) if node.id not in attributes)
        attributes.update(zip(rest, (each for each in read if each not in attributes.values()), strict=False))
    if this and function_of(method).decorator_list and (attributes or not keeps_self):
        return None  # a decorator would see other arguments
    return Conversion(method, function, keeps_self, only_stable(base, method, function, attributes))


def only_stable(base: Side, method: Unit, function: Unit, attributes: dict[str, str]) -> dict[str, str]:
    """Reading an attribute before the call, not during it, is the same only if `__init__` alone sets it."""
    assert method.parent
    arguments, holder = function_of(function).args, class_of(method.parent)
    positional = [*arguments.posonlyargs, *arguments.args]
    required = positional[: len(positional) - len(arguments.defaults)]
    required += [p for p, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default]
    plain = {parameter.arg for parameter in required if is_inert(parameter)}
    stable = {name: each for name, each in attributes.items() if name in plain and is_set_once(base, holder, each)}
    return stable if len(set(stable.values())) == len(stable) else {}


def is_set_once(side: Side, holder: Class, attribute: str) -> bool:
    stores = [
        (each, n) for each in side.classes.lineage(holder) for n in side.classes.own_attributes(each).get(attribute, ())
    ]
    stores = [(each, n) for each, n in stores if getattr(each.module.scopes.parent(n), "value", n) is not None]
    for each, node in stores:
        statement, block, *_ = each.module.scopes.ancestors(node)
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or getattr(block, "name", "") != "__init__":
            return False
        earlier = [n for n in ast.walk(block) if position(n) < position(node)]
        if any(isinstance(n, ast.Return) for n in earlier):
            return False
        calls = (n for n in earlier if isinstance(n, ast.Call))
        if any(side.classes.self_of(each.module, getattr(call.func, "value", call)) for call in calls):
            return False
    return bool(stores)


def is_inert(node: ast.AST) -> bool:
    return not any(isinstance(inner, ast.Call | ast.NamedExpr) for inner in ast.walk(node))


def variable_for(attribute: str) -> tuple[None, str]:
    """The base's counterpart of a parameter that took the place of an attribute."""
    return None, attribute


def rewrite_definition(base: Side, conversion: Conversion) -> tuple[Rewrites, Rewrites]:
    """The method loses `@staticmethod` and an unused `self`; the function loses the parameters for attributes."""
    method, function = function_of(conversion.method), function_of(conversion.function)
    old: Rewrites = {each: () for each in method.decorator_list if last_name(each) == "staticmethod"}
    new: Rewrites = {each: () for each in parameters(function.args) if each.arg in conversion.attributes}
    for node in _reads_of_self(base, conversion.method):
        if node.attr in conversion.attributes.values():
            old[node] = [Token("local", node.attr, node.lineno, variable_for(node.attr))]
    if self_name(conversion.method):
        firsts = parameters(method.args)[:1] + parameters(function.args)[:1]
        if not conversion.keeps_self:
            old[firsts[0]] = ()
        elif is_inert(firsts[1]):  # `self` may gain an annotation
            for rewrites, unit, first in zip((old, new), (conversion.method, conversion.function), firsts, strict=True):
                rewrites[first] = [
                    Token("local", first.arg, first.lineno, unit.module.scopes.variable(first, first.arg))
                ]
    return old, new


def rewrite_calls(base: Side, target: Side, pair: Pair, conversions: Sequence[Conversion]) -> tuple[Rewrites, Rewrites]:
    """`x.m(a)` and `f(x.attribute, a)` both become `f(a)`, followed by `x.attribute`."""
    old: Rewrites = {}
    new: Rewrites = {}
    uses: defaultdict[Binding, list[ast.AST]] = defaultdict(list)
    attributes: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
    for token in (each for each in target.tokens(pair.target) if each.kind == "reference") if conversions else ():
        uses[token.reference.binding].append(token.reference.node)
    for token in (each for each in base.tokens(pair.base) if each.kind == "attribute") if conversions else ():
        attributes[token.text].append(token.attribute)
    for conversion in conversions:
        for node in uses[definition(conversion.function)] if conversion.attributes else ():
            new |= _function_call(conversion, pair.target.module.scopes.parent(node), node)
        for attribute in attributes[conversion.method.name]:
            old |= _method_use(base, pair.base, conversion, attribute)
    return old, new


def _method_use(base: Side, unit: Unit, conversion: Conversion, node: ast.Attribute) -> Rewrites:
    method, module = conversion.method, unit.module
    assert method.parent
    receiver = base.classes.receiver(module, node.value)
    if receiver == "other" or (
        isinstance(receiver, Class) and class_of(method.parent) not in base.classes.lineage(receiver)
    ):
        return {}
    reference = [reference_token(Reference(module, node, method.name, definition(method)))]
    is_simple = bool(dotted(node.value))
    if not self_name(method):
        return {node: reference} if is_simple else {}
    if base.classes.named(module, node.value):  # Class.method(instance, ...)
        return {node: reference} if conversion.keeps_self and not conversion.attributes else {}
    call = module.scopes.parent(node)
    if not isinstance(call, ast.Call) or call.func is not node:
        return {}
    if not is_simple and (conversion.attributes or not conversion.keeps_self):
        return {}
    arguments = [node.value] * conversion.keeps_self + call.args
    reads = [
        ast.copy_location(ast.Attribute(node.value, name, ast.Load()), node) for name in conversion.attributes.values()
    ]
    return {node: reference, call: [ast.copy_location(ast.Call(node, arguments, call.keywords), call), *_marked(reads)]}


def _function_call(conversion: Conversion, call: ast.AST | None, func: ast.AST) -> Rewrites:
    if isinstance(call, ast.Call) and call.func is func:
        bound = bound_arguments(function_of(conversion.function), call)
        if all(name in bound for name in conversion.attributes):
            reads = [bound[name] for name in conversion.attributes]
            arguments = [each for each in call.args if each not in reads]
            keywords = [each for each in call.keywords if each.value not in reads]
            return {call: [ast.copy_location(ast.Call(call.func, arguments, keywords), call), *_marked(reads)]}
    return {}


def _marked(reads: Sequence[ast.expr]) -> list[Item]:
    return [item for read in reads for item in ("passing", read)]


def bound_arguments(function: Function, call: ast.Call) -> dict[str, ast.expr]:
    """The arguments whose parameters are certain."""
    arguments, bound = function.args, dict[str, ast.expr]()
    positional = [*arguments.posonlyargs, *arguments.args]
    for index, value in enumerate(call.args):
        if isinstance(value, ast.Starred):
            if arguments.vararg and index == len(positional) == len(call.args) - 1:
                bound[arguments.vararg.arg] = value
            break
        if index < len(positional):
            bound[positional[index].arg] = value
    by_keyword = {parameter.arg for parameter in (*arguments.args, *arguments.kwonlyargs)} - bound.keys()
    bound |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg in by_keyword}
    spread = [keyword.value for keyword in call.keywords if keyword.arg is None]
    return bound | ({arguments.kwarg.arg: spread[0]} if arguments.kwarg and len(spread) == 1 else {})
