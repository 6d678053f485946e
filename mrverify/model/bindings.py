"""What a name can stand for, and one use of a name."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import Access
from mrverify.model.scopes import Role

Kind = Literal[
    "definition",  # `name`, qualified, is bound by code in the file `path`
    "member",  # `name`, in a class that is no unit
    "module",  # the file or folder `path`
    "external",  # the dotted `name`, outside the repository; builtins are `builtins.len`
    "here",  # `__file__` and the like
    "opaque",  # `name`, which a `__getattr__` in `path` or a star import from outside may supply
    "missing",  # the dotted `name`, which the module `path` lacks
    "unbound",
    "several",  # any of `parts`, depending on what has run
]


class Binding(NamedTuple):
    kind: Kind
    path: str = ""
    name: str = ""
    parts: tuple[Binding, ...] = ()

    @property
    def short_name(self) -> str:
        if self.kind == "module":
            return self.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        return self.name.rpartition(".")[2]

    @property
    def is_broken(self) -> bool:
        return self.kind in ("missing", "unbound")

    def __str__(self) -> str:
        if self.kind == "several":
            return " or ".join(map(str, self.parts))
        if self.kind == "definition":
            return f"{self.name} of {self.path}"
        return "nothing" if self.is_broken else self.name or self.path


class Found(NamedTuple):
    """The outcome of looking a name up."""

    binding: Binding
    via: Import | None = None  # the import in the module at hand that supplied it
    typing_only: bool = False


def definition(unit: Unit, name: str = "") -> Binding:
    is_own = (not name or name == unit.name) and unit.name
    qualname = unit.qualname if is_own else f"{unit.parent.qualname}.{name}" if unit.parent else name
    return tuple.__new__(Binding, ("definition", unit.path, qualname, ()))


def member_of(holder: Unit | None, name: str) -> Binding:
    """A name in a class body. A class inside a function or an `if` is no unit, so there only its spelling is known."""
    return Binding("definition", holder.path, f"{holder.qualname}.{name}") if holder else Binding("member", "", name)


def one_of(bindings: list[Binding]) -> Binding:
    distinct = tuple(reversed(dict.fromkeys(reversed(bindings))))
    return distinct[0] if len(distinct) == 1 else Binding("several", "", distinct[-1].name, distinct)


@dataclass(eq=False, slots=True)
class Reference:
    """A use of a name that is not a local variable, with as many attributes as lead through modules."""

    module: Module
    node: ast.AST  # all of `a.b.c`
    spelling: str
    binding: Binding
    via: Import | None = None
    typing_only: bool = False
    role: Role = "code"
    eager: bool = False  # whether it stands outside every function
    # The namespace that is read or written when this runs, and the key in it. A from-import makes a copy.
    slot: tuple[str, str] = ("", "")
    access: Access | None = None  # where the last name is a string, as in `getattr(module, "name")`

    @property
    def path(self) -> str:
        return self.module.path

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)

    @property
    def slots(self) -> set[tuple[str, str]]:
        """With those on the way to it, as `os` and `os.environ` in `os.environ.get`."""
        if not (steps := self.spelling.count(".")):
            return {self.slot}
        found = {self.slot, (self.path, self.spelling.partition(".")[0])}
        owner = self.slot[0] if self.binding.kind == "external" and not self.slot[0].endswith(".py") else ""
        for _step in range(min(steps - 1, owner.count("."))):
            owner, _, name = owner.rpartition(".")
            found.add((owner, name))
        return found

    @property
    def is_write(self) -> bool:
        if self.access:
            return self.access.writes
        return isinstance(getattr(self.node, "ctx", None), ast.Store | ast.Del)
