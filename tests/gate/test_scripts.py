"""Claims that are verified by replay."""

import hashlib
import os
import subprocess
import sys
import time

import pytest

from tests.gate.pulls import (
    CALLER,
    MOVE,
    MOVE_AND_EDIT,
    MOVE_SCRIPT,
    REWORD,
    REWORD_SCRIPT,
    Pull,
    claim,
    pinned,
    scripted_diff,
    statuses,
)
from tests.tools import program

SCRIPT = {"tools/move.py": MOVE_SCRIPT}
DESCRIPTION = "Transform script: tools/move.py\n"


def test_a_script_may_come_with_its_commit_and_is_no_residue(pull):
    pull.commit(MOVE | SCRIPT, claim("./tools/move.py"))
    [commit] = pull.report("--strict")["commits"]
    assert commit["status"] == "pass"
    assert commit["sha256"] == hashlib.sha256(MOVE_SCRIPT.encode()).hexdigest()


def test_a_mismatch_fails_and_is_shown(pull):
    pull.commit(MOVE_AND_EDIT | SCRIPT, claim("tools/move.py"))
    done = pull.gate()
    assert done.returncode == 1
    assert "-    return 20\n" in done.stdout


def test_advice_on_a_formatter_names_the_setting_since_the_gate_has_no_flag(history):
    pull = Pull(history, {".mrverify.toml": 'formatter = "false"\n'})
    pull.commit(MOVE_AND_EDIT | SCRIPT, claim("tools/move.py"))
    done = pull.gate()
    assert (done.returncode, "set `formatter` in the base's settings" in done.stdout) == (2, True)


def test_an_edit_that_the_script_carries_is_a_warning(pull):
    script = MOVE_SCRIPT.replace("write_text(second)", "write_text(second.replace('20', '21'))")
    pull.commit(MOVE_AND_EDIT | {"move.py": script}, claim("move.py"))
    [commit] = pull.report()["commits"]
    assert (commit["status"], commit["check"]["verdict"], len(commit["warnings"])) == ("pass", "review", 1)
    assert pull.report("--strict")["verdict"] == "fail"


def test_a_faithful_replay_that_breaks_an_importer_fails(history):
    pull = Pull(history, CALLER)
    pull.commit(MOVE | SCRIPT, claim("tools/move.py"))
    [commit] = pull.report()["commits"]
    assert (commit["status"], commit["replay"]["differences"]) == ("fail", [])


def test_calling_a_module_the_script_does_not_hide_an_edit_to_it(history):
    pull = Pull(history, {"limits.py": "MOST = 1\n"})
    pull.commit(MOVE | {"limits.py": f"MOST = 2\n\n\n{MOVE_SCRIPT}"}, claim("limits.py"))
    [commit] = pull.report()["commits"]
    assert commit["status"] == "fail"
    assert [item["path"] for item in commit["replay"]["differences"]] == ["limits.py"]


@pytest.mark.parametrize("path", ["conftest.py", "tools/__init__.py", "colorsys.py"])
def test_a_script_that_python_would_load_by_its_name_stays_residue(pull, path):
    pull.commit(MOVE | {path: MOVE_SCRIPT}, claim(path))
    assert {item["path"] for item in pull.report()["commits"][0]["check"]["residue"]} == {path}


def test_a_script_imports_the_modules_beside_it(history):
    pull = Pull(history, {"tools/steps.py": MOVE_SCRIPT})
    pull.commit(MOVE | {"tools/move.py": "from steps import transform\n"}, claim("tools/move.py"))
    assert statuses(pull.report()) == ["pass"]


def test_a_script_finds_the_files_around_it(history):
    pull = Pull(history, {"tools/lib/steps.py": MOVE_SCRIPT, "tools/plan.json": "{}"})
    script = "import pathlib\nfrom lib.steps import transform\npathlib.Path(__file__).with_name('plan.json').stat()\n"
    pull.commit(MOVE | {"tools/move.py": script}, claim("tools/move.py"))
    assert statuses(pull.report()) == ["pass"]


@pytest.mark.parametrize(
    ("path", "cause"), [("Move.py", "did you mean tools/move.py"), ("../move.py", "no file"), ("link.py", "is a link")]
)
def test_a_script_is_read_from_the_commit_and_nowhere_else(pull, path, cause):
    (pull.outside / "move.py").write_text(MOVE_SCRIPT)
    (pull.history.root / "link.py").symlink_to("../move.py")
    pull.commit(SCRIPT, "Prepare")
    pull.commit(MOVE, claim(path))
    assert cause in pull.report()["commits"][1]["failures"][0]


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (REWORD_SCRIPT, "pass"),
        (f"{REWORD_SCRIPT}\ntouch stray", "fail"),
        ("true", "fail"),
        (f"false | true\n{REWORD_SCRIPT}", "error"),
    ],
)
def test_scripted_diffs(pull, script, status):
    program("bash")
    pull.commit(REWORD, scripted_diff(script))
    assert statuses(pull.report()) == [status]


def test_scripts_see_only_the_allowed_variables(history):
    program("bash")
    pull = Pull(history, {".mrverify.toml": 'script-env = ["WANTED"]\n'})
    pull.commit(REWORD, scripted_diff(f'test "${{WANTED}}/${{SECRET:-}}" = yes/\n{REWORD_SCRIPT}'))
    script = f"import os\nassert 'SECRET' not in os.environ and os.environ['WANTED']\n{MOVE_SCRIPT}"
    pull.commit(MOVE | {"move.py": script}, claim("move.py"))
    assert statuses(pull.report(env={"WANTED": "yes", "SECRET": "made-up"})) == ["pass", "pass"]


