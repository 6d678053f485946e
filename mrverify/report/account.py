"""A short account of what went where."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mrverify.report.wording import count
from mrverify.results import CheckResult, Move, Rename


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
    moved = {(move.base.path, move.old_name): move for move in result.moves if _changes_file(move)}
    return [
        f"{rename.kind} {rename.old} to {rename.new}" + ("" if rename.kind == "module" else _home(rename, moved))
        for rename in sorted(result.renames, key=lambda rename: rename.kind in ("parameter", "local"))
    ]


def _changes_file(move: Move) -> bool:
    return move.kind != "statement" and move.base.path != move.target.path


def _home(rename: Rename, moved: Mapping[tuple[str, str], Move]) -> str:
    """Where the name is in the target: it may have moved by itself, with what holds it, or with its file."""
    path, owner = rename.path, rename.owner
    parts = [*filter(None, owner.split(".")), rename.old]
    for depth in range(len(parts), -1, -1):
        if move := moved.get((path, ".".join(parts[:depth]))):
            path, owner = move.target.path, ".".join([*filter(None, move.new_name.split(".")), *parts[depth:]][:-1])
            break
    return f", in {owner} of {path}" if owner else f", in {path}"
