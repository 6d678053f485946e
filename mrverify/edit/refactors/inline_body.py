"""The body of a function as text that can stand in its caller, with each `return` made into something else."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from mrverify.edit.analysis.arguments import is_steady
from mrverify.edit.analysis.closures import is_deferred, own_nodes
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.blocks import shift, shift_expression
from mrverify.edit.syntax.members import comments_above, line_span
from mrverify.edit.syntax.nodes import is_docstring, sole_statement
from mrverify.edit.syntax.offsets import Edit, Span, line_at, margin, splice
from mrverify.edit.syntax.scopes import LexicalScope, Use
from mrverify.edit.syntax.source import SourceFile

_Suite = Sequence[cst.CSTNode]


class Body:
    def __init__(self, source: SourceFile, function: LexicalScope) -> None:
        self._source, self._function = source, function
        suite = cst.ensure_type(function.node, cst.FunctionDef).body
        self.span = start, end = source.span(suite)
        self.names = {node: use for node, use in source.uses.items() if start <= use.start < end}
        self.uses = list(self.names.values())
        self.captured = [use.name for use in self.uses if use.owner is function and is_deferred(source, use)]
        lines = suite.body[is_docstring(suite.body[0]) :]
        self._lines = [each for each in lines if not isinstance(sole_statement(each), cst.Global | cst.Nonlocal)]
        only = sole_statement(lines[0]) or lines[0] if len(lines) == 1 else None
        self.expression = only.value if isinstance(only, cst.Return) else None
        self.first = sole_statement(self._lines[0]) or self._lines[0] if self._lines else None
        self.has_return = any(map(_has_return, lines))
        self._edits: list[Edit] = []
        self._prefix = ""

    def uses_of(self, name: str) -> list[Use]:
        return [use for use in self.uses if use.name == name and use.owner is self._function]

    def code(self, edits: Sequence[Edit], span: Span) -> str:
        return splice(self._source.text, [edit for edit in edits if span[0] <= edit.start < span[1]], span)

    def expression_at(self, edits: Sequence[Edit], node: cst.BaseExpression, indent: str) -> str:
        """Return the code of an expression, for a line that has this margin."""
        span = self._source.outer_span(node)
        return shift_expression(self.code(edits, span), margin(line_at(self._source.text, span[0])), indent)

    def statements(self, edits: list[Edit], indent: str, prefix: str | None, spare: str) -> tuple[str, str | None]:
        """Return the lines, with `prefix` for each `return `. With no prefix, return the result's code as well."""
        lines, self._edits = self._lines, edits
        if not all(isinstance(each, cst.BaseStatement) for each in lines):
            raise Refused(
                f"{self._source.at(self.span[0])}: put the body of {self._function.name} on its own lines first"
            )
        last = sole_statement(lines[-1]) if lines else None
        above = lines[: len(lines) - isinstance(last, cst.Return)]
        if prefix is None and not any(map(_has_return, above)):
            return self._text(above, indent), self._value(last, indent) if isinstance(last, cst.Return) else "None"
        self._prefix = f"{spare} = " if prefix is None else prefix
        if prefix == "return ":
            return self._text(lines, indent) + ("" if _always_leaves(lines) else self._line(indent, "None")), None
        return self._tail(lines, indent), spare if prefix is None else None

    def _value(self, statement: cst.Return, indent: str) -> str:
        return self.expression_at(self._edits, statement.value, indent) if statement.value else "None"

    def _top(self, statement: cst.CSTNode) -> int:
        return comments_above(self._source.text, line_span(self._source, statement)[0], 0)

    def _text(self, lines: _Suite, indent: str, end: int | None = None) -> str:
        if not lines:
            return ""
        start, old = self._top(lines[0]), margin(line_at(self._source.text, self._source.span(lines[0])[0]))
        return shift(self.code(self._edits, (start, end or line_span(self._source, lines[-1])[1])), old, indent)

    def _line(self, indent: str, value: str, note: str = "") -> str:
        """Return the statement that stands for `return value`. One that would do nothing is left out."""
        if self._prefix == f"{value} = " or (not self._prefix and value == "None"):
            return f"{indent}{note.strip()}{self._source.newline}" if note.strip() else ""
        return f"{indent}{self._prefix}{value}{note.rstrip()}{self._source.newline}"

    def _tail(self, lines: _Suite, indent: str) -> str:
        """Return statements after which the function ends. What follows a guard clause becomes its `else`."""
        source = self._source
        index = next((at for at, each in enumerate(lines) if _has_return(each)), None)
        if index is None:
            return self._text(lines, indent) + ("" if _always_leaves(lines) else self._line(indent, "None"))
        node, simple = lines[index], sole_statement(lines[index])
        start, end = line_span(source, node)
        above = (
            self._text(lines[:index], indent, start)
            if index
            else _comments(source.text[self._top(node) : start], indent)
        )
        if isinstance(simple, cst.Return):
            is_idle = not self._prefix and simple.value and is_steady(source, simple.value)
            return above + self._line(
                indent, "None" if is_idle else self._value(simple, indent), source.text[source.span(node)[1] : end]
            )
        if isinstance(node, cst.If):
            return above + self._branches(node, lines[index + 1 :], indent)
        raise Refused(
            f"{source.at(start)}: a `return` within this statement fits only "
            f"where the call is `return {self._function.name}(...)`"
        )

    def _branches(self, node: cst.If | cst.Else | None, rest: _Suite, indent: str) -> str:
        source, inner = self._source, indent + self._source.syntax.module.default_indent
        if node is None:
            code = self._tail(rest, inner)
            return f"{indent}else:{source.newline}{code}" if _has_code(code) else ""
        if not isinstance(node.body, cst.IndentedBlock):
            raise Refused(f"{source.at(source.span(node)[0])}: put the body of this branch on its own lines first")
        lines = node.body.body
        if rest and not _always_leaves(lines) and isinstance(node, cst.If):
            raise Refused(
                f"{source.at(source.span(node)[0])}: only some paths through this `if` return; use `edit` first"
            )
        header = self.code(self._edits, (source.span(node)[0], source.span(node.body.header)[1]))
        if isinstance(node, cst.If):
            test = self.code(self._edits, source.outer_span(node.test))
            header = header.replace(test, self.expression_at(self._edits, node.test, indent), 1)
        code = self._tail(lines, inner) if _always_leaves(lines) or not rest else self._joined(lines, rest, inner)
        code = indent + header + code + ("" if _has_code(code) else f"{inner}pass{source.newline}")
        return code + (self._branches(node.orelse, rest, indent) if isinstance(node, cst.If) else "")

    def _joined(self, lines: _Suite, rest: _Suite, indent: str) -> str:
        if any(map(_has_return, lines)):
            place = self._source.at(self._source.span(lines[0])[0])
            raise Refused(f"{place}: only some paths through this `else` return; use `edit` first")
        return self._text(lines, indent) + self._tail(rest, indent)


def _comments(text: str, indent: str) -> str:
    return "".join(indent + line.lstrip() for line in text.splitlines(keepends=True))


def _has_code(text: str) -> bool:
    return any(line.strip() and not line.lstrip().startswith("#") for line in text.splitlines())


def _has_return(statement: cst.CSTNode) -> bool:
    return any(isinstance(node, cst.Return) for node in own_nodes([statement]))


def _always_leaves(lines: _Suite) -> bool:
    last = lines[-1] if lines else None
    while isinstance(last, cst.If) and _always_leaves(last.body.body):
        last = last.orelse
    if isinstance(last, cst.Else):
        return _always_leaves(last.body.body)
    return isinstance(last and (sole_statement(last) or last), cst.Return | cst.Raise)
