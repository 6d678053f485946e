"""Write the transform script for a change, and prove it by a replay."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mrverify.check.match.files import stem
from mrverify.errors import MrverifyError
from mrverify.infer.pairing import Pairing, pairing
from mrverify.infer.script import proposals, reshapings
from mrverify.infer.script.calls import ScriptCall, parts
from mrverify.infer.script.choose import CallChooser
from mrverify.infer.script.files import close_the_gap
from mrverify.infer.script.large_moves import large_moves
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
# variables, so renames get a second turn. A method that changes class renames its parameters, so it is tried first.
_STAGES: tuple[proposals.Stage, ...] = (
    reshapings.method_moves,
    *(proposals.renames, proposals.conversions, proposals.packages, proposals.modules, proposals.moves),
    *(proposals.other_files, reshapings.pull_ups, reshapings.method_moves, proposals.blocks),
    *(reshapings.inlinings, reshapings.extractions, proposals.renames, reshapings.signatures, proposals.orders),
)
_STRUCTURE = "Refactors"
_TIDYING = "Exact edits that `check` accounts for"
_LOGIC = "LOGIC EDITS: up to here the change leaves no residue. What follows needs a review."
_LOGIC_AFTER_MOVES = "LOGIC EDITS: from the moved modules to here there is no residue. What follows needs a review."


@dataclass(frozen=True)
class Inferred:
    text: str
    # The number of calls in each section.
    structure: int
    tidying: int
    logic: int


def infer(repo: Repository, base: str, target: str, on_step: Callable[[str], None]) -> Inferred:
    require_change(repo.snapshot(base), repo.snapshot(target))
    subject = commits.originals(repo, base, target)[0].message.strip().partition("\n")[0]
    with repo.overlay() as trial, open_scratch(trial, None) as scratch:
        scratch.check_out(base)
        bench = TrialCheckout(scratch)
        with pairing(load_settings(repo.snapshot(base))) as pair:
            sections = _sections(scratch.repo, bench, pair, target, on_step)
            text = render(subject, base, target, sections)
            if len(source := text.encode()) > MAX_SCRIPT_BYTES:
                raise MrverifyError(
                    f"the script would be over {MAX_SCRIPT_BYTES >> 20} MiB, the limit; "
                    "commit the large files separately"
                )
            on_step("Replaying the script")
            is_proved = bench.reaches_goal(text)
    if not is_proved:
        options = Options(formatter="none", on_step=on_step)
        if not (result := replay(repo, Script("the inferred script", source), base, target, options)).passed:
            first = result.differences[0]
            raise MrverifyError(
                f"no script was found that reproduces {first.path} ({first.summary}); "
                "put that file in a commit of its own"
            )
    return Inferred(text, *(len(section.calls) for section in sections))


def _sections(
    repo: Repository, bench: TrialCheckout, pair: Pairing, target: str, on_step: Callable[[str], None]
) -> list[ScriptSection]:
    """The script first reaches the mechanical part, so that no logic edit can stand under another title."""
    steps = CallChooser(bench, pair)
    on_step("Looking for the mechanical part")
    bench.aim_at(target)
    moves = steps.take_each(large_moves(bench.tree, bench.goal))
    middle = MechanicalSearch(repo, bench.tree, bench.goal, pair).run()
    on_step("Trying helpers")
    bench.goal = middle
    structure = moves + steps.take(_STAGES)
    tidying = steps.take([proposals.comments]) + close_the_gap(bench, set(_emptied(structure)))
    bench.aim_at(target)
    logic = steps.take(_STAGES)
    logic += close_the_gap(bench, set(_emptied(logic)))
    title = _LOGIC_AFTER_MOVES if moves else _LOGIC
    return [ScriptSection(_STRUCTURE, structure), ScriptSection(_TIDYING, tidying), ScriptSection(title, logic)]


def _emptied(calls: Sequence[ScriptCall]) -> Iterator[str]:
    for call in calls:
        if any(value is ... for value in parts(call)):
            path = str(call.args[0])
            yield f"{stem(path)}/__init__.py" if call.function == "project.split" else path
