"""Apply the reference transforms to the published miles package, and run it before and after.

Usage: exercise.py WHEEL PYTHON, where PYTHON has the packages of requirements.txt. `make real-package` does both.
"""

import json
import runpy
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SPLIT, REORDER = (HERE.parents[1] / "transforms" / name for name in ("rollout_split.py", "manager_reorder.py"))


def run(*command, cwd):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600)


def require(claim, holds, evidence=""):
    if not holds:
        sys.exit(f"{evidence}\nFAIL: {claim}")
    print(f"ok: {claim}", flush=True)


def probe(python, tree, claim):
    output = tree.with_suffix(".json")
    done = run(python, "-B", HERE / "probe.py", output, cwd=tree)
    require(claim, done.returncode == 0, done.stderr)
    return json.loads(output.read_text())


def as_committed(python, tree):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for command in (["init", "-q"], ["add", "-Af"], [*identity, "commit", "-qm", "The wheel", "--no-verify"]):
        run("git", *command, cwd=tree).check_returncode()
    done = run(sys.executable, "-m", "mrverify", "apply", SPLIT, cwd=tree)
    require("`mrverify apply` runs the split, unchanged, on the wheel", done.returncode == 0, done.stdout + done.stderr)
    router = (tree / "miles/ray/rollout/router_manager.py").read_text()
    require(
        "a line newer than the script moved too, with its import", "uuid.uuid4" in router and "import uuid" in router
    )
    done = run(python, "-B", HERE / "probe.py", tree.with_suffix(".json"), cwd=tree)
    broken = "ImportError: cannot import name 'RolloutManager' from 'miles.ray.rollout'" in done.stderr
    require("the split as it was committed breaks `import miles.ray.placement_group`", broken, done.stderr)


def main(wheel, python):
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "rewired")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tree)
        as_committed(python, Path(shutil.copytree(tree, Path(scratch, "committed"))))
        before = probe(python, tree, "the package runs as published")
        split = runpy.run_path(str(SPLIT))
        split["transform"](tree, leave=())
        after_split = probe(python, tree, "it runs after the split, with its importers rewired")
        runpy.run_path(str(REORDER))["transform"](tree)
        after_both = probe(python, tree, "it runs after the reorder")
    planned = sorted(f"miles.ray.rollout.{name}" for name in split["PLAN"])
    require(f"all {len(planned)} new modules import", after_split["modules"] == after_both["modules"] == planned)
    for name, value in before["results"].items():
        others = [after["results"][name] for after in (after_split, after_both)]
        require(f"same {name}", value and others == [value, value], f"{value}\nbecame\n{others}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
