"""Rewrite the two sides of one pair, a stage at a time, until they are the same or no stage is left."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.tokens import Comparison
from mrverify.check.normalize.closures import closure_variable
from mrverify.check.normalize.constructors import hoist_stores, inherited_stores
from mrverify.check.normalize.evaluation import is_literal
from mrverify.check.normalize.form import Form, Wanted
from mrverify.check.normalize.resolve import TreeBuilder
from mrverify.check.normalize.rewrite import Plan, rewrite
from mrverify.check.normalize.usage import Usage
from mrverify.check.pairs import Pair
from mrverify.check.reshape.candidates import words
from mrverify.check.reshape.outcome import Outcome, compare_forms
from mrverify.model.module import Unit
from mrverify.model.syntax import Function
from mrverify.model.tokens import Replacements, Token
from mrverify.model.tree import assigned, function_around, origin, variables, walk

Key = TypeVar("Key")
MOST_NOVEL_WORDS = 4  # Past this, a pair was edited too much for its control flow to be worth lining up.
_MOST_FOLDED_NAMES = 8  # Inlining may drop a few names, such as those in a branch that a constant skips.
# Where a commit removes or adds a whole package, each caller would otherwise take all of that in.
_MOST_GROWTH, _SPARE_TOKENS = 3, 3000
_LONG_FORMS: tuple[type, ...] = (ast.ListComp, ast.SetComp, ast.DictComp, ast.IfExp, ast.FunctionDef)
_LONG_FORMS += (ast.GeneratorExp, ast.NamedExpr, ast.Return)
_OF_REWRITES = {"append", "add", "set", "partial", "type", "any", "all", "list", "bool"}


def novel_words(names: Correspondence, old: Iterable[Token], new: Iterable[Token]) -> int:
    """Count the words that only one side has, and that neither a rename nor a rewrite accounts for."""
    olds, news = words(old), words(new)
    lost, gained = olds - news - _OF_REWRITES, news - olds - _OF_REWRITES
    if not lost and not gained:
        return 0
    lost, gained = lost - names.renamed_words, gained - names.renamed_words
    if len(lost) * len(gained) > MOST_NOVEL_WORDS**4:
        return len(lost) + len(gained)
    joined = {each for one in lost for other in gained if one in other or other in one for each in (one, other)}
    return len((lost | gained) - joined)


class Attempt:
    def __init__(
        self,
        names: Correspondence,
        usages: tuple[Usage, Usage],
        pair: Pair,
        header: Comparison,
        in_helpers: Replacements,
    ) -> None:
        self.names, self.usages, self.pair, self.header, self.in_helpers = names, usages, pair, header, in_helpers
        self._first: Outcome | None = None

    def best(self, unpaired: Collection[Unit], kept: tuple[Collection[Unit], Collection[Unit]]) -> Outcome:
        """Return the first outcome that is exact, or else the one that leaves the fewest lines to read."""
        old, new = (
            _form(usage, unit, replacements, Wanted((*unpaired, *units)), unpaired)
            for usage, unit, replacements, units in zip(
                self.usages, (self.pair.base, self.pair.target), self.pair.replacements, kept, strict=True
            )
        )
        old.in_helpers = new.in_helpers = self.in_helpers
        old.room = new.room = _room(old, new)
        outcomes = []
        for outcome in self._stages(old, new):
            self._first = self._first or outcome
            if outcome.is_exact:
                return outcome
            outcomes.append(outcome)
            if old.is_full or new.is_full:
                break
        return min(outcomes, key=lambda each: each.size)

    def is_hopeless(self, unpaired: Collection[Unit], kept: tuple[Collection[Unit], Collection[Unit]]) -> bool:
        """Return whether the first try left many names on one side that no helper of the other could supply."""
        if self._first is None:
            return False
        spelled = [
            {each.text for each in side if each.kind in ("reference", "attribute")} for side in self._first.tokens
        ]
        inlined = {unit.name for unit in chain(unpaired, *kept)}
        for usage, units, own, other in zip(self.usages, kept, spelled, spelled[::-1], strict=True):
            side = usage.side
            helpers = (*units, *(each for each in unpaired if side.modules.get(each.path) is each.module))
            lacking = other.difference(own, inlined, _OF_REWRITES, *(words(side.tokens(each)) for each in helpers))
            if len(lacking - self.names.renamed_words) > _MOST_FOLDED_NAMES:
                return True
        return False

    def _stages(self, old: Form, new: Form) -> Iterator[Outcome]:
        plan = Plan()

        def advance(wider: Plan) -> bool:
            """Rewrite both sides by a plan that goes further, and return whether that changed either."""
            nonlocal plan
            progress, is_wider, plan = _progress(old, new), wider != plan, wider
            for form in (old, new) if is_wider else ():
                rewrite(form, plan)
            return _progress(old, new) != progress

        def with_variables() -> Plan:
            return replace(
                plan, variables=plan.variables | _unshared(old, new, _variable) | _literals_in_helpers(old, new)
            )

        old.released, new.released = _deleted(new, old), _deleted(old, new)
        for form in (old, new):
            rewrite(form, plan)
        advance(replace(plan, closures=_unshared(old, new, _closure)))
        yield (first := self._compare(old, new))
        if advance(with_variables()):
            advance(with_variables())
            yield self._compare(old, new)
        stores = inherited_stores(old) | inherited_stores(new)
        if stores and hoist_stores(old, stores) | hoist_stores(new, stores):
            for form in (old, new):
                rewrite(form, plan)
            yield self._compare(old, new)
        names = {*plan.closures, *(unit.name for unit in (*old.wanted, *new.wanted))}
        is_waiting = any(
            (each.local.name if each.kind == "local" else each.text) in names for each in chain(*first.tokens)
        )
        if is_waiting or novel_words(self.names, *first.tokens) <= MOST_NOVEL_WORDS:
            for stage in range(3):
                unshared = _unshared(old, new, _kind)
                lowered = tuple(
                    kind for kind in _LONG_FORMS if stage and (kind in unshared or (stage == 2 and is_waiting))
                )
                if advance(replace(plan, flow=True, lowered=lowered, any_body=stage == 2 and is_waiting)):
                    advance(with_variables())
                    yield self._compare(old, new)

    def _compare(self, old: Form, new: Form) -> Outcome:
        return compare_forms(self.names, self.pair, (old, new), self.header)


def _room(*forms: Form) -> int:
    """Return how many tokens each side may take in. Code that both sides keep in helpers counts as their own."""
    own, in_helpers = [], []
    for form in forms:
        side = form.usage.side
        own.append(len(tokens := side.tokens(form.unit)))
        used = words(tokens)
        helpers = (each for each in form.wanted if each.name in used and side.modules.get(each.path) is each.module)
        in_helpers.append(sum(len(side.tokens(each)) for each in helpers))
    return _MOST_GROWTH * (max(own) + min(in_helpers)) + _SPARE_TOKENS


def _progress(*forms: Form) -> int:
    return sum(form.changes + len(form.notes) for form in forms)


def _form(usage: Usage, unit: Unit, replacements: Replacements, wanted: Wanted, unpaired: Collection[Unit]) -> Form:
    tree = TreeBuilder(usage.side, unit, replacements, absorbed=wanted).build()
    return Form(usage, unit, tree if isinstance(tree, Function) else function_around([tree], tree), wanted, unpaired)


def _unshared(old: Form, new: Form, key: Callable[[ast.AST], Key]) -> frozenset[Key]:
    """Return the keys that the nodes of one form have more often than those of the other."""
    olds, news = (Counter(map(key, walk(*form.tree.body))) for form in (old, new))
    return frozenset(each for each in olds.keys() | news.keys() if each and olds[each] != news[each])


def _deleted(form: Form, other: Form) -> list[str]:
    """Return the variables that only one form deletes, in order."""
    ours, theirs = (
        [var.local.name for var in variables(each.tree) if isinstance(var.ctx, ast.Del)] for each in (form, other)
    )
    return [name for name in dict.fromkeys(ours) if name not in theirs]


def _kind(node: ast.AST) -> type | None:
    """Return the type of a node. Only a `return` of `True` or `False` counts as a `return`."""
    is_other_return = isinstance(node, ast.Return) and not isinstance(getattr(node.value, "value", None), bool)
    return None if is_other_return else type(node)


def _variable(node: ast.AST) -> str:
    found = assigned(node)
    return found[0].name if found and not found[0].is_passed else ""


def _literals_in_helpers(*forms: Form) -> set[str]:
    """Return the variables to which an inlined function gives a literal, as they often move along with its code."""
    found = (assigned(node) for form in forms for node in walk(*form.tree.body) if origin(node).via)
    return {each[0].name for each in found if each and is_literal(each[1])}


def _closure(node: ast.AST) -> str:
    local = closure_variable(node)
    return local.name if local else ""
