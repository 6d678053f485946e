"""State that was shared is now two things, or the other way round."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.identity.import_sources import unseen_assignments
from mrverify.check.obligations.identity.module_writes import splits
from mrverify.check.obligations.references import Link
from mrverify.check.steps import Forward
from mrverify.model.bindings import Binding, Reference, definition
from mrverify.model.stdlib import is_rebound
from mrverify.model.syntax import (
    decorated_with,
)

_SWAPPED_AT_RUN_TIME = re.compile(r"sys\.(std(in|out|err)|argv|path|\w+hook)|time\.(tzname|timezone|altzone|daylight)")


def find(context: Context) -> Iterator[Finding]:
    for write, reader, saw_it in (split for split in splits(context) if not split.write.is_patch):
        sees = "no longer sees" if saw_it else "now sees"
        message = f"{reader.spelling} {sees} the assignment at {write.at.path}:{write.at.line}"
        yield Finding(
            "suspect", reader, message, "keep the variable with the code that assigns it, and read it as module.name"
        )
    may_be_assigned = context.target.inertness.mutability.may_be_assigned
    for _, old, new in context.references.changed:
        is_respelled = ("." in old.spelling) != ("." in new.spelling)
        for name in filter(_is_replaced, sorted(_copied(old) ^ _copied(new))):
            message = f"{name} is often replaced, and only {name} itself follows that"
            yield Finding("suspect", new, message, "spell it as it was")
        is_lazy = any(each.via and each.via.timing == "lazy" for each in (old, new))
        if (
            is_respelled
            and is_lazy
            and new.binding.kind == "definition"
            and may_be_assigned((new.binding.path, new.binding.name))
        ):
            message = f"code may assign {new.binding}, and only one of the two spellings follows that after the import"
            yield Finding("suspect", new, message, "spell it as it was")
    for pair in (each for each in context.change.relocated if _is_rebound(context, definition(each.target))):
        namesake = context.file_moves.namesake(pair.base.path)
        for name in dict.fromkeys((pair.base.name, pair.target.name)):
            found = namesake and context.target.program.attribute(Binding("module", namesake), name)
            if namesake and found and found.via:
                message = f"this copies {name} once, and misses the assignments in {pair.target.path}"
                yield Finding("suspect", At(namesake, found.via.line), message, "have its readers use the new module")
    for old, new in _written(context):
        message = f"`global {new.spelling}` now assigns a variable of {new.path}, not the one of {old.path}"
        yield Finding("suspect", new, message, "move the variable and all that uses it together")
    yield from unseen_assignments(context)
    yield from _copies(context)
    yield from _beside_a_delegate(context)


def _beside_a_delegate(context: Context) -> Iterator[Finding]:
    """A delegate and the function that it calls are two objects, which only a call cannot tell apart."""
    moved = {(definition(step.pair.base), definition(step.pair.target)) for step in context.steps_of(Forward)}
    for _, old, new in context.references.changed if moved else ():
        is_called = getattr(new.module.scopes.parent(new.node), "func", None) is new.node
        if (old.binding, new.binding) in moved and isinstance(new.node, ast.expr) and not is_called:
            message = f"{new.spelling} is now another object than the delegate in {old.binding.path}"
            yield Finding("suspect", new, message, "replace the delegate by an import")


def _copied(use: Reference) -> set[str]:
    """Return the library's name of which a reference reads a copy, if it goes through a from-import."""
    is_copy = use.binding.kind == "external" and use.via and use.via.attribute
    return {f"{use.via.module}.{use.via.attribute}"} if use.via and is_copy else set()


def _is_replaced(name: str) -> bool:
    """Return whether a variable of the standard library is one that programs, or that library itself, assign to."""
    return bool(_SWAPPED_AT_RUN_TIME.fullmatch(name)) or is_rebound(name)


def _is_rebound(context: Context, binding: Binding) -> bool:
    return binding.kind == "definition" and context.target.program.module(binding.path).rebinds(binding.name)


def _written(context: Context) -> Iterator[Link]:
    for pair, comparison in context.change.comparisons.items():
        for difference in comparison.differences if pair.changes_file else ():
            olds = {token.text: token.reference for token in difference.removed if token.kind == "reference"}
            for token in difference.added:
                if (
                    token.kind == "reference"
                    and token.text in olds
                    and token.reference.is_write
                    and not token.reference.eager
                ):
                    yield olds[token.text], token.reference


def _copies(context: Context) -> Iterator[Finding]:
    for unit in context.change.unpaired(context.target):
        is_state = unit.kind == "variable" and not isinstance(getattr(unit.node, "value", None), ast.Constant)
        if not unit.parent and (
            is_state or unit.module.rebinds(unit.name) or decorated_with(unit.node, "cache", "lru_cache")
        ):
            for path in sorted(context.file_moves.sources[unit.path]):
                for old in context.base.modules[path].by_name.get(unit.name, ()):
                    if (other := context.names.partner.get(old)) and other.path != unit.path:
                        message = f"{unit.name} now exists both here and in {other.path}, each with its own state"
                        yield Finding("suspect", unit, message, "keep one, and import it in the other module")
