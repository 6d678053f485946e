"""How dotted names and file paths correspond. `edit` and `check` share this and no other analysis."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property
from posixpath import dirname, join, normpath

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("src", "lib", "python")
_TEST_CODE = re.compile(r"(^|/)(_?tests?/|testing/(.*/)?test|test_[^/]*$|[^/]*_test\.py$|(conftest|tests)\.py$)")
# Each project has its own folder of these names, and they are never on the path together.
_UNSHARED = ("test", "tests", "testing", "doc", "docs", "examples", "scripts", "tools", "benchmarks")


class Layout:
    """The import structure of a set of root-relative paths.

    A module is named by its path: that of its file, of its `__init__.py`, or of the folder of a namespace package.
    """

    def __init__(
        self, paths: Iterable[str], source_roots: Iterable[str] = (), extends_path: Callable[[str], bool] | None = None
    ) -> None:
        """`extends_path` says whether an `__init__.py` makes its package a namespace, as `pkgutil.extend_path` does."""
        self._extends_path = extends_path
        paths = list(paths)
        self.files = {path for path in paths if path[-3:] == ".py"}
        self.folders: set[str] = set()  # those that hold Python, at any depth
        for folder in {path.rpartition("/")[0] for path in self.files}:
            while folder and folder not in self.folders:
                self.folders.add(folder)
                folder = folder.rpartition("/")[0]
        projects = {"", *(dirname(path) for path in paths if path.endswith(_PROJECT_FILES))}
        projects = {folder for folder in projects if not self.is_package(folder)}
        declared = list(map(root_folder, source_roots))
        found = [
            root
            for project in sorted(projects, key=lambda folder: (folder.count("/"), len(folder), folder))
            for root in (*(join(project, name) for name in _SOURCE_FOLDERS), project)
            if root in self.folders and not self.is_package(root)
        ]
        # `setup.py` can be an ordinary module, so a folder inside a package is never a root.
        found = [root for root in found if not any(map(self.is_package, _ancestors(root)))]
        self.roots = list(dict.fromkeys([*declared, "", *found]))
        self._is_root = set(self.roots).__contains__
        self._found: dict[tuple[str, str], str | None] = {}
        self._submodules: dict[tuple[str, str], str | None] = {}
        self._paths: dict[str, list[str]] = {}
        self._portions: dict[str, list[str]] = {}

    def is_package(self, folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in self.files

    def files_under(self, folder: str) -> list[str]:
        """Return, in order, the Python files at any depth in a folder that is not the root."""
        files = self._sorted_files
        return files[bisect_left(files, f"{folder}/") : bisect_left(files, f"{folder}0")]  # `0` follows `/`.

    @cached_property
    def _sorted_files(self) -> list[str]:
        return sorted(self.files)

    def name(self, path: str) -> str:
        """Return the dotted name of a module, whether or not it exists yet."""
        stem = path.removesuffix(".py").removesuffix("/__init__")
        root = next(filter(self._is_root, _ancestors(stem)), "")
        return stem[len(root) :].lstrip("/").replace("/", ".")

    def other_names(self, path: str) -> dict[str, str]:
        """Return the names that a module has if a folder above it is put on the path, each with that folder.

        Those that already lead to a file are left out, and so is a folder inside a package.
        """
        stem = path.removesuffix(".py").removesuffix("/__init__")
        folders = (each for each in _ancestors(stem) if not any(map(self.is_package, [each, *_ancestors(each)])))
        names = {stem[len(folder) :].lstrip("/").replace("/", "."): folder for folder in folders}
        return {name: folder for name, folder in names.items() if not self.find(name)}

    def find(self, dotted: str, importer: str = "") -> str | None:
        """Return the module that `import dotted` reaches from the file `importer`, if it is in the repository."""
        top, *rest = dotted.split(".")
        module = self._top(top, importer.rpartition("/")[0])
        for name in rest:
            module = module and self.submodule(module, name)
        return module

    def find_relative(self, importer: str, level: int, dotted: str = "") -> str | None:
        """Return the module that `from <level dots><dotted> import ...` reaches from the file `importer`."""
        folders = _ancestors(importer)
        if level > len(folders):
            return None
        folder = folders[level - 1]
        module: str | None = f"{folder}/__init__.py" if self.is_package(folder) else folder
        for name in filter(None, dotted.split(".")):
            module = None if module is None else self.submodule(module, name)
        return module

    def submodule(self, package: str, name: str) -> str | None:
        if package.endswith(".py") and not f"/{package}".endswith("/__init__.py"):
            return None
        if (package, name) not in self._submodules:
            self._submodules[package, name] = self._submodule(package, name)
        return self._submodules[package, name]

    def submodule_names(self, package: str) -> set[str]:
        """Return the names of the modules and folders that lie directly in a package."""
        return self._names_by_folder.get(dirname(package), set())

    @cached_property
    def words(self) -> set[str]:
        """The name of each module and folder, without those above it."""
        return {name.removesuffix(".py") for name in {path.rpartition("/")[2] for path in (*self.files, *self.folders)}}

    @cached_property
    def _names_by_folder(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for folder, _, name in (path.removesuffix(".py").rpartition("/") for path in (*self.files, *self.folders)):
            found.setdefault(folder, set()).add(name)
        return found

    def _submodule(self, package: str, name: str) -> str | None:
        if package.endswith(".py"):
            return next(filter(None, (self._in_folder(folder, name) for folder in self._path_of(package))), None)
        found = [module for folder in self.portions(package) if (module := self._in_folder(folder, name))]
        return next((module for module in found if module.endswith(".py")), found[0] if found else None)

    def portions(self, folder: str) -> list[str]:
        """Return the folders that make up a namespace package: this one, and those of its name under other roots."""
        if folder not in self._portions:
            inner = "" if folder in self.roots else self.name(folder).replace(".", "/")
            others = (join(root, inner) for root in self.roots if inner and inner.split("/")[0] not in _UNSHARED)
            shared = (
                other
                for other in others
                if other in self.folders and not any(map(self.is_package, [other, *_ancestors(other)]))
            )
            is_in_package = any(map(self.is_package, _ancestors(folder)))
            self._portions[folder] = [folder] if is_in_package else list(dict.fromkeys([folder, *shared]))
        return self._portions[folder]

    def _path_of(self, package: str) -> list[str]:
        """Return a package's folder and, if it extends its `__path__`, those of its name under other roots."""
        if package not in self._portions:
            own, inner = dirname(package), self.name(package).replace(".", "/")
            others = [each for root in self.roots if (each := join(root, inner)) in self.folders and each != own]
            is_extended = others and self._extends_path and package in self.files and self._extends_path(package)
            self._portions[package] = [own, *others] if is_extended else [own]
        return self._portions[package]

    def _in_folder(self, folder: str, name: str) -> str | None:
        stem = f"{folder}/{name}" if folder else name
        is_folder = stem in self.folders
        if is_folder and (path := f"{stem}/__init__.py") in self.files:
            return path
        return path if (path := f"{stem}.py") in self.files else stem if is_folder else None

    def _top(self, name: str, folder: str) -> str | None:
        if (name, folder) not in self._found:
            found = [module for root in self._search_path(name, folder) if (module := self._in_folder(root, name))]
            if not found:
                return self._found.setdefault((name, folder), None)
            # As in Python, a folder with no `__init__.py` loses to a real module anywhere on the path.
            real = [module for module in found if module.endswith(".py")]
            real = [module for module in real if not self._is_namesake_inside(module, found)]
            fallback = [] if name in sys.stdlib_module_names else [each for each in found if each in self.folders]
            self._found[name, folder] = next(iter(real or fallback), None)
        return self._found[name, folder]

    def _is_namesake_inside(self, module: str, found: list[str]) -> bool:
        """Return whether a module such as `shop/shop.py` is only a part of a namespace package that holds packages."""
        folder = dirname(module)
        is_inside = folder in found and folder not in self.roots
        return is_inside and any(dirname(each) == folder and self.is_package(each) for each in self.folders)

    def _search_path(self, name: str, folder: str) -> list[str]:
        """Return the folders to search. That of a script, or the one that pytest adds for a test, comes first."""
        if name in sys.stdlib_module_names:
            return self.roots[: self.roots.index("") + 1]
        if folder not in self._paths:
            above = [folder, *_ancestors(folder)]
            outside = [root for root in above if not any(map(self.is_package, [root, *_ancestors(root)]))]
            first = [folder] * (folder in outside)
            self._paths[folder] = list(dict.fromkeys([*first, *filter(self._is_root, above), *self.roots, *outside]))
        return self._paths[folder]


def is_test_code(path: str) -> bool:
    """Return whether a file is a test, or lies among tests, by the usual names."""
    return bool(_TEST_CODE.search(path))


def makes_namespace(init: bytes) -> bool:
    """Return whether the text of an `__init__.py` adds the folders of its name under other roots to its package."""
    return b"extend_path(" in init or b"declare_namespace(" in init


def root_folder(source_root: str) -> str:
    """Return the folder that an entry of `source-roots` names, which is empty for the repository's root."""
    return normpath(source_root.replace("\\", "/")).strip("/").removesuffix(".")


def _ancestors(path: str) -> list[str]:
    """Return the folders above a path, nearest first, ending with the root."""
    folders = []
    while path:
        path = path.rpartition("/")[0]
        folders.append(path)
    return folders
