"""Carry the edit of statements that the other side extracted into a new function, or inlined from an old one.

The edit is taken out of its own version and put into the other side's. What has no place there stays, and conflicts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from mrverify.merge.assembly.variables import Statement, reads, statement, surely_set, writes
from mrverify.merge.reading.read import Readers
from mrverify.merge.text.diff3 import hunks, matches
from mrverify.merge.text.lines import SIDES, Line, Stage, opposite
from mrverify.merge.text.logical import logical_lines, reindent
from mrverify.merge.tracking.extractions import Extraction, extractions
from mrverify.merge.tracking.items import Item
from mrverify.model.syntax import Function, decorated_with, dotted, parameters

Patches = dict[tuple[Item, Stage], list[Line]]


def carry_blocks(readers: Readers) -> Patches:
    """Return the lines to merge in the place of some versions of some items."""
    patches: Patches = {}
    items = readers.names.items
    for side in SIDES:
        for extraction in extractions(items.steps[side]):
            caller = items.of.get(("base", extraction.caller))
            helper = items.of.get(("base" if extraction.is_inlined else side, extraction.helper))
            if caller and helper and len(caller.versions) == 3 and len(helper.versions) == 1 + extraction.is_inlined:
                if any(each.versions.get(opposite(side), each.sample) is not each.sample for each in (caller, helper)):
                    _Transfer(readers, patches, side, extraction, caller, helper).run()
    return patches


def _lines(statements: Iterable[Statement]) -> list[Line]:
    return [line for each in statements for line in each.logical.lines]


def _changes(old: Sequence[Statement], new: Sequence[Statement]) -> list[tuple[range, range]]:
    return list(hunks([each.logical.key for each in old], [each.logical.key for each in new]))


class _Transfer:
    """The statements went from the source to the target. `side` moved them, and `editor` is the other side."""

    def __init__(
        self, readers: Readers, patches: Patches, side: Stage, extraction: Extraction, caller: Item, helper: Item
    ) -> None:
        self.readers, self.patches, self.extraction, self.caller = readers, patches, extraction, caller
        self.side, self.editor = side, opposite(side)
        self.source, self.target = (helper, caller) if extraction.is_inlined else (caller, helper)
        self.base, self.edited = self._read(self.source, "base"), self._read(self.source, self.editor)
        self.arrived = self._read(self.target, side)
        self.places = self._places()
        self.moved = [self.base[at] for at in self.places]
        self.moved_lines = {each.logical.code for each in self.moved}
        calling = self._read(caller, "base" if extraction.is_inlined else side)
        self.call = next(each for each in calling if each.logical.lines[-1].number >= extraction.call.lineno)
        self.passed, self.replaced = self._parameters()

    def _read(self, item: Item, stage: Stage) -> list[Statement]:
        if (segment := item.versions.get(stage)) is None:
            return []
        lines = self.patches.get((item, stage)) or self.readers.lines(stage, segment.module, segment.lines)
        return [statement(self.readers.names.items, each) for each in logical_lines(lines)]

    def _places(self) -> dict[int, int]:
        """Return the index in the target of each statement that left the source for it."""
        olds, news = ([each.logical.code for each in listed] for listed in (self.base, self.arrived))
        stayed = matches(olds, [each.logical.code for each in self._read(self.source, self.side)])
        known = matches(news, [each.logical.code for each in self._read(self.target, "base")])
        counts = Counter(olds), Counter(news)
        there = {code: at for at, code in enumerate(news) if counts[0][code] == counts[1][code] == 1}
        found = {at: there[code] for at, code in enumerate(olds) if code in there and at and at not in stayed}
        found = {at: place for at, place in found.items() if place and place not in known}
        # A statement that stands more than once goes with its neighbour.
        for step, order in ((1, range(1, len(olds))), (-1, range(len(olds) - 1, 0, -1))):
            for at in (at for at in order if at - step in found and at not in found and at not in stayed):
                place = found[at - step] + step
                if 0 < place < len(news) and news[place] == olds[at] and place not in known:
                    found[at] = place
        claims = Counter(found.values())
        return {at: place for at, place in sorted(found.items()) if claims[place] == 1}

    def _parameters(self) -> tuple[set[str], set[str]]:
        """Return the parameters that are given the caller's variable of the same name, and the names that differ."""
        helper, call = self.extraction.helper, self.extraction.call
        assert isinstance(helper.node, Function)
        is_bound = bool(helper.parent) and not decorated_with(helper.node, "staticmethod")
        names = [each.arg for each in parameters(helper.node.args)]
        given = dict(zip(names, [getattr(call.func, "value", call)] * is_bound + call.args, strict=False))
        given |= {each.arg: each.value for each in call.keywords if each.arg}
        passed = {name for name in names if dotted(given.get(name, call)) == name}
        passed -= {each.arg for each in (helper.node.args.vararg, helper.node.args.kwarg) if each}
        renames = self.readers.names.steps[self.side].variables()
        renamed = {name for unit, _, old, new, _ in renames if unit is self.extraction.caller for name in (old, new)}
        return passed - renamed, set(names) - passed | renamed

    def run(self) -> None:
        edited, arrived = ([list(each.logical.lines) for each in listed] for listed in (self.edited, self.arrived))
        changes = _changes(self.base, self.edited)
        placed = {old: place for old, new in changes if (place := self._place(old, new))}
        carried = [each for old, new in changes if old in placed for each in self.edited[new.start : new.stop]]
        self.moved_lines |= {each.logical.code for each in carried}
        outside = [each for old, new in changes if old not in placed for each in self.edited[new.start : new.stop]]
        for old, new in (change for change in changes if change[0] in placed):
            (at, before, after), removed = placed[old], self.base[old.start : old.stop]
            doubt, lines = self._doubt(old, new, outside), _lines(self.edited[new.start : new.stop])
            if doubt and not lines:
                continue
            rivals = [line.copy() for line in _lines(removed)], _lines(self.arrived[at : at + len(old)])
            reindent(lines, before, after)
            reindent(rivals[0], before, after)
            for line in lines:
                line.rivals, line.doubts = rivals, line.doubts + [doubt] * bool(doubt)
            step = f"the edit of {self.source} followed its statements into {self.target}"
            (lines or _lines(self.arrived[at - 1 : at]))[0].steps += [] if doubt else [step]
            arrived[at : at + len(old)] = [[] for _ in old]
            arrived[at][:0] = lines
            edited[new.start : new.stop] = [[] for _ in new]
            edited[new.start - 1] += _lines(removed)
        for key, groups in (((self.source, self.editor), edited), ((self.target, self.side), arrived)):
            self.patches[key] = [line for lines in groups for line in lines]
        self._doubt_the_caller()

    def _place(self, old: range, new: range) -> tuple[int, str, str] | None:
        """Return where some statements of the source begin in the target, and their margin in each."""
        span = old or range(old.start - 1, old.start + 1)  # An insertion needs both of its neighbours.
        found = [self.places.get(at, 0) for at in span]
        if not self.extraction.is_only_use or not found[0] or found != list(range(found[0], found[0] + len(span))):
            return None
        pairs = [(self.base[at].logical.margin, self.arrived[self.places[at]].logical.margin) for at in span]
        before, after = min(pairs)
        is_rigid = all(margin == after + was[len(before) :] for was, margin in pairs)
        if not is_rigid or any(self.edited[at].depth < len(before) for at in new):
            return None
        return found[0] + (not old), before, after

    def _doubt(self, old: range, new: range, outside: list[Statement]) -> str:
        """Return why some new statements may mean something else in the target, if they may."""
        removed, added = (
            [each for each in listed[span.start : span.stop] if not each.logical.is_inert]
            for listed, span in ((self.base, old), (self.edited, new))
        )
        why = f"these statements of {self.source} are now in {self.target}, where"
        is_alike = [each.shape for each in removed] == [each.shape for each in added]
        if not is_alike and (word := next((word for each in removed + added for word in each.frame_words), "")):
            return f"{why} `{word}` may have another effect"
        below = next((each for each in self.base[old.stop :] if not each.logical.is_inert), None)
        if not is_alike and below and self._opens_onto(removed, added, below):
            return f"{why} a change of their nesting may leave a variable unset"
        unknown = {
            name for at in new for name in self.edited[at].reads - self._set_above(self.edited, at)
        } - self.passed
        if is_alike:
            unknown &= {name for was, now in zip(removed, added, strict=True) for name in now.reads - was.reads}
        else:
            depth = min((each.depth for each in (*removed, *added)), default=0)
            others = (*self.base, *self.arrived, *outside, *self._read(self.target, self.editor))
            # A variable may be set at will if it is new, or if the moved statements set it here in any case.
            free = writes(added) - reads(others) - writes(others) | self.passed & self.call.writes
            free |= surely_set(self.base[: old.start], depth, self._has_moved)
            free |= surely_set(added, depth, lambda _: True) & surely_set(removed, depth, lambda _: True)
            unknown |= writes(removed + added) - free
        unknown |= (reads(added) | writes(added)) & self.replaced
        return f"{why} {min(unknown)} may be another variable" if unknown else ""

    def _has_moved(self, each: Statement) -> bool:
        return each.logical.code in self.moved_lines

    def _set_above(self, statements: list[Statement], at: int) -> set[str]:
        return surely_set(statements[:at], statements[at].depth, self._has_moved)

    def _opens_onto(self, removed: list[Statement], added: list[Statement], below: Statement) -> bool:
        """Return whether an edit changes which block holds the statement that follows it."""
        depth = min((each.depth for each in (*removed, *added)), default=below.depth)
        is_continued = below.depth > depth or below.clause in ("elif", "else", "except", "finally")
        holders = ([each.shape for each in listed if each.clause] for listed in (removed, added))
        return is_continued and next(holders) != next(holders)

    def _doubt_the_caller(self) -> None:
        """Doubt an edit of the caller's other statements that counts on a variable which the moved ones set."""
        hidden = writes(self.arrived if not self.extraction.is_inlined else self.base[1:]) | writes(self.moved)
        hidden = (hidden - self.passed | writes(self.moved)) - self.call.writes
        base, edited = self._read(self.caller, "base"), self._read(self.caller, self.editor)
        barriers = {self.call.logical.code, *self.moved_lines}
        for old, new in _changes(base, edited):
            removed, added = base[old.start : old.stop], edited[new.start : new.stop]
            if [(each.shape, each.reads & hidden) for each in removed] == [(e.shape, e.reads & hidden) for e in added]:
                continue
            names = writes(removed) & hidden
            for at in new:
                sure = surely_set(edited[:at], edited[at].depth, lambda each: each.logical.code not in barriers)
                names |= edited[at].reads & hidden - sure
            if names:
                why = f"the statements that set {min(names)} moved from {self.source} to {self.target}"
                (_lines(added)[-1].doubts if added else self.caller.doubts).append(why)
        self.patches[self.caller, self.editor] = _lines(edited)
