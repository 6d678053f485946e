"""Code that was in the built package is no longer in it, or the package no longer builds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join

from mrverify.check.compare.wheels import Flow, Project, Wheels
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.shipped.images import left_out_of_images
from mrverify.check.steps import Reimport
from mrverify.memo import once
from mrverify.model.failure import is_caught
from mrverify.model.layout import is_test_code
from mrverify.model.packaging import BUILD_FILES
from mrverify.results import Severity

_MOST_ASKED = 5  # Each file costs a search, and the answer only raises a finding's severity.


def find(context: Context) -> Iterator[Finding]:
    paths = {*context.base.paths, *context.target.paths}
    is_rearranged = set(context.base.paths) != set(context.target.paths) or context.change.relocated
    is_reselected = any(basename(path) in (*BUILD_FILES, "MANIFEST.in", ".gitignore") for path in paths)
    if not is_rearranged and not is_reselected and not _new_loads(context):
        return
    yield from left_out_of_images(context, _new_loads(context))
    wheels = context.change.wheels
    for project in wheels.projects:
        if project.old.unknown or project.new.unknown:
            yield from _not_shown(context, wheels, project)
        elif failures := list(_failures(context, project)):
            yield from failures
        else:
            yield from _left_out(context, wheels, project)


def _setting(context: Context, project: Project, word: str = "") -> At:
    """Return the line of the build file that has a word, or else the one that selects what is shipped."""
    lines = context.search.text(project.config).split("\n") if project.config in context.target.snapshot.entries else []
    patterns = [rf"(?<![\w.]){re.escape(word)}(?![\w.])"] * bool(word) + [rf"\b{project.new.setting}\b(\s*=|\.find)"]
    found = (number for pattern in patterns for number, line in enumerate(lines, 1) if re.search(pattern, line))
    return At(project.config, next(found, 1))


def _failures(context: Context, project: Project) -> Iterator[Finding]:
    if project.new.failure:
        message = f"the package no longer builds: {project.new.failure}"
        yield Finding("breaks", _setting(context, project), message, f"list what to ship in {project.config}")
    for entry in sorted(project.new.absent.keys() - project.old.absent.keys()):
        if project.new.absent[entry]:
            message = f"the package no longer builds: {project.config} asks for {entry}, which is not there"
            yield Finding(
                "breaks", _setting(context, project, entry), message, "name it where it now is; `mrverify fix` does"
            )


@once
def _new_loads(context: Context) -> list[tuple[str, str]]:
    """Return each changed module with each file that it imports, and that its code did not import before."""
    found: list[tuple[str, str]] = []
    base, target = context.base.program, context.target.program
    for module in filter(None, (step.new for step in context.steps_of(Reimport))):
        sources = [context.base.modules[path] for path in context.file_moves.sources.get(module.path, ())]
        known = {path for old in sources for record in old.imports.values() for path in base.loads(old, record)}
        records = (record for record in module.imports.values() if record.timing != "typing")
        found += [
            (module.path, path) for record in records for path in target.loads(module, record) if path not in known
        ]
    return found


def _is_needed(context: Context, project: Project, path: str) -> bool:
    """Return whether a shipped module fails without a file."""
    return path.endswith(".py") and any(
        record.timing in ("top", "lazy")
        and path in context.target.program.loads(module, record)
        and (record.timing == "top" or not is_caught(module, record.statement))
        for module in context.search.importers(path)
        if context.change.wheels.after.place(project.new_folder, module.path) and not is_test_code(module.path)
        for record in module.imports.values()
    )


def _left_out(context: Context, wheels: Wheels, project: Project) -> Iterator[Finding]:
    flows = list(wheels.flows(project))
    lost = {flow.new_path for flow in flows if flow.old_place and not flow.new_place}
    never_shipped = {flow.new_path for flow in flows if not flow.old_place and flow.new_path != flow.old_path} - lost
    for importer, path in _new_loads(context):
        is_shipped = wheels.after.place(project.new_folder, importer) and not is_test_code(importer)
        is_elsewhere = any(wheels.after.place(folder, path) for folder, _ in wheels.after.above(path))
        if (
            is_shipped
            and not is_elsewhere
            and path not in never_shipped
            and path.startswith(join(project.new_folder, ""))
        ):
            lost.add(path)
    sources = {flow.new_path: flow.old_path for flow in flows if flow.old_place}
    groups: dict[str, list[str]] = {}
    shipped = wheels.shipped_folders(project) if lost else set()
    for path in sorted(lost):
        groups.setdefault(_outermost_lost(shipped, project, path), []).append(path)
    at = _setting(context, project)
    for what, paths in groups.items():
        is_tests = all(is_test_code(sources.get(path, path)) for path in paths)
        is_needed = any(_is_needed(context, project, path) for path in paths[:_MOST_ASKED])
        severity: Severity = "breaks" if is_needed else "note" if is_tests else "suspect"
        message = f"the package that {project.config} builds lacks {what}" + (
            ", which its other modules import" if severity == "breaks" else ", whose content it held before"
        )
        for place in (at, At(paths[0], 1)):
            yield Finding(severity, place, message, _mend(context, project, paths[0]))
    for flow in [flow for flow in flows if wheels.is_misplaced(flow)][:1]:
        message = f"the built package has {flow.new_path} as {flow.new_place}, where imports do not look"
        yield Finding("suspect", at, message, "tell the build which folder the packages are in")


def _outermost_lost(shipped: set[str], project: Project, path: str) -> str:
    """Return the largest folder round a file of which the wheel has no module, or else the file itself."""
    while dirname(path.rstrip("/")) not in shipped and dirname(path.rstrip("/")) not in ("", project.new_folder):
        path = dirname(path.rstrip("/")) + "/"
    return path


def _mend(context: Context, project: Project, path: str) -> str:
    layout, folder = context.target.layout, dirname(path)
    if not path.endswith(".py"):
        return f"add it to the package's data in {project.config}"
    if folder in layout.roots:
        return f"add {layout.name(path)} to the modules in {project.config}; `mrverify fix` does where they are listed"
    listing = f"add {layout.name(folder)} to `{project.new.setting}` in {project.config}"
    return (
        f"{listing}; `mrverify fix` does in a list"
        if layout.is_package(folder)
        else f"add {folder}/__init__.py, or {listing}"
    )


def _not_shown(context: Context, wheels: Wheels, project: Project) -> Iterator[Finding]:
    """Yield the new places of a package's code. Whatever selects files is taken to treat one folder's modules alike."""
    reason, folders = project.new.unknown or project.old.unknown, dict[str, None]()
    for flow in wheels.flows(project):
        is_packaged = context.base.program.packages_above(flow.old_path) or flow.old_path.endswith("/__init__.py")
        if flow.old_path.endswith(".py") and flow.old_path.startswith(join(project.old_folder, "")):
            if is_packaged and not is_test_code(flow.old_path) and not _is_selected_alike(context, flow):
                folders[dirname(flow.new_path) or flow.new_path] = None
    if folders:
        outermost = [folder for folder in sorted(folders) if dirname(folder) not in folders]
        message = f"the built package may lack {', '.join(outermost[:4])}: that cannot be shown, as {reason}"
        yield Finding(
            "suspect", _setting(context, project), message, "build a wheel, and see that it holds the moved code"
        )


def _is_selected_alike(context: Context, flow: Flow) -> bool:
    if flow.new_path in context.base.snapshot.entries:
        return True
    folder = dirname(flow.new_path)
    listing = join(folder, "meson.build")
    text = context.search.text(listing) if listing in context.target.snapshot.entries else ""
    if re.search(r"""\.py["']""", text):  # Meson lists each file.
        return bool(re.search(rf"""["']{re.escape(basename(flow.new_path))}["']""", text))
    return context.base.layout.is_package(folder) and not is_test_code(flow.new_path)
