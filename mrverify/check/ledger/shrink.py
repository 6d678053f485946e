"""Keep the residue within what `git diff` shows, wherever that is a full account of the difference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace

from mrverify.check.change import Change
from mrverify.check.ledger.files import hunks_of, line_count
from mrverify.check.ledger.spans import ResidueSpan
from mrverify.check.pairs import Pair


class KeptLines:
    """The lines that git shows as unchanged, each with its number in the target."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self._files = {file.old: file for file in change.files if file.old and file.new}
        self._origins = {file.new: file.old for file in self._files.values()}
        self._in_target: dict[str | None, set[int]] = {}
        self._numbers: dict[str, dict[int, int]] = {}

    def new_path(self, old_path: str | None) -> str | None:
        """Return the file with which git compares a file of the base."""
        return self._files[old_path].new if old_path in self._files else None

    def in_target(self, new_path: str | None) -> set[int]:
        """Return the unchanged lines of a file of the target."""
        if new_path not in self._in_target:
            origin = self._origins.get(new_path)
            self._in_target[new_path] = set(self.of(origin).values()) if origin else set()
        return self._in_target[new_path]

    def of(self, old_path: str) -> dict[int, int]:
        if old_path not in self._numbers:
            file = self._files[old_path]
            hunks = hunks_of(self.change, file)
            removed, added = ({number for hunk in hunks for number in hunk[side]} for side in (0, 1))
            olds = range(1, (line_count(self.change.base, file.old) or 0) + 1)
            news = range(1, (line_count(self.change.target, file.new) or 0) + 1)
            kept = (n for n in olds if n not in removed), (n for n in news if n not in added)
            self._numbers[old_path] = dict(zip(*kept, strict=False))
        return self._numbers[old_path]


def smaller_of_the_two(kept: KeptLines, pair: Pair, spans: list[ResidueSpan]) -> list[ResidueSpan]:
    """Return the differences of a definition that stayed in its place, or git's own if those are fewer lines."""
    old, new = pair.base, pair.target
    if not spans or old.members or new.members or kept.new_path(old.path) != new.path:
        return spans
    numbers = kept.of(old.path)
    same = {n: numbers[n] for n in old.lines if numbers.get(n, 0) in new.lines}
    same_in_target = set(same.values())
    removed, added = [n for n in old.lines if n not in same], [n for n in new.lines if n not in same_in_target]
    if not 0 < len(removed) + len(added) < sum(len(span.old_lines) + len(span.new_lines) for span in spans):
        return spans
    hunks, above = [], (old.lines.start - 1, new.lines.start - 1)
    for below in (*same.items(), (old.lines.stop, new.lines.stop)):
        olds, news = range(above[0] + 1, below[0]), range(above[1] + 1, below[1])
        if olds or news:
            hunks.append(ResidueSpan(spans[0].reason, old.path, olds, new.path, news))
        above = below
    return [replace(each, can_change_behaviour=any(span.can_change_behaviour for span in spans)) for each in hunks]


def without_kept_lines(kept: KeptLines, spans: list[ResidueSpan]) -> list[ResidueSpan]:
    """Drop each line that is residue on both sides though git shows it as unchanged.

    A reason never loses all its lines, since an unchanged line may have another meaning.
    """
    olds: defaultdict[str, set[int]] = defaultdict(set)
    news: defaultdict[str | None, set[int]] = defaultdict(set)
    for span in spans:
        if span.old_path and kept.new_path(span.old_path):
            olds[span.old_path].update(span.old_lines)
        news[span.new_path].update(span.new_lines)
    old_drops: dict[str | None, set[int]] = {}
    new_drops: dict[str | None, set[int]] = {}
    for path, lines in olds.items():
        numbers, new_path = kept.of(path), kept.new_path(path)
        old_drops[path] = {n for n in lines if numbers.get(n) in news[new_path]}
        new_drops[new_path] = {numbers[n] for n in old_drops[path]}
    shrunk = [
        replace(
            span,
            old_lines=_without(span.old_lines, old_drops.get(span.old_path, set())),
            new_lines=_without(span.new_lines, new_drops.get(span.new_path, set())),
        )
        for span in spans
    ]
    still_shown = {_cause(span) for span in shrunk if span.old_lines or span.new_lines}
    return [
        small if _cause(span) in still_shown else span
        for span, small in zip(spans, shrunk, strict=True)
        if small.old_lines or small.new_lines or _cause(span) not in still_shown
    ]


def changed_part(kept: KeptLines, span: ResidueSpan) -> ResidueSpan:
    """Return the lines of a span that git shows as changed. If it shows none, the first one stands for them all."""
    same_in_base = kept.of(span.old_path) if span.old_path and kept.new_path(span.old_path) else {}
    olds, news = _without(span.old_lines, same_in_base), _without(span.new_lines, kept.in_target(span.new_path))
    if not olds and not news:
        olds, news = sorted(span.old_lines)[:1], sorted(span.new_lines)[:1]
    return replace(span, old_lines=olds, new_lines=news)


def _cause(span: ResidueSpan) -> tuple[str, str | None, str | None]:
    return span.reason, span.old_path, span.new_path


def _without(lines: Iterable[int], dropped: Container[int]) -> list[int]:
    return [number for number in lines if number not in dropped]
