"""`mrverify plan`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from mrverify.errors import MrverifyError

_EXAMPLES = """\b
Examples:
  mrverify plan src/shop/orders.py
  mrverify plan src/shop/orders.py --lines 300 -o ../split.py
  mrverify plan src/shop/orders.py --within Order
"""


@click.command("plan", epilog=_EXAMPLES)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--within", metavar="CLASS", default="", help="Plan mixins for this class, and not a package.")
@click.option(
    "--lines",
    metavar="N",
    type=click.IntRange(min=1),
    help="Join definitions into parts of up to N lines. The default is half of the whole, and at most 500.",
)
@click.option(
    "-o", "--output", metavar="SCRIPT", type=click.Path(dir_okay=False, path_type=Path), help="Write the script here."
)
@click.option("--full", is_flag=True, help="Do not shorten a long report.")
def command(file: Path, within: str, lines: int | None, output: Path | None, full: bool) -> int:
    """Show what in FILE depends on what, and propose a split without import cycles.

    It reads the working tree, and changes nothing in it. With -o the split becomes a script, to edit and apply.
    """
    from mrverify.edit.planning.proposal import propose
    from mrverify.report.terminal.console import new_console
    from mrverify.report.terminal.plan import show
    from mrverify.vcs import Repository

    if output and output.is_file():
        raise MrverifyError(f"{output} exists already, and may hold your edits; remove it, or give another path")
    root = Repository.discover(Path.cwd()).root
    proposal = propose(root, os.path.relpath(file.parent.resolve() / file.name, root), within, lines)
    if output and proposal.parts:
        output.write_text(proposal.script, encoding="utf-8")
    show(new_console(), proposal, output, full)
    if output and not proposal.parts:
        raise MrverifyError(f"there is no split to write to {output}; try a smaller --lines")
    return 0
