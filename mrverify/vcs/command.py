"""Run git: argument lists in, bytes out, and no variable inherited by accident."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from mrverify.errors import MrverifyError


class GitError(MrverifyError):
    """Git exited with a status that the caller did not expect."""


@dataclass(frozen=True)
class Git:
    """Git in one folder. Of the `GIT_*` variables it sees only those in `env`."""

    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def using(self, **env: str) -> Git:
        return replace(self, env={**self.env, **env})

    def start(self, *args: str | Path) -> Any:
        """Start git with three pipes. GitPython's wrapper ends the process when it is dropped, as on Ctrl-C."""
        # GitPython only adds to the environment, so `env -u` does the removing.
        unset = [f"-u{name}" for name in os.environ if name.startswith("GIT_") and name not in self.env]
        command = [*(["env", *unset] if unset else []), "git", *map(str, args)]
        if not self.cwd.is_dir():  # GitPython would fall back on the current folder
            raise GitError(f"the folder {self.cwd} is gone; run the command again")
        try:
            from git.cmd import Git as Wrapper
        except ImportError as error:
            raise MrverifyError("git could not be started; install it and put it on PATH") from error
        return Wrapper(self.cwd).execute(command, istream=subprocess.PIPE, as_process=True, env=dict(self.env))

    def call(self, *args: str | Path, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run git, whatever its exit status turns out to be."""
        return _finish(self.start(*args), stdin)

    def version(self) -> tuple[int, ...]:
        """Return git's major and minor version, or an empty tuple if it does not tell them."""
        found = re.search(rb"(\d+)\.(\d+)", self.call("version").stdout)
        return tuple(map(int, found.groups())) if found else ()

    def run(self, *args: str | Path, stdin: bytes = b"", ok: Collection[int] = (0,)) -> bytes:
        return _output(self.call(*args, stdin=stdin), args, ok)

    def begin_call(self, *args: str | Path) -> Callable[[], subprocess.CompletedProcess[bytes]]:
        """Let git work while the caller does, and return a function that waits for it."""
        return partial(_finish, self.start(*args), b"")

    def begin(self, *args: str | Path) -> Callable[[], bytes]:
        wait = self.begin_call(*args)
        return lambda: _output(wait(), args, (0,))

    def text(self, *args: str | Path, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def records(self, *args: str | Path, stdin: bytes = b"", ok: Collection[int] = (0,)) -> list[str]:
        """The NUL-terminated records of a command that was given `-z`."""
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).split("\0")[:-1]


def _finish(started: Any, stdin: bytes) -> subprocess.CompletedProcess[bytes]:
    stdout, stderr = started.communicate(stdin)
    return subprocess.CompletedProcess(started.args, started.returncode, stdout, stderr)


def _output(done: subprocess.CompletedProcess[bytes], args: Sequence[str | Path], ok: Collection[int]) -> bytes:
    if done.returncode not in ok:
        cause = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        name = next((arg for arg in map(str, args) if not arg.startswith("-") and "=" not in arg), "")
        raise GitError(f"git {name} failed: {cause}")
    return done.stdout
