"""What a call or a decorator runs, where that is certain: the repository's code, or a name in the library table."""

from __future__ import annotations

import ast
import sys
from typing import NamedTuple

from mrverify.model.classes import Classes
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.libraries import Facts, vendored_as
from mrverify.model.module import Module
from mrverify.model.syntax import Function, last_name, without_class

_DEEPEST_ALIAS = 8
_TEXTS = (".__file__", ".__version__", "sys.platform", "sys.version", "os.name")  # These are strings.


class Listed(NamedTuple):
    """Code from outside the repository. It has no facts where the table lacks it, or where it is not known at all."""

    facts: Facts = frozenset()
    receiver: ast.expr | None = None  # This is set for a method.
    is_third_party: bool = False  # This is set for a name in a library other than the standard one.


class Method(NamedTuple):
    callee: Callee
    holder: Class  # This is the class of the receiver, which may be a descendant of the one that defines the method.
    receiver: ast.expr


Target = Callee | Method | Class | Listed


class Callees:
    def __init__(self, classes: Classes) -> None:
        self.classes, self.resolver, self.libraries = classes, classes.resolver, classes.libraries

    def of(
        self, module: Module, func: ast.expr, this: Class | None = None, is_decorator: bool = False, depth: int = 0
    ) -> Target:
        """Return what calling an expression runs. `this` is the class of `self`, where the caller knows it."""
        binding = self.resolver.binding(module, func)
        if depth > _DEEPEST_ALIAS:
            return Listed()
        if binding and binding.kind == "external":
            if binding.name.rpartition(".")[0].endswith(_TEXTS):
                return Listed(self.libraries.method_facts(last_name(func)))
            # A wide row such as `collections.*` does not cover `collections.abc.Set.register`.
            is_method = binding.name.count(".") > 1 and "mutates" in self._either_way(last_name(func))
            is_method = is_method and not self.libraries.has_own_row(binding.name)
            facts = self.libraries.facts(binding.name)
            is_third_party = binding.name.partition(".")[0] not in sys.stdlib_module_names
            return Listed(
                frozenset() if is_method and facts.isdisjoint(("decorates", "mutates")) else facts, None, is_third_party
            )
        if binding and binding.kind == "definition" and (library := vendored_as(binding.path)):
            if not vendored_as(module.path):
                return Listed(self.libraries.facts(f"{library}.{binding.name}"), None, True)
        if binding and binding.kind == "several":  # Each branch of an optional import must be listed alike.
            options = {self.libraries.facts(part.name) if part.kind == "external" else None for part in binding.parts}
            return Listed((len(options) == 1 and options.pop()) or frozenset())
        if binding and binding.kind == "definition":
            if facts := self.libraries.declared(f"{self.resolver.program.layout.name(binding.path)}.{binding.name}"):
                return Listed(facts)
        if found := self.instance_of(module, func, this):
            is_class = self.classes.named(module, func) or last_name(func) in ("cls", "mcs", "mcls", "metacls")
            return found if is_class else self._method(found, "__call__", func)
        if isinstance(func, ast.Attribute) and not (binding and "." not in binding.name):
            return self._attribute(module, func, this, is_decorator)
        return self._named(module, func, is_decorator, depth)

    def _either_way(self, name: str) -> Facts:
        return self.libraries.method_facts(name) | self.libraries.method_facts(name, is_decorator=True)

    def _named(self, module: Module, func: ast.expr, is_decorator: bool, depth: int) -> Target:
        binders = [each for each in self.classes.defined(module, func) if not _is_overload(each[1])]
        if len(binders) != 1:
            return Listed()
        home, binder = binders[0]
        if isinstance(binder, Function):
            return Callee(home, binder)
        value = assigned_value(home, binder)
        if isinstance(value, ast.Name | ast.Attribute):
            found = self.of(home, value, None, is_decorator, depth + 1)
            # The receiver of a bound method stands in another module, so its alias speaks for it here.
            return found._replace(receiver=func) if isinstance(found, Method | Listed) and found.receiver else found
        if isinstance(value, ast.Call) and (maker := self.resolver.binding(home, value.func)):
            facts = self.libraries.facts(maker.name) if maker.kind == "external" else frozenset()
            if "decorates" in facts:  # This is such as `needs_gpu = pytest.mark.skipif(...)`.
                return Listed(facts)
            if maker.name == "functools.partial" and value.args:
                found = self.of(home, value.args[0], None, is_decorator, depth + 1)
                return found if isinstance(found, Listed) and "inert" in found.facts else Listed()
            if "decorates" in (facts := self.libraries.facts(f"{maker.name}.__call__")):
                return Listed(facts)
        return Listed()

    def _attribute(self, module: Module, func: ast.Attribute, this: Class | None, is_decorator: bool) -> Target:
        owner = func.value
        if isinstance(owner, ast.Call) and last_name(owner.func) == "super":
            return self._inherited(module, func, this)
        if holder := self.instance_of(module, without_class(owner), this):
            return self._method(holder, func.attr, owner, is_decorator)
        guess = self.classes.receiver(module, owner)
        if isinstance(guess, Class) and self.classes.has(guess, func.attr):
            return Listed()  # A subclass may override it.
        return Listed(self.libraries.method_facts(func.attr, is_decorator), owner)

    def _method(self, holder: Class, name: str, receiver: ast.expr, is_decorator: bool = False) -> Target:
        if callee := self.classes.method(holder, name):
            return Method(callee, holder, receiver)
        if self.classes.has(holder, name):
            return Listed()
        return Listed(self.libraries.method_facts(name, is_decorator), receiver)

    def _inherited(self, module: Module, func: ast.Attribute, this: Class | None) -> Target:
        """Return what `super().name` runs: the next class after the one around it, in the order of `this`."""
        node = next((each for each in module.scopes.ancestors(func) if isinstance(each, ast.ClassDef)), None)
        order = self.classes.mro(this) if this else []
        if this is None or node is None or Class(module, node) not in order:
            return Listed()
        found = self.classes.provider(this, func.attr, skip=order.index(Class(module, node)) + 1)
        if isinstance(found, Class):
            callee = self.classes.method(found, func.attr)
            return Method(callee, this, func.value) if callee else Listed()
        if found is None or func.attr == "__init_subclass__":
            return Listed(frozenset({"mutates" if func.attr == "__setattr__" else "inert"}), func.value)
        if func.attr in ("__init__", "__new__"):
            return Listed(self.libraries.facts(found.name))
        return Listed(self.libraries.method_facts(func.attr), func.value)

    def instance_of(self, module: Module, node: ast.expr, this: Class | None, depth: int = 0) -> Class | None:
        """Return the class that an expression is, or is an instance of, if no subclass can stand in for it."""
        if self.classes.self_of(module, node):
            return this
        if isinstance(node, ast.Call):
            return self.classes.named(module, node.func)
        if named := self.classes.named(module, node):
            return named
        binders = self.classes.defined(module, node) if depth < _DEEPEST_ALIAS else []
        value = assigned_value(*binders[0]) if len(binders) == 1 else None
        return self.instance_of(binders[0][0], value, None, depth + 1) if isinstance(value, ast.Call) else None


def assigned_value(module: Module, binder: ast.AST) -> ast.expr | None:
    """Return the expression whose whole value a name or an attribute is given here, if it is given one so."""
    statement = binder if isinstance(binder, ast.stmt) else module.scopes.parent(binder)
    if isinstance(statement, ast.Assign) and all(isinstance(t, ast.Name | ast.Attribute) for t in statement.targets):
        return statement.value
    return statement.value if isinstance(statement, ast.AnnAssign | ast.NamedExpr) else None


def arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _is_overload(node: ast.AST) -> bool:
    return isinstance(node, Function) and any(last_name(each) == "overload" for each in node.decorator_list)
