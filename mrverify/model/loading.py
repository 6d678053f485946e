"""The import graph, and the one trace of what importing a module runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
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


_Plan = list[tuple[Unit | Import, Sequence[str], str]]


class Loading:
    def __init__(self, program: Program, libraries: Libraries) -> None:
        self.program, self._libraries = program, libraries
        self.lazy = LazyImports(program)
        self._direct: dict[str, list[str]] = {}
        self._closure: dict[str, set[str]] = {}
        self._plans: dict[tuple[str, bool], _Plan] = {}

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
            loaded = [each for _, paths, _ in self._plan(path, False) for each in paths]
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
        later = self._steps(self.program.module(entries[-1]), then) if then else []
        started: set[str] = set()
        stack: list[Iterator[Event]] = [
            self._run(Event(entries[-1], "start", None), later, True, started, ends=False),
            (Event(path, "start", None) for path in first if path not in started),
        ]
        while stack:
            for event in stack[-1]:
                if event.step != "start":
                    yield event
                elif is_entered(path := event.path):
                    started.add(path)
                    yield event
                    is_detailed = in_detail(path)
                    stack.append(self._run(event, self._plan(path, is_detailed), is_detailed, started))
                    break
            else:
                stack.pop()

    def _run(self, start: Event, plan: _Plan, in_detail: bool, started: set[str], ends: bool = True) -> Iterator[Event]:
        """Yield a module's own events, and the start of each module that it is the first to import."""
        path, _, route, _ = start
        for step, loaded, library in plan:
            for each in loaded:
                if each not in started and isinstance(step, Import):
                    yield Event(each, "start", Route(path, step, route))
            if in_detail or library:
                yield Event(path, step, route, library)
        if ends:
            yield Event(path, "end", route)

    def _plan(self, path: str, in_detail: bool) -> _Plan:
        if (path, in_detail) not in self._plans:
            module = self.program.module(path) if in_detail else self.program.outline(path)
            plan = self._steps(module, [step for step in module.steps if in_detail or isinstance(step, Import)])
            seen = set[str]()  # An import does nothing about a file that an earlier one has loaded.
            for index, (step, loaded, library) in enumerate(plan):
                plan[index] = step, [each for each in loaded if each not in seen], library
                seen.update(loaded)
            self._plans[path, in_detail] = plan if in_detail else [each for each in plan if each[1] or each[2]]
        return self._plans[path, in_detail]

    def _steps(self, module: Module, steps: Iterable[Unit | Import]) -> _Plan:
        return [
            (
                step,
                [path for each in self.lazy.forced_by(module, step) for path in self.program.loads(*each)],
                self.library(module, step),
            )
            if isinstance(step, Import)
            else (step, (), "")
            for step in steps
        ]
