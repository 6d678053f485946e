"""Write the transform script for a change, and prove it by a replay."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mrverify.check.match.files import stem
from mrverify.errors import MrverifyError
from mrverify.infer.pairing import pairing
from mrverify.infer.script import proposals, reshapings
from mrverify.infer.script.calls import ScriptCall, parts
from mrverify.infer.script.choose import CallChooser
from mrverify.infer.script.files import close_the_gap
from mrverify.infer.script.render import ScriptSection, render
from mrverify.infer.script.trial import TrialCheckout
from mrverify.infer.untangle import commits
from mrverify.infer.untangle.branch import require_change
from mrverify.infer.untangle.search import MechanicalSearch
from mrverify.replay import Options, Script, replay
from mrverify.replay.request import MAX_SCRIPT_BYTES
from mrverify.replay.scratch import open_scratch
from mrverify.settings import load_settings
from mrverify.vcs import Repository

# A name that was taken in its old file may be free in its new one, and a new helper has the names of its caller's
# variables, so renames get a second turn.
_STAGES: tuple[proposals.Stage, ...] = (
    *(proposals.renames, proposals.conversions, proposals.packages, proposals.modules, proposals.moves),
    *(proposals.other_files, reshapings.pull_ups, reshapings.method_moves, proposals.blocks),
    *(reshapings.inlinings, reshapings.extractions, proposals.renames, reshapings.signatures, proposals.orders),
)
_STRUCTURE = "Refactors"
_TIDYING = "Exact edits that `check` accounts for"
_LOGIC = "LOGIC EDITS: up to here the change leaves no residue. What follows needs a review."


@dataclass(frozen=True)
class Inferred:
    text: str
    # The number of calls in each section.
    structure: int
    tidying: int
    logic: int


def infer(repo: Repository, base: str, target: str, on_step: Callable[[str], None]) -> Inferred:
    require_change(repo.snapshot(base), repo.snapshot(target))
    sections = _sections(repo, base, target, on_step)
    subject = commits.originals(repo, base, target)[0].message.strip().partition("\n")[0]
    text = render(subject, base, target, sections)
    if len(source := text.encode()) > MAX_SCRIPT_BYTES:
        raise MrverifyError(
            f"the script would be over {MAX_SCRIPT_BYTES >> 20} MiB, the limit; commit the large files separately"
        )
    result = replay(
        repo, Script("the inferred script", source), base, target, Options(formatter="none", on_step=on_step)
    )
    if not result.passed:
        first = result.differences[0]
        raise MrverifyError(
            f"no script was found that reproduces {first.path} ({first.summary}); put that file in a commit of its own"
        )
    return Inferred(text, *(len(section.calls) for section in sections))


def _sections(repo: Repository, base: str, target: str, on_step: Callable[[str], None]) -> list[ScriptSection]:
    """The script first reaches the mechanical part, so that no logic edit can stand under another title."""
    settings = load_settings(repo.snapshot(base))
    with repo.overlay() as trial, open_scratch(trial, None) as scratch, pairing(settings) as pair:
        on_step("Looking for the mechanical part")
        middle = MechanicalSearch(trial, trial.snapshot(base), trial.snapshot(target), pair).run()
        on_step("Trying helpers")
        scratch.check_out(base)
        bench = TrialCheckout(scratch)
        steps = CallChooser(bench, pair)
        bench.aim_at(middle.id)
        structure = steps.take(_STAGES)
        tidying = steps.take([proposals.comments]) + close_the_gap(bench, set(_emptied(structure)))
        bench.aim_at(target)
        logic = steps.take(_STAGES)
        logic += close_the_gap(bench, set(_emptied(logic)))
    return [ScriptSection(_STRUCTURE, structure), ScriptSection(_TIDYING, tidying), ScriptSection(_LOGIC, logic)]


def _emptied(calls: Sequence[ScriptCall]) -> Iterator[str]:
    for call in calls:
        if any(value is ... for value in parts(call)):
            path = str(call.args[0])
            yield f"{stem(path)}/__init__.py" if call.function == "project.split" else path
