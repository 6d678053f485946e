"""Docstrings that are more than prose: doctests, and those that code reads."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.ledger.spans import ResidueSpan
from mrverify.check.normalize.methods import class_of
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.bindings import Binding
from mrverify.model.bodies import body_of, have_one_body
from mrverify.model.decorators import traits
from mrverify.model.escapes import mentions_any, recipients
from mrverify.model.module import Module, Unit
from mrverify.model.summary import Use
from mrverify.model.syntax import Definition, dotted, is_prose, last_name, lines_of, string, without_class

DOC_READERS = {"__doc__": Use.ATTRIBUTE | Use.STRING, "getdoc": Use.NAME | Use.ATTRIBUTE}
DOCTEST = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\S.*)*", re.MULTILINE)


def docstring_residue(change: Change) -> Iterator[ResidueSpan]:
    for pair in change.compared:
        yield from _docstrings(change, pair)
    for module in change.target.modules.values():
        origin = change.base.modules.get(change.file_moves.origin(module.path))
        yield from _module_docstring(change, origin, module)
    for path, module in change.base.modules.items():
        is_carried_on = any(change.file_moves.origin(new) == path for new in change.file_moves.successors.get(path, ()))
        if not is_carried_on and (docstring := _docstring(module.source.tree)) and ">>>" in _text(docstring):
            yield ResidueSpan("removed doctest", path, lines_of(docstring), can_change_behaviour=False)


def _docstring(node: ast.AST) -> ast.Expr | None:
    body = getattr(node, "body", None)
    return body[0] if isinstance(node, Definition | ast.Module) and body and is_prose(body[0]) else None


def _text(docstring: ast.Expr | None) -> str:
    return (string(docstring.value) or "") if docstring else ""


def _documented(unit: Unit) -> list[ast.AST]:
    """Return a unit's definition, and those nested in it that are no units of their own."""
    if unit.kind == "class" or (
        (body := body_of(unit.node)) and not (body.has_keyword("def") or body.has_keyword("class"))
    ):
        return [unit.node]
    return [n for n in ast.walk(unit.node) if isinstance(n, Definition)]


def changes_docstring(pair: Pair) -> bool:
    old, new = pair.base.node, pair.target.node
    return not have_one_body(old, new) and _text(_docstring(old)) != _text(_docstring(new))


def _docstrings(change: Change, pair: Pair) -> Iterator[ResidueSpan]:
    if pair.part == "body" or pair.base.text == pair.target.text:
        return
    for old, new in zip(_documented(pair.base), _documented(pair.target), strict=False):
        before, after = _docstring(old), _docstring(new)
        if _text(before) == _text(after):
            continue
        is_read = "doc" in traits(change.target.classes, pair.target.module, new)
        is_read |= pair.target.kind == "method" and pair.target.name.startswith(("do_", "p_", "t_"))  # cmd and PLY
        reason = _why_not_prose(
            change, before, after, is_read or _is_read(change, pair.target, getattr(new, "name", ""))
        )
        if reason:
            yield _differing(f"{reason} of {pair.target}", pair.base.module, before, pair.target.module, after)


def _why_not_prose(change: Change, old: ast.Expr | None, new: ast.Expr | None, is_read: bool) -> str:
    tests = [DOCTEST.findall(inspect.cleandoc(_text(each))) for each in (old, new)]
    if tests[0] != tests[1]:
        renames = {pair.base.name: pair.target.name for pair in change.renamed}
        renamed = [re.sub(r"""(?<![\w'"])\w+(?=[(.])""", lambda m: renames.get(m[0], m[0]), test) for test in tests[0]]
        if renamed != tests[1]:
            return "changed doctest in the docstring"
    return "code reads the docstring" if is_read else ""


class _Reads(NamedTuple):
    """From what the code of one side takes docstrings."""

    modules: list[Module]
    names: set[str]
    receivers: set[object]
    holders: set[object]  # It takes them from the members of these that it finds by name.
    blind: list[Module]  # These take one from something that no name resolves to.


@once
def _reads(side: Side) -> _Reads:
    modules = list(dict.fromkeys(each for word, use in DOC_READERS.items() for each in side.index.modules(word, use)))
    owners = [(reader, without_class(each)) for reader in modules for each in _documents_read(reader)]
    accesses = ((reader, reflection.access(owner)) for reader, owner in owners)
    return _Reads(
        modules,
        {last_name(owner) for _, owner in owners},
        {side.classes.receiver(*each) for each in owners},
        {side.classes.receiver(reader, found.owner) for reader, found in accesses if found},
        list(dict.fromkeys(reader for reader, owner in owners if not side.resolver.binding(reader, owner))),
    )


