"""A t-string keeps the source text of each expression in it, which changes when a name in it does."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.module import Unit
from mrverify.model.summary import Use
from mrverify.model.syntax import line_of


def respelled_templates(context: Context) -> Iterator[Finding]:
    if not hasattr(ast, "Interpolation"):
        return
    for pair, comparison in context.change.comparisons.items():
        if comparison.differences or not comparison.links or pair.base.text == pair.target.text:
            continue
        for (old, _), (new, line) in zip(_expressions(pair.base), _expressions(pair.target), strict=False):
            if old != new:
                at, message = At(pair.target.path, line), f"the t-string's expression `{old}` is now `{new}`"
                if reader := _reader(context):
                    yield Finding("suspect", at, f"{message}, and {reader} may read that text", "check its output")
                else:
                    yield Finding("note", at, message, "check any library that logs or stores that text")


def _expressions(unit: Unit) -> list[tuple[str, int]]:
    nodes = () if unit.members else ast.walk(unit.node)
    return [(vars(node)["str"], line_of(node)) for node in nodes if type(node).__name__ == "Interpolation"]


def _reader(context: Context) -> str:
    """Return a file that reads `.expression`, or may take an interpolation apart with a pattern."""
    search = context.search
    readers = [*search.modules("expression", Use.ATTRIBUTE), *search.modules("Interpolation")]
    return min((module.path for module in readers), default="")
