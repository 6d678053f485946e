"""The terminal report of `check`: the verdict, then whatever needs a reader, then the steps."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console

from mrverify.report import account, causes, wording
from mrverify.report.terminal.console import heading, line, listing, omitted
from mrverify.report.terminal.residue import show_residue
from mrverify.results import CheckResult, Hazard

_COLOURS = {
    "mechanical": "green",
    "review": "yellow",
    "broken": "red",
    "breaks": "red",
    "suspect": "yellow",
    "note": "cyan",
}
_MOST_CAUSES = 20
_MOST_ITEMS = 10
# With these limits, the report of a mechanical change that waives nothing is at most 24 lines.
_MOST_CLEAN_NOTES, _MOST_CLEAN_PROSE, _MOST_CLEAN_STEPS = 3, 1, 6


def show(console: Console, result: CheckResult, full: bool = False) -> None:
    show_verdict(console, result)
    show_findings(console, result, full)
    show_assumptions(console, result.assumptions, full)


def show_verdict(console: Console, result: CheckResult) -> None:
    style = f"bold {_COLOURS[result.verdict]}"
    console.print(line((f"{result.verdict.upper()}:", style), (f" {wording.headline(result)}.", "bold")))
    console.print(line(wording.totals(result)))


def show_findings(console: Console, result: CheckResult, full: bool = False) -> None:
    """Print the residue, hazards, notes, waivers, changed prose and steps."""

    def most(when_clean: int) -> int | None:
        return None if full else when_clean if result.verdict == "mechanical" else _MOST_ITEMS

    show_residue(console, result.residue, full)
    show_hazards(console, [hazard for hazard in result.hazards if full or hazard.severity != "note"], full)
    if advice := wording.fix_advice(result):
        console.print(line("  ", advice))
    if not full:
        listing(console, "Notes", causes.brief_note_lines(result.hazards), most(_MOST_CLEAN_NOTES))
    listing(console, "Waived", causes.waiver_lines(result.waivers), most(_MOST_ITEMS))
    listing(console, "Prose changed", wording.prose_lines(result), most(_MOST_CLEAN_PROSE))
    steps = account.every_step(result.steps) if full else account.step_lines(result.steps, most(_MOST_CLEAN_STEPS))
    listing(console, "Steps", steps, most(_MOST_CLEAN_STEPS))


def show_assumptions(console: Console, assumptions: Sequence[str], full: bool) -> None:
    if full:
        listing(console, "Assumed", assumptions, None)
    elif assumptions:
        console.print()
        text = f"--full lists each step and note, and the {wording.count(len(assumptions), 'standing assumption')}."
        console.print(line((text, "dim")))


def show_hazards(console: Console, hazards: Sequence[Hazard], full: bool = False) -> None:
    found = causes.causes(hazards)
    if found:
        heading(console, "Hazards")
    for cause in found if full else found[:_MOST_CAUSES]:
        _show_cause(console, cause, None if full else _MOST_ITEMS)
    if len(found) > _MOST_CAUSES and not full:
        omitted(console, wording.count(len(found) - _MOST_CAUSES, "more hazard"))


def _show_cause(console: Console, cause: causes.Cause, most: int | None) -> None:
    severity = (cause.severity, f"bold {_COLOURS[cause.severity]}")
    console.print(line("  ", severity, " ", (f"[{cause.rule}]", "dim"), " ", cause.message))
    places = cause.places
    for place, mend in places[:most]:
        console.print(line("    at ", (place, "bold"), f"  mend: {mend}" if mend else ""))
    if most and len(places) > most:
        omitted(console, wording.count(len(places) - most, "more place"), indent="    ")
    if cause.mend:
        console.print(line("    mend: ", cause.mend))
    if cause.trailer:
        console.print(line((f"    {causes.HOW_TO_ACCEPT}: ", "dim"), cause.trailer))
