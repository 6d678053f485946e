"""The comments and docstrings of a changed module, by line."""

from __future__ import annotations

import ast
from collections.abc import Collection

from mrverify.check.side import Side
from mrverify.model.module import Module
from mrverify.model.syntax import BLOCKS, is_prose, lines_of

_MOST_LINES_TO_READ = 200  # For more, it is quicker to start from the comments of the file.


class Prose:
    def __init__(self, side: Side, module: Module) -> None:
        self._source = module.source
        self._docstrings = set[int]()
        unread = {unit.node for unit in module.walk() if unit in side.unread}
        stack: list[ast.AST] = [module.source.tree]
        while stack:
            if is_prose(node := stack.pop()):
                self._docstrings.update(lines_of(node))
            elif node not in unread:
                stack += [inner for block in BLOCKS for inner in getattr(node, block, ())]

    def at(self, number: int) -> str | None:
        """Return the comment or the piece of a docstring on a line."""
        line = self._source.line(number)
        if number in self._docstrings:
            return line.strip()
        return self._source.comments.get(number) if "#" in line else None

    def on(self, numbers: Collection[int]) -> set[str]:
        if len(numbers) > _MOST_LINES_TO_READ:
            numbers = [each for each in (*self._docstrings, *self._source.comments) if each in numbers]
        return {text for text in map(self.at, numbers) if text is not None}
