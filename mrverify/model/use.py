"""The ways in which code can mention a word, and which of them its text rules out without a parse."""

from __future__ import annotations

import re
from enum import IntFlag, auto
from functools import lru_cache

from mrverify.model.passages import code_and_strings

_GAP = r"(?:[\s\\]|#.*\n)*"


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


# No such use can be written without this around the word, which `@` stands for.
_CONTEXTS = {
    Use.ATTRIBUTE: (rf"\.{_GAP}@\b", rf"@{_GAP}=(?!=)"),
    Use.ATTRIBUTE_STORE: (rf"\.{_GAP}@\b(?![(.\[])",),
    Use.KEYWORD: (rf"@{_GAP}=(?!=)",),
    Use.PARAMETER: (r"def\b", r"lambda\b"),
    Use.DEFINITION: (r"def[\s\\]+@\b", r"class[\s\\]+@\b"),
    Use.BASE: (r"class\b",),
    Use.IMPORT: (r"import\b",),
    Use.STRING_END: (r"""@\\?["']""",),
    Use.STRING: (r"""@["'](?<=["']@.)""",),
}


def may_use(text: bytes, word: str, use: Use) -> bool:
    """Return whether some UTF-8 code may use a word in one of these ways, given that it spells the word plainly."""
    if use & Use.NAME or not (word.isascii() and word.isidentifier()):
        return True
    if any(pattern.search(text) for pattern in _patterns(word, use)):
        return True
    return bool(use & Use.STRING_WORD) and word.encode() in text and word.encode() in _strings(text)


@lru_cache(maxsize=256)
def _patterns(word: str, use: Use) -> list[re.Pattern[bytes]]:
    contexts = dict.fromkeys(each for kind, listed in _CONTEXTS.items() if kind & use for each in listed)
    return [re.compile(each.replace("@", word).encode()) for each in contexts]


@lru_cache(maxsize=8)
def _strings(text: bytes) -> bytes:
    return code_and_strings(text)[1]
