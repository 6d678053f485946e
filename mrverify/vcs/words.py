"""The words of files, as git's search sees them, and a table that finds a word in many files at once."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Mapping, Set
from functools import lru_cache
from itertools import accumulate

FEW_WORDS = 30  # Past this, splitting a text into words is quicker than searching it for each.
_ONLY_WORDS = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))


def only_words(data: bytes) -> bytes:
    """Return some text with a space in the place of each byte that is no ASCII letter, digit or underscore."""
    return data.translate(_ONLY_WORDS)


def words_in(data: bytes) -> list[bytes]:
    return only_words(data).split()


@lru_cache(maxsize=4096)
def longest_run(word: str) -> bytes:
    return max(words_in(word.encode(errors="replace")), key=len, default=b"")


def vocabulary(data: bytes) -> bytes:
    """Return each word of a blob once, between spaces. That takes a tenth of the memory of a set."""
    return b" %b " % b" ".join(set(words_in(data)))


def held_in(words: bytes, runs: Set[bytes]) -> set[bytes]:
    """Return those of some words that a vocabulary has."""
    if len(runs) > FEW_WORDS:
        return set(filter(runs.__contains__, words.split()))
    return {run for run in runs if b" %b " % run in words}


class WordTable:
    """The vocabularies of some files in a row, so that one search covers them all."""

    def __init__(self, vocabularies: Mapping[str, bytes]) -> None:
        self._vocabularies, self._paths = vocabularies, list(vocabularies)
        self._ends = list(accumulate(map(len, vocabularies.values())))
        self._words = b"".join(vocabularies.values())

    def holding(self, runs: Set[bytes]) -> set[str]:
        """Return the files that hold one of these words. Every file holds the empty one."""
        if b"" in runs:
            return set(self._paths)
        if len(runs) > FEW_WORDS:
            return {path for path, words in self._vocabularies.items() if not runs.isdisjoint(words.split())}
        found = set()
        for run in runs:
            at = -1
            while (at := self._words.find(b" %b " % run, at + 1)) >= 0:
                found.add(self._paths[bisect_right(self._ends, at)])
        return found
