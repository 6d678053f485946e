"""Assignments to a module's name whose target is not one plain reference or one dotted string."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

from mrverify.check.obligations.module_values import ModuleValues
from mrverify.check.obligations.spellings import UNKNOWN, may_spell, spellings
from mrverify.model import reflection
from mrverify.model.assigners import keys_set_by
from mrverify.model.passages import words_of
from mrverify.model.syntax import dotted, last_name, string
from mrverify.model.use import Use
from mrverify.vcs.words import FEW_WORDS


class IndirectWrites(ModuleValues):
    def to(self, holder: str, names: frozenset[str]) -> Iterator[tuple[ast.expr, frozenset[str]]]:
        """Yield each place that may assign to some of these names of the module at `holder`, with those names."""
        scopes, source = self.module.scopes, self.module.source
        for call in scopes.nodes(ast.Call, *reflection.PATCHERS):
            yield call, _among(self._patched(call, holder, names), names)
        for node in scopes.attributes("__dict__") if source.holds("__dict__") else ():
            outer = scopes.parent(node)
            match outer, outer and scopes.parent(outer):
                case ast.Attribute(attr="update"), ast.Call() as call if self.holds_unseen(node.value, holder):
                    yield node, _among(keys_set_by(call, call.args), names)
                case ast.Subscript(ctx=ast.Store()) as item, _ if self.holds_unseen(node.value, holder):
                    yield node, _among([string(item.slice)], names)
        for name in (each for each in self._near(names) if source.mentions(each, Use.ATTRIBUTE_STORE)):
            stores = (node for node in scopes.attributes(name) if not isinstance(node.ctx, ast.Load))
            yield from ((node, frozenset([name])) for node in stores if self.holds_unseen(node.value, holder))

    def _near(self, names: frozenset[str]) -> Iterable[str]:
        """Return those of some names that the text of the file has."""
        return self._words & names if len(names) > FEW_WORDS else filter(self.module.source.holds, names)

    @cached_property
    def _words(self) -> set[str]:
        return words_of(self.module.source.data)

    def _patched(self, call: ast.Call, holder: str, names: frozenset[str]) -> Iterator[str | None]:
        """Yield the names that a call may set. None stands for any name."""
        function, keywords = dotted(call.func), {each.arg: each.value for each in call.keywords}
        if (target := next(iter(call.args), keywords.get("target") or keywords.get("in_dict"))) is None:
            return
        if reflection.patches_by_keyword(call):
            if self.holds(target, holder) or any(self._may_name(each, holder) for each in spellings(self, target)):
                yield from keywords
        elif function.endswith("patch.dict"):
            if self._is_namespace(target, holder):
                yield from keys_set_by(call, [*call.args[1:2], *filter(None, [keywords.get("values")])])
        elif (found := reflection.access(call)) and found.writes and self.holds_unseen(found.owner, holder):
            yield string(found.name)
        elif last_name(call.func) in reflection.PATCHERS and string(target) is None:
            yield from self._spelled(target, holder, names)

    def _is_namespace(self, node: ast.expr, holder: str) -> bool:
        match node:
            case ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner]):
                return self.holds(owner, holder)
            case ast.Attribute(function, "__globals__"):
                binding = self.side.resolver.binding(self.module, function)
                return binding is not None and binding.path == holder
        owner_name, _, last = (string(node) or "").rpartition(".")
        return last == "__dict__" and self.is_named(owner_name, holder)

    def _spelled(self, target: ast.expr, holder: str, names: frozenset[str]) -> Iterator[str]:
        """Yield the names at which a dotted path may end that is kept in a variable, or computed."""
        for path, _, name in (each.rpartition(".") for each in spellings(self, target)):
            if self._may_name(path, holder):
                if UNKNOWN not in name:
                    yield name
                elif UNKNOWN not in path:
                    quoted = (each for each in self._near(names) if self.module.source.mentions(each, Use.STRING))
                    yield from (each for each in quoted if may_spell(name, each))

    def _may_name(self, spelling: str, holder: str) -> bool:
        """Where the start of a module's name is computed, its last word must still be written out."""
        if UNKNOWN not in spelling:
            return self.is_named(spelling, holder)
        name = self.side.layout.name(holder)
        return spelling.endswith(f".{name.rpartition('.')[2]}") and may_spell(spelling, name)


def _among(found: Iterable[str | None], names: frozenset[str]) -> frozenset[str]:
    return names if None in (listed := set(found)) else names.intersection(listed)
