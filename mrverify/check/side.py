"""One side of a change, with the analyses of it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from mrverify.model.bindings import Reference
from mrverify.model.bodies import body_of
from mrverify.model.callees import Callees
from mrverify.model.classes import Classes
from mrverify.model.collection import Collection
from mrverify.model.index import Index
from mrverify.model.inertness import Inertness
from mrverify.model.libraries import Libraries
from mrverify.model.loading import Loading
from mrverify.model.member_table import MemberTable
from mrverify.model.module import Module, Unit
from mrverify.model.program import Program
from mrverify.model.references import Resolver
from mrverify.model.scopes import Node
from mrverify.model.subclasses import Subclasses
from mrverify.model.tokens import Token, header_tokens, tokens


class Side:
    def __init__(self, program: Program, changed: Iterable[str], index: Index, libraries: Libraries) -> None:
        self.program, self.snapshot, self.layout = program, program.snapshot, program.layout
        self.index = index
        self.resolver = Resolver(program)
        self.classes = Classes(self.resolver, libraries)
        self.members, self.subclasses = MemberTable(self.classes), Subclasses(self.classes, index)
        self.callees = Callees(self.classes)
        self.inertness = Inertness(self.callees, index)
        self.loading = Loading(program, libraries)
        self.collection = Collection(self.classes)
        self.paths = [path for path in changed if path in self.snapshot.entries]
        # The changed Python files that parse.
        self.modules: dict[str, Module] = {}
        self.unread: set[Unit] = set()  # The bodies of these functions are as they were, and are not compared.
        self._tokens: dict[Unit, list[Token]] = {}
        self._headers: dict[Unit, list[Token]] = {}

    def load(self, paths: Iterable[str]) -> None:
        self.modules = {path: self.program.module(path) for path in paths}
        self.program.preload_imports(self.modules.values())

    def units(self) -> Iterator[Unit]:
        for module in self.modules.values():
            yield from module.walk()

    def skimmed(self, unit: Unit) -> list[Token]:
        """Return the tokens of a unit, less the body of a function that is left unread."""
        if unit not in self.unread:
            return self.tokens(unit)
        if unit not in self._headers:
            self._headers[unit] = header_tokens(self.resolver, unit)
        return self._headers[unit]

    def nodes(self, module: Module, kind: type[Node]) -> list[Node]:
        """Return the nodes of a kind in a changed module, less those in the bodies that are left unread."""
        unread = {body_of(unit.node) for unit in module.walk() if unit in self.unread}
        return module.scopes.nodes_in(kind, (body for body in module.source.bodies if body not in unread))

    def references(self, module: Module) -> list[Reference]:
        """Return the references of a changed module, less those in the bodies that are left unread."""
        return list(filter(None, map(self.resolver.references(module).starting_at, self.nodes(module, ast.Name))))

    def tokens(self, unit: Unit) -> list[Token]:
        if unit not in self._tokens:
            self._tokens[unit] = tokens(self.resolver, unit)
        return self._tokens[unit]
