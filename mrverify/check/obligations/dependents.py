"""The untouched files that a change may reach."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from functools import cache, lru_cache, partial
from posixpath import dirname
from typing import NamedTuple

from mrverify import progress
from mrverify.check.change import Change
from mrverify.check.compare.file_moves import folders_of
from mrverify.check.match.files import stem
from mrverify.check.obligations.affected import Affected, module_word, packages_that_load_less, rerouted_names
from mrverify.check.obligations.detours import Detours
from mrverify.model.bindings import Binding
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.passages import Passage, code_and_strings, paths_in
from mrverify.model.source import STAR_IMPORT, import_statements
from mrverify.model.syntax import is_dunder
from mrverify.model.use import Use, may_use
from mrverify.vcs.snapshot import Snapshot
from mrverify.vcs.words import longest_run

_Test = Callable[[Module, Import], bool]
_RENAMES = re.compile(rb"import .* as ")
_READS_ALL = (b"attr(", b"vars(", b"dir(", b"getmembers", b"__dict__", b"reload(", b"__file__")


class _Taking(NamedTuple):
    """The imports by which a file may reach a changed module, and the aliases of that module which they may give."""

    module: Module
    records: list[Import]
    aliases: Set[str]
    is_user: bool  # A file that can only pass on what it imports is none, and its outline stands in for it.


def find_dependents(change: Change, affected: Affected, dropped: Collection[str]) -> dict[Module, list[Import]]:
    """Return the untouched modules that may use what changed, each with the imports through which it would."""
    found: dict[Module, list[Import]] = {}
    names = None if None in affected.values() else {name for each in affected.values() for name in each or ()}
    affected = {path: set[str]() for path in packages_that_load_less(change, dropped)} | affected
    search, program = _Search(change, rerouted_names(change, affected, dropped)), change.base.program
    seen, aliases, followed = set(affected), dict[str, set[str]](), set[tuple[str, str]]()
    while affected or aliases:
        change.search.prepare(change.search.module_needle(path) for path in (*affected, *aliases))
        starred: Affected = {}
        renamed: set[tuple[str, str]] = set()
        for module, records, passed, is_user in (*search.of_modules(affected), *search.of_aliases(aliases, names)):
            if is_user:
                found[module] = list(dict.fromkeys([*found.get(module, ()), *records]))
            for record in (each for each in records if each.timing != "lazy"):
                if not record.name and not passed:
                    starred[module.path] = names
                elif not record.name:
                    renamed.update((module.path, each) for each in passed)
                elif record.alias.asname or record.name in passed:
                    if program.modules_among(program.imported(module, record).binding):
                        renamed.add((module.path, record.name))
        affected, aliases = {path: each for path, each in starred.items() if path not in seen}, {}
        for path, alias in sorted(renamed - followed):
            aliases.setdefault(path, set()).add(alias)
        seen.update(affected)
        followed |= renamed
    for path in _in_new_packages(change):  # they can no longer import one another by bare name
        module = change.target.program.module(path)
        found[module] = list(module.imports.values())
    return found


class _Search:
    def __init__(self, change: Change, rerouted: set[str]) -> None:
        self.change, self.program, self.snapshot = change, change.target.program, change.target.snapshot
        self._rerouted, self._rerouted_runs = rerouted, set(map(longest_run, rerouted)) - {b""}
        self._is_rerouted = cache(self._may_be_rerouted)

    def of_modules(self, affected: Affected) -> Iterator[_Taking]:
        """Yield the imports of these modules. A file that spells none of their names matters only if it takes one."""
        stems, above = _stems(affected)
        candidates: dict[str, bool] = {}
        words: dict[str, set[str]] = {}
        for path, names in affected.items():
            for each, spells_a_name in self._importers(path, names):
                candidates[each] = candidates.get(each, False) or spells_a_name
                words.setdefault(each, set()).add(module_word(path))
        for done, (path, spells_a_name) in enumerate(sorted(candidates.items())):
            progress.advance("reading importers", done, len(candidates))
            is_direct = partial(_leads_to if spells_a_name else _takes_a_module, self.change, stems, above)
            detours = Detours(self.change, stems, self.snapshot.read(path), words[path])
            is_wanted = partial(_either, is_direct, detours.start_at)
            yield from self._imports(path, is_wanted, spells_a_name, set())

    def of_aliases(self, aliases: Mapping[str, set[str]], names: set[str] | None) -> Iterator[_Taking]:
        """Yield the imports that may reach an affected module under the name that another module has given it."""
        for holder, words in aliases.items():
            runs = set(map(longest_run, words))
            is_wanted = partial(_takes_an_alias, self.change, _stems([holder]), frozenset(words))
            for path, spells_a_name in sorted(self._importers(holder, names, runs)):
                if b"" in runs or self.snapshot.words_among(path, runs) or STAR_IMPORT.search(self.snapshot.read(path)):
                    yield from self._imports(path, is_wanted, spells_a_name, words)

    def _importers(
        self, path: str, names: set[str] | None, aliases: Set[bytes] = frozenset()
    ) -> Iterator[tuple[str, bool]]:
        """Yield the files that were not compared and may use a module's names, each with whether it spells one."""
        change, snapshot = self.change, self.snapshot
        candidates = change.search.naming(path)
        is_still_there = dirname(path) in change.target.layout.folders
        inside = _inside(change, dirname(path), deep=True) if path.endswith("__init__.py") and is_still_there else []
        # `from . import name` does not spell the package.
        relative = {each for each in inside if re.search(rb"from\s+\.+\s*import", snapshot.read(each))}
        runs, word = set(map(longest_run, names or ())), longest_run(module_word(path))
        for candidate in relative.union(candidates).difference(change.target.modules):
            if self.program.holds_python(candidate):
                holds_a_name = names is None or b"" in runs or bool(snapshot.words_among(candidate, runs))
                data = snapshot.read(candidate)
                may_take = holds_a_name or _may_use_all(data) or snapshot.words_among(candidate, aliases)
                if may_take or self._is_rerouted(candidate) or _may_be_value(data, word):
                    yield candidate, holds_a_name

    def _may_be_rerouted(self, path: str) -> bool:
        held = self.snapshot.words_among(path, self._rerouted_runs)
        return any(may_use(self.snapshot.read(path), run.decode(), Use.ATTRIBUTE) for run in held)

    def _imports(self, path: str, is_wanted: _Test, spells_a_name: bool, aliases: Set[str]) -> Iterator[_Taking]:
        """Yield the wanted imports of a file, if it has one or does not parse."""
        outline = self.program.outline(path, import_statements)
        wanted = [record for record in outline.imports.values() if is_wanted(outline, record)]
        if outline.source.is_blank or (wanted and (spells_a_name or self._may_notice(outline, wanted))):
            module = self.program.module(path)
            yield _Taking(module, [each for each in module.imports.values() if is_wanted(module, each)], aliases, True)
        elif wanted:
            yield _Taking(outline, wanted, aliases, False)

    def _may_notice(self, outline: Module, records: list[Import]) -> bool:
        """Return whether some imports may be used for more than to reach a member that is where it was."""
        data = self.snapshot.read(outline.path)
        if not all(each.name.isascii() and each.name for each in records) or not Passage(data).spells_names_plainly:
            return True
        code = _code(data)
        for record in records:
            start = self.program.imported(outline, record).binding
            uses = Counter(paths_in(code, record.name)) - Counter(paths_in(import_statements(code), record.name))
            if not all(self._is_plain_member(start, path) for path in uses):
                return True
        return False

    def _is_plain_member(self, binding: Binding, attributes: Iterable[str]) -> bool:
        for name in attributes:
            if binding.kind != "module":
                break
            if is_dunder(name) or name in self._rerouted:
                return False
            binding = self.program.attribute(binding, name).binding
        return binding.kind in ("definition", "external") and not self.program.modules_among(binding)


