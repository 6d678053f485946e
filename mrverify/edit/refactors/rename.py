"""Rename bindings, attributes and parameters, all at once and across the project."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import libcst as cst

from mrverify.edit.analysis.mentions import mentions
from mrverify.edit.analysis.overrides import Doubts, OverrideGroup
from mrverify.edit.analysis.resolver import ModuleValue, Symbol, Value, ValueResolver, module_of
from mrverify.edit.errors import Refused, missing, require_identifier
from mrverify.edit.imports.changes import Changes
from mrverify.edit.refactors.keywords import rename_keywords
from mrverify.edit.syntax.captures import is_mangled, mangled, mangled_within
from mrverify.edit.syntax.offsets import Edit, any_word
from mrverify.edit.syntax.scopes import ImportSite, LexicalScope, Use
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace


def may_refer(names: list[str]) -> str:
    """A pattern for the files that could reach another module's name, by import, attribute or string."""
    word = any_word(names)
    return rf"""[."']\s*{word}|import\s*\*|import\s*(?:\((?:[^)#]|#.*\n)*?|(?:.*\\\r?\n)*.*?){word}"""


def rename(workspace: Workspace, path: str, names: Mapping[str, str], doubts: Doubts) -> None:
    renaming, source = _Renaming(workspace, doubts), workspace.source(path)
    for qualified, new in names.items():
        require_identifier(new)
        owner, _, old = qualified.rpartition(".")
        scope = source.scope_named(owner)
        if old not in (known := [*scope.bindings, *source.instance_fields(scope)]):
            if not (loops := _comprehensions(source, scope, old)):
                raise missing(source.describe(scope), old, known)
            for loop in loops:
                renaming.within(loop, old, new)
        elif old != new:
            renaming.follow_mangling(Symbol(scope, old), new)
            kind = {"module": renaming.of_global, "class": renaming.of_attribute}.get(scope.kind, renaming.of_local)
            kind(Symbol(scope, old), new)
    renaming.finish()


