"""What a rule yields where its obligation does not hold."""

from __future__ import annotations

import re
from typing import NamedTuple, Protocol

from mrverify.results import Severity


class Located(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def line(self) -> int: ...


class At(NamedTuple):
    path: str
    line: int

    @classmethod
    def of(cls, path: str, match: re.Match[str], group: int = 0) -> At:
        """Return the line on which a match in a file's text starts."""
        return cls(path, match.string.count("\n", 0, match.start(group)) + 1)


class Finding(NamedTuple):
    """`breaks` says that the obligation fails, and `suspect` that it is unknown. A `note` leaves it holding."""

    severity: Severity
    at: Located
    message: str
    mend: str