def _may_be_value(data: bytes, word: bytes) -> bool:
    """Wherever code has a module's name that neither leads to a member nor heads a from-import, it may be a value."""
    search = re.compile(rb"%b\b(?<!\w%b)(?!\.\w| import\b)" % (word, word)).search
    return bool(search(data) and search(_code(data)))


@lru_cache(maxsize=256)
def _code(data: bytes) -> bytes:
    return code_and_strings(data)[0]


def _either(one: _Test, other: _Test, module: Module, record: Import) -> bool:
    return one(module, record) or other(module, record)


def _stems(paths: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the stems of some modules, and those of the packages above them."""
    stems = set(map(stem, paths))
    return stems, {folder for each in stems for folder in folders_of(each)}


def _takes_a_module(change: Change, stems: set[str], above: set[str], module: Module, record: Import) -> bool:
    """Return whether an import gives all the names of one of these modules, or the module, or a package above it."""
    if not _leads_to(change, stems, above, module, record):
        return False
    if record.attribute in ("", "*"):
        return True
    found = (side.program.imported(module, record).binding for side in (change.base, change.target))
    paths = (stem(each.path) for one in found for each in (one, *one.parts) if each.kind == "module")
    return any(path in stems or path in above for path in paths)


def _takes_an_alias(
    change: Change, holder: tuple[set[str], set[str]], aliases: frozenset[str], module: Module, record: Import
) -> bool:
    if not _leads_to(change, *holder, module, record):
        return False
    is_taken = record.attribute == "*" or record.attribute in aliases
    return is_taken or _may_reach_into(change.target.snapshot, module.path, aliases)


@lru_cache(maxsize=1)
def _may_reach_into(snapshot: Snapshot, path: str, aliases: frozenset[str]) -> bool:
    """Each import of a file asks this in turn."""
    held = snapshot.words_among(path, set(map(longest_run, aliases)) - {b""})
    spelled = (word for word in aliases if not word.isascii() or longest_run(word) in held)
    return any(may_use(snapshot.read(path), word, Use.ATTRIBUTE | Use.STRING) for word in spelled)


def _leads_to(change: Change, stems: set[str], above: set[str], module: Module, record: Import) -> bool:
    for side in (change.base, change.target):
        origin = side.program.origin(module, record)
        reached = [stem(origin.path), f"{stem(origin.path)}/{record.attribute}"] if origin.path else []
        if not record.attribute and not record.alias.asname and reached:  # `import a.b` binds all of `a`
            reached.append(stem(side.layout.find(record.name, module.path) or ""))
        if not stems.isdisjoint(reached) or not above.isdisjoint(reached[bool(record.attribute) :]):
            return True
    return False


@lru_cache(maxsize=2048)
def _may_use_all(data: bytes) -> bool:
    return any(word in data for word in _READS_ALL) or bool(STAR_IMPORT.search(data) or _RENAMES.search(data))


def _inside(change: Change, folder: str, deep: bool) -> list[str]:
    inside = [path for path in change.target.layout.files_under(folder) if deep or dirname(path) == folder]
    inside = [path for path in inside if change.is_untouched(path) and not change.search.is_vendored(path)]
    change.target.snapshot.preload(inside)
    return inside


def _in_new_packages(change: Change) -> Iterator[str]:
    for folder in (dirname(path) for path in change.target.modules if path.endswith("/__init__.py")):
        if folder in change.base.layout.folders and not change.base.layout.is_package(folder):
            yield from _inside(change, folder, deep=False)
