"""Decide one claim."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mrverify.check import check
from mrverify.errors import MrverifyError
from mrverify.gate.history import starting_point
from mrverify.gate.result import Claim, Commit, Outcome
from mrverify.gate.scripts import BadClaim, load_script, replay_options, script_path, tree_without_script, with_siblings
from mrverify.replay import Script, replay
from mrverify.results import CheckResult, Hazard
from mrverify.settings import Settings
from mrverify.vcs import Repository


@dataclass(frozen=True)
class Context:
    """What every claim of one request is judged by."""

    repo: Repository
    head: str
    settings: Settings  # the base's
    scripts_off: str = ""  # why, if scripts may not run
    strict: bool = False

    def script(self, claim: Claim, home: str) -> Script:
        if self.scripts_off:
            raise MrverifyError(f"the script was not run: {self.scripts_off}")
        return load_script(claim, self.repo.snapshot(home), self.settings)


@dataclass(frozen=True)
class Span:
    """The change that a claim is about."""

    base: str
    target: str
    home: str  # the commit that holds the script
    messages: Sequence[str]


def verify_commit(context: Context, commit: Commit, claim: Claim | None) -> Outcome:
    outcome = Outcome(commit, claim)
    if claim and claim.kind == "malformed":
        return malformed(outcome, claim)
    try:
        with context.repo.overlay() as overlay:
            base, conflicts = starting_point(overlay, commit)
            span = Span(base, commit.id, commit.id, [commit.message])
            if len(commit.parents) > 1:
                outcome = _as_merge(outcome, conflicts)
            if claim:
                return verify_span(replace(context, repo=overlay), outcome, claim, span)
            return replace(outcome, findings=check(overlay, base, commit.id, context.settings, span.messages))
    except MrverifyError as error:
        if claim:
            return with_error(outcome, error)
        return replace(outcome, notes=(*outcome.notes, f"read all of it, since it could not be checked: {error}"))


def _as_merge(outcome: Outcome, conflicts: list[str]) -> Outcome:
    if not conflicts:
        return replace(outcome, notes=("a merge, judged by what it adds to a clean merge",))
    text = f"this merge settles conflicts by hand in {', '.join(conflicts)}"
    if outcome.claim and outcome.claim.kind == "check":
        return replace(outcome, failures=(f"{text}; rebase instead",))
    return replace(outcome, notes=(text,))


def malformed(outcome: Outcome, claim: Claim) -> Outcome:
    return replace(outcome, failures=(f"malformed claim: {claim.detail}",))


def with_error(outcome: Outcome, error: MrverifyError) -> Outcome:
    if isinstance(error, BadClaim):
        return replace(outcome, failures=(*outcome.failures, str(error)))
    return replace(outcome, errors=(*outcome.errors, str(error)))


def fingerprinted(outcome: Outcome, script: Script) -> Outcome:
    return replace(outcome, sha256=hashlib.sha256(script.source).hexdigest())


def verify_span(context: Context, outcome: Outcome, claim: Claim, span: Span, script: Script | None = None) -> Outcome:
    """Replay the script if there is one, and check in any case. The context's repository must be an overlay."""
    path = script_path(claim)
    if claim.kind != "check":
        try:
            script = script or context.script(claim, span.home)
            outcome = fingerprinted(outcome, script)
            outcome = _replayed(context, outcome, script, path, span)
        except MrverifyError as error:
            outcome = with_error(outcome, error)
    try:
        target = tree_without_script(context.repo, span.base, span.target, path)
        findings = check(context.repo, span.base, target, context.settings, span.messages)
        outcome = replace(outcome, findings=replace(findings, target=span.target))
        return _judged(context, outcome, claim, findings, _lasting(context, span, findings))
    except MrverifyError as error:
        return with_error(outcome, error)


def _replayed(context: Context, outcome: Outcome, script: Script, path: str | None, span: Span) -> Outcome:
    home, base, target = map(context.repo.snapshot, (span.home, span.base, span.target))
    options = replay_options(context.settings, os.environ, path)
    result = replay(context.repo, with_siblings(script, path, home, base, target), span.base, span.target, options)
    failures = [] if result.passed else ["the script does not reproduce the change"]
    if path in base.entries and any(difference.path == path for difference in result.differences):
        failures.append(f"{path} may be added with the change but not edited; edit it in a commit before")
    return replace(outcome, replay=result, failures=(*outcome.failures, *failures))


def _lasting(context: Context, span: Span, findings: CheckResult) -> bool:
    """Whether the request's head still has something that this change broke."""
    broken = {(hazard.rule, hazard.path) for hazard in _breaks(findings)}
    if not broken or span.target == context.head:
        return bool(broken)
    overall = check(context.repo, span.base, context.head, context.settings, [])
    if any((hazard.rule, hazard.path) in broken for hazard in overall.hazards if hazard.severity != "note"):
        return True
    # A later commit may have moved the fault. So whatever is broken counts, unless a later commit is shown to cause it.
    if not (elsewhere := _breaks(overall)):
        return False
    later = check(context.repo, span.target, context.head, context.settings, [])
    theirs = {(hazard.rule, hazard.path, hazard.line) for hazard in _breaks(later)}
    return any((hazard.rule, hazard.path, hazard.line) not in theirs for hazard in elsewhere)


def _breaks(findings: CheckResult) -> list[Hazard]:
    return [hazard for hazard in findings.hazards if hazard.severity == "breaks"]


def _judged(context: Context, outcome: Outcome, claim: Claim, findings: CheckResult, lasting: bool) -> Outcome:
    failures, warnings = list(outcome.failures), []
    if findings.residue and claim.kind == "check":
        failures.append("it holds edits that are not mechanical; give them a commit of their own")
    elif findings.residue:
        warnings.append("not every line is a move or a rename: read the script, or the residue")
    if lasting:
        failures.append("it breaks something that the request's head does not mend")
    elif _breaks(findings):
        warnings.append("it breaks something that a later commit mends")
    if any(hazard.severity == "suspect" for hazard in findings.hazards):
        warnings.append("it has a suspect hazard: mend it, or accept it with a Mechanical-Accept trailer")
    if context.strict:
        return replace(outcome, failures=(*failures, *(f"{warning} (--strict)" for warning in warnings)))
    return replace(outcome, failures=tuple(failures), warnings=tuple(warnings))
