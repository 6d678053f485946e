"""What several rules need to know about a change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from posixpath import basename
from typing import Any, NamedTuple, TypeVar

from mrverify.check.change import Change
from mrverify.check.compare.copies import is_copyable
from mrverify.check.compare.correspondence import Variable
from mrverify.check.compare.file_moves import folders_of
from mrverify.check.derive import derive_steps
from mrverify.check.ledger.code import READS_ALL
from mrverify.check.ledger.docstrings import DOC_READERS, changes_docstring
from mrverify.check.ledger.documents import DOCUMENTS
from mrverify.check.moves import moved_pairs
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.dependents import affected_modules, find_dependents
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.check.steps import Step
from mrverify.model.bindings import Binding, Reference
from mrverify.model.classes import Class
from mrverify.model.module import Module, Unit
from mrverify.model.summary import Use
from mrverify.model.syntax import is_dunder, last_name
from mrverify.vcs.snapshot import Needle, words_in

Result = TypeVar("Result")
Kind = TypeVar("Kind", bound=Step)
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
        self.change, self.names, self.file_moves, self.search = change, change.names, change.file_moves, change.search
        self.base, self.target = change.base, change.target
        self.moved = moved_pairs(change)
        self.steps = derive_steps(change, self.moved)
        self.affected = affected_modules(change)
        self._relatives: dict[Class, list[Class]] = {}
        self._frames: dict[tuple[Binding, str], bool] = {}
        self.memo: dict[object, Any] = {}
        self.search.prepare(self._needles())
        self.dependents = find_dependents(change, self.affected)

    def is_verified(self, pair: Pair) -> bool:
        """Return whether a pair is the same code but for small edits, and its class is not only a guess."""
        outer = self.change.pair_of.get(pair.base.parent) if pair.base.parent else None
        comparison = self.change.comparisons.get(pair)  # Code that went into a helper, or came out of one, has none.
        return not (comparison and comparison.is_guess) and not (
            outer and outer.changes_name and not self.is_verified(outer)
        )

    @cached_property
    def renamed(self) -> list[Pair]:
        """The verified renames of definitions. One in edited code is the matcher's guess, and has no obligations."""
        return list(filter(self.is_verified, self.change.renamed))

    @cached_property
    def variables(self) -> dict[Pair, dict[Variable, Variable]]:
        """The counterpart of each parameter and local variable, in the functions that are the same code."""
        return {pair: found for pair, found in self.names.variables.items() if self.is_verified(pair)}

    def steps_of(self, *kinds: type[Kind]) -> list[Kind]:
        return [step for step in self.steps if isinstance(step, kinds)]

    def _needles(self) -> Iterator[str | Needle]:
        """All that the rules and the ledger are likely to search for."""
        change = self.change
        yield from (self.search.module_needle(path) for path in self.affected)
        yield from (pair.base.name for pair in change.renamed)
        for lost in (*self.lost_members, *self.removed_members):
            yield from (lost.name, lost.new_name, lost.new_class.node.name)
        for function, renames in self.names.parameters.items():
            yield from (*renames, self.callable_name(function))
        for pair in change.pairs:
            yield from pair.conversion.attributes.values() if pair.conversion else ()
        yield from (pair.target.top.name for pair, old, new in self.changed_links if old.role != new.role)
        yield from (pair.target.parent.name for pair in self.moved if pair.target.parent)
        yield from map(self.holder_needle, self.shifted_slots)
        yield from map(self.path_needle, self.gone_paths)
        yield from (glob_needle(folder) for path in self.gone_paths for folder in folders_of(path))
        yield from (READS_ALL for module in self.base.modules.values() if module.exports)
        paths = (*self.base.paths, *self.target.paths)
        yield from (path.rpartition(".")[2] for path in paths if path.endswith(DOCUMENTS))
        yield from (pair.target.name for pair in change.renamed if changes_docstring(pair))
        yield from DOC_READERS if any(changes_docstring(pair) for pair in change.pairs) else ()
        yield from (*self.changed_definitions.values(), "getmembers") if self.changed_definitions else ()
        yield from COMPUTED_IMPORTS if self.gone_paths else ()
        yield from (
            "__subclasses__" for pair in (*self.moved, *change.renamed) if getattr(pair.target.node, "bases", None)
        )

    def holder_needle(self, holder: str) -> Needle:
        """For the module of a slot, which may be a library's."""
        return self.search.module_needle(holder)

    def path_needle(self, path: str) -> Needle:
        return self.search.module_needle(path) if path in self.base.modules else Needle(path_word(path))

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
    def edited_lines(self) -> dict[Side, dict[str, set[int]]]:
        """The lines of code that are new, gone or different, by side and file."""
        found: dict[Side, dict[str, set[int]]] = {self.base: {}, self.target: {}}
        for side, files in found.items():
            for unit in self.change.unpaired(side):
                files.setdefault(unit.path, set()).update(unit.lines[:1] if unit.members else unit.lines, [unit.line])
        for pair, comparison in self.change.comparisons.items():
            for each in comparison.differences:
                found[self.base].setdefault(pair.base.path, set()).update(token.line for token in each.removed)
                found[self.target].setdefault(pair.target.path, set()).update(token.line for token in each.added)
        return found

    @cached_property
    def gone_paths(self) -> list[str]:
        """Files and folders that moved, and modules that are no more."""
        files = [path for path in self.base.paths if path not in self.target.snapshot.entries]
        return [path for path in files if path in self.file_moves.moved or path in self.base.modules] + [
            *self.file_moves.folders
        ]

    @cached_property
    def modules(self) -> list[Module]:
        """The target's changed files and the dependents, less those that are vendored."""
        changed = [module for module in self.target.modules.values() if not self.search.is_vendored(module.path)]
        return [*changed, *self.dependents]

    def modules_containing(self, word: str) -> list[Module]:
        """Those of `modules` that hold a word."""
        return self._by_word.get(Needle(word).run, [])

    @cached_property
    def _by_word(self) -> dict[bytes, list[Module]]:
        found: dict[bytes, list[Module]] = {b"": self.modules}  # for a word with no ASCII in it
        for module in self.modules:
            for word in set(words_in(module.source.data)):
                found.setdefault(word, []).append(module)
        return found

    @cached_property
    def uses(self) -> dict[Binding, list[Reference]]:
        """The references in the target's changed files. No body that uses something moved or renamed is left unread."""
        found: dict[Binding, list[Reference]] = {}
        for module in self.target.modules.values():
            for reference in self.target.references(module):
                found.setdefault(reference.binding, []).append(reference)
        return found

    @cached_property
    def changed_links(self) -> list[tuple[Pair, Reference, Reference]]:
        return [(pair, old.about, new.about) for pair, old, new in self.change.links["reference"]]

    def compare(self, module: Module, names: Collection[str] | None = None) -> Iterator[Link]:
        """The references of an untouched file that start with these names, as each side resolves them."""
        olds, news = self.base.resolver, self.target.resolver
        for name in module.scopes.nodes(ast.Name, *names or ()):
            if names is None or name.id in names:
                if (new := news.reference(module, name)) and (old := olds.reference(module, name)):
                    yield old, new

    @cached_property
    def dependent_links(self) -> list[Link]:
        links: list[Link] = []
        for module, records in self.dependents.items():
            names = {record.name for record in records}
            links += self.compare(module, None if "" in names else names)
        return links

    @cached_property
    def links(self) -> list[Link]:
        """References that are the same on both sides."""
        same = [(old, new) for old, new in self.dependent_links if self.names.same(old.binding, new.binding)]
        return [(old, new) for _, old, new in self.changed_links] + same

    @cached_property
    def rebound_references(self) -> list[Link]:
        """References that are spelled as before, worked, and now reach something else."""
        found = [stray for comparison in self.change.comparisons.values() for stray in comparison.rebound_references]
        found += [(old, new) for old, new in self.dependent_links if not self.names.same(old.binding, new.binding)]
        return [(old, new) for old, new in found if not old.binding.is_broken]

    @cached_property
    def shifted_slots(self) -> dict[str, set[str]]:
        """By module, the names that some reference has stopped or started reading through it."""
        found: dict[str, set[str]] = {}
        for _, old, new in self.changed_links:
            if old.slots != new.slots and not old.eager and old.role == "code":
                is_renamed = old.slot[0] == new.slot[0] and old.path == new.path and not self.names.stand_ins
                for holder, name in () if is_renamed else old.slots ^ new.slots:
                    is_ours = holder in self.base.layout.files and self.file_moves.namesake(holder)
                    if is_ours or (holder and not holder.endswith(".py")):
                        found.setdefault(holder, set()).add(name)
        return found

    @cached_property
    def lost_members(self) -> list[LostMember]:
        found = []
        for old_class, renames in self.names.attributes.items():
            if new_class := self.names.target_class(old_class):
                found += [
                    LostMember(old_class, new_class, old, new, f"is now {new}")
                    for old, new in renames.items()
                    if self._is_bound_in_verified_code(old_class, old)
                ]
        for pair in filter(self.is_verified, self.change.pairs):
            if pair in self.change.inheritance.moves:
                continue
            holder = pair.base.parent and self.names.partner.get(pair.base.parent)
            if pair.base.parent and holder and holder is not pair.target.parent and pair.base.name and not pair.passed:
                fate = f"is now {pair.target.qualname} of {pair.target.path}"
                found.append(LostMember(class_of(pair.base.parent), class_of(holder), pair.base.name, "", fate))
        return found

    def _is_bound_in_verified_code(self, holder: Class, name: str) -> bool:
        units = map(holder.module.unit_at, self.base.classes.own_attributes(holder).get(name, ()))
        pairs = [self.change.pair_of.get(unit) for unit in units if unit]
        return not pairs or any(pair and self.is_verified(pair) for pair in pairs)

    @cached_property
    def removed_members(self) -> list[LostMember]:
        """The members that an edit took from a class which is still there, whatever the matcher made of them."""
        known = {(lost.old_class, lost.name) for lost in self.lost_members}
        classes = [
            (class_of(old), class_of(new))
            for old, new in self.names.partner.items()
            if old.kind == new.kind == "class" and self.edited_lines[self.base].get(old.path)
        ]
        return [
            LostMember(old, new, name, "", "is gone")
            for old, new in classes
            for name in self.base.classes.own_attributes(old)
            if (old, name) not in known and not is_dunder(name) and not self.target.classes.has(new, name)
        ]

    def renamed_members(self) -> Iterator[tuple[LostMember, ast.AST]]:
        """Each with the node that binds its new name, or else its class."""
        for lost in (each for each in self.lost_members if each.new_name):
            yield lost, self.target.classes.own_attributes(lost.new_class).get(lost.new_name, [lost.new_class.node])[0]

    @cached_property
    def changed_definitions(self) -> dict[str, str]:
        """For each base module whose contents changed, a name that it has lost or else one that it has gained."""
        found = {}
        for path, old in self.base.modules.items():
            heir = self.file_moves.namesake(path) or self.file_moves.heirs.get(path)
            if heir and heir in self.target.layout.files:
                new = self.target.program.module(heir)
                olds, news = ({unit.name for unit in each.units if not is_copyable(unit)} for each in (old, new))
                names = *sorted(olds - self.target.program.names(new)), *sorted(news - self.base.program.names(old))
                found[path] = next((name for name in names if name and not name.startswith(("test_", "Test"))), "")
        return {path: name for path, name in found.items() if name}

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
                modules = [m for each in fresh for m in self.search.modules(each.node.name, Use.BASE)]
                family += [each for each in self._descendants(holder, modules) if each not in family]
        mentioning = [module for word in words for module in self.search.modules(word, Use.CODE)]
        descendants = [*self._relatives[holder], *self._descendants(holder, mentioning)]
        return list(dict.fromkeys(each for one in descendants for each in self.target.classes.lineage(one)))

    def _descendants(self, holder: Class, modules: list[Module]) -> list[Class]:
        classes = (Class(m, node) for m in dict.fromkeys(modules) for node in m.scopes.nodes(ast.ClassDef))
        return [each for each in classes if each.node.bases and holder in self.target.classes.lineage(each)]

    def reads_frame(self, use: Reference, attribute: str) -> bool:
        """Whether a target reference leads to code that takes this attribute from a frame, such as its caller's."""
        if (key := (use.binding, attribute)) not in self._frames:
            units = self.target.program.units(use.binding)
            units = [unit for unit in units if unit.module.source.holds(attribute)]
            self._frames[key] = any(last_name(node) == attribute for unit in units for node in ast.walk(unit.node))
        return self._frames[key]

    def mend_import(self, old: Binding) -> str:
        """Where to find what a base binding has become."""
        new = self.names.forward.get(old, old)
        if new.kind == "definition" and new.path in self.target.layout.files and self.target.program.units(new):
            return f"import {'it' if new.name == old.name else new.name} from {self.target.layout.name(new.path)}"
        if old.kind == "module" and (path := self.file_moves.moved.get(old.path, old.path)) in self.target.layout.files:
            return f"import {self.target.layout.name(path)}"
        return f"import {old.name}" if old.kind == "external" else "restore it, or stop using it"


def glob_needle(folder: str) -> Needle:
    return Needle(basename(folder), r"/[\w.-]*\*") if basename(folder).isidentifier() else Needle(basename(folder))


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
