"""Pieces of source text, for what no helper does by name."""

from __future__ import annotations

import libcst as cst

from mrverify.edit.errors import Refused, missing, require_identifier, warn
from mrverify.edit.syntax.captures import check_captures
from mrverify.edit.syntax.members import line_span
from mrverify.edit.syntax.nodes import is_docstring
from mrverify.edit.syntax.offsets import Edit, Span, is_blank, margin, splice, split_lines
from mrverify.edit.syntax.source import NotPython, SourceFile, read_source


class Block(str):
    """Lines of Python. It is a string, so it can be joined, searched and written like any other."""

    def dedent(self) -> Block:
        """Move the first line of code to the left edge and the rest with it. No string changes its value."""
        return Block(shift(self, code_margin(self), ""))

    def indent(self, by: int | str = 4) -> Block:
        """Move right by a number of spaces, or by a prefix such as a tab. No string changes its value."""
        return Block(shift(self, "", " " * by if isinstance(by, int) else by))

    def rename(self, old: str, new: str) -> Block:
        """Rename what `old` means at the block's own level. Attributes, keywords and inner namesakes stay."""
        require_identifier(new)
        source, offset = _parsed(self)
        uses = [use for use in source.named(old) if use.owner is source.module]
        if not uses:
            raise missing("the block", old, [use.name for use in source.uses.values() if use.owner is source.module])
        check_captures(source, dict.fromkeys(uses, new))
        edits = [Edit(use.start, use.end, new) for use in uses if not use.site]
        for use in uses:
            if use.site:
                if "." in use.site.imported.tail and not use.site.imported.alias:
                    raise Refused(f"`import {use.site.imported.tail}` cannot bind another name; use `replace`")
                edits.append(Edit(use.start, use.end, use.site.imported._replace(alias=new).tail))
        return Block(source.edited([*edits, *source.keep_debug_text(edits)])[offset:])


def code_margin(code: str) -> str:
    lines = [line for line in split_lines(code) if not is_blank(line)]
    return margin(next((line for line in lines if not line.lstrip().startswith("#")), lines[0] if lines else ""))


def _parsed(code: str) -> tuple[SourceFile, int]:
    """The block as a file, and where it starts in that file."""
    prefix = "if 1:\n" if code_margin(code) else ""
    return read_source("the block", prefix + code), len(prefix)


def shift(code: str, old: str, new: str, *, docstrings: bool = False) -> str:
    """Replace the margin `old` by `new`, except on lines that start inside a string."""
    if old == new:
        return code
    strings, edits, at = _strings(code, docstrings), [], 0
    for line in split_lines(code):
        if not is_blank(line) and line.startswith(old) and not any(start < at < end for start, end in strings):
            edits.append(Edit(at, at + len(old), new))
        at += len(line)
    return splice(code, edits)


def shift_expression(code: str, old: str, new: str) -> str:
    """Shift the later lines of an expression that goes from a line with the margin `old` to one with `new`."""
    return shift(f"{old}({code})", old, new)[len(new) + 1 : -1] if "\n" in code else code


def _strings(code: str, skip_docstrings: bool) -> list[Span]:
    if not any(mark in code for mark in ('"""', "'''", "\\\n", "\\\r\n")):
        return []
    try:
        source, offset = _parsed(code)
    except NotPython:
        raise Refused("the block is not whole statements, so its strings cannot be told from code; widen it") from None
    spans = {source.span(node) for node in source.syntax.nodes if isinstance(node, cst.BaseString)}
    spans -= {source.span(node) for node in source.syntax.nodes if isinstance(node, cst.ConcatenatedString)}
    if skip_docstrings:
        bodies = [node.body for node in source.syntax.nodes if isinstance(node, cst.FunctionDef | cst.ClassDef)]
        spans -= {source.span(body.body[0]) for body in bodies if is_docstring(body.body[0])}
    return [(start - offset, end - offset) for start, end in spans]


def line_range(path: str, text: str, first: int, last: int) -> Span:
    lines = split_lines(text)
    if not 1 <= first <= last <= len(lines):
        raise Refused(f"{path} has {len(lines)} lines, so {first} to {last} is no range in it; lines count from 1")
    start = sum(map(len, lines[: first - 1]))
    return start, start + sum(map(len, lines[first - 1 : last]))


def warn_if_torn(source: SourceFile, span: Span) -> None:
    for node in source.syntax.nodes:
        if isinstance(node, cst.BaseStatement) and _tears(source, span, node):
            place = source.at(line_span(source, node)[0])
            warn(f"the range cuts the statement at {place} in two; widen it, or select by name")
            return


def _tears(source: SourceFile, span: Span, node: cst.BaseStatement) -> bool:
    """A range may hold a whole statement, or lie within its body."""
    (start, end), first, last = span, line_span(source, node)[0], source.span(node)[1]
    if start <= first:
        return first < end < last
    body = getattr(node, "body", None)
    header_end = source.span(body.header)[0] if isinstance(body, cst.IndentedBlock) else last
    beyond = [line for line in split_lines(source.text[last:end]) if line.partition("#")[0].strip()]
    return start < header_end or (start < last and bool(beyond))
