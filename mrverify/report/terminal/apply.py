"""The terminal report of `apply`."""

from __future__ import annotations

from rich.console import Console

from mrverify.replay.result import ApplyResult
from mrverify.report.terminal.check import show_findings, show_verdict
from mrverify.report.terminal.console import heading, line, listing, omitted
from mrverify.report.terminal.run import show_diff_lines, show_formatters, show_output
from mrverify.report.wording import count

_MOST_FILES = 40
_MOST_DIFF_LINES = 300


def show(console: Console, result: ApplyResult, full: bool = False) -> None:
    limit = None if full else _MOST_FILES
    show_output(result.output, full)
    console.print(line((_headline(result), "bold")))
    show_formatters(console, result.formatting.runs, result.formatting.skipped)
    listing(console, "Files", [f"{change.kind:8}{change.path}" for change in result.changes], limit)
    if lines := result.patch.split("\n")[:-1]:
        heading(console, "Diff")
        show_diff_lines(console, lines if full else lines[:_MOST_DIFF_LINES])
        if len(lines) > _MOST_DIFF_LINES and not full:
            omitted(console, count(len(lines) - _MOST_DIFF_LINES, "more line"), indent="")
    listing(console, "Ignored by git; commit them with `git add -f`", result.ignored, limit)
    listing(console, "Uncommitted changes that the script did not see", result.unseen, limit)
    steps = list(result.formatting.notes)
    if result.changes and not result.dry_run:
        steps.append("Nothing is staged. Run your tests, then commit.")
        steps.append(f"To take it back, set all uncommitted work aside: {result.stash}")
    listing(console, "Next", steps, None)
    if isinstance(result.findings, str):
        heading(console, "Check")
        console.print(line(("UNDECIDED: ", "bold yellow"), result.findings))
    elif result.findings:
        if result.findings.verdict != "mechanical":
            show_findings(console, result.findings, full)
        heading(console, "Check")
        show_verdict(console, result.findings)


def _headline(result: ApplyResult) -> str:
    if not result.changes:
        return "The script changed no file."
    if not result.written:
        return "Already applied: the working tree has every change that the script makes."
    files = count(len(result.changes), "file")
    if result.dry_run:
        return f"Dry run: the script would change {files}. Nothing was written."
    return f"Applied: the script changed {files}."
