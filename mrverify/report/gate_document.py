"""A gate's result in words."""

from __future__ import annotations

from mrverify.gate.result import GateResult, Outcome
from mrverify.report import wording
from mrverify.report.document import Document, Remark, Section, replay_remarks


def gate_document(result: GateResult) -> Document:
    remarks = tuple(Remark("error" if result.strict else "warning", text) for text in result.warnings)
    sections = tuple(map(_section, result.outcomes))
    revisions = wording.revisions(result.base, result.head)
    return Document("gate", result.verdict, _headline(result), revisions, sections, remarks)


def _headline(result: GateResult) -> str:
    claims = len(result.having("pass", "fail", "error"))
    parts = [
        f"{len(found)} of {wording.count(claims, 'claim')} {word}"
        for found, word in (
            (result.having("fail"), "failed"),
            (result.having("error"), "could not be decided"),
            (result.having("pass"), "verified"),
        )
        if found
    ] or ["nothing claims to be mechanical, so nothing was verified"]
    if warnings := len(result.warnings) + sum(len(outcome.warnings) for outcome in result.outcomes):
        parts.append(wording.count(warnings, "warning"))
    if unclaimed := result.having("unclaimed"):
        parts.append(f"{wording.count(len(unclaimed), 'commit')} left to read")
    shard = f" (shard {result.shard[0]} of {result.shard[1]})" if result.shard[1] > 1 else ""
    return ", ".join(parts) + shard


def _section(outcome: Outcome) -> Section:
    commit, claim = outcome.commit, outcome.claim
    remarks = [
        *(Remark("error", text) for text in (*outcome.failures, *outcome.errors)),
        *(Remark("warning", text) for text in outcome.warnings),
        *(Remark("note", text) for text in (*_advice(outcome), *outcome.notes)),
        *(replay_remarks(outcome.replay) if outcome.replay else ()),
    ]
    if claim and outcome.findings and outcome.findings.waivers:
        remarks.append(Remark("note", f"{wording.count(len(outcome.findings.waivers), 'hazard')} waived"))
    if outcome.sha256:
        remarks.append(Remark("note", f"script SHA-256: {outcome.sha256}"))
    return Section(
        outcome.findings,
        tuple(remarks),
        outcome.replay.differences if outcome.replay else (),
        outcome.status,
        commit.id[:9] if commit else "description",
        commit.subject if commit else claim.source if claim else "",
        _summary(outcome),
        "error" if claim and claim.kind == "check" else "warning",
    )


def _advice(outcome: Outcome) -> list[str]:
    commit, claim, findings = outcome.commit, outcome.claim, outcome.findings
    if commit and len(commit.parents) == 1 and claim and claim.kind == "check" and findings and findings.residue:
        revisions = f"{commit.parents[0][:9]} {commit.id[:9]}"
        return [f"to split it, run: mrverify untangle {revisions} --branch untangled"]
    if any("--formatter" in text for text in (*outcome.errors, *(outcome.replay.hints if outcome.replay else ()))):
        return ["the gate has no --formatter option: set `formatter` in the base's settings instead"]
    return []


def _summary(outcome: Outcome) -> str:
    findings = outcome.findings
    if outcome.covered_by:
        return f"covered by the description's script, {outcome.covered_by}"
    if outcome.claim and not outcome.commit:
        return f"covers {wording.count(len(outcome.covers), 'commit')}"
    if outcome.claim:
        return f"claimed by {outcome.claim.source}"
    if not findings:
        return "no claim"
    text = f"no claim; {findings.residue_lines:,} of {wording.count(findings.changed_lines, 'changed line')} to read"
    return ", ".join([text, *wording.alarms(findings)])
