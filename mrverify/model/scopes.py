"""Which scope owns each name, and where each node stands. A function is walked when something asks about it."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TypeVar, cast

from mrverify.model.bodies import Body
from mrverify.model.scope_walk import Place, Role, Scope, ScopeWalk, bound_name
from mrverify.model.syntax import Function, line_of
from mrverify.model.use import Use
from mrverify.model.words import BodyIndex

__all__ = ["Node", "Place", "Role", "Scope", "Scopes", "bound_in", "bound_name"]

Node = TypeVar("Node", bound=ast.AST)
Value = TypeVar("Value")

_has = dict.__contains__
_WORD = re.compile(r"\w+")
# No node of these kinds can be written without this keyword.
_KEYWORDS: dict[type, str] = {
    **dict.fromkeys((ast.Import, ast.ImportFrom, ast.alias), "import"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), "def"),
    **dict.fromkeys((ast.Match, ast.MatchClass), "case"),
    **{ast.ClassDef: "class", ast.Global: "global", ast.Nonlocal: "nonlocal", ast.Delete: "del", ast.Try: "try"},
}
_IN_NO_HEADER = (ast.stmt, ast.Call, ast.keyword, ast.Lambda, ast.pattern)  # No signature that is cut out holds these.


class _OnDemand(dict[ast.AST, Value]):
    """Looking a node up first walks the function that it stands in."""

    def __init__(self, reach: Callable[[ast.AST], bool]) -> None:
        self._reach = reach

    def __missing__(self, node: ast.AST) -> Value:
        if not self._reach(node):
            raise KeyError(node)
        return self[node]

    def __contains__(self, node: object) -> bool:
        return _has(self, node) or (isinstance(node, ast.AST) and self._reach(node) and _has(self, node))

    def get(self, node: ast.AST, default: Value | None = None) -> Value | None:  # type: ignore[override]
        return super().get(node) if node in self else default


class _Part:
    """The nodes of one function's body or signature, or those outside all of these, by their type."""

    def __init__(self, nodes: dict[type, list[ast.AST]]) -> None:
        self.nodes = nodes
        self._by_line: dict[type, list[ast.AST]] = {}
        self._by_word: dict[type, dict[str, list[ast.AST]]] = {}

    def within(self, kind: type, lines: range) -> list[ast.AST]:
        if kind not in self._by_line:
            self._by_line[kind] = sorted(self.nodes.get(kind, ()), key=line_of)
        nodes = self._by_line[kind]
        return nodes[bisect_left(nodes, lines.start, key=line_of) : bisect_left(nodes, lines.stop, key=line_of)]

    def with_word(self, kind: type, word: str) -> list[ast.AST]:
        if kind not in self._by_word:
            found = self._by_word[kind] = {}
            for node in self.nodes.get(kind, ()):
                for each in _words(node):
                    found.setdefault(each, []).append(node)
        return self._by_word[kind].get(word, [])


def _words(node: ast.AST) -> Iterable[str]:
    if isinstance(node, ast.Constant):
        return set(_WORD.findall(node.value)) if isinstance(node.value, str) else ()
    if isinstance(node, ast.keyword):
        return [node.arg or "**"]
    return [node.id if isinstance(node, ast.Name) else cast("ast.Attribute", node).attr]


def _may_hold(kind: type, bodies: Iterable[Body]) -> list[Body]:
    return [body for body in bodies if kind not in _KEYWORDS or body.has_keyword(_KEYWORDS[kind])]


def bound_in(statements: list[ast.stmt]) -> dict[str, list[ast.AST]]:
    """Return the nodes of some statements that bind each name of their module. Nothing else of the walk is kept."""
    module = Scope("module", ast.Module(statements, []), None)
    walk = ScopeWalk({}, {}, {}, False, lambda body: None)
    walk.module(module)
    for body in _may_hold(ast.Global, list(walk.deferred)):
        walk.body(body)
    return module.binders


