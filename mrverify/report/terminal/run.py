"""The terminal report of `run`: the verdict, how the trees differ, and what `check` finds."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence

from rich.console import Console

from mrverify.replay import PASS_LINE, UNDECIDED, Difference, FormatterRun, ReplayResult, RunResult
from mrverify.report.terminal import check
from mrverify.report.terminal.console import heading, line, listing, new_console, omitted
from mrverify.report.wording import count

_MOST_FILES = 20
_MOST_DIFF_LINES = 120
_MOST_LINES_A_FILE = 60
_MOST_OUTPUT_LINES = 30
_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan", "\\": "dim"}


def show(console: Console, result: RunResult, full: bool = False) -> None:
    replay, findings = result.replay, result.findings
    show_output(replay.output, full)
    show_replay(console, replay, full)
    console.print()
    if findings is None:
        warning = f" residue and hazards are unknown, because `check` could not finish: {result.check_error}"
        console.print(line(("WARNING:", "bold yellow"), warning))
        return
    if not replay.passed:
        console.print(line("Whatever the script does, `check` says of the commit:"))
    check.show_verdict(console, findings)
    if not replay.passed:  # the diff is what needs reading now
        if findings.verdict != "mechanical":
            console.print(line(f"For these findings: mrverify check {replay.base[:9]} {replay.target[:9]}"))
        return
    check.show_findings(console, findings, full)
    check.show_assumptions(console, findings.assumptions, full)
    if findings.verdict != "mechanical":
        ending = "so --strict rejects it" if result.strict else "so read the findings above; --strict fails on them"
        console.print()
        console.print(line((f"Reproduced, but not shown to be only mechanical, {ending}.", "bold yellow")))


def show_output(output: str, full: bool = False) -> None:
    """On stderr and behind a margin, so that nothing a script prints can pass for a verdict."""
    if lines := output.splitlines():
        console = new_console(stderr=True)
        if len(lines) > _MOST_OUTPUT_LINES and not full:
            omitted(console, count(len(lines) - _MOST_OUTPUT_LINES, "earlier line"), indent="script| ")
            lines = lines[-_MOST_OUTPUT_LINES:]
        for text in lines:
            console.print(line(("script| ", "dim"), text.expandtabs(4)))


def show_replay(console: Console, replay: ReplayResult, full: bool = False) -> None:
    if replay.passed:
        console.print(line((PASS_LINE, "bold green")))
    elif replay.undecided:
        console.print(line(("UNDECIDED:", "bold red"), (f" {UNDECIDED}.", "bold")))
    else:
        files = count(len(replay.differences), "file")
        console.print(
            line(("FAIL:", "bold red"), (f" the script's result differs from the target in {files}.", "bold"))
        )
    console.print(line(f"{replay.script}, from {replay.base[:9]} to {replay.target[:9]}"))
    show_formatters(console, replay.formatters, replay.skipped_hooks)
    summaries = [f"{difference.path}: {difference.summary}" for difference in replay.differences]
    listing(console, "Files", summaries, None if full else _MOST_FILES)
    cut = _show_diffs(console, replay.differences, full)
    hints = list(replay.hints)
    if replay.kept:
        console.print(line(f"The script's files are kept in {replay.kept / 'tree'}"))
        if not replay.passed:
            hints.append(
                f"See the whole diff: git -C {shlex.quote(str(replay.kept / 'result.git'))} diff script target"
            )
    elif cut:
        hints.append("The diff is cut short. Run again with --keep, which prints the git command that shows it all.")
    listing(console, "Next", hints, None)


def show_formatters(console: Console, runs: Sequence[FormatterRun], skipped: Sequence[str]) -> None:
    if runs:
        console.print(line("Formatters: ", ", ".join(map(_formatter, runs))))
    if skipped:
        console.print(line(("Skipped hooks: ", "yellow"), ", ".join(skipped)))


def _formatter(run: FormatterRun) -> str:
    name = f"{run.name} {run.version}" if run.version else f"`{run.name}`"
    return name + (f" (changed {count(len(run.changed), 'file')})" if run.changed else "")


def _show_diffs(console: Console, differences: Sequence[Difference], full: bool) -> bool:
    """Returns whether anything was left out."""
    if any(difference.diff for difference in differences):
        heading(console, "Diff")
        console.print(
            line("Lines with ", ("- are the script's", "red"), ", and with ", ("+ the target's", "green"), ".")
        )
    printed, cut = 0, any(item.kind == "content" and not item.diff for item in differences)
    for difference in (item for item in differences if item.diff):
        if printed >= _MOST_DIFF_LINES and not full:
            return True
        console.print(line((f"--- script/{difference.path}", "bold")))
        console.print(line((f"+++ target/{difference.path}", "bold")))
        shown = difference.diff if full else difference.diff[:_MOST_LINES_A_FILE]
        show_diff_lines(console, map(_with_visible_blanks, shown) if difference.kind == "whitespace" else shown)
        printed += len(shown) + 2
        if rest := len(difference.diff) - len(shown) + difference.omitted:
            console.print(line((f"... and {count(rest, 'more line')}", "dim")))
            cut = True
    return cut


def show_diff_lines(console: Console, lines: Iterable[str]) -> None:
    for text in lines:
        console.print(line((text[:1] + text[1:].expandtabs(4), _DIFF_STYLES.get(text[:1], ""))))


def _with_visible_blanks(text: str) -> str:
    if not text.startswith(("-", "+")):
        return text
    body = text.replace("\t", "\\t")
    return body.rstrip(" ") + "\N{MIDDLE DOT}" * (len(body) - len(body.rstrip(" ")))
