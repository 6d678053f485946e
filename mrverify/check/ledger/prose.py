"""The comments and docstrings of a changed module, by line."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Collection

from mrverify.check.side import Side
from mrverify.model.module import Module
from mrverify.model.syntax import BLOCKS, is_prose, lines_of

_MOST_LINES_TO_READ = 200  # For more, it is quicker to start from the comments of the file.


class Prose:
    def __init__(self, side: Side, module: Module) -> None:
        self._source, self._unread, self._by_node = module.source, side.unread, module.by_node
        self._docstrings = set[int]()
        self._pending: list[ast.stmt | None] = list(module.source.tree.body)  # What was looked into becomes None.
        self._ends = [node.end_lineno or 0 for node in module.source.tree.body]

    def _look_into(self, statements: slice) -> None:
        stack: list[ast.AST] = list(filter(None, taken := self._pending[statements]))
        self._pending[statements] = [None] * len(taken)
        while stack:
            if is_prose(node := stack.pop()):
                self._docstrings.update(lines_of(node))
            elif self._by_node.get(node) not in self._unread:
                stack += [inner for block in BLOCKS for inner in getattr(node, block, ())]

    def at(self, number: int) -> str | None:
        """Return the comment or the piece of a docstring on a line."""
        self._look_into(slice(bisect_left(self._ends, number), bisect_right(self._ends, number) + 1))
        line = self._source.line(number)
        if number in self._docstrings:
            return line.strip()
        return self._source.comments.get(number) if "#" in line else None

    def on(self, numbers: Collection[int]) -> set[str]:
        if len(numbers) > _MOST_LINES_TO_READ:
            self._look_into(slice(None))
            numbers = [each for each in (*self._docstrings, *self._source.comments) if each in numbers]
        return {text for text in map(self.at, numbers) if text is not None}
