"""The user's repository: revisions in, ids and snapshots out, and nothing written."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrverify.errors import MrverifyError
from mrverify.vcs.blobs import BlobReader
from mrverify.vcs.command import Git
from mrverify.vcs.snapshot import Snapshot, Store

_PATH_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_OLDEST_GIT = (2, 32)  # An older one has no GIT_CONFIG_GLOBAL, so the user's settings would reach a script.


class Repository:
    def __init__(self, git: Git, objects: Path, object_format: str) -> None:
        self.git = git
        self.root = git.cwd  # the top of the working tree, or the folder of a bare repository
        self.objects = objects
        self.object_format = object_format
        self._store = Store(BlobReader(git))
        self._snapshots: dict[str, Snapshot] = {}

    @classmethod
    def discover(cls, folder: Path) -> Repository:
        """The repository that git itself would use in this folder."""
        env = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
        env |= {name: str(folder / env[name]) for name in _PATH_VARIABLES if name in env}
        # A replacement ref would let one object stand in for another; optional locks write to the index.
        git = Git(folder, env).using(GIT_NO_REPLACE_OBJECTS="1", GIT_OPTIONAL_LOCKS="0")
        if () < (version := git.version()) < _OLDEST_GIT:
            have, need = ("{}.{}".format(*pair) for pair in (version, _OLDEST_GIT))
            raise MrverifyError(f"git {have} is too old: mrverify needs git {need} or later; put a newer one on PATH")
        found = git.call("rev-parse", "--show-object-format", "--git-path", "objects", "--show-cdup")
        if found.returncode:
            cause = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise MrverifyError(f"{folder} is not in a usable git repository; run mrverify inside one (git: {cause})")
        object_format, objects, up, *_ = os.fsdecode(found.stdout).split("\n")
        return cls(Git((folder / up).resolve(), git.env), (folder / objects).resolve(), object_format)

    def find(self, revision: str) -> str | None:
        """The full id of a commit, or None."""
        if "\0" in revision:
            return None
        done = self.git.call("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision.strip()}^{{commit}}")
        found = done.stdout.decode().strip()
        return found if done.returncode == 0 and found.isalnum() else None

    def find_pinned(self, revision: str) -> str | None:
        """Return the id of a commit that a script names. A CI checkout has a branch only as `origin/NAME`."""
        found, name = self.find(revision), revision.strip().removeprefix("refs/heads/")
        return found or (None if name.startswith(("HEAD", "@")) else self.find(f"refs/remotes/origin/{name}"))

    def resolve(self, revision: str) -> str:
        """The full id of a commit."""
        if found := self.find(revision):
            return found
        if self.is_shallow():
            raise MrverifyError(f"this shallow clone has no commit {revision!r}; run `git fetch --unshallow`")
        raise MrverifyError(f"unknown revision {revision!r}; check its spelling, or `git fetch` the branch that has it")

    def is_shallow(self) -> bool:
        return self.git.text("rev-parse", "--is-shallow-repository") == "true"

    def merge_base(self, one: str, other: str) -> str:
        if found := self.git.text("merge-base", one, other, ok=(0, 1)):
            return found
        mend = "run `git fetch --unshallow`" if self.is_shallow() else "name two commits of one history"
        raise MrverifyError(f"{one[:9]} and {other[:9]} have no common ancestor here; {mend}")

    def message(self, commit: str) -> str:
        return self.git.run("cat-file", "commit", commit).partition(b"\n\n")[2].decode(errors="replace")

    def messages(self, base: str, target: str) -> list[str]:
        """Those of the commits that `target` adds to `base`. A tree has none."""
        span = f"{base}^{{commit}}..{target}^{{commit}}"
        return self.git.records("log", "-z", "--no-show-signature", "--format=%B", span, "--", ok=(0, 128))

    def parent(self, commit: str) -> str:
        """The first parent."""
        if found := self.find(f"{commit}^"):
            return found
        if self.is_shallow():
            raise MrverifyError(f"this shallow clone lacks the parent of {commit[:9]}; run `git fetch --deepen=1`")
        raise MrverifyError(f"{commit[:9]} has no parent to compare with; name two revisions")

    def is_ancestor(self, older: str, newer: str) -> bool:
        """A commit is its own ancestor."""
        return self.git.call("merge-base", "--is-ancestor", older, newer).returncode == 0

    def snapshot(self, id: str) -> Snapshot:
        """The files of a commit or tree, given by its full id."""
        if id not in self._snapshots:
            self._snapshots[id] = Snapshot(self.git, id, self._store)
        return self._snapshots[id]

    @contextmanager
    def overlay(self) -> Iterator[Repository]:
        """This repository with a copy of its index and a throwaway store for new objects."""
        with tempfile.TemporaryDirectory(prefix="mrverify-") as name:
            objects, index = Path(name, "objects"), Path(name, "index")
            (objects / "info").mkdir(parents=True)
            (objects / "info/alternates").write_bytes(os.fsencode(self.objects) + b"\n")
            real_index = self.root / self.git.text("rev-parse", "--git-path", "index")
            if real_index.exists():
                shutil.copy2(real_index, index)  # with its time, by which git spots files changed since
            git = self.git.using(GIT_OBJECT_DIRECTORY=str(objects), GIT_INDEX_FILE=str(index))
            yield Repository(git, objects, self.object_format)
