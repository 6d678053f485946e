"""The untouched files that a change may reach."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import dirname

from mrverify.check.change import Change
from mrverify.check.compare.file_moves import folders_of
from mrverify.check.match.files import stem
from mrverify.model.bindings import Binding
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.source import import_statements
from mrverify.vcs.snapshot import Needle

# For a module, the names that no longer give the same thing through it. None stands for the module itself.
Affected = dict[str, set[str] | None]
_USES_ALL = re.compile(rb"import\s*\*|attr\(|vars\(|dir\(|getmembers|__dict__|reload\(|__file__|import .* as ")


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
    """Untouched modules, each with its imports that lead to an affected module or to one that passes its names on."""
    found: dict[Module, list[Import]] = {}
    seen = set(affected)
    while affected:
        change.search.prepare(change.search.module_needle(path) for path in affected)
        onward: Affected = {}
        stems = {stem(path) for path in affected}
        above = {folder for path in affected for folder in folders_of(stem(path))}
        candidates = {each: names for path, names in affected.items() for each in _importers(change, path, names)}
        for path, names in sorted(candidates.items()):
            module = change.target.program.outline(path, import_statements)
            may_lead = (_leads_to(change, module, record, stems, above) for record in module.imports.values())
            if module.source.is_blank or any(may_lead):
                found.setdefault(module := change.target.program.module(path), [])
            for record in module.imports.values():
                if _leads_to(change, module, record, stems, above):
                    found.setdefault(module, []).append(record)
                    is_passed_on = not record.name or (
                        record.alias.asname and change.base.program.imported(module, record).binding.kind == "module"
                    )
                    if is_passed_on and record.timing != "lazy" and path not in seen:
                        seen.add(path)
                        onward[path] = names if len(affected) == 1 else None
        affected = onward
    for path in _in_new_packages(change):  # they can no longer import one another by bare name
        module = change.target.program.module(path)
        found[module] = list(module.imports.values())
    return found


def _leads_to(change: Change, module: Module, record: Import, stems: set[str], above: set[str]) -> bool:
    for side in (change.base, change.target):
        origin = side.program.origin(module, record)
        reached = [stem(origin.path), f"{stem(origin.path)}/{record.attribute}"] if origin.path else []
        if not record.attribute and not record.alias.asname and reached:  # `import a.b` binds all of `a`
            reached.append(stem(side.layout.find(record.name, module.path) or ""))
        if not stems.isdisjoint(reached) or not above.isdisjoint(reached[bool(record.attribute) :]):
            return True
    return False


def _importers(change: Change, path: str, names: set[str] | None) -> Iterator[str]:
    """Yield the files that were not compared, and that may import a module and use one of these names."""
    candidates = change.search.files(change.search.module_needle(path))
    is_still_there = dirname(path) in change.target.layout.folders
    inside = _inside(change, dirname(path), deep=True) if path.endswith("__init__.py") and is_still_there else []
    # `from . import name` does not spell the package.
    relative = {each for each in inside if re.search(r"from\s+\.+\s*import", change.search.text(each))}
    for candidate in {*candidates, *relative}:
        if candidate not in change.target.modules and change.target.program.holds_python(candidate):
            data = change.target.snapshot.read(candidate)
            if names is None or _USES_ALL.search(data) or any(Needle(name).run in data for name in names):
                yield candidate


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
