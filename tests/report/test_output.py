"""The report options, on the real commands."""

import json
import os
import subprocess
import sys

import pytest

from tests.gate.pulls import MOVE_AND_EDIT, MOVE_SCRIPT, Pull, claim

COMMANDS = {
    "check": ("check", "main", "topic"),
    "run": ("run", "../move.py", "--base", "main", "--target", "topic"),
    "gate": ("gate", "--base", "main", "--head", "topic"),
}


@pytest.fixture
def edited(history, tmp_path):
    Pull(history).commit(MOVE_AND_EDIT, claim())
    (tmp_path / "move.py").write_text(MOVE_SCRIPT)
    return history


@pytest.mark.parametrize("command", COMMANDS)
def test_every_format_at_once_and_none_outlives_an_error(edited, tmp_path, command):
    files = {name: tmp_path / "new" / name for name in ("markdown", "html", "sarif")}
    options = [part for name, path in files.items() for part in (f"--{name}", path)]
    done = edited.mrverify(*COMMANDS[command], "--json", *options)
    assert (done.returncode, json.loads(done.stdout)["command"]) == (1, command)
    assert all("extra.py" in path.read_text() for path in files.values())

    edited.git("branch", "-m", "topic", "renamed")
    assert edited.mrverify(*COMMANDS[command], *options).returncode == 2
    assert all("unknown revision" in path.read_text() and "extra.py" not in path.read_text() for path in files.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--html", "core.py/report"), "cannot write the report"),
        (("--html", "../one", "--markdown", "../one"), "give each its own"),
        (("--markdown", "-"), "needs a file's name"),
    ],
)
def test_a_report_that_cannot_be_written_is_an_error(edited, options, cause):
    done = edited.mrverify(*COMMANDS["check"], "--json", *options)
    assert done.returncode == 2
    assert cause in json.loads(done.stdout)["error"]


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_closed_pipe_spoils_no_report_file(edited, tmp_path, options):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "mrverify", *COMMANDS["check"], "--html", tmp_path / "page", *options]
    subprocess.run(command, cwd=edited.root, stdout=writing, stderr=subprocess.DEVNULL, check=False)
    os.close(writing)
    assert "extra.py" in (tmp_path / "page").read_text()


def test_json_loads_no_other_format(edited):
    done = edited.mrverify(*COMMANDS["check"], "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"rich", "mrverify.report.document", "mrverify.report.wording"}


def test_a_terminal_that_knows_only_ascii(edited):
    edited.commit({"caf\xe9.cfg": "\u2603\n"})
    done = edited.mrverify(*COMMANDS["check"], env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1
    assert "caf\\xe9.cfg" in done.stdout
