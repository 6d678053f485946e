"""Which bodies of a module hold a word, found without parsing them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from operator import attrgetter

from mrverify.model.bodies import Body
from mrverify.model.grouped import lists_by_key
from mrverify.model.passages import LETTERS, words_of
from mrverify.vcs.words import FEW_WORDS, only_words

_SCANS_BEFORE_INDEXING = 200  # A table of all words costs about as much as this many scans, and takes memory.


class BodyIndex:
    def __init__(self, bodies: Sequence[Body], data: bytes = b"", line_starts: Sequence[int] = ()) -> None:
        """The bodies are those of one module, in order. With `line_starts`, they may be cut from another version."""
        self.bodies, self._line_starts = bodies, line_starts
        self._data = data or b"".join(body.data for body in bodies[:1])
        self._scanned: dict[str, Sequence[Body]] = {}

    def spells(self, text: bytes) -> bool:
        """Return whether the module has any body, and has this text anywhere."""
        return bool(self.bodies) and text in self._data

    def holding(self, *words: str) -> Sequence[Body]:
        """Return, in order, the bodies that may have one of these words as a name or in a string."""
        if not self.bodies:
            return []
        if len(words) > FEW_WORDS and all(map(_is_word, wanted := set(words))):
            return [body for body in self.bodies if not wanted.isdisjoint(body.words())]
        return self._holding(words[0]) if len(words) == 1 else _in_order(*map(self._holding, words))

    def narrowed(self, words: Set[str]) -> Set[str]:
        """Return at least those of some words that a body or a signature holds, at a cost that many do not raise."""
        if not self.bodies or len(words) <= FEW_WORDS:
            return words if self.bodies else set()
        return {word for word in (*words_of(self._data), *self._hidden) if word in words}

    def headed_by(self, *words: str) -> Sequence[Body]:
        """Return, in order, the bodies whose signature was cut out and holds one of these words."""
        if "_in_headers" not in self.__dict__ and len(words) < FEW_WORDS:
            words = tuple(word for word in words if word.encode(errors="replace") in self._headers)
        return _in_order(*(self._in_headers.get(word, ()) for word in words)) if words else ()

    @cached_property
    def _headers(self) -> bytes:
        return b"".join([body.header.text for body in self.bodies if body.header])

    @cached_property
    def _in_headers(self) -> dict[str, list[Body]]:
        return lists_by_key((word, body) for body in self.bodies if body.header for word in body.header.words())

    def _holding(self, word: str) -> Sequence[Body]:
        if (found := self._scanned.get(word)) is not None:
            return found
        if not _is_word(word):
            found = [body for body in self.bodies if word.encode(errors="replace") in body.text or body.hides_words]
        elif len(self._scanned) > _SCANS_BEFORE_INDEXING:
            return self._table.get(word, ())
        else:
            found = tuple(self._scan(word.encode()))
            found = _in_order(found, self._hidden[word]) if word in self._hidden else found
        return self._scanned.setdefault(word, found)

    def _scan(self, word: bytes) -> Iterator[Body]:
        data, starts = self._data, self._starts
        at = starts[0]
        while (at := data.find(word, at)) >= 0:
            body = self.bodies[number := bisect_right(starts, at) - 1]
            before, after = data[at - 1 : at], data[(end := at + len(word)) : end + 1]
            is_whole = after not in LETTERS and (before not in LETTERS or data[at - 2 : at - 1] == b"\\")
            if is_whole and at < (stop := starts[number] + body.end - body.start):
                yield body
                end = stop
            at = end

    @cached_property
    def _starts(self) -> list[int]:
        lines = self._line_starts
        return [lines[body.start_line - 1] if lines else body.start for body in self.bodies]

    @cached_property
    def _hidden(self) -> dict[str, list[Body]]:
        """The bodies by each word that a scan of their text may miss."""
        hiding = ((body, only_words(body.text).decode().split()) for body in self.bodies if body.hides_words)
        return lists_by_key((word, body) for body, shown in hiding for word in body.words().difference(shown))

    @cached_property
    def _table(self) -> dict[str, list[Body]]:
        return lists_by_key((word, body) for body in self.bodies for word in body.words())


def _in_order(*found: Iterable[Body]) -> Sequence[Body]:
    return tuple(sorted(set().union(*found), key=attrgetter("start_line")))


def _is_word(text: str) -> bool:
    return text.replace("_", "a").isalnum()
