"""Code reaches a submodule that nothing here imports any longer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from posixpath import dirname

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import Finding
from mrverify.check.obligations.loads.idle_imports import libraries_of, with_packages
from mrverify.check.side import Side
from mrverify.check.steps import Reimport
from mrverify.memo import once
from mrverify.model.bindings import Reference
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.source import aliases_in
from mrverify.model.stdlib import is_inert, may_be_module
from mrverify.model.use import Use


def find(context: Context) -> Iterator[Finding]:
    seen = set()
    linked = ((new, _missing(context, old, new)) for old, new in context.references.same if new.via)
    for use, missing in (*linked, *_left_to_an_importer(context), *_left_to_a_bystander(context)):
        if missing and (use.path, missing) not in seen:
            seen.add((use.path, missing))
            message = f"{use.spelling} needs {missing}, which is no longer imported"
            yield Finding("suspect", use, message, f"import {missing}")


def _missing(context: Context, old: Reference, new: Reference) -> str:
    if new.binding.kind == "several" and new.via and not new.via.name:
        return _through_a_star(context, old, new)
    if "." not in new.spelling or not isinstance(new.node, ast.expr):
        return ""
    return _library(context, old, new) if new.binding.kind == "external" else _own(context, old, new)


def _through_a_star(context: Context, old: Reference, new: Reference) -> str:
    is_lost = _is_given_by_star(context.base, old) and not _is_given_by_star(context.target, new)
    return context.target.layout.name(new.binding.parts[-1].path) if is_lost else ""


def _is_given_by_star(side: Side, use: Reference) -> bool:
    """A package's star gives the submodules that are loaded by then, so a later import of one does not help."""
    if not use.via or (wanted := use.binding.parts[-1]).kind != "module":
        return False
    earlier = [each for each in use.module.top_imports if each.timing == "top" and each.at < use.via.at]
    loaded = (path for each in (*earlier, use.via) for path in side.program.loads(use.module, each))
    return any(side.loading.loads(path, wanted.path) for path in loaded)


def _left_to_an_importer(context: Context) -> Iterator[tuple[Reference, str]]:
    """Yield the uses of a submodule that only the file's importer loaded, which has stopped doing so."""
    target = context.target
    for path, importers in context.dropped_loads.items():
        parent, _, word = target.layout.name(path).rpartition(".")
        if not parent or path not in target.layout.files:
            continue
        last = parent.rpartition(".")[2]
        spelled = re.compile(rf"\.{re.escape(word)}\.(?![\w.]*\s+import\b)")
        for user in context.search.python_naming(path):
            text = context.search.text(user)
            starts = (last, *aliases_in(text, last))
            if not any(text.endswith(starts, 0, each.start()) for each in spelled.finditer(text)):
                continue
            if path in target.loading.direct(user):
                continue
            is_left = any(
                target.loading.loads(each, user) and not target.loading.loads(each, path) for each in importers
            )
            if is_left or not _is_imported_anywhere(context, path):
                named = target.resolver.references(target.program.module(user)).named
                uses = (each for word in dict.fromkeys([*parent.split("."), *starts]) for each in named(word))
                unloaded = (each for each in uses if each.slot[0] == path and not _loads(context, target, each, path))
                yield from ((each, f"{parent}.{word}") for each in unloaded if each.role != "deferred")


@once
def _is_imported_anywhere(context: Context, path: str) -> bool:
    others = (each for each in context.search.python_naming(path) if each != path)
    return any(path in context.target.loading.direct(each) for each in others)


def _left_to_a_bystander(context: Context) -> Iterator[tuple[Reference, str]]:
    """Yield the uses of a submodule of the standard library that only another file loaded, which no longer does."""
    target, loading = context.target, context.target.loading
    for name, droppers in _dropped_from_stdlib(context).items():
        for module in context.search.modules(name.rpartition(".")[2], Use.ATTRIBUTE, also=[name.partition(".")[0]]):
            top = name.partition(".")[0]
            aliases = dict.fromkeys([top, *(each.name for each in module.imports.values() if each.module == top)])
            references = (each for alias in aliases for each in target.resolver.references(module).named(alias))
            run = (each for each in references if each.role != "deferred")
            uses = [each for each in run if f"{each.binding.name}.".startswith(f"{name}.")]
            if not (uses := [each for each in uses if name not in with_packages(_imported(target, each, each.via))]):
                continue
            if any(loading.loads(module.path, each) or loading.loads(each, module.path) for each in droppers):
                if not any(name in libraries_of(context, target, each) for each in loading.reach([module.path])):
                    yield uses[0], name


