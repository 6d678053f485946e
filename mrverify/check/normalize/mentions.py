"""Where the rest of one side defines, assigns or names something. Each answer comes from the index."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache

from mrverify.check.side import Side
from mrverify.model import reflection
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import Function, is_prose, line_of, string

Mention = tuple[Module, ast.AST]
_BINDS = (r"def\s+NAME\b", r"class\s+NAME\b", r"NAME(?<=[\s;,(]NAME)\s*(?::|=(?!=)|,.*=)")


class Mentions:
    def __init__(self, side: Side, only: Module | None = None) -> None:
        self.side, self.index, self._only = side, side.index, only
        self.members = cache(self._members)
        self.stores = cache(lambda name: list(self._stores(name)))
        self.strings = cache(lambda name: list(self._strings(name)))

    def within(self, module: Module | None) -> Mentions:
        """Return the mentions in one module, or all of them for None."""
        return Mentions(self.side, module) if module else self

    def _mentioning(self, name: str, use: Use) -> Iterable[Module]:
        return [self._only] if self._only else self.index.modules(name, use)

    def _modules(self, name: str, *patterns: str) -> Iterator[Module]:
        """Yield the modules whose text matches a pattern, in which `NAME` stands for a name. That spares parsing.

        Each pattern starts with plain text, which makes its search many times as fast.
        """
        program, compiled = self.index.program, [re.compile(each.replace("NAME", re.escape(name))) for each in patterns]
        for path in [self._only.path] if self._only else filter(program.is_python, self.index.files(name)):
            if not name.isascii() or any(each.search(self.index.text(path)) for each in compiled):
                yield program.module(path)

    def _stores(self, name: str) -> Iterator[Mention]:
        """Yield the places that assign or delete an attribute of this name, on any object."""
        for module in self._mentioning(name, Use.ATTRIBUTE_STORE | Use.STRING):
            yield from ((module, node) for node in module.scopes.attributes(name) if not isinstance(node.ctx, ast.Load))
            for node in module.scopes.strings(name):
                if node.value == name and (found := reflection.accessed_by(module.scopes, node)) and found.writes:
                    yield module, node
        for module in self._modules(name, *reflection.SET_BY_KEYWORD):
            keywords = module.scopes.keywords(name)
            yield from ((module, each) for each in keywords if reflection.owner_of_keyword(module.scopes, each))

    def _members(self, name: str) -> list[tuple[Class, ast.AST]]:
        """Return each class whose body defines or assigns a name, with the node that does."""
        return [
            (Class(module, node), binder)
            for module in self._modules(name, *_BINDS)
            for node in module.scopes.nodes(ast.ClassDef, name)
            for binder in module.scopes.inner[node].binders.get(name, ())
        ]

    def callees(self, module: Module, call: ast.Call, by_name: bool = True) -> list[Callee]:
        """Return the function that a call runs. With `by_name`, an unknown receiver may have any method of the name."""
        callee = self.side.classes.callee(module, call.func)
        if callee is None and by_name and isinstance(call.func, ast.Attribute):
            members = self.members(call.func.attr)
            return [Callee(holder.module, node) for holder, node in members if isinstance(node, Function)]
        return [callee] if isinstance(callee, Callee) else []

    def _strings(self, name: str) -> Iterator[Mention]:
        """Yield the strings that are this name, or a dotted path that ends in it."""
        pattern = re.compile(rf"(?:[\w.]*[.:])?{re.escape(name)}")
        for module in self._mentioning(name, Use.STRING_WORD):
            for node in module.scopes.strings(name):
                if pattern.fullmatch(string(node) or "") and not is_prose(module.scopes.parent(node) or node):
                    yield module, node

    def calls_by_hand(self, method: str) -> Iterator[tuple[Module, ast.Attribute]]:
        """Yield the uses of a special method that do not go through `super()`."""
        for module in self._modules(method, r"\.NAME\((?<!\)\.NAME\()", r"type\(\w+\)\.NAME\("):
            yield from ((module, node) for node in module.scopes.attributes(method))

    def uses(self, name: str) -> Iterator[tuple[Module, ast.Name | ast.Attribute]]:
        """Yield every use of a name, as an attribute too, and under any name as which it is imported."""
        for module in self.index.modules(name, Use.NAME | Use.ATTRIBUTE | Use.IMPORT):
            aliases = {record.name for record in module.imports.values() if record.attribute == name}
            yield from ((module, node) for each in sorted({name, *aliases}) for node in module.scopes.names(each))
            yield from ((module, node) for node in module.scopes.attributes(name))


def place(mention: Mention) -> str:
    return f"{mention[0].path}:{line_of(mention[1])}"


def owner_of(module: Module, store: ast.AST) -> ast.AST:
    """Return the object on which `x.name = ...` or `setattr(x, "name", ...)` sets something."""
    if isinstance(store, ast.keyword):
        return reflection.owner_of_keyword(module.scopes, store) or store
    found = reflection.accessed_by(module.scopes, store)
    return found.owner if found else getattr(store, "value", store)
