"""The parts of a change that only a type checker would notice."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.tokens import Comparison
from mrverify.check.normalize.methods import Rewrites
from mrverify.check.normalize.signatures.signature import NEW, OLD
from mrverify.check.normalize.typing import Typing
from mrverify.check.pairs import Pair
from mrverify.model.module import Unit


class Retyped(NamedTuple):
    units: dict[Unit, bool]  # These came or went, and the value says whether they came.
    pairs: list[Pair]  # These may differ in any way.
    rewrites: dict[Pair, Rewrites]
    in_helpers: Rewrites  # These hold wherever a function that came or went is inlined.


def retyped(
    names: Correspondence, comparisons: Mapping[Pair, Comparison], unpaired: tuple[Iterable[Unit], Iterable[Unit]]
) -> Retyped:
    typing, found = Typing(names.base, names.target), Retyped({}, [], {}, {})
    for which in (OLD, NEW):
        for unit in unpaired[which]:
            if typing.is_for_checkers(which, unit):
                found.units[unit] = which == NEW
            elif unit.kind in ("function", "method") and unit.module.source.mentions("cast"):
                found.in_helpers.update(typing.without_casts(which, unit))
    for pair, comparison in comparisons.items():
        if not comparison.differences:
            continue
        olds = {token.line for each in comparison.differences for token in each.removed}
        news = {token.line for each in comparison.differences for token in each.added}
        is_in_place = (pair.base.names, pair.base.guarded) == (pair.target.names, pair.target.guarded)
        if is_in_place and typing.is_for_checkers(OLD, pair.base) and typing.is_for_checkers(NEW, pair.target):
            found.pairs.append(pair)
        elif rewrites := typing.rewrites(pair, (olds, news)):
            found.rewrites[pair] = rewrites
    return found
