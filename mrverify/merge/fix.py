"""Mend what a change left behind, where there is one right answer."""

from __future__ import annotations

from mrverify.check import check
from mrverify.merge.assembly.files import new_draft
from mrverify.merge.assembly.scope import Disturbance
from mrverify.merge.other_files import mend_mentions
from mrverify.merge.package_lists import mend_package_lists
from mrverify.merge.reading.read import Readers
from mrverify.merge.result import Fixed, Note
from mrverify.merge.text.draft import Draft
from mrverify.merge.three_way import notes_of
from mrverify.merge.tracking.items import Items
from mrverify.merge.tracking.names import Names
from mrverify.merge.tracking.steps import Steps
from mrverify.merge.wiring.rewire import Wiring
from mrverify.merge.wiring.verify import verify
from mrverify.model.finder import Modules
from mrverify.model.index import Index
from mrverify.model.module import Module
from mrverify.settings import load_settings
from mrverify.vcs import Entry, Repository
from mrverify.vcs.merging import edit_tree
from mrverify.vcs.objects import write_blobs


def fix(repo: Repository, base: str, target: str) -> Fixed:
    """Return the mended files of the tree `target`, and what `check` still finds. This writes only objects."""
    old, new = repo.snapshot(base), repo.snapshot(target)
    settings, parsed = load_settings(old), Modules()
    # The change is one side of a merge whose other side did nothing.
    items = Items({"ours": Steps(old, new, settings, parsed), "theirs": Steps(old, old, settings, parsed)})
    readers, version = Readers(Names(items), is_mending=True), items.versions["ours"]
    index = Index(version.program, settings.vendored)
    paths = {*index.files(*Disturbance(items, "ours").clues), *items.files["ours"]}
    paths = {path for path in paths if not index.is_vendored(path)}
    drafts = [_draft(readers, module) for module in map(version.module, sorted(paths)) if module]
    for page in Wiring(readers, new, drafts, (), settings.source_roots, parsed).rewire():
        verify(page)
    after = {draft.path: draft.encode(draft.lines) for draft in drafts if _is_sound(draft)}
    mends = [note for draft in drafts if draft.path in after for note in notes_of(draft)]
    for path in sorted(path for path in paths if not path.endswith(".py")):
        after[path], steps = mend_mentions(readers.names, path, new.read(path))
        mends += [Note(path, step) for step in steps]
    mends += [Note(*mend) for mend in mend_package_lists(items.steps["ours"].change.wheels, after)]
    after = {path: data for path, data in after.items() if data != new.read(path)}
    oids = write_blobs(repo.git, list(after.values()))
    tree = edit_tree(
        repo.git, target, {path: Entry(new.entries[path].mode, oid) for path, oid in zip(after, oids, strict=True)}
    )
    left = check(repo, base, tree, settings, repo.messages(base, "HEAD")).hazards
    return Fixed(
        {path: new.read(path) for path in after}, after, tuple(note for note in mends if note.path in after), left
    )


def _draft(readers: Readers, module: Module) -> Draft:
    lines = readers.lines("ours", module, range(1, len(module.source.lines) + 1))
    for line in (each for each in lines if each.doubts):
        line.settle()
    return new_draft(module, "", lines)


def _is_sound(draft: Draft) -> bool:
    """Return whether the mends left every line resolving at least as well as it did."""
    for line in (each for each in draft.lines if each.doubts):
        if not line.path or line.text != line.written:
            return False
        if (
            any(site.reference and site.meaning == site.reference.binding for site in line.sites)
            and len(line.sites) == 1
        ):
            return False
    return not any("would not parse" in why for line in draft.lines for why in line.doubts)
