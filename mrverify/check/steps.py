"""The typed steps that comparing the two sides yields. `obligations/table.py` says what each kind must show."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from mrverify.check.pairs import Pair
from mrverify.model.classes import Class
from mrverify.model.module import Module, Unit
from mrverify.model.scopes import Scope


class Lines(NamedTuple):
    """Some lines of a file. An empty range stands for the file as a whole."""

    path: str
    numbers: range = range(0)

    @classmethod
    def of(cls, unit: Unit) -> Lines:
        return cls(unit.path, unit.lines)


@dataclass(frozen=True, eq=False)
class Step:
    """One thing that the change does. `summary` says it in a reviewer's words."""

    kind: ClassVar[str]
    is_listed: ClassVar[bool] = True  # Reports leave out the kinds that the residue or the totals already tell.

    name: str
    summary: str
    base: tuple[Lines, ...]
    target: tuple[Lines, ...]
    is_exact: bool  # This is false where the code of the step also differs in ways that are left to read.


@dataclass(frozen=True, eq=False)
class _OfPair(Step):
    pair: Pair


class Edit(Step):
    """A file holds code that is new, gone or different. That is residue, but it must not strand other code."""

    kind = "edit"
    is_listed = False


class Reformat(Step):
    """The bytes of a Python file changed, which every changed Python file has to answer for."""

    kind = "reformat"
    is_listed = False


class Respell(Step):
    """A file spells some names or paths in another way, and they stand for the same things."""

    kind = "respell"
    is_listed = False


@dataclass(frozen=True, eq=False)
class MoveFile(Step):
    kind = "move"

    old_path: str
    new_path: str


class MoveUnit(_OfPair):
    """A definition or statement went to another file or class."""

    kind = "move"


class Reorder(_OfPair):
    """A definition or statement has another position in its file or class."""

    kind = "reorder"


class RenameDefinition(_OfPair):
    """A name that a module or a class body binds is spelled in another way."""

    kind = "rename"


@dataclass(frozen=True, eq=False)
class RenameAttribute(Step):
    """An attribute that only methods assign is spelled in another way."""

    kind = "rename"

    holder: Class
    old: str
    new: str


@dataclass(frozen=True, eq=False)
class RenameVariable(Step):
    """A parameter or a local variable is spelled in another way."""

    kind = "rename"

    pair: Pair
    old: tuple[Scope, str]
    new: tuple[Scope, str]


@dataclass(frozen=True, eq=False)
class Reimport(Step):
    """A module imports or exports other names, or does so in another way, order or place."""

    kind = "import"

    old: Module | None
    new: Module | None


@dataclass(frozen=True, eq=False)
class Copy(Step):
    """A module gained or lost its own copy of a logger, a type variable or an optional import."""

    kind = "copy"

    unit: Unit
    twin: Unit


@dataclass(frozen=True, eq=False)
class Alias(Step):
    """An old name was kept as a second name of what it stood for."""

    kind = "alias"

    unit: Unit


class Forward(_OfPair):
    """The body of a function went to a new function, and the old one calls that."""

    kind = "extract"


class Convert(_OfPair):
    """A method, a static method or a function became another of these, or a member of another class."""

    kind = "convert"


class PullUp(_OfPair):
    """A member went to an ancestor of its class."""

    kind = "pull-up"


class PushDown(_OfPair):
    """A member went to a descendant of its class."""

    kind = "push-down"


@dataclass(frozen=True, eq=False)
class Rebase(Step):
    """A class has other bases, or a base class or a declaration in one came or went, as members moved."""

    kind = "inherit"

    unit: Unit


class Extract(Step):
    """Some code became a function, a variable or a constant, which is used in its place."""

    kind = "extract"


class Inline(Step):
    """The code of a function, a variable or a constant took the place of its uses."""

    kind = "inline"


class Restructure(Step):
    """A function does the same things in the same order, with other statements."""

    kind = "control-flow"


class ChangeSignature(Step):
    """A function takes its arguments in another way, or calls of it pass them in another way."""

    kind = "signature"


class Retype(Step):
    """A file differs in what only a type checker reads."""

    kind = "typing"


class Deprecate(Step):
    """A module's `__getattr__` serves a name that it had, with a warning."""

    kind = "deprecate"
