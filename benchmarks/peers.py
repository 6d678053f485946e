"""mrverify beside the verifier that miles keeps in its tree, and beside rope."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import MRVERIFY, Row, checkout, cost, faster, git

SPLIT = "1fb7e93c", "badc784f"
HEAD = "31f1ca961"

# miles's verifier calls pre-commit, which would need GitHub. This runs the four formatters that miles pins.
FORMATTERS = {
    "ruff==0.14.7": "ruff check --force-exclude --fix --quiet",
    "autoflake==2.0.2": "autoflake --remove-all-unused-imports --in-place",
    "isort==5.13.2": "isort --profile=black --filter-files --quiet",
    "black==24.3.0": "black --quiet",
}
THEIR_VERIFIER = """
import runpy, sys
sys.path.insert(0, ".claude/skills/mechanical-refactor-verify")
from mechanical_refactor_verify_utils import verify_mechanical_refactor
script = runpy.run_path(sys.argv[1])
verify_mechanical_refactor(script["BASE_COMMIT"], script["TARGET_COMMIT"], script["transform"])
"""

SOURCE, NAME = "miles/utils/seqlen_balancing.py", "get_seqlen_balanced_partitions"
OURS = "from pathlib import Path; from mrverify.edit import Project; project = Project(Path.cwd()); "
ROPE = f"""
from rope.base.project import Project
from rope.refactor import move, rename
project = Project(".", ropefolder=None, ignore_syntax_errors=True)
source = project.get_resource({SOURCE!r})
at = source.read().index("def {NAME}") + 4
"""
REFACTORS = {
    "rename": (
        f"project.rename({SOURCE!r}, {{{NAME!r}: 'balance'}})",
        "project.do(rename.Rename(project, source, at).get_changes('balance'))",
    ),
    "move": (
        f"project.move({SOURCE!r}, [{NAME!r}], 'miles/utils/partitions.py')",
        "new = source.parent.create_file('partitions.py')\n"
        "project.do(move.create_move(project, source, at).get_changes(new))",
    ),
}


def beside_miles(miles: Path, split: Path, reorder: Path, scratch: Path) -> Iterator[Row]:
    repo, tools = checkout(miles, SPLIT[0], scratch / "verifier"), _formatters(scratch / "formatters")
    env = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(scratch)}
    theirs = [cost([sys.executable, "-c", THEIR_VERIFIER, each], repo, times=1, env=env) for each in (split, reorder)]
    yield faster(f"run {split.name}", cost([MRVERIFY, "run", split], repo), theirs[0], 1.3)
    yield faster(f"run {reorder.name}", cost([MRVERIFY, "run", reorder], repo), theirs[1], 4)
    yield faster("check the split", cost([MRVERIFY, "check", *SPLIT], repo, expect=1), theirs[0], 4)


def _formatters(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *FORMATTERS], check=True)
    lines = [f"git ls-files -z '*.py' | xargs -0 {command}\n" for command in FORMATTERS.values()]
    (folder / "bin/pre-commit").write_text("#!/bin/sh\n" + "".join(lines))
    (folder / "bin/pre-commit").chmod(0o755)
    return folder / "bin"


def beside_rope(miles: Path, scratch: Path) -> Iterator[Row]:
    repo = checkout(miles, HEAD, scratch / "rope")

    def reset() -> None:
        git(repo, "reset", "-q", "--hard")
        git(repo, "clean", "-qfd")

    for work, (ours, theirs) in REFACTORS.items():
        costs = [
            cost([sys.executable, "-c", code], repo, times=2, before=reset) for code in (OURS + ours, ROPE + theirs)
        ]
        yield faster(f"one {work} across miles, beside rope", *costs, 5)
