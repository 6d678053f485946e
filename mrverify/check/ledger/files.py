"""Changes to files as files: modes, links, binaries, and all text that is not Python."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from posixpath import basename, dirname
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.compare.strings import imported_prefixes, outruns_its_import, text_follows
from mrverify.check.ledger.docstrings import DOCTEST
from mrverify.check.ledger.documents import DOCUMENTS, reader_of
from mrverify.check.ledger.package_lists import following_hunks
from mrverify.check.ledger.spans import ResidueSpan
from mrverify.check.side import Side
from mrverify.model.source import MAX_BYTES, split_lines
from mrverify.model.summary import Use
from mrverify.results import Label
from mrverify.text import decode, is_binary
from mrverify.vcs.diff import FileChange, Hunk

_PLAIN = "100644"


class Explained(NamedTuple):
    label: Label
    old_path: str | None
    new_path: str | None
    hunk: Hunk


def text_lines(side: Side, path: str | None) -> list[str] | None:
    """Return the lines of a file, or None if it is a submodule, is binary or is too large to show."""
    if path is None:
        return []
    if path in side.modules:
        return side.modules[path].source.lines
    if side.snapshot.entries[path].mode == "160000" or is_binary(data := side.snapshot.read(path)):
        return None
    return (split_lines(decode(data)) or [""] * bool(data)) if len(data) <= MAX_BYTES else None  # A lone BOM is a line.


def line_count(side: Side, path: str | None) -> int | None:
    """Return how many `text_lines` a file has."""
    if path in side.modules:
        return side.modules[path].source.line_count
    return None if (lines := text_lines(side, path)) is None else len(lines)


def hunks_of(change: Change, file: FileChange) -> tuple[Hunk, ...]:
    """Return git's hunks, or one for the whole of a file that came, went, or is binary only by an attribute."""
    if _same_content(change, file):
        return ()
    olds, news = line_count(change.base, file.old), line_count(change.target, file.new)
    if olds is None or news is None:
        return ()
    return file.hunks or (Hunk(range(1, olds + 1), range(1, news + 1)),)


def _same_content(change: Change, file: FileChange) -> bool:
    if file.old is None or file.new is None:
        return False
    return change.base.snapshot.entries[file.old].oid == change.target.snapshot.entries[file.new].oid


def account_for_files(change: Change) -> Iterator[ResidueSpan | Explained]:
    for file in change.files:
        if file.old not in change.base.modules and file.new not in change.target.modules:
            yield from _other_file(change, file)
    yield from _python_files(change)


def _python_files(change: Change) -> Iterator[ResidueSpan]:
    file_moves, base, target = change.file_moves, change.base, change.target
    for path, module in target.modules.items():
        origin, mode = file_moves.origin(path), target.snapshot.entries[path].mode
        if origin and (was := base.snapshot.entries[origin].mode) != mode:
            yield ResidueSpan(f"mode {was} became {mode}", new_path=path)
        elif not origin and mode not in {
            _PLAIN,
            *(base.snapshot.entries[old].mode for old in file_moves.sources[path]),
        }:
            yield ResidueSpan(f"new file with mode {mode}", new_path=path)
        if not origin and not module.units and path.endswith(("conftest.py", "__main__.py", "sitecustomize.py")):
            if not _only_serves_new_modules(change, path):
                yield ResidueSpan("new module that is found by its name", new_path=path)
    for path, module in base.modules.items():
        if path not in file_moves.heirs and not module.units and module.source.line(1).startswith("#!"):
            yield ResidueSpan("removed script", old_path=path)


def _only_serves_new_modules(change: Change, path: str) -> bool:
    """Return whether an empty `conftest.py` puts a folder on `sys.path` where no old import finds anything."""
    base, layout, folder = change.base, change.target.layout, dirname(path)
    if basename(path) != "conftest.py" or not folder or layout.is_package(folder):
        return False
    inside = [each for each in (*layout.files, *layout.folders) if dirname(each) == folder]
    modules = [each for each in inside if each != path and (each in layout.files or layout.is_package(each))]
    olds = [each for each in modules if each in base.layout.files | base.layout.folders]
    if len(olds) == len(modules) or not all(map(base.collection.is_test_file, olds)):
        return False
    names = {basename(each).removesuffix(".py") for each in inside}
    return names.isdisjoint(sys.stdlib_module_names) and not any(
        record.module.partition(".")[0] == name
        for name in names
        for module in base.index.modules(name, Use.IMPORT)
        for record in module.imports.values()
    )


