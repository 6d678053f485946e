"""The resolved tree: a private copy of a unit's syntax in which every name is a binding or a variable.

A rewrite may move a piece of such a tree anywhere, into code from another file too, and no name changes its meaning.
The tree leaves out what the tokens of a unit leave out, and each node remembers where it was written.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from mrverify.model.bindings import Binding, Reference
from mrverify.model.module import Unit
from mrverify.model.scopes import Scope
from mrverify.model.syntax import Function, Node, statements_in

Variable = tuple[Scope | None, str]  # The scope is None for a parameter that stands for an attribute.
LOAD, STORE = ast.Load(), ast.Store()
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_NO_CHILDREN = {"ctx", "op", "ops", "attr", "type_comment", "kind", "str"}


class Origin(NamedTuple):
    """Where a node was written. `via` holds the calls through which it was inlined, the outermost first."""

    unit: Unit
    node: ast.AST
    line: int
    via: tuple[ast.AST, ...] = ()


@dataclass(eq=False)
class Local:
    """A variable of a function. The flags are true of the tree as it was last analysed."""

    name: str
    source: Variable | None = None  # This is None for a variable that a rewrite made.
    mention: Origin | None = None  # This is a place where the source spells it.
    is_passed: bool = False  # It stands for a parameter or a result of an inlined function.
    is_captured: bool = False  # Code that may run later reads it.
    is_volatile: bool = False  # It may change in the middle of a statement, through `:=` or `nonlocal`.
    copies: tuple[Origin, ...] = ()  # These assignments joined it with other variables, and were removed.


class Var(ast.expr):
    """One use of a local variable."""

    _fields = ()

    def __init__(self, local: Local, ctx: ast.expr_context = LOAD, is_bound: bool = False) -> None:
        self.local, self.ctx = local, ctx
        self.is_bound = is_bound  # The variable surely has a value here.
        self.is_settled = False  # It keeps that value for good.


class Ref(ast.expr):
    """One use of a name that is not a local variable."""

    _fields = ()

    def __init__(self, reference: Reference, ctx: ast.expr_context = LOAD) -> None:
        self.reference, self.ctx = reference, ctx


class Opaque(ast.expr):
    """An operation that Python has no syntax for. It evaluates its parts in order, and may do anything."""

    _fields = ("parts",)

    def __init__(self, text: str, parts: Iterable[ast.expr] = ()) -> None:
        self.text, self.parts = text, list(parts)


_LEAVES = {Var, Ref, ast.Constant}
_ONE_VALUE = {ast.Attribute, ast.Expr, ast.keyword}  # These are the commonest nodes that have one child.
_MIXED_LISTS = {"keys", "kw_defaults", "kwd_attrs", "names"}  # Only these may hold anything but nodes.
_is_node = partial(type.__instancecheck__, ast.AST)
_new = tuple.__new__  # This is three times as fast as a NamedTuple's own constructor.


class Slot(NamedTuple):
    """The place of a node in its parent."""

    parent: ast.AST
    field: str
    at: int | None = None

    def get(self) -> ast.AST:
        value = getattr(self.parent, self.field)
        found: ast.AST = value if self.at is None else value[self.at]
        return found

    def put(self, node: ast.AST) -> None:
        if self.at is None:
            setattr(self.parent, self.field, node)
        else:
            getattr(self.parent, self.field)[self.at] = node


def origin(node: ast.AST) -> Origin:
    found: Origin = node.__dict__["origin"]
    return found


def placed(node: Node, where: Origin | ast.AST) -> Node:
    """Give a new node an origin, or that of another node."""
    node.__dict__["origin"] = where if isinstance(where, Origin) else origin(where)
    return node


def written(node: ast.AST) -> ast.AST | None:
    """Return the node of the source that a node stands for, unless a rewrite made that one up too."""
    unit, found, *_ = origin(node)
    return found if found in unit.module.scopes.places else None


class _Fields(dict[type[ast.AST], tuple[str, ...]]):
    """The fields of each kind of node that may hold other nodes."""

    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        return self.setdefault(kind, tuple(each for each in kind._fields if each not in _NO_CHILDREN))


_FIELDS = _Fields({ast.Constant: ()})


def slots(node: ast.AST) -> list[Slot]:
    if type(node) in _ONE_VALUE:
        return [_new(Slot, (node, "value", None))]
    found: list[Slot] = []
    for field in _FIELDS[type(node)]:
        if type(value := node.__dict__.get(field)) is list:
            for at, item in enumerate(value):
                if isinstance(item, ast.AST):
                    found.append(_new(Slot, (node, field, at)))
        elif isinstance(value, ast.AST):
            found.append(_new(Slot, (node, field, None)))
    return found


def children(node: ast.AST) -> list[ast.AST]:
    kind, fields = type(node), node.__dict__
    if kind is ast.Call:
        return [fields["func"], *fields["args"], *fields["keywords"]]
    found: list[ast.AST] = []
    for field in _FIELDS[kind]:
        if type(value := fields.get(field)) is list:
            found += value if field not in _MIXED_LISTS else filter(_is_node, value)
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def walk(*roots: ast.AST, skip: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """Yield nodes in source order, parents first, without looking inside those of the types in `skip`."""
    stack = list(reversed(roots))
    while stack:
        yield (node := stack.pop())
        if (kind := type(node)) in _LEAVES or (skip and isinstance(node, skip)):
            continue
        if kind in _ONE_VALUE:
            stack.append(node.__dict__["value"])
        elif kind is ast.Call:
            fields = node.__dict__
            stack += (*fields["keywords"][::-1], *fields["args"][::-1], fields["func"])
        elif kind is ast.Assign:
            fields = node.__dict__
            stack += (fields["value"], *fields["targets"][::-1])
        else:
            stack += children(node)[::-1]


def walk_slots(*roots: ast.AST, skip: tuple[type, ...] = ()) -> list[Slot]:
    """Return the slots below some nodes, inner ones first, so that each can be filled anew in turn."""
    inner = (node for node in walk(*roots, skip=skip) if type(node) not in _LEAVES and not isinstance(node, skip))
    return [slot for node in inner for slot in slots(node)][::-1]


def variables(*roots: ast.AST) -> list[Var]:
    return [node for node in walk(*roots) if type(node) is Var]


def functions(root: ast.AST) -> list[Function]:
    """Return the functions that some code defines, outer ones first."""
    return [node for node in statements_in(root) if isinstance(node, Function)]


def clone(node: Node, renamed: Mapping[Local, Local] | None = None) -> Node:
    copy = type(node).__new__(type(node))
    copy.__dict__.update(node.__dict__)
    if isinstance(copy, Var) and renamed:
        copy.local = renamed.get(copy.local, copy.local)
    for field in _FIELDS[type(node)]:
        if type(value := node.__dict__.get(field)) is list:
            setattr(copy, field, [clone(item, renamed) if isinstance(item, ast.AST) else item for item in value])
        elif isinstance(value, ast.AST):
            setattr(copy, field, clone(value, renamed))
    return copy


def declared(node: ast.AST) -> Var | None:
    """Return the variable that a parameter, a definition or a handler binds."""
    name = getattr(node, "arg" if isinstance(node, ast.arg) else "name", None)
    return name if isinstance(name, Var) else None


def read(local: Local, like: ast.AST) -> Var:
    """Return a read of a variable that a rewrite has just assigned."""
    return placed(Var(local, LOAD, is_bound=True), like)


def assignment(target: Local | ast.expr, value: ast.expr, like: ast.AST) -> ast.Assign:
    written = placed(Var(target, STORE), like) if isinstance(target, Local) else target
    return placed(ast.Assign([written], value), like)


def assigned(statement: ast.AST) -> tuple[Local, ast.expr] | None:
    """Return the variable and the value of a statement such as `x = e`."""
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1 and isinstance(statement.targets[0], Var):
        return statement.targets[0].local, statement.value
    return None


def assigns(statement: ast.AST, local: Local) -> bool:
    found = assigned(statement)
    return found is not None and found[0] is local


def occurrences(local: Local, *roots: ast.AST) -> list[Var]:
    return [var for var in variables(*roots) if var.local is local]


def constant(value: str | bool | None, like: ast.AST) -> ast.Constant:
    return placed(ast.Constant(value), like)


def builtin(name: str, like: ast.AST) -> Ref:
    unit, node, *_ = origin(like)
    return placed(Ref(Reference(unit.module, node, name, Binding("external", "", f"builtins.{name}"))), like)


def function_around(body: list[ast.stmt], like: ast.AST, signature: ast.arguments | None = None) -> ast.FunctionDef:
    """Return a nameless function, so that statements from anywhere can be analysed as a body."""
    signature = signature or placed(ast.arguments([], [], None, [], [], None, []), like)
    return placed(ast.FunctionDef("", signature, body, [], None), like)


def is_none(node: ast.AST | None) -> bool:
    return node is None or (isinstance(node, ast.Constant) and node.value is None)
