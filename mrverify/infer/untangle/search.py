"""The mechanical part of a change: the tree nearest to the target in which `check` finds no residue.

The search starts at the target and undoes what `check` objects to, gently at first: a few lines, then a whole
definition, then its move, then a file. Every step may be wrong, as the search ends only when `check` agrees.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from mrverify.check.change import Change
from mrverify.check.ledger.labels import Ledger
from mrverify.check.pairs import Pair
from mrverify.edit import Refused
from mrverify.infer.pairing import Pairing
from mrverify.infer.untangle import restore_files, restore_pieces, restore_units
from mrverify.infer.untangle.draft import Draft
from mrverify.infer.untangle.restore_imports import rewire
from mrverify.model.module import Unit
from mrverify.results import Excerpt, Hazard, Residue, Side
from mrverify.vcs import Repository, Snapshot, changed_paths

_GENTLE_ROUNDS = 60  # after these only whole files are put back, which must end at the base
_MOST_PIECE_ROUNDS = 3
_MOST_REWIRINGS = 5  # in a row


def lines_between(one: Snapshot, other: Snapshot) -> int:
    """Added and removed. A file that moves counts as both."""
    counts = one.git.records("diff-tree", "-r", "-z", "--numstat", "--no-renames", "--no-textconv", one.id, other.id)
    return sum(int(number) for record in counts for number in record.split("\t")[:2] if number.isdigit())


class MechanicalSearch:
    """`repo` gets an object for every trial, so it should be an overlay."""

    def __init__(self, repo: Repository, base: Snapshot, target: Snapshot, pair: Pairing) -> None:
        self.repo, self.base, self._pair = repo, base, pair
        self.whole = pair(base, target)
        self._tries: Counter[tuple[object, ...]] = Counter()
        self._rounds = self._rewirings = 0
        self._look_at(self.whole)

    @property
    def tree(self) -> Snapshot:
        return self.change.target.snapshot

    def run(self) -> Snapshot:
        """The base, if what was found would only make the rest longer."""
        seen: set[str] = set()
        clean: Change | None = None  # fitting the imports may bring residue that nothing mends
        while self.residue or self.change is not self.whole:
            self._rounds += 1
            seen.add(self.tree.id)
            clean = clean if self.residue else self.change
            if not (self._rounds <= _GENTLE_ROUNDS and self._step(seen)):
                if clean:
                    self._look_at(clean)
                    break
                self.give_up({path for _, path in self.lines})
        target = self.whole.target.snapshot
        return self.base if lines_between(self.tree, target) > lines_between(self.base, target) else self.tree

    def avoid(self, hazards: Collection[Hazard]) -> None:
        """Undo the moves and renames that these hazards speak of, or else the changes to their files."""
        words = {word for hazard in hazards for word in re.findall(r"\w+(?:[./]\w+)*", hazard.message)}
        places, draft = {(hazard.path, hazard.line) for hazard in hazards}, Draft(self.tree)
        shifted = [pair for pair in self.change.pairs if self._has_left(pair)]
        named = [pair for pair in shifted if words & {pair.base.qualname, pair.target.qualname}]
        inside = [pair for pair in shifted if any((pair.target.path, line) in places for line in pair.target.lines)]
        restore_units.take_out(draft, [pair.target for pair in named or inside])
        if not self._accept(draft):
            words.update(hazard.path for hazard in hazards)
            name, changed = self.change.base.layout.name, changed_paths(self.base, self.tree)
            self.give_up([path for path in changed if words & {path, name(path)}] or changed)

    def give_up(self, paths: Collection[str]) -> None:
        """Put back whole files: first with the renames applied, and then as they were."""
        draft = Draft(self.tree)
        for path in sorted(paths):
            self._tries["file", path] += 1
            if self._tries["file", path] == 1 and path in self.change.base.modules:
                restore_files.bring_back(self.change, draft, path)
            else:
                draft.put(path, self.base.entries.get(path))
        if not self._accept(draft) and all(self._tries["file", path] > 1 for path in paths):
            for path in changed_paths(self.base, self.tree):
                draft.put(path, self.base.entries.get(path))
            self._accept(draft)

    def _look_at(self, change: Change) -> None:
        self.change = change
        self.residue: list[Residue] = Ledger(change, ()).residue
        lines: defaultdict[tuple[Side, str], set[int]] = defaultdict(set)
        for each in self.residue:
            sides: dict[Side, Excerpt | None] = {"base": each.base, "target": each.target}
            for side, excerpt in sides.items():
                if excerpt:
                    lines[side, excerpt.path].update(range(excerpt.start or 1, excerpt.end + 1))
        self.lines = dict(lines)

    def _accept(self, draft: Draft, seen: Collection[str] = ()) -> bool:
        tree = draft.finish(self.repo) if draft.is_changed else self.tree
        if tree.entries == self.tree.entries or tree.id in seen:
            return False
        self._look_at(self._pair(self.base, tree))
        return True

    def _step(self, seen: Collection[str]) -> bool:
        """Make the first kind of mend that leads to a new tree. Two mends may undo each other."""
        units = (self._files, self._near_misses, self._removed, self._added, self._edited_conversions)
        for mend in (
            *units,
            self._edited_lines,
            self._imports,
            self._new_holders,
            self._heads,
            self._edited_units,
            self._edited_moves,
        ):
            draft = Draft(self.tree)
            with suppress(Refused, RecursionError):  # a coarser mend comes next
                mend(draft)
            if self._accept(draft, seen):
                self._rewirings = self._rewirings + 1 if mend == self._imports else 0
                return True
        return False

    def _is_fresh(self, kind: str, unit: Unit, most: int = 1) -> bool:
        """Count a try on a base unit, and say whether it is one of the first few."""
        self._tries[kind, unit.path, unit.line] += 1
        return self._tries[kind, unit.path, unit.line] <= most

    def _files(self, draft: Draft) -> None:
        restore_files.undo_other_files(self.change, draft, self.lines)
        restore_files.undo_modules(self.whole, self.change, draft, self.lines)

    def _removed(self, draft: Draft) -> None:
        units = restore_units.outermost(self.change.unpaired(self.change.base))
        restore_units.put_back(self.change, draft, [unit for unit in units if self._is_fresh("removed", unit, 2)])

    def _near_misses(self, draft: Draft) -> None:
        groups = [group for group in self.change.groups if not group.is_exact]
        fresh = [group for group in groups if self._is_fresh("pieces", group.outcomes[0].pair.base, _MOST_PIECE_ROUNDS)]
        restore_pieces.undo_mismatches(self.change, draft, fresh)

    def _added(self, draft: Draft) -> None:
        """A new class that holds moved members stays for now, as it may need no review once its other code is gone."""
        units = self.change.unpaired(self.change.target)
        restore_units.take_out(draft, [unit for unit in units if not self._holds_moved_code(unit)])

    def _holds_moved_code(self, unit: Unit) -> bool:
        return any(member in self.change.pair_of for member in unit.members)

    def _new_holders(self, draft: Draft) -> None:
        restore_units.take_out(draft, self.change.unpaired(self.change.target))

    def _edited(self) -> Iterable[Pair]:
        for pair, verdict in self.change.comparisons.items():
            old, new = (
                self.lines.get(("base", pair.base.path), set()),
                self.lines.get(("target", pair.target.path), set()),
            )
            is_marked = old.intersection(restore_units.own_lines(pair.base)) or new.intersection(
                restore_units.own_lines(pair.target)
            )
            if verdict.differences or (is_marked and not verdict.rebound_references):
                yield pair

    def _edited_conversions(self, draft: Draft) -> None:
        """These come first, as how to call a method that became a function is known only once it is mended."""
        pairs = [pair for pair in self._edited() if pair.conversion and pair.part == "whole" and not pair.passed]
        for kind, residue in (("converted lines", self.lines), ("converted unit", None)):
            if not draft.is_changed:
                restore_units.undo_edits(
                    self.change, draft, [p for p in pairs if self._is_fresh(kind, p.base)], residue
                )

    def _edited_lines(self, draft: Draft) -> None:
        pairs = [p for p in self._edited() if p.part == "whole" and not p.passed and self._is_fresh("lines", p.base, 2)]
        restore_units.undo_edits(self.change, draft, pairs, self.lines)

    def _edited_units(self, draft: Draft) -> None:
        pairs = [p for p in self._edited() if p.part != "body" and not p.passed and self._is_fresh("unit", p.base, 2)]
        restore_units.undo_edits(self.change, draft, pairs, None)

    def _edited_moves(self, draft: Draft) -> None:
        """Once the new form is gone, the next round finds the old one removed, and puts it back."""
        restore_units.take_out(draft, [pair.target for pair in self._edited() if self._has_left(pair)])

    def _has_left(self, pair: Pair) -> bool:
        """Whether a unit changed its own name or place, and did not just go along with its class or file."""
        old, new = pair.base, pair.target
        if old.parent or new.parent:
            return pair.changes_name or not self.change.names.same_holder(old, new)
        return pair.changes_name or self.change.file_moves.moved.get(old.path, old.path) != new.path

    def _imports(self, draft: Draft) -> None:
        has_old_code = any(path.endswith(".py") for path in changed_paths(self.tree, self.whole.target.snapshot))
        if self._rewirings < _MOST_REWIRINGS and (self.residue or has_old_code):
            frozen = [path for path in self.whole.base.paths if self._tries["file", path] > 2]
            rewire(self.whole, self.change, draft, frozen)

    def _heads(self, draft: Draft) -> None:
        if self.residue:
            restore_files.undo_heads(self.change, draft, self.lines)
