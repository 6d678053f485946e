"""Changes to text, by offset. A line ends at "\\n" and nowhere else, as in git."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from mrverify.edit.errors import Refused

Span = tuple[int, int]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[Edit], within: Span | None = None) -> str:
    """The text, or one span of it, with the edits made. Only deletions may overlap."""
    at, stop = within or (0, len(text))
    pieces = []
    for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
        if edit.start < at and edit.text:
            raise Refused(f"two changes meet in {line_at(text, edit.start).strip()!r}; make them in separate calls")
        pieces += [text[at : edit.start], edit.text]
        at = max(at, edit.end)
    return "".join([*pieces, text[at:stop]])


def split_lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    """The offset after the line's newline."""
    return text.find("\n", at) + 1 or len(text)


def line_at(text: str, at: int) -> str:
    return text[line_start(text, at) : line_end(text, at)]


def line_number(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def is_blank(line: str) -> bool:
    """A form feed is content: it marks a page."""
    return not line.strip(" \t\r\n")


def skip_blanks(text: str, at: int) -> int:
    """The end of the blank lines that start at this offset."""
    while at < len(text) and is_blank(line_at(text, at)):
        at = line_end(text, at)
    return at


def skip_blanks_back(text: str, at: int) -> int:
    """The start of the blank lines that end at this offset."""
    while at and is_blank(line_at(text, at - 1)):
        at = line_start(text, at - 1)
    return at


def cut_lines(text: str, span: Span, *, first: bool = False, last: bool = False) -> Edit:
    """Delete whole lines, and the smaller gap beside them; at either end of a suite, the inner gap."""
    start, end = span
    above, below = skip_blanks_back(text, start), skip_blanks(text, end)
    if below == len(text):
        return Edit(above, below, "")
    if first or not above or (not last and text.count("\n", above, start) >= text.count("\n", end, below)):
        return Edit(start, below, "")
    return Edit(above, end, "")


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def with_newline(text: str, newline: str) -> str:
    return text if newline_of(text) == newline else re.sub(r"\r?\n", newline, text)


def any_word(words: Iterable[str]) -> str:
    """A pattern for one of these as a whole word."""
    return rf"\b(?:{'|'.join(map(re.escape, sorted(words)))})\b"


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
