"""The fixtures, hooks and module-wide marks that pytest applies to a test."""

from __future__ import annotations

import ast
import re
from collections.abc import Set
from functools import cache

from mrverify.model.bodies import Body
from mrverify.model.classes import Callee, Class
from mrverify.model.collection import Collection
from mrverify.model.module import Module, Unit
from mrverify.model.pytest_config import MODULE_HOOKS
from mrverify.model.syntax import decorated_with, last_name, string
from mrverify.model.use import Use, may_use
from mrverify.model.walks import walk_into, walk_near

_OUTER = "the outer "
_MODULE_WIDE = re.compile("|".join(["pytestmark", r"pytest_\w+", *MODULE_HOOKS]))

# Common plugins ask for fixtures of these names, or offer ones that a project may override.
_OF_PLUGINS = re.compile(
    r"app|client|admin_(user|client)|db|settings|cache|loop|\w*event_loop\w*|anyio_backend|base_url|page|context|driver"
    r"|monkeypatch|request|recwarn|mocker|cap(sys|fd|log)\w*|tmp(dir|_path)\w*|\w+_(options|config|args|factory|setup)"
    r"|(django|celery|docker|vcr|browser|aiohttp|httpx|httpserver|faker|alembic|selenium|live_server|qapp)\w*"
)


def is_known_to_plugins(name: str) -> bool:
    return bool(_OF_PLUGINS.fullmatch(name))


def is_fixture(unit: Unit) -> bool:
    return decorated_with(unit.node, "fixture", "yield_fixture")


def _option(unit: Unit, name: str) -> ast.expr | None:
    calls = getattr(unit.node, "decorator_list", ())
    return next((each.value for call in calls for each in getattr(call, "keywords", ()) if each.arg == name), None)


def is_automatic(unit: Unit) -> bool:
    """Return whether pytest applies something to tests that do not ask for it."""
    autouse = _option(unit, "autouse")
    return bool(autouse and getattr(autouse, "value", True)) or bool(_MODULE_WIDE.fullmatch(unit.name))


def scope_of(fixture: Unit) -> str | None:
    """Return the scope of a fixture, or None if it is computed."""
    return string(scope) if (scope := _option(fixture, "scope")) else "function"


def _names_fixture(code: ast.AST) -> bool:
    return any(last_name(node) == "fixture" for node in walk_near(code, "fixture"))


class Fixtures:
    def __init__(self, collection: Collection) -> None:
        self.collection, self.program = collection, collection.program
        self._offered: dict[Module, dict[str, Unit]] = {}
        self._names_fixture = cache(_names_fixture)

    def offered_by(self, module: Module) -> dict[str, Unit]:
        """Return what a module defines or imports for pytest, by the names under which tests ask for it."""
        if module not in self._offered:
            offered = self._offered[module] = {}
            for name in sorted(self.program.names(module)):
                found = self.program.lookup(module, name)
                for unit in self.program.units(found.binding) if found else ():
                    if is_fixture(unit) or _MODULE_WIDE.fullmatch(name) or self._is_made(unit):
                        offered[string(_option(unit, "name")) or name] = unit
        return self._offered[module]

    def _is_made(self, unit: Unit) -> bool:
        """Return whether a variable holds what `pytest.fixture`, or a function that uses it, returned."""
        value = getattr(unit.node, "value", None)
        if not isinstance(value, ast.Call):
            return False
        maker = self.collection.classes.callee(unit.module, value.func)
        code = maker.node if isinstance(maker, Callee) else value.func
        return self._names_fixture(code)

    def providers(self, module: Module) -> list[Module]:
        """Return the modules that offer fixtures to the tests of a module, the nearest last."""
        return [*map(self.program.module, self.collection.conftests(module.path)), module]

    def available_in(self, module: Module) -> dict[str, Unit]:
        """Return what the tests of a module can get. The nearest definition of a name hides the others."""
        return {name: unit for provider in self.providers(module) for name, unit in self.offered_by(provider).items()}

    def is_available(self, name: str, module: Module) -> bool:
        return any(name in self.offered_by(provider) for provider in self.providers(module))

    def wanted_by(self, test: Unit, among: Set[str]) -> set[str]:
        """Return the names that a test, or a class of tests with its ancestors, may ask for."""
        wanted = self.requests(test, among)
        if isinstance(test.node, ast.ClassDef):
            for module, node in self.collection.classes.lineage(Class(test.module, test.node))[1:]:
                wanted |= self.requests(module.by_node[node], among) if node in module.by_node else set()
        return wanted

    def applied_in(self, module: Module, wanted: set[str]) -> dict[str, Unit]:
        """Return what a test in a module gets: what it wants, what is automatic, and what those ask for."""
        available = self.available_in(module)
        wanted = wanted.union(self.collection.configs.of(module.path).used_fixtures)
        reached = [name for name, unit in available.items() if name in wanted or is_automatic(unit)]
        providers = self.providers(module)[::-1]
        for name in reached:
            # A fixture that asks for its own name gets the one that it hides.
            plain = name.removeprefix(_OUTER * name.count(_OUTER))
            hidden = [unit for each in providers if (unit := self.offered_by(each).get(plain))][
                name.count(_OUTER) + 1 :
            ]
            if hidden and plain in self.requests(available[name]):
                available[_OUTER + name] = hidden[0]
                reached.append(_OUTER + name)
            reached += sorted(self.requests(available[name]).intersection(available).difference(reached))
        return {name: available[name] for name in reached}

    @staticmethod
    def requests(unit: Unit, among: Set[str] | None = None) -> set[str]:
        """Return the names of the fixtures that some code may ask for: its parameters, and its strings.

        Where only the names `among` some matter, a body that cannot ask for one of them is not read.
        """

        def may_ask(body: Body) -> bool:
            if among is None or body.hides_words:
                return True
            return any(may_use(body.text, word, Use.PARAMETER | Use.STRING) for word in body.words() & among)

        return {node.arg if isinstance(node, ast.arg) else string(node) or "" for node in walk_into(unit.node, may_ask)}
