"""Whether the cost of `check` grows no faster than the change."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from measure import MRVERIFY, Row, commit, cost, git, new_repository, write
from namesakes import NAMESAKES
from shapes import SHAPES, Shape

SMALL, LARGE, BAR = 200, 2000, 12


def build(shape: Shape, count: int, path: Path) -> Path:
    repo = new_repository(path)
    for files in shape(count):
        git(repo, "rm", "-rq", "--ignore-unmatch", ".")
        write(repo, {name: text.encode() for name, text in files.items()})
        commit(repo)
    return repo


def tenfold(scratch: Path) -> Iterator[Row]:
    for shape, status in (SHAPES | NAMESAKES).items():
        repos = (build(shape, count, scratch / f"{shape.__name__}-{count}") for count in (SMALL, LARGE))
        small, large = (cost([MRVERIFY, "check", "HEAD"], repo, expect=status, times=2) for repo in repos)
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        figures = f"{large.seconds:.2f} s against {small.seconds:.2f} s: {time:.1f}x; "
        figures += f"{large.megabytes:.0f} MB against {small.megabytes:.0f} MB: {memory:.1f}x"
        yield Row(f"ten times the {shape.__name__.replace('_', ' ')}", figures, f"{BAR}x", max(time, memory) <= BAR)
