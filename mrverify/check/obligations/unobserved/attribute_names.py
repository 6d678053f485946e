"""Code that gets at a renamed attribute through its name as data: by a listing, a string or a keyword."""

from __future__ import annotations

import ast
import re

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At
from mrverify.check.obligations.lost_members import LostMember
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.callees import assigned_value
from mrverify.model.classes import Callee, Class
from mrverify.model.computed_strings import may_equal
from mrverify.model.escapes import set_through_keywords, sets_by_name
from mrverify.model.module import Module
from mrverify.model.reflection import STAND_INS, fills_a_stand_in
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    Function,
    decorated_with,
    last_name,
    string,
)

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr")
_ENCODES_ANYTHING = re.compile(
    r"default\s*=\s*(?:vars\b|lambda \w+:.*(?:__dict__|vars\())"
    r"|def \w*default\w*\(.*(?:\n .*){0,12}?(?:__dict__|vars\()"
)
_GO_BY_NAMES = ("__dict__", "vars", "parse_args", "parse_known_args")
_LISTS_ATTRIBUTES = ("vars", "dir", "getmembers")


def reached_by_name(context: Context, lost: LostMember, node: ast.AST) -> str:
    """Return what may go by the old name of a member, whose new name this node binds."""
    is_stored = not isinstance(node, Function) or decorated_with(node, "cached_property")
    found = _listed(context, lost, is_stored) or _spelled(context, lost) or _given_as_keyword(context, lost)
    return found or (_encoded(context, lost.new_class) if is_stored else "")


def _given_as_keyword(context: Context, lost: LostMember) -> str:
    """The old name as a keyword that becomes an attribute, of a stand-in or of an object that may be the class's."""
    classes, family = context.target.classes, context.members.relatives(lost.new_class)
    for module, call in set_through_keywords(classes, context.search, lost.name):
        owners = [classes.receiver(module, each) for each in (*call.args, getattr(call.func, "value", None)) if each]
        if not owners or any(each is None or each in family for each in owners):
            return f"{module.path}:{call.lineno} may set it by its old name"
    for module in context.search.modules(lost.name, Use.KEYWORD, also=STAND_INS):
        for keyword in module.scopes.keywords(lost.name):
            if fills_a_stand_in(module.scopes, keyword):
                users = context.search.modules(lost.name, Use.ATTRIBUTE)
                if not any(each.scopes.attributes(lost.name) for each in users):
                    return f"{module.path}:{keyword.lineno} gives a stand-in the old name, which nothing reads now"
    return ""


def _givers(holder: Class) -> list[str]:
    """Return the name of a class, and those of the functions beside it that may give an instance."""
    name = holder.node.name
    makers = (unit for unit in holder.module.units if unit.kind == "function" and f"{name}(".encode() in unit.text)
    return [name, *(unit.name for unit in makers if not unit.name.startswith("test"))]


@once
def _users(context: Context, holder: Class) -> list[Module]:
    """Return the modules that reflect, and name a class or a function beside it that may give an instance."""
    context.search.prepare(words := _givers(holder))
    reflects = [*_LISTS_ATTRIBUTES, "__dict__", *_BY_NAME]
    return [module for word in words for module in context.search.modules(word, also=reflects)]


@once
def _encoded(context: Context, holder: Class) -> str:
    """An encoder that lists the attributes of any object, where a file that may hold an instance imports it."""
    holding = set(context.search.files(*_givers(holder))) if _encoders(context) else set()
    for at in _encoders(context):
        if not holding.isdisjoint([at.path, *context.search.naming(at.path)]):
            return f"{at.path}:{at.line} encodes any object by its attributes"
    return ""


@once
def _encoders(context: Context) -> list[At]:
    paths = filter(context.target.program.is_python, context.search.files("__dict__", "vars"))
    texts = ((path, context.search.text(path)) for path in paths)
    return [At.of(path, match) for path, text in texts if "json" in text and (match := _ENCODES_ANYTHING.search(text))]


def _listed(context: Context, lost: LostMember, is_stored: bool) -> str:
    """Code that goes through an object's attributes, or takes one by a computed name."""
    family = context.members.relatives(lost.new_class)
    for module in dict.fromkeys(
        [
            *(each.module for each in family),
            *_users(context, lost.new_class),
        ]
    ):
        for name in module.scopes.names("vars") if is_stored else ():
            if (
                getattr(module.scopes.parent(name), "func", None) is not name
                and module.scopes.variable(name, "vars")[0].kind == "module"
            ):
                return f"{module.path}:{name.lineno} hands on `vars`, which lists attributes"
        owners = [each.value for each in module.scopes.attributes("__dict__") if is_stored]
        for call in _reflective_calls(context, module):
            if last_name(call.func) in _LISTS_ATTRIBUTES and call.args:
                owners.append(call.args[0])
            elif (found := reflection.access(call)) and string(found.name) is None:
                owners += [found.owner] * may_equal(module.scopes, found.name, lost.name, lost.new_name)
        for owner in owners:
            receiver = context.target.classes.receiver(module, owner)
            is_parameter = (
                receiver is None and isinstance(owner, ast.Name) and not context.target.resolver.binding(module, owner)
            )
            if receiver is None and is_stored and _is_held(context, module, owner):
                return f"{module.path}:{owner.lineno} lists the attributes of what may be an instance"
            if receiver in family or (
                is_parameter
                and (
                    _is_handed(context, module, owner, family)
                    or f'"{lost.name}"' in module.source.text.replace("'", '"')
                )
            ):
                return f"{module.path}:{owner.lineno} lists attributes, or takes them by a computed name"
    return ""


