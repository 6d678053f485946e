"""`git-merge-mrverify`, which git runs for `-s mrverify`. It exits 0 for merged, 1 for conflicts, 2 for refused."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mrverify.cli import exit_code, spare_the_collector
from mrverify.errors import MrverifyError

if TYPE_CHECKING:
    from mrverify.vcs import Repository
    from mrverify.vcs.merging import PendingPick

_USAGE = """\
git runs this program as a merge strategy, so that your work follows a refactor:
  git rebase -s mrverify main
  git merge -s mrverify main
  git cherry-pick --strategy mrverify COMMIT"""


def main(argv: Sequence[str] | None = None) -> int:
    args = list(sys.argv[1:] if argv is None else argv)
    if "--" not in args:
        print(_USAGE)
        return 0 if args in (["-h"], ["--help"]) else 2
    spare_the_collector()
    return exit_code(lambda: _run(args[: args.index("--")], args[args.index("--") + 1 :]), "merge")


def _run(before: list[str], heads: list[str]) -> int:
    from mrverify.vcs import Repository
    from mrverify.vcs.merging import PendingPick

    repo = Repository.discover(Path.cwd())
    pick = PendingPick(repo.git, heads[-1] if heads else "")
    try:
        if options := [each for each in before if each.startswith("--")]:
            raise MrverifyError(f"this strategy takes no options; leave out -X{options[0][2:]}")
        if len(heads) != 2:
            raise MrverifyError("this strategy merges one branch at a time; merge them one after the other")
        return _merge(repo, pick, before, *heads)
    finally:
        if pick.is_listed:
            with suppress(OSError):
                print("The commit was not applied; `git rebase --continue` will try it again.", file=sys.stderr)


def _merge(repo: Repository, pick: PendingPick, bases: list[str], ours: str, theirs: str) -> int:
    from mrverify.merge.strategy import merge
    from mrverify.report.terminal.merge import merge_lines
    from mrverify.report.terminal.progress import progress
    from mrverify.signals import uninterrupted
    from mrverify.vcs.merging import check_out, require_clean_index

    require_clean_index(repo.git, ours)
    name = os.environ.get(f"GITHEAD_{theirs}") or repo.git.text(
        "log", "-1", "--no-show-signature", "--format=%h (%s)", theirs
    )
    with progress("Merging"):
        merged = merge(repo, bases, ours, theirs, {"base": "base", "ours": "HEAD", "theirs": name})
    with uninterrupted():
        check_out(repo.git, ours, merged.outcome)
        pick.finish()
    with suppress(OSError):  # The merge is made, whether or not anybody reads this.
        sys.stdout.write("".join(f"{text}\n" for text in merge_lines(merged)))
    return 0 if merged.outcome.is_clean else 1
