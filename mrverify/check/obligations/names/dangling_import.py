"""An import, or an attribute of a module, no longer resolves."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator

from mrverify.check.match.files import stem
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.bindings import Binding, Reference
from mrverify.model.failure import is_caught
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.stdlib import ABSENT, is_inert, resolve
from mrverify.model.summary import Use

_BUILT_FROM = (".pyx", ".c", ".cc", ".cpp", ".rs", ".pyi", ".py.in", ".so", ".pyd")
_MAKES_MODULES = re.compile(
    rb"sys\.modules(\[.*\] *=[^=]|\.setdefault|\.update)|sys\.meta_path|\b__path__( *\+?=[^=]|\.(append|insert|extend))"
)


def find(context: Context) -> Iterator[Finding]:
    for module in context.modules:
        for record in context.dependents.get(module) or module.imports.values():
            yield from _import(context, module, record)
    yield from _on_another_path(context)
    for module in context.target.modules.values():
        yield from _not_in_stdlib(context, module)
    for old, new in context.references.rebound:
        if new.binding.kind == "missing" and not _import_is_broken(context, new):
            must_exist = new.access.must_exist if new.access else not new.is_write
            is_certain = must_exist and new.role != "deferred" and not is_caught(new.module, new.node)
            yield Finding(
                "breaks" if is_certain else "suspect",
                new,
                _lacks(context, new.binding),
                context.references.mend_import(old.binding),
            )


def _import_is_broken(context: Context, reference: Reference) -> bool:
    """Then that import is the finding, and not each use of it."""
    return bool(
        reference.via and reference.via.name and _outcome(context.target, reference.module, reference.via).is_broken
    )


def _outcome(side: Side, module: Module, record: Import) -> Binding:
    origin = side.program.origin(module, record)
    if record.attribute in ("", "*") or origin.is_broken:
        return origin
    found = side.program.attribute(origin, record.attribute)
    if found.via and found.binding.is_broken and found.via.name:
        return Binding("opaque")  # the import that passes it on is the one to mend
    if found.typing_only and record.timing != "typing":
        return Binding("missing", origin.path, record.attribute)
    return found.binding


def _import(context: Context, module: Module, record: Import) -> Iterator[Finding]:
    now = _outcome(context.target, module, record)
    if now.kind == "opaque" and now.path in context.target.modules and not module.scopes.names(record.name):
        yield from _left_to_run_time(context, module, record, now)
    if not now.is_broken and now.kind != "external":
        return
    if now.kind == "external" and not record.level and record.module.partition(".")[0] not in context.base.layout.words:
        return  # No module of the base has this name, whether with dots or without.
    paths = (
        [module.path] if context.change.is_untouched(module.path) else sorted(context.file_moves.sources[module.path])
    )
    sources = [context.base.program.module(path) for path in paths]
    before: Iterable[Binding] = (_outcome(context.base, source, record) for source in [*sources, module])
    if now.kind == "external" and (relative := _with_dots(context, sources, record)):
        message = (
            f"this was {'.' * relative[1].level}{record.module}, and without its dots it looks outside the package"
        )
        before, is_certain = [_outcome(context.base, *relative)], not _may_be_a_library(context, record)
    elif now.kind == "external":
        was_ours = context.base.program.origin(sources[0] if sources else module, record)
        if was_ours.kind != "module" or context.target.program.origin(module, record).kind != "external":
            return
        message = f"the module {record.module} is no longer found from here"
        is_certain = context.file_moves.namesake(was_ours.path) is None and record.module not in sys.stdlib_module_names
    elif any(_was_broken(context, source, record) for source in sources):
        yield from _lost_extension(context, module, record, sources)
        return
    else:
        message = _lacks(context, now)
        # A module that never was there may be compiled or generated.
        before = list(before)
        is_certain = any(not each.is_broken for each in before) or not _may_be_built(now)
        is_certain = is_certain and not _may_be_supplied(context, context.target.program.origin(module, record))
    is_certain = is_certain and not re.fullmatch(
        r"_*version_*|\w+_pb2\w*", record.module.rpartition(".")[2]
    )  # generated
    was = next((each for each in before if not each.is_broken and each.kind != "external"), now)
    mend = context.references.mend_import(was) if was != now else "correct the import"
    is_certain = is_certain and record.timing in ("top", "lazy") and not is_caught(module, record.statement)
    yield Finding("breaks" if is_certain else "suspect", At(module.path, record.line), message, mend)


def _left_to_run_time(context: Context, module: Module, record: Import, now: Binding) -> Iterator[Finding]:
    """Yield an unused import of a name that was in plain sight, and that only a `__getattr__` or the like may give."""
    was, holder = _outcome(context.base, module, record), context.target.program.module(now.path)
    if was.kind not in ("definition", "module"):  # The import may have followed a rename, of the name or the module.
        sources = (context.base.modules[path] for path in sorted(context.file_moves.sources[module.path]))
        taken = (_outcome(context.base, source, each) for source in sources for each in source.imports.values())
        was = next(
            (each for each in taken if context.names.forward.get(each, now)[::2] == ("definition", now.name)), was
        )
    if was.kind in ("definition", "module") and not holder.source.mentions(now.name, Use.STRING):
        message = f"{_lacks(context, now)}, unless it makes that name at run time"
        yield Finding("suspect", At(module.path, record.line), message, context.references.mend_import(was))


@once
def _by_origin(context: Context, module: Module) -> dict[tuple[str, str], list[Import]]:
    found: dict[tuple[str, str], list[Import]] = {}
    for record in module.imports.values():
        found.setdefault((record.module, record.attribute), []).append(record)
    return found


def _with_dots(context: Context, sources: list[Module], record: Import) -> tuple[Module, Import] | None:
    """Return the relative import of the base that an absolute one, which is new, copies but for its dots."""
    key = record.module, record.attribute
    alike = [(source, each) for source in sources for each in _by_origin(context, source).get(key, ())]
    if record.level or not all(each.level for _, each in alike):
        return None
    return next((each for each in alike if _outcome(context.base, *each).kind in ("definition", "module")), None)


def _may_be_a_library(context: Context, record: Import) -> bool:
    """Return whether the name is the standard library's, or the base already imported it from outside."""
    top = record.module.partition(".")[0]
    records = (each for module in context.base.index.modules(top, Use.IMPORT) for each in module.imports.values())
    return top in sys.stdlib_module_names or any(
        not each.level and each.module.partition(".")[0] == top for each in records
    )


