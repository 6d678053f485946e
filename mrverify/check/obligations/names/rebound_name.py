"""A name is spelled as before and reaches something else."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.bindings import Binding, Reference


def find(context: Context) -> Iterator[Finding]:
    seen = set()
    for old, new in sorted(context.references.rebound, key=lambda link: link[1].line):
        is_told = _is_lost_module(old, new) or _is_rewritten(context, old.binding, new.binding)
        if not new.binding.is_broken and not is_told and (new.path, new.binding) not in seen:
            seen.add((new.path, new.binding))
            yield _finding(context, new, new.spelling, old.binding, new.binding)
    for path, names in context.lost_names.items():
        namesake = context.file_moves.namesake(path)
        if not namesake or namesake not in context.target.layout.files or not names:
            continue
        had = context.base.program.may_have(context.base.modules[path], names)
        for name in sorted(context.target.program.may_have(context.target.program.module(namesake), had)):
            was = context.base.program.attribute(Binding("module", path), name).binding
            now = context.target.program.attribute(Binding("module", namesake), name)
            is_other = not was.is_broken and not now.binding.is_broken and not context.names.same(was, now.binding)
            is_other = is_other and was.kind != "opaque" and not _is_rewritten(context, was, now.binding)
            if is_other and now.via and (namesake, now.binding) not in seen and _is_unused(context, namesake, name):
                yield _finding(context, At(namesake, now.via.line), name, was, now.binding)
    yield from _newly_found(context)


def _newly_found(context: Context) -> Iterator[Finding]:
    """An optional import of a library may now find a file of that name. No reference leads through its fallback."""
    for module, records in context.dependents.items():
        for record in (each for each in records if each.timing == "conditional"):
            was, now = (side.program.origin(module, record) for side in (context.base, context.target))
            if was.kind != now.kind == "module" and now.path in context.target.modules:
                message = f"`{record}` found nothing in the repository, and now finds {now.path}"
                yield Finding("suspect", At(module.path, record.line), message, "give that another name")


def _is_lost_module(old: Reference, new: Reference) -> bool:
    """`dangling-import` reports a top-level module that is gone."""
    root = new.via.module.partition(".")[0] if new.via else ""
    return (
        new.binding.kind == "external"
        and old.binding.kind != "external"
        and new.binding.name.startswith(root or " ")
        and bool(old.via and new.via and old.via.module == new.via.module and (old.via is new.via or old.via.level))
    )


def _is_rewritten(context: Context, old: Binding, new: Binding) -> bool:
    """Return whether the old definition is gone and the new one is new, so that the residue shows them both."""
    sides = (context.base, old), (context.target, new)
    units = [side.program.units(binding) if binding.path in side.modules else [] for side, binding in sides]
    change = context.change
    return all(units) and not any(unit in change.pair_of or unit in change.copies for each in units for unit in each)


def _is_unused(context: Context, path: str, name: str) -> bool:
    """Only passed on to importers, so that no use of it was compared."""
    return not context.target.program.module(path).scopes.names(name)


def _finding(context: Context, at: At | Reference, spelling: str, was: Binding, now: Binding) -> Finding:
    mend = (
        f"remove what hides the builtin {was.short_name}"
        if was.name.startswith("builtins.")
        else context.references.mend_import(was)
    )
    return Finding("suspect", at, f"{spelling} was {was}, and is now {now}", mend)
