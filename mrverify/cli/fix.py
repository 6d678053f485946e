"""`mrverify fix`."""

from __future__ import annotations

from pathlib import Path

import click

_EPILOG = """\b
Examples:
  mrverify fix              after you moved or renamed code by hand
  mrverify fix --dry-run    show the diff, and write nothing
  mrverify fix main         mend what the commits since main left behind

Exit status: 0 nothing certain to break is left, 1 something is, 2 could not decide.
"""


@click.command("fix", epilog=_EPILOG)
@click.argument("base", default="HEAD")
@click.option("--dry-run", "-n", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--full", is_flag=True, help="Do not shorten a long report.")
def command(base: str, dry_run: bool, full: bool) -> int:
    """Mend what the change from BASE to the working tree left behind, and list the rest. BASE defaults to HEAD.

    It runs none of the repository's code, and leaves the index alone.
    """
    from mrverify.errors import MrverifyError
    from mrverify.merge.fix import fix
    from mrverify.report.terminal.console import new_console
    from mrverify.report.terminal.fix import show_fixed
    from mrverify.report.terminal.progress import progress
    from mrverify.signals import uninterrupted
    from mrverify.vcs import Repository
    from mrverify.vcs.saving import replace_files
    from mrverify.vcs.worktree import uncommitted_tree

    repo = Repository.discover(Path.cwd())
    start = repo.resolve(base)
    if (head := repo.find("HEAD")) and not repo.is_ancestor(start, head):
        start = repo.merge_base(start, head)  # What only BASE has is no part of this change.
    with repo.overlay() as scratch:
        tree = uncommitted_tree(scratch)
        if tree == repo.git.text("rev-parse", f"{start}^{{tree}}"):
            advice = "to mend the last commit, run `mrverify fix HEAD~1`" if base == "HEAD" else "give an earlier BASE"
            raise MrverifyError(f"nothing has changed since {base}; {advice}")
        with progress("Mending"):
            fixed = fix(scratch, start, tree)
        if not dry_run:
            with uninterrupted():
                replace_files(scratch.git, fixed.before, fixed.after)
    show_fixed(new_console(), fixed, dry_run, full)
    return int(any(hazard.severity == "breaks" for hazard in fixed.left))
