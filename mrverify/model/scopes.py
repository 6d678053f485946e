"""Which scope owns each name, and where each node stands. Code is walked when something asks about it."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TypeVar, cast

from mrverify.model.bodies import Body
from mrverify.model.parts import Part
from mrverify.model.scope_walk import Place, Role, Scope, ScopeWalk, bound_name
from mrverify.model.syntax import Function, Node, line_of, position
from mrverify.model.top_level import TopLevel
from mrverify.model.use import Use
from mrverify.model.words import BodyIndex

__all__ = ["Node", "Place", "Role", "Scope", "Scopes", "bound_in", "bound_name"]

Value = TypeVar("Value")

_has = dict.__contains__
# No node of these kinds can be written without this keyword.
_KEYWORDS: dict[type, str] = {
    **dict.fromkeys((ast.Import, ast.ImportFrom, ast.alias), "import"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), "def"),
    **dict.fromkeys((ast.Match, ast.MatchClass), "case"),
    **{ast.ClassDef: "class", ast.Global: "global", ast.Nonlocal: "nonlocal", ast.Delete: "del", ast.Try: "try"},
}
_IN_NO_HEADER = (ast.stmt, ast.Call, ast.keyword, ast.Lambda, ast.pattern)  # No signature that is cut out holds these.


class _OnDemand(dict[ast.AST, Value]):
    """Looking a node up first walks the code that it stands in."""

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


class _ModuleBinders(Mapping[str, list[ast.AST]]):
    """Looking a name up first walks the code that may bind it."""

    def __init__(self, binders_of: Callable[[str], list[ast.AST]], names: Callable[[], Iterable[str]]) -> None:
        self._binders_of, self._names = binders_of, names

    def __getitem__(self, name: str) -> list[ast.AST]:
        if found := self._binders_of(name):
            return found
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _may_hold(kind: type, bodies: Iterable[Body]) -> list[Body]:
    return [body for body in bodies if kind not in _KEYWORDS or body.has_keyword(_KEYWORDS[kind])]


def bound_in(statements: list[ast.stmt]) -> dict[str, list[ast.AST]]:
    """Return the nodes of some statements that bind each name of their module. Nothing else of the walk is kept."""
    walk = ScopeWalk(ast.Module(statements, []), {}, {}, {}, False, lambda body: None)
    walk.statements(statements)
    for body in _may_hold(ast.Global, list(walk.deferred)):
        walk.body(body)
    return walk.bound


class Scopes:
    """Lists of nodes are in the order of the source. Look up in the three maps, but do not iterate over them."""

    def __init__(self, tree: ast.Module, deferred_annotations: bool, index: BodyIndex, data: bytes | None) -> None:
        """`index` has the bodies that were cut out of the tree, and `data` is its text if that is UTF-8."""
        self.places: dict[ast.AST, Place] = _OnDemand(self._reach)
        # The scope that a definition, lambda or comprehension opens.
        self.inner: dict[ast.AST, Scope] = _OnDemand(self._reach)
        self.quoted: dict[ast.AST, ast.expr] = _OnDemand(self._reach)  # what the strings in annotations hold
        self._walk = ScopeWalk(tree, self.places, self.inner, self.quoted, deferred_annotations, self._part)
        self.module = self._walk.module
        self.module.binders = _ModuleBinders(self._binders_of, self._module_names)
        self._top = TopLevel(tree, self._walk, data)
        self._index, self._bodies = index, index.bodies
        self._binders: dict[str, list[ast.AST]] = {}
        self._parts: dict[Body, Part] = {}
        self._signatures: dict[Body, Part] = {}
        self._by_word: dict[tuple[type, str], Sequence[ast.AST]] = {}
        self._all: dict[type, list[ast.AST]] = {}

    @cached_property
    def rebound(self) -> set[str]:
        """The names of the module that a function or a class binds through `global`."""
        self._top.holding("global")
        for body in _may_hold(ast.Global, self._bodies if self._index.spells(b"global") else ()):
            self._part(body)
        return {name for name, nodes in self._walk.bound.items() if any(self.places[n].scope.parent for n in nodes)}

    def _binders_of(self, name: str) -> list[ast.AST]:
        """Return the module's own binders of a name in the order of its statements, and then those through `global`."""

        def rank(node: ast.AST) -> tuple[int, ...]:
            return (1, *position(node)) if self.places[node].scope.parent else (0, self._top.number_at(line_of(node)))

        if name not in self._binders:
            self._top.holding(name)
            is_bound = name in self.rebound or name in self._walk.bound
            self._binders[name] = sorted(self._walk.bound[name], key=rank) if is_bound else []
        return self._binders[name]

    def _module_names(self) -> list[str]:
        self._top.whole()
        return sorted(self.rebound.union(self._walk.bound))

    def nodes(self, kind: type[Node], *words: str) -> list[Node]:
        """Return the nodes of a kind. With words, skip the bodies and signatures that hold none of them."""
        if words:
            return self.nodes_in(kind, _may_hold(kind, self._index.holding(*words)), self._index.headed_by(*words))
        if kind not in self._all:
            self._all[kind] = list(self.nodes_in(kind, _may_hold(kind, self._bodies), self._bodies))
        return cast("list[Node]", self._all[kind])

    def nodes_in(
        self, kind: type[Node], bodies: Iterable[Body], signatures: Iterable[Body] = (), idle: Container[ast.stmt] = ()
    ) -> list[Node]:
        """Return the nodes of a kind in these bodies, in the signatures of these, and in what was not cut out.

        Those of the `idle` top-level statements may be left out.
        """
        return self._gather(kind, self._top.besides(idle), bodies, signatures, lambda part: part.nodes.get(kind, []))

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
        parts = [*self._top.on(lines), *(part for _, part in self._ranked_signatures(near, kind))]
        parts += [self._part(body) for body in bodies if not word or body.may_use(word, use)]
        found = [node for part in parts for node in part.within(kind, lines)]
        return cast("list[Node]", sorted(found, key=line_of))

    def _last_line(self, body: Body) -> int:
        self._reach_function(body)
        return self._walk.deferred[body].end_lineno or body.start_line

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
            top = self._top.holding(word)
            found = self._gather(kind, top, bodies, signatures, lambda part: part.with_word(kind, word))
            self._by_word[kind, word] = tuple(found)
        return cast("Sequence[Node]", self._by_word[kind, word])

    def _gather(
        self,
        kind: type[Node],
        top: list[Part],
        bodies: Iterable[Body],
        signatures: Iterable[Body],
        select: Callable[[Part], list[ast.AST]],
    ) -> list[Node]:
        outer = [node for part in top for node in select(part)]
        parts = [*self._ranked_signatures(signatures, kind), *((body.start_line, self._part(body)) for body in bodies)]
        inner = [(rank, node) for rank, part in parts for node in select(part)]
        return cast("list[Node]", self._merged(outer, inner))

    def _merged(self, outer: list[ast.AST], inner: Sequence[tuple[float, ast.AST]]) -> list[ast.AST]:
        """The nodes of a body rank as its first line, after those of its signature and before the next outer ones."""
        if not inner:
            return outer
        starts = self._start_lines
        ranked = [(starts[bisect_right(starts, line_of(node)) - 1] + 0.5, node) for node in outer]
        return [node for _, node in sorted([*ranked, *inner], key=itemgetter(0))]

    def _ranked_signatures(self, bodies: Iterable[Body], kind: type = ast.Name) -> Iterator[tuple[float, Part]]:
        for body in () if issubclass(kind, _IN_NO_HEADER) else (each for each in bodies if each.header):
            if body not in self._signatures:
                self._reach_function(body)
                self._signatures[body] = part = Part({})
                part.nodes = self._walk.signature(body)
            yield body.start_line - 0.25, self._signatures[body]

    @cached_property
    def _start_lines(self) -> list[int]:
        return [0, *(body.start_line for body in self._bodies)]

    def _part(self, body: Body) -> Part:
        if body not in self._parts:
            self._reach_function(body)
            self._parts[body] = part = Part({})
            part.nodes = self._walk.body(body)
        return self._parts[body]

    def _reach_function(self, body: Body) -> None:
        if body not in self._walk.deferred:
            self._top.on(range(body.first_line, body.first_line + 1))

    def _reach(self, node: ast.AST) -> bool:
        """Walk the code that a node may stand in, and return whether there was some left to walk."""
        if _has(self.places, node):
            return False
        if line := line_of(node):
            self._top.walk_line(line)
        else:
            self._top.whole()
        if _has(self.places, node):
            return True
        if line:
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
