"""Change the imports of one file: say what to replace, drop and add, and get the edits."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import libcst as cst

from mrverify.edit.imports.block import ImportBlock, ImportItem, ImportStatement
from mrverify.edit.syntax.members import gap, line_span, members
from mrverify.edit.syntax.nodes import FromImport, dotted_name, is_definition, is_docstring, is_import, is_typing_guard
from mrverify.edit.syntax.offsets import Edit, cut_lines, line_at, margin, skip_blanks, skip_blanks_back, splice
from mrverify.edit.syntax.scopes import ImportedName, ImportSite
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace
from mrverify.model.layout import Layout

_FLAG = ImportedName(0, "typing", "TYPE_CHECKING")


@dataclass
class _Place:
    """A run, and the statements that it stands for."""

    run: ImportBlock
    statements: list[list[ImportSite]]
    inline: bool = False  # it shares its line with other code


class ImportEditor:
    def __init__(self, workspace: Workspace, source: SourceFile, layout: Layout | None = None) -> None:
        self._workspace, self._source, self._layout = workspace, source, layout or workspace.layout
        self._changes: dict[ImportSite, ImportedName | None] = {}
        self._additions: list[
            tuple[ImportStatement, ImportSite | None]
        ] = []  # each with an import of the run that it joins
        self._guarded: list[ImportStatement] = []
        self._model_flags: list[ImportedName] = []
        self._places: dict[cst.CSTNode, _Place] = {}
        self._statements: dict[cst.CSTNode, list[ImportSite]] = {}
        for site in source.sites:
            self._statements.setdefault(site.statement, []).append(site)

    def replace(self, site: ImportSite, imported: ImportedName | None) -> None:
        """None drops it."""
        if imported != site.imported:
            self._changes[site] = imported

    def add(
        self, row: ImportedName | ImportStatement, near: ImportSite | None = None, *, guarded: bool = False
    ) -> None:
        """Add beside another import, or else at the top of the file, under `if TYPE_CHECKING:` if guarded."""
        row = row if isinstance(row, ImportStatement) else ImportStatement([ImportItem(row)])
        if not guarded:
            self._additions.append((row, near or self._home(row.first)))
        elif guard := next((site for site in self._source.sites if site.in_top_guard), None):
            self._additions.append((row, guard))
        else:
            self._guarded.append(row)

    def guard_like(self, model: SourceFile) -> None:
        """Spell a new `if TYPE_CHECKING:` as the model spells its own, unless this file has a way already."""
        used = _guard_names(model)
        self._model_flags = [each for each in flag_imports(model) if each.bound in used]

    def _section(self, imported: ImportedName) -> int:
        return self._workspace.style.section(imported, self._layout, self._source.path)

    def _home(self, imported: ImportedName) -> ImportSite | None:
        """An import at the head of the file, of the same section if possible, and above the name's first use."""
        source = self._source
        reads = [use.start for use in source.named(imported.bound) if use.eager and not use.binds]
        definitions = [member.start for member in members(source, source.module) if is_definition(member.node)]
        limit = min([*reads, *definitions], default=sys.maxsize)
        top = [site for site in source.sites if site.at_top and is_import(site.line)]
        top = [site for site in top if source.span(site.statement)[0] < limit]
        if imported.module == "__future__":
            code = [member.node for member in members(source, source.module) if not is_docstring(member.node)]
            return top[0] if top and top[0].line is code[0] else None
        section = self._section(imported)
        return next((site for site in top if self._section(site.imported) >= section), top[-1] if top else None)

    def _new_run(self) -> ImportBlock:
        return ImportBlock(self._workspace.style, self._section, self._source.newline)

    def _place(self, site: ImportSite) -> _Place:
        if site.statement not in self._places:
            place = _Place(self._new_run(), [self._statements[site.statement]], inline=not is_import(site.line))
            if not place.inline:
                first = last = site.suite.index(site.line)
                while first and is_import(site.suite[first - 1]):
                    first -= 1
                while last + 1 < len(site.suite) and is_import(site.suite[last + 1]):
                    last += 1
                lines = set(site.suite[first : last + 1])
                place.statements = [sites for sites in self._statements.values() if sites[0].line in lines]
            place.run.load(self._source, place.statements, whole_lines=not place.inline)
            self._places |= {sites[0].statement: place for sites in place.statements}
        return self._places[site.statement]

    def edits(self) -> list[Edit]:
        flag = self._flag
        bindings = self._source.module.bindings.get(flag.bound)
        if self._guarded and not bindings:
            self.add(flag)
        for site in [*self._changes, *(near for _, near in self._additions if near)]:
            self._place(site)
        host = next((use.site for use in bindings or () if use.site and use.site.at_top), None) or self._home(flag)
        guard_below = self._place(host) if self._guarded and host else None
        fresh, edits = self._new_run(), []
        for row, near in self._additions:
            if not near:
                fresh.add(row)
        for place in {id(place): place for place in self._places.values()}.values():
            self._rework(place)
            edits.append(self._written(place, self._guard_block() if place is guard_below else ""))
        if fresh.rows:
            edits.append(self._at_top(fresh.printed("", self._unit) + ("" if guard_below else self._guard_block())))
        return edits

    def _rework(self, place: _Place) -> None:
        run = place.run
        sites = {site for statement in place.statements for site in statement}
        pending: list[tuple[ImportStatement, ImportStatement | None]] = [
            (row, None) for row, near in self._additions if near in sites
        ]
        moved, emptied = [], []
        for row in list(run.rows):
            after = [(item, self._changes.get(item.site, item.imported) if item.site else None) for item in row.items]
            kept = [replace(item, imported=new) for item, new in after if new]
            if kept == row.items:
                continue
            if len(kept) == len(row.items) and len({item.imported.head for item in kept}) == 1:
                self._retouch(run, row, kept, self._indent(place))
                moved.append(row)
                continue
            ordered, head = run.is_ordered(row.items), row.first.head
            pending += [
                (ImportStatement([item], comment=row.comment), row) for item in kept if item.imported.head != head
            ]
            if staying := [item for item in kept if item.imported.head == head]:
                row.items, row.text, row.exploded = staying, "", row.exploded and len(staying) > 1
                if ordered:
                    run.sort_names(row)
            else:
                emptied.append(row)
        for row in moved:
            run.resettle(row)
        run.vacated = emptied
        for row, near in pending:
            run.add(row, near)
        for row in emptied:
            run.remove(row)

    def _retouch(self, run: ImportBlock, row: ImportStatement, items: list[ImportItem], indent: str) -> None:
        """The same statement with other words. A layout that is not black's is kept as it is."""
        source, site = self._source, row.items[0].site
        standard = row.text == row.printed(indent, self._unit, source.newline, self._workspace.style.width)
        if standard or not site or bool(row.first.name) != bool(items[0].imported.name) or row.first.name == "*":
            ordered = run.is_ordered(row.items)
            row.items, row.text = items, ""
            if ordered:
                run.sort_names(row)
            return
        changed = [new for old, new in zip(row.items, items, strict=True) if old.imported.tail != new.imported.tail]
        edits = [Edit(*source.span(item.site.node), item.imported.tail) for item in changed if item.site]
        if items[0].imported.head != row.first.head:
            edits.append(module_edit(source, site, items[0].imported))
        start = source.span(site.statement)[0]
        row.items, row.text = items, splice(source.text, edits, (start, start + len(row.text)))

    @property
    def _unit(self) -> str:
        return self._source.syntax.module.default_indent

    def _indent(self, place: _Place) -> str:
        return margin(line_at(self._source.text, self._source.span(place.statements[0][0].statement)[0]))

    @property
    def _flag(self) -> ImportedName:
        """The import through which a new guard reads `TYPE_CHECKING`."""
        source, added = self._source, [item.imported for row, _ in self._additions for item in row.items]
        taken = {*source.module.bindings, *(each.bound for each in added if not _gives_flag(each))}
        options = [each for each in (*self._model_flags, *filter(_gives_flag, added)) if each.bound not in taken]
        return [*flag_imports(source), *options, _FLAG][0]

    def _guard_block(self) -> str:
        run, newline = self._new_run(), self._source.newline
        for row in self._guarded:
            run.add(row)
        if not run.rows:
            return ""
        flag = self._flag
        test = flag.bound if flag.name else f"{flag.bound}.TYPE_CHECKING"
        return f"{newline}if {test}:{newline}{run.printed(self._unit, self._unit)}"

    def _written(self, place: _Place, suffix: str) -> Edit:
        source, first, last = self._source, place.statements[0][0], place.statements[-1][0]
        indent = self._indent(place)
        if place.inline:
            lines = [row.text or row.printed(indent, self._unit, source.newline, sys.maxsize) for row in place.run.rows]
            return Edit(*source.span(first.statement), "; ".join(lines) or "pass")
        start, end = line_span(source, first.line)[0], line_span(source, last.line)[1]
        text = place.run.printed(indent, self._unit) + suffix
        opens, closes = first.line is first.suite[0], last.line is first.suite[-1]
        nested = not first.at_top
        if nested and opens and closes and not place.run.rows:
            if first.guard and first.in_top_guard:
                return cut_lines(source.text, line_span(source, first.guard))
            text += f"{indent}pass{source.newline}"
        if not text:
            return cut_lines(source.text, (start, end), first=nested and opens, last=nested and closes)
        return Edit(start, end, text)

    def _at_top(self, block: str) -> Edit:
        source = self._source
        text, every = source.text, members(source, source.module)
        docstring = every[0] if every and is_docstring(every[0].node) else None
        below = every[bool(docstring) :][:1]
        at = docstring.end if docstring else below[0].top if below else len(text)
        start, end = skip_blanks_back(text, at), skip_blanks(text, at)
        under = gap(block, text[below[0].top : below[0].end]) if below else end < len(text)
        return Edit(start, end, source.newline * bool(start) + block + source.newline * under)


