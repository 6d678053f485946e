"""Which scope owns each name, and where each node stands. A function's body is walked when something asks about it."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar, cast

from mrverify.model.bodies import Body
from mrverify.model.scope_walk import Place, Role, Scope, ScopeWalk, bound_name
from mrverify.model.syntax import Function, line_of
from mrverify.model.use import Use
from mrverify.model.words import BodyIndex

__all__ = ["Node", "Place", "Role", "Scope", "Scopes", "bound_name"]

Node = TypeVar("Node", bound=ast.AST)
Value = TypeVar("Value")

_WORD = re.compile(r"\w+")
# No node of these kinds can be written without this keyword.
_KEYWORDS: dict[type, str] = {
    **dict.fromkeys((ast.Import, ast.ImportFrom, ast.alias), "import"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), "def"),
    **dict.fromkeys((ast.Match, ast.MatchClass), "case"),
    **{ast.ClassDef: "class", ast.Global: "global", ast.Nonlocal: "nonlocal", ast.Delete: "del", ast.Try: "try"},
}


class _OnDemand(dict[ast.AST, Value]):
    """Looking a node up first walks the function that it stands in."""

    def __init__(self, reach: Callable[[ast.AST], bool]) -> None:
        self._reach = reach

    def __missing__(self, node: ast.AST) -> Value:
        if not self._reach(node):
            raise KeyError(node)
        return self[node]

    def __contains__(self, node: object) -> bool:
        has = super().__contains__
        return has(node) or (isinstance(node, ast.AST) and self._reach(node) and has(node))

    def get(self, node: ast.AST, default: Value | None = None) -> Value | None:  # type: ignore[override]
        return super().get(node) if node in self else default


class _Part:
    """The nodes of one function's body, or those outside every such body, by their type."""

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


class Scopes:
    """Lists of nodes are in the order of the source. Look up in the three maps, but do not iterate over them."""

    def __init__(self, tree: ast.Module, deferred_annotations: bool = False, index: BodyIndex | None = None) -> None:
        self.module = Scope("module", tree, None)
        self.places: dict[ast.AST, Place] = _OnDemand(self._reach)
        # The scope that a definition, lambda or comprehension opens.
        self.inner: dict[ast.AST, Scope] = _OnDemand(self._reach)
        self.quoted: dict[ast.AST, ast.expr] = _OnDemand(self._reach)  # what the strings in annotations hold
        self._walk = ScopeWalk(self.places, self.inner, self.quoted, deferred_annotations, self._part)
        self._outer = _Part(self._walk.module(self.module))
        self._bodies = list(self._walk.deferred)
        self._index = index or BodyIndex(self._bodies)
        self._parts: dict[Body, _Part] = {}
        self._all: dict[type, list[ast.AST]] = {}
        for body in self._bodies:
            if body.has_keyword("global"):  # It may bind names of the module.
                self._part(body)

    def nodes(self, kind: type[Node], *words: str) -> list[Node]:
        """Return the nodes of a kind. With words, skip the functions whose bodies hold none, which saves most work."""
        if words:
            return self.nodes_in(kind, _may_hold(kind, self._index.holding(*words)))
        if kind not in self._all:
            self._all[kind] = list(self.nodes_in(kind, _may_hold(kind, self._bodies)))
        return cast("list[Node]", self._all[kind])

    def nodes_in(self, kind: type[Node], bodies: Iterable[Body]) -> list[Node]:
        """Return the nodes of a kind that stand in these bodies, which come in order, or in none."""
        return self._gather(bodies, lambda part: part.nodes.get(kind, []))

    def nodes_within(self, kind: type[Node], lines: range, word: str = "", use: Use = Use.ANY) -> list[Node]:
        """Return the nodes of a kind that start on some lines. With a word, skip the functions that do not use it."""
        first, stop = (
            bisect_left(self._bodies, line, key=lambda body: body.first_line) for line in (lines.start, lines.stop)
        )
        bodies = [body for body in self._bodies[max(first - 1, 0) : stop] if lines.start <= self._last_line(body)]
        bodies = [body for body in bodies if not word or body.may_use(word, use)]
        found = [node for part in (self._outer, *map(self._part, bodies)) for node in part.within(kind, lines)]
        return cast("list[Node]", sorted(found, key=line_of))

    def _last_line(self, body: Body) -> int:
        return self._walk.deferred[body][0].end_lineno or body.start_line

    def outer_nodes(self, kind: type[Node]) -> list[Node]:
        """Return the nodes of a kind that stand outside the bodies of functions, and perhaps some others."""
        return cast("list[Node]", self._outer.nodes.get(kind, []))

    def names(self, name: str) -> list[ast.Name]:
        return self._with_word(ast.Name, name)

    def attributes(self, name: str) -> list[ast.Attribute]:
        return self._with_word(ast.Attribute, name)

    def keywords(self, name: str) -> list[ast.keyword]:
        return self._with_word(ast.keyword, name)

    def strings(self, word: str) -> list[ast.Constant]:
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

    def _with_word(self, kind: type[Node], word: str) -> list[Node]:
        return self._gather(self._index.holding(word), lambda part: part.with_word(kind, word))

    def _gather(self, bodies: Iterable[Body], select: Callable[[_Part], list[ast.AST]]) -> list[Node]:
        outer = select(self._outer)
        inner = [(body.start_line, node) for body in bodies for node in select(self._part(body))]
        if not inner:
            return cast("list[Node]", outer)
        starts = self._start_lines
        ranked = [(starts[bisect_right(starts, line_of(node)) - 1] + 0.5, node) for node in outer]
        return cast("list[Node]", [node for _, node in sorted([*ranked, *inner], key=lambda each: each[0])])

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
        if dict.__contains__(self.places, node):
            return False
        if line := line_of(node):
            index = bisect_right(self._bodies, line, key=lambda body: body.first_line)
            bodies = self._bodies[index - 1 : index]
        else:
            bodies = [body for body in self._bodies if body.is_parsed]
        return bool([self._part(body) for body in bodies if body not in self._parts])
