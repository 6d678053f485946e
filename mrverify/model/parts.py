"""The nodes of one part of a module, by their type, their line and their words."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import cast

from mrverify.model.syntax import line_of

Nodes = dict[type, list[ast.AST]]
_WORD = re.compile(r"\w+")


class Part:
    """A function's body, its signature, or some statements without those."""

    __slots__ = ("_by_line", "_by_word", "nodes")

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self._by_line: Nodes = {}
        self._by_word: dict[type, dict[str, list[ast.AST]]] = {}

    def within(self, kind: type, lines: range) -> list[ast.AST]:
        if kind not in self._by_line:
            self._by_line[kind] = sorted(self.nodes.get(kind, ()), key=line_of)
        nodes = self._by_line[kind]
        return nodes[bisect_left(nodes, lines.start, key=line_of) : bisect_left(nodes, lines.stop, key=line_of)]

    def with_word(self, kind: type, word: str) -> list[ast.AST]:
        if kind not in self._by_word:
            found = self._by_word[kind] = {}
            for node in self.nodes.get(kind, ()):
                for each in _words(node):
                    found.setdefault(each, []).append(node)
        return self._by_word[kind].get(word, [])


def _words(node: ast.AST) -> Iterable[str]:
    if isinstance(node, ast.Constant):
        return set(_WORD.findall(node.value)) if isinstance(node.value, str) else ()
    if isinstance(node, ast.keyword):
        return [node.arg or "**"]
    return [node.id if isinstance(node, ast.Name) else cast("ast.Attribute", node).attr]
