"""Code that can tell which function it runs in. No rewrite keeps the meaning of such code."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from mrverify.check.normalize.mentions import Mentions
from mrverify.check.side import Side
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import dotted, last_name

_HELPERS_KEPT = 64  # Each call of a helper asks the same about it.
_READS_LOCALS = {"builtins.locals", "builtins.eval", "builtins.exec", "builtins.breakpoint"}
_READS_LOCALS |= {"pandas.eval", "numexpr.evaluate"}
_READS_LOCALS_IF_BARE = {"builtins.vars", "builtins.dir"}
_READS_FRAMES = {"sys._getframe", "inspect.currentframe", "inspect.stack"}
_READS_FRAMES |= {f"traceback.{verb}_stack" for verb in ("extract", "format", "print", "walk")}
_ENDS_ITERATION = ("next", "anext", "__next__", "__anext__", "send", "StopIteration", "StopAsyncIteration")
_FRAME_WORDS = re.compile(
    r"\b(?:_getframe|currentframe|inspect\.stack|(?:extract|format|walk)_stack|stacklevel ?= ?(?![12]\b)\w+)\b"
)


def frame_reader(side: Side, unit: Unit) -> str:
    """Return what in a unit may read its variables by name, or look at its frame."""
    for token in side.tokens(unit):
        if token.kind == "reference":
            use, name = token.reference, token.reference.binding.name
            is_bare = name in _READS_LOCALS_IF_BARE and not getattr(use.module.scopes.parent(use.node), "args", None)
            if is_bare or name in _READS_LOCALS or name in _READS_FRAMES:
                return str(use.spelling)
            if any(each.kind == "function" and _looks_at_frames(each) for each in side.program.units(use.binding)):
                return str(use.spelling)
        elif token.kind == "string" and "@" in token.text:  # pandas reads `@name` from its caller.
            if last_name(getattr(unit.module.scopes.parent(token.node), "func", None)) in ("query", "eval"):
                return repr(token.text)
    return ""


def _looks_at_frames(unit: Unit) -> bool:
    text = unit.text
    return (b"frame" in text or b"stack" in text) and bool(_FRAME_WORDS.search(text.decode(errors="replace")))


@lru_cache(maxsize=_HELPERS_KEPT)
def counts_frames(node: ast.AST) -> bool:
    """Return whether code names a frame by how far up the stack it is, as a warning may."""
    is_named = any(
        isinstance(each, ast.keyword) and each.arg in ("stacklevel", "stack_info") for each in ast.walk(node)
    )
    return is_named or any(each.args[2:] or any(not one.arg for one in each.keywords) for each in warns(node))


@lru_cache(maxsize=_HELPERS_KEPT)
def warns(node: ast.AST) -> list[ast.Call]:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
    return [each for each in calls if dotted(each.func) in ("warn", "warnings.warn")]


def ends_iteration(node: ast.AST) -> bool:
    """Return whether code may raise or catch a StopIteration, which a generator's frame turns into another error."""
    return any(last_name(each) in _ENDS_ITERATION for each in ast.walk(node))


def may_end_iteration(mentions: Mentions, module: Module, node: ast.AST) -> bool:
    """Return whether code, or a function of the repository that it leads to, may raise or catch a StopIteration."""
    reached = {node: module}
    for each in (queue := [node]):
        if ends_iteration(each):
            return True
        for call in (one for one in ast.walk(each) if isinstance(one, ast.Call)):
            for home, function in mentions.callees(reached[each], call, by_name=each is node):
                if function not in reached:
                    reached[function] = home
                    queue.append(function)
    return False
