"""`mrverify init`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from mrverify.escaping import printable
from mrverify.gate import install
from mrverify.vcs import Repository


@click.command("init")
@click.option(
    "--from",
    "source",
    metavar="URL|PATH",
    help="Where CI installs mrverify from: a git URL, or a path.  [default: where this copy came from]",
)
@click.option("--gitlab", is_flag=True, help="Write a GitLab job in place of the GitHub workflow.")
@click.option("--force", is_flag=True, help="Replace files that exist and differ.")
def command(source: str | None, gitlab: bool, force: bool) -> int:
    """Add the Claude skill and the CI workflow to this repository. Existing files are kept."""
    repo = Repository.discover(Path.cwd())
    if repo.git.text("rev-parse", "--is-inside-work-tree") != "true":
        raise click.UsageError("this repository has no working tree; run init in a checkout")
    source = install.installed_from() if source is None else source
    source = None if source is None else install.pip_source(source)
    actions = install.install(repo.root, install.wanted_files(source, gitlab), force)
    for name, action in actions.items():
        click.echo(f"{action:<10}{name}" + (" (it differs; --force replaces it)" if action == "kept" else ""))
    job = install.GITLAB_JOB if gitlab else install.GITHUB_WORKFLOW
    if actions[job] in ("wrote", "replaced"):
        click.echo()
        for sentence in _next_steps(source, job):
            click.echo(printable(sentence))
    return 0


def _next_steps(source: str | None, job: str) -> Iterator[str]:
    if source is None:
        yield "This copy does not say where it came from: set the CI variable MRVERIFY_SOURCE to mrverify's git URL."
    else:
        yield f"CI installs mrverify from {source}"
        if source.startswith(("/", "../", "git+file:")):
            yield f"A hosted runner cannot reach that. To use one, set MRVERIFY_SOURCE in {job} to git+<URL>."
    if job == install.GITLAB_JOB:
        yield f"Add this to .gitlab-ci.yml:  include: {job}"
    yield "Commit these files. A commit then claims to be mechanical with the trailer `Mechanical-Refactor: yes`."
