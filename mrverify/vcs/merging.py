"""Git's own merge of three trees, and the checkout of a merge into the index and the working tree."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mrverify.errors import MrverifyError
from mrverify.vcs.command import Git, GitError
from mrverify.vcs.objects import write_blobs
from mrverify.vcs.snapshot import Entry, Snapshot

Stages = dict[int, Entry]  # Stage 1 is the base, 2 is ours and 3 is theirs.
NEEDED_GIT = "2.39"
_PICKS = ("pick", "p", "edit", "e", "reword", "r", "fixup", "f", "squash", "s")
_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "mrverify"), ("EMAIL", "mrverify@localhost"), ("DATE", "@1 +0000"))
}


class Message(NamedTuple):
    paths: tuple[str, ...]
    text: str


class TreeMerge(NamedTuple):
    """A merged tree, whose conflicted files hold markers."""

    tree: str
    is_clean: bool
    unmerged: dict[str, Stages]
    messages: list[Message]


class PatchedSnapshot(Snapshot):
    """A tree with some files replaced in memory, and without those that map to None. It cannot be searched."""

    def __init__(self, tree: Snapshot, files: Mapping[str, bytes | None]) -> None:
        super().__init__(tree.git, tree.id, tree._store)
        self.entries = dict(tree.entries)
        for path, data in files.items():
            self.entries.pop(path, None)
            if data is not None:
                oid = hashlib.new("sha1" if len(tree.id) == 40 else "sha256", b"blob %d\0%b" % (len(data), data))
                self.entries[path], self._blobs[oid.hexdigest()] = Entry("100644", oid.hexdigest()), data


def can_merge_trees(git: Git) -> bool:
    return [int(number) for number in re.findall(r"\d+", git.text("version"))] >= [*map(int, NEEDED_GIT.split("."))]


def merge_trees(git: Git, base: str, ours: str, theirs: str, labels: Sequence[str]) -> TreeMerge:
    """Merge as git's default strategy does. The three labels name the trees in markers and messages."""
    # Before git 2.40, `merge-tree` finds the base by itself, so the trees get a throwaway history.
    commit = git.using(**_NOBODY)
    root = commit.text("commit-tree", "--no-gpg-sign", "-m", "base", base)
    tips = [
        commit.text("commit-tree", "--no-gpg-sign", "-m", name, "-p", root, tree)
        for name, tree in (("ours", ours), ("theirs", theirs))
    ]
    done = git.call("-c", "core.abbrev=no", "merge-tree", "--write-tree", "-z", "--messages", *tips)
    if done.returncode not in (0, 1) or not done.stdout:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise MrverifyError(
            f"`git merge-tree --write-tree` failed, and it needs git {NEEDED_GIT} or newer (git: {cause})"
        )
    names = dict(zip((root, *tips), labels, strict=True))
    tree, *records = os.fsdecode(done.stdout).split("\0")
    unmerged: dict[str, Stages] = {}
    for record in records[: records.index("")]:
        head, _, path = record.partition("\t")
        mode, oid, stage = head.split()
        unmerged.setdefault(path, {})[int(stage)] = Entry(mode, oid)
    in_paths = {old: new.replace("/", "_") for old, new in names.items()}
    messages, rest = [], iter(records[records.index("") + 1 : -1])
    for count in rest:
        paths = tuple(_relabel(next(rest), in_paths) for _ in range(int(count)))
        _kind, text = next(rest), next(rest)
        messages.append(Message(paths, _relabel(text.strip(), names)))
    tree = _relabel_files(git, tree, list(unmerged), names, in_paths) if unmerged else tree
    unmerged = {_relabel(path, in_paths): stages for path, stages in unmerged.items()}
    return TreeMerge(tree, done.returncode == 0, unmerged, messages)


def _relabel(text: str, names: Mapping[str, str]) -> str:
    for old, new in names.items():
        text = text.replace(old, new)
    return text


def _relabel_files(git: Git, tree: str, paths: list[str], names: Mapping[str, str], in_paths: Mapping[str, str]) -> str:
    """Take the ids of the throwaway commits out of the conflicted files and their names."""
    changes: dict[str, Entry | None] = {}
    for record in git.using(GIT_LITERAL_PATHSPECS="1").records("ls-tree", "-z", "--full-tree", tree, "--", *paths):
        head, _, path = record.partition("\t")
        mode, kind, oid = head.split()
        if kind == "blob":
            data = os.fsencode(_relabel(os.fsdecode(git.run("cat-file", "blob", oid)), names))
            oid = write_blobs(git, [data])[0]
        if kind != "tree":
            changes[path] = None
            changes[_relabel(path, in_paths)] = Entry(mode, oid)
    return edit_tree(git, tree, changes)


