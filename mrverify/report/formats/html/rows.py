"""The old and the new code of a step, side by side, with the lines that correspond in one row."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product, zip_longest

from rapidfuzz.distance import Levenshtein

from mrverify.report.differences import Line, mark, plain_lines
from mrverify.results import Excerpt, ReportedStep


def counterparts(step: ReportedStep) -> list[tuple[Excerpt | None, Excerpt | None]]:
    """Return the places to show beside one another. A helper stands beside each block that it replaces."""
    if min(len(step.base), len(step.target)) == 1:
        return list(product(step.base, step.target))
    return list(zip_longest(step.base, step.target))


def rows(before: Excerpt | None, after: Excerpt | None) -> Iterator[tuple[list[Line], list[Line]]]:
    """Yield each row as the line of the base and that of the target, in lists that are empty where there is none."""
    olds, news = plain_lines(before), plain_lines(after)
    for block in Levenshtein.opcodes([line.text.strip() for line in olds], [line.text.strip() for line in news]):
        left, right = olds[block.src_start : block.src_end], news[block.dest_start : block.dest_end]
        if block.tag != "equal" and olds and news:
            mark(left, right)
            if not any(line.marks for line in (*left, *right)):
                for line in (*left, *right):
                    line.marks.append((len(line.text) - len(line.text.lstrip()), len(line.text)))
        for index in range(max(len(left), len(right))):
            yield left[index : index + 1], right[index : index + 1]
