"""The steps of the pairs that were reshaped: extractions, inlinings and other forms of control flow."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check import steps
from mrverify.check.normalize.form import Note, Site
from mrverify.check.reshape import Group
from mrverify.check.reshape.outcome import Outcome, source
from mrverify.check.steps import Lines, Step
from mrverify.model.module import Unit
from mrverify.model.syntax import lines_of, position
from mrverify.model.tokens import Token

_MOST_PLACES_NAMED = 3


class _Use(NamedTuple):
    """One inlined call or constant, with the code that it matched on the other side and the unit that holds that."""

    outcome: Outcome
    site: Site
    holder: Unit
    lines: range


def reshaping_steps(group: Group) -> Iterator[Step]:
    for is_extraction in (True, False):
        by_helper: dict[ast.AST, list[_Use]] = {}
        for use in (each for outcome in group.outcomes for each in _uses(outcome, is_extraction)):
            by_helper.setdefault(use.site.definition, []).append(use)
        yield from (_helper_step(uses, is_extraction) for uses in by_helper.values())
    for outcome in group.outcomes:
        own = list(_local_steps(outcome))
        yield from own
        if not own and not any(outcome.sites) and outcome.is_exact:
            yield _restructured(outcome, f"{outcome.pair.target} is the same but for its local variables")


def _uses(outcome: Outcome, is_extraction: bool) -> Iterator[_Use]:
    side, pair = int(is_extraction), outcome.pair
    holder = pair.base if is_extraction else pair.target
    on_both = {site.name for site in outcome.sites[1 - side]}
    by_call: dict[ast.AST, list[Token]] = {}
    for link in outcome.matched if outcome.sites[side] else ():
        for call in set(source(link[side]).via):
            by_call.setdefault(call, []).append(link[1 - side])
    for site in outcome.sites[side]:
        inside = by_call.get(site.call.node, [])
        if not is_extraction and site.name in on_both:
            continue  # The helper is still there in another form, and the step for that one says so.
        there = Counter(source(each).unit for each in inside).most_common(1)
        unit = there[0][0] if there else holder
        numbers = [
            number for each in inside if source(each).unit is unit for number in _extent(source(each).node, each.line)
        ]
        yield _Use(outcome, site, unit, range(min(numbers), max(numbers) + 1) if numbers else unit.lines)


def _extent(node: ast.AST, line: int) -> tuple[int, int]:
    is_simple = hasattr(node, "end_lineno") and not hasattr(node, "body") and not hasattr(node, "cases")
    return line, lines_of(node)[-1] if is_simple else line


def _helper_step(uses: list[_Use], is_extraction: bool) -> Step:
    site = uses[0].site
    uses.sort(key=lambda use: (use.holder.path, use.lines.start))
    blocks = tuple(dict.fromkeys(Lines(use.holder.path, use.lines) for use in uses))
    helper = (Lines(site.unit.path, lines_of(site.definition)),)
    named = list(dict.fromkeys(f"{_numbers(use.lines)} of {use.holder}" for use in uses))
    places = _listed(named) if len(named) <= _MOST_PLACES_NAMED else f"{len(named)} pieces of code"
    name = site.name if site.is_closure else site.unit.qualname
    name = f"the constant {name}" if site.unit.kind == "variable" and not site.is_closure else name
    there = f" in {site.unit.path}" if any(use.holder.path != site.unit.path for use in uses) else ""
    outcomes = list(dict.fromkeys(use.outcome for use in uses))
    is_exact = all(each.is_exact for each in outcomes)
    if is_extraction:
        return steps.Extract(
            site.name, f"{places} became {name}{there}{_but(outcomes, site)}", blocks, helper, is_exact
        )
    return steps.Inline(
        site.name, f"{name}{there} was inlined as {places}{_but(outcomes, site)}", helper, blocks, is_exact
    )


def _but(outcomes: list[Outcome], site: Site | None = None) -> str:
    """Return the end of a summary: a slip that concerns this helper, or else how much of its callers differs."""
    reasons = (each.reason for outcome in outcomes for each in outcome.mismatches if site and site.name in each.reason)
    if reason := next(filter(None, reasons), ""):
        return f", but {site.objection if site and site.objection else reason}"
    size = sum(each.size for each in outcomes)
    return f", the same but for {size} line{'s' * (size != 1)}" if size else ""


def _numbers(lines: range) -> str:
    return f"lines {lines[0]}-{lines[-1]}" if len(lines) > 1 else f"line {lines[0]}"


def _listed(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]


def _unshared(outcome: Outcome, side: int, kind: str) -> dict[str, Note]:
    """Return a note for each rewrite that one side needed more often than the other."""
    ours, theirs = ([each for each in outcome.notes[at] if each.kind == kind and each.what] for at in (side, 1 - side))
    counts = [Counter(what for what, _ in {(each.what, each.where.node) for each in notes}) for notes in (ours, theirs)]
    ours.sort(key=lambda each: position(each.where.node))  # The rewrites came in no fixed order.
    return {each.what: each for each in ours if counts[0][each.what] > counts[1][each.what]}


def _local_steps(outcome: Outcome) -> Iterator[Step]:
    old, new = outcome.pair.base, outcome.pair.target
    for name, note in _unshared(outcome, 1, "variable").items():
        if not note.where.via:
            at = (Lines(new.path, lines_of(note.where.node)),)
            summary = f"a value in {new} became the variable {name}"
            yield steps.Extract(name, summary, (Lines.of(old),), at, outcome.is_exact)
    for name, note in _unshared(outcome, 0, "variable").items():
        if not note.where.via and not any(site for site in outcome.sites[1] if site.unit.kind != "variable"):
            at = (Lines(old.path, lines_of(note.where.node)),)
            summary = f"the variable {name} of {old} was inlined"
            yield steps.Inline(name, summary, at, (Lines.of(new),), outcome.is_exact)
    if forms := sorted({*_unshared(outcome, 0, "control-flow"), *_unshared(outcome, 1, "control-flow")}):
        but = "" if any(outcome.sites) else _but([outcome])
        yield _restructured(outcome, f"the control flow of {new} is written in another way ({_listed(forms)}){but}")


def _restructured(outcome: Outcome, summary: str) -> Step:
    old, new = outcome.pair.base, outcome.pair.target
    return steps.Restructure(new.qualname, summary, (Lines.of(old),), (Lines.of(new),), outcome.is_exact)
