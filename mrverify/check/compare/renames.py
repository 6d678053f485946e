"""Learn from the lined-up pairs what each name of the base is called in the target."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from mrverify.check.compare.copies import alias_of
from mrverify.check.compare.file_moves import FileMoves
from mrverify.check.match.align import Row
from mrverify.check.normalize.methods import class_of, variable_for
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, definition
from mrverify.model.classes import Class
from mrverify.model.module import Unit
from mrverify.model.scopes import Scope
from mrverify.model.syntax import Definition
from mrverify.model.tokens import Token
from mrverify.model.tree import Variable

_READS_LOCALS = {"builtins.locals", "builtins.vars", "builtins.eval", "builtins.exec", "builtins.dir"}
_READS_LOCALS |= {"sys._getframe", "inspect.currentframe", "inspect.stack", "pandas.eval", "numexpr.evaluate"}


class Renames:
    """Every map here is one to one, and a name counts as renamed only if the old one is gone and the new one is new."""

    def __init__(self, base: Side, target: Side, file_moves: FileMoves, aligned: Mapping[Pair, list[Row]]) -> None:
        self.base, self.target, self.file_moves = base, target, file_moves
        self.partner: dict[Unit, Unit] = {}
        self.forward: dict[Binding, Binding] = {}
        self.backward: dict[Binding, Binding] = {}
        self.stand_ins: dict[Binding, Binding] = {}  # a target alias or delegate, and the base binding it stands for
        self.attributes: defaultdict[Class, dict[str, str]] = defaultdict(dict)
        self.parameters: defaultdict[ast.AST, dict[str, str]] = defaultdict(dict)  # by the base's function
        self.variables: defaultdict[Pair, dict[Variable, Variable]] = defaultdict(dict)
        whole = {pair.base for pair in aligned if pair.part == "whole"}
        for pair in sorted(aligned, key=lambda pair: (pair.changes_name, pair.changes_file)):
            if pair.part == "header" and pair.base in whole:
                self.stand_ins[definition(pair.target)] = definition(pair.base)
            elif pair.is_shared:
                self.partner.setdefault(pair.base, pair.target)
            elif pair.part != "body":
                self._learn_definitions(pair)
        for pair, rows in aligned.items():
            if pair.base in base.settled and pair.target in target.settled:
                if given := self._given_variables(pair):
                    self.variables[pair] = given
                continue
            links = [link for row in rows for link in row.links]
            self._learn_variables(pair, links)
            self._learn_attributes(pair, links)
        self.respelled = {spelling for renames in self.attributes.values() for spelling in renames.items()}
        self.aliases = set(self._learn_aliases())

    def _learn_definitions(self, pair: Pair) -> None:
        old, new = pair.base, pair.target
        self.partner[old] = new
        for one, other in _spellings(old, new):
            before, after = definition(old, one), definition(new, other)
            if one != other:
                was_taken = after.name in getattr(self.base.modules.get(new.path), "by_name", ())
                if (was_taken and not pair.changes_file) or other in old.names:
                    continue
            if before not in self.forward and after not in self.backward:
                self.forward[before], self.backward[after] = after, before

    def _learn_variables(self, pair: Pair, links: list[tuple[Token, Token]]) -> None:
        found = self.variables[pair] = self._given_variables(pair)
        taken = set(found.values())
        locals_ = [(old, new) for old, new in links if old.kind == "local"]
        renamed = [(old, new) for old, new in locals_ if old.text != new.text]
        if renamed and any(old.kind == "reference" and old.reference.binding.name in _READS_LOCALS for old, _ in links):
            renamed = []
        for old, new in [(old, new) for old, new in locals_ if old.text == new.text] + renamed:
            (old_scope, old_name), (new_scope, new_name) = old.variable, new.variable
            if old.variable in found or new.variable in taken or old_scope is None:
                continue
            if old.text != new.text:
                if new_scope is None or old_name in new_scope.binders or new_name in old_scope.binders:
                    continue
                if _is_parameter(old_scope, old_name) and (old_name, new_name) != (old.text, new.text):
                    continue  # Python mangles such a parameter, and not the keyword that passes it.
                if _is_parameter(old_scope, old_name) and pair.part != "body":
                    self.parameters[old_scope.node][old.text] = new.text
            found[old.variable] = new.variable
            taken.add(new.variable)

    def _given_variables(self, pair: Pair) -> dict[Variable, Variable]:
        """Those that a conversion, a delegate or a changed signature fixes."""
        if not pair.conversion and not pair.passed:
            return dict(pair.variables)
        old, new = pair.base.module.scopes.inner[pair.base.node], pair.target.module.scopes.inner[pair.target.node]
        found: dict[Variable, Variable] = {(old, one): (new, other) for one, other in pair.passed.items()}
        attributes = pair.conversion.attributes if pair.conversion else {}
        return found | {variable_for(attribute): (new, name) for name, attribute in attributes.items()}

    def _learn_attributes(self, pair: Pair, links: list[tuple[Token, Token]]) -> None:
        holder, new_holder = pair.base.parent, pair.target.parent
        if not (holder and new_holder) or pair.conversion or not self.same_holder(pair.base, pair.target):
            return
        old_class, new_class = class_of(holder), class_of(new_holder)
        proposed = list(zip(pair.base.names, pair.target.names, strict=False))
        for old, new in links:
            if old.kind == "attribute" and old.text != new.text and isinstance(old.attribute.ctx, ast.Store):
                if self.base.classes.self_of(holder.module, old.attribute.value) == old_class:
                    proposed.append((old.text, new.text))
        for one, other in (spelling for spelling in proposed if spelling[0] != spelling[1]):
            renames = self.attributes[old_class]
            left = self.target.classes.binders(new_class, one)
            is_gone = all(self._is_alias_node(pair.target, node) for node in left)
            is_new = other not in self.base.classes.own_attributes(old_class) and other not in renames.values()
            if is_new and (is_gone or one in pair.base.names):
                renames.setdefault(one, other)

    def _is_alias_node(self, beside: Unit, node: ast.AST) -> bool:
        unit = beside.module.unit_at(node)
        return unit is not None and alias_of(self.target, unit) is not None

    def _learn_aliases(self) -> Iterator[Unit]:
        """`old = new`, where `old` stood before it was renamed or moved."""
        paired = set(self.partner.values())
        for unit in self.target.units():
            original = (
                self.backward.get(alias_of(self.target, unit) or Binding("unbound")) if unit not in paired else None
            )
            for old in self.base.program.units(original) if original else ():
                is_in_place = self.same_holder(old, unit) and self.file_moves.same_module(old.path, unit.path)
                if old.name == unit.name and is_in_place:
                    self.stand_ins[definition(unit)] = definition(old)
                    yield unit

    @cached_property
    def renamed_words(self) -> set[str]:
        """The old and the new spellings of all that was renamed."""
        spellings = [(old.short_name, new.short_name) for old, new in self.forward.items()]
        spellings += [*self.respelled, *(each for renames in self.parameters.values() for each in renames.items())]
        return {word for old, new in spellings if old != new for word in (old, new)}

    def same_holder(self, old: Unit, new: Unit) -> bool:
        """Whether the base's `old` and the target's `new` are members of one class, or both of none."""
        if old.parent and new.parent:
            return self.partner.get(old.parent) is new.parent
        return old.parent is new.parent


def _spellings(old: Unit, new: Unit) -> Iterable[tuple[str, str]]:
    """Return each name that a unit binds, beside the one that its counterpart binds in its place."""
    if old.names == new.names:
        return [(name, name) for name in old.names]
    is_parallel = len(old.names) == len(new.names) and set(old.names) != set(new.names)
    if is_parallel and old.kind == "statement" and any(isinstance(node, Definition) for node in ast.walk(old.node)):
        is_parallel = False  # The rules would not see a definition under `if` change its name.
    if is_parallel:
        return zip(old.names, new.names, strict=True)
    return [(name, name) for name in old.names if name in new.names]


def _is_parameter(scope: Scope, name: str) -> bool:
    return any(isinstance(binder, ast.arg) for binder in scope.binders[name])
