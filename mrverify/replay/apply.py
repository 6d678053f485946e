"""Run a script on HEAD in a scratch repository, then carry its result to the working tree."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mrverify.errors import MrverifyError
from mrverify.replay.engine import transformed
from mrverify.replay.findings import checked
from mrverify.replay.request import Options, Pins, Script, ScriptError
from mrverify.replay.result import ApplyResult, FileChange
from mrverify.replay.worktree import WorkingTree, uncommitted
from mrverify.vcs import Repository, changed_paths

_CACHE = re.compile(r"(^|/)(__pycache__|\.\w+_cache)/")


def apply(
    repo: Repository,
    script: Script,
    options: Options,
    dry_run: bool = False,
    on_written: Callable[[], None] = lambda: None,
) -> ApplyResult:
    """Since the script sees HEAD alone, committing the result gives a commit that `replay` reproduces."""
    if repo.git.text("rev-parse", "--is-inside-work-tree") != "true":
        raise MrverifyError("this repository has no working tree here; run `mrverify apply` in a checkout")
    if not repo.find("HEAD"):
        raise MrverifyError("this repository has no commit yet, and a script is applied to HEAD; commit your files")
    with _naming_unseen_work(repo, script), transformed(repo, script, Pins("HEAD"), options) as run:
        scratch, base = run.scratch, run.scratch.base
        # Code that the script moved to an ignored path must not be lost.
        ignored = {path for path in scratch.ignored() if not _CACHE.search(path)}
        made, formatting = run.format(scratch.collect(ignored), until=None)
        paths = changed_paths(base, made)
        tree, stash = WorkingTree(repo, scratch, made), _stash_command(repo, script)
        options.on_step("Writing the files")
        with tree.locked():
            pending = tree.pending(paths, stash)
            if not dry_run:
                tree.write(pending, on_written)
        changes = [
            FileChange(path, "deleted" if path not in made.entries else "changed" if path in base.entries else "new")
            for path in paths
        ]
        options_of_diff = ("-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv")
        patch = scratch.reader.run("diff-tree", *options_of_diff, base.id, made.id) if dry_run else b""
        options.on_step("Checking the change")
        findings = checked(scratch.repo, repo.resolve("HEAD"), made.id) if paths else None
        return ApplyResult(
            tuple(changes),
            written=len(pending),
            dry_run=dry_run,
            patch=patch.decode(errors="backslashreplace"),
            ignored=tuple(sorted(ignored.intersection(paths))),
            unseen=tuple(sorted(uncommitted(repo) - set(paths))),
            formatting=formatting,
            output=run.output,
            stash=stash,
            findings=findings,
        )


@contextmanager
def _naming_unseen_work(repo: Repository, script: Script) -> Iterator[None]:
    """A script often fails for want of a file or a name that is not committed yet."""
    try:
        yield
    except ScriptError as error:
        unseen = sorted(path for path in uncommitted(repo, untracked=True) if repo.root / path != script.path)
        if not unseen:
            raise
        shown = ", ".join(unseen[:3] + ["..."] * (len(unseen) > 3))
        raise ScriptError(f"{error}\nThe script ran on HEAD, without your uncommitted changes to {shown}") from None


def _stash_command(repo: Repository, script: Script) -> str:
    """Takes an `apply` back, its new files included, and loses nothing. The script stays, to be mended."""
    command = "git stash --include-untracked"
    if script.path and script.path.is_relative_to(repo.root):
        spared = f":(top,literal,exclude){script.path.relative_to(repo.root).as_posix()}"
        return f"{command} -- :/ {shlex.quote(spared)}"
    return command
