"""A renamed parameter is still passed by its old name, or may be."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check.normalize.methods import class_of, function_of
from mrverify.check.obligations.calls.mocks import mocks_with_keyword
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.doubts import Doubts
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model.classes import Callee, Class
from mrverify.model.decorators import traits
from mrverify.model.failure import is_caught
from mrverify.model.module import Module, Unit
from mrverify.model.receivers import is_exact_receiver
from mrverify.model.stdlib import may_use
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    Function,
    is_dunder,
    last_name,
    line_of,
    string,
)

# These take a function or class, and pass it no keywords of their own.
_ONLY_LOOK = {"isinstance", "issubclass", "raises", "map", "filter", "partial", "cast", "object", "super", "setattr"}
_TAKE_CLASS_KEYWORDS = ("__init_subclass__", "__new__", "__init__", "__prepare__")


def find(context: Context) -> Iterator[Finding]:
    for pair, variables in context.verified.variables.items():
        for (scope, old), (new_scope, new) in variables.items():
            if (
                scope
                and new_scope
                and old not in ("self", "cls")
                and context.names.parameters.get(scope.node, {}).get(old) == new
            ):
                if isinstance(new_scope.node, Function | ast.Lambda) and _by_keyword(new_scope.node, new):
                    yield from _callers(context, pair, new_scope.node, old, new)
    for pair in context.change.compared:
        if pair.part == "header" and isinstance(pair.target.node, Function):  # Its callers reach the delegate.
            for old, new in context.names.parameters.get(pair.base.node, {}).items():
                if _by_keyword(pair.target.node, new) and old not in ("self", "cls"):
                    yield from _callers(context, pair, pair.target.node, old, new)
        if pair.part == "whole" and isinstance(pair.base.node, Function) and isinstance(pair.target.node, Function):
            for name in _lost_keywords(pair.base.node, pair.target.node):
                yield from _hook_implementations(context, pair, name)
                if not context.verified.covers(pair):
                    yield from _still_passed(context, pair, name)
    for pair, old_token, new_token in context.change.links["keyword"]:
        call = pair.base.module.scopes.parent(old_token.node)
        if old_token.text != new_token.text and isinstance(call, ast.Call) and context.verified.covers(pair):
            if rival := _rival(context, pair, call, old_token.text):
                message = f"this keyword changed, but the call may reach {rival}, which still takes {old_token.text}"
                yield Finding("suspect", At(pair.target.path, new_token.line), message, "rename its parameter too")


def _by_keyword(function: Function | ast.Lambda, name: str) -> bool:
    return any(parameter.arg == name for parameter in (*function.args.args, *function.args.kwonlyargs))


def _lost_keywords(old: Function, new: Function) -> list[str]:
    names = (each.arg for each in (*old.args.args, *old.args.kwonlyargs) if each.arg not in ("self", "cls"))
    return [name for name in names if not _by_keyword(new, name)]


def _still_passed(context: Context, pair: Pair, name: str) -> Iterator[Finding]:
    """Yield the calls that lead to an edited function, and pass a keyword that it no longer takes."""
    function, classes = function_of(pair.target), context.target.classes
    called = context.callable_name(pair.base.node)
    for module in () if function.args.kwarg else context.search.modules(called, also=[name]):
        for given in module.scopes.keywords(name):
            call = module.scopes.parent(given)
            callee = classes.keyword_taker(module, call) if isinstance(call, ast.Call) else None
            if isinstance(call, ast.Call) and isinstance(callee, Callee) and callee.node is function:
                is_certain = _is_certain(context, module, call, function)
                message = f"{called} no longer has the parameter {name}"
                yield Finding(
                    "breaks" if is_certain else "suspect", At(module.path, given.lineno), message, "update it"
                )


def _is_certain(context: Context, module: Module, call: ast.Call, function: Function | ast.Lambda) -> bool:
    """Return whether a call cannot but fail on a keyword that the function lacks."""
    is_bound = isinstance(call.func, ast.Attribute) and not context.target.resolver.binding(module, call.func)
    if is_bound and not is_exact_receiver(context.target.classes, module, getattr(call.func, "value", call)):
        return False
    is_decorated = isinstance(function, Function) and bool(function.decorator_list)
    return function.args.kwarg is None and not is_decorated and not is_caught(module, call)


def _hook_implementations(context: Context, pair: Pair, old: str) -> Iterator[Finding]:
    """A plugin manager calls every function of a hook's name, and fills its parameters by name."""
    unit = pair.target
    spellings = (unit.path, *map(ast.unparse, function_of(unit).decorator_list))
    is_specification = any("hookspec" in each.lower().replace("_", "") for each in spellings)
    if is_specification or (unit.parent is None and "name" in traits(context.target.classes, unit.module, unit.node)):
        for module in context.search.modules(unit.name, also=[old]):
            for node in (each for each in module.scopes.functions() if each.name == unit.name):
                if _by_keyword(node, old) and (is_specification or node.decorator_list):
                    message = f"the hook {unit.name} no longer has the parameter {old}, which this takes by name"
                    yield Finding("suspect", At(module.path, node.lineno), message, "rename it here too")


