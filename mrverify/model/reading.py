"""Read both sides of the changed files, and learn whether they parse at the least cost."""

from __future__ import annotations

from collections.abc import Sequence

from mrverify import progress
from mrverify.model.compiling import start_compiling
from mrverify.model.program import Program
from mrverify.model.source import MAX_BYTES


def read_changed(base: Program, base_paths: Sequence[str], target: Program, target_paths: Sequence[str]) -> None:
    """Compile the target's files, on other cores if they are many. A base's body with the same text then parses too."""
    base.snapshot.preload(base_paths)
    target.snapshot.preload(target_paths)
    olds, news = list(filter(base.is_python, base_paths)), list(filter(target.is_python, target_paths))
    wait = start_compiling([data for data in map(target.snapshot.read, news) if len(data) <= MAX_BYTES])
    files = [*((target, path) for path in news), *((base, path) for path in olds)]
    for done, (program, path) in enumerate(files):
        progress.advance("reading files", done, len(files))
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
                valid.add(body.text)
    for body in (body for path in olds for body in base.module(path).source.bodies):
        body.is_known_valid = body.is_known_valid or body.text in valid
