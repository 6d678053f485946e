"""Where each variable of some statements is assigned and read, in the order of the text."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from mrverify.check.normalize.form import LOOPS
from mrverify.model.tree import COMPREHENSIONS, SCOPES, Local, Slot, Var, slots

_REPEATERS = {*LOOPS, *COMPREHENSIONS, *SCOPES}


class Read(NamedTuple):
    var: Var
    slot: Slot
    number: int
    repeater: ast.AST | None  # This is the innermost loop, comprehension or function that may run it again.


class Occurrences:
    def __init__(self, root: ast.AST) -> None:
        self.reads: defaultdict[Local, list[Read]] = defaultdict(list)
        self.writes: defaultdict[Local, list[int]] = defaultdict(list)
        self.spans: dict[ast.AST, range] = {}
        self.repeaters: dict[ast.AST, ast.AST | None] = {}
        self._count = 0
        self._scan(root, None)

    def _scan(self, node: ast.AST, repeater: ast.AST | None) -> None:
        start, found, repeats = self._count, slots(node), type(node) in _REPEATERS
        for slot in found[-1:] + found[:-1] if type(node) in (ast.Assign, ast.AugAssign) else found:
            self._count += 1
            inner = node if repeats and slot.field != "iter" else repeater
            if not isinstance(child := slot.get(), Var):
                self._scan(child, inner)
            elif isinstance(child.ctx, ast.Load):
                self.reads[child.local].append(Read(child, slot, self._count, inner))
            else:
                self.writes[child.local].append(self._count)
        if isinstance(node, ast.stmt):
            self.spans[node], self.repeaters[node] = range(start + 1, self._count + 1), repeater

    def is_assigned_once(self, local: Local) -> bool:
        return len(self.writes[local]) == 1 and not local.is_volatile

    def is_written(self, local: Local, start: int, stop: int) -> bool:
        numbers = self.writes[local]
        return bisect_left(numbers, start) < bisect_left(numbers, stop)
