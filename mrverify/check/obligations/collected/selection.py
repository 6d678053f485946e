"""A command or an option picks tests by their file or their name, and no longer picks the same ones."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, normpath

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.memo import once
from mrverify.model.collection import Item

_RUNS_TESTS = re.compile(r"\b(?:py\.?test|unittest|nosetests|python[\d.]*|torchrun|coverage)\b")
_PYTEST = re.compile(r"(?m)^(?![ \t]*#)(?:(?!install).)*?(?<![\w\[.:/-])pytest[ \t]((?:.*\\\n)*.*)")
_ARGUMENT = re.compile(r"(?<![\w=./-])[\w.][\w./-]*")
_PROSE = (".md", ".rst", ".txt", ".html")


def changed_selections(context: Context, runs: Sequence[tuple[Item, Item]]) -> Iterator[Finding]:
    """`runs` holds each test that runs once on both sides."""
    yield from _by_keyword(context, runs)
    splits = dict.fromkeys((old.path, new.path) for old, new in runs if old.path != new.path)
    kept = [(old, new) for old, new in splits if old in context.target.layout.files]
    heirs = ((context.file_moves.in_target(old), new) for old, new in splits if old not in context.target.layout.files)
    kept += [(heir, new) for heir, new in heirs if heir not in ("", new)]
    context.search.prepare(context.search.module_needle(old) for old, _ in kept)
    for old, new in kept:
        yield from _by_file(context, old, new)
    for old, new in splits:
        yield from _by_folder(context, old, new)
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


def _by_folder(context: Context, old: str, new: str) -> Iterator[Finding]:
    """Yield a command that runs a folder which some tests have left, in a file where no command reaches them now."""
    reaching, folders = {new, *folders_of(new), "."}, context.target.layout.folders
    for folder in (each for each in folders_of(old) if each not in reaching and each in folders):
        for path in filter(may_hold_commands, context.search.files(basename(folder))):
            commands = _commands(context, path)
            if all(reaching.isdisjoint(words) and not folders.isdisjoint(words) for words in commands.values()):
                for at in (at for at, words in commands.items() if folder in words):
                    message = f"this runs the tests of {folder}, and some of them are now in {new}"
                    yield Finding("suspect", at, message, "name their new place too")
                    return


def may_hold_commands(path: str) -> bool:
    return not path.endswith((*_PROSE, ".py"))


@once
def _commands(context: Context, path: str) -> dict[At, set[str]]:
    """Return each call of pytest in a file, with those of its arguments that may be paths."""
    text = context.search.text(path)
    calls = _PYTEST.finditer(text) if "pytest" in text else ()
    return {At.of(path, each, 1): set(map(normpath, _ARGUMENT.findall(each[1]))) for each in calls}


def _doctests(context: Context) -> Iterator[Finding]:
    before, after = context.base.collection, context.target.collection
    for pair in context.change.relocated:
        old, new = pair.base, pair.target
        if not old.parent and before.configs.of(old.path).runs_doctests and not before.reason_to_skip(old.path):
            has_doctest = any(">>>" in line for line in old.module.source.lines[old.line : old.lines.stop])
            if has_doctest and (reason := after.reason_to_skip(new.path)):
                message = f"the doctests of {new} moved to where `{reason}` keeps pytest from collecting them"
                yield Finding("suspect", new, message, "make pytest's settings follow the move")
