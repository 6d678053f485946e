"""Statements that act at import, such as registering decorators, run in another order."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import chain

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import Finding, Located
from mrverify.check.obligations.swaps import swaps
from mrverify.check.obligations.traces import Entry, Trace, traces
from mrverify.model.loading import Event


def find(context: Context) -> Iterator[Finding]:
    reported: set[frozenset[Hashable]] = set()
    entries = chain(traces(context).entries(), _class_bodies(context))
    by_place: dict[Located, Finding] = {}  # One import that moved may swap many statements, and has one mend.
    for finding in (each for entry in entries for each in swaps(context, entry, reported)):
        by_place.setdefault(finding.at, finding)
    yield from by_place.values()


def _class_bodies(context: Context) -> Iterator[Entry]:
    for holder in dict.fromkeys(pair.base.parent for pair in context.moved if pair.base.parent):
        if partner := context.names.partner.get(holder):
            before: Trace = {
                context.names.partner.get(unit, unit): Event(unit.path, unit, None) for unit in holder.members
            }
            after: Trace = {unit: Event(unit.path, unit, None) for unit in partner.members}
            yield Entry(holder.path, partner.path, before, after)
