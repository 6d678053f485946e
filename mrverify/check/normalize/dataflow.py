"""Which assignments reach which reads, so that variables can be told apart and joined whatever they are called.

A web is a set of assignments and reads that are connected by values flowing between them. Giving each web its own
variable, and joining two variables that a copy relates and that never hold different values while both are needed,
are the two halves of what a register allocator does. Neither changes what a function computes.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from mrverify.check.normalize.flow_graph import FlowGraph, Point, Swallows
from mrverify.model.syntax import Function, parameters
from mrverify.model.tree import COMPREHENSIONS, Local, Var, assigned, origin, variables, walk


class Dataflow:
    """Making one splits a function's variables into webs, and sets the flags of each variable and of each use."""

    def __init__(self, function: Function, swallows: Swallows) -> None:
        self.function, self.graph = function, FlowGraph(function, swallows)
        points, self._predecessors = self.graph.points, defaultdict[Point, list[Point]](list)
        for point in points:
            for successor in point.successors:
                self._predecessors[successor].append(point)
        writes = [point for point in points if point.write and point.write.local not in self.graph.outer]
        written = [var.local for var in (*self.graph.parameters, *(point.write for point in writes)) if var]
        self.own = dict.fromkeys(written)
        captured = {var.local for point in points for var in point.captures}
        for local in self.own:
            local.is_captured, local.is_volatile = local in captured, local in self.graph.volatile
        for local in self.graph.volatile:
            local.is_volatile = True
        self.unset: list[Var] = []  # These reads may find no value.
        self._split(writes)
        mark_inner_variables(function)

    def _split(self, writes: list[Point]) -> None:
        """Number the assignments, with one more for each variable's state on entry, and find those that reach."""
        on_entry = {local: index for index, local in enumerate(self.own)}
        numbers = {point: index for index, point in enumerate(writes, len(on_entry))}
        masks = {local: 1 << index for local, index in on_entry.items()}
        unbound = (1 << len(on_entry)) - 1 - sum({masks[var.local] for var in self.graph.parameters})
        for point, index in numbers.items():
            assert point.write
            masks[point.write.local] |= 1 << index
            unbound |= point.unbinds << index
        reaching = self._reaching(numbers, masks, (1 << len(on_entry)) - 1)
        webs, number_of = _Partition(), {var: on_entry[var.local] for var in self.graph.parameters}
        for point, index in numbers.items():
            assert point.write
            webs.join(number_of.setdefault(point.write, index), index)
        uses = [(point, var) for point in self.graph.points for var in (*point.reads, *point.captures)]
        uses = [(point, var) for point, var in uses if var.local in masks]
        for _, var in uses:
            var.is_bound = var.is_settled = not var.local.is_volatile
        first_of: dict[int, int] = {}
        late = {var for point in self.graph.points for var in point.captures}
        assigned_later = self._after_captures(numbers)
        last_write = self._last_writes(numbers)
        for point, var in uses:
            found = reaching[point] & masks[var.local]
            var.is_bound &= bool(found) and not found & unbound
            self.unset += [var] * bool(found & unbound)
            var.is_settled &= var.is_bound and point not in last_write(var.local)
            var.is_bound &= var.is_settled or var not in late
            if var in late:  # A closure also sees every assignment that may follow.
                found |= assigned_later[var.local]
            if found not in first_of:
                first_of[found] = webs.join(*_bits(found)) if found else -1
            index = first_of[found] if found else on_entry[var.local]
            webs.join(number_of.setdefault(var, index), index)
        split: dict[int, Local] = {}
        for var, index in number_of.items():
            if not var.local.is_volatile:
                if (root := webs.find(index)) not in split:
                    split[root] = replace(var.local, is_captured=False)
                var.local = split[root]
                var.local.is_captured |= var in late
        self.own = dict.fromkeys(var.local for var in number_of)

    def _after_captures(self, numbers: dict[Point, int]) -> defaultdict[Local, int]:
        """Return, for each variable, the assignments that may run after a closure has captured it."""
        captures, found = defaultdict[Local, list[Point]](list), defaultdict[Local, int](int)
        for point in self.graph.points:
            for var in (each for each in point.captures if each.local in self.own):
                captures[var.local].append(point)
        for local, points in captures.items():
            for point in _closure(points, lambda each: each.successors) & numbers.keys():
                found[local] |= (point.write is not None and point.write.local is local) << numbers[point]
        return found

    def _reaching(self, numbers: dict[Point, int], masks: dict[Local, int], on_entry: int) -> dict[Point, int]:
        reaching = dict.fromkeys(self.graph.points, 0)
        reaching[self.graph.entry], is_changing = on_entry, True
        while is_changing:
            is_changing = False
            for point, found in reaching.items():
                if found and point.write and point in numbers:
                    found = found & ~masks[point.write.local] | 1 << numbers[point]
                for successor in point.successors:
                    if found & ~reaching[successor]:
                        reaching[successor] |= found
                        is_changing = True
        return reaching

    def _last_writes(self, writes: Iterable[Point]) -> Callable[[Local], set[Point] | _Everywhere]:
        """Return a function that gives the points from which an assignment to a variable may still follow."""
        by_local: defaultdict[Local, list[Point]] = defaultdict(list)
        for point in writes:
            assert point.write
            by_local[point.write.local].append(point)
        known: dict[Local, set[Point]] = {}

        def before_a_write(local: Local) -> set[Point] | _Everywhere:
            if local in by_local and not local.is_captured:
                return _Everywhere()  # Only for a variable that outlives the statement is the exact answer of use.
            if local not in known:
                known[local] = _closure(by_local.get(local, ()), self._predecessors.__getitem__)
            return known[local]

        return before_a_write

    def coalesce(self) -> list[ast.stmt]:
        """Join the variables on the two sides of each copy where that is safe, and return those copies."""
        copies = [(point.copy, *found) for point in self.graph.points if point.copy and (found := assigned(point.copy))]
        if not copies:
            return []
        ranges: dict[Local, _Range] = {local: _Range(local) for local in self.own if not local.is_volatile}
        for point in self.graph.points:
            for var in (each for each in point.reads if each.local in ranges):
                ranges[var.local].reads.append(point)
            for var in (each for each in point.captures if each.local in ranges):
                ranges[var.local].captures.append(point)
            if point.write and point.write.local in ranges:
                ranges[point.write.local].writes.add(point)
        for var in self.graph.parameters:
            if var.local in ranges:
                ranges[var.local].writes.add(self.graph.entry)
        removed = []
        for copy, local, value in sorted(copies, key=lambda each: not _is_passed(each[1], each[2])):
            assert isinstance(value, Var)
            if value.is_bound and local in ranges and value.local in ranges:
                if self._join(ranges, ranges[local].root, ranges[value.local].root):
                    removed.append(copy)
                    ranges[local].root.local.copies += (origin(copy),)
        for var in variables(self.function) if removed else ():
            if var.local in ranges:
                var.local = ranges[var.local].root.local
        return removed

    def _join(self, ranges: dict[Local, _Range], one: _Range, other: _Range) -> bool:
        if one is other:
            return True
        if self.graph.entry in one.writes and self.graph.entry in other.writes:
            return False
        for point in (one.writes & self._live(other)) | (other.writes & self._live(one)):
            found = assigned(point.copy) if point.copy else None
            source = ranges.get(found[1].local) if found and isinstance(found[1], Var) else None
            if source is None or source.root not in (one, other):
                return False
        kept, gone = sorted((one, other), key=lambda each: -len(self._live(each)))
        names = sorted((one, other), key=lambda each: (self.graph.entry not in each.writes, *_rank(each.local)))
        names[0].local.is_captured |= names[1].local.is_captured
        names[0].local.copies += names[1].local.copies
        kept.local, gone.joined = names[0].local, kept
        kept.writes |= gone.writes
        self._live(kept).update(self._live(gone))
        return True

    def _live(self, variable: _Range) -> set[Point]:
        """Return the points after which the value of a variable may still be read."""
        if variable.live is None:
            later = _closure(variable.captures, lambda point: point.successors)
            starts = [each for point in (*variable.reads, *later) for each in self._predecessors[point]]
            variable.live = later | _closure(
                starts, lambda point: () if point in variable.writes else self._predecessors[point]
            )
        return variable.live


