"""What helps a reader of an edited definition: the renames to apply to its old lines, and what only types it."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable

from mrverify.check.change import Change
from mrverify.check.pairs import Pair
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, last_name, lines_of, parameters, statements_in

_IGNORE_ANNOTATIONS = {"staticmethod", "classmethod", "property", "abstractmethod", "overload", "override"}


def renames_by_line(change: Change, pair: Pair) -> dict[int, dict[str, str]]:
    """Return the verified renames on each line of the base.

    A word is left as it was unless every occurrence of it on its line is a use of the renamed thing. So is a name
    that takes part in a difference: applying the rename would hide the edit, or print code that never existed.
    """
    comparison = change.comparisons[pair]
    differing = {
        word
        for difference in comparison.differences
        for token in (*difference.removed, *difference.added)
        if token.kind not in ("row", "syntax")
        for word in re.findall(r"\w+", token.text)
    }
    uses: defaultdict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
    for old, new in comparison.links:
        if old.text != new.text and old.kind != "string" and differing.isdisjoint((old.text, new.text)):
            is_spelled_so = old.kind != "reference" or new.reference.spelling.rpartition(".")[2] == new.text
            if is_spelled_so and not {old.text, new.text} & {"self", "cls"}:
                uses[old.line][old.text, new.text] += 1
    found = {}
    for number, counts in uses.items():
        words = Counter(re.findall(r"\w+", pair.base.module.source.line(number)))
        found[number] = {old: new for (old, new), count in counts.items() if words[old] == count}
    return found


class Typing:
    """Tells the differences of a pair that only a type checker would notice."""

    def __init__(self, pair: Pair) -> None:
        self._is_guarded = pair.base.guarded and pair.target.guarded
        self._old, self._new = _statements_by_line(pair.base), _statements_by_line(pair.target)

    def is_all_that_differs(self, old_lines: Collection[int], new_lines: Collection[int]) -> bool:
        olds = dict.fromkeys(self._old.get(number) for number in sorted(old_lines))
        news = dict.fromkeys(self._new.get(number) for number in sorted(new_lines))
        before, after = list(map(_untyped, olds)), list(map(_untyped, news))
        is_retyped = None not in before and before == after and list(map(_types, olds)) != list(map(_types, news))
        return self._is_guarded or is_retyped


def _statements_by_line(unit: Unit) -> dict[int, ast.stmt]:
    """Return the innermost statement on each line of a function. Annotations elsewhere may declare fields."""
    nodes = statements_in(unit.node) if isinstance(unit.node, Function) else ()
    statements = [node for node in nodes if isinstance(node, ast.stmt)]
    if any(isinstance(node, ast.ClassDef) for node in statements):
        return {}
    return {number: node for node in statements for number in lines_of(node)}


def _untyped(node: ast.stmt | None) -> object:
    """Return a signature or an assignment without its annotations, and None for any other statement."""
    if isinstance(node, Function) and _IGNORE_ANNOTATIONS.issuperset(map(last_name, node.decorator_list)):
        given = node.args
        shape = len(given.posonlyargs), len(given.args), bool(given.vararg), bool(given.kwarg)
        values = _spelled(*node.decorator_list, *given.defaults, *given.kw_defaults)
        return type(node), node.name, shape, tuple(each.arg for each in parameters(given)), values
    if isinstance(node, ast.AnnAssign):
        return _spelled(node.target, node.value)
    return _spelled(*node.targets, node.value) if isinstance(node, ast.Assign) else None


def _types(node: ast.stmt | None) -> Hashable:
    if isinstance(node, Function):
        return _spelled(node.returns, *(each.annotation for each in parameters(node.args)))
    return _spelled(getattr(node, "annotation", None))


def _spelled(*nodes: ast.AST | None) -> Hashable:
    """Return the nodes of some expressions with their plain fields. Unlike `ast.dump`, this takes any depth."""
    return tuple(
        node and tuple((type(each), *map(_plain, ast.iter_fields(each))) for each in ast.walk(node)) for node in nodes
    )


def _plain(field: tuple[str, object]) -> Hashable:
    value = field[1]
    return len(value) if isinstance(value, list) else isinstance(value, ast.AST) or (type(value), value)