def _is_read(change: Change, unit: Unit, name: str) -> bool:
    """Return whether code takes the docstring from this definition, or from any object that it is handed."""
    classes, top = change.target.classes, unit.top
    family = classes.lineage(class_of(top)) if top.kind == "class" else []
    reads = _reads(change.target)
    if name in reads.names or not (reads.receivers if unit is top else reads.holders).isdisjoint(family):
        return True
    homes = {unit.module, *(each.module for each in family)}
    is_read_blindly = any(each in homes or top.name in each.source.text for each in reads.blind)
    is_read_far_off = unit is top and bool(reads.blind)
    tables = change.search.modules(name, Use.NAME) if is_read_far_off and unit.kind == "function" else ()
    if any(_is_in_table(module, name) for module in tables):
        return True
    if is_read_far_off and any(mentions_any(each, *DOC_READERS) for each in recipients(classes, change.search, name)):
        return True
    return is_read_blindly and _is_handed_around(change, unit, [*reads.modules, *change.target.modules.values()])


def _is_in_table(module: Module, name: str) -> bool:
    uses = (node for node in module.scopes.names(name) if module.scopes.places[node].scope.eager)
    return any(isinstance(module.scopes.parent(node), ast.List | ast.Tuple | ast.Set | ast.Dict) for node in uses)


def _documents_read(reader: Module) -> Iterator[ast.expr]:
    for node in reader.scopes.attributes("__doc__"):
        if isinstance(node.ctx, ast.Load):
            yield node.value
    for call in reader.scopes.nodes(ast.Call, "getdoc", "__doc__"):
        if call.args and (last_name(call.func) == "getdoc" or "__doc__" in map(string, call.args)):
            yield call.args[0]


def _is_handed_around(change: Change, unit: Unit, modules: list[Module]) -> bool:
    """Return whether a definition is used as a value, or may be found among the names of its class or module."""
    for call in ast.walk(unit.parent.node if unit.parent else unit.module.source.tree):
        if isinstance(call, ast.Call) and dotted(call.func) in ("dir", "vars", "globals", "getattr"):
            is_computed = len(call.args) < 2 or string(call.args[1]) is None
            if is_computed and (
                not call.args or (unit.parent and change.target.classes.self_of(unit.module, call.args[0]))
            ):
                return True
    for module in (each for each in modules if unit.name in each.source.text):
        for node in (*module.scopes.names(unit.name), *module.scopes.attributes(unit.name)):
            if module.scopes.places[node].role == "code":
                parent = module.scopes.parent(node)
                if not isinstance(parent, ast.Attribute | ast.ClassDef) and getattr(parent, "func", None) is not node:
                    return True
    return False


def _module_docstring(change: Change, old: Module | None, new: Module) -> Iterator[ResidueSpan]:
    before, after = _docstring(old.source.tree) if old else None, _docstring(new.source.tree)
    if _text(before) != _text(after):
        is_read = bool(new.scopes.names("__doc__"))
        name = Binding("module", new.path).short_name
        readers = [
            each for word, use in DOC_READERS.items() if old for each in change.search.modules(word, use, [name])
        ]
        owners = (change.target.resolver.binding(each, owner) for each in readers for owner in _documents_read(each))
        is_read = is_read or Binding("module", new.path) in owners
        if reason := _why_not_prose(change, before, after, is_read):
            yield _differing(f"{reason} of the module", old, before, new, after)


def _differing(
    reason: str, old: Module | None, before: ast.AST | None, new: Module, after: ast.AST | None
) -> ResidueSpan:
    olds = {n: old.source.line(n).strip() for n in lines_of(before)} if old and before else {}
    news = {n: new.source.line(n).strip() for n in lines_of(after)} if after else {}
    removed = [n for n, text in olds.items() if text not in news.values()]
    added = [n for n, text in news.items() if text not in olds.values()]
    if not removed and not added:
        removed, added = list(olds), list(news)
    paths = old.path if old and removed else None, new.path if added else None
    return ResidueSpan(reason, paths[0], removed, paths[1], added, can_change_behaviour=reason.startswith("code reads"))
