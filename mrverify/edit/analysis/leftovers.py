"""The definitions that moved code reads, and that were not planned to go with it."""

from __future__ import annotations

from posixpath import basename

from mrverify.edit.analysis.move_plan import MovePlan, is_copied, is_import_guard
from mrverify.edit.analysis.spelling import stem_of
from mrverify.edit.errors import warn
from mrverify.edit.syntax.members import Member
from mrverify.edit.syntax.nodes import is_import
from mrverify.edit.syntax.offsets import any_word
from mrverify.edit.syntax.scopes import Use
from mrverify.edit.workspace import Workspace


def needed(plan: MovePlan, reader: str, holder: str, *, typing: bool = False) -> dict[str, Use]:
    """What one file's code reads of another's, and what that reads in turn: each name with the read that asks for it.

    Names that only annotations read count only with `typing`.
    """
    held = [member for member in plan.members if plan.place(member.start) == holder and is_own_code(member)]
    reads = [use for uses in plan.needs[reader].values() for use in uses]
    found: dict[str, Use] = {}
    for use in reads:  # grows
        if use.name not in found and (typing or not use.typing):
            for member in (member for member in held if use.name in member.names):
                found[use.name] = use
                inside = plan.source.uses_in((member.top, member.end))
                reads += [each for each in inside if not each.binds and each.owner is plan.source.module]
    return found


def is_own_code(member: Member) -> bool:
    return not (is_import(member.node) or is_import_guard(member.node) or is_copied(member.node))


def in_file_order(plan: MovePlan, names: set[str]) -> list[str]:
    """Listed so, they can be pasted into the script: each comes after what it reads at import."""
    return list(dict.fromkeys(name for member in plan.members for name in member.names if name in names))


def warn_of_stranded_helpers(workspace: Workspace, plan: MovePlan) -> None:
    """Private names that stay behind, though only the code of one new file has a use for them."""
    wanted = {target: needed(plan, target, plan.path, typing=True) for target in plan.parts}
    for target, names in wanted.items():
        shared = {name for other in wanted if other != target for name in wanted[other]}
        helpers = {name for name in names if name.startswith("_") and not name.endswith("__")} - shared
        helpers = {name for name in helpers if not is_used_elsewhere(workspace, plan, name)}
        while kept := _read_by_the_rest(plan, helpers):
            helpers -= kept
        if helpers:
            warn(
                f"{plan.path} keeps private names that only the code moved to {target} uses; "
                f"to take them along, list {in_file_order(plan, helpers)} too"
            )


def is_used_elsewhere(workspace: Workspace, plan: MovePlan, name: str) -> bool:
    """Return whether a file outside the plan holds both the name and that of its module."""
    module = any_word([basename(stem_of(plan.path))])
    return not {plan.path, *plan.parts}.issuperset(workspace.grep([name], module, everywhere=True))


def _read_by_the_rest(plan: MovePlan, helpers: set[str]) -> set[str]:
    rest = [member for member in plan.members if member not in plan.goes and helpers.isdisjoint(member.names)]
    reads = (use for use in plan.source.global_reads if use.name in helpers)
    return {use.name for use in reads if any(member.holds(use.start) for member in rest)}
