"""Which modules are loaded when one is imported."""

from __future__ import annotations

from collections.abc import Iterable

from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.program import Program
from mrverify.model.stdlib import is_inert


class Loading:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._direct: dict[str, list[str]] = {}
        self._closure: dict[str, set[str]] = {}

    def library(self, module: Module, record: Import) -> str:
        """The package outside the repository that an import loads, unless it is an inert part of the standard one."""
        origin = self.program.origin(module, record)
        top = origin.name.partition(".")[0] if origin.kind == "external" else ""
        return "" if is_inert(top) or top == "typing_extensions" else top

    def direct(self, path: str) -> list[str]:
        """The files that a module's own statements load at import, in order."""
        if path not in self._direct:
            module = self.program.outline(path)
            records = (step for step in module.steps if isinstance(step, Import))
            loaded = [each for record in records for each in self.program.loads(module, record)]
            self._direct[path] = list(dict.fromkeys([*self.program.packages_above(path), *loaded]))
        return self._direct[path]

    def reach(self, paths: Iterable[str]) -> set[str]:
        """These files, and all that importing them loads."""
        seen = set(paths)
        level = list(seen)
        while level:
            self.program.snapshot.preload(level)
            level = list({each for path in level for each in self.direct(path)} - seen)
            seen.update(level)
        return seen

    def loads(self, importer: str, path: str) -> bool:
        if path == importer or path in self.direct(importer):
            return True
        if importer not in self._closure:
            self._closure[importer] = self.reach([importer])
        return path in self._closure[importer]

    def libraries(self, paths: Iterable[str]) -> set[str]:
        """Those that the files themselves import, whatever happens."""
        modules = map(self.program.outline, paths)
        return {self.library(m, record) for m in modules for record in m.top_imports if record.timing == "top"} - {""}
