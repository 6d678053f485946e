"""Rewrite one call for a new signature, so that each value reaches the same parameter in the same order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

import libcst as cst

from mrverify.edit.analysis.arguments import Parameter, bind, by_position, is_steady
from mrverify.edit.errors import Refused
from mrverify.edit.imports.changes import Changes
from mrverify.edit.syntax.commas import Item, argument_span, inside_brackets, rewritten
from mrverify.edit.syntax.offsets import Span, splice
from mrverify.edit.syntax.source import SourceFile


def rearranged_call(
    changes: Changes, source: SourceFile, call: cst.Call, old: Sequence[Parameter], new: Sequence[Parameter]
) -> None:
    """Calls within the arguments must have been rewritten already; their edits become part of this one."""
    place, arguments = source.at(source.span(call)[0]), call.args
    if (names := bind(old, arguments)) is None:
        raise Refused(f"{place}: this call does not fit the signature as it is; mend it, or list the file in `leave`")
    by_keyword = [{each.name for each in side if each.kind in ("either", "keyword")} for side in (old, new)]
    if ("*" in names and by_position(old) != by_position(new)[: len(by_position(old))]) or (
        "**" in names and not by_keyword[0] <= by_keyword[1]
    ):
        raise Refused(f"{place}: nothing says what the unpacked arguments hold; write them out with `edit` first")
    if bind(new, arguments) == names:
        return
    kept = [index for index, name in enumerate(names) if name in ("*", "**") or any(name == p.name for p in new)]
    for index in set(range(len(names))).difference(kept):
        if not is_steady(source, arguments[index].value):
            raise Refused(f"{place}: the argument for {names[index]!r} may have an effect; remove it with `edit` first")
        for use in source.uses_in(argument_span(source, arguments[index])):
            changes.suspects[source.path] |= {site.imported for site in source.sites_of(use)}
    leading = _leading(source, call, names, kept, new)
    order = [*leading, *(index for index in kept if index not in leading)]
    edits, inside = changes.edits[source.path], inside_brackets(source, call)
    inner = [edit for edit in edits if inside[0] <= edit.start < inside[1]]

    def code(span: Span) -> str:
        return splice(source.text, [edit for edit in inner if span[0] <= edit.start < span[1]], span)

    items: list[Item] = []
    for index in order:
        argument, value = arguments[index], code(source.outer_span(arguments[index].value))
        if (index in leading) == (not argument.keyword) or argument.star:
            items.append((index, code(argument_span(source, argument))))
        elif index in leading:
            items.append((index, value))
        else:
            is_bare = isinstance(argument.value, cst.GeneratorExp | cst.NamedExpr) and not argument.value.lpar
            items.append((index, f"{names[index]}=({value})" if is_bare else f"{names[index]}={value}"))
    edit = rewritten(source, inside, [argument_span(source, each) for each in arguments], items)
    edits[:] = [*(each for each in edits if each not in inner), edit]


def _leading(
    source: SourceFile, call: cst.Call, names: list[str], kept: list[int], new: Sequence[Parameter]
) -> list[int]:
    """Return the arguments to pass by position: as many as were, if that keeps the order of their effects."""
    arguments, kinds = call.args, {each.name: each.kind for each in new}
    given = [names.index(name) for name in takewhile(names.__contains__, by_position(new))]
    rest = [index for index in kept if kinds.get(names[index]) == "star" or names[index] == "*"]
    needed = [index for index in kept if kinds.get(names[index]) == "positional"] + rest
    usual = len(list(takewhile(lambda index: not arguments[index].keyword or index in needed, given)))
    for count in [len(given)] if rest else range(usual, -1, -1):
        leading = given[:count] + rest
        order = [*leading, *(index for index in kept if index not in leading)]
        effects = [index for index in order if not is_steady(source, arguments[index].value)]
        is_whole = not rest or "*" in names or count == len(by_position(new))
        if is_whole and set(needed) <= set(leading) and effects == sorted(effects):
            return leading
    raise Refused(
        f"{source.at(source.span(call)[0])}: this call cannot pass the same values in the same order; "
        "give its arguments names, or write out its defaults, with `edit` first"
    )
