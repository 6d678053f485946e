"""Decide, token by token, whether each proposed pair is the same code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.strings import text_follows
from mrverify.check.match.align import Row
from mrverify.check.pairs import Pair
from mrverify.model import reflection
from mrverify.model.bindings import Binding, Reference, definition
from mrverify.model.classes import Callee, Class
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import Definition, lines_of
from mrverify.model.tokens import Token

_LARGEST_EDIT = 0.2  # This is the share of a definition's tokens that may differ around a rename that is verified.


@dataclass
class Difference:
    """Neighbouring statements that differ, as the tokens that nothing accounts for."""

    removed: list[Token] = field(default_factory=list)
    added: list[Token] = field(default_factory=list)


@dataclass(slots=True)
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    links: list[tuple[Token, Token]] = field(default_factory=list)  # names and strings that are the same
    # These are spelled the same, and bound differently.
    rebound_references: list[tuple[Reference, Reference]] = field(default_factory=list)
    is_guess: bool = False  # This is set where the edits are such that a new name may not be a rename at all.


def verify(names: Correspondence, aligned: Mapping[Pair, list[Row]]) -> dict[Pair, Comparison]:
    """The pairs that have no rows share one comparison."""
    empty = Comparison()
    return {pair: compare_pair(names, pair, rows) if rows else empty for pair, rows in aligned.items()}


def compare_pair(names: Correspondence, pair: Pair, rows: list[Row]) -> Comparison:
    comparison = compare_rows(rows, partial(same_token, names, pair))
    if comparison.differences:
        _show_guesses(pair, comparison, sum(len(row.links) for row in rows))
    return comparison


def compare_rows(rows: list[Row], same: Callable[[Token, Token], bool]) -> Comparison:
    comparison = Comparison([Difference()])
    for row in rows:
        removed, added = list(row.removed), list(row.added)
        for old, new in row.links:
            if old.kind in ("row", "syntax") and old[:2] == new[:2]:
                continue
            if same(old, new):
                comparison.links.append((old, new))
            elif old.kind == new.kind == "reference" and _is_stray(old.reference, new.reference):
                comparison.rebound_references.append((old.reference, new.reference))
            else:
                removed.append(old)
                added.append(new)
        if removed or added:
            # A statement that only lost or only gained tokens is still shown on both sides.
            comparison.differences[-1].removed += removed or _nearest(row, added[0], 1)
            comparison.differences[-1].added += added or _nearest(row, removed[0], 0)
        elif comparison.differences[-1].removed or comparison.differences[-1].added:
            comparison.differences.append(Difference())
    comparison.differences = [found for found in comparison.differences if found.removed or found.added]
    return comparison


def _show_guesses(pair: Pair, comparison: Comparison, size: int) -> None:
    """Decide whether an edit leaves the new names in doubt. No obligation covers such names, so they must be read."""
    node = pair.base.node
    header = range(node.lineno, max(node.lineno + 1, node.body[0].lineno if isinstance(node, Definition) else 0))
    removed = [token for each in comparison.differences for token in each.removed]
    edited = [*removed, *(token for each in comparison.differences for token in each.added)]
    renames = [
        (old, new)
        for old, new in comparison.links
        if old.text != new.text and old.line in header
        if old.kind == "local" or (old.kind == "reference" and old.reference.binding == definition(pair.base))
    ]
    shown, names = {token.line for token in removed}, {token.text for link in renames for token in link}
    is_touched = not shown.isdisjoint(header) or any(each.kind == "local" and each.text in names for each in edited)
    comparison.is_guess = is_touched or len(edited) > _LARGEST_EDIT * size
    if comparison.is_guess and (hidden := [link for link in renames if link[0].line not in shown]):
        comparison.differences.insert(0, Difference([old for old, _ in hidden], [new for _, new in hidden]))


def _is_stray(old: Reference, new: Reference) -> bool:
    """The hazards report a name that lost its binding; the ledger shows one that found another."""
    return isinstance(new.node, ast.expr) and not new.is_write and old.spelling == new.spelling


def _nearest(row: Row, token: Token, side: int) -> list[Token]:
    """The token of the other side that is lined up closest to this one."""
    if not row.links:
        return []
    link = min(row.links, key=lambda link: abs(link[side].line - token.line))
    return [Token("syntax", "", link[1 - side].line, None, link[1 - side].origin)]


def differing_lines(tokens: Iterable[Token], unit: Unit, other: Unit) -> set[int]:
    """Return the lines of some tokens. Of a string that spans lines, keep those that the other side lacks."""
    found: set[int] = set()
    for token in tokens:
        span = lines_of(token.node) if token.kind == "string" else range(token.line, token.line + 1)
        if len(span) > 1:
            ours, theirs = unit.module.source.lines, [other.module.source.line(n) for n in other.lines]
            exact, loose = set(theirs), {line.strip() for line in theirs}
            unlike = [n for n in span if ours[n - 1].strip() not in loose]
            found.update(unlike or [n for n in span[1:] if ours[n - 1] not in exact] or span[:1])
        else:
            found.update(span)
    return found


def same_token(names: Correspondence, pair: Pair, old: Token, new: Token) -> bool:
    if old.kind != new.kind:
        return False
    if old.kind == "reference":
        return names.same(old.reference.binding, new.reference.binding)
    if old.kind == "local":
        return bool(names.variables[pair].get(old.variable) == new.variable)
    if old.text == new.text:
        return True
    module = pair.base.module
    if old.kind == "attribute":
        return _attribute_follows(names, module, old.attribute.value, old.text, new.text)
    if old.kind not in ("keyword", "string") or old.node not in module.scopes.places:  # A rewrite may have made it.
        return False
    if old.kind == "keyword":
        return _keyword_follows(names, module, old.node, old.text, new.text)
    return _string_follows(names, pair, old, new)


def _attribute_follows(names: Correspondence, module: Module, owner: ast.expr, old: str, new: str) -> bool:
    if (old, new) not in names.respelled:
        return False
    receiver = names.base.classes.receiver(module, owner)
    if isinstance(receiver, Class) and names.attribute(receiver, old) != new:
        # A subclass may be what holds it, and a class that is no unit has no renames of its own.
        return not names.base.classes.has(receiver, old) or receiver.node not in receiver.module.by_node
    return receiver != "other"


def _string_follows(names: Correspondence, pair: Pair, old: Token, new: Token) -> bool:
    module, scopes = pair.base.module, pair.base.module.scopes
    if named := reflection.accessed_by(scopes, old.node):
        return _attribute_follows(names, module, named.owner, old.text, new.text)
    if reflection.is_listed_in(scopes, old.node, "__all__"):
        before = names.base.program.attribute(Binding("module", module.path), old.text).binding
        after = names.target.program.attribute(Binding("module", pair.target.path), new.text).binding
        return names.forward.get(before) == after and (before.name, after.name) == (old.text, new.text)
    if reflection.is_listed_in(scopes, old.node, "__slots__"):
        holder = scopes.places[old.node].scope.node
        return isinstance(holder, ast.ClassDef) and names.attribute(Class(module, holder), old.text) == new.text
    is_name = reflection.is_patch_target(scopes, old.node) or reflection.is_imported(scopes, old.node)
    outer = scopes.parent(old.node)
    if old.node in (*getattr(outer, "keys", ()), getattr(outer, "slice", None)):
        return False  # a key is data, whatever it looks like
    return text_follows(names, old.text, new.text, (pair.base.path, pair.target.path), is_name)


def _keyword_follows(names: Correspondence, module: Module, keyword: ast.AST, old: str, new: str) -> bool:
    call = module.scopes.parent(keyword)
    if not isinstance(call, ast.Call):
        return False
    callee = names.base.classes.keyword_taker(module, call)
    if isinstance(callee, Class):
        return names.attribute(callee, old) == new
    if isinstance(callee, Callee):
        return names.parameters.get(callee.node, {}).get(old) == new
    if callee == "other":
        return False
    owners = (node for node, renames in names.parameters.items() if renames.get(old) == new)
    return isinstance(call.func, ast.Attribute) and any(getattr(node, "name", "") == call.func.attr for node in owners)
