"""The order of statements: change it, and see that every name is still bound when it is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import libcst as cst

from mrverify.edit.analysis.annotations import evaluator
from mrverify.edit.analysis.import_order import warn_of_changed_imports
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.errors import Refused, warn
from mrverify.edit.syntax.members import Member, gap, is_pattern, members, select
from mrverify.edit.syntax.nodes import is_definition, last_name, sole_statement
from mrverify.edit.syntax.offsets import Edit, is_blank, line_at, margin, skip_blanks, skip_blanks_back
from mrverify.edit.syntax.scopes import LexicalScope, Use
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace

Readings = dict[tuple[str, str], int]  # (statement, name): how many bindings of the name have run by then
_RECORDS = {
    "dataclass",
    "define",
    "frozen",
    "s",
    "attrs",
    "NamedTuple",
    "Enum",
    "IntEnum",
    "StrEnum",
    "Flag",
    "IntFlag",
}


def reorder(workspace: Workspace, path: str, selectors: Sequence[str], within: str) -> None:
    source = workspace.source(path)
    scope = source.scope_named(within)
    if scope.kind == "function":
        raise Refused(f"{within} is a function, where order is logic; `within` takes a class")
    named = {m for each in selectors if not is_pattern(source, each, scope) for m in select(source, each, scope)}
    wanted: list[Member] = []
    for selector in selectors:
        found, is_wild = select(source, selector, scope), is_pattern(source, selector, scope)
        wanted += [member for member in found if not (is_wild and (member in named or member in wanted))]
    for index, member in enumerate(wanted):
        if member in wanted[:index] or member.scope is not scope:
            raise Refused(f"{source.at(member.start)}: list each member of {source.describe(scope)} once, and no other")
    old = members(source, scope)
    arrivals = iter(wanted)
    new = [next(arrivals) if member in wanted else member for member in old]
    if new == old:
        return
    _keep_field_order(source, scope, old, new)
    text, pieces = source.text, []
    for index, (slot, member) in enumerate(zip(old, new, strict=True)):
        pieces.append(text[member.top : member.end])
        if index + 1 < len(old):
            pieces.append(
                _between(source, text[slot.end : old[index + 1].top], old[index : index + 2], new[index : index + 2])
            )
    workspace.apply(source, [Edit(old[0].top, old[-1].end, "".join(pieces))])
    settle(workspace, path, readings(source, scope), within, exact=True)
    warn_of_changed_imports(workspace, {path: path})


def _between(source: SourceFile, text: str, old: list[Member], new: list[Member]) -> str:
    """A gap stays in its place, and grows or shrinks only if a definition comes to it or leaves it."""
    spaced = any(is_definition(member.node) for member in new)
    if spaced == any(is_definition(member.node) for member in old) or not is_blank(text):
        return text
    above, below = (source.text[member.top : member.end] for member in new)
    return source.newline * gap(above, below, nested=bool(new[0].scope.parent))


def _keep_field_order(source: SourceFile, scope: LexicalScope, old: list[Member], new: list[Member]) -> None:
    marks = {*scope.decorators, *(last_name(base.value) for base in getattr(scope.node, "bases", ()))}
    before, after = (
        [member for member in each if isinstance(sole_statement(member.node), cst.Assign | cst.AnnAssign)]
        for each in (old, new)
    )
    if marks & _RECORDS and before != after:
        first = next(member for member, other in zip(after, before, strict=True) if member != other)
        raise Refused(f"{source.at(first.start)}: the order of {scope.name}'s fields has meaning; leave them unlisted")


def readings(source: SourceFile, scope: LexicalScope) -> Readings:
    return {key: count for key, count, _, _ in _reads(source, scope)}


def _reads(source: SourceFile, scope: LexicalScope) -> Iterator[tuple[tuple[str, str], int, Use, Member]]:
    """What each statement reads of its own scope as it runs, also by way of the functions that it calls."""
    reads = [use for use in source.uses.values() if use.role == "load" and use.scope.lookup(use.name) is scope]
    eager = {use for use in reads if use.eager and use.name in scope.bindings}
    deferred: dict[LexicalScope, list[Use]] = {}
    for use in reads:
        if not use.eager and not use.typing:
            deferred.setdefault(use.scope, []).append(use)
    for member in members(source, scope):
        label = ",".join(member.names) or line_at(source.text, member.start).strip()
        found = [(use, use.start) for use in source.uses_in((member.top, member.end)) if use in eager]
        seen = set()
        for use, at in found:  # grows
            count = sum(each.bound_at <= at or not each.eager for each in scope.bindings.get(use.name, ()))
            if use.name in scope.bindings:
                yield (label, use.name), count, use, member
            if use.called and use.name not in seen:
                seen.add(use.name)
                bodies = scope.definitions(use.name)
                bodies += [each for cls in bodies for each in cls.definitions("__init__")]
                found += [(each, at) for body in bodies for each in deferred.get(body, ())]


def settle(workspace: Workspace, path: str, before: Readings, within: str = "", *, exact: bool = False) -> None:
    """Quote the annotations that now come too early. Refuse any other read that would find something else."""
    source, edits = workspace.source(path), []
    counts: dict[tuple[str, str], int] = {}
    late: dict[str, list[str]] = {}  # the statements that come too early for each name
    found = list(_reads(source, source.scope_named(within)))
    for key, count, _, _ in found:
        counts[key] = count
    for key, count, use, member in found:
        was = before.get(key, 1)
        if (counts[key] == was) if exact else (count or not was):
            continue
        is_evaluated = evaluator(ValueResolver(workspace), source, use).startswith("@")
        if is_evaluated or not (use.within and use.eager and count == 0):
            statement = line_at(source.text, skip_blanks(source.text, member.start)).strip()
            raise Refused(
                f"{path}: in the new order `{statement}` would not find the {use.name!r} that it reads at import; "
                f"keep it on the same side of {use.name!r}"
            )
        edits.append(_quoted(source, use, use.within))
        late.setdefault(use.name, []).append(key[0])
    workspace.apply(source, edits)
    for name, readers in late.items():
        warn(
            f"{path}: {name!r} now comes after {', '.join(map(repr, dict.fromkeys(readers)))}, so annotations there "
            f"have it in quotes; to keep them as they are, put {name!r} first"
        )


def _quoted(source: SourceFile, use: Use, annotation: cst.BaseExpression) -> Edit:
    """Only the name where that is enough; a string has no `|`, attribute or subscript."""
    whole = "|" in source.code(annotation) or source.text[use.end] in ".[("
    start, end = source.span(annotation) if whole else (use.start, use.end)
    code = source.text[start:end]
    quote = '"""' if "\n" in code else "'" if '"' in code else '"'
    if quote in code:
        raise Refused(f"{source.at(start)}: this annotation cannot be quoted; keep {use.name!r} above it")
    return Edit(start, end, f"{quote}{code}{quote}")


def comment_above(source: SourceFile, member: Member, comment: str, *, detached: bool) -> Edit:
    text, newline = source.text, source.newline
    indent = margin(line_at(text, member.start))
    words = [each if each.startswith("#") else f"# {each}".rstrip() for each in comment.splitlines()]
    lines = "".join(indent + each + newline for each in words)
    if not detached:
        return Edit(member.start, member.start, lines)
    blanks = newline * (2 if is_definition(member.node) and not indent else 1)
    touches = member.index and skip_blanks_back(text, member.top) == member.top
    return Edit(member.top, member.top, (newline if touches else "") + lines + blanks)
