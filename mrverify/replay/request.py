"""What a caller gives the engine."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mrverify.errors import MrverifyError
from mrverify.settings import Settings

MAX_SCRIPT_BYTES = 16 * 2**20


class ScriptError(MrverifyError):
    """The script is at fault: it cannot be loaded, raises, exits, hangs or floods its output."""


class Pins(NamedTuple):
    """The revisions that a script names, as it spells them."""

    base: str | None = None
    target: str | None = None


@dataclass(frozen=True)
class Script:
    name: str  # for messages
    source: bytes = b""
    language: Literal["python", "bash"] = "python"  # bash is run as Bitcoin Core runs a scripted diff
    path: Path | None = None  # where it lies, if on disk: the modules beside it can be imported
    siblings: Mapping[str, bytes] = field(default_factory=dict)  # otherwise these can, by relative path
    place: str | None = None  # its path in the repository: `__file__` is then there, in the scratch tree
    function: Callable[[Path], object] | None = None  # in place of source, a `transform` already in this process

    @classmethod
    def read(cls, path: Path) -> Script:
        """A Python script from a file or a pipe; `-` is standard input."""
        try:
            with open(0 if str(path) == "-" else path, "rb", closefd=str(path) != "-") as file:
                source = file.read(MAX_SCRIPT_BYTES + 1)
        except OSError as error:
            raise ScriptError(f"cannot read the script {path} ({error.strerror}); give a Python file's path") from None
        if len(source) > MAX_SCRIPT_BYTES:
            raise ScriptError(f"{path} is over {MAX_SCRIPT_BYTES >> 20} MiB, the limit for a script; shorten it")
        if str(path) == "-":
            return cls("stdin", source)
        return cls(str(path), source, path=path.resolve() if path.is_file() else None)


def _ignore(*_: str) -> None:
    pass


@dataclass(frozen=True)
class Options:
    settings: Settings | None = None  # by default the base's
    formatter: str | None = None  # overrides the setting; a bash script is never formatted
    timeout: float | None = None  # overrides the setting
    env: Mapping[str, str] | None = None  # all that the script and the formatters inherit; by default os.environ
    leave_out: Collection[str] = ()  # paths that are not compared, if the base lacks them and the script leaves them
    keep: bool = False
    on_step: Callable[[str], None] = _ignore  # told what is being waited for
    on_commits: Callable[[str, str], None] = _ignore  # told the ids of base and target before `transform` runs
