"""The `lazy` imports of Python 3.15. Each loads its module when its name is first read, not where it stands."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from functools import cached_property

from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.program import Program
from mrverify.model.syntax import string
from mrverify.vcs.snapshot import Needle

_KEYWORD = Needle("lazy", r"[ \t]+(?:import\b|from\b|\\)")


def lazy_binders(module: Module, name: str) -> list[Import]:
    return [each for each in module.binders.get(name, ()) if isinstance(each, Import) and each.is_lazy]


def is_listed_as_lazy(module: Module, record: Import) -> bool:
    """Return whether `__lazy_modules__` may make an import lazy. On an older Python that list does nothing."""
    units = module.by_name.get("__lazy_modules__", ())
    if not units or record.timing not in ("top", "conditional"):
        return False
    listed = {string(node) for unit in units for node in ast.walk(unit.node)} - {None}
    return bool(record.level) or not listed or record.module in listed


class LazyImports:
    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _files(self) -> set[str]:
        found = self._program.snapshot.grep([_KEYWORD]) if sys.version_info >= (3, 15) else set()
        return set(filter(self._program.is_python, found))

    def forced_by(self, module: Module, record: Import) -> Iterator[tuple[Module, Import]]:
        """Yield an import, and then the lazy imports that it sets off by taking their names."""
        pending, seen = [(module, record)], {record}
        for module, record in pending:
            yield module, record
            if record.attribute and self._files and (path := self._program.origin(module, record).path) in self._files:
                source = self._program.module(path)
                names = sorted(source.binders) if record.attribute == "*" else [record.attribute]
                found = [each for name in names for each in lazy_binders(source, name) if each not in seen]
                seen.update(found)
                pending += [(source, each) for each in found]
