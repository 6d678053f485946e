"""What moved code takes along to its new file: its text, and an import or a copy for each name that it reads."""

from __future__ import annotations

import builtins
import re
from dataclasses import replace

from mrverify.edit.analysis.annotations import is_only_for_typing, raw_reader
from mrverify.edit.analysis.move_plan import MovePlan
from mrverify.edit.analysis.resolver import ModuleValue, ValueResolver, module_of
from mrverify.edit.analysis.spelling import ImportSpelling, imported_stem, stem_of
from mrverify.edit.errors import Refused, warn
from mrverify.edit.imports.block import ImportItem, ImportStatement, read_statement
from mrverify.edit.imports.editor import ImportEditor, flag_imports, module_edit
from mrverify.edit.imports.supply import is_same_import
from mrverify.edit.syntax.members import Member, join, runs
from mrverify.edit.syntax.nodes import is_import
from mrverify.edit.syntax.offsets import Edit, line_start, splice, with_newline
from mrverify.edit.syntax.scopes import ImportedName, ImportSite, Use
from mrverify.edit.syntax.source import SourceFile


class MovedCode:
    def __init__(self, resolver: ValueResolver, plan: MovePlan, path: str, spelling: ImportSpelling) -> None:
        self._resolver, self._plan, self._path = resolver, plan, path
        self._source, self._target = plan.source, resolver.workspace.source(path)
        self._spelling = spelling
        self._wanted: dict[
            ImportedName, tuple[ImportSite | None, bool]
        ] = {}  # with its model, and whether it is guarded
        self._promoted: set[ImportedName] = set()  # guarded in the target, and now needed when it runs
        self._edits: list[Edit] = []
        self.copies = [member for member in plan.repeated.get(path, ()) if not self._has(member)]
        for name, uses in plan.needs[path].items():
            self._supply(name, uses)
        self._futures()
        self._require_makers_with_readers()
        for name in (name for member in [*plan.parts[path], *self.copies] for name in member.names):
            self._require_free(name)
        for site in self._source.sites:
            if site.imported.name and (new := self._respelled(site)).head != site.imported.head:
                self._edits.append(module_edit(self._source, site, new))

    def text(self, chosen: list[Member]) -> str:
        spans = [(run[0].top, run[-1].end) for run in runs(chosen)]
        pieces = [splice(self._source.text, [e for e in self._edits if a <= e.start < b], (a, b)) for a, b in spans]
        return join(pieces, self._source.newline)

    def _supply(self, name: str, uses: list[Use]) -> None:
        plan, bindings = self._plan, self._source.module.bindings.get(name)
        if plan.moved.get(name) == self._path or any(name in m.names for m in plan.repeated.get(self._path, ())):
            return
        if not bindings:
            self._supply_unbound(name, uses)
            return
        copies = plan.copies_for(name)
        sites = list(dict.fromkeys(site for use in uses for site in self._source.sites_of(use) if _is_plain(site)))
        if copies or all(use.site and _is_plain(use.site) for use in bindings):
            self.copies += [member for member in copies if member not in self.copies and not self._has(member)]
            for site in sites:
                self._supply_import(site, uses)
            return
        new = self._spelling.spell(self._path, stem_of(plan.moved.get(name, plan.path)))._replace(name=name)
        self._want(new, None, uses, guarded=all(use.typing for use in bindings))

    def _require_makers_with_readers(self) -> None:
        """A name that no statement binds must stay in one file with the code that may make it as the module runs."""
        source, parts = self._source, self._plan.parts[self._path]
        reads = [use for use in source.uses.values() if not use.binds and use.owner is source.module]
        eager = (use for use in reads if use.eager and not source.stars)
        makers = [use for use in eager if (use.chain or use.name).rpartition(".")[2] in ("global_enum", "globals")]
        by_side = {any(member.holds(use.start) for member in parts): use for use in makers}
        for use in reads if makers else ():
            is_bound = use.name in source.module.bindings or use.name.startswith("__") or hasattr(builtins, use.name)
            if not is_bound and not use.typing:
                if maker := by_side.get(not any(member.holds(use.start) for member in parts)):
                    raise Refused(
                        f"{source.at(use.start)}: no statement binds {use.name!r}, so {source.at(maker.start)} may "
                        "make it; keep the two in one file"
                    )

    def _has(self, member: Member) -> bool:
        """Whether the target has the same statement already."""
        return any(
            self._target.code(node) == self._source.code(member.node) for node in self._target.syntax.module.body
        )

    def _supply_unbound(self, name: str, uses: list[Use]) -> None:
        source, layout = self._source, self._resolver.layout
        names_module = name == "__name__" and any(_finds_the_module(source, use) for use in uses)
        if name == "__file__" or names_module or (name in ("globals", "__name__") and uses[0].called):
            warn(f"{source.at(uses[0].start)}: {name} will stand for {self._path}; see that this is still right")
        if name.startswith("__") and name.endswith("__"):
            return
        modules = {site: module_of(layout, source.path, site.imported) for site in source.stars}
        giving = [site for site, module in modules.items() if self._resolver.binding(module, name)]
        if giving and modules[giving[-1]] == self._path:
            return
        self._require_free(name, arriving=False)
        for site in giving[-1:] or [
            site for site, module in modules.items() if not module and not hasattr(builtins, name)
        ]:
            self._wanted[self._respelled(site)] = site, False

    def _supply_import(self, site: ImportSite, uses: list[Use]) -> None:
        source, resolver, old = self._source, self._resolver, site.imported
        module = module_of(resolver.layout, source.path, old)
        is_submodule = bool(old.name and module and resolver.layout.submodule(module, old.name))
        if old.name and module == self._path and not is_submodule:
            self._edits += [Edit(use.start, use.end, old.name) for use in uses]
            return
        if (is_submodule or not old.name) and module and self._drop_prefix(uses, site):
            return
        self._want(self._respelled(site), site, uses, guarded=bool(site.guard))

    def _drop_prefix(self, uses: list[Use], site: ImportSite) -> bool:
        """`b.f` becomes `f` in `b` itself. True if that leaves the import with no use."""
        source, left = self._source, {use.start for use in uses if site in self._source.sites_of(use)}
        for access in source.accesses:
            start = source.span(access.receiver)[0]
            is_read = start in left and not access.stores and access.scope.lookup(access.name) is source.module
            is_read = is_read and access.node not in source.pattern_values
            if is_read and access.node and self._resolver.evaluate(source, access.receiver) == ModuleValue(self._path):
                self._edits.append(Edit(*source.span(access.node), access.name))
                left.discard(start)
        return not left

    def _respelled(self, site: ImportSite) -> ImportedName:
        layout, old = self._resolver.layout, site.imported
        stem = imported_stem(layout, self._source.path, old)
        is_usual = not old.level or self._spelling.relative or site.scope is not self._source.module
        if stem is None or (is_usual and imported_stem(layout, self._path, old) == stem):
            return old
        new = self._spelling.spell(self._path, stem)
        if not old.name and not old.alias:
            place = self._source.at(self._source.span(site.node)[0])
            raise Refused(f"{place}: `import {old.tail}` would not work in {self._path}; make it a `from` import first")
        return old._replace(level=new.level, module=new.module)

    def _want(self, new: ImportedName, model: ImportSite | None, uses: list[Use], *, guarded: bool) -> None:
        resolver, target = self._resolver, self._target
        edge = self._path, module_of(resolver.layout, self._path, new)
        guarded = guarded or (edge in resolver.workspace.guarded and is_only_for_typing(resolver, self._source, uses))
        present = [use.site for use in target.module.bindings.get(new.bound, ())]
        same = [site for site in present if site and is_same_import(resolver, self._path, site.imported, new)]
        if any(guarded or not site.guard for site in same):
            return
        self._promoted |= {site.imported for site in same}
        shared_package = all(site and not site.imported.name and not site.imported.alias for site in present)
        if not same and not (present and shared_package and not new.name and not new.alias):
            self._require_free(new.bound)
        self._wanted[new] = model, guarded

    def _require_free(self, name: str, *, arriving: bool = True) -> None:
        """The target must not bind the name, nor read a builtin that the newcomer would hide."""
        uses = [use for use in self._target.named(name) if use.owner is self._target.module and use.role != "export"]
        clashes = [use for use in uses if use.binds] or (uses if arriving and hasattr(builtins, name) else [])
        if clashes:
            raise Refused(
                f"{self._target.at(clashes[0].start)}: {name!r} means something else here than in {self._source.path}; "
                "rename one of them first"
            )

    def _futures(self) -> None:
        annotated = any(use.within for uses in self._plan.needs[self._path].values() for use in uses)
        for site in self._source.sites:
            needed = not self._target.text.strip() or (site.imported.name == "annotations" and annotated)
            present = any(each.imported == site.imported for each in self._target.sites)
            if site.imported.module == "__future__" and needed and not present:
                self._wanted[site.imported] = site, False
        if self._target.postponed and not self._source.postponed:
            for name in (name for member in self._plan.parts[self._path] for name in member.names):
                if annotated and (place := raw_reader(self._resolver.workspace, name)):
                    warn(f"{place} reads the annotations of {name}, which are only text in {self._path}")

    @property
    def idle_guard(self) -> list[ImportedName]:
        """The imports that may lose their last use when guarded imports become real ones."""
        return flag_imports(self._target) if self._promoted else []

    def add_imports(self, target: SourceFile, editor: ImportEditor) -> None:
        for site in target.sites:
            if site.guard and site.imported in self._promoted:
                editor.replace(site, None)
        editor.guard_like(self._source)
        done = set()
        for new, (model, guarded) in self._wanted.items():
            row = ImportStatement([ImportItem(new)])
            if model:
                sites = [site for site in self._source.sites if site.statement is model.statement]
                written = read_statement(self._source, sites, whole_line=is_import(model.line))
                if not model.guard and all(self._wanted.get(site.imported) == (site, False) for site in sites):
                    row = replace(written, text=with_newline(written.text, target.newline))
                else:
                    row = ImportStatement(
                        [replace(written.items[sites.index(model)], imported=new)], comment=written.comment
                    )
            if row.first not in done:
                done.add(row.first)
                editor.add(row, guarded=guarded)


def _finds_the_module(source: SourceFile, use: Use) -> bool:
    """Return whether `__name__` is part of a patch target or a key of `sys.modules`."""
    before = source.text[line_start(source.text, use.start) : use.start]
    return bool(re.search(r"""(?:patch|setattr)\(\s*(?:f["']\{)?$|modules\[$""", before))


def _is_plain(site: ImportSite) -> bool:
    """An import that can be written in another file by itself."""
    return site.at_top or site.in_top_guard
