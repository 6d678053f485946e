"""Where a definition is used as a value, so that code which does not spell its name can get at it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from mrverify.model import reflection
from mrverify.model.callees import arguments_of
from mrverify.model.classes import Classes
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.index import Index
from mrverify.model.module import Module
from mrverify.model.references import Resolver
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted, last_name, parameters, string

_DEEPEST_SETTER = 2
_HOLDERS = (ast.keyword, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred)


def recipients(classes: Classes, index: Index, name: str) -> Iterator[Callee | Class]:
    """Yield the repository's functions and classes that are called with something of this name as an argument."""
    for module in index.modules(name, Use.NAME | Use.ATTRIBUTE):
        for node in (*module.scopes.names(name), *module.scopes.attributes(name)):
            call = next((each for each in module.scopes.ancestors(node) if not isinstance(each, _HOLDERS)), None)
            if isinstance(call, ast.Call) and call.func is not node and arguments_of(call):
                if isinstance(callee := classes.callee(module, call.func), Callee | Class):
                    yield callee


def sets_by_name(code: Callee) -> bool:
    """Return whether a function assigns attributes whose names it is given."""
    calls = (node for node in ast.walk(code.node) if isinstance(node, ast.Call))
    return any(
        bool((found := reflection.access(call)) and found.writes and string(found.name) is None)
        or dotted(call.func).endswith("__dict__.update")
        for call in calls
    )


def may_fill(classes: Classes, code: Callee, depth: int = 0) -> bool:
    """Return whether a function, or one to which it hands a parameter, assigns attributes by computed names."""
    given = {each.arg for each in parameters(code.node.args)}
    calls = (node for node in ast.walk(code.node) if isinstance(node, ast.Call) and depth < _DEEPEST_SETTER)
    callees = (classes.callee(code.module, each.func) for each in calls if not given.isdisjoint(handed_to(each)))
    return sets_by_name(code) or any(
        isinstance(each, Callee) and may_fill(classes, each, depth + 1) for each in callees
    )


def handed_to(call: ast.Call) -> list[str]:
    """Return how a call spells its receiver and its arguments."""
    return [dotted(each) for each in (getattr(call.func, "value", None), *arguments_of(call))]


def set_through_keywords(classes: Classes, index: Index, name: str) -> Iterator[tuple[Module, ast.Call]]:
    """Yield the calls in which a keyword of this name goes to a function that makes attributes of its `**keywords`."""
    for module in index.modules(name, Use.KEYWORD):
        for call in map(module.scopes.parent, module.scopes.keywords(name)):
            if isinstance(call, ast.Call) and isinstance(callee := classes.callee(module, call.func), Callee):
                is_taken = any(each.arg == name for each in parameters(callee.node.args))
                if callee.node.args.kwarg and not is_taken and sets_by_name(callee):
                    yield module, call


def mentions_any(code: Callee | Class, *names: str) -> bool:
    return any(last_name(node) in names for node in ast.walk(code.node))


def uses_as_a_whole(
    resolver: Resolver, index: Index, path: str, also: Collection[str] = ()
) -> Iterator[tuple[Module, ast.AST]]:
    """Yield the places where a module is a value, and is not only the way to one of its names."""
    for module in index.importers(path, also):
        records = (each for each in module.imports.values() if path in resolver.program.loads(module, each))
        for name in (node for each in records if each.name for node in module.scopes.names(each.name)):
            use = resolver.reference(module, name)
            if use and use.binding.kind == "module" and use.binding.path == path and use.role == "code":
                if getattr(module.scopes.parent(use.node), "attr", "__dict__") == "__dict__":
                    yield module, use.node


def is_filled_from_outside(resolver: Resolver, index: Index, path: str) -> bool:
    """Return whether another file assigns to a module's names in a way that does not spell them."""
    for module, node in uses_as_a_whole(resolver, index, path, also=("setattr", "vars", "__dict__")):
        outer = module.scopes.parent(node)
        if (found := reflection.access(outer)) and found.writes and string(found.name) is None:
            return True
        if last_name(getattr(outer, "func", outer)) in ("vars", "__dict__") and outer:
            user = module.scopes.parent(outer)
            if last_name(user) == "update" or isinstance(getattr(user, "ctx", None), ast.Store):
                return True
    return False
