"""A keyword that one side pops from `**options`, and that the other side takes as a keyword-only parameter."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check.normalize.evaluation import surely_evaluated
from mrverify.check.normalize.methods import Rewrites
from mrverify.check.normalize.signatures.definitions import reads_variables, uses_of
from mrverify.check.normalize.signatures.signature import NEW, OLD, same_constant
from mrverify.check.side import Side
from mrverify.model.routines import Routine
from mrverify.model.syntax import last_name, position, string
from mrverify.model.tokens import Token
from mrverify.model.tree import Variable
from mrverify.model.type_expressions import is_harmless


class Popped(NamedTuple):
    """`side` is the one that has the parameters. Every call that worked means the same to both."""

    side: int
    names: list[str]
    rewrites: Rewrites
    variables: dict[Variable, Variable]


def popped_keywords(sides: tuple[Side, Side], routines: tuple[Routine, Routine]) -> Popped | None:
    counts = [len(each.node.args.kwonlyargs) for each in routines]
    side = NEW if counts[NEW] > counts[OLD] else OLD
    taker, popper = routines[side], routines[1 - side]
    given, options = taker.node.args, popper.node.args.kwarg
    if not options or not given.kwarg or taker.style != popper.style or any(map(reads_variables, routines)):
        return None
    scopes = [each.module.scopes.inner[each.node] for each in (popper, taker)]
    found, pops = (
        Popped(side, [], {}, {}),
        {string(call.args[0]): (line, call) for line, call in _pops(popper, options.arg)},
    )
    for parameter, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        name = parameter.arg
        statement, call = pops.get(name, (None, None))
        if (
            not statement
            or not call
            or name in popper.signature.parameters
            or not is_harmless(sides[side].classes, taker.module, parameter.annotation)
        ):
            continue
        if not (same_constant(call.args[1], default) if len(call.args) > 1 else default is None):
            continue
        own: tuple[Variable, Variable] = (scopes[1], name), (scopes[1], name)
        if local := _first_given_to(popper, statement, call):
            found.rewrites[statement], own = (), ((scopes[0], local), (scopes[1], name))
        elif len(scopes[1].binders[name]) == 1:
            found.rewrites[call] = [Token("local", name, call.lineno, own[1])]
        else:
            continue
        found.names.append(name)
        found.variables[own[1 - side]] = own[side]
    kept = [each for each in zip(given.kwonlyargs, given.kw_defaults, strict=True) if each[0].arg not in found.names]
    keywords, defaults = [each for each, _ in kept], [each for _, each in kept]
    common = ast.arguments(given.posonlyargs, given.args, given.vararg, keywords, defaults, given.kwarg, given.defaults)
    found.rewrites[given] = [common]
    return found if found.names else None


def _pops(routine: Routine, options: str) -> Iterator[tuple[ast.stmt, ast.Call]]:
    """Yield each pop of a key that surely runs, once, before anything else could see that key."""
    scopes, seen = routine.module.scopes, set[str]()
    always = {node: statement for statement in routine.node.body for node in surely_evaluated(statement)}
    if len(scopes.inner[routine.node].binders[options]) > 1:
        return
    for use in sorted(uses_of(routine, options), key=position):
        outer = scopes.parent(use)
        call = scopes.parent(outer) if isinstance(outer, ast.Attribute) and outer.attr in ("pop", "get") else None
        key = call.args[0] if isinstance(call, ast.Call) and call.args else getattr(outer, "slice", None)
        if (name := string(key)) is None:
            return
        is_pop = isinstance(call, ast.Call) and last_name(outer) == "pop" and len(call.args) < 3 and not call.keywords
        beside = ast.walk(always[call]) if call in always else ()
        others = {*beside} & {*uses_of(routine, options)} - {use}
        is_alone = all(_is_keyed(routine, each, name) for each in others)
        if isinstance(call, ast.Call) and is_pop and call in always and name not in seen and is_alone:
            yield always[call], call
        seen.add(name)


def _is_keyed(routine: Routine, use: ast.AST, other_than: str) -> bool:
    """Return whether a use of the options in the same statement as a pop is itself a pop of another key."""
    scopes = routine.module.scopes
    call = scopes.parent(outer) if isinstance(outer := scopes.parent(use), ast.Attribute) else None
    return isinstance(call, ast.Call) and bool(call.args) and string(call.args[0]) not in (None, other_than)


def _first_given_to(routine: Routine, statement: ast.stmt, call: ast.Call) -> str:
    """Return the variable that a statement gives the popped value, if nothing before it mentions that variable."""
    targets = statement.targets if isinstance(statement, ast.Assign) and statement.value is call else []
    name = targets[0].id if len(targets) == 1 and isinstance(targets[0], ast.Name) else ""
    scope = routine.module.scopes.inner[routine.node]
    mentions = [*uses_of(routine, name), *scope.binders.get(name, ())]
    return name if name in scope.binders and min(mentions, key=position) is targets[0] else ""
