"""One side of a pair while it is being rewritten, with a record of what was done to it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from mrverify.check.normalize.evaluation import way_to
from mrverify.check.normalize.usage import Usage
from mrverify.model.module import Unit
from mrverify.model.syntax import BLOCKS, Definition, Function
from mrverify.model.tokens import Replacements
from mrverify.model.tree import Local, Origin, assignment, origin, read

RewriteKind = Literal["variable", "constant", "control-flow", "typing", "signature"]
LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Note(NamedTuple):
    """A rewrite that was applied. `what` names the form, or the variable or constant that was put in its place."""

    kind: RewriteKind
    what: str
    where: Origin


@dataclass(eq=False)
class Site:
    """A use of a function or a constant that was replaced by its code. An `objection` says why that may differ."""

    unit: Unit  # This is the helper, or the unit that holds it if it is a closure.
    definition: ast.AST
    name: str
    use: Origin  # This is the name, and `call` is all that was replaced.
    call: Origin
    objection: str = ""
    is_entered: bool = False  # It is a context manager, which a `with` statement enters.
    unset: Collection[str] = ()  # It may read these variables before it assigns them.

    @property
    def via(self) -> tuple[ast.AST, ...]:
        return (*self.call.via, self.call.node)

    @property
    def is_closure(self) -> bool:
        return self.definition is not self.unit.node

    def object_that(self, objection: str) -> None:
        self.objection = self.objection or objection


class Wanted(frozenset[Unit]):
    """The functions and constants that are inlined wherever a form uses them."""

    @cached_property
    def member_names(self) -> set[str]:
        return {unit.name for unit in self if unit.parent}


@dataclass(eq=False)
class Form:
    usage: Usage
    unit: Unit
    tree: Function  # A unit that is no function has a nameless one around it.
    wanted: Wanted = field(default_factory=Wanted)
    unpaired: Container[Unit] = ()  # The other side has nothing for these.
    room: int = 0  # Helpers and constants of this many tokens may still be inlined.
    is_full: bool = False
    released: Sequence[str] = ()  # The other side deletes these variables, as the end of a helper does.
    in_helpers: Replacements = field(default_factory=dict)  # These stand in for nodes of inlined functions.
    notes: list[Note] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    unreached: list[Origin] = field(default_factory=list)  # A constant test skips this code, which was left out.
    own: dict[Function, Container[Local]] = field(default_factory=dict)
    changes: int = 0
    analysed_at: int = -1  # The flags of the variables are fresh while this equals `changes`.
    inlined_at: object = None  # With these `changes` and this plan, the calls have been looked at.

    def is_inside(self, where: Origin, definition: ast.AST) -> bool:
        """Return whether some code came out of a definition, so that to inline that there would never end."""
        sites = (site for site in self.sites if site.definition is definition)
        return definition is self.unit.node or any(site.call.node in where.via for site in sites)

    def has_room_for(self, unit: Unit) -> bool:
        """Return whether a definition may be inlined. After one refusal, none may."""
        self.is_full = self.is_full or len(self.usage.side.tokens(unit)) > self.room
        return not self.is_full

    def record(self, site: Site) -> None:
        self.sites.append(site)
        self.changes += 1
        self.room -= 0 if site.is_closure else len(self.usage.side.tokens(site.unit))

    def note(self, kind: RewriteKind, what: str, node: ast.AST) -> None:
        self.notes.append(Note(kind, what, origin(node)))
        self.changes += 1

    def hoist(self, statement: ast.stmt, node: ast.expr) -> tuple[list[ast.stmt], Local] | None:
        """Put a new variable in the place of an expression, so that its value can be worked out before the statement.

        Return the variable, and the assignments that keep the order of all that is evaluated earlier.
        """
        if (way := way_to(statement, node)) is None:
            return None
        earlier = []
        for slot in way[1]:
            if isinstance(part := slot.get(), ast.keyword) and part.arg:
                slot = slot._replace(parent=part, field="value", at=None)
            part = slot.get()
            is_value = isinstance(part, ast.expr) and not isinstance(part, ast.Starred | ast.FormattedValue)
            if not self.usage.is_fixed(part):
                if not is_value or isinstance(getattr(part, "ctx", None), ast.Store):
                    if not (isinstance(statement, ast.AugAssign) and _is_plain_variable(part)):
                        return None
                else:
                    earlier.append(slot)
        before: list[ast.stmt] = []
        for slot in earlier:
            value, local = slot.get(), Local("", is_passed=True)
            assert isinstance(value, ast.expr)
            before.append(assignment(local, value, value))
            slot.put(read(local, value))
        way[0].put(read(result := Local("", is_passed=True), node))
        return before, result


def _is_plain_variable(node: ast.AST) -> bool:
    local = getattr(node, "local", None)
    return isinstance(local, Local) and not local.is_volatile


class Block(NamedTuple):
    """A list of statements, with what surrounds it in its function."""

    statements: list[ast.stmt]
    in_loop: bool = False
    is_guarded: bool = False  # Code of the same function may run after an exception here.
    falls_to: type[ast.stmt] | None = ast.Return  # Reaching its end does what this statement does.

    def inner(self, usage: Usage, node: ast.stmt, is_last: bool) -> Iterator[Block]:
        """Yield the blocks of one of the statements, if it has any."""
        here = self._replace(falls_to=self.falls_to if is_last else None)
        if isinstance(node, LOOPS):
            yield here._replace(statements=node.body, in_loop=True, falls_to=ast.Continue)
            yield here._replace(statements=node.orelse)
        elif isinstance(node, ast.With | ast.AsyncWith):
            yield here._replace(statements=node.body, is_guarded=self.is_guarded or usage.swallows(node))
        elif hasattr(node, "handlers"):
            body, handlers, orelse, final = (getattr(node, name) for name in BLOCKS[:4])
            here = here._replace(is_guarded=self.is_guarded or bool(final))
            here = here if isinstance(node, ast.Try) else here._replace(falls_to=None, is_guarded=True)
            yield here._replace(statements=body, is_guarded=True, falls_to=None if orelse else here.falls_to)
            yield from (here._replace(statements=each) for each in (*(one.body for one in handlers), orelse) if each)
            yield here._replace(statements=final, falls_to=None)
        elif isinstance(node, ast.If):
            yield from (here._replace(statements=each) for each in (node.body, node.orelse))
        elif isinstance(node, ast.Match):
            yield from (here._replace(statements=each.body) for each in node.cases)


def blocks(usage: Usage, function: Function) -> Iterator[Block]:
    """Yield the blocks of one function, outer ones first. Each may be changed before those inside it are found."""
    stack = [Block(function.body)]
    while stack:
        yield (block := stack.pop())
        for node in block.statements:
            if ("body" in node.__dict__ or type(node) is ast.Match) and not isinstance(node, Definition):
                stack += block.inner(usage, node, node is block.statements[-1])
