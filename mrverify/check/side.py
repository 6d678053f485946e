"""One side of a change, with the analyses of it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from mrverify.model.bindings import Reference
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
        self.settled: set[Unit] = set()  # Nothing of these is compared, as their headers too are as they were.
        self.memo: dict[object, Any] = {}
        self._tokens: dict[Unit, list[Token]] = {}
        self._references: dict[Module, list[Reference]] = {}
        self._headers: dict[Unit, list[Token]] = {}

    def load(self, paths: Iterable[str]) -> None:
        self.modules = {path: self.program.module(path) for path in paths}

    def units(self) -> Iterator[Unit]:
        return chain.from_iterable(map(Module.walk, self.modules.values()))

    def skimmed(self, unit: Unit) -> list[Token]:
        """Return the tokens of a unit, less what is left unread."""
        if unit in self.settled:
            return []
        if unit not in self.unread:
            return self.tokens(unit)
        if unit not in self._headers:
            self._headers[unit] = header_tokens(self.resolver, unit)
        return self._headers[unit]

    def references(self, module: Module) -> list[Reference]:
        """Return the references of a changed module, less those in the code that is left unread."""
        if module not in self._references:
            self._references[module] = [] if self.settled.issuperset(module.walk()) else self._read_references(module)
        return self._references[module]

    def _read_references(self, module: Module) -> list[Reference]:
        settled = {line for unit in module.walk() if unit in self.settled and not unit.members for line in _heads(unit)}
        unread = {unit.body for unit in module.walk() if unit in self.unread}
        functions = [body for body in module.source.bodies if body.first_line not in settled]
        idle = {unit.node for unit in module.units if self.settled.issuperset(unit.walk())}
        idle |= module.top_statements if idle else set()
        names = module.scopes.nodes_in(ast.Name, (body for body in functions if body not in unread), functions, idle)
        read = (name for name in names if module.unit_at(name) not in self.settled) if self.settled else names
        return list(filter(None, map(self.resolver.references(module).starting_at, read)))

    def tokens(self, unit: Unit) -> list[Token]:
        if unit not in self._tokens:
            self._tokens[unit] = tokens(self.resolver, unit)
        return self._tokens[unit]


def _heads(unit: Unit) -> Iterable[int]:
    """Return the lines of a unit on which a function may start."""
    return unit.lines if unit.kind == "statement" else (unit.line,)