def _is_held(context: Context, module: Module, owner: ast.expr) -> bool:
    """Return whether an object that is listed comes out of a collection, or is kept by another object."""
    outer = module.scopes.parent(owner)
    if last_name(getattr(outer, "func", outer)) not in ("vars", "__dict__"):
        return False
    if isinstance(owner, ast.Attribute):
        is_options = re.search(r"args$|opts$|options$|^__", owner.attr)
        return not is_options and context.target.classes.self_of(module, owner.value) is not None
    return isinstance(owner, ast.Name) and any(_is_loop_variable(module, each) for each in _binders(module, owner))


def _binders(module: Module, node: ast.Name) -> list[ast.AST]:
    scope, name = module.scopes.variable(node, node.id)
    return scope.binders.get(name, [])


def _is_loop_variable(module: Module, binder: ast.AST) -> bool:
    """A loop over the order of lookup gives classes, and no instance."""
    loop = next(each for each in module.scopes.ancestors(binder) if not isinstance(each, ast.Tuple))
    return isinstance(loop, ast.For | ast.comprehension) and "mro" not in ast.unparse(loop.iter)


@once
def _reflective_calls(context: Context, module: Module) -> list[ast.Call]:
    calls = module.scopes.nodes(ast.Call, *_LISTS_ATTRIBUTES, *reflection.ACCESSORS)
    return [call for call in calls if last_name(call.func) in _LISTS_ATTRIBUTES or reflection.access(call)]


def _spelled(context: Context, lost: LostMember) -> str:
    """The old name as a string, or an instance as an argument, where something takes attributes by name."""
    name = re.escape(lost.name)
    for module in context.search.modules(
        lost.name, Use.STRING_WORD, [*_BY_NAME, "attrgetter", "methodcaller", "__match_args__"]
    ):
        if not module.source.matches(r"[gs]etattr\([^,]+,\s*\w|attrgetter|methodcaller|__match_args__"):
            continue
        for node in module.scopes.strings(lost.name):
            is_listed = last_name(module.scopes.parent(node)) == "split"
            is_path = re.fullmatch(rf"-?(\w+\.)*{name}(\.\w+)*", string(node) or "")
            if is_listed or (is_path and not reflection.accessed_by(module.scopes, node)):
                return f"{module.path}:{node.lineno} spells the old name, near code that takes attributes by name"
    return "" if lost.name.startswith("__") else _handed_to_a_reader(context, lost.new_class)


@once
def _handed_to_a_reader(context: Context, holder: Class) -> str:
    classes = context.target.classes
    for module in context.search.modules(holder.node.name):
        for call in module.scopes.nodes(ast.Call):
            handed = [*call.args, *(keyword.value for keyword in call.keywords)]
            if any(classes.receiver(module, each) == holder for one in handed for each in _with_items(module, one)):
                callee = classes.callee(module, call.func)
                inside = ast.walk(callee.node) if isinstance(callee, Callee) else [*handed, call.func]
                is_filled = isinstance(callee, Callee) and _fills(callee)
                if is_filled or any(last_name(each) in _GO_BY_NAMES for each in inside):
                    return f"{module.path}:{call.lineno} hands an instance to code that goes by its attributes' names"
    return ""


def _with_items(module: Module, value: ast.expr) -> list[ast.expr]:
    """Return an argument, and what it holds if it is a collection that is written out there or in its variable."""
    found, binders = [value], _binders(module, value) if isinstance(value, ast.Name) else ()
    for each in (value, *(assigned_value(module, binder) for binder in binders)):
        if isinstance(each, ast.List | ast.Tuple | ast.Dict):
            found += each.values if isinstance(each, ast.Dict) else each.elts
        elif isinstance(each, ast.ListComp | ast.GeneratorExp):
            found.append(each.elt)
    return found


def _fills(callee: Callee) -> bool:
    """Return whether a function sets attributes from some data. Keywords would show their names in the call."""
    has_loop = any(isinstance(node, ast.For) for node in ast.walk(callee.node))
    return has_loop and not callee.node.args.kwarg and sets_by_name(callee)


def _is_handed(context: Context, module: Module, owner: ast.expr, family: list[Class]) -> bool:
    """Whether the function around `owner` is called, in its own file, with one of these classes or an instance."""
    function = module.scopes.places[owner].scope.node
    if getattr(module.scopes.parent(function), "arg", "") == "default":  # `json.dumps` calls it with any object.
        return True
    name = getattr(function, "name", None) or str(module.unit_at(owner))
    calls = (call for call in module.scopes.nodes(ast.Call, name) if last_name(call.func) == name)
    return any(context.target.classes.receiver(module, each) in family for call in calls for each in call.args)
