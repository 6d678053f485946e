"""Whether reading a name may give another result at another time."""

from __future__ import annotations

import ast
import enum
import re
import types
from collections.abc import Iterable, Iterator
from functools import cached_property

from mrverify.model import reflection, stdlib
from mrverify.model.bindings import Binding, Reference
from mrverify.model.bodies import header_of
from mrverify.model.callees import Callees, Listed, arguments_of, assigned_value
from mrverify.model.effect import Slot
from mrverify.model.escapes import uses_as_a_whole
from mrverify.model.headers import Header
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.index import Index
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import Definition, Function, dotted, last_name, parameters, string

_FIXED = (str, bytes, int, float, tuple, frozenset, type, enum.Enum, types.NoneType)
_MAKES_A_CONSTANT = {"compile", "frozenset", "TypeVar", "ParamSpec", "NewType", "namedtuple", "object", "timedelta"}
_MAKES_A_CONSTANT |= {"Path", "int", "float", "str", "bool", "bytes", "len", "join", "dirname", "format", "Decimal"}
_KEEPS = (ast.Assign, ast.AnnAssign, ast.Tuple, ast.List, ast.arguments, ast.ClassDef)
_ONLY_COMPARE = ("isinstance", "issubclass", "cast", "TypeVar", "NewType", "partial", "super", "raises", "parametrize")
_FETCH_MODULES = ("import_module", "__import__", "modules", "getmodule", "importorskip")
_OPENED = re.compile(r"\b(\w+)\s*[.\[]")
_DEEPEST = 8


