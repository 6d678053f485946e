"""Code reaches a submodule that nothing here imports any longer."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.obligations.context import Context, once
from mrverify.check.obligations.finding import Finding
from mrverify.check.side import Side
from mrverify.model.bindings import Reference
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.stdlib import may_be_module


def find(context: Context) -> Iterator[Finding]:
    seen = set()
    for old, new in context.references.same:
        if "." not in new.spelling or not new.via or not isinstance(new.node, ast.expr):
            continue
        if missing := _library(context, old, new) if new.binding.kind == "external" else _own(context, old, new):
            if (new.path, missing) not in seen:
                seen.add((new.path, missing))
                yield Finding(
                    "suspect", new, f"{new.spelling} needs {missing}, which is no longer imported", f"import {missing}"
                )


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
                found.add(side.program.origin(reference.module, record).name)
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


def _loads(context: Context, side: Side, reference: Reference, path: str) -> bool:
    loading, module = side.loading, reference.module
    direct = _imported_files(context, side, module, reference.role != "deferred" and not reference.typing_only)
    if path in direct:
        return True
    unit = module.unit_at(reference.node)
    records = (each for each in module.imports_within(unit.lines) if each.timing == "lazy") if unit else ()
    near = (each for record in records for each in side.program.loads(module, record))
    return any(loading.loads(each, path) for each in [*near, module.path, *direct])
