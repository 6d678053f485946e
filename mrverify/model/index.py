"""Which files of a tree mention a word, and how. No rule searches in any other way."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from posixpath import basename, dirname

from mrverify.model.module import Module
from mrverify.model.program import Program
from mrverify.model.use import Use, may_use
from mrverify.text import decode, is_binary_to_git
from mrverify.vcs.snapshot import Needle, changed_paths
from mrverify.vcs.words import WordTable, longest_run, words_in

_TEXTS_KEPT = 8
_MOST_CONTEXTS = 50  # With more needles, a file that holds the word is taken to hold its context too.


class Index:
    """Answers come sorted by path, and leave out vendored files."""

    def __init__(self, program: Program, vendored: Iterable[str], like: Index | None = None) -> None:
        """An index that is `like` that of a similar tree lets that one search the files that they share."""
        self.program = program
        self._vendored = re.compile("|".join(map(_glob, vendored)) or "(?!)")
        self._like = like
        self._files: dict[Needle, list[str]] = {}
        self._modules: dict[tuple[str | Needle, Use, frozenset[str]], list[Module]] = {}  # These answers are whole.
        self.module_needle = cache(self._module_needle)
        self.text = lru_cache(maxsize=_TEXTS_KEPT)(self._text)

    def is_vendored(self, path: str) -> bool:
        return bool(self._vendored.fullmatch(path))

    def files(self, *needles: str | Needle) -> list[str]:
        """Return the text files of any kind that hold one of these words, be it in a comment."""
        self.prepare(needles)
        found = [self._files.get(needle, ()) for needle in map(_as_needle, needles)]
        distinct = {id(each): each for each in found}.values()  # Many modules of one name share a list.
        return list(found[0]) if len(distinct) == 1 else sorted(set[str]().union(*distinct))

    @property
    def found(self) -> set[str]:
        """The files that the searches so far have found."""
        return set().union(*self._files.values())

    def modules(self, needle: str | Needle, use: Use = Use.ANY, also: Collection[str] = ()) -> Iterator[Module]:
        """Yield the Python modules that mention a word in one of these ways, and one of the words in `also` in any way.

        A module that was not understood may mention anything, so it is yielded too. Its tree is empty.
        """
        if (key := (needle, use, frozenset(also))) in self._modules:
            yield from self._modules[key]
            return
        word, found = _as_needle(needle).word, []
        wanted, others = _by_run([word]), _by_run(also)
        for path in filter(self.program.holds_python, self.files(needle)):
            if (not also or self._spelled(path, others, Use.ANY)) and self._spelled(path, wanted, use):
                source = (module := self.program.module(path)).source
                if source.is_blank or (source.mentions(word, use) and (not also or any(map(source.mentions, also)))):
                    found.append(module)
                    yield module
        self._modules[key] = found

    def naming(self, path: str) -> list[str]:
        """Return the files of any kind that may name the module at a path."""
        return self.files(self.module_needle(path))

    def python_naming(self, path: str) -> Iterator[str]:
        return filter(self.program.is_python, self.naming(path))

    def importers(self, path: str, also: Collection[str] = (), use: Use = Use.ANY) -> Iterator[Module]:
        """Yield the modules that may name the module at a path, and mention one of `also` in one of these ways."""
        wanted = _by_run(also)
        for each in filter(self.program.holds_python, self.naming(path)):
            if not also or (words := self._spelled(each, wanted, use)):
                source = (module := self.program.module(each)).source
                if source.is_blank or not also or any(source.mentions(word, use) for word in words):
                    yield module

    def _spelled(self, path: str, words: Mapping[bytes, list[str]], use: Use) -> list[str]:
        """Return those of some words, which come by their longest runs, for which a file is worth parsing."""
        snapshot = self.program.snapshot
        data = snapshot.read(path)
        if not path.endswith(".py"):
            return [word for run, each in words.items() if run in data for word in each]
        runs = words.keys() - {b""} if b"" in words else words.keys()
        spelled = [word for run in (b"", *sorted(snapshot.words_among(path, runs))) for word in words.get(run, ())]
        if self.program.has_read(path) and not self.program.module(path).source.is_blank:
            return spelled
        return [word for word in spelled if may_use(data, word, use)]

    def not_understood(self, needle: str | Needle, words: Collection[str], use: Use) -> Iterator[tuple[Module, str]]:
        """Yield each module that a needle finds with each of some words that it holds in code that does not parse."""
        wanted = _by_run(words)
        for path in filter(self.program.holds_python, self.files(needle)):
            for word in self._spelled(path, wanted, use):
                if (module := self.program.module(path)).source.fails_near(word, use=use):
                    yield module, word

    def _text(self, path: str) -> str:
        return decode(self.program.snapshot.read(path))

    def _module_needle(self, path: str) -> Needle:
        """Return what any import of a module, and any dotted path or file path to it, must hold.

        A library's module is given by its dotted name.
        """
        stem = path.removesuffix(".py").removesuffix("/__init__")
        name, folder = basename(stem), dirname(stem)
        if folder in self.program.layout.roots or not re.fullmatch(r"\w+/\w+", f"{basename(folder)}/{name}", re.ASCII):
            return Needle(name if path.endswith(".py") else name.rpartition(".")[2])
        contexts = (
            rf"(?<={basename(folder)}[./]{name})",
            rf"""(?<=[\s."'}}]\.{name})""",  # relative, or after a computed package
            r"\.py\b",
            rf"""(?<![^\s(,"']{name})\s*(?:[.,)#;\\"']|$|as\b|import\b)""",  # among imported names, or from beside it
            # This is through an alias of its package, or through another module.
            rf"(?<=\w\.{name})(?:(?<!self\.{name})(?![\w.]* c?import\b)|\.\w+\()",
        )
        return Needle(name, "|".join(contexts))

    def prepare(self, needles: Iterable[str | Needle]) -> None:
        """Search once for what will be asked for. Forgetting something here costs time, not findings."""
        if fresh := self._fresh(needles):
            self._record(fresh, self._candidates(fresh))

    @contextmanager
    def preparing(self, needles: Iterable[str | Needle]) -> Iterator[None]:
        """Let git do the search of `prepare` while the caller does something else."""
        wait = self.program.snapshot.begin_grep(fresh := self._fresh(needles))
        yield
        self._record(fresh, wait())

    def _fresh(self, needles: Iterable[str | Needle]) -> set[Needle]:
        return {each for each in map(_as_needle, needles) if each.word and each not in self._files}

    def _record(self, fresh: set[Needle], candidates: set[str]) -> None:
        wanted: dict[bytes, list[Needle]] = {}
        for needle in fresh:
            wanted.setdefault(needle.run, []).append(needle)
        snapshot, runs, anywhere = self.program.snapshot, wanted.keys() - {b""}, wanted.keys() & {b""}
        paths = sorted(path for path in {*candidates, *self._wide} if not self.is_vendored(path))
        snapshot.preload(paths)
        holding: dict[bytes, list[str]] = {run: [] for run in wanted}
        for path in (each for each in paths if not is_binary_to_git(self._bytes(each))):
            held = (
                runs.intersection(words_in(self._wide[path]))
                if path in self._wide
                else snapshot.words_among(path, runs)
            )
            for run in (*held, *anywhere):
                holding[run].append(path)
        for run, needles in wanted.items():
            for needle in needles:
                self._files[needle] = holding[run]
                if needle.context and holding[run] and max(len(wanted), len(needles)) <= _MOST_CONTEXTS:
                    search = re.compile(needle.pattern.encode(), re.MULTILINE).search
                    self._files[needle] = [path for path in holding[run] if search(self._bytes(path))]

    def _bytes(self, path: str) -> bytes:
        return self._wide.get(path) or self.program.snapshot.read(path)

    def _candidates(self, needles: Collection[Needle]) -> set[str]:
        snapshot = self.program.snapshot
        if self._like is None:
            return snapshot.grep(needles)
        paths = {*self._like.files(*needles), *self._unlike.holding({each.run for each in needles})}
        return {path for path in paths if path in snapshot.entries and snapshot.entries[path].is_file}

    @cached_property
    def _wide(self) -> dict[str, bytes]:
        """The Windows scripts that were saved as UTF-16, in which git finds no word, each as UTF-8."""
        snapshot = self.program.snapshot
        paths = [path for path in snapshot.entries if path.endswith((".ps1", ".psm1", ".bat", ".cmd"))]
        snapshot.preload(paths)
        files = (path for path in paths if snapshot.entries[path].is_file)
        return {path: self.text(path).encode() for path in files if is_binary_to_git(snapshot.read(path))}

    @cached_property
    def _unlike(self) -> WordTable:
        snapshot = self.program.snapshot
        paths = changed_paths(snapshot, self._like.program.snapshot) if self._like else []
        files = [path for path in paths if path in snapshot.entries and snapshot.entries[path].is_file]
        return WordTable(snapshot.vocabularies([path for path in files if not self.is_vendored(path)]))


def _by_run(words: Iterable[str]) -> dict[bytes, list[str]]:
    found: dict[bytes, list[str]] = {}
    for word in words:
        found.setdefault(longest_run(word), []).append(word)
    return found


def _as_needle(needle: str | Needle) -> Needle:
    return Needle(needle) if isinstance(needle, str) else needle


def _glob(pattern: str) -> str:
    """Return the regular expression for a folder, a file, or a pattern with `*`."""
    return re.escape(pattern.removeprefix("./").strip("/")).replace(r"\*", ".*") + "(?:/.*)?"
