"""Hand what the forms have shown to the obligations, which judge each name where it was written."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.tokens import Comparison
from mrverify.check.pairs import Pair
from mrverify.check.reshape.outcome import Link, Outcome, is_written, source
from mrverify.model.module import Unit


def comparisons_of(outcome: Outcome) -> dict[Pair, Comparison]:
    """Return the verified tokens by the two units that hold them. Only the outcome's own pair was proposed."""
    pair = outcome.pair
    pairs: dict[tuple[Unit, Unit], Pair] = {(pair.base, pair.target): pair}
    found = {pair: Comparison([], [], [*outcome.header.rebound_references, *outcome.body.rebound_references])}
    for old, new in _written_links(outcome):
        units = (source(old).unit, source(new).unit) if old.origin else (pair.base, pair.target)
        if units not in pairs:
            pairs[units] = Pair(*units, part="body")
            found[pairs[units]] = Comparison()
        found[pairs[units]].links.append((old, new))
    return found


def keep_verified_variables(names: Correspondence, pair: Pair, comparison: Comparison) -> None:
    """Forget the renames of variables that were guessed from the code as it is written, unless the forms agree."""
    verified = {(old.about, new.about) for old, new in comparison.links if old.kind == "local"}
    found = names.variables[pair]
    for old, new in list(found.items()):
        if old[0] and (old, new) not in verified and old[1] not in names.parameters.get(old[0].node, ()):
            del found[old]


def imports_compared(outcome: Outcome) -> Iterator[ast.AST]:
    """Yield the imports inside a pair's own functions that an exact outcome has shown to run just where they did."""
    for token in (*outcome.tokens[0], *outcome.tokens[1]) if outcome.is_exact else ():
        if isinstance(source(token).node, ast.alias) and not source(token).via:
            yield source(token).node


def _written_links(outcome: Outcome) -> Iterator[Link]:
    for old, new in (*outcome.header.links, *outcome.body.links):
        if old.origin is None or (is_written(old) and is_written(new)):
            yield old, new
        elif old.kind == "local" and not source(old).via and not source(new).via:
            if old.local.source and new.local.source:
                one, other = (each._replace(text=each.local.name, about=each.local.source) for each in (old, new))
                yield one, other
