"""SARIF 2.1.0, as GitHub's code scanning accepts it."""

from __future__ import annotations

import json
import os
from typing import Any
from urllib.parse import quote

from mrverify import __version__
from mrverify.escaping import printable
from mrverify.report.account import every_step
from mrverify.report.document import Document
from mrverify.report.formats.findings import Finding, findings, fingerprints, unplaced

_MOST_RESULTS = 25_000
_OWN_RULES = {
    "residue": "A change that is not a move, a rename, an import, layout or prose.",
    "mismatch": "The script's result differs from the commit.",
}


def render(document: Document, full: bool = False) -> str:
    found = findings(document)[: None if full else _MOST_RESULTS]
    notifications = [{"level": level, "message": _message(printable(text))} for level, text in unplaced(document)]
    run = {
        "tool": {"driver": {"name": "mrverify", "version": __version__, "rules": _rules(found)}},
        "invocations": [
            {"executionSuccessful": document.verdict != "error", "toolExecutionNotifications": notifications}
        ],
        "results": [_result(*pair) for pair in zip(found, fingerprints(found), strict=True)],
        "properties": {"verdict": document.verdict, "steps": _steps(document)},
    }
    report = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(report, indent=2) + "\n"


def _steps(document: Document) -> list[str]:
    """Steps are no results, since code scanning would make an alert of each."""
    return [
        printable(f"{section.name}: {text}" if section.name else text)
        for section in document.sections
        if section.findings and section.claimed
        for text in every_step(section.findings.steps)
    ]


def _rules(found: list[Finding]) -> list[dict[str, Any]]:
    from mrverify.check.obligations.table import RULES

    summaries = {rule.id: rule.summary for rule in RULES} | _OWN_RULES
    rules = []
    for id in sorted({finding.rule for finding in found}):
        text = {"text": summaries.get(id, id)}
        rules.append({"id": id, "shortDescription": text, "fullDescription": text, "help": text})
    return rules


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, square brackets make a link."""
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]") if "](" in text else text}


def _result(finding: Finding, fingerprint: str) -> dict[str, Any]:
    region = {"startLine": finding.start or 1, "startColumn": 1, "endLine": finding.end or 1}
    location = {"artifactLocation": {"uri": quote(os.fsencode(finding.path))}, "region": region}
    return {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": _message(finding.message),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
