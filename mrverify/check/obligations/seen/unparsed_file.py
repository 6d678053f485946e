"""A file mentions a changed name, and could not be read as Python."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.module import Module
from mrverify.model.passages import words_of
from mrverify.model.scripts import why_unread
from mrverify.model.source import STAR_IMPORT, Source, import_statements
from mrverify.model.use import Use
from mrverify.text import is_binary_by_name
from mrverify.vcs.snapshot import Needle
from mrverify.vcs.words import longest_run


def find(context: Context) -> Iterator[Finding]:
    for path in (each for each in context.target.snapshot.lacking() if not is_binary_by_name(each)):
        message = "the repository lacks the content of this file, which may use a changed name"
        yield Finding("suspect", At(path, 1), message, "run `git fetch`, then `git fsck` if it persists")
    names = set[str]().union(*context.lost_names.values())
    gone = {module_word(path) for path, lost in context.affected.items() if lost is None}
    found: dict[Module, set[str]] = {}
    for module in dict.fromkeys([*context.dependents, *_naming_both(context)]):
        words = (words_of(module.source.data) & (names | gone)) - _library_names(context, module)
        if module.source.fails_near(*words) and (words or STAR_IMPORT.search(module.source.data)):
            found[module] = words & names or words
    for needle, wanted, use in dict.fromkeys(_other_uses(context)):
        for module, word in context.search.not_understood(needle, wanted, use):
            found.setdefault(module, set()).add(word)
    for holder, variables in context.references.shifted_slots.items():  # Its own functions may assign to these.
        if context.change.is_untouched(holder) and context.target.program.is_python(holder):
            if (module := context.target.program.module(holder)).source.fails_near("global"):
                for word in variables & words_of(module.source.data) if module.source.holds("global") else ():
                    found.setdefault(module, set()).add(word)
    for module, words in found.items():
        text = context.search.text(module.path)
        first = next((each for each in re.finditer(r"\w+", text) if each[0] in words), None)
        line, word = (text.count("\n", 0, first.start()) + 1, first[0]) if first else (1, "a name")
        reason = why_unread(module.path, module.source.data) or module.source.error
        message = f"this may use {word}, which is not as it was, and the file {reason}"
        yield Finding("suspect", At(module.path, line), message, "check its uses by hand")


def _naming_both(context: Context) -> Iterator[Module]:
    """Yield the files that name a changed module in a string, and a name that it lost. They need not import it."""
    program = context.target.program
    for path, names in ((path, names) for path, names in context.lost_names.items() if names):
        word, runs = re.escape(module_word(path)), set(map(longest_run, names))
        # The first is quick, and the second matches only where it does.
        patterns = [rf"""{start}{word}(\.py)?["']""" for start in ("", r"""["'][\w./]*\b""")]
        for each in context.search.naming(path):
            if each not in context.target.modules and (b"" in runs or program.snapshot.words_among(each, runs)):
                if program.holds_python(each) and all(re.search(one, context.search.text(each)) for one in patterns):
                    if not words_of(program.snapshot.read(each)).isdisjoint(names):
                        yield program.module(each)


def _library_names(context: Context, module: Module) -> set[str]:
    """Return the names that a file which does not parse imports from libraries, and takes from nothing else."""
    if not module.source.is_blank:
        return set()
    origins: dict[str, bool] = {}
    for record in Module(module.path, Source(import_statements(module.source.data)), lambda _: False).top_imports:
        is_library = all(
            side.program.origin(module, record).kind == "external" for side in (context.base, context.target)
        )
        for name in (record.attribute, *record.module.split(".")):
            origins[name] = origins.get(name, True) and is_library
    attributes = set(re.findall(r"\.\s*(\w+)", module.source.text))
    return {name for name, is_library in origins.items() if is_library} - attributes


def _other_uses(context: Context) -> Iterator[tuple[str | Needle, frozenset[str], Use]]:
    """Yield the changed names that need no import of a changed module, each after what a file that uses it holds."""
    yield from ((lost.name, frozenset([lost.name]), Use.ANY) for lost in context.members.lost)
    for function, renames in context.names.parameters.items():
        yield context.callable_name(function), frozenset(renames), Use.ANY
    for holder, names in context.references.shifted_slots.items():  # A patch of one no longer has the same effect.
        yield context.search.module_needle(holder), frozenset(names), Use.ATTRIBUTE_STORE | Use.STRING_END
