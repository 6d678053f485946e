"""Find the functions that a side extracted from another function, or inlined into one."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mrverify.merge.tracking.steps import Steps
from mrverify.model.layout import is_test_code
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, last_name

_TELLING = 6  # A shorter line, such as `else:`, is often equal by chance.


class Extraction(NamedTuple):
    """Some statements of a helper stood in its caller. Either the side or the base has the helper."""

    caller: Unit  # as the base has it
    helper: Unit
    is_inlined: bool
    call: ast.Call  # in the version that has the helper
    is_only_use: bool  # If not, an edit of the statements in one place is no edit of them in all.


def _texts(unit: Unit) -> list[str]:
    return [line.strip() for line in unit.module.source.lines[unit.lines.start - 1 : unit.lines.stop - 1]]


@cache
def extractions(steps: Steps) -> list[Extraction]:
    removed, added = ([unit for unit in units if isinstance(unit.node, Function)] for units in steps.unpaired())
    pairs = [(old, new) for old, new in steps.partner.items() if (removed or added) and not old.members]
    pairs = [(old, new) for old, new in pairs if _texts(old) != _texts(new)]
    return [*_find(added, pairs, is_inlined=False), *_find(removed, pairs, is_inlined=True)]


def _find(helpers: list[Unit], pairs: list[tuple[Unit, Unit]], is_inlined: bool) -> Iterator[Extraction]:
    by_name: defaultdict[str, list[Unit]] = defaultdict(list)
    for helper in helpers:
        by_name[helper.name].append(helper)
    users = [old if is_inlined else new for old, new in pairs] if helpers else []
    uses: defaultdict[str, list[tuple[Unit, ast.AST]]] = defaultdict(list)
    for user in (*users, *(helper for helper in helpers if not is_test_code(helper.path))):
        for node in ast.walk(user.node):
            if isinstance(node, ast.Name | ast.Attribute) and last_name(node) in by_name:
                uses[last_name(node)].append((user, node))
    counterparts = {(old if is_inlined else new): (old, new if is_inlined else old) for old, new in pairs}
    for name, found in uses.items():
        for short, node in found if len(by_name[name]) == 1 else ():
            call = short.module.scopes.parent(node)
            if short in counterparts and isinstance(short.node, Function) and isinstance(call, ast.Call):
                (old, long), helper = counterparts[short], by_name[name][0]
                shifted = {text for text in set(_texts(long)) - set(_texts(short)) if len(text) >= _TELLING}
                if call.func is node and not shifted.isdisjoint(_texts(helper)):
                    yield Extraction(old, helper, is_inlined, call, len(found) == 1)
