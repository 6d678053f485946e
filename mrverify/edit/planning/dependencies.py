"""The definitions of a module or class as a graph, with the ties that no split may cut."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from posixpath import basename

import libcst as cst

from mrverify.edit.analysis.annotations import evaluator
from mrverify.edit.analysis.effects import Effect
from mrverify.edit.analysis.loading import events
from mrverify.edit.analysis.mentions import mentions
from mrverify.edit.analysis.move_plan import serves_the_module
from mrverify.edit.analysis.resolver import ModuleValue, ValueResolver
from mrverify.edit.analysis.spelling import stem_of
from mrverify.edit.syntax.captures import mangled_within
from mrverify.edit.syntax.members import Member, members
from mrverify.edit.syntax.nodes import is_main_guard
from mrverify.edit.syntax.offsets import any_word, line_number, split_lines
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile, is_receiver

_OF_THE_MODULE = ("__file__", "__name__", "__package__", "__spec__", "globals")


@dataclass(eq=False)
class Definition:
    selector: str  # as a script names it
    names: list[str]
    line: int
    size: int = 0  # in lines
    needs: Counter[Definition] = field(default_factory=Counter)  # An import of these has to run.
    mentions: Counter[Definition] = field(default_factory=Counter)  # These are in annotations, or reached by `self`.
    stays: str = ""  # the reason why it cannot leave
    is_script: bool = False  # the `__main__` guard

    @property
    def label(self) -> str:
        return self.names[0] if self.names else self.selector.splitlines()[0][:50]


@dataclass(frozen=True)
class Tie:
    definitions: tuple[Definition, ...]
    reason: str


class Dependencies:
    def __init__(self, resolver: ValueResolver, source: SourceFile, scope: LexicalScope) -> None:
        self._resolver, self._source, self._scope = resolver, source, scope
        self.ties: list[Tie] = []
        self.fields: dict[str, list[Definition]] = {}  # the methods that use each attribute of the instance
        self._members = members(source, scope)
        self._tops = [member.top for member in self._members]
        self._named: dict[str, Definition] = {}
        self._of = {member: self._definition(member) for member in self._members if self._is_listed(member)}
        self.definitions = list(dict.fromkeys(self._of.values()))
        self._link_names()
        if scope.kind == "class":
            self._link_attributes()
        else:
            self._tie_effects()
            self._hold_patched()

    def _is_listed(self, member: Member) -> bool:
        if self._scope.kind == "class":
            return bool(member.names)
        return not serves_the_module(self._source, member) or isinstance(member.node, cst.FunctionDef)

    def _definition(self, member: Member) -> Definition:
        """Statements that bind the same name, such as overloads, are one definition."""
        text = self._source.text
        if is_main_guard(member.node):
            size = text.count("\n", member.top, member.end)
            return Definition("if __name__", [], line_number(text, member.start), size, is_script=True)
        found = next((self._named[name] for name in member.names if name in self._named), None)
        found = found or Definition(self._selector(member), [], line_number(text, member.start))
        found.names += [name for name in member.names if name not in found.names]
        found.size += text.count("\n", member.top, member.end)
        for name in member.names:
            self._named.setdefault(name, found)
        if any(name.startswith("__") and name.endswith("__") for name in member.names):
            found.stays = "Python looks for it here"
        elif self._scope.kind == "class" and not isinstance(member.node, cst.FunctionDef):
            found.stays = "it is no method"
        return found

    def _selector(self, member: Member) -> str:
        if member.names:
            return member.names[0]
        text, start = self._source.text, ""
        for line in split_lines(text[member.start : member.end]):
            start += line
            if sum(text.startswith(start.rstrip(), other.start) for other in self._members) == 1:
                break
        return start.rstrip()

    def _at(self, offset: int) -> Definition | None:
        index = bisect_right(self._tops, offset) - 1
        return self._of.get(self._members[index]) if index >= 0 and self._members[index].holds(offset) else None

    def _tie(self, offsets: Iterable[int], reason: str) -> None:
        found = tuple(dict.fromkeys(each for each in map(self._at, offsets) if each and not each.is_script))
        if len(found) > 1:
            self.ties.append(Tie(found, reason))

    def _link_names(self) -> None:
        source, scope = self._source, self._scope
        for use in source.uses_in((self._members[0].top, self._members[-1].end)) if self._members else ():
            if not (user := self._at(use.start)):
                continue
            used = self._named.get(use.name) if use.owner is scope else None
            if used and used is not user:
                is_soft = use.typing and not evaluator(self._resolver, source, use)
                (user.mentions if is_soft else user.needs)[used] += 1
                if scope.kind == "class":
                    self.ties.append(Tie((user, used), "the class body reads one to define the other"))
            elif use.name in (("super", "__class__") if scope.kind == "class" else _OF_THE_MODULE):
                user.stays = user.stays or f"it reads {use.name}"
        for name, bindings in scope.bindings.items():
            is_rebound = any(use.scope is not scope for use in bindings)
            uses = [use for use in source.named(name) if use.owner is scope] if is_rebound else bindings
            self._tie((use.start for use in uses), f"{name} is assigned more than once")

    def _link_attributes(self) -> None:
        source, scope = self._source, self._scope
        for access in source.accesses:
            use, user = source.uses.get(access.receiver), self._at(access.start)
            if user and use and is_receiver(use.owner, use.name) and use.owner.holder is scope:
                if access.name not in self._named:
                    self.fields.setdefault(access.name, []).append(user)
                elif self._named[access.name] is not user:
                    user.mentions[self._named[access.name]] += 1
            elif user and access.name in self._named and source.code(access.receiver) == "super()":
                self._named[access.name].stays = f"{user.label} reaches past it with super()"
        for at, word in mangled_within(source, source.span(scope.node)):
            if user := self._at(at):
                user.stays = f"{word} is mangled with the class's name"
        for definition in self.definitions:
            if any("abstract" in name for each in scope.definitions(definition.label) for name in each.decorators):
                definition.stays = "it is abstract"

    def _tie_effects(self) -> None:
        """Statements that do something at import keep their order only within one file."""
        starts = {line_number(self._source.text, self._source.span(m.node)[0]): m for m in self._of}
        effects = [starts.get(line) for line, event in events(self._source.text) if isinstance(event, Effect)]
        for pair in pairwise(member.start for member in effects if member):
            self._tie(pair, "they run at import, in this order")
        for member, definition in self._of.items():
            if definition.is_script:
                definition.stays = ""
            elif not member.names and definition.needs:
                self.ties.append(Tie((definition, *definition.needs), "a statement at import works on them"))

    def _hold_patched(self) -> None:
        """A patch replaces a name in one module, so the code that reads the name has to stay there."""
        resolver, source, module = self._resolver, self._source, ModuleValue(self._source.path)
        leaf = basename(stem_of(source.path))
        paths = (each for each in mentions(resolver, [leaf], rf"{any_word([leaf])}\.\w") if each.patches)
        patched = {step.name for each in paths for step in each.steps[-1:] if step.holder == module}
        pattern = rf"""{any_word([leaf])}(?:\s+as\b|,\s*["']|\.\w+\s*=[^=])"""
        for other in resolver.workspace.sources(resolver.workspace.grep([leaf], pattern)):
            patched |= {a.name for a in other.accesses if a.stores and resolver.evaluate(other, a.receiver) == module}
        for name in sorted(patched):
            uses = [use for use in source.named(name) if use.owner is source.module and not use.typing]
            for user in filter(None, (self._at(use.start) for use in uses if not use.binds)):
                user.stays = user.stays or f"other code patches the {name} that it reads" * (not user.is_script)
