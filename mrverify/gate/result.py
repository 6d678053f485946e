"""What the gate finds, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mrverify.results import CheckResult

if TYPE_CHECKING:
    from mrverify.replay import ReplayResult

Status = Literal["pass", "fail", "error", "covered", "unclaimed"]


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()


@dataclass(frozen=True)
class Claim:
    """A statement that some change is mechanical."""

    kind: Literal["check", "script", "scripted-diff", "malformed"]
    source: str  # where it was made: "Mechanical-Refactor: yes", "--all"
    detail: str = ""  # a script's path or URL, a scripted diff's text, or what is malformed


@dataclass(frozen=True)
class Outcome:
    """What became of one commit, or of one script that the description names."""

    commit: Commit | None  # None for the description
    claim: Claim | None = None
    failures: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # why the claim could not be decided
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    findings: CheckResult | None = None
    replay: ReplayResult | None = None
    sha256: str = ""  # of the script
    covers: tuple[str, ...] = ()  # the commits that a description's script answers for
    covered_by: str = ""  # that script, for such a commit with no claim of its own

    @property
    def status(self) -> Status:
        if self.failures:
            return "fail"
        if self.errors:
            return "error"
        if self.claim:
            return "pass"
        return "covered" if self.covered_by else "unclaimed"


@dataclass(frozen=True)
class GateResult:
    base: str  # the merge base
    head: str
    outcomes: tuple[Outcome, ...]  # the description's first, then the commits', oldest first
    warnings: tuple[str, ...] = ()  # about the request as a whole
    strict: bool = False
    shard: tuple[int, int] = (1, 1)

    def having(self, *statuses: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status in statuses]

    @property
    def verdict(self) -> Literal["pass", "fail", "error"]:
        if self.having("fail") or (self.strict and self.warnings):
            return "fail"
        return "error" if self.having("error") else "pass"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "error": 2}[self.verdict]
