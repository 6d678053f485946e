"""Kill `untangle` at each step, or let its writes fail: the branch is whole or absent, and nothing else changes."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from tests.infer.changes import MIXED

EDITED_MOVE = next(each for each in MIXED if each.name == "an edit in moved code")

# Runs the command line in one child after another. The nth gets a signal just before its nth call to git.
STOP_AT_EACH_STEP = """
import os, sys
import git, mrverify.infer.untangle.branch, mrverify.report.terminal.infer, mrverify.gate.disclaim
from mrverify.cli import main
number, *args = sys.argv[1:]
def hook(event, details):
    global left
    if event == "subprocess.Popen" and os.getpid() == pid and not {"rev-parse", "ls-tree"} & set(details[1]):
        left -= 1
        if left == -1:
            os.kill(pid, int(number))
for left in range(200):
    if not os.fork():
        pid = os.getpid()
        os.dup2(2, 1)
        sys.addaudithook(hook)
        os._exit(main(args))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    if not input():
        break
"""


def state(history):
    """Every file but new objects and the new branch, which are all that may appear."""
    files = (path for path in history.root.rglob("*") if path.is_file() and path.name != "new")
    return {path: path.read_bytes() for path in files if "objects" not in path.parts}


def require_whole_or_absent(history, before):
    assert state(history) == before
    history.git("fsck", "--strict")
    if found := history.git("branch", "--list", "new"):
        assert history.git("diff", "main", "new") == ""
        history.git("branch", "-qD", "new")
        before.update(state(history))
    return bool(found)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_stopped_at_each_step(history, tmp_path, number):
    EDITED_MOVE.commit(history)
    history.write({"app.py": "unsaved = 1\n"})
    before, temp = state(history), tmp_path / "temp"
    temp.mkdir()
    command = [sys.executable, "-c", STOP_AT_EACH_STEP, str(int(number)), "untangle", "@~", "@", "--branch", "new"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=history.root, env=os.environ | {"TMPDIR": str(temp)}, **pipes) as runs:
        steps = 0
        while status := int(runs.stdout.readline()):
            assert status == (143 if number == signal.SIGTERM else -9)
            require_whole_or_absent(history, before)
            assert number == signal.SIGKILL or not list(temp.iterdir())
            print("next", file=runs.stdin, flush=True)
            steps += 1
        runs.communicate("\n")
    assert require_whole_or_absent(history, before)
    assert steps > 15


@pytest.mark.parametrize("room", [0, 300, 100_000])
def test_writes_that_fail_for_lack_of_room(history, room):
    EDITED_MOVE.commit(history)
    history.write(
        {"shop/prices.py": (history.root / "shop/prices.py").read_text() + f"# {os.urandom(200_000).hex()}\n"}
    )
    history.git("commit", "-qa", "--amend", "--no-edit")
    before = state(history)
    done = subprocess.run(
        [sys.executable, "-Bm", "mrverify", "untangle", "@~", "@", "--branch", "new"],
        cwd=history.root,
        env=os.environ | {"MRVERIFY_DEBUG": ""},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr and "a fault in" not in done.stderr
    assert not require_whole_or_absent(history, before)
    assert history.mrverify("untangle", "@~", "@", "--branch", "new").returncode == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_disk_that_fills_at_the_last_write(history):
    EDITED_MOVE.commit(history)
    before, log = state(history), history.root / ".git/logs/refs/heads/new"
    log.symlink_to("/dev/full")
    done = history.mrverify("untangle", "@~", "@", "--branch", "new")
    assert (done.returncode, "No space left" in done.stderr) == (2, True)
    log.unlink()
    assert not require_whole_or_absent(history, before)
    assert history.mrverify("untangle", "@~", "@", "--branch", "new").returncode == 0
