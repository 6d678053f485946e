"""Tests that unittest or doctest ran, and no longer finds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.collected.selection import may_hold_commands
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import Finding
from mrverify.memo import once
from mrverify.model.collection import Item
from mrverify.model.module import Module
from mrverify.model.source import aliases_in

_DISCOVERS = re.compile(r"(?m)-m +unittest(?: +discover\b|(?: +-\w+)* *\r?$)|manage\.py +test\b")


def lost_by_other_runners(context: Context, runs: Sequence[tuple[Item, Item]]) -> Iterator[Finding]:
    """`runs` holds each test that pytest would run once on both sides."""
    classes = dict.fromkeys((old.holder, new.holder) for old, new in runs if old.holder and new.holder)
    for (old_path, path), new in {(old.path, new.path): new for old, new in classes}.items():
        if _is_hidden(context, old_path, path) and _is_discovery_used(context):
            message = f"unittest's discovery found these tests in {old_path}, and does not find them here"
            yield Finding("suspect", new, message, "name the file test*.py, and give each folder an __init__.py")
    for old, new in classes:
        if 0 < _line_of_main(context, new.module) < new.line and not 0 < _line_of_main(context, old.module) < old.line:
            yield Finding("suspect", new, f"{new} is now defined after unittest.main() has run", "move it above that")
    yield from _doctest_suites(context)


def _is_hidden(context: Context, old: str, new: str) -> bool:
    """Discovery takes the files named `test*.py`, and goes down only into packages."""
    entered = set(folders_of(new)) - set(folders_of(old))
    is_below = new.startswith(join(dirname(old), "")) or context.base.layout.is_package(dirname(old))
    is_passed_over = is_below and not all(map(context.target.layout.is_package, entered))
    return basename(old).startswith("test") and (is_passed_over or not basename(new).startswith("test"))


@once
def _is_discovery_used(context: Context) -> bool:
    paths = filter(may_hold_commands, context.search.files("unittest", "manage"))
    return any(_DISCOVERS.search(context.search.text(path)) for path in paths)


@once
def _line_of_main(context: Context, module: Module) -> int:
    """Return the line on which a module runs the tests above it and exits, or 0."""
    statements = (each for each in module.units if each.kind == "statement")
    taken = (each.name for each in module.top_imports if (each.module, each.attribute) == ("unittest", "main"))
    calls = re.compile(rf"\b({'|'.join(('unittest.main', *taken))})\(".encode())
    return next((each.line for each in statements if calls.search(each.text)), 0)


def _doctest_suites(context: Context) -> Iterator[Finding]:
    """`testmod` and `DocTestSuite` skip what a module only imports."""
    left = (each for each in context.moved if each.changes_file and b">>>" in each.base.text)
    moves = {(context.file_moves.in_target(each.base.path), each.target.path): each.target for each in left}
    for (old, new), unit in moves.items():
        if old and (runner := _doctest_runner(context, old)) and not _doctest_runner(context, new):
            message = f"{runner} runs the doctests of {old}, and those of {unit} have left it"
            yield Finding("suspect", unit, message, f"run those of {new} too")


def _doctest_runner(context: Context, path: str) -> str:
    word = module_word(path)
    for each in filter(context.target.program.is_python, context.search.files("testmod", "DocTestSuite")):
        names = "|".join([re.escape(word), *aliases_in(text := context.search.text(each), word)])
        call = rf"""(?:testmod|DocTestSuite)\(\s*(?:\w+=)?["']?(?:\w+\.)*(?:{names})\b"""
        if re.search(call, text) or (each == path and "testmod(" in text):
            return each
    return ""
