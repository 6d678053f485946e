"""Put back the base's form of code: units that were removed, added or edited."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache, partial

from mrverify.check.change import Change
from mrverify.check.pairs import Pair
from mrverify.edit import Refused
from mrverify.edit.syntax.blocks import code_margin, line_range, shift
from mrverify.edit.syntax.members import Member, cut, members, paste
from mrverify.edit.syntax.offsets import Edit, cut_lines, line_at, margin, split_lines, with_newline
from mrverify.edit.syntax.source import SourceFile
from mrverify.infer.untangle.draft import Draft
from mrverify.infer.untangle.translate import Translator
from mrverify.model.module import Unit
from mrverify.model.syntax import lines_of, parse
from mrverify.results import Side

Lines = Mapping[tuple[Side, str], Collection[int]]  # by side and path


def outermost(units: Iterable[Unit]) -> list[Unit]:
    found = dict.fromkeys(units)
    return [unit for unit in found if unit.parent not in found]


def siblings(unit: Unit) -> Sequence[Unit]:
    return unit.parent.members if unit.parent else unit.module.units


def with_comments(unit: Unit) -> range:
    """A unit's lines, with the comments that touch it from above."""
    first, source = unit.lines.start, unit.module.source
    while first - 1 in source.comments and source.lines[first - 2].lstrip().startswith("#") and first > 2:
        first -= 1
    return range(first, unit.lines.stop)


def own_lines(unit: Unit) -> range:
    """Of a class, those above its first member."""
    if not unit.members:
        return unit.lines
    stop = with_comments(unit.members[0]).start
    while stop - 1 > unit.line and not unit.module.source.lines[stop - 2].strip():
        stop -= 1
    return range(unit.lines.start, max(stop, unit.line + 1))


def _span(source: SourceFile, lines: range) -> tuple[int, int]:
    return line_range(source.path, source.text, lines.start, lines.stop - 1)


def _members_in(source: SourceFile, holder: Unit | None) -> list[Member]:
    return members(source, source.scope_named(holder.qualname if holder else ""))


def _member(source: SourceFile, unit: Unit) -> Member:
    at = _span(source, unit.lines)[0]
    if found := [member for member in _members_in(source, unit.parent) if member.holds(at)]:
        return found[0]
    raise Refused(f"{unit} shares a line with its class")


def _by_path(units: Iterable[Unit]) -> dict[str, list[Unit]]:
    found = defaultdict(list)
    for unit in units:
        found[unit.path].append(unit)
    return found


def take_out(draft: Draft, units: Iterable[Unit]) -> None:
    """Delete units of the draft."""
    for path, chosen in _by_path(outermost(units)).items():
        with suppress(Refused):
            source = draft.source(path)
            edits = cut(source, [_member(source, unit) for unit in chosen if not unit.guarded])
            draft.edit(source, edits + [cut_lines(source.text, _span(source, u.lines)) for u in chosen if u.guarded])


def put_back(change: Change, draft: Draft, units: Iterable[Unit]) -> None:
    """Insert base units, each after the nearest one before it that is still there."""
    translator = cache(partial(Translator, change))
    places: defaultdict[str, defaultdict[tuple[Unit | None, Unit | None], list[Unit]]]
    places = defaultdict(lambda: defaultdict(list))
    for unit in outermost(units):
        holder = change.names.partner.get(unit.parent) if unit.parent else None
        home = unit.path if unit.path in change.target.modules else change.file_moves.heirs.get(unit.path)
        if (path := holder.path if holder else home) and not unit.guarded:
            earlier = map(change.names.partner.get, reversed(siblings(unit)[: siblings(unit).index(unit)]))
            anchor = next((each for each in earlier if each and (each.path, each.parent) == (path, holder)), None)
            places[path][holder, anchor].append(unit)
            for each in unit.walk():
                translator(unit.path).translate(each)
    for path, groups in places.items():
        with suppress(Refused):
            source, edits = draft.source(path), []
            for (holder, anchor), group in groups.items():
                code = _joined(translator, group)
                edits.append(_pasted(source, code, holder, anchor, change.target.modules[path].units))
            draft.edit(source, edits)


def _joined(translator: Callable[[str], Translator], units: list[Unit]) -> str:
    """With the blank lines that stood between them."""
    pieces: list[str] = []
    for unit in units:
        first = with_comments(unit).start
        while pieces and first > 1 and not unit.module.source.lines[first - 2].strip():
            first -= 1
        pieces.append("".join(translator(unit.path).lines(range(first, unit.lines.stop))))
    return "".join(piece if piece.endswith("\n") else piece + "\n" for piece in pieces)


