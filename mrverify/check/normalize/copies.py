"""Equal functions that became one. Only code that tells two such objects apart could notice."""

from __future__ import annotations

import ast

from mrverify.check.normalize.evaluation import is_literal
from mrverify.check.normalize.mentions import Mention, Mentions
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.bindings import Binding, definition
from mrverify.model.conventions import HOOKS
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, defaults_of


@once
def may_be_merged(base: Side, unit: Unit) -> bool:
    """Return whether a function holds no state, and is used, but only to be called or to be a call's `key`."""
    node = unit.node
    if unit.parent or not isinstance(node, Function) or node.decorator_list or len(unit.module.binders[unit.name]) > 1:
        return False
    if unit.name.startswith("test") or HOOKS.fullmatch(unit.name):
        return False
    if not all(map(is_literal, defaults_of(node.args).values())):
        return False
    uses = _unquoted_uses(base, unit.name).get(definition(unit), [])
    users = [(module.scopes.parent(use), use) for module, use in uses]
    return bool(uses) and all(getattr(user, "func", None) is use or _is_key(user) for user, use in users)


@once
def _unquoted_uses(base: Side, name: str) -> dict[Binding | None, list[Mention]]:
    """Return the uses of a name by what they reach, and none if a string holds the name."""
    mentions, found = Mentions(base), dict[Binding | None, list[Mention]]()
    for use in () if mentions.strings(name) else mentions.uses(name):
        found.setdefault(base.resolver.binding(*use), []).append(use)
    return found


def _is_key(node: ast.AST | None) -> bool:
    return isinstance(node, ast.keyword) and node.arg == "key"
