"""What keeps its value while a function runs. A rewrite asks here before it moves a read past other code."""

from __future__ import annotations

import ast
import re
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any

from mrverify.check.normalize.evaluation import is_literal, is_marked
from mrverify.check.normalize.managers import may_swallow
from mrverify.check.normalize.mentions import Mentions, owner_of
from mrverify.check.side import Side
from mrverify.model.classes import Class, Receiver
from mrverify.model.escapes import handed_to, is_filled_from_outside, may_fill
from mrverify.model.lazy_imports import lazy_binders
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import access, is_patch_target
from mrverify.model.stdlib import CONSTANTS, may_use
from mrverify.model.syntax import (
    Definition,
    Function,
    decorated_with,
    dotted,
    is_dunder,
    is_prose,
    last_name,
    lines_of,
    string,
)
from mrverify.model.tree import Ref, Var, origin, written
from mrverify.model.use import Use

_TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$|conftest\.py$)|_test\.py$")
_SETS_ANYTHING = r"\.__class__ *=[^=]|setattr(?:__)?\(\s*self,\s*[^\s\"']|self\.__dict__|vars\(self"
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "abstractmethod", "override", "final", "overload")
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")


class Usage:
    def __init__(self, side: Side) -> None:
        self.side, self.classes, self.mentions = side, side.classes, Mentions(side)
        self.subclasses, self.memo = side.subclasses, dict[object, Any]()
        self._is_replaced = cache(self._find_replacement)
        self._is_handed_to_a_setter = cache(self._find_setter)
        self._expects_failed_lookups, self._starts_over = cache(_expects_failed_lookups), cache(_starts_over)
        self._fills = cache(partial(may_fill, side.classes))
        self.is_filled_from_outside = cache(partial(is_filled_from_outside, side.resolver, side.index))
        self._swallows = cache(partial(may_swallow, side.classes))
        self._is_reassigned, self.is_set_by_operator = cache(self._find_reassignment), cache(self._is_set_by_operator)

    def is_fixed(self, node: ast.AST) -> bool:
        """Return whether an expression gives the same object, and does nothing else, while a statement runs."""
        if isinstance(node, Var):
            return node.is_bound and not node.local.is_volatile and isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.Attribute):
            return isinstance(node.ctx, ast.Load) and self.is_fixed(node.value) and self.is_steady(node)
        if isinstance(node, ast.Subscript) and is_marked(node):
            return self.is_fixed(node.value)
        return is_literal(node) or (isinstance(node, Ref) and self.is_stable(node))

    def is_stable(self, node: Ref) -> bool:
        """Return whether nothing rebinds a name that is not a local variable."""
        reference, binding = node.reference, node.reference.binding
        if not isinstance(node.ctx, ast.Load) or reference.access or reference.typing_only:
            return False
        path, name = reference.slot
        if self.side.program.is_python(path) and lazy_binders(self.side.program.module(path), name):
            return False  # The first read loads a module, and binds the name.
        if binding.kind == "external":
            if "." not in reference.spelling:
                return not self._is_replaced(reference.spelling, origin(node).unit.module, is_shared=False)
            may_vary = binding.short_name.islower() and binding.name not in CONSTANTS and not _is_called(node)
            if may_vary or binding.name.startswith("sys.std"):
                return False
        elif binding.kind != "definition":
            return binding.kind in ("module", "here")
        else:
            units = self.side.program.units(binding)
            if len(units) != 1 or units[0].kind == "statement" or units[0].module.rebinds(binding.name):
                return False
            if not isinstance(units[0].node, Definition) and self.side.program.makes_names(units[0].module):
                return False
        return not self._is_replaced(binding.short_name, origin(node).unit.module, is_shared=True)

    def is_lasting(self, node: Ref) -> bool:
        """Return whether a name gives at any time what it gave at import. Any test may patch it in between."""
        binding = node.reference.binding
        if not self.is_stable(node) or (binding.kind == "definition" and self.is_filled_from_outside(binding.path)):
            return False
        return binding.name.startswith("builtins.") or not self._is_replaced(node.reference.slot[1], None, True)

    def _find_replacement(self, name: str, user: Module | None, is_shared: bool) -> bool:
        """Return whether code may assign or patch a module's name. For a user, only its own file's tests count."""
        mentions = self.mentions.within(None if is_shared else user)
        stores = (each for each in mentions.stores(name) if not self.classes.self_of(each[0], owner_of(*each)))
        patches = (each for each in mentions.strings(name) if is_patch_target(each[0].scopes, each[1]))
        return any(user in (None, module) or not _TEST_FILE.search(module.path) for module, _ in chain(stores, patches))

    @cached_property
    def has_own_inequality(self) -> bool:
        """Whether `!=` may be more than the opposite of `==`. A builtin base class keeps its own `__ne__`."""
        equal = (holder for holder, _ in self.mentions.members("__eq__"))
        return bool(self.mentions.members("__ne__")) or any(map(self.classes.foreign_bases, equal))

    @cached_property
    def _made_again(self) -> list[Receiver]:
        """The objects on which something other than a constructor calls a constructor."""
        calls = (each for name in _CONSTRUCTORS[:2] for each in self.mentions.calls_by_hand(name))
        later = (
            (m, node) for m, node in calls if getattr(m.scopes.places[node].scope.node, "name", "") not in _CONSTRUCTORS
        )
        return [
            self.classes.receiver(module, node.value) for module, node in later if not _TEST_FILE.search(module.path)
        ]

    def _is_assigned(self, name: str, user: ast.AST) -> bool:
        """Return whether an attribute of this name is assigned on anything but a new object.

        Tests count only for the code in their own file.
        """
        unit = origin(user).unit
        if isinstance(user, ast.Attribute) and unit.name in _CONSTRUCTORS:
            if self._self_of(user.value) and any(self.mentions.stores(name)):
                return True
        return self._is_reassigned(name, unit.path if _TEST_FILE.search(unit.path) else "")

    def _find_reassignment(self, name: str, test_file: str) -> bool:
        for module, node in self.mentions.stores(name):
            if module.path == test_file or not _TEST_FILE.search(module.path):
                function = module.scopes.places[node].scope.node
                is_new = self.classes.self_of(module, owner_of(module, node))
                if not is_new or getattr(function, "name", "") not in _CONSTRUCTORS:
                    return True
                if any(
                    not isinstance(each, Class) or is_new in self.classes.lineage(each) for each in self._made_again
                ):
                    return True
        return False

    def _is_set_by_operator(self, name: str) -> bool:
        """Return whether a special method, which an operator or a subscript may run, may assign this attribute."""
        for module, store in self.mentions.stores(name):
            holder = module.scopes.places[store].scope.node
            if getattr(holder, "name", "") not in _CONSTRUCTORS:
                methods = (
                    unit.node for unit in module.walk() if is_dunder(unit.name) and unit.name not in _CONSTRUCTORS
                )
                if any(
                    each is holder or any(isinstance(node, ast.Call) for node in ast.walk(each)) for each in methods
                ):
                    return True
        return False

    def is_plain(self, node: ast.Attribute) -> bool:
        """Return whether reading an attribute runs none of the repository's code, but for a trivial property."""
        if not isinstance(origin(node).node, ast.Attribute):
            return True  # It is the `append` or `add` that a comprehension stands for.
        owner, members = self._receiver(node), self.mentions.members
        if owner and any(self.classes.has(owner, name) for name in ("__getattribute__", "__getattr__")):
            if self.classes.has(owner, "__getattribute__") or not self.classes.has(owner, node.attr):
                return False
        if not owner and not _is_called(node) and (members("__getattr__") or members("__getattribute__")):
            if not members(node.attr) and not any(self.mentions.stores(node.attr)):
                return False
        return all(self._is_plain_member(holder, binder) for holder, binder in members(node.attr))

    def _is_plain_member(self, holder: Class, binder: ast.AST) -> bool:
        if isinstance(binder, Function):
            if behind := _read_by_property(binder):
                return not any(isinstance(each, Function) for _, each in self.mentions.members(behind))
            return all(last_name(each) in _PLAIN_DECORATORS for each in binder.decorator_list)
        value = getattr(holder.module.scopes.parent(binder), "value", None)
        if not isinstance(value, ast.Call):
            return True
        made = self.classes.named(holder.module, value.func)
        return not self.classes.has(made, "__get__") if made else last_name(value.func) in ("field", "Field", "ib")

    def names_behind(self, node: ast.Attribute) -> list[str]:
        """Return the name of an attribute, and those that a trivial property of that name reads."""
        return [node.attr, *filter(None, (_read_by_property(each) for _, each in self.mentions.members(node.attr)))]

    def is_steady(self, node: ast.Attribute) -> bool:
        """Return whether an attribute keeps its value once its object is made."""
        if not isinstance(origin(node).node, ast.Attribute):
            return True
        owner = self._receiver(node)
        if not _is_called(node) and not (owner and self.classes.has(owner, node.attr)):
            return False  # A library may change the attributes of its own objects.
        if owner and self.classes.has(owner, node.attr) and not self.classes.method(owner, node.attr):
            if any(may_use(each.name, node.attr) for each in self.classes.foreign_bases(owner)):
                return False  # A library's base class may assign it too.
        if not owner and self._expects_failed_lookups(origin(node).unit):
            return False  # The code expects that a lookup may fail.
        if owner and any(each.module.source.matches(_SETS_ANYTHING) for each in self.classes.lineage(owner)):
            return False
        if owner and not _is_called(node) and any(map(self._starts_over, self.classes.lineage(owner))):
            return False
        if not _is_called(node) and self._is_handed_to_a_setter(origin(node).unit, dotted(written(node.value))):
            return False
        return self.is_plain(node) and not any(self._is_assigned(name, node) for name in self.names_behind(node))

    def _find_setter(self, unit: Unit, spelling: str) -> bool:
        """Return whether a unit hands an object to code that may assign any of its attributes."""
        for node in ast.walk(unit.node) if spelling else ():
            if dotted(node) == f"{spelling}.__dict__":
                return True
            if isinstance(node, ast.Call) and spelling in handed_to(node) and self._may_fill(unit, node, spelling):
                return True
        return False

    def _may_fill(self, unit: Unit, call: ast.Call, spelling: str) -> bool:
        if any(each.arg == "namespace" and dotted(each.value) == spelling for each in call.keywords):
            return True
        if found := access(call):
            return found.writes and string(found.name) is None
        return dotted(call.func) == "vars" or any(map(self._fills, self.mentions.callees(unit.module, call)))

    @cached_property
    def has_frozen_error(self) -> bool:
        """Whether an exception of the repository may refuse the traceback that `contextlib` assigns to it."""
        for module in self.side.index.modules("frozen", Use.KEYWORD | Use.NAME | Use.ATTRIBUTE):
            for node in (each for each in module.scopes.outer_nodes(ast.ClassDef) if each.bases):
                if any("frozen" in ast.unparse(each).replace("frozen=False", "") for each in node.decorator_list):
                    bases = self.classes.foreign_bases(Class(module, node))
                    if any(base.short_name.endswith(("Error", "Exception")) for base in bases):
                        return True
        return False

    def is_present(self, node: ast.Attribute) -> bool:
        """Return whether an attribute of `self` surely exists, as its class or its constructor always sets it."""
        owner = self._self_of(node.value)
        for each in self.classes.lineage(owner) if owner else ():
            for binder in self.classes.own_attributes(each).get(node.attr, ()):
                statement, block, *_ = (*each.module.scopes.ancestors(binder), None)
                is_set = isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None
                is_set = is_set and getattr(block, "name", "") in ("__init__", each.node.name)
                is_field = statement in each.node.body and decorated_with(each.node, "dataclass", "define", "frozen")
                if binder in each.node.body or is_field or is_set:
                    return True
        return False

    def _self_of(self, node: ast.expr) -> Class | None:
        return next(filter(None, (self.classes.self_of(*each) for each in _spellings(node))), None)

    def _receiver(self, node: ast.Attribute) -> Class | None:
        found = (self.classes.receiver(module, each) for module, each in _spellings(node.value))
        return next((each for each in found if isinstance(each, Class)), None)

    def swallows(self, node: ast.With | ast.AsyncWith) -> bool:
        """Return whether a `with` statement may stop an exception."""
        unit, statement, *_ = origin(node)
        return any(self._swallows(unit.module, item.context_expr) for item in getattr(statement, "items", ()))


