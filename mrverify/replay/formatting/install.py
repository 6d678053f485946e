"""Formatters at pinned versions, each in an environment of its own in the user's cache."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from mrverify.errors import MrverifyError
from mrverify.replay import process
from mrverify.replay.folders import remove

_TIMEOUT = 900
_FOR_THE_INSTALLER = re.compile(r"UV_(?!PUBLISH).*|PIP_INDEX_URL|SSL_CERT_.*|XDG_.*|HOME|(?i:(HTTPS?|ALL|NO)_PROXY)")


def cache_folder() -> Path:
    if chosen := os.environ.get("MRVERIFY_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mrverify").absolute()


def install(requirements: Sequence[str], on_step: Callable[[str], None], env: Mapping[str, str] = os.environ) -> Path:
    """The `bin` folder of an environment that holds these packages, the first of which is the formatter.

    Building a package runs its code, so the installer gets only `env` and the variables that lead it to the index.
    """
    key = hashlib.sha256(repr((sys.base_prefix, sys.version, *requirements)).encode()).hexdigest()[:12]
    home = cache_folder() / "formatters" / f"{re.sub(r'[^A-Za-z0-9.]+', '-', requirements[0])}-{key}"
    if _is_complete(home):
        return home / "bin"
    on_step(f"Installing {requirements[0]}")
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{home}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_complete(home):
                _build(home, requirements, env, lock.fileno())
    except (OSError, MrverifyError) as error:
        raise MrverifyError(
            f"the formatter {requirements[0]} could not be installed in {home.parent}; check the network, the disk "
            f"and the pinned version, or pass --formatter 'COMMAND'. The cause: {error}"
        ) from None
    return home / "bin"


def _is_complete(home: Path) -> bool:
    return (home / "complete").exists() and (home / "bin/python").exists()


def _build(home: Path, requirements: Sequence[str], given: Mapping[str, str], lock: int) -> None:
    """The marker is written last, so whatever a killed install leaves behind is built again."""
    from uv import find_uv_bin

    env = {name: value for name, value in os.environ.items() if _FOR_THE_INSTALLER.fullmatch(name)}
    env |= {name: value for name, value in given.items() if not name.startswith("GIT_")}
    if index := env.get("PIP_INDEX_URL"):
        env.setdefault("UV_INDEX_URL", index)
    steps: list[list[str | Path]] = [
        ["venv", "--no-project", "--python", sys.executable, home],
        ["pip", "install", "--compile-bytecode", "--python", home / "bin/python", "--", *requirements],
    ]
    remove(home)
    for step in steps:
        # uv inherits the lock, so that nobody else builds here while it is still writing.
        status, output = process.run("uv", [find_uv_bin(), "--quiet", *step], home.parent, env, _TIMEOUT, [lock])
        if status:
            remove(home)
            raise MrverifyError(f"uv {process.ending(status)}{process.quoted(output)}")
    (home / "complete").touch()
