"""The obligations of each kind of step, and the function that discharges them."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Literal

from mrverify import progress
from mrverify.check import steps
from mrverify.check.obligations.calls import CALLS
from mrverify.check.obligations.collected import COLLECTED
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.identity import IDENTITY
from mrverify.check.obligations.loads import LOADS
from mrverify.check.obligations.members import MEMBERS
from mrverify.check.obligations.names import NAMES
from mrverify.check.obligations.order import ORDER
from mrverify.check.obligations.rule import Obligation, Rule
from mrverify.check.obligations.same_code import SAME_CODE
from mrverify.check.obligations.seen import SEEN
from mrverify.check.obligations.shipped import SHIPPED
from mrverify.check.obligations.surroundings import SURROUNDINGS
from mrverify.check.obligations.unobserved import UNOBSERVED
from mrverify.forking import forked
from mrverify.results import Hazard

Answer = Literal["holds", "fails", "unknown"]
Outcome = tuple[list[Hazard], dict[steps.Step, Answer]]

_ALWAYS = (SAME_CODE, NAMES, SHIPPED, COLLECTED, SEEN)
_MOVED = (*_ALWAYS, LOADS, ORDER, IDENTITY, SURROUNDINGS, UNOBSERVED)

OBLIGATIONS: Mapping[type[steps.Step], tuple[Obligation, ...]] = {
    steps.Edit: (*_ALWAYS, MEMBERS, CALLS, IDENTITY, UNOBSERVED),
    steps.Reformat: (*_ALWAYS, IDENTITY, SURROUNDINGS),
    steps.Respell: (*_MOVED, MEMBERS, CALLS),
    steps.MoveFile: _MOVED,
    steps.MoveUnit: (*_MOVED, MEMBERS),
    steps.PullUp: (*_MOVED, MEMBERS),
    steps.PushDown: (*_MOVED, MEMBERS),
    steps.Rebase: (*_MOVED, MEMBERS),
    steps.Reorder: (*_ALWAYS, LOADS, ORDER, UNOBSERVED),
    steps.RenameDefinition: (*_ALWAYS, IDENTITY, MEMBERS, SURROUNDINGS, UNOBSERVED),
    steps.RenameAttribute: (*_ALWAYS, MEMBERS, UNOBSERVED),
    steps.RenameVariable: (*_ALWAYS, CALLS, MEMBERS, UNOBSERVED),
    steps.Reimport: _MOVED,
    steps.Copy: (*_ALWAYS, LOADS, ORDER, IDENTITY, SURROUNDINGS),
    steps.Alias: (*_ALWAYS, ORDER, IDENTITY, MEMBERS, UNOBSERVED),
    steps.Forward: (*_MOVED, MEMBERS, CALLS),
    steps.Extract: (*_MOVED, MEMBERS, CALLS),
    steps.Inline: (*_MOVED, MEMBERS, CALLS),
    steps.Restructure: (*_MOVED, MEMBERS, CALLS),
    steps.ChangeSignature: (*_MOVED, MEMBERS, CALLS),
    steps.Retype: _MOVED,
    steps.Deprecate: _MOVED,
    steps.Convert: (*_MOVED, MEMBERS, CALLS),
}
RULES = tuple(dict.fromkeys(rule for row in OBLIGATIONS.values() for each in row for rule in each))
_GRAVEST_FIRST = ("breaks", "suspect", "note")
# The rules of a lane need few of the analyses that the other rules do.
_LANES = (
    {"import-cycle", "import-effect", "import-timing", "effect-order"},
    {"stale-string", "stale-doc", "logger-name", "definition-order"},
)
BYTES_FOR_MORE_CORES = 500_000  # With less to read, a fork costs about as much as it saves.
_BYTES_FOR_A_CORE_EACH = 4_000_000  # With less, the lanes share one.


@contextmanager
def discharging(context: Context) -> Iterator[Callable[[], Outcome]]:
    """Run the rules, some of them on other cores if there is much to read, and give a function that waits for those."""
    owing: defaultdict[Obligation, list[steps.Step]] = defaultdict(list)
    for step in context.steps:
        for obligation in OBLIGATIONS[type(step)]:
            owing[obligation].append(step)
    rules = [rule for obligation in owing for rule in obligation]
    lanes = _lanes(context)
    with ExitStack() as stack:
        shares = ([rule for rule in rules if rule.id in lane] for lane in lanes)
        waits = [stack.enter_context(forked(partial(_run, context, share))) for share in shares if share]
        found = _run(context, [rule for rule in rules if not any(rule.id in lane for lane in lanes)])
        yield lambda: _outcome(context, owing, ChainMap(found, *(wait() for wait in waits)))


def _lanes(context: Context) -> Sequence[set[str]]:
    """A second fork pays only for new code. To go through what was read already, it must first copy that."""
    snapshot, changed = context.target.snapshot, context.target.modules
    unread = {path: len(snapshot.read(path)) for path in context.search.found if path not in changed}
    if sum(size for path, size in unread.items() if path.endswith(".py")) > _BYTES_FOR_A_CORE_EACH:
        return _LANES
    size = sum(unread.values()) + sum(len(module.source.data) for module in changed.values())
    return [set[str]().union(*_LANES)] if size > BYTES_FOR_MORE_CORES else []


def _run(context: Context, rules: Sequence[Rule]) -> dict[str, set[Hazard]]:
    found = {}
    for done, rule in enumerate(rules):
        progress.advance("checking obligations", done, len(rules))
        found[rule.id] = {
            Hazard(rule.id, severity, at.path, max(at.line, 1), message, mend)
            for severity, at, message, mend in rule.find(context)
            if not context.search.is_vendored(at.path)
        }
    return found


def _outcome(
    context: Context, owing: Mapping[Obligation, list[steps.Step]], by_rule: Mapping[str, set[Hazard]]
) -> Outcome:
    """Return the hazards of a change, the gravest first and those with one cause together, and each step's answer."""
    answers: dict[steps.Step, Answer] = dict.fromkeys(context.steps, "holds")
    hazards: set[Hazard] = set()
    for obligation, debtors in owing.items():
        found = {hazard for rule in obligation for hazard in by_rule[rule.id]}
        hazards |= found
        for step in _concerned(debtors, {each.path for each in found if each.severity == "suspect"}):
            answers[step] = "unknown" if answers[step] == "holds" else answers[step]
        for step in _concerned(debtors, {each.path for each in found if each.severity == "breaks"}):
            answers[step] = "fails"
    return sorted(hazards, key=_rank), answers


def _concerned(debtors: Sequence[steps.Step], paths: set[str]) -> Sequence[steps.Step]:
    """Return the steps in these files. A finding in a file where no step lies may concern any of them."""
    touched = {step: {lines.path for lines in (*step.base, *step.target)} for step in debtors if paths}
    if not paths.issubset(path for each in touched.values() for path in each):
        return debtors
    return [step for step, each in touched.items() if not paths.isdisjoint(each)]


def _rank(hazard: Hazard) -> tuple[int, str, str, str, int, str]:
    return _GRAVEST_FIRST.index(hazard.severity), hazard.rule, hazard.message, hazard.path, hazard.line, hazard.mend
