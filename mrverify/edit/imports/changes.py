"""Edits to many files, gathered against one state of the workspace and made together."""

from __future__ import annotations

from collections import defaultdict
from posixpath import basename

from mrverify.edit.imports.editor import ImportEditor, drop_unused
from mrverify.edit.syntax.captures import check_captures
from mrverify.edit.syntax.offsets import Edit, splice
from mrverify.edit.syntax.scopes import ImportedName, Use
from mrverify.edit.workspace import Workspace
from mrverify.model.layout import Layout


class Changes:
    def __init__(self, workspace: Workspace, layout: Layout | None = None) -> None:
        self.workspace, self._layout = workspace, layout
        self.edits: dict[str, list[Edit]] = defaultdict(list)
        self.renamed: dict[str, dict[Use, str]] = defaultdict(dict)  # an import's own text is left to `imports`
        self.suspects: dict[str, set[ImportedName]] = defaultdict(set)  # imports that these edits may leave unused
        self._editors: dict[str, ImportEditor] = {}

    def imports(self, path: str) -> ImportEditor:
        if path not in self._editors:
            self._editors[path] = ImportEditor(self.workspace, self.workspace.source(path), self._layout)
        return self._editors[path]

    def apply(self) -> None:
        workspace, texts = self.workspace, {}
        for path in sorted({*self.edits, *self.renamed, *self._editors}):
            edits = self.edits[path]
            if not workspace.is_python(path):
                texts[path] = splice(workspace.read(path), edits)
                continue
            source, renamed = workspace.source(path), self.renamed[path]
            check_captures(source, renamed)
            edits += [Edit(use.start, use.end, new) for use, new in renamed.items() if not use.site]
            edits += list(source.keep_debug_text(edits))
            if path in self._editors:
                # A comment between two imports is reprinted with them, and keeps its words.
                runs = self._editors[path].edits()
                edits = [*runs, *(e for e in edits if not any(run.start < e.start < run.end for run in runs))]
            texts[path] = source.edited(edits)
        for path, text in texts.items():
            workspace.stage(path, text)
        for path, suspects in sorted(self.suspects.items()):
            if basename(path) != "__init__.py":  # there an unused import is the package's own name for it
                with workspace.reading_only(""):
                    drop_unused(workspace, path, suspects)
