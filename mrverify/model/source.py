"""From a file's bytes to its lines and its syntax tree."""

from __future__ import annotations

import ast
import re
import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

from mrverify.model.bodies import Body, Skeleton, parse_skeleton
from mrverify.model.compiling import Failure, compile_failure
from mrverify.model.passages import STRING
from mrverify.model.scopes import Scopes
from mrverify.model.summary import Summary
from mrverify.model.syntax import parse
from mrverify.model.use import Use
from mrverify.model.words import BodyIndex
from mrverify.pythons import newer_python_hint
from mrverify.text import python_encoding

MAX_BYTES = 8 * 2**20
_LONGEST_MODULE_NAME = 2000

_STRING_OR_COMMENT = re.compile(rf"#.*|{STRING}")  # A group would make the search twice as slow.
_DEFINITION = re.compile(rb"^(?:def |class |async def |@)", re.MULTILINE)
_TABLE = re.compile(rb"\n\w+(?:: .*)? = [({[]\r?\n")
# A top-level block that is no definition and holds the word.
_LATE_IMPORT = re.compile(
    rb"^(?:import|from|(?:if(?! __name__ ==)|try|else|elif|except|finally|with|for)\b"
    rb"(?:.*\n(?![^\s)\]]))*?.*\bimport)\b",
    re.MULTILINE,
)
STAR_IMPORT = re.compile(rb"import[\s\\]*\*")
_LAZY_IMPORT = re.compile(rb"lazy[ \t]+(?:import|from)\b")
_IMPORT = re.compile(
    rb"(?:^|[;:]|\xef\xbb\xbf)[ \t\f]*((?:lazy[ \t]+)?(?:from\b(?:[^\n;#\\]|\\\r?\n)*?)?"
    rb"\bimport\b[ \t]*(?:\((?:#.*\n|[^)#])*\)|(?:.*\\\r?\n)*[^\r\n#;]*))",
    re.MULTILINE,
)


def import_statements(data: bytes) -> bytes:
    """Every import, wherever it stands, and what looks like one. Where that does not parse, use the whole source."""
    found, at, word = [], 0, -1
    while (
        word := data.find(b"import", max(at, word + 1))
    ) >= 0:  # The pattern is slow, so it reads only the lines around the word.
        line = data.rfind(b"\n", 0, word) + 1
        is_continued = data[max(line - 200, 0) : line].rstrip().endswith(b"\\")
        start = data.rfind(b"\n", 0, data.rfind(b"\\", 0, line)) + 1 if is_continued else line
        near = _IMPORT.search(data, max(at, start, word - _LONGEST_MODULE_NAME), word + len(b"import") + 1)
        match = _IMPORT.match(data, near.start()) if near else None
        if match:
            found.append(match[1])
            at = match.end()
    return b"\n".join(found)


def aliases_in(text: str, word: str) -> list[str]:
    """Return what looks like the names under which some code imports a word."""
    return re.findall(rf"{re.escape(word)}[\s\\]+as[\s\\]+(\w+)", text)


def string_literals(text: str) -> list[str]:
    """With their quotes. A fast approximation of the tokenizer."""
    return [each for each in _STRING_OR_COMMENT.findall(text) if each[0] != "#"]


def head(data: bytes) -> bytes:
    """The source before its first definition or table, unless an import outside the definitions comes later."""
    if _LAZY_IMPORT.search(data):  # Any statement may set off a lazy one.
        return data
    if (first := _DEFINITION.search(data)) and _LATE_IMPORT.search(data, first.start()):
        return data
    end = first.start() if first else len(data)
    table = _TABLE.search(data, data.rfind(b"import", 0, end) + 1, end)
    return data[: table.start() + 1 if table else end]


def has_lone_return(data: bytes) -> bool:
    """Return whether a carriage return stands alone, where it ends a line for Python and not for git."""
    return b"\r" in data and data.count(b"\r") != data.count(b"\r\n")


def line_starts(data: bytes) -> Sequence[int]:
    """Return where each line starts, and then twice where the last one ends."""
    return array("I", [*accumulate(map(len, data.splitlines(keepends=True)), initial=0), len(data)])


def split_lines(text: str) -> list[str]:
    """Lines as git counts them: a form feed or a lone carriage return ends none."""
    lines = text.removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines] if "\r" in text else lines