def mark_inner_variables(root: ast.AST) -> None:
    """Mark as bound the parameters of lambdas, and the variables of comprehensions once their loops have set them."""
    for node in walk(root):
        if isinstance(node, ast.Lambda):
            _mark(variables(*parameters(node.args)), [node.body])
        elif isinstance(node, COMPREHENSIONS):
            results = [*filter(None, (node.key, node.value))] if isinstance(node, ast.DictComp) else [node.elt]
            for index, loop in enumerate(node.generators):
                _mark(variables(loop.target), [*loop.ifs, *node.generators[index + 1 :], *results])


def _mark(binders: Iterable[Var], region: Iterable[ast.AST]) -> None:
    bound = {var.local for var in binders if isinstance(var.ctx, ast.Store)}
    for var in variables(*region):
        var.is_bound |= var.local in bound


@dataclass(eq=False)
class _Range:
    local: Local
    reads: list[Point] = field(default_factory=list)
    captures: list[Point] = field(default_factory=list)
    writes: set[Point] = field(default_factory=set)
    live: set[Point] | None = None
    joined: _Range | None = None

    @property
    def root(self) -> _Range:
        found = self
        while found.joined:
            found = found.joined
        return found


class _Everywhere:
    def __contains__(self, point: object) -> bool:
        return True


class _Partition:
    """Disjoint sets of numbers."""

    def __init__(self) -> None:
        self._parent: dict[int, int] = {}

    def find(self, number: int) -> int:
        while (parent := self._parent.get(number, number)) != number:
            self._parent[number] = self._parent.get(parent, parent)
            number = self._parent[number]
        return number

    def join(self, first: int, *others: int) -> int:
        for other in others:
            self._parent[self.find(other)] = self.find(first)
        return first


def _is_passed(local: Local, value: ast.expr) -> bool:
    return local.is_passed or (isinstance(value, Var) and value.local.is_passed)


def _rank(local: Local) -> tuple[bool, bool]:
    """Return a key that puts first the variable whose name a reader of the function would know."""
    return local.source is None, local.is_passed


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _closure(starts: Iterable[Point], neighbours: Callable[[Point], Iterable[Point]]) -> set[Point]:
    found = set(stack := list(starts))
    while stack:
        for each in neighbours(stack.pop()):
            if each not in found:
                found.add(each)
                stack.append(each)
    return found
