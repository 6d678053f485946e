"""Play a project's imports through as Python would, without running them.

This reads many files and changes none, so it takes the faster `ast`, and libcst only for syntax that `ast` rejects.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from posixpath import dirname

from mrverify.edit.analysis.effects import Effect, chain, eager_children, effect_of, marks_in, registries_in
from mrverify.edit.analysis.resolver import module_of
from mrverify.edit.syntax.offsets import line_number
from mrverify.edit.syntax.scopes import ImportedName
from mrverify.edit.syntax.skim import statements
from mrverify.edit.syntax.source import NotPython, read_source
from mrverify.edit.workspace import Workspace

# A line, and an import, an effect, a name that is bound, or a dotted name that is read.
_Event = tuple[int, ImportedName | Effect | str]


@dataclass(frozen=True)
class EarlyRead:
    """A name that is asked for before its module has bound it."""

    name: str
    line: int
    chain: tuple[str, ...]  # from the module that lacks the name to the one that asks for it


class ImportRun:
    """What happens when one module is the first to be imported."""

    def __init__(self, workspace: Workspace, entry: str) -> None:
        self._workspace, self._layout = workspace, workspace.layout
        self._bound: dict[str, set[str]] = {}
        self._stack: list[str] = []
        self.early_reads: list[EarlyRead] = []
        self.rings: list[set[str]] = []
        self.effects: list[tuple[str, Effect]] = []  # in order, each with its module
        self._load(entry)

    def _load(self, module: str) -> None:
        if module in self._bound:
            return
        folder = dirname(dirname(module) if module.endswith("/__init__.py") else module)
        if folder:
            self._load(f"{folder}/__init__.py" if self._layout.is_package(folder) else folder)
        if module in self._bound or module not in self._layout.files:
            return
        bound = self._bound[module] = set()
        modules: dict[str, str | None] = {}
        self._stack.append(module)
        for line, event in events(self._workspace.read(module)):
            if isinstance(event, ImportedName):
                modules[event.bound] = None if event.lazy else self._import(module, event, line)
                bound.add(event.bound)
            elif isinstance(event, Effect):
                self.effects.append((module, event))
            elif "." in event:
                first, *rest = event.split(".")
                holder = modules.get(first)
                for name in rest:
                    holder = holder and self._take(holder, name, line)
            else:
                bound.add(event)
        self._stack.pop()

    def _import(self, importer: str, imported: ImportedName, line: int) -> str | None:
        """Load what an import names, and return the module that it binds, if it binds one."""
        if not (module := module_of(self._layout, importer, imported)):
            return None
        self._enter(module)
        if imported.name == "*":
            self._bound[importer] |= self._bound.get(module, set())
        elif imported.name:
            return self._take(module, imported.name, line)
        return module if imported.alias else self._layout.find(imported.bound, importer)

    def _enter(self, module: str) -> None:
        if module in self._stack and not module.endswith("/__init__.py"):
            self.rings.append(set(self._stack[self._stack.index(module) :]))
        self._load(module)

    def _take(self, module: str, name: str, line: int) -> str | None:
        if submodule := self._layout.submodule(module, name):
            self._enter(submodule)
        elif module in self._stack and name not in self._bound[module] and not name.startswith("__"):
            self.early_reads.append(EarlyRead(name, line, tuple(self._stack[self._stack.index(module) :])))
        return submodule


@lru_cache(maxsize=8192)
def events(text: str) -> list[_Event]:
    if (body := statements(text)) is None:
        return _events_of_newer_syntax(text)
    found: list[_Event] = []
    registries, marks = registries_in(body), marks_in(body)
    for statement in body:
        found += _walk(statement, top=True)
        if effect := effect_of(statement, registries, marks):
            found.append((statement.lineno, effect))
    return found


def _events_of_newer_syntax(text: str) -> list[_Event]:
    try:
        source = read_source("", text)
    except NotPython:
        return []
    uses = [use for use in source.uses.values() if use.eager and use.binds and use.scope is source.module]
    found: list[_Event] = [(use.start, use.site.imported if use.site else use.name) for use in uses]
    found += [(source.span(site.node)[0], site.imported) for site in source.stars]
    return [(line_number(text, at), event) for at, event in sorted(found, key=lambda each: each[0])]


def _walk(node: ast.AST, *, top: bool) -> Iterator[_Event]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        lazy = bool(getattr(node, "is_lazy", False))
        for each in node.names:
            names = (0, each.name, "") if isinstance(node, ast.Import) else (node.level, node.module or "", each.name)
            yield node.lineno, ImportedName(*names, each.asname or "", lazy)
    elif isinstance(node, ast.Name):
        if top and isinstance(node.ctx, ast.Store):
            yield node.lineno, node.id
    elif isinstance(node, ast.Attribute) and (dotted := chain(node)):
        yield node.lineno, dotted
    else:
        for child in eager_children(node):
            yield from _walk(child, top=top and not isinstance(node, ast.ClassDef))
        if top and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.lineno, node.name
