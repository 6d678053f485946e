"""Read the arguments of `setup()` from a `setup.py`, without running it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from mrverify.model.syntax import last_name, parse

# It takes `namespaces`, `where`, `exclude` and `include`, and gives the names of the packages.
Finder = Callable[..., list[str]]
_FINDERS = {"find_packages": False, "find_namespace_packages": True}
_MUTATORS = {"append", "extend", "insert", "remove", "pop", "update", "setdefault", "add", "discard", "clear"}


class Computed(Exception):
    """A value that only running the script would tell."""


class SetupScript:
    def __init__(self, data: bytes) -> None:
        """Raise Computed if the script does not parse."""
        try:
            self.tree = parse(data)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Computed from error
        self.calls: list[ast.Call] = []
        self._values: defaultdict[str, list[ast.expr | None]] = defaultdict(list)
        self._items: defaultdict[str, set[object]] = defaultdict(set)  # These keys of a dictionary are assigned.
        assigned: dict[ast.AST, ast.expr | None] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                assigned |= dict.fromkeys(node.targets if isinstance(node, ast.Assign) else [node.target], node.value)
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self._values[node.id].append(assigned.get(node))
            elif isinstance(node, ast.arg):
                self._values[node.arg].append(None)
            elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
                self._items[last_name(node.value)].add(getattr(node.slice, "value", None))
            elif isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
                self._values[last_name(node.value)].append(None)
            elif isinstance(node, ast.Call) and last_name(node.func) == "setup":
                self.calls.append(node)

    def argument(self, name: str) -> ast.expr | None:
        """Return the expression that is passed for a keyword. Raise Computed if `**` may hide it."""
        found = [self._in_keywords(call.keywords, name) for call in self.calls]
        if len({each and ast.dump(each) for each in found}) > 1:
            raise Computed
        return found[0] if found else None

    def _in_keywords(self, keywords: list[ast.keyword], name: str) -> ast.expr | None:
        if given := [each.value for each in keywords if each.arg == name]:
            return given[0]
        for options in (each.value for each in keywords if each.arg is None):
            if any(key == name or not isinstance(key, str) for key in self._items[last_name(options)]):
                raise Computed
            if found := self._in_keywords(_as_keywords(self.definition(options)), name):
                return found
        return None

    def definition(self, node: ast.expr) -> ast.expr:
        """Return the one value that a variable has, and any other expression as it is."""
        if not isinstance(node, ast.Name):
            return node
        if len(values := self._values[node.id]) != 1 or values[0] is None:
            raise Computed
        return values[0]

    def evaluate(self, node: ast.expr, find: Finder) -> Any:
        try:
            return self._evaluate(node, find)
        except (TypeError, AttributeError, RecursionError) as error:
            raise Computed from error

    def _evaluate(self, node: ast.expr, find: Finder) -> Any:
        def value(inner: ast.expr) -> Any:
            return self._evaluate(inner, find)

        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name) and not self._items[node.id]:
            return value(self.definition(node))
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            parts = (value(each.value) if isinstance(each, ast.Starred) else [value(each)] for each in node.elts)
            return [item for part in parts for item in part]
        if isinstance(node, ast.Dict) and all(node.keys):
            return {value(key): value(item) for key, item in zip(node.keys, node.values, strict=True) if key}
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return value(node.left) + value(node.right)
        if isinstance(node, ast.JoinedStr):
            return "".join(value(each.value if isinstance(each, ast.FormattedValue) else each) for each in node.values)
        if isinstance(node, ast.Call) and all(each.arg for each in node.keywords):
            name, arguments = last_name(node.func), list(map(value, node.args))
            keywords = {str(each.arg): value(each.value) for each in node.keywords}
            is_redefined = any(getattr(each, "name", "") == name for each in getattr(self.tree, "body", ()))
            if name in _FINDERS and not is_redefined:
                return find(_FINDERS[name], *arguments, **keywords)
            if name in ("list", "tuple", "sorted", "dict"):
                return dict(*arguments, **keywords) if name == "dict" else list(*arguments)
        raise Computed


def _as_keywords(node: ast.expr) -> list[ast.keyword]:
    if isinstance(node, ast.Call) and last_name(node.func) == "dict" and not node.args:
        return node.keywords
    if isinstance(node, ast.Dict) and all(key is None or isinstance(key, ast.Constant) for key in node.keys):
        return [
            ast.keyword(getattr(key, "value", None), item) for key, item in zip(node.keys, node.values, strict=True)
        ]
    raise Computed
