"""A limit on how deeply code nests. libcst's parser recurses in native code, and would crash the process."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

DEEPEST = 3000  # operators in one expression, or branches in one `if`; CPython's compiler gives up near here too
_BRACKET = 10  # One bracket takes as much of the parser's stack as this many operators.
_FRAMES_PER_LEVEL = 6
_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*|\\\r?\n)"""
    r"""|'''(?:[^\\]|\\.)*?'''|\"\"\"(?:[^\\]|\\.)*?\"\"\"|'(?:[^\\'\n]|\\.)*'|"(?:[^\\"\n]|\\.)*\""""
    r"""|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<comma>[,;])|\n(?P<margin>[ \t]*)(?P<branch>(?:el)?if\b)?"""
    r"""|[-+*/%&|^@~.<>]+|\b(?:and|or|not|if|lambda|await)\b""",
    re.DOTALL,
)


def too_deep(text: str) -> int | None:
    """Return the offset at which the text nests more deeply than the limit, if it does."""
    if len(text) < DEEPEST // _BRACKET:
        return None
    depth, outer, branches = 0, list[int](), Counter[str]()
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "open":
            outer.append(depth + 1)
            depth += _BRACKET
        elif kind == "close":
            depth = outer.pop() if outer else 0
        elif kind == "comma":
            depth = outer[-1] + _BRACKET - 1 if outer else 0
        elif kind == "margin":
            depth = depth if outer else 0
        elif kind == "branch" and not outer:
            depth = branches[token["margin"]] = branches[token["margin"]] + 1 if token["branch"] == "elif" else 0
        elif kind != "skip":
            depth += 1
        if depth > DEEPEST:
            return token.end() - 1
    return None


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Let recursive walks reach the bottom of any tree that is within the limit."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, DEEPEST * _FRAMES_PER_LEVEL))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
