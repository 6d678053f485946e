"""Equal functions that became one. Only code that tells two such objects apart could notice."""

from __future__ import annotations

import ast

from mrverify.check.normalize.evaluation import is_literal
from mrverify.check.normalize.mentions import Mentions
from mrverify.check.side import Side
from mrverify.model.bindings import definition
from mrverify.model.conventions import HOOKS
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, defaults_of


def may_be_merged(base: Side, unit: Unit) -> bool:
    """Return whether a function holds no state, and is used, but only to be called or to be a call's `key`."""
    node = unit.node
    if unit.parent or not isinstance(node, Function) or node.decorator_list or len(unit.module.binders[unit.name]) > 1:
        return False
    if unit.name.startswith("test") or HOOKS.fullmatch(unit.name):
        return False
    mentions = Mentions(base)
    if not all(map(is_literal, defaults_of(node.args).values())) or any(mentions.strings(unit.name)):
        return False
    uses = [each for each in mentions.uses(unit.name) if base.resolver.binding(*each) == definition(unit)]
    users = [(module.scopes.parent(use), use) for module, use in uses]
    return bool(uses) and all(getattr(user, "func", None) is use or _is_key(user) for user, use in users)


def _is_key(node: ast.AST | None) -> bool:
    return isinstance(node, ast.keyword) and node.arg == "key"
