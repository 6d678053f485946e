"""Parse with libcst, and say where in the text each node lies.

Changes are spliced into the original text and never printed from the tree, because libcst's printer
drops some whitespace (a form feed before a statement, a space before the colon of `except`).
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

import libcst as cst
from libcst.metadata import ByteSpanPositionProvider, CodeSpan, MetadataWrapper

from mrverify.edit.text import Span


class Unparsable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Syntax:
    """The tree of a text that ends in a newline."""

    def __init__(self, text: str) -> None:
        if "\r" in text.replace("\r\n", "") and text.count("\n") == 1:
            raise Unparsable(1, "its lines end in a lone carriage return")
        try:
            self.module = cst.parse_module(text)
            wrapper = MetadataWrapper(self.module, unsafe_skip_copy=True)
            self.printed: Mapping[cst.CSTNode, CodeSpan] = wrapper.resolve(ByteSpanPositionProvider)
        except cst.ParserSyntaxError as error:
            raise Unparsable(min(error.raw_line, text.count("\n")), "invalid syntax") from None
        except (cst.CSTValidationError, UnicodeError, RecursionError) as error:
            raise Unparsable(1, "nested too deeply" if isinstance(error, RecursionError) else str(error)) from None
        exact = text.isascii() and self.printed[self.module].length == len(text)
        self._offsets = None if exact else _align(self.module.code, text)

    def span(self, node: cst.CSTNode) -> Span:
        """Without the node's own parentheses."""
        found = self.printed[node]
        start, end = found.start, found.start + found.length
        if self._offsets is None:
            return start, end
        return self._offsets[start], self._offsets[end - 1] + 1 if end > start else self._offsets[start]


parse = lru_cache(maxsize=64)(Syntax)


def _align(printed: str, text: str) -> list[int]:
    """For each UTF-8 byte of the printed tree, the offset of its character in the text."""
    offsets, at = [], 0
    for char in printed:
        while at < len(text) and text[at] != char and (text[at].isspace() or text[at] == "\\"):
            at += 1
            if char.isspace() and text[at - 1 : at] == "\n":
                break
        offsets += [at] * len(char.encode())
        if text[at : at + 1] == char:
            at += 1
        elif not char.isspace():
            raise Unparsable(text.count("\n", 0, at) + 1, "libcst reads this line differently from Python")
    return [*offsets, len(text)]


def dotted_name(node: cst.CSTNode | None) -> str:
    """`a.b.c` for a chain of plain names, and otherwise nothing."""
    if isinstance(node, cst.Name):
        return node.value
    if isinstance(node, cst.Attribute) and (head := dotted_name(node.value)):
        return f"{head}.{node.attr.value}"
    return ""


def last_name(node: cst.CSTNode | None) -> str:
    """The `c` of `a.b.c`, of `c(...)` and of `c[...]`."""
    if isinstance(node, cst.Call):
        return last_name(node.func)
    if isinstance(node, cst.Subscript):
        return last_name(node.value)
    if isinstance(node, cst.Attribute):
        return node.attr.value
    return node.value if isinstance(node, cst.Name) else ""


def sole_statement(line: cst.CSTNode) -> cst.BaseSmallStatement | None:
    return line.body[0] if isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1 else None


def is_import(line: cst.CSTNode) -> bool:
    return isinstance(sole_statement(line), cst.Import | cst.ImportFrom)


def is_docstring(line: cst.CSTNode) -> bool:
    statement = sole_statement(line)
    return isinstance(statement, cst.Expr) and isinstance(statement.value, cst.SimpleString | cst.ConcatenatedString)


def is_definition(line: cst.CSTNode) -> bool:
    return isinstance(line, cst.FunctionDef | cst.ClassDef)


def is_typing_guard(line: cst.CSTNode) -> bool:
    return isinstance(line, cst.If) and dotted_name(line.test).rpartition(".")[2] == "TYPE_CHECKING"


def is_main_guard(line: cst.CSTNode) -> bool:
    test = line.test if isinstance(line, cst.If) else None
    return isinstance(test, cst.Comparison) and dotted_name(test.left) == "__name__"
