"""Class hierarchies, and the class of an expression where the code shows it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mrverify.model.bindings import Binding
from mrverify.model.module import Module
from mrverify.model.references import Resolver
from mrverify.model.scopes import Scope
from mrverify.model.syntax import Function, decorated_with, last_name, parameters, string

# Bases that give names no meaning.
_PLAIN = {"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol", "typing_extensions.Protocol"}
_LITERALS = (ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.DictComp)
_SAYS_NOTHING = {"Any", "object", "Self", "Callable", "cast", "copy", "deepcopy", "replace", "next", "getattr"}
_VALUES = {"str", "bytes", "int", "float", "bool", "list", "tuple", "set", "frozenset", "dict"}
_WRAPPERS = {"Optional", "Type", "type", "Final", "ClassVar", "Annotated"}
# Calls that hand their keywords on to the function that comes first among their arguments, or to their receiver.
_FORWARDERS = ("partial", "partialmethod", "submit", "to_thread")
_HANDLES = ("remote", "options")


class Class(NamedTuple):
    module: Module
    node: ast.ClassDef


class Callee(NamedTuple):
    module: Module
    node: Function


# other: of a type from outside the repository. outside: whatever a library's function returned. None: unknown.
Receiver = Class | Literal["other", "outside"] | None


class Classes:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.program = resolver, resolver.program
        self._lineage: dict[Class, list[Class | Binding]] = {}
        self._own: dict[Class, dict[str, list[ast.AST]]] = {}
        self._returns: dict[tuple[Callee, int], Receiver] = {}

    def defined(self, module: Module, node: ast.AST | None) -> list[tuple[Module, ast.AST]]:
        """The nodes that bind the variable that an expression names, local or not."""
        if binding := self.resolver.binding(module, node):
            if binding.kind != "definition":
                return []
            home = self.program.module(binding.path)
            if "." not in binding.name:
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

    def _ancestry(self, start: Class) -> list[Class | Binding]:
        if start not in self._lineage:
            found = self._lineage[start] = [start]
            for each in found:
                for base in each.node.bases if isinstance(each, Class) else ():
                    assert isinstance(each, Class)
                    base = base.value if isinstance(base, ast.Subscript) else base
                    parent = self.named(each.module, base) or self.resolver.binding(each.module, base)
                    parent = parent or Binding("opaque", "", last_name(getattr(base, "func", base)))
                    if parent not in found:
                        found.append(parent)
        return self._lineage[start]

    def lineage(self, start: Class) -> list[Class]:
        """A class and its ancestors in the repository."""
        return [each for each in self._ancestry(start) if isinstance(each, Class)]

    def foreign_bases(self, start: Class) -> list[Binding]:
        """Ancestors whose code is not in the repository, and so may use any name."""
        return [each for each in self._ancestry(start) if isinstance(each, Binding) and each.name not in _PLAIN]

    def own_attributes(self, holder: Class) -> dict[str, list[ast.AST]]:
        """What the class body binds, and what its methods assign on `self`."""
        if holder not in self._own:
            scopes = holder.module.scopes
            prefix = f"_{holder.node.name.lstrip('_')}__"
            found = self._own[holder] = {
                "__" + name.removeprefix(prefix) if name.startswith(prefix) else name: list(nodes)
                for name, nodes in scopes.inner[holder.node].binders.items()
            }
            for node in scopes.nodes(ast.Attribute):
                if isinstance(node.ctx, ast.Store) and self.self_of(holder.module, node.value) == holder:
                    found.setdefault(node.attr, []).append(node)
        return self._own[holder]

    def has(self, holder: Class, name: str) -> bool:
        return any(name in self.own_attributes(each) for each in self.lineage(holder))

    def self_of(self, module: Module, node: ast.AST) -> Class | None:
        """The class, if this is the first parameter of one of its methods."""
        if not isinstance(node, ast.Name):
            return None
        owner, name = module.scopes.variable(node, node.id)
        method, holder = owner.node, _around(owner)
        if isinstance(method, Function) and holder and not decorated_with(method, "staticmethod"):
            first = parameters(method.args)[:1]
            return Class(module, holder) if first and first[0].arg == name else None
        return None

    def receiver(self, module: Module, node: ast.AST | None, depth: int = 0) -> Receiver:
        """The class of which an expression is an instance, or which it is."""
        if node is None or depth > 6:
            return None
        if isinstance(node, _LITERALS):
            return "other"
        if isinstance(node, ast.Await):
            return self.receiver(module, node.value, depth + 1)
        if isinstance(node, ast.Call):
            return self._result(module, node, depth + 1)
        if found := self.self_of(module, node) or self.named(module, node):
            return found
        binders = self.defined(module, node)
        if not binders and isinstance(node, ast.Attribute):
            holder = self.receiver(module, node.value, depth + 1)
            if not isinstance(holder, Class):
                return None
            owners = self.lineage(holder)
            binders = [(each.module, n) for each in owners for n in self.own_attributes(each).get(node.attr, ())]
        options = {option for home, binder in binders for option in self._bound(home, binder, depth + 1)}
        return options.pop() if len(options) == 1 else None

    def _bound(self, module: Module, binder: ast.AST, depth: int) -> Iterator[Receiver]:
        statement = module.scopes.parent(binder)
        if isinstance(binder, ast.arg):
            yield self._annotated(module, binder.annotation)
        elif isinstance(binder, Function):
            yield self._annotated(module, binder.returns) if decorated_with(binder, "property") else None
        elif isinstance(statement, ast.AnnAssign):
            yield self._annotated(module, statement.annotation)
        elif isinstance(statement, ast.withitem):
            found = self.receiver(module, statement.context_expr, depth)
            yield "outside" if isinstance(found, str) else None
        elif not isinstance(statement, ast.Assign):
            yield None
        elif not (isinstance(statement.value, ast.Constant) and statement.value.value is None):
            yield self.receiver(module, statement.value, depth)

    def _annotated(self, module: Module, node: ast.AST | None) -> Receiver:
        while True:
            if node in module.scopes.quoted:
                node = module.scopes.quoted[node]
            elif isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant) and string(node.right) is None:
                node = node.left
            elif isinstance(node, ast.Subscript) and last_name(node.value) in _WRAPPERS:
                node = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice
            else:
                break
        if found := self.named(module, node):
            return None if any(last_name(getattr(b, "value", b)) == "Protocol" for b in found.node.bases) else found
        binding = self.resolver.binding(module, node.value if isinstance(node, ast.Subscript) else node)
        if binding is None or binding.kind != "external" or binding.name.startswith(("typing", "collections.abc")):
            return None
        if binding.name.startswith("builtins."):
            return "other" if binding.short_name in _VALUES else None
        return "outside"  # the repository's classes may derive from a library's, and a handle may wrap them

    def _result(self, module: Module, call: ast.Call, depth: int) -> Receiver:
        name = last_name(call.func)
        if name == "super":
            holder = next((n for n in module.scopes.ancestors(call) if isinstance(n, ast.ClassDef)), None)
            return Class(module, holder) if holder else None
        if name in ("type", "__new__") and call.args:
            return self.receiver(module, call.args[0], depth)
        callee = self.callee(module, call.func, depth)
        if isinstance(callee, Callee):
            if callee.node.returns:
                return self._annotated(callee.module, callee.node.returns)
            return None if callee.node.decorator_list else self._returned(callee, depth)
        if callee == "other":
            if name in _SAYS_NOTHING or "ock" in name or "patch" in name or name in ("create_autospec", "get"):
                return "outside" if name == "get" else None
            return "other" if name[:1].isupper() or name in ("dict", "list", "set", "str", "open") else "outside"
        return callee

    def _returned(self, callee: Callee, depth: int) -> Receiver:
        if (callee, depth) not in self._returns:
            values = (node.value for node in ast.walk(callee.node) if isinstance(node, ast.Return))
            options = {self.receiver(callee.module, value, depth) for value in values}
            self._returns[callee, depth] = options.pop() if len(options) == 1 else None
        return self._returns[callee, depth]

    def callee(self, module: Module, node: ast.AST, depth: int = 0) -> Callee | Class | Literal["other"] | None:
        """What calling an expression runs."""
        binding = self.resolver.binding(module, node)
        if binding and binding.kind == "external":
            return "other"
        found = self.defined(module, node)
        if not found and isinstance(node, ast.Attribute):
            holder = self.receiver(module, node.value, depth + 1)
            if not isinstance(holder, Class):
                return "other" if holder == "other" else None
            is_super = isinstance(node.value, ast.Call) and last_name(node.value.func) == "super"
            return self.method(holder, node.attr, skip=is_super)
        if found and isinstance(last := found[-1][1], Function):
            return Callee(found[-1][0], last)
        return self.named(module, node) or (self.self_of(module, node) if last_name(node) == "cls" else None)

    def keyword_taker(self, module: Module, call: ast.Call) -> Callee | Class | Literal["other"] | None:
        """What receives a call's keywords. It is a class only where that has no constructor of its own."""
        func = call.args[0] if last_name(call.func) in _FORWARDERS and call.args else call.func
        while isinstance(inner := getattr(func, "func", func), ast.Attribute) and inner.attr in _HANDLES:
            func = inner.value
        callee = self.callee(module, func)
        if isinstance(callee, Class):
            return self.method(callee, "__init__") or self.method(callee, "__new__") or callee
        return callee

    def method(self, holder: Class, name: str, skip: bool = False) -> Callee | None:
        for each in self.lineage(holder)[skip:]:
            if binders := each.module.scopes.inner[each.node].binders.get(name):
                return Callee(each.module, binders[-1]) if isinstance(binders[-1], Function) else None
        return None


def _around(scope: Scope) -> ast.ClassDef | None:
    outer = scope.parent.parent if scope.parent and scope.parent.kind == "generic" else scope.parent
    return outer.node if outer and isinstance(outer.node, ast.ClassDef) else None
