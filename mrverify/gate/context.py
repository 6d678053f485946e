"""What a claim is about, and what it is judged by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mrverify.errors import MrverifyError
from mrverify.gate.result import Claim
from mrverify.gate.scripts import load_script
from mrverify.replay import Script
from mrverify.settings import Settings
from mrverify.vcs import Repository


@dataclass(frozen=True)
class Context:
    """What every claim of one request is judged by."""

    repo: Repository
    fork: str  # the merge base
    head: str
    settings: Settings  # the base's
    scripts_off: str = ""  # why, if scripts may not run
    strict: bool = False

    def script(self, claim: Claim, home: str) -> Script:
        if self.scripts_off:
            raise MrverifyError(f"the script was not run: {self.scripts_off}")
        return load_script(claim, self.repo.snapshot(home), self.settings)


@dataclass(frozen=True)
class Span:
    """The change that a claim is about."""

    base: str
    target: str
    home: str  # the commit that holds the script
    messages: Sequence[str]
