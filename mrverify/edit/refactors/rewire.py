"""Point the rest of the project at the new homes of moved definitions."""

from __future__ import annotations

import re
from posixpath import basename

import libcst as cst

from mrverify.edit.analysis.collector import Collector
from mrverify.edit.analysis.mentions import DOCUMENTS, mentions
from mrverify.edit.analysis.move_plan import MovePlan
from mrverify.edit.analysis.resolver import ModuleValue, Symbol, ValueResolver, module_of
from mrverify.edit.analysis.snippets import snippet_imports
from mrverify.edit.analysis.spelling import module_import, spell, spell_like, stem_of
from mrverify.edit.errors import Refused, warn
from mrverify.edit.imports.changes import Changes
from mrverify.edit.refactors.rename import may_refer
from mrverify.edit.syntax.captures import require_no_capture
from mrverify.edit.syntax.offsets import Edit, any_word, line_number
from mrverify.edit.syntax.scopes import AttributeUse, ImportedName, ImportSite
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace


class Rewiring:
    def __init__(self, workspace: Workspace, plan: MovePlan, reexported: set[str], *, keep_documents: bool) -> None:
        self._workspace, self._plan, self._reexported = workspace, plan, reexported
        self._resolver, self._changes = ValueResolver(workspace), Changes(workspace)
        self._stem = stem_of(plan.path)
        read = {name for path in plan.parts for name in plan.needs[path]}
        self._served = {name for name in read if name in plan.source.module.bindings and name not in plan.moved}
        self._keep_documents = keep_documents
        self.patched: set[str] = set()  # moved names that are still patched in their old module
        self.pinned: set[str] = set()  # what the module only imports, and other files import from it in turn

    def run(self) -> None:
        workspace, moved, leaf = self._workspace, list(self._plan.moved), any_word([basename(self._stem)])
        names = [*moved, *self._served]
        through = rf"""{leaf}(?:\s+as\b|(?:[.:]|,\s*["']){any_word(names)})"""
        paths = [*workspace.grep(moved, may_refer(moved)), *workspace.grep(self._served, through)]
        paths += workspace.grep([basename(self._stem)], rf"{leaf}\s+import\s*\*")
        self._refuse_cython_users(leaf, [name for name in moved if name not in self._reexported])
        for source in workspace.sources(sorted(paths)):
            if source.path.endswith((".py", ".pyi")) or not self._reexported.issuperset(moved):
                self._imports(source)
            for access in source.accesses:
                if access.name in names and self._resolver.evaluate(source, access.receiver) == ModuleValue(
                    self._plan.path
                ):
                    self._access(source, access)
        self._mentions(names, rf"{leaf}[.:]{any_word(names)}")
        self._find_pinned(leaf)
        self._changes.apply()

    def _refuse_cython_users(self, leaf: str, names: list[str]) -> None:
        """Cython files cannot be parsed, so their imports cannot follow."""
        pattern = rf"{leaf}(?:\.|\s+import\s+(?:\([^)]*|.*)){any_word(names)}"
        for path in self._workspace.grep(names, pattern, python=False):
            if path.endswith((".pyx", ".pxi")):
                raise Refused(f"{path} uses a name that would move; list it in `leave`, and change it with `edit`")

    def _imports(self, source: SourceFile) -> None:
        plan, resolver = self._plan, self._resolver
        for site in source.sites:
            old, home = site.imported, plan.moved.get(site.imported.name)
            direct = module_of(resolver.layout, source.path, old) == plan.path
            if home == source.path:
                if resolver.denotes(resolver.imported(source.path, old), Symbol(plan.source.module, old.name)):
                    self._changes.imports(source.path).replace(site, None)
                    self._drop_alias(source, site)
            elif home and direct:
                self._changes.imports(source.path).replace(site, self._spell(source, home, old))
            elif old.name == "*" and direct:
                self._star(source, site)

    def _drop_alias(self, source: SourceFile, site: ImportSite) -> None:
        if site.imported.bound != site.imported.name:
            for use in source.named(site.imported.bound):
                if use.owner is site.scope and not use.site:
                    self._changes.edits[source.path].append(Edit(use.start, use.end, site.imported.name))

    def _spell(self, source: SourceFile, home: str, model: ImportedName) -> ImportedName:
        return spell_like(self._resolver.layout, source.path, stem_of(home), model, self._stem)

    def _star(self, source: SourceFile, site: ImportSite) -> None:
        """A package passes on all that it gets, and any other file needs only what it reads."""
        for name, home in self._plan.moved.items():
            arrived = self._arrives(source, name)
            read = any(use.owner is source.module for use in source.named(name))
            passed_on = basename(source.path) == "__init__.py" and source.exports is None
            if arrived and home != source.path and name not in self._reexported and (read or passed_on):
                new = self._spell(source, home, site.imported._replace(name=name, alias="" if read else name))
                self._changes.imports(source.path).add(new, site)

    def _home(self, name: str, place: str, *, patches: bool) -> str:
        """Where to find a name afterwards. A patch has to land in the module that reads the name."""
        plan = self._plan
        readers, home = plan.readers(name), plan.moved.get(name, plan.path)
        if patches and len(readers) > 1:
            warn(f"{place} patches {name!r}, which is now read in {' and '.join(readers)}; patch it in each")
        if patches and plan.path in readers:
            self.patched.add(name)
        if patches and len(readers) == 1:
            return readers[0]
        bindings = plan.source.module.bindings[name]
        goes = plan.copies_for(name) or all(use.site for use in bindings)
        return readers[0] if goes and readers and name not in plan.moved and plan.path not in readers else home

    def _access(self, source: SourceFile, access: AttributeUse) -> None:
        plan, place = self._plan, source.at(access.start)
        home = self._home(access.name, place, patches=access.stores and not access.node)
        if access.stores and access.node and set(plan.readers(access.name)) - {home}:
            raise Refused(
                f"{place} assigns to {access.name!r}, and code in another file would keep reading the old value; "
                f"keep {access.name!r} together with all that reads it"
            )
        if home == plan.path:
            return
        base: cst.BaseExpression = access.receiver
        while isinstance(base, cst.Attribute):
            base = base.value
        sites = source.sites_of(source.uses[base]) if base in source.uses else []
        self._changes.suspects[source.path] |= {site.imported for site in sites}
        if source.path == home and access.node and not access.stores:
            if access.scope.lookup(access.name) is not source.module:
                raise Refused(f"{place}: a local {access.name!r} would hide the moved one; rename it first")
            require_no_capture(source, access.node)
            edit = Edit(*source.span(access.node), access.name)
        else:
            edit = Edit(*source.span(access.receiver), self._reach(source, home, sites[0] if sites else None))
        self._changes.edits[source.path].append(edit)

    def _reach(self, source: SourceFile, home: str, near: ImportSite | None) -> str:
        """Import a module as the old one was imported, and give the expression for it."""
        model = near.imported if near else ImportedName(0, "")
        spelled = self._spell(source, home, model._replace(name="", alias=""))
        absolute = spell(self._resolver.layout, source.path, stem_of(home))._replace(lazy=model.lazy)
        short = module_import(spelled if spelled.module else absolute)
        whole = absolute if spelled.level else spelled
        for new in [short, whole] if model.name or model.alias else [whole, short]:
            value = self._resolver.import_value(source.path, new)
            symbols = [self._resolver.symbol(use) for use in source.named(new.bound)]
            if all(symbol and self._resolver.meaning(symbol) == value for symbol in symbols):
                break
        else:
            new = short._replace(alias=f"{short.bound}_module")
        if not any(site.imported == new and site.scope is source.module and not site.guard for site in source.sites):
            self._changes.imports(source.path).add(new, near)
        return new.alias or new.name or new.module

    def _mentions(self, names: list[str], pattern: str) -> None:
        spelled: dict[str, dict[str, None]] = {}  # The text of these files now names these modules.
        for mention in mentions(self._resolver, names, pattern):
            steps, text = mention.steps, self._workspace.read(mention.path)
            if self._keep_documents and mention.path.endswith(DOCUMENTS):
                continue
            for index, step in enumerate(steps):
                if step.holder == ModuleValue(self._plan.path) and step.name in names:
                    place = f"{mention.path}:{line_number(text, step.start)}"
                    home = self._home(step.name, place, patches=mention.patches and step is steps[-1])
                    model = ImportedName(0, ".".join(each.name for each in steps[:index]))
                    new = spell_like(self._resolver.layout, mention.path, stem_of(home), model, self._stem)
                    if "." not in model.module and Collector(self._workspace, home).imports_by_bare_name(home):
                        new = ImportedName(0, basename(stem_of(home)))
                    self._changes.edits[mention.path].append(Edit(steps[0].start, steps[index - 1].end, new.module))
                    if home != self._plan.path and not mention.patches:
                        spelled.setdefault(mention.path, {})[new.module] = None
        self._snippets(spelled)

    def _snippets(self, spelled: dict[str, dict[str, None]]) -> None:
        """A command or a doctest whose `module.name` was changed has to import the new module too."""
        for found in snippet_imports(self._resolver, self._plan.path):
            text, end = self._workspace.read(found.path), found.span[1]
            if gone := [name for name in found.names if name in self._plan.moved and name not in self._reexported]:
                home, *others = {self._plan.moved.get(name, "") for name in found.names}
                if others or found.is_doctest:
                    warn(f"{found.place} imports {gone[0]!r} from its old module; change that with `edit`")
                else:
                    model = ImportedName(0, text[slice(*found.span)])
                    new = spell_like(self._resolver.layout, found.path, stem_of(home), model, self._stem)
                    self._changes.edits[found.path].append(Edit(*found.span, new.module))
            for module in () if found.names else spelled.get(found.path, ()):
                if not re.search(rf"\bimport +(?:[\w.]+, *)*{re.escape(module)}(?![\w.])", text):
                    self._changes.edits[found.path].append(Edit(end, end, f", {module}"))

    def _find_pinned(self, leaf: str) -> None:
        plan, layout = self._plan, self._resolver.layout
        leaving = [name for name in self._served if name not in plan.needs[plan.path]]
        tail = rf"\s+import\s*(?:\*|(?:\([^)]*?|(?:.*\\\r?\n)*.*?){any_word(leaving)})"
        paths = self._workspace.grep(leaving, rf"from\s+(?:[\w.]*{leaf}|\.+){tail}", everywhere=True)
        for name in (name for name in leaving if self._workspace.leaves_any):
            users = self._workspace.grep([name], rf"""{leaf}(?:\.|,\s*["']){any_word([name])}""", everywhere=True)
            self.pinned.update([name] if any(map(self._workspace.is_left, users)) else [])
        for source in self._workspace.sources(paths):
            for site in source.sites:
                if module_of(layout, source.path, site.imported) == plan.path:
                    starred = [name for name in leaving if source.named(name) and self._arrives(source, name)]
                    self.pinned.update(starred if site.imported.name == "*" else [site.imported.name])

    def _arrives(self, source: SourceFile, name: str) -> bool:
        """Whether a star import brings the name from the module that is being moved from."""
        return self._resolver.binding(source.path, name) == Symbol(self._plan.source.module, name)
