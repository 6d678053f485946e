"""What the first release made still works.

That release applied each of `scripts/` to `base/` and gave the diff in `results/`. It also wrote `scripts/inferred.py`,
and the `reports/` on the result of `move_and_rename.py`. None of these files is ever regenerated.
"""

import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RANGE = ("--base", "HEAD~1", "--target", "HEAD")
# Sentences may be reworded, and ids depend on the time of the commit.
FREE = {"reason", "message", "mend", "assumptions", "script", "id"}


def commit(history, result):
    shutil.copytree(HERE / "base", history.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    history.commit()
    history.git("apply", HERE / "results" / f"{result}.diff")
    history.commit(message="Refactor\n\nMechanical-Refactor: yes")


def kept_of(stored, now, key=""):
    """Return the new report cut down to the stored one's keys, with the stored values where those may change."""
    if type(stored) is not type(now):
        return now
    if key in FREE or (key in ("base", "target") and isinstance(now, str)):
        return stored
    if isinstance(stored, dict):
        return {name: kept_of(value, now[name], name) for name, value in stored.items() if name in now}
    if isinstance(stored, list) and len(stored) == len(now):
        return [kept_of(*pair) for pair in zip(stored, now, strict=True)]
    return now


@pytest.mark.parametrize("script", sorted(path.stem for path in (HERE / "scripts").glob("*.py")))
def test_a_stored_script_gives_the_same_bytes(history, script):
    commit(history, "move_and_rename" if script == "inferred" else script)
    done = history.mrverify("run", HERE / "scripts" / f"{script}.py", *RANGE)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("check", "HEAD"), 1),
        (("run", HERE / "scripts" / "move_and_rename.py", *RANGE), 0),
        (("gate", "--base", "HEAD~1"), 1),
    ],
    ids=["check", "run", "gate"],
)
def test_a_report_has_all_that_the_stored_one_has(history, arguments, code):
    commit(history, "move_and_rename")
    done = history.mrverify(*arguments, "--json")
    stored = json.loads((HERE / "reports" / f"{arguments[0]}.json").read_text(encoding="utf-8"))
    assert (done.returncode, kept_of(stored, json.loads(done.stdout))) == (code, stored)
