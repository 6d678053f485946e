"""An item is one segment as the base and the two sides have it, with the file or class that holds it in the merge."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mrverify.merge.text.lines import SIDES, STAGES, Stage, opposite
from mrverify.merge.tracking.segments import Segment, cut
from mrverify.merge.tracking.steps import Steps
from mrverify.merge.tracking.version import Version
from mrverify.model.module import Module, Unit


@dataclass(eq=False)
class Item:
    versions: dict[Stage, Segment]
    holder: Item | str = ""  # a class, a guard or a path
    doubts: list[str] = field(default_factory=list)

    @property
    def sample(self) -> Segment:
        return next(iter(self.versions.values()))

    @property
    def path(self) -> str:
        return self.holder if isinstance(self.holder, str) else self.holder.path

    @property
    def remover(self) -> Stage | None:
        """This is a side that deleted the item."""
        return next((side for side in SIDES if side not in self.versions), None) if "base" in self.versions else None

    def unit(self, stage: Stage) -> Unit | None:
        return self.versions[stage].unit if stage in self.versions else None

    def __str__(self) -> str:
        unit = self.sample.unit
        if unit is None:
            return {"head": "the top of the file", "import": "an import"}.get(self.sample.kind, "a statement")
        return unit.qualname or "a statement"


class Items:
    """The items of every Python file that either side changed."""

    def __init__(self, steps: Mapping[Stage, Steps]) -> None:
        self.steps = steps
        self.versions: dict[Stage, Version] = {"base": steps["ours"].base, **{side: steps[side].side for side in SIDES}}
        self.ancestors = {side: {new: old for old, new in steps[side].files.items()} for side in SIDES}
        self.files: dict[Stage, dict[str, list[Segment]]] = {stage: {} for stage in STAGES}
        self.unreadable: set[str] = set()
        self._cut(sorted(path for side in SIDES for path in steps[side].paths if path.endswith(".py")))
        self.all: list[Item] = []
        self.of: dict[tuple[Stage, Segment | Unit], Item] = {}
        self._track_base()
        self._track_additions()
        for item in self.all:
            self._hold(item)

    def _cut(self, paths: list[str]) -> None:
        done: dict[Module, list[Segment]] = {}
        for path in paths:
            modules = {
                stage: each.module(path) for stage, each in self.versions.items() if path in each.snapshot.entries
            }
            if None in modules.values():
                self.unreadable.add(path)
                continue
            for stage, module in modules.items():
                if module:
                    self.files[stage][path] = done[module] = done.get(module) or cut(module)

    def segments(self, stage: Stage, path: str) -> Iterator[Segment]:
        for top in self.files[stage].get(path, ()):
            yield from top.walk()

    def held(self, path: str) -> list[Item]:
        """Return the items of one file of the merge."""
        return self._by_path.get(path, [])

    @cached_property
    def _by_path(self) -> dict[str, list[Item]]:
        found: dict[str, list[Item]] = {}
        for item in self.all:
            found.setdefault(item.path, []).append(item)
        return found

    def heir(self, side: Stage, path: str) -> str:
        """Return the path that a side has for a file of the base."""
        return self.steps[side].files.get(path, path)

    def ancestor(self, stage: Stage, path: str) -> str | None:
        """Return the file of the base that a file carries on."""
        found = path if stage == "base" else self.ancestors[stage].get(path, path)
        return found if found in self.versions["base"].snapshot.entries else None

    def final_path(self, stage: Stage, path: str) -> str:
        """Return the path that a file or a folder has in the merge."""
        origin = self.ancestor(stage, path)
        for side in SIDES if origin else ():
            if origin in self.steps[side].files:
                return self._in_moved_folder(opposite(side), self.steps[side].files[origin])
        for side in () if origin else SIDES:
            path = path if side == stage else self._in_moved_folder(side, path)
        return path

    def _in_moved_folder(self, side: Stage, path: str) -> str:
        folder = path
        while folder and folder not in self.steps[side].folders:
            folder = folder.rpartition("/")[0]
        return self.steps[side].folders[folder] + path[len(folder) :] if folder else path

    def _add(self, item: Item, stage: Stage, segment: Segment) -> None:
        item.versions[stage] = segment
        self.of[stage, segment] = item
        if segment.unit:
            self.of[stage, segment.unit] = item

    def _track_base(self) -> None:
        for path in self.files["base"]:
            for segment in self.segments("base", path):
                self.all.append(Item({}))
                self._add(self.all[-1], "base", segment)
        for side in SIDES:
            segments = [segment for path in self.files[side] for segment in self.segments(side, path)]
            by_unit = {segment.unit: segment for segment in segments if segment.unit}
            by_key = {(segment.parent or segment.path, segment.key): segment for segment in segments if segment.key}
            for item in self.all:
                old = item.versions["base"]
                if old.path not in self.steps[side].paths:
                    found: Segment | None = old
                elif old.unit:
                    found = by_unit.get(self.steps[side].partner.get(old.unit, old.unit))
                elif old.parent:
                    found = by_key.get((self.of["base", old.parent].versions.get(side, ""), old.key))
                else:
                    found = self._same_head(side, old, by_key) or by_key.get((self.heir(side, old.path), old.key))
                if found and (side, found) not in self.of:
                    self._add(item, side, found)

    def _same_head(
        self, side: Stage, old: Segment, by_key: Mapping[tuple[Segment | str, Hashable], Segment]
    ) -> Segment | None:
        """Return the head of the file that got the docstring of a file which was split."""
        paths = (
            [self.heir(side, old.path), *self.steps[side].successors.get(old.path, ())] if old.kind == "head" else []
        )
        heads = (by_key.get((path, "head")) for path in paths)
        return next((head for head in heads if head and head.text == old.text), None)

    def _track_additions(self) -> None:
        """Two additions are one item if they have the same name in the same place."""
        added: defaultdict[Hashable, list[Item]] = defaultdict(list)
        for side in SIDES:
            for path in self.files[side]:
                for segment in (each for each in self.segments(side, path) if (side, each) not in self.of):
                    name = segment.key or (segment.unit and segment.unit.names) or segment.text
                    alike = added[self.place(side, segment), name]
                    item = (
                        next((each for each in alike if side not in each.versions), None) if side == "theirs" else None
                    )
                    if item is None:
                        item = Item({})
                        self.all.append(item)
                        alike.append(item)
                    self._add(item, side, segment)

    def place(self, stage: Stage, segment: Segment) -> Item | str:
        """Return what holds a segment in its own version, in the merge's terms."""
        return self.of[stage, segment.parent] if segment.parent else self.final_path(stage, segment.path)

    def _hold(self, item: Item) -> None:
        places = {stage: self.place(stage, segment) for stage, segment in item.versions.items()}
        moved = [places[side] for side in SIDES if places.get(side, places.get("base")) != places.get("base")]
        item.holder = moved[0] if moved else places["base"]
        base = item.versions.get("base")
        heirs = {self.steps[side].files.get(base.path) for side in SIDES} if base and not base.parent else set()
        if len(set(moved)) > 1 or (len(heirs - {None}) > 1 and item.sample.unit):
            ours, theirs = (item.versions[side].path if side in item.versions else "nowhere" for side in SIDES)
            item.doubts.append(f"the two sides moved {item} to different places, in {ours} and in {theirs}")
        above, seen = item.holder, {item}
        while isinstance(above, Item) and above not in seen:
            seen.add(above)
            above = above.holder
        if isinstance(above, Item):
            item.holder = self.final_path(next(iter(item.versions)), item.sample.path)
            item.doubts.append(f"each side moved a class into the other, and one of them is {item}")
