"""Propose the moves of modules in a large change from git's renames alone, since pairing its code is slow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from mrverify.check.compare.file_moves import folders_of
from mrverify.infer.script.calls import File, helper
from mrverify.infer.script.proposals import Proposal
from mrverify.vcs import Snapshot, changed_paths
from mrverify.vcs.diff import file_changes

LARGE = 400_000  # bytes in the base's Python files that change
_MOST_EDITED = 0.2  # A file that lost a greater share of its lines may have been split.


def large_moves(base: Snapshot, target: Snapshot) -> Iterator[Proposal]:
    paths = [path for path in changed_paths(base, target) if path.endswith(".py") and path in base.entries]
    base.preload(paths)
    if sum(len(base.read(path)) for path in paths if base.entries[path].is_file) < LARGE:
        return
    folders = [{folder for path in side.entries for folder in folders_of(path)} for side in (base, target)]
    gone, fresh = folders[0] - folders[1], folders[1] - folders[0]
    groups: defaultdict[tuple[str, str], list[Proposal]] = defaultdict(list)
    for old, new in _whole_modules(base, target):
        together = (
            (folder, new.removesuffix(old[len(folder) :])) for folder in sorted(gone.intersection(folders_of(old)))
        )
        groups[next((each for each in together if each[1] in fresh), (old, new))].append(_move(old, new))
    for (old, new), moves in groups.items():
        yield Proposal(_move(old, new).variants, moves if old in gone else ())


def _move(old: str, new: str) -> Proposal:
    return Proposal([[helper("move_module", File(old), File(new))]])


def _whole_modules(base: Snapshot, target: Snapshot) -> Iterator[tuple[str, str]]:
    for old, new, hunks in file_changes(base, target):
        if old and new and old != new and old.endswith(".py") and new.endswith(".py") and "__init__" not in old:
            if sum(len(hunk.removed) for hunk in hunks) <= _MOST_EDITED * base.read(old).count(b"\n"):
                yield old, new