class Scopes:
    """Lists of nodes are in the order of the source. Look up in the three maps, but do not iterate over them."""

    def __init__(self, tree: ast.Module, deferred_annotations: bool = False, index: BodyIndex | None = None) -> None:
        self.module = Scope("module", tree, None)
        self.places: dict[ast.AST, Place] = _OnDemand(self._reach)
        # The scope that a definition, lambda or comprehension opens.
        self.inner: dict[ast.AST, Scope] = _OnDemand(self._reach)
        self.quoted: dict[ast.AST, ast.expr] = _OnDemand(self._reach)  # what the strings in annotations hold
        self._walk = ScopeWalk(self.places, self.inner, self.quoted, deferred_annotations, self._part)
        self._top = _Part(self._walk.module(self.module))
        self._bodies = list(self._walk.deferred)
        self._index = index or BodyIndex(self._bodies)
        self._parts: dict[Body, _Part] = {}
        self._signatures: dict[Body, _Part] = {}
        self._by_word: dict[tuple[type, str], Sequence[ast.AST]] = {}
        self._all: dict[type, list[ast.AST]] = {}
        for body in _may_hold(ast.Global, self._bodies if self._index.spells(b"global") else ()):
            self._part(body)  # It may bind names of the module.

    def nodes(self, kind: type[Node], *words: str) -> list[Node]:
        """Return the nodes of a kind. With words, skip the bodies and signatures that hold none of them."""
        if words:
            return self.nodes_in(kind, _may_hold(kind, self._index.holding(*words)), self._index.headed_by(*words))
        if kind not in self._all:
            self._all[kind] = list(self.nodes_in(kind, _may_hold(kind, self._bodies), self._bodies))
        return cast("list[Node]", self._all[kind])

    def nodes_in(self, kind: type[Node], bodies: Iterable[Body], signatures: Iterable[Body] = ()) -> list[Node]:
        """Return the nodes of a kind in these bodies, in the signatures of these, and in what was not cut out."""
        return self._gather(kind, bodies, signatures, lambda part: part.nodes.get(kind, []))

    def nodes_within(self, kind: type[Node], lines: range, word: str = "", use: Use = Use.ANY) -> list[Node]:
        """Return the nodes of a kind that start on some lines. With a word, skip the functions that do not use it."""
        first, stop = (
            bisect_left(self._bodies, line, key=lambda body: body.first_line) for line in (lines.start, lines.stop)
        )
        bodies = [body for body in self._bodies[max(first - 1, 0) : stop] if lines.start <= self._last_line(body)]
        near = (
            body
            for body in bodies
            if body.header and lines.start < body.start_line and word.encode() in body.header.text
        )
        parts = [self._top, *(part for _, part in self._ranked_signatures(near, kind))]
        parts += [self._part(body) for body in bodies if not word or body.may_use(word, use)]
        found = [node for part in parts for node in part.within(kind, lines)]
        return cast("list[Node]", sorted(found, key=line_of))

    def _last_line(self, body: Body) -> int:
        return self._walk.deferred[body][0].end_lineno or body.start_line

    def outer_nodes(self, kind: type[Node]) -> list[Node]:
        """Return the nodes of a kind that stand outside the bodies of functions, and perhaps some others."""
        return self.nodes_in(kind, (), self._bodies)

    def names(self, name: str) -> Sequence[ast.Name]:
        return self._with_word(ast.Name, name)

    def attributes(self, name: str) -> Sequence[ast.Attribute]:
        return self._with_word(ast.Attribute, name)

    def keywords(self, name: str) -> Sequence[ast.keyword]:
        return self._with_word(ast.keyword, name)

    def strings(self, word: str) -> Sequence[ast.Constant]:
        """Return the strings that hold a word."""
        return self._with_word(ast.Constant, word)

    def functions(self) -> list[Function]:
        return [*self.nodes(ast.FunctionDef), *self.nodes(ast.AsyncFunctionDef)]

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self.places[node].parent

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while parent := self.places[node].parent:
            yield parent
            node = parent

    def variable(self, node: ast.AST, name: str) -> tuple[Scope, str]:
        """Return the owner and the true name of a name that is written at this node."""
        scope = self.places[node].scope
        name = scope.mangle(name) if name[:2] == "__" else name
        return scope.owner(name), name

    def _with_word(self, kind: type[Node], word: str) -> Sequence[Node]:
        if (kind, word) not in self._by_word:
            bodies, signatures = self._index.holding(word), () if kind is ast.Constant else self._index.headed_by(word)
            found = self._gather(kind, bodies, signatures, lambda part: part.with_word(kind, word))
            self._by_word[kind, word] = tuple(found)
        return cast("Sequence[Node]", self._by_word[kind, word])

    def _gather(
        self,
        kind: type[Node],
        bodies: Iterable[Body],
        signatures: Iterable[Body],
        select: Callable[[_Part], list[ast.AST]],
    ) -> list[Node]:
        parts = [*self._ranked_signatures(signatures, kind), *((body.start_line, self._part(body)) for body in bodies)]
        inner = [(rank, node) for rank, part in parts for node in select(part)]
        return cast("list[Node]", self._merged(select(self._top), inner))

    def _merged(self, outer: list[ast.AST], inner: Sequence[tuple[float, ast.AST]]) -> list[ast.AST]:
        """The nodes of a body rank as its first line, after those of its signature and before the next outer ones."""
        if not inner:
            return outer
        starts = self._start_lines
        ranked = [(starts[bisect_right(starts, line_of(node)) - 1] + 0.5, node) for node in outer]
        return [node for _, node in sorted([*ranked, *inner], key=itemgetter(0))]

    def _ranked_signatures(self, bodies: Iterable[Body], kind: type = ast.Name) -> Iterator[tuple[float, _Part]]:
        for body in () if issubclass(kind, _IN_NO_HEADER) else filter(self._walk.signatures.__contains__, bodies):
            if body not in self._signatures:
                self._signatures[body] = part = _Part({})
                part.nodes = self._walk.signature(body)
            yield body.start_line - 0.25, self._signatures[body]

    @cached_property
    def _start_lines(self) -> list[int]:
        return [0, *(body.start_line for body in self._bodies)]

    def _part(self, body: Body) -> _Part:
        if body not in self._parts:
            self._parts[body] = part = _Part({})
            part.nodes = self._walk.body(body)
        return self._parts[body]

    def _reach(self, node: ast.AST) -> bool:
        """Walk the function that a node may stand in, and return whether there was one left to walk."""
        if _has(self.places, node):
            return False
        if line := line_of(node):
            index = bisect_right(self._bodies, line, key=lambda body: body.first_line)
            bodies = self._bodies[index - 1 : index]
            near = [body for body in bodies if line < body.start_line]
        else:
            near = [body for body in self._bodies if body.header and body.header.is_parsed]
            bodies = [body for body in self._bodies if body.is_parsed]
        walked = list(self._ranked_signatures(body for body in near if body not in self._signatures))
        if _has(self.places, node):
            return True
        return bool([self._part(body) for body in bodies if body not in self._parts] or walked)
