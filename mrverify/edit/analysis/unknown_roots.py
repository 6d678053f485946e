"""An import may reach a module through a folder that is not known to be on the path, and then cannot be rewritten."""

from __future__ import annotations

import re
import sys

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.offsets import any_word
from mrverify.edit.syntax.source import NotPython
from mrverify.edit.workspace import Workspace


def refuse_unknown_roots(workspace: Workspace) -> None:
    """Refuse a staged change that takes a name from a module which a file may import under another root."""
    before = workspace.on_disk()
    for path in (path for path in workspace.changed if path.endswith(".py") and before.exists(path)):
        # A bare name is too often that of a library, or of a script's own neighbour.
        names = {name: root for name, root in before.layout.other_names(path).items() if "." in name}
        names = {name: root for name, root in names.items() if name.partition(".")[0] not in sys.stdlib_module_names}
        if not names or (lost := _lost(before, workspace, path)) == set():
            continue
        tops = sorted({name.partition(".")[0] for name in names})
        for user in workspace.sources(workspace.grep(tops, rf"(?:import|from) +{any_word(tops)}")):
            is_read = lost is None or re.search(rf"\.{any_word(lost)}", workspace.read(user.path))
            for imported in (site.imported for site in user.sites if not site.imported.level):
                name = imported.module if imported.module in names else f"{imported.module}.{imported.name}"
                taken = imported.name if name == imported.module else None
                is_needed = imported.name in lost if lost and taken else is_read
                if name in names and is_needed and not before.layout.find(name, user.path):
                    raise Refused(
                        f"{user.path} imports {name}, which is {path} if {names[name]} is on the path; "
                        "add that folder to source-roots, so that the import can follow"
                    )


def _lost(before: Workspace, after: Workspace, path: str) -> set[str] | None:
    """Return the names that a module no longer has, or None if it is gone."""
    if not after.exists(path):
        return None
    try:
        return before.source(path).module.bindings.keys() - after.source(path).module.bindings.keys()
    except NotPython:
        return set()
