"""Annotations that were left as strings are now evaluated, or the other way round for code that reads them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.hazards.context import Context
from mrverify.check.hazards.rule import Finding
from mrverify.check.pairs import Pair
from mrverify.model.bindings import Reference
from mrverify.model.decorators import traits
from mrverify.model.module import Unit
from mrverify.model.syntax import (
    decorated_with,
)

_READS_ANNOTATIONS = r"__annotations__|\.annotation\b|\bfields\(.*\s*.*\.type\b|\.type\b.*\bfields\("


def find(context: Context) -> Iterator[Finding]:
    seen = set()
    for pair, old, new in context.changed_links:
        roles = old.role, new.role
        if (pair.target.top, roles) in seen:
            continue
        if roles == ("deferred", "annotation") and (message := _now_evaluated(context, pair, new)):
            seen.add((pair.target.top, roles))
            yield Finding("suspect", new, message, "add `from __future__ import annotations`, or quote it")
        elif roles == ("annotation", "deferred") or (
            new.typing_only and not old.typing_only and new.role == "deferred"
        ):
            if reader := _reader(context, pair.target, new):
                seen.add((pair.target.top, roles))
                message = f"the annotations of {pair.target.top} are now only text, and {reader} may read them"
                yield Finding("suspect", new, message, "keep them unquoted, with their imports outside TYPE_CHECKING")


def _now_evaluated(context: Context, pair: Pair, new: Reference) -> str:
    """A bare class or a form of `typing` evaluates on every Python. Much else works only for type checkers."""
    parent = new.module.scopes.parent(new.node)
    is_applied = isinstance(parent, ast.BinOp | ast.Call | ast.Attribute) or getattr(parent, "value", None) is new.node
    is_typing = new.binding.name.startswith("typing")
    is_lost = "annotations" in pair.base.module.futures and "annotations" not in new.module.futures
    if not is_lost and (
        is_typing or new.binding.name.startswith(("builtins.", "collections.")) or isinstance(parent, ast.BinOp)
    ):
        is_applied = False
    is_library = new.binding.kind == "external" and not is_typing and "." in new.spelling
    if not ((is_applied and not is_typing) or (is_lost and is_library) or _reader(context, pair.target, new)):
        return ""
    if is_lost:
        return f"{new.path} lacks the `from __future__ import annotations` under which this was written"
    return f"{new.spelling} lost its quotes, so it is now evaluated"


def _reader(context: Context, unit: Unit, new: Reference) -> str:
    top = unit.top
    for each in (unit, top):
        if reader := traits(context.target.classes, each.module, each.node).get("signature"):
            if new.typing_only or not new.eager:  # such readers resolve strings, given the names
                return reader
    if (
        unit.parent
        and decorated_with(unit.parent.node, "dataclass")
        and new.binding.short_name in ("ClassVar", "InitVar")
    ):
        return "@dataclass" if new.typing_only or new.spelling.rpartition(".")[2] != new.binding.short_name else ""
    words = _READS_ANNOTATIONS + ("|get_type_hints" if new.typing_only else "")
    readers = [unit.module] if re.search(words, unit.module.source.text) else context.search.modules(top.name, words)
    return next((module.path for module in readers), "")
