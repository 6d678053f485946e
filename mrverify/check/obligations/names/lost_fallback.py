"""An optional import is no longer optional."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.bindings import Reference
from mrverify.model.failure import is_caught


def find(context: Context) -> Iterator[Finding]:
    seen = set()
    for old, new in [*context.references.rebound, *context.references.same]:
        if new.via and new.via.timing == "top" and new.via not in seen and _was_optional(context, old):
            if context.target.program.origin(new.module, new.via).kind == "external":
                seen.add(new.via)
                message = f"`{new.via}` was inside a `try` in {old.path}, and here has no fallback"
                yield Finding(
                    "suspect",
                    At(new.path, new.via.line),
                    message,
                    "copy the whole `try` statement, or import the name from there",
                )


def _was_optional(context: Context, old: Reference) -> bool:
    if old.binding.kind != "definition" and not (old.via and old.via.timing == "conditional"):
        return False
    name = old.spelling.partition(".")[0]
    records = (each for each in old.module.eager_imports_of.get(name, ()) if each.timing == "conditional")
    return any(is_caught(old.module, record.statement) for record in records)
