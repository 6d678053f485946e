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

PLAIN_HEADER = re.compile(rb"([ \t]*(?:async )?def \w+\()([\w\s.,:=*/|\[\]-]*)\)(?: -> [\w.,|\[\] ]+)?:[ \t]*\r?\n")
_OTHER_DEFAULT = re.compile(rb"=(?! ?(?:None|True|False|[\d.]+)\s*[,)])")


class Signature(NamedTuple):
    args: ast.arguments
    returns: ast.expr | None


class Header(Passage):
    """The lines from a `def` up to its body."""

    __slots__ = ("_signature", "is_valid", "line")

    def __init__(self, data: bytes, start: int, end: int, line: int) -> None:
        self.data, self.start, self.end, self.line, self._hides_words = data, start, end, line, False
        self._signature: Signature | None = None
        self.is_valid = True  # This holds until it is parsed.

    @property
    def has_other_default(self) -> bool:
        """Whether a default may be anything but `None`, a truth value or a number."""
        return bool(_OTHER_DEFAULT.search(self.data, self.start, self.end))

    @property
    def is_parsed(self) -> bool:
        return self._signature is not None

    def parses(self) -> bool:
        return bool(self.signature) and self.is_valid

    @property
    def signature(self) -> Signature:
        """One that does not parse takes anything, and calls something unknown with its text and its words."""
        if self._signature is None:
            text = self.text.decode()
            indentation = text[: len(text) - len(text.lstrip())]
            self._signature = self._parse(text + indentation + " ()", bool(indentation)) or self._unknown()
        return self._signature

    def _parse(self, text: str, is_indented: bool) -> Signature | None:
        node = parse_at("if _:\n" * is_indented + text, self.line - is_indented)
        function = node.body[0] if isinstance(node, ast.If) else node
        return Signature(function.args, function.returns) if isinstance(function, Function) else None

    def _unknown(self) -> Signature:
        self.is_valid = False
        call = unknown_call(self.text, words_of(self.text), self.line).value
        first, rest, keywords = (ast.copy_location(ast.arg(name), call) for name in ("<first>", "<rest>", "<keywords>"))
        return Signature(ast.arguments([], [first], rest, [], [], keywords, [call]), None)
