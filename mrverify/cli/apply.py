"""`mrverify apply`."""

from __future__ import annotations

from pathlib import Path
from threading import Event

import click

from mrverify.cli.run import script_options
from mrverify.replay import Options, Script
from mrverify.replay.apply import apply
from mrverify.report.terminal import apply as run_apply
from mrverify.report.terminal.console import new_console
from mrverify.report.terminal.progress import progress
from mrverify.vcs import Repository

_EXAMPLES = """\b
Examples:
  mrverify apply transform.py --dry-run
  mrverify apply transform.py
"""


@click.command("apply", epilog=_EXAMPLES)
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--full", is_flag=True, help="Do not shorten a long report.")
@script_options
def command(script: Path, formatter: str | None, timeout: float | None, dry_run: bool, full: bool) -> int:
    """Run SCRIPT's transform(root) on HEAD, format, and write the result to the working tree.

    It writes every file or none, and refuses to overwrite uncommitted work. Nothing is staged or committed.
    It ends with the verdict of `check` on the result, which does not change the exit status.
    """
    loaded, repo, written = Script.read(script), Repository.discover(Path.cwd()), Event()
    try:
        with progress() as on_step:
            options = Options(formatter=formatter, timeout=timeout, on_step=on_step)
            result = apply(repo, loaded, options, dry_run, written.set)
        run_apply.show(new_console(), result, full)
    except KeyboardInterrupt:
        said = (
            "All the files were written; `mrverify check` judges them." if written.is_set() else "No file was written."
        )
        click.echo(said, err=True)
        raise
    return 0
