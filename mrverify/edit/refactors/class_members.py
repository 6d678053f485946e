"""Carry members from one class to another, by way of a class of their own that `move` can take to any file."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from mrverify.edit.analysis.import_order import warn_of_changed_imports
from mrverify.edit.errors import Refused
from mrverify.edit.refactors.move import send_away
from mrverify.edit.refactors.reorder import readings, settle
from mrverify.edit.syntax.blocks import code_margin, shift
from mrverify.edit.syntax.members import Member, cut, members, paste, runs, select
from mrverify.edit.syntax.nodes import is_definition, sole_statement
from mrverify.edit.syntax.offsets import Edit, line_at, margin
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace

_CARRIER = "_MovedMembers"


def require_top_level(source: SourceFile, cls: LexicalScope) -> None:
    is_block = isinstance(getattr(cls.node, "body", None), cst.IndentedBlock)
    if cls.kind != "class" or cls.node not in source.syntax.module.body or not is_block:
        raise Refused(f"{cls.name or cls.path!r} must be a class at the top level of its file, with an indented body")


def lift(
    workspace: Workspace, chosen: Sequence[Member], name: str, *, first: str = "", also: Sequence[Edit] = ()
) -> None:
    """Make a new class of the members, above the one that they leave. `first` is a line to begin it with."""
    source = workspace.source(chosen[0].scope.path)
    owner = next(each for each in members(source, source.module) if each.holds(min(m.start for m in chosen)))
    givers = {member.names: member.scope for member in reversed(chosen)}  # Of twins, the first one is kept.
    kept = [member for member in chosen if member.scope is givers[member.names]]
    pieces = [source.text[run[0].top : run[-1].end] for run in runs(kept)]
    indent = code_margin(pieces[0])
    pieces = [indent + first + source.newline] * bool(first) + [
        shift(each, code_margin(each), indent) for each in pieces
    ]
    code = f"class {name}:{source.newline}{source.newline.join(pieces)}"
    workspace.apply(source, [paste(source, code, before=owner), *also, *cut(source, chosen)])


def carry(workspace: Workspace, chosen: Sequence[Member], cls: LexicalScope) -> None:
    """Move members to the end of an existing class, in any file; its variables go above the first method."""
    path, home = chosen[0].scope.path, workspace.source(cls.path)
    before = readings(home, home.module)
    lift(workspace, chosen, _CARRIER)
    if cls.path != path:
        send_away(workspace, path, _CARRIER, cls.path, origins=[each.scope.name for each in chosen], into=cls.name)
    source = workspace.source(cls.path)
    carrier, inside = select(source, _CARRIER), members(source, source.scope_named(_CARRIER))
    code = source.text[inside[0].top : carrier[0].end]
    workspace.apply(source, cut(source, carrier))
    source = workspace.source(cls.path)
    present = members(source, source.scope_named(cls.name))
    code = shift(code, code_margin(code), margin(line_at(source.text, present[0].start)), docstrings=True)
    last, method = present[-1], next((each for each in present if is_definition(each.node)), None)
    if isinstance(sole_statement(last.node), cst.Pass) or source.code(last.node) == "...":
        edit = Edit(last.start, last.end, code)
    elif method and not any(is_definition(each.node) for each in inside):
        edit = paste(source, code, before=method)
    else:
        edit = paste(source, code, after=last)
    workspace.apply(source, [edit])
    settle(workspace, cls.path, before)
    if cls.path != path:
        warn_of_changed_imports(
            workspace, {each: workspace.origin(each) for each in (path, cls.path)}, workspace.changed
        )
