"""Dotted paths, file paths and names in strings and in other files, which led somewhere and no longer do."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.compare.strings import WORD, is_dotted
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context, glob_needle, path_word
from mrverify.check.obligations.unobserved.paths import GLOB, Paths
from mrverify.check.obligations.unobserved.quoted_imports import QuotedImports
from mrverify.check.obligations.unobserved.texts import Text, plain_lines, rough_strings, strings
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model.bindings import Binding
from mrverify.model.dotted import follow
from mrverify.model.passages import words_of
from mrverify.model.source import string_literals
from mrverify.model.syntax import is_dunder
from mrverify.vcs.snapshot import Needle
from mrverify.vcs.words import FEW_WORDS, words_in

_RUNS = re.compile(r"(?:\s-m|\bimport)[\s\"',]+$")
_RUNS_A_MODULE = re.compile(r"(?:^|[\s\"'])-m[\s\"',]+$")
_NAMES_MODULE = re.compile(r"(?:(?:\b(?:auto|current)?module::|\s-m|\bfrom)\s+|:mod:`~?)$")
_LEADS = ("-m", "import", "from", "module::", ":mod:")  # Those two are slow, and match only after one of these.
_SETS_MODULE = re.compile(r"\s*\.\.\s+(?:py:)?(?:auto|current)?module::\s+([\w.]+)")
_IN_MODULE = re.compile(
    r"(?:\bauto(?:class|function|exception|data|method|attribute)::\s+|:(?:class|func|exc|meth):`~?)$"
)
# This finds the fields of a template or a format string, and not those of a workflow, a shell or a Helm chart.
_FIELD = re.compile(r"(?<![${])(?:\{[{%](?!-?\s*\.)[^{}]*\}|\{[\w.\[\]]+[}!:])")
_NODE_ID = re.compile(r"([\w./-]+\.py)::(\w+)")
_PATCHES = re.compile(r"""(?:patch|setattr)\(\s*\\?["']$""")
_ACCESS = re.compile(r"""(setattr|patch\.object|getattr|hasattr|delattr)\(\s*([\w.]+)\s*,\s*\\?["'](\w+)""")
_ASSIGNS = re.compile(r"\s*=[^=]")


class Stale(NamedTuple):
    source: Text
    word: str
    fate: str
    is_harmless: bool = False


@once
def stale_mentions(context: Context) -> list[Stale]:
    folders = {folder for path in context.gone_paths for folder in folders_of(path)}
    names = {lost.name for lost in context.members.lost} | {pair.base.name for pair in context.verified.renames}
    holders = [*context.affected, *filter(context.base.layout.files.__contains__, context.references.shifted_slots)]
    needles = {*map(context.search.module_needle, holders), *map(context.path_needle, context.gone_paths)}
    # A text can be stale only if it holds one of these.
    clues = names | {*map(path_word, context.gone_paths), *map(basename, folders)}
    clues |= {module_word(path) for path, lost in context.affected.items() if not lost}
    clues = clues.union(*context.lost_names.values())
    clues |= {name for holder in holders for name in context.references.shifted_slots.get(holder, ())}
    judge = _Judge(context, {Needle(word).run for word in clues})
    paths = context.search.files(*names, *needles, *map(glob_needle, folders))
    return [stale for path in paths for stale in judge.file(path)]


class _Judge:
    def __init__(self, context: Context, clues: set[bytes]) -> None:
        self.context, self.clues, self.paths = context, clues, Paths(context)
        self.base, self.target, self.words = context.base, context.target, {each.decode() for each in clues}
        self.members = {lost.name: lost for lost in context.members.lost}
        self.lost_names = set[str]().union(*context.lost_names.values())
        self.renamed = {pair.base.name: pair for pair in context.verified.renames if _is_distinctive(pair.base.name)}
        self.gone_names = set(map(basename, context.gone_paths))
        self._is_clue, self._may_be_stale_word = cache(self._has_clue), cache(self._means_something_gone)
        self._fates: dict[tuple[str, str, bool, bool], str] = {}

    def file(self, path: str) -> Iterator[Stale]:
        text, program = self.context.search.text(path), self.target.program
        if program.is_python(path) and "patch.multiple" not in text and not self._may_be_stale(path, text):
            return
        if clues := self._clues_in(text):
            is_understood = program.holds_python(path) and not program.module(path).source.is_blank
            yield from self._stale(
                strings(program.module(path), clues) if is_understood else plain_lines(path, text, clues)
            )

    def _may_be_stale(self, path: str, text: str) -> bool:
        """Return whether the strings of some code are worth a parse."""
        literals = string_literals(text)
        joined = " ".join(literals).replace("\\n", " ")
        if not self._has_clue(joined) or not (clues := self._clues_in(joined)):
            return False
        if any(name in joined for name in self.gone_names):
            if not self.gone_names.isdisjoint(basename(each.text) for each in rough_strings(path, literals)):
                return True
        return any(self._stale(rough_strings(path, literals, clues)))

    def _clues_in(self, text: str) -> set[str]:
        if len(self.words) > FEW_WORDS:
            return self.words & words_of(text.encode(errors="replace"))
        return {word for word in self.words if word and word in text}

    def _has_clue(self, text: str) -> bool:
        return not self.clues.isdisjoint(words_in(text.encode(errors="replace")))

    def _stale(self, texts: Iterable[Text]) -> Iterator[Stale]:
        """Yield the first stale mention of each line."""
        imports, current = QuotedImports(), ""
        for source in texts:
            imported = imports.read(source.text)
            if "module::" in source.text and (directive := _SETS_MODULE.match(source.text)):
                current = directive[1]
            if self._has_clue(source.joined or source.text) or any(map(self._has_clue, imported)):
                found = chain(self._of_line(source, imported), self._of_words(source, imports, current))
                yield from islice((stale for stale in found if stale.fate), 1)

    def _of_line(self, source: Text, imported: list[str]) -> Iterator[Stale]:
        text, path = source.text, source.at.path
        may_hold_fields = self.members and "{" in text and source.kind != "foreign"
        for name in re.findall(r"(?<=\.)\w+", " ".join(_FIELD.findall(text))) if may_hold_fields else ():
            if lost := self.members.get(name):
                yield Stale(source, str(lost), lost.fate)
        for file, name in _NODE_ID.findall(text) if ".py::" in text else ():
            if name in (self.context.affected.get(normpath(file)) or ()):
                yield Stale(source, f"{file}::{name}", "is no longer there")
        for pattern in GLOB.findall(text) if "*" in text else ():
            yield Stale(source, pattern, *self.paths.lost_by(pattern, source))
        yield from (Stale(source, word, self._dotted(word, path, is_name=True)) for word in imported)
        if source.joined:
            yield Stale(source, source.joined, self.paths.fate(source.joined, source, ""))

    def _of_words(self, source: Text, imports: QuotedImports, current: str) -> Iterator[Stale]:
        """`current` is the module in which Sphinx looks a name up."""
        text, path = source.text, source.at.path
        beside = f"{path[: path.rfind('/') + 1]}_"
        for function, owner, name in _ACCESS.findall(text) if "attr(" in text or "object(" in text else ():
            word = imports.in_full(f"{owner}.{name}") or f"{owner}.{name}"
            yield Stale(source, word, self._dotted(word, path, True, function not in ("getattr", "hasattr")))
        for match in WORD.finditer(text):
            if not self._is_clue(word := match[1]):
                continue
            if not (current or self._may_be_stale_word(word, beside) or imports.in_full(word)):
                continue
            before = text[max(0, match.start() - 200) : match.start()]
            has_lead = any(map(before.__contains__, _LEADS))
            if source.is_prose and word.isidentifier() and not (has_lead or current or source.is_name):
                continue
            is_patch = bool(
                _ASSIGNS.match(text, match.end()) or (before.endswith(("'", '"')) and _PATCHES.search(before))
            )
            if full := imports.in_full(word) or (current and _IN_MODULE.search(before) and f"{current}.{word}"):
                yield Stale(source, full, self._dotted(full, path, True, is_patch))
            if has_lead and _NAMES_MODULE.search(before):
                yield Stale(source, word, self._module(word, path))
            if has_lead and _RUNS_A_MODULE.search(before):
                yield Stale(source, word, self._unrunnable(word, path))
            is_name = source.is_name or (has_lead and bool(_RUNS.search(before)))
            yield Stale(source, word, self._dotted(word, path, is_name, is_patch))
            if source.joined is None and not text.startswith("*", match.end()):
                yield Stale(source, word, self.paths.fate(word, source, before))
            yield Stale(source, word, self._bare(word, source, before, text[match.end() : match.end() + 20]))

    def _means_something_gone(self, word: str, beside: str) -> bool:
        """Return whether any text around a word could make it stale, in the files beside a path."""
        if self.paths.may_be_gone(word) or word.rpartition(".")[2].rpartition(":")[2] in self.renamed:
            return True
        fate = self._dotted(word, beside, is_name=True, is_patch=True) or self._module(word, beside)
        return bool(fate or self._unrunnable(word, beside))

    def _unrunnable(self, word: str, path: str) -> str:
        """Return why `python -m` no longer runs a module that is still found."""
        old, new = (side.layout.find(word, path) or "" for side in (self.base, self.target))
        old = old or (new and self.context.file_moves.in_base(new))
        is_package = old in self.base.modules and not old.endswith("/__init__.py") and new.endswith("/__init__.py")
        is_lost = is_package and not self.target.layout.submodule(new, "__main__")
        return "is now a package, and has no __main__.py" * is_lost

    def _module(self, word: str, path: str) -> str:
        """Return what became of a module that must be one, though its package may have a function of its name."""
        old = self.base.layout.find(word, path) if is_dotted(word, True) and word[0] != "." else None
        if old is None or self.target.layout.find(word, path):
            return ""
        return self._went(Binding("module", old)) or "is no longer there"

    def _dotted(self, word: str, path: str, is_name: bool, is_patch: bool = False) -> str:
        if (key := (word, path.rpartition("/")[0], is_name, is_patch)) not in self._fates:
            self._fates[key] = self._follow(word, path, is_name, is_patch)
        return self._fates[key]

    def _follow(self, word: str, path: str, is_name: bool, is_patch: bool) -> str:
        top = word.partition(".")[0].partition(":")[0]
        if top and is_dotted(word, is_name) and (fate := self._half_followed(word, path)):
            return fate
        if not is_dotted(word, is_name) or (top and self.base.layout.find(top, path) is None):
            return ""
        package = "" if top else self.context.file_moves.in_base(join(dirname(path), "__init__.py"))
        before, after = follow(self.base.program, word, package or path), follow(self.target.program, word, path)
        was, now = before.binding, after.binding
        if was.is_broken:  # it may be the end of a path whose start is computed
            return "may be no longer there" * (not top and word.rpartition(".")[2] in self.lost_names)
        if was.kind == "opaque" and "." in was.name and self.context.file_moves.namesake(was.path):
            return ""  # The base did not show this name either, so the text may have followed the change.
        if not self.context.names.same(was, now):
            if now.is_broken or self.target.layout.find(top, path) is None or now.kind == "opaque":
                return self._went(was) or ("may be no longer there" if now.kind == "opaque" else "is no longer there")
            is_edit = was.kind == "opaque" or (was.kind == "definition" and not self._is_defined(was))
            return self._went(was) or ("" if is_edit else f"was {was}, and is now {now}")
        if after.typing_only and not before.typing_only:
            return "is now there only for type checkers"
        if (
            is_patch
            and not before.rest
            and before.slot[1] in self.context.references.shifted_slots.get(before.slot[0], ())
        ):
            return "is assigned here, and code that read it from there no longer does, or now does"
        lost = self.members.get(before.rest[0]) if before.rest else None
        for holder in (class_of(unit) for unit in self.target.program.units(now) if unit.kind == "class"):
            if lost and lost.new_class in self.target.classes.lineage(holder):
                return "" if self.target.classes.has(holder, lost.name) else f"names {lost}, which {lost.fate}"
        return ""

    def _half_followed(self, word: str, path: str) -> str:
        """Return the fate of a name that a module lost, in a path that has followed the module to its new name."""
        owner, _, name = word.replace(":", ".").rpartition(".")
        if name not in self.lost_names or not owner or self.base.layout.find(owner, path):
            return ""
        now = self.target.layout.find(owner, path)
        is_lost = now and name in self.context.lost_names.get(self.context.file_moves.in_base(now), ())
        return "is no longer there" if is_lost and follow(self.target.program, word, path).binding.is_broken else ""

    def _is_defined(self, binding: Binding) -> bool:
        return self.target.program.is_python(binding.path) and bool(self.target.program.units(binding))

    def _went(self, old: Binding) -> str:
        if new := self.context.names.forward.get(old):
            return f"is now {self.target.layout.name(new.path)}.{new.name}"
        home = self.context.file_moves.moved.get(old.path) if old.kind == "module" else None
        return f"is now {self.target.layout.name(home)}" if home else ""

    def _bare(self, word: str, source: Text, before: str, after: str) -> str:
        """Return the fate of a renamed definition's old name, where that is too particular to be there by chance."""
        name = word if source.kind == "python" else word.rpartition(".")[2].rpartition(":")[2]
        pair = None if word.startswith("self.") or source.is_prose else self.renamed.get(name)
        if pair is None or any(each.short_name == name for each in self.context.names.stand_ins):
            return ""
        if source.kind == "python":
            is_meant = source.text == word or ">>>" in source.text
        else:
            is_meant = _may_mean(pair, word, source, before, after)
        return f"is now {pair.target.name}" * is_meant


def _may_mean(pair: Pair, word: str, source: Text, before: str, after: str) -> bool:
    """Return whether a word of a file that is not Python may stand for a definition, and is not that file's own."""
    is_quoted = before.endswith(("'", '"')) and after.startswith(before[-1])
    if source.kind == "foreign":  # An extension module reaches Python's names through strings.
        return is_quoted and not source.at.path.endswith((".patch", ".diff", ".lock"))
    if before.rstrip().endswith("${{"):
        return False
    is_qualified, is_key = word != pair.base.name or before.endswith("::"), bool(re.match(r"""["']?\s*[:=]""", after))
    if is_qualified or pair.base.name.startswith("test"):
        return True
    if pair.base.name.istitle() and "_" not in word:  # This is also a word of English.
        return is_quoted or after.startswith("(") or (before.rstrip().endswith((":", "=", "-")) and not after.strip())
    return not pair.base.parent or (source.kind == "settings" and not (is_key and pair.base.kind == "method"))


def _is_distinctive(name: str) -> bool:
    return len(name) > 5 and not is_dunder(name) and bool(re.search(r"[a-z]_[a-z]|[a-z][A-Z]|^_|^[A-Z][a-z]", name))
