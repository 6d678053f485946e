"""The steps of a replay, in order."""

from __future__ import annotations

from contextlib import AbstractContextManager

from mrverify.errors import MrverifyError
from mrverify.replay.request import Options, Pins, Script
from mrverify.replay.result import ReplayResult
from mrverify.vcs import Repository

_DEFAULTS = Options()


def replay(
    repo: Repository, script: Script, base: str | None = None, target: str | None = None, options: Options = _DEFAULTS
) -> ReplayResult:
    """Whether the script turns the base into the target. A revision that is not given is read from the script."""
    raise MrverifyError("replay is not built yet")


def read_pins(repo: Repository, script: Script, options: Options = _DEFAULTS) -> Pins:
    """The revisions that a script names. If it computes them, its top level is run, but never its `transform`."""
    raise MrverifyError("replay is not built yet")


def produce(
    repo: Repository, script: Script, base: str, target: str | None = None, options: Options = _DEFAULTS
) -> AbstractContextManager[tuple[Repository, str]]:
    """The id of the tree that the script makes of the base, unformatted, and a throwaway repository that holds it.

    That repository also reads every object of `repo`. An ignored file counts only if `target` tracks it.
    """
    raise MrverifyError("replay is not built yet")
