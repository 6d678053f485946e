"""Mend a set of drafts until their names reach what they mean, or nothing more can be done."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from mrverify.merge.reading.read import Readers
from mrverify.merge.text.draft import Draft
from mrverify.merge.wiring.imports import prune_imports, repoint_imports
from mrverify.merge.wiring.page import Page
from mrverify.merge.wiring.uses import mend_uses
from mrverify.model.finder import Modules
from mrverify.model.program import Program
from mrverify.vcs import Snapshot
from mrverify.vcs.merging import PatchedSnapshot

_MOST_ROUNDS = 12  # Each re-export on the way to a name takes one.


class Wiring:
    def __init__(
        self,
        readers: Readers,
        tree: Snapshot,
        drafts: Sequence[Draft],
        removed: Collection[str],
        source_roots: Sequence[str],
        parsed: Modules,
    ) -> None:
        """The drafts take the place of files in `tree`, from which the paths in `removed` go."""
        self.readers, self.tree, self.drafts, self.removed = readers, tree, drafts, removed
        self.source_roots, self.parsed = source_roots, parsed
        self.pages = self._resolve()

    def _resolve(self) -> list[Page]:
        views = {draft: draft.view() for draft in self.drafts if not draft.is_gone}
        files = dict.fromkeys(self.removed) | {draft.path: draft.encode(lines) for draft, lines in views.items()}
        program = Program(PatchedSnapshot(self.tree, files), self.source_roots, self.parsed)
        version = self.readers.names.versions["base"].with_program(program)
        return [Page(self.readers.names, version, draft, lines) for draft, lines in views.items()]

    def _run(self, step: Callable[[Page], bool]) -> bool:
        changed = [step(page) for page in self.pages if not page.module.source.error]
        if any(changed):
            self.pages = self._resolve()
        return any(changed)

    def rewire(self) -> list[Page]:
        self._run(prune_imports)
        for _ in range(_MOST_ROUNDS):
            if not (
                self._run(lambda page: repoint_imports(page, waits=True))
                or self._run(lambda page: repoint_imports(page, waits=False))
                or self._run(lambda page: mend_uses(page, self.readers))
                or self._run(prune_imports)
            ):
                break
        return self.pages