def _lost_extension(context: Context, module: Module, record: Import, sources: list[Module]) -> Iterator[Finding]:
    """An import that led to the source of a compiled module must still lead to one."""
    if _extension(context.target, _outcome(context.target, module, record)):
        return
    for source in sources:
        alike = [each for each in source.imports.values() if _taken(each) == _taken(record)]
        for each in [each for each in alike if str(each) == str(record)] or alike:
            if path := _extension(context.base, _outcome(context.base, source, each)):
                is_optional = is_caught(module, record.statement)
                message = f"`{record}` no longer leads to the module built from {path}"
                message += ", so the fallback always runs" if is_optional else ""
                mend = f"import it from where {context.file_moves.moved.get(path, path)} is built"
                yield Finding("suspect", At(module.path, record.line), message, mend)
                return


def _extension(side: Side, missing: Binding) -> str:
    """Return the file from which a module that has no Python source may be built."""
    if missing.kind != "missing" or not _may_be_built(missing):
        return ""
    start = f"{stem(missing.path)}/{missing.name.partition('.')[0]}".lstrip("/")
    return next((start + each for each in _BUILT_FROM if start + each in side.snapshot.entries), "")


def _taken(record: Import) -> str:
    return record.attribute or record.module.rpartition(".")[2]


def _may_be_built(missing: Binding) -> bool:
    is_in_package = missing.path.endswith("__init__.py") or not missing.path.endswith(".py")
    return is_in_package and not missing.name.startswith(".")


def _may_be_supplied(context: Context, origin: Binding) -> bool:
    """Whether a module with no file may come from one above it, as `six.moves` does."""
    if not origin.is_broken or origin.name.startswith("."):
        return False
    program = context.target.program
    above = filter(program.is_python, [*program.packages_above(origin.path), origin.path])
    return any(_MAKES_MODULES.search(program.module(path).source.data) for path in above)


def _was_broken(context: Context, source: Module, record: Import) -> bool:
    alike = (each for each in source.imports.values() if _taken(each) == _taken(record))
    return any(_outcome(context.base, source, each).is_broken for each in alike)


def _lacks(context: Context, missing: Binding) -> str:
    if missing.name.startswith("."):
        return f"the relative import {missing.name} climbs out of its top package"
    return f"{context.target.layout.name(missing.path)} has no {missing.name.partition('.')[0]}"


def _on_another_path(context: Context) -> Iterator[Finding]:
    """An import that leads nowhere that is known, but has the name that the module has from a folder above it."""
    for path, names in context.affected.items():
        for name in context.base.layout.other_names(path) if path in context.base.modules else ():
            for module in (
                () if is_inert(name) else context.search.importers(path, [name.partition(".")[0]], Use.IMPORT)
            ):
                for record in module.imports.values():
                    if _may_take(context, module, record, name, names):
                        message = f"if this finds {path} through sys.path, it no longer gets what it did"
                        at = At(module.path, record.line)
                        yield Finding("suspect", at, message, "update it, and set source-roots")


def _may_take(context: Context, module: Module, record: Import, dotted: str, lost: set[str] | None) -> bool:
    """Return whether an import that leads nowhere names a module, and the file uses what that has lost."""
    if record.level or dotted not in (record.module, f"{record.module}.{record.attribute}"):
        return False
    if _outcome(context.base, module, record).kind not in ("external", "missing"):
        return False
    if lost is None or (record.module == dotted and record.attribute):
        return lost is None or record.attribute in lost
    return any(map(module.scopes.attributes, lost))


def _not_in_stdlib(context: Context, module: Module) -> Iterator[Finding]:
    sources = [context.base.modules[path] for path in context.file_moves.sources[module.path]]
    known = {str(record) for source in sources for record in source.eager_imports if record.timing != "typing"}
    for record in module.top_imports:
        if record.timing == "top" and record.name and str(record) not in known and sources:
            binding = context.target.program.imported(module, record).binding
            name = binding.name if record.attribute else record.module
            is_absent = binding.kind == "external" and (name.startswith("_typeshed") or resolve(name) is ABSENT)
            lazy = (each for source in sources for each in source.imports.values() if each.timing == "lazy")
            if is_absent and str(record) not in map(str, lazy):
                message = f"{name} is not in the standard library of the Python that runs mrverify"
                yield Finding(
                    "suspect", At(module.path, record.line), message, "remove it, or import it under TYPE_CHECKING"
                )
