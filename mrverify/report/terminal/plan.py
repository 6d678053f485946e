"""The terminal report of `plan`."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console

from mrverify.edit.planning.dependencies import Definition
from mrverify.edit.planning.partition import size_of
from mrverify.edit.planning.proposal import Proposal
from mrverify.report.terminal.console import line, listing
from mrverify.report.wording import count

_MOST_ITEMS = 60
_MOST_NAMES = 8


def show(console: Console, proposal: Proposal, script: Path | None, full: bool = False) -> None:
    limit, most = (None, None) if full else (_MOST_ITEMS, _MOST_NAMES)
    every, subject = proposal.definitions, " in ".join(filter(None, [proposal.within, proposal.path]))
    console.print(
        line((f"{subject} has {count(len(every), 'definition')} in {count(size_of(every), 'line')}.", "bold"))
    )
    listing(console, "Definitions, with their sizes", list(_rows(proposal, most)), limit)
    together = [f"{_names(group, most)}: {'; '.join(reasons)}" for group, reasons in proposal.together]
    listing(console, "Must stay together", together, limit)
    by_reason: dict[str, list[Definition]] = {}
    for each in sorted(proposal.staying, key=lambda each: not each.stays):
        by_reason.setdefault(each.stays or "it needs, or serves only, what stays", []).append(each)
    held = [f"{_names(group, most)}: {reason}" for reason, group in by_reason.items()]
    listing(console, f"Must stay in {proposal.within or 'the module'}", held, limit)
    listing(console, "Proposed split", list(_parts(proposal, most)), None)
    listing(console, "The split would warn", proposal.warnings, limit)
    listing(console, "The helpers would refuse it, until this is mended", proposal.refusal.splitlines(), None)
    listing(console, "Next", list(_next(proposal, script)), None)


def _names(definitions: Iterable[Definition], most: int | None) -> str:
    labels = [each.label for each in sorted(definitions, key=lambda each: each.line)]
    if most is None or len(labels) <= most + 1:
        return ", ".join(labels)
    return f"{', '.join(labels[:most])} and {len(labels) - most} more"


def _rows(proposal: Proposal, most: int | None) -> Iterator[str]:
    width = min(max((len(each.label) for each in proposal.definitions), default=0), 32)
    for each in proposal.definitions:
        only_named = [other for other in each.mentions if other not in each.needs]
        links = {"needs": list(each.needs), "uses" if proposal.within else "in annotations": only_named}
        said = "; ".join(f"{verb} {_names(others, most)}" for verb, others in links.items() if others)
        yield f"{each.label:{width}} {each.size:5}  {said}".rstrip()


def _parts(proposal: Proposal, most: int | None) -> Iterator[str]:
    homes = {each: name for name, part in proposal.parts.items() for each in part}
    for name, part in proposal.parts.items():
        needed = dict.fromkeys(homes[used] for each in part for used in each.needs if homes.get(used, name) != name)
        imports = f", imports {', '.join(needed)}" if needed else ""
        yield f"{name} ({count(size_of(part), 'line')}{imports}): {_names(part, most)}"


def _next(proposal: Proposal, script: Path | None) -> Iterator[str]:
    if not proposal.parts:
        yield "No split was found. Try a smaller --lines, or --within for a large class."
    elif script:
        yield f"Rename and regroup the parts in {script}, then run: mrverify apply {shlex.quote(str(script))}"
    else:
        yield "Add `-o ../split.py` to write this as a script to edit."
