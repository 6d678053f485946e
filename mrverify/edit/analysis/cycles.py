"""Play the imports through as Python would, and find a name that is asked for before its module has bound it.

This reads many files and changes none, so it takes the faster `ast`, and libcst only for syntax that `ast` rejects.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from posixpath import dirname

from mrverify.edit.analysis.leftovers import in_file_order, needed
from mrverify.edit.analysis.move_plan import MovePlan
from mrverify.edit.analysis.resolver import module_of
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.offsets import line_number, split_lines
from mrverify.edit.syntax.scopes import ImportedName
from mrverify.edit.syntax.source import NotPython, read_source
from mrverify.edit.workspace import Workspace
from mrverify.model.syntax import parse

_Event = tuple[int, ImportedName | str]  # a line, and an import, a name that is bound, or a dotted name that is read


class Cycle(Refused):
    def __init__(self, message: str, edges: Iterable[tuple[str, str]]) -> None:
        super().__init__(message)
        self.edges = set(edges)


@dataclass(frozen=True)
class _EarlyRead:
    name: str
    line: int
    chain: tuple[str, ...]  # from the module that lacks the name to the one that asks for it


def refuse_new_cycles(workspace: Workspace, entries: list[str], plan: MovePlan | None = None) -> None:
    if not (failures := _failures(workspace, entries)):
        return
    before = Workspace(workspace.root)
    involved = [*entries, *(path for failure in failures for path in failure.chain)]
    known = {failure.name for failure in _failures(before, [path for path in involved if before.exists(path)])}
    for failure in failures:
        if failure.name not in known:
            ring = [*failure.chain, failure.chain[0]]
            cause = (plan and _within_the_plan(plan, failure)) or _beyond_the_plan(before, workspace, failure)
            raise Cycle(f"import cycle: {' -> '.join(ring)}; {cause}", pairwise(ring))


def _within_the_plan(plan: MovePlan, failure: _EarlyRead) -> str | None:
    """Where moved code closes the ring, all that has to go with it."""
    for reader, holder in reversed(list(pairwise([*failure.chain, failure.chain[0]]))):
        if reader in plan.parts and holder in plan.needs and (names := needed(plan, reader, holder)):
            first = next(iter(names.values()))
            return (
                f"{plan.source.at(first.start)} would go to {reader}, and reads {first.name!r} of {holder}. "
                f"Move {in_file_order(plan, set(names))} there as well, or to a module of their own"
            )
    return None


def _beyond_the_plan(before: Workspace, after: Workspace, failure: _EarlyRead) -> str:
    """The changed files are never written, so a line is named only if the file on disk has it too."""
    holder, reader = failure.chain[0], failure.chain[-1]
    old = split_lines(before.read(reader)) if before.exists(reader) else []
    wanted = split_lines(after.read(reader))[failure.line - 1 : failure.line]
    numbers = [number for number, line in enumerate(old, 1) if line in wanted]
    place = f"{reader}:{min(numbers, key=lambda number: abs(number - failure.line))}" if numbers else reader
    return f"{place} would need {failure.name!r} before {holder} has it. Move {failure.name!r} to a module of its own"


def _failures(workspace: Workspace, entries: list[str]) -> list[_EarlyRead]:
    """Which name is missing depends on where a ring is entered, so each module on a ring gets its turn."""
    queue, failures = list(dict.fromkeys(entries)), []
    for entry in queue:  # grows
        run = _Interpreter(workspace)
        run.load(entry)
        failures += run.failures
        queue += sorted({path for ring in run.rings if not ring.isdisjoint(entries) for path in ring} - set(queue))
    return failures


class _Interpreter:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._layout = workspace, workspace.layout
        self._bound: dict[str, set[str]] = {}
        self._stack: list[str] = []
        self.failures: list[_EarlyRead] = []
        self.rings: list[set[str]] = []

    def load(self, module: str) -> None:
        folder = dirname(dirname(module) if module.endswith("/__init__.py") else module)
        if folder:
            self.load(f"{folder}/__init__.py" if self._layout.is_package(folder) else folder)
        if module in self._bound or module not in self._layout.files:
            return
        bound = self._bound[module] = set()
        modules: dict[str, str | None] = {}
        self._stack.append(module)
        for line, event in _events(module, self._workspace.read(module)):
            if isinstance(event, ImportedName):
                modules[event.bound] = self._import(module, event, line)
                bound.add(event.bound)
            elif "." in event:
                first, *rest = event.split(".")
                holder = modules.get(first)
                for name in rest:
                    holder = holder and self._take(holder, name, line)
            else:
                bound.add(event)
        self._stack.pop()

    def _import(self, importer: str, imported: ImportedName, line: int) -> str | None:
        """The module that it binds, if it binds one."""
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
        self.load(module)

    def _take(self, module: str, name: str, line: int) -> str | None:
        if submodule := self._layout.submodule(module, name):
            self._enter(submodule)
        elif module in self._stack and name not in self._bound[module] and not name.startswith("__"):
            self.failures.append(_EarlyRead(name, line, tuple(self._stack[self._stack.index(module) :])))
        return submodule


@lru_cache(maxsize=4096)
def _events(path: str, text: str) -> list[_Event]:
    try:
        return list(_walk(parse(text), top=True))
    except (SyntaxError, ValueError, RecursionError):
        try:
            source = read_source(path, text)
        except NotPython:
            return []
        uses = [use for use in source.uses.values() if use.eager and use.binds and use.scope is source.module]
        events: list[tuple[int, ImportedName | str]] = [
            (use.start, use.site.imported if use.site else use.name) for use in uses
        ]
        events += [(source.span(site.node)[0], site.imported) for site in source.stars]
        return [(line_number(text, at), event) for at, event in sorted(events, key=lambda each: each[0])]


def _walk(node: ast.AST, *, top: bool) -> Iterator[_Event]:
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.Import):
        yield from ((node.lineno, ImportedName(0, each.name, "", each.asname or "")) for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (
            (node.lineno, ImportedName(node.level, node.module or "", a.name, a.asname or "")) for a in node.names
        )
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and top:
        yield node.lineno, node.id
    elif isinstance(node, ast.Attribute) and (chain := _chain(node)):
        yield node.lineno, chain
        return
    elif isinstance(node, ast.If) and _never_on_import(node.test):
        children = node.orelse
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        children = [*node.decorator_list, *node.args.defaults]
    elif isinstance(node, ast.Lambda):
        return
    elif isinstance(node, ast.AnnAssign):
        children = [node.value, node.target] if node.value else []
    for child in children:
        yield from _walk(child, top=top and not isinstance(node, ast.ClassDef))
    if top and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield node.lineno, node.name


def _chain(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{head}.{node.attr}" if (head := _chain(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


def _never_on_import(test: ast.expr) -> bool:
    if isinstance(test, ast.Compare):
        return _chain(test.left) == "__name__" and isinstance(test.ops[0], ast.Eq)
    return _chain(test).endswith("TYPE_CHECKING")
