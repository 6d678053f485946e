"""The canonical form of a unit: its syntax tree as a flat list of tokens, with names resolved.

Two units with equal tokens are the same code. Only this is left out: layout, comments, docstrings, `pass`,
the quotes of annotations, and statements that do no more than give names their meaning (`global`, wiring imports).
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from mrverify.model.bindings import Binding, Reference, member_of
from mrverify.model.imports import Statement, is_wiring
from mrverify.model.module import Unit
from mrverify.model.references import Resolver
from mrverify.model.reflection import accessed_by
from mrverify.model.scopes import bound_name
from mrverify.model.syntax import BLOCKS, Function, defaults_of, is_filler, is_prose, line_of, parameters
from mrverify.model.tree import Local, Origin, Variable

Kind = Literal[
    "row",  # starts a statement, decorator or clause; the text is its depth
    "syntax",
    "string",  # `about` is the node
    "reference",  # `about` is the Reference
    "local",  # `about` is the variable: its scope and name
    "attribute",  # `about` is the node
    "keyword",  # `about` is the node
]


class Token(NamedTuple):
    kind: Kind
    text: str
    line: int
    about: Reference | Variable | Local | ast.AST | None = None
    origin: Origin | None = None  # Only the tokens of a resolved tree have one.

    @property
    def reference(self) -> Reference:
        assert isinstance(self.about, Reference)
        return self.about

    @property
    def variable(self) -> Variable:
        assert isinstance(self.about, tuple)
        return self.about

    @property
    def local(self) -> Local:
        """The variable of a token that comes from a resolved tree."""
        assert isinstance(self.about, Local)
        return self.about

    @property
    def node(self) -> ast.AST:
        assert isinstance(self.about, ast.AST)
        return self.about

    @property
    def attribute(self) -> ast.Attribute:
        assert isinstance(self.about, ast.Attribute)
        return self.about


Item = ast.AST | Token | str  # a string is a syntax token on the line of the token before it
Replacements = Mapping[ast.AST, Sequence[Item]]

_new = tuple.__new__  # three times as fast as a NamedTuple's own constructor
_IGNORED = {"ctx", "type_comment", "kind", "decorator_list", "str"}  # `str` is the source text in a t-string.
# The commonest nodes that have no block, and whose tokens are simply those of their fields.
_PLAIN = {ast.Call, ast.Subscript, ast.Compare, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Tuple, ast.List, ast.Dict}
_PLAIN |= {ast.JoinedStr, ast.FormattedValue, ast.Assign, ast.AnnAssign, ast.Expr, ast.Return, ast.Assert, ast.Raise}
_CLAUSES = {"orelse": "else", "finalbody": "finally"}


def tokens(resolver: Resolver, unit: Unit, replacements: Replacements | None = None) -> list[Token]:
    """`replacements` stand in for nodes, which is how a method is compared with the function that it became."""
    return _Writer(resolver, unit, replacements or {}).write()


def header_tokens(resolver: Resolver, unit: Unit) -> list[Token]:
    """Return the tokens of a function's decorators and signature, without parsing its body."""
    assert isinstance(unit.node, Function)
    plain: Replacements = {each: [each.arg, each.annotation or "None"] for each in parameters(unit.node.args)}
    writer = _Writer(resolver, unit, plain)
    writer.has_body = False
    return writer.write()


