"""Which classes answer when a member is looked up on a class."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from mrverify.model.bindings import Binding
from mrverify.model.hierarchy import Class, Hierarchy, may_provide
from mrverify.model.syntax import Function, decorated_with, dotted, is_filler, is_prose, last_name, string

Provider = Class | Binding


class MemberTable:
    def __init__(self, classes: Hierarchy) -> None:
        self.classes = classes
        self.own = cache(_own_members)

    def providers(self, holder: Class, name: str, after: Class | None = None) -> list[Provider]:
        """Return the class that supplies a member, starting behind `after` as `super()` does.

        Where a library's class comes first and may have the member, it may also lack it or pass the call on. Then
        all that may supply it are returned, in order.
        """
        order = self.classes.mro(holder)
        found: list[Provider] = []
        for each in order[order.index(after) + 1 if after in order else 0 :]:
            if name in self.own(each) if isinstance(each, Class) else may_provide(each, name):
                found.append(each)
                if isinstance(found[0], Class):
                    break
        return found


def _own_members(holder: Class) -> dict[str, list[ast.AST]]:
    """Return what a class has in its `__dict__`, with the nodes that put it there."""
    scopes = holder.module.scopes
    skipped = {node for each in holder.node.body if is_type_checking_block(each) for node in ast.walk(each)}
    found = {
        name: binding
        for name, nodes in scopes.inner[holder.node].binders.items()
        if (binding := [node for node in nodes if not is_declaration(scopes.parent(node)) and node not in skipped])
    }
    for node in found.get("__slots__", ()):
        found = {name: [node] for name in map(string, ast.walk(scopes.parent(node) or node)) if name} | found
    if "__eq__" in found:  # Python then sets `__hash__` to None.
        found.setdefault("__hash__", found["__eq__"])
    return found


def is_declaration(node: ast.AST | None) -> bool:
    """Return whether a statement is such as `size: int`, which binds nothing."""
    return isinstance(node, ast.AnnAssign) and node.value is None and isinstance(node.target, ast.Name)


def is_type_checking_block(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.If) and not node.orelse and dotted(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    )


def is_stub(node: ast.AST) -> bool:
    """Return whether a method only declares what a subclass has to supply."""
    if not isinstance(node, Function):
        return False
    body = [each for each in node.body if not is_prose(each) and not is_filler(each)]
    if not body:
        return decorated_with(node, "abstractmethod")
    error = body[0].exc if len(body) == 1 and isinstance(body[0], ast.Raise) else None
    return last_name(getattr(error, "func", error)) == "NotImplementedError"


def super_calls(holder: Class) -> Iterator[tuple[ast.stmt, ast.Call]]:
    """Yield each call of `super` in a class, with the member that holds it."""
    scopes = holder.module.scopes
    for name in scopes.names("super"):
        chain = [name, *scopes.ancestors(name)]
        if isinstance(call := chain[1], ast.Call) and holder.node in chain:
            at = chain.index(holder.node)
            member, is_nested = chain[at - 1], any(isinstance(each, ast.ClassDef) for each in chain[:at])
            if isinstance(member, ast.stmt) and not is_nested:
                yield member, call
