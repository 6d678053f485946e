"""Which module an expression may give, where no reference resolves to one.

What a variable holds is inferred here, so this may add a finding and never clears one.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.side import Side
from mrverify.model import reflection
from mrverify.model.callees import assigned_value
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import Function, defaults_of, dotted, last_name, string

_DEEPEST = 4


class ModuleValues:
    """It answers for the expressions of one file. A `holder` is the path of the module that is asked about."""

    def __init__(self, side: Side, module: Module) -> None:
        self.side, self.module = side, module

    def is_named(self, text: str | None, holder: str) -> bool:
        return bool(text and self.side.layout.find(text, self.module.path) == holder)

    def holds_unseen(self, node: ast.expr, holder: str) -> bool:
        """Return whether an expression may be a module, though no reference resolves to it."""
        binding = self.side.resolver.binding(self.module, node)
        return not (binding and binding.kind == "module") and self.holds(node, holder)

    def holds(self, node: ast.expr, holder: str, depth: int = 0) -> bool:
        if (binding := self.side.resolver.binding(self.module, node)) and binding.kind == "module":
            return binding.path == holder
        if isinstance(node, ast.Call) and node.args and reflection.is_imported(self.module.scopes, node.args[0]):
            return self.is_named(string(node.args[0]), holder)
        if isinstance(node, ast.Subscript) and dotted(node.value) == "sys.modules":
            return self.is_named(string(node.slice), holder)
        if isinstance(node, ast.Call) and node.args and dotted(node.func) == "sys.modules.get":
            return self.is_named(string(node.args[0]), holder)
        if depth >= _DEEPEST:
            return False
        if any(self.holds(each, holder, depth + 1) for each in self.assigned(node)):
            return True
        return any(ModuleValues(self.side, unit.module).gives(unit, holder, depth + 1) for unit in self._makers(node))

    def gives(self, function: Unit, holder: str, depth: int = 0) -> bool:
        """Return whether a function of this file may return or yield a module."""
        return any(self.holds(each, holder, depth) for each in _results(function))

    def _makers(self, node: ast.expr) -> Iterator[Unit]:
        """Yield the function that a call runs, or the fixtures in `conftest.py` files that may fill a parameter."""
        program = self.side.program
        if isinstance(node, ast.Call) and (binding := self.side.resolver.binding(self.module, node.func)):
            yield from (unit for unit in program.units(binding) if unit.kind == "function")
        elif any(isinstance(binder, ast.arg) for _, binder in self.side.classes.defined(self.module, node)):
            for path in filter(program.is_python, self.side.collection.conftests(self.module.path)):
                yield from program.module(path).by_name.get(last_name(node), ())

    def assigned(self, node: ast.expr) -> Iterator[ast.expr]:
        """Yield what this file assigns to a variable or to `self.name`, or what its fixture of that name gives."""
        module, classes = self.module, self.side.classes
        if isinstance(node, ast.Attribute) and (owner := classes.self_of(module, node.value)):
            binders = classes.binders(owner, node.attr)
        else:
            binders = [binder for home, binder in classes.defined(module, node) if home is module]
        for binder in binders:
            if isinstance(binder, ast.arg):
                yield from (each for unit in module.by_name.get(binder.arg, ()) for each in _results(unit))
                yield from self._passed_for(binder)
            elif value := assigned_value(module, binder):
                yield value

    def _passed_for(self, parameter: ast.arg) -> Iterator[ast.expr]:
        """Yield the arguments that this file's calls of a function may pass for a parameter, and its default."""
        scopes = self.module.scopes
        function = scopes.parent(parameter)
        if isinstance(function, Function | ast.Lambda) and (default := defaults_of(function.args).get(parameter)):
            yield default
        if isinstance(function, Function) and not function.name.startswith("test"):
            for call in (
                each for each in scopes.nodes(ast.Call, function.name) if last_name(each.func) == function.name
            ):
                named = [each for each in function.args.args if each.arg not in ("self", "cls")]
                yield from (value for each, value in zip(named, call.args, strict=False) if each is parameter)
                yield from (each.value for each in call.keywords if each.arg == parameter.arg)


def _results(function: Unit) -> Iterator[ast.expr]:
    return (each.value for each in ast.walk(function.node) if isinstance(each, ast.Return | ast.Yield) and each.value)
