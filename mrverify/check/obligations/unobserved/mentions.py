"""Dotted paths, file paths and names in strings and in other files, which led somewhere and no longer do."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.compare.strings import WORD, is_dotted, moved_path
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context, glob_needle, once, path_word
from mrverify.check.obligations.dependents import module_word
from mrverify.check.obligations.unobserved.texts import Text, plain_lines, rough_strings, strings
from mrverify.model.dotted import follow
from mrverify.vcs.snapshot import Needle, words_in

_FROM_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+\(?([\w\s,]+)")
_RUNS = re.compile(r"(?:\s-m|\bimport)[\s\"',]+$")
_FIELD = re.compile(r"\{[{%][^{}]*\}|(?<!\$)\{[\w.\[\]]+[}!:]")  # of a template, or of a format string
_NODE_ID = re.compile(r"([\w./-]+\.py)::(\w+)")
_GLOB = re.compile(r"[\w./-]+/[\w.-]*\*[\w.*/-]*")


class Stale(NamedTuple):
    source: Text
    word: str
    fate: str


@once
def stale_mentions(context: Context) -> list[Stale]:
    folders = {folder for path in context.gone_paths for folder in folders_of(path)}
    names = {lost.name for lost in context.lost_members} | {pair.base.name for pair in context.renamed}
    needles = {*map(context.holder_needle, context.affected), *map(context.path_needle, context.gone_paths)}
    # A text can be stale only if it holds one of these.
    clues = names | {*map(path_word, context.gone_paths), *map(basename, folders)}
    clues |= {name for path, lost in context.affected.items() for name in lost or [module_word(path)]}
    judge = _Judge(context, {Needle(word).run for word in clues})
    paths = context.search.files(*names, *needles, *map(glob_needle, folders))
    return [stale for path in paths for stale in judge.file(path)]


class _Judge:
    def __init__(self, context: Context, clues: set[bytes]) -> None:
        self.context, self.clues = context, clues
        self.base, self.target = context.base, context.target
        self.members = {lost.name: lost for lost in context.lost_members}
        self.lost_names = {name for names in context.affected.values() for name in names or ()}
        self.gone = set(context.gone_paths)
        self.gone_files = {basename(path): path for path in self.gone if "." in basename(path)}
        self.gone_files.pop("__init__.py", None)
        self.renamed = {pair.base.name: pair for pair in context.renamed if _is_distinctive(pair.base.name)}

    def file(self, path: str) -> Iterator[Stale]:
        text, program = self.context.search.text(path), self.target.program
        if program.is_python(path) and "patch.multiple" not in text and not any(self._stale(rough_strings(path, text))):
            return
        is_understood = program.holds_python(path) and not program.module(path).source.is_blank
        yield from self._stale(strings(program.module(path)) if is_understood else plain_lines(path, text))

    def _has_clue(self, text: str) -> bool:
        return not self.clues.isdisjoint(words_in(text.encode(errors="replace")))

    def _stale(self, texts: Iterable[Text]) -> Iterator[Stale]:
        for source in texts:
            if self._has_clue(source.text):
                found = (Stale(source, word, fate) for word, fate in self._fates(source) if fate)
                if first := next(found, None):
                    yield first

    def _fates(self, source: Text) -> Iterator[tuple[str, str]]:
        """Each mention in a line, with what became of it; nothing if it still leads where it did."""
        text, path = source.text, source.at.path
        for name in re.findall(r"(?<=\.)\w+", " ".join(_FIELD.findall(text))):
            yield (str(lost), lost.fate) if (lost := self.members.get(name)) else ("", "")
        for file, name in _NODE_ID.findall(text):
            yield f"{file}::{name}", "is no longer there" * (name in (self.context.affected.get(normpath(file)) or ()))
        for pattern in _GLOB.findall(text) if "*" in text else ():
            yield pattern, self._glob(pattern)
        for module, names in _FROM_IMPORT.findall(text):
            for word in (f"{module}.{name.split()[0]}" for name in names.split(",") if name.strip()):
                yield word, self._dotted(word, path, is_name=True)
        for match in WORD.finditer(text):
            if self._has_clue(word := match[1]):
                is_name = source.is_name or bool(_RUNS.search(text, max(0, match.start() - 20), match.start()))
                yield word, self._dotted(word, path, is_name) or self._path(word, source) or self._bare(word, source)

    def _dotted(self, word: str, path: str, is_name: bool) -> str:
        top = re.split("[.:]", word)[0]
        if not is_dotted(word, is_name) or (top and self.base.layout.find(top, path) is None):
            return ""
        before, after = follow(self.base.program, word, path), follow(self.target.program, word, path)
        if before.binding.is_broken:  # it may be the end of a path whose start is computed
            return "may be no longer there" * (not top and word.rpartition(".")[2] in self.lost_names)
        if not self.context.names.same(before.binding, after.binding):
            if new := self.context.names.forward.get(before.binding):
                return f"is now {self.target.layout.name(new.path)}.{new.name}"
            home = self.context.file_moves.moved.get(before.binding.path) if before.binding.kind == "module" else None
            return f"is now {self.target.layout.name(home)}" if home else "is no longer there"
        lost = self.members.get(before.rest[0]) if before.rest else None
        for holder in (class_of(unit) for unit in self.target.program.units(after.binding) if unit.kind == "class"):
            if lost and lost.new_class in self.target.classes.lineage(holder):
                return "" if self.target.classes.has(holder, lost.name) else f"names {lost}, which {lost.fate}"
        return ""

    def _path(self, word: str, source: Text) -> str:
        word, path = word.partition(":")[0], source.at.path
        beside = normpath(join(dirname(path), word))
        if ("/" not in word and "." not in word) or beside in self.target.snapshot.entries:
            return ""
        old = next((each for each in (normpath(word), beside) if each in self.gone), "")
        if not old and word in self.gone_files and not source.is_prose:  # the last part of a path that is joined
            folder = re.escape(basename(dirname(self.gone_files[word])))
            is_kept = basename(self.context.file_moves.moved.get(self.gone_files[word], "")) == word
            is_joined = re.search(rf"""["']{folder}["']\W+{re.escape(word)}""", self.context.search.text(path))
            is_alone = not is_kept and not any(each.endswith(f"/{word}") for each in self.target.snapshot.entries)
            old = self.gone_files[word] if is_joined or is_alone else ""
        new = moved_path(self.context.names, word, path) or self.context.file_moves.moved.get(old)
        return f"is now {new}" if new else "is no longer there" * bool(old)

    def _glob(self, pattern: str) -> str:
        pattern = pattern.removeprefix("./").lstrip("/")
        for old, new in self.context.file_moves.moved.items():
            if fnmatch(old, pattern) and not fnmatch(new, pattern):
                return f"no longer matches {new}, which was {old}"
        return ""

    def _bare(self, word: str, source: Text) -> str:
        """A renamed definition's old name, where it is too particular to be there by chance."""
        is_python = source.at.path.endswith(".py")
        name = word if is_python else re.split("[.:]", word)[-1]
        pair = None if word.startswith("self.") else self.renamed.get(name)
        if pair is None or source.is_prose or (is_python and source.text != word and ">>>" not in source.text):
            return ""
        return (
            ""
            if any(each.short_name == name for each in self.context.names.stand_ins)
            else f"is now {pair.target.name}"
        )


def _is_distinctive(name: str) -> bool:
    return len(name) > 5 and bool(re.search(r"[a-z]_[a-z]|[a-z][A-Z]|^_|^[A-Z][a-z]", name))
