"""The terminal reports of `infer` and `untangle`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from mrverify.report.terminal.check import show_hazards
from mrverify.report.terminal.console import line, listing
from mrverify.report.wording import count

if TYPE_CHECKING:
    from mrverify.infer.script.transform import Inferred
    from mrverify.infer.untangle.branch import Untangled


def show_inferred(console: Console, result: Inferred, path: Path | None) -> None:
    start = f"Wrote {path}, which" if path else "This script"
    console.print(line((f"{start} reproduces the target exactly.", "bold")))
    console.print(line(f"  {count(result.structure, 'call')} for refactors"))
    console.print(line(f"  {count(result.tidying, 'call')} for other mechanical edits"))
    console.print(line((f"  {count(result.logic, 'call')} for logic edits", "yellow" if result.logic else "")))
    if path:
        name = shlex.quote(str(path))
        steps = [f"To see what the change may break: mrverify run {name}", f"To redo it on HEAD: mrverify apply {name}"]
        listing(console, "Next", steps, None)


def show_untangled(console: Console, result: Untangled) -> None:
    console.print(
        line((f"Created the branch {result.branch}, which ends at the files of {result.target[:9]}.", "bold"))
    )
    for label, part in (("mechanical", result.mechanical), ("the rest", result.rest)):
        if part:
            console.print(line(f"  {part.commit[:9]}  {label:10}  {count(part.lines, 'line'):>12}  {part.subject}"))
    if not result.mechanical:
        console.print("No part of the change is mechanical by itself, so there is one commit.")
    elif not result.rest:
        console.print("The change leaves no residue, so there is one commit.")
    if not result.is_from_ancestor:
        warning = "The base is no ancestor of the target, so the branch undoes what only the base has."
        console.print(line((f"{warning} If you did not mean that, start from their `git merge-base`.", "yellow")))
    alarms = [hazard for hazard in result.hazards if hazard.severity != "note"]
    show_hazards(console, alarms)
    steps = ["The gate will report these hazards on the mechanical commit."] if alarms else []
    steps += [f"Review the rest: git show {result.rest.commit[:9]}"] if result.rest else []
    listing(console, "Next", [*steps, f"Go on from there: git switch {shlex.quote(result.branch)}"], None)
