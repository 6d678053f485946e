"""Set aside the findings that the settings or a commit trailer accept."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

from mrverify.errors import MrverifyError
from mrverify.results import Hazard, Waiver

_TRAILER = re.compile(
    r"""^mechanical-accept[ \t]*:[ \t]*(?P<rule>[\w-]+)[ \t]+(?P<path>"[^"\n]+"|\S+?)(?::(?P<line>\d{1,9}))?[ \t]+"""
    r"(?:\(and (?P<more>\d{1,9}) more\)[ \t]+|(?!\(and \d+ more\)))(?P<reason>\S.*(?:\n[ \t]+\S.*)*)",
    re.IGNORECASE | re.MULTILINE,
)


def require_known(ignored: Collection[str]) -> None:
    if not ignored:
        return
    from mrverify.check.obligations.table import RULES  # They are slow to import, so `check` does that late.

    rules = [rule.id for rule in RULES]
    for rule in ignored:
        if rule.lower() not in rules:
            nearest = difflib.get_close_matches(rule.lower(), rules, n=1, cutoff=0)[0]
            raise MrverifyError(f"the setting 'ignore' names no rule {rule!r}; the nearest one is {nearest!r}")


def waive(
    hazards: Iterable[Hazard], ignored: Iterable[str], messages: Iterable[str]
) -> tuple[list[Hazard], list[Waiver]]:
    """Return the hazards that stay, and those that the settings or a trailer set aside."""
    hazards, ignored = list(hazards), {rule.lower() for rule in ignored}
    reasons = {hazard: "the settings turn this rule off" for hazard in hazards if hazard.rule in ignored}
    for message in messages:
        for trailer in _TRAILER.finditer(message.replace("\r\n", "\n")):
            suspects = [each for each in hazards if each.severity == "suspect" and each not in reasons]
            reasons |= dict.fromkeys(_accepted(trailer, suspects), " ".join(trailer["reason"].split()))
    kept = [hazard for hazard in hazards if hazard not in reasons]
    return kept, [Waiver(hazard, reasons[hazard]) for hazard in hazards if hazard in reasons]


def _accepted(trailer: re.Match[str], suspects: Sequence[Hazard]) -> list[Hazard]:
    """Return the first suspect of the trailer's rule in its file and, if it gives one, on its line.

    With `(and N more)`, return all the places of a cause, provided that it has just so many. A cause that has spread
    since it was reviewed is then not accepted.
    """
    path = trailer["path"].strip('"').removeprefix("./")
    suspects = [each for each in suspects if each.rule == trailer["rule"].lower()]
    named = [each for each in suspects if each.path == path and int(trailer["line"] or each.line) == each.line]
    if not trailer["more"]:
        return named[:1]
    causes = ([each for each in suspects if each.message == first.message] for first in named)
    return next((cause for cause in causes if len(cause) == int(trailer["more"]) + 1), [])
