"""How the parameters of a function in the base correspond to those of the same function in the target."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from inspect import Parameter

from mrverify.model.module import Unit
from mrverify.model.routines import POSITIONAL, SPREADS, Routine
from mrverify.model.syntax import is_constant

OLD, NEW = 0, 1  # These index the pairs of values that hold one for each side.


@dataclass(eq=False)
class Signature:
    """A parameter that only one side has is unread, always gets one constant, or stands for an attribute of `self`."""

    routines: tuple[Routine, Routine]
    kept: dict[str, str]  # This maps old names to new ones.
    constants: tuple[dict[str, ast.expr], dict[str, ast.expr]] = field(default_factory=lambda: ({}, {}))
    attributes: tuple[dict[str, str], dict[str, str]] = field(default_factory=lambda: ({}, {}))
    is_converted: bool = False  # It takes its receiver in another way, so calls reach it by another route.

    @property
    def old(self) -> Routine:
        return self.routines[OLD]

    @property
    def new(self) -> Routine:
        return self.routines[NEW]

    @property
    def units(self) -> tuple[Unit, Unit]:
        return self.old.module.by_node[self.old.node], self.new.module.by_node[self.new.node]

    def shared(self, side: int) -> list[str]:
        """Return one side's names of the parameters that both have, in the base's order."""
        return [self.kept[name] if side else name for name in self.old.signature.parameters if name in self.kept]

    def unread(self, side: int) -> list[str]:
        taken = {*self.shared(side), *self.constants[side], *self.attributes[side]}
        return [name for name in self.routines[side].signature.parameters if name not in taken]

    def counterparts(self) -> list[tuple[Parameter, Parameter]]:
        olds, news = (each.signature.parameters for each in self.routines)
        return [(olds[name], news[self.kept[name]]) for name in self.shared(OLD)]

    @property
    def is_changed(self) -> bool:
        """Whether more changed than the names of parameters, each to one that was free."""
        olds, news = (each.signature.parameters for each in self.routines)
        return (
            self.is_converted
            or self.shared(OLD) != list(olds)
            or self.shared(NEW) != list(news)
            or any(old.name != new.name and (old.name in news or new.name in olds) for old, new in self.counterparts())
            or any((old.kind, has_default(old)) != (new.kind, has_default(new)) for old, new in self.counterparts())
        )

    @property
    def keeps_keywords(self) -> bool:
        """Whether any keywords that a call may pass with `**` have the same meaning on both sides."""
        if self.is_converted or len(self.kept) < len(self.old.signature.parameters) or any(self.attributes):
            return False
        added = [each for each in self.new.signature.parameters.values() if each.name not in self.kept.values()]
        takes_any = any(old.kind == Parameter.VAR_KEYWORD for old, _ in self.counterparts())
        return (
            all(has_default(each) and not takes_any for each in added)
            and all(has_default(new) or not has_default(old) for old, new in self.counterparts())
            and all(_keyword(old) == _keyword(new) for old, new in self.counterparts())
        )

    @property
    def is_compatible(self) -> bool:
        """Whether every call that worked binds alike, so that callers which cannot be seen need not change."""
        olds, news = (
            [p.name for p in each.signature.parameters.values() if p.kind in POSITIONAL] for each in self.routines
        )
        takes_any = any(old.kind == Parameter.VAR_POSITIONAL for old, _ in self.counterparts())
        return self.keeps_keywords and [self.kept[name] for name in olds] == news[: None if takes_any else len(olds)]

    def default(self, name: str, side: int) -> ast.expr | None:
        """Return the default of a parameter that both sides have, from whichever of them gives one."""
        both = next(each for each in self.counterparts() if each[side].name == name)
        found: ast.expr | None = next(
            (each.default for each in (both[side], both[1 - side]) if has_default(each)), None
        )
        return found


def has_default(parameter: Parameter) -> bool:
    return parameter.default is not Parameter.empty


def _keyword(parameter: Parameter) -> str:
    return "" if parameter.kind in (Parameter.POSITIONAL_ONLY, *SPREADS) else parameter.name


def same_constant(one: ast.AST | None, other: ast.AST | None) -> bool:
    return one is not None and other is not None and is_constant(one) and ast.dump(one) == ast.dump(other)
