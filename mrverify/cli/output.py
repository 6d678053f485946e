"""The report options that `check`, `run` and `gate` share.

@click.command("check")
@report_options
def command(output: Output) -> int:
    emit("check", result, output)
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

import click

Command = Literal["check", "run", "gate"]


class Output(NamedTuple):
    """The reports that were asked for."""

    json: bool = False
    full: bool = False
    markdown: Path | None = None
    html: Path | None = None
    sarif: Path | None = None


def report_options(callback: Callable[..., int]) -> Callable[..., int]:
    """Add the shared options, which reach the callback as one argument, `output`."""

    @functools.wraps(callback)
    def with_output(*args: Any, **options: Any) -> int:
        output = Output(*(options.pop(name) for name in Output._fields))
        return callback(*args, output=output, **options)

    file = click.Path(dir_okay=False, writable=True, path_type=Path)
    for option in (
        click.option("--sarif", type=file, help="Also write the findings as SARIF, for code scanning."),
        click.option("--html", type=file, help="Also write the report as one self-contained page."),
        click.option("--markdown", type=file, help="Also write the report as a pull-request comment."),
        click.option("--json", is_flag=True, help="Print the report as JSON, and nothing else."),
        click.option("--full", is_flag=True, help="Do not shorten a long report."),
    ):
        option(with_output)
    return with_output


def emit(command: Command, result: object, output: Output) -> None:
    """Write the files, then print with `report.<command>_json.to_json` or `report.<command>_terminal.show`."""
    if output.json:
        import json

        click.echo(json.dumps(import_module(f"mrverify.report.{command}_json").to_json(result), indent=2))
    else:
        from mrverify.report.console import new_console

        import_module(f"mrverify.report.{command}_terminal").show(new_console(), result, output.full)
