"""The helpers that work on text, and update no references."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.blocks import Block, code_margin, line_range, shift, warn_if_torn
from mrverify.edit.syntax.members import cut, join, paste, runs, select, select_all
from mrverify.edit.syntax.offsets import (
    Edit,
    Span,
    line_at,
    line_number,
    margin,
    newline_of,
    splice,
    split_lines,
    with_newline,
)
from mrverify.edit.workspace import Workspace


def replace_text(workspace: Workspace, path: str, old: str, new: str, count: int) -> None:
    text = workspace.read(path)
    if "\r" not in old + new and text.count("\r\n") == text.count("\n"):
        old, new = (with_newline(each, newline_of(text)) for each in (old, new))
    if not old or text.count(old) != count:
        raise _mismatch(path, text, old, count)
    workspace.stage(path, text.replace(old, new))


def copy_block(workspace: Workspace, path: str, names: str | Sequence[str], lines: Span | None) -> Block:
    if lines and not names:
        return Block(workspace.read(path)[slice(*_span(workspace, path, lines))])
    source = workspace.source(path)
    pieces = runs(select_all(source, _only_names(names, lines)))
    return Block(join((source.text[run[0].top : run[-1].end] for run in pieces), source.newline))


def insert_block(workspace: Workspace, path: str, code: str, before: str | int | None, after: str | int | None) -> None:
    text, anchor = workspace.read(path), after if before is None else before
    code = with_newline(code if code.endswith("\n") else code + newline_of(code), newline_of(text))
    if isinstance(anchor, int):
        at = line_range(path, text, anchor, anchor)[before is None]
        code = newline_of(text) + code.rstrip("\r\n") if at and text[at - 1] != "\n" else code
        workspace.stage(path, text[:at] + code + text[at:])
        return
    source = workspace.source(path)
    member = select(source, anchor)[0 if before else -1] if anchor else None
    code = shift(code, code_margin(code), margin(line_at(source.text, member.start)) if member else "")
    workspace.apply(source, [paste(source, code, before=member) if before else paste(source, code, after=member)])


def delete_block(workspace: Workspace, path: str, names: str | Sequence[str], lines: Span | None) -> None:
    if lines and not names:
        workspace.stage(path, splice(workspace.read(path), [Edit(*_span(workspace, path, lines), "")]))
    else:
        source = workspace.source(path)
        workspace.apply(source, cut(source, select_all(source, _only_names(names, lines))))


def _only_names(names: str | Sequence[str], lines: Span | None) -> Sequence[str]:
    if lines or not names:
        raise Refused("give either names or lines=(first, last)")
    return [names] if isinstance(names, str) else names


def _span(workspace: Workspace, path: str, lines: Span) -> Span:
    span = line_range(path, workspace.read(path), *lines)
    for source in workspace.sources([path] if path.endswith((".py", ".pyi")) else []):
        warn_if_torn(source, span)
    return span


def _mismatch(path: str, text: str, old: str, count: int) -> Refused:
    if not old:
        return Refused(f"{path}: the text to replace is empty; use `write` or `insert`")
    start = f"{path}: expected {old[:200]!r} {count} time{'s' * (count != 1)}, and found it"
    if old in text:
        places, at = [], -len(old)
        while (at := text.find(old, at + len(old))) >= 0:
            places.append(str(line_number(text, at)))
        return Refused(f"{start} {len(places)} (line {', '.join(places[:10])}); give more of the text, or `count`")
    lines = split_lines(text)
    absent = next((line for line in split_lines(old) if line not in text), max(split_lines(old), key=len))
    near = difflib.get_close_matches(absent, lines, n=1, cutoff=0.5)
    hint = f"; line {lines.index(near[0]) + 1} comes nearest: {near[0].strip()!r}" if near else ""
    return Refused(f"{start} nowhere{hint}. Update the edit to the file as it is now")
