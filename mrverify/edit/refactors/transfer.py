"""Carry out a move: rewire its users, carry its text, and settle the imports on both sides."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from posixpath import basename
from typing import Literal

from mrverify.edit.analysis.annotations import is_only_for_typing
from mrverify.edit.analysis.move_plan import MovePlan, Selectors, is_copied, is_import_guard
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.analysis.spelling import Form, ImportSpelling, stem_of
from mrverify.edit.errors import Refused, warn
from mrverify.edit.imports import exports
from mrverify.edit.imports.editor import ImportEditor, drop_unused
from mrverify.edit.refactors.deprecation import leave_deprecated
from mrverify.edit.refactors.move_module import add_packages
from mrverify.edit.refactors.moved_code import MovedCode
from mrverify.edit.refactors.reorder import readings, settle
from mrverify.edit.refactors.rewire import Rewiring
from mrverify.edit.syntax.members import Member, cut, fit_below_imports, is_preamble, members, paste, select
from mrverify.edit.syntax.nodes import is_main_guard
from mrverify.edit.syntax.offsets import Edit, with_newline
from mrverify.edit.syntax.scopes import Use
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace

Reexport = bool | Literal["deprecated"]


@dataclass(frozen=True)
class MoveOptions:
    reexport: Reexport = False
    before: str | None = None
    after: str | None = None
    helpers: bool = False
    never_carried: Collection[str] = ()
    form: Form = "usual"
    copies: Mapping[str, Collection[int]] = field(default_factory=dict)  # statements that a new file repeats, by index
    also_reexported: Collection[str] = ()
    never_reexported: Collection[str] = ()
    is_interim: bool = False  # The caller goes on to rewrite what moved, and then compares what imports run.

    def __post_init__(self) -> None:
        if isinstance(self.reexport, str) and self.reexport != "deprecated":
            raise Refused(f'reexport must be True, False or "deprecated", not {self.reexport!r}')


def transfer(workspace: Workspace, path: str, wanted: Mapping[str, Selectors], options: MoveOptions) -> None:
    for target in wanted:
        if not workspace.exists(target):
            add_packages(workspace, target, like=path)
            workspace.stage(target, "")
    originals = [workspace.source(each) for each in (path, *wanted)]
    plan = MovePlan(originals[0], wanted)
    copies = {
        target: [plan.source.code(plan.members[at].node) for at in each] for target, each in options.copies.items()
    }
    if not all(plan.parts.values()):
        raise Refused(f"there is nothing to move from {path}; name at least one definition")
    listed = set(plan.source.exports or ()).intersection(plan.moved)
    # A package's `__all__` is its public face, and outlives a move within the project.
    reexported = set(plan.moved) if options.reexport else listed if basename(path) == "__init__.py" else set()
    unbound = (name for member in plan.goes if is_main_guard(member.node) for name in member.names)
    reexported = reexported.difference(options.never_reexported, unbound)
    deprecated = reexported.difference(options.also_reexported) if options.reexport == "deprecated" else set()
    reexported = (reexported - deprecated).union(options.also_reexported)
    rewiring = Rewiring(workspace, plan, reexported, keep_documents=bool(deprecated))
    rewiring.run()
    plan, resolver = MovePlan(workspace.source(path), wanted, copies), ValueResolver(workspace)
    spelling = ImportSpelling(workspace.layout, plan.source, options.form)
    arrivals = {target: MovedCode(resolver, plan, target, spelling) for target in wanted}
    before = readings(plan.source, plan.source.module)
    _leave(workspace, plan, reexported, deprecated, rewiring.pinned)
    _import_back(workspace, plan, reexported, deprecated - rewiring.patched, spelling)
    _drop_spent_imports(workspace, plan, rewiring.pinned)
    if deprecated:
        leave_deprecated(
            workspace, path, {name: home for name, home in plan.moved.items() if name in deprecated}, spelling
        )
    for name in sorted(deprecated.intersection(workspace.source(path).module.bindings)):
        warn(f"{path} still has to import {name!r} by that name, so using it from there will not warn")
    for target, code in arrivals.items():
        known = before | readings(source := workspace.source(target), source.module)
        is_anchored = target == next(iter(wanted))  # Companions may go to further files.
        workspace.apply(source, _arrive(source, plan, code, options if is_anchored else MoveOptions()))
        _finish_target(
            workspace, target, code, [name for name in plan.moved if name in listed and plan.moved[name] == target]
        )
        settle(workspace, target, known)  # last, since a `__future__` import makes quotes needless
        if not (workspace.root / target).exists():
            workspace.stage(target, with_newline(workspace.read(target), plan.source.newline))
    for original in originals:
        source = workspace.source(original.path)
        workspace.apply(source, fit_below_imports(original, source, workspace.style.lines_after_imports))


def _finish_target(workspace: Workspace, path: str, code: MovedCode, exported: list[str]) -> None:
    editor = ImportEditor(workspace, source := workspace.source(path))
    code.add_imports(source, editor)
    workspace.apply(source, [*editor.edits(), *exports.extended(source, exported)])
    drop_unused(workspace, path, code.idle_guard)


def _arrive(target: SourceFile, plan: MovePlan, code: MovedCode, options: MoveOptions) -> list[Edit]:
    part, present = list(plan.parts[target.path]), members(target, target.module)
    head = 0
    while head < len(present) and _is_head(present[head]):
        head += 1
    before = select(target, options.before)[0] if options.before else None
    after = select(target, options.after)[-1] if options.after else None
    if (anchor := before or after) and anchor.scope is not target.module:
        raise Refused(f"{target.at(anchor.start)} is inside {anchor.scope.name}; name a statement of the module itself")
    if not anchor:
        names = {name for member in part for name in member.names}
        first = min((use.start for name in names for use in target.named(name) if use.eager), default=-1)
        before = next((member for member in present if member.holds(first)), None)
    copies = sorted(code.copies, key=lambda member: member.index)
    position = before.index if before else after.index + 1 if after else len(present)
    if copies and position > head and not (position == head + 1 and not anchor and is_main_guard(present[-1].node)):
        beside = paste(target, code.text(copies), before=present[head])
        return [beside, paste(target, code.text(part), before=before, after=after)]
    for copy in copies:  # below the statements that were above it, unless they are definitions or need it
        early = [m.index < copy.index and (m in copies or not m.names) for m in part]
        reads = [use.start for name in copy.names for use in plan.source.named(name)]
        early = [ok and not any(map(m.holds, reads)) for ok, m in zip(early, part, strict=True)]
        part.insert([*early, False].index(False), copy)
    return [paste(target, code.text(part), before=before, after=after)]


def _is_head(member: Member) -> bool:
    return is_preamble(member) or is_import_guard(member.node) or is_copied(member.node)


def _taken(plan: MovePlan) -> dict[str, list[Use]]:
    return {name: uses for target in plan.parts for name, uses in plan.needs[target].items()}


def _leave(workspace: Workspace, plan: MovePlan, reexported: set[str], deprecated: set[str], pinned: set[str]) -> None:
    """Take the code out of its old file, with the loggers and the like that served only that code."""
    source, path = plan.source, plan.path
    staying = {*plan.needs[path], *pinned, *(name for name in source.exports or () if name not in plan.moved)}
    spent = [m for name in _taken(plan) for m in plan.copies_for(name) if staying.isdisjoint(m.names)]
    gone = plan.moved.keys() - reexported - deprecated
    workspace.apply(source, [*cut(source, [*plan.goes, *spent]), *exports.without(source, gone)])


def _import_back(
    workspace: Workspace,
    plan: MovePlan,
    reexported: set[str],
    hidden: set[str],
    spelling: ImportSpelling,
) -> None:
    """Import what the rest still reads. A `hidden` name gets an alias, as the module must not have it."""
    path, resolver = plan.path, ValueResolver(workspace)
    editor, edits = ImportEditor(workspace, remainder := workspace.source(path)), []
    for name, home in plan.moved.items():
        uses = [use for use in remainder.named(name) if use.owner is remainder.module]
        uses = [use for use in uses if use.role != "export" or name in reexported]
        if uses or name in reexported:
            new = spelling.spell(path, stem_of(home))._replace(name=name, alias="" if uses else name)
            is_on_cycle = name not in reexported and (path, home) in workspace.guarded
            guarded = is_on_cycle and is_only_for_typing(resolver, remainder, uses)
            guarded |= all(each.typing for each in plan.source.module.bindings[name])  # It is not there at run time.
            alias = f"_moved{name}" if name.startswith("_") else f"_{name}"
            if name in hidden and not guarded and not remainder.named(alias):
                new = new._replace(alias=alias)
                edits += [Edit(use.start, use.end, alias) for use in uses]
            editor.add(new, guarded=guarded)
    workspace.apply(remainder, [*editor.edits(), *edits, *remainder.keep_debug_text(edits)])


def _drop_spent_imports(workspace: Workspace, plan: MovePlan, pinned: set[str]) -> None:
    suspects = {site.imported for uses in _taken(plan).values() for use in uses for site in plan.source.sites_of(use)}
    drop_unused(workspace, plan.path, {each for each in suspects if each.bound not in pinned})
    _drop_idle_futures(workspace, plan.path)


def _drop_idle_futures(workspace: Workspace, path: str) -> None:
    """An `__init__.py` that is left with nothing but imports has no use for them."""
    if basename(path) == "__init__.py" and "__future__" in workspace.read(path):
        source = workspace.source(path)
        if all(is_preamble(member) or member.names == ("__all__",) for member in members(source, source.module)):
            editor = ImportEditor(workspace, source)
            for site in source.sites:
                if site.imported.module == "__future__":
                    editor.replace(site, None)
            workspace.apply(source, editor.edits())
