"""Which expressions a variable may get its value from, as far as one file shows. This only ever adds a finding."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.side import Side
from mrverify.model.callees import assigned_value
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import Function, defaults_of, last_name


class Values:
    def __init__(self, side: Side, module: Module) -> None:
        self.side, self.module = side, module

    def assigned(self, node: ast.expr) -> Iterator[ast.expr]:
        """Yield what this file assigns to a variable or to `self.name`, or what its fixture of that name gives."""
        module, classes = self.module, self.side.classes
        if isinstance(node, ast.Attribute) and (owner := classes.self_of(module, node.value)):
            binders = classes.binders(owner, node.attr)
        else:
            binders = [binder for home, binder in classes.defined(module, node) if home is module]
        for binder in binders:
            if isinstance(binder, ast.arg):
                yield from (each for unit in module.by_name.get(binder.arg, ()) for each in results_of(unit))
                yield from self._passed_for(binder)
            elif value := assigned_value(module, binder):
                yield value
            else:
                yield from self._looped_over(binder)

    def _looped_over(self, binder: ast.AST) -> Iterator[ast.expr]:
        """Yield the items that a loop gives its variable, where they are written in it or in one assignment."""
        loop = self.module.scopes.parent(binder)
        if isinstance(loop, ast.For | ast.comprehension) and loop.target is binder:
            binders = (each for home, each in self.side.classes.defined(self.module, loop.iter) if home is self.module)
            for display in (loop.iter, *(assigned_value(self.module, each) for each in binders)):
                yield from getattr(display, "elts", ())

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


def results_of(function: Unit) -> Iterator[ast.expr]:
    return (each.value for each in ast.walk(function.node) if isinstance(each, ast.Return | ast.Yield) and each.value)
