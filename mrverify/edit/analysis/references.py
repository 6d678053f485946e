"""Every place in the project that reads one function, method or variable."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from mrverify.edit.analysis.mentions import mentions
from mrverify.edit.analysis.overrides import Doubts, OverrideGroup
from mrverify.edit.analysis.resolver import ModuleValue, Symbol, ValueResolver, class_of
from mrverify.edit.errors import Refused, warn
from mrverify.edit.syntax.offsets import any_word, line_number
from mrverify.edit.syntax.scopes import ImportSite, LexicalScope, Use
from mrverify.edit.syntax.source import SourceFile


@dataclass(frozen=True)
class Reference:
    source: SourceFile
    node: cst.CSTNode | None  # None where the name is in a string, or is assigned to
    scope: LexicalScope
    start: int
    receiver: cst.BaseExpression | None = None  # for a member of a class

    @property
    def place(self) -> str:
        return self.source.at(self.start)

    @property
    def call(self) -> cst.Call | None:
        parent = self.source.parents.get(self.node) if self.node else None
        return parent if isinstance(parent, cst.Call) and parent.func is self.node else None


class References:
    def __init__(self, resolver: ValueResolver, target: Symbol, doubts: Doubts) -> None:
        self._resolver, self._target = resolver, target
        self.reads: list[Reference] = []
        self.imports: list[ImportSite] = []
        self.exports: list[Use] = []
        home = resolver.source(target.scope)
        if target.scope.kind == "class":
            self._of_member(doubts)
        elif target.scope.kind == "module":
            self._of_global(home)
        else:
            self._of_name(home, target.name)

    def _leads_to_it(self, symbol: Symbol | None) -> bool:
        seen = set()
        while symbol and symbol != self._target and symbol not in seen:
            seen.add(symbol)
            site = next((use.site for use in symbol.scope.bindings[symbol.name] if use.site), None)
            symbol = self._resolver.imported(symbol.scope.path, site.imported) if site and site.imported.name else None
        return symbol == self._target

    def _of_name(self, source: SourceFile, name: str) -> None:
        for node, use in source.uses.items() if source.named(name) else ():
            if use.name == name and self._leads_to_it(symbol := self._resolver.symbol(use)):
                if use.site:
                    self.imports.append(use.site)
                elif use.role == "export":
                    self.exports.append(use)
                elif use.role == "load" or (use.binds and symbol != self._target):
                    self.reads.append(Reference(source, None if use.binds else node, use.scope, use.start))

    def _of_global(self, home: SourceFile) -> None:
        resolver, workspace, names = self._resolver, self._resolver.workspace, [self._target.name]
        for name in names:  # The list grows by aliases.
            for source in workspace.sources([home.path, *workspace.grep([name])]):
                self._of_name(source, name)
                for site in source.sites:
                    if site.imported.name == name and site.imported.bound not in names:
                        names += [site.imported.bound] * self._leads_to_it(
                            resolver.imported(source.path, site.imported)
                        )
                for access in (each for each in source.accesses if each.name == name):
                    holder = resolver.evaluate(source, access.receiver)
                    if isinstance(holder, ModuleValue) and self._leads_to_it(resolver.binding(holder.path, name)):
                        node = None if access.stores else access.node
                        self.reads.append(Reference(source, node, access.scope, access.start))

    def _of_member(self, doubts: Doubts) -> None:
        resolver, (cls, name) = self._resolver, self._target
        family = OverrideGroup(resolver, cls, name)
        self._of_name(resolver.source(cls), name)
        for source in family.sources:
            for access in (each for each in source.accesses if each.name == name):
                is_ours = family.owns(resolver.evaluate(source, access.receiver))
                if name == "__init__" and not access.call:  # Every class has one, so this says nothing.
                    is_ours = bool(is_ours)
                if doubts.decide(is_ours, source, access.receiver, f".{name}"):
                    node = None if access.stores else access.node
                    self.reads.append(Reference(source, node, access.scope, access.start, access.receiver))
        doubts.settle()

    def in_text(self) -> Iterator[tuple[str, bool]]:
        """Yield each place where a string or a document has its dotted path, and whether that is a patch target."""
        resolver, (scope, name) = self._resolver, self._target
        for mention in mentions(resolver, [name], rf"[.:]{any_word([name])}"):
            for step in (each for each in mention.steps if each.name == name):
                cls, is_module = class_of(step.holder), isinstance(step.holder, ModuleValue)
                symbol = resolver.binding(step.holder.path, name) if isinstance(step.holder, ModuleValue) else None
                if self._leads_to_it(symbol) if is_module else cls and scope in resolver.lineage(cls):
                    line = line_number(resolver.workspace.read(mention.path), step.start)
                    yield f"{mention.path}:{line}", mention.patches

    def require_no_patch(self) -> None:
        """For a name that is about to go: refuse if a test patches it, and warn if other text names it."""
        for place, patches in self.in_text():
            if patches:
                raise Refused(f"{place} patches {self._target.name!r}; change that with `edit` first")
            warn(f"{place} names {self._target.name!r}, which is gone from there; change that with `edit`")
