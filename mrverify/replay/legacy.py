"""The helpers that scripts import from `mechanical_refactor_verify_utils`."""

from __future__ import annotations

import os
import re
import shlex
import subprocess

from mrverify.errors import MrverifyError


def exec_command(cmd: str, cwd: str | os.PathLike[str] | None = None, check: bool = True) -> str:
    """Run a shell command, and return its stripped standard output."""
    done = subprocess.run(cmd, shell=True, cwd=cwd, capture_output=True, text=True, errors="surrogateescape")
    if check and done.returncode:
        said = (done.stderr or done.stdout).strip()
        raise MrverifyError(f"`{cmd}` exited with status {done.returncode}" + (f": {said}" if said else ""))
    return done.stdout.strip()


def git_add_and_commit(message: str, cwd: str | os.PathLike[str]) -> None:
    """Commit every change in the repository at `cwd`."""
    exec_command(f"git add -A && git commit -q --allow-empty -m {shlex.quote(message)}", cwd=cwd)


def dedent(text: str, n: int) -> str:
    """Strip exactly `n` spaces from the start of each line that has them."""
    return re.sub(rf"(?m)^ {{{n}}}", "", text)