def test_a_script_that_hangs_meets_the_timeout_of_the_base(history):
    pull = Pull(history, {".mrverify.toml": "timeout = 1\n"})
    pull.commit(MOVE | {"move.py": "import time\ndef transform(root):\n    time.sleep(600)\n"}, claim("move.py"))
    assert statuses(pull.report()) == ["error"]


def test_stopping_a_parallel_gate_ends_its_scripts_and_leaves_nothing(pull):
    scratch, started = pull.outside / "scratch", pull.outside / "started"
    scratch.mkdir()
    started.mkdir()
    for number in range(4):
        pull.commit({"n.txt": f"{number}\n"}, scripted_diff(f"touch '{started}'/$$\nexec sleep 600"))
    command = [sys.executable, "-m", "mrverify", "gate", "--jobs", "2"]
    with subprocess.Popen(command, cwd=pull.history.root, env=os.environ | {"TMPDIR": str(scratch)}) as gate:
        while len(os.listdir(started)) < 2 and gate.poll() is None:
            time.sleep(0.05)
        gate.terminate()
        assert gate.wait(60) == 143
    assert (len(os.listdir(started)), os.listdir(scratch)) == (2, [])
    for id in os.listdir(started):
        with pytest.raises(ProcessLookupError):
            os.kill(int(id), 0)


@pytest.mark.parametrize("barrier", ["--no-scripts", "pull_request_target", "workflow_run", "issue_comment"])
def test_no_script_runs_where_it_is_barred(pull, barrier):
    trace = pull.outside / "ran"
    script = f"open({str(trace)!r}, 'w').close()\nBASE_COMMIT = 'ma' + 'in'.lower()\n{MOVE_SCRIPT}"
    pull.commit(MOVE | {"tools/move.py": script}, claim("tools/move.py"))
    pull.commit(REWORD, scripted_diff(f"touch '{trace}'\n{REWORD_SCRIPT}"))
    options, env = ([barrier], {}) if barrier.startswith("--") else ([], {"GITHUB_EVENT_NAME": barrier})
    report = pull.report(*options, description=DESCRIPTION, env=env)
    assert report["verdict"] == "error"
    assert all(barrier in item["errors"][0] for item in report["description"] + report["commits"])
    assert report["commits"][0]["check"]["verdict"] == "mechanical"
    assert not trace.exists()


def test_a_description_covers_its_pinned_commits_and_no_others(pull):
    before = pull.commit(REWORD, "Prepare")
    covered = [pull.commit({"extra.py": MOVE["extra.py"]}, "Copy"), pull.commit(MOVE, "Delete")]
    pull.commit({"tools/move.py": pinned(before, covered[-1][:9])}, "Add the script")
    report = pull.report(description=DESCRIPTION)
    assert (report["verdict"], report["description"][0]["covers"]) == ("pass", covered)
    assert statuses(report) == ["unclaimed", "covered", "covered", "unclaimed"]
    assert report["commits"][0]["notes"] == ["not covered by the description's script"]
    shards = [pull.report("--all", "--shard", f"{index}/2", description=DESCRIPTION) for index in (1, 2)]
    assert [len(shard["description"]) for shard in shards] == [1, 0]
    assert [statuses(shard) for shard in shards] == [["fail", "covered"], ["covered", "fail"]]


def test_head_in_a_description_script_is_the_requests_head(pull):
    pull.commit(MOVE | {"tools/move.py": pinned("HEAD~1", "HEAD")}, "Move")
    pull.git("checkout", "-q", "main")
    assert statuses(pull.report(description=DESCRIPTION)) == ["covered"]


def test_a_description_script_with_no_pins_covers_the_whole_request(pull):
    pull.commit(MOVE | SCRIPT, "Move")
    assert pull.report("--strict", description=DESCRIPTION)["verdict"] == "pass"
    pull.commit(MOVE_AND_EDIT, "Edit")
    assert pull.report(description=DESCRIPTION)["verdict"] == "fail"


@pytest.mark.parametrize("pins", ["abandoned", "merged", "unknown", "reversed", "sideways"])
def test_a_description_script_that_pins_other_commits_fails(pull, pins):
    abandoned = pull.commit(MOVE, "Move, at first")
    pull.git("reset", "-q", "--hard", "main")
    merged = pull.on_main(MOVE)
    own = pull.commit(MOVE, "Move")
    sideways = pull.git("commit-tree", f"{pull.fork}^{{tree}}", "-p", pull.fork, "-m", "Aside")
    base, target = {
        "abandoned": (pull.fork, abandoned),
        "merged": (pull.fork, merged),
        "unknown": (pull.fork, "1234567"),
        "reversed": (own, pull.fork),
        "sideways": (sideways, own),
    }[pins]
    pull.commit({"tools/move.py": pinned(base, target)}, "Add the script")
    report = pull.report(description=DESCRIPTION)
    assert "the script pins" in report["description"][0]["failures"][0]
    assert (report["verdict"], statuses(report)) == ("fail", ["unclaimed", "unclaimed"])
