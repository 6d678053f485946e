"""Assignments to a module's name whose target is not one plain reference or one dotted string."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from mrverify.check.obligations.module_values import ModuleValues
from mrverify.model import reflection
from mrverify.model.passages import words_of
from mrverify.model.syntax import dotted, last_name, string
from mrverify.model.use import Use

_FEW_NAMES = 30  # For more, it is quicker to list the words of a file than to search it for each.


class IndirectWrites(ModuleValues):
    def to(self, holder: str, names: Collection[str]) -> Iterator[tuple[ast.expr, str]]:
        """Yield each place that may assign to one of these names of the module at `holder`, with the name."""
        scopes, source = self.module.scopes, self.module.source
        for call in scopes.nodes(ast.Call, *reflection.PATCHERS):
            yield from ((call, name) for name in self._patched(call, holder, names) if name in names)
        spelled = sorted(each for each in words_of(source.data) if each in names) if len(names) > _FEW_NAMES else names
        for name in (each for each in spelled if source.holds(each) and source.mentions(each, Use.ATTRIBUTE_STORE)):
            stores = (node for node in scopes.attributes(name) if not isinstance(node.ctx, ast.Load))
            yield from ((node, name) for node in stores if self.holds_unseen(node.value, holder))

    def _patched(self, call: ast.Call, holder: str, names: Collection[str]) -> Iterator[str]:
        function, keywords = dotted(call.func), {each.arg or "": each.value for each in call.keywords}
        if (target := next(iter(call.args), keywords.get("target"))) is None:
            return
        if reflection.patches_by_keyword(call):
            yield from keywords if self.holds(target, holder) or self.is_named(string(target), holder) else ()
        elif function.endswith("patch.dict") and isinstance(target, ast.Attribute) and target.attr == "__dict__":
            keys = (string(key) or "" for each in call.args[1:] for key in getattr(each, "keys", ()))
            yield from (*keys, *keywords) if self.holds(target.value, holder) else ()
        elif function.endswith("patch.object") and "attribute" in keywords:
            yield from [string(keywords["attribute"]) or ""] * self.holds(target, holder)
        elif (found := reflection.access(call)) and found.writes and self.holds_unseen(found.owner, holder):
            yield string(found.name) or ""
        elif last_name(call.func) in reflection.PATCHERS:
            yield from self._spelled(target, holder, names)

    def _spelled(self, target: ast.expr, holder: str, names: Collection[str]) -> Iterator[str]:
        """Yield the names at which a dotted path may end that is kept in a variable, or whose end is computed."""
        for path, _, name in ((string(each) or "").rpartition(".") for each in self.assigned(target)):
            yield from [name] * self.is_named(path, holder)
        match target:
            case ast.JoinedStr([ast.Constant(str(start)), ast.FormattedValue()]) if start.endswith("."):
                is_start = self.is_named(start[:-1], holder)
                yield from (each for each in names if is_start and self.module.source.mentions(each, Use.STRING))
