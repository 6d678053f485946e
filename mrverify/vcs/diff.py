"""Which lines git calls changed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from mrverify.vcs.snapshot import Snapshot

RENAME_LIMIT = 1000  # This is git's own default. It compares no more pairs of files than the square of this.
_LINE = re.compile(rb"\n(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")


class Hunk(NamedTuple):
    removed: range
    added: range


class FileChange(NamedTuple):
    """A path is None on the side that lacks the file, which then has no hunks. The two differ for a rename."""

    old: str | None
    new: str | None
    hunks: tuple[Hunk, ...]


def file_changes(base: Snapshot, target: Snapshot) -> list[FileChange]:
    """Every entry that differs. The hunks only say where to put labels; no verdict rests on them."""
    return start_comparing(base, target)()


def start_comparing(base: Snapshot, target: Snapshot) -> Callable[[], list[FileChange]]:
    """Return a function that waits for `file_changes`, on which git works meanwhile."""
    listing = (
        "-r",
        "-z",
        "--raw",
        "--no-abbrev",
        "-M",
        f"-l{RENAME_LIMIT}",
        "--diff-filter=ad",
        "--ignore-submodules=none",
    )
    patch = ("-p", "-U0", "--inter-hunk-context=0", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv")
    wait = base.git.begin("-c", "core.bigFileThreshold=8m", "diff-tree", *listing, *patch, base.id, target.id)
    return lambda: _changes(base, target, wait())


def _changes(base: Snapshot, target: Snapshot, output: bytes) -> list[FileChange]:
    listed, at = [], 0
    while output.startswith(b":", at):
        fields = []
        for _ in range(3):
            end = output.index(b"\0", at)
            fields.append(os.fsdecode(output[at:end]))
            at = end + 1
            if len(fields) == 2 and fields[0].split()[4][0] != "R":
                break
        *_, old_id, new_id, _ = fields[0].split()
        listed.append((fields[1], fields[-1], old_id, new_id))
    hunks = _hunks(output[at:])
    changes = [FileChange(old, new, tuple(hunks.get((old_id, new_id), ()))) for old, new, old_id, new_id in listed]
    gone = base.entries.keys() - target.entries.keys() - {each.old for each in changes}
    added = target.entries.keys() - base.entries.keys() - {each.new for each in changes}
    changes += [*(FileChange(path, None, ()) for path in gone), *(FileChange(None, path, ()) for path in added)]
    return sorted(changes, key=lambda each: each.new or each.old or "")


def _hunks(patch: bytes) -> dict[tuple[str, str], list[Hunk]]:
    """By the ids of the two blobs, which unlike paths need no unquoting."""
    found: dict[tuple[str, str], list[Hunk]] = {}
    current: list[Hunk] = []
    for match in _LINE.finditer(patch):
        if match[1]:
            current = found[match[1].decode(), match[2].decode()] = []
        else:
            old, old_count, new, new_count = (int(number or 1) for number in match.groups()[2:])
            current.append(Hunk(range(old, old + old_count), range(new, new + new_count)))
    return found
