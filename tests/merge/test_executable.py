"""The strategy as git runs it."""

import os
import signal
import subprocess
import sys
import sysconfig

import pytest

from tests.merge.harness import changed
from tests.merge.shop import MOVE, SHOP, SPLIT

CART, PRICES = "shop/cart.py", "shop/cart/prices.py"
BASE = changed({}, SHOP | {"notes.txt": "one\n"})
DISCOUNT, RATE = {CART: ("net -= 5", "net -= 9")}, {CART: ("0.25", "0.5")}
# This stands in for the executable. It signals itself just before its nth call to git, or says that there is none.
STOPPED_STRATEGY = """#!{python}
import os, sys
from mrverify.cli.strategy import main
left = int(os.environ["CALL"])
def hook(event, details):
    global left
    if event == "subprocess.Popen" and {{"merge-tree", "update-index", "read-tree"}} & set(details[1]):
        if (left := left - 1) == -1:
            print("signalled", file=sys.stderr, flush=True)
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
sys.addaudithook(hook)
sys.exit(main())
"""


def git(history, *args, first="", **env):
    path = os.pathsep.join(filter(None, [str(first), sysconfig.get_path("scripts"), os.environ["PATH"]]))
    env = {**os.environ, "PATH": path, "GIT_EDITOR": "true", **env}
    done = subprocess.run(["git", *args], cwd=history.root, env=env, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


def fork(history, *work, main=None):
    """`main` has the split and perhaps an edit, and `work`, which is checked out, has the other commits."""
    start = history.commit(BASE)
    history.commit(dict.fromkeys(BASE) | changed(changed(BASE, SPLIT), main or {}), "split")
    history.git("checkout", "-qb", "work", start)
    files = BASE
    for number, changes in enumerate(work):
        history.commit(files := changed(files, changes), f"work {number}")
    return history.git("rev-parse", "HEAD")


def read(history, path):
    return (history.root / path).read_text()


def test_conflict_has_stages_and_the_rebase_continues(history):
    fork(history, DISCOUNT, RATE, main={PRICES: ("net -= 5", "net -= 6")})
    status, output = git(history, "rebase", "-s", "mrverify", "main")
    assert status == 1 and f"Merge conflict in {PRICES}:11: both sides changed these lines" in output
    assert history.git("status", "--porcelain") == f"UU {PRICES}"
    ours = history.git("show", f"main:{PRICES}")
    assert [history.git("show", f":{stage}:{PRICES}") for stage in (1, 2, 3)] == [
        ours.replace("-= 6", f"-= {number}") for number in (5, 6, 9)
    ]
    history.git("checkout", "--theirs", PRICES)
    history.git("add", PRICES)
    status, output = git(history, "rebase", "--continue")
    assert status == 0 and f"Carried into {PRICES}: the edit of RATE came from {CART}" in output
    assert history.git("log", "--format=%s", "main..") == "work 1\nwork 0"
    assert read(history, PRICES) == ours.replace("-= 6", "-= 9").replace("0.25", "0.5") + "\n"


@pytest.mark.parametrize("command", [("rebase", "-s"), ("merge", "-s")])
def test_abort_puts_everything_back(history, command):
    start = fork(history, DISCOUNT, main={PRICES: ("net -= 5", "net -= 6")})
    history.write({"untracked.txt": "mine\n"})
    assert git(history, *command, "mrverify", "main")[0] == 1
    assert git(history, command[0], "--abort")[0] == 0
    assert (history.git("rev-parse", "HEAD"), history.git("status", "--porcelain")) == (start, "?? untracked.txt")


def test_cherry_pick_continues_with_the_strategy(history):
    fork(history, DISCOUNT, RATE, main={PRICES: ("net -= 5", "net -= 6")})
    history.git("checkout", "-q", "main")
    assert git(history, "cherry-pick", "--strategy", "mrverify", "main..work")[0] == 1
    history.git("checkout", "--theirs", PRICES)
    history.git("add", PRICES)
    assert git(history, "cherry-pick", "--continue")[0] == 0
    assert "RATE = 0.5" in read(history, PRICES) and "net -= 9" in read(history, PRICES)


@pytest.mark.parametrize(
    ("path", "is_staged", "merges"),
    [("notes.txt", False, True), ("notes.txt", True, False), (CART, False, False), (PRICES, False, False)],
)
def test_uncommitted_work_stays(history, path, is_staged, merges):
    start = fork(history, DISCOUNT)
    history.write({path: "unsaved = 1\n"})
    if is_staged:
        history.git("add", path)
    before = history.git("status", "--porcelain")
    status, output = git(history, "merge", "-s", "mrverify", "main")
    assert (status == 0, history.git("rev-parse", "HEAD") != start) == (merges, merges)
    assert merges or "stash" in output
    assert (read(history, path), history.git("status", "--porcelain")) == ("unsaved = 1\n", before)


def test_ignored_file_in_the_way_stays(history):
    fork(history, DISCOUNT)
    history.write({".git/info/exclude": "prices.py\n", PRICES: "unsaved = 1\n"})
    assert git(history, "merge", "-s", "mrverify", "main")[0] != 0
    assert read(history, PRICES) == "unsaved = 1\n"


def test_refused_pick_is_not_dropped_by_continue(history):
    fork(history, DISCOUNT)
    status, output = git(history, "rebase", "-s", "mrverify", "-X", "patience", "main")
    assert status != 0 and "leave out -Xpatience" in output
    assert git(history, "rebase", "--continue")[0] != 0
    assert "work 0" in read(history, ".git/rebase-merge/git-rebase-todo")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_rebase_loses_nothing(history, tmp_path, number):
    start = fork(history, DISCOUNT)
    history.write({"untracked.txt": "mine\n"})
    (strategy := tmp_path / "git-merge-mrverify").write_text(STOPPED_STRATEGY.format(python=sys.executable))
    strategy.chmod(0o755)
    for call in range(20):
        env = {"CALL": str(call), "SIGNAL": str(int(number))}
        status, output = git(history, "rebase", "-s", "mrverify", "main", first=tmp_path, **env)
        if "signalled" not in output:
            break
        assert status != 0
        assert git(history, "rebase", "--continue")[0] == 0
        assert "net -= 9" in read(history, PRICES) and history.git("log", "--format=%s", "main..") == "work 0"
        assert history.git("status", "--porcelain") == "?? untracked.txt"
        history.git("reset", "-q", "--hard", start)
    assert (status, call > 3) == (0, True)


@pytest.mark.parametrize("verb", ["fixup", "squash"])
def test_interrupted_fixup_is_tried_again(history, tmp_path, verb):
    fork(history, DISCOUNT, RATE)
    (strategy := tmp_path / "git-merge-mrverify").write_text(STOPPED_STRATEGY.format(python=sys.executable))
    strategy.chmod(0o755)
    editor = f"printf 'pick %s\\nbreak\\n{verb} %s\\n' $(git rev-parse work~ work) >"
    assert git(history, "rebase", "-i", "-s", "mrverify", "main", GIT_SEQUENCE_EDITOR=editor)[0] == 0
    assert git(history, "rebase", "--continue", first=tmp_path, CALL="0", SIGNAL=str(int(signal.SIGINT)))[0] != 0
    assert git(history, "rebase", "--continue")[0] == 0
    assert history.git("log", "--format=%s", "main..") == "work 0"
    assert "RATE = 0.5" in read(history, PRICES) and "net -= 9" in read(history, PRICES)


def test_blame_commands_of_the_manual_see_past_a_move_and_a_rename(history):
    first = history.commit(BASE)
    history.commit(moved := changed(BASE, MOVE))
    rename = history.commit({path: data.replace(b"price(", b"gross(") for path, data in moved.items()})

    def blamed(*options):
        lines = history.git("blame", "-l", "--root", *options, "shop/prices.py").splitlines()
        return [line.split()[0] for line in lines if "def gross" in line or "net -= 5" in line]

    assert first not in blamed()
    assert blamed("-w", "-C", "-C") == [rename, first]
    history.write({".git-blame-ignore-revs": f"{rename}\n"})
    history.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    assert rename not in blamed("-w", "-C", "-C")
