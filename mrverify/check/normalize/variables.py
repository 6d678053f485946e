"""Put the value of a variable that is assigned once in the place of its uses."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Callable, Iterable

from mrverify.check.normalize.evaluation import acts, computes, holds, is_literal, operands, surely_evaluated, way_to
from mrverify.check.normalize.form import Block, Form
from mrverify.check.normalize.lifetimes import is_resource
from mrverify.check.normalize.occurrences import Occurrences, Read
from mrverify.model.tree import (
    Local,
    Opaque,
    Ref,
    Var,
    assigned,
    children,
    clone,
    origin,
    placed,
    variables,
    walk,
)

Wanted = Callable[[Local], bool]
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Assert)
_MOST_SKIPPED = 12


def substitute_variables(form: Form, root: ast.AST, found: Iterable[Block], wanted: Wanted) -> None:
    """The flags of the variables must be fresh. `found` holds the blocks below `root`, outer ones first."""
    listed = list(found)
    assignments = filter(None, (assigned(statement) for block in listed for statement in block.statements))
    if not any(local.is_passed or wanted(local) for local, _ in assignments):
        return
    seen, changes, moved = Occurrences(root), form.changes, set[Local]()
    for block in listed:
        _Propagation(form, seen, block, wanted, moved).run()
    if form.changes != changes:
        return
    for block in reversed(listed):
        _into_next_statements(form, seen, block, wanted)


def _record(form: Form, local: Local, statement: ast.stmt) -> None:
    if local.is_passed:
        form.changes += 1
    else:
        form.note("variable", local.name, statement)


class _Propagation:
    """Values that can be worked out later, or more than once, with the same result."""

    def __init__(self, form: Form, seen: Occurrences, block: Block, wanted: Wanted, moved: set[Local]) -> None:
        self.moved = moved  # The reads of these variables are no longer where `seen` has them.
        self.form, self.usage, self.seen, self.block, self.wanted = form, form.usage, seen, block, wanted
        self.statements = list(block.statements)
        self.starts = [seen.spans[each].start for each in self.statements]

    def run(self) -> None:
        self.block.statements[:] = filter(None, map(self._replaced, range(len(self.statements))))

    def _replaced(self, index: int) -> ast.stmt | None:
        statement = self.statements[index]
        if not (found := assigned(statement)) or not self.seen.is_assigned_once(found[0]):
            return statement
        (local, value), reads = found, self.seen.reads[found[0]]
        mentioned = {var.local for var in variables(value)}
        if local in self.moved:
            return statement
        if not reads and local.is_passed:
            self.form.changes += 1
            return None if self._can_vanish(value) else placed(ast.Expr(value), statement)
        if not reads or not all(each.var.is_bound for each in reads) or not self.wanted(local):
            return statement
        if _is_partial(value) and isinstance(value, ast.Call):
            if not self._apply_partial(index, value, reads):
                return statement
        elif self._is_lasting(value) or self._can_wait(index, local, value, reads):
            for each in reads:
                each.slot.put(clone(value))
        else:
            return statement
        self.moved |= mentioned
        _record(self.form, local, statement)
        return None

    def _can_vanish(self, value: ast.expr) -> bool:
        if isinstance(value, ast.Call) and isinstance(value.func, Ref) and origin(value) == origin(value.func):
            return all(map(self._is_new_object, value.args))  # It is the class that a class method is given.
        if isinstance(value, ast.Attribute):
            return self.usage.is_present(value) and self.usage.is_plain(value)
        return self._is_new_object(value)

    def _is_lasting(self, value: ast.expr) -> bool:
        if isinstance(value, Var):
            return value.is_settled and not value.local.is_volatile
        return is_literal(value) or (isinstance(value, Ref) and self.usage.is_stable(value))

    def _is_new_object(self, value: ast.AST) -> bool:
        """Return whether an expression only puts variables and constants together, which cannot fail."""
        if isinstance(value, ast.List | ast.Tuple):
            return all(map(self._is_new_object, value.elts))
        if isinstance(value, ast.Dict):
            return all(map(is_literal, value.keys)) and all(map(self._is_new_object, value.values))
        if isinstance(value, ast.Lambda):
            return not value.args.defaults and not any(value.args.kw_defaults)
        return not isinstance(value, ast.Attribute) and self.usage.is_fixed(value)

    def _region(self, index: int, value: ast.expr, reads: list[Read]) -> list[ast.stmt]:
        """Return the next statements as far as the last read, if they leave the variables of the value alone."""
        span, repeater = self.seen.spans[self.statements[index]], self.seen.repeaters[self.statements[index]]
        if reads[0].number < span.stop or reads[-1].number >= self.seen.spans[self.statements[-1]].stop:
            return []
        last = bisect_right(self.starts, reads[-1].number) - 1
        stop = reads[-1].number if reads[-1].repeater is repeater else self.seen.spans[self.statements[last]].stop
        for var in (node for node in walk(value, skip=(ast.Lambda,)) if isinstance(node, Var)):
            if (
                not (var.is_bound or var is value)
                or var.local.is_volatile
                or self.seen.is_written(var.local, span.stop, stop)
            ):
                return []
        return self.statements[index + 1 : last + 1]

    def _can_wait(self, index: int, local: Local, value: ast.expr, reads: list[Read]) -> bool:
        is_once = len(reads) == 1 and reads[0].repeater is self.seen.repeaters[self.statements[index]]
        path = _path(value)
        if local.is_captured or not (path or is_once) or not (region := self._region(index, value, reads)):
            return False
        if isinstance(value, Var) and not value.is_bound:  # Its first read must fail where this one would have.
            quiet = _Quiet({reads[0].var})
            is_next = _is_anticipated(region[:1], {reads[0].var}) and quiet.reaches_all(region[:1])
            return is_next and not any(computes(each) or isinstance(each, ast.Attribute) for each in quiet.passed)
        if isinstance(value, Var) or (is_once and self._is_new_object(value)):
            return True
        if any(map(acts, walk(value))) or isinstance(value, ast.Lambda):
            return False
        attributes = [node for node in walk(value) if isinstance(node, ast.Attribute)]
        if len(path) == 2 and attributes and self.usage.is_present(attributes[0]) and self.usage.is_fixed(value):
            return True
        if self.block.is_guarded or not _is_anticipated(region, {each.var for each in reads}):
            return False
        if not is_once and any(map(computes, path)) and self.usage.mentions.members("__getitem__"):
            return False
        quiet = _Quiet({each.var for each in reads})
        if quiet.reaches_all(region):
            return _commute(self.form, list(walk(value)), quiet.passed)
        return self.usage.is_fixed(value)

    def _apply_partial(self, index: int, made: ast.Call, reads: list[Read]) -> bool:
        """Turn `f = partial(g, a)` and `f(b)` into `g(a, b)`."""
        calls = [each.slot.parent for each in reads if each.slot.field == "func"]
        bound = [*made.args, *(each.value for each in made.keywords)]
        if len(calls) < len(reads) or reads[0].var.local.is_captured or not self._region(index, made, reads):
            return False
        given = {each.arg for each in made.keywords}
        keywords = {each.arg for call in calls if isinstance(call, ast.Call) for each in call.keywords}
        if None in given | keywords or given & keywords or not all(map(self.usage.is_fixed, bound)):
            return False
        for call in calls:
            assert isinstance(call, ast.Call)
            call.func, *arguments = map(clone, made.args)
            call.args, call.keywords = [*arguments, *call.args], [*map(clone, made.keywords), *call.keywords]
        return True


def _is_partial(value: ast.expr) -> bool:
    if not isinstance(value, ast.Call) or not value.args:
        return False
    return isinstance(value.func, Ref) and value.func.reference.binding.name == "functools.partial"


def _path(value: ast.expr) -> list[ast.expr]:
    """Return the links of an expression such as `a.b["c"]`, which finds an object and makes none."""
    if isinstance(value, ast.Subscript) and not isinstance(value.slice, ast.Constant):
        return []
    if isinstance(value, ast.Attribute | ast.Subscript):
        return [value, *inner] if (inner := _path(value.value)) else []
    return [value] if isinstance(value, Var | Ref) else []


def _is_anticipated(region: list[ast.stmt], reads: set[Var]) -> bool:
    """Return whether one of the reads surely runs, so that a value that fails would fail in either place."""
    for statement in region:
        if not reads.isdisjoint(surely_evaluated(statement)):
            return True
        if isinstance(statement, ast.If) and all(
            _is_anticipated(each, reads) for each in (statement.body, statement.orelse)
        ):
            return True
        if holds(_EXITS, statement):
            return False
    return False


class _Quiet:
    """A walk through some statements that ends at the first thing that may change an object."""

    def __init__(self, reads: set[Var]) -> None:
        self.missing = set(reads)
        self.passed: list[ast.AST] = []  # These may run before one of the reads.

    def reaches_all(self, region: list[ast.stmt]) -> bool:
        all(map(self._passes, region))
        return not self.missing

    def _passes(self, node: ast.AST) -> bool:
        if isinstance(node, Var) or not self.missing:
            self.missing -= {node}
            return True
        first = [slot.get() for slot in operands(node)]
        if not all(map(self._passes, first)) or acts(node):
            return False
        self.passed += [node] * bool(self.missing)
        if isinstance(node, ast.If):
            branches = [all(map(self._passes, each)) for each in (node.body, node.orelse)]
            return all(branches)
        if isinstance(node, ast.Assign):
            return all(isinstance(each, Var) for each in node.targets)
        if isinstance(node, ast.stmt | ast.Lambda):
            return isinstance(node, ast.Expr | ast.Return | ast.Break | ast.Continue | ast.AugAssign)
        return all(self._passes(each) for each in children(node) if each not in first)


def _into_next_statements(form: Form, seen: Occurrences, block: Block, wanted: Wanted) -> None:
    """Inline each variable that is read once, where its value is the next thing that has an effect."""
    later: list[ast.stmt] = []  # The next statement is the last of these.
    for statement in reversed(block.statements):
        if (found := assigned(statement)) and seen.is_assigned_once(local := found[0]) and not local.is_captured:
            reads, value = seen.reads[local], found[1]
            if len(reads) == 1 and wanted(local) and not isinstance(value, Opaque):
                if _move_forward(form, block, value, reads[0].var, later):
                    _record(form, local, statement)
                    continue
        later.append(statement)
    block.statements[:] = reversed(later)


def _move_forward(form: Form, block: Block, value: ast.expr, use: Var, later: list[ast.stmt]) -> bool:
    mentioned = {var.local for var in variables(value)}
    for statement in later[: -_MOST_SKIPPED - 1 : -1]:
        if way := way_to(statement, use):
            slot, earlier = way[0], [each.get() for each in way[1]]
            if is_resource(form, value) and not isinstance(slot.parent, ast.Return | ast.Assign | ast.withitem):
                return False
            if _can_follow(form, value, earlier):
                slot.put(value)
                return True
            return False
        found = assigned(statement)
        if block.is_guarded or not found or found[0] in mentioned or found[0].is_captured or found[0].is_volatile:
            return False
        if not _is_trivial(found[1]) or any(var.local is use.local for var in variables(found[1])):
            return False
    return False


def _can_follow(form: Form, value: ast.AST, earlier: list[ast.AST]) -> bool:
    """Return whether a value that was worked out before some operands may as well be worked out after them."""
    parts = [each.value if isinstance(each, ast.keyword) and each.arg else each for each in earlier]
    if all(map(_is_trivial, parts)):
        return True
    if not any(map(acts, walk(value, *parts))) and _commute(form, list(walk(value)), list(walk(*parts))):
        return True
    return all(_is_trivial(each) or form.usage.is_fixed(each) for each in parts)


def _commute(form: Form, ones: list[ast.AST], others: list[ast.AST]) -> bool:
    """Return whether two pieces of code, in which no node acts, can run in either order."""
    if any(map(computes, ones)) and any(map(computes, others)):
        return False
    for reader, other in ((ones, others), (others, ones)):
        for node in (each for each in reader if isinstance(each, ast.Attribute)):
            if not form.usage.is_plain(node):
                return False
            if any(map(computes, other)) and any(map(form.usage.is_set_by_operator, form.usage.names_behind(node))):
                return False
    return True


def _is_trivial(value: ast.AST) -> bool:
    if isinstance(value, ast.List | ast.Dict):
        return not children(value)
    return is_literal(value) or (isinstance(value, Var) and value.is_bound and not value.local.is_volatile)
