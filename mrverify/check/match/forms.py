"""The tokens on which a pair is judged, lined up."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mrverify import progress
from mrverify.check.match.align import Row, align
from mrverify.check.normalize.methods import rewrite_calls, rewrite_definition
from mrverify.check.pairs import Conversion, Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, definition
from mrverify.model.tokens import Token, reference_token, tokens


def align_pairs(base: Side, target: Side, pairs: Sequence[Pair], only: Sequence[Pair] = ()) -> dict[Pair, list[Row]]:
    by_function: defaultdict[Binding, list[Conversion]] = defaultdict(list)
    for pair in pairs:
        if pair.conversion and pair.part == "whole":
            by_function[definition(pair.target)].append(pair.conversion)
    aligned = {}
    for done, pair in enumerate(only or pairs):
        progress.advance("comparing definitions", done, len(only or pairs))
        old, new = base.skimmed(pair.base), target.skimmed(pair.target)
        used = {token.reference.binding: None for token in new if token.kind == "reference"} if by_function else {}
        called = [conversion for binding in used for conversion in by_function.get(binding, ())]
        if pair.conversion or pair.rewrites or (called and pair.part != "header"):
            old_rewrites, new_rewrites = rewrite_calls(base, target, pair, called)
            old_rewrites, new_rewrites = pair.rewrites | old_rewrites, pair.rewrites | new_rewrites
            if pair.conversion:
                old_header, new_header = rewrite_definition(base, pair.conversion)
                old_rewrites, new_rewrites = old_rewrites | old_header, new_rewrites | new_header
            pair.replacements = old_rewrites, new_rewrites
            old, new = (
                tokens(base.resolver, pair.base, old_rewrites),
                tokens(target.resolver, pair.target, new_rewrites),
            )
        aligned[pair] = align(_part(old, pair), _part(_unfolded(new, old), pair)) if old or new else []
    return aligned


def _part(found: list[Token], pair: Pair) -> list[Token]:
    if pair.part == "whole":
        return found
    body = next((index for index, token in enumerate(found) if token[:2] == ("row", "1")), len(found))
    return found[:body] if pair.part == "header" else found[body:]


def _unfolded(new: list[Token], old: list[Token]) -> list[Token]:
    """Nothing says how much of `a.b.c` is the name where `a` is unbound, so cut it where the base does."""
    if not any(token.kind == "reference" and token.reference.binding.is_broken for token in new):
        return new
    spellings = {token.reference.spelling for token in old if token.kind == "reference"}
    found: list[Token] = []
    for token in new:
        attributes: list[Token] = []
        while token.kind == "reference" and token.reference.binding.is_broken and not token.reference.access:
            use = token.reference
            if use.spelling in spellings or not isinstance(use.node, ast.Attribute):
                break
            attributes.insert(0, Token("attribute", use.node.attr, token.line, use.node))
            binding = use.binding._replace(name=use.binding.name.rpartition(".")[0] or use.binding.name)
            token = reference_token(
                replace(use, node=use.node.value, spelling=use.spelling.rpartition(".")[0], binding=binding)
            )
        found += [*[Token("syntax", ".", token.line)] * len(attributes), token, *attributes]
    return found
