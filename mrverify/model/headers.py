"""The signatures of functions, cut out of a module's text as their bodies are.

They are half of the nodes that lie outside the bodies. Only a plain one is cut out: it is ASCII, and holds no string,
no call, no lambda and no `:=`. So its text shows all its words, and it binds nothing outside its function.
"""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from mrverify.model.passages import Passage, words_of
from mrverify.model.syntax import Function, parse_at, unknown_call

PLAIN_HEADER = re.compile(rb"([ \t]*(?:async )?def \w+\()[\w\s.,:=*/|\[\]-]*\)(?: -> [\w.,|\[\] ]+)?:[ \t]*\r?\n")
_OTHER_DEFAULT = re.compile(rb"=(?! ?(?:None|True|False|[\d.]+)\s*[,)])")


class Signature(NamedTuple):
    args: ast.arguments
    returns: ast.expr | None


class Header(Passage):
    """The lines from a `def` up to its body."""

    __slots__ = ("_parsed", "_signature", "is_parsed", "line")

    def __init__(self, data: bytes, start: int, end: int, line: int) -> None:
        self.data, self.start, self.end, self.line, self._hides_words = data, start, end, line, False
        self.is_parsed = False
        self._signature: Signature | None = None

    @property
    def has_other_default(self) -> bool:
        """Whether a default may be anything but `None`, a truth value or a number."""
        return bool(_OTHER_DEFAULT.search(self.data, self.start, self.end))

    @property
    def parsed(self) -> Signature | None:
        if not self.is_parsed:
            self._parsed, self.is_parsed = self._parse(), True
        return self._parsed

    @property
    def signature(self) -> Signature:
        """One that does not parse takes anything, and calls something unknown with its text and its words."""
        self._signature = self._signature or self.parsed or self._unknown()
        return self._signature

    def _parse(self) -> Signature | None:
        text = self.text.decode()
        indentation = text[: len(text) - len(text.lstrip())]
        opening = "if _:\n" if indentation else ""
        node = parse_at(f"{opening}{text}{indentation} ()", self.line - bool(opening))
        function = node.body[0] if isinstance(node, ast.If) else node
        return Signature(function.args, function.returns) if isinstance(function, Function) else None

    def _unknown(self) -> Signature:
        call = unknown_call(self.text, words_of(self.text), self.line).value
        first, rest, keywords = (ast.copy_location(ast.arg(name), call) for name in ("<first>", "<rest>", "<keywords>"))
        return Signature(ast.arguments([], [first], rest, [], [], keywords, [call]), None)
