"""A module as units, the pieces that a refactor can move, and the imports that wire them."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property
from operator import attrgetter
from sys import intern
from typing import Literal

from mrverify.model.bodies import body_of
from mrverify.model.grouped import lists_by_key
from mrverify.model.imports import Import, Statement, Timing
from mrverify.model.passages import Passage, words_of
from mrverify.model.scopes import Scopes, bound_in
from mrverify.model.source import Source
from mrverify.model.syntax import (
    BLOCKS,
    Definition,
    Function,
    dotted,
    is_filler,
    is_main_guard,
    is_mangled,
    is_prose,
    last_name,
    lines_of,
    string,
)
from mrverify.model.walks import walk_near

Kind = Literal["function", "class", "method", "variable", "statement"]
_Assignment = ast.Assign | ast.AnnAssign
_AFTER_GLOBAL = re.compile(rb"(?:^|[;:])[ \t\f]*global\b((?:[^\n\\#;]|\\\r?\n)*)", re.MULTILINE)
_NO_NAMES = frozenset[str]()


class Unit:
    """One statement of a module or of a class. For a class that is its header; its members are units too."""

    __slots__ = (
        "body",
        "guarded",
        "kind",
        "line",
        "lines",
        "members",
        "module",
        "name",
        "names",
        "node",
        "parent",
        "path",
        "qualname",
    )

    def __init__(
        self, module: Module, node: ast.stmt, parent: Unit | None, names: tuple[str, ...], guarded: bool = False
    ) -> None:
        self.module, self.node, self.parent = module, node, parent
        self.names = names  # those that it binds
        self.guarded = guarded  # under `if TYPE_CHECKING`
        self.members: Sequence[Unit] = ()
        self.body = body_of(node)  # This is the text of a function's body, if that was cut out.
        self.kind = _kind_of(node, parent is not None, names)
        self.name = "" if self.kind == "statement" else names[0]
        self.path, self.line, self.lines = module.path, node.lineno, lines_of(node)
        self.qualname: str = intern(f"{parent.qualname}.{self.name}") if parent and self.name else self.name

    @property
    def at(self) -> tuple[int, int]:
        return self.line, self.node.col_offset

    def qualified(self, name: str) -> str:
        """Return how the module knows one of the names that this binds."""
        return self.qualname if name == self.name else f"{self.parent.qualname}.{name}" if self.parent else name

    @property
    def text(self) -> bytes:
        return self.module.source.between(self.lines.start, self.lines.stop)

    @property
    def top(self) -> Unit:
        return self.parent.top if self.parent else self

    def walk(self) -> Iterator[Unit]:
        yield self
        for member in self.members:
            yield from member.walk() if member.members else (member,)

    def __str__(self) -> str:
        return self.qualname or f"the statement at {self.path}:{self.line}"


class Module:
    """What the text of one file says. It knows no other file, so both sides of a change can share it."""

    def __init__(
        self, path: str, source: Source, is_guard: Callable[[ast.expr], bool], defers_annotations: bool = False
    ) -> None:
        self.path, self.folder, self.source = path, path.rpartition("/")[0], source
        self.is_guard = is_guard  # This is the one test of whether an `if` is only for type checkers.
        self.defers_annotations = defers_annotations  # as Python 3.14 does, with no `__future__` import
        self.units: list[Unit] = []
        self.top_imports: list[Import] = []  # those outside every unit
        self.guards: list[ast.If] = []
        self.exports: ast.stmt | None = None  # `__all__`, where it is one literal that nothing else touches
        self.futures: set[str] = set()
        self.facts: dict[object, object] = {}  # what other analyses have worked out from this text alone
        self._inner_binders: dict[Unit, dict[str, list[ast.AST]]] = {}
        count = source.data.count(b":=")  # One in the body of a function binds no name of the module.
        self.has_walrus = bool(count) and count > sum(body.text.count(b":=") for body in source.bodies)
        for node in source.tree.body:
            if isinstance(node, ast.If) and not node.orelse and is_guard(node.test):
                self.guards.append(node)
                for inner in node.body:
                    self._add(inner, guarded=True)
            else:
                self._add(node, guarded=False)
                if isinstance(node, ast.If) and node.orelse and is_guard(node.test):
                    self._lift_imports(self.units[-1], node)

    def _lift_imports(self, unit: Unit, guard: ast.If) -> None:
        """A guard with an `else` is a unit, but the imports that the `else` does not stand in for are only wiring."""
        replaced = bound_in(guard.orelse)
        for statement in (each for each in guard.body if isinstance(each, Statement)):
            records = [Import(statement, alias, "typing") for alias in statement.names]
            if all(record.name and record.name not in replaced for record in records):
                self.top_imports += records
                unit.names = tuple(name for name in unit.names if all(name != record.name for record in records))

    def _add(self, node: ast.stmt, guarded: bool) -> None:
        if isinstance(node, Definition):
            self.units.append(self._unit(node, None, guarded))
        elif isinstance(node, ast.ImportFrom) and node.module == "__future__":
            may_be_future = not (self.units or self.top_imports or self.guards or self.exports)
            if may_be_future and all(alias.name in _FUTURES for alias in node.names):
                self.futures.update(alias.name for alias in node.names)
            else:  # Python rejects it, so it must not pass as wiring
                self.units.append(Unit(self, node, None, ()))
        elif isinstance(node, Statement):
            self.top_imports += [Import(node, alias, "typing" if guarded else "top") for alias in node.names]
        elif not guarded and _listed_exports(node) is not None and not self._uses_of_all(node):
            self.exports = node
        elif not is_prose(node) and not is_filler(node):
            self.units.append(self._unit(node, None, guarded))

    def _uses_of_all(self, besides: ast.stmt) -> list[ast.AST]:
        """The nodes that hold the name `__all__` in other statements."""
        if self.source.data.count(b"__all__") == 1:
            return []
        statements = (other for other in self.source.tree.body if other is not besides)
        others = (inner for other in statements for inner in walk_near(other, "__all__") if not body_of(inner))
        return [node for node in others if any(dotted(child) == "__all__" for child in ast.iter_child_nodes(node))]

    def _unit(self, node: ast.stmt, parent: Unit | None, guarded: bool) -> Unit:
        if isinstance(node, Function):
            return Unit(self, node, parent, (node.name,), guarded)
        unit = Unit(self, node, parent, _bound_by(node, self._may_hold_walrus), guarded)
        if isinstance(node, ast.ClassDef):
            body = (
                inner
                for inner in node.body
                if isinstance(inner, Definition) or not (is_prose(inner) or is_filler(inner))
            )
            unit.members = [self._unit(inner, unit, guarded) for inner in body]
        return unit

    def _may_hold_walrus(self, node: ast.stmt) -> bool:
        if not self.has_walrus or not self.source.is_utf8:
            return self.has_walrus
        return b":=" in self.source.between(node.lineno, lines_of(node).stop)

    @property
    def has_main_guard(self) -> bool:
        return any(is_main_guard(unit.node) for unit in self.units)

    @property
    def annotating(self) -> tuple[bool, bool]:
        """How Python treats the annotations. No other `__future__` import changes anything."""
        return "annotations" in self.futures, self.defers_annotations

    @property
    def has_all(self) -> bool:
        return self.exports is not None or "__all__" in self.binders

    def walk(self) -> Iterator[Unit]:
        return iter(self._all_units)

    @cached_property
    def _all_units(self) -> list[Unit]:
        return [each for unit in self.units for each in unit.walk()]

    @cached_property
    def exported(self) -> dict[str, int] | None:
        """The names in a literal `__all__`, with their lines."""
        for node in self.source.tree.body if b"__all__" in self.source.data else ():
            if (listed := _listed_exports(node)) is not None:
                is_only_read = all(isinstance(use, ast.For | ast.comprehension) for use in self._uses_of_all(node))
                return listed if is_only_read else None
        return None

    @cached_property
    def scopes(self) -> Scopes:
        return self.source.scopes(any(self.annotating))

    @cached_property
    def by_node(self) -> dict[ast.AST, Unit]:
        return {unit.node: unit for unit in self.walk()}

    @cached_property
    def by_name(self) -> dict[str, list[Unit]]:
        return units_by_name(self)

    def binders_in(self, unit: Unit) -> dict[str, list[ast.AST]]:
        """Return the nodes of a top-level statement that bind each name, without a walk of the whole module."""
        if unit not in self._inner_binders:
            self._inner_binders[unit] = bound_in([unit.node])
        return self._inner_binders[unit]

    def compares_by_identity(self, name: str) -> bool:
        """Return whether a name is an operand of `is` somewhere, as a sentinel is."""
        tests = (getattr(self.scopes.parent(each), "ops", ()) for each in self.scopes.names(name))
        return any(isinstance(each, ast.Is | ast.IsNot) for operators in tests for each in operators)

    def unit_at(self, node: ast.AST) -> Unit | None:
        at: ast.AST | None = node
        while at and at not in self.by_node:
            at = self.scopes.parent(at)
        return self.by_node[at] if at else None

    @cached_property
    def eager_imports(self) -> list[Import]:
        """Every import outside functions, in order."""
        found = {record.alias: record for record in self.top_imports}
        for unit in self._importing:
            if not isinstance(unit.node, Function):
                inside = _imports_in(unit.node, "typing" if unit.guarded else "conditional", self.is_guard)
                found |= {each.alias: each for each in inside if each.alias not in found}
        return sorted(found.values(), key=where)

    @cached_property
    def top_statements(self) -> set[Statement]:
        """The import statements outside every unit."""
        return {record.statement for record in self.top_imports}

    @cached_property
    def eager_imports_of(self) -> dict[str, list[Import]]:
        """The imports outside functions that bind each name."""
        return lists_by_key((record.name, record) for record in self.eager_imports)

    @cached_property
    def steps(self) -> list[Unit | Import]:
        """What importing the module does, in order."""
        scripts = [unit.lines for unit in self.units if is_main_guard(unit.node)]
        records = [
            each for each in self.eager_imports if each.timing != "typing" and not any(each.line in s for s in scripts)
        ]
        steps: list[Unit | Import] = [each for each in records if not each.is_lazy or self._reads_at_import(each.name)]
        return sorted([*steps, *self.units], key=where)

    def _reads_at_import(self, name: str) -> bool:
        places = map(self.scopes.places.__getitem__, self.scopes.names(name))
        return any(place.scope.eager and place.role != "deferred" for place in places)

    @cached_property
    def imports(self) -> dict[ast.AST, Import]:
        """Every import, by its alias node."""
        found: dict[ast.AST, Import] = {record.alias: record for record in self.eager_imports}
        count = len(found)
        for unit in (each for top in self._importing for each in top.walk() if not each.members):
            if unit.body.imports if unit.body else b"import" in unit.text or not self.source.is_utf8:
                inside = _imports_in(unit.node, "lazy", self.is_guard)
                found |= {each.alias: each for each in inside if each.alias not in found}
        return found if len(found) == count else dict(sorted(found.items(), key=lambda item: item[1].at))

    @cached_property
    def _importing(self) -> list[Unit]:
        """The top-level units whose text may hold an import."""
        if not self.units or not self.source.is_utf8:
            return self.units
        is_held = b"import" in self.source.between(self.units[0].lines.start, self.units[-1].lines.stop)
        return [unit for unit in self.units if b"import" in unit.text] if is_held else []

    def imports_within(self, lines: range) -> list[Import]:
        first, stop = (bisect_left(self._listed, end, key=lambda each: each.line) for end in (lines.start, lines.stop))
        return self._listed[first:stop]

    @cached_property
    def _listed(self) -> list[Import]:
        return list(self.imports.values())

    @cached_property
    def binders(self) -> dict[str, list[Unit | Import]]:
        """What binds each module-level name at import, in order. Star imports are under the empty name."""
        wiring = set(self.top_imports)
        records = (each for each in self.eager_imports if not each.name or each.timing == "top" or each in wiring)
        found: dict[str, list[Unit | Import]] = lists_by_key((record.name, record) for record in records)
        for unit in self.units:
            if isinstance(unit.node, ast.AnnAssign) and unit.node.value is None and unit.name in found:
                continue  # a bare annotation of an imported name binds nothing
            for name in unit.names:
                if name in found:
                    found[name].append(unit)
                else:
                    found[name] = [unit]
        return {name: sorted(binders, key=where) if len(binders) > 1 else binders for name, binders in found.items()}

    @cached_property
    def plain(self) -> set[str]:
        """The names that only definitions and assignments bind, or that one of those takes from all star imports."""
        kinds, stars = Definition | ast.Assign | ast.AnnAssign | ast.AugAssign, self.binders.get("", ())
        return {
            name
            for name, binders in self.binders.items()
            if not stars or (stars[-1].at < binders[0].at and always_binds(binders[0]))
            if all(isinstance(each, Unit) and isinstance(each.node, kinds) and not each.guarded for each in binders)
        }

    @cached_property
    def lone_imports(self) -> dict[str, Import]:
        """The names that one import binds, and nothing else."""
        binders = {} if "" in self.binders else self.binders
        lone = ((name, each[0]) for name, each in binders.items() if len(each) == 1)
        return {name: record for name, record in lone if isinstance(record, Import) and not self.rebinds(name)}

    def rebinds(self, name: str) -> bool:
        """Return whether a function assigns a module-level name through `global`."""
        return name in self.declared_global and name in self.scopes.rebound

    @cached_property
    def declared_global(self) -> Set[str]:
        """At least the names that the module `rebinds`. They mostly take no parse."""
        if not Passage(self.source.data).has_keyword("global"):
            return _NO_NAMES
        words = words_of(b" ".join(_AFTER_GLOBAL.findall(self.source.data)))
        return words if self.source.is_utf8 and not any(map(is_mangled, words)) else self.scopes.rebound


def always_binds(binder: Unit | Import) -> bool:
    if isinstance(binder, Import):
        return binder.timing == "top"
    return not binder.guarded and isinstance(binder.node, Definition | ast.Assign)


def units_by_name(module: Module) -> dict[str, list[Unit]]:
    """Return the units that bind each qualified name."""
    return lists_by_key((unit.qualified(name), unit) for unit in module.walk() for name in unit.names)


def _kind_of(node: ast.stmt, is_member: bool, names: tuple[str, ...]) -> Kind:
    if isinstance(node, Function):
        return "method" if is_member else "function"
    if isinstance(node, ast.ClassDef):
        return "class"
    return "variable" if names and isinstance(node, _Assignment) else "statement"


where: Callable[[Unit | Import], tuple[int, int]] = attrgetter("at")


# Those that change nothing, and `annotations`, which `Scopes` accounts for.
_FUTURES = {
    *("annotations", "absolute_import", "division", "generator_stop", "generators", "nested_scopes"),
    *("print_function", "unicode_literals", "with_statement"),
}


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _bound_by(node: ast.stmt, may_hold_walrus: Callable[[ast.stmt], bool]) -> tuple[str, ...]:
    if isinstance(node, Definition):
        return (node.name,)
    if isinstance(node, ast.Expr) and not may_hold_walrus(node):
        return ()
    if isinstance(node, _Assignment) and not may_hold_walrus(node):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if len(targets) == 1 and isinstance(targets[0], ast.Name):
            return (targets[0].id,)
        if all(isinstance(target, ast.Name) for target in targets):
            return tuple(dict.fromkeys(map(last_name, targets)))
    return tuple(bound_in([node]))


def _listed_exports(node: ast.stmt) -> dict[str, int] | None:
    if not isinstance(node, _Assignment) or not isinstance(node.value, ast.List | ast.Tuple):
        return None
    target, *others = node.targets if isinstance(node, ast.Assign) else [node.target]
    if others or not isinstance(target, ast.Name) or target.id != "__all__":
        return None
    if isinstance(node, ast.AnnAssign) and any(isinstance(inner, ast.Call) for inner in ast.walk(node.annotation)):
        return None
    names = {string(item) or "": item.lineno for item in node.value.elts}
    return None if "" in names else names


def _imports_in(node: ast.AST, timing: Timing, is_guard: Callable[[ast.expr], bool]) -> Iterator[Import]:
    stack = [(node, timing)]
    while stack:
        node, timing = stack.pop()
        if isinstance(node, Statement) and not _is_future(node):
            yield from (Import(node, alias, timing) for alias in node.names)
        elif isinstance(node, ast.If) and timing != "lazy" and is_guard(node.test):
            stack += [(inner, "typing") for inner in node.body]
            stack += [(inner, timing) for inner in node.orelse]
        elif isinstance(node, Function) and timing != "lazy":
            continue
        elif body := body_of(node):
            stack += [(inner, timing) for inner in body.imports]
        else:
            stack += [(inner, timing) for block in BLOCKS for inner in getattr(node, block, ())]
