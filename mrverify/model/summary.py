"""Which words one blob of Python mentions, and in which ways."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

from mrverify.model.bodies import Body, body_of
from mrverify.model.headers import Header
from mrverify.model.syntax import TYPE_CALLS, TYPE_GENERICS, child_fields, last_name
from mrverify.model.use import Use
from mrverify.model.words import BodyIndex

__all__ = ["Summary", "Use"]

_WORD = re.compile(r"\w+")
_IN_HEADERS = Use.NAME | Use.ATTRIBUTE | Use.ATTRIBUTE_STORE | Use.PARAMETER


class Summary:
    """How a module mentions each word. Only the bodies whose text holds a word are read to answer for it."""

    def __init__(self, tree: ast.Module, index: BodyIndex) -> None:
        self._tree, self._index = tree, index
        self._inner: dict[Body | Header, _Mentions] = {}

    @cached_property
    def _outer(self) -> _Mentions:
        return _Mentions(self._tree.body)

    def mentions(self, word: str, use: Use = Use.ANY) -> bool:
        if self._outer.has(word, use):
            return True
        for header in (body.header for body in self._index.headed_by(word) if body.header and use & _IN_HEADERS):
            if header not in self._inner:
                self._inner[header] = _Mentions([header.signature.args, header.signature.returns])
            if header.parsed is None or self._inner[header].has(word, use):
                return True
        for body in self._index.holding(word):
            is_known = body in self._inner and body.parsed is not None
            if not is_known and not body.may_use(word, use):
                continue
            if body not in self._inner:
                self._inner[body] = _Mentions(body.statements)
            if body.parsed is None or self._inner[body].has(word, use):
                return True
        return False


class _Mentions:
    """The words of some statements, less the bodies that were cut out of them, by the way in which they are used."""

    def __init__(self, statements: Iterable[ast.AST | None]) -> None:
        self._words: defaultdict[Use, set[str]] = defaultdict(set)
        annotations: list[Any] = []
        self._add(list(statements), annotations)
        quoted = self._add(annotations, annotations)
        self._words[Use.NAME] |= quoted
        self._words[Use.ATTRIBUTE] |= quoted

    def has(self, word: str, use: Use) -> bool:
        return any(word in self._words.get(kind, ()) for kind in _kinds(use))

    def _add(self, stack: list[Any], annotations: list[Any]) -> set[str]:
        """Record the nodes on a stack, and return the words of their strings.

        Whatever may hold a quoted annotation is put on `annotations` instead.
        """
        words = self._words
        names, attributes, strings = words[Use.NAME], words[Use.ATTRIBUTE], set[str]()
        while stack:
            kind: type = type(node := stack.pop())
            if kind is ast.Name:
                names.add(node.id)
            elif kind is ast.Attribute:
                attributes.add(node.attr)
                if type(node.ctx) is not ast.Load:
                    words[Use.ATTRIBUTE_STORE].add(node.attr)
                stack.append(node.value)
            elif kind is ast.Constant:
                if type(node.value) is str:
                    strings.add(node.value)
            elif kind is ast.Call:
                stack.append(node.func)
                (annotations if last_name(node.func) in TYPE_CALLS else stack).extend(node.args + node.keywords)
            elif kind is ast.keyword:
                words[Use.KEYWORD].add(node.arg or "**")
                stack.append(node.value)
            elif kind is ast.Subscript:
                stack.append(node.value)
                (annotations if last_name(node.value) in TYPE_GENERICS else stack).append(node.slice)
            elif node is not None:
                if kind not in _UNNAMED:
                    self._add_own_words(node)
                body = body_of(node)
                for name in ("decorator_list",) if body and body.header else child_fields(kind):
                    value = [] if body and name == "body" else getattr(node, name)
                    is_type = name in _TYPE_FIELDS or (name == "value" and _is_alias(node))
                    (annotations if is_type else stack).extend(value if type(value) is list else (value,))
        found = set(_WORD.findall(" ".join(strings)))
        words[Use.STRING] |= strings & found
        words[Use.STRING_WORD] |= found
        words[Use.STRING_END] |= {each.rpartition(".")[2] for each in strings} & found
        return found

    def _add_own_words(self, node: ast.AST) -> None:
        """Record the names that a node holds as plain text."""
        words = self._words
        if isinstance(node, ast.arg):
            words[Use.PARAMETER].add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            words[Use.DEFINITION].add(node.name)
        elif isinstance(node, ast.ClassDef):
            words[Use.DEFINITION].add(node.name)
            words[Use.BASE].update(filter(None, (last_name(each) for base in node.bases for each in ast.walk(base))))
        elif isinstance(node, ast.alias):
            words[Use.IMPORT].update(filter(None, [*node.name.split("."), node.asname]))
        elif isinstance(node, ast.ImportFrom):
            words[Use.IMPORT].update(node.module.split(".") if node.module else ())
        elif isinstance(node, ast.Global | ast.Nonlocal):
            words[Use.NAME].update(node.names)
        elif isinstance(node, ast.MatchClass):
            words[Use.ATTRIBUTE].update(node.kwd_attrs)
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            words[Use.NAME].add(name)


_UNNAMED = {ast.Assign, ast.Expr, ast.If, ast.Return, ast.Compare, ast.Tuple, ast.List, ast.BinOp, ast.BoolOp}
_TYPE_FIELDS = {"annotation", "returns", "type_params"}


@cache
def _kinds(use: Use) -> list[Use]:
    return [kind for kind in Use if kind in use]


def _is_alias(node: ast.AST) -> bool:
    kind = type(node).__name__
    return kind == "TypeAlias" or (isinstance(node, ast.AnnAssign) and last_name(node.annotation) == "TypeAlias")
