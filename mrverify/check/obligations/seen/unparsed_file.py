"""A file mentions a changed name, and could not be read as Python."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.dependents import module_word
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.bodies import words_of
from mrverify.model.module import Module
from mrverify.vcs.snapshot import Needle


def find(context: Context) -> Iterator[Finding]:
    names = {name for lost in context.affected.values() for name in lost or ()}
    modules = {module_word(path) for path in context.affected}
    found: dict[Module, set[str]] = {}
    for module in context.dependents:
        words = words_of(module.source.data)
        if module.source.fails_near(*(words & names), *(words & modules)):
            found[module] = words & names or words & modules
    for needle, word in _other_uses(context):
        for module in context.search.not_understood(needle, word):
            found.setdefault(module, set()).add(word)
    for module, words in found.items():
        text = context.search.text(module.path)
        first = next((each for each in re.finditer(r"\w+", text) if each[0] in words), None)
        line, word = (text.count("\n", 0, first.start()) + 1, first[0]) if first else (1, "code")
        message = f"this may use {word}, which is not as it was, and the file {module.source.error}"
        yield Finding("suspect", At(module.path, line), message, "check its uses by hand")


def _other_uses(context: Context) -> Iterator[tuple[str | Needle, str]]:
    """Yield the changed names that need no import of a changed module, each after what a file that uses it holds."""
    yield from ((lost.name, lost.name) for lost in context.lost_members)
    for function, renames in context.names.parameters.items():
        yield from ((context.callable_name(function), old) for old in renames)
    for holder, names in context.shifted_slots.items():  # A patch of one of these no longer has the same effect.
        yield from ((context.holder_needle(holder), name) for name in names)
