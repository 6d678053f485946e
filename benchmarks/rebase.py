"""A branch of twenty commits, rebased over the split of miles's `rollout.py`."""

from __future__ import annotations

import ast
import os
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import BY_PROCESSOR_TIME, MRVERIFY, PLAIN_GIT, Row, checkout, cost, git
from peers import SPLIT

FILE, COMMITS, BAR = "miles/ray/rollout.py", 20, 2


def over_the_split(miles: Path, scratch: Path) -> Iterator[Row]:
    repo = checkout(miles, SPLIT[0], scratch / "rebase")
    target = git(miles, "rev-parse", SPLIT[1])
    check = cost([MRVERIFY, "check", *SPLIT], repo, expect=1)
    _write_branch(repo)
    env = {**os.environ, **PLAIN_GIT, "PATH": f"{Path(MRVERIFY).parent}{os.pathsep}{os.environ['PATH']}"}
    start = _now()
    done = subprocess.run(["git", "rebase", "-s", "mrverify", target], cwd=repo, env=env, capture_output=True)
    seconds = (_now() - start) / COMMITS
    changes = git(repo, "diff", "-U0", target, "HEAD").split("\n")
    carried = sum(line.startswith("+") and 'logger.debug("step ' in line for line in changes)
    if done.returncode or carried != COMMITS:
        raise SystemExit(f"the rebase carried {carried} of {COMMITS} edits:\n{(done.stdout + done.stderr).decode()}")
    ratio = seconds / check.seconds
    figures = f"{seconds:.2f} s a commit against {check.seconds:.2f} s: {ratio:.1f}x"
    yield Row(f"rebase {COMMITS} commits over the split, beside its check", figures, f"{BAR:g}x", ratio <= BAR)


def _now() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime if BY_PROCESSOR_TIME else time.perf_counter()


def _write_branch(repo: Path) -> None:
    """Each commit adds a statement to another function, and the functions are spread evenly over the file."""
    lines = (repo / FILE).read_text().splitlines(keepends=True)
    units = [each for top in ast.parse("".join(lines)).body for each in _functions(top)]
    chosen = [units[number * len(units) // COMMITS] for number in range(COMMITS)]
    for number, function in enumerate(reversed(chosen)):
        last = function.body[-1]
        lines.insert(last.lineno - 1, f'{" " * last.col_offset}logger.debug("step {number}")\n')
        (repo / FILE).write_text("".join(lines))
        git(repo, "commit", "-qam", f"Log step {number}")


def _functions(node: ast.stmt) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    members = node.body if isinstance(node, ast.ClassDef) else [node]
    return [each for each in members if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)]