def flag_imports(source: SourceFile) -> list[ImportedName]:
    """Those through which a file can read `TYPE_CHECKING`, the ones that its guards use first."""
    found = [site.imported for site in source.sites if site.at_top and _gives_flag(site.imported)]
    used = _guard_names(source) if found else set()
    return sorted(found, key=lambda each: (each.bound not in used, not each.name))


def _gives_flag(imported: ImportedName) -> bool:
    return imported.name == imported.bound == _FLAG.name or imported._replace(alias="") == ImportedName(0, "typing")


def _guard_names(source: SourceFile) -> set[str]:
    guards = [node for node in source.syntax.module.body if isinstance(node, cst.If) and is_typing_guard(node)]
    return {dotted_name(guard.test).partition(".")[0] for guard in guards}


def module_edit(source: SourceFile, site: ImportSite, imported: ImportedName) -> Edit:
    """Make a `from` statement name another module, touching nothing else in it."""
    nodes: Sequence[cst.CSTNode] = []
    if isinstance(site.statement, FromImport):
        nodes = [*site.statement.relative, *filter(None, [site.statement.module])]
    return Edit(source.span(nodes[0])[0], source.span(nodes[-1])[1], "." * imported.level + imported.module)


def drop_unused(workspace: Workspace, path: str, candidates: Collection[ImportedName]) -> None:
    """Drop those of these imports that nothing reads any more."""
    if not candidates:
        return
    source = workspace.source(path)
    reads = [use for imported in candidates for use in source.named(imported.bound) if not use.binds]
    used = {site for use in reads for site in source.sites_of(use)}
    unused = [site for site in source.sites if site.imported in candidates and site not in used]
    editor = ImportEditor(workspace, source)
    for site in unused:
        if site.imported.alias != site.imported.name or not site.imported.name:  # `x as x` is a re-export
            editor.replace(site, None)
    workspace.apply(source, editor.edits())
    if any(site.guard for site in unused):
        drop_unused(workspace, path, flag_imports(source))
