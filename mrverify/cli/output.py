"""The report options that `check`, `run` and `gate` share, and the one function that emits a result."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import click

from mrverify.errors import MrverifyError

if TYPE_CHECKING:
    from mrverify.report.document import Document

Command = Literal["check", "run", "gate"]
_FILE_FORMATS = ("markdown", "html", "sarif", "code_quality")  # each is a module of `report.formats` with a `render`
_PIECES_PER_WRITE = 10_000
REPORT_FILE = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


class Output(NamedTuple):
    """The reports that were asked for."""

    json: bool
    full: bool
    files: dict[str, Path]  # by format


def report_options(callback: Callable[..., int]) -> Callable[..., int]:
    """Add the shared options, which reach the callback as one argument, `output`."""

    @functools.wraps(callback)
    def with_output(*args: Any, json: bool, full: bool, **options: Any) -> int:
        output = Output(json, full, {name: path for name in _FILE_FORMATS if (path := options.pop(name, None))})
        _require_distinct(output)
        try:
            return callback(*args, output=output, **options)
        except BaseException as error:
            # The files are whole by the time that a reader such as `head` closes the pipe.
            if not any(isinstance(each, BrokenPipeError) for each in (error, error.__context__)):
                _overwrite_with_error(output, error)
            raise

    for option in (
        click.option("--sarif", type=REPORT_FILE, help="Also write the findings as SARIF, for code scanning."),
        click.option("--html", type=REPORT_FILE, help="Also write the report as one self-contained page."),
        click.option("--markdown", type=REPORT_FILE, help="Also write the report as a pull-request comment."),
        click.option("--json", is_flag=True, help="Print the report as JSON, and nothing else."),
        click.option("--full", is_flag=True, help="Do not shorten a long report."),
    ):
        option(with_output)
    return with_output


def emit(command: Command, result: object, output: Output) -> None:
    """Write the files, then print the result as JSON or for a terminal."""
    if output.files:
        from mrverify.report.to_document import document

        _write_files(document(command, result), output)
    if output.json:
        import json

        report = import_module(f"mrverify.report.formats.json.{command}").to_json(result)
        pieces = json.JSONEncoder(indent=2).iterencode(report)
        while text := "".join(islice(pieces, _PIECES_PER_WRITE)):  # No string is split between two pieces.
            # GitHub's runner takes `##[` for a command anywhere in a line.
            click.echo(text.replace("##[", "#\\u0023["), nl=False)
        click.echo()
        return
    from mrverify.report.terminal.console import new_console

    with _workflow_commands_stopped():
        import_module(f"mrverify.report.terminal.{command}").show(new_console(), result, output.full)


def _require_distinct(output: Output) -> None:
    paths = [os.path.realpath(path) for path in output.files.values()]
    if len(set(paths)) < len(paths):
        raise MrverifyError("two reports would be written to one file; give each its own")
    if Path("-") in output.files.values():
        raise MrverifyError("a report needs a file's name, not `-`; only --json prints to standard output")


def _write_files(document: Document, output: Output) -> None:
    for name, path in output.files.items():
        text = import_module(f"mrverify.report.formats.{name}").render(document, output.full)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise MrverifyError(f"cannot write the report {path} ({error.strerror}); give another path") from None


def _overwrite_with_error(output: Output, error: BaseException) -> None:
    """A report from an earlier run must not be left to stand for this one."""
    for name, path in output.files.items():
        from mrverify.report.to_document import error_document

        document = error_document(click.get_current_context().info_name or "run", error)
        with suppress(MrverifyError):
            _write_files(document, output._replace(files={name: path}))


@contextmanager
def _workflow_commands_stopped() -> Iterator[None]:
    """On GitHub Actions any printed line can be a command to the runner, and the report quotes users' text."""
    token = os.urandom(16).hex() if os.environ.get("GITHUB_ACTIONS") == "true" else None
    if token:
        click.echo(f"::stop-commands::{token}")
    try:
        yield
    finally:
        if token:
            click.echo(f"::{token}::")
