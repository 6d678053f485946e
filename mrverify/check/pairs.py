"""A proposal that a base unit and a target unit are the same code."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mrverify.model.module import Unit
from mrverify.model.tokens import Item, Replacements
from mrverify.model.tree import Variable

_NONE: Mapping[Any, Any] = {}  # Most pairs share this.


@dataclass(eq=False)
class Conversion:
    """How a function takes what a method had from `self`."""

    method: Unit
    function: Unit
    keeps_self: bool  # as its first parameter
    attributes: dict[str, str]  # parameter to attribute


@dataclass(eq=False, slots=True)
class Pair:
    base: Unit
    target: Unit
    # A delegate keeps the header of a function whose body, or whole, went elsewhere.
    part: Literal["whole", "header", "body"] = "whole"
    conversion: Conversion | None = None
    passed: Mapping[str, str] = field(default_factory=lambda: _NONE)  # for a body: old parameter to new
    # One of its units is in another pair too, as copies of a member became one, or one became several.
    is_shared: bool = False
    # A step answers for the nodes of either side that are rewritten here, and for the variables that it matched.
    rewrites: dict[ast.AST, Sequence[Item]] = field(default_factory=dict)
    variables: Mapping[Variable, Variable] = field(default_factory=lambda: _NONE)
    # These stand in for nodes of the base and of the target, so that the two sides have one form.
    replacements: tuple[Replacements, Replacements] = ({}, {})

    @property
    def changes_file(self) -> bool:
        return self.base.path != self.target.path

    @property
    def changes_name(self) -> bool:
        return self.base.name != self.target.name
