"""The statements of a module or class as runs of whole lines: find them, cut them out, put others between them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache

import libcst as cst

from mrverify.edit.errors import Refused, missing
from mrverify.edit.syntax.nodes import is_docstring, is_import, is_main_guard, sole_statement
from mrverify.edit.syntax.offsets import (
    Edit,
    cut_lines,
    line_at,
    line_end,
    line_start,
    margin,
    skip_blanks,
    skip_blanks_back,
    split_lines,
    with_newline,
)
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile

_FILE_HEADER = re.compile(r"^#!|coding[:=]|copyright|licen[sc]e|spdx|^# *(ruff|flake8|mypy|pyright):", re.I | re.M)
_PATTERN = re.compile(r"[\w.]*[*?\[][\w*?\[\]!-]*")
_DEFINITION = re.compile(r"@|(async +)?def\b|class\b")


@dataclass(frozen=True)
class Member:
    """A statement with its decorators, the comments that touch it and, for a variable, the docstring below it."""

    node: cst.CSTNode
    scope: LexicalScope
    index: int
    top: int  # with the comments
    start: int  # without them
    end: int
    names: tuple[str, ...] = ()

    def holds(self, offset: int) -> bool:
        return self.top <= offset < self.end


@lru_cache(maxsize=64)
def members(source: SourceFile, scope: LexicalScope) -> list[Member]:
    body = scope.node.body if isinstance(scope.node, cst.Module | cst.ClassDef | cst.FunctionDef) else ()
    found: list[Member] = []
    for node in body.body if isinstance(body, cst.IndentedBlock) else body if isinstance(body, Sequence) else ():
        start, end = line_span(source, node)
        if found and is_docstring(node) and isinstance(sole_statement(found[-1].node), cst.Assign | cst.AnnAssign):
            found[-1] = replace(found[-1], end=end)
        else:
            top = comments_above(source.text, start, found[-1].end if found else 0)
            found.append(Member(node, scope, len(found), top, start, end))
    tops, names = [member.top for member in found], [dict[str, None]() for _ in found]
    for use in (use for uses in scope.bindings.values() for use in uses):
        index = bisect_right(tops, use.start) - 1
        if index >= 0 and found[index].holds(use.start) and (use.scope.kind != "function" or use.scope is scope):
            names[index][use.name] = None
    return [replace(member, names=tuple(each)) for member, each in zip(found, names, strict=True)]


def line_span(source: SourceFile, node: cst.CSTNode) -> tuple[int, int]:
    """A statement's lines, with the comments that close its body."""
    text, decorators = source.text, getattr(node, "decorators", ())
    start = line_start(text, source.span(decorators[0] if decorators else node)[0])
    end = line_end(text, source.span(node)[1] - 1)
    if not isinstance(node, cst.SimpleStatementLine):
        depth = len(margin(line_at(text, start)))
        while (at := skip_blanks(text, end)) < len(text) and _is_comment(line := line_at(text, at)):
            if len(margin(line)) <= depth:
                break
            end = line_end(text, at)
    return start, end


def _is_comment(line: str) -> bool:
    return line.lstrip(" \t").startswith("#")


def comments_above(text: str, start: int, limit: int) -> int:
    top = start
    while top > limit and _is_comment(line_at(text, top - 1)):
        top = line_start(text, top - 1)
    return start if top == 0 and _FILE_HEADER.search(text[:start]) else top


def select(source: SourceFile, selector: str, scope: LexicalScope | None = None) -> list[Member]:
    """The statements that bind a name, such as `Class.method`, or else the one that starts with this text."""
    scope = scope or source.module
    owner, _, name = selector.rpartition(".")
    is_name = is_pattern(source, selector, scope) or all(part.isidentifier() for part in selector.split("."))
    if is_name and owner and scope is source.module and scope.definitions(owner.partition(".")[0]):
        return select(source, name, source.scope_named(owner))
    candidates = members(source, scope)
    if is_name:
        if found := [member for member in candidates if _matches(member, selector)]:
            return found
        raise missing(source.describe(scope), selector, [name for member in candidates for name in member.names])
    wanted = with_newline(selector, source.newline)
    found = [member for member in candidates if source.text[member.start : member.end].lstrip().startswith(wanted)]
    if len(found) > 1:
        lines = " and ".join(source.at(member.start) for member in found)
        raise Refused(f"{selector!r} is ambiguous: it starts the statements at {lines}; give more of the text")
    if not found:
        raise missing(source.describe(scope), selector, [line_at(source.text, m.start).strip() for m in candidates])
    return found


def is_pattern(source: SourceFile, selector: str, scope: LexicalScope | None = None) -> bool:
    """Return whether a selector is a name with wildcards. The start of a statement, such as `x[0]`, is none."""
    if not _PATTERN.fullmatch(selector):
        return False
    candidates = members(source, scope or source.module)
    return not any(source.text[each.start : each.end].lstrip().startswith(selector) for each in candidates)


def _matches(member: Member, name: str) -> bool:
    is_wild = not name.isidentifier() and not is_import(member.node)
    return name in member.names or (is_wild and any(fnmatchcase(each, name) for each in member.names))


