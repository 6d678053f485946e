"""The imports of source code that lies in a string, a document or a script of another language."""

from __future__ import annotations

import re
from collections.abc import Iterator

_FROM = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+(\(?)([\w \t,]*)(\)?)")
_PLAIN = re.compile(r"\bimport\s+([\w.]+)\s+as\s+(\w+)")
_CONTINUED = re.compile(r"[\s.>]*([\w \t,]*)(\)?)")


class QuotedImports:
    """Lines are read in order. Such code is often a template or a fragment, so it is not parsed."""

    def __init__(self) -> None:
        self._meanings: dict[str, str] = {}
        self._open = ""  # The list of names that is taken from this module goes on in the next line.

    def read(self, line: str) -> list[str]:
        """Return the dotted path of each name that a line imports with `from`."""
        found: list[str] = []
        if self._open and (match := _CONTINUED.match(line)):
            found += self._bind(self._open, match[1])
            self._open *= not match[2] and not line[match.end() :].partition("#")[0].strip()
        if "import" in line:
            plain = _PLAIN.findall(_FROM.sub("", line)) if "as" in line else ()
            self._meanings.update((alias, module) for module, alias in plain)
            for module, opens, names, closes in _FROM.findall(line):
                found += self._bind(module, names)
                self._open = module if opens and not closes else ""
        return found

    def _bind(self, module: str, names: str) -> Iterator[str]:
        for words in filter(None, map(str.split, names.split(","))):
            path = f"{module}.{words[0]}" if module.strip(".") else module + words[0]
            self._meanings[words[2] if words[1:2] == ["as"] and words[2:] else words[0]] = path
            yield path

    def in_full(self, word: str) -> str:
        """Return a dotted word with its start replaced by what that was imported as, or nothing if it was not."""
        start, dot, rest = word.partition(".")
        return f"{self._meanings[start]}.{rest}" if dot and start in self._meanings else ""
