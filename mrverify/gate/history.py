"""The commits of a request, and what each is compared with."""

from __future__ import annotations

from collections.abc import Sequence

from mrverify.errors import MrverifyError
from mrverify.gate.result import Commit
from mrverify.vcs import Repository

_IDENTITY = {f"GIT_{role}_{field}": "mrverify" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}


def commits_between(repo: Repository, head: str, excluded: Sequence[str]) -> list[Commit]:
    """Those that the head has and none of the others, oldest first."""
    options = ("--reverse", "--topo-order", "--parents", "--encoding=UTF-8", "--format=%x00%B%x00", "--stdin")
    revisions = "".join([f"{head}\n", *(f"^{other}\n" for other in excluded)])
    records = repo.git.records("rev-list", *options, stdin=revisions.encode())
    commits = []
    for header, message in zip(records[0::2], records[1::2], strict=True):
        _, id, *parents = header.split()
        commits.append(Commit(id, tuple(parents), message))
    if any(not commit.parents for commit in commits) and repo.is_shallow():
        raise MrverifyError("this shallow clone holds only a part of the request; run `git fetch --unshallow`")
    return commits


def merged_in_after(repo: Repository, commit: str, head: str) -> list[str]:
    """The tips of the lines of history that the head has beside this commit's own."""
    listed = repo.git.text("rev-list", "--ancestry-path", "--parents", head, f"^{commit}", "--")
    rows = [row.split() for row in listed.splitlines()]
    others = {parent for row in rows for parent in row[1:]} - {commit, *(row[0] for row in rows)}
    tips = repo.git.text("merge-base", "--independent", commit, *sorted(others)).split() if others else []
    return [tip for tip in tips if tip != commit]


def starting_point(overlay: Repository, commit: Commit) -> tuple[str, list[str]]:
    """A commit's parent; for a merge, the merge that git makes unaided, with the paths that conflict in it."""
    if len(commit.parents) == 1:
        return commit.parents[0], []
    if not commit.parents:
        git = overlay.git.using(**_IDENTITY)
        return git.text("commit-tree", "--no-gpg-sign", git.text("mktree")), []
    return merge(overlay, *commit.parents)


def merge(overlay: Repository, first: str, *others: str) -> tuple[str, list[str]]:
    """The commit that git makes of these unaided, and the paths that conflict in it."""
    git = overlay.git.using(**_IDENTITY)
    merged, conflicts = first, []
    for parent in others:
        options = ("--write-tree", "-z", "--name-only", "--allow-unrelated-histories")
        done = git.call("merge-tree", *options, merged, parent)
        tree, _, rest = done.stdout.decode(errors="replace").partition("\0")
        if done.returncode not in (0, 1) or not tree:
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise MrverifyError(f"git could not redo the merge ({cause}); that takes git 2.38 and the whole history")
        if done.returncode:
            conflicts += [path for path in rest.partition("\0\0")[0].split("\0") if path] or ["a folder"]
        merged = git.text("commit-tree", "--no-gpg-sign", tree, "-p", merged, "-p", parent)
    return merged, conflicts