def _dropped_from_stdlib(context: Context) -> dict[str, list[str]]:
    """Return the submodules of the standard library that some modules have stopped importing, each with those."""
    base, target = context.base, context.target
    losses = [
        (step.new.path, libraries_of(context, base, step.old.path) - libraries_of(context, target, step.new.path))
        for step in context.steps_of(Reimport)
        if step.old and step.new
    ]
    for old, new in dict.fromkeys((pair.base.path, pair.target.path) for pair in context.change.relocated):
        losses.append((new, _left_behind(context, dirname(old), dirname(new))))
    found: dict[str, list[str]] = {}
    for path, lost in losses:
        for name in sorted(each for each in lost if "." in each and not each.endswith(".") and is_inert(each)):
            if may_be_module(name) and "loaded" not in target.classes.libraries.facts(name):
                found.setdefault(name, []).append(path)
    return found


@once
def _left_behind(context: Context, old: str, new: str) -> frozenset[str]:
    """Return what the packages around one folder imported, and those around another do not."""
    before, after = (
        {name for path in side.program.packages_above(f"{folder}/_.py") for name in libraries_of(context, side, path)}
        for side, folder in ((context.base, old), (context.target, new))
    )
    return frozenset(before - after)


def _imported(side: Side, reference: Reference, through: Import | None) -> set[str]:
    """The dotted names of the modules, and perhaps of more, that the file imports."""
    found = set()
    for record in reference.module.imports.values():
        is_late = reference.eager and record.line > reference.line
        if (record.timing != "typing" and not is_late) or reference.role == "deferred":
            is_in_reach = record.timing != "lazy" or reference.module.unit_at(record.alias) is reference.module.unit_at(
                reference.node
            )
            if is_in_reach or record is through:
                found.add(name := side.program.origin(reference.module, record).name)
                taken = f"{name}.{record.attribute}"
                if record.attribute and reference.binding.name.startswith(f"{taken}.") and may_be_module(taken):
                    found.add(taken)
    return found


def _library(context: Context, old: Reference, new: Reference) -> str:
    name = new.binding.name
    if name.count(".") < 2:  # Only a name within a submodule can need one.
        return ""
    had = _imported(context.base, old, old.via)
    if old.via and old.via.attribute and may_be_module(taken := f"{old.via.module}.{old.via.attribute}"):
        had.add(taken)
    needed = max((each for each in had if name.startswith(f"{each}.")), key=len, default="")
    assert new.via
    have = _imported(context.target, new, new.via) | {f"{new.via.module}.{new.via.attribute}"}
    is_loaded = "loaded" in context.target.classes.libraries.facts(needed) or any(
        f"{each}.".startswith(f"{needed}.") for each in have
    )
    return "" if is_loaded or "." not in needed else needed


def _own(context: Context, old: Reference, new: Reference) -> str:
    path = new.binding.path if new.binding.kind == "module" else new.slot[0]
    if path not in context.target.layout.files or _loads(context, context.target, new, path):
        return ""
    was = old.binding.path if old.binding.kind == "module" else old.slot[0]
    was_loaded = was not in context.base.layout.files or _loads(context, context.base, old, was)
    return context.target.layout.name(path) if was_loaded else ""


@once
def _imported_files(context: Context, side: Side, module: Module, is_run: bool) -> dict[str, None]:
    """Return the files that a module imports outside functions. Code that runs has none from a guard."""
    records = (each for each in module.eager_imports if not is_run or each.timing != "typing")
    return dict.fromkeys(each for record in records for each in side.program.loads(module, record))


def _is_above_an_import(reference: Reference) -> bool:
    return any(record.line > reference.line for record in reference.module.top_imports[-1:])


def _loads(context: Context, side: Side, reference: Reference, path: str) -> bool:
    loading, module = side.loading, reference.module
    if reference.eager and reference.role != "deferred" and _is_above_an_import(reference):
        earlier = (each for each in module.eager_imports if each.timing != "typing" and each.line <= reference.line)
        loaded = (each for record in earlier for each in side.program.loads(module, record))
        above = side.program.packages_above(module.path)
        return any(loading.loads(each, path) for each in (*above, *loaded) if each != module.path)
    direct = _imported_files(context, side, module, reference.role != "deferred" and not reference.typing_only)
    if path in direct:
        return True
    unit = module.unit_at(reference.node)
    records = (each for each in module.imports_within(unit.lines) if each.timing == "lazy") if unit else ()
    near = (each for record in records for each in side.program.loads(module, record))
    return any(loading.loads(each, path) for each in [*near, module.path, *direct])
