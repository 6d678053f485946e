"""`mrverify init`."""

import subprocess
import sys

import pytest
import yaml

from mrverify.errors import MrverifyError
from mrverify.gate.install import GITHUB_WORKFLOW, GITLAB_JOB, SKILL, pip_source, wanted_files
from tests.tools import program

SOURCE = "https://example.com/tools/mrverify.git@v1"


def test_it_can_be_run_twice_and_overwrites_nothing_unasked(history):
    history.write({"sub/file": ""})
    first = history.mrverify("init", "--from", SOURCE, cwd=history.root / "sub")
    assert (first.returncode, first.stdout.count("wrote ")) == (0, 3)
    workflow = (history.root / GITHUB_WORKFLOW).read_text()
    assert yaml.safe_load(workflow)["jobs"]["gate"]["steps"][2]["env"] == {"MRVERIFY_SOURCE": f"git+{SOURCE}"}
    assert history.mrverify("init", "--from", SOURCE).stdout.count("unchanged ") == 3

    history.write({GITHUB_WORKFLOW: "mine\n"})
    assert "--force" in history.mrverify("init", "--from", SOURCE).stdout
    assert (history.root / GITHUB_WORKFLOW).read_text() == "mine\n"
    history.mrverify("init", "--from", SOURCE, "--force")
    assert (history.root / GITHUB_WORKFLOW).read_text() == workflow


@pytest.mark.parametrize("source", [None, 'vendor/a "b" #c: d'])
def test_actionlint_accepts_the_workflow(source):
    workflow = wanted_files(source, gitlab=False)[GITHUB_WORKFLOW]
    done = subprocess.run([program("actionlint"), "-"], input=workflow, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize("width", [79, 88, 120])
@pytest.mark.parametrize("command", ["check --select=B,C4,D2,D4,E,F,I,ISC,PL,RUF,SIM,T20,UP,W", "format --check"])
def test_the_python_file_suits_the_projects_linter(command, width):
    name = f"{SKILL}/mechanical_refactor_verify_utils.py"
    ruff = [sys.executable, "-m", "ruff", *command.split(), "--isolated", "--no-cache", f"--line-length={width}", "-"]
    done = subprocess.run(ruff, input=wanted_files(None, gitlab=False)[name], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_gitlab(history):
    assert f"include: {GITLAB_JOB}" in history.mrverify("init", "--gitlab", "--from", SOURCE).stdout
    job = yaml.safe_load((history.root / GITLAB_JOB).read_text())["mrverify"]
    assert job["variables"]["MRVERIFY_SOURCE"] == f"git+{SOURCE}"
    assert not (history.root / ".github").exists()


def test_it_writes_through_no_link(history, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (history.root / ".github").symlink_to(outside)
    assert history.mrverify("init").returncode == 2
    assert not (history.root / SKILL).exists()

    (history.root / ".github").unlink()
    (history.root / GITHUB_WORKFLOW).parent.mkdir(parents=True)
    (history.root / GITHUB_WORKFLOW).symlink_to(outside / "file")
    assert history.mrverify("init", "--force").returncode == 0
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(
    ("given", "source"),
    [
        ("git+https://example.com/m", "git+https://example.com/m"),
        ("git@example.com:tools/m.git", "git+ssh://git@example.com/tools/m.git"),
        ("https://example.com/m-1-py3-none-any.whl", "https://example.com/m-1-py3-none-any.whl"),
        ("mrverify", "./mrverify"),
        ("--index-url=x", "./--index-url=x"),
    ],
)
def test_pip_is_given_a_url_or_a_path_and_never_a_name(given, source):
    assert pip_source(given) == source


@pytest.mark.parametrize("given", ["", "a\nb", "${{ github.token }}", "https://me:made-up@example.com/m"])
def test_a_source_that_does_not_belong_in_a_workflow_is_refused(given):
    with pytest.raises(MrverifyError, match="--from"):
        pip_source(given)
