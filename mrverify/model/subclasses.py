"""What the rest of one side does with a class: which classes derive from it, and whether it is used for itself."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mrverify.model import reflection
from mrverify.model.bindings import Binding
from mrverify.model.grouped import Grouped
from mrverify.model.hierarchy import Class, Hierarchy
from mrverify.model.index import Index
from mrverify.model.module import Module
from mrverify.model.scopes import Scope
from mrverify.model.summary import Use
from mrverify.model.syntax import is_prose, last_name, lines_of, string

Mention = tuple[Module, ast.expr]
_ASK_ONLY = ("isinstance", "issubclass", "super", "cast", "TypeVar")


class _Name(NamedTuple):
    """A name under which a class may be held. That of a local variable comes with its module and scope."""

    word: str
    local_to: tuple[Module, Scope] | None = None


class _Use(NamedTuple):
    mention: Mention
    aliases: list[_Name]
    heads: ast.ClassDef | None


class Subclasses:
    def __init__(self, classes: Hierarchy, index: Index) -> None:
        self.classes, self.index = classes, index
        self._uses, self._imported_as = cache(self._find_uses), cache(self._find_imported_as)
        self.mentions, self.children = cache(self._mentions), cache(self._children)
        self.family = cache(self._family)
        self.is_used_directly = cache(self._is_used_directly)

    def _mentions(self, holder: Class) -> list[Mention]:
        """Return the expressions that may stand for a class, under the names that imports and aliases give it too."""
        return [use.mention for use in self._uses_of(holder)]

    def _uses_of(self, holder: Class) -> Iterator[_Use]:
        names = [_Name(holder.node.name)]
        seen = set(names)
        for name in names:
            uses = self._uses(name).of(holder)
            yield from uses
            others = dict.fromkeys([*self._imported_as(name), *(each for use in uses for each in use.aliases)])
            names += [each for each in others if each not in seen]
            seen.update(others)

    def _modules(self, name: _Name) -> Iterable[Module]:
        return (
            name.local_to[:1] if name.local_to else self.index.modules(name.word, Use.NAME | Use.ATTRIBUTE | Use.IMPORT)
        )

    def _find_imported_as(self, name: _Name) -> list[_Name]:
        records = (each for module in self._modules(name) if not name.local_to for each in module.imports.values())
        return [_Name(word) for word in dict.fromkeys(each.name for each in records if each.attribute == name.word)]

    def _find_uses(self, name: _Name) -> Grouped[Class, _Use]:
        return Grouped(self._use(module, node) for module in self._modules(name) for node in _reads(module, name))

    def _use(self, module: Module, node: ast.expr) -> dict[Class | None, _Use]:
        """Return a read under the class that it gives, unless it gives something from outside the repository."""
        named = self.classes.named(module, node)
        if not named and (binding := self.classes.resolver.binding(module, node)) and binding.kind == "external":
            return {}
        aliases = [_name_of(module, each) for each in _aliases_of(module, node) if last_name(each)]
        return {named: _Use((module, node), aliases, _class_headed_by(module, node))}

    def _children(self, holder: Class) -> list[Class]:
        """Return the classes that name this one, or what may be this one, anywhere in their bases."""
        found = dict.fromkeys(Class(use.mention[0], use.heads) for use in self._uses_of(holder) if use.heads)
        return [each for each in found if holder in self.classes.bases(each) or self.has_unknown_base(each)]

    def has_unknown_base(self, holder: Class) -> bool:
        """Return whether a base is computed or chosen at run time, so that it may be any class of the repository."""
        return any(isinstance(each, Binding) and each.kind != "external" for each in self.classes.bases(holder))

    def _family(self, holder: Class) -> Sequence[Class]:
        """Return a class and all that derive from it, or may."""
        return tuple(self.descend(holder))

    def descend(self, holder: Class) -> Iterator[Class]:
        """Yield a family by generations, so that a search which ends early does not pay for the later ones."""
        found, fresh = {holder}, [holder]
        while fresh:
            self.index.prepare(each.node.name for each in fresh)
            yield from fresh
            fresh = [*dict.fromkeys(child for each in fresh for child in self.children(each) if child not in found)]
            found.update(fresh)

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


def _name_of(module: Module, node: ast.expr) -> _Name:
    owner = module.scopes.variable(node, node.id)[0] if isinstance(node, ast.Name) else None
    return _Name(last_name(node), (module, owner) if owner and owner.kind == "function" else None)


def _reads(module: Module, name: _Name) -> list[ast.Name | ast.Attribute]:
    nodes: list[ast.Name | ast.Attribute]
    if name.local_to:
        within = module.scopes.nodes_within(ast.Name, lines_of(name.local_to[1].node))
        nodes = [node for node in within if node.id == name.word and _name_of(module, node) == name]
    else:
        nodes = [*module.scopes.names(name.word), *module.scopes.attributes(name.word)]
    return [node for node in nodes if isinstance(node.ctx, ast.Load)]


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


def _aliases_of(module: Module, node: ast.expr) -> Sequence[ast.expr]:
    """Return the targets of an assignment whose value may be this very class, as in `Base = A if flag else B[int]`."""
    for outer in module.scopes.ancestors(node):
        if not isinstance(outer, ast.IfExp | ast.BoolOp) and getattr(outer, "value", None) is not node:
            break
        if isinstance(outer, ast.Assign | ast.AnnAssign):
            return outer.targets if isinstance(outer, ast.Assign) else [outer.target]
        if not isinstance(outer, ast.IfExp | ast.BoolOp | ast.Subscript):
            break
        node = outer
    return ()


def _class_headed_by(module: Module, node: ast.AST) -> ast.ClassDef | None:
    for outer in module.scopes.ancestors(node):
        if not isinstance(outer, ast.expr):
            return outer if isinstance(outer, ast.ClassDef) and node in outer.bases else None
        node = outer
    return None
