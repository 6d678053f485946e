"""What running some code reads and changes."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from mrverify.model.module import Module
from mrverify.model.syntax import line_of

Slot = tuple[str, str]  # This is the path of a module, or the dotted name of a library's, and a name in it.
SEARCH_PATH = "the import path"  # This owner stands for all that decides where an import finds its module.
LOGGERS = "the loggers that exist"
SET_UP = "what libraries read as they load"  # This owner stands for environment variables, `sys` and the like.
_LONGEST_QUOTE = 70


class Site(NamedTuple):
    module: Module
    node: ast.AST

    def __str__(self) -> str:
        """Quote the line, so that a reader need not open the file."""
        number = line_of(self.node)
        text = self.module.source.line(number).strip()
        shown = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
        return f"`{shown}` ({self.module.path}:{number})"


@dataclass
class Effect:
    reads: set[str] = field(default_factory=set)  # These are owners, as `ownership` names them.
    copies: set[Slot] = field(default_factory=set)  # Only an assignment to the name can change what these give.
    writes: dict[str, Site] = field(default_factory=dict)  # Each owner has the first place that changes its state.
    unknown: Site | None = None  # This is the first thing that is not on the allow-list, and so may do anything.
    # This is false while all that is unknown is another library's call, made for its result.
    may_set_up: bool = False

    def give_up(self, site: Site, may_set_up: bool = True) -> None:
        """Record something that is not on the allow-list."""
        self.unknown = self.unknown or site
        self.may_set_up |= may_set_up

    def add(self, other: Effect) -> None:
        self.reads |= other.reads
        self.copies |= other.copies
        self.writes = other.writes | self.writes
        self.unknown = self.unknown or other.unknown
        self.may_set_up |= other.may_set_up

    def follow_with(self, other: Effect) -> None:
        """Add what runs next, and keep the writes in their order."""
        writes = self.writes | {owner: site for owner, site in other.writes.items() if owner not in self.writes}
        self.add(other)
        self.writes = writes

    @property
    def acts(self) -> bool:
        return bool(self.unknown or self.writes)

    def escape(self, path: str) -> Site | None:
        """Return where this changes, or may change, something that the module at a path does not own."""
        return next((site for owner, site in self.writes.items() if owner != path), self.unknown)
