"""The files of one tree, read from git's objects."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from mrverify.vcs.command import Git, GitError

_MOST_WORDS_FOR_GREP = 100  # past this an alternation is slower than reading every file once
_ONLY_WORDS = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))


def words_in(data: bytes) -> list[bytes]:
    return data.translate(_ONLY_WORDS).split()


class Needle(NamedTuple):
    """A whole word. `context` is a pattern, for Python and PCRE alike, that must match where the word ends."""

    word: str
    context: str = ""

    @property
    def run(self) -> bytes:
        """A name may be spelled in any encoding, so only its longest ASCII run is looked for."""
        return max(words_in(self.word.encode(errors="replace")), key=len, default=b"")

    @property
    def pattern(self) -> str:
        run = self.run.decode()  # first, as a literal start makes the search several times faster
        return rf"{run}\b(?<!\w{run})(?:{self.context})"


class Entry(NamedTuple):
    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        """False for a symlink or a submodule."""
        return self.mode.startswith("100")


Records = dict[str, tuple[str, Entry]]  # lines of `git ls-tree`, parsed


class Snapshot:
    """A commit or tree, by its full id. Paths are relative to the root, with forward slashes."""

    def __init__(self, git: Git, id: str, blobs: dict[str, bytes], records: Records) -> None:
        """The snapshots of a repository share `blobs`, by object id, and `records`, as most are in every tree."""
        self.git, self.id = git, id
        self._blobs, self._records = blobs, records

    @cached_property
    def entries(self) -> dict[str, Entry]:
        records = self.git.records("ls-tree", "-rz", "--full-tree", self.id)
        for record in set(records).difference(self._records):
            head, _, path = record.partition("\t")
            self._records[record] = path, tuple.__new__(Entry, (head[:6], head[head.rindex(" ") + 1 :]))
        entries = dict(map(self._records.__getitem__, records))
        if len(entries) < len(records):  # a checkout and a comparison could each pick another
            raise GitError(f"{self.id[:9]} lists one path twice; `git fsck` names the tree, which must be made anew")
        return entries

    def read(self, path: str) -> bytes:
        """A file's bytes, or a symlink's destination. Links are never followed."""
        oid = self.entries[path].oid
        if oid not in self._blobs:
            self.preload([path])
        return self._blobs[oid]

    def preload(self, paths: Iterable[str]) -> None:
        """Read many files with one call to git. Paths that the tree lacks are passed over."""
        entries = (self.entries.get(path) for path in paths)
        wanted = {entry.oid for entry in entries if entry and entry.mode != "160000" and entry.oid not in self._blobs}
        self._blobs.update(self._cat(wanted))

    def _cat(self, oids: Collection[str]) -> dict[str, bytes]:
        if not oids:
            return {}
        output = self.git.run("cat-file", "--batch", "--buffer", stdin="\n".join(oids).encode())
        blobs, at = {}, 0
        for oid in oids:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise GitError(f"the repository lacks object {oid}; run `git fetch`, then `git fsck` if it persists")
            blobs[oid] = output[start : start + int(size)]
            at = start + int(size) + 1
        return blobs

    def grep(self, needles: Collection[Needle]) -> set[str]:
        """The files that may hold one of these: never too few, seldom too many."""
        runs = {needle.run for needle in needles}
        if not runs:
            return set()
        if b"" in runs:
            return {path for path, entry in self.entries.items() if entry.is_file}
        if len(needles) > _MOST_WORDS_FOR_GREP:
            return self._scan(runs)
        # -a: a `binary` attribute must not hide a file. Git may be built without -P, which is much the faster.
        options = ("grep", "-lza", "--no-color", "--no-textconv", "--no-recurse-submodules", "--full-name")
        pattern = "|".join(sorted(needle.pattern for needle in needles))
        try:
            hits = self.git.records(*options, "-P", "-e", pattern, self.id, ok=(0, 1))
        except GitError:
            hits = self.git.records(*options, "-Fw", "-f-", self.id, stdin=b"\n".join(runs), ok=(0, 1))
        return {hit[len(self.id) + 1 :] for hit in hits}

    def _scan(self, needles: set[bytes]) -> set[str]:
        files = {path: entry.oid for path, entry in self.entries.items() if entry.is_file}
        oids, hits = list(set(files.values())), set()
        for at in range(0, len(oids), 500):
            batch = self._cat(oids[at : at + 500])
            hits |= {oid for oid, data in batch.items() if not needles.isdisjoint(words_in(data))}
        return {path for path, oid in files.items() if oid in hits}


def changed_paths(base: Snapshot, target: Snapshot) -> list[str]:
    """Paths whose mode or content differs, or that only one side has."""
    olds, news = base.entries, target.entries
    return sorted([path for path, entry in olds.items() if news.get(path) != entry] + [*news.keys() - olds.keys()])
