"""Look a library's name up in the table of facts, to which a project's settings can add."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from mrverify.model.library_table import ROWS, Fact

Facts = frozenset[Fact]
_NO_FACTS: Facts = frozenset()  # Each call would make a new one, and most names have none.
_KNOWN = {name: frozenset(facts) for facts, names in ROWS for name in names.split()}
# These hold the same things under the same names as the library that they stand in for.
_STAND_INS = {"typing_extensions": "typing", "attrs": "attr", "mock": "unittest.mock", "_pytest": "pytest"}
_STAND_INS |= {"posixpath": "os.path", "ntpath": "os.path", "importlib_metadata": "importlib.metadata"}


class Libraries:
    def __init__(
        self, inert: Iterable[str] = (), transparent: Iterable[str] = (), acts_at_import: Iterable[str] = ()
    ) -> None:
        self._own: dict[str, Facts] = {}
        self.facts, self.acts_at_import = cache(self._facts), cache(self._acts_at_import)
        listed: dict[Fact, Iterable[str]] = {"inert": inert, "decorates": transparent, "acts": acts_at_import}
        for fact, names in listed.items():
            for name in names:
                self._own[name] = self._own.get(name, frozenset()) | {fact}

    def _facts(self, name: str) -> Facts:
        """Return what is known of a dotted name. The project's rows win, and then the row that names it best."""
        top, dot, rest = name.partition(".")
        if (own := _row(self._own, name)) is not None:
            return own
        return _row(_KNOWN, _STAND_INS.get(top, top) + dot + rest) or _NO_FACTS

    def has_own_row(self, name: str) -> bool:
        return name in _KNOWN or name in self._own

    def declared(self, name: str) -> Facts:
        """Return what the project's settings say of a dotted name, which may be one of its own."""
        return _row(self._own, name) or frozenset()

    def method_facts(self, name: str, is_decorator: bool = False) -> Facts:
        """Return what is known of the methods of this name on the objects of libraries."""
        return _KNOWN.get(f"@{name}" if is_decorator else f"*.{name}", frozenset())

    def _acts_at_import(self, name: str) -> bool:
        """Return whether importing this module, and so each package above it, is listed as doing something."""
        parts = name.split(".")
        return any("acts" in self.facts(".".join(parts[: end + 1])) for end in range(len(parts)))


def vendored_as(path: str) -> str:
    """Return the library module of which a file is a copy, if it lies in a folder that is named for such copies."""
    _, *inner = re.split(r"(?:^|/)_vendor(?:ed)?/", path.removesuffix(".py"), maxsplit=1)
    return "".join(inner).removesuffix("/__init__").replace("/", ".")


def _row(table: dict[str, Facts], name: str) -> Facts | None:
    if name in table:
        return table[name]
    while name := name.rpartition(".")[0]:
        if f"{name}.*" in table:
            return table[f"{name}.*"]
    return None
