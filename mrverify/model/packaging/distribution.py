"""A project's files, and what its build backend makes of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import join, normpath
from typing import Any

from mrverify.vcs import Snapshot


class ProjectFiles:
    """The files under a project's folder, by their paths from there."""

    def __init__(self, snapshot: Snapshot, folder: str) -> None:
        self._snapshot, self._folder = snapshot, folder

    def __contains__(self, path: str) -> bool:
        return join(self._folder, path) in self._snapshot.entries

    def read(self, path: str) -> bytes:
        """Return the bytes of a file, which are none if it is absent."""
        entry = self._snapshot.entries.get(join(self._folder, path))
        return self._snapshot.read(join(self._folder, path)) if entry and entry.is_file else b""

    @cached_property
    def paths(self) -> list[str]:
        prefix = join(self._folder, "")
        return [path[len(prefix) :] for path in self._snapshot.entries if path.startswith(prefix)]

    @cached_property
    def folders(self) -> set[str]:
        found = {""}
        for path in self.paths:
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return found

    def has(self, path: str) -> bool:
        return path in self or path in self.folders


@dataclass(frozen=True)
class Distribution:
    """What a wheel of one project holds."""

    config: str  # This file selects what is shipped, and is the one to mend.
    setting: str  # These words in it do so, such as `packages`.
    place: Callable[[str], str | None] = lambda path: None  # It gives a file's path in the wheel, if it has one.
    # The entries that name nothing in the repository, each with whether the build stops at it.
    absent: Mapping[str, bool] = field(default_factory=dict)
    failure: str = ""  # The build stops for this other reason.
    unknown: str = ""  # The selection could not be read, for this reason.


def clean(path: str) -> str:
    """Return a configured path as git would spell it. The project's own folder is the empty path."""
    return normpath(path).strip("/").removesuffix(".")


def below(path: str, folder: str) -> str | None:
    """Return the rest of a path that is, or lies under, a folder."""
    if not folder or path == folder:
        return path.removeprefix(folder)
    return path[len(folder) + 1 :] if path.startswith(f"{folder}/") else None


def relocate(path: str, moves: Mapping[str, str]) -> str | None:
    """Return a path after the most specific of some moves of files and folders, or None if none covers it."""
    for source in sorted(moves, key=len, reverse=True):
        if (rest := below(path, source)) is not None:
            return join(moves[source], rest).rstrip("/")
    return None


def ignore_patterns(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return whether a path, or a folder above it, matches patterns written as in `.gitignore`."""
    from pathspec import GitIgnoreSpec  # It is slow to import, and many projects have no patterns.

    valid: list[Any] = []
    for pattern in patterns:
        with suppress(ValueError, re.error):  # As in git, a pattern that is not valid matches nothing.
            valid += GitIgnoreSpec.from_lines([pattern]).patterns
    return GitIgnoreSpec(valid).match_file


def globs(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return whether a path, or a folder above it, matches patterns that start at the project's folder."""
    anchored = [f"/{clean(pattern)}" for pattern in patterns]
    return ignore_patterns(anchored) if anchored else lambda path: False
