"""A module that could be imported without an optional library now cannot."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from posixpath import dirname, join

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.traces import Entry, traces
from mrverify.memo import once
from mrverify.model.imports import Import
from mrverify.model.layout import is_test_code
from mrverify.model.loading import Event
from mrverify.model.module import Module
from mrverify.model.packaging import BUILD_FILES
from mrverify.model.packaging.distribution import ProjectFiles
from mrverify.model.packaging.extras import requirements


def optional_libraries(context: Context) -> Iterator[Finding]:
    """Report each library once, in the module that is nearest to its import."""
    found: dict[str, list[tuple[int, Finding]]] = {}
    for entry in traces(context).changed:
        if entry.old and context.file_moves.origin(entry.new) == entry.old and not is_test_code(entry.new):
            for event, why in _newly_required(context, entry):
                if not traces(context).is_edit(context.target, event):
                    imports = _imports_to(event)
                    line = next((record.line for path, record in imports if path == entry.new), 1)
                    message = f"importing this now needs {event.library}, which {why}"
                    mend = "import it in the functions that use it, or keep those in a module of their own"
                    finding = Finding("suspect", At(entry.new, line), message, mend)
                    found.setdefault(event.library, []).append((len(imports), finding))
    return (min(each, key=lambda one: one[0])[1] for each in found.values())


def _newly_required(context: Context, entry: Entry) -> list[tuple[Event, str]]:
    """A trace has only the first import of each library, which may be under a `try` where a later one is not."""
    events = (each for each in entry.after.values() if each.library and not _is_certain(entry.before.get(each.library)))
    optional = [(each, why) for each in events if (why := _why_optional(context, entry, each.library))]
    needed = context.target.loading.required(entry.new) if optional else set()
    if optional := [each for each in optional if each[0].library in needed]:
        needed -= context.base.loading.required(entry.old)
    return [each for each in optional if each[0].library in needed]


def _is_certain(event: Event | None) -> bool:
    return event is not None and all(record.timing == "top" for _, record in _imports_to(event))


def _imports_to(event: Event) -> list[tuple[str, Import]]:
    """Return the imports that lead to a library, each with its file, from the last one back."""
    own = [(event.path, event.step)] if isinstance(event.step, Import) else []
    return own + [(each.path, each.record) for each in (event.route.walk() if event.route else ())]


def _has_fallback(module: Module, record: Import) -> bool:
    handlers = (each for outer in module.scopes.ancestors(record.statement) for each in getattr(outer, "handlers", ()))
    return any(not isinstance(each.body[-1], ast.Raise) for each in handlers)


def _project_of(context: Context, path: str) -> str:
    while path and not any(join(path, name) in context.base.snapshot.entries for name in BUILD_FILES):
        path = dirname(path)
    return path


@once
def _requirements(context: Context, project: str) -> dict[str, str]:
    return requirements(ProjectFiles(context.target.snapshot, project))


def _why_optional(context: Context, entry: Entry, library: str) -> str:
    """Return what shows that a library may be absent, if anything does."""
    project = _project_of(context, entry.old)
    if (listing := _requirements(context, project).get(library.partition(".")[0].lower())) is not None:
        return listing and f"{join(project, listing)} lists only as an extra"
    imports = _imports_to(entry.before[library]) if library in entry.before else ()
    for path, record in (each for each in imports if each[1].timing == "conditional"):
        module = context.base.program.outline(path)  # The record may come from another reading of the file.
        if any(_has_fallback(module, each) for each in module.eager_imports if each.at == record.at):
            return f"{path} imported only if it was installed"
    return ""
