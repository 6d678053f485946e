"""Which names mean in a target module exactly what they meant in its base module, whatever code uses them."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from posixpath import dirname
from typing import NamedTuple

from mrverify.check.match.files import stem
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, Found
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit, where
from mrverify.model.passages import Passage
from mrverify.model.syntax import is_dunder

Bindings = tuple[Binding, Binding]  # what a name stands for in the base and in the target


class Names(NamedTuple):
    shifted: set[str]  # These mean something else, or get their meaning in another way.
    submodules: set[str]  # A library has an attribute of each of these names on one side alone.
    modules: dict[str, Bindings]  # These stand for modules of the repository, whose attributes may have shifted.
    loaded: set[str]  # The target's module imports these files itself, whatever happens.


class Meanings:
    """It takes each base file to be the target file that `files` gives, and lists in `assumed` what rests on that."""

    def __init__(self, base: Side, target: Side, files: Mapping[str, str], touched: Container[str] = ()) -> None:
        """No name is kept that leads to a definition among the `touched`, whatever alias it goes by."""
        self.base, self.target, self.files, self._touched = base, target, files, touched
        self._has_moves = any(old != new for old, new in files.items())
        folders = {dirname(old): dirname(new) for old, new in files.items() if old != new}
        gone = {old: new for old, new in folders.items() if old and old not in target.layout.folders}
        self._places = {**gone, **files}
        self.assumed: defaultdict[Bindings, set[str]] = defaultdict(set)
        self._kept: dict[Bindings, bool] = {}
        self._attributes: dict[tuple[Bindings, str], tuple[Bindings, bool] | None] = {}

    def of(self, old: Module, new: Module) -> Names | None:
        """Compare the global names of two modules. Return None where any name at all may have shifted."""
        if _stars(self.base, old) != _stars(self.target, new):
            return None
        submodules = _library_words(self.base, old) ^ _library_words(self.target, new)
        names = Names(set(), submodules, {}, self.target.loading.loaded_by(new))
        for side, module in ((self.base, old), (self.target, new)):
            for _, package in side.program.starred_packages(module):
                names.shifted.update(side.layout.submodule_names(package) - side.program.names(module))
        had, has = self.base.program.names(old), self.target.program.names(new)
        names.shifted.update(each for name in had ^ has for each in spellings(name))
        for name in (had & has) - from_same_libraries(self.base, old, self.target, new):
            before, after = self.base.program.lookup(old, name), self.target.program.lookup(new, name)
            if (
                not before
                or not after
                or not self._is_kept(name, before, after)
                or not self._is_alike(old, before, new, after)
            ):
                names.shifted.update(spellings(name))
            elif before.binding.kind == "module":
                names.modules[name] = before.binding, after.binding
        return names

    def keeps_imports(self, old: Unit, new: Unit) -> bool:
        """Return whether the imports in a unit whose text is as it was give what they gave, which is no module."""
        for record in new.module.imports_within(new.lines):
            before, after = (
                self.base.program.imported(old.module, record),
                self.target.program.imported(new.module, record),
            )
            if after.binding.kind not in ("definition", "external") or not self._is_kept(record.name, before, after):
                return False
            origins = self.base.program.origin(old.module, record), self.target.program.origin(new.module, record)
            if self._moved(origins[0]) != origins[1] or not self._is_alike(old.module, before, new.module, after):
                return False
        return True

    def keeps_uses(self, code: Passage, word: str, module: Bindings, loaded: Container[str] = ()) -> bool:
        """Return whether code uses the module of this name only for attributes that are as they were."""
        return all(self._is_path_kept(module, path, loaded) for path in code.paths_from(word))

    def _is_path_kept(self, owner: Bindings, attributes: Sequence[str], loaded: Container[str]) -> bool:
        """Return whether `module.a.b` leads, through names that are as they were, to something that is no module."""
        for name in attributes:
            if not name:
                return True
            if (owner, name) not in self._attributes:
                self._attributes[owner, name] = self._attribute(owner, name)
            if (found := self._attributes[owner, name]) is None:
                return False
            owner, needs_import = found
            if owner[0].kind != "module":
                return True
            if needs_import and owner[1].path not in loaded and not self._loads_as_before:
                return False
        return False

    @cached_property
    def _loads_as_before(self) -> bool:
        """Whether each changed module loads the same files at the same points, so that no submodule comes or goes."""
        sides = (self.base, self.files.keys()), (self.target, set(self.files.values()))
        if any(path.endswith(".py") and path not in paired for side, paired in sides for path in side.paths):
            return False
        return all(
            _loads(self.base, old, self.files) == _loads(self.target, new, {}) for old, new in self.files.items()
        )

    def _attribute(self, owner: Bindings, name: str) -> tuple[Bindings, bool] | None:
        """Return an attribute that is as it was, with whether it is there only once something has imported it."""
        before, after = self.base.program.attribute(owner[0], name), self.target.program.attribute(owner[1], name)
        if is_dunder(name) or not self._is_kept(name, before, after):
            return None
        return (before.binding, after.binding), not (before.via and after.via)

    def _is_kept(self, name: str, before: Found, after: Found) -> bool:
        old, new = bindings = before.binding, after.binding
        if old.kind == "external" and old == new:
            return before.typing_only == after.typing_only and not self._reads_its_caller(new)
        if (is_kept := self._kept.get(bindings)) is None:
            is_touched = any(
                each.kind == "definition" and each.short_name in self._touched for each in (old, *old.parts)
            )
            is_same = old == new or self._moved(old) == new
            is_kept = self._kept[bindings] = is_same and not is_touched and not self._reads_its_caller(new)
        if not is_kept or before.typing_only != after.typing_only:
            return False
        if old.path in self.base.modules or old.parts or old != new:
            self.assumed[bindings].add(name)
        return True

    def _moved(self, old: Binding) -> Binding:
        parts = tuple(map(self._moved, old.parts)) if old.parts else ()
        return Binding(old.kind, self._places.get(old.path, old.path), old.name, parts)

    def _reads_its_caller(self, binding: Binding) -> bool:
        """Return whether a name may look at the module that uses it, as `globals` does under any alias."""
        if binding.kind == "external":
            return binding.name.partition(".")[0] == "builtins"
        if binding.kind != "definition" or not self._has_moves:  # A frame shows nothing new of code that stays.
            return False
        is_held = self.target.program.module(binding.path).source.holds("f_globals")
        return is_held and any(b"f_globals" in unit.text for unit in self.target.program.units(binding))

    def _is_alike(self, old: Module, before: Found, new: Module, after: Found) -> bool:
        """Return whether a name comes from the same kind of import on both sides, or from none."""
        one, other = before.via, after.via
        if one is None or other is None:
            return one is other
        if _manner(one) != _manner(other):
            return False
        if one.level != other.level:
            return not other.level and _is_plain(self.target, new, other)
        if one.level or (one.module == other.module and dirname(old.path) == dirname(new.path)):
            return True
        return _is_plain(self.base, old, one) and _is_plain(self.target, new, other)


def _loads(side: Side, path: str, moves: Mapping[str, str]) -> list[object]:
    """Return what a module loads and where, the statements that stand above any of that, and its packages."""
    module = side.modules[path]
    marks = list(map(where, module.units))
    loads = [
        (bisect_left(marks, where(record)), moves.get(each, each), record.timing, record.is_lazy)
        for record in module.imports.values()
        for each in side.program.loads(module, record)
    ]
    above = [unit.names for unit in module.units[: loads[-1][0] if loads else 0]]
    return [loads, above, [moves.get(each, each) for each in side.program.packages_above(path)]]


def spellings(name: str) -> list[str]:
    """Return a name, and each private name that a class may mangle into it."""
    return [name, *(name[at:] for at in range(1, len(name)) if name.startswith("__", at))] if "__" in name else [name]


def _manner(record: Import) -> tuple[object, ...]:
    return record.timing, record.is_lazy, record.attribute, record.alias.asname


def from_same_libraries(base: Side, old: Module, target: Side, new: Module) -> set[str]:
    """Return the names that one import alone takes from a library, and in the same way on both sides."""
    return {
        name
        for name, record in old.lone_imports.items()
        if (other := new.lone_imports.get(name)) and record.module == other.module and _manner(record) == _manner(other)
        if (record.attribute or "." not in record.module) and not record.module.startswith("builtins")
        if base.program.origin(old, record).kind == target.program.origin(new, other).kind == "external"
    }


def _is_plain(side: Side, module: Module, record: Import) -> bool:
    """Return whether an absolute import names a library, or a module by its usual name and not from beside it."""
    origin = side.program.origin(module, record)
    if origin.kind != "module":
        return origin.kind == "external"
    top = side.layout.find(record.module.partition(".")[0], module.path) or ""
    return side.layout.name(origin.path) == record.module and dirname(stem(top)) != dirname(module.path)


def _stars(side: Side, module: Module) -> list[tuple[str, str]]:
    """Return the star imports that may supply names which no one can list."""
    origins = ((each, side.program.origin(module, each)) for each in module.eager_imports if not each.name)
    return [(origin.name, each.timing) for each, origin in origins if origin.kind != "module"]


def _library_words(side: Side, module: Module) -> set[str]:
    """Return the names of the libraries' submodules that a module loads, as `import xml.dom` makes `xml.dom` work."""
    loaded = (each for each in module.steps if isinstance(each, Import))
    named = [(each, each.attribute * (each.module.partition(".")[0] in module.binders)) for each in loaded]
    deep = ((each, taken) for each, taken in named if taken or "." in each.module)
    outside = ((each, taken) for each, taken in deep if side.program.origin(module, each).kind == "external")
    return {word for each, taken in outside for word in (*each.module.split(".")[1:], taken) if word}
