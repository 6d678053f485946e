"""Parse with libcst, and say where in the text each node lies.

Changes are spliced into the original text and never printed from the tree, because libcst's printer
drops some whitespace (a form feed before a statement, a space before the colon of `except`).
"""

from __future__ import annotations

from functools import lru_cache

import libcst as cst

from mrverify.edit.syntax.depth import DEEPEST, too_deep
from mrverify.edit.syntax.offsets import line_number
from mrverify.edit.syntax.positions import Positions

FromImport = cst.ImportFrom | cst.LazyImportFrom
AnyImport = cst.Import | cst.LazyImport | FromImport


class Unparsable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Syntax(Positions):
    """The tree of a text that ends in a newline."""

    def __init__(self, text: str) -> None:
        if "\r" in text.replace("\r\n", "") and text.count("\n") == 1:
            raise Unparsable(1, "its lines end in a lone carriage return")
        if (at := too_deep(text)) is not None:
            raise Unparsable(line_number(text, at), f"it nests more than {DEEPEST} operators or branches")
        try:
            self.module = cst.parse_module(text)
            super().__init__(self.module, text)
        except cst.ParserSyntaxError as error:
            raise Unparsable(min(error.raw_line, text.count("\n")), "invalid syntax") from None
        except (cst.CSTValidationError, ValueError, RecursionError) as error:
            raise Unparsable(1, "nested too deeply" if isinstance(error, RecursionError) else str(error)) from None


parse = lru_cache(maxsize=64)(Syntax)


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
    return isinstance(sole_statement(line), AnyImport)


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
