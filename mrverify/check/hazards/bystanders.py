"""The untouched files that a change may reach."""

from __future__ import annotations

import re
from posixpath import dirname

from mrverify.check.change import Change
from mrverify.model.bindings import Binding
from mrverify.model.module import Module

# For a module, the names that no longer give the same thing through it. None stands for the module itself.
Affected = dict[str, set[str] | None]


def module_word(path: str) -> str:
    """The word without which no file can import this module."""
    return Binding("module", path).short_name


def affected_modules(change: Change) -> Affected:
    base, target = change.base, change.target
    affected: Affected = {}
    for path, old in base.modules.items():
        namesake = change.homes.namesake(path)
        if namesake is None:
            affected[path] = None
            continue
        new = target.program.module(namesake) if namesake in target.layout.files else None
        names = base.program.star_names(old) ^ (target.program.star_names(new) if new else set())
        for name in base.program.names(old) | (target.program.names(new) if new else set()):
            before = base.program.attribute(Binding("module", path), name)
            after = target.program.attribute(Binding("module", namesake), name)
            is_same = change.names.same(before.binding, after.binding) and before.typing_only == after.typing_only
            if not before.binding.is_broken and not is_same:
                names.add(name)
        if names:
            affected[path] = names
    for path in target.modules.keys() - base.modules.keys():
        name = target.layout.name(path)
        hides_another = "." not in name or base.layout.find(name) not in (None, *base.modules)
        if hides_another or not target.program.packages_above(path):
            affected[path] = None
    return affected


def find_bystanders(change: Change, affected: Affected) -> list[Module]:
    """Those that may import an affected module, or one that passes its names on."""
    found: dict[str, Module] = {}
    seen = set(affected)
    while affected:
        change.search.prepare(map(module_word, affected))
        onward: Affected = {}
        for path, names in affected.items():
            for module in _importers(change, path, names, found):
                found[module.path] = module
                if module.path not in seen and _passes_on(change, module, path):
                    seen.add(module.path)
                    onward[module.path] = names
        affected = onward
    new_packages = {dirname(path) for path in change.target.modules if path.endswith("/__init__.py")}
    new_packages = {folder for folder in new_packages if not change.base.layout.is_package(folder)}
    if new_packages:  # their files can no longer import one another by bare name
        inside = [path for path in change.target.layout.files if dirname(path) in new_packages]
        change.target.snapshot.preload(inside)
        found |= {path: change.target.program.module(path) for path in inside if path not in change.target.paths}
    return [module for _, module in sorted(found.items()) if not module.source.error]


def _importers(change: Change, path: str, names: set[str] | None, known: dict[str, Module]) -> list[Module]:
    folder, word = dirname(path.removesuffix("/__init__.py")), module_word(path)
    parent = re.escape(folder.rpartition("/")[2])
    is_top = folder in change.target.layout.roots
    reaches = re.compile(rf"\b{parent}(?:\.{re.escape(word)}\b|\s+(?:import|as)\b)")
    uses = re.compile(r"import\s*\*|\b(?:" + "|".join(map(re.escape, sorted(names or [word]))) + r")\b")
    candidates = change.search.files(word)
    if path.endswith("__init__.py"):  # `from . import name` does not spell the package
        inside = [each for each in change.target.layout.files if each.startswith(dirname(path) + "/")]
        change.target.snapshot.preload(inside)
        candidates = sorted({*candidates, *(each for each in inside if not change.search.is_vendored(each))})
    found = []
    for candidate in candidates:
        if change.target.program.is_python(candidate) and change.is_untouched(candidate):
            text = change.search.text(candidate)
            may_reach = is_top or candidate.startswith(folder + "/") or reaches.search(text)
            is_inside = names is None and candidate.startswith(path.removesuffix("__init__.py"))
            if may_reach and (candidate in known or is_inside or uses.search(text) or not uses.pattern.isascii()):
                found.append(change.target.program.module(candidate))
    return found


def _passes_on(change: Change, module: Module, path: str) -> bool:
    for record in module.eager_imports:
        is_reexport = not record.name or (record.alias.asname and module.path.endswith("__init__.py"))
        if is_reexport and path in change.base.program.loads(module, record):
            return True
    return False
