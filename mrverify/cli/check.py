"""`mrverify check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrverify.cli.output import Output, emit, report_options
from mrverify.errors import MrverifyError
from mrverify.report.terminal.progress import progress

if TYPE_CHECKING:
    from mrverify.vcs import Repository

_EPILOG = """\b
Examples:
  mrverify check                 HEAD against the working tree
  mrverify check --staged        HEAD against the index
  mrverify check 1a2b3c4         one commit against its parent
  mrverify check main...topic    a branch against where it left main
  mrverify check v1.0 v1.1       two revisions, as v1.0..v1.1 does

Exit status: 0 mechanical, 1 needs review or broken, 2 could not decide.
"""


@click.command("check", epilog=_EPILOG)
@click.argument("revisions", nargs=-1, metavar="[BASE TARGET | RANGE | COMMIT]")
@click.option("--staged", "--cached", is_flag=True, help="Compare HEAD with the index.")
@report_options
def command(revisions: tuple[str, ...], staged: bool, output: Output) -> int:
    """Account for every changed line, and report what the change broke. It runs none of the change's code."""
    from mrverify.check import check
    from mrverify.vcs import Repository

    if len(revisions) > 2 or (staged and revisions):
        raise click.UsageError("give BASE and TARGET, one range, one commit, or --staged", click.get_current_context())
    repo = Repository.discover(Path.cwd())
    with progress("Checking the change"):
        if revisions:
            base, target = _range(repo, *revisions)
            if base == target:
                raise MrverifyError(f"the base and the target are both {base[:9]}; name two different commits")
            result = check(repo, base, target)
        else:
            with repo.overlay() as scratch:
                result = check(scratch, _head(repo), _uncommitted(scratch, staged))
    emit("check", result, output)
    return 0 if result.verdict == "mechanical" else 1


def _range(repo: Repository, first: str, second: str | None = None) -> tuple[str, str]:
    if second is not None:
        return repo.resolve(first), repo.resolve(second)
    for dots in ("...", ".."):
        if dots in first:
            base, target = (repo.resolve(end or "HEAD") for end in first.split(dots, 1))
            return repo.merge_base(base, target) if dots == "..." else base, target
    commit = repo.resolve(first)
    return repo.parent(commit), commit


def _head(repo: Repository) -> str:
    if head := repo.find("HEAD"):
        return head
    raise MrverifyError("this branch has no commit to compare with; commit the code as it was first")


def _uncommitted(scratch: Repository, staged: bool) -> str:
    """The id of a tree, written only to the overlay."""
    from mrverify.vcs.worktree import uncommitted_tree

    tree = uncommitted_tree(scratch, staged)
    if tree == scratch.git.text("rev-parse", "HEAD^{tree}"):
        what = "nothing is staged" if staged else "the working tree has no changes"
        raise MrverifyError(f"{what}; to check the last commit, run `mrverify check HEAD`")
    return tree
