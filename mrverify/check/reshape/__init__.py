"""Find out whether the pairs that differ are the same once helpers are inlined and control flow is in one form."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.tokens import Comparison, compare_pair
from mrverify.check.match.align import Row
from mrverify.check.normalize.form import Site
from mrverify.check.normalize.frames import frame_reader
from mrverify.check.normalize.usage import Usage
from mrverify.check.pairs import Pair
from mrverify.check.reshape.attempt import MOST_NOVEL_WORDS, Attempt, novel_words
from mrverify.check.reshape.candidates import Candidates, Proposer
from mrverify.check.reshape.explain import explain
from mrverify.check.reshape.leftovers import why_it_matters
from mrverify.check.reshape.outcome import Mismatch, Outcome, source
from mrverify.collector import collect_young, mark_all_old
from mrverify.forking import sifted
from mrverify.model.module import Unit
from mrverify.model.tokens import Replacements, Token

MOST_TOKENS = 20_000
_LEAST_MATCHED = 0.5
_FEWEST_LINES_FOR_A_NEAR_MISS = 8
_MOST_RETRIES = 3


class _Choice(NamedTuple):
    """The helpers that gave an outcome. They go by their ids, which are the same in a copy of this process."""

    unpaired: frozenset[int]
    reuses: bool  # Those that both sides have were inlined too.


_Found = tuple[Outcome, _Choice]


@dataclass(eq=False)
class Group:
    """Pairs that share new or lost helpers, with those helpers. It is verified only as a whole."""

    outcomes: list[Outcome]
    helpers: dict[Unit, bool]  # The value says whether the helper is new.
    leftovers: list[Mismatch] = field(default_factory=list)

    @cached_property
    def names(self) -> list[set[ast.AST]]:
        """The nodes of each side that are still names after the rewrites. Ask only once the group is complete."""
        sides = ([token for each in self.outcomes for token in each.tokens[side]] for side in (0, 1))
        return [{source(token).node for token in each if token.kind in ("reference", "attribute")} for each in sides]

    @cached_property
    def reached(self) -> set[ast.AST]:
        """The nodes of the target that the rewritten code still holds."""
        return {source(token).node for each in self.outcomes for token in each.tokens[1]}

    def helpers_of(self, is_target: bool) -> list[Unit]:
        return [unit for unit, is_new in self.helpers.items() if is_new == is_target]

    @property
    def is_exact(self) -> bool:
        return not self.leftovers and all(each.is_exact for each in self.outcomes)


class Reshaper:
    def __init__(
        self,
        names: Correspondence,
        unpaired: tuple[Collection[Unit], Collection[Unit]],
        inherited: Collection[Unit],
        in_helpers: Replacements,
    ) -> None:
        self.names, self.unpaired, self.inherited, self.in_helpers = names, unpaired, inherited, in_helpers
        self.usages = Usage(names.base), Usage(names.target)
        self.proposer = Proposer(self.usages, unpaired)

    def groups(self, comparisons: Mapping[Pair, Comparison], aligned: Mapping[Pair, list[Row]]) -> list[Group]:
        def differs(pair: Pair) -> bool:
            is_rebound = comparisons[pair].rebound_references and pair.base not in self.names.base.unread
            return bool(comparisons[pair].differences or is_rebound)

        def attempt(pair: Pair, choice: _Choice | None) -> _Found | None:
            collect_young()  # The flow graphs of earlier attempts are cyclic.
            try:
                found = (
                    self._outcome(pair, comparisons[pair], aligned[pair], choice) if self._can_rewrite(pair) else None
                )
            except RecursionError:  # The pair is left as it was compared.
                return None
            return found if found and (differs(pair) or any(found[0].sites)) else None

        pairs = [pair for pair in comparisons if differs(pair) or self.proposer.uses_unpaired(pair)]
        mark_all_old()
        outcomes = sifted(attempt, pairs, "comparing normal forms")
        groups = self._grouped(outcomes)
        for group in groups:
            group.leftovers += (each for unit in group.helpers for each in self._leftovers(group, unit))
        return groups

    def _can_rewrite(self, pair: Pair) -> bool:
        if pair.part == "header" or pair.base.guarded != pair.target.guarded:
            return False
        sides = (self.names.base, pair.base), (self.names.target, pair.target)
        return not any(
            isinstance(unit.node, ast.ImportFrom) or len(side.tokens(unit)) > MOST_TOKENS for side, unit in sides
        )

    def _outcome(self, pair: Pair, comparison: Comparison, rows: list[Row], choice: _Choice | None) -> _Found | None:
        """A `choice` spares the search for the helpers that are worth inlining."""
        base, target = self.names.base, self.names.target
        unpaired, kept = self.proposer.propose(pair, comparison)
        lines = sum(
            len({each.line for each in side}) for one in comparison.differences for side in (one.removed, one.added)
        )
        novel = novel_words(self.names, base.tokens(pair.base), target.tokens(pair.target))
        is_near = lines and (not novel or (novel <= MOST_NOVEL_WORDS and lines >= _FEWEST_LINES_FOR_A_NEAR_MISS))
        is_near = is_near or _closures(base.tokens(pair.base)) != _closures(target.tokens(pair.target))
        if not (unpaired or any(kept) or is_near) or frame_reader(base, pair.base) or frame_reader(target, pair.target):
            return None
        heads = [row for row in rows if pair.base.kind in ("function", "method") and _is_in_header(row)]
        attempt = Attempt(self.names, self.usages, pair, compare_pair(self.names, pair, heads), self.in_helpers)
        if choice:
            chosen = [each for each in unpaired if id(each) in choice.unpaired]
            found: _Found | None = attempt.best(chosen, kept if choice.reuses else ((), ())), choice
        else:
            found = _search(attempt, Candidates(unpaired, kept), bool(is_near))
        if found and not (outcome := found[0]).is_exact:
            helpers = {site.unit for sites in outcome.sites for site in sites if not site.is_closure}
            if outcome.size >= lines + sum(len(each.lines) for each in helpers):
                return None
            explain(outcome)
        return found

    def _grouped(self, outcomes: Iterable[Outcome]) -> list[Group]:
        groups: dict[Group, None] = {}
        by_helper: dict[Unit, Group] = {}
        for outcome in outcomes:
            used = ((side, site.unit) for side in (0, 1) for site in outcome.sites[side])
            group = Group([outcome], {unit: bool(side) for side, unit in used if unit in self.unpaired[side]})
            for other in dict.fromkeys(by_helper[unit] for unit in group.helpers if unit in by_helper):
                other.outcomes += group.outcomes
                other.helpers |= group.helpers
                groups.pop(group, None)
                by_helper |= dict.fromkeys(group.helpers, group := other)
            groups[group] = None
            by_helper |= {unit: group for unit in group.helpers if unit not in by_helper}
        return list(groups)

    def _leftovers(self, group: Group, unit: Unit) -> Iterator[Mismatch]:
        is_new = group.helpers[unit]
        inlined = {site.use.node for each in group.outcomes for site in each.sites[is_new] if site.unit is unit}
        inlined = {node for node in inlined if node not in group.names[is_new]}
        what = f"{'new' if is_new else 'removed'} {unit.kind} {unit}"
        if unit.name == "__init__" and unit.parent in self.unpaired[is_new] and unit not in self.inherited:
            return  # Its class is left to read, and so is each call of that.
        if reason := why_it_matters(self.usages[is_new], unit, is_new, inlined, unit in self.inherited):
            lines = {(unit.path, unit.line)}
            yield Mismatch(set() if is_new else lines, lines if is_new else set(), f"{what}: {reason}")
        if is_new:
            skipped = (each for outcome in group.outcomes for each in outcome.unreached if each.unit is unit)
            if lines := {(unit.path, each.line) for each in skipped if _is_never_reached(each.node, group.reached)}:
                yield Mismatch(set(), lines, f"{what}: no call of it runs this")


def _search(attempt: Attempt, candidates: Candidates, is_near: bool) -> _Found | None:
    """Helpers that both sides have count only where they make the pair exact."""
    unpaired, kept = candidates
    found = _without_unlike_helpers(attempt, unpaired, is_near)
    if not (found and found[0].is_exact) and any(kept) and not attempt.is_hopeless(unpaired, kept):
        if (reused := attempt.best(unpaired, kept)).is_exact:
            return reused, _Choice(frozenset(map(id, unpaired)), reuses=True)
    return found


def _without_unlike_helpers(attempt: Attempt, unpaired: frozenset[Unit], is_near: bool) -> _Found | None:
    """Return the best outcome that inlines no helper whose code is mostly new, or mostly lost."""
    for _ in range(_MOST_RETRIES):
        if not unpaired and not is_near:
            break
        outcome = attempt.best(unpaired, ((), ()))
        if outcome.is_exact or not (unlike := list(_unlike_their_place(outcome))):
            return outcome, _Choice(frozenset(map(id, unpaired)), reuses=False)
        if all(site.is_closure for site in unlike):
            break
        unpaired -= {site.unit for site in unlike if not site.is_closure}
    return None


def _closures(tokens: list[Token]) -> int:
    return sum(each.kind == "syntax" and each.text in ("FunctionDef", "AsyncFunctionDef", "Lambda") for each in tokens)


def _is_in_header(row: Row) -> bool:
    return any(
        token[:2] == ("row", "0")
        for token in (*(each for link in row.links for each in link), *row.removed, *row.added)
    )


def _is_never_reached(node: ast.AST, reached: Collection[ast.AST]) -> bool:
    return not any(each in reached for each in ast.walk(node))


def _unlike_their_place(outcome: Outcome) -> Iterator[Site]:
    """Yield a use of each helper of which too little was found on the other side to call them extracted or inlined."""
    for side in (0, 1):
        for definition, use in {site.definition: site for site in outcome.sites[side]}.items():
            calls = {site.call.node for site in outcome.sites[side] if site.definition is definition}
            total = sum(not calls.isdisjoint(source(token).via) for token in outcome.tokens[side])
            found = sum(not calls.isdisjoint(source(link[side]).via) for link in outcome.matched)
            if not found or found < _LEAST_MATCHED * total:
                yield use