def fills_itself(holder: Class) -> bool:
    """Return whether the methods of a class may assign attributes whose names they do not spell."""
    lines = lines_of(holder.node)
    return bool(re.search(_SETS_ANYTHING, "\n".join(holder.module.source.lines_in(lines))))


def _expects_failed_lookups(unit: Unit) -> bool:
    return any(last_name(each) == "AttributeError" for each in ast.walk(unit.node))


def _starts_over(holder: Class) -> bool:
    """Return whether a method other than a constructor runs the constructor of a base class."""
    unit = holder.module.by_node.get(holder.node)
    return any(
        each.name not in _CONSTRUCTORS and b").__init__(" in each.text for each in (unit.members if unit else ())
    )


def _spellings(node: ast.expr) -> list[tuple[Module, ast.AST]]:
    """Return an expression as the source has it. A helper's parameter is also the variable that was passed for it."""
    found = [(origin(node).unit.module, spelled)] if (spelled := written(node)) else []
    mention = node.local.mention if isinstance(node, Var) else None
    return [*found, (mention.unit.module, mention.node)] if mention else found


def _is_called(node: ast.expr) -> bool:
    found = written(node)
    return found is not None and getattr(origin(node).unit.module.scopes.parent(found), "func", None) is found


def _read_by_property(binder: ast.AST) -> str:
    """Return the `b` of a property that is only `return self.b`."""
    if not isinstance(binder, ast.FunctionDef) or [last_name(each) for each in binder.decorator_list] != ["property"]:
        return ""
    body = [each for each in binder.body if not is_prose(each)]
    value = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None
    return value.attr if isinstance(value, ast.Attribute) and last_name(value.value) == "self" else ""
