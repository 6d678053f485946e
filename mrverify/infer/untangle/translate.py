"""The base's code, spelled with the names that the target gives to things. `check` judges the outcome."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from mrverify.check.change import Change
from mrverify.check.normalize.methods import variable_for
from mrverify.check.pairs import Conversion, Pair
from mrverify.edit.syntax.offsets import split_lines
from mrverify.infer.untangle.draft import text_of
from mrverify.model.bindings import Binding, Reference
from mrverify.model.classes import Callee, Class
from mrverify.model.module import Unit
from mrverify.model.routines import POSITIONAL, positional_arguments, routine_called
from mrverify.model.syntax import Definition, dotted, last_name, position
from mrverify.model.tree import Variable


class _Swap(NamedTuple):
    """One word, found at or after a position as `ast` counts it."""

    line: int
    column: int
    old: str
    new: str


def now(change: Change, binding: Binding) -> Binding:
    """What a base binding is in the target."""
    if binding.kind == "module":
        return binding._replace(path=change.file_moves.moved.get(binding.path, binding.path))
    return change.names.forward.get(binding, binding)


def references(change: Change, unit: Unit, *, in_target: bool = False) -> list[Reference]:
    side = change.target if in_target else change.base
    return [token.reference for token in side.tokens(unit) if token.kind == "reference"]


def spelling(change: Change, reference: Reference, counterpart: Unit | None) -> str:
    """How to write a base reference in the target: as the counterpart of its unit does, if that has one like it."""
    old, new = reference.binding, now(change, reference.binding)
    others = references(change, counterpart, in_target=True) if counterpart else []
    alike = [each.spelling for each in others if not each.access and change.names.same(old, each.binding)]
    if reference.access or reference.spelling in alike:
        return reference.spelling
    if alike:
        return alike[0]
    owner, dot, name = reference.spelling.rpartition(".")
    if owner and old.path != new.path:
        return new.short_name
    return owner + dot + (new.short_name if name == old.short_name else name)


class Translator:
    """The lines of one base file. `translate` changes those of a unit, and never adds or removes one."""

    def __init__(self, change: Change, path: str) -> None:
        self.change, self.names, self.module = change, change.names, change.base.program.module(path)
        self._lines = split_lines(text_of(change.base.snapshot, path))
        self._swaps: set[_Swap] = set()
        self._conversions = {pair.base.name: pair.conversion for pair in change.pairs if pair.conversion}

    def translate(self, unit: Unit, pair: Pair | None = None, trusted: Container[int] = ()) -> None:
        """A local takes its new name only if one of the `trusted` lines shows it. Elsewhere that is a guess."""
        links = self.change.comparisons[pair].links if pair else []
        shown = {old.variable for old, _ in links if old.kind == "local" and old.line in trusted}
        counterpart = pair.target if pair else None
        for reference in references(self.change, unit):
            if reference.node is unit.node and counterpart:
                self._add(unit.node, unit.name, counterpart.name)
            elif isinstance(reference.node, ast.Name | ast.Attribute | Definition):
                self._add(reference.node, reference.spelling, spelling(self.change, reference, counterpart))
        for node in self._nodes(unit):
            self._follow_rename(node)
            if pair:
                self._follow_pair(node, pair, shown)
        for old, new in links:
            if old.kind == "string":
                self._add(old.node, old.text, new.text)

    def lines(self, numbers: range) -> list[str]:
        found = {number: self._lines[number - 1] for number in numbers}
        for line, column, old, new in sorted((swap for swap in self._swaps if swap.line in numbers), reverse=True):
            text = found[line]
            at = len(text.encode(errors="surrogateescape")[:column].decode(errors="ignore"))
            word = re.compile(r"(?<!\w)" * old[:1].isalnum() + re.escape(old) + r"(?!\w)" * old[-1:].isalnum())
            if match := word.search(text, at):
                found[line] = text[: match.start()] + new + text[match.end() :]
        return list(found.values())

    def text(self) -> str:
        return "".join(self.lines(range(1, len(self._lines) + 1)))

    def _nodes(self, unit: Unit) -> Iterator[ast.AST]:
        members, stack = {member.node for member in unit.members}, list[ast.AST]([unit.node])
        while stack:
            yield (node := stack.pop())
            stack += [child for child in ast.iter_child_nodes(node) if child not in members]

    def _add(self, node: ast.AST, old: str, new: str, at: tuple[int, int] | None = None) -> None:
        if old and old != new:
            # What a quoted annotation holds has no column of its own.
            quotes = (each for each in self.module.scopes.ancestors(node) if each in self.module.scopes.quoted)
            self._swaps.add(_Swap(*(at or position(next(quotes, node))), old, new))

    def _follow_rename(self, node: ast.AST) -> None:
        if isinstance(node, ast.Attribute) and node not in self.change.base.resolver.references(self.module):
            end = node.end_lineno or node.lineno, (node.end_col_offset or 0) - len(node.attr.encode())
            if conversion := self._conversions.get(node.attr):
                self._call_function(node, conversion)
            else:
                self._add(node, node.attr, self._attribute(node), end)
        elif isinstance(node, ast.Call):
            for keyword in node.keywords:
                self._add(keyword, keyword.arg or "", self._keyword(node, keyword.arg or ""))
            self._name_arguments(node)
        elif isinstance(node, ast.alias) and (record := self.module.imports.get(node)) and record.attribute:
            binding = self.change.base.program.imported(self.module, record).binding
            if binding.short_name == node.name:
                self._add(node, node.name, now(self.change, binding).short_name)

    def _follow_pair(self, node: ast.AST, pair: Pair, shown: Container[Variable]) -> None:
        if isinstance(node, ast.Name | ast.arg):
            name = node.id if isinstance(node, ast.Name) else node.arg
            variable = scope, _ = self.module.scopes.variable(node, name)
            if variable in shown or name in self.names.parameters.get(scope.node, ()):
                self._add(node, name, self.names.variables[pair].get(variable, variable)[1])
        elif isinstance(node, ast.Attribute) and pair.conversion and last_name(node.value) == "self":
            for parameter, attribute in pair.conversion.attributes.items():
                if attribute == node.attr and variable_for(attribute) in shown:
                    self._add(node, dotted(node), parameter)

    def _name_arguments(self, call: ast.Call) -> None:
        """Pass by keyword the arguments that a new signature has in other places, which keeps their order."""
        classes, signatures = self.change.base.classes, self.change.signatures
        routine = routine_called(classes, self.module, call) if signatures.changed else None
        signature = routine and signatures.of(routine.module, routine.node)
        if signature and signature.is_changed and not signature.is_converted:
            olds, news = (
                [name for name, each in side.signature.parameters.items() if each.kind in POSITIONAL]
                for side in signature.routines
            )
            names = [signature.kept.get(name) for name in olds]
            given = positional_arguments(classes, self.module, call, signature.old)
            for at, (name, argument) in enumerate(zip(names, given, strict=False), 1):
                if name and names[:at] != news[:at] and argument in call.args:
                    self._swaps.add(_Swap(*position(argument), "", f"{name}="))

    def _attribute(self, node: ast.Attribute) -> str:
        renamed = sorted(new for old, new in self.names.respelled if old == node.attr)
        receiver = self.change.base.classes.receiver(self.module, node.value) if renamed else "other"
        if isinstance(receiver, Class):
            return self.names.attribute(receiver, node.attr)
        return node.attr if receiver == "other" else renamed[0]

    def _keyword(self, call: ast.Call, name: str) -> str:
        callee = self.change.base.classes.keyword_taker(self.module, call)
        if isinstance(callee, Class):
            return self.names.attribute(callee, name)
        return self.names.parameters.get(callee.node, {}).get(name, name) if isinstance(callee, Callee) else name

    def _call_function(self, node: ast.Attribute, conversion: Conversion) -> None:
        """`x.method(a)` becomes `function(x, a)`."""
        call, receiver = self.module.scopes.parent(node), dotted(node.value)
        if isinstance(call, ast.Call) and call.func is node and receiver and not conversion.attributes:
            first = receiver + ", " * bool(call.args or call.keywords) if conversion.keeps_self else ""
            self._add(node, f"{dotted(node)}(", f"{conversion.function.name}({first}")