def edit_tree(git: Git, tree: str, changes: Mapping[str, Entry | None]) -> str:
    """Return the id of a tree with some files replaced, and without those that map to None."""
    if not changes:
        return tree
    removed = "".join(_removal(path, tree) for path, entry in changes.items() if not entry)
    added = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in changes.items() if entry)
    settings = ("splitIndex=false", "fsmonitor=", f"hooksPath={os.devnull}", "sparseCheckout=false")
    plain = [word for setting in settings for word in ("-c", f"core.{setting}")]
    with tempfile.TemporaryDirectory(prefix="mrverify-") as folder:
        scratch = git.using(GIT_INDEX_FILE=str(Path(folder, "index")))
        scratch.run(*plain, "read-tree", tree)
        scratch.run(*plain, "update-index", "-z", "--index-info", stdin=os.fsencode(removed + added))
        return scratch.text(*plain, "write-tree")


def _removal(path: str, any_id: str) -> str:
    return f"0 {'0' * len(any_id)}\t{path}\0"


def require_clean_index(git: Git, head: str) -> None:
    if staged := git.records("diff-index", "--cached", "--name-only", "-z", "--ita-invisible-in-index", head, "--"):
        raise MrverifyError(f"{staged[0]} has staged changes; commit or stash them before you merge")


def check_out(git: Git, head: str, merged: TreeMerge) -> None:
    """Move the index and the working tree from `head` to a merge. Git refuses if that would lose uncommitted work."""
    git.call("update-index", "-q", "--refresh")
    dirty = git.records("diff-files", "--name-only", "-z", "--ignore-submodules") if merged.unmerged else ()
    if in_the_way := sorted(merged.unmerged.keys() & dirty):  # An abort would reset these files.
        raise MrverifyError(f"{in_the_way[0]} has uncommitted changes; commit or stash them before you merge")
    added = git.records("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", head, merged.tree)
    if taken := [path for path in added if os.path.lexists(git.cwd / path)]:  # Git would overwrite an ignored file.
        if untracked := git.using(GIT_LITERAL_PATHSPECS="1").records("ls-files", "-z", "--others", "--", *taken):
            raise MrverifyError(f"the merge would overwrite {untracked[0]}, which is untracked; move or stash it")
    try:
        git.run("read-tree", "-m", "-u", head, merged.tree)
    except GitError as error:
        cause = str(error).partition("error: ")[2] or str(error)
        raise MrverifyError(f"nothing was changed; commit, stash or move what is in the way. {cause}") from None
    if merged.unmerged:
        records = "".join(
            _removal(path, merged.tree)
            + "".join(f"{mode} {oid} {stage}\t{path}\0" for stage, (mode, oid) in stages.items())
            for path, stages in merged.unmerged.items()
        )
        git.run("update-index", "-z", "--index-info", stdin=os.fsencode(records))


class PendingPick:
    """The commit that a rebase is picking, which stays on the rebase's list until the strategy has merged it.

    A rebase takes any failure of a strategy for a conflict, so `--continue` would otherwise drop the commit.
    """

    def __init__(self, git: Git, commit: str) -> None:
        folder = git.cwd / git.text("rev-parse", "--git-path", "rebase-merge")
        done, self._todo = folder / "done", folder / "git-rebase-todo"
        last = done.read_bytes().splitlines()[-1:] if done.is_file() and self._todo.is_file() else []
        verb, picked, *_ = [*os.fsdecode(b"".join(last)).split(), "", ""]
        # A pick by hand during a stop of the rebase is not the rebase's own.
        is_stopped = (folder / "stopped-sha").exists()
        self.is_listed = verb in _PICKS and bool(picked) and commit.startswith(picked) and not is_stopped
        if self.is_listed:
            self._rest = self._todo.read_bytes()
            self._write(last[0] + b"\n" + self._rest)

    def finish(self) -> None:
        if self.is_listed:
            self._write(self._rest)
            self.is_listed = False

    def _write(self, todo: bytes) -> None:
        scratch = self._todo.with_suffix(".mrverify")
        scratch.write_bytes(todo)
        scratch.replace(self._todo)
