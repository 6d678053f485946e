"""Where a definition is used as a value, so that code which does not spell its name can get at it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.model import reflection
from mrverify.model.callees import arguments_of
from mrverify.model.classes import Classes
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.index import Index
from mrverify.model.module import Module
from mrverify.model.references import Resolver
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted, last_name, parameters, string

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


def uses_as_a_whole(resolver: Resolver, index: Index, path: str) -> Iterator[tuple[Module, ast.AST]]:
    """Yield the places where a module is a value, and is not only the way to one of its names."""
    for module in index.importers(path):
        records = (each for each in module.imports.values() if path in resolver.program.loads(module, each))
        for name in (node for each in records if each.name for node in module.scopes.names(each.name)):
            use = resolver.reference(module, name)
            if use and use.binding.kind == "module" and use.binding.path == path and use.role == "code":
                if getattr(module.scopes.parent(use.node), "attr", "__dict__") == "__dict__":
                    yield module, use.node
