"""Make the outer names that a piece of code reads mean the same in another place."""

from __future__ import annotations

import builtins
from collections.abc import Iterable

from mrverify.edit.analysis.references import Reference
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.analysis.spelling import ImportSpelling, imported_stem, stem_of
from mrverify.edit.errors import Refused
from mrverify.edit.imports.changes import Changes
from mrverify.edit.syntax.scopes import ImportedName, Use
from mrverify.edit.syntax.source import SourceFile


def supply(resolver: ValueResolver, changes: Changes, origin: SourceFile, uses: Iterable[Use], to: Reference) -> None:
    """`uses` are reads in `origin` of names that are bound outside the code that goes to the place of `to`."""
    target = to.source
    for use in uses:
        owner = to.scope.lookup(use.name)
        taken = Refused(
            f"{to.place}: {use.name!r} means something else here than at {origin.at(use.start)}; rename one"
        )
        if owner is not (target.module if use.owner is origin.module else use.owner):
            raise taken
        if target is origin:
            continue
        bindings, present = origin.module.bindings.get(use.name, ()), target.module.bindings.get(use.name, ())
        if use.name.startswith("__") or any(each.scope is not origin.module for each in bindings):
            raise Refused(f"{to.place}: {use.name!r} of {origin.path} would be another variable here; use `edit`")
        wanted = _imports(resolver, origin, use, target.path)
        for imported, guarded in wanted.items():
            sites = [each.site for each in present if each.site and (guarded or not each.site.guard)]
            if any(is_same_import(resolver, target.path, site.imported, imported) for site in sites):
                continue
            is_package = not imported.name and all(each.site and not each.site.imported.name for each in present)
            is_builtin = not present and any(each.owner is target.module for each in target.named(use.name))
            if is_builtin or (present and not (is_package and not imported.alias)):
                raise taken
            changes.imports(target.path).add(imported, guarded=guarded)
        if not wanted and not bindings and resolver.binding(target.path, use.name):
            raise taken


def _imports(resolver: ValueResolver, origin: SourceFile, use: Use, path: str) -> dict[ImportedName, bool]:
    """Return the imports that give a name to the file at `path`, and whether each is only for type checkers."""
    layout, sites = resolver.layout, origin.sites_of(use)
    spelling = ImportSpelling(layout, resolver.workspace.source(path))
    if not resolver.symbol(use) and (hasattr(builtins, use.name) or not origin.stars):
        return {}
    bindings = origin.module.bindings.get(use.name, ())
    if not sites or not all(each.site and (each.site.at_top or each.site.in_top_guard) for each in bindings):
        return {spelling.spell(path, stem_of(origin.path))._replace(name=use.name): False}
    found = {}
    for site in sites:
        new, stem = site.imported, imported_stem(layout, origin.path, site.imported)
        if stem == stem_of(path) and new.name == new.bound and not layout.submodule(path, new.name):
            continue
        if stem is not None and new.name and imported_stem(layout, path, new) != stem:
            spelled = spelling.spell(path, stem)
            new = new._replace(level=spelled.level, module=spelled.module)
        found[new] = bool(site.guard)
    return found


def is_same_import(resolver: ValueResolver, path: str, one: ImportedName, other: ImportedName) -> bool:
    places = {(imported_stem(resolver.layout, path, each) or each.module, each.name) for each in (one, other)}
    if len(places) == 1 or not (one.name and other.name):
        return len(places) == 1
    symbols = [resolver.imported(path, each) for each in (one, other)]
    return any(b and resolver.denotes(a, b) for a, b in (symbols, symbols[::-1]))
