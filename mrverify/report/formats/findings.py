"""A document as a flat list of findings, for the formats that pin each one to a line."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from mrverify.escaping import printable
from mrverify.report import wording
from mrverify.report.causes import causes
from mrverify.report.document import Document, Level, Section
from mrverify.results import Residue, Severity

_LEVELS: dict[Severity, Level] = {"breaks": "error", "suspect": "warning", "note": "note"}
_ORDER = ("error", "warning", "note")


class Finding(NamedTuple):
    rule: str
    level: Level
    path: str
    start: int  # in the target; 0 for the file as a whole
    end: int
    message: str
    essence: str  # what stays the same when lines shift or commits are rebased


def findings(document: Document) -> list[Finding]:
    """The gravest first. A commit that claims nothing has none."""
    found = []
    for section in document.sections:
        for finding in _of_section(section) if section.claimed else ():
            level = "warning" if section.status == "pass" and finding.level == "error" else finding.level
            message = finding.message + (f" (in {section.name})" if section.name else "")
            found.append(finding._replace(level=level, message=printable(message)))
    return sorted(found, key=lambda finding: _ORDER.index(finding.level))


def _of_section(section: Section) -> Iterator[Finding]:
    for item in section.differences:
        message = f"The script does not reproduce this file: {item.summary}"
        yield Finding("mismatch", "error", item.path, item.line, item.line, message, item.kind)
    if not section.findings:
        return
    # A code host shows only the first few, so each cause gets a place before any gets a second.
    ranks = zip_longest(*(cause.hazards for cause in causes(section.findings.hazards)))
    for hazard in (hazard for rank in ranks for hazard in rank if hazard):
        message = hazard.message.rstrip(".") + "." + (f" Mend: {hazard.mend}" if hazard.mend else "")
        level = _LEVELS[hazard.severity]
        yield Finding(hazard.rule, level, hazard.path, hazard.line, hazard.line, message, hazard.message)
    for residue in section.findings.residue:
        yield _of_residue(residue, section.residue_level)


def _of_residue(residue: Residue, level: Level) -> Finding:
    sides = [side for side in (residue.target, residue.base) if side]
    origin = f" (from {wording.place(sides[1])})" if sides[1:] and sides[0].path != sides[1].path else ""
    message = f"Not mechanical: {residue.reason}{origin}"
    start, end = sides[0].start, sides[0].end
    if not residue.target:  # the base's numbers would point at other lines
        message, start, end = f"Not mechanical: {residue.reason} ({wording.place(sides[0])} in the base)", 0, 0
    essence = "\n".join(text.strip() for side in sides for text in side.lines)
    return Finding("residue", level, sides[0].path, start, end, message, essence)


def fingerprints(found: Sequence[Finding]) -> list[str]:
    """One for each, all different: a code host shows findings with equal fingerprints as one."""
    seen: Counter[str] = Counter()
    prints = []
    for finding in found:
        key = ascii((finding.rule, finding.path, finding.essence))
        seen[key] += 1
        prints.append(f"{hashlib.sha256(key.encode()).hexdigest()[:32]}:{seen[key]}")
    return prints


def unplaced(document: Document) -> list[tuple[Level, str]]:
    """The errors and warnings that belong to no file."""
    remarks = [("", remark) for remark in document.remarks]
    for section in document.sections:
        remarks += [(f"{section.name}: " if section.name else "", remark) for remark in section.remarks]
    return [(remark.level, prefix + remark.text) for prefix, remark in remarks if remark.level != "note"]
