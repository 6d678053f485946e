"""What one side did to the base, as `check` pairs and verifies it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.compare.copies import is_copyable
from mrverify.check.normalize.methods import as_conversion
from mrverify.merge.tracking.certainty import Certainty, likeness
from mrverify.merge.tracking.version import Version, stem
from mrverify.model.bindings import Binding, definition
from mrverify.model.finder import Modules
from mrverify.model.module import Unit
from mrverify.model.scopes import Scope
from mrverify.settings import Settings
from mrverify.vcs import Snapshot

__all__ = ["Conversion", "Steps", "is_copyable", "scope_path"]
_MOST_PAIRS_TO_TRY = 2500


class Conversion(NamedTuple):
    """A method and a function that are the same code. Either may be the base's."""

    method: Unit
    function: Unit
    keeps_self: bool  # as the function's first parameter
    attributes: dict[str, str]  # the function's parameters that stand for attributes of `self`


def scope_path(scope: Scope, unit: Unit) -> tuple[str, ...]:
    """Return a name for a scope that holds in every version of its unit."""
    names, at = [], scope
    while at.parent and at.node is not unit.node and at.kind != "module":
        names.append(getattr(at.node, "name", type(at.node).__name__))
        at = at.parent
    return tuple(names)


class Steps:
    def __init__(self, base: Snapshot, side: Snapshot, settings: Settings, parsed: Modules) -> None:
        self.change = change = Change(base, side, settings, parsed)
        self.base, self.side = Version(change.base.classes), Version(change.target.classes)
        self.paths = {*change.base.paths, *change.target.paths}
        self.renamed_by_git = [(old, new) for old, new, _ in change.files if old and new and old != new]
        self.partner: dict[Unit, Unit] = {}  # from a unit of the base to the one that has its body
        self.delegates: dict[Unit, Unit] = {}  # from a unit of the base to the delegate that it left
        self.conversions: dict[Unit, Conversion] = {}  # by the unit of the base
        self.doubles = dict(self._doubles())
        for pair in change.pairs:
            if pair.is_shared or (pair.base.kind, pair.target.kind) == ("function", "method"):
                continue
            (self.delegates if pair.part == "header" else self.partner)[pair.base] = pair.target
            if pair.conversion and pair.part != "header":
                found = pair.conversion
                self.conversions[pair.base] = Conversion(pair.base, pair.target, found.keeps_self, found.attributes)
        self.forward: dict[Binding, Binding] = dict(change.names.forward)
        self.forward |= {definition(old): definition(delegate) for old, delegate in self.delegates.items()}
        self._pair_functions_with_methods()
        self.backward = {new: old for old, new in self.forward.items()}
        # These are the names that the side kept as aliases, each with the base's binding that it stands for.
        self.aliases = {new: old for new, old in change.names.stand_ins.items() if new not in self.backward}
        moves = change.file_moves
        self.successors = {
            path: [new for new, lines in counts.most_common() if lines] for path, counts in moves.successors.items()
        }
        self.folders: dict[str, str] = moves.folders
        self.moved_files: dict[str, str] = {old: new for old, new in moves.moved.items() if moves.went_whole(old, new)}
        self.files = dict(self._lineage())
        self.certainty = Certainty(self.base, self.side, self.partner, self.files, *self.unpaired())

    def _doubles(self) -> Iterator[tuple[Unit, Unit]]:
        """Yield each member that became one with its copies, or became several, with another of those."""
        shared = [pair for pair in self.change.pairs if pair.is_shared]
        by_target = {pair.target: pair.base for pair in shared}
        yield from ((pair.base, pair.target) for pair in shared)
        for pair in self.change.pairs:
            if not pair.is_shared and pair.target in by_target:
                yield pair.base, by_target[pair.target]

    def unpaired(self) -> tuple[list[Unit], list[Unit]]:
        """Return the units that the side removed, and those that it added."""
        taken = {*self.partner.values(), *self.delegates.values()}
        return (
            [unit for unit in self.change.base.units() if unit not in self.partner],
            [unit for unit in self.change.target.units() if unit not in taken],
        )

    def _pair_functions_with_methods(self) -> None:
        """A backport sees a method that became a function from its end, so that is read as the same conversion."""
        gone, new = self.unpaired()
        functions = [unit for unit in gone if unit.kind == "function"]
        methods = [unit for unit in new if unit.kind == "method"]
        is_small = len(functions) * len(methods) <= _MOST_PAIRS_TO_TRY
        options = [
            (likeness(function, method), function, method)
            for function in functions
            for method in methods
            if is_small or function.name.strip("_") == method.name.strip("_")
        ]
        for score, function, method in sorted(options, key=lambda option: -option[0]):
            is_free = function not in self.partner and method not in self.partner.values()
            if score >= 0.5 and is_free and (found := as_conversion(self.change.target, method, function)):
                self.partner[function] = method
                self.forward[definition(function)] = definition(method)
                self.conversions[function] = Conversion(method, function, found.keeps_self, found.attributes)

    def _lineage(self) -> Iterator[tuple[str, str]]:
        """Yield each Python file that is gone with the new one that carries it on, which no other file claims."""
        heirs = {}
        for path in self.change.base.modules:
            if path not in self.side.snapshot.entries:
                namesakes = [
                    each for each in (f"{stem(path)}.py", f"{stem(path)}/__init__.py") if self.side.module(each)
                ]
                heir = self.moved_files.get(path) or next(iter(namesakes), self.change.file_moves.moved.get(path))
                if heir and heir not in self.base.snapshot.entries:
                    heirs[path] = heir
        claims = Counter(heirs.values())
        for path, heir in heirs.items():
            if claims[heir] == 1 or self.change.file_moves.origin(heir) == path:
                yield path, heir

    def attributes(self) -> Iterator[tuple[Unit, str, str]]:
        """Yield each class of the base with the old and the new name of one of its members."""
        for holder, renames in self.change.names.attributes.items():
            if unit := holder.module.by_node.get(holder.node):
                yield from ((unit, old, new) for old, new in renames.items())

    def variables(self) -> Iterator[tuple[Unit, tuple[str, ...], str, str, bool]]:
        """Yield each renamed variable: its unit, its scope, both names, and whether it is a parameter of the unit."""
        for pair, variables in self.change.names.variables.items():
            for (scope, old), (_, new) in variables.items():
                if scope and old != new and pair.part != "header":
                    is_parameter = scope.node is pair.base.node and isinstance(scope.binders[old][0], ast.arg)
                    yield pair.base, scope_path(scope, pair.base), old, new, is_parameter and pair.part == "whole"
