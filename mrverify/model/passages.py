"""What the text of some code tells without a parse."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from mrverify.vcs.words import only_words

STRING = (
    r"'''[^'\\]*(?:(?:\\[\s\S]|'(?!''))[^'\\]*)*'''"
    r'|"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"""'
    r"|'[^'\\\n]*(?:\\\r?[\s\S][^'\\\n]*)*'"
    r'|"[^"\\\n]*(?:\\\r?[\s\S][^"\\\n]*)*"'
)
_STRING_OR_COMMENT = re.compile(rf"(#.*|{STRING})".encode())
# A string may hold a word that its text does not, through an escape or by running on into the next string.
# Each of these starts with one plain character, which makes its search several times as fast.
_RUNS_ON = rb"""%b(?<=\w.)(?<![^\\]\\n.)(?!(?<=\W[rRuUfF].)%b\w)(?:\s|#.*\n)*[rRuUfF]{0,2}["']+\w"""
_ESCAPE = re.compile(rb"\\[\r\nxuUN0-7]")
_DOUBLE_RUNS_ON, _SINGLE_RUNS_ON = (re.compile(_RUNS_ON % (quote, quote * 2)) for quote in (b'"', b"'"))
CONTINUED = (b"\\\n", b"\\\r\n")  # A line that ends so goes on in the next.
LETTERS = frozenset(re.findall(rb"\w", bytes(range(128))))
_AFTER_ESCAPE = re.compile(rb"\\\w(\w+)")
_NAME = re.compile(r"[^\0-/:-@[-^`{-\x7f]+")
_WORD = re.compile(r"\w+")
_FROM_MODULE = re.compile(rb"^[ \t]*from [\w.]+(?= import\b)", re.MULTILINE)
_ATTRIBUTES = re.compile(rb"((?:\.[\w\x80-\xff]+)*)([\s)]*\.)?")


def words_of(text: bytes) -> set[str]:
    """Return the words of some code, with names as Python normalises them."""
    found = set(only_words(text).decode().split())
    if b"\\" in text:
        found.update(map(bytes.decode, _AFTER_ESCAPE.findall(text)))
    if not text.isascii():
        decoded = b"\n".join(line for line in text.split(b"\n") if not line.isascii()).decode(errors="replace")
        decoded += " " + re.sub(r"\\.", " ", decoded)
        found.update(_NAME.findall(unicodedata.normalize("NFKC", decoded)), _WORD.findall(decoded))
    return found


def may_hide_in_strings(text: bytes) -> bool:
    return bool(_ESCAPE.search(text) or _DOUBLE_RUNS_ON.search(text) or _SINGLE_RUNS_ON.search(text))


def code_and_strings(text: bytes) -> tuple[bytes, bytes]:
    """Return at least all the code of a text, and at least all its strings. What a string has in braces is both."""
    pieces = _STRING_OR_COMMENT.split(text)
    strings = [each for each in pieces[1::2] if each[0] != ord("#")]
    braced = [each[each.index(b"{") :] for each in strings if b"{" in each]
    # From Python 3.12 an f-string may hold its own quotes. What is taken for a string then ends inside its braces.
    if sys.version_info >= (3, 12) and any(map(_is_left_open, braced)):
        return text, text
    fields = [each[: each.rfind(b"}") + 1] or each for each in braced]
    return b" ".join([*pieces[::2], *fields]), b" ".join(strings)


def _is_left_open(text: bytes) -> bool:
    return text.rfind(b"{") > text.rfind(b"}") or text.count(b"{") > text.count(b"}")


def lines_at(data: bytes, offsets: Iterable[int]) -> Iterator[int]:
    """Yield, in order, how many lines come before each of these places."""
    index = counted = 0
    for at in sorted(offsets):
        index, counted = index + data.count(b"\n", counted, at), at
        yield index


def whole_words(text: bytes, word: bytes, start: int = 0) -> Iterator[int]:
    """Yield where a word stands that no ASCII letter, digit or underscore touches."""
    at, length = start - 1, len(word)
    while (at := text.find(word, at + 1)) >= 0:
        if text[at + length : at + length + 1] not in LETTERS and text[at - 1 : at] not in LETTERS:
            yield at


@cache
def _statement_with(keyword: bytes) -> re.Pattern[bytes]:
    first = {b"import": rb"(?:lazy|from|import)", b"def": rb"(?:async|def)"}.get(keyword, keyword)
    return re.compile(rb"[\n;:][ \t\f]*%b\b" % first)


class Passage:
    """Some whole lines of UTF-8 code, as a slice of a file."""

    __slots__ = ("_hides_words", "data", "end", "start")

    def __init__(self, data: bytes, start: int = 0, end: int | None = None) -> None:
        self.data, self.start, self.end = data, start, len(data) if end is None else end
        self._hides_words: bool | None = None

    @property
    def text(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def hides_words(self) -> bool:
        """Whether a name or a string may hold a word that a search of the text does not find."""
        if self._hides_words is None:
            text = self.text
            self._hides_words = may_hide_in_strings(text) or not (text.isascii() or self.spells_names_plainly)
        return self._hides_words

    @property
    def spells_names_plainly(self) -> bool:
        """Whether each name is written as Python normalises it."""
        return (text := self.text).isascii() or unicodedata.is_normalized("NFKC", text.decode(errors="replace"))

    def has_keyword(self, keyword: str) -> bool:
        """Return whether there may be a statement or a clause with a keyword, such as `import`."""
        data, word, at = self.data, keyword.encode(), self.start
        while (at := data.find(word, at, self.end)) >= 0:
            start, at = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) + 1 or self.end
            if data.endswith(CONTINUED, 0, start) or _statement_with(word).search(b"\n" + data[start:at]):
                return True
        return False

    def words(self) -> set[str]:
        return words_of(self.text)

    def may_read(self, name: str) -> bool:
        """Return whether a word may be used as a variable, and not only as an attribute or in prose."""
        if not self.text.isascii() and self.hides_words:
            return True
        code, _ = code_and_strings(self.text)
        return any(code[at - 1 : at] != b"." for at in whole_words(code, name.encode()))

    def paths_from(self, name: str) -> set[tuple[str, ...]]:
        """Return the attributes that follow each use of a variable. Where anything stands between, the path ends."""
        if self.hides_words:
            return {()}
        return paths_of_uses(*code_and_strings(self.text), name)


def paths_of_uses(code: bytes, strings: bytes, name: str) -> set[tuple[str, ...]]:
    """The module that a from-import names is no variable."""
    code = _FROM_MODULE.sub(b"", code) if b"import" in code else code
    return {*paths_in(code, name), *paths_in(strings, name, is_string=True)}


def paths_in(text: bytes, name: str, is_string: bool = False) -> Iterator[tuple[str, ...]]:
    """Yield the attributes that follow each mention of a variable.

    In a string they end with the empty name, since a string that stops at a module does nothing with it.
    """
    word = name.encode()
    for at in (at for at in whole_words(text, word) if text[at - 1 : at] != b"."):
        match = _ATTRIBUTES.match(text, at + len(word))
        if match and (not is_string or match[0]):
            ending = [""] * (is_string and not match[2])
            yield (*match[1].decode(errors="replace").split(".")[1:], *ending)
