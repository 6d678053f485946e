"""Infer the class of an expression. That is a guess, so it may add a finding but never clears one."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, Literal

from mrverify.model.hierarchy import Callee as Callee
from mrverify.model.hierarchy import Class as Class
from mrverify.model.hierarchy import Hierarchy
from mrverify.model.libraries import Libraries
from mrverify.model.module import Module
from mrverify.model.references import Resolver
from mrverify.model.syntax import Function, decorated_with, last_name, string

_LITERALS = (ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.DictComp)
_SAYS_NOTHING = {"Any", "object", "Self", "Callable", "cast", "copy", "deepcopy", "replace", "next", "getattr"}
_VALUES = {"str", "bytes", "int", "float", "bool", "list", "tuple", "set", "frozenset", "dict"}
_WRAPPERS = {"Optional", "Type", "type", "Final", "ClassVar", "Annotated"}
# Calls that hand their keywords on to the function that comes first among their arguments, or to their receiver.
_FORWARDERS = ("partial", "partialmethod", "submit", "to_thread")
_HANDLES = ("remote", "options")


# other: of a type from outside the repository. outside: whatever a library's function returned. None: unknown.
Receiver = Class | Literal["other", "outside"] | None


class Classes(Hierarchy):
    def __init__(self, resolver: Resolver, libraries: Libraries) -> None:
        super().__init__(resolver, libraries)
        self._receivers: dict[tuple[ast.AST, int], Receiver] = {}
        self._returns: dict[tuple[Callee, int], Receiver] = {}
        self.memo: dict[object, Any] = {}

    def receiver(self, module: Module, node: ast.AST | None, depth: int = 0) -> Receiver:
        """The class of which an expression is an instance, or which it is."""
        if node is None or depth > 6:
            return None
        if (node, depth) not in self._receivers:
            self._receivers[node, depth] = self._receiver(module, node, depth)
        return self._receivers[node, depth]

    def _receiver(self, module: Module, node: ast.AST, depth: int) -> Receiver:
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
            binders = [(each.module, n) for each in owners for n in self.binders(each, node.attr)]
        options = {option for home, binder in binders for option in self._bound(home, binder, depth + 1)}
        return options.pop() if len(options) == 1 else None

    def _bound(self, module: Module, binder: ast.AST, depth: int) -> Iterator[Receiver]:
        statement = module.scopes.parent(binder)
        if isinstance(binder, ast.arg):
            yield self._annotated(module, binder.annotation)
        elif isinstance(binder, Function):
            yield self._annotated(module, binder.returns) if decorated_with(binder, "property") else None
        elif isinstance(statement, ast.AnnAssign):
            yield self._annotated(module, statement.annotation) or self.receiver(module, statement.value, depth)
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