class _Renaming:
    def __init__(self, workspace: Workspace, doubts: Doubts) -> None:
        self._workspace, self._doubts = workspace, doubts
        self._resolver, self._changes = ValueResolver(workspace), Changes(workspace)
        self._globals: dict[Symbol, str] = {}
        self._families: dict[OverrideGroup, str] = {}
        self._new_names: dict[Symbol, str] = {}
        self._private: set[tuple[LexicalScope, str]] = set()  # mangled names, each with its class
        self._imported: dict[ImportSite, str] = {}

    def follow_mangling(self, target: Symbol, new: str) -> None:
        """Note the spellings such as `_Class__name` that change with a private name, or with its class."""
        (scope, old), source = target, self._resolver.source(target.scope)
        self._new_names[target] = new
        for cls in [scope, *scope.definitions(old)]:
            if cls.kind == "class":
                self._private |= {(cls, word) for _, word in mangled_within(source, source.span(cls.node))}

    def _respell_mangled(self) -> None:
        for cls, name in self._private:
            old = mangled(cls.name, name)
            new = mangled(
                self._new_names.get(Symbol(cls.holder, cls.name), cls.name),
                self._new_names.get(Symbol(cls, name), name),
            )
            for source in self._workspace.sources(self._workspace.grep([old]) if new != old else ()):
                rivals = [each for each in source.classes if each.name == cls.name and each is not cls]
                if rivals:
                    raise Refused(f"{source.path}: {old!r} may belong to its own {cls.name}; list the file in `leave`")
                places = [(each.start, each.end) for each in source.accesses if each.name == old]
                places += [(use.start, use.end) for use in source.named(old)]
                self._changes.edits[source.path] += [Edit(*place, new) for place in places]

    def _require_no_mangling(self) -> None:
        """Inside a class, Python would mangle a `__name` that is bound outside it."""
        for path, renamed in self._changes.renamed.items():
            for use, new in renamed.items():
                if is_mangled(new) and next(_classes_around(use.scope), None) is not next(
                    _classes_around(use.owner), None
                ):
                    place = self._workspace.source(path).at(use.start)
                    raise Refused(f"{place}: inside a class Python would mangle {new!r}; use one underscore")

    def of_global(self, target: Symbol, new: str) -> None:
        resolver, (scope, old) = self._resolver, target
        self._require_defined_here(target)
        if any("fixture" in function.decorators for function in scope.definitions(old)):
            place = resolver.source(scope).at(scope.bindings[old][0].start)
            raise Refused(f"{place}: tests ask for the fixture {old!r} by their parameters' names; use `edit`")
        home = resolver.source(scope)
        for cls in home.classes:
            for at, word in mangled_within(home, home.span(cls.node)) if "__" in old else ():
                if mangled(cls.name, word) == old and any(use.start == at for use in home.named(word)):
                    raise Refused(f"{home.at(at)}: in {cls.name}, {word!r} stands for {old!r}; spell it out first")
        self._globals[target] = new
        for source in self._workspace.sources([scope.path, *self._workspace.grep([old], may_refer([old]))]):
            for use in source.named(old):
                if resolver.denotes(symbol := resolver.symbol(use), target):
                    self._changes.renamed[source.path][use] = new
                    if symbol and symbol.scope.path != source.path:
                        self._require_starred(source, use, symbol, new)
            for site in source.sites:
                if site.imported.name == old and resolver.denotes(
                    resolver.imported(source.path, site.imported), target
                ):
                    self._imported[site] = new
            for access in source.accesses:
                if access.name == old and self._holds(resolver.evaluate(source, access.receiver), target):
                    self._changes.edits[source.path].append(Edit(access.start, access.end, new))

    def _holds(self, holder: Value, target: Symbol) -> bool:
        found = self._resolver.binding(holder.path, target.name) if isinstance(holder, ModuleValue) else None
        return self._resolver.denotes(found, target)

    def _require_defined_here(self, target: Symbol) -> None:
        source, uses = self._resolver.source(target.scope), target.scope.bindings[target.name]
        if all(use.site and not use.site.imported.alias for use in uses) and uses[0].site:
            module = module_of(self._resolver.layout, source.path, uses[0].site.imported) or "another project"
            raise Refused(f"{source.at(uses[0].start)}: {target.name!r} comes from {module}; rename it there")

    def _require_starred(self, source: SourceFile, use: Use, symbol: Symbol, new: str) -> None:
        if new.startswith("_") and not self._resolver.source(symbol.scope).exports:
            raise Refused(f"{source.at(use.start)}: `import *` would not bring {new!r}; import it there by name first")

    def of_local(self, target: Symbol, new: str) -> None:
        scope, old = target
        functions, family = scope.holder.definitions(scope.name), None
        is_parameter = any(use.role == "parameter" for use in scope.bindings[old])
        if is_parameter and scope.holder.kind == "class" and scope.name not in ("__init__", "__new__"):
            family = OverrideGroup(self._resolver, scope.holder, scope.name)
            functions = [function for cls in family.definers for function in cls.definitions(scope.name)]
        if is_parameter:
            functions = [f for f in functions if any(use.role == "parameter" for use in f.bindings.get(old, ()))]
            count = sum(map(len, self._changes.edits.values()))
            rename_keywords(self._resolver, self._changes, self._doubts, functions, family, (old, new))
            if is_mangled(new) and any(_classes_around(scope)) and sum(map(len, self._changes.edits.values())) > count:
                raise Refused(f"Python would mangle the parameter {new!r}, but not its keyword; use one underscore")
        for function in functions if is_parameter else [scope]:
            self.within(function, old, new)

    def within(self, scope: LexicalScope, old: str, new: str) -> None:
        for use in self._resolver.source(scope).named(old):
            if use.owner is scope or (use.role == "export" and use.scope is scope):
                self._changes.renamed[scope.path][use] = new

    def of_attribute(self, target: Symbol, new: str) -> None:
        resolver, (cls, old) = self._resolver, target
        family = OverrideGroup(resolver, cls, old)
        self._families[family] = new
        if old.startswith("__") and old.endswith("__"):
            raise Refused(f"{self._where(cls, old)}: Python itself calls {old!r} by that name; use `edit`")
        if found := family.outside_base():
            raise Refused(f"{self._where(found[0], old)}: the base class {found[1]} relies on {old!r}; use `edit`")
        for heir in family.heirs:
            self.within(heir, old, new)
        rename_keywords(resolver, self._changes, self._doubts, family.heirs, None, (old, new))
        for source in family.sources:
            for receiver, edit, scope in _attribute_sites(source, old, new):
                if self._doubts.decide(family.owns(resolver.evaluate(source, receiver)), source, receiver, f".{old}"):
                    if any(map(is_mangled, (old, new))) and next(_classes_around(scope), None) is not cls:
                        raise Refused(f"{source.at(edit.start)}: `__` names are private to a class; use one underscore")
                    self._changes.edits[source.path].append(edit)

    def _where(self, cls: LexicalScope, name: str) -> str:
        source = self._resolver.source(cls)
        places = [each.start for each in cls.bindings.get(name, ())]
        places += [each.start for each in source.instance_fields(cls).get(name, ())]
        return source.at(min(places, default=source.span(cls.node)[0]))

    def _require_free(self, family: OverrideGroup, new: str) -> None:
        for cls in family.kin:
            sharing = [other for other in self._families if other is not family and cls in other.definers]
            leaving = any(other.name == new for other in sharing)
            arriving = any(self._families[other] == new and other.name != family.name for other in sharing)
            if arriving or (self._resolver.defines(cls, new) and not leaving):
                raise Refused(f"{self._where(cls, new)}: {cls.name} already has {new!r}; choose another name")

    def finish(self) -> None:
        for family, new in self._families.items():
            self._require_free(family, new)
        self._doubts.settle()
        self._require_no_mangling()
        self._respell_mangled()
        self._follow_mentions()
        renamed = {use.site: new for uses in self._changes.renamed.values() for use, new in uses.items() if use.site}
        for site in dict.fromkeys([*self._imported, *renamed]):
            old = site.imported
            name, bound = self._imported.get(site, old.name), renamed.get(site, old.bound)
            if not old.name and not old.alias and "." in old.module:
                raise Refused(f"{site.scope.path}: `import {old.module}` cannot bind another name; use `edit`")
            alias = bound if bound != (name or old.module) or (old.name and old.alias == old.name) else ""
            self._changes.imports(site.scope.path).replace(site, old._replace(name=name, alias=alias))
        self._changes.apply()

    def _follow_mentions(self) -> None:
        words = {symbol.name for symbol in self._globals} | {family.name for family in self._families}
        for mention in mentions(self._resolver, words, f"[.:]{any_word(words)}"):
            for step in mention.steps[1:]:
                names = [n for s, n in self._globals.items() if s.name == step.name and self._holds(step.holder, s)]
                names += [
                    n for f, n in self._families.items() if f.name == step.name and step.holder and f.owns(step.holder)
                ]
                self._changes.edits[mention.path] += [Edit(step.start, step.end, new) for new in names]


def _attribute_sites(source: SourceFile, old: str, new: str) -> Iterator[tuple[cst.BaseExpression, Edit, LexicalScope]]:
    for access in source.accesses:
        if access.name == old:
            yield access.receiver, Edit(access.start, access.end, new), access.scope if access.node else source.module
    for pattern in source.patterns:
        for keyword in pattern.kwds:
            if keyword.key.value == old:
                yield pattern.cls, Edit(*source.span(keyword.key), new), source.module


def _classes_around(scope: LexicalScope) -> Iterator[LexicalScope]:
    return (each for each in scope.outwards() if each.kind == "class")


def _comprehensions(source: SourceFile, scope: LexicalScope, name: str) -> list[LexicalScope]:
    """Return the comprehensions of a scope that have a variable of this name."""
    owners = dict.fromkeys(use.owner for use in source.named(name) if use.owner.kind == "comprehension")
    return [each for each in owners if next(s for s in each.outwards() if s.kind != "comprehension") is scope]
