"""A command or an option picks tests by their file or their name, and no longer picks the same ones."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.collection import Item

_RUNS_TESTS = re.compile(r"\b(?:py\.?test|unittest|nosetests|python[\d.]*|torchrun|coverage)\b")
_PROSE = (".md", ".rst", ".txt", ".html")


def changed_selections(context: Context, runs: Sequence[tuple[Item, Item]]) -> Iterator[Finding]:
    """`runs` holds each test that runs once on both sides."""
    yield from _by_keyword(context, runs)
    splits = dict.fromkeys((old.path, new.path) for old, new in runs if old.path != new.path)
    kept = [(old, new) for old, new in splits if old in context.target.layout.files]
    context.search.prepare(context.search.module_needle(old) for old, _ in kept)
    for old, new in kept:
        yield from _by_file(context, old, new)
    yield from _doctests(context)


def _by_keyword(context: Context, runs: Sequence[tuple[Item, Item]]) -> Iterator[Finding]:
    for old, new in runs:
        config = context.target.collection.configs.of(new.path)
        before, after = (f"{each.path} {each.name} {each.test.name}".lower() for each in (old, new))
        for word in (each for each in config.keywords if (each in before) != (each in after)):
            message = f"the `-k` of {config.path} picks tests by {word!r}, which this test's id has gained or lost"
            yield Finding("suspect", At(new.path, new.line), message, "choose another name, or change the option")


def _by_file(context: Context, old: str, new: str) -> Iterator[Finding]:
    """Yield the commands that run a file of tests by its name, and do not know the file that got some of them."""
    mention = re.compile(rf"(?<![\w-])([\w./-]*/)?{re.escape(basename(old))}(?!::|\w)")
    for path in context.search.naming(old):
        text = context.search.text(path)
        if path.endswith(_PROSE) or path in (old, new) or basename(new) in text:
            continue
        command = ""
        for number, line in enumerate(text.split("\n"), 1):
            command = command + line if command.endswith("\\") else line
            if _RUNS_TESTS.search(command) and not line.lstrip().startswith("#") and (match := mention.search(line)):
                if f"/{old}".endswith(f"/{match[0].lstrip('./')}") or match[0].endswith(f"/{old}"):
                    message = f"this names {old}, and some of its tests are now in {new}"
                    yield Finding("suspect", At(path, number), message, "name that file too")


def _doctests(context: Context) -> Iterator[Finding]:
    before, after = context.base.collection, context.target.collection
    for pair in context.change.relocated:
        old, new = pair.base, pair.target
        if not old.parent and before.configs.of(old.path).runs_doctests and not before.reason_to_skip(old.path):
            has_doctest = any(">>>" in line for line in old.module.source.lines[old.line : old.lines.stop])
            if has_doctest and (reason := after.reason_to_skip(new.path)):
                message = f"the doctests of {new} moved to where `{reason}` keeps pytest from collecting them"
                yield Finding("suspect", new, message, "make pytest's settings follow the move")
