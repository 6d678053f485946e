"""The ways in which code can mention a word, and which of them its text rules out without a parse."""

from __future__ import annotations

import re
from enum import IntFlag, auto
from functools import cache, lru_cache
from typing import NamedTuple

from mrverify.model.passages import code_and_strings, whole_words


class Use(IntFlag):
    """The ways in which code can mention a word. Comments are none of them."""

    NAME = auto()  # a variable that is read, assigned or declared, in a quoted annotation too
    ATTRIBUTE = auto()  # `x.word` in any context, and `case C(word=...)`
    ATTRIBUTE_STORE = auto()  # `x.word = ...` and `del x.word`
    KEYWORD = auto()  # `f(word=...)`; the word `**` stands for `f(**options)`
    PARAMETER = auto()
    DEFINITION = auto()  # `def word` and `class word`
    BASE = auto()  # a name or an attribute anywhere in the bases of a class
    IMPORT = auto()  # any part of an import statement, in a function too; the word `*` stands for a star
    STRING = auto()  # a string that is exactly the word
    STRING_WORD = auto()  # a word of any string, docstrings included
    STRING_END = auto()  # a string that is the word, or ends with a dot and the word

    CODE = NAME | ATTRIBUTE | KEYWORD | PARAMETER | DEFINITION | IMPORT
    ANY = CODE | STRING_WORD


class _Context(NamedTuple):
    """No use of some kind can be written without these around the word."""

    before: tuple[bytes, ...] = (b"",)  # One of these ends the code before it.
    after: re.Pattern[bytes] = re.compile(b"")


_IS_ASSIGNED = _Context(after=re.compile(rb"(?:[\s\\]|#.*\n)*=(?!=)"))
_CONTEXTS = {
    Use.ATTRIBUTE: (_Context((b".",)), _IS_ASSIGNED),
    Use.ATTRIBUTE_STORE: (_Context((b".",), re.compile(rb"(?![(.\[])")),),
    Use.KEYWORD: (_IS_ASSIGNED,),
    Use.DEFINITION: (_Context((b"def", b"class")),),
    Use.STRING_END: (_Context((b".", b'"', b"'", b"}"), re.compile(rb"""\\?["']""")),),
    Use.STRING: (_Context((b'"', b"'", b"}"), re.compile(rb"""["']""")),),
}
_KEYWORDS = {Use.PARAMETER: (b"def", b"lambda"), Use.BASE: (b"class",), Use.IMPORT: (b"import",)}


def may_use(text: bytes, word: str, use: Use) -> bool:
    """Return whether some UTF-8 code may use a word in one of these ways, given that it spells the word plainly."""
    if Use.NAME in use or not (word.isascii() and word.isidentifier()):
        return True
    (keywords, contexts), spelled = _signs(use), word.encode()
    if any(any(whole_words(b" " + text, each)) for each in keywords if each in text):
        return True
    for at in whole_words(text, spelled) if contexts else ():
        if any(after.match(text, at + len(word)) and _may_follow(text, at, before) for before, after in contexts):
            return True
    return Use.STRING_WORD in use and spelled in text and spelled in _strings(text)


@cache
def _signs(use: Use) -> tuple[list[bytes], list[_Context]]:
    keywords = [each for kind, listed in _KEYWORDS.items() if kind in use for each in listed]
    return keywords, [each for kind, listed in _CONTEXTS.items() if kind in use for each in listed]


def _may_follow(text: bytes, at: int, endings: tuple[bytes, ...]) -> bool:
    """Return whether the code before a place may have one of these endings. A comment may hide any."""
    end = at
    while end and text[end - 1] in b" \t\f\r\n\\":
        end -= 1
    if text.endswith(endings, 0, end):
        return True
    return b"." in endings and b"\n" in text[end:at] and b"#" in text[text.rfind(b"\n", 0, end) + 1 : end]


@lru_cache(maxsize=8)
def _strings(text: bytes) -> bytes:
    return code_and_strings(text)[1]
