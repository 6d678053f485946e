"""Time a whole command, and make throwaway repositories to run it in."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

MRVERIFY = str(Path(sys.executable).with_name("mrverify"))
IDENTITY = {f"GIT_{role}_{key}": "bench" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **IDENTITY}
# A child starts with its parent's peak memory as its own, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
BY_PROCESSOR_TIME = os.environ.get("CLOCK") == "processor"  # Other work on the machine disturbs that much less.


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest single process


class Row(NamedTuple):
    work: str
    figures: str
    bar: str
    is_met: bool


def cost(
    command: Sequence[str | Path],
    cwd: Path,
    expect: int = 0,
    times: int = 3,
    before: Callable[[], object] = lambda: None,
    env: Mapping[str, str] | None = None,
) -> Cost:
    """The best of some runs. A wrong exit status stops the benchmark, so that a failure cannot look fast."""
    costs = []
    for _ in range(times):
        before()
        launched = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launched, cwd=cwd, env={**os.environ, **PLAIN_GIT, **(env or {})}, capture_output=True)
        status, wall, processor, peak = map(float, done.stdout.split())
        if status != expect:
            raise SystemExit(f"{' '.join(map(str, command))} in {cwd} exited {status:g}, not {expect}")
        costs.append(
            Cost(processor if BY_PROCESSOR_TIME else wall, peak / (2**20 if sys.platform == "darwin" else 2**10))
        )
    return min(costs)


def faster(work: str, ours: Cost, theirs: Cost, bar: float) -> Row:
    ratio = theirs.seconds / ours.seconds
    return Row(
        work, f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s: {ratio:.1f}x faster", f"{bar:g}x", ratio >= bar
    )


def git(repo: Path, *args: str | Path) -> str:
    done = subprocess.run(["git", *args], cwd=repo, env={**os.environ, **PLAIN_GIT}, capture_output=True, check=True)
    return done.stdout.decode().strip()


def new_repository(path: Path) -> Path:
    path.mkdir(parents=True)
    git(path, "init", "-q")
    git(path, "config", "gc.auto", "0")
    return path


def write(repo: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(data)


def commit(repo: Path) -> None:
    git(repo, "add", "-Af")
    git(repo, "commit", "-qm", "benchmark")


def checkout(source: Path, revision: str, path: Path) -> Path:
    """A working tree over another repository's objects, which is left as it is."""
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (new_repository(path) / ".git/objects/info/alternates").write_text(objects + "\n")
    git(path, "checkout", "-q", git(source, "rev-parse", revision))
    return path
