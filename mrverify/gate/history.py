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


def starting_point(overlay: Repository, commit: Commit) -> tuple[str, list[str]]:
    """A commit's parent; for a merge, the merge that git makes unaided, with the paths that conflict in it."""
    if len(commit.parents) == 1:
        return commit.parents[0], []
    git = overlay.git.using(**_IDENTITY)
    if not commit.parents:
        return git.text("commit-tree", "--no-gpg-sign", git.text("mktree")), []
    merged, conflicts = commit.parents[0], []
    for parent in commit.parents[1:]:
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
