"""A short account of what the change does, and of what went where."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mrverify.report.wording import count, place
from mrverify.results import Excerpt, Move, ReportedStep

# A large change has hundreds of these kinds, so they are counted, and come after the others in this order.
_ROUTINE = ("move", "reorder", "rename", "alias", "copy", "import")
_MOST_NAMES = 3


class Route(NamedTuple):
    """Everything that went from one file to one file."""

    source: str
    destination: str
    moves: list[Move]

    @property
    def lines(self) -> int:
        return sum(move.target.end - move.target.start + 1 for move in self.moves if move.target.start)

    def __str__(self) -> str:
        kinds = Counter(move.kind for move in self.moves)
        moved = ", ".join(count(number, kind) for kind, number in kinds.most_common())
        way = f"within {self.source}" if self.source == self.destination else f"{self.source} to {self.destination}"
        renamed = sum(move.old_name.rpartition(".")[2] != move.new_name.rpartition(".")[2] for move in self.moves)
        edited = sum(move.edited for move in self.moves)
        extras = [f", {number} {word}" for number, word in ((renamed, "renamed"), (edited, "edited")) if number]
        return f"{moved}: {way}{''.join(extras)}"


def routes(moves: Iterable[Move]) -> list[Route]:
    """Return the routes, the largest first."""
    groups: dict[tuple[str, str], list[Move]] = {}
    for move in moves:
        groups.setdefault((move.base.path, move.target.path), []).append(move)
    return sorted((Route(*ends, group) for ends, group in groups.items()), key=lambda route: -route.lines)


def reshapes(step: ReportedStep) -> bool:
    """Return whether a step changes the form of code, as an extraction does, rather than its place or its name."""
    return step.kind not in _ROUTINE


def routine(steps: Iterable[ReportedStep]) -> list[ReportedStep]:
    return [step for step in steps if not reshapes(step)]


def every_step(steps: Iterable[ReportedStep]) -> list[str]:
    """Return one line for each step, with its place."""
    lines = []
    for step in _ordered(steps):
        where = next((f", at {place(side)}" for side in step.target[:1] if side.start), "")
        lines.append(f"{step.summary}{where}{_doubt([step])}")
    return lines


def step_lines(steps: Iterable[ReportedStep], most: int | None = None) -> list[str]:
    """Return the steps in a reviewer's words. Moves along one route share a line, and so do the imports.

    Where that takes more than `most` lines, the longest kinds get one line each, until it fits or all have.
    """
    kinds: dict[str, dict[object, list[ReportedStep]]] = {}
    for number, step in enumerate(_ordered(steps)):
        key = _ends(step) if step.kind in ("move", "reorder") else 0 if step.kind in ("import", "copy") else number
        kinds.setdefault(step.kind, {}).setdefault(key, []).append(step)
    groups = {kind: list(found.values()) for kind, found in kinds.items()}
    for kind in sorted(groups, key=lambda kind: (kind not in _ROUTINE, kind == "move", -len(groups[kind]))):
        if most is not None and sum(map(len, groups.values())) > most:
            groups[kind] = [[step for group in groups[kind] for step in group]]
    return [_sentence(group) + _doubt(group) for found in groups.values() for group in found]


def _ordered(steps: Iterable[ReportedStep]) -> list[ReportedStep]:
    return sorted(steps, key=lambda step: -1 if reshapes(step) else _ROUTINE.index(step.kind))


def _is_of_a_file(step: ReportedStep) -> bool:
    return not any(side.start for side in (*step.base, *step.target))


def _ends(step: ReportedStep) -> tuple[str, ...]:
    """Return the files between which a step goes, or the folders if it is a whole file that goes."""
    paths = [side.path for side in (*step.base[:1], *step.target[:1])]
    return tuple(f"{posixpath.dirname(path)}/" for path in paths) if _is_of_a_file(step) else tuple(paths)


def _sentence(group: Sequence[ReportedStep]) -> str:
    kind, olds, news = group[0].kind, [s.base[:1] for s in group], [s.target[:1] for s in group]
    if kind == "import":
        return f"imports changed in {_files([new or old for old, new in zip(olds, news, strict=True)], len(group))}"
    if len(group) == 1:
        return group[0].summary
    if kind == "move" and all(map(_is_of_a_file, group)):
        return f"{count(len(group), 'file')} moved from {_folder(olds)} to {_folder(news)}"
    if kind == "move" and {_ends(step) for step in group} == {(path := _files(olds), path)}:
        return f"{_names(group)} moved within {path}"
    if kind == "move":
        return f"{_names(group)} moved from {_files(olds)} to {_files(news)}"
    if kind == "reorder":
        return f"{_names(group)} have other positions in {_files(news)}"
    return f"{group[0].summary}, and {count(len(group) - 1, f'more {kind} step')}"


def _names(group: Sequence[ReportedStep]) -> str:
    names = [step.name for step in group if step.name][:_MOST_NAMES]
    while len(names) > 1 and len("".join(names)) > 50:
        names.pop()
    if len(names) == len(group):
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return f"{', '.join(names)} and {len(group) - len(names):,} more" if names else count(len(group), "statement")


def _files(sides: Sequence[Sequence[Excerpt]], least: int = 1) -> str:
    paths = list({excerpt.path for side in sides for excerpt in side})
    return paths[0] if len(paths) == least == 1 else count(max(len(paths), least), "file")


def _folder(sides: Sequence[Sequence[Excerpt]]) -> str:
    return f"{posixpath.commonpath([posixpath.dirname(each.path) for side in sides for each in side]) or '.'}/"


def _doubt(group: Sequence[ReportedStep]) -> str:
    if not (open_steps := sum(not step.verified for step in group)):
        return ""
    return " (not verified)" if open_steps == len(group) else f" ({open_steps:,} not verified)"
