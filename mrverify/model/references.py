"""Resolve every use of a name in a module."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Mapping

from mrverify.model.bindings import Binding, Found, Reference, member_of, one_of
from mrverify.model.module import Module
from mrverify.model.program import END, Program
from mrverify.model.reflection import access, around
from mrverify.model.scopes import Scope
from mrverify.model.syntax import Definition, is_dunder, position, string

_HERE = {"__name__", "__file__", "__package__", "__spec__", "__doc__", "__path__", "__loader__", "__module__"}
_HERE |= {"__qualname__", "__class__", "__annotations__", "__builtins__", "__cached__"}
# Not `dir(builtins)` alone: the code may be for another Python or another system.
_BUILTINS = {*dir(builtins), "ExceptionGroup", "BaseExceptionGroup", "PythonFinalizationError", "WindowsError"}
_BUILTINS |= {"exit", "quit", "help", "copyright", "credits", "license", "frozendict", "sentinel", "ImportCycleError"}


class References(Mapping[ast.AST, Reference]):
    """The references of a module, by the outermost node of each. One is resolved when it is first looked up."""

    def __init__(self, resolver: Resolver, module: Module) -> None:
        self._resolver, self._module = resolver, module
        self._by_name: dict[ast.Name, Reference | None] = {}

    def starting_at(self, name: ast.Name) -> Reference | None:
        if name not in self._by_name:
            self._by_name[name] = self._resolver.reference(self._module, name)
        return self._by_name[name]

    def named(self, name: str) -> list[Reference]:
        """Return the references whose spelling starts with this name."""
        return list(filter(None, map(self.starting_at, self._module.scopes.names(name))))

    def eager(self) -> list[Reference]:
        """Return the references that stand outside every function."""
        found = map(self.starting_at, self._module.scopes.outer_nodes(ast.Name))
        return [reference for reference in found if reference and reference.eager]

    def get(self, node: ast.AST, default: None = None) -> Reference | None:  # type: ignore[override]
        name = node
        while type(name) is ast.Attribute:
            name = name.value
        found = self.starting_at(name) if type(name) is ast.Name else None
        return found if found and found.node is node else None

    def __getitem__(self, node: ast.AST) -> Reference:
        if (found := self.get(node)) is None:
            raise KeyError(node)
        return found

    def __iter__(self) -> Iterator[ast.AST]:
        """This reads every function of the module."""
        return (found.node for found in map(self.starting_at, self._module.scopes.nodes(ast.Name)) if found)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Resolver:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._references: dict[str, References] = {}

    def references(self, module: Module) -> References:
        if module.path not in self._references:
            self._references[module.path] = References(self, module)
        return self._references[module.path]

    def binding(self, module: Module, node: ast.AST | None) -> Binding | None:
        """What an expression such as `f`, `module.f` or `Class.f` stands for."""
        attributes: list[ast.Attribute] = []
        while isinstance(node, ast.Attribute):
            attributes.append(node)
            node = node.value
        reference = self.references(module).starting_at(node) if isinstance(node, ast.Name) else None
        if reference is None or reference.access:
            return None
        if not attributes:
            return reference.binding if reference.node is node else None
        binding = reference.binding
        if reference.node is not node and reference.node not in attributes:
            return None
        rest = attributes if reference.node is node else attributes[: attributes.index(reference.node)]  # type: ignore[arg-type]
        for attribute in reversed(rest):
            binding = binding._replace(name=f"{binding.name}.{attribute.attr}")
        return binding if not rest or self.program.units(binding) else None

    def reference(self, module: Module, node: ast.Name) -> Reference | None:
        """None for a local variable."""
        _, scope, role = module.scopes.places[node]
        owner, name = module.scopes.variable(node, node.id)
        eager = scope.eager and role != "deferred"
        if owner.kind == "module":
            found = self._global(module, node, name, eager)
        elif owner.kind == "class":
            found = self._in_class(module, node, owner, name, eager)
        elif (imported := self._local_import(module, owner, name)) is not None:
            found = imported
        else:
            return None
        # An import in a function reads the other module anew on each call.
        slot = (module.path, name) if owner.kind == "module" else self._slot_of_import(module, found)
        reference = Reference(module, node, node.id, *found, role, scope.eager, slot)
        self._follow_attributes(reference)
        return reference

    def _follow_attributes(self, reference: Reference) -> None:
        scopes = reference.module.scopes
        while isinstance(outer := scopes.parent(reference.node), ast.Attribute):
            owner = reference.binding
            if owner.kind in ("definition", "member", "several", "here"):
                return
            if owner.kind == "module" and is_dunder(outer.attr) and not self._has(owner, outer.attr):
                return
            reference.node = outer
            self._step(reference, outer.attr)
        if reference.binding.kind in ("module", "external") and (found := access(around(scopes, reference.node))):
            name = string(found.name) or ""
            is_plain = not is_dunder(name) or self._has(reference.binding, name)
            if found.owner is reference.node and name.isidentifier() and is_plain:
                reference.access = found
                self._step(reference, name)

    def _step(self, reference: Reference, name: str) -> None:
        owner = reference.binding
        found = self.program.attribute(owner, name)
        reference.binding = found.binding
        reference.spelling += f".{name}"
        reference.typing_only |= found.typing_only
        if owner.kind in ("module", "external"):
            reference.slot = owner.path or owner.name, name

    def _has(self, module: Binding, name: str) -> bool:
        return module.path in self.program.layout.files and name in self.program.module(module.path).binders

    def _slot_of_import(self, module: Module, found: Found) -> tuple[str, str]:
        if found.via is None or not found.via.attribute:
            return "", ""
        origin = self.program.origin(module, found.via)
        return origin.path or origin.name, found.via.attribute

    def _global(self, module: Module, node: ast.Name, name: str, eager: bool) -> Found:
        is_update = isinstance(module.scopes.parent(node), ast.AugAssign)
        if not isinstance(node.ctx, ast.Load) and not is_update:
            return Found(Binding("definition", module.path, name))
        if found := self.program.lookup(module, name, self._start(module, node) if eager else END):
            return found
        if module.has_walrus and name not in module.binders and (binders := module.scopes.module.binders.get(name)):
            if isinstance(module.scopes.parent(binders[0]), ast.NamedExpr):  # It stands in a header.
                if not eager or position(binders[0]) < position(node):
                    return Found(Binding("definition", module.path, name))
        if name in _HERE:
            return Found(Binding("here", "", name))
        if name in _BUILTINS:
            return Found(Binding("external", "", f"builtins.{name}"))
        if module.path.endswith("__init__.py") and (inner := self.program.layout.submodule(module.path, name)):
            return Found(Binding("several", "", name, (Binding("unbound"), Binding("module", inner))))
        for star, package in self.program.starred_packages(module):
            if inner := self.program.layout.submodule(package, name):
                return Found(Binding("several", "", name, (Binding("unbound"), Binding("module", inner))), star)
        return Found(Binding("unbound", "", name))

    def _start(self, module: Module, node: ast.AST) -> tuple[int, int]:
        """What is bound before this position is bound when a node outside functions runs."""
        unit = module.unit_at(node)
        if unit is None:
            return position(node)
        line, column = position(unit.top.node)
        is_simple = isinstance(unit.top.node, Definition | ast.Assign | ast.AnnAssign | ast.AugAssign)
        has_walrus = len(unit.top.names) > 1 and b":=" in unit.top.text
        return (line, column) if is_simple and not has_walrus else (unit.top.lines.stop, 0)

    def _in_class(self, module: Module, node: ast.Name, owner: Scope, name: str, eager: bool) -> Found:
        """A class body reads its own name once it has bound it, and the module's until then."""
        holder = module.by_node.get(owner.node)
        is_read = isinstance(node.ctx, ast.Load) or isinstance(module.scopes.parent(node), ast.AugAssign)
        member = member_of(holder, node.id)
        if not is_read:
            return Found(member)
        unit = module.unit_at(node)
        while unit and unit.parent is not holder:
            unit = unit.parent
        binders = [] if holder is None or unit is None else module.by_name.get(member.name, [])
        earlier = [other for other in binders if unit and position(other.node) < position(unit.node)]
        earlier = [other for other in earlier if getattr(other.node, "value", True) is not None]
        if any(other.kind != "statement" for other in earlier):
            return Found(member)
        outer = self._global(module, node, name, eager)
        if holder and unit and not earlier and unit.kind != "statement":
            is_forward = not eager and outer.binding.kind == "unbound"
            return Found(member) if is_forward else outer
        return Found(member if outer.binding.kind == "unbound" else one_of([outer.binding, member]))

    def _local_import(self, module: Module, owner: Scope, name: str) -> Found | None:
        binders = owner.binders[name]
        if type(binders[0]) is not ast.alias or not all(
            type(binder) is ast.alias and binder in module.imports for binder in binders
        ):
            return None
        found = [self.program.imported(module, module.imports[binder]) for binder in binders]
        return found[0] if len({each.binding for each in found}) == 1 else None
