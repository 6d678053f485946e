"""Which dotted paths an expression may spell, as far as one file shows. This only ever adds a finding."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, product
from posixpath import dirname

from mrverify.check.obligations.values import Values
from mrverify.model.callees import assigned_value
from mrverify.model.syntax import string

UNKNOWN = "\0"  # This stands for a piece that may be any text.
_DEEPEST, _MOST_SPELLINGS = 5, 5000
_PERCENT_FIELD, _BRACED_FIELD = re.compile(r"%(?:\(\w*\))?[^a-zA-Z]*[a-zA-Z]"), re.compile(r"\{([^{}]*)\}")


def spellings(values: Values, expression: ast.expr) -> list[str]:
    """Return the texts that an expression may give, through variables, parameters and each way to join strings."""

    @cache
    def of(node: str | ast.expr, depth: int) -> list[str]:
        if (text := node if isinstance(node, str) else string(node)) is not None:
            return [text]
        ways = _ways(values, node) if isinstance(node, ast.expr) and depth < _DEEPEST else ()
        texts = (each for pieces in ways for each in product(*(of(piece, depth + 1) for piece in pieces)))
        found = list(dict.fromkeys(map("".join, islice(texts, _MOST_SPELLINGS))))
        return found if found and next(texts, None) is None else [UNKNOWN, *found]

    return of(expression, 0)


def may_spell(spelling: str, text: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, filter(None, f" {spelling} ".split(UNKNOWN)))), f" {text} "))


def _ways(values: Values, node: ast.expr) -> Iterator[Iterable[str | ast.expr]]:
    """Yield each sequence of pieces of which an expression may be made."""
    match node:
        case ast.JoinedStr(pieces):
            yield pieces
        case ast.FormattedValue(value):
            yield [value]
        case ast.BinOp(left, ast.Add(), right):
            yield left, right
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), right):
            yield _filled(_PERCENT_FIELD.split(template), right.elts if isinstance(right, ast.Tuple) else [right])
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), arguments, keywords):
            texts = _BRACED_FIELD.split(template)
            named = {each.arg: each.value for each in keywords} | dict(zip("0123456789", arguments, strict=False))
            unnamed = iter(arguments)
            yield _filled(texts[::2], [named.get(field) if field else next(unnamed, None) for field in texts[1::2]])
        case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [ast.List(items) | ast.Tuple(items)]):
            yield [piece for item in items for piece in (glue, item)][1:]
        case ast.Attribute(owner, "__name__"):
            if (binding := values.side.resolver.binding(values.module, owner)) and binding.kind == "module":
                yield [values.side.layout.name(binding.path)]
        case ast.Name("__package__"):
            yield [values.side.layout.name(f"{dirname(values.module.path)}/__init__.py")]
        case ast.Subscript(table, key):
            yield [UNKNOWN]
            yield from ([item] for each in (table, *values.assigned(table)) for item in _items(each, key))
        case ast.IfExp(_, one, other):
            yield from ([one], [other])
        case _:
            binders = values.side.classes.defined(values.module, node)
            is_shown = all(home is values.module and assigned_value(home, binder) for home, binder in binders)
            if not is_shown or not isinstance(node, ast.Name):
                yield [UNKNOWN]  # Other code may pass or assign something else.
            yield from ([each] for each in values.assigned(node))


def _items(table: ast.expr, key: ast.expr) -> list[ast.expr]:
    """Return the items of a display that a key may select."""
    wanted = _value(key)
    if isinstance(table, ast.Dict):
        return [item for own, item in zip(table.keys, table.values, strict=True) if wanted in (None, _value(own))]
    items: list[ast.expr] = getattr(table, "elts", [])
    return items[wanted : wanted + 1] if isinstance(wanted, int) else items


def _value(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def _filled(texts: list[str], fields: Iterable[ast.expr | None]) -> Iterator[str | ast.expr]:
    given = iter(fields)
    yield texts[0]
    for text in texts[1:]:
        yield from (next(given, None) or UNKNOWN, text)
