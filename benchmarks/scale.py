"""How the cost of `check` follows the size of the tree and of the change, on the files of the miles-rl wheel."""

from __future__ import annotations

import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from measure import MRVERIFY, Row, commit, cost, git, new_repository, write

from mrverify.edit import Project

NAME = "compute_pass_rate"


def python_files(wheel: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.endswith(".py")}


def small_move(wheel: Path, scratch: Path) -> Iterator[Row]:
    """Nine of the ten copies have their packages renamed and a line added, so that git shares no file."""
    repo, files = new_repository(scratch / "large"), python_files(wheel)
    write(repo, files)
    tops = re.compile(rb"\b(%s)\b" % b"|".join({re.escape(name.split("/")[0].encode()) for name in files}))
    for copy in range(1, 10):
        suffix = rb"\1_%d" % copy
        write(
            repo,
            {
                tops.sub(suffix, n.encode(), 1).decode(): tops.sub(suffix, d) + b"\n# %d\n" % copy
                for n, d in files.items()
            },
        )
    commit(repo)
    Project(repo).move("miles/utils/metric_utils.py", ["_estimate_pass_at_k", NAME], "miles/utils/pass_rate.py")
    commit(repo)
    git(repo, "gc", "-q")
    grep, check = cost(["git", "grep", "-l", NAME, "HEAD"], repo), cost([MRVERIFY, "check", "HEAD"], repo)
    ratio = check.seconds / grep.seconds
    figures = f"{check.seconds:.2f} s against {grep.seconds:.2f} s: {ratio:.1f}x, {check.megabytes:.0f} MB"
    work = f"check one move among {10 * len(files):,} files, beside git grep"
    yield Row(work, figures, "6x, 300 MB", ratio <= 6 and check.megabytes < 300)


def package_rename(wheel: Path, scratch: Path) -> Iterator[Row]:
    """The same 200 real modules, once and ten times over, each with an import of its package that must follow."""
    files = python_files(wheel)
    sample = [files[name] for name in sorted(files) if files[name] and not name.endswith("__init__.py")][::9][:200]
    costs = []
    for count in (200, 2000):
        repo = new_repository(scratch / f"rename-{count}")
        for package in ("before", "after"):
            git(repo, "rm", "-rq", "--ignore-unmatch", ".")
            tail = f"\n\nfrom {package}.shared import VALUE\n\nCOPY = VALUE, %d\n".encode()
            write(repo, {f"{package}/p{n // 200}/m{n % 200}.py": sample[n % 200] + tail % n for n in range(count)})
            write(repo, {f"{package}/__init__.py": b"", f"{package}/shared.py": b"VALUE = 1\n"})
            commit(repo)
        # Some of the modules read `__file__` or `__name__`, which asks for a review.
        costs.append(cost([MRVERIFY, "check", "HEAD"], repo, expect=1, times=1))
    (small_time, small_memory), (time, memory) = costs
    ratios = time / small_time, memory / small_memory
    figures = f"{time:.1f} s against {small_time:.1f} s: {ratios[0]:.1f}x; "
    figures += f"{memory:.0f} MB against {small_memory:.0f} MB: {ratios[1]:.1f}x"
    is_met = max(ratios) <= 12 and memory < 500
    yield Row("check a package rename of 2,000 files, beside 200", figures, "12x, 500 MB", is_met)


def start_up(scratch: Path) -> Iterator[Row]:
    ours, click = (
        cost(each, scratch, times=15) for each in ([MRVERIFY, "--help"], [sys.executable, "-c", "import click"])
    )
    ratio = ours.seconds / click.seconds
    yield Row(
        "--help, beside import click",
        f"{ours.seconds:.3f} s against {click.seconds:.3f} s: {ratio:.2f}x",
        "1.5x",
        ratio <= 1.5,
    )
