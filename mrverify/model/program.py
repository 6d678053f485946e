"""One side of a change: its modules, read on demand, and what their top-level names stand for."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from posixpath import dirname, join

from mrverify.model.bindings import Binding, Found, one_of
from mrverify.model.deprecations import shim_for
from mrverify.model.guards import only_binder
from mrverify.model.imports import Import
from mrverify.model.layout import Layout, makes_namespace
from mrverify.model.module import Module, Unit, where
from mrverify.model.module_getattr import may_serve
from mrverify.model.scripts import is_script, python_in
from mrverify.model.source import Source, has_lone_return, head
from mrverify.model.syntax import Definition, dotted, last_name, string
from mrverify.pythons import OLDEST, PROJECT_FILES, defers_annotations, supported_minors
from mrverify.vcs import Snapshot

_GUARD_NAME = re.compile("TYPE_CHECK|MYPY|TYPING")
# Each of these starts with plain text, which makes its search many times as fast.
_MAKES_NAMES: tuple[bytes, ...] = (
    rb"als\(\)(?:(?<=\bglobals..)|(?<=\blocals..))",
    rb"vars\(\)(?<=\bvars..)",
    rb"exec\((?<=\bexec.)",
    rb"sys\.modules\[",
    rb"_convert_\((?<=\b_convert_.)",
    rb"global_enum\b(?<=\bglobal_enum)",
)
_SOURCES_KEPT = 200
END = (2**31, 0)
_new = tuple.__new__  # This is three times as fast as a NamedTuple's own constructor.

_Stars = tuple[dict[str, list[Unit | Import]], list[Unit | Import]]
Modules = dict[tuple[str, str], Module]


class Program:
    def __init__(self, snapshot: Snapshot, source_roots: Iterable[str], shared: Modules) -> None:
        """The two sides of a change pass the same `shared`, so that an unchanged file is parsed once."""
        self.snapshot = snapshot
        self.layout = Layout(snapshot.entries, source_roots, self._extends_path)
        self._shared = shared
        self._modules: dict[str, Module] = {}
        self._found: dict[tuple[str, str], Found | None] = {}
        self._public: dict[str, set[str]] = {}
        self._open: set[tuple[str, str]] = set()
        self._stars: dict[Module, _Stars] = {}
        self._cuts = 0
        self._loads: dict[tuple[str, Import], list[str]] = {}
        self._packages: dict[str, list[str]] = {}
        self._oldest: dict[str, int] = {}
        self._deferring: dict[str, bool] = {}
        self._guards: dict[tuple[Source, str, str], bool] = {}
        self._origins: dict[tuple[str, int, str], Binding] = {}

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

    def _defers_annotations(self, folder: str) -> bool:
        """Return whether the project that a folder belongs to runs only where annotations are deferred."""
        if folder not in self._deferring:
            entries = {name: self.snapshot.entries.get(join(folder, name)) for name in PROJECT_FILES}
            files = {name: self.snapshot.read(join(folder, name)) for name, at in entries.items() if at and at.is_file}
            is_inner = bool(folder) and not files
            self._deferring[folder] = (
                self._defers_annotations(dirname(folder)) if is_inner else defers_annotations(files.get)
            )
        return self._deferring[folder]

    def oldest_python(self, path: str) -> int:
        """Return the oldest minor version of Python 3 that a file's project declares, or else the oldest in use."""
        folder = dirname(path)
        if folder not in self._oldest:
            entries = {name: self.snapshot.entries.get(join(folder, name)) for name in PROJECT_FILES}
            files = {name: self.snapshot.read(join(folder, name)) for name, at in entries.items() if at and at.is_file}
            outer = self.oldest_python(folder) if folder else OLDEST
            self._oldest[folder] = min(supported_minors(files.get) if files else (), default=outer)
        return self._oldest[folder]

    def preload_imports(self, modules: Iterable[Module]) -> None:
        """Fetch in one call to git the files that these modules import."""
        self.snapshot.preload(
            path for module in modules for record in module.eager_imports for path in self.loads(module, record)
        )

    def units(self, binding: Binding) -> list[Unit]:
        return self.module(binding.path).by_name.get(binding.name, []) if binding.kind == "definition" else []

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
        if (found := self._origins.get(key := (importer, record.level, name or record.module))) is None:
            found = self._origins[key] = self._find_origin(*key)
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
        return self._origins.get((module.path, record.level, record.module)) or self._origin(module.path, record)

    def loads(self, module: Module, record: Import) -> list[str]:
        """The repository's files that an import runs, outermost package first."""
        if (found := self._loads.get(key := (module.path, record))) is None:
            found = self._loads[key] = self._find_loads(self.origin(module, record), record)
        return found

    def _find_loads(self, origin: Binding, record: Import) -> list[str]:
        if origin.kind != "module":
            return []
        paths = [*self.packages_above(origin.path), origin.path, self.layout.submodule(origin.path, record.attribute)]
        return [path for path in dict.fromkeys(paths) if path and path in self.layout.files]

    def packages_above(self, path: str) -> list[str]:
        folder = path.removesuffix("/__init__.py").rpartition("/")[0]
        if folder not in self._packages:
            is_inner = folder and folder not in self.layout.roots
            own = [f"{folder}/__init__.py"] if self.layout.is_package(folder) else []
            self._packages[folder] = [*self.packages_above(folder), *own] if is_inner else []
        return list(self._packages[folder])

    def imported(self, module: Module, record: Import) -> Found:
        """What an import binds."""
        if record.attribute:
            found = self.attribute(self.origin(module, record), record.attribute)
            return _new(Found, (found.binding, record, found.typing_only or record.timing == "typing"))
        binding = self.origin(module, record)
        if not record.alias.asname:
            binding = self._origin(module.path, record, record.name)
        return Found(binding, record, record.timing == "typing")

    def attribute(self, owner: Binding, name: str) -> Found:
        """`owner.name`, for an owner that is a module, or about which nothing is known."""
        if owner.kind != "module":
            inner = _new(Binding, (owner.kind, owner.path, f"{owner.name}.{name}", owner.parts))
            return _new(Found, (inner, None, False))
        module = self.module(owner.path) if owner.path in self.layout.files else None
        found = self.lookup(module, name) if module else None
        if found and not found.typing_only and not found.binding.is_broken:
            return found
        if path := self.layout.submodule(owner.path, name):
            return Found(Binding("module", path))
        if module and "__getattr__" in module.binders and (served := self._deprecated(module, name)):
            return served
        if module and (self.makes_names(module) or may_serve(module, name)):
            return Found(found.binding if found else Binding("opaque", owner.path, name))
        return found or Found(Binding("missing", owner.path, name))

    def _deprecated(self, module: Module, name: str) -> Found | None:
        """Return what a module's `__getattr__` gives for a name, where it only warns and hands on a known thing."""
        shim = shim_for(module, name)
        if shim is None or (key := (module.path, f"{name} of __getattr__")) in self._open:
            return None
        self._open.add(key)
        first, *rest = [*dotted(shim.value).split("."), *[name] * shim.is_owner]
        records = (module.imports.get(each) for each in ast.walk(shim.branch))
        record = next((each for each in records if each and each.name == first), None)
        found = self.imported(module, record) if record else self.lookup(module, first)
        for attribute in rest:
            is_module = found is not None and not found.typing_only and found.binding.kind == "module"
            found = self.attribute(found.binding, attribute) if found and is_module else None
        self._open.remove(key)
        return Found(found.binding, found.via) if found and not (found.typing_only or found.binding.is_broken) else None

    def makes_names(self, module: Module) -> bool:
        """Return whether a module may have names that neither its statements nor its `__getattr__` show."""
        if _MAKES_NAMES not in module.facts:
            hooks = [unit.lines for name in ("__getattr__", "__dir__") for unit in module.by_name.get(name, ())]
            found = _lines_that_make_names(module.source.data)
            module.facts[_MAKES_NAMES] = any(all(number not in each for each in hooks) for number in found)
        return module.source.is_blank or bool(module.facts[_MAKES_NAMES])

    def lookup(self, module: Module, name: str, before: tuple[int, int] = END) -> Found | None:
        """What a module-level name stands for, once the statements that start before a position have run."""
        key = module.path, name
        if before is END and key in self._found:
            return self._found[key]
        if name in module.plain:  # the common case, and one that may have thousands of binders
            is_bound = module.binders[name][0].at < before or name in module.rebound
            return (
                _new(Found, (_new(Binding, ("definition", module.path, name, ())), None, False)) if is_bound else None
            )
        if (record := module.lone_imports.get(name)) and self.origin(module, record).kind == "external":
            if key not in self._found:
                self._found[key] = self.imported(module, record)
            return self._found[key] if record.at < before else None
        is_settled = before == END or all(binder.at < before for binder in self._candidates(module, name))
        if is_settled and key in self._found:
            return self._found[key]
        if key in self._open or len(self._open) > 100:
            self._cuts += 1
            return None
        self._open.add(key)
        cuts = self._cuts
        found = self._lookup(module, name, before)
        self._open.remove(key)
        if is_settled and (cuts == self._cuts or not self._open):  # an answer from inside a cycle is partial
            self._found[key] = found
        return found

    def _candidates(self, module: Module, name: str) -> list[Unit | Import]:
        named = module.binders.get(name, [])
        if "" not in module.binders:
            return named
        listed, others = self._stars_of(module)
        return sorted([*named, *listed.get(name, ()), *others], key=where)

    def _stars_of(self, module: Module) -> _Stars:
        """Return a module's star imports, by each name that an `__all__` lists, and those that may give any name."""
        if module not in self._stars:
            listed, others = self._stars[module] = {}, []
            for star in module.binders[""]:
                origin = self.origin(module, star) if isinstance(star, Import) else Binding("unbound")
                is_ours = origin.kind == "module" and origin.path in self.layout.files
                if is_ours and (exported := self.module(origin.path).exported) is not None:
                    for name in exported:
                        listed.setdefault(name, []).append(star)
                else:
                    others.append(star)
        return self._stars[module]

    def _lookup(self, module: Module, name: str, before: tuple[int, int]) -> Found | None:
        options: list[Found] = []
        for binder in self._candidates(module, name):
            if where(binder) >= before:
                break
            if isinstance(binder, Import) and not binder.name:
                supplied = self._from_star(module, binder, name)
                is_certain = binder.timing == "top" and all(found.binding.kind != "opaque" for found in supplied)
            else:
                supplied = self._from_binder(module, binder, name)
                is_certain = binder.timing == "top" if isinstance(binder, Import) else _always_binds(binder)
            if isinstance(binder, Unit) and isinstance(binder.node, ast.Delete):
                options, supplied = [], []
            if supplied and is_certain:  # what a star import gave earlier is gone for good
                options = [found for found in options if not found.via or found.via.name]
            options += supplied
        if name in module.rebound:
            options.append(Found(Binding("definition", module.path, name)))
        if len(options) == 1:
            return options[0]
        options = [found for found in options if not found.typing_only] or options
        return options[-1]._replace(binding=one_of([found.binding for found in options])) if options else None

    def _from_binder(self, module: Module, binder: Unit | Import, name: str) -> list[Found]:
        if isinstance(binder, Import):
            return [self.imported(module, binder)]
        if binder.kind == "statement":
            records = [each for each in module.eager_imports_of.get(name, ()) if each.line in binder.lines]
            is_alone = name not in module.rebound and all(each in (binder, *records) for each in module.binders[name])
            if records and is_alone and len(records) == len(module.binders_in(binder).get(name, ())):
                return [self.imported(module, record) for record in records]
        return [Found(Binding("definition", module.path, name), None, binder.guarded)]

    def _from_star(self, module: Module, star: Import, name: str) -> list[Found]:
        origin = self.origin(module, star)
        if origin.kind == "module" and origin.path in self.layout.files:
            source = self.module(origin.path)
            if not self._star_gives(source, name):
                return []
            found = self.attribute(origin, name) if source.exported else self.lookup(source, name)
            if found and source.exported is None and "__all__" in source.binders:
                found = found if name in _strings_in_all(source) else found._replace(binding=_maybe(found.binding))
            return [Found(found.binding, star, found.typing_only or star.timing == "typing")] if found else []
        if origin.kind == "module" or name.startswith("_"):
            return []
        return [Found(Binding("opaque", origin.path, f"{origin.name}.*.{name}"), star, star.timing == "typing")]

    def _star_gives(self, source: Module, name: str) -> bool:
        if source.exported is not None:
            return name in source.exported
        return not name.startswith("_") or "__all__" in source.binders

    def names(self, module: Module) -> set[str]:
        """The module's top-level names, with those that it star-imports from the repository."""
        if module.path not in self._public:
            names = self._public[module.path] = {*module.binders, *module.rebound} - {""}
            for star in module.binders.get("", ()):
                if isinstance(star, Import) and (path := self.origin(module, star).path) in self.layout.files:
                    names |= self.star_names(self.module(path))
        return self._public[module.path]

    def starred_packages(self, module: Module) -> list[tuple[Import, str]]:
        """The packages without `__all__` that a module star-imports, which gives it their loaded submodules too."""
        stars = (each for each in module.binders.get("", ()) if isinstance(each, Import))
        origins = ((each, self.origin(module, each).path) for each in stars)
        packages = ((each, path) for each, path in origins if path.endswith("__init__.py") and self.is_python(path))
        return [(each, path) for each, path in packages if not self.module(path).has_all]

    def star_names(self, module: Module) -> set[str]:
        """What `from module import *` may give."""
        return {name for name in module.exported or self.names(module) if self._star_gives(module, name)}


@lru_cache(maxsize=_SOURCES_KEPT)
def source_of(path: str, data: bytes) -> Source:
    """Parse a file once for all the commits that one process checks."""
    return Source(python_in(path, data))


def _lines_that_make_names(data: bytes) -> Iterator[int]:
    line, counted = 1, 0
    for at in sorted(match.start() for pattern in _MAKES_NAMES for match in re.finditer(pattern, data)):
        line, counted = line + data.count(b"\n", counted, at), at
        yield line


def _maybe(binding: Binding) -> Binding:
    """A name that a computed `__all__` may or may not pass on."""
    return Binding("several", "", binding.name, (Binding("unbound"), binding))


def _strings_in_all(module: Module) -> set[str | None]:
    return {string(node) for unit in module.by_name.get("__all__", ()) for node in ast.walk(unit.node)}


def _always_binds(unit: Unit) -> bool:
    return not unit.guarded and isinstance(unit.node, Definition | ast.Assign)
