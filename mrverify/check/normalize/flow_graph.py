"""The control-flow graph of one function, as far as its variables go. It may hold paths that never run."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mrverify.check.normalize.evaluation import surely_evaluated
from mrverify.model.syntax import Definition, Function, parameters
from mrverify.model.tree import SCOPES, Local, Ref, Var, assigned, children, declared, variables, walk

# These builtins have done with a generator, or with the function in `key=`, when they return.
_CONSUMERS = {
    f"builtins.{name}"
    for name in ("all", "any", "dict", "frozenset", "list", "max", "min", "next", "set", "sorted", "sum", "tuple")
}
_DEFERRING = (*SCOPES, ast.GeneratorExp)
Swallows = Callable[[ast.With | ast.AsyncWith], bool]


@dataclass(eq=False)
class Point:
    """A point either reads variables, which may raise, or writes one."""

    successors: list[Point]
    reads: list[Var] = field(default_factory=list)
    captures: list[Var] = field(default_factory=list)
    write: Var | None = None
    unbinds: bool = False
    copy: ast.stmt | None = None  # This is the statement, where the write is that of `a = b`.


class _Exits(NamedTuple):
    on_raise: Point
    on_return: Point
    on_break: Point
    on_continue: Point


class FlowGraph:
    def __init__(self, function: Function, swallows: Swallows) -> None:
        self.points: list[Point] = []
        self.parameters = [each for each in map(declared, parameters(function.args)) if each]
        self.volatile: set[Local] = set()
        self.outer = {v.local for n in walk(*function.body, skip=(*SCOPES, ast.expr)) for v in _nonlocals(n)}
        self._swallows = swallows
        end = self._point()
        self.entry = self._point(self._block(function.body, end, _Exits(end, end, end, end)))
        self.points.reverse()

    def _point(self, *successors: Point) -> Point:
        self.points.append(Point(list(successors)))
        return self.points[-1]

    def _block(self, block: Sequence[ast.stmt], after: Point, exits: _Exits) -> Point:
        for statement in reversed(block):
            after = self._statement(statement, after, exits)
        return after

    def _evaluate(self, nodes: Iterable[ast.AST | None], exits: _Exits, *successors: Point) -> Point:
        point, roots = self._point(*successors), [each for each in nodes if each]
        if not all(isinstance(each, ast.Constant) or (isinstance(each, Var) and each.is_bound) for each in roots):
            point.successors.append(exits.on_raise)
        for var, is_late in (found for root in roots for found in _uses(root)):
            (point.captures if is_late else point.reads).append(var)
        binders = [node for node in walk(*roots) if type(node) in (ast.Nonlocal, ast.NamedExpr)]
        self.volatile.update(var.local for node in binders for var in variables(getattr(node, "target", node)))
        for walrus in (
            each for root in roots if binders for each in surely_evaluated(root) if isinstance(each, ast.NamedExpr)
        ):
            for var in variables(walrus.target):
                if all(each.local is not var.local for each in variables(walrus.value)):
                    point = self._point(self._write(var, point), exits.on_raise)
        return point

    def _write(self, var: Var | None, after: Point, unbinds: bool = False) -> Point:
        point = self._point(after)
        point.write, point.unbinds = var, unbinds
        return point

    def _store(self, target: ast.AST | None, after: Point, exits: _Exits, unbinds: bool = False) -> Point:
        if isinstance(target, Var):
            written = self._write(target, after, unbinds)
            return self._evaluate([target], exits, written) if unbinds else written
        if isinstance(target, ast.Tuple | ast.List | ast.Starred):
            for inner in reversed(children(target)):
                after = self._store(inner, after, exits, unbinds)
            return self._point(after, exits.on_raise)
        return self._evaluate([target], exits, after)

    def _statement(self, node: ast.stmt, after: Point, exits: _Exits) -> Point:
        if isinstance(node, ast.Assign | ast.Delete):
            for target in reversed(node.targets):
                after = self._store(target, after, exits, isinstance(node, ast.Delete))
            if (found := assigned(node)) and isinstance(found[1], Var):
                after.copy = node
            return self._evaluate([getattr(node, "value", None)], exits, after)
        if isinstance(node, ast.AugAssign):
            written = self._write(node.target, after) if isinstance(node.target, Var) else after
            return self._evaluate([node], exits, written)
        if isinstance(node, ast.If):
            branches = self._block(node.body, after, exits), self._block(node.orelse, after, exits)
            return self._point(self._evaluate([node.test], exits, *branches), exits.on_raise)
        if isinstance(node, ast.For | ast.AsyncFor | ast.While):
            return self._loop(node, after, exits)
        if isinstance(node, ast.With | ast.AsyncWith):
            return self._with(node, after, exits)
        if isinstance(node, ast.Match):
            return self._match(node, after, exits)
        if hasattr(node, "handlers"):
            return self._try(node, after, exits)
        if isinstance(node, Definition):
            return self._evaluate([node], exits, self._write(declared(node), after))
        if isinstance(node, ast.Return):
            return self._evaluate([node.value], exits, exits.on_return)
        if isinstance(node, ast.Break | ast.Continue):
            return exits.on_break if isinstance(node, ast.Break) else exits.on_continue
        return self._evaluate([node], exits, *[after] * (not isinstance(node, ast.Raise)))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, after: Point, exits: _Exits) -> Point:
        done, again = self._block(node.orelse, after, exits), self._point()
        body = self._block(node.body, again, exits._replace(on_break=after, on_continue=again))
        if isinstance(node, ast.While):
            head = self._evaluate([node.test], exits, body, exits.on_raise, *[done] * (not is_endless(node)))
        else:
            head = self._point(self._store(node.target, body, exits), done, exits.on_raise)
        again.successors.append(head)
        return head if isinstance(node, ast.While) else self._evaluate([node.iter], exits, head)

    def _with(self, node: ast.With | ast.AsyncWith, after: Point, exits: _Exits) -> Point:
        inner = _Exits(*(self._point(each, exits.on_raise) for each in exits))
        if self._swallows(node):
            inner.on_raise.successors.append(after)
        start = self._block(node.body, self._point(after, exits.on_raise), inner)
        for item in reversed(node.items):
            start = self._point(self._store(item.optional_vars, start, inner), inner.on_raise)
            start = self._evaluate([item.context_expr], inner, start)
        return start

    def _match(self, node: ast.Match, after: Point, exits: _Exits) -> Point:
        last = node.cases[-1]
        takes_all = isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard
        otherwise = exits.on_raise if takes_all else after
        for case in reversed(node.cases):
            start = self._evaluate([case.guard], exits, self._block(case.body, after, exits), otherwise)
            for var in variables(case.pattern):
                if isinstance(var.ctx, ast.Store):
                    start = self._write(var, start)
                    self.volatile.add(var.local)
            otherwise = self._evaluate([case.pattern], exits, start, otherwise)
        return self._evaluate([node.subject], exits, otherwise)

    def _try(self, node: ast.stmt, after: Point, exits: _Exits) -> Point:
        body, handlers, orelse, final = (getattr(node, name) for name in ("body", "handlers", "orelse", "finalbody"))
        if final:
            after = self._block(final, after, exits)
            exits = _Exits(*[self._block(final, self._point(*exits), exits)] * 4)
        unhandled = exits.on_raise
        for handler in reversed(handlers):
            # Python unbinds the name of an exception on every way out of its handler.
            name = declared(handler)
            inner = _Exits(*(self._write(name, each, unbinds=True) for each in exits))
            # After one `except*` the next may run too.
            following = after if isinstance(node, ast.Try) else self._point(after, unhandled)
            inner = inner if isinstance(node, ast.Try) else inner._replace(on_raise=self._write(name, unhandled, True))
            start = self._write(name, self._block(handler.body, self._write(name, following, unbinds=True), inner))
            unhandled = self._evaluate([handler.type], exits, start, unhandled)
        start = self._block(body, self._block(orelse, after, exits), exits._replace(on_raise=unhandled))
        return self._point(start, unhandled)


def is_endless(node: ast.AST) -> bool:
    return isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and bool(node.test.value)


def _nonlocals(node: ast.AST) -> list[Var]:
    return variables(node) if isinstance(node, ast.Nonlocal) else []


def _uses(root: ast.AST) -> Iterator[tuple[Var, bool]]:
    """Yield the variables that a node mentions, each with whether the code that does so may run later."""
    stack, consumed = [(root, False)], set[ast.AST]()
    while stack:
        node, is_late = stack.pop()
        if isinstance(node, Var):
            yield node, is_late
            continue
        if type(node) in (Ref, ast.Constant):
            continue
        if isinstance(node, ast.Call) and _consumes(node):
            consumed.update(each for each in node.args[:1] if isinstance(each, ast.GeneratorExp))
            consumed.update(each.value for each in node.keywords if each.arg == "key" and not _is_dict(node))
        elif isinstance(node, ast.Starred) and isinstance(node.value, ast.GeneratorExp):
            consumed.add(node.value)
        defers = isinstance(node, _DEFERRING) and node not in consumed
        own = declared(node) if node is root else None
        stack += [(each, is_late or defers) for each in children(node) if each is not own]


def _consumes(call: ast.Call) -> bool:
    if isinstance(call.func, ast.Attribute):
        return call.func.attr == "join" and isinstance(call.func.value, ast.Constant)
    return isinstance(call.func, Ref) and call.func.reference.binding.name in _CONSUMERS


def _is_dict(call: ast.Call) -> bool:
    return isinstance(call.func, Ref) and call.func.reference.binding.name == "builtins.dict"
