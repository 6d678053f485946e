"""The top-level statements of a module, each walked when something asks about it."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property
from itertools import groupby

from mrverify.model.parts import Nodes, Part
from mrverify.model.passages import Passage, lines_at, whole_words
from mrverify.model.scope_walk import ScopeWalk
from mrverify.model.syntax import lines_of

_SEARCHES_BEFORE_WALKING = 12  # Each search reads the whole text, so past this many all statements are walked.


class TopLevel:
    """Its parts leave out the bodies and the signatures that were cut out."""

    def __init__(self, tree: ast.Module, walk: ScopeWalk, data: bytes | None) -> None:
        """`data` is the module's text, if that is UTF-8."""
        self._statements, self._walk, self._data = tree.body, walk, data
        self._parts: dict[ast.stmt, Part] = {}
        self._whole: Part | None = None
        self._searched: set[str] = set()

    def whole(self) -> Part:
        if self._whole is None:
            nodes: Nodes = defaultdict(list)
            for is_walked, run in groupby(self._statements, self._parts.__contains__):
                for found in [self._parts[each].nodes for each in run] if is_walked else [self._walk.statements(run)]:
                    for kind, listed in found.items():
                        nodes[kind] += listed
            self._whole, self._parts = Part(nodes), {}
        return self._whole

    def on(self, lines: range) -> list[Part]:
        """Return, in order, parts that hold at least the statements which touch these lines."""
        first = stop = self.number_at(lines.start)
        while not self._whole and stop < len(self._statements) and lines_of(self._statements[stop]).start < lines.stop:
            stop += 1
        return self._of(self._statements[first:stop])

    def besides(self, statements: Container[ast.stmt]) -> list[Part]:
        """Return, in order, parts that hold at least all other statements."""
        return self._of(each for each in self._statements if each not in statements) if statements else [self.whole()]

    def number_at(self, line: int) -> int:
        """Return how many statements end above a line."""
        return bisect_left(self._statements, line, key=lambda statement: statement.end_lineno or 0)

    def walk_spelling(self, name: str) -> None:
        """Walk at least the statements that have a name or a keyword in their code."""
        if self._whole or name in self._searched:
            return
        self._searched.add(name)
        if self._data is None or len(self._searched) > _SEARCHES_BEFORE_WALKING or not self._is_plain:
            self.whole()
            return
        for above in lines_at(self._data, whole_words(self._data, name.encode(errors="replace"))):
            self.on(range(above + 1, above + 2))

    @cached_property
    def _is_plain(self) -> bool:
        return Passage(self._data or b"").spells_names_plainly

    def _of(self, statements: Iterable[ast.stmt]) -> list[Part]:
        return [self._whole] if self._whole else list(map(self._part, statements))

    def _part(self, statement: ast.stmt) -> Part:
        if statement not in self._parts:
            self._parts[statement] = Part(self._walk.statements([statement]))
        return self._parts[statement]
