"""Build the resolved tree of a unit."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable, Iterator
from typing import cast

from mrverify.check.side import Side
from mrverify.model.bindings import Binding, Reference, member_of
from mrverify.model.imports import Statement, is_wiring
from mrverify.model.module import Unit
from mrverify.model.reflection import accessed_by
from mrverify.model.scopes import bound_name
from mrverify.model.syntax import BLOCKS, Function, dotted, is_filler, is_prose, line_of, parameters
from mrverify.model.tokens import Replacements, Token
from mrverify.model.tree import (
    LOAD,
    STORE,
    Local,
    Opaque,
    Origin,
    Ref,
    Var,
    Variable,
    assignment,
    function_around,
    origin,
    placed,
)


class TreeBuilder:
    """`replacements` stand in for nodes as they do in a unit's tokens.

    An import in a function stays where it is, unless it only brings in one of the `absorbed` definitions.
    """

    def __init__(
        self,
        side: Side,
        unit: Unit,
        replacements: Replacements | None = None,
        via: tuple[ast.AST, ...] = (),
        absorbed: Container[Unit] = (),
    ) -> None:
        self.side, self.unit, self.module, self.scopes = side, unit, unit.module, unit.module.scopes
        self.replacements, self.via, self.absorbed = replacements or {}, via, absorbed
        self._locals: dict[Variable, Local] = {}

    def build(self) -> ast.stmt:
        tree = self._copy(self.unit.node, self.unit.line)
        assert isinstance(tree, ast.stmt)
        return tree

    def _at(self, node: ast.AST, line: int) -> Origin:
        return Origin(self.unit, node, line_of(node) or line, self.via)

    def _node(self, node: ast.AST, line: int) -> ast.AST:
        here = self._at(node, line)
        if self.replacements.get(node) and not isinstance(node, ast.arg):
            if isinstance(only := self.replacements[node][0], ast.arguments | ast.stmt):
                return self._copy(only, here.line)
            parts = [self._item(item, here) for item in self.replacements[node]]
            return parts[0] if len(parts) == 1 else placed(Opaque("converted", parts), here)
        if isinstance(node, ast.Name | ast.Attribute) and (reference := self._reference(node)):
            return placed(Ref(reference, node.ctx), here)
        if isinstance(node, ast.Name):
            return self._name(node, node.id, node.ctx, here)
        if isinstance(node, ast.Constant):
            return self._constant(node, here)
        if isinstance(node, ast.Call) and dotted(node.func) == "super" and not node.args:
            holder = self.scopes.places[node].scope.class_name
            return placed(Opaque(f"super in {holder}", self._first_parameter(node, here)), here)
        return self._copy(node, line)

    def _reference(self, node: ast.AST) -> Reference | None:
        """Return the reference that ends with this node, such as all of `a.b.c`."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        found = self.side.resolver.reference(self.module, root) if isinstance(root, ast.Name) else None
        return found if found and found.node is node else None

    def _copy(self, node: ast.AST, line: int) -> ast.AST:
        here = self._at(node, line)
        copy = placed(type(node).__new__(type(node)), here)
        for field in node._fields:
            value = getattr(node, field, None)
            if field == "body" and node is self.unit.node and self.unit.kind == "class":
                value = []
            elif field in ("names", "name", "rest") or (field == "arg" and isinstance(node, ast.arg)):
                value = self._binders(node, value, here)
            elif isinstance(value, list):
                is_block = field in BLOCKS and field not in ("handlers", "cases")
                value = list(self._block(value) if is_block else self._each(value, here.line))
            elif isinstance(value, ast.AST) and field not in ("ctx", "op"):
                value = None if self.replacements.get(value) == () else self._node(value, here.line)
            setattr(copy, field, value)
        if isinstance(copy, ast.Attribute) and node in self.scopes.places:
            copy.attr = self.scopes.places[node].scope.mangle(copy.attr)
        return copy

    def _binders(self, node: ast.AST, names: object, here: Origin) -> object:
        if isinstance(names, list):
            return [self._name(node, name, LOAD, here) for name in names]
        return self._name(node, names, STORE, here) if isinstance(names, str) else names

    def _each(self, items: Iterable[object], line: int) -> Iterator[object]:
        for item in items:
            if not isinstance(item, ast.AST) or isinstance(item, ast.cmpop):
                yield item
            else:
                yield self._node(item, line)

    def _block(self, statements: Iterable[ast.stmt]) -> Iterator[ast.AST]:
        for node in (each for each in statements if self.replacements.get(each) != ()):
            if isinstance(node, Statement):
                if self.module.imports.get(node.names[0]) not in self.module.top_imports:
                    yield from (self._import(alias) for alias in node.names if not self._is_absorbed(node, alias))
            elif isinstance(node, ast.AnnAssign) and self.scopes.places[node].scope.kind == "function":
                yield from self._without_annotation(node)
            elif isinstance(node, ast.With | ast.AsyncWith) and len(node.items) > 1:
                yield self._nested(node)
            elif isinstance(node, ast.Delete):
                yield from (
                    placed(ast.Delete([each]), each) for each in self._copy(node, node.lineno).__dict__["targets"]
                )
            elif not (is_prose(node) or is_filler(node) or isinstance(node, ast.Global)):
                yield self._node(node, node.lineno)

    def _nested(self, node: ast.With | ast.AsyncWith) -> ast.AST:
        """Python runs `with a, b:` as one `with` inside another."""
        whole = self._copy(node, node.lineno)
        assert isinstance(whole, ast.With | ast.AsyncWith)
        body = whole.body
        for item in reversed(whole.items):
            body = [placed(type(whole)([item], body), origin(whole)._replace(line=origin(item.context_expr).line))]
        return body[0]

    def _is_absorbed(self, statement: Statement, alias: ast.alias) -> bool:
        record, program = self.module.imports.get(alias), self.side.program
        units = program.units(program.imported(self.module, record).binding) if record and record.attribute else []
        return len(units) == 1 and units[0] in self.absorbed and is_wiring(self.scopes, statement)

    def _without_annotation(self, node: ast.AnnAssign) -> Iterator[ast.AST]:
        """Python never evaluates the annotation of an assignment inside a function."""
        if node.value:
            yield self._copy(ast.copy_location(ast.Assign([node.target], node.value), node), node.lineno)
        elif not isinstance(node.target, ast.Name):
            yield self._node(node, node.lineno)

    def _import(self, alias: ast.alias) -> ast.stmt:
        here, program = self._at(alias, 0), self.side.program
        value, name = placed(Opaque(f"misplaced future {alias.name}"), here), bound_name(alias)
        if record := self.module.imports.get(alias):
            is_from = record.attribute not in ("", "*")
            found = program.imported(self.module, record).binding if is_from else program.origin(self.module, record)
            source = placed(Ref(Reference(self.module, alias, alias.name, found, record)), here)
            home = placed(Ref(Reference(self.module, record.statement, "", program.origin(self.module, record))), here)
            kind = "lazy import" if getattr(record.statement, "is_lazy", False) else "import"
            value = placed(Opaque(kind if is_from or alias.asname else f"{kind} top", [home, source]), here)
        return assignment(self._name(alias, name, STORE, here), value, value) if name else placed(ast.Expr(value), here)

    def _item(self, item: ast.AST | Token | str, here: Origin) -> ast.expr:
        if isinstance(item, Token) and item.kind in ("reference", "local"):
            return placed(Ref(item.reference) if item.kind == "reference" else Var(self._local(item.variable)), here)
        if isinstance(item, Token | str):
            return placed(Opaque(item if isinstance(item, str) else f"{item.kind} {item.text}"), here)
        found = self._node(item, here.line)
        return found if isinstance(found, ast.expr) else placed(Opaque("converted", [cast("ast.expr", found)]), here)

    def _constant(self, node: ast.Constant, here: Origin) -> ast.AST:
        if node in self.scopes.quoted:
            inner = self._node(self.scopes.quoted[node], here.line)
            assert isinstance(inner, ast.expr)
            return placed(Opaque("quoted", [inner]), here)
        named = accessed_by(self.scopes, node) if isinstance(node.value, str) and node in self.scopes.places else None
        if named and (reference := self._reference(named.owner)) and reference.access:
            return placed(Opaque("the name in the reference before"), here)
        return self._copy(node, here.line)

    def _first_parameter(self, call: ast.Call, here: Origin) -> list[ast.expr]:
        """Return what a bare `super()` reads: the name `super`, and the first parameter of its function."""
        function = self.scopes.places[call].scope.node
        firsts = parameters(function.args)[:1] if isinstance(function, Function) else []
        return [self._item(call.func, here), *(self._name(each, each.arg, LOAD, here) for each in firsts)]

    def _local(self, variable: Variable) -> Local:
        return self._locals.setdefault(variable, Local(variable[1], variable))

    def _name(self, node: ast.AST, name: str, ctx: ast.expr_context, here: Origin) -> ast.expr:
        variable = owner, true_name = self.scopes.variable(node, name)
        if owner.kind not in ("module", "class"):
            local = self._local(variable)
            local.mention = local.mention or (here if isinstance(node, ast.Name) else None)
            return placed(Var(local, ctx), here)
        if owner.kind == "module":
            binding = Binding("definition", self.module.path, true_name)
        else:
            binding = member_of(self.module.by_node.get(owner.node), name)
        return placed(Ref(Reference(self.module, node, name, binding), ctx), here)


def as_function(statement: ast.stmt) -> Function | None:
    """Return the function that a `def`, or the assignment of a lambda, makes."""
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Lambda):
        return function_around([placed(ast.Return(value.body), value.body)], value, value.args)
    return statement if isinstance(statement, Function) else None
