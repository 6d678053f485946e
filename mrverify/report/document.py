"""One shape for the results of `check`, `run` and `gate`, from which the file formats are written."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from mrverify.errors import MrverifyError
from mrverify.report import wording
from mrverify.results import CheckResult

if TYPE_CHECKING:
    from mrverify.replay import Difference, ReplayResult, RunResult

Level = Literal["error", "warning", "note"]
MISMATCH_TITLE = "Mismatch (- the script's result, + the commit)"


class Remark(NamedTuple):
    level: Level
    text: str


class Section(NamedTuple):
    """One change: the whole of a `check` or `run`, or one commit of a `gate`."""

    findings: CheckResult | None = None
    remarks: tuple[Remark, ...] = ()
    differences: tuple[Difference, ...] = ()
    status: str = ""  # these four are a gate's
    name: str = ""  # a short commit id
    subject: str = ""
    summary: str = ""
    residue_level: Level = "warning"

    @property
    def claimed(self) -> bool:
        return self.status not in ("unclaimed", "covered")

    @property
    def needs_a_reader(self) -> bool:
        return any(remark.level != "note" for remark in self.remarks)


class Document(NamedTuple):
    command: str
    verdict: str
    headline: str
    revisions: str
    sections: tuple[Section, ...] = ()
    remarks: tuple[Remark, ...] = ()


def document(command: str, result: object) -> Document:
    if isinstance(result, CheckResult):
        revisions = wording.revisions(result.base, result.target)
        return Document(command, result.verdict, wording.headline(result), revisions, (Section(result),))
    from mrverify.gate.result import GateResult
    from mrverify.replay import RunResult

    if isinstance(result, RunResult):
        return _of_run(result)
    if isinstance(result, GateResult):
        from mrverify.report.gate_document import gate_document

        return gate_document(result)
    raise TypeError(f"no report for a {type(result).__name__}")


def error_document(command: str, error: BaseException) -> Document:
    message = str(error) if isinstance(error, MrverifyError) else "it stopped before a verdict; see what it printed"
    return Document(command, "error", "could not decide", "", remarks=(Remark("error", message),))


def _of_run(result: RunResult) -> Document:
    replay, findings = result.replay, result.findings
    headline = "transform reproduces the commit exactly" if replay.passed else "transform does not reproduce the commit"
    remarks = []
    if not findings:
        headline += "; it could not be checked"
        remarks.append(Remark("warning", f"check could not finish: {result.check_error}"))
    elif findings.verdict != "mechanical":
        headline += f"; check says {findings.verdict.upper()}: {wording.headline(findings)}"
    if replay.passed and result.exit_code:
        remarks.append(Remark("error", "--strict fails, since check does not say mechanical"))
    remarks += [Remark("note", f"script: {replay.script}"), *replay_remarks(replay)]
    section = Section(findings, tuple(remarks), replay.differences)
    return Document("run", replay.verdict, headline, wording.revisions(replay.base, replay.target), (section,))


def replay_remarks(replay: ReplayResult) -> list[Remark]:
    texts = [f"formatted with {run.name} {run.version}".strip() for run in replay.formatters]
    texts += [f"could not run the hook {hook}" for hook in replay.skipped_hooks]
    return [Remark("note", text) for text in (*texts, *replay.hints)]
