"""Which fixtures pytest gives to a test, following overrides and `conftest.py` files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from posixpath import join
from typing import NamedTuple

import libcst as cst

from mrverify.edit.analysis.collector import Collector, folders_above
from mrverify.edit.analysis.resolver import Defined, ValueResolver, module_of
from mrverify.edit.syntax.nodes import dotted_name, last_name
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.traversal import descendants, parameters
from mrverify.edit.workspace import Workspace
from mrverify.model.pytest_config import MODULE_HOOKS

Key = tuple[str, str]  # the file that defines a fixture, and its function's name
_BY_STRING = ("getfixturevalue", "lazy_fixture", "lazy_fixtures")


class Fixture(NamedTuple):
    name: str  # as tests ask for it
    function: LexicalScope
    autouse: bool
    is_shared: bool  # One instance serves several modules.


def as_fixture(function: LexicalScope, bound: str) -> Fixture | None:
    """Return the fixture that a function is, in a module that binds it to this name."""
    if bound in MODULE_HOOKS:
        return Fixture(bound, function, autouse=True, is_shared=False)
    for decorator in (each.decorator for each in getattr(function.node, "decorators", ())):
        if last_name(decorator) in ("fixture", "yield_fixture"):
            arguments = decorator.args if isinstance(decorator, cst.Call) else ()
            options = {dotted_name(each.keyword): each.value for each in arguments}
            name, scope = (getattr(options.get(key), "raw_value", "") for key in ("name", "scope"))
            autouse = "autouse" in options and dotted_name(options["autouse"]) != "False"
            return Fixture(name or bound, function, autouse, scope in ("session", "package"))
    return None


class Fixtures:
    """The answers hold until the workspace is next changed."""

    def __init__(self, resolver: ValueResolver) -> None:
        self._resolver, self._workspace = resolver, resolver.workspace
        self._offered: dict[str, dict[str, Fixture]] = {}

    def offered(self, path: str) -> dict[str, Fixture]:
        """Return the fixtures that a file defines or imports, by the names that tests ask for."""
        if path not in self._offered:
            found = (as_fixture(function, name) for name, function in self._functions(path))
            self._offered[path] = {each.name: each for each in found if each}
        return self._offered[path]

    def _functions(self, path: str) -> Iterator[tuple[str, LexicalScope]]:
        resolver = self._resolver
        for source in self._workspace.sources([path] if self._workspace.exists(path) else []):
            names = list(source.module.bindings)
            for module in filter(None, (module_of(resolver.layout, path, site.imported) for site in source.stars)):
                names += (
                    [name for name, _ in self._functions(module)] if module.endswith(".py") and module != path else []
                )
            for name in names:
                site = next((use.site for use in source.module.bindings.get(name, ()) if use.site), None)
                home = site and module_of(resolver.layout, path, site.imported)
                if home and not (home.endswith(".py") and "fixture" in self._workspace.read(home)):
                    if name not in MODULE_HOOKS:
                        continue  # This spares the parse of all that a test module imports.
                symbol = resolver.binding(path, name)
                if symbol and isinstance(value := resolver.meaning(symbol), Defined):
                    yield name, value.scope

    def providers(self, path: str) -> list[str]:
        """Return the files in which pytest looks for the fixtures of a test in this file, the nearest first."""
        conftests = (join(folder, "conftest.py") for folder in folders_above(path))
        return list(dict.fromkeys([path, *filter(self._workspace.exists, conftests)]))

    def requests(self, scope: LexicalScope) -> set[str]:
        """Return the names that a test, a class of tests or a fixture may ask for."""
        found: set[str] = set()
        for each in self._resolver.lineage(scope) if scope.kind == "class" else [scope]:
            found |= self.named_in(each.path, each.node)
            for node in descendants(each.node, skip=cst.FunctionDef):
                if isinstance(node, cst.FunctionDef):
                    found.update(parameter.name.value for parameter in parameters(node) if not parameter.default)
        return found

    def named_in(self, path: str, root: cst.CSTNode) -> set[str]:
        """Return the strings below a node that may name fixtures."""
        source = self._workspace.source(path)
        any_string = any(word in source.text for word in _BY_STRING)
        if not any_string and "usefixtures" not in source.text:
            return set()
        marks = [node for node in descendants(root) if isinstance(node, cst.Call) and last_name(node) == "usefixtures"]
        nodes = descendants(root) if any_string else (arg.value for call in marks for arg in call.args)
        return {node.raw_value for node in nodes if isinstance(node, cst.SimpleString)}

    def used(self, path: str, names: Iterable[str]) -> set[Fixture]:
        """Return every fixture of the project that runs for a test in this file which asks for these names."""
        layers = [self.offered(each) for each in self.providers(path)]
        wanted = [*names, *(each.name for layer in layers for each in layer.values() if each.autouse)]
        for use in self._workspace.source(path).module.bindings.get("pytestmark", ()):
            wanted += self.named_in(path, use.value) if use.value else ()
        found: set[Fixture] = set()
        seen: set[str] = set()
        for name in wanted:  # The list grows.
            for fixture in (layer[name] for layer in layers if name in layer) if name not in seen else ():
                seen.add(name)
                found.add(fixture)
                wanted += (asked := self.requests(fixture.function))
                if name not in asked:  # An override may ask for the fixture that it overrides.
                    break
        return found


def fixtures_by_test(workspace: Workspace, config: Collector, path: str) -> dict[str, dict[Key, Fixture]]:
    resolver, found = ValueResolver(workspace), {}
    fixtures, module = Fixtures(resolver), workspace.source(path).module
    for scope in (scope for name in module.bindings for scope in module.definitions(name)[-1:]):
        if config.is_test(resolver, scope):
            used = fixtures.used(path, fixtures.requests(scope))
            found[scope.name] = {(each.function.path, each.function.name): each for each in used}
    return found
