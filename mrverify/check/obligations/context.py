"""What several rules need to know about a change."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Set
from functools import cached_property
from posixpath import basename
from typing import Any, TypeVar

from mrverify.check.change import Change
from mrverify.check.compare.copies import is_copyable
from mrverify.check.derive import derive_steps
from mrverify.check.moves import moved_pairs
from mrverify.check.obligations.affected import affected_modules, dropped_loads, lost_names
from mrverify.check.obligations.dependents import find_dependents
from mrverify.check.obligations.lost_members import Members
from mrverify.check.obligations.references import References
from mrverify.check.obligations.verified import Verified
from mrverify.check.steps import Step
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit
from mrverify.model.use import Use
from mrverify.vcs.snapshot import Needle
from mrverify.vcs.words import words_in

Kind = TypeVar("Kind", bound=Step)
_SCANS_BEFORE_INDEXING = 10
COMPUTED_IMPORTS = ("import_module", "__import__", "iter_modules", "walk_packages")


class Context:
    def __init__(self, change: Change) -> None:
        self.change, self.names, self.file_moves, self.search = change, change.names, change.file_moves, change.search
        self.base, self.target = change.base, change.target
        self.moved = moved_pairs(change)
        self.steps = derive_steps(change, self.moved)
        self.lost_names = lost_names(change)
        self.affected = affected_modules(change, self.lost_names)
        self.dropped_loads = dropped_loads(change)
        self.verified = Verified(change)
        self.members = Members(change, self.verified)
        self.references = References(change, self.lost_names, lambda: self.dependents)
        self._containing: dict[bytes, list[Module]] = {}
        self.memo: dict[object, Any] = {}

    @cached_property
    def dependents(self) -> dict[Module, list[Import]]:
        return find_dependents(self.change, self.affected, self.dropped_loads)

    def steps_of(self, *kinds: type[Kind]) -> list[Kind]:
        return [step for step in self.steps if isinstance(step, kinds)]

    def path_needle(self, path: str) -> Needle:
        return self.search.module_needle(path) if path in self.base.modules else Needle(path_word(path))

    def callable_name(self, function: ast.AST) -> str:
        """The name by which a base function is called in the target: for a constructor, that of its class."""
        unit = self._base_units.get(function)
        if unit is None or unit not in self.change.pair_of:
            return getattr(function, "name", "")
        new = self.change.pair_of[unit].target
        return new.parent.name if new.parent and new.name in ("__init__", "__new__") else new.name

    def with_new_spellings(self, module: Module, names: Set[str]) -> Set[str]:
        """Return some names of a base module, and what the renamed ones among them are now called."""
        found = (self.base.program.lookup(module, name) for name in names & self._renamed)
        return names | {new.name for each in found if each and (new := self.names.forward.get(each.binding))}

    @cached_property
    def _renamed(self) -> set[str]:
        return {old.name for old, new in self.names.forward.items() if old.name != new.name}

    @cached_property
    def _base_units(self) -> dict[ast.AST, Unit]:
        return {unit.node: unit for unit in self.base.units()}

    @cached_property
    def gone_paths(self) -> list[str]:
        """Files and folders that moved, and modules that are no more."""
        files = [path for path in self.base.paths if path not in self.target.snapshot.entries]
        return [path for path in files if path in self.file_moves.moved or path in self.base.modules] + [
            *self.file_moves.folders
        ]

    @cached_property
    def modules(self) -> list[Module]:
        """The target's changed files and the dependents, less those that are vendored."""
        changed = [module for module in self.target.modules.values() if not self.search.is_vendored(module.path)]
        return [*changed, *self.dependents]

    def modules_containing(self, word: str) -> list[Module]:
        """Those of `modules` that hold a word."""
        run = Needle(word).run
        if not run:
            return self.modules
        if run not in self._containing and len(self._containing) < _SCANS_BEFORE_INDEXING:
            holding = (each for each in self.modules if run in each.source.data)
            self._containing[run] = [each for each in holding if run in words_in(each.source.data)]
        return self._containing[run] if run in self._containing else self._by_word.get(run, [])

    @cached_property
    def _by_word(self) -> dict[bytes, list[Module]]:
        found: dict[bytes, list[Module]] = {}
        for module in self.modules:
            for word in set(words_in(module.source.data)):
                found.setdefault(word, []).append(module)
        return found

    @cached_property
    def changed_definitions(self) -> dict[str, str]:
        """For each base module whose contents changed, a name that it has lost or else one that it has gained."""
        found = {}
        for path, old in self.base.modules.items():
            heir = self.file_moves.namesake(path) or self.file_moves.heirs.get(path)
            if heir and heir in self.target.layout.files:
                new = self.target.program.module(heir)
                olds, news = ({unit.name for unit in each.units if not is_copyable(unit)} for each in (old, new))
                lost = olds - self.target.program.names(new)
                names = *sorted(lost), *sorted(news - self.base.program.names(old)), *self._only_listed(old, new)
                found[path] = next((name for name in names if name and not name.startswith(("test_", "Test"))), "")
        return {path: name for path, name in found.items() if name}

    def _only_listed(self, old: Module, new: Module) -> Iterator[str]:
        """Yield the definitions that are still in their places, and whose unused imports a module has dropped."""
        for record in (each for each in old.top_imports if each.timing == "top" and each.name):
            if record.name not in self.target.program.names(new) and not old.source.mentions(record.name, Use.NAME):
                was = self.base.program.imported(old, record).binding
                now = self.names.forward.get(was) or was._replace(path=self.file_moves.in_target(was.path))
                if was.kind == "definition" and now.path and self.target.program.units(now):
                    yield record.name


def glob_needle(folder: str) -> Needle:
    return Needle(basename(folder), r"/[\w.-]*\*") if basename(folder).isidentifier() else Needle(basename(folder))


def path_word(path: str) -> str:
    """A word that any mention of the path has."""
    return basename(path.removesuffix("/__init__.py")).strip(".").partition(".")[0]
