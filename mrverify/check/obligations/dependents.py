"""The untouched files that a change may reach."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from posixpath import dirname

from mrverify import progress
from mrverify.check.change import Change
from mrverify.check.compare.file_moves import folders_of
from mrverify.check.match.files import stem
from mrverify.model.bindings import Binding
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.passages import Passage, code_and_strings, paths_in
from mrverify.model.program import Program
from mrverify.model.source import import_statements
from mrverify.model.syntax import is_dunder
from mrverify.model.use import Use, may_use
from mrverify.vcs.snapshot import Needle

# For a module, the names that no longer give the same thing through it. None stands for the module itself.
Affected = dict[str, set[str] | None]
_STAR = re.compile(rb"import\s*\*")
_RENAMES = re.compile(rb"import .* as ")
_READS_ALL = (b"attr(", b"vars(", b"dir(", b"getmembers", b"__dict__", b"reload(", b"__file__")


def module_word(path: str) -> str:
    """The word without which no file can import this module."""
    return Binding("module", path).short_name


def affected_modules(change: Change) -> Affected:
    base, target = change.base, change.target
    affected: Affected = {}
    for path, old in base.modules.items():
        namesake = change.file_moves.namesake(path)
        if namesake is None or stem(namesake) != stem(path):  # Under another root, scripts may not find it.
            affected[path] = None
            continue
        new = target.program.module(namesake) if namesake in target.layout.files else None
        names = base.program.star_names(old) ^ (target.program.star_names(new) if new else set())
        for name in base.program.names(old) | (target.program.names(new) if new else set()):
            before = base.program.attribute(Binding("module", path), name)
            after = target.program.attribute(Binding("module", namesake), name)
            is_same = change.names.same(before.binding, after.binding) and before.typing_only == after.typing_only
            if (before.binding.kind not in ("missing", "opaque") and not is_same) or (
                after.via and name in old.rebound
            ):
                names.add(name)
        if path.endswith("__init__.py") and new:  # submodules that it no longer loads
            kept = {each for record in new.eager_imports for each in target.program.loads(new, record)}
            dropped = {each for record in old.eager_imports for each in base.program.loads(old, record)} - kept
            names |= {module_word(each) for each in dropped if each in target.layout.files}
        if names or any(lines for each, lines in change.file_moves.successors[path].items() if each != namesake):
            affected[path] = names
    for path in target.modules.keys() - base.modules.keys():
        name = target.layout.name(path)
        hides_another = "." not in name or base.layout.find(name) not in (None, *base.modules)
        if hides_another or not target.program.packages_above(path):
            affected[path] = None
    return affected


def find_dependents(change: Change, affected: Affected) -> dict[Module, list[Import]]:
    """Return the untouched modules that may use what changed, each with the imports through which it would."""
    found: dict[Module, list[Import]] = {}
    names = None if None in affected.values() else {name for each in affected.values() for name in each or ()}
    seen, aliases = set(affected), dict[str, set[str]]()
    while affected or aliases:
        change.search.prepare(change.search.module_needle(path) for path in (*affected, *aliases))
        starred: Affected = {}
        renamed: dict[str, set[str]] = {}
        for module, record, passed in (*_of_modules(change, affected), *_of_aliases(change, aliases, names)):
            records = [] if change.target.program.is_outline(module) else found.setdefault(module, [])
            records += [record] if record and record not in records else []
            if record is None or record.timing == "lazy" or module.path in seen:
                continue
            if not record.name and not passed:
                starred[module.path] = names
            elif not record.name:
                renamed.setdefault(module.path, set()).update(passed)
            elif record.alias.asname and change.base.program.imported(module, record).binding.kind == "module":
                renamed.setdefault(module.path, set()).add(record.name)
        affected, aliases = starred, renamed
        seen.update(affected, aliases)
    for path in _in_new_packages(change):  # they can no longer import one another by bare name
        module = change.target.program.module(path)
        found[module] = list(module.imports.values())
    return found


def _of_modules(change: Change, affected: Affected) -> Iterator[tuple[Module, Import | None, set[str]]]:
    """Yield the imports of these modules. A file that spells none of their names matters only if it takes them all."""
    stems, above = _stems(affected)
    candidates: dict[str, bool] = {}
    for path, names in affected.items():
        for each, spells_a_name in _importers(change, path, names):
            candidates[each] = candidates.get(each, False) or spells_a_name
    for done, (path, spells_a_name) in enumerate(sorted(candidates.items())):
        progress.advance("reading importers", done, len(candidates))
        is_wanted = partial(_leads_to if spells_a_name else _takes_a_module, change, stems, above)
        yield from ((module, record, set()) for module, record in _imports(change, path, is_wanted, spells_a_name))


def _of_aliases(
    change: Change, aliases: Mapping[str, set[str]], names: set[str] | None
) -> Iterator[tuple[Module, Import | None, set[str]]]:
    """Yield the imports that may reach an affected module under the name that another module has given it."""
    for holder, words in aliases.items():
        runs = {Needle(word).run for word in words}
        is_wanted = partial(_takes_an_alias, change, holder, words)
        for path, spells_a_name in sorted(_importers(change, holder, names)):
            snapshot = change.target.snapshot
            if b"" in runs or snapshot.words_among(path, runs) or _STAR.search(snapshot.read(path)):
                yield from (
                    (module, record, words) for module, record in _imports(change, path, is_wanted, spells_a_name)
                )


def _imports(
    change: Change, path: str, is_wanted: Callable[[Module, Import], bool], spells_a_name: bool
) -> Iterator[tuple[Module, Import | None]]:
    """Yield a module with None and then with each wanted import, if it has one or does not parse.

    Where a module can only pass on what it imports, its outline stands in for it.
    """
    outline = change.target.program.outline(path, import_statements)
    wanted = [record for record in outline.imports.values() if is_wanted(outline, record)]
    if (
        wanted
        and not spells_a_name
        and change.target.program.is_outline(outline)
        and not _is_used_whole(change, outline, wanted)
    ):
        yield from ((outline, record) for record in wanted)
    elif outline.source.is_blank or wanted:
        module = change.target.program.module(path)
        yield module, None
        yield from ((module, record) for record in module.imports.values() if is_wanted(module, record))


def _is_used_whole(change: Change, outline: Module, records: list[Import]) -> bool:
    """Return whether some imports may be used for more than to reach one member of a module by its name."""
    data, program = change.target.snapshot.read(outline.path), change.target.program
    if not all(record.name.isascii() and record.name for record in records) or not Passage(data).spells_names_plainly:
        return True
    code = code_and_strings(data)[0]
    for record in records:
        start = program.imported(outline, record).binding
        uses = Counter(paths_in(code, record.name)) - Counter(paths_in(import_statements(code), record.name))
        if any(_may_end_at_a_module(program, start, path) for path in uses):
            return True
    return False


def _may_end_at_a_module(program: Program, binding: Binding, attributes: Iterable[str]) -> bool:
    for name in attributes:
        if binding.kind != "module" or is_dunder(name):
            break
        binding = program.attribute(binding, name).binding
    return binding.kind not in ("definition", "external")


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


def _takes_an_alias(change: Change, holder: str, aliases: set[str], module: Module, record: Import) -> bool:
    if not _leads_to(change, *_stems([holder]), module, record):
        return False
    data = change.target.snapshot.read(module.path)
    is_taken = record.attribute == "*" or record.attribute in aliases
    return is_taken or any(may_use(data, word, Use.ATTRIBUTE | Use.STRING) for word in aliases)


def _leads_to(change: Change, stems: set[str], above: set[str], module: Module, record: Import) -> bool:
    for side in (change.base, change.target):
        origin = side.program.origin(module, record)
        reached = [stem(origin.path), f"{stem(origin.path)}/{record.attribute}"] if origin.path else []
        if not record.attribute and not record.alias.asname and reached:  # `import a.b` binds all of `a`
            reached.append(stem(side.layout.find(record.name, module.path) or ""))
        if not stems.isdisjoint(reached) or not above.isdisjoint(reached[bool(record.attribute) :]):
            return True
    return False


def _importers(change: Change, path: str, names: set[str] | None) -> Iterator[tuple[str, bool]]:
    """Yield the files that were not compared and may use a module's names, each with whether it spells one."""
    candidates = change.search.files(change.search.module_needle(path))
    is_still_there = dirname(path) in change.target.layout.folders
    inside = _inside(change, dirname(path), deep=True) if path.endswith("__init__.py") and is_still_there else []
    # `from . import name` does not spell the package.
    relative = {each for each in inside if re.search(rb"from\s+\.+\s*import", change.target.snapshot.read(each))}
    runs = {Needle(name).run for name in names or ()}
    for candidate in {*candidates, *relative}:
        if candidate not in change.target.modules and change.target.program.holds_python(candidate):
            snapshot = change.target.snapshot
            holds_a_name = names is None or b"" in runs or bool(snapshot.words_among(candidate, runs))
            if holds_a_name or _may_use_all(snapshot.read(candidate)):
                yield candidate, holds_a_name


@lru_cache(maxsize=2048)
def _may_use_all(data: bytes) -> bool:
    return any(word in data for word in _READS_ALL) or bool(_STAR.search(data) or _RENAMES.search(data))


def _inside(change: Change, folder: str, deep: bool) -> list[str]:
    files = change.target.layout.files
    inside = [path for path in files if (path.startswith(f"{folder}/") if deep else dirname(path) == folder)]
    inside = sorted(path for path in inside if change.is_untouched(path) and not change.search.is_vendored(path))
    change.target.snapshot.preload(inside)
    return inside


def _in_new_packages(change: Change) -> Iterator[str]:
    for folder in (dirname(path) for path in change.target.modules if path.endswith("/__init__.py")):
        if folder in change.base.layout.folders and not change.base.layout.is_package(folder):
            yield from _inside(change, folder, deep=False)
