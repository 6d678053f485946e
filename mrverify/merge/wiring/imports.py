"""Point the imports of a draft at the new places, and remove those that the merge left without a use."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from mrverify.merge.text.lines import SIDES, Line, Site, opposite, sites_of
from mrverify.merge.wiring.page import Page
from mrverify.merge.wiring.routes import imports_for
from mrverify.merge.wiring.statements import Spec
from mrverify.model.imports import Import
from mrverify.model.module import Module


def import_site(spec: Spec, like: Site) -> Site:
    name = "" if spec.name == "*" else spec.binds
    return replace(
        like, kind="import", written=spec.name, text=spec.name, spelling=name, is_loose=False, is_dropped=False
    )


def repoint_imports(page: Page, waits: bool) -> bool:
    """With `waits`, an import is left for later if it only passes through another that is broken."""
    for record, line, site in page.imports():
        holds = page.import_holds(record, line, site)
        if site.is_dropped or (holds and not site.is_loose) or not page.editor.can_edit(record.statement):
            continue
        if waits and record.attribute not in ("", "*"):
            found = page.program.attribute(page.program.origin(page.module, record), record.attribute)
            if found.via and found.binding.is_broken:
                continue
        spec = Spec.of(record) if holds else next(imports_for(page, site), None)
        if spec is None and site.meaning and site.meaning.kind == "definition" and site.meaning.path == page.path:
            page.editor.remove(record)  # The definition has come to this file.
        elif spec:
            if (
                spec.binds != record.name
                and spec.source
                and (_is_variable(page, record) or _is_taken(page, spec, site))
            ):
                spec = spec._replace(alias=record.name)
            page.editor.remove(record)
            page.editor.add(spec, import_site(spec, site), line.stage, record)
            page.draft.notes += [] if holds else [f"`{Spec.of(record)}` is now `{spec}`"]
    return page.editor.apply()


def _is_variable(page: Page, record: Import) -> bool:
    """Return whether an import in a function is one of several bindings of its name, whose uses are then no sites."""
    owner, name = page.module.scopes.variable(record.alias, record.name)
    return record.timing == "lazy" and len(owner.binders.get(name, ())) > 1


def _is_taken(page: Page, spec: Spec, site: Site) -> bool:
    """Return whether the file has the name that an import would bind, for something else."""
    found = page.program.lookup(page.module, spec.binds)
    if found and not found.binding.is_broken:
        return not page.is_meant(site, found.binding)
    others = (each for _, each in sites_of(page.lines, "use") if each.root == spec.binds and each.meaning)
    return any(each.meaning and each.meaning.name == f"builtins.{spec.binds}" for each in others)


def prune_imports(page: Page) -> bool:
    used = {site.spelling for _, site in sites_of(page.draft.lines, "use", "export")}
    prefixes = _prefixes(used)
    for record, line, site in page.imports():
        is_unused = bool(record.name) and _needle(record) not in prefixes and not _is_variable(page, record)
        if (site.is_dropped or (is_unused and _is_spare(page, record, line, site))) and page.editor.can_edit(
            record.statement
        ):
            page.editor.remove(record)
    return page.editor.apply()


def _prefixes(spellings: Iterable[str]) -> set[str]:
    return {
        ".".join(parts[:end]) for each in spellings for parts in [each.split(".")] for end in range(1, len(parts) + 1)
    }


def _needle(record: Import) -> str:
    return record.name if record.attribute or record.alias.asname else record.module


def _is_used(module: Module, record: Import) -> bool:
    if record.name in (module.exported or ()):
        return True
    is_named = "." not in _needle(record) or f"{record.module}." in module.source.text
    owner = module.scopes.variable(record.alias, record.name)[0]
    uses = module.scopes.names(record.name) if is_named else ()
    return any(module.scopes.variable(node, record.name)[0] is owner for node in uses)


def _is_spare(page: Page, record: Import, line: Line, site: Site) -> bool:
    """Return whether an unused import was there only for code that is gone, and is no re-export or side effect."""
    items = page.names.items
    if site.module is None or site.via is None:
        return site.module is None and site.meaning is not None  # The wiring wrote it.
    if site.module.path.endswith("__init__.py") and record.timing != "lazy" and page.path.endswith("__init__.py"):
        return False
    origins = {each.module for item in items.held(page.path) if (each := item.versions.get("base"))}
    was_removed = False
    for side in SIDES:
        for old in origins:
            new = items.versions[side].module(items.heir(side, old.path))
            mates = [each for each in new.imports.values() if _needle(each) == _needle(site.via)] if new else []
            had = any(_needle(each) == _needle(site.via) for each in old.imports.values())
            if new and mates and not _is_used(new, mates[0]) and (side != line.stage or new is site.module):
                if side == opposite(line.stage) or not had:
                    return False
            is_whole = not set(items.steps[side].successors.get(old.path, ())) - {items.heir(side, old.path)}
            was_removed |= had and not mates and side != line.stage and is_whole
    return was_removed or _is_used(site.module, site.via)
