"""The sentences that every format shares. They are plain text: each format escapes them in its own way."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mrverify.results import CheckResult, Excerpt, Hazard, Label, Residue, Severity, Waiver

_SEVERITIES: tuple[Severity, ...] = ("breaks", "suspect", "note")
_LABELS: tuple[Label, ...] = ("moved", "renamed", "import", "layout", "prose")


class Cause(NamedTuple):
    """Hazards that have one cause and one mend."""

    severity: Severity
    rule: str
    message: str
    mend: str
    places: list[str]


def count(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def place(excerpt: Excerpt) -> str:
    if not excerpt.start:
        return excerpt.path
    return f"{excerpt.path}:{excerpt.start}" + (f"-{excerpt.end}" if excerpt.end > excerpt.start else "")


def hazard_place(hazard: Hazard) -> str:
    return f"{hazard.path}:{hazard.line}" if hazard.line else hazard.path


def residue_place(residue: Residue) -> str:
    """Where to look: in the target, unless the lines were only removed."""
    return next(place(side) for side in (residue.target, residue.base) if side)


def residue_reason(residue: Residue) -> str:
    """The reason, with the place that the lines came from if that is another one."""
    base, target = residue.base, residue.target
    if not target:
        return f"{residue.reason} (in the base)"
    if base and (base.path, base.start) != (target.path, target.start):
        return f"{residue.reason} (from {place(base)})"
    return residue.reason


def headline(result: CheckResult) -> str:
    """What follows the verdict on its line."""
    if result.verdict == "mechanical":
        return "no residue, and no hazard above a note" if result.changed_lines else "no line changed"
    parts = alarms(result)
    if result.residue_lines:
        parts.insert(result.verdict == "broken", f"{count(result.residue_lines, 'line')} to read")
    return ", ".join(parts) or f"{count(len(result.residue), 'difference')} to read"


def alarms(result: CheckResult) -> list[str]:
    """What needs a reader, besides lines of residue."""
    severities = [cause.severity for cause in causes(result.hazards)]
    parts = []
    if breaks := severities.count("breaks"):
        parts.append(f"{count(breaks, 'hazard')} that will fail")
    if lineless := sum(not any(side and side.start for side in (r.base, r.target)) for r in result.residue):
        parts.append(f"{count(lineless, 'file')} to look at")
    if suspects := severities.count("suspect"):
        parts.append(count(suspects, "suspect hazard"))
    return parts


def totals(result: CheckResult) -> str:
    parts = [f"{result.labels[label]:,} {label}" for label in _LABELS if result.labels.get(label)]
    return f"{count(result.changed_lines, 'line')} changed: " + ", ".join([*parts, f"{result.residue_lines:,} residue"])


def causes(hazards: Iterable[Hazard]) -> list[Cause]:
    """Hazards grouped by cause, the gravest first."""
    groups: dict[tuple[Severity, str, str, str], list[str]] = {}
    for hazard in sorted(hazards, key=lambda hazard: _SEVERITIES.index(hazard.severity)):
        groups.setdefault((hazard.severity, hazard.rule, hazard.message, hazard.mend), []).append(hazard_place(hazard))
    return [Cause(*key, list(dict.fromkeys(places))) for key, places in groups.items()]


def alarming(hazards: Iterable[Hazard]) -> list[Cause]:
    return [cause for cause in causes(hazards) if cause.severity != "note"]


def note_lines(hazards: Iterable[Hazard]) -> list[str]:
    """Notes never block, so each cause gets one line."""
    lines = []
    for cause in causes(hazard for hazard in hazards if hazard.severity == "note"):
        more = f" and {len(cause.places) - 3:,} more" if len(cause.places) > 3 else ""
        mend = f"; {cause.mend}" if cause.mend else ""
        lines.append(f"{', '.join(cause.places[:3])}{more}: {cause.message}{mend} [{cause.rule}]")
    return lines


def waiver_line(waiver: Waiver) -> str:
    hazard = waiver.hazard
    return f"{hazard.rule} at {hazard_place(hazard)}: {hazard.message} (waived: {waiver.reason})"


def prose_lines(result: CheckResult) -> list[str]:
    """One line a file: where comments, docstrings or documents changed."""
    spans: dict[str, dict[str, list[str]]] = {}
    for side, excerpt in result.prose:
        spans.setdefault(excerpt.path, {}).setdefault(side, []).append(place(excerpt).removeprefix(excerpt.path)[1:])
    lines = []
    for path, sides in spans.items():
        old, new = (", ".join(filter(None, sides.get(side, ()))) for side in ("base", "target"))
        if "target" not in sides:
            lines.append(f"{path}:{old}".rstrip(":") + " (in the base)")
        else:
            lines.append(f"{path}:{new}".rstrip(":") + (f" (in the base: {old})" if old not in ("", new) else ""))
    return lines


def revisions(base: str, target: str) -> str:
    return f"{base[:9]}..{target[:9]}"
