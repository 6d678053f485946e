"""Hazards as people read them: one finding for each cause, with its places under it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from mrverify.results import Hazard, Severity, Waiver

HOW_TO_ACCEPT = "to accept it, add to the commit's message"
_SEVERITIES: tuple[Severity, ...] = ("breaks", "suspect", "note")


class Cause(NamedTuple):
    """The hazards that have one severity, rule and message."""

    severity: Severity
    rule: str
    message: str
    hazards: list[Hazard]

    @property
    def mend(self) -> str:
        """The mend of all the places, which is empty if they have different ones."""
        mends = {hazard.mend for hazard in self.hazards}
        return mends.pop() if len(mends) == 1 else ""

    @property
    def places(self) -> list[tuple[str, str]]:
        """Each place, with its own mend if the cause has no common one."""
        is_common = bool(self.mend)
        return list(dict.fromkeys((hazard_place(each), "" if is_common else each.mend) for each in self.hazards))

    @property
    def trailer(self) -> str:
        """The line of a commit message that accepts this cause. It is empty but for a suspect."""
        if self.severity != "suspect":
            return ""
        first, *rest = self.hazards
        path = f'"{first.path}"' if re.search(r"[\s:]", first.path) else first.path
        more = f" (and {len(rest)} more)" if rest else ""
        return f"Mechanical-Accept: {self.rule} {path}:{first.line}{more} <why it is safe>"


def hazard_place(hazard: Hazard) -> str:
    return f"{hazard.path}:{hazard.line}" if hazard.line else hazard.path


def causes(hazards: Iterable[Hazard]) -> list[Cause]:
    """Return the causes, the gravest first."""
    groups: dict[tuple[Severity, str, str], list[Hazard]] = {}
    for hazard in sorted(hazards, key=lambda hazard: _SEVERITIES.index(hazard.severity)):
        groups.setdefault((hazard.severity, hazard.rule, hazard.message), []).append(hazard)
    return [Cause(*key, group) for key, group in groups.items()]


def alarming(hazards: Iterable[Hazard]) -> list[Cause]:
    return causes(hazard for hazard in hazards if hazard.severity != "note")


def notes(hazards: Iterable[Hazard]) -> list[Cause]:
    return causes(hazard for hazard in hazards if hazard.severity == "note")


def note_lines(hazards: Iterable[Hazard]) -> list[str]:
    """Return one line for each cause of notes."""
    return [
        f"{_first_places(cause.hazards, 3)}: {'; '.join(filter(None, (cause.message, cause.mend)))} [{cause.rule}]"
        for cause in notes(hazards)
    ]


def brief_note_lines(hazards: Iterable[Hazard]) -> list[str]:
    """Return one line for each rule that has notes. It gives the first cause, and counts the others."""
    by_rule: dict[str, list[Cause]] = {}
    for cause in notes(hazards):
        by_rule.setdefault(cause.rule, []).append(cause)
    return [
        f"{_first_places(first.hazards, 1)}: {first.message} [{rule}{f', and {len(rest):,} like it' if rest else ''}]"
        for rule, (first, *rest) in sorted(by_rule.items(), key=lambda item: len(item[1]))
    ]


def waiver_lines(waivers: Iterable[Waiver]) -> list[str]:
    """Return one line for each cause that was waived for one reason."""
    groups: dict[tuple[str, str, str], list[Hazard]] = {}
    for waiver in waivers:
        groups.setdefault((waiver.hazard.rule, waiver.hazard.message, waiver.reason), []).append(waiver.hazard)
    return [
        f"{rule} at {_first_places(hazards, 3)}: {message} (waived: {reason})"
        for (rule, message, reason), hazards in groups.items()
    ]


def _first_places(hazards: Iterable[Hazard], most: int) -> str:
    places = list(dict.fromkeys(map(hazard_place, hazards)))
    return ", ".join(places[:most]) + (f" and {len(places) - most:,} more" if len(places) > most else "")
