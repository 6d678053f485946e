"""Say which local variables each statement of a function reads and sets, and which are surely set above it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mrverify.merge.text.logical import Logical, name_tokens
from mrverify.merge.tracking.items import Items
from mrverify.model.module import Module

# What these words do depends on the function that they stand in.
_OF_THE_FRAME = {"return", "yield", "await", "async", "break", "continue", "nonlocal", "global", "del", "def", "class"}
_OF_THE_FRAME |= {"lambda", "super", "locals", "vars", "eval", "exec"}
_CLAUSES = ("if", "elif", "else", "for", "while", "try", "except", "finally", "with", "case")


class Statement(NamedTuple):
    logical: Logical
    reads: frozenset[str]
    writes: frozenset[str]
    clause: str  # the keyword, if it opens a block
    frame_words: tuple[str, ...]

    @property
    def depth(self) -> int:
        return len(self.logical.margin)

    @property
    def shape(self) -> tuple[object, ...]:
        """Two statements of one shape leave the same variables set on the same paths."""
        return self.depth, self.clause, self.writes, self.frame_words


@lru_cache(maxsize=16)
def _by_line(module: Module) -> dict[int, list[tuple[str, bool]]]:
    """Return the local variables on each line, each with whether it is set there."""
    scopes, found = module.scopes, defaultdict[int, list[tuple[str, bool]]](list)
    for node in scopes.nodes(ast.Name):
        owner, name = scopes.variable(node, node.id)
        is_imported = all(isinstance(each, ast.alias) for each in owner.binders.get(name, ()))
        if owner.kind == "function" and not isinstance(owner.node, ast.Lambda) and not is_imported:
            found[node.lineno].append((node.id, not isinstance(node.ctx, ast.Load)))
            found[node.lineno] += [(node.id, False)] * isinstance(scopes.parent(node), ast.AugAssign)
    for argument in scopes.nodes(ast.arg):
        found[argument.lineno].append((argument.arg, True))
    for handler in scopes.nodes(ast.ExceptHandler):
        found[handler.lineno] += [(handler.name, True)] if handler.name else []
    return found


def statement(items: Items, logical: Logical) -> Statement:
    uses = [
        use
        for line in logical.lines
        for use in _by_line(items.versions[line.stage].program.module(line.path)).get(line.number, ())
    ]
    written = name_tokens(logical.lines)
    return Statement(
        logical,
        frozenset(name for name, is_set in uses if not is_set),
        frozenset(name for name, is_set in uses if is_set),
        written[0] if written and written[0] in _CLAUSES else "",
        tuple(word for word in written if word in _OF_THE_FRAME),
    )


def reads(statements: Iterable[Statement]) -> set[str]:
    return {name for each in statements for name in each.reads}


def writes(statements: Iterable[Statement]) -> set[str]:
    return {name for each in statements for name in each.writes}


def surely_set(above: Sequence[Statement], depth: int, counts: Callable[[Statement], bool]) -> set[str]:
    """Return what is set on every path to the place below some statements, by the last of them that count."""
    found: set[str] = set()
    for each in (each for each in reversed(above) if not each.logical.is_inert):
        if not counts(each):
            break
        is_walrus = any(":=" in line.text for line in each.logical.lines)
        if not is_walrus and (each.depth < depth or (each.depth == depth and not each.clause)):
            found |= each.writes
        depth = min(depth, each.depth)
    return found