def select_all(source: SourceFile, selectors: Iterable[str], scope: LexicalScope | None = None) -> list[Member]:
    return list(dict.fromkeys(member for selector in selectors for member in select(source, selector, scope)))


def runs(chosen: Iterable[Member]) -> Iterator[list[Member]]:
    """Split into stretches of members that are neighbours in the source."""
    run: list[Member] = []
    for member in chosen:
        if run and (member.scope, member.index) != (run[-1].scope, run[-1].index + 1):
            yield run
            run = []
        run.append(member)
    if run:
        yield run


def cut(source: SourceFile, chosen: Iterable[Member]) -> list[Edit]:
    """Take members out. Comments that stand on their own between them stay."""
    text, edits = source.text, []
    stretches: list[list[Member]] = []
    for member in sorted(set(chosen), key=lambda member: member.top):
        last = stretches[-1][-1] if stretches else None
        if last and last.scope is member.scope and skip_blanks(text, last.end) >= member.top:
            stretches[-1].append(member)
        else:
            stretches.append([member])
    for stretch in stretches:
        siblings, span = members(source, stretch[0].scope), (stretch[0].top, stretch[-1].end)
        nested = stretch[0].scope is not source.module
        if nested and stretch[0] == siblings[0] and set(siblings) <= {m for each in stretches for m in each}:
            edits.append(Edit(*span, f"{margin(line_at(text, stretch[0].start))}pass{source.newline}"))
        else:
            first, last_one = nested and stretch[0] == siblings[0], nested and stretch[-1] == siblings[-1]
            edits.append(cut_lines(text, span, first=first, last=last_one))
    return edits


def gap(above: str, below: str, *, nested: bool = False) -> int:
    """The blank lines that black wants between two runs of statements."""
    if not above.strip() or not below.strip():
        return 0
    if any(_DEFINITION.match(line) for line in (*_heads(above)[-1:], *_heads(below)[:1])):
        return 1 if nested else 2
    return 1


def _heads(code: str) -> list[str]:
    """The lines that start a statement at the outermost level."""
    lines = [line for line in split_lines(code) if line.strip() and not _is_comment(line)]
    indent = margin(lines[0]) if lines else ""
    return [line.strip() for line in lines if margin(line) == indent and line.strip()[0] not in ")]}"]


def join(pieces: Iterable[str], newline: str) -> str:
    text = last = ""
    for piece in pieces:
        text, last = text + newline * gap(last, piece) + piece, piece
    return text


def paste(source: SourceFile, code: str, *, before: Member | None = None, after: Member | None = None) -> Edit:
    """Put statements beside a member, or else at the end of the module, above its `__main__` guard."""
    text, anchor = source.text, before or after
    siblings = members(source, anchor.scope if anchor else source.module)
    if not anchor and siblings and is_main_guard(siblings[-1].node):
        before = siblings[-1]
    at = before.top if before else after.end if after else len(text)
    start, end = skip_blanks_back(text, at), skip_blanks(text, at)
    above = next((member for member in reversed(siblings) if member.end <= at), None)
    below = next((member for member in siblings if member.top >= at), None)
    nested, existing = bool(anchor and anchor.scope.parent), text.count("\n", start, end)
    over = gap(text[above.top : above.end], code, nested=nested) if above else 0 if nested else gap(text[:start], code)
    under = gap(code, text[below.top : below.end], nested=nested) if below else 0
    if anchor and _are_assignments(anchor, code):
        over, under = (0, under if under > 1 else 0) if after else (over if over > 1 else 0, 0)
    if before:
        over = max(over, existing) if start else 0
    elif end < len(text):
        under = max(under, existing)
    return Edit(start, end, source.newline * over + with_newline(code, source.newline) + source.newline * under)


def _are_assignments(anchor: Member, code: str) -> bool:
    """A one-line variable joins its neighbours with no blank line."""
    simple = isinstance(sole_statement(anchor.node), cst.Assign | cst.AnnAssign)
    return simple and all(re.match(r"\s*\w+ *[:=]", line) for line in split_lines(code))


def first_code(source: SourceFile) -> Member | None:
    return next((member for member in members(source, source.module) if not is_preamble(member)), None)


def fit_below_imports(before: SourceFile, source: SourceFile, blanks: int) -> list[Edit]:
    """If another statement has come to stand below the imports, give it isort's gap, or `blanks` if that is set."""
    old, new, text = first_code(before), first_code(source), source.text
    if not new or not new.index or (old and line_at(before.text, old.start) == line_at(text, new.start)):
        return []
    above = members(source, source.module)[new.index - 1]
    if not is_import(above.node) or skip_blanks(text, above.end) != new.top:
        return []
    blanks = blanks if blanks >= 0 else gap(text[above.top : above.end], text[new.top : new.end])
    return [Edit(above.end, new.top, source.newline * blanks)]


def is_preamble(member: Member) -> bool:
    return is_import(member.node) or (member.index == 0 and is_docstring(member.node))
