"""Choose, by trying them, the helper calls that bring the bench nearer to its goal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mrverify.infer.pairing import Pairing
from mrverify.infer.script.calls import File, Printer, ScriptCall, parts
from mrverify.infer.script.proposals import Proposal, Stage
from mrverify.infer.script.trial import TrialCheckout
from mrverify.vcs import Snapshot, changed_paths

_MOST_PASSES = 8
_MANY = 3  # files to leave, past which leaving all is worth a try
_TAKE_LEAVE = {f"project.{name}" for name in ("rename", "move", "split", "move_module", "method_to_function")}
_TAKE_LEAVE |= {f"project.{name}" for name in ("inline", "move_method", "change_signature")}


class _Outcome(NamedTuple):
    calls: Sequence[ScriptCall]
    tree: Snapshot


class CallChooser:
    def __init__(self, bench: TrialCheckout, pair: Pairing) -> None:
        self._bench, self._pair = bench, pair

    def take(self, stages: Sequence[Stage]) -> list[ScriptCall]:
        """Each pass pairs the files afresh, so it speaks of them as they are, and retries what had to wait."""
        calls: list[ScriptCall] = []
        for stage in stages:
            for _ in range(_MOST_PASSES):
                taken = self.take_each(stage(self._pair(self._bench.tree, self._bench.goal)))
                calls += taken
                if not taken:
                    break
        return calls

    def take_each(self, proposals: Iterable[Proposal]) -> list[ScriptCall]:
        return [call for proposal in list(proposals) for call in self._take(proposal)]

    def _take(self, proposal: Proposal) -> list[ScriptCall]:
        bench = self._bench
        outcomes = [outcome for calls in proposal.variants for outcome in self._outcomes(calls)]
        best = min(outcomes, key=self._length if proposal.must_shorten else self._cost, default=None)
        if best and best.tree.entries != bench.tree.entries:
            if (
                self._length(best) < bench.gap(bench.tree)
                if proposal.must_shorten
                else bench.distance(best.tree) <= bench.distance(bench.tree) + proposal.slack
            ):
                bench.go_to(best.tree)
                return list(best.calls)
        return [call for piece in proposal.pieces for call in self._take(piece)]

    def _outcomes(self, calls: Sequence[ScriptCall]) -> Iterator[_Outcome]:
        """Of the calls as they are, and with the arguments that the first result shows them to need."""
        made, call = self._bench.try_out(calls), calls[0]
        if made is None:
            if "unsure" in self._bench.refusal and "unsure" not in call.options and call.function in _TAKE_LEAVE:
                for answer in ("change", "leave"):
                    yield from self._outcomes([call.using(unsure=answer)])
            return
        yield _Outcome(calls, made)
        if call.function in _TAKE_LEAVE and "leave" not in call.options and (leave := self._to_leave(call, made)):
            yield from self._outcomes([call.using(leave=leave)])
            if len(leave) > _MANY:
                yield from self._outcomes([call.using(leave="*")])

    def _to_leave(self, call: ScriptCall, made: Snapshot) -> list[File]:
        """The files that the call changed, though they were already as the goal has them."""
        tree, goal = self._bench.tree, self._bench.goal
        named = {value for value in parts(call) if isinstance(value, File)}
        others = [path for path in changed_paths(tree, made) if path in tree.entries and path not in named]
        return [File(path) for path in others if tree.entries[path] == goal.entries.get(path)]

    def _cost(self, outcome: _Outcome) -> int:
        """A word that is still wrong takes an edit to mend, which is longer than an argument."""
        return 4 * self._bench.distance(outcome.tree) + sum(1 for call in outcome.calls for _ in parts(call))

    def _length(self, outcome: _Outcome) -> int:
        """A call counts half, as it says more than an exact edit of its length, and outlasts a rebase better."""
        return self._bench.gap(outcome.tree) + sum(len(Printer({}).statement(call)) for call in outcome.calls) // 2
