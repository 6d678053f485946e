"""Refuse a change after which some order of imports asks for a name before its module has bound it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from mrverify.edit.analysis.leftovers import in_file_order, needed
from mrverify.edit.analysis.loading import EarlyRead, ImportRun
from mrverify.edit.analysis.move_plan import MovePlan
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.offsets import split_lines
from mrverify.edit.workspace import Workspace

ImportEdge = tuple[str, str]  # the importer, and the module


class ImportCycles(Refused):
    def __init__(self, message: str, rings: Iterable[set[ImportEdge]]) -> None:
        super().__init__(message)
        self.rings = list(rings)


def refuse_new_cycles(
    workspace: Workspace, entries: list[str], plan: MovePlan | None = None, *, at_once: bool = False
) -> None:
    """The refusal lists every new cycle once. With `at_once`, the next attempt guards all, not only the first."""
    if not (failures := _failures(workspace, entries)):
        return
    before = workspace.on_disk()
    involved = [*entries, *(path for failure in failures for path in failure.chain)]
    known = {failure.name for failure in _failures(before, [path for path in involved if before.exists(path)])}
    cycles: dict[frozenset[ImportEdge], str] = {}
    for failure in failures:
        ring = [*failure.chain, failure.chain[0]]
        if failure.name not in known and (edges := frozenset(pairwise(ring))) not in cycles:
            cause = (plan and _within_the_plan(plan, failure)) or _beyond_the_plan(before, workspace, failure)
            cycles[edges] = f"import cycle: {' -> '.join(ring)}; {cause}"
    if cycles:
        lines = [f"{len(cycles)} import cycles:"] * (len(cycles) > 1) + list(cycles.values())
        if plan:
            lines.append(f"`mrverify plan {workspace.origin(plan.path)}` shows what has to stay together")
        raise ImportCycles("\n  ".join(lines), [set().union(*cycles)] if at_once else map(set, cycles))


def _within_the_plan(plan: MovePlan, failure: EarlyRead) -> str | None:
    """If moved code closes the ring, say what would have to go with it."""
    for reader, holder in reversed(list(pairwise([*failure.chain, failure.chain[0]]))):
        if reader in plan.parts and holder in plan.needs and (names := needed(plan, reader, holder)):
            first = next(iter(names.values()))
            return (
                f"{plan.source.at(first.start)} would go to {reader}, and reads {first.name!r} of {holder}. "
                f"Move {in_file_order(plan, set(names))} there as well, or to a module of their own"
            )
    return None


def _beyond_the_plan(before: Workspace, after: Workspace, failure: EarlyRead) -> str:
    """The changed files are never written, so a line is named only if the file on disk has it too."""
    holder, reader = failure.chain[0], failure.chain[-1]
    old = split_lines(before.read(reader)) if before.exists(reader) else []
    wanted = split_lines(after.read(reader))[failure.line - 1 : failure.line]
    numbers = [number for number, line in enumerate(old, 1) if line in wanted]
    place = f"{reader}:{min(numbers, key=lambda number: abs(number - failure.line))}" if numbers else reader
    return f"{place} would need {failure.name!r} before {holder} has it. Move {failure.name!r} to a module of its own"


def _failures(workspace: Workspace, entries: list[str]) -> list[EarlyRead]:
    """Which name is missing depends on where a ring is entered, so each module on a ring gets its turn."""
    queue, failures = list(dict.fromkeys(entries)), []
    for entry in queue:  # The list grows.
        run = ImportRun(workspace, entry)
        failures += run.early_reads
        queue += sorted({path for ring in run.rings if not ring.isdisjoint(entries) for path in ring} - set(queue))
    return failures
