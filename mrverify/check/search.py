"""Find the target's files that mention a word, with as few searches of the tree as possible."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mrverify.check.side import Side
from mrverify.model.module import Module

_WORD = re.compile(rb"\w+")


class Search:
    def __init__(self, side: Side, vendored: Iterable[str]) -> None:
        self.side = side
        self._vendored = re.compile("|".join(map(_glob, vendored)) or "(?!)")
        self._files: dict[str, list[str]] = {}

    def is_vendored(self, path: str) -> bool:
        return bool(self._vendored.fullmatch(path))

    def prepare(self, words: Iterable[str]) -> None:
        """Search once for words that will be asked for. Forgetting one here costs time, not findings."""
        needles: dict[bytes, list[str]] = {}
        for word in {word for word in words if word and word not in self._files}:
            self._files[word] = []
            needles.setdefault(max(_WORD.findall(word.encode(errors="replace")), key=len, default=b""), []).append(word)
        snapshot = self.side.snapshot
        hits = snapshot.grep([word for spellings in needles.values() for word in spellings])
        paths = sorted(path for path in hits if not self.is_vendored(path))
        snapshot.preload(paths)
        for path in paths:
            data = snapshot.read(path)
            if b"\0" not in data[:8000]:
                few = len(needles) < 40
                found = [n for n in needles if n in data] if few else needles.keys() & {b"", *_WORD.findall(data)}
                for word in (word for needle in found for word in needles[needle]):
                    self._files[word].append(path)

    def files(self, *words: str) -> list[str]:
        self.prepare(words)
        return sorted({path for word in words if word for path in self._files[word]})

    def text(self, path: str) -> str:
        return self.side.snapshot.read(path).decode(errors="replace")

    def modules(self, word: str, pattern: str = "") -> Iterator[Module]:
        """The Python files with this word. A pattern, in which `@` stands for the word, saves parsing the rest."""
        wanted = re.compile((pattern or r"\b@\b").replace("@", re.escape(word)) if word.isascii() else "")
        for path in self.files(word):
            if self.side.program.is_python(path) and wanted.search(self.text(path)):
                yield self.side.program.module(path)


def _glob(pattern: str) -> str:
    """A folder, a file, or a pattern with `*`."""
    return re.escape(pattern.removeprefix("./").strip("/")).replace(r"\*", ".*") + "(?:/.*)?"
