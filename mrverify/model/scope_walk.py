"""The walk that gives each node its scope, by Python's own rules. The tests compare it with `symtable`."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any, Literal, NamedTuple, TypeVar

from mrverify.model.annotations import is_value, names_a_type, parse_annotation
from mrverify.model.bodies import Body, body_of
from mrverify.model.parts import Nodes
from mrverify.model.syntax import (
    Definition,
    Function,
    child_fields,
    is_mangled,
    last_name,
    parameters,
    string,
)

Kind = Literal["module", "class", "function", "comprehension", "generic"]
# How an expression is used: as code, as an annotation that Python evaluates, or as one that it does not.
Role = Literal["code", "annotation", "deferred"]

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# The commonest nodes that neither bind a name nor open a scope, which the walk takes the short way.
_PLAIN = {
    *(ast.Attribute, ast.Call, ast.keyword, ast.Subscript, ast.Compare, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Dict),
    *(ast.Tuple, ast.List, ast.JoinedStr, ast.FormattedValue, ast.Assign, ast.Expr, ast.Return, ast.If, ast.Assert),
    ast.Constant,
}
_ONE_VALUE = {ast.Attribute, ast.keyword, ast.Expr}
_Code = TypeVar("_Code")
_new = tuple.__new__  # three times as fast as a NamedTuple's own constructor


class Scope:
    __slots__ = ("binders", "class_name", "declared", "eager", "kind", "module", "node", "parent")

    def __init__(self, kind: Kind, node: ast.AST, parent: Scope | None) -> None:
        self.kind, self.node, self.parent = kind, node, parent
        self.binders: Mapping[str, list[ast.AST]] = {}
        self.declared: dict[str, type[ast.stmt]] = {}  # by `global` or `nonlocal`
        self.module: Scope = parent.module if parent else self
        self.eager: bool = kind != "function" and (parent is None or parent.eager)  # runs at import
        self.class_name: str = node.name if isinstance(node, ast.ClassDef) else parent.class_name if parent else ""

    def mangle(self, name: str) -> str:
        if name[:2] != "__" or not is_mangled(name):
            return name
        return f"_{owner}{name}" if (owner := self.class_name.lstrip("_")) else name

    def owner(self, name: str) -> Scope:
        """The scope whose variable an already mangled name is. That is the module for builtins too."""
        scope, sees_class = self, True
        while scope.parent:
            if scope.kind != "class" or sees_class:
                if scope.declared.get(name) is ast.Global:
                    break
                if name in scope.binders and name not in scope.declared:
                    return scope
            sees_class = sees_class and scope.kind == "generic"
            scope = scope.parent
        return self.module


class _DeferredScope(Scope):
    """The scope of a function or a class whose body is walked when its names are first asked for."""

    __slots__ = ("_body", "_walk")

    def __init__(self, kind: Kind, node: ast.AST, parent: Scope, walk: Callable[[_Code], object], body: _Code) -> None:
        super().__init__(kind, node, parent)
        del self.binders, self.declared
        self._walk, self._body = walk, body

    def __getattr__(self, name: str) -> Any:
        if name in ("binders", "declared"):
            self._walk(self._body)
        return object.__getattribute__(self, name)


class Place(NamedTuple):
    parent: ast.AST | None
    scope: Scope
    role: Role


_Visit = tuple[ast.AST, Place]


class ScopeWalk:
    """It fills the three maps that it is given, without recursion, and leaves out the bodies that were cut out."""

    def __init__(
        self,
        tree: ast.Module,
        places: dict[ast.AST, Place],
        inner: dict[ast.AST, Scope],
        quoted: dict[ast.AST, ast.expr],
        deferred_annotations: bool,
        on_demand: Callable[[Body], object],
    ) -> None:
        self.places, self.inner, self.quoted = places, inner, quoted
        self.module = Scope("module", tree, None)
        self.places[tree] = Place(None, self.module, "code")
        self.bound: dict[str, list[ast.AST]] = {}  # These are the module's binders in the code that was walked so far.
        self.deferred: dict[Body, Function] = {}
        self._on_demand = on_demand
        self._postponed: dict[ast.AST, Callable[[ast.stmt], object]] = {}
        self._annotation: Role = "deferred" if deferred_annotations else "annotation"
        self._declared: list[tuple[Scope, str, ast.AST]] = []

    def statements(self, statements: Iterable[ast.stmt]) -> Nodes:
        """Walk some top-level statements, and return their nodes by type."""
        return self._walk(_at(Place(self.module.node, self.module, "code"), *statements)[::-1])

    def header(self, node: ast.ClassDef, on_demand: Callable[[ast.stmt], object]) -> Nodes:
        """Walk a top-level class less its body. `on_demand` must see to it that `members` follows."""
        self._postponed[node] = on_demand
        return self.statements([node])

    def members(self, node: ast.ClassDef) -> Nodes:
        scope = self.inner[node]
        scope.binders, scope.declared = {}, {}
        return self._walk(_at(Place(node, scope, "code"), *node.body)[::-1])

    def body(self, body: Body) -> Nodes:
        """Walk the parameters and the body of a function that was left out, and return their nodes by type."""
        scope = self.inner[function := self.deferred[body]]
        scope.binders, scope.declared = {}, {}
        return self._walk(_at(Place(function, scope, "code"), *parameters(function.args), *function.body)[::-1])

    def signature(self, body: Body) -> Nodes:
        """Walk the defaults and the annotations of a function that were left out, and return their nodes by type."""
        function = self.deferred[body]
        here = self.places[function]._replace(parent=function)
        return self._walk(self._signature(function, here, self.inner[function].parent or self.module)[::-1])

    def _walk(self, stack: list[_Visit]) -> Nodes:
        places, by_type = self.places, defaultdict[type, list[ast.AST]](list)
        node: Any
        while stack:
            node, place = stack.pop()
            places[node] = place
            by_type[kind := type(node)].append(node)
            if kind is ast.Name:
                if type(node.ctx) is not ast.Load:
                    self._bind(place.scope, node.id, node)
            elif kind is ast.arg:  # Its annotation belongs to the scope around the function.
                self._bind(place.scope, node.arg, node)
            elif kind is ast.alias:
                if name := bound_name(node):
                    self._bind(place.scope, name, node)
            elif kind is ast.ImportFrom:
                stack += zip(reversed(node.names), repeat(_new(Place, (node, place.scope, place.role))))
            elif kind is ast.FunctionDef:
                stack += reversed(self._definition(node, _new(Place, (node, place.scope, place.role))))
            elif kind not in _PLAIN or (kind is ast.Constant and place.role != "code"):
                stack += reversed(self._children(node, _new(Place, (node, place.scope, place.role))))
            elif kind in _ONE_VALUE:
                stack.append((node.value, _new(Place, (node, place.scope, place.role))))
            elif kind is ast.Call:
                here = _new(Place, (node, place.scope, place.role))
                stack += zip((*reversed(node.keywords), *reversed(node.args), node.func), repeat(here))
            elif kind is not ast.Constant:
                stack += reversed(_inside(node, _new(Place, (node, place.scope, place.role))))
            elif type(node.value) is str and names_a_type(node, place.parent, places[place.parent or node].parent):
                stack += self._quoted(node, Place(node, place.scope, "deferred"))
        for scope, name, node in self._declared:
            self._add(scope.owner(name), name, node)
        self._declared.clear()
        return by_type

    def _ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while parent := self.places[node].parent:
            yield parent
            node = parent

    def _bind(self, scope: Scope, name: str, node: ast.AST) -> None:
        name = scope.mangle(name) if name[:2] == "__" else name
        if name in scope.declared:
            self._declared.append((scope, name, node))
        else:
            self._add(scope, name, node)

    def _add(self, scope: Scope, name: str, node: ast.AST) -> None:
        binders: Any = scope.binders if scope.parent else self.bound  # Only the walk may write to them.
        if name in binders:
            binders[name].append(node)
        else:
            binders[name] = [node]

    def _children(self, node: ast.AST, here: Place) -> list[_Visit]:
        scope = here.scope
        if isinstance(node, Definition):
            return self._definition(node, here)
        if isinstance(node, ast.expr):
            return self._expression(node, here) or _inside(node, here)
        if isinstance(node, ast.AnnAssign):
            role = self._annotation if scope.kind != "function" else "deferred"
            if isinstance(node.target, ast.Name) and not node.simple and not node.value:  # `(x): int` binds nothing
                self.places[node.target] = here
                return _at(here._replace(role=role), node.annotation)
            value = here._replace(role="annotation") if last_name(node.annotation) == "TypeAlias" else here
            return _at(here, node.target) + _at(here._replace(role=role), node.annotation) + _at(value, node.value)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            if scope.parent:
                scope.declared.update(dict.fromkeys(map(scope.mangle, node.names), type(node)))
        elif type(node).__name__ == "TypeAlias":
            name, *rest = ast.iter_child_nodes(node)
            return _at(here, name) + _at(Place(node, Scope("generic", node, scope), "deferred"), *rest)
        elif bound := bound_name(node):
            self._bind(scope, bound, node)
        return _inside(node, here)

    def _expression(self, node: ast.expr, here: Place) -> list[_Visit]:
        """The children of an expression that does not simply hand its place down."""
        if isinstance(node, _COMPREHENSIONS):
            inner = self.inner[node] = Scope("comprehension", node, here.scope)
            first, *others = node.generators
            self.places[first] = inside = Place(node, inner, "code")
            results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            loop = inside._replace(parent=first)
            source = _at(here._replace(parent=first), first.iter)
            return source + _at(loop, first.target, *first.ifs) + _at(inside, *others, *results)
        if isinstance(node, ast.Lambda):
            inner = self.inner[node] = Scope("function", node, here.scope)
            defaults = _at(here, *node.args.defaults, *node.args.kw_defaults)
            return defaults + _at(Place(node, inner, "code"), *parameters(node.args), node.body)
        if isinstance(node, ast.NamedExpr):
            scope = here.scope
            while scope.kind == "comprehension" and scope.parent:
                scope = scope.parent
            return _at(here, node.value) + _at(here._replace(scope=scope), node.target)
        is_type = here.role != "code" and string(node) and not is_value(node, self._ancestors(node))
        return self._quoted(node, here) if is_type else []

    def _quoted(self, node: ast.expr, here: Place) -> list[_Visit]:
        if (text := string(node)) and (annotation := parse_annotation(text, node)):
            self.quoted[node] = annotation
            return _at(here._replace(role="deferred"), annotation)
        return []

    def _definition(self, node: Definition, here: Place) -> list[_Visit]:
        self._bind(here.scope, node.name, node)
        visits = _at(here, *node.decorator_list) if node.decorator_list else []
        header = here
        if generics := getattr(node, "type_params", None):
            header = here._replace(scope=Scope("generic", node, here.scope))
            visits += _at(header._replace(role="deferred"), *generics)
        if isinstance(node, ast.ClassDef):
            visits += _at(header, *node.bases, *node.keywords)
            if on_demand := self._postponed.pop(node, None):
                self.inner[node] = _DeferredScope("class", node, header.scope, on_demand, node)
                return visits
            inner = self.inner[node] = Scope("class", node, header.scope)
            return visits + _at(Place(node, inner, "code"), *node.body)
        if body := body_of(node):
            self.inner[node] = _DeferredScope("function", node, header.scope, self._on_demand, body)
            self.deferred[body] = node
            return visits if body.header else visits + self._signature(node, here, header.scope)
        inner = self.inner[node] = Scope("function", node, header.scope)
        inside = _at(Place(node, inner, "code"), *parameters(node.args), *node.body)
        return visits + self._signature(node, here, header.scope) + inside

    def _signature(self, node: Function, here: Place, scope: Scope) -> list[_Visit]:
        written = [parameter.annotation for parameter in parameters(node.args)]
        annotations = _at(_new(Place, (node, scope, self._annotation)), *written, node.returns)
        return _at(here, *node.args.defaults, *node.args.kw_defaults) + annotations


def bound_name(node: ast.AST) -> str | None:
    """The name bound by a definition, an import, an `except`, a pattern or a type parameter."""
    if isinstance(node, ast.alias):
        return node.asname or (None if node.name == "*" else node.name.partition(".")[0])
    name = getattr(node, "rest" if isinstance(node, ast.MatchMapping) else "name", None)
    return name if isinstance(name, str) else None


def _inside(node: ast.AST, place: Place) -> list[_Visit]:
    found: list[_Visit] = []
    for name in child_fields(type(node)):
        value = getattr(node, name, None)
        if type(value) is list:
            for item in value:
                if item is not None:
                    found.append((item, place))
        elif value is not None:
            found.append((value, place))
    return found


def _at(place: Place, *nodes: ast.AST | None) -> list[_Visit]:
    return [(node, place) for node in nodes if node]
