"""Classes, their members, and the order in which Python looks those up. Nothing here is a guess."""

from __future__ import annotations

import ast
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from mrverify.model.bindings import Binding
from mrverify.model.libraries import Libraries
from mrverify.model.module import Module, Unit
from mrverify.model.references import Resolver
from mrverify.model.scopes import Scope
from mrverify.model.stdlib import may_have, resolve
from mrverify.model.syntax import (
    Definition,
    Function,
    decorated_with,
    dotted,
    is_mangled,
    last_name,
    lines_of,
    parameters,
)
from mrverify.model.use import Use

_OBJECT = Binding("external", "", "builtins.object")
# These bases give names no meaning.
_PLAIN = {"abc.ABC", "typing.Generic", "typing.Protocol", "typing_extensions.Protocol"}
_GENERIC = Binding("external", "", "typing.Generic")
_LONGEST_ALIAS_CHAIN = 5
_NAMES_BEFORE_READING_ALL = 20  # Each name takes a pass over the methods of its class.


class Class(NamedTuple):
    module: Module
    node: ast.ClassDef


class Callee(NamedTuple):
    module: Module
    node: Function


class Hierarchy:
    def __init__(self, resolver: Resolver, libraries: Libraries) -> None:
        self.resolver, self.program, self.libraries = resolver, resolver.program, libraries
        self._mros: dict[Class, list[Class | Binding]] = {}
        self._lineages: dict[Class, list[Class]] = {}
        self._merged: dict[object, list[object]] = {}  # This holds the classes with several bases.
        self._refused: set[Class] = set()
        self._providers: dict[tuple[Class, str, int], Class | Binding | None] = {}
        self._binders: dict[Class, dict[str, list[ast.AST]]] = {}
        self._own: dict[Class, dict[str, list[ast.AST]]] = {}

    def defined(self, module: Module, node: ast.AST | None) -> list[tuple[Module, ast.AST]]:
        """Return the nodes that bind the variable that an expression names, local or not."""
        if binding := self.resolver.binding(module, node):
            if binding.kind != "definition":
                return []
            home = self.program.module(binding.path)
            if "." not in binding.name and not _has_one_definition(home, binding.name):
                return [(home, binder) for binder in home.scopes.module.binders.get(binding.name, ())]
            return [(home, unit.node) for unit in self.program.units(binding)]
        if isinstance(node, ast.Name):
            owner, name = module.scopes.variable(node, node.id)
            return [(module, binder) for binder in owner.binders.get(name, ())]
        return []

    def named(self, module: Module, node: ast.AST | None) -> Class | None:
        found = self.defined(module, node.value if isinstance(node, ast.Subscript) else node)
        if len(found) == 1 and isinstance(found[0][1], ast.ClassDef):
            return Class(found[0][0], found[0][1])
        return None

    def bases(self, holder: Class) -> list[Class | Binding]:
        """Return the direct bases in order. One whose code is not in the repository is its binding."""
        return [self._base(holder.module, node) for node in holder.node.bases]

    def _base(self, module: Module, written: ast.expr) -> Class | Binding:
        node = written.value if isinstance(written, ast.Subscript) else written
        home, value = module, node
        for _ in range(_LONGEST_ALIAS_CHAIN):
            if found := self.named(home, value):
                return found
            binders = self.defined(home, value.value if isinstance(value, ast.Subscript) else value)
            alias = binders[0][0].scopes.parent(binders[0][1]) if len(binders) == 1 else None
            if not isinstance(alias, ast.Assign):
                break
            home, value = binders[0][0], alias.value
        unknown = Binding("opaque", "", dotted(node) or last_name(getattr(node, "func", node)))
        return self.resolver.binding(module, node) or unknown

    def mro(self, start: Class) -> list[Class | Binding]:
        """Return a class and its ancestors in the order in which Python looks a member up.

        Of the classes from outside the repository, it lists those that a class of the repository names as a base.
        """
        stack: dict[Class, tuple[list[Class | Binding], Iterator[Class | Binding]]] = {}
        while start not in self._mros:
            waiting = stack[next(reversed(stack))][1] if stack else iter([start])
            if todo := next((each for each in waiting if isinstance(each, Class) and each not in self._mros), None):
                bases = [each for each in self.bases(todo) if each != todo and each not in stack]
                stack[todo] = bases, iter(bases)
            else:
                holder, (bases, _) = stack.popitem()
                self._mros[holder] = [holder, *self._linearize(holder, bases)]
        return self._mros[start]

    def _linearize(self, holder: Class, bases: list[Class | Binding]) -> list[Class | Binding]:
        if _GENERIC in bases[: len(holder.node.bases) - 1]:  # It gives way to a later base that is generic too.
            if any(isinstance(node, ast.Subscript) for node in holder.node.bases[bases.index(_GENERIC) + 1 :]):
                bases = [each for each in bases if each != _GENERIC]
        lines = [self._mros[each] if isinstance(each, Class) else [each] for each in bases]
        if len(lines) < 2:
            return [each for line in lines for each in line if each != _OBJECT]
        named = {_identity(each): each for line in lines for each in line if each != _OBJECT}
        merged, is_consistent = _merge([*map(self._whole_order, bases), list(map(_identity, bases))])
        self._merged[holder] = merged
        if not is_consistent:
            self._refused.add(holder)
        return [named[each] for each in merged if each in named]

    def _whole_order(self, ancestor: Class | Binding) -> list[object]:
        """Return an order with the ancestors of the standard library's classes, which decide where those stand."""
        line = self._mros[ancestor] if isinstance(ancestor, Class) else [ancestor]
        for index, each in enumerate(line):
            if each in self._merged:
                return [*line[: index + 1], *self._merged[each]]
        last = _identity(line[-1])
        return [*line[:-1], *(last.__mro__ if isinstance(last, type) else (last, object))]

    def is_refused(self, holder: Class) -> bool:
        """Return whether Python finds no order of lookup for a class, and so raises where it is defined."""
        self.mro(holder)
        return holder in self._refused

    def lineage(self, start: Class) -> list[Class]:
        """Return a class and its ancestors in the repository, in the order of lookup."""
        if start not in self._lineages:
            self._lineages[start] = [each for each in self.mro(start) if isinstance(each, Class)]
        return self._lineages[start]

    def foreign_bases(self, start: Class) -> list[Binding]:
        """Return the ancestors whose code is not in the repository, and so may use any name."""
        return [each for each in self.mro(start) if isinstance(each, Binding) and each.name not in _PLAIN]

    def own_attributes(self, holder: Class) -> dict[str, list[ast.AST]]:
        """Return what the class body binds, and what its methods assign on `self`."""
        if holder not in self._own:
            scopes = holder.module.scopes
            self._own[holder] = self._attributes(holder, scopes.nodes_within(ast.Attribute, lines_of(holder.node)))
        return self._own[holder]

    def binders(self, holder: Class, name: str) -> list[ast.AST]:
        """Return one entry of `own_attributes`, reading only the methods that may assign to this name."""
        known = self._binders.setdefault(holder, {})
        if holder in self._own or len(known) > _NAMES_BEFORE_READING_ALL:
            return self.own_attributes(holder).get(name, [])
        if name not in known:
            nodes = holder.module.scopes.nodes_within(ast.Attribute, lines_of(holder.node), name, Use.ATTRIBUTE_STORE)
            known[name] = self._attributes(holder, (each for each in nodes if each.attr == name)).get(name, [])
        return known[name]

    def _attributes(self, holder: Class, attributes: Iterable[ast.Attribute]) -> dict[str, list[ast.AST]]:
        prefix = f"_{holder.node.name.lstrip('_')}__"
        found = {
            "__" + name.removeprefix(prefix) if name.startswith(prefix) else name: list(nodes)
            for name, nodes in holder.module.scopes.inner[holder.node].binders.items()
        }
        for node in attributes:
            if isinstance(node.ctx, ast.Store) and self.self_of(holder.module, node.value) == holder:
                found.setdefault(node.attr, []).append(node)
        return found

    def has(self, holder: Class, name: str) -> bool:
        return any(self.binders(each, name) for each in self.lineage(holder))

    def self_of(self, module: Module, node: ast.AST) -> Class | None:
        """Return the class, if this is the first parameter of one of its methods."""
        if not isinstance(node, ast.Name):
            return None
        owner, name = module.scopes.variable(node, node.id)
        method, holder = owner.node, _around(owner)
        if isinstance(method, Function) and holder and not decorated_with(method, "staticmethod"):
            first = parameters(method.args)[:1]
            return Class(module, holder) if first and first[0].arg == name else None
        return None

    def provider(self, holder: Class, name: str, skip: int = 0) -> Class | Binding | None:
        """Return the first class whose body binds a name, or an earlier one from outside that may have it."""
        if (holder, name, skip) not in self._providers:
            self._providers[holder, name, skip] = self._find_provider(holder, name, skip)
        return self._providers[holder, name, skip]

    def _find_provider(self, holder: Class, name: str, skip: int) -> Class | Binding | None:
        is_private = is_mangled(name)
        for each in self.mro(holder)[skip:]:
            if isinstance(each, Binding):
                if may_provide(each, name):
                    return each
            elif name in (scope := each.module.scopes.inner[each.node]).binders or (
                is_private and scope.mangle(name) in scope.binders
            ):
                return each
        return None

    def method(self, holder: Class, name: str, skip: int = 0) -> Callee | None:
        """Return the function that a class runs under a name, if that is certainly one of the repository's."""
        if not isinstance(found := self.provider(holder, name, skip), Class):
            return None
        scope = found.module.scopes.inner[found.node]
        binder = scope.binders[scope.mangle(name)][-1]
        return Callee(found.module, binder) if isinstance(binder, Function) else None


