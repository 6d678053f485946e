"""Say why an extraction or an inlining is not exact, where what differs is one of the usual slips."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.normalize.form import Site
from mrverify.check.normalize.returns import returns_in
from mrverify.check.reshape.outcome import Outcome, Place, source
from mrverify.model.syntax import Function
from mrverify.model.tokens import Token


def explain(outcome: Outcome) -> None:
    """Give each mismatch the first slip that concerns one of its lines as its reason."""
    for place, reason, more in (*_variables(outcome), *_early_arguments(outcome), *_lost_returns(outcome)):
        for each in outcome.mismatches:
            if place in each.olds | each.news and not each.reason:
                each.reason = reason
                each.news |= more


def _place(token: Token) -> Place:
    return source(token).unit.path, token.line


def _site_of(token: Token, sites: list[Site]) -> Site | None:
    return next((site for site in sites if site.via == source(token).via), None)


def _assigns(site: Site, name: str) -> bool:
    scope = site.unit.module.scopes.inner.get(site.definition)
    return scope is not None and any(isinstance(each, ast.Name) for each in scope.binders.get(name, ()))


def _variables(outcome: Outcome) -> Iterator[tuple[Place, str, set[Place]]]:
    sites = outcome.sites[1]
    for new, name in _strayed(outcome):
        inside, is_set = _site_of(new, sites), isinstance(getattr(source(new).node, "ctx", None), ast.Store)
        lacking = (
            inside if inside and new.kind == "reference" else next((each for each in sites if name in each.unset), None)
        )
        if lacking:
            yield _place(new), f"`{name}` is not passed to {lacking.name}", set()
        elif (is_set or not inside) and not (new.kind == "local" and new.local.copies):
            for site in (each for each in sites if _assigns(each, name)):
                yield _place(new), f"`{name}` is read afterwards, and {site.name} does not return it", set()


def _strayed(outcome: Outcome) -> Iterator[tuple[Token, str]]:
    """Yield the names of the target that are spelled as a variable of the base was, and are something else."""
    for old, new in outcome.unlike:
        if old.kind == new.kind == "local" and old.local.name == new.local.name:
            yield new, new.local.name
    for difference in outcome.body.differences:
        lost = {each.local.name for each in difference.removed if each.kind == "local"}
        added = (each for each in difference.added if each.kind == "reference")
        yield from ((each, each.reference.spelling) for each in added if each.reference.spelling in lost)


def _early_arguments(outcome: Outcome) -> Iterator[tuple[Place, str, set[Place]]]:
    for difference in outcome.body.differences:
        for row in (each for each in difference.added if each.kind == "row"):
            node = source(row).node
            for site in outcome.sites[1]:
                call = getattr(site.call.node, "value", site.call.node)
                keywords = (each.value for each in getattr(call, "keywords", ()))
                if node in (*getattr(call, "args", ()), *keywords):
                    text = ast.unparse(node)
                    yield _place(row), f"`{text}` is now evaluated once, before any of {site.name} runs", set()


def _lost_returns(outcome: Outcome) -> Iterator[tuple[Place, str, set[Place]]]:
    removed = (each for difference in outcome.body.differences for each in difference.removed)
    for token in (each for each in removed if each[:2] == ("syntax", "Return")):
        for site in outcome.sites[1]:
            call = site.call.node
            is_dropped = isinstance(site.call.unit.module.scopes.parent(call), ast.Expr)
            if is_dropped and isinstance(site.definition, Function) and returns_in(site.definition.body):
                reason = (
                    f"this `return` now only leaves {site.name}, and {outcome.pair.target} goes on without its result"
                )
                yield _place(token), reason, {(site.call.unit.path, site.call.line)}
