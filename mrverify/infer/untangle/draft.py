"""A tree that is being changed in memory."""

from __future__ import annotations

from collections.abc import Collection

from mrverify.check.compare.file_moves import folders_of
from mrverify.edit.syntax.encoding import decoded, encoding_of
from mrverify.edit.syntax.offsets import Edit
from mrverify.edit.syntax.source import SourceFile, read_source
from mrverify.model.source import Source as Parsed
from mrverify.vcs import Entry, Repository, Snapshot
from mrverify.vcs.objects import write_blobs, write_tree

PLAIN = "100644"


def text_of(tree: Snapshot, path: str) -> str:
    """A file's text, as the helpers read it."""
    return decoded(path, tree.read(path))


class Draft:
    def __init__(self, start: Snapshot) -> None:
        self.start = start
        self.entries = dict(start.entries)
        self._contents: dict[str, bytes] = {}

    @property
    def is_changed(self) -> bool:
        return bool(self._contents) or self.entries != self.start.entries

    def put(self, path: str, entry: Entry | None) -> None:
        """Set a path to an object that exists, clearing whatever is in its way. None removes it."""
        if entry and path not in self.entries:
            for other in [*folders_of(path), *(each for each in self.entries if each.startswith(f"{path}/"))]:
                self.put(other, None)
        self._contents.pop(path, None)
        self.entries.pop(path, None)
        if entry:
            self.entries[path] = entry

    def write(self, path: str, data: bytes) -> None:
        if self.entries[path] != self.start.entries.get(path) or data != self.start.read(path):
            self._contents[path] = data

    def write_code(self, path: str, text: str, like: bytes) -> None:
        """Store Python in the encoding of `like`. A text that would not parse is dropped."""
        try:
            data = text.encode(encoding_of(path, like), "surrogateescape")
        except UnicodeEncodeError:
            return
        if not Parsed(data).error:
            self.write(path, data)

    def source(self, path: str) -> SourceFile:
        """A file as it was at the start."""
        return read_source(path, text_of(self.start, path))

    def edit(self, source: SourceFile, edits: Collection[Edit]) -> None:
        if edits:
            self.write_code(source.path, source.edited(edits), self.start.read(source.path))

    def finish(self, repo: Repository) -> Snapshot:
        oids = write_blobs(repo.git, list(self._contents.values()))
        written = {path: Entry(self.entries[path].mode, oid) for path, oid in zip(self._contents, oids, strict=True)}
        return repo.snapshot(write_tree(repo.git, self.entries | written))
