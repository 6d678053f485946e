"""Find the replacements that a change makes many times in one file, so that one call can make them all."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from mrverify.edit.syntax.offsets import split_lines
from mrverify.vcs.diff import Hunk

_TOKEN = re.compile(r"\w+|\s+|.")
_HEADER = re.compile(r"(\s*)(?:async def|def|class) (\w+)")
_QUOTING = 12  # characters that a script spends on each line of a literal
_CALL = 60  # characters that it spends on a call, apart from its texts
_MOST_LINES, _LONGEST_LINE, _MOST_TRIES = 400, 1000, 20


def placed_lines(text: str) -> Counter[tuple[str, str, str]]:
    """Count the lines of a text, each with the names of the definitions that begin above it."""
    found, top, inner = Counter[tuple[str, str, str]](), "", ""
    for line in filter(str.strip, text.split("\n")):
        if header := _HEADER.match(line):
            top, inner = top if header[1] else header[2], header[2]
        is_inside = line[0] in " \t" and not line.lstrip().startswith("@")
        found[(top, inner, line) if is_inside else ("", "", line)] += 1
    return found


def gap(one: Counter[tuple[str, str, str]], other: Counter[tuple[str, str, str]]) -> int:
    """Return about how long the exact edits between two texts would be, whatever the order of their definitions."""
    return sum((len(line) + _QUOTING) * count for (*_, line), count in ((one - other) + (other - one)).items())


def repeated_replacements(old: str, new: str, hunks: Sequence[Hunk]) -> Iterator[tuple[str, str, int]]:
    """Yield the arguments of calls of `Project.edit`, each of which replaces whole words wherever they stand."""
    candidates = [pair for pair, count in Counter(_fragments(old, new, hunks)).most_common(_MOST_TRIES) if count > 1]
    goal = placed_lines(new) if candidates else Counter()
    while candidates := [pair for pair in candidates if 1 < old.count(pair[0]) == _whole_words(old, pair[0])]:
        costs = {(a, b): gap(placed_lines(old.replace(a, b)), goal) + len(a + b) + _CALL for a, b in candidates}
        best = min(costs, key=costs.__getitem__)
        if costs[best] >= gap(placed_lines(old), goal):
            return
        yield *best, old.count(best[0])
        old = old.replace(*best)
        candidates.remove(best)


def _whole_words(text: str, fragment: str) -> int:
    start, end = (bool(re.match(r"\w", fragment[at])) for at in (0, -1))
    return len(re.findall(r"(?<!\w)" * start + re.escape(fragment) + r"(?!\w)" * end, text))


def _fragments(old: str, new: str, hunks: Sequence[Hunk]) -> Iterator[tuple[str, str]]:
    """Yield what was replaced within each changed line, bare and with the tokens beside it."""
    olds, news = split_lines(old), split_lines(new)
    numbers = [each for hunk in hunks for each in zip(hunk.removed, hunk.added, strict=False)]
    for before, after in ((olds[a - 1].rstrip(), news[b - 1].rstrip()) for a, b in numbers[:_MOST_LINES]):
        one, other = (_TOKEN.findall(line[:_LONGEST_LINE]) for line in (before, after))
        matcher = SequenceMatcher(None, one, other, autojunk=False)
        for kind, a, b, c, d in matcher.get_opcodes() if matcher.ratio() > 0.5 else ():
            for left, right in ((0, 0), (2, 0), (0, 2)) if kind != "equal" else ():
                start, end = "".join(one[max(0, a - left) : a]), "".join(one[b : b + right])
                fragment = start + "".join(one[a:b]) + end
                if re.search(r"\w", fragment) and bool(start + end) == bool(left + right):
                    yield fragment, start + "".join(other[c:d]) + end
