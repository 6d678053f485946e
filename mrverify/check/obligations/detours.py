"""A file may get a module from another one that imports it, so that none of its own imports names the module."""

from __future__ import annotations

import re
from collections.abc import Iterable, Set

from mrverify.check.change import Change
from mrverify.check.match.files import stem
from mrverify.model.bindings import Binding
from mrverify.model.grouped import lists_by_key
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.passages import whole_words
from mrverify.model.program import Program

# This reads the start of a dotted path from right to left.
_BACKWARDS = re.compile(rb"(?:\.[\s\\]*[\w\x80-\xff]+)*")
_LONGEST_PATH = 1000


class Detours:
    def __init__(self, change: Change, stems: Set[str], data: bytes, words: Set[str]) -> None:
        """`words` are the names of those modules among `stems` that the text of a file may mention."""
        self._programs, self._stems, self._words = (change.base.program, change.target.program), stems, words
        places = ((word, at) for word in words for at in whole_words(data, word.encode(errors="replace")))
        paths = {(*_before(data, at), word) for word, at in places}
        self._paths = lists_by_key((path[0], path) for path in sorted(paths))

    def start_at(self, module: Module, record: Import) -> bool:
        """Return whether an import of the file gives one of the modules, or something through which it reaches one."""
        if not record.name:
            paths = [path for each in self._paths.values() for path in each]
        else:
            paths = [path[1:] for path in self._paths.get(record.name, ())] + [()] * (record.attribute in self._words)
        for program in self._programs if paths else ():
            start = program.imported(module, record).binding if record.name else program.origin(module, record)
            if any(self._is_on(program, start, path) for path in paths):
                return True
        return False

    def _is_on(self, program: Program, start: Binding, attributes: Iterable[str]) -> bool:
        paths = set(program.modules_among(start))
        for name in attributes:
            found = (program.attribute(Binding("module", path), name).binding for path in paths)
            paths = {path for each in found for path in program.modules_among(each)}
        return not self._stems.isdisjoint(map(stem, paths))


def _before(data: bytes, at: int) -> list[str]:
    """Return the names of a dotted path that come before a place in it."""
    match = _BACKWARDS.match(data[max(at - _LONGEST_PATH, 0) : at][::-1])
    return re.split(r"[\s\\]*\.", match[0][::-1].decode(errors="replace"))[:-1] if match else []
