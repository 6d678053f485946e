"""A function's control-flow graph, with one node for each read and write of a local variable."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import libcst as cst

from mrverify.edit.analysis.resolver import Defined, ValueResolver
from mrverify.edit.syntax.nodes import last_name
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.traversal import children

Action = Literal["read", "write", "delete", "pass"]
_SWALLOWS = re.compile(r"suppress|[rR]aises|ignore|ExitStack|move_on|subTest|CancelScope")
_COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)
_JUMPS = {cst.Return: "return", cst.Raise: "raise", cst.Break: "break", cst.Continue: "continue"}
_MAY_RAISE = (
    *(cst.Call, cst.Attribute, cst.Subscript, cst.BinaryOperation, cst.UnaryOperation, cst.Comparison, cst.Await),
    *(cst.Yield, cst.Assert, cst.Import, cst.ImportFrom, cst.FormattedString, cst.StarredElement, cst.CompFor),
)


@dataclass(eq=False)
class Point:
    action: Action
    name: str
    at: int  # the offset of its code; -1 for the function's entry and exit
    following: list[Point] = field(default_factory=list)


def reached(starts: Iterable[Point], goes_on: Callable[[Point], bool] = lambda _: True) -> list[Point]:
    """Return the points on all paths from these. A path ends at the first point that fails the test."""
    found = dict.fromkeys(starts)
    stack = list(found)
    while stack:
        point = stack.pop()
        fresh = [each for each in point.following if each not in found] if goes_on(point) else []
        found.update(dict.fromkeys(fresh))
        stack += fresh
    return list(found)


def is_live(starts: Iterable[Point], name: str, within: Callable[[Point], bool] = lambda _: True) -> bool:
    """Return whether some path reads the variable before it writes it."""
    ends = reached(starts, lambda point: point.name != name and within(point))
    return any(point.name == name and point.action == "read" and within(point) for point in ends)


class Flow:
    """A `finally` block is in the graph once for each way through it, so a statement may have several points."""

    def __init__(self, resolver: ValueResolver, function: LexicalScope) -> None:
        self._resolver, self._source, self._function = resolver, resolver.source(function), function
        self.entry, self.exit = Point("pass", "", -1), Point("pass", "", -1)
        self.points: list[Point] = []
        self.before: dict[cst.CSTNode, list[Point]] = {}
        self.after: dict[cst.CSTNode, list[Point]] = {}
        self._ends, self._at = [self.entry], -1
        self._targets = {"return": self.exit, "raise": self.exit}
        for name, uses in function.bindings.items():
            if uses[0].role == "parameter":
                self._add("write", name)
        self._walk(cst.ensure_type(function.node, cst.FunctionDef).body)
        self._jump(self.exit)

    def may_be_unbound(self, name: str, at: Iterable[Point]) -> bool:
        starts = [self.entry, *(point for point in self.points if point.action == "delete" and point.name == name)]
        return not set(at).isdisjoint(reached(starts, lambda point: (point.action, point.name) != ("write", name)))

    def may_be_bound(self, name: str, at: Iterable[Point]) -> bool:
        writes = [point for point in reached([self.entry]) if (point.action, point.name) == ("write", name)]
        return not set(at).isdisjoint(reached(writes, lambda point: (point.action, point.name) != ("delete", name)))

    def _add(self, action: Action = "pass", name: str = "") -> Point:
        self.points.append(point := Point(action, name, self._at))
        self._jump(point)
        self._ends = [point]
        return point

    def _jump(self, target: Point) -> None:
        for end in self._ends:
            end.following.append(target)
        self._ends = []

    def _may_raise(self) -> None:
        self._add().following.append(self._targets["raise"])
        self._add()

    @contextmanager
    def _landing(self, *jumps: str) -> Iterator[dict[str, Point]]:
        """Within the block, these kinds of jump lead to new points."""
        outer, own = self._targets, {jump: Point("pass", "", self._at) for jump in jumps}
        self.points += own.values()
        self._targets = outer | own
        yield own
        self._targets = outer

    def _walk(self, *nodes: cst.CSTNode | None) -> None:
        for node in filter(None, nodes):
            if isinstance(node, cst.BaseStatement):
                outer, self._at = self._at, self._source.span(node)[0]
                self.before.setdefault(node, []).append(self._add())
                self._node(node)
                self.after.setdefault(node, []).append(self._add())
                self._at = outer
            else:
                self._node(node)

    def _node(self, node: cst.CSTNode) -> None:
        use = self._source.uses.get(node)
        if use and use.owner is self._function and not use.typing:
            self._add("write" if use.binds else "read", use.name)
        elif isinstance(node, cst.If | cst.IfExp):
            self._walk(node.test)
            self._branches(node.body, node.orelse)
        elif isinstance(node, cst.For | cst.While):
            self._loop(node)
        elif isinstance(node, cst.Try | cst.TryStar):
            self._try(node)
        elif isinstance(node, cst.With):
            self._with(node)
        elif isinstance(node, cst.Match):
            self._match(node)
        elif isinstance(node, cst.FunctionDef | cst.ClassDef | cst.Lambda | cst.TypeAlias):
            self._closure(node)
        elif type(node) in _JUMPS:
            self._walk(*children(node))
            self._jump(self._targets.get(_JUMPS[type(node)], self.exit))
        else:
            self._simple(node)

    def _simple(self, node: cst.CSTNode) -> None:
        if isinstance(node, cst.Assign):
            self._walk(node.value, *node.targets)
        elif isinstance(node, cst.AnnAssign | cst.NamedExpr):
            self._walk(node.value, node.value and node.target)
        elif isinstance(node, cst.AugAssign):
            self._touch("read", node.target)
            self._walk(node.value)
            self._may_raise()
            self._walk(node.target)
        elif isinstance(node, cst.Del):
            self._touch("read", node.target)
            self._touch("delete", node.target)
        elif isinstance(node, cst.BooleanOperation):
            self._walk(node.left)
            self._branches(node.right, None)
        elif isinstance(node, _COMPREHENSIONS):
            self._walk(node.for_in.iter)
            self._branches(node.for_in, None)
            for child in children(node):
                self._branches(child, None)
        else:
            self._walk(*children(node))
        if isinstance(node, _MAY_RAISE):
            self._may_raise()

    def _touch(self, action: Action, target: cst.CSTNode) -> None:
        for use in self._source.uses_in(self._source.span(target)):
            if use.owner is self._function and (use.binds or action == "read"):
                self._add(action, use.name)

    def _closure(self, node: cst.FunctionDef | cst.ClassDef | cst.Lambda | cst.TypeAlias) -> None:
        """What nested code uses counts as read where that code is defined."""
        own = self._source.uses.get(getattr(node, "name", node))
        for part in [*getattr(node, "decorators", ()), node]:
            for use in self._source.uses_in(self._source.span(part)):
                is_itself = own and use.name == own.name and (use is own or use.scope is not own.scope)
                if use.owner is self._function and not is_itself:
                    self._add("read", use.name)
        self._may_raise()
        self._walk(getattr(node, "name", None))

    def _branches(self, one: cst.CSTNode, other: cst.CSTNode | None) -> None:
        start = self._add()
        self._walk(one)
        ends, self._ends = self._ends, [start]
        self._walk(other)
        self._ends = [*self._ends, *ends]

    def _loop(self, node: cst.For | cst.While) -> None:
        self._walk(node.iter if isinstance(node, cst.For) else None)
        with self._landing("break", "continue") as own:
            self._jump(own["continue"])
            self._ends = [own["continue"]]
            self._walk(node.test if isinstance(node, cst.While) else None)
            self._may_raise()
            is_endless = isinstance(node, cst.While) and self._source.code(node.test) in ("True", "1")
            done = [] if is_endless else self._ends
            self._walk(node.target if isinstance(node, cst.For) else None, node.body)
            self._jump(own["continue"])
        self._ends = done
        self._walk(node.orelse)
        self._ends = [*self._ends, own["break"]]

    def _try(self, node: cst.Try | cst.TryStar) -> None:
        with self._landing(*self._targets if node.finalbody else ()) as abrupt:
            with self._landing("raise") as caught:
                self._may_raise()
                self._walk(node.body)
            self._walk(node.orelse)
            ends = self._ends
            for handler in node.handlers:
                self._ends = [caught["raise"]]
                self._walk(handler.type, handler.name, handler.body)
                if handler.name:
                    self._touch("delete", handler.name.name)
                ends = [*ends, *self._ends]
            caught["raise"].following.append(self._targets["raise"])
        for jump, landing in abrupt.items():
            self._ends = [landing]
            self._walk(node.finalbody)
            self._jump(self._targets[jump])
        self._ends = ends
        self._walk(node.finalbody)

    def _with(self, node: cst.With) -> None:
        self._walk(*node.items)
        with self._landing("raise") as own:
            self._walk(node.body)
        own["raise"].following.append(self._targets["raise"])
        if any(self._swallows(item.item) for item in node.items):
            self._ends = [*self._ends, own["raise"]]
        self._may_raise()

    def _swallows(self, manager: cst.BaseExpression) -> bool:
        """Return whether a context manager is known or written to stop exceptions."""
        value = self._resolver.evaluate(self._source, manager.func if isinstance(manager, cst.Call) else manager)
        if isinstance(value, Defined):
            code = self._resolver.source(value.scope).code(value.scope.node)
            return bool(re.search(r"\bexcept\b|def __a?exit__[\s\S]*\breturn (?!False|None)", code))
        return bool(_SWALLOWS.search(last_name(manager)))

    def _match(self, node: cst.Match) -> None:
        self._walk(node.subject)
        ends: Sequence[Point] = []
        for case in node.cases:
            start = self._add()
            self._walk(case.pattern, case.guard)
            is_certain = isinstance(case.pattern, cst.MatchAs) and not case.pattern.pattern and not case.guard
            failed = [] if is_certain else [start, *(self._ends if case.guard else ())]
            self._walk(case.body)
            ends, self._ends = [*ends, *self._ends], failed
        self._ends = [*self._ends, *ends]
