"""Set aside the findings that the settings or a commit trailer accept."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable

from mrverify.errors import MrverifyError
from mrverify.results import Hazard, Waiver

_TRAILER = re.compile(
    r"""^mechanical-accept[ \t]*:[ \t]*([\w-]+)[ \t]+("[^"\n]+"|\S+?)(?::(\d+))?[ \t]+(\S.*(?:\n[ \t]+\S.*)*)""",
    re.IGNORECASE | re.MULTILINE,
)


def require_known(ignored: Iterable[str], rules: Collection[str]) -> None:
    for rule in ignored:
        if rule.lower() not in rules:
            nearest = difflib.get_close_matches(rule.lower(), rules, n=1, cutoff=0)[0]
            raise MrverifyError(f"the setting 'ignore' names no rule {rule!r}; the nearest one is {nearest!r}")


def waive(
    hazards: Iterable[Hazard], ignored: Iterable[str], messages: Iterable[str]
) -> tuple[list[Hazard], list[Waiver]]:
    """A trailer accepts one `suspect`: the first of its rule, in its file and, if it gives one, on its line."""
    ignored = {rule.lower() for rule in ignored}
    trailers = [match for message in messages for match in _TRAILER.finditer(message.replace("\r\n", "\n"))]
    kept, waivers = [], []
    for hazard in hazards:
        trailer = next((each for each in trailers if _accepts(each, hazard)), None)
        if hazard.rule in ignored:
            waivers.append(Waiver(hazard, "the settings turn this rule off"))
        elif trailer:
            trailers.remove(trailer)
            waivers.append(Waiver(hazard, " ".join(trailer[4].split())))
        else:
            kept.append(hazard)
    return kept, waivers


def _accepts(trailer: re.Match[str], hazard: Hazard) -> bool:
    rule, path, line, _ = trailer.groups()
    is_there = path.strip('"').removeprefix("./") == hazard.path and int(line or hazard.line) == hazard.line
    return hazard.severity == "suspect" and rule.lower() == hazard.rule and is_there
