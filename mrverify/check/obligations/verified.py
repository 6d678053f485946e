"""Which parts of a change are verified, and which are edits."""

from __future__ import annotations

from functools import cached_property

from mrverify.check.change import Change
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.tree import Variable


class Verified:
    def __init__(self, change: Change) -> None:
        self.change, self.names, self.base, self.target = change, change.names, change.base, change.target

    def covers(self, pair: Pair) -> bool:
        """Return whether a pair is the same code but for small edits, and its class is not only a guess."""
        outer = self.change.pair_of.get(pair.base.parent) if pair.base.parent else None
        comparison = self.change.comparisons.get(pair)  # Code that went into a helper, or came out of one, has none.
        return not (comparison and comparison.is_guess) and not (
            outer and outer.changes_name and not self.covers(outer)
        )

    @cached_property
    def renames(self) -> list[Pair]:
        """The verified renames of definitions. One in edited code is the matcher's guess, and has no obligations."""
        return list(filter(self.covers, self.change.renamed))

    @cached_property
    def variables(self) -> dict[Pair, dict[Variable, Variable]]:
        """The counterpart of each parameter and local variable, in the functions that are the same code."""
        return {pair: found for pair, found in self.names.variables.items() if self.covers(pair)}

    @cached_property
    def edited_lines(self) -> dict[Side, dict[str, set[int]]]:
        """The lines of code that are new, gone or different, by side and file."""
        found: dict[Side, dict[str, set[int]]] = {self.base: {}, self.target: {}}
        for side, files in found.items():
            for unit in self.change.unpaired(side):
                files.setdefault(unit.path, set()).update(unit.lines[:1] if unit.members else unit.lines, [unit.line])
        for pair, comparison in self.change.comparisons.items():
            for each in comparison.differences:
                found[self.base].setdefault(pair.base.path, set()).update(token.line for token in each.removed)
                found[self.target].setdefault(pair.target.path, set()).update(token.line for token in each.added)
        return found
