"""What pytest collects, and how it imports it, according to the project's settings."""

from __future__ import annotations

from posixpath import dirname, join

import libcst as cst

from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.workspace import Workspace
from mrverify.model.pytest_config import PytestConfig, config_in, is_named


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, from the nearest to the root."""
    return [dirname(path), *folders_above(dirname(path))] if path else []


class Collector:
    """pytest, with the settings that apply to one file."""

    def __init__(self, workspace: Workspace, path: str) -> None:
        def read(file: str) -> bytes | None:
            return workspace.read(file).encode(errors="replace") if workspace.exists(file) else None

        found = (config_in(folder, read) for folder in folders_above(path))
        self._config = config = next(filter(None, found), PytestConfig("pytest.ini", {}))
        self.root, self.search_path = dirname(config.path), config.python_path
        self._workspace = workspace
        self.uses_importlib = config.import_mode == "importlib"

    def collects_file(self, path: str) -> bool:
        return self._config.is_test_file(path)

    def imports_by_bare_name(self, path: str) -> bool:
        """Return whether pytest puts a test file's own folder on `sys.path`, as it does outside packages."""
        is_packaged = self._workspace.exists(join(dirname(path), "__init__.py"))
        return self.collects_file(path) and not self.uses_importlib and not is_packaged

    def is_test(self, resolver: ValueResolver, scope: LexicalScope) -> bool:
        """Return whether a test module that binds this function or class gets tests from it."""
        if not isinstance(scope.node, cst.ClassDef):
            return is_named(scope.name, self._config.functions) and "fixture" not in scope.decorators
        lineage = resolver.lineage(scope)
        is_case = any(name.endswith("TestCase") for each in lineage for name, _ in resolver.bases(each))
        inner = [each for cls in lineage for name in cls.bindings for each in cls.definitions(name)]
        is_collected = is_case or is_named(scope.name, self._config.classes)
        return is_collected and any(self.is_test(resolver, each) for each in inner if each not in lineage)
