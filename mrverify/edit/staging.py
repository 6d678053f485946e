"""Work out one helper's changes, without writing them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path

from mrverify.edit.analysis.cycles import ImportCycles, ImportEdge
from mrverify.edit.errors import Refused, warnings_held
from mrverify.edit.workspace import Mend, Workspace


def stage(
    root: Path, step: Callable[[Workspace], None], leave: Collection[str] = (), declined: Collection[Mend] = ()
) -> Workspace:
    """Try again with `if TYPE_CHECKING:` on the imports of each cycle found, for as long as that is news."""
    guarded: set[ImportEdge] = set()
    workspace = Workspace(root, leave, declined)
    for rule in leave:
        if not set(rule) & set("*?[") and not (root / workspace.checked(rule)).is_dir():
            workspace.existing(rule)
    while True:
        try:
            with warnings_held():
                step(workspace)
            return workspace
        except ImportCycles as cycles:
            if not (news := cycles.rings[0] - guarded or set().union(*cycles.rings) - guarded):
                raise Refused(str(cycles)) from None
            guarded |= news
            workspace = workspace.anew(guarded)
