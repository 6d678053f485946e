"""What a replay finds, as plain data. Paths, diffs and output are the user's text: escape them before showing them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mrverify.results import CheckResult

PASS_LINE = "PASS: transform reproduces the commit exactly."
UNDECIDED = "a hook could not run, and it might have closed the difference"


@dataclass(frozen=True)
class Difference:
    """One path at which the script's tree and the target differ."""

    path: str
    kind: Literal["only-script", "only-target", "type", "mode", "binary", "line-endings", "whitespace", "content"]
    summary: str  # "only the line endings differ: the script has CRLF, the target LF"
    diff: tuple[str, ...] = ()  # unified hunks with no file header: `-` is the script's side, `+` the target's
    omitted: int = 0  # lines cut from the end of `diff`
    line: int = 0  # the first line of the target that differs, or 0


@dataclass(frozen=True)
class FormatterRun:
    name: str
    version: str  # empty for a command of the user's own
    changed: tuple[str, ...] = ()  # paths


@dataclass(frozen=True)
class Formatting:
    runs: tuple[FormatterRun, ...] = ()
    skipped: tuple[str, ...] = ()  # ids of hooks that were not run
    notes: tuple[str, ...] = ()
    unformatted: frozenset[str] = frozenset()  # the files of the hooks that could not run


@dataclass(frozen=True)
class ReplayResult:
    base: str
    target: str
    script: str  # its name
    differences: tuple[Difference, ...] = ()
    formatters: tuple[FormatterRun, ...] = ()  # those that ran, in order
    skipped_hooks: tuple[str, ...] = ()  # hooks that might have closed the difference, and could not be run
    hints: tuple[str, ...] = ()  # whole sentences on what to try after a FAIL
    output: str = ""  # the end of what the script printed
    kept: Path | None = None
    undecided: bool = False  # whether a hook that could not run might have closed every difference

    @property
    def passed(self) -> bool:
        return not self.differences

    @property
    def verdict(self) -> Literal["pass", "fail", "error"]:
        return "pass" if self.passed else "error" if self.undecided else "fail"


@dataclass(frozen=True)
class RunResult:
    """What `mrverify run` reports: the replay, and beside it what `check` makes of the same two commits."""

    replay: ReplayResult
    findings: CheckResult | None  # None when `check` could not finish
    check_error: str = ""
    strict: bool = False

    @property
    def exit_code(self) -> int:
        if self.replay.undecided:
            return 2
        mechanical = self.findings is not None and self.findings.verdict == "mechanical"
        return 0 if self.replay.passed and (mechanical or not self.strict) else 1


@dataclass(frozen=True)
class FileChange:
    path: str
    kind: Literal["new", "changed", "deleted"]


@dataclass(frozen=True)
class ApplyResult:
    changes: tuple[FileChange, ...]
    written: int  # how many of them the working tree did not have yet
    dry_run: bool
    patch: str  # of a dry run
    ignored: tuple[str, ...]  # new files that `git add` would pass over
    unseen: tuple[str, ...]  # other files with uncommitted changes, which the script saw as HEAD has them
    formatting: Formatting
    output: str
    stash: str  # the git command that takes it back
    findings: CheckResult | str | None = None  # what `check` says of the result, or why it could not
