"""What pytest collects, and how it imports it, according to the project's settings."""

from __future__ import annotations

import configparser
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join, normpath

import libcst as cst

from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.workspace import Workspace
from mrverify.settings import read_toml

_SECTIONS = {"pytest.ini": "pytest", ".pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, from the nearest to the root."""
    return [dirname(path), *folders_above(dirname(path))] if path else []


def _options(name: str, text: str) -> Mapping[str, object] | None:
    try:
        if name in _SECTIONS:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[_SECTIONS[name]])
        document = read_toml(text.encode(errors="replace"))
        table: dict[str, Mapping[str, object]] = (document["tool"] if name == "pyproject.toml" else document)["pytest"]
        return table.get("ini_options", table)
    except (configparser.Error, ValueError, KeyError):
        return None


class PytestConfig:
    """The settings that apply to one file."""

    def __init__(self, workspace: Workspace, path: str) -> None:
        self.root = ""
        self._options: Mapping[str, object] = {}
        for config in (join(folder, name) for folder in folders_above(path) for name in _FILES):
            if workspace.exists(config) and (found := _options(basename(config), workspace.read(config))) is not None:
                self.root, self._options = dirname(config), found
                break

    def _words(self, key: str, default: str = "") -> list[str]:
        value = self._options.get(key, default)
        return [str(each) for each in value] if isinstance(value, list) else str(value).split()

    @property
    def uses_importlib(self) -> bool:
        return bool(re.search(r"--import-mode[= ]+\W?importlib", " ".join(self._words("addopts"))))

    @property
    def search_path(self) -> list[str]:
        return [normpath(join(self.root, each)).removesuffix(".") for each in self._words("pythonpath")]

    def collects_file(self, path: str) -> bool:
        patterns = self._words("python_files", "test_*.py *_test.py")
        return any(
            fnmatchcase(path, f"*{each}") if "/" in each else fnmatchcase(basename(path), each) for each in patterns
        )

    def _matches(self, key: str, default: str, name: str) -> bool:
        return any(name.startswith(each) or fnmatchcase(name, each) for each in self._words(key, default))

    def is_test(self, resolver: ValueResolver, scope: LexicalScope) -> bool:
        """Return whether a test module that binds this function or class gets tests from it."""
        if not isinstance(scope.node, cst.ClassDef):
            return self._matches("python_functions", "test", scope.name) and "fixture" not in scope.decorators
        lineage = resolver.lineage(scope)
        is_case = any(name.endswith("TestCase") for each in lineage for name, _ in resolver.bases(each))
        inner = [each for cls in lineage for name in cls.bindings for each in cls.definitions(name)]
        is_named = is_case or self._matches("python_classes", "Test", scope.name)
        return is_named and any(self.is_test(resolver, each) for each in inner if each not in lineage)