class _Writer:
    def __init__(self, resolver: Resolver, unit: Unit, replacements: Replacements) -> None:
        self.unit, self.module, self.scopes = unit, unit.module, unit.module.scopes
        self.program, self.references = resolver.program, resolver.references(unit.module)
        self.replacements = replacements
        self.has_body = unit.kind != "class"  # The members of a class are units of their own.

    def write(self) -> list[Token]:
        written: list[Token] = []
        line, replacements = self.unit.line, self.replacements
        stack: list[Any] = self._rows()[::-1]
        while stack:
            item = stack.pop()
            if (kind := type(item)) is str:
                written.append(_syntax(item, line))
            elif kind is Token:
                written.append(item)
                line = item[2]
            elif replacements and item in replacements:
                stack += reversed(replacements[item])
            elif kind is ast.Name:
                written.append(token := self._read(item))
                line = token[2]
            elif kind is ast.Attribute:
                stack += reversed(self._attribute(item))
            elif kind is ast.Constant:
                stack += reversed(self._constant(item))
            elif kind is ast.Call and not replacements:  # This is what `_fields` gives, in half the time.
                written.append(_syntax("Call", line := item.lineno))
                stack += ("end", *reversed(item.keywords), "end", *reversed(item.args), item.func)
            else:
                stack += reversed(self._fields(item) if kind in _PLAIN else self._expand(item))
        return written

    def _rows(self) -> list[Item]:
        """Each statement and clause with its depth, as in the source. Blocks are not part of their headers."""
        stack: list[tuple[Any, int]] = [(self.unit.node, 0)]
        rows: list[Item] = []
        while stack:
            node, depth = stack.pop()
            if (kind := type(node)) is Token:
                rows += (_row(depth, node.line), node)
            elif node is self.unit.node or not self._is_left_out(node):
                for decorator in () if kind in _PLAIN else getattr(node, "decorator_list", ()):
                    if self.replacements.get(decorator) != ():
                        rows += (_row(depth, decorator.lineno), "@", decorator)
                rows += (_row(depth, line_of(node.pattern if kind is ast.match_case else node)), node)
                if node is self.unit.node and self.unit.guarded:
                    rows.append("only for type checkers")
                if kind not in _PLAIN and (node is not self.unit.node or self.has_body):
                    stack += reversed(self._blocks(node, depth))
        return rows

    def _is_left_out(self, node: ast.AST) -> bool:
        if self.replacements and self.replacements.get(node) == ():
            return True
        if type(node) in _PLAIN:
            return type(node) is ast.Expr and type(node.value) is ast.Constant and (is_prose(node) or is_filler(node))
        if isinstance(node, Statement):
            return node in self.module.top_statements or is_wiring(self.scopes, node)
        return type(node) in (ast.Pass, ast.Global)

    def _blocks(self, node: ast.AST, depth: int) -> list[tuple[ast.AST | Token, int]]:
        found: list[tuple[ast.AST | Token, int]] = []
        for field in BLOCKS:
            if not (block := getattr(node, field, None)):
                continue
            if field == "orelse" and isinstance(node, ast.If) and [type(each) for each in block] == [ast.If]:
                found += ((_syntax("elif", block[0].lineno), depth), (block[0], depth))
                continue
            if field in _CLAUSES:
                found.append((_syntax(_CLAUSES[field], self._clause_line(_CLAUSES[field], block[0])), depth))
            found += [(inner, depth + (field != "handlers")) for inner in block]
        return found

    def _clause_line(self, word: str, first: ast.stmt) -> int:
        above = range(first.lineno, self.unit.line, -1)
        return next((n for n in above if self.module.source.line(n).lstrip().startswith(word)), first.lineno)

    def _read(self, node: ast.Name) -> Token:
        if local := self._local(node):
            return local
        reference = self.references.get(node)
        return reference_token(reference) if reference else self._name(node, node.id)

    def _local(self, node: ast.Name) -> Token | None:
        """Return the token of a function's variable that no import binds, as most names are."""
        variable = owner, name = self.scopes.variable(node, node.id)
        if owner.kind == "function" and type(owner.binders[name][0]) is not ast.alias:
            return _new(Token, ("local", node.id, line_of(node), variable, None))
        return None

    def _attribute(self, node: ast.Attribute) -> list[Item]:
        owner = node.value
        local = self._local(owner) if type(owner) is ast.Name and owner not in self.replacements else None
        if not local and (reference := self.references.get(node)):
            return [reference_token(reference)]
        return [".", local or owner, _new(Token, ("attribute", node.attr, node.end_lineno or node.lineno, node, None))]

    def _expand(self, node: ast.AST) -> list[Item]:
        if isinstance(node, ast.keyword) and node.arg:
            return [_new(Token, ("keyword", node.arg, node.lineno, node, None)), node.value]
        if isinstance(node, ast.arguments):
            return self._signature(node)
        if isinstance(node, Statement):
            return self._import(node)
        if isinstance(node, ast.Nonlocal):
            return ["nonlocal", *(self._name(node, name) for name in node.names)]
        return self._fields(node)

    def _fields(self, node: ast.AST) -> list[Item]:
        (kind, fields), line = _written_fields(type(node)), getattr(node, "lineno", 0)
        items: list[Item] = [_syntax(kind, line) if line else kind]
        for field in fields:
            value = getattr(node, field, None)
            if isinstance(value, ast.AST):
                items.append("None" if self.replacements and self.replacements.get(value) == () else value)
            elif field == "kwd_attrs" and isinstance(node, ast.MatchClass):  # Each is an attribute of the class.
                items += [
                    Token("attribute", name, line, ast.Attribute(node.cls, name, ast.Load())) for name in value or ()
                ]
                items.append("end")
            elif isinstance(value, list):
                items += [item if isinstance(item, ast.AST) else repr(item) for item in value]
                items.append("end")
            elif isinstance(value, str) and field in ("name", "rest", "arg"):
                items.append(self._name(node, value))
            else:
                items.append(repr(value))
        return items

    def _constant(self, node: ast.Constant) -> list[Item]:
        if not isinstance(node.value, str):
            text = hex(node.value) if type(node.value) is int else repr(node.value)  # `repr` refuses huge numbers
            return [_syntax(f"{type(node.value).__name__} {text}", node.lineno)]
        if node in self.scopes.quoted:
            # `"A" | None` raises where `A | None` does not, so these quotes are more than layout.
            parent = self.scopes.parent(node)
            is_operand = isinstance(parent, ast.BinOp) or (isinstance(parent, ast.AnnAssign) and parent.value is node)
            is_evaluated = self.scopes.places[node].role == "annotation"
            return ["quoted"] * (is_operand and is_evaluated) + [self.scopes.quoted[node]]
        named = node in self.scopes.places and accessed_by(self.scopes, node)  # A rewrite may have made it.
        if named and (reference := self.references.get(named.owner)) and reference.access:
            return [Token("syntax", "the name in the reference before", node.lineno)]
        return [_new(Token, ("string", node.value, node.lineno, node, None))]

    def _signature(self, node: ast.arguments) -> list[Item]:
        defaults = defaults_of(node)
        marks = {**dict.fromkeys(node.posonlyargs, "/"), **dict.fromkeys(node.kwonlyargs, "by keyword")}
        items: list[Item] = []
        for parameter in parameters(node):
            if self.replacements.get(parameter) != ():
                mark = "*" if parameter is node.vararg else "**" if parameter is node.kwarg else marks.get(parameter)
                items += [parameter, mark or "either way", defaults.get(parameter) or "no default"]
        return [*items, "end"]

    def _import(self, node: Statement) -> list[Item]:
        items: list[Item] = [
            Token("syntax", "lazy import" if getattr(node, "is_lazy", False) else "import", node.lineno)
        ]
        for alias in node.names:
            if (record := self.module.imports.get(alias)) is None:
                items.append(f"misplaced future {alias.name}")
                continue
            is_from = record.attribute not in ("", "*")
            binding = (
                self.program.imported(self.module, record).binding
                if is_from
                else self.program.origin(self.module, record)
            )
            reference = Reference(self.module, alias, alias.name, binding, record)
            items += [reference_token(reference), "whole" if is_from or alias.asname else "top"]
            items.append(self._name(alias, name) if (name := bound_name(alias)) else "*")
        return items

    def _name(self, node: ast.AST, name: str) -> Token:
        """A local variable, or a name that a statement binds."""
        variable = owner, true_name = self.scopes.variable(node, name)
        if owner.kind not in ("module", "class"):
            return _new(Token, ("local", name, line_of(node), variable, None))
        if owner.kind == "module":
            binding = Binding("definition", self.module.path, true_name)
        else:
            binding = member_of(self.module.by_node.get(owner.node), name)
        return reference_token(Reference(self.module, node, name, binding))


@lru_cache(maxsize=2**16)
def _syntax(text: str, line: int) -> Token:
    """Most tokens are of this kind, and sharing the equal ones saves both time and memory."""
    return _new(Token, ("syntax", text, line, None, None))


def _row(depth: int, line: int) -> Token:
    return _new(Token, ("row", str(depth), line, None, None))


def _fields_to_write(kind: type) -> tuple[str, tuple[str, ...]]:
    left_out = _IGNORED if issubclass(kind, ast.expr) else {*_IGNORED, *BLOCKS}
    return kind.__name__, tuple(field for field in getattr(kind, "_fields", ()) if field not in left_out)


_written_fields: Callable[[type], tuple[str, tuple[str, ...]]] = cache(_fields_to_write)


def reference_token(reference: Reference) -> Token:
    return _new(Token, ("reference", reference.binding.short_name, reference.line, reference, None))
