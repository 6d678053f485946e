"""The changed modules whose importers may notice the change, and the names by which they would."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from mrverify.check.change import Change
from mrverify.check.compare.meanings import from_same_libraries
from mrverify.check.match.files import stem
from mrverify.model.bindings import Binding
from mrverify.model.module import Module

# For a module, the names that no longer give the same thing through it. None stands for the module itself.
Affected = dict[str, set[str] | None]


def module_word(path: str) -> str:
    """The word without which no file can import this module."""
    return Binding("module", path).short_name


def lost_names(change: Change) -> dict[str, set[str]]:
    """Return, for each changed module that lives on, the names that no longer give the same through it."""
    moves = change.file_moves
    heirs = ((old, moves.namesake(path) or moves.in_target(path)) for path, old in change.base.modules.items())
    return {old.path: _lost_by(change, old, heir) for old, heir in heirs if heir}


def _lost_by(change: Change, old: Module, namesake: str) -> set[str]:
    base, target, path = change.base, change.target, old.path
    new = target.program.module(namesake) if namesake in target.layout.files else None
    names = base.program.star_names(old) ^ (target.program.star_names(new) if new else set())
    owners = Binding("module", path), Binding("module", namesake)
    alike = from_same_libraries(base, old, target, new) if new else set()
    settled = {name for name in alike if old.lone_imports[name].timing != "typing"}
    for name in (base.program.names(old) | (target.program.names(new) if new else set())) - settled - names:
        before, after = base.program.attribute(owners[0], name), target.program.attribute(owners[1], name)
        if before.binding.kind == "external" and before[::2] == after[::2] and not old.rebinds(name):
            continue
        is_same = change.names.same(before.binding, after.binding) and before.typing_only == after.typing_only
        if (before.binding.kind not in ("missing", "opaque") and not is_same) or (after.via and old.rebinds(name)):
            names.add(name)
    if path.endswith("__init__.py") and new:  # submodules that it no longer loads
        kept = {each for record in new.eager_imports for each in target.program.loads(new, record)}
        loaded = (each for record in old.eager_imports for each in base.program.loads(old, record))
        dropped = set(map(change.file_moves.namesake, loaded)) - kept
        names |= {module_word(each) for each in dropped if each and each in target.layout.files}
        if new.has_all and not old.has_all:  # and those that its star no longer gives
            names |= {*map(module_word, base.loading.direct(path))} & base.layout.submodule_names(path)
    return set(names)  # The first still has room for all the module's names.


def affected_modules(change: Change, lost: Mapping[str, set[str]]) -> Affected:
    base, target = change.base, change.target
    affected: Affected = {}
    for path in base.modules:
        namesake, successors = change.file_moves.namesake(path), change.file_moves.successors[path]
        if namesake is None or stem(namesake) != stem(path):  # Under another root, scripts may not find it.
            affected[path] = None
        elif lost[path] or namesake != path or any(lines for each, lines in successors.items() if each != namesake):
            affected[path] = lost[path]
    for path in target.modules.keys() - base.modules.keys():
        name = target.layout.name(path)
        hides_another = "." not in name or ((found := base.layout.find(name)) is not None and found not in base.modules)
        if hides_another or not target.program.packages_above(path):
            affected[path] = None
    return affected


def dropped_loads(change: Change) -> dict[str, list[str]]:
    """Return the files that some changed modules have stopped importing, each with those modules, as in the target."""
    found: dict[str, list[str]] = {}
    moves = change.file_moves
    for old, path in sorted(moves.heirs.items()):
        if moves.keeps_name(old, path) or moves.went_whole(old, path):
            loaded = change.base.loading.loaded_by(change.base.modules[old])
            before = {moves.in_target(each) or each for each in loaded}
            for each in sorted(before - change.target.loading.loaded_by(change.target.modules[path])):
                found.setdefault(each, []).append(path)
    return found


def packages_that_load_less(change: Change, dropped: Iterable[str]) -> Iterator[str]:
    """Yield the packages that no longer load a submodule, as a module that they load has stopped importing it."""
    for path in sorted(change.target.layout.files.intersection(dropped)):
        for package in change.target.program.packages_above(path)[-1:]:
            former = change.file_moves.in_base(package), change.file_moves.in_base(path)
            if all(former) and not change.target.loading.loads(package, path) and change.base.loading.loads(*former):
                yield package


def rerouted_names(change: Change, affected: Affected, dropped: Iterable[str]) -> set[str]:
    """Return the attributes that may still give what they gave, and that get it in another way.

    These are the definitions that left an affected module or were renamed, and the modules that it stopped loading.
    """
    left = (pair.base for pair in (*change.relocated, *change.renamed))
    names = {name for unit in left if not unit.parent and affected.get(unit.path) is not None for name in unit.names}
    return names.union(map(module_word, dropped))
