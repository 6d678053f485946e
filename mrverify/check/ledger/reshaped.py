"""The residue of pairs that were reshaped and still differ: only the lines that the two forms do not share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from mrverify.check.ledger.spans import ResidueSpan
from mrverify.check.reshape import Group
from mrverify.check.reshape.outcome import Mismatch, Outcome, Place


def reshaped_residue(group: Group) -> Iterator[ResidueSpan]:
    for outcome in group.outcomes:
        for mismatch in sorted(outcome.mismatches, key=lambda each: not each.reason):
            yield from _spans(mismatch, mismatch.reason or _edited(outcome))
    for mismatch in group.leftovers:
        yield from _spans(mismatch, mismatch.reason)


def _edited(outcome: Outcome) -> str:
    unit = outcome.pair.target
    inlined, extracted = (", ".join(dict.fromkeys(site.name for site in sites)) for sites in outcome.sites)
    besides = [*[f"extracting {extracted}"] * bool(extracted), *[f"inlining {inlined}"] * bool(inlined)]
    what = f"{unit.kind} {unit.qualname}" if unit.name else "statement"
    return f"edited {what}, besides {' and '.join(besides) or 'reshaping it'}"


def _spans(mismatch: Mismatch, reason: str) -> Iterator[ResidueSpan]:
    for old, new in zip_longest(_by_file(mismatch.olds), _by_file(mismatch.news)):
        yield ResidueSpan(reason, *(old or (None, ())), *(new or (None, ())))


def _by_file(places: Iterable[Place]) -> list[tuple[str, list[int]]]:
    found: dict[str, list[int]] = {}
    for path, line in sorted(places):
        found.setdefault(path, []).append(line)
    return list(found.items())
