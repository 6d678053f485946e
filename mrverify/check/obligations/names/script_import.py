"""An import now works only if its file is run, or its module found, in a certain way."""

from __future__ import annotations

from collections.abc import Iterator
from posixpath import dirname

from mrverify.check.compare.copies import is_copyable
from mrverify.check.match.files import stem
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.model.bindings import Reference
from mrverify.model.imports import Import
from mrverify.model.module import Module


def find(context: Context) -> Iterator[Finding]:
    yield from _siblings(context)
    for _, old, new in context.references.changed:
        if (
            old.via
            and new.via
            and {_has_usual_name(context.base, old), _has_usual_name(context.target, new)} == {True, False}
        ):
            message = f"`{new.via}` starts from another root than `{old.via}`, and so may give another module"
            yield Finding("suspect", At(new.path, new.via.line), message, "import it from the same root")
    yield from _new_climbers(context)
    for module in filter(_is_script, context.target.modules.values()):
        if origin := context.base.modules.get(context.file_moves.origin(module.path)):
            yield from _script(context, origin, module)


def _has_usual_name(side: Side, reference: Reference) -> bool | None:
    """Whether an absolute import names a module of the repository from its root."""
    origin = side.program.origin(reference.module, reference.via) if reference.via and not reference.via.level else None
    if not origin or origin.kind != "module" or not reference.via:
        return None
    return side.layout.name(origin.path) == reference.via.module


def _new_climbers(context: Context) -> Iterator[Finding]:
    for module in context.target.modules.values():
        sources = (context.base.modules[path] for path in context.file_moves.sources[module.path])
        if climbers := _climbers(context.target, module):
            known = {each.name for source in sources for each in _climbers(context.base, source)}
            for record in (each for each in climbers if each.name not in known):
                message = f"`{record}` climbs out of its source root, where Python finds no package"
                yield Finding("suspect", At(module.path, record.line), message, "make the import absolute")


def _climbers(side: Side, module: Module) -> list[Import]:
    """Return the relative imports that lead somewhere in the repository, but only by leaving their source root."""
    packages = side.layout.name(module.path).count(".") + module.path.endswith("/__init__.py")
    records = (each for each in module.imports.values() if each.level > packages)
    return [each for each in records if not side.program.imported(module, each).binding.is_broken]


def _is_script(module: Module) -> bool:
    return module.has_main_guard and not module.path.endswith("__main__.py")


def _script(context: Context, old: Module, new: Module) -> Iterator[Finding]:
    relative = [record for record in new.imports.values() if record.level]
    if relative and not any(record.level for record in old.imports.values()):
        message = "a file that is run by its path cannot import relatively"
        yield Finding("suspect", At(new.path, relative[0].line), message, "make the import absolute")
    others = set(context.file_moves.successors[old.path])
    if any(
        each.changes_file and each.target.module is new and each.target.kind == "variable" for each in context.moved
    ):
        others |= context.target.modules.keys()
    for path in sorted(others - {new.path}):
        other = context.target.modules[path]
        for record in (each for each in other.imports.values() if each.timing != "typing"):
            if new.path in context.target.program.loads(other, record) and context.target.loading.loads(new.path, path):
                message = f"when {new.path} runs as a script, this imports a second copy of it"
                yield Finding("suspect", At(path, record.line), message, "move what both need out of the script")


def _siblings(context: Context) -> Iterator[Finding]:
    """Python puts a script's own folder on the import path, and no other."""
    seen = set()
    for pair, old, new in context.references.changed:
        if not old.via or not new.via or old.via.level or new.via.level or dirname(old.path) == dirname(new.path):
            continue
        top = new.via.module.partition(".")[0]
        was, now = context.base.layout.find(top, old.path), context.target.layout.find(top, new.path)
        if not was and now and "." not in old.via.module + new.via.module:  # The module was renamed as well.
            was = context.base.layout.find(old.via.module, old.path)
        if was and now and dirname(stem(was)) == dirname(old.path) and dirname(stem(now)) != dirname(new.path):
            is_script = any(unit.kind == "statement" and not is_copyable(unit) for unit in new.module.units)
            if (is_script or dirname(stem(now)) not in context.target.layout.roots) and (new.path, top) not in seen:
                seen.add((new.path, top))
                message = f"a script finds {top} because it lies in the same folder, as it did for {pair.base.path}"
                yield Finding("suspect", At(new.path, new.via.line), message, "check how this file is run")