def may_provide(base: Binding, name: str) -> bool:
    """Return whether an ancestor from outside the repository may have a member."""
    return base.name not in _PLAIN and (base.kind != "external" or may_have(base.name, name))


def _has_one_definition(module: Module, name: str) -> bool:
    """Return whether one `def` or `class` alone is seen to bind a name, which spares a walk of the scopes."""
    binders = module.binders.get(name, [])
    is_alone = len(binders) == 1 and not module.has_walrus and not module.rebinds(name)
    return is_alone and isinstance(binders[0], Unit) and isinstance(binders[0].node, Definition)


def _identity(ancestor: Class | Binding) -> object:
    """Return the class itself if it is the standard library's, as that may go by several names."""
    found = resolve(ancestor.name) if isinstance(ancestor, Binding) and ancestor.kind == "external" else None
    return found if isinstance(found, type) else ancestor


def _merge(lines: list[list[object]]) -> tuple[list[object], bool]:
    """Merge the orders of the bases as C3 does, and say whether it can. Where it cannot, take the first head."""
    merged, is_consistent = [], True
    queues = [deque(line) for line in lines if line]
    in_tails = Counter(each for line in lines for each in line[1:])
    taken = set[object]()
    while queues:
        head = next((queue[0] for queue in queues if not in_tails[queue[0]]), None)
        is_consistent = is_consistent and head is not None
        merged.append(head or queues[0][0])
        taken.add(merged[-1])
        for queue in queues:
            while queue and queue[0] in taken:
                queue.popleft()
                in_tails.subtract(islice(queue, 1))
        queues = list(filter(None, queues))
    return merged, is_consistent


def _around(scope: Scope) -> ast.ClassDef | None:
    outer = scope.parent.parent if scope.parent and scope.parent.kind == "generic" else scope.parent
    return outer.node if outer and isinstance(outer.node, ast.ClassDef) else None
