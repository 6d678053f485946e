"""`mrverify run` and the command line around it, as a user sees them."""

import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

from mrverify import __version__
from mrverify.cli import COMMANDS, exit_code
from mrverify.replay import PASS_LINE


def test_pass_is_one_plain_line_at_any_width(case):
    done = case.commits().cli("run", env={"COLUMNS": "20"})
    assert (done.returncode, done.stdout.splitlines()[0], done.stderr) == (0, PASS_LINE, "")


def test_fail_shows_both_sides_as_text(case):
    done = case.commits(target={"geo/edges.py": "[bold]\x1b[2J\n"}).cli("run")
    assert done.returncode == 1
    assert "--- script/geo/edges.py\n+++ target/geo/edges.py\n" in done.stdout
    assert "+[bold]\\x1b[2J\n" in done.stdout
    assert "PASS" not in done.stdout


def test_long_diff_is_cut_and_keep_shows_the_rest(case):
    case.commits(target={"long.txt": "".join(f"line {n}\n" for n in range(5000))})
    short = case.cli("run").stdout
    assert len(short.splitlines()) < 150
    assert "--keep" in short
    command = case.cli("run", "--keep").stdout.partition("See the whole diff: ")[2].splitlines()[0]
    assert "+line 4999" in subprocess.run(shlex.split(command), capture_output=True, text=True).stdout


def test_script_cannot_print_a_verdict(case):
    case.commits().write(f"print({PASS_LINE!r})")
    done = case.cli("run")
    assert (PASS_LINE not in done.stdout, done.stderr) == (True, f"script| {PASS_LINE}\n")
    report = json.loads(case.cli("run", "--json").stdout)
    assert (report["schema"], report["command"], report["verdict"]) == (1, "run", "fail")
    assert [difference["path"] for difference in report["differences"]] == ["geo/edges.py", "geo/shapes.py"]


def test_script_from_standard_input(case):
    process = case.commits().launch("-m", "mrverify", "run", "-", stdin=subprocess.PIPE)
    assert PASS_LINE in process.communicate(case.script.read_text())[0]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "gone.py"], "cannot read the script gone.py"),
        (["run", "."], "cannot read the script"),
        (["run", "../move.py", "--target", "deadbeef"], "unknown revision 'deadbeef'"),
        (["run", "../move.py", "--base", ""], "unknown revision"),
        (["run", "../move.py", "--timeout", "0"], "--timeout"),
        (["run", "../move.py", "--nonsense"], "--nonsense"),
        (["rum"], "did you mean 'run'"),
        (["verify", "HEAD"], "use `check` for a commit"),
    ],
)
def test_bad_input_is_one_message_and_a_json_error(case, args, message):
    done = case.commits().history.mrverify(*args, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["schema"], report["verdict"]) == (2, 1, "error")
    assert message in report["error"]
    assert done.stderr == f"error: {report['error']}\n"


def test_outside_a_repository(case):
    done = case.commits().cli("run", cwd=case.temp, env={"GIT_CEILING_DIRECTORIES": str(case.home)})
    assert (done.returncode, "not in a usable git repository" in done.stderr) == (2, True)


def test_unexpected_error_is_not_a_verdict(capsys):
    assert exit_code(lambda: {}["key"], "run", as_json=True) == 2
    out, err = capsys.readouterr()
    assert (json.loads(out)["verdict"], "KeyError" in err, "Traceback" in err) == ("error", True, False)


def test_closed_pipe_is_not_a_verdict(case):
    process = case.commits().launch("-m", "mrverify", "run", case.script)
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 2


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_terminal_gets_progress_and_colour(case, no_color, coloured):
    reader, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color, "COLUMNS": "200"}
    command = [sys.executable, "-m", "mrverify", "run", case.commits().script]
    subprocess.run(command, cwd=case.root, env=env, stdout=terminal, stderr=terminal, check=True)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(reader, 4096)
    os.close(terminal)
    os.close(reader)
    assert b"Checking out" in shown
    assert (b"32mPASS" in shown) == coloured


def test_help_lists_every_command_and_imports_none(history):
    done = history.mrverify("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"git", "rich", "libcst", "mrverify.replay"}
    assert history.mrverify("--version").stdout == f"mrverify {__version__}\n"
