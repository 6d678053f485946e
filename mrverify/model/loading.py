"""The import graph, and the one trace of what importing a module runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from mrverify.model.imports import Import
from mrverify.model.lazy_imports import LazyImports
from mrverify.model.libraries import Libraries
from mrverify.model.module import Module, Unit
from mrverify.model.program import Program
from mrverify.model.stdlib import is_inert


class Route(NamedTuple):
    """The import that first loaded a module, and the route to the module that holds that import."""

    path: str
    record: Import
    before: Route | None

    def walk(self) -> Iterator[Route]:
        """Yield the imports from the last one back to that of the entry."""
        route: Route | None = self
        while route:
            yield route
            route = route.before


class Event(NamedTuple):
    """A module starts, runs a statement, or ends. An import counts once all that it loads has run."""

    path: str
    step: Unit | Import | Literal["start", "end"]
    route: Route | None  # This is None for the entry and the packages above it.
    library: str = ""  # This is set where the import loads a library.


# Each step comes with a file that it loads, or else with the library that it does. An import may have several rows.
_Plan = Sequence[tuple[Unit | Import | None, str, str]]
_new = tuple.__new__  # This is three times as fast as a NamedTuple's own constructor.


class Loading:
    def __init__(self, program: Program, libraries: Libraries) -> None:
        self.program, self._libraries = program, libraries
        self.lazy = LazyImports(program)
        self._direct: dict[str, list[str]] = {}
        self._closure: dict[str, set[str]] = {}
        self._plans: dict[tuple[str, bool], _Plan] = {}
        self._surely_loaded = cache(self._find_surely_loaded)

    def library(self, module: Module, record: Import) -> str:
        """Return the package outside the repository that an import loads, unless it is plain standard library."""
        origin = self.program.origin(module, record)
        if origin.kind != "external":
            return ""
        if self._libraries.acts_at_import(name := ".".join(filter(None, (origin.name, record.attribute)))):
            parts = name.split(".")
            prefixes = (".".join(parts[: end + 1]) for end in range(len(parts)))
            return next(filter(self._libraries.acts_at_import, prefixes))
        top = origin.name.partition(".")[0]
        return "" if is_inert(top) or top == "typing_extensions" else top

    def direct(self, path: str) -> list[str]:
        """Return the files that a module's own statements load at import, in order."""
        if path not in self._direct:
            loaded = [each for _, each, _ in self._plan(path, False) if each]
            self._direct[path] = list(dict.fromkeys([*self.program.packages_above(path), *loaded]))
        return self._direct[path]

    def reach(self, paths: Iterable[str]) -> set[str]:
        """Return these files, and all that importing them loads. Each level of the graph is read in one call to git."""
        seen = set(paths)
        level = list(seen)
        while level:
            self.program.snapshot.preload(path for path in level if path not in self._direct)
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
        """Return the libraries that these files themselves import, whatever happens."""
        steps = (each for path in paths for each in self._plan(path, False))
        return {library for step, _, library in steps if library and isinstance(step, Import) and step.timing == "top"}

    def required(self, path: str) -> set[str]:
        """Return the libraries without which a module cannot be imported."""
        seen, stack = {path}, [path]
        while stack:
            fresh = self._surely_loaded(stack.pop()) - seen
            seen |= fresh
            stack += fresh
        return self.libraries(seen)

    def loaded_by(self, module: Module) -> set[str]:
        """Return the files that a module imports itself, whatever happens."""
        records = (each for each in module.top_imports if each.timing == "top" and not each.is_lazy)
        return {path for each in records for path in self.program.loads(module, each)}

    def _find_surely_loaded(self, path: str) -> set[str]:
        return self.loaded_by(self.program.outline(path)).union(self.program.packages_above(path))

    def cycles(self, paths: Iterable[str]) -> list[set[str]]:
        """Return the groups of modules that import one another, among those that importing these files loads."""
        import rustworkx

        files = sorted(self.reach(paths))
        numbers = {path: number for number, path in enumerate(files)}
        graph: rustworkx.PyDiGraph[str, None] = rustworkx.PyDiGraph()
        graph.add_nodes_from(files)
        graph.add_edges_from_no_data([(numbers[path], numbers[each]) for path in files for each in self.direct(path)])
        groups = rustworkx.strongly_connected_components(graph)
        return sorted(({files[number] for number in group} for group in groups if len(group) > 1), key=min)

    def trace(
        self,
        entries: Sequence[str],
        in_detail: Callable[[str], bool],
        then: Sequence[Import] = (),
        is_entered: Callable[[str], bool] = bool,
    ) -> Iterator[Event]:
        """Yield what a new interpreter does to import the entries, and then some imports of the last one's functions.

        A module that is not taken in detail shows only its start, its end and the libraries that it imports.
        """
        first = [path for entry in entries for path in (*self.program.packages_above(entry), entry)]
        later = self._steps(self.program.module(entries[-1]), then, True) if then else []
        started: set[str] = set()
        stack: list[tuple[str, Route | None, Iterator[tuple[Unit | Import | None, str, str]]]]
        stack = [(entries[-1], None, iter([*((None, path, "") for path in first), *later]))]
        while stack:
            path, route, rows = stack[-1]
            for step, loaded, library in rows:
                if not loaded:
                    yield _new(Event, (path, step, route, library))
                elif loaded not in started and is_entered(loaded):
                    started.add(loaded)
                    inner = _new(Route, (path, step, route)) if step else None
                    yield _new(Event, (loaded, "start", inner, ""))
                    stack.append((loaded, inner, iter(self._plan(loaded, in_detail(loaded)))))
                    break
            else:
                stack.pop()
                if stack:
                    yield _new(Event, (path, "end", route, ""))

    def _plan(self, path: str, in_detail: bool) -> _Plan:
        if (path, in_detail) not in self._plans:
            module = self.program.module(path) if in_detail else self.program.outline(path)
            self._plans[path, in_detail] = self._steps(module, module.steps, in_detail)
        return self._plans[path, in_detail]

    def _steps(self, module: Module, steps: Iterable[Unit | Import], in_detail: bool) -> _Plan:
        plan: list[tuple[Unit | Import, str, str]] = []
        seen = set[str]()  # An import does nothing about a file that an earlier one has loaded.
        for step in steps:
            library = ""
            if isinstance(step, Import):
                library = self.library(module, step)
                for path in (path for each in self.lazy.forced_by(module, step) for path in self.program.loads(*each)):
                    if path not in seen:
                        seen.add(path)
                        plan.append((step, path, ""))
            if in_detail or library:
                plan.append((step, "", library))
        return plan
