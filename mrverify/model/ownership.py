"""Whose state a value may be part of.

State is named by its owner, which is the path of a module or the environment. A new object has no owner.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from mrverify.model.bindings import Binding
from mrverify.model.callees import Callees, Listed, Method, arguments_of, assigned_value
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.module import Module
from mrverify.model.syntax import Definition, Function, defaults_of, dotted, last_name
from mrverify.model.walks import run_at_once

ENVIRONMENT = "the environment"  # This stands for the process, the files and the state of all libraries.
# Inside a function, these stand for the receiver, for what the receiver holds, and for any other argument.
SELF, HELD, ARGUMENT = "self", "what self holds", "an argument"
_NAMED = "the logger that an argument names"
PARAMETERS = frozenset({SELF, HELD, ARGUMENT, _NAMED})
_DEEPEST = 30


class Ownership:
    def __init__(self, callees: Callees) -> None:
        self.callees, self.classes, self.resolver = callees, callees.classes, callees.resolver
        self._open: dict[tuple[ast.AST, bool], None] = {}
        self._known: dict[tuple[ast.AST, bool], frozenset[str]] = {}
        self._cuts = 0

    def owners(self, module: Module, node: ast.AST, deep: bool = False) -> frozenset[str]:
        """Return the owners of an expression's value, and with `deep` those of all that the value may hold too."""
        key = node, deep
        if key in self._known:
            return self._known[key]
        if key in self._open:  # A cycle adds nothing to what is already being collected.
            self._cuts += 1
            return frozenset()
        if len(self._open) > _DEEPEST:
            return frozenset({ENVIRONMENT})
        self._open[key], cuts = None, self._cuts
        found = frozenset(self._owners(module, node, deep))
        del self._open[key]
        # A long chain of variables that refer to each other would otherwise be searched once for each path.
        self._known[key] = found if cuts == self._cuts or not self._open else found | {module.path}
        return found

    def all_of(self, module: Module, nodes: Iterable[ast.AST]) -> set[str]:
        return {owner for node in nodes for owner in self.owners(module, node, deep=True)}

    def at_call(self, module: Module, call: ast.Call | None, receiver: ast.expr | None, inner: set[str]) -> set[str]:
        """Return a function's owners as its caller sees them. Without a receiver, `self` is a new object."""
        found = inner - PARAMETERS
        if call and (ARGUMENT in inner or (HELD in inner and receiver is None)):
            found |= self.all_of(module, arguments_of(call))
        if call and _NAMED in inner:
            found |= self._logger(module, call)
        if receiver and not inner.isdisjoint((SELF, HELD)):
            found |= self.owners(module, receiver, deep=HELD in inner)
        return found

    def of_default(self, module: Module, default: ast.expr, deep: bool) -> set[str]:
        """Return the owners of a parameter's default. It is made once, so a new object belongs to the module."""
        is_new = isinstance(default, ast.List | ast.Dict | ast.Set | ast.Call)
        return {*self.owners(module, default, deep), *[module.path] * is_new}

    def _owners(self, module: Module, node: ast.AST, deep: bool) -> Iterable[str]:
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.Compare | ast.Lambda):
            return ()
        if isinstance(node, ast.Call):
            return self._result(module, node, deep)
        if isinstance(node, ast.Name | ast.Attribute) and (binding := self.resolver.binding(module, node)):
            return self._of_binding(module, binding, deep)
        if isinstance(node, ast.Name):
            return self._of_local(module, node, deep)
        if isinstance(node, ast.Attribute) and (holder := self.classes.self_of(module, node.value)):
            return self._of_attribute(module, node, holder)
        if isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Await):
            return self.owners(module, node.value, deep=True)
        parts = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        if isinstance(node, ast.IfExp | ast.BoolOp | ast.NamedExpr):
            return {owner for part in parts for owner in self.owners(module, part, deep)}
        return self.all_of(module, parts) if deep else ()

    def _of_binding(self, module: Module, binding: Binding, deep: bool) -> set[str]:
        if binding.kind == "several":
            return {owner for part in binding.parts for owner in self._of_binding(module, part, deep)}
        if binding.kind in ("module", "member", "here"):
            return {binding.path or module.path}
        if binding.kind != "definition":
            return {ENVIRONMENT}
        home = self.resolver.program.module(binding.path)
        binders = (
            [unit.node for unit in home.by_name.get(binding.name, ())]
            if "." in binding.name
            else home.scopes.module.binders.get(binding.name, [])
        )
        return {binding.path, *(owner for binder in binders for owner in self._bound(home, binder, deep))} - PARAMETERS

    def _of_local(self, module: Module, node: ast.Name, deep: bool) -> set[str]:
        if self.classes.self_of(module, node):
            return {SELF, HELD} if deep else {SELF}
        binders = self.classes.defined(module, node)
        return {owner for _, binder in binders for owner in self._bound(module, binder, deep)}

    def _bound(self, module: Module, binder: ast.AST, deep: bool) -> Iterable[str]:
        if isinstance(binder, ast.arg):
            function = module.scopes.parent(binder)
            default = defaults_of(function.args).get(binder) if isinstance(function, Function | ast.Lambda) else None
            return {ARGUMENT, *(self.of_default(module, default, deep) if default else ())}
        if isinstance(binder, ast.ClassDef):  # Its attributes may be those of its ancestors.
            return {each.module.path for each in self.classes.lineage(Class(module, binder))[1:] if deep}
        if isinstance(binder, Function):
            return ()
        if isinstance(module.scopes.parent(binder), ast.AugAssign) and not deep:
            return ()  # The variable keeps its object, or gets a new one.
        if value := assigned_value(module, binder):
            return self.owners(module, value, deep)
        for outer in module.scopes.ancestors(binder):
            if not isinstance(outer, ast.Tuple | ast.List | ast.Starred):
                sources = (getattr(outer, field, None) for field in ("value", "iter", "context_expr"))
                if source := next(filter(None, sources), None):
                    return self.owners(module, source, deep=True)
                return () if isinstance(outer, ast.AnnAssign) else {ENVIRONMENT}
        return {ENVIRONMENT}

    def _of_attribute(self, module: Module, node: ast.Attribute, holder: Class) -> set[str]:
        """Return the owners of `self.name`, which may have come from the class, or from what any method was given."""
        lineage = self.classes.lineage(holder)
        if node.attr == "__class__":
            return {each.module.path for each in lineage}
        found = {SELF}
        binders = [(each, one) for each in lineage for one in self.classes.binders(each, node.attr)]
        for each, binder in binders:
            if isinstance(binder, ast.Attribute):
                found |= {HELD if one == ARGUMENT else one for one in self._bound(each.module, binder, deep=True)}
            elif isinstance(binder, Definition):
                found |= {each.module.path, ENVIRONMENT}  # A property may return anything.
            elif assigned_value(each.module, binder):
                found |= {each.module.path, HELD, *self._bound(each.module, binder, deep=True)}
            else:
                found.add(HELD)
        return found if binders or node.attr == "__dict__" else found | {HELD}

    def _result(self, module: Module, call: ast.Call, deep: bool) -> set[str]:
        if dotted(call.func) == "super":
            return {SELF, HELD} if deep else {SELF}
        if dotted(call.func) == "globals":
            return {module.path}
        if dotted(call.func) == "type" and call.args and (holder := self.classes.self_of(module, call.args[0])):
            return {each.module.path for each in self.classes.lineage(holder)}
        target = self.callees.of(module, call.func, self.classes.self_of(module, _root(call.func)))
        given = [*arguments_of(call), *filter(None, [getattr(target, "receiver", None)])]
        if isinstance(target, Class):
            return self.all_of(module, [*given, call.func]) if deep else set()
        if isinstance(target, Listed):
            if "global" in target.facts:
                return self._logger(module, call)
            if target.facts.isdisjoint(("inert", "mutates")):
                return {ENVIRONMENT, *self.all_of(module, given)}
            return self.all_of(module, given) if deep or {"shares", "mutates"} & target.facts else set()
        callee = target.callee if isinstance(target, Method) else target
        return self.at_call(module, call, getattr(target, "receiver", None), self._returned(callee, deep))

    def _logger(self, module: Module, call: ast.Call) -> set[str]:
        """Return the owner of the logger that a call names. One that is named after its module has none."""
        first = next(iter(arguments_of(call)), None)
        if last_name(first) in ("__name__", "__file__"):
            return set()
        return {_NAMED if first is not None and self.owners(module, first) == {ARGUMENT} else ENVIRONMENT}

    def _returned(self, callee: Callee, deep: bool) -> set[str]:
        nodes = [node for statement in callee.node.body for node in run_at_once(statement)]
        values = (node.value for node in nodes if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom))
        found = {owner for value in values if value for owner in self.owners(callee.module, value, deep)}
        is_cached = any(last_name(each) not in ("staticmethod", "classmethod") for each in callee.node.decorator_list)
        return found | {callee.module.path} if is_cached else found


def _root(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node
