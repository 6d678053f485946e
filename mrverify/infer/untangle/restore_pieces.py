"""Undo only the edits of an extraction, an inlining or a rewrite that `check` found to be nearly exact."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.ledger.spans import runs
from mrverify.check.reshape import Group
from mrverify.check.reshape.outcome import Mismatch, Outcome, Place, source
from mrverify.check.side import Side
from mrverify.edit import Refused
from mrverify.edit.syntax.blocks import code_margin, line_range, shift
from mrverify.edit.syntax.offsets import Edit, margin, with_newline
from mrverify.infer.untangle.draft import Draft
from mrverify.infer.untangle.restore_units import whole_statements
from mrverify.model.module import Unit


class _Piece(NamedTuple):
    """Some whole statements or headers that follow one another."""

    unit: Unit
    lines: range

    @property
    def text(self) -> str:
        return "".join(f"{self.unit.module.source.lines[number - 1]}\n" for number in self.lines)


def undo_mismatches(change: Change, draft: Draft, groups: Iterable[Group]) -> None:
    """Put the base's statements in the place of those that differ, wherever the refactor has taken them."""
    edits: defaultdict[str, dict[range, str]] = defaultdict(dict)
    for outcome in (each for group in groups for each in group.outcomes):
        for mismatch in (each for each in outcome.mismatches if not each.reason):
            for path, lines, code in _undone(change, outcome, mismatch):
                edits[path].setdefault(lines, code)
    for path, found in edits.items():
        with suppress(Refused):
            file, made = draft.source(path), []
            for lines, code in found.items():
                start, end = line_range(path, file.text, lines.start - (not lines), lines.stop - 1)
                made.append(Edit(start if lines else end, end, with_newline(code, file.newline)))
            draft.edit(file, made)


def _undone(change: Change, outcome: Outcome, mismatch: Mismatch) -> Iterator[tuple[str, range, str]]:
    """A mismatch may also name the statement into which a value went. Of several pieces, the most alike are meant."""
    olds, news = _pieces(change.base, mismatch.olds), _pieces(change.target, mismatch.news)
    if olds and news:
        old, new = max(product(olds, news), key=lambda two: _likeness(two[0].text, two[1].text))
        code = _as_in_place_of(_respelled(outcome, old, new.unit), new.text)
        yield new.unit.path, new.lines, shift(code, code_margin(code), code_margin(new.text))
    elif len(news) == 1:
        yield news[0].unit.path, news[0].lines, ""
    elif len(olds) == 1 and (above := _counterpart_above(change, outcome, olds[0])):
        old, new = above
        outer, inner = margin(old.text), margin(olds[0].text)
        here = (margin(new.text) + inner[len(outer) :])[: len(margin(new.text)) + len(inner) - len(outer)]
        yield (
            new.unit.path,
            range(new.lines.stop, new.lines.stop),
            shift(_respelled(outcome, olds[0], new.unit), inner, here),
        )


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, re.findall(r"\w+|\S", one), re.findall(r"\w+|\S", other)).ratio()


def _pieces(side: Side, places: Collection[Place]) -> list[_Piece]:
    """Return the runs of statements that some lines belong to."""
    numbers: defaultdict[Unit, list[int]] = defaultdict(list)
    for path, number in sorted(places):
        if units := [unit for unit in side.program.module(path).walk() if number in unit.lines]:
            numbers[units[-1]].append(number)
    return [_Piece(unit, run) for unit, found in numbers.items() for run in runs(whole_statements(unit, found))]


def _counterpart_above(change: Change, outcome: Outcome, olds: _Piece) -> tuple[_Piece, _Piece] | None:
    """Return the nearest statement above some lost ones that the target still has, as each side has it."""
    for old, new in reversed(outcome.matched):
        if old.kind == "row" and source(old).unit is olds.unit and old.line < olds.lines.start:
            one = _pieces(change.base, [(olds.unit.path, old.line)])
            other = _pieces(change.target, [(source(new).unit.path, new.line)])
            return (one[0], other[0]) if one and other else None
    return None


def _respelled(outcome: Outcome, piece: _Piece, home: Unit) -> str:
    """Return the base's statements with the names that their other uses have in one unit of the target."""
    links = [(old, new) for old, new in outcome.matched if old.kind == new.kind and source(old).unit is piece.unit]
    names = {old.text: new.text for old, new in links if old.kind == "reference"}
    for old, new in (link for link in links if link[0].kind == "local" and source(link[1]).unit is home):
        if isinstance(one := source(old).node, ast.Name) and isinstance(other := source(new).node, ast.Name):
            names[one.id] = other.id
    return re.sub(r"(?<![\w.\"'])\w+", lambda word: names.get(word[0], word[0]), piece.text)


def _as_in_place_of(old: str, new: str) -> str:
    """A helper returns the value that its caller assigned or returned, so each side keeps its own start."""
    starts = [re.match(r"\s*(return |[^=(\n]+ = )", text) for text in (old, new)]
    if starts[0] and starts[1] and (starts[0][1] == "return ") != (starts[1][1] == "return "):
        return old.replace(starts[0][1], starts[1][1], 1)
    return old
