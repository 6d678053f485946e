"""Respell the uses, exports and dotted paths of a draft that miss their meaning, and import what they need."""

from __future__ import annotations

from dataclasses import replace

from mrverify.merge.reading.read import Readers
from mrverify.merge.text.lines import Line, Site
from mrverify.merge.tracking.version import stem
from mrverify.merge.wiring.imports import import_site
from mrverify.merge.wiring.page import Page
from mrverify.merge.wiring.routes import imports_for, module_imports, module_name, reached
from mrverify.merge.wiring.statements import Spec
from mrverify.model.bindings import Binding, Found
from mrverify.model.imports import Import
from mrverify.model.module import Module


def mend_uses(page: Page, readers: Readers) -> bool:
    is_changed = False
    for number, line, site in [*page.sites("use", "export", "path")]:
        if not page.holds(number, line, site):
            use = _Use(page, readers, number, line, site)
            spelling = use.path() if site.kind == "path" else use.name()
            if spelling and spelling != site.spelling and not site.is_fixed:
                line.steps.append(f"{site.spelling} is now {spelling}")
                site.spelling = site.text = spelling
                if site.tail:
                    site.text, _, site.tail.text = spelling.rpartition(".")
                is_changed = True
    return page.editor.apply() or is_changed


class _Use:
    def __init__(self, page: Page, readers: Readers, number: int, line: Line, site: Site) -> None:
        assert site.meaning
        self.page, self.readers, self.number, self.line, self.site = page, readers, number, line, site
        self.meaning, self.program, self.module = site.meaning, page.program, page.module
        self.is_typing = site.via is not None and site.via.timing == "typing"

    def _name_in(self, path: str) -> str | None:
        """Return the name under which a module of the merge has the meaning."""
        module = self.page.version.module(path)
        names = [
            self.meaning.short_name,
            self.site.spelling.replace(":", ".").rpartition(".")[2],
            *(module.binders if module else ()),
        ]
        for name in filter(None, names):
            found = self.program.attribute(Binding("module", path), name)
            if self.page.is_meant(self.site, found.binding) and (not found.typing_only or self.is_typing):
                return name
        return None

    def path(self) -> str | None:
        site, meaning = self.site, self.meaning
        if meaning.kind == "module" and not site.holder:
            return (
                self.page.version.layout.name(meaning.path) if meaning.path in self.page.version.layout.files else None
            )
        cut = max(site.text.rfind("."), site.text.rfind(":"))
        same = self.page.version.layout.find(site.text[:cut], self.page.path)
        for path in filter(None, [site.holder] if site.holder else [same, meaning.path]):
            if name := self._name_in(path):
                return (
                    (site.text[:cut] if path == same else self.page.version.layout.name(path)) + site.text[cut] + name
                )
        return None

    def name(self) -> str | None:
        site, meaning = self.site, self.meaning
        is_write = site.reference is not None and site.reference.is_write
        if meaning.kind == "definition" and ("." in meaning.name or (is_write and "." not in site.spelling)):
            return meaning.short_name if meaning.path == self.page.path else None
        if site.copy and site.copy.module is site.module and self.page.is_free(site.root):
            self._copy(site.module)
            return None
        if site.copy and site.root in self.page.editor.bound:
            return None
        if ("." in site.spelling and meaning.kind in ("definition", "several")) or site.holder:
            return self._attribute(site.holder or meaning.path)
        if (
            site.via
            and site.spelling != site.via.name
            and (meaning.kind in ("external", "opaque") or self.page.missing_loads(site))
        ):
            self._same_root()
            return None
        return self._bare() if meaning.kind not in ("here", "member") else None

    def _copy(self, origin: Module | None) -> None:
        unit, readers = self.site.copy, self.readers
        assert unit and origin
        stage = next(
            stage
            for stage in (self.line.stage, "base", "ours", "theirs")
            if readers.names.versions[stage].module(origin.path) is origin
        )
        lines = [line.copy() for line in readers.lines(stage, origin, unit.lines)]
        for line in lines:
            line.stage, line.is_new = self.line.stage, True
            for each in (each for each in line.sites if each.copy is unit):
                each.meaning = None
        self.page.editor.add_copy(lines, self.site.root)
        self.page.draft.notes.append(f"{self.site.root} was copied from {origin.path}")

    def _near(self) -> Import | None:
        """Return the import inside the function, or under a condition, that the use has relied on."""
        if self.site.via is None or self.site.via.timing not in ("lazy", "conditional"):
            return None
        unit = next((each for each in reversed([*self.module.walk()]) if self.number in each.lines), None)
        records = (
            each
            for each in self.module.imports.values()
            if each.timing == self.site.via.timing and each.line <= self.number
        )
        records = (each for each in records if each.timing != "lazy" or (unit and each.line in unit.lines))
        mates = [
            each
            for each in records
            if (site := self.page.editor.site(each)) and site.via and site.via.name == self.site.via.name
        ]
        return mates[-1] if mates else None

    def _add(self, spec: Spec, meaning: Binding) -> bool:
        """Import something, unless the name is taken."""
        page, near = self.page, self._near()
        if page.is_shadowed(self.number, self.site, spec.binds) or (
            self.site.via and self.site.via.timing == "conditional" and not near
        ):
            return False
        if page.editor.bound.get(spec.binds) == spec or (near and Spec.of(near) == spec):
            return True
        found = self.program.lookup(self.module, spec.binds)
        root = reached(page, Spec("", spec.binds) if not spec.source and not spec.alias else spec)
        is_same = found is not None and found.binding == root
        is_dotted = not spec.source and not spec.alias and not page.editor.bound.get(spec.binds, Spec("?", "")).source
        if not (is_same or is_dotted or page.is_free(spec.binds)):
            return False
        if (
            found
            and found.via
            and found.typing_only
            and not self.is_typing
            and page.editor.can_edit(found.via.statement)
        ):
            page.editor.remove(found.via)
        like = replace(
            self.site,
            meaning=meaning,
            module=None,
            reference=None,
            holder="",
            tail=None,
            is_fixed=False,
            is_inserted=False,
        )
        page.editor.add(spec, import_site(spec, like), self.line.stage, near, self.is_typing)
        page.draft.notes.append(f"`{spec}` was added")
        return True

    def _same_root(self) -> None:
        """Give the file the import that the first part of a library's name had."""
        site = self.site
        assert site.via and site.source
        if not site.via.name:
            return
        for record in self.page.missing_loads(site) or [site.via]:
            spec = Spec.of(record)
            if site.source.kind == "module" and spec.source:
                spec = spec._replace(source=module_name(self.page, site.source.path, site))
            found = reached(self.page, spec)
            if found.is_broken and self.meaning.kind == "external" and spec.source:  # A module only passed it on.
                name = self.meaning.name.rsplit(".", site.spelling.count("."))[0]
                spec = Spec(*name.rpartition(".")[::2], spec.alias)
            if not (found := reached(self.page, spec)).is_broken:
                self._add(spec, found)

    def _bare(self) -> str | None:
        site, meaning, near = self.site, self.meaning, self._near()
        if near and near.timing == "lazy":
            spec = Spec.of(near)
            return (spec.alias or spec.name) if self.page.is_meant(site, reached(self.page, spec)) else None
        name = self._name_in(self.page.path)
        if name and not self.page.is_shadowed(self.number, site, name) and name in self.program.names(self.module):
            return name
        home = self.page.version.module(meaning.path) if meaning.kind == "definition" else None
        is_variable = home is not None and home.rebinds(meaning.name) and site.via is None  # An import would copy it.
        specs = (
            [Spec.of(site.via)] if site.via and site.via.name and site.source and site.source.kind == "external" else []
        )
        for spec in [] if is_variable else specs or imports_for(self.page, site):
            if (not site.is_fixed or spec.binds == site.spelling) and self._add(spec, meaning):
                return spec.alias or spec.name
        return self._attribute(meaning.path) if home and home is not self.module and site.kind == "use" else None

    def _attribute(self, path: str) -> str | None:
        """Return a spelling that goes through a module."""
        site, page = self.site, self.page
        root, *middle, _ = site.spelling.split(".") if "." in site.spelling else ["", ""]
        found = next(
            (each for each in page.references.get(self.number, ()) if each.spelling.startswith(site.spelling)), None
        )
        start = self.program.imported(self.module, found.via) if found and found.via and found.via.name else None
        same = page.version.follow(start, middle) if root else Binding("unbound")
        if (
            same.kind == "module"
            and (not site.holder or stem(same.path) == stem(path))
            and (name := self._name_in(same.path))
        ):
            if not page.missing_loads(site):
                return ".".join([root, *middle, name])
        if root and not start and site.via and site.via.name and not site.holder and page.is_free(root):
            if self.page.is_meant(site, page.version.follow(self._found(site.via), site.spelling.split(".")[1:])):
                self._same_root()
                return None
        name = self._name_in(path) if path else None
        if name is None or site.is_fixed:
            return None
        if path == page.path and not site.tail and not site.holder:
            return name
        for record in self.module.imports.values():
            spec, taken = Spec.of(record), reached(page, Spec.of(record))
            if (
                (record.timing == "top" or record is self._near())
                and record.name
                and taken.kind == "module"
                and stem(taken.path) == stem(path)
            ):
                if not page.is_shadowed(self.number, site, spec.binds):
                    return f"{spec.alias or spec.name}.{name}"
        for spec in module_imports(page, path, site):
            if reached(page, spec).kind == "module" and self._add(spec, Binding("module", path)):
                return f"{spec.name}.{name}"
        return None

    def _found(self, via: Import) -> Found | None:
        return None if via.level else self.program.imported(self.module, via)
