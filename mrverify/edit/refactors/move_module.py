"""Move or rename a module or a package, with everything that names it."""

from __future__ import annotations

import re
from posixpath import basename, dirname

import libcst as cst

from mrverify.edit.analysis.closures import class_around
from mrverify.edit.analysis.cycles import refuse_new_cycles
from mrverify.edit.analysis.mentions import mentions, prose_files, text_at
from mrverify.edit.analysis.resolver import ModuleValue, Value, ValueResolver
from mrverify.edit.analysis.snippets import snippet_imports
from mrverify.edit.analysis.spelling import imported_stem, is_within, module_import, spell_like, stem_of, top_package
from mrverify.edit.errors import Refused, warn
from mrverify.edit.imports.changes import Changes
from mrverify.edit.refactors.package_lists import follow_package_lists
from mrverify.edit.refactors.rename import may_refer
from mrverify.edit.syntax.captures import is_mangled
from mrverify.edit.syntax.offsets import Edit, any_word
from mrverify.edit.syntax.scopes import AttributeUse, ImportedName, ImportSite
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace
from mrverify.model.layout import Layout


def add_packages(workspace: Workspace, path: str, *, like: str) -> None:
    """Give each new folder above a path an `__init__.py`, where it is in a package or the code came from one."""
    for init in missing_packages(workspace, path, like):
        workspace.stage(init, "")


def missing_packages(workspace: Workspace, path: str, like: str) -> list[str]:
    layout, folder, found = workspace.layout, dirname(path), []
    while folder and folder not in layout.folders:
        found.append(f"{folder}/__init__.py")
        folder = dirname(folder)
    if found and not folder and dirname(found[-1]) in ("src", "lib"):
        found.pop()
    wanted = top_package(layout, folder) or top_package(layout, dirname(like)) or folder in layout.roots
    return [init for init in found if init != path] if wanted else []


def move_module(workspace: Workspace, old: str, new: str) -> None:
    moves = _moves(workspace, old, new)
    inits = missing_packages(workspace, new if old in moves else f"{new}/__init__.py", like=old)
    paths = [*(moves.get(path, path) for path in workspace.paths), *inits]
    after = Layout(paths, workspace.style.source_roots, workspace.extends_path)
    words = {*re.findall(r"\w+", f"{stem_of(old)} {stem_of(new)}"), "__file__", "__all__"}
    with workspace.reading_only(rf"{any_word(words)}|\bimport[\s(*\\]"):
        _Relocation(workspace, after, old, new, moves).run()
    for path, target in moves.items():
        workspace.relocate(path, target)
    for init in inits:
        workspace.stage(init, "")
    follow_package_lists(workspace, moves.items())
    if dirname(stem_of(old)) != dirname(stem_of(new)):
        refuse_new_cycles(workspace, [new if old in moves else f"{new}/__init__.py"])


def _moves(workspace: Workspace, old: str, new: str) -> dict[str, str]:
    if (workspace.root / old).is_dir():
        found = dict(workspace.walk(old))
        if link := next((path for path, plain in sorted(found.items()) if not plain), None):
            raise Refused(f"{link} is a symlink, whose meaning a move may change; move it yourself first")
        if new.endswith(".py") or is_within(new, old) or not found:
            raise Refused(f"{old} is a folder; it must hold files, and can only become a folder outside itself")
        moves = {path: new + path[len(old) :] for path in sorted(found)}
    else:
        if not workspace.existing(old).endswith(".py") or not new.endswith(".py"):
            raise Refused(f"{old} and {new} must be both .py files or both folders")
        if basename(old) == "__init__.py" and stem_of(old) != stem_of(new):
            raise Refused(f"{old} is a package; to move it, name its folder {dirname(old)}")
        moves = {old: new} | ({f"{old}i": f"{new}i"} if workspace.exists(f"{old}i") else {})
    rivals = [f"{stem_of(new)}.py", f"{stem_of(new)}/__init__.py"] if stem_of(new) != stem_of(old) else []
    if rivals and len(portions := workspace.layout.portions(dirname(stem_of(new)))) > 1:
        rivals += [f"{folder}/{basename(stem_of(new))}{end}" for folder in portions for end in (".py", "/__init__.py")]
        rivals = [path for path in rivals if path not in moves]
    if taken := next((path for path in [*moves.values(), *rivals] if workspace.exists(path)), None):
        raise Refused(f"{taken} exists already; choose another name, or `move` the definitions into it")
    return moves


