"""Account for every changed line, and report what the change broke."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from mrverify import collector
from mrverify.check.change import Change
from mrverify.results import CheckResult
from mrverify.settings import Settings, load_settings
from mrverify.vcs import Repository, Snapshot, changed_paths

BYTES_FOR_INDEXING = 500_000  # A smaller change is compared before an index of the tree would be ready.
_INDEXED_PER_BYTE_COMPARED = 40


def check(
    repo: Repository, base: str, target: str, settings: Settings | None = None, messages: Sequence[str] | None = None
) -> CheckResult:
    """Compare two commits or trees, given by their full ids.

    `settings` default to the base's. `messages` are searched for waivers, and default to those of `base..target`.
    """
    # The merge strategy imports a part of this package for each commit, and seldom needs the rules or the ledger.
    from mrverify.check.obligations.context import Context
    from mrverify.check.obligations.needles import likely_needles
    from mrverify.check.waivers import require_known, waive

    settings = settings or load_settings(repo.snapshot(base))
    require_known(settings.ignore)
    with collector.paused(), _indexing(repo.snapshot(base), repo.snapshot(target)):
        change = Change(repo.snapshot(base), repo.snapshot(target), settings, skims=True, hurries=True)
        if change.is_spoiled:
            change = Change(repo.snapshot(base), repo.snapshot(target), settings, skims=True)
        context = Context(change)
        moved = context.moved
        with context.search.preparing(likely_needles(context)):  # These imports take about as long as the search.
            from mrverify.check import account
            from mrverify.check.ledger.labels import Ledger
            from mrverify.check.obligations.table import discharging
        with discharging(context) as outcome:
            ledger = Ledger(change, moved)
            # What needs no finding is worked out while the rules still run on other cores.
            edited = {each.target.path for each in ledger.residue if each.target}
            moves, renames = tuple(account.moves(change, moved, edited)), tuple(dict.fromkeys(account.renames(change)))
            prose, assumptions = tuple(ledger.prose()), tuple(account.assumptions(change, moved))
            found, answers = outcome()
        if messages is None and any(hazard.severity == "suspect" for hazard in found):
            messages = repo.messages(base, target)
        hazards, waivers = waive(found, settings.ignore, messages or ())
        return CheckResult(
            base,
            target,
            ledger.totals(),
            tuple(ledger.residue),
            tuple(hazards),
            tuple(waivers),
            moves,
            renames,
            prose,
            assumptions,
            tuple(
                account.reported(change, step, answers[step] == "holds")
                for step in context.steps
                if account.is_listed(change, step)
            ),
        )


def _indexing(base: Snapshot, target: Snapshot) -> AbstractContextManager[None]:
    """Index the target on another core, where that takes no longer than the comparison that it runs beside."""
    paths = [path for path in changed_paths(base, target) if path.endswith(".py")]
    target.preload(paths, base)
    size = sum(len(target.read(path)) for path in paths if path in target.entries and target.entries[path].is_file)
    return target.indexing(size * _INDEXED_PER_BYTE_COMPARED) if size > BYTES_FOR_INDEXING else nullcontext()
