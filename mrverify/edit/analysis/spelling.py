"""How one file writes the name of a module. A module is given by its stem: `pkg/a` for `pkg/a.py` or `pkg/a/`."""

from __future__ import annotations

import keyword
from collections.abc import Iterable
from posixpath import basename, commonpath, dirname, join, normpath
from typing import Literal

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.nodes import is_main_guard
from mrverify.edit.syntax.scopes import ImportedName
from mrverify.edit.syntax.source import SourceFile
from mrverify.model.layout import Layout

# As the file does, with dots, from the project's root, or from the folder of the importer or of the module.
Form = Literal["usual", "relative", "rooted", "bare"]


def stem_of(path: str) -> str:
    return path.removesuffix(".pyi").removesuffix(".py").removesuffix("/__init__")


def is_within(stem: str, folder: str) -> bool:
    return not folder or stem == folder or stem.startswith(f"{folder}/")


def imported_stem(layout: Layout, importer: str, imported: ImportedName) -> str | None:
    """The module that an import names, whether or not it has a Python file; None if it is not the project's."""
    if imported.level:
        if known := layout.find_relative(importer, imported.level, imported.module):
            return stem_of(known)
        found = normpath(join(dirname(importer), *[".."] * (imported.level - 1), *imported.module.split(".")))
        return None if found.startswith("..") else "" if found == "." else found
    parts = imported.module.split(".")
    for count in range(len(parts), 0, -1):  # The parts of a namespace package may lie under different roots.
        if known := layout.find(".".join(parts[:count]), importer):
            return join(stem_of(known), *parts[count:])
    return None


def top_package(layout: Layout, folder: str) -> str:
    """The outermost package around a folder, or nothing."""
    parts = folder.split("/")
    return next(filter(layout.is_package, ("/".join(parts[: n + 1]) for n in range(len(parts)))), "")


def spell(
    layout: Layout, importer: str, stem: str, *, relative: bool = False, tops: Iterable[str] = ()
) -> ImportedName:
    """`tops` are top-level modules that the file imports, which show where its search path starts."""
    here = dirname(importer)
    if word := next(filter(keyword.iskeyword, stem[len(commonpath([here, stem])) :].split("/")), None):
        raise Refused(f"{importer} could not import {stem}, as {word!r} is a keyword; choose another name")
    shared = commonpath([here, stem])
    if shared == stem and f"{stem}.py" in layout.files and not layout.is_package(stem):
        shared = dirname(stem)
    leaves_root = any(len(root) > len(shared) and is_within(here, root) for root in layout.roots)
    if relative and shared and not leaves_root and (top_package(layout, shared) or shared not in layout.roots):
        return _dotted(here, shared, stem)
    shown = [dirname(top) for top in tops if is_within(stem, top) or dirname(top) not in layout.roots]
    usual = stem[: -len(layout.name(f"{stem}.py"))].rstrip("/")
    for root in [*shown, usual, dirname(top_package(layout, stem)), here]:
        parts = stem[len(root) :].lstrip("/").split("/")
        found = ImportedName(0, ".".join(parts))
        if (
            is_within(stem, root)
            and all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
            and imported_stem(layout, importer, found) == stem
        ):
            return found
    raise Refused(f"{importer} has no way to import {stem}; choose a path in a package, made of valid and unused names")


def _dotted(here: str, shared: str, stem: str) -> ImportedName:
    """Return the relative import, from the folder `here`, of a module below a folder that both share."""
    return ImportedName(1 + len(here[len(shared) :].split("/")[1:]), stem[len(shared) + 1 :].replace("/", "."))


def spell_like(layout: Layout, importer: str, stem: str, model: ImportedName, model_stem: str) -> ImportedName:
    """The model with another module, relative or absolute as the model is."""
    top = model_stem.rsplit("/", model.module.count("."))[0]
    found = spell(layout, importer, stem, relative=bool(model.level), tops=[] if model.level else [top])
    return model._replace(level=found.level, module=found.module)


def module_import(spelled: ImportedName) -> ImportedName:
    """The import that binds a module by its own last name."""
    parent, _, name = spelled.module.rpartition(".")
    return ImportedName(spelled.level, parent, name, lazy=spelled.lazy) if spelled.level or parent else spelled


class ImportSpelling:
    """The way in which a file mostly imports the project's own modules."""

    def __init__(self, layout: Layout, source: SourceFile, form: Form = "usual") -> None:
        self._layout, self._source, self._form, folder = layout, source, form, dirname(source.path)
        imports = list({site.statement: site.imported for site in source.sites}.values())
        found = [layout.find(each.module.partition(".")[0], source.path) for each in imports if not each.level]
        self._tops = [stem_of(top) for top in found if top]
        package = top_package(layout, folder)
        own = [top for top in self._tops if is_within(folder, top)]
        stray = bool(package) and not own and dirname(package) not in layout.roots
        self.relative = form == "relative" or stray or sum(bool(each.level) for each in imports) > len(own)
        is_script = any(map(is_main_guard, source.syntax.module.body)) or basename(source.path).startswith("test_")
        if is_script and not package and not own and form == "usual":
            self._tops.append(stem_of(source.path))

    def within(self, layout: Layout) -> ImportSpelling:
        """Return the same spelling for a project whose files have changed."""
        return ImportSpelling(layout, self._source, self._form)

    def spell(self, importer: str, stem: str) -> ImportedName:
        if self._form == "bare" and is_within(importer, dirname(stem)):
            return ImportedName(0, basename(stem))
        if self._form == "bare" and dirname(importer) and is_within(stem, dirname(importer)):
            return ImportedName(0, stem[len(dirname(importer)) + 1 :].replace("/", "."))
        if self._form == "relative" and (shared := commonpath([dirname(importer), dirname(stem)])):
            return _dotted(dirname(importer), shared, stem)
        return spell(self._layout, importer, stem, relative=self.relative, tops=self._tops)
