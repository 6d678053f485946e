"""The tokens on which a pair is judged, lined up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from mrverify.check.align import Row, align
from mrverify.check.conversions import rewrite_calls, rewrite_definition
from mrverify.check.pairs import Conversion, Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, definition
from mrverify.model.canonical import Token, tokens


def align_pairs(base: Side, target: Side, pairs: Sequence[Pair]) -> dict[Pair, list[Row]]:
    by_function: defaultdict[Binding, list[Conversion]] = defaultdict(list)
    for pair in pairs:
        if pair.conversion and pair.part == "whole":
            by_function[definition(pair.target)].append(pair.conversion)
    aligned = {}
    for pair in pairs:
        old, new = base.tokens(pair.base), target.tokens(pair.target)
        used = {token.about.binding: None for token in new if token.kind == "reference"} if by_function else {}
        called = [conversion for binding in used for conversion in by_function.get(binding, ())]
        if pair.conversion or (called and pair.part != "header"):
            old_rewrites, new_rewrites = rewrite_calls(base, target, pair, called)
            if pair.conversion:
                old_header, new_header = rewrite_definition(base, pair.conversion)
                old_rewrites, new_rewrites = old_rewrites | old_header, new_rewrites | new_header
            old, new = (
                tokens(base.resolver, pair.base, old_rewrites),
                tokens(target.resolver, pair.target, new_rewrites),
            )
        aligned[pair] = align(_part(old, pair), _part(new, pair))
    return aligned


def _part(found: list[Token], pair: Pair) -> list[Token]:
    if pair.part == "whole":
        return found
    body = next((index for index, token in enumerate(found) if token[:2] == ("row", "1")), len(found))
    return found[:body] if pair.part == "header" else found[body:]
