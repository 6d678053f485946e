"""What the load trace cannot tell of Python 3.15's lazy imports: when they copy a name, and `__lazy_modules__`."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.lazy_imports import is_listed_as_lazy


def changed_laziness(context: Context) -> Iterator[Finding]:
    for pair, old, new in context.references.changed:
        before, after = old.via, new.via
        if not before or not after:
            continue
        at = At(new.path, after.line)
        if is_listed_as_lazy(old.module, before) != is_listed_as_lazy(new.module, after):
            message = f"__lazy_modules__ lists `{after}` on one side only, so it runs at another time on Python 3.15"
            yield Finding("suspect", at, message, "list it on both sides, or on neither")
        elif before.is_lazy != after.is_lazy or (after.is_lazy and pair.changes_file):
            side, binding = context.target, new.binding
            is_copy = bool(before.attribute or after.attribute) and binding.kind == "definition"
            if is_copy and side.inertness.mutability.may_be_assigned((binding.path, binding.name)):
                message = f"`{after}` now copies {binding.name} at another time, and other code assigns to it"
                yield Finding("suspect", at, message, "read it as module.name")
            elif before.is_lazy != after.is_lazy and side.loading.library(new.module, after):
                what = "was made lazy" if after.is_lazy else "is no longer lazy"
                yield Finding("note", at, f"the import of {after.module} {what}", "check that this is meant")