class _Relocation:
    def __init__(self, workspace: Workspace, after: Layout, old: str, new: str, moves: dict[str, str]) -> None:
        self._workspace, self._after, self._moves, self._paths = workspace, after, moves, (old, new)
        self._old, self._new = stem_of(old), stem_of(new)
        self._leaf, self._is_folder = basename(self._old), old not in moves
        self._resolver, self._changes = ValueResolver(workspace), Changes(workspace, after)

    def run(self) -> None:
        workspace, word = self._workspace, any_word([self._leaf])
        paths = [path for path in self._moves if workspace.is_python(path)]
        if self._is_folder:
            paths = [path for path in paths if re.search(r"from\s*\.|__file__", workspace.read(path))]
        if self._old != self._new:
            paths += workspace.grep([self._leaf], rf"from\s+{word}|{may_refer([self._leaf])}")
            self._mentions(word)
            self._snippets()
            self._file_paths()
        for source in workspace.sources(paths):
            self._rewire(source)
        self._changes.apply()

    def _rewire(self, source: SourceFile) -> None:
        resolver = self._resolver
        changed = {site: new for site in source.sites if (new := self._import(source, site)) != site.imported}
        accesses = [access for access in source.accesses if access.name == self._leaf and self._old != self._new]
        for access in accesses:
            if self._is_it(resolver.attribute(resolver.evaluate(source, access.receiver), self._leaf)):
                self._access(source, access, changed)
        for site, new in changed.items():
            self._changes.imports(source.path).replace(site, self._rebind(source, site, new, changed))
        if source.path in self._moves and source.named("__file__") and len({p.count("/") for p in self._paths}) > 1:
            warn(f"{source.at(source.named('__file__')[0].start)}: __file__ will be at another depth; look at it")

    def _is_it(self, value: Value) -> bool:
        return isinstance(value, ModuleValue) and stem_of(value.path) == self._old

    def _mapped(self, stem: str) -> str:
        moves = stem == self._old or (self._is_folder and is_within(stem, self._old))
        return self._new + stem[len(self._old) :] if moves else stem

    def _spell(self, path: str, model: ImportedName, stem: str, model_stem: str) -> ImportedName:
        return spell_like(self._after, self._moves.get(path, path), stem, model, model_stem)

    def _import(self, source: SourceFile, site: ImportSite) -> ImportedName:
        old, path = site.imported, source.path
        if (stem := imported_stem(self._resolver.layout, path, old)) is None:
            return old
        if old.name == self._leaf and self._old != self._new and self._is_it(self._resolver.import_value(path, old)):
            spelled = self._spell(path, ImportedName(old.level, old.module), self._new, stem)
            if not spelled.module:  # the importer is now inside the package that it imports
                spelled = self._spell(path, ImportedName(0, ""), self._new, stem)
            return module_import(spelled)._replace(alias=old.alias, lazy=old.lazy)
        if imported_stem(self._after, self._moves.get(path, path), old) == self._mapped(stem):
            return old
        return self._spell(path, old, self._mapped(stem), stem)

    def _rebind(
        self, source: SourceFile, site: ImportSite, new: ImportedName, changed: dict[ImportSite, ImportedName]
    ) -> ImportedName:
        """Follow the name that an import binds through the file, or keep that name where the new one is taken."""
        old = site.imported
        if old.alias not in ("", old.name) or (old.name and new.name == old.name):
            return new
        if old.alias:  # `old as old` is a re-export, and stays one under the new name
            new = new._replace(alias=new.name)
        uses = [use for use in source.named(old.bound) if use.owner is site.scope]
        if old.name:
            if new.bound != old.bound and source.named(new.bound):
                return new._replace(alias=old.bound)
            self._changes.renamed[source.path] |= dict.fromkeys(uses, new.bound)
            return new
        top = self._resolver.import_value(source.path, old)
        if is_mangled(new.bound) and any(class_around(use.scope) or use.scope.kind == "class" for use in uses):
            raise Refused(f"{source.path}: inside a class Python would mangle {new.bound!r}; use one underscore")
        if old.bound != new.bound:
            self._require_top(source, site, new)
        if isinstance(top, ModuleValue) and (self._is_it(top) or old.module == old.bound):
            spelled = new.module.rsplit(".", old.module.count("."))[0]
            self._changes.edits[source.path] += [Edit(use.start, use.end, spelled) for use in uses if not use.site]
        elif old.bound != new.bound and all(use.site in changed for use in uses if use.binds):
            rewritten = {edit.start for edit in self._changes.edits[source.path]}
            if any(use.start not in rewritten for use in uses if not use.binds):
                self._changes.imports(source.path).add(ImportedName(0, old.bound, lazy=old.lazy), site)
        return new

    def _require_top(self, source: SourceFile, site: ImportSite, new: ImportedName) -> None:
        for use in source.named(new.bound):
            if use.binds and not (use.site and not use.site.imported.name and not use.site.imported.alias):
                place = source.at(source.span(site.node)[0])
                raise Refused(
                    f"{source.at(use.start)}: {new.bound!r} would hide the import at {place}; rename it first"
                )

    def _access(self, source: SourceFile, access: AttributeUse, changed: dict[ImportSite, ImportedName]) -> None:
        edits, holder = self._changes.edits[source.path], self._resolver.evaluate(source, access.receiver)
        if isinstance(holder, ModuleValue) and stem_of(holder.path) == dirname(self._new):
            edits.append(Edit(access.start, access.end, basename(self._new)))
            return
        base: cst.BaseExpression = access.receiver
        while isinstance(base, cst.Attribute):
            base = base.value
        sites = source.sites_of(source.uses[base]) if base in source.uses else []
        if not access.node or not sites:
            raise Refused(
                f"{source.at(access.start)} reaches the module through its old package; change it with `edit`"
            )
        new = self._spell(source.path, ImportedName(0, ""), self._new, self._old)
        self._require_top(source, sites[0], new)
        edits.append(Edit(*source.span(access.node), new.module))
        if not any(site in changed and not site.imported.name for site in sites):
            self._changes.imports(source.path).add(new._replace(lazy=sites[0].imported.lazy), sites[0])
        self._changes.suspects[source.path] |= {site.imported for site in sites if site not in changed}

    def _mentions(self, word: str) -> None:
        for mention in mentions(self._resolver, [self._leaf], word):
            for index, step in enumerate(mention.steps):
                holder = stem_of(step.holder.path) if isinstance(step.holder, ModuleValue) else None
                if step.name == self._leaf and self._is_it(step.value) and holder in (None, dirname(self._old)):
                    model = ImportedName(0, ".".join(each.name for each in mention.steps[: index + 1]))
                    new = self._spell(mention.path, model, self._new, self._old)
                    self._changes.edits[mention.path].append(Edit(mention.steps[0].start, step.end, new.module))

    def _snippets(self) -> None:
        """A dotted name in a command or a doctest has followed as a mention. This is for a bare one."""
        resolver, edits = self._resolver, self._changes.edits
        module = f"{self._old}/__init__.py" if self._is_folder else self._paths[0]
        for found in snippet_imports(resolver, module):
            is_ours = all(resolver.binding(module, name) for name in found.names) if found.names else edits[found.path]
            is_free = not any(edit.start == found.span[0] for edit in edits[found.path])
            if is_ours and is_free and found.span[1] - found.span[0] == len(self._leaf):
                new = self._spell(found.path, ImportedName(0, self._leaf), self._new, self._old)
                edits[found.path].append(Edit(*found.span, new.module))

    def _file_paths(self) -> None:
        """Paths from the root, in strings and other files. A bare file name could be any file's."""
        workspace, (old, new) = self._workspace, self._paths
        pattern = re.compile(rf"(?<![\w.-])(?<!\w/){re.escape(old)}(?![\w-]|\.\w)")
        for path in [*workspace.grep([old]), *prose_files(workspace, [old])] if "/" in old else ():
            for match in pattern.finditer(workspace.prose(path)):
                is_python = workspace.is_python(path)
                if not is_python or any(text_at(source, match.start()) for source in workspace.sources([path])):
                    self._changes.edits[path].append(Edit(*match.span(), new))
