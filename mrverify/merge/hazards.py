"""Ask `check` whether a refactor, redone over the other side's edits, breaks something that it did not break alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from mrverify.check.change import Change
from mrverify.merge.assembly.scope import Disturbance
from mrverify.merge.text.draft import Draft
from mrverify.merge.text.lines import Line, Stage, opposite
from mrverify.merge.tracking.items import Item, Items
from mrverify.model.module import Unit
from mrverify.model.syntax import Function
from mrverify.results import Hazard

# These words read the class, the module or the frame that they are in, or reach names that are not written out.
_REFLECTS = re.compile(
    r"\b(super|global|globals|locals|vars|dir|eval|exec|[a-z]+attr|attrgetter|methodcaller|import_module|import"
    r"|inspect|sys\.modules|_getframe|pickle|patch|monkeypatch|__\w+)\b"
)
_STRINGS = re.compile(r"""(["']).*\1""")


def risky_lines(items: Items, drafts: Sequence[Draft], side: Stage, disturbance: Disturbance) -> Iterator[Line]:
    """Yield the new lines of a side of which the resolved names do not tell all.

    The others are in the body of a function, and use only what they name. Most edits are so, and need no more.
    """
    for line in (line for draft in drafts for line in draft.lines if line.is_new and line.stage == side):
        text = line.text.strip()
        if not text or text.startswith("#"):
            continue
        if not line.path:  # The wiring wrote it, and only the repository's own modules can form a cycle.
            yield from [line] * any(site.source is None or site.source.kind != "external" for site in line.sites)
            continue
        module = items.versions[side].program.module(line.path)
        functions = (
            unit.node
            for unit in module.walk()
            if isinstance(unit.node, Function) and (side, unit) in items.of and "base" in items.of[side, unit].versions
        )
        is_in_body = any(node.body[0].lineno <= line.number <= (node.end_lineno or 0) for node in functions)
        is_library = all(
            site.kind == "import" and site.source and site.source.kind == "external" for site in line.sites
        )
        strings = _STRINGS.search(text)
        if line.sites and is_library and not text.startswith("from __future__") and not is_in_body:
            continue
        is_write = any(site.reference and site.reference.is_write for site in line.sites)
        is_named = strings is not None and disturbance.concerns(strings[0].encode())
        if not is_in_body or is_write or is_named or _REFLECTS.search(text):
            yield line


def reshaped_and_edited(items: Items, side: Stage) -> list[Item]:
    """Return the functions that the other side provably rewrote, and whose code or helpers this side changed."""
    found = []
    for group in (each for each in items.steps[opposite(side)].change.groups if each.is_exact):
        rewritten = [items.of.get(("base", each.pair.base)) for each in group.outcomes]
        helpers = [items.of.get(("base", site.unit)) for each in group.outcomes for site in each.sites[0]]
        concerned = filter(None, [*rewritten, *helpers])
        if any(side in item.versions and item.versions[side].text != item.sample.text for item in concerned):
            found += [item for item in rewritten if item and side in item.versions]
    return found


def is_still_the_same(redone: Change, unit: Unit | None) -> bool:
    """Return whether `check` finds no difference between a side's unit and what the merge made of it."""
    pair = redone.pair_of.get(unit) if unit else None
    return pair is None or not redone.comparisons[pair].differences


def alarms(change: Change) -> list[Hazard]:
    from mrverify.check.obligations.context import Context  # The rules are slow to import, and often not needed.
    from mrverify.check.obligations.needles import likely_needles
    from mrverify.check.obligations.table import discharging

    context = Context(change)
    context.search.prepare(likely_needles(context))
    with discharging(context) as outcome:
        return [hazard for hazard in outcome()[0] if hazard.severity != "note"]


def new_alarms(redone: Change, original: Change, ignored: Sequence[str]) -> list[Hazard]:
    """Return the alarms of a change, less those of the same change on the base."""
    found = [hazard for hazard in alarms(redone) if hazard.rule not in ignored]
    known = Counter(map(_cause, alarms(original))) if found else Counter()
    counts = Counter(map(_cause, found))
    return [hazard for hazard in found if counts[_cause(hazard)] > known[_cause(hazard)]]


def _cause(hazard: Hazard) -> tuple[str, str, str]:
    return hazard.rule, hazard.path, re.sub(r"\d+", "", hazard.message)
