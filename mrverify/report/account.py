"""A short account of what went where."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mrverify.report.wording import count
from mrverify.results import CheckResult, Move


class Route(NamedTuple):
    """Everything that went from one file to one file."""

    source: str
    destination: str
    moves: list[Move]

    @property
    def lines(self) -> int:
        return sum(move.target.end - move.target.start + 1 for move in self.moves if move.target.start)

    @property
    def cargo(self) -> str:
        kinds = Counter(move.kind for move in self.moves)
        return ", ".join(count(number, kind) for kind, number in kinds.most_common())

    def __str__(self) -> str:
        way = f"within {self.source}" if self.source == self.destination else f"{self.source} to {self.destination}"
        renamed = sum(move.old_name.rpartition(".")[2] != move.new_name.rpartition(".")[2] for move in self.moves)
        edited = sum(move.edited for move in self.moves)
        extras = [f", {number} {word}" for number, word in ((renamed, "renamed"), (edited, "edited")) if number]
        return f"{self.cargo}: {way}{''.join(extras)}"


def routes(moves: Iterable[Move]) -> list[Route]:
    """The largest first."""
    groups: dict[tuple[str, str], list[Move]] = {}
    for move in moves:
        groups.setdefault((move.base.path, move.target.path), []).append(move)
    return sorted((Route(*ends, group) for ends, group in groups.items()), key=lambda route: -route.lines)


def rename_lines(result: CheckResult) -> list[str]:
    """Names that other code can see come before parameters and locals."""
    return [
        f"{rename.kind} {rename.old} to {rename.new}, in {rename.owner + ' of ' if rename.owner else ''}{rename.path}"
        for rename in sorted(result.renames, key=lambda rename: rename.kind in ("parameter", "local"))
    ]
