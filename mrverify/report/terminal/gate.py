"""The terminal report of `gate`: the verdict, each commit in brief, then what the claims left to read."""

from __future__ import annotations

from collections.abc import Iterable

from rich.console import Console

from mrverify.gate.result import GateResult
from mrverify.report import account, wording
from mrverify.report.document import MISMATCH_TITLE, Remark, Section
from mrverify.report.gate_document import gate_document
from mrverify.report.terminal.check import show_assumptions, show_findings
from mrverify.report.terminal.console import heading, line, omitted
from mrverify.report.terminal.run import show_diff_lines

_STYLES = {"pass": "bold green", "fail": "bold red", "error": "bold red", "warning": "yellow"}
_MOST_SETTLED = 20
_MOST_BRIEF_STEPS = 3
_MOST_DETAILED = 5
_MOST_DIFFERENCES = 10
_MOST_DIFF_LINES = 30
_MARGIN = " " * 12


def show(console: Console, result: GateResult, full: bool = False) -> None:
    document = gate_document(result)
    verdict = (f"{document.verdict.upper()}:", _STYLES[document.verdict])
    console.print(line(verdict, (f" {document.headline}.", "bold"), (f" ({document.revisions})", "dim")))
    _show_remarks(console, document.remarks, "")
    console.print()
    _show_commits(console, document.sections, full)
    detailed = sorted(filter(_has_details, document.sections), key=_urgency)
    for section in detailed if full else detailed[:_MOST_DETAILED]:
        _show_details(console, section, full)
    if len(detailed) > _MOST_DETAILED and not full:
        console.print()
        omitted(console, f"the findings of {wording.count(len(detailed) - _MOST_DETAILED, 'more commit')}", "")
    claimed = [section.findings for section in document.sections if section.claimed and section.findings]
    show_assumptions(console, list(dict.fromkeys(text for found in claimed for text in found.assumptions)), full)


def _show_commits(console: Console, sections: Iterable[Section], full: bool) -> None:
    """Only commits that ask nothing of the reader are ever left out."""
    settled = 0
    for section in sections:
        quiet = section.status in ("pass", "covered") and not section.remarks
        settled += quiet
        if full or not quiet or settled <= _MOST_SETTLED:
            _show_brief(console, section, full)
    if settled > _MOST_SETTLED and not full:
        omitted(console, f"{settled - _MOST_SETTLED:,} more verified or covered")


def _show_brief(console: Console, section: Section, full: bool) -> None:
    status = (f"{section.status:<10}", _STYLES.get(section.status, "cyan"))
    console.print(line("  ", status, (section.name, "dim"), " ", (section.subject, "bold")))
    totals = f"; {wording.totals(section.findings)}" if section.findings and section.claimed else ""
    if section.status != "covered":
        console.print(line(_MARGIN, section.summary, totals))
    _show_remarks(console, section.remarks, _MARGIN)
    if section.claimed and section.findings and not _has_details(section):
        steps = section.findings.steps
        for text in account.every_step(steps) if full else account.step_lines(steps, _MOST_BRIEF_STEPS):
            console.print(line(_MARGIN, "- ", text))


def _show_remarks(console: Console, remarks: Iterable[Remark], margin: str) -> None:
    for remark in remarks:
        first, *rest = remark.text.split("\n")
        label = "" if remark.level == "note" else f"{remark.level}: "
        console.print(line(margin, (label, _STYLES.get(remark.level, "")), first))
        for more in rest:
            console.print(line(margin, "| ", more))


def _has_details(section: Section) -> bool:
    found = section.findings
    readable = found and (found.residue or found.hazards or found.waivers or found.prose)
    return section.claimed and bool(section.differences or readable)


def _urgency(section: Section) -> tuple[bool, bool]:
    return section.status == "pass", not section.needs_a_reader


def _show_details(console: Console, section: Section, full: bool) -> None:
    console.print()
    console.print(line((f"== {section.name} {section.subject}", "bold")))
    if section.differences:
        _show_mismatch(console, section, full)
    if section.findings:
        show_findings(console, section.findings, full)


def _show_mismatch(console: Console, section: Section, full: bool) -> None:
    heading(console, MISMATCH_TITLE)
    for difference in section.differences if full else section.differences[:_MOST_DIFFERENCES]:
        console.print(line("  ", (difference.path, "bold"), "  ", difference.summary))
        shown = difference.diff if full else difference.diff[:_MOST_DIFF_LINES]
        show_diff_lines(console, shown)
        if len(shown) < len(difference.diff):
            omitted(console, wording.count(len(difference.diff) - len(shown), "more line"), "")
        elif difference.omitted:
            console.print(line((f"... and {wording.count(difference.omitted, 'more line')}", "dim")))
    if len(section.differences) > _MOST_DIFFERENCES and not full:
        omitted(console, wording.count(len(section.differences) - _MOST_DIFFERENCES, "more file"))