def _callers(context: Context, pair: Pair, function: Function | ast.Lambda, old: str, new: str) -> Iterator[Finding]:
    is_unit = function is pair.target.node
    name = context.callable_name(pair.base.node) if is_unit else getattr(function, "name", "a lambda")
    if is_unit and pair.part == "header" and not is_dunder(pair.target.name):
        name = pair.target.name
    message = f"the parameter {old} of {name} is now {new}"
    holder = (
        class_of(pair.target.parent) if pair.target.parent and pair.target.name in ("__init__", "__new__") else None
    )
    spellings = {name, *(each.node.name for each in (context.members.relatives(holder) if holder else ()))}
    if is_unit and (reason := _unseen_callers(context, pair.target, old)):
        yield Finding("suspect", pair.target, f"{message}, and {reason}", f"check that nothing passes {old} by name")
    for at in mocks_with_keyword(context, name, old) if is_unit else ():
        yield Finding("suspect", at, f"{message}, and this may belong to a mock of it", f"if it does, use {new}")
    if not is_unit or function.args.kwarg or name == "__call__":
        yield from _by_any_call(
            context, pair.target.module, function, old if not is_unit or name == "__call__" else new, message
        )
    calls = _calls_anywhere(context, old, *sorted(spellings)) if is_unit else _calls_in(context, old, pair.target)
    for use in calls.near(function):
        module, call, given, callee = use
        at = At(module.path, line_of(given or call))
        if isinstance(callee, Callee) and callee.node is function:
            is_certain = given and _is_certain(context, module, call, function)
            mend = f"pass {new}=" if given else f"check that no key passed with ** is {old}"
            yield Finding("breaks" if is_certain else "suspect", at, message, mend)
        elif _may_reach(context, module, call, callee, function, name, bool(given)):
            calls.count(use)
            yield Finding("suspect", at, f"{message}, and this call may reach it", f"if it does, pass {new}=")


class _Call(NamedTuple):
    module: Module
    node: ast.Call
    given: ast.keyword | None  # Without one, the call has `**`.
    callee: Callee | Class | str | None


@once
def _calls_anywhere(context: Context, keyword: str, *names: str) -> Doubts[_Call]:
    """Return the calls that pass a keyword, and those with `**` in the files that have it or one of these names."""
    starred = (module for each in names for module in context.search.modules(each, also=["**"]))
    modules = dict.fromkeys([*context.search.modules(keyword, Use.KEYWORD), *starred])
    return _by_callee([call for module in modules for call in _passing(context, module, keyword)])


def _calls_in(context: Context, keyword: str, unit: Unit) -> Doubts[_Call]:
    return _by_callee([call for call in _passing(context, unit.module, keyword) if call.node.lineno in unit.lines])


def _by_callee(calls: list[_Call]) -> Doubts[_Call]:
    return Doubts(calls, lambda call: getattr(call.callee, "node", None), lambda call: True)


@once
def _passing(context: Context, module: Module, keyword: str) -> list[_Call]:
    calls = module.scopes.nodes(ast.Call, keyword, "**")
    given = ((call, next((each for each in call.keywords if each.arg == keyword), None)) for call in calls)
    return [
        _Call(module, call, named, context.target.classes.keyword_taker(module, call))
        for call, named in given
        if named or not all(each.arg for each in call.keywords)
    ]


def _by_any_call(
    context: Context, home: Module, function: Function | ast.Lambda, keyword: str, message: str
) -> Iterator[Finding]:
    """Calls that pass the old name to what may be a closure or an instance, or already passed the new one to `**`."""
    renamed = {new.about for _, old, new in context.change.links["keyword"] if old.text != new.text}
    # A closure that is handed on may be kept in any attribute.
    is_loose = function not in home.by_node and (
        isinstance(function, ast.Lambda) or any(_is_handed_on(home, each) for each in home.scopes.names(function.name))
    )
    for module in context.search.modules(keyword, Use.KEYWORD):
        for given in (each for each in module.scopes.keywords(keyword) if each not in renamed):
            if isinstance(call := module.scopes.parent(given), ast.Call):
                callee = context.target.classes.keyword_taker(module, call)
                is_method = isinstance(call.func, ast.Attribute) and getattr(function, "name", "") not in (
                    "__call__",
                    call.func.attr,
                )
                if (callee is None and (is_loose or not is_method)) or (
                    isinstance(callee, Callee) and callee.node is function
                ):
                    yield Finding(
                        "suspect",
                        At(module.path, given.lineno),
                        f"{message}, and this passes {keyword}",
                        "check what it reaches",
                    )


