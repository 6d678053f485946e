"""Change the user's working tree: all or nothing, and only files that hold no uncommitted work.

Every file is at all times either HEAD's or the result's. So a run that is killed half way loses nothing, and the
next one finishes the job.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from mrverify.errors import MrverifyError
from mrverify.replay.folders import temporary_folder
from mrverify.replay.scratch import SUBMODULE, Scratch, index_entries, nul_separated
from mrverify.signals import uninterrupted
from mrverify.vcs import Entry, Repository, Snapshot

_PLAIN_INDEX = (
    *(f"'core.{name}=false'" for name in ("splitIndex", "sparseCheckout", "ignoreStat", "safecrlf")),
    "'core.fsmonitor='",
    f"'core.hooksPath={os.devnull}'",
)


def uncommitted(repo: Repository, untracked: bool = False) -> set[str]:
    """The files that differ from HEAD."""
    option = f"--untracked-files={'all' if untracked else 'no'}"
    return {record[3:] for record in repo.git.records("status", "--porcelain", "-z", "--no-renames", option)}


class WorkingTree:
    def __init__(self, repo: Repository, scratch: Scratch, made: Snapshot) -> None:
        self._repo, self._root, self._base, self._made = repo, repo.root, scratch.base, made
        # The user's settings, for line endings and filters, over an index and an object folder of our own.
        settings = [*filter(None, [repo.git.env.get("GIT_CONFIG_PARAMETERS")]), *_PLAIN_INDEX]
        index = str(scratch.folder / "apply-index")
        self._git = scratch.repo.git.using(GIT_INDEX_FILE=index, GIT_CONFIG_PARAMETERS=" ".join(settings))

    def _run(self, *args: str, paths: Collection[str] = ()) -> None:
        self._git.run(*args, stdin=nul_separated(paths))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One `apply` at a time. The lock is on the folder itself, so none can be left behind."""
        descriptor = os.open(self._root, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if self._repo.find("HEAD") != self._base.id:
                raise MrverifyError("HEAD moved while the script ran, so nothing was written; run the command again")
            yield
        finally:
            os.close(descriptor)

    def pending(self, paths: Sequence[str], stash: str) -> list[str]:
        """Those of the paths that are not yet as the result has them. Raises if one holds uncommitted work."""
        old, new = self._base.entries, self._made.entries
        for path in paths:
            if any(path in side and side[path].mode == SUBMODULE for side in (old, new)):
                raise MrverifyError(f"the script changes the submodule {path}, which `apply` cannot do; use git for it")
        now = self._entries(paths)
        pending = [path for path in paths if now.get(path) != new.get(path)]
        leaving = {path for path in pending if path not in new}
        in_the_way = {path for path in pending if now.get(path) != old.get(path)}
        self._require_checked_out(in_the_way - now.keys())
        staged = self._repo.git.records("diff-index", "--cached", "--name-only", "-z", self._base.id, "--")
        in_the_way |= set(pending).intersection(staged)  # the next `git add` would replace it
        in_the_way |= {found for path in pending if path in new for found in self._obstacles(path)} - leaving
        if in_the_way:
            shown = sorted(in_the_way)[:10] + ["..."] * (len(in_the_way) > 10)
            raise MrverifyError(
                "the script would overwrite uncommitted work, so nothing was written. If the work is yours, commit it. "
                f"If an earlier `apply` wrote it, set it aside with `{stash}`, and move any ignored file by hand:"
                + "".join(f"\n  {path}" for path in shown)
            )
        return pending

    def _require_checked_out(self, absent: set[str]) -> None:
        tagged = self._repo.git.records("ls-files", "-z", "-t") if absent else ()
        if sparse := sorted(absent.intersection(record[2:] for record in tagged if record.startswith("S"))):
            raise MrverifyError(
                f"the script changes {sparse[0]}, which is outside your sparse checkout, so nothing was written; "
                "bring it in with `git sparse-checkout add`"
            )

    def _entries(self, paths: Sequence[str]) -> dict[str, Entry]:
        """What git would record for the files that are there, read afresh: the user's index may be told to lie."""
        present = {path for path in paths if self._kind(path) in (stat.S_IFREG, stat.S_IFLNK)}
        self._run("read-tree", self._base.id)
        self._run("update-index", "--add", "--replace", "-z", "--stdin", paths=present)
        return {path: entry for path, entry in index_entries(self._git).items() if path in present}

    def _kind(self, path: str) -> int | None:
        """The type of what is at a path, never looking through a symlink."""
        if any(not _is_folder(self._root / parent) for parent in _parents(path)):
            return None
        file = self._root / path
        return stat.S_IFMT(file.lstat().st_mode) if os.path.lexists(file) else None

    def _obstacles(self, path: str) -> Iterator[str]:
        """Whatever, apart from an older file at that very path, must go before a file can be put there."""
        yield from (parent for parent in _parents(path) if self._kind(parent) not in (None, stat.S_IFDIR))
        if self._kind(path) == stat.S_IFDIR:
            for folder, folders, files in os.walk(self._root / path):
                inside = (Path(folder, name) for name in (*folders, *files))
                yield from (item.relative_to(self._root).as_posix() for item in inside if not _is_folder(item))
        elif self._kind(path) not in (None, stat.S_IFREG, stat.S_IFLNK):
            yield path

    def write(self, paths: Sequence[str], on_written: Callable[[], None]) -> None:
        """Everything is first written beside the tree, where a full disk does no harm, and then renamed into place."""
        if not paths:
            return
        arriving = [path for path in paths if path in self._made.entries]
        leaving = [path for path in paths if path not in self._made.entries]
        try:
            with temporary_folder(parent=self._root) as staging:
                (staging / ".gitignore").write_text("*\n")
                self._run("read-tree", self._made.id)
                self._run("checkout-index", f"--prefix={staging}/new/", "-z", "--stdin", paths=arriving)
                for path in paths:
                    self._back_up(path, staging)
                with uninterrupted():
                    self._swap(leaving, arriving, staging)
                    on_written()
        except (OSError, MrverifyError) as error:
            raise MrverifyError(
                f"could not write the files, so none was changed; check free space and permissions ({error})"
            ) from None

    def _back_up(self, path: str, staging: Path) -> None:
        if path not in self._base.entries:
            return
        file, backup = self._root / path, staging / "old" / path
        backup.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, backup, follow_symlinks=False)
        old, new = self._base.entries[path], self._made.entries.get(path)
        if new and new.is_file and new.mode == old.mode:
            shutil.copymode(backup, staging / "new" / path)  # git knows only the executable bit

    def _swap(self, leaving: Sequence[str], arriving: Sequence[str], staging: Path) -> None:
        with ExitStack() as undo:
            for path in leaving:
                (self._root / path).unlink()
                undo.callback(_put, staging / "old" / path, self._root / path)
            for path in arriving:
                undo.callback(self._prune, path)
                _put(staging / "new" / path, self._root / path)
                if path in self._base.entries:
                    undo.callback(_put, staging / "old" / path, self._root / path)
                else:
                    undo.callback((self._root / path).unlink)
            undo.pop_all()
        for path in leaving:
            self._prune(path)

    def _prune(self, path: str) -> None:
        """Remove the folders above a path that are now empty, as git does, but not the one that the user is in."""
        with suppress(OSError):
            for parent in reversed(_parents(path)):
                if self._root / parent != Path.cwd():
                    (self._root / parent).rmdir()


def _put(source: Path, destination: Path) -> None:
    if _is_folder(destination):
        for folder, _, _ in os.walk(destination, topdown=False):
            os.rmdir(folder)
    destination.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, destination)


def _parents(path: str) -> list[str]:
    """The folders that lead to a path, from the top."""
    return [parent.as_posix() for parent in reversed(PurePosixPath(path).parents)][1:]


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
