"""The tests that pytest collects from a module, and the way in which it imports that module."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
from posixpath import dirname, join, normpath
from typing import NamedTuple

from mrverify.model.classes import Class, Classes
from mrverify.model.module import Unit
from mrverify.model.pytest_config import PytestConfig, PytestConfigs, is_named, is_under
from mrverify.model.syntax import Function, decorated_with, dotted, string


class Item(NamedTuple):
    """One run of a test, whatever its parameters."""

    test: Unit  # This is a function, a method, or a variable that may hold a test.
    holder: Unit | None  # This is the class that is collected, which may only inherit the test.
    path: str  # This file is where pytest finds it,
    name: str  # under this top-level name,
    line: int  # which this line binds.


class Collection:
    def __init__(self, classes: Classes) -> None:
        self.classes, self.program, self.layout = classes, classes.program, classes.program.layout
        self.configs = PytestConfigs(self.program.snapshot)
        self.is_test_file = cache(self._is_test_file)
        self.items = cache(lambda path: tuple(self._items(path)))

    def _is_test_file(self, path: str) -> bool:
        return self.configs.of(path).is_test_file(path)

    def conftests(self, path: str) -> list[str]:
        """Return the `conftest.py` files that apply to a file, outermost first."""
        found = []
        while path:
            found.append(join(path := dirname(path), "conftest.py"))
        return [each for each in reversed(found) if each in self.layout.files]

    def reason_to_skip(self, path: str) -> str:
        """Return what keeps a plain run of pytest away from a file, or nothing if nothing does."""
        for conftest in map(self.program.module, self.conftests(path)):
            statements = conftest.units if b"collect_ignore" in conftest.source.data else ()
            for nodes in (list(ast.walk(unit.node)) for unit in statements if unit.kind != "function"):
                if any(dotted(node).startswith("collect_ignore") for node in nodes):
                    patterns = (normpath(join(dirname(conftest.path), text)) for text in map(string, nodes) if text)
                    if any(is_under(path, pattern) for pattern in patterns):
                        return f"collect_ignore in {conftest.path}"
        return self.configs.of(path).reason_to_skip(path)

    def import_root(self, path: str) -> str:
        """Return the folder that pytest puts on `sys.path` to import a file, unless its import mode is `importlib`."""
        folder = dirname(path)
        while self.layout.is_package(folder) and folder.rpartition("/")[2].isidentifier():
            folder = dirname(folder)
        return folder

    def search_path(self, path: str) -> set[str]:
        """Return the folders that are sure to be on `sys.path` when pytest imports a file."""
        config = self.configs.of(path)
        files = [] if config.import_mode == "importlib" else [path, *self.conftests(path)]
        return {*config.python_path, *map(self.import_root, files)}

    def _items(self, path: str) -> Iterator[Item]:
        if not self.is_test_file(path):
            return
        if _is_switched_off((module := self.program.module(path)).by_name.get("__test__", [])):
            return
        config = self.configs.of(path)
        for name in sorted(self.program.names(module)):
            found = self.program.lookup(module, name)
            if found and not found.typing_only and (config.collects_imported or not found.via):
                for unit in self.program.units(found.binding)[-1:]:
                    line = found.via.line if found.via else unit.line
                    tests = self._tests(config, self._aliased(unit), name)
                    yield from (Item(test, holder, path, name, line) for test, holder in tests)

    def _aliased(self, unit: Unit) -> Unit:
        """Return the definition for which a variable is another name, and any other unit as it is."""
        value = getattr(unit.node, "value", None)
        binding = self.classes.resolver.binding(unit.module, value) if dotted(value) else None
        return [unit, *(self.program.units(binding) if binding else ())][-1]

    def _tests(self, config: PytestConfig, unit: Unit, name: str, depth: int = 0) -> Iterator[tuple[Unit, Unit | None]]:
        if not isinstance(unit.node, ast.ClassDef):
            patterns = config.functions if isinstance(unit.node, Function) else [*config.functions, *config.classes]
            if is_named(name, patterns) and _may_be_test(unit):
                yield unit, None
            return
        holder = Class(unit.module, unit.node)
        bases = [base.short_name for base in self.classes.foreign_bases(holder)] if unit.node.bases else []
        is_case = any("Test" in base for base in bases)
        lineage = [
            each.module.by_node[each.node] for each in self.classes.lineage(holder) if each.node in each.module.by_node
        ]
        members = {member.name: member for each in reversed(lineage) for member in each.members}
        switch = [members["__test__"]] if "__test__" in members else []
        is_plain = (is_named(name, config.classes) or switch) and members.keys().isdisjoint(("__init__", "__new__"))
        if not (is_case or is_plain) or _is_switched_off(switch) or depth > 5:
            return
        is_abc = any(dotted(each).endswith(("ABC", "ABCMeta")) for each in _headers(lineage))
        if is_abc and any(decorated_with(each.node, "abstractmethod") for each in members.values()):
            return
        for member_name, member in members.items():
            if member.kind == "class":
                yield from () if is_case else self._tests(config, member, member_name, depth + 1)
            elif member_name.startswith("test") if is_case else is_named(member_name, config.functions):
                yield from [(member, unit)] * _may_be_test(member)


def _headers(classes: list[Unit]) -> Iterator[ast.expr]:
    for node in (unit.node for unit in classes if isinstance(unit.node, ast.ClassDef)):
        yield from (*getattr(node, "bases", ()), *(keyword.value for keyword in getattr(node, "keywords", ())))


def _may_be_test(unit: Unit) -> bool:
    if isinstance(unit.node, Function):
        return not decorated_with(unit.node, "fixture", "property")
    return isinstance(getattr(unit.node, "value", None), ast.Call | ast.Attribute | ast.Name | ast.Lambda)


def _is_switched_off(switches: list[Unit]) -> bool:
    """Return whether `__test__` is False."""
    return any(getattr(getattr(unit.node, "value", None), "value", None) is False for unit in switches[-1:])