class Mutability:
    def __init__(self, callees: Callees, index: Index) -> None:
        self.callees, self.classes, self.resolver, self.index = callees, callees.classes, callees.resolver, index
        self.program = self.resolver.program
        self._assigned: dict[Slot, bool] = {}
        self._constants: dict[Binding, bool] = {}

    def is_read(self, use: Reference) -> bool:
        """Return whether a reference looks into something that can change. Keeping or calling it does not."""
        module, binding = use.module, use.binding
        parent = module.scopes.parent(use.node)
        if isinstance(parent, ast.Attribute) and (member := self.resolver.binding(module, parent)):
            return not self._is_constant(member)
        is_unpacked = any(isinstance(each, ast.Tuple | ast.List) for each in getattr(parent, "targets", ()))
        if (isinstance(parent, _KEEPS) and not is_unpacked) or getattr(parent, "func", None) is use.node:
            return False
        if use.node in getattr(parent, "decorator_list", ()) or binding.kind in ("here", "member", "unbound"):
            return False
        is_handed = isinstance(parent, ast.Call) and last_name(parent.func) not in _ONLY_COMPARE
        is_opened = isinstance(parent, ast.Attribute) or (is_handed and bool(self.classes.named(module, use.node)))
        is_definition = any(isinstance(unit.node, Definition) for unit in self.program.units(binding))
        return (is_opened and is_definition) or not self._is_constant(binding)

    def read_by_annotations(self, module: Module, nodes: Iterable[ast.AST]) -> Iterator[Reference]:
        """Yield what the annotations of some statements take an attribute or an item of, where that can change."""
        for node in () if any(module.annotating) else nodes:
            if isinstance(node, Function) and self._may_open_ours(module, header_of(node)):
                annotations = [node.returns, *(each.annotation for each in parameters(node.args))]
            else:
                annotations = [node.annotation] if isinstance(node, ast.AnnAssign) else []
            for inner in (each for annotation in filter(None, annotations) for each in ast.walk(annotation)):
                if isinstance(inner, ast.Attribute | ast.Subscript):
                    use = self.resolver.references(module).get(inner.value)
                    if use and use.binding.kind == "definition" and self.is_read(use):
                        yield use

    def _may_open_ours(self, module: Module, header: Header | None) -> bool:
        """Return whether a signature is worth a parse, as it may look into something of the repository."""
        if header is None:
            return True
        found = (self.program.lookup(module, word) for word in _OPENED.findall(header.text.decode()))
        return any(each and each.binding.kind != "external" for each in found)

    def class_member(self, use: Reference) -> Binding | None:
        """Return the attribute of a class that a reference reads, if it reads one."""
        parent = use.module.scopes.parent(use.node)
        outer = self.resolver.binding(use.module, parent) if isinstance(parent, ast.Attribute) else None
        found = outer or use.binding
        return found if found.kind == "definition" and "." in found.name else None

    def is_constant(self, module: Module, node: ast.AST, depth: int = 0) -> bool:
        """Return whether the value of an expression cannot be changed in place."""
        if depth > _DEEPEST:
            return False
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.Compare | ast.Lambda):
            return True
        if isinstance(node, ast.Name | ast.Attribute):
            binding = self.resolver.binding(module, node)
            return binding is not None and self._is_constant(binding)
        if isinstance(node, ast.Call):
            target = self.callees.of(module, node.func)
            return isinstance(target, Listed) and "inert" in target.facts and last_name(node.func) in _MAKES_A_CONSTANT
        if isinstance(node, ast.Tuple | ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.IfExp | ast.Subscript):
            parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
            is_type = isinstance(node, ast.Subscript) and self.is_constant(module, node.value, depth + 1)
            return is_type or all(self.is_constant(module, part, depth + 1) for part in parts)
        return False

    def _is_constant(self, binding: Binding) -> bool:
        if binding not in self._constants:
            self._constants[binding] = False  # A variable that is defined through itself finds this.
            self._constants[binding] = self._judge(binding)
        return self._constants[binding]

    def _judge(self, binding: Binding) -> bool:
        if binding.kind == "several":
            return all(map(self._is_constant, binding.parts))
        if binding.kind == "external":
            if binding.name.startswith(("typing.", "typing_extensions.", "builtins.")):
                return True
            found = stdlib.resolve(binding.name)
            return isinstance(found, _FIXED) or callable(found)
        if binding.kind != "definition":
            return binding.kind == "here"
        units = self.program.units(binding)
        values = ((unit, assigned_value(unit.module, unit.node)) for unit in units)
        return bool(units) and all(
            isinstance(unit.node, Definition) or (value is not None and self.is_constant(unit.module, value))
            for unit, value in values
        )

    def is_changed_by_reading(self, binding: Binding) -> bool:
        """Return whether a variable holds an iterator, a stream or a dictionary that fills itself."""
        return any(self.holds_lazy_value(unit.module, unit.node) for unit in self.program.units(binding))

    def holds_lazy_value(self, module: Module, binder: ast.AST) -> bool:
        value = assigned_value(module, binder)
        if not isinstance(value, ast.Call):
            return isinstance(value, ast.GeneratorExp)
        target = self.callees.of(module, value.func)
        if isinstance(target, Listed):
            return "lazy" in target.facts or last_name(value.func) == "open"
        return isinstance(target, Callee) and any(
            isinstance(n, ast.Yield | ast.YieldFrom) for n in ast.walk(target.node)
        )

    def may_be_assigned(self, slot: Slot) -> bool:
        """Return whether any code may assign to a module's name, other than the module's own top-level statements."""
        if slot not in self._assigned:
            holder, name = slot
            if "." in name:
                return self._is_member_assigned(name.rpartition(".")[2])
            is_ours = self.program.is_python(holder)
            self._assigned[slot] = (is_ours and self._assigns_its_own(self.program.module(holder), name)) or any(
                self._assigns(module, slot) for module in self.index.modules(name, Use.ATTRIBUTE_STORE | Use.STRING)
            )
        return self._assigned[slot]

    def _is_member_assigned(self, name: str) -> bool:
        return any(True for _ in self.index.modules(name, Use.ATTRIBUTE_STORE))

    def _assigns_its_own(self, module: Module, name: str) -> bool:
        return module.rebinds(name) or (name in module.binders and _may_write_globals(module))

    def _assigns(self, module: Module, slot: Slot) -> bool:
        """Return whether a module stores to an attribute of this name, on anything that may be the slot's module."""
        owners = [node.value for node in module.scopes.attributes(slot[1]) if not isinstance(node.ctx, ast.Load)]
        for call in module.scopes.nodes(ast.Call, slot[1]):
            if dotted(call.func) in ("setattr", "delattr") and (found := reflection.access(call)):
                owners += [found.owner] * (string(found.name) == slot[1])
        for owner in owners:
            root: ast.expr = owner
            while isinstance(root, ast.Attribute):
                root = root.value
            use = self.resolver.reference(module, root) if isinstance(root, ast.Name) else None
            if use and use.binding.kind != "unbound" and (use.access or use.node is not owner) and "." in use.spelling:
                if use.slot == slot:
                    return True
            elif not self.classes.self_of(module, owner) and not self.callees.instance_of(module, owner, None):
                if self._may_be_a_value(slot[0], module):
                    return True
        return module.source.fails_near(slot[1])

    def _may_be_a_value(self, holder: str, user: Module) -> bool:
        """Return whether a module can get into a variable: it is handed on somewhere, or is fetched by its name."""
        if any(map(user.source.mentions, _FETCH_MODULES)):
            return True
        if not self.program.is_python(holder):
            records = (
                each
                for each in user.imports.values()
                if not each.attribute or stdlib.may_be_module(f"{each.module}.{each.attribute}")
            )
            return any(each.module.partition(".")[0] == holder.partition(".")[0] for each in records)
        fetchers = self.index.importers(holder, _FETCH_MODULES)
        return any(fetchers) or any(uses_as_a_whole(self.resolver, self.index, holder))

    def lists_subclasses(self, holder: Class) -> bool:
        """Return whether some code may ask this class for its subclasses."""
        return holder in self._asked_for_subclasses

    @cached_property
    def _asked_for_subclasses(self) -> set[Class]:
        """Where the receiver is a parameter, each class that is passed to the function around it counts."""
        found: set[Class | None] = set()
        for module in self.index.modules("__subclasses__", Use.ATTRIBUTE):
            for node in module.scopes.attributes("__subclasses__"):
                if isinstance(guess := self.classes.receiver(module, node.value), Class):
                    found.add(guess)
                    continue
                name = getattr(getattr(module.unit_at(node), "node", None), "name", "")
                for caller in self.index.modules(name, Use.NAME | Use.ATTRIBUTE) if name else [module]:
                    calls = (
                        call
                        for call in caller.scopes.nodes(ast.Call, *filter(None, [name]))
                        if last_name(call.func) == name or not name
                    )
                    found.update(self.classes.named(caller, each) for call in calls for each in arguments_of(call))
        return {each for each in found if each}


def _may_write_globals(module: Module) -> bool:
    """Return whether a module does more with `globals()` than look a name up."""
    for name in module.scopes.names("globals") if module.source.mentions("globals", Use.NAME) else ():
        _, outer, *_ = (*module.scopes.ancestors(name), None)
        is_item = isinstance(outer, ast.Subscript) and isinstance(outer.ctx, ast.Load)
        if not (is_item or isinstance(outer, ast.Compare) or getattr(outer, "attr", "") in ("get", "keys", "items")):
            return True
    return False
