"""Assignments to a module's name whose target is not one plain reference or one dotted string.

What a variable holds is inferred here, so this may add a finding and never clears one.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from mrverify.check.side import Side
from mrverify.model import reflection
from mrverify.model.callees import assigned_value
from mrverify.model.module import Module
from mrverify.model.syntax import dotted, last_name, string
from mrverify.model.use import Use

_DEEPEST = 4


class IndirectWrites:
    def __init__(self, side: Side, module: Module) -> None:
        self.side, self.module = side, module

    def to(self, holder: str, names: Collection[str]) -> Iterator[tuple[ast.expr, str]]:
        """Yield each place that may assign to one of these names of the module at `holder`, with the name."""
        scopes, source = self.module.scopes, self.module.source
        for call in scopes.nodes(ast.Call, *reflection.PATCHERS):
            yield from ((call, name) for name in self._patched(call, holder, names) if name in names)
        for name in (each for each in names if source.holds(each) and source.mentions(each, Use.ATTRIBUTE_STORE)):
            stores = (node for node in scopes.attributes(name) if not isinstance(node.ctx, ast.Load))
            yield from ((node, name) for node in stores if self._holds_unseen(node.value, holder))

    def _patched(self, call: ast.Call, holder: str, names: Collection[str]) -> Iterator[str]:
        function, keywords = dotted(call.func), {each.arg or "": each.value for each in call.keywords}
        if (target := next(iter(call.args), keywords.get("target"))) is None:
            return
        if function.endswith("patch.multiple"):
            yield from keywords if self._holds(target, holder) or self._names(string(target), holder) else ()
        elif function.endswith("patch.dict") and isinstance(target, ast.Attribute) and target.attr == "__dict__":
            keys = (string(key) or "" for each in call.args[1:] for key in getattr(each, "keys", ()))
            yield from (*keys, *keywords) if self._holds(target.value, holder) else ()
        elif function.endswith("patch.object") and "attribute" in keywords:
            yield from [string(keywords["attribute"]) or ""] * self._holds(target, holder)
        elif (found := reflection.access(call)) and found.writes and self._holds_unseen(found.owner, holder):
            yield string(found.name) or ""
        elif last_name(call.func) in reflection.PATCHERS:
            yield from self._spelled(target, holder, names)

    def _spelled(self, target: ast.expr, holder: str, names: Collection[str]) -> Iterator[str]:
        """Yield the names at which a dotted path may end that is kept in a variable, or whose end is computed."""
        for path, _, name in ((string(each) or "").rpartition(".") for each in self._values(target)):
            yield from [name] * self._names(path, holder)
        match target:
            case ast.JoinedStr([ast.Constant(str(start)), ast.FormattedValue()]) if start.endswith("."):
                is_start = self._names(start[:-1], holder)
                yield from (each for each in names if is_start and self.module.source.mentions(each, Use.STRING))

    def _names(self, text: str | None, holder: str) -> bool:
        return bool(text and self.side.layout.find(text, self.module.path) == holder)

    def _holds_unseen(self, node: ast.expr, holder: str) -> bool:
        """Return whether an expression may be a module, though no reference resolves to it."""
        binding = self.side.resolver.binding(self.module, node)
        return not (binding and binding.kind == "module") and self._holds(node, holder)

    def _holds(self, node: ast.expr, holder: str, depth: int = 0) -> bool:
        if (binding := self.side.resolver.binding(self.module, node)) and binding.kind == "module":
            return binding.path == holder
        if isinstance(node, ast.Call) and node.args and reflection.is_imported(self.module.scopes, node.args[0]):
            return self._names(string(node.args[0]), holder)
        if isinstance(node, ast.Subscript) and dotted(node.value) == "sys.modules":
            return self._names(string(node.slice), holder)
        return depth < _DEEPEST and any(self._holds(each, holder, depth + 1) for each in self._values(node))

    def _values(self, node: ast.expr) -> Iterator[ast.expr]:
        """Yield what this file assigns to a variable or to `self.name`, or what its fixture of that name gives."""
        module, classes = self.module, self.side.classes
        if isinstance(node, ast.Attribute) and (owner := classes.self_of(module, node.value)):
            binders = classes.binders(owner, node.attr)
        else:
            binders = [binder for home, binder in classes.defined(module, node) if home is module]
        for binder in binders:
            if isinstance(binder, ast.arg):
                inside = (each for unit in module.by_name.get(binder.arg, ()) for each in ast.walk(unit.node))
                yield from (each.value for each in inside if isinstance(each, ast.Return | ast.Yield) and each.value)
            elif value := assigned_value(module, binder):
                yield value
