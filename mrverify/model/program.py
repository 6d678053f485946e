"""One side of a change, and what the top-level names of its modules stand for."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Set
from functools import lru_cache, partial

from mrverify.memo import once
from mrverify.model.bindings import Binding, Found, one_of
from mrverify.model.deprecations import Shim, shim_for
from mrverify.model.finder import ModuleFinder, Modules
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit, always_binds, where
from mrverify.model.module_getattr import may_serve
from mrverify.model.name_search import NameSearch
from mrverify.model.passages import lines_at
from mrverify.model.source import Source
from mrverify.model.syntax import dotted, string
from mrverify.vcs import Snapshot

# Each of these starts with plain text, which makes its search many times as fast.
_MAKES_NAMES: tuple[bytes, ...] = (
    rb"als\(\)(?:(?<=\bglobals..)|(?<=\blocals..))",
    rb"vars\(\)(?<=\bvars..)",
    rb"exec\((?<=\bexec.)",
    rb"sys\.modules\[",
    rb"_convert_\((?<=\b_convert_.)",
    rb"global_enum\b(?<=\bglobal_enum)",
)
_FEW_STARS = 3  # It is quicker to ask this many modules for a name than to list all theirs.
END = (2**31, 0)
_new = tuple.__new__  # This is three times as fast as a NamedTuple's own constructor.

_Stars = tuple[dict[str, list[Unit | Import]], list[Unit | Import]]


class Program(ModuleFinder):
    def __init__(self, snapshot: Snapshot, source_roots: Iterable[str], shared: Modules) -> None:
        super().__init__(snapshot, source_roots, shared)
        self._found: dict[tuple[str, str], Found | None] = {}
        self._public: dict[str, set[str]] = {}
        self._search = NameSearch()
        self._stars: dict[Module, _Stars] = {}

    def units(self, binding: Binding) -> list[Unit]:
        return self.module(binding.path).by_name.get(binding.name, []) if binding.kind == "definition" else []

    def alternatives(self, binding: Binding) -> list[Binding]:
        """Return a binding with all that it may turn out to be, where an `if` or a `try` chooses what is imported."""
        found = [binding]
        for each in found:  # The list grows.
            others = each.parts
            if each.kind == "definition" and self.is_python(each.path):
                home = self.module(each.path)
                others = tuple(self.imported(home, one).binding for one in home.eager_imports_of.get(each.name, ()))
            found += [other for other in dict.fromkeys(others) if other not in found]
        return found

    def modules_among(self, binding: Binding) -> list[str]:
        """Return the paths of the modules that a binding may be."""
        return [each.path for each in self.alternatives(binding) if each.kind == "module"]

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
            return _unknown_attribute(owner, name)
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
        key = module.path, f"{name} of __getattr__"
        return self._search.follow(key, partial(self._served, module, name, shim))[0] if shim else None

    def _served(self, module: Module, name: str, shim: Shim) -> Found | None:
        first, *rest = [*dotted(shim.value).split("."), *[name] * shim.is_owner]
        records = (module.imports.get(each) for each in ast.walk(shim.branch))
        record = next((each for each in records if each and each.name == first), None)
        found = self.imported(module, record) if record else self.lookup(module, first)
        for attribute in rest:
            is_module = found is not None and not found.typing_only and found.binding.kind == "module"
            found = self.attribute(found.binding, attribute) if found and is_module else None
        return Found(found.binding, found.via) if found and not (found.typing_only or found.binding.is_broken) else None

    def makes_names(self, module: Module) -> bool:
        """Return whether a module may have names that neither its statements nor its `__getattr__` show."""
        if _MAKES_NAMES not in module.facts:
            binders = (each for name in ("__getattr__", "__dir__") for each in module.binders.get(name, ()))
            hooks = [each.lines for each in binders if isinstance(each, Unit)]
            found = _lines_that_make_names(module.source)
            module.facts[_MAKES_NAMES] = any(all(number not in each for each in hooks) for number in found)
        return module.source.is_blank or bool(module.facts[_MAKES_NAMES])

    def lookup(self, module: Module, name: str, before: tuple[int, int] = END) -> Found | None:
        """What a module-level name stands for, once the statements that start before a position have run."""
        key = module.path, name
        if before is END and key in self._found:
            return self._found[key]
        if name in module.plain:  # the common case, and one that may have thousands of binders
            has_stars = "" in module.binders
            if before is END or module.binders[name][0].at < before or (not has_stars and module.rebinds(name)):
                return _new(Found, (_new(Binding, ("definition", module.path, name, ())), None, False))
            if not has_stars:
                return None
        if (record := module.lone_imports.get(name)) and self.origin(module, record).kind == "external":
            if key not in self._found:
                self._found[key] = self.imported(module, record)
            return self._found[key] if record.at < before else None
        is_settled = before == END or all(binder.at < before for binder in self._candidates(module, name))
        if is_settled and key in self._found:
            return self._found[key]
        found, is_whole = self._search.follow(key, partial(self._lookup, module, name, before))
        if is_settled and is_whole:
            self._found[key] = found
        return found

    def _candidates(self, module: Module, name: str) -> list[Unit | Import]:
        named = module.binders.get(name, [])
        if "" not in module.binders:
            return named
        listed, others = self._stars_of(module)
        return sorted([*named, *listed.get(name, ()), *others], key=where)

    def _stars_of(self, module: Module) -> _Stars:
        """Return a module's star imports, by each name that they are known to offer, and those that may give any."""
        if module not in self._stars:
            listed, others = self._stars[module] = {}, []
            for star in module.binders[""]:
                origin = self.origin(module, star) if isinstance(star, Import) else Binding("unbound")
                is_ours = origin.kind == "module" and origin.path in self.layout.files
                if is_ours and (offered := self._offered(self.module(origin.path), module)) is not None:
                    for name in offered:
                        listed.setdefault(name, []).append(star)
                else:
                    others.append(star)
        return self._stars[module]

    def _offered(self, source: Module, taker: Module) -> Iterable[str] | None:
        """Return at least the names that a star import brings to a module, unless a third one may add to them."""
        if source.exported is not None:
            return source.exported
        stars = source.binders.get("", ())
        if (stars and taker.exported) or (not stars and len(taker.binders[""]) <= _FEW_STARS):
            return None
        origins = (self.origin(source, each) if isinstance(each, Import) else None for each in stars)
        is_closed = all(each == Binding("module", taker.path) for each in origins)
        return {*source.binders, *source.declared_global} if is_closed else None

    def _lookup(self, module: Module, name: str, before: tuple[int, int]) -> Found | None:
        options: list[Found] = []
        hides_stars = False  # What a star import gave before a certain binder is gone for good.
        for binder in (each for each in reversed(self._candidates(module, name)) if where(each) < before):
            if isinstance(binder, Unit) and isinstance(binder.node, ast.Delete):
                break
            if not isinstance(binder, Import) or binder.name:
                options[:0] = self._from_binder(module, binder, name)
                hides_stars |= always_binds(binder)
            elif not hides_stars and (supplied := self._from_star(module, binder, name)):
                options[:0] = supplied
                hides_stars = binder.timing == "top" and all(found.binding.kind != "opaque" for found in supplied)
        if module.rebinds(name):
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
            is_alone = not module.rebinds(name) and all(each in (binder, *records) for each in module.binders[name])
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

    def names(self, module: Module) -> Set[str]:
        """The module's top-level names, with those that it star-imports from the repository."""
        if "" not in module.binders and module.declared_global <= module.binders.keys():
            return module.binders.keys()
        if module.path not in self._public:
            others = filter(module.rebinds, module.declared_global - module.binders.keys())
            names = self._public[module.path] = {*module.binders, *others} - {""}
            for star in module.binders.get("", ()):
                if isinstance(star, Import) and (path := self.origin(module, star).path) in self.layout.files:
                    names |= self.star_names(self.module(path))
        return self._public[module.path]

    def may_have(self, module: Module, names: Set[str]) -> Set[str]:
        """Return those of some names that may be attributes of a module, without resolving any."""
        is_open = "" in module.binders or "__getattr__" in module.binders or module.path.endswith("__init__.py")
        return names if is_open or self.makes_names(module) else self.names(module) & names

    def starred_packages(self, module: Module) -> list[tuple[Import, str]]:
        """The packages without `__all__` that a module star-imports, which gives it their loaded submodules too."""
        stars = (each for each in module.binders.get("", ()) if isinstance(each, Import))
        origins = ((each, self.origin(module, each).path) for each in stars)
        packages = ((each, path) for each, path in origins if path.endswith("__init__.py") and self.is_python(path))
        return [(each, path) for each, path in packages if not self.module(path).has_all]

    def star_names(self, module: Module) -> set[str]:
        """What `from module import *` may give."""
        return {name for name in module.exported or self.names(module) if self._star_gives(module, name)}


@lru_cache(maxsize=2**14)
def _unknown_attribute(owner: Binding, name: str) -> Found:
    """Many modules import the same few names from libraries, and share these answers."""
    return Found(Binding(owner.kind, owner.path, f"{owner.name}.{name}", owner.parts))


@once
def _lines_that_make_names(source: Source) -> list[int]:
    found = (match.start() for pattern in _MAKES_NAMES for match in re.finditer(pattern, source.data))
    return [above + 1 for above in lines_at(source.data, found)]


def _maybe(binding: Binding) -> Binding:
    """A name that a computed `__all__` may or may not pass on."""
    return Binding("several", "", binding.name, (Binding("unbound"), binding))


def _strings_in_all(module: Module) -> set[str | None]:
    return {string(node) for unit in module.by_name.get("__all__", ()) for node in ast.walk(unit.node)}