@dataclass(frozen=True)
class _Lines(Sequence[str]):
    """Whole lines of UTF-8, which are decoded only if they are read. Few reports show the code that moved."""

    data: bytes = field(repr=False)
    start: int
    end: int

    def __iter__(self) -> Iterator[str]:
        text = self.data[self.start : self.end].decode("utf-8" if self.start else "utf-8-sig", "replace")
        return iter(split_lines(text))

    def __getitem__(self, index: Any) -> Any:
        return list(iter(self))[index]

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Source:
    """Python source. Where what lies outside its functions cannot be read, `tree` is empty and `is_blank` is true."""

    def __init__(self, data: bytes, skeleton: Skeleton | None = None, starts: Sequence[int] = ()) -> None:
        """A caller that has the skeleton of this text gives it, with the starts of its lines."""
        self.data = data
        self.tree = ast.Module([], [])
        self.bodies: list[Body] = []
        self._error = _refusal(data)
        self.is_utf8 = _is_utf8(data)
        if not self._error and self.is_utf8 and (skeleton := skeleton or parse_skeleton(data)):
            self.tree, self.bodies = skeleton
        elif not self._error:
            self.tree, self._error = _parse_whole(data)
        self.is_blank = bool(self._error)
        if starts:
            self._line_starts = starts
        self.index = BodyIndex(self.bodies, data, starts)
        self._scopes: dict[bool, Scopes] = {}
        self.memo: dict[object, Any] = {}
        self._held: dict[str, bool] = {}
        self._matched: dict[str, bool] = {}

    @cached_property
    def error(self) -> str:
        """Why the source does not parse, if it does not. The answer takes a look at every body, so it is not cheap."""
        unknown = [body for body in self.bodies if not body.is_known_valid]
        if len(unknown) < len(self.bodies) or not unknown:
            is_valid = all(body.parsed is not None and (not body.header or body.header.parsed) for body in unknown)
        else:
            is_valid = self.compile_failure is None
        return self._error if is_valid else _parse_whole(self.data)[1]

    def fails_near(self, *words: str, use: Use = Use.ANY) -> bool:
        """Return whether code that may hold one of these words does not parse. This is cheaper than `error`."""
        bodies = (body for body in self.index.holding(*words) if not body.is_known_valid)
        near = (each for each in bodies if any(each.may_use(word, use) for word in words))
        headers = (body.header for body in self.index.headed_by(*words) if body.header and not body.is_known_valid)
        return self.is_blank or any(body.parsed is None for body in near) or not all(each.parsed for each in headers)

    @cached_property
    def compile_failure(self) -> Failure | None:
        """The compiler rejects more than the parser does, such as a `return` outside a function."""
        return (1, self._error) if self._error else compile_failure(self.data)

    def scopes(self, defers_annotations: bool) -> Scopes:
        if defers_annotations not in self._scopes:
            data = self.data if self.is_utf8 else None
            self._scopes[defers_annotations] = Scopes(self.tree, defers_annotations, self.index, data)
        return self._scopes[defers_annotations]

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.tree, self.index)

    def mentions(self, word: str, use: Use = Use.ANY) -> bool:
        return self.summary.mentions(word, use)

    def holds(self, text: str) -> bool:
        """Return whether the source has this text anywhere. Only the first question about a text costs a search."""
        if text not in self._held:
            self._held[text] = text.encode(errors="replace") in self.data
        return self._held[text]

    def matches(self, pattern: str) -> bool:
        """Return whether a pattern occurs in the text. Only the first question about a pattern costs a search."""
        if pattern not in self._matched:
            self._matched[pattern] = bool(re.search(pattern, self.text))
        return self._matched[pattern]

    def between(self, first: int, stop: int) -> bytes:
        """Return the bytes of the lines from `first` up to `stop`."""
        starts = self._line_starts
        if stop > (last := len(starts)) or first > last:
            first, stop = min(first, last), min(stop, last)
        return self.data[starts[first - 1] : starts[stop - 1]]

    def lines_in(self, numbers: range) -> Sequence[str]:
        """Return some of `lines` without decoding the others."""
        if not self.is_utf8 or self.is_blank:
            return tuple(self.lines[numbers.start - 1 : numbers.stop - 1])
        starts = self._line_starts
        return _Lines(self.data, *(starts[min(each, len(starts)) - 1] for each in (numbers.start, numbers.stop)))

    @property
    def line_count(self) -> int:
        return len(self._line_starts) - 2 if self.is_utf8 and not self.is_blank else len(self.lines)

    def line(self, number: int) -> str:
        """Return one of `lines` without decoding the others. Past the last one, it is empty."""
        if not self.is_utf8 or self.is_blank:
            return "".join(self.lines[number - 1 : number])
        text = self.between(number, number + 1).decode("utf-8-sig" if number == 1 else "utf-8", "replace")
        return text.removesuffix("\n").removesuffix("\r")

    @cached_property
    def _line_starts(self) -> Sequence[int]:
        return line_starts(self.data)

    @cached_property
    def text(self) -> str:
        try:
            return self.data.decode(python_encoding(self.data), errors="replace")
        except (SyntaxError, LookupError, UnicodeError):
            return self.data.decode(errors="replace")

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def comments(self) -> dict[int, str]:
        """By line. They only choose between labels, so a fast approximation of the tokenizer is enough."""
        comments, line, at = {}, 1, 0
        for match in _STRING_OR_COMMENT.finditer(self.text):
            if match[0][0] == "#":
                line += self.text.count("\n", at, match.start())
                comments[line], at = match[0].rstrip(), match.start()
        return comments


def _refusal(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        return f"is over the limit of {MAX_BYTES // 2**20} MiB"
    if has_lone_return(data):
        return "has a lone carriage return, so Python and git count its lines differently"
    return ""


def _is_utf8(data: bytes) -> bool:
    try:
        return python_encoding(data) in ("utf-8", "utf-8-sig")
    except SyntaxError:
        return False


def _parse_whole(data: bytes) -> tuple[ast.Module, str]:
    try:
        tree = parse(data)
    except (RecursionError, MemoryError):
        return ast.Module([], []), "is nested too deeply for Python's parser"
    except (SyntaxError, ValueError) as error:
        version = "{}.{}".format(*sys.version_info)
        return ast.Module([], []), (
            f"does not parse on Python {version}: {str(error).replace('<unknown>, ', '')}. If its syntax is newer, "
            f"{newer_python_hint()}"
        )
    assert isinstance(tree, ast.Module)
    return tree, ""
