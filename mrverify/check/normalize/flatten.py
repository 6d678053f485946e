"""Write a resolved tree as a flat list of tokens, each of which keeps its origin."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from mrverify.model.bindings import Reference
from mrverify.model.syntax import BLOCKS, Definition, Function, defaults_of, parameters
from mrverify.model.tokens import Kind, Token
from mrverify.model.tree import Local, Opaque, Ref, Var, origin
from mrverify.model.walks import run_at_once

_IGNORED = {"ctx", "type_comment", "kind", "decorator_list"}
_Item = ast.AST | Token


def flatten(statements: Iterable[ast.stmt]) -> list[Token]:
    """The token of a variable has no text, since only what flows through it counts."""
    return _written([item for each in statements for item in _rows(each, 1)])


def flatten_header(function: Function) -> list[Token]:
    return _written(list(_header(function, 0)))


def _written(items: list[_Item]) -> list[Token]:
    written, stack = [], items[::-1]
    while stack:
        if isinstance(item := stack.pop(), Token):
            written.append(item)
        else:
            stack += reversed(_expand(item))
    return written


def _token(kind: Kind, text: str, node: ast.AST, about: Reference | Local | ast.AST | None = None) -> Token:
    where = origin(node)
    return tuple.__new__(Token, (kind, text, where.line, about, where))


def _header(node: ast.AST, depth: int) -> Iterator[_Item]:
    for decorator in getattr(node, "decorator_list", ()):
        yield from (_token("row", str(depth), decorator), _token("syntax", "@", decorator), decorator)
    yield from (_token("row", str(depth), node), node)


def _rows(node: ast.AST, depth: int) -> Iterator[_Item]:
    yield from _header(node, depth)
    if isinstance(written := origin(node).node, Definition) and isinstance(node, Definition):
        yield from (_token("syntax", mark, node) for mark in marks(written))
    for field in BLOCKS:
        block = getattr(node, field, None) or []
        if field in ("orelse", "finalbody") and block:
            yield from (_token("row", str(depth), block[0]), _token("syntax", field, block[0]))
        is_elif = field == "orelse" and isinstance(node, ast.If) and [type(each) for each in block] == [ast.If]
        for inner in block:
            yield from _rows(inner, depth + (field != "handlers" and not is_elif))


def marks(definition: Definition) -> list[str]:
    """Return what a definition's source shows and its tree may not: a `yield` that cannot run, and its docstring."""
    inside = (node for each in definition.body for node in run_at_once(each))
    found = ["generator"] * any(isinstance(node, ast.Yield | ast.YieldFrom) for node in inside)
    text = ast.get_docstring(definition) or ""
    return [*found, text] if text and (definition.decorator_list or ">>>" in text) else found


def _expand(node: ast.AST) -> list[_Item]:
    written = origin(node).node
    if isinstance(node, Ref):
        return [_token("reference", node.reference.binding.short_name, node, node.reference)]
    if isinstance(node, Var):
        return [_token("local", "", node, node.local)]
    if isinstance(node, Opaque):
        is_plain_quote = node.text == "quoted" and not _quotes_matter(node)
        return [*node.parts] if is_plain_quote else [_token("syntax", node.text, node), *node.parts, _end(node)]
    if isinstance(node, ast.Attribute):
        return [_token("syntax", ".", node), node.value, _token("attribute", node.attr, node, written)]
    if isinstance(node, ast.keyword) and node.arg:
        return [_token("keyword", node.arg, node, written), node.value]
    if isinstance(node, ast.Constant):
        if isinstance(node.value, str):
            return [_token("string", node.value, node, written)]
        text = hex(node.value) if type(node.value) is int else repr(node.value)
        return [_token("syntax", f"{type(node.value).__name__} {text}", node)]
    return _signature(node) if isinstance(node, ast.arguments) else _fields(node)


def _quotes_matter(node: Opaque) -> bool:
    """Return whether quotes are more than layout, as in `"A" | None`, which raises where `A | None` does not."""
    unit, text, *_ = origin(node)
    parent, _, role = unit.module.scopes.places[text]
    return role == "annotation" and (isinstance(parent, ast.BinOp) or getattr(parent, "value", None) is text)


def _end(node: ast.AST) -> Token:
    return _token("syntax", "end", node)


def _fields(node: ast.AST) -> list[_Item]:
    items: list[_Item] = [_token("syntax", type(node).__name__, node)]
    for field in node._fields:
        if field not in _IGNORED and (isinstance(node, ast.expr) or field not in BLOCKS):
            value = getattr(node, field, None)
            for each in value if isinstance(value, list) else [value]:
                if not isinstance(each, ast.AST):
                    items.append(_token("syntax", repr(each), node))
                else:
                    items.append(_token("syntax", type(each).__name__, node) if field in ("op", "ops") else each)
            items += [_end(node)] * isinstance(value, list)
    return items


def _signature(node: ast.arguments) -> list[_Item]:
    defaults = defaults_of(node)
    marks = {**dict.fromkeys(node.posonlyargs, "/"), **dict.fromkeys(node.kwonlyargs, "by keyword")}
    items: list[_Item] = []
    for each in parameters(node):
        mark = "*" if each is node.vararg else "**" if each is node.kwarg else marks.get(each, "either way")
        items += [each, _token("syntax", mark, each), defaults.get(each) or _token("syntax", "no default", each)]
    return [*items, _end(node)]
