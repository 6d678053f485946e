"""Choose the files in which a refactor is in play. Every other file is left to git."""

from __future__ import annotations

from functools import cached_property
from posixpath import basename

from mrverify.merge.assembly.order import is_reordered
from mrverify.merge.reading.calls import called_name, new_signatures
from mrverify.merge.reading.members import lost_members
from mrverify.merge.reading.read import Readers
from mrverify.merge.text.lines import SIDES, STAGES, Stage, opposite
from mrverify.merge.tracking.extractions import extractions
from mrverify.merge.tracking.items import Items
from mrverify.merge.tracking.version import stem
from mrverify.vcs.snapshot import Needle
from mrverify.vcs.words import words_in


class Disturbance:
    """What one side's steps may concern in the other side's files."""

    def __init__(self, items: Items, side: Stage) -> None:
        self.items, self.side, self.steps = items, side, items.steps[side]
        self.paths = {items.final_path("base", path) for path in self.steps.files}  # Code entered or left these.
        self.linked: list[set[str]] = []  # Statements went from one of these to the other.
        self.names = {basename(stem(path)) for path in (*self.steps.files, *self.steps.folders)}
        for item in items.all:
            old, new = item.versions.get("base"), item.versions.get(side)
            if old and old.unit and new is not old:
                is_moved = new is not None and items.place(side, new) != items.place("base", old)
                if new and is_moved:
                    self.paths |= {items.final_path("base", old.path), items.final_path(side, new.path)}
                if is_moved or not new or not new.unit or new.unit.names != old.unit.names:
                    self.names.update(old.unit.names)
                    self.names.update([basename(stem(old.path))] if not old.parent and (is_moved or not new) else [])
        reshaped = (each.pair.base for group in self.steps.change.groups if group.is_exact for each in group.outcomes)
        self.paths.update(items.final_path("base", unit.path) for unit in (*self.steps.doubles, *reshaped))
        for caller, helper, is_inlined, *_ in extractions(self.steps):
            paths = (
                items.final_path("base", caller.path),
                items.final_path("base" if is_inlined else side, helper.path),
            )
            self.linked.append(set(paths))
            self.paths.update(paths)
        for path, segments in items.files[side].items():
            if path in self.steps.paths and is_reordered(
                side, [items.of[side, each] for top in segments for each in top.walk()]
            ):
                self.paths.add(items.final_path(side, path))

    @cached_property
    def clues(self) -> set[str]:
        """A file that holds none of these words cannot be concerned."""
        members = {name for _, *names in self.steps.attributes() for name in names}
        functions = {name for unit in new_signatures(self.steps) for name in (unit.name, called_name(unit))}
        return self.names | members | functions | set(lost_members(self.steps))

    @cached_property
    def _runs(self) -> set[bytes]:
        return {Needle(word).run for word in self.clues}

    def concerns(self, data: bytes) -> bool:
        return b"" in self._runs or not self._runs.isdisjoint(words_in(data))


def paths_in_play(readers: Readers, disturbances: dict[Stage, Disturbance]) -> set[str]:
    """Return paths of the merge."""
    items, found = readers.names.items, set()
    for side in SIDES:
        for stage in (side, "base"):
            for path in items.steps[side].paths & items.files[stage].keys():
                if _is_concerned(readers, disturbances[opposite(side)], stage, path):
                    found |= {
                        items.final_path(stage, path),
                        *(items.of[stage, each].path for each in items.segments(stage, path)),
                    }
    # Git may have merged an edit into a file that it takes for a rename, so both ends are made here or neither.
    pairs = [(side, *pair) for side in SIDES for pair in items.steps[side].renamed_by_git]
    for side, old, new in pairs:
        if old in items.files["base"] and new in items.files[side]:
            ends = {items.final_path("base", old), items.final_path(side, new)}
            found |= ends if ends & found else set()
    for ends in (ends for side in SIDES for ends in disturbances[side].linked):
        found |= ends if ends & found else set()
    return found - items.unreadable


def _is_concerned(readers: Readers, disturbance: Disturbance, stage: Stage, path: str) -> bool:
    items, other = readers.names.items, disturbance.steps
    origin, final = items.ancestor(stage, path), items.final_path(stage, path)
    if final in disturbance.paths or (origin and items.final_path("base", origin) in disturbance.paths):
        return True
    if final != path and stage != "base":
        return True
    is_shared = origin in other.paths
    if is_shared and (origin is None or origin not in other.side.snapshot.entries):
        return False  # The other side deleted the file, which git reports.
    module = items.versions[stage].program.module(path)
    if not is_shared and (stage == "base" or not disturbance.concerns(module.source.data)):
        return False
    reader = readers.read(stage, module)
    old = items.versions["base"].module(origin or "")
    known = set(old.source.lines) if old else set()
    doubted = (
        number for number in (*reader.doubts, *reader.alarms) if reader.doubts.get(number) or number in reader.alarms
    )
    return reader.is_affected or any(module.source.lines[number - 1] not in known for number in doubted)


def replaced_paths(items: Items, paths: set[str]) -> set[str]:
    """Return the paths that the files in play have in any version."""
    return paths | {path for stage in STAGES for path in items.files[stage] if items.final_path(stage, path) in paths}
