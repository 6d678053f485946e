"""Whether new names leave every reference with the binding that it had."""

from __future__ import annotations

from collections.abc import Mapping

import libcst as cst

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.offsets import Span
from mrverify.edit.syntax.scopes import LexicalScope, Use
from mrverify.edit.syntax.source import SourceFile


def check_captures(source: SourceFile, renamed: Mapping[Use, str]) -> None:
    """Refuse a collision or a capture. All the renames happen at once, so names may be swapped."""
    affected = [*renamed, *(use for name in sorted(set(renamed.values())) for use in source.named(name))]
    after: dict[LexicalScope, dict[str, Use]] = {}
    for use in affected:
        if use.binds:
            name = renamed.get(use, use.name)
            if (first := after.setdefault(use.owner, {}).setdefault(name, use)).name != use.name:
                raise Refused(f"{source.at(use.start)}: {name!r} is taken, so {first.name!r} needs another new name")
    seen: dict[tuple[LexicalScope, str], Use] = {}
    for use in affected:
        name = renamed.get(use, use.name)
        declared = use.scope.declared.get(use.name)
        if declared and name in after.get(use.scope, ()):
            owner = use.scope
        else:
            owner = use.owner if declared else use.home.lookup(name, lambda scope: after.get(scope, ()))
        rival = seen.setdefault((owner, name), use)
        if (
            owner is not use.owner
            or rival.name != use.name
            or (use.binds and _is_loop_variable(source, use, name, after))
        ):
            raise Refused(
                f"{source.at(use.start)}: {name!r} would mean something else here than {use.name!r} does now; "
                f"choose another name, or rename the other {name!r} first"
            )


def _is_loop_variable(source: SourceFile, use: Use, name: str, after: Mapping[LexicalScope, Mapping[str, Use]]) -> bool:
    """Return whether a `:=` would bind the variable of a comprehension around it, which Python forbids."""
    loops = (source.span(scope.node) for scope in after if scope.kind == "comprehension" and name in after[scope])
    return use.owner.kind != "comprehension" and use.role == "store" and any(a <= use.start < b for a, b in loops)


def require_no_capture(source: SourceFile, node: cst.CSTNode) -> None:
    """Refuse to turn the dotted name of a `case` into a bare name, which would match anything."""
    if node in source.pattern_values:
        raise Refused(
            f"{source.at(source.span(node)[0])}: `case {source.code(node)}` would lose its dot, and then match "
            "anything; keep the value in another module than the `match`"
        )


def is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def mangled(cls: str, name: str) -> str:
    """Return the name under which Python stores a name that is written in this class."""
    return f"_{cls.lstrip('_')}{name}" if is_mangled(name) and cls.strip("_") else name


def mangled_within(source: SourceFile, span: Span) -> list[tuple[int, str]]:
    """Return the offset and the spelling of each `__private` name within the span."""
    words = [(use.start, use.name) for use in source.uses_in(span)]
    words += [(each.start, each.name) for each in source.accesses if each.node and span[0] <= each.start < span[1]]
    return [(at, word) for at, word in words if is_mangled(word)]