def _unseen_callers(context: Context, unit: Unit, old: str) -> str:
    classes = context.target.classes
    if unit.parent:
        holder = class_of(unit.parent)
        if unit.name != "__init__" and any(may_use(base.name, unit.name) for base in classes.foreign_bases(holder)):
            return "a library's base class may call it"
        calls = (call for each in classes.lineage(holder) for call in ast.walk(each.node) if isinstance(call, ast.Call))
        if unit.name == "__init__" and any(
            _is_own_class(call.func) and any(not k.arg for k in call.keywords) for call in calls
        ):
            return "its class is called with **"
        is_field = any(isinstance(each, ast.Name) for each in classes.binders(holder, old))
        if unit.name == "__init__" and is_field and holder.node.decorator_list:
            return "`replace` passes each field to the constructor by its name"
        if unit.name in _TAKE_CLASS_KEYWORDS and (at := _class_keyword(context, old)):
            return f"the class at {at.path}:{at.line} may pass it"
    for decorator in function_of(unit).decorator_list:
        wrapper = classes.callee(unit.module, getattr(decorator, "func", decorator))
        if isinstance(wrapper, Callee) and any(
            old in (string(n), getattr(n, "arg", "")) for n in ast.walk(wrapper.node)
        ):
            return f"@{wrapper.node.name} spells the old name"
    named = unit.parent if unit.parent and unit.name == "__init__" else unit
    for module, node in _other_than_calls(context, named.name):
        if node is None:
            return f"{module.path} gives it another name"
        # A library that is handed it may read its signature. Any other caller has to spell the old name somewhere.
        is_argument = any(isinstance(each, ast.Call) for each in module.scopes.ancestors(node))
        if is_argument or context.search.files(old, old.replace("_", "-")):
            callee = classes.callee(module, node)
            if isinstance(callee, Callee | Class) and callee.node is named.node:
                return f"{module.path}:{node.lineno} hands it on"
            is_method = unit.parent and isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
            if is_method and callee is None and any(context.search.modules(old, Use.STRING | Use.KEYWORD)):
                return f"{module.path}:{node.lineno} may hand it on"
    return ""


@once
def _other_than_calls(context: Context, name: str) -> list[tuple[Module, ast.Name | ast.Attribute | None]]:
    """Return the uses that hand a name on, up to the first module that imports it as another, which has no node."""
    found: list[tuple[Module, ast.Name | ast.Attribute | None]] = []
    for module in context.search.modules(name, Use.NAME | Use.ATTRIBUTE | Use.IMPORT):
        if any(each.attribute == name != each.name for each in module.imports.values()):
            return [*found, (module, None)]
        uses: list[ast.Name | ast.Attribute] = [*module.scopes.names(name), *module.scopes.attributes(name)]
        found += ((module, node) for node in uses if _is_handed_on(module, node))
    return found


def _class_keyword(context: Context, name: str) -> At | None:
    for module in context.search.modules(name, Use.KEYWORD):
        for keyword in module.scopes.keywords(name):
            if isinstance(module.scopes.parent(keyword), ast.ClassDef):
                return At(module.path, keyword.lineno)
    return None


def _is_own_class(node: ast.expr) -> bool:
    return last_name(node) in ("cls", "__class__") or (isinstance(node, ast.Call) and last_name(node.func) == "type")


def _is_handed_on(module: Module, node: ast.expr) -> bool:
    parent = module.scopes.parent(node)
    if isinstance(parent, ast.Call):
        return parent.func is not node and last_name(parent.func) not in _ONLY_LOOK
    return module.scopes.places[node].role == "code" and not isinstance(
        parent, ast.Attribute | ast.ClassDef | ast.Subscript | ast.Compare | ast.ExceptHandler
    )


def _may_reach(
    context: Context, module: Module, call: ast.Call, callee: object, function: ast.AST, name: str, is_named: bool
) -> bool:
    handed = (*call.args, *(keyword.value for keyword in call.keywords))
    if any(last_name(node) == name for node in handed):
        return is_named or callee is None  # run(f, old=1)
    if not is_named:
        return callee is None and last_name(call.func) == name
    if isinstance(callee, Callee):  # a method that this one overrides
        return (
            callee.node.name == getattr(function, "name", "")
            and isinstance(call.func, ast.Attribute)
            and _is_related(context, callee, function)
        )
    if isinstance(call.func, ast.Attribute):
        return callee is None and call.func.attr in (name, getattr(function, "name", ""))
    return callee is None


def _is_related(context: Context, callee: Callee, function: ast.AST) -> bool:
    holder = callee.module.scopes.parent(callee.node)
    if not isinstance(holder, ast.ClassDef) or callee.node.name == "__init__":
        return False
    return any(
        function in each.node.body for each in context.members.relatives(Class(callee.module, holder), callee.node.name)
    )


def _rival(context: Context, pair: Pair, call: ast.Call, old: str) -> str:
    """Another method of that name that the call could reach."""
    callee = context.base.classes.keyword_taker(pair.base.module, call)
    is_direct = context.base.resolver.binding(pair.base.module, call.func) is not None
    if (
        is_direct
        or not isinstance(call.func, ast.Attribute)
        or isinstance(callee, Class)
        or call.func.attr == "__init__"
    ):
        return ""
    for module in context.search.modules(old, Use.PARAMETER):
        for node in module.scopes.functions():
            holder = module.scopes.parent(node)
            if node.name == call.func.attr and isinstance(holder, ast.ClassDef) and _by_keyword(node, old):
                return f"{holder.name}.{node.name}"
    return ""
