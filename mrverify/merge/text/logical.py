"""Group physical lines into logical lines, and compare those without their layout."""

from __future__ import annotations

import ast
import inspect
import re
import tokenize
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from mrverify.merge.text.lines import Line
from mrverify.model.syntax import is_prose, parse

_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
# What must stand before a clause for it to parse alone.
_OPENERS = {"elif": "if _: pass\n", "else": "if _: pass\n", "except": "try: pass\n", "finally": "try: pass\n"}


class Logical(NamedTuple):
    """A statement, a clause, a decorator or a comment, with the blank lines above it."""

    lines: list[Line]
    margin: str
    code: Hashable  # with its comments
    is_inert: bool = False  # whether it is a comment, a docstring or an import

    @property
    def key(self) -> Hashable:
        return self.margin, self.code


def _tokens(texts: Sequence[str]) -> Iterator[tokenize.TokenInfo]:
    with suppress(tokenize.TokenError, SyntaxError):  # What is left over counts as one logical line.
        yield from tokenize.generate_tokens(iter([f"{text}\n" for text in texts]).__next__)


def _statements(texts: Sequence[str]) -> Iterator[list[tokenize.TokenInfo]]:
    found: list[tokenize.TokenInfo] = []
    for token in _tokens(texts):
        if token.type not in (*_LAYOUT, tokenize.NEWLINE):
            found.append(token)
        if found and (token.type == tokenize.NEWLINE or found[0].type == tokenize.COMMENT):
            yield found
            found = []


def reindent(lines: Sequence[Line], old: str, new: str) -> None:
    """Give whole statements another margin. A string keeps its own, unless it is a docstring."""
    if old == new:
        return
    inside: set[int] = set()
    for tokens in _statements([line.written for line in lines]):
        code = [token for token in tokens if token.type != tokenize.COMMENT]
        if len(code) > 1:
            inside.update(at for token in code for at in range(token.start[0], token.end[0]))
    for at, line in enumerate(lines):
        if at not in inside:
            line.reindent(old, new)


def logical_lines(lines: Sequence[Line]) -> list[Logical]:
    keys, found, start = [line.key for line in lines], [], 0
    for tokens in _statements(keys):
        (row, column), stop = tokens[0].start, tokens[-1].end[0]
        comments = tuple(token.string.rstrip() for token in tokens if token.type == tokenize.COMMENT)
        code = _code("\n".join(keys[row - 1 : stop])[column:], tokens) if len(comments) < len(tokens) else ""
        is_inert = code[:1] in ("", "'", '"') or tokens[0].string in ("from", "import")
        found.append(Logical(list(lines[start:stop]), keys[row - 1][:column], (code, comments), is_inert))
        start = stop
    if start < len(lines):
        found.append(Logical(list(lines[start:]), "", tuple(keys[start:])))
    return found


def _code(text: str, tokens: Sequence[tokenize.TokenInfo]) -> str:
    """Return the syntax tree of a logical line as text, or else its tokens."""
    words = [token.string for token in tokens if token.type != tokenize.COMMENT]
    body = "\n pass" if words[-1] == ":" else "\ndef _(): pass" if words[0] == "@" else ""
    try:
        tree = parse(_OPENERS.get(words[0], "") + text + body)
    except (SyntaxError, ValueError, RecursionError):
        return " ".join(words)
    if isinstance(tree, ast.Module) and len(tree.body) == 1 and is_prose(node := tree.body[0]):
        return repr(inspect.cleandoc(ast.literal_eval(node.value)))
    try:
        return ast.dump(tree)
    except (RecursionError, ValueError):
        return " ".join(words)


def words(lines: Sequence[Line]) -> list[str]:
    """Return the words and operators of some lines, without the punctuation that a formatter may add."""
    return re.findall(r"""\w+|[^\w\s(),'"\\]""", "\n".join(line.key for line in lines))


def name_tokens(lines: Sequence[Line]) -> list[str]:
    """Return the keywords and names of some lines as they are written, without the words in strings and comments."""
    return [token.string for token in _tokens([line.written for line in lines]) if token.type == tokenize.NAME]
