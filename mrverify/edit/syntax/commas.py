"""Rewrite a list of arguments or parameters in its own layout, with each comment beside its item."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

import libcst as cst

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.offsets import Edit, Span, line_at, line_end, line_start, margin
from mrverify.edit.syntax.source import SourceFile

Item = tuple[int | None, str]  # the index of the old item that it stands for, if any, and its text


def rewritten(source: SourceFile, inside: Span, old: Sequence[Span], new: Sequence[Item]) -> Edit:
    """`inside` lies between the brackets, and `old` gives the items that are there now."""
    text = source.text
    if old and new and all(_has_own_lines(text, span, inside) for span in old):
        return _one_a_line(source, inside, old, new)
    gaps = [text[a[1] : b[0]] for a, b in pairwise(old)]
    start, end = (old[0][0], old[-1][1]) if old and new else inside
    kept = [index for index, _ in new] == list(range(len(old)))
    if not kept and any("#" in gap for gap in gaps):
        raise Refused(f"{source.at(start)}: a comment here would part from its item; put each item on its own line")
    gaps = [*gaps, *[", "] * len(new)][: len(new) - 1]
    return Edit(start, end, "".join(code + gap for (_, code), gap in zip(new, [*gaps, ""], strict=False)))


def _has_own_lines(text: str, item: Span, inside: Span) -> bool:
    start, end = line_start(text, item[0]), line_end(text, item[1])
    is_alone = not text[start : item[0]].strip() and re.fullmatch(r"\s*,?\s*(#.*\s*)?", text[item[1] : end])
    return bool(is_alone) and inside[0] < start and end <= inside[1]


def _one_a_line(source: SourceFile, inside: Span, old: Sequence[Span], new: Sequence[Item]) -> Edit:
    text, indent = source.text, margin(line_at(source.text, old[0][0]))
    ends = [line_end(text, inside[0]), *(line_end(text, end) for _, end in old)]
    has_last_comma = text[old[-1][1] :].lstrip(" \t").startswith(",")
    lines = []
    for position, (index, code) in enumerate(new, 1):
        above, after = indent, source.newline
        if index is not None:
            above, after = (
                text[ends[index] : old[index][0]],
                re.sub(r"^[ \t]*,", "", text[old[index][1] : ends[index + 1]]),
            )
        lines.append(above + code + "," * (has_last_comma or position < len(new)) + after)
    return Edit(ends[0], ends[-1], "".join(lines))


def inside_brackets(source: SourceFile, node: cst.Call | cst.FunctionDef) -> Span:
    if isinstance(node, cst.Call):
        return source.span(node.whitespace_before_args)[0], source.span(node)[1] - 1
    return source.span(node.whitespace_before_params)[0], source.span(node.params)[1]


def argument_span(source: SourceFile, argument: cst.Arg) -> Span:
    start, end = source.outer_span(argument.value)
    return min(start, source.span(argument)[0]), end


def parameter_spans(source: SourceFile, function: cst.FunctionDef) -> dict[str, Span]:
    """Return the span of each parameter by its name, and of `*` and `/` by those signs, in the order of the text."""
    written, found = function.params, {}
    every = [*written.posonly_params, written.posonly_ind, *written.params, written.star_arg, *written.kwonly_params]
    for node in [*every, written.star_kwarg]:
        if isinstance(node, cst.Param):
            last = node.default or (node.annotation.annotation if node.annotation else node.name)
            found[node.name.value] = source.span(node)[0], source.outer_span(last)[1]
        elif isinstance(node, cst.ParamStar | cst.ParamSlash):
            start = source.span(node)[0]
            found[source.text[start]] = start, start + 1
    return found
