"""What the rest of one side does with a class: which classes derive from it, and whether it is used for itself."""

from __future__ import annotations

import ast
import re
from functools import cache

from mrverify.model import reflection
from mrverify.model.bindings import Binding
from mrverify.model.hierarchy import Class, Hierarchy
from mrverify.model.index import Index
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import is_prose, last_name, string

Mention = tuple[Module, ast.expr]
_ASK_ONLY = ("isinstance", "issubclass", "super", "cast", "TypeVar")


class Subclasses:
    def __init__(self, classes: Hierarchy, index: Index) -> None:
        self.classes, self.index = classes, index
        self.mentions, self.children = cache(self._mentions), cache(self._children)
        self.is_used_directly = cache(self._is_used_directly)

    def _mentions(self, holder: Class) -> list[Mention]:
        """Return the expressions that may stand for a class, under the names that imports and aliases give it too."""
        names, found = [holder.node.name], list[Mention]()
        for name in names:
            for module in self.index.modules(name, Use.NAME | Use.ATTRIBUTE | Use.IMPORT):
                others = [record.name for record in module.imports.values() if record.attribute == name]
                uses: list[ast.Name | ast.Attribute] = [*module.scopes.names(name), *module.scopes.attributes(name)]
                for node in uses:
                    if isinstance(node.ctx, ast.Load) and self._may_be(module, node, holder):
                        found.append((module, node))
                        others += map(last_name, getattr(_statement_of_alias(module, node), "targets", ()))
                names += [each for each in dict.fromkeys(others) if each and each not in names]
        return found

    def _may_be(self, module: Module, node: ast.expr, holder: Class) -> bool:
        if named := self.classes.named(module, node):
            return named == holder
        binding = self.classes.resolver.binding(module, node)
        return binding is None or binding.kind != "external"

    def _children(self, holder: Class) -> list[Class]:
        """Return the classes that name this one, or what may be this one, anywhere in their bases."""
        heads = ((module, _class_headed_by(module, node)) for module, node in self.mentions(holder))
        found = dict.fromkeys(Class(module, node) for module, node in heads if node)
        return [each for each in found if holder in self.classes.bases(each) or self.has_unknown_base(each)]

    def has_unknown_base(self, holder: Class) -> bool:
        """Return whether a base is computed or chosen at run time, so that it may be any class of the repository."""
        return any(isinstance(each, Binding) and each.kind != "external" for each in self.classes.bases(holder))

    def family(self, holder: Class) -> list[Class]:
        """Return a class and all that derive from it, or may."""
        found, fresh = {holder: None}, [holder]
        while fresh:
            self.index.prepare(each.node.name for each in fresh)
            fresh = [*dict.fromkeys(child for each in fresh for child in self.children(each) if child not in found)]
            found |= dict.fromkeys(fresh)
        return list(found)

    def _is_used_directly(self, holder: Class) -> bool:
        """Return whether anything may make an instance of exactly this class, or look a member up on the class."""
        name = holder.node.name
        if not self.children(holder) or holder.node.decorator_list or "test" in name.lower():
            return True
        if any(not is_passive(module, node) for module, node in self.mentions(holder)):
            return True
        if any(not path.endswith((".py", ".pyi", ".md", ".rst")) for path in self.index.files(name)):
            return True
        return any(
            re.fullmatch(rf"(?:[\w.]*[.:])?{name}(?:\.\w+)?", string(node) or "") and _is_data(module, node)
            for module in self.index.modules(name, Use.STRING_WORD)
            for node in module.scopes.strings(name)
        )


def is_passive(module: Module, node: ast.expr) -> bool:
    """Return whether a mention of a class only derives from it, names it as a type, or asks who derives from it."""
    if is_base_or_type(module, node):
        return True
    outer = module.scopes.parent(node)
    outer = module.scopes.parent(outer) if isinstance(outer, ast.Tuple | ast.keyword) else outer
    return isinstance(outer, ast.ExceptHandler) or last_name(getattr(outer, "func", None)) in _ASK_ONLY


def is_base_or_type(module: Module, node: ast.expr) -> bool:
    outer = module.scopes.parent(node)
    outer = module.scopes.parent(outer) if isinstance(outer, ast.Subscript) and outer.value is node else outer
    is_base = isinstance(outer, ast.ClassDef) and node not in outer.decorator_list
    return is_base or module.scopes.places[node].role != "code"


def _is_data(module: Module, text: ast.Constant) -> bool:
    is_listed = reflection.is_listed_in(module.scopes, text, "__all__")
    return not (is_listed or text in module.scopes.quoted or is_prose(module.scopes.parent(text) or text))


def _statement_of_alias(module: Module, node: ast.expr) -> ast.AST | None:
    """Return the assignment whose value may be this very class, as in `Base = A if flag else B[int]`."""
    for outer in module.scopes.ancestors(node):
        if not isinstance(outer, ast.IfExp | ast.BoolOp) and getattr(outer, "value", None) is not node:
            return None
        if not isinstance(outer, ast.IfExp | ast.BoolOp | ast.Subscript):
            return outer if isinstance(outer, ast.Assign) else None
        node = outer
    return None


def _class_headed_by(module: Module, node: ast.AST) -> ast.ClassDef | None:
    for outer in module.scopes.ancestors(node):
        if not isinstance(outer, ast.expr):
            return outer if isinstance(outer, ast.ClassDef) and node in outer.bases else None
        node = outer
    return None
