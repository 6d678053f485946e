"""A checkout in which calls are tried out, measured against a goal, and taken back."""

from __future__ import annotations

import importlib
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mrverify.edit import Project, Refused
from mrverify.infer.script.calls import Printer, ScriptCall
from mrverify.infer.script.render import EXPECT, MODULES
from mrverify.infer.script.repeats import gap, placed_lines
from mrverify.replay.scratch import Scratch
from mrverify.vcs import Snapshot, changed_paths

_FILE = 5  # what it takes, in words, to say that a file comes or goes


class TrialCheckout:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self.root = scratch, scratch.root
        self.base = self.tree = self.goal = scratch.repo.snapshot(scratch.base.id)
        self.refusal = ""  # why the last call that failed did so
        self._words: dict[str, Counter[bytes]] = {}
        self._gaps: dict[object, int] = {}
        self._names: dict[str, Any] = {name: importlib.import_module(name) for name in MODULES}
        self._names |= {"Path": Path, "Refused": Refused, "root": self.root, "project": Project(self.root)}
        exec(EXPECT, self._names)

    def aim_at(self, goal: str) -> None:
        self.goal = self._scratch.repo.snapshot(goal)

    def run(self, calls: Sequence[ScriptCall]) -> bool:
        """Run the very text that the script would hold. A helper that fails, for any reason, is just not used."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for call in calls:
                    exec(Printer({}).statement(call), self._names)
        except Exception as error:
            self.refusal = str(error)
            return False
        return True

    def reaches_goal(self, script: str) -> bool:
        """Return whether a whole script makes the goal of the base. In this process, the helpers parse little anew."""
        if "\nimport subprocess\n" in script:  # Git would see the variables of this process.
            return False
        self.go_to(self.base)
        names: dict[str, Any] = {}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                exec(script, names)
                names["transform"](self.root)
        except Exception:
            return False
        return self.result().entries == self.goal.entries

    def result(self) -> Snapshot:
        """The files as they are now, which become `tree` only by `go_to`."""
        return self._scratch.collect(self.goal.entries)

    def try_out(self, calls: Sequence[ScriptCall]) -> Snapshot | None:
        """What the calls make of `tree`, which stays as it is."""
        has_run = self.run(calls)
        made = self.result() if has_run or len(calls) > 1 else self.tree
        if made.entries != self.tree.entries:
            self.go_to(self.tree)
        return made if has_run else None

    def go_to(self, tree: Snapshot) -> None:
        self._scratch.reader.run("read-tree", "--reset", "-u", tree.id)
        self._scratch.reader.run("clean", "-fdxq")
        self.tree = tree

    def distance(self, tree: Snapshot) -> int:
        """The words that are not in the goal's file for them, plus those that are not in the goal at all.

        By the second, a rename counts as progress even in code that has yet to move.
        """
        paths, everywhere, total = changed_paths(tree, self.goal), Counter[bytes](), 0
        for side in (tree, self.goal):
            side.preload(paths)
        for path in paths:
            surplus = self._words_in(tree, path).copy()
            surplus.subtract(self._words_in(self.goal, path))
            everywhere.update(surplus)
            total += sum(map(abs, surplus.values())) + _FILE * ((path in tree.entries) != (path in self.goal.entries))
        return total + sum(map(abs, everywhere.values()))

    def gap(self, tree: Snapshot) -> int:
        """Return about how long the exact edits from a tree to the goal would be."""
        total = 0
        for path in changed_paths(tree, self.goal):
            key = tree.entries.get(path), self.goal.entries.get(path)
            if key not in self._gaps:
                sides = zip((tree, self.goal), key, strict=True)
                texts = (side.read(path).decode("latin-1") if entry and entry.is_file else "" for side, entry in sides)
                self._gaps[key] = gap(*map(placed_lines, texts))
            total += self._gaps[key]
        return total

    def _words_in(self, tree: Snapshot, path: str) -> Counter[bytes]:
        entry = tree.entries.get(path)
        if entry is None or not entry.is_file:
            return Counter()
        if entry.oid not in self._words:
            self._words[entry.oid] = Counter(re.findall(rb"[\w\x80-\xff]+", tree.read(path)))
        return self._words[entry.oid]
