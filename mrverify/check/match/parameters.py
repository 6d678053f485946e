"""Propose what became of each parameter of a function. The comparison of the two bodies shows a bad guess."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from mrverify.check.match.align import matched
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature
from mrverify.model.routines import SPREADS, Routine
from mrverify.model.syntax import is_constant, is_prose


def propose_signature(old: Routine, new: Routine) -> Signature:
    found, done = Signature((old, new), {}), (set[str](), set[str]())
    votes = Counter[tuple[Hashable, Hashable]]()
    values: dict[Hashable, ast.expr] = {}
    for nodes in _facing(found, old.node.body, new.node.body):
        keys = _key(old, nodes[OLD]), _key(new, nodes[NEW])
        values |= {key: node for key, node in zip(keys, nodes, strict=True) if isinstance(node, ast.expr)}
        votes[keys] += 2 + (keys[OLD] == keys[NEW])
    for keys, _ in votes.most_common():
        names = [key if isinstance(key, str) else "" for key in keys]
        if any(name in taken for name, taken in zip(names, done, strict=True)) or None in keys:
            continue
        side = NEW if names[NEW] else OLD
        other = values[keys[1 - side]]
        if all(names):
            found.kept[names[OLD]] = names[NEW]
        elif isinstance(other, ast.Attribute):
            found.attributes[side][names[side]] = other.attr
        else:
            found.constants[side][names[side]] = other
        for name, taken in zip(names, done, strict=True):
            taken.update([name] * bool(name))
    _keep_the_rest(found, done)
    return found


def _keep_the_rest(found: Signature, done: tuple[set[str], set[str]]) -> None:
    """Pair the parameters about which the bodies say nothing: by name, and then by place."""
    olds, news = (list(each.signature.parameters.values()) for each in found.routines)
    is_alike = found.old.style == found.new.style and len(olds) == len(news)
    namesakes = [(one, other) for one in olds for other in news if one.name == other.name]
    spreads = [(one, other) for one in olds for other in news if one.kind == other.kind and one.kind in SPREADS]
    for one, other in (*namesakes, *spreads, *(zip(olds, news, strict=True) if is_alike else ())):
        if one.name not in done[OLD] and other.name not in done[NEW]:
            found.kept[one.name] = other.name
            done[OLD].add(one.name)
            done[NEW].add(other.name)


def _parameter(routine: Routine, node: ast.AST) -> str:
    if not isinstance(node, ast.Name) or node.id not in routine.signature.parameters:
        return ""
    return node.id if routine.module.scopes.variable(node, node.id)[0].node is routine.node else ""


def _key(routine: Routine, node: ast.AST) -> Hashable:
    """Return the name of a parameter, a tuple for a constant or an attribute of `self`, and None for the rest."""
    is_attribute = isinstance(node, ast.Attribute) and _parameter(routine, node.value) == routine.receiver != ""
    return _parameter(routine, node) or ((ast.dump(node),) if is_attribute or is_constant(node) else None)


def _facing(found: Signature, olds: Sequence[ast.AST], news: Sequence[ast.AST]) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Yield each use of a parameter with the node that stands in its place on the other side."""
    stack = [(olds, news)]
    while stack:
        ours, theirs = ([node for node in each if not is_prose(node)] for each in stack.pop())
        is_parallel = len(ours) == len(theirs)
        parts = [(slice(None),) * 2] if is_parallel else matched(list(map(type, ours)), list(map(type, theirs)))
        for old, new in (pair for a, b in parts for pair in zip(ours[a], theirs[b], strict=False)):
            if _parameter(found.old, old) or _parameter(found.new, new):
                yield old, new
            elif type(old) is type(new) and not _is_recursion(found, old):
                stack.append((list(ast.iter_child_nodes(old)), list(ast.iter_child_nodes(new))))


def _is_recursion(found: Signature, node: ast.AST) -> bool:
    """Return whether a node may call the function itself or an override, whose arguments may have changed places."""
    func = getattr(node, "func", None)
    return found.old.node.name in (getattr(func, "attr", None), getattr(func, "id", None))
