"""Where an expression needs parentheses, if it is to take the place of another."""

from __future__ import annotations

import libcst as cst

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.source import SourceFile

_BARE, _TUPLE, _LAMBDA, _CONDITIONAL, _OR, _AND, _NOT, _COMPARISON = range(8)
_UNARY, _POWER, _AWAIT, _NUMBER, _ATOM = range(14, 19)
_LEVELS: dict[type, int] = {
    **dict.fromkeys((cst.Yield, cst.NamedExpr, cst.GeneratorExp), _BARE),
    **{cst.Tuple: _TUPLE, cst.Lambda: _LAMBDA, cst.IfExp: _CONDITIONAL, cst.Comparison: _COMPARISON},
    **{cst.Or: _OR, cst.And: _AND, cst.Not: _NOT, cst.BitOr: 8, cst.BitXor: 9, cst.BitAnd: 10},
    **{cst.LeftShift: 11, cst.RightShift: 11, cst.Add: 12, cst.Subtract: 12},
    **dict.fromkeys((cst.Multiply, cst.MatrixMultiply, cst.Divide, cst.FloorDivide, cst.Modulo), 13),
    **dict.fromkeys((cst.Plus, cst.Minus, cst.BitInvert), _UNARY),
    **{cst.Power: _POWER, cst.Await: _AWAIT, cst.Integer: _NUMBER, cst.ConcatenatedString: _NUMBER},
}


def _level(node: cst.CSTNode) -> int:
    return _LEVELS.get(type(getattr(node, "operator", node)), _ATOM)


def _least_level(source: SourceFile, slot: cst.CSTNode) -> int:
    parent = source.parents.get(slot)
    if getattr(slot, "lpar", None) or isinstance(parent, cst.Return | cst.Assign | cst.AugAssign | cst.Expr):
        return _TUPLE
    if isinstance(parent, cst.BinaryOperation | cst.BooleanOperation):
        return _level(parent) + ((slot is parent.right) != isinstance(parent.operator, cst.Power))
    if isinstance(parent, cst.UnaryOperation):
        return _level(parent)
    if isinstance(parent, cst.Attribute | cst.Subscript | cst.Call | cst.Await):
        return _ATOM
    if isinstance(parent, cst.Comparison | cst.ComparisonTarget | cst.StarredElement | cst.StarredDictElement):
        return _COMPARISON + 1
    if isinstance(parent, cst.IfExp | cst.CompFor | cst.CompIf):
        return _OR
    return _CONDITIONAL if isinstance(parent, cst.FormattedStringExpression) else _LAMBDA


def fitted(source: SourceFile, slot: cst.CSTNode, code: str) -> str:
    """Return an expression's code as it has to be written in place of `slot`."""
    code = _at_least(_least_level(source, slot), code)
    for outer in source.ancestors(slot):
        if isinstance(outer, cst.FormattedString):
            code = _within_fstring(source, outer, f"({code})" if code.startswith("{") else code)
    return code


def as_receiver(code: str) -> str:
    return _at_least(_ATOM, code)


def as_value(code: str) -> str:
    return _at_least(_TUPLE, code)


def _at_least(level: int, code: str) -> str:
    try:
        node = cst.parse_expression(code)
    except cst.ParserSyntaxError:  # It spans lines, or it is valid only within brackets.
        return f"({code})"
    return code if node.lpar or _level(node) >= level else f"({code})"


def _within_fstring(source: SourceFile, string: cst.FormattedString, code: str) -> str:
    """Before Python 3.12, a field can hold no backslash, no `#`, no line break, and not its string's quote."""
    quote, other = string.end, "'" if '"' in string.end else '"'
    if quote in code and other not in code:
        swapped = code.replace(quote[0], other)
        code = swapped if '"""' not in code and "'''" not in code else code
    if any(each in code for each in (quote, "\\", "#", "\n")):
        raise Refused(f"{source.at(source.span(string)[0])}: this f-string cannot hold `{code}`; use a variable there")
    return code
