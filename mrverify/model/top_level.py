"""The top-level statements of a module, each walked when something asks about it."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import groupby

from mrverify.model.parts import Nodes, Part
from mrverify.model.passages import Passage, lines_at
from mrverify.model.scope_walk import ScopeWalk
from mrverify.model.syntax import lines_of

_SEARCHES_BEFORE_WALKING = 12  # Each search reads the whole text, so past this many all statements are walked.


class TopLevel:
    """Its parts leave out the bodies and the signatures that were cut out."""

    def __init__(self, tree: ast.Module, walk: ScopeWalk, data: bytes | None) -> None:
        """`data` is the module's text, if that is UTF-8."""
        self._statements, self._walk, self._data = tree.body, walk, data
        self._parts: dict[ast.stmt, Part] = {}
        self._headers: dict[ast.stmt, Nodes] = {}  # Of these classes only the header has been walked.
        self._whole: Part | None = None
        self._holding: dict[str, Iterable[ast.stmt]] = {}

    def whole(self) -> Part:
        if self._whole is None:
            found: list[Nodes] = []
            for is_begun, run in groupby(self._statements, lambda each: each in self._parts or each in self._headers):
                listed = list(run)
                found += [self._part(each).nodes for each in listed] if is_begun else [self._walk.statements(listed)]
            self._whole, self._parts = Part(_joined(found)), {}
        return self._whole

    def on(self, lines: range) -> list[Part]:
        """Return, in order, parts that hold at least the statements which touch these lines."""
        return self._of(self._touching(lines))

    def walk_line(self, line: int) -> None:
        """Walk at least the nodes that start on a line. The bases of a class are often all that is asked about."""
        for statement in () if self._whole else self._touching(range(line, line + 1)):
            if not isinstance(statement, ast.ClassDef) or lines_of(statement.body[0]).start <= line:
                self._part(statement)
            elif statement not in self._parts and statement not in self._headers:
                self._headers[statement] = self._walk.header(statement, self._part)

    def _touching(self, lines: range) -> Iterator[ast.stmt]:
        number = self.number_at(lines.start)
        while number < len(self._statements) and lines_of(self._statements[number]).start < lines.stop:
            yield self._statements[number]
            number += 1

    def besides(self, statements: Container[ast.stmt]) -> list[Part]:
        """Return, in order, parts that hold at least all other statements."""
        return self._of(each for each in self._statements if each not in statements) if statements else [self.whole()]

    def number_at(self, line: int) -> int:
        """Return how many statements end above a line."""
        return bisect_left(self._statements, line, key=lambda statement: statement.end_lineno or 0)

    def holding(self, word: str) -> list[Part]:
        """Return, in order, parts that hold at least the statements with a word in their code or their strings."""
        if word not in self._holding:
            if self._whole or len(self._holding) >= _SEARCHES_BEFORE_WALKING or not self._data or self._hides_words:
                return [self.whole()]
            found = re.finditer(re.escape(word.encode(errors="replace")), self._data)
            lines = (range(above + 1, above + 2) for above in lines_at(self._data, (each.start() for each in found)))
            self._holding[word] = dict.fromkeys(each for line in lines for each in self._touching(line))
        return self._of(self._holding[word])

    @cached_property
    def _hides_words(self) -> bool:
        return Passage(self._data or b"").hides_words

    def _of(self, statements: Iterable[ast.stmt]) -> list[Part]:
        return [self._whole] if self._whole else list(map(self._part, statements))

    def _part(self, statement: ast.stmt) -> Part:
        if isinstance(statement, ast.ClassDef) and statement in self._headers:
            self._parts[statement] = Part(_joined([self._headers.pop(statement), self._walk.members(statement)]))
        elif statement not in self._parts:
            self._parts[statement] = Part(self._walk.statements([statement]))
        return self._parts[statement]


def _joined(found: Iterable[Nodes]) -> Nodes:
    nodes: Nodes = defaultdict(list)
    for each in found:
        for kind, listed in each.items():
            nodes[kind] += listed
    return nodes