def _other_file(change: Change, file: FileChange) -> Iterator[ResidueSpan | Explained]:
    old, new, _ = file
    sides = [(side, path) for side, path in ((change.base, old), (change.target, new)) if path]
    modes = [side.snapshot.entries[path].mode for side, path in sides]
    errors = [side.program.module(path).source.error for side, path in sides if side.program.is_python(path)]
    kind = "submodule" if "160000" in modes else "symbolic link" if "120000" in modes else "file"
    verb = "changed" if old and new else "new" if new else "removed"
    reason = f"{verb} {kind}" + (f": it {max(errors)}" if any(errors) else "")
    is_text = kind == "file" and not errors
    whole = (None, (), new, ()) if new else (old, (), None, ())
    if len(set(modes)) > 1:
        yield ResidueSpan(f"mode {modes[0]} became {modes[1]}", *whole)
    hunks = [piece for hunk in hunks_of(change, file) if hunk.removed or hunk.added for piece in _line_by_line(hunk)]
    if hunks and is_text:
        is_document = all(path.lower().endswith(DOCUMENTS) for _, path in sides) and set(modes) == {_PLAIN}
        yield from _text(change, file, hunks, reason, is_document)
    elif hunks:
        yield from (_span(reason, file, hunk) for hunk in hunks)
    elif not (_same_content(change, file) and (is_text or old == new)):
        if kind == "file" and not any(errors):
            is_empty = not any(side.snapshot.read(path) for side, path in sides)
            reason = f"{verb} {'empty' if is_empty else 'binary or very large'} file"
        yield ResidueSpan(reason, *whole)


def _text(
    change: Change, file: FileChange, hunks: list[Hunk], reason: str, is_document: bool
) -> Iterator[ResidueSpan | Explained]:
    old, new, _ = file
    reader = is_document and next(filter(None, (reader_of(change, path) for path in (old, new) if path)), "")
    reason += f", which {reader} may read" if reader else ", in a doctest" if is_document else ""
    texts = [
        side.snapshot.read(path).decode(errors="surrogateescape") if path else ""
        for side, path in ((change.base, old), (change.target, new))
    ]
    olds, news = (text.split("\n") for text in texts)
    old_tests, new_tests = (_doctest_lines(text) if is_document else set() for text in texts)
    prefixes = list(map(imported_prefixes, texts))

    def follows(hunk: Hunk) -> bool:
        if not old or not new or not len(hunk.removed) == len(hunk.added) == 1:
            return False
        lines = olds[hunk.removed[0] - 1], news[hunk.added[0] - 1]
        return text_follows(change.names, *lines, (old, new)) and not outruns_its_import(prefixes, lines)

    unexplained = []
    for hunk in hunks:
        if is_document and not reader and old_tests.isdisjoint(hunk.removed) and new_tests.isdisjoint(hunk.added):
            yield Explained("prose", old, new, hunk)
        elif follows(hunk):
            yield Explained("renamed", old, new, hunk)
        else:
            unexplained.append(hunk)
    lists = following_hunks(change, file, unexplained)
    for hunk in unexplained:
        yield Explained("renamed", old, new, hunk) if hunk in lists else _span(reason, file, hunk)


def _span(reason: str, file: FileChange, hunk: Hunk) -> ResidueSpan:
    return ResidueSpan(
        reason, file.old if hunk.removed else None, hunk.removed, file.new if hunk.added else None, hunk.added
    )


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    if len(hunk.removed) != len(hunk.added):
        return [hunk]
    return [Hunk(range(old, old + 1), range(new, new + 1)) for old, new in zip(*hunk, strict=True)]


def _doctest_lines(text: str) -> set[int]:
    found: set[int] = set()
    first, counted = 1, 0
    for match in DOCTEST.finditer(text):
        first, counted = first + text.count("\n", counted, match.start()), match.start()
        found.update(range(first, first + match[0].count("\n") + 1))
    return found
