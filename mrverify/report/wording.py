"""The sentences that every format shares. They are plain text: each format escapes them in its own way."""

from __future__ import annotations

from typing import get_args

from mrverify.report.causes import causes
from mrverify.results import CheckResult, Excerpt, Label

_MENDED_BY_FIX = ("dangling-import", "stale-attribute", "stale-keyword", "stale-patch", "stale-string", "unbound-name")


def count(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def place(excerpt: Excerpt) -> str:
    if not excerpt.start:
        return excerpt.path
    return f"{excerpt.path}:{excerpt.start}" + (f"-{excerpt.end}" if excerpt.end > excerpt.start else "")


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
    labels = [label for label in get_args(Label) if label != "residue" and result.labels.get(label)]
    parts = [f"{result.labels[label]:,} {label}" for label in labels]
    return f"{count(result.changed_lines, 'line')} changed: " + ", ".join([*parts, f"{result.residue_lines:,} residue"])


def prose_lines(result: CheckResult) -> list[str]:
    """One line a file: where comments, docstrings or documents changed."""
    spans: dict[str, dict[str, list[str]]] = {}
    for side, excerpt in result.prose:
        spans.setdefault(excerpt.path, {}).setdefault(side, []).append(place(excerpt).removeprefix(excerpt.path)[1:])
    lines = []
    for path, sides in spans.items():
        old, new = (_first_few(list(filter(None, sides.get(side, ())))) for side in ("base", "target"))
        if "target" not in sides:
            lines.append(f"{path}:{old}".rstrip(":") + " (in the base)")
        else:
            lines.append(f"{path}:{new}".rstrip(":") + (f" (in the base: {old})" if old not in ("", new) else ""))
    return lines


def _first_few(spans: list[str], most: int = 5) -> str:
    return ", ".join(spans[:most]) + (f" and {len(spans) - most:,} more" if len(spans) > most else "")


def revisions(base: str, target: str) -> str:
    return f"{base[:9]}..{target[:9]}"


def fix_advice(result: CheckResult) -> str:
    """Name `fix` if a move or a rename left behind a use of a kind that it mends."""
    rules = {hazard.rule for hazard in result.hazards if hazard.severity != "note"}
    if (result.moves or result.renames) and not rules.isdisjoint(_MENDED_BY_FIX):
        return f"With the change checked out, `mrverify fix {result.base[:9]}` mends what has one right answer."
    return ""
