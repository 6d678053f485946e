"""The files of one tree, read from git's objects."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from subprocess import CompletedProcess
from sys import intern
from typing import NamedTuple

from mrverify import progress
from mrverify.forking import forked, step_aside
from mrverify.vcs.blobs import BlobReader
from mrverify.vcs.command import Git, GitError
from mrverify.vcs.words import WordTable, held_in, longest_run, vocabulary

_MOST_WORDS_FOR_GREP = 100  # past this an alternation is slower than reading every file once
_MOST_PATTERNS_APART = 8  # Git finds this many patterns more quickly one by one than as an alternation.
_WORDS_BEFORE_LISTING = 10  # Listing the words of a file costs as much as searching it for this many.
_SEARCHES_BEFORE_LISTING = 2  # Listing the words of a tree costs as much as three or four calls of `git grep`.
_FILES_PER_SEARCH = 2000  # For each this many files it is worth one call more, as git then uses its cores better.
_NICENESS = 5
# With -a, no `binary` attribute hides a file.
_GREP = ("grep", "-lza", "--no-color", "--no-textconv", "--no-recurse-submodules", "--full-name")
_FEWEST_FILES_FOR_A_DIFF = 2000  # A smaller tree is listed as quickly as it is compared with another.
_new = tuple.__new__  # This is three times as fast as a NamedTuple's own constructor.


class Needle(NamedTuple):
    """A whole word. `context` is a pattern, for Python and PCRE alike, that must match where the word ends."""

    word: str
    context: str = ""

    @property
    def run(self) -> bytes:
        """A name may be spelled in any encoding, so only its longest ASCII run is looked for."""
        return longest_run(self.word)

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


@dataclass
class Store:
    """What the snapshots of one repository share, as most files are in every tree."""

    reader: BlobReader
    blobs: dict[str, bytes] = field(default_factory=dict)  # by object id
    vocabularies: dict[str, bytes] = field(default_factory=dict)  # the words of each blob, by its id
    asked: Counter[str] = field(default_factory=Counter)  # how many words each blob was searched for, by its id
    lacking: set[str] = field(default_factory=set)  # the ids of the blobs that a search found to be absent
    searches: int = 0
    listed: Snapshot | None = None  # the last one whose entries were read


class Snapshot:
    """A commit or tree, by its full id. Paths are relative to the root, with forward slashes."""

    def __init__(self, git: Git, id: str, store: Store) -> None:
        self.git, self.id = git, id
        self._store, self._blobs = store, store.blobs
        self.differences: dict[Snapshot, list[str]] = {}  # These are the changed paths that are known already.
        self._indexed: Callable[[], dict[str, bytes]] = dict  # This waits for the words that another core lists.

    @cached_property
    def entries(self) -> dict[str, Entry]:
        near = self._store.listed
        entries = self._changed_from(near) if near and len(near.entries) > _FEWEST_FILES_FOR_A_DIFF else None
        entries = self._listed() if entries is None else entries
        self._store.listed = self
        return entries

    def _changed_from(self, near: Snapshot) -> dict[str, Entry] | None:
        """Apply the difference to the entries of another tree. Return None where a malformed tree misleads it."""
        options = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
        fields = self.git.records("diff-tree", *options, near.id, self.id)
        entries, paths = dict(near.entries), fields[1::2]
        for head, path in zip(fields[::2], paths, strict=False):
            old_mode, mode, old_oid, oid, status = head[1:].split()
            if entries.pop(path, None) != (None if status == "A" else (old_mode, old_oid)):
                return None
            if status != "D":
                entries[path] = Entry(mode, oid)
        if not paths or len(set(paths)) < len(paths):
            return None
        self.differences[near] = paths
        return {path: entries[path] for path in sorted(entries)}

    def _listed(self) -> dict[str, Entry]:
        records = [record.partition("\t") for record in self.git.records("ls-tree", "-rz", "--full-tree", self.id)]
        entries = {path: _new(Entry, (intern(head[:6]), head.rpartition(" ")[2])) for head, _, path in records}
        if len(entries) < len(records):  # a checkout and a comparison could each pick another
            raise GitError(f"{self.id[:9]} lists one path twice; `git fsck` names the tree, which must be made anew")
        return entries

    def read(self, path: str) -> bytes:
        """A file's bytes, or a symlink's destination. Links are never followed."""
        oid = self.entries[path].oid
        if oid not in self._blobs:
            self.preload([path])
        return self._blobs[oid]

    def preload(self, paths: Iterable[str], *others: Snapshot) -> None:
        """Read many files with one call to git. Paths that the tree lacks are passed over.

        Their versions in other trees cost little more, as git stores one version as a difference from the next.
        """
        trees = [each.entries for each in (self, *others)]
        entries = (tree.get(path) for path in paths for tree in trees)
        oids = (entry.oid for entry in entries if entry and entry.mode != "160000" and entry.oid not in self._blobs)
        self._blobs.update(self._store.reader.read(dict.fromkeys(oids)))

    def grep(self, needles: Collection[Needle]) -> set[str]:
        """The files that may hold one of these: never too few, seldom too many."""
        return self.begin_grep(needles)()

    def begin_grep(self, needles: Collection[Needle]) -> Callable[[], set[str]]:
        """Return a function that waits for `grep`, on which git may work meanwhile."""
        runs = {needle.run for needle in needles}
        if not runs:
            return set
        if b"" in runs:
            return partial(set, self._files)
        store = self._store
        store.vocabularies |= self._indexed()
        self._indexed = dict
        store.searches += 1
        most_searches = _SEARCHES_BEFORE_LISTING + len(self.entries) // _FILES_PER_SEARCH
        is_many = len(needles) > _MOST_WORDS_FOR_GREP or store.searches > most_searches
        if is_many or all(map(store.vocabularies.__contains__, self._files.values())):
            return partial(self._scan, runs)
        patterns = sorted(needle.pattern for needle in needles)
        patterns = patterns if len(patterns) <= _MOST_PATTERNS_APART else ["|".join(patterns)]
        wait = self.git.begin_call(*_GREP, "-P", *(f"-e{each}" for each in patterns), self.id)
        return lambda: self._hits(wait(), runs)

    def _hits(self, done: CompletedProcess[bytes], runs: set[bytes]) -> set[str]:
        if done.returncode not in (0, 1):  # Git may be built without -P, which is much the faster.
            done = self.git.call(*_GREP, "-Fw", "-f-", self.id, stdin=b"\n".join(runs))
        if done.returncode not in (0, 1) or (b"error:" in done.stderr and not self._find_lacking()):
            return self._scan(runs)
        return {hit[len(self.id) + 1 :] for hit in os.fsdecode(done.stdout).split("\0")[:-1]}

    def lacking(self) -> list[str]:
        """Return the files that no search covers, as the repository lacks their contents. Git only warns of those."""
        if not self._store.searches:
            self._find_lacking()
        return [path for path, oid in self._files.items() if oid in self._store.lacking] if self._store.lacking else []

    def _find_lacking(self) -> bool:
        """Record the absent files, and return whether there are any. An absent Python file is an error."""
        absent = {oid for oid, size in zip(self._files.values(), self._sizes(), strict=True) if size is None}
        self.preload(path for path, oid in self._files.items() if oid in absent and path.endswith(".py"))
        self._store.lacking |= absent
        self._store.vocabularies |= dict.fromkeys(absent, vocabulary(b""))
        return bool(absent)

    def _sizes(self) -> list[int | None]:
        oids = "".join(f"{oid}\n" for oid in self._files.values()).encode()
        lines = self.git.run("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=oids).splitlines()
        return [int(line) if line.isdigit() else None for line in lines]

    @cached_property
    def _files(self) -> dict[str, str]:
        return {path: entry.oid for path, entry in self.entries.items() if entry.is_file}

    @contextmanager
    def indexing(self, most_bytes: int) -> Iterator[None]:
        """List the words of each file on another core, unless the tree is larger than this. Searches then use those."""
        with forked(partial(self._vocabularies_up_to, most_bytes), otherwise=dict[str, bytes]) as self._indexed:
            try:
                yield
            finally:
                self._indexed = dict

    def _vocabularies_up_to(self, most_bytes: int) -> dict[str, bytes]:
        os.nice(_NICENESS)  # This runs only in a copy, whose answer is needed later than any other.
        step_aside()
        if None in (sizes := self._sizes()) or sum(filter(None, sizes)) > most_bytes:
            return {}
        return {self._files[path]: words for path, words in self.vocabularies(self._files).items()}

    def _scan(self, runs: set[bytes]) -> set[str]:
        try:
            return self._all_words.holding(runs)
        except GitError:
            if not self._find_lacking():
                raise
            return self._all_words.holding(runs)

    @cached_property
    def _all_words(self) -> WordTable:
        return WordTable(self.vocabularies(self._files))

    def vocabularies(self, paths: Collection[str]) -> dict[str, bytes]:
        """Return the words of some files, without keeping their text."""
        unknown = list(
            {self.entries[path].oid for path in paths}.difference(self._store.vocabularies, self._store.blobs)
        )
        for at in range(0, len(unknown), 500):
            progress.advance("reading the tree", at, len(unknown))
            blobs = self._store.reader.read(unknown[at : at + 500])
            self._store.vocabularies |= {oid: vocabulary(data) for oid, data in blobs.items()}
        return {path: self._vocabulary_of(path) for path in paths}

    def _vocabulary_of(self, path: str) -> bytes:
        oid, vocabularies = self.entries[path].oid, self._store.vocabularies
        if oid not in vocabularies:
            vocabularies[oid] = vocabulary(self.read(path))
        return vocabularies[oid]

    def words_among(self, path: str, runs: Set[bytes]) -> Set[bytes]:
        """Return those of these ASCII words that a file holds."""
        if (oid := self.entries[path].oid) not in self._store.vocabularies:
            self._store.asked[oid] += len(runs)
            if self._store.asked[oid] <= _WORDS_BEFORE_LISTING:
                data = self.read(path)
                return {run for run in runs if run in data and _whole(run).search(data)}
        return held_in(self._vocabulary_of(path), runs)


@lru_cache(maxsize=256)
def _whole(run: bytes) -> re.Pattern[bytes]:
    return re.compile(Needle(run.decode()).pattern.encode())


def changed_paths(base: Snapshot, target: Snapshot) -> list[str]:
    """Paths whose mode or content differs, or that only one side has."""
    if (paths := target.differences.get(base) or base.differences.get(target)) is None:
        olds, news = base.entries, target.entries
        paths = [path for path, entry in olds.items() if news.get(path) != entry] + [*news.keys() - olds.keys()]
        target.differences[base] = paths
    return sorted(paths)
