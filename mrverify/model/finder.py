"""The modules of one tree, read on demand, and the module that each import reaches."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from posixpath import dirname, join

from mrverify.model.bindings import Binding
from mrverify.model.guards import only_binder
from mrverify.model.imports import Import
from mrverify.model.layout import Layout, makes_namespace
from mrverify.model.module import Module
from mrverify.model.scripts import is_script, python_in
from mrverify.model.source import Source, has_lone_return, head
from mrverify.model.syntax import dotted, last_name
from mrverify.pythons import OLDEST, PROJECT_FILES, defers_annotations, supported_minors
from mrverify.vcs import Snapshot

_GUARD_NAME = re.compile("TYPE_CHECK|MYPY|TYPING")
_SOURCES_KEPT = 200

Modules = dict[tuple[str, str], Module]


class ModuleFinder:
    def __init__(self, snapshot: Snapshot, source_roots: Iterable[str], shared: Modules) -> None:
        """The two sides of a change pass the same `shared`, so that an unchanged file is parsed once."""
        self.snapshot = snapshot
        self.layout = Layout(snapshot.entries, source_roots, self._extends_path)
        self._shared = shared
        self._modules: dict[str, Module] = {}
        self._loads: dict[tuple[str, str], list[str]] = {}
        self._packages: dict[str, list[str]] = {}
        self._oldest: dict[str, int] = {}
        self._deferring: dict[str, bool] = {}
        self._guards: dict[tuple[Source, str, str], bool] = {}
        self._origins: dict[tuple[str, int, str], Binding] = {}  # The files of one folder find the same modules.

    def _extends_path(self, package: str) -> bool:
        return makes_namespace(self.snapshot.read(package))

    def is_python(self, path: str) -> bool:
        return path in self.layout.files and self.snapshot.entries[path].is_file

    def holds_python(self, path: str) -> bool:
        """Return whether a file may use a module: it is one itself, or a script or a notebook."""
        if path.endswith(".py"):
            return self.is_python(path)
        return self.snapshot.entries[path].is_file and is_script(path, self.snapshot.read(path))

    def module(self, path: str) -> Module:
        """A symlink reads as a module with an error, about which nothing is known."""
        if found := self._modules.get(path):
            return found
        entry = self.snapshot.entries[path]
        if (path, entry.oid) not in self._shared:
            source = source_of(path, self.snapshot.read(path)) if entry.is_file else Source(b"?")
            self._shared[path, entry.oid] = self._new_module(path, source)
        return self._modules.setdefault(path, self._shared[path, entry.oid])

    def read_as(self, path: str, source: Source) -> None:
        """Take a file as it was parsed with the help of the other side."""
        self._shared.setdefault((path, self.snapshot.entries[path].oid), self._new_module(path, source))

    def has_read(self, path: str) -> bool:
        return (path, self.snapshot.entries[path].oid) in self._shared

    def outline(self, path: str, cut: Callable[[bytes], bytes] = head) -> Module:
        """Enough of a module to know what it imports, which is quicker to parse than all of it."""
        entry = self.snapshot.entries[path]
        if (path, entry.oid) in self._shared or not self.is_python(path) or has_lone_return(self.snapshot.read(path)):
            return self.module(path)
        if (found := self._shared.get(key := (path, f"{entry.oid} {cut.__name__}"))) is None:
            source = Source(cut(self.snapshot.read(path)))
            found = self.module(path) if source.is_blank else self._new_module(path, source)
            if cut is head:  # Both sides trace the imports, and the other cuts are read once.
                self._shared[key] = found
        return found

    def _new_module(self, path: str, source: Source) -> Module:
        return Module(path, source, partial(self._is_guard, path, source), self._defers_annotations(dirname(path)))

    def _project_files(self, folder: str) -> dict[str, bytes]:
        entries = {name: self.snapshot.entries.get(join(folder, name)) for name in PROJECT_FILES}
        return {name: self.snapshot.read(join(folder, name)) for name, at in entries.items() if at and at.is_file}

    def _defers_annotations(self, folder: str) -> bool:
        """Return whether the project that a folder belongs to runs only where annotations are deferred."""
        if folder not in self._deferring:
            files = self._project_files(folder)
            is_inner = bool(folder) and not files
            self._deferring[folder] = (
                self._defers_annotations(dirname(folder)) if is_inner else defers_annotations(files.get)
            )
        return self._deferring[folder]

    def oldest_python(self, path: str) -> int:
        """Return the oldest minor version of Python 3 that a file's project declares, or else the oldest in use."""
        folder = dirname(path)
        if folder not in self._oldest:
            files = self._project_files(folder)
            outer = self.oldest_python(folder) if folder else OLDEST
            self._oldest[folder] = min(supported_minors(files.get) if files else (), default=outer)
        return self._oldest[folder]

    def preload_imports(self, modules: Iterable[Module]) -> None:
        """Fetch in one call to git the files that these modules import."""
        self.snapshot.preload(
            path for module in modules for record in module.eager_imports for path in self.loads(module, record)
        )

    def _is_guard(self, path: str, source: Source, test: ast.expr) -> bool:
        """Whether this is `typing.TYPE_CHECKING`, or a project's own constant that is named like it and is False."""
        if not _GUARD_NAME.search(last_name(test)) or not (written := dotted(test)):
            return False
        if (source, path, written) not in self._guards:
            self._guards[source, path, written] = self._names_a_guard(path, source, written)
        return self._guards[source, path, written]

    def _names_a_guard(self, path: str, source: Source, written: str) -> bool:
        for _ in range(5):
            name, _, rest = written.partition(".")
            if isinstance(node := only_binder(source, name), ast.Assign):
                return not rest and isinstance(node.value, ast.Constant) and node.value.value is False
            if not isinstance(node, ast.Import | ast.ImportFrom):
                return False
            alias = next(alias for alias in node.names if (alias.asname or alias.name) == name)
            record = Import(node, alias, "top")
            written = ".".join(filter(None, [record.attribute, rest]))
            origin = self._origin(path, record)
            if origin.kind != "module" or not self.is_python(path := origin.path):
                return origin.name in ("typing", "typing_extensions") and written == "TYPE_CHECKING"
            source = source_of(path, self.snapshot.read(path))
        return False

    def _origin(self, importer: str, record: Import, name: str = "") -> Binding:
        """The module that an import names, or the module `name` as that import would find it."""
        if (
            found := self._origins.get(key := (importer.rpartition("/")[0], record.level, name or record.module))
        ) is None:
            found = self._origins[key] = self._find_origin(importer, *key[1:])
        return found

    def _find_origin(self, importer: str, level: int, name: str) -> Binding:
        if level:
            start = self.layout.find_relative(importer, level)
            if start is None or (start in self.layout.roots and "__init__.py" not in self.layout.files):
                return Binding("missing", "", "." * level + name)
            parts = name.split(".") if name else []
        else:
            top, *parts = name.split(".")
            if (start := self.layout.find(top, importer)) is None:
                return Binding("external", "", name)
        for index, part in enumerate(parts):
            if (inner := self.layout.submodule(start, part)) is None:
                if not level and not index and self._is_portion_of_library(start, part):
                    return Binding("external", "", name)
                return Binding("missing", start, ".".join(parts[index:]))
            start = inner
        return Binding("module", start)

    def _is_portion_of_library(self, package: str, name: str) -> bool:
        """Return whether a namespace gets a part from a dependency, as `acme.core` comes from `acme-core`."""
        if package.endswith(".py") and not self._extends_path(package):
            return False
        wanted = re.compile(rf"(?<![\w-]){re.escape(self.layout.name(package))}-{re.escape(name)}(?![\w-])".encode())
        return any(wanted.search(self.snapshot.read(path)) for path in PROJECT_FILES if path in self.snapshot.entries)

    def origin(self, module: Module, record: Import) -> Binding:
        return self._origins.get((module.folder, record.level, record.module)) or self._origin(module.path, record)

    def loads(self, module: Module, record: Import) -> list[str]:
        """The repository's files that an import runs, outermost package first."""
        if (origin := self.origin(module, record)).kind != "module":
            return []
        if (found := self._loads.get(key := (origin.path, record.attribute))) is None:
            paths = dict.fromkeys([*self.packages_above(origin.path), origin.path, self.layout.submodule(*key)])
            found = self._loads[key] = [path for path in paths if path and path in self.layout.files]
        return found

    def packages_above(self, path: str) -> list[str]:
        folder = path.removesuffix("/__init__.py").rpartition("/")[0]
        if folder not in self._packages:
            is_inner = folder and folder not in self.layout.roots
            own = [f"{folder}/__init__.py"] if self.layout.is_package(folder) else []
            self._packages[folder] = [*self.packages_above(folder), *own] if is_inner else []
        return list(self._packages[folder])


@lru_cache(maxsize=_SOURCES_KEPT)
def source_of(path: str, data: bytes) -> Source:
    """Parse a file once for all the commits that one process checks."""
    return Source(python_in(path, data))
