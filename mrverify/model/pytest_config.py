"""The settings by which pytest finds tests and imports their files."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from itertools import pairwise
from posixpath import basename, dirname, join, normpath

from mrverify.model.config_files import Table, parse_ini, parse_toml, strings_in, table_at
from mrverify.vcs import Snapshot

# Each file is listed with its table, in the order in which pytest tries them.
_FILES = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)
# pytest calls these functions of a test module for each of its tests, as it does an autouse fixture.
MODULE_HOOKS = (
    "setup_module",
    "teardown_module",
    "setUpModule",
    "tearDownModule",
    "setup_function",
    "teardown_function",
    "pytest_generate_tests",
)
_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


class PytestConfig:
    def __init__(self, path: str, options: Table) -> None:
        """`path` is the file that holds the options. It is empty where pytest runs with its defaults."""
        self.path, self._options = path, options
        # Without a configuration the runner may be Django's or unittest's, which find `tests.py` too.
        self.files = self._words("python_files") or ["test_*.py", "*_test.py", *["tests.py"] * (not path)]
        self.classes = self._words("python_classes") or ["Test"]
        self.functions = self._words("python_functions") or ["test"]
        self.import_mode = ["prepend", *self._arguments("--import-mode")][-1]
        self.keywords = set(re.findall(r"[^\s()]+", " ".join(self._arguments("-k")).lower())) - {"and", "or", "not"}
        self.runs_doctests = "--doctest-modules" in self._words("addopts")
        self.used_fixtures = self._words("usefixtures")
        self.python_path = self._from_root(self._words("pythonpath"))
        self.collects_imported = str(options.get("collect_imported_tests", True)).lower() not in ("false", "0", "no")

    def _words(self, key: str) -> list[str]:
        value = self._options.get(key)
        try:
            return shlex.split(value) if isinstance(value, str) else strings_in(value)
        except ValueError:
            return str(value).split()

    def _arguments(self, flag: str) -> list[str]:
        words = [part for word in self._words("addopts") for part in word.split("=", 1)]
        return [value for word, value in pairwise(words) if word == flag]

    def _from_root(self, paths: Iterable[str]) -> list[str]:
        return [normpath(join(dirname(self.path), path)).removesuffix(".") for path in paths]

    def is_test_file(self, path: str) -> bool:
        return path.endswith(".py") and any(_matches_path(path, pattern) for pattern in self.files)

    def reason_to_skip(self, path: str) -> str:
        """Return the setting that keeps a plain run of pytest away from a file, or nothing if none does."""
        starts = self._from_root(self._words("testpaths"))
        if starts and not any(is_under(path, start) for start in starts):
            return "testpaths"
        if any(is_under(path, each) for each in self._from_root(self._arguments("--ignore"))):
            return "--ignore"
        if any(is_under(path, each) for each in self._from_root(self._arguments("--ignore-glob"))):
            return "--ignore-glob"
        folder, patterns = dirname(path), self._words("norecursedirs") or _NOT_ENTERED
        while folder not in ("", dirname(self.path), *starts):
            if any(_matches_path(folder, pattern) for pattern in patterns):
                return "norecursedirs"
            folder = dirname(folder)
        return ""


class PytestConfigs:
    """The configurations of a tree. A test has the nearest one above it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_folder: dict[str, PytestConfig] = {}

    def of(self, path: str) -> PytestConfig:
        if (folder := dirname(path)) not in self._by_folder:
            own = config_in(folder, self._read)
            self._by_folder[folder] = own or (self.of(folder) if folder else PytestConfig("", {}))
        return self._by_folder[folder]

    def _read(self, path: str) -> bytes | None:
        entry = self._snapshot.entries.get(path)
        return self._snapshot.read(path) if entry and entry.is_file else None


def config_in(folder: str, read: Callable[[str], bytes | None]) -> PytestConfig | None:
    """Return the configuration that a folder itself holds. `read` gives None for a file that is not there."""
    for name, table in _FILES:
        if (data := read(path := join(folder, name))) is not None:
            parse = parse_toml if name.endswith(".toml") else parse_ini
            options = table_at(parse(data), *table.split(".")) if b"pytest" in data else {}
            if options or "pytest" in name:
                return PytestConfig(path, options)
    return None


def is_named(name: str, patterns: Iterable[str]) -> bool:
    """Return whether a name starts with one of some prefixes, or matches one that is a pattern."""
    return any(name.startswith(each) or (not each.isidentifier() and fnmatchcase(name, each)) for each in patterns)


def is_under(path: str, pattern: str) -> bool:
    return not pattern or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def _matches_path(path: str, pattern: str) -> bool:
    return fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(basename(path), pattern)
