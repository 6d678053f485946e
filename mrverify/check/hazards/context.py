"""What several rules need to know about a change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import cached_property
from posixpath import basename
from typing import Any, NamedTuple, TypeVar

from mrverify.check.change import Change
from mrverify.check.conversions import class_of
from mrverify.check.docstrings import DOC_READERS
from mrverify.check.documents import DOCUMENTS
from mrverify.check.hazards.bystanders import affected_modules, find_bystanders, module_word
from mrverify.check.pairs import Pair
from mrverify.model.bindings import Binding, Reference
from mrverify.model.classes import Class
from mrverify.model.loading import Loading
from mrverify.model.module import Module, Unit

Result = TypeVar("Result")
Link = tuple[Reference, Reference]
COMPUTED_IMPORTS = ("import_module", "__import__", "iter_modules", "walk_packages")


class LostMember(NamedTuple):
    """A name that a class had and that was renamed, moved to another class or made a function."""

    old_class: Class
    new_class: Class
    name: str
    new_name: str  # empty unless it was renamed within the class
    fate: str  # "is now Pool.shutdown"

    def __str__(self) -> str:
        return f"{self.old_class.node.name}.{self.name}"


class Context:
    def __init__(self, change: Change) -> None:
        self.change, self.names, self.homes, self.search = change, change.names, change.homes, change.search
        self.base, self.target = change.base, change.target
        self.loading = {side: Loading(side.program) for side in (self.base, self.target)}
        self.affected = affected_modules(change)
        self._relatives: dict[Class, list[Class]] = {}
        self.memo: dict[object, Any] = {}
        self.search.prepare(self._words())
        self.bystanders = find_bystanders(change, self.affected)

    def _words(self) -> Iterator[str]:
        """All that the rules and the ledger are likely to search for."""
        change = self.change
        yield from map(module_word, self.affected)
        yield from (pair.base.name for pair in change.renamed)
        for lost in self.lost_members:
            yield from (lost.name, lost.new_name, lost.new_class.node.name)
        for function, renames in self.names.parameters.items():
            yield from (*renames, getattr(function, "name", "").strip("_") and self.callable_name(function))
        for pair in change.pairs:
            yield from pair.conversion.attributes.values() if pair.conversion else ()
        yield from (
            module_word(path) if path.endswith(".py") else path.rpartition(".")[2] for path, _ in self.shifted_slots
        )
        yield from map(path_word, self.gone_paths)
        yield from (
            path.rpartition(".")[2] for path in (*self.base.paths, *self.target.paths) if path.endswith(DOCUMENTS)
        )
        yield from DOC_READERS
        yield from COMPUTED_IMPORTS

    def callable_name(self, function: ast.AST) -> str:
        """The name by which a base function is called in the target: for a constructor, that of its class."""
        unit = self._base_units.get(function)
        if unit is None or unit not in self.change.pair_of:
            return getattr(function, "name", "")
        new = self.change.pair_of[unit].target
        return new.parent.name if new.parent and new.name in ("__init__", "__new__") else new.name

    @cached_property
    def _base_units(self) -> dict[ast.AST, Unit]:
        return {unit.node: unit for unit in self.base.units()}

    @cached_property
    def gone_paths(self) -> list[str]:
        """Files and folders that moved, and modules that are no more."""
        files = [path for path in self.base.paths if path not in self.target.snapshot.entries]
        return [path for path in files if path in self.homes.moved or path in self.base.modules] + [*self.homes.folders]

    @cached_property
    def modules(self) -> list[Module]:
        """The target's changed files and the bystanders, less those that are vendored."""
        changed = [module for module in self.target.modules.values() if not self.search.is_vendored(module.path)]
        return changed + self.bystanders

    @cached_property
    def changed_links(self) -> list[tuple[Pair, Reference, Reference]]:
        return [(pair, old.about, new.about) for pair, old, new in self.change.links["reference"]]

    def compare(self, module: Module) -> Iterator[Link]:
        """Each reference of an untouched file, as each side resolves it."""
        olds, news = self.base.resolver, self.target.resolver
        for name in module.scopes.nodes(ast.Name):
            if (new := news.reference(module, name)) and (old := olds.reference(module, name)):
                yield old, new

    @cached_property
    def bystander_links(self) -> list[Link]:
        for side in (self.base, self.target):
            side.program.preload_imports(self.bystanders)
        return [link for module in self.bystanders for link in self.compare(module)]

    @cached_property
    def links(self) -> list[Link]:
        """References that are the same on both sides."""
        same = [(old, new) for old, new in self.bystander_links if self.names.same(old.binding, new.binding)]
        return [(old, new) for _, old, new in self.changed_links] + same

    @cached_property
    def strays(self) -> list[Link]:
        """References that are spelled as before, worked, and now reach something else."""
        found = [stray for verdict in self.change.verdicts.values() for stray in verdict.strays]
        found += [(old, new) for old, new in self.bystander_links if not self.names.same(old.binding, new.binding)]
        return [(old, new) for old, new in found if not old.binding.is_broken]

    @cached_property
    def shifted_slots(self) -> set[tuple[str, str]]:
        """The slots, of either side, of references that now go through another namespace."""
        found = set()
        for _, old, new in self.changed_links:
            if old.slot[0] != new.slot[0] and not old.eager and old.role == "code":
                if self.homes.moved.get(old.slot[0]) != new.slot[0] or self.homes.namesake(old.slot[0]):
                    found |= {old.slot, new.slot}
        return {slot for slot in found if slot[0]}

    @cached_property
    def lost_members(self) -> list[LostMember]:
        found = []
        for old_class, renames in self.names.attributes.items():
            if new_class := self.names.target_class(old_class):
                found += [LostMember(old_class, new_class, old, new, f"is now {new}") for old, new in renames.items()]
        for pair in self.change.pairs:
            holder = pair.base.parent and self.names.partner.get(pair.base.parent)
            if pair.base.parent and holder and holder is not pair.target.parent and pair.base.name and not pair.passed:
                fate = f"is now {pair.target.qualname} of {pair.target.path}"
                found.append(LostMember(class_of(pair.base.parent), class_of(holder), pair.base.name, "", fate))
        return found

    def relatives(self, holder: Class, *words: str) -> list[Class]:
        """The target's classes that can be one object with this one: its descendants, and all their ancestors.

        Files that mention one of `words` are searched too, for a class whose base is imported under another name.
        """
        if holder not in self._relatives:
            self._relatives[holder] = family = [holder]
            start = 0
            while fresh := family[start:]:
                start = len(family)
                self.search.prepare(each.node.name for each in fresh)
                modules = [m for each in fresh for m in self.search.modules(each.node.name, r"class\s[^:]*[(,.\s]@\b")]
                family += [each for each in self._descendants(holder, modules) if each not in family]
        mentioning = [module for word in words for module in self.search.modules(word, r"(?:def\s+|\.|\s)@\s*[(:=]")]
        descendants = [*self._relatives[holder], *self._descendants(holder, mentioning)]
        return list(dict.fromkeys(each for one in descendants for each in self.target.classes.lineage(one)))

    def _descendants(self, holder: Class, modules: list[Module]) -> list[Class]:
        classes = (Class(m, node) for m in dict.fromkeys(modules) for node in m.scopes.nodes(ast.ClassDef))
        return [each for each in classes if each.node.bases and holder in self.target.classes.lineage(each)]

    def mend_import(self, old: Binding) -> str:
        """Where to find what a base binding has become."""
        new = self.names.forward.get(old, old)
        if new.kind == "definition" and new.path in self.target.layout.files and self.target.program.units(new):
            return f"import {'it' if new.name == old.name else new.name} from {self.target.layout.name(new.path)}"
        if old.kind == "module" and (path := self.homes.moved.get(old.path, old.path)) in self.target.layout.files:
            return f"import {self.target.layout.name(path)}"
        return f"import {old.name}" if old.kind == "external" else "restore it, or stop using it"


def path_word(path: str) -> str:
    """A word that any mention of the path has."""
    return basename(path.removesuffix("/__init__.py")).strip(".").partition(".")[0]


def once(analysis: Callable[[Context], Result]) -> Callable[[Context], Result]:
    """For an analysis that several rules share."""

    def shared(context: Context) -> Result:
        if analysis not in context.memo:
            context.memo[analysis] = analysis(context)
        result: Result = context.memo[analysis]
        return result

    return shared
