"""Which module an expression may give, where no reference resolves to one.

What a variable holds is inferred here, so this may add a finding and never clears one.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.obligations.spellings import spellings
from mrverify.check.obligations.values import Values, results_of
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.bindings import Binding
from mrverify.model.callees import arguments_of, assigned_value
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import dotted, last_name

_DEEPEST = 4


class ModuleValues(Values):
    """It answers for the expressions of one file. A `holder` is the path of the module that is asked about."""

    def is_named(self, text: str | None, holder: str) -> bool:
        return bool(text and self.side.layout.find(text, self.module.path) == holder)

    def holds_unseen(self, node: ast.expr, holder: str) -> bool:
        """Return whether an expression may be a module, though no reference resolves to it."""
        binding = self.side.resolver.binding(self.module, node)
        return not (binding and binding.kind == "module") and self.holds(node, holder)

    def holds(self, node: ast.expr, holder: str) -> bool:
        return holder in _modules(self.side, self.module, node, 0)

    def modules(self, node: ast.expr, depth: int) -> Iterator[str | None]:
        """Yield the paths of the modules that an expression may give."""
        program, binding = self.side.program, self.side.resolver.binding(self.module, node)
        if binding and (paths := program.modules_among(binding)):
            yield from paths
            if binding.kind == "module":
                return
        if name := self._fetched_as(node):
            anchors = arguments_of(node)[1:2] if isinstance(node, ast.Call) else []
            packages = [text for each in anchors for text in spellings(self, each)]
            for text in filter(None, spellings(self, name)):
                for each in [package + text for package in packages] if text.startswith(".") else [text]:
                    yield self.side.layout.find(each, self.module.path)
        elif depth < _DEEPEST:
            sources = [(self.module, each) for each in (*self.assigned(node), *_choices(node))]
            for home, binder in (binders := self.side.classes.defined(self.module, node)):
                if len(binders) > 1 and (record := home.imports.get(binder)):  # A reference follows a lone import.
                    yield from program.modules_among(program.imported(home, record).binding)
                elif home is not self.module and (value := assigned_value(home, binder)):
                    sources.append((home, value))
            if isinstance(node, ast.Attribute):
                for owner in filter(None, _modules(self.side, self.module, node.value, depth + 1)):
                    yield from program.modules_among(program.attribute(Binding("module", owner), node.attr).binding)
            sources += ((unit.module, each) for unit in self._makers(node) for each in results_of(unit))
            yield from (path for each in sources for path in _modules(self.side, *each, depth + 1))

    def _fetched_as(self, node: ast.expr) -> ast.expr | None:
        """Return the name by which an expression imports a module, or takes it from `sys.modules`."""
        match node:
            case ast.Call(function, [name, *_]) | ast.Call(function, [], [ast.keyword("name", name), *_]):
                is_fetched = reflection.is_imported(self.module.scopes, name) or dotted(function) == "sys.modules.get"
                return name if is_fetched else None
            case ast.Subscript(table, name) if dotted(table) == "sys.modules":
                return name
        return None

    def gives(self, function: Unit, holder: str) -> bool:
        """Return whether a function of this file may return or yield a module."""
        return any(self.holds(each, holder) for each in results_of(function))

    def _makers(self, node: ast.expr) -> Iterator[Unit]:
        """Yield the function that a call runs, or the fixtures in `conftest.py` files that may fill a parameter."""
        program = self.side.program
        if isinstance(node, ast.Call) and (binding := self.side.resolver.binding(self.module, node.func)):
            yield from (unit for unit in program.units(binding) if unit.kind == "function")
        elif any(isinstance(binder, ast.arg) for _, binder in self.side.classes.defined(self.module, node)):
            for path in filter(program.is_python, self.side.collection.conftests(self.module.path)):
                yield from program.module(path).by_name.get(last_name(node), ())


def _choices(node: ast.expr) -> list[ast.expr]:
    """Return the parts of an expression whose value it may have."""
    match node:
        case ast.IfExp(_, body, orelse):
            return [body, orelse]
        case ast.BoolOp(_, values):
            return values
        case ast.Call(function, [_, value]) if last_name(function) == "cast":
            return [value]
    return []


@once
def _modules(side: Side, module: Module, node: ast.expr, depth: int) -> set[str | None]:
    return set(ModuleValues(side, module).modules(node, depth))
