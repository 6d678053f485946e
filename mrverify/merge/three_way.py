"""Merge two trees by definition where a refactor is in play, and as git does everywhere else."""

from __future__ import annotations

from collections.abc import Mapping

from mrverify.check.change import Change
from mrverify.merge.assembly.files import Assembler
from mrverify.merge.assembly.scope import Disturbance, paths_in_play, replaced_paths
from mrverify.merge.hazards import is_still_the_same, new_alarms, reshaped_and_edited, risky_lines
from mrverify.merge.reading.read import Readers
from mrverify.merge.result import Merged, Note
from mrverify.merge.text.draft import Draft
from mrverify.merge.text.lines import SIDES, STAGES, Stage, opposite
from mrverify.merge.tracking.items import Items
from mrverify.merge.tracking.names import Names
from mrverify.merge.tracking.placement import place_additions
from mrverify.merge.tracking.steps import Steps
from mrverify.merge.wiring.rewire import Wiring
from mrverify.merge.wiring.verify import verify
from mrverify.model.finder import Modules
from mrverify.settings import load_settings
from mrverify.vcs import Entry, Repository
from mrverify.vcs.merging import Stages, TreeMerge, edit_tree
from mrverify.vcs.objects import write_blobs


class ThreeWay:
    def __init__(
        self, repo: Repository, trees: Mapping[Stage, str], labels: Mapping[Stage, str], plain: TreeMerge
    ) -> None:
        """`plain` is git's own merge of the trees."""
        self.repo, self.labels, self.plain = repo, labels, plain
        self.trees = {stage: repo.snapshot(trees[stage]) for stage in STAGES}
        self.settings = load_settings(self.trees["base"])
        self.parsed: Modules = {}
        self.items = Items(
            {side: Steps(self.trees["base"], self.trees[side], self.settings, self.parsed) for side in SIDES}
        )
        place_additions(self.items)
        self.readers = Readers(Names(self.items))
        self.disturbances = {side: Disturbance(self.items, side) for side in SIDES}

    def run(self) -> Merged:
        paths = paths_in_play(self.readers, self.disturbances)
        assembler = Assembler(self.readers)
        drafts = [assembler.draft(path) for path in sorted(paths)]
        replaced = replaced_paths(self.items, paths)
        if drafts:
            wiring = Wiring(
                self.readers,
                self.repo.snapshot(self.plain.tree),
                drafts,
                replaced,
                self.settings.source_roots,
                self.parsed,
            )
            for page in wiring.rewire():
                verify(page)
        merged = self._write(drafts, replaced)
        if drafts and not merged.conflicts and self._doubt_hazards(drafts, merged.outcome.tree):
            merged = self._write(drafts, replaced)
        return self._with_unreadable(merged)

    def _doubt_hazards(self, drafts: list[Draft], tree: str) -> bool:
        by_path, is_doubted = {draft.path: draft for draft in drafts}, False
        for side in SIDES:
            refactor = self.disturbances[opposite(side)]
            risky = list(risky_lines(self.items, drafts, side, refactor)) if refactor.paths or refactor.clues else []
            reshaped = [item for item in reshaped_and_edited(self.items, side) if item.path in by_path]
            if not risky and not reshaped:
                continue
            redone = Change(self.trees[side], self.repo.snapshot(tree), self.settings, self.parsed)
            for item in (each for each in reshaped if not is_still_the_same(redone, each.unit(side))):
                span, lines = item.versions[side], by_path[item.path].lines
                edits = [line for draft in drafts for line in draft.lines if line.is_new and line.stage == side]
                own = [line for line in edits if line.path == span.path and line.number in span.lines]
                (own or edits or lines)[0].doubts.append(
                    f"{item} was rewritten in a way that may not hold for this edit"
                )
                is_doubted = True
            for hazard in new_alarms(redone, refactor.steps.change, self.settings.ignore) if risky else ():
                lines = by_path[hazard.path].lines if hazard.path in by_path else []
                here = [
                    line for line in lines[hazard.line - 1 : hazard.line] if line.is_new and line.stage == side
                ] or [line for line in risky if line in lines]
                (here or risky)[0].doubts.append(f"{hazard.message} [{hazard.rule}, at {hazard.path}:{hazard.line}]")
                is_doubted = True
        return is_doubted

    def _write(self, drafts: list[Draft], replaced: set[str]) -> Merged:
        git, drafts = self.repo.git, [draft for draft in drafts if not draft.is_gone]
        for draft in drafts:
            draft.raise_doubts()
        conflicted = [draft for draft in drafts if draft.is_conflicted]
        shows_base = bool(conflicted) and "diff3" in git.text("config", "merge.conflictStyle", ok=(0, 1))
        contents = [draft.marked(self.labels, shows_base) for draft in drafts]
        oids = iter(write_blobs(git, contents + [draft.stage(stage) for draft in conflicted for stage in STAGES]))
        changes: dict[str, Entry | None] = dict.fromkeys(replaced)
        changes |= {draft.path: Entry(draft.mode, next(oids)) for draft in drafts}
        unmerged: dict[str, Stages] = {
            path: stages for path, stages in self.plain.unmerged.items() if path not in replaced
        }
        unmerged |= {
            draft.path: {number: Entry(draft.mode, next(oids)) for number in (1, 2, 3)} for draft in conflicted
        }
        messages = [
            each
            for each in self.plain.messages
            if replaced.isdisjoint(each.paths) or not unmerged.keys().isdisjoint(set(each.paths) - replaced)
        ]
        is_clean = not unmerged and not any(each.text.startswith("CONFLICT") for each in messages)
        outcome = TreeMerge(edit_tree(git, self.plain.tree, changes), is_clean, unmerged, messages)
        conflicts = [
            Note(draft.path, why, line)
            for draft in conflicted
            for line, whys in draft.conflicts(shows_base)
            for why in whys
        ]
        return Merged(outcome, tuple(note for draft in drafts for note in notes_of(draft)), tuple(conflicts))

    def _with_unreadable(self, merged: Merged) -> Merged:
        """Stop at a changed file that does not parse, if it mentions something that the other side moved or renamed."""
        outcome, conflicts = merged.outcome, list(merged.conflicts)
        result = self.repo.snapshot(outcome.tree)
        for side in SIDES:
            refactor = self.disturbances[opposite(side)]
            for path in sorted(self.items.unreadable & self.items.steps[side].paths - outcome.unmerged.keys()):
                entry = result.entries.get(path)
                if (
                    entry
                    and entry.is_file
                    and (refactor.paths or refactor.steps.forward)
                    and refactor.concerns(result.read(path))
                ):
                    outcome.unmerged[path] = dict.fromkeys((2, 3), entry)
                    conflicts.append(Note(path, "a version of it does not parse, so it could not follow the refactor"))
        return Merged(outcome._replace(is_clean=outcome.is_clean and not conflicts), merged.carried, tuple(conflicts))


def notes_of(draft: Draft) -> list[Note]:
    steps = (step for line in draft.lines if not line.only for step in line.steps)
    return [Note(draft.path, text) for text in dict.fromkeys([*draft.notes, *steps])]