def _pasted(source: SourceFile, code: str, holder: Unit | None, anchor: Unit | None, top: list[Unit]) -> Edit:
    others = [unit for unit in (holder.members if holder else top) if not unit.guarded]
    before = _member(source, others[0]) if others and not anchor else None
    after = _member(source, anchor) if anchor else None
    if holder and not others:
        after = next(reversed(_members_in(source, holder)), None)
    beside = before or after
    code = shift(code, code_margin(code), margin(line_at(source.text, beside.start)) if beside else "", docstrings=True)
    return paste(source, code, before=before, after=after)


def undo_edits(change: Change, draft: Draft, pairs: Iterable[Pair], residue: Lines | None) -> None:
    """Give each target unit its base's text: only where it has `residue`, or with None all of it."""
    translator = cache(partial(Translator, change))
    edits: defaultdict[str, list[Edit]] = defaultdict(list)
    for pair in pairs:
        with suppress(Refused):
            source = draft.source(pair.target.path)
            span = _span(source, own_lines(pair.target))
            edited = (
                whole_statements(pair.base, residue.get(("base", pair.base.path), ())) if residue else pair.base.lines
            )
            translator(pair.base.path).translate(pair.base, pair, set(pair.base.lines).difference(edited))
            olds = _in_place_of(pair, translator(pair.base.path), source.text[slice(*span)])
            olds = {number: with_newline(line, source.newline) for number, line in olds.items()}
            text = "".join(olds.values())
            if residue:
                news = dict(zip(own_lines(pair.target), split_lines(source.text[slice(*span)]), strict=True))
                added = whole_statements(pair.target, residue.get(("target", source.path), ()))
                blend = "".join(_blended(olds, news, set(edited), added))
                text = blend if pair.target.members or _parses(blend) else text
            edits[source.path].append(Edit(*span, text))
    for path, found in edits.items():
        with suppress(Refused):
            draft.edit(draft.source(path), found)


def _in_place_of(pair: Pair, translator: Translator, new: str) -> dict[int, str]:
    """The base unit's lines by number, at the margin of the target's."""
    numbers = own_lines(pair.base)
    code = "".join(translator.lines(numbers)).removesuffix("\n") + "\n"
    lines = split_lines(shift(code, code_margin(code), code_margin(new), docstrings=True))
    found = dict(zip(numbers, lines, strict=True))
    return {n: line for n, line in found.items() if not (pair.conversion and line.strip() == "@staticmethod")}


def _blended(olds: dict[int, str], news: dict[int, str], edited: set[int], added: set[int]) -> Iterator[str]:
    """The target's lines where only layout or prose differs, and the base's elsewhere."""
    old, new = list(olds), list(news)
    for _, a, b, c, d in SequenceMatcher(None, list(olds.values()), list(news.values()), False).get_opcodes():
        was, now = old[a:b], new[c:d]
        if edited.isdisjoint(was) and added.isdisjoint(now):
            yield from map(news.__getitem__, now)
            continue
        # A mechanical change that only touches the edit, such as a new signature above it, stays.
        (old_head, old_tail), (new_head, new_tail) = _clear_ends(was, edited), _clear_ends(now, added)
        is_replaced = not edited.isdisjoint(was) and not added.isdisjoint(now)
        head = (old_head, new_head) if is_replaced and old_head and new_head else (0, 0)
        tail = (old_tail, new_tail) if is_replaced and old_tail and new_tail else (0, 0)
        yield from map(news.__getitem__, now[: head[1]])
        yield from map(olds.__getitem__, was[head[0] : len(was) - tail[0]])
        yield from map(news.__getitem__, now[len(now) - tail[1] :])


def _clear_ends(numbers: list[int], marked: set[int]) -> tuple[int, int]:
    """Return how many lines stand before the first marked one, and after the last."""
    found = [at for at, number in enumerate(numbers) if number in marked] or [0]
    return found[0], len(numbers) - 1 - found[-1]


def whole_statements(unit: Unit, lines: Collection[int]) -> set[int]:
    """These lines, widened to whole statements or headers, which may have been wrapped in another way."""
    found = set(lines)
    for node in ast.walk(unit.node):
        if isinstance(node, ast.stmt):
            body = getattr(node, "body", None)
            span = range(node.lineno, lines_of(body[0]).start) if body else lines_of(node)
            found.update(span if any(number in lines for number in span) else ())
    return found


def _parses(code: str) -> bool:
    try:
        parse("if 1:\n" * bool(code_margin(code)) + code)
    except (SyntaxError, ValueError):
        return False
    return True
