"""`mrverify gate`."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import click

from mrverify.cli.output import REPORT_FILE, Output, emit, report_options
from mrverify.errors import MrverifyError
from mrverify.report.document import Document
from mrverify.report.terminal.progress import progress
from mrverify.report.to_document import document, error_document

_EPILOG = """\b
A commit claims to be mechanical with one of these in its message:
  Mechanical-Refactor: yes
  Mechanical-Refactor: path/to/script.py
  mechanical_provable
  a `scripted-diff:` subject and its script block
A description claims it with `Transform script: <path or gist URL>`.

Replaying a script runs its author's code, and is no sandbox.

Exit status: 0 every claim holds, 1 a claim fails, 2 could not decide.
"""


def _shard(context: click.Context, option: click.Parameter, value: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{value!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


@click.command("gate", epilog=_EPILOG)
@click.option("--base", metavar="REV", help="The branch to merge into.  [default: from CI, or the main branch]")
@click.option("--head", metavar="REV", help="The request's last commit.  [default: from CI, or HEAD]")
@click.option("--description", type=click.File("rb"), help="The request's description.  [default: from CI]")
@click.option("--all", "claim_all", is_flag=True, help="Treat every commit as claiming to be mechanical.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--no-scripts", is_flag=True, help="Run none of the request's code; a script's claim stays undecided.")
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Verify N commits at once.")
@click.option("--shard", default="1/1", metavar="I/N", callback=_shard, help="Verify the I-th of N shares.")
@click.option("--pre-push", is_flag=True, help="As a pre-commit hook: verify the commits about to be pushed.")
@click.option("--code-quality", type=REPORT_FILE, help="Also write the findings for GitLab's Code Quality.")
@report_options
def command(
    base: str | None,
    head: str | None,
    description: BinaryIO | None,
    claim_all: bool,
    strict: bool,
    no_scripts: bool,
    jobs: int,
    shard: tuple[int, int],
    pre_push: bool,
    output: Output,
) -> int:
    """Verify each commit of a pull request that claims to be mechanical, and list the others."""
    from mrverify.gate.request import find_request, push_request
    from mrverify.gate.run import Policy, gate
    from mrverify.text import decode
    from mrverify.vcs import Repository

    if pre_push and (base or head):
        raise click.UsageError("--pre-push finds its own range, so it takes no --base or --head")
    try:
        repo = Repository.discover(Path.cwd())
        request = push_request(repo, os.environ) if pre_push else find_request(repo, os.environ, base, head)
        if description:
            request = replace(request, description=decode(description.read()), truncated=False)
        with progress("Reading the request") as on_step:
            result = gate(repo, request, Policy(claim_all, strict, _scripts_off(no_scripts), jobs, shard), on_step)
        emit("gate", result, output)
    except MrverifyError as error:
        _tell_github(error_document("gate", error), output)
        raise
    _tell_github(document("gate", result), output)
    return result.exit_code


def _scripts_off(no_scripts: bool) -> str:
    from mrverify.gate.request import privileged_event

    if event := privileged_event(os.environ):
        return f"a {event} workflow holds secrets; run the gate on pull_request"
    return "--no-scripts was given; read the script, then run without it" if no_scripts else ""


def _tell_github(document: Document, output: Output) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from mrverify.report.formats import github

        github.write_step_files(document, os.environ)
        for annotation in github.workflow_commands(document):
            click.echo(annotation, err=output.json)  # the runner reads both streams
