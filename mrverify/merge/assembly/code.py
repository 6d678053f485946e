"""Merge the three versions of one item."""

from __future__ import annotations

import ast
from collections import Counter

from mrverify.merge.assembly.blocks import carry_blocks
from mrverify.merge.reading.read import Readers
from mrverify.merge.text.lines import SIDES, Line, Stage, conflict, opposite, sites_of
from mrverify.merge.text.logical import reindent, words
from mrverify.merge.text.statements import mark_new, merge_statements, narrow_conflict, same_code
from mrverify.merge.tracking.items import Item
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, is_prose, lines_of

Versions = dict[Stage, list[Line]]


class ItemMerger:
    def __init__(self, readers: Readers) -> None:
        self.readers, self.names, self.items = readers, readers.names, readers.names.items
        self.patches = carry_blocks(readers)
        self.edits: dict[Item, list[Stage]] = {}  # the sides that changed more of an item than its place and names

    def read(self, item: Item, stage: Stage, indent: str) -> list[Line]:
        segment = item.versions[stage]
        lines = self.patches.pop((item, stage), None) or self.readers.lines(stage, segment.module, segment.lines)
        reindent(lines, segment.indent, indent)
        return lines

    def merge(self, item: Item, indent: str) -> list[Line]:
        """Return an item's own lines, without those of its members."""
        versions = {stage: self.read(item, stage, indent) for stage in item.versions}
        self.edits[item] = [side for side in SIDES if side in versions and self._is_edited(item, versions, side)]
        if "base" not in versions:
            lines = self._added(item, versions)
        elif item.remover:
            lines = self._removed(item, versions)
        else:
            lines = self._kept(item, versions)
        for line in lines:
            if not line.is_new and not line.only:
                line.doubts, line.steps = [], []
        doubts = [*item.doubts, *self._guesses(item), *self._lost_edits(item, versions, lines)]
        if doubts and lines and not any(line.only for line in lines):
            edited = [
                line for line in lines if line.is_new and not item.doubts and not self._is_mover(item, line.stage)
            ]
            for line in edited if edited and "base" in versions else lines[:1]:
                line.doubts += doubts
        return lines

    def _is_mover(self, item: Item, side: Stage) -> bool:
        base = item.unit("base")
        return base is not None and not self.items.steps[side].certainty.is_sure(base)

    def _is_edited(self, item: Item, versions: Versions, side: Stage) -> bool:
        if "base" not in versions or item.versions[side] is item.versions["base"]:
            return "base" not in versions
        if self._reshaper(item) == side:
            old, new = (self._cut(item, stage, versions[stage])[1] for stage in ("base", side))
            return not same_code(old, new)
        return not same_code(versions["base"], versions[side])

    def _added(self, item: Item, versions: Versions) -> list[Line]:
        for lines in versions.values():
            mark_new([], lines)
        first, *others = versions.values()
        if not others or same_code(first, others[0]):
            return first
        if item.sample.kind == "import":
            return _merge_imports([], first, others[0])
        return narrow_conflict([], first, others[0], f"both sides added {item}")

    def _removed(self, item: Item, versions: Versions) -> list[Line]:
        if not self.edits[item] or item.sample.key == ("filler", 1):
            return []
        side = self.edits[item][0]
        mark_new(versions["base"], versions[side])
        if item.sample.kind == "import":
            return _merge_imports(versions["base"], [], versions[side])
        return conflict(versions["base"], versions.get("ours", []), versions.get("theirs", []), removal(item))

    def _kept(self, item: Item, versions: Versions) -> list[Line]:
        base, ours, theirs = (versions[stage] for stage in ("base", "ours", "theirs"))
        for side in SIDES:
            if item.versions[opposite(side)] is item.versions["base"]:
                mark_new(base, versions[side])
                for line in (each for each in versions[side] if not each.is_new):
                    line.settle()
                return versions[side]
        if reshaper := self._reshaper(item):
            return self._reshaped(item, versions, reshaper)
        lines = merge_statements(base, ours, theirs)
        if item.sample.kind == "import" and any(line.only for line in lines):
            return _merge_imports(*(self.read(item, stage, item.versions["ours"].indent) for stage in versions))
        return lines

    def _reshaper(self, item: Item) -> Stage | None:
        """Return the one side that made a function of a method or the reverse, or left a delegate for it."""
        base, steps = item.unit("base"), self.items.steps
        sides = [side for side in SIDES if base in steps[side].conversions or base in steps[side].delegates]
        return sides[0] if len(sides) == 1 else None

    def _cut(self, item: Item, stage: Stage, lines: list[Line]) -> tuple[list[Line], list[Line]]:
        """Return a function's header and its body. A delegate may have kept the docstring, which is then header."""
        segment, base = item.versions[stage], item.unit("base")
        assert isinstance(segment.node, Function)
        first = segment.node.body[0]
        has_delegate = any(base in self.items.steps[side].delegates for side in SIDES)
        number = lines_of(first).stop if has_delegate and is_prose(first) else lines_of(first).start
        at = max(number, segment.node.lineno + 1) - segment.lines.start
        while lines[at - 1].text.strip()[:1] in ("", "#"):
            at -= 1
        return lines[:at], lines[at:]

    def _reshaped(self, item: Item, versions: Versions, side: Stage) -> list[Line]:
        heads, bodies = (
            {stage: self._cut(item, stage, lines)[at] for stage, lines in versions.items()} for at in (0, 1)
        )
        editor = opposite(side)
        decorators = [
            [*map(ast.dump, getattr(item.versions[stage].node, "decorator_list", ()))] for stage in ("base", editor)
        ]
        is_bound = item.unit("base") in self.items.steps[side].delegates or decorators[0] != decorators[1]
        if is_bound and not same_code(heads["base"], heads[editor]):
            why = f"one side changed the header of {item}, and the other made {item.unit(side)} of it"
            header = conflict(heads["base"], heads["ours"], heads["theirs"], why)
        else:
            header = merge_statements(heads["base"], heads["ours"], heads["theirs"])
        return header + merge_statements(bodies["base"], bodies["ours"], bodies["theirs"])

    def _guesses(self, item: Item) -> list[str]:
        """Return why an edit may not belong where the other side's pairing puts it."""
        doubts = []
        for side in self.edits[item]:
            certainty, base = self.items.steps[opposite(side)].certainty, item.unit("base")
            if base is None and isinstance(item.holder, Item) and opposite(side) not in item.versions:
                holder = item.holder.unit("base")
                if holder and not certainty.is_sure(holder):
                    doubts.append(f"that {holder} became {item.holder.unit(opposite(side))} is only a guess")
            elif base and not certainty.is_sure(base):
                doubts.append(f"that {base} of {base.path} became this {item.unit(opposite(side))} is only a guess")
            elif base and (twin := self._twin(item, base, opposite(side))):
                doubts.append(f"this edit of {base} may also concern its double, {twin} of {twin.path}")
        return doubts

    def _twin(self, item: Item, base: Unit, side: Stage) -> Unit | None:
        steps, is_untouched = self.items.steps[side], item.versions.get(side) is item.sample
        return steps.doubles.get(base) or (None if is_untouched else steps.certainty.twin(base))

    def _lost_edits(self, item: Item, versions: Versions, lines: list[Line]) -> list[str]:
        """Count words, to show apart from any diff that the result holds both sides' edits and nothing else."""
        if (
            len(versions) < 3
            or len(self.edits[item]) == 0
            or item.sample.kind == "import"
            or any(line.only for line in lines)
        ):
            return []
        if any(item.versions[side] is item.versions["base"] for side in SIDES):
            return []
        base, ours, theirs, merged = (Counter(words(each)) for each in (*versions.values(), lines))
        for word in base | ours | theirs | merged:
            if base[word] in (ours[word], theirs[word]) and merged[word] != ours[word] + theirs[word] - base[word]:
                return [f"the merge of {item} does not hold the edits of both sides"]
        return []


def removal(item: Item) -> str:
    return f"one side deleted {item}, and the other changed it"


def _merge_imports(base: list[Line], kept: list[Line], other: list[Line]) -> list[Line]:
    """Merge two versions of an import statement as sets of names. The wiring tidies what this marks."""
    olds, ones, others = (
        {(site.text, site.spelling) for _, site in sites_of(lines, "import")} for lines in (base, kept, other)
    )
    for _, site in sites_of(kept, "import"):
        site.is_dropped = (site.text, site.spelling) in olds - others
    for line, site in sites_of(other, "import"):
        site.is_loose = line.is_new = (site.text, site.spelling) not in olds | ones
        site.is_dropped = not site.is_loose
    return kept + other if others - olds - ones else kept
