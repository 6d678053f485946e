"""Give each changed line one label. It starts as residue, and earns another only from something verified."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest

from mrverify.check.change import Change
from mrverify.check.ledger.code import code_residue
from mrverify.check.ledger.directives import directive_residue
from mrverify.check.ledger.docstrings import docstring_residue
from mrverify.check.ledger.files import account_for_files, hunks_of, text_lines
from mrverify.check.ledger.package_lists import without_package_lists
from mrverify.check.ledger.prose import Prose
from mrverify.check.ledger.shrink import KeptLines, changed_part
from mrverify.check.ledger.spans import ResidueSpan, runs
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import is_filler, is_prose, lines_of
from mrverify.results import Excerpt, Label, Residue
from mrverify.results import Side as SideName

Labels = dict[int, Label]
_CONTEXT_LINES = 2


class Ledger:
    def __init__(self, change: Change, moved: Collection[Pair]) -> None:
        self.change, self.moved = change, moved
        self.sides = change.base, change.target
        self._other_text = cache(lambda side, path: text_lines(side, path) or [])
        self._definitions = cache(self._both_sides)
        self.labels: dict[Side, defaultdict[str, Labels]] = {side: defaultdict(dict) for side in self.sides}
        for file in change.files:
            for hunk in hunks_of(change, file):
                self._label((file.old, file.new), hunk, "residue")
        spans, lists = without_package_lists(change, list(code_residue(change)))
        kept = KeptLines(change)
        spans += [*(changed_part(kept, span) for span in docstring_residue(change)), *directive_residue(change)]
        for found in account_for_files(change):
            if isinstance(found, ResidueSpan):
                spans.append(found)
            else:
                self._label((found.old_path, found.new_path), found.hunk, found.label)
        self._label_code()
        for file, hunk in lists:
            self._label((file.old, file.new), hunk, "renamed")
        self._shown: set[tuple[Side, str, int]] = set()
        self.residue = [residue for span in _joined(spans) for residue in self._enter(span)]
        self.residue += self._unexplained()
        self.residue.sort(key=lambda each: (at.path, at.start) if (at := each.target or each.base) else ())

    def _label(self, paths: Iterable[str | None], lines: Iterable[Iterable[int]], label: Label) -> None:
        for side, path, numbers in zip(self.sides, paths, lines, strict=True):
            if path:
                self.labels[side][path].update(dict.fromkeys(numbers, label))

    def _lines(self, side: Side, path: str, numbers: range) -> tuple[str, ...]:
        if path in side.modules:
            return tuple(iter(side.modules[path].source.lines_in(numbers)))
        return tuple(self._other_text(side, path)[numbers.start - 1 : numbers.stop - 1])

    def _excerpt(self, side: Side, path: str, run: range, renames: Mapping[int, Mapping[str, str]]) -> Excerpt:
        shown = enumerate(self._lines(side, path, run), run.start)
        return Excerpt(path, run.start, run.stop - 1, tuple(_renamed(line, renames.get(n, {})) for n, line in shown))

    def _label_code(self) -> None:
        prose = {
            side: {path: Prose(side, module) for path, module in side.modules.items() if self.labels[side][path]}
            for side in self.sides
        }
        for side, other in (self.sides, self.sides[::-1]):
            elsewhere = {text for path, texts in prose[other].items() for text in texts.on(self.labels[other][path])}
            of_partner = cache(partial(self._prose_of_partner, prose[other]))
            for path, texts in prose[side].items():
                labels, module = self.labels[side][path], side.modules[path]
                units = _overlapping(module.units, sorted(labels))
                earned = self._earned(side, module, units)
                owners = {number: unit for unit in units if not unit.members for number in unit.lines}
                carried = {n for unit in units if not unit.members and unit in side.settled for n in unit.lines}
                for number in labels:
                    if number in carried and earned[number] == "moved":  # Its comments came along, as all its text did.
                        labels[number] = "moved"
                        continue
                    line, text = module.source.line(number).strip(), texts.at(number)
                    label = earned.get(number) or ("layout" if not line else "moved" if line == text else "residue")
                    label = "layout" if label == "reshaped" and not line else label
                    if text and label != "residue":
                        known = of_partner(owners.get(number))
                        label = label if text in (elsewhere if known is None else known) else "prose"
                    labels[number] = label

    def _prose_of_partner(self, prose: Mapping[str, Prose], unit: Unit | None) -> set[str] | None:
        pair = self.change.pair_of.get(unit) if unit else None
        if pair is None or pair in self.change.outcomes:
            return None
        partner = pair.base if pair.target is unit else pair.target
        return prose[partner.path].on(partner.lines) if partner.path in prose else set()

    def _earned(self, side: Side, module: Module, units: list[Unit]) -> Labels:
        """Return the labels of the lines in these units and in none. `_enter` takes them from those that differ."""
        change, earned = self.change, dict[int, "Label"]()
        for node in module.source.tree.body:
            if node not in module.by_node:
                earned |= dict.fromkeys(lines_of(node), "layout" if is_filler(node) or is_prose(node) else "import")
        for unit in units:
            if pair := change.pair_of.get(unit):
                is_moved = pair in self.moved or (unit.parent and earned.get(unit.parent.line) == "moved")
                stayed: Label = (
                    "reshaped" if pair in change.outcomes or pair.rewrites or pair in change.retyped.pairs else "layout"
                )
                earned |= dict.fromkeys(unit.lines, "moved" if is_moved or pair.changes_file else stayed)
            elif unit in change.helpers:
                earned |= dict.fromkeys(unit.lines, "reshaped")
            elif unit in change.copies or unit in change.names.aliases:
                earned |= dict.fromkeys(unit.lines, "import")
            elif unit in change.accounted:
                earned |= dict.fromkeys(unit.lines, change.accounted[unit])
            else:
                earned |= dict.fromkeys(unit.lines, "layout" if unit.members else "residue")
        for record in module.imports.values():
            earned |= {n: "import" for n in lines_of(record.statement) if earned.get(n) == "layout"}
        for unit in units:
            for link in change.comparisons[change.pair_of[unit]].links if unit in change.pair_of else ():
                old, new = link
                if old.text != new.text or (
                    old.kind == "reference" and old.reference.spelling != new.reference.spelling
                ):
                    if (line := link[side is change.target].line) in unit.lines:
                        earned[line] = "renamed" if old.text != new.text else "import"
        return earned

    def _enter(self, span: ResidueSpan) -> Iterator[Residue]:
        """Label the lines of a span as residue, even those that git shows as unchanged, and yield them for reading."""
        self._label((span.old_path, span.new_path), (span.old_lines, span.new_lines), "residue")
        if not span.old_lines and not span.new_lines:
            old, new = (Excerpt(path, 0, 0) if path else None for path in (span.old_path, span.new_path))
            yield Residue(span.reason, None if new else old, new, can_change_behaviour=span.can_change_behaviour)
        olds = self._excerpts(self.change.base, span.old_path, span.old_lines, span.renames)
        news = self._excerpts(self.change.target, span.new_path, span.new_lines, {})
        for old, new in zip_longest(olds, news):
            yield self._in_context(Residue(span.reason, old, new, can_change_behaviour=span.can_change_behaviour))

    def _in_context(self, residue: Residue) -> Residue:
        """Add the definition that holds a residue, and the lines around it."""
        side, at = (self.change.target, residue.target) if residue.target else (self.change.base, residue.base)
        assert at is not None
        holder = None
        units: Sequence[Unit] = side.modules[at.path].units if at.path in side.modules else []
        while units and (index := bisect_right(units, at.start, key=lambda unit: unit.lines.start)):
            if at.start not in (unit := units[index - 1]).lines:
                break
            holder, units = unit if unit.name else holder, unit.members
        pair = self.change.pair_of.get(holder) if holder else None
        return replace(
            residue,
            within=pair.target.qualname if pair and not residue.target else holder.qualname if holder else "",
            before=self._lines(side, at.path, range(max(1, at.start - _CONTEXT_LINES), at.start)),
            after=self._lines(side, at.path, range(at.end + 1, at.end + 1 + _CONTEXT_LINES)),
            definition=self._definitions(pair) if pair and _lies_in(residue, pair) else None,
        )

    def _both_sides(self, pair: Pair) -> tuple[Excerpt, Excerpt]:
        old, new = pair.base, pair.target
        base, target = self.sides
        return self._excerpt(base, old.path, old.lines, {}), self._excerpt(target, new.path, new.lines, {})

    def _excerpts(
        self, side: Side, path: str | None, lines: Iterable[int], renames: Mapping[int, Mapping[str, str]]
    ) -> list[Excerpt]:
        if path is None:
            return []
        fresh = [number for number in lines if (side, path, number) not in self._shown]
        self._shown.update((side, path, number) for number in fresh)
        return [self._excerpt(side, path, run, renames) for run in runs(fresh)]

    def _unexplained(self) -> Iterator[Residue]:
        for side in self.sides:
            for path, labels in self.labels[side].items():
                for found in self._excerpts(side, path, (n for n, label in labels.items() if label == "residue"), {}):
                    sides = (found, None) if side is self.change.base else (None, found)
                    yield self._in_context(Residue("changed", *sides))

    def totals(self) -> Counter[Label]:
        return Counter(
            label for files in self.labels.values() for labels in files.values() for label in labels.values()
        )

    def prose(self) -> Iterator[tuple[SideName, Excerpt]]:
        for side in self.sides:
            for path, labels in sorted(self.labels[side].items()):
                for run in runs(number for number, label in labels.items() if label == "prose"):
                    yield "base" if side is self.change.base else "target", self._excerpt(side, path, run, {})


def _lies_in(residue: Residue, pair: Pair) -> bool:
    sides = (residue.base, pair.base), (residue.target, pair.target)
    return all(
        not unit.members and (not at or (at.path == unit.path and at.start in unit.lines and at.end in unit.lines))
        for at, unit in sides
    )


def _renamed(line: str, renames: Mapping[str, str]) -> str:
    return re.sub(r"\w+", lambda match: renames.get(match[0], match[0]), line) if renames else line


def _joined(spans: list[ResidueSpan]) -> list[ResidueSpan]:
    """Join spans that continue one another."""
    joined: list[ResidueSpan] = []
    for span in spans:
        last = joined[-1] if joined else None
        if last and (last.reason, last.old_path, last.new_path) == (span.reason, span.old_path, span.new_path):
            olds, news = (last.old_lines, span.old_lines), (last.new_lines, span.new_lines)
            if all(isinstance(a, range) and isinstance(b, range) and a.stop == b.start for a, b in (olds, news)):
                last.old_lines, last.new_lines = (range(min(a), max(b) + 1) if a and b else a for a, b in (olds, news))
                continue
        joined.append(span)
    return joined


def _overlapping(units: Iterable[Unit], numbers: Sequence[int]) -> list[Unit]:
    """Return the units, members included, that hold one of some sorted lines."""
    held = (unit for unit in units if bisect_left(numbers, unit.lines.start) < bisect_left(numbers, unit.lines.stop))
    return [each for unit in held for each in (unit, *_overlapping(unit.members, numbers))]
