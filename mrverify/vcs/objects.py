"""Write blobs and trees, using neither the index nor the working tree."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from mrverify.vcs.command import Git
from mrverify.vcs.snapshot import Entry

_KINDS = {"040000": "tree", "160000": "commit"}


def write_blobs(git: Git, contents: Sequence[bytes]) -> list[str]:
    """Their ids. The bytes are stored as they are, whatever the attributes say."""
    if not contents:
        return []
    with tempfile.TemporaryDirectory(prefix="mrverify-") as folder:
        files = [Path(folder, str(number)) for number in range(len(contents))]
        for file, data in zip(files, contents, strict=True):
            file.write_bytes(data)
        listed = b"".join(os.fsencode(file) + b"\n" for file in files)
        return git.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed).split()


def write_tree(git: Git, entries: Mapping[str, Entry]) -> str:
    """The id of the tree with these files. It takes one call to git for each level of folders."""
    levels: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def enter(path: str, entry: Entry) -> None:
        folder, _, name = path.rpartition("/")
        levels[path.count("/")][folder].append(f"{entry.mode} {_KINDS.get(entry.mode, 'blob')} {entry.oid}\t{name}\0")

    def write(folders: Mapping[str, list[str]]) -> list[str]:
        listed = "".join("".join(records) + "\0" for records in folders.values())
        return git.text("mktree", "-z", "--batch", "--missing", stdin=os.fsencode(listed)).split()

    for path, entry in entries.items():
        enter(path, entry)
    for depth in range(max(levels, default=0), 0, -1):
        for folder, oid in zip(levels[depth], write(levels[depth]), strict=True):
            enter(folder, Entry("040000", oid))
    return write(levels[0] or {"": []})[0]
