"""Read both sides of the changed files, and learn whether they parse at the least cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from mrverify import progress
from mrverify.model.compiling import start_compiling
from mrverify.model.program import Program
from mrverify.model.source import MAX_BYTES


def read_changed(
    base: Program, base_paths: Sequence[str], target: Program, target_paths: Sequence[str], shares: bool
) -> None:
    """Compile the target's files, on other cores if they are many. The same text in the base then parses too.

    With `shares`, a file that moved with no edit has one tree on both sides, if most of the text is in such files.
    """
    base.snapshot.preload(base_paths)
    target.snapshot.preload(target_paths)
    olds, news = list(filter(base.is_python, base_paths)), list(filter(target.is_python, target_paths))
    wait = start_compiling([data for data in map(target.snapshot.read, news) if len(data) <= MAX_BYTES])
    files = [*((target, path) for path in news), *((base, path) for path in olds)]
    moved = _moved_unedited(base, olds, target, news) if shares else {}
    if 2 * _size(base, moved) < _size(base, olds):  # A small gain is not worth the risk of a second start.
        moved = {}
    for done, (program, path) in enumerate(files):
        progress.advance("reading files", done, len(files))
        if program is base and path in moved:
            base.read_as(path, target.module(moved[path]).source)
        program.module(path)
    for program, paths in ((target, news), (base, olds)):
        program.preload_imports(map(program.module, paths))
    progress.advance("compiling files")
    failures, valid = wait(), set[bytes]()
    for source in (target.module(path).source for path in news):
        if source.data in failures and not source.is_blank:
            source.compile_failure = failures[source.data]
        if source.compile_failure is None:
            for body in source.bodies:
                body.is_known_valid = True
                valid.add(body.cut)
    for body in (body for path in olds for body in base.module(path).source.bodies):
        body.is_known_valid = body.is_known_valid or body.cut in valid


def _size(program: Program, paths: Iterable[str]) -> int:
    return sum(len(program.snapshot.read(path)) for path in paths)


def _moved_unedited(base: Program, olds: Sequence[str], target: Program, news: Sequence[str]) -> dict[str, str]:
    """Return the new path of each file that is gone, where one blob went to one place."""
    places: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for which, (ours, theirs, paths) in enumerate(((base, target, olds), (target, base, news))):
        for path in (each for each in paths if each not in theirs.snapshot.entries):
            places[ours.snapshot.entries[path].oid][which].append(path)
    return {gone[0]: came[0] for gone, came in places.values() if len(gone) == len(came) == 1}
