"""What `check` finds, as plain data. Lines count from 1, as git counts them, with both ends included."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Side = Literal["base", "target"]
Severity = Literal["breaks", "suspect", "note"]
Label = Literal["moved", "renamed", "reshaped", "import", "layout", "prose", "residue"]


@dataclass(frozen=True)
class Excerpt:
    """Some lines of a file. `start` and `end` are 0 where the change has no lines: a mode, a binary, a submodule."""

    path: str
    start: int
    end: int
    lines: Sequence[str] = ()  # without line endings


@dataclass(frozen=True)
class Residue:
    """One difference that nothing mechanical explains. At least one side is present."""

    reason: str  # "edited in RolloutManager.generate", "new function parse", "mode 100755 became 100644"
    base: Excerpt | None  # its lines have the verified renames applied
    target: Excerpt | None
    within: str = ""  # the qualified name of the definition that holds it, in the target if that has one
    before: tuple[str, ...] = ()  # a few lines above it, from the target unless only the base is present
    after: tuple[str, ...] = ()  # likewise below it
    can_change_behaviour: bool = True  # false for such lines as annotations and docstrings, which are shown last
    definition: tuple[Excerpt, Excerpt] | None = None  # the whole of it on both sides, if it holds all these lines


@dataclass(frozen=True)
class Hazard:
    """Something that the change broke, or may have. `path` and `line` are in the target wherever that is possible."""

    rule: str
    severity: Severity
    path: str
    line: int
    message: str  # the cause, in one sentence; findings with one cause have equal messages
    mend: str = ""


@dataclass(frozen=True)
class Waiver:
    """A finding that the settings or a commit trailer set aside."""

    hazard: Hazard
    reason: str


@dataclass(frozen=True)
class Move:
    """A definition or statement that changed file, class or position. Names are qualified within their module."""

    kind: Literal["function", "class", "method", "variable", "statement", "file"]
    old_name: str  # "RolloutManager._save"; empty for a statement or a file
    new_name: str
    base: Excerpt
    target: Excerpt
    edited: bool = False  # whether it holds residue


@dataclass(frozen=True)
class Rename:
    """A binding that has another name in the target."""

    kind: Literal["module", "class", "function", "variable", "method", "attribute", "parameter", "local"]
    path: str  # the base file that defines it
    owner: str  # the class or function that holds it in the base, qualified; empty at module level
    old: str  # for a module, the dotted name
    new: str


@dataclass(frozen=True)
class ReportedStep:
    """One thing that the change does, such as a move or an extraction."""

    kind: str  # "move", "reorder", "rename", "import", "extract", "inline" and so on
    name: str  # what it concerns; for an extraction or an inlining, the helper
    summary: str  # "lines 40-75 of run became _prepare"
    verified: bool  # whether its code is the same and all its obligations hold
    base: tuple[Excerpt, ...] = ()
    target: tuple[Excerpt, ...] = ()


@dataclass(frozen=True)
class CheckResult:
    base: str
    target: str
    labels: Mapping[Label, int]  # every changed line has exactly one label
    residue: tuple[Residue, ...] = ()
    hazards: tuple[Hazard, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    moves: tuple[Move, ...] = ()
    renames: tuple[Rename, ...] = ()
    prose: tuple[tuple[Side, Excerpt], ...] = ()
    assumptions: tuple[str, ...] = ()
    steps: tuple[ReportedStep, ...] = ()

    @property
    def changed_lines(self) -> int:
        return sum(self.labels.values())

    @property
    def residue_lines(self) -> int:
        return self.labels.get("residue", 0)

    @property
    def verdict(self) -> Literal["mechanical", "review", "broken"]:
        severities = {hazard.severity for hazard in self.hazards}
        if "breaks" in severities:
            return "broken"
        return "review" if self.residue or "suspect" in severities else "mechanical"
