"""The steps of changed signatures, of typing and of deprecated names."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from mrverify.check import steps
from mrverify.check.change import Change
from mrverify.check.normalize.signatures import Site
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature, has_default
from mrverify.check.steps import Lines, Step
from mrverify.model.syntax import dotted, lines_of


def signature_steps(change: Change) -> Iterator[Step]:
    sites: defaultdict[object, list[Site]] = defaultdict(list)
    for site in change.signatures.sites:
        sites[site.signature or dotted(site.calls[NEW].func)].append(site)
    for pair, signature in change.signatures.changed.items():
        own, old, new = sites.pop(signature, []), signature.old, signature.new
        before, after = (Lines.of(pair.base), *_places(own, OLD)), (Lines.of(pair.target), *_places(own, NEW))
        is_exact, details = not change.comparisons[pair].differences, _details(signature)
        followed = f"; {_calls(own)} changed with it" if own else ""
        if signature.is_converted:
            there = f" in {pair.target.path}" if pair.changes_file else ""
            summary = f"the {old.style} {old} became the {new.style} {new}{there}{followed}"
            yield steps.Convert(pair.target.qualname, summary, before, after, is_exact, pair)
        else:
            yield steps.ChangeSignature(pair.target.qualname, f"{new} {details}{followed}", before, after, is_exact)
    for pair, popped in change.signatures.popped.items():
        how = "as keyword-only, not from **" if popped.side == NEW else "from **, not as keyword-only"
        places, is_exact = ((Lines.of(pair.base),), (Lines.of(pair.target),)), not change.comparisons[pair].differences
        yield steps.ChangeSignature(
            pair.target.qualname, f"{pair.target} takes {', '.join(popped.names)} {how}", *places, is_exact
        )
    for called, own in sites.items():
        name = str(called.new if isinstance(called, Signature) else called)
        summary = f"the same arguments are passed in another way in {_calls(own)} of {name}"
        yield steps.ChangeSignature(name, summary, _places(own, OLD), _places(own, NEW), True)


def _calls(sites: list[Site]) -> str:
    return f"{len(sites)} call{'s' * (len(sites) > 1)}"


def _places(sites: list[Site], which: int) -> tuple[Lines, ...]:
    return tuple(Lines((each.pair.base, each.pair.target)[which].path, lines_of(each.calls[which])) for each in sites)


def _details(signature: Signature) -> str:
    found = [f"no longer takes the unread {name}" for name in signature.unread(OLD)]
    found += [f"takes {name}, which it does not read" for name in signature.unread(NEW)]
    for which, verb in ((OLD, "no longer takes"), (NEW, "takes")):
        found += [f"{verb} {name}, always {ast.unparse(value)}" for name, value in signature.constants[which].items()]
        found += [f"{verb} {name} for self.{attribute}" for name, attribute in signature.attributes[which].items()]
    if signature.shared(NEW) != [name for name in signature.new.signature.parameters if name in signature.shared(NEW)]:
        found.append("has its parameters in another order")
    for old, new in signature.counterparts():
        found += [f"takes {new.name} as {new.kind.description}"] * (old.kind != new.kind)
        if has_default(old) != has_default(new):
            found.append(f"has a default for {new.name}" if has_default(new) else f"requires {new.name}")
    return ", and ".join(found) or "has its parameters under each other's names"


def typing_steps(change: Change) -> Iterator[Step]:
    places: defaultdict[str, tuple[list[Lines], list[Lines]]] = defaultdict(lambda: ([], []))
    for unit, is_new in change.retyped.units.items():
        places[unit.path][is_new].append(Lines.of(unit))
    for pair in change.retyped.pairs:
        places[pair.target.path][OLD].append(Lines.of(pair.base))
        places[pair.target.path][NEW].append(Lines.of(pair.target))
    for pair, rewrites in change.retyped.rewrites.items():
        for which, unit in enumerate((pair.base, pair.target)):
            nodes = (node for node in ast.walk(unit.node) if node in rewrites)
            places[pair.target.path][which].extend(Lines(unit.path, lines_of(node)) for node in nodes)
    for path, (olds, news) in places.items():
        summary = f"{path} has other annotations, casts or overloads, which nothing reads at run time"
        yield steps.Retype(path, summary, tuple(dict.fromkeys(olds)), tuple(dict.fromkeys(news)), True)


def deprecation_steps(change: Change) -> Iterator[Step]:
    for hook, shims, _ in change.deprecations:
        is_exact = hook in change.accounted or (
            hook in change.pair_of and not change.comparisons[change.pair_of[hook]].differences
        )
        for shim in shims:
            summary = f"{hook.path} still serves {', '.join(shim.names)}, with a warning"
            yield steps.Deprecate(shim.names[0], summary, (), (Lines(hook.path, lines_of(shim.branch)),), is_exact)
