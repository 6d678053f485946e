"""Read both sides of the changed files, and learn whether they parse at the least cost."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from mrverify import progress
from mrverify.model.compact import compact
from mrverify.model.compiling import Failure, start_compiling
from mrverify.model.program import Program
from mrverify.model.sharing import source_beside
from mrverify.model.source import MAX_BYTES, Source

BYTES_FOR_SHARING = 500_000  # With less, edited files are parsed on both sides.
_BYTES_FOR_COMPACTING = 16_000_000  # With less, the memory that this saves is not worth its time.


def read_changed(
    base: Program, olds: Sequence[str], target: Program, news: Sequence[str], shared: Mapping[str, str]
) -> Callable[[], None] | None:
    """Compile the target's files, on other cores if they are many. The same text in the base then parses too.

    The base's files in `shared` take what they can from the trees of their counterparts.
    Where other cores are still at work, return a function that waits for them.
    """
    wait = start_compiling([data for data in map(target.snapshot.read, news) if len(data) <= MAX_BYTES])
    files = [*((target, path) for path in news), *((base, path) for path in olds)]
    is_huge = _size(target, news) > _BYTES_FOR_COMPACTING
    for done, (program, path) in enumerate(files):
        progress.advance("reading files", done, len(files))
        if program is base and path in shared:
            if source := source_beside(target.module(shared[path]).source, base.snapshot.read(path)):
                base.read_as(path, source)
        module = program.module(path)
        if is_huge and not (program is base and path in shared):
            compact(module.source.tree)
    for program, paths in ((target, news), (base, olds)):
        program.preload_imports(map(program.module, paths))
    sources = [base.module(path).source for path in olds], [target.module(path).source for path in news]
    if wait:
        return partial(_mark_valid, *sources, wait)
    _mark_valid(*sources, dict)
    return None


def _mark_valid(olds: list[Source], news: list[Source], wait: Callable[[], dict[bytes, Failure | None]]) -> None:
    progress.advance("compiling files")
    failures, valid = wait(), list[Source]()
    for source in news:
        if source.data in failures and not source.is_blank:
            source.compile_failure = failures[source.data]
        if source.compile_failure is None:
            valid.append(source)
            for body in source.bodies:
                body.is_known_valid = True
    if unknown := [body for source in olds for body in source.bodies if not body.is_known_valid]:
        lengths = {len(body.cut) for body in unknown}
        texts = {text for source in valid for body in source.bodies if len(text := body.cut) in lengths}
        for body in unknown:
            body.is_known_valid = body.cut in texts


def worth_sharing(base: Program, olds: Sequence[str], target: Program, files: Mapping[str, str]) -> dict[str, str]:
    """Return the files that kept their number of lines, or else those that moved with no edit, if they are most text.

    A small gain is not worth the risk of a second start.
    """
    ours, theirs = base.snapshot.read, target.snapshot.read
    level = {old: new for old, new in files.items() if ours(old).count(b"\n") == theirs(new).count(b"\n")}
    if _size(base, level) < BYTES_FOR_SHARING:
        level = {old: new for old, new in level.items() if old != new and ours(old) == theirs(new)}
    return level if 2 * _size(base, level) >= _size(base, olds) else {}


def _size(program: Program, paths: Iterable[str]) -> int:
    return sum(len(program.snapshot.read(path)) for path in paths)
