"""Where the symbolic links of a tree lead."""

from __future__ import annotations

import os

from mrverify.vcs import Snapshot

_LINK = "120000"
_MOST_HOPS = 40  # Linux gives up after as many.


def links_in(snapshot: Snapshot) -> dict[str, str]:
    """Map each link that stays within the tree to the path at which it ends, whether or not anything is there."""
    paths = [path for path, entry in snapshot.entries.items() if entry.mode == _LINK]
    snapshot.preload(paths)
    return {path: end for path in paths if (end := _resolve(snapshot, path)) is not None}


def _resolve(snapshot: Snapshot, path: str) -> str | None:
    done: list[str] = []
    waiting, hops = path.split("/")[::-1], 0
    while waiting:
        if (part := waiting.pop()) == "..":
            if not done:
                return None
            done.pop()
        elif (entry := snapshot.entries.get(here := "/".join([*done, part]))) and entry.mode == _LINK:
            destination, hops = os.fsdecode(snapshot.read(here)), hops + 1
            if destination.startswith("/") or hops > _MOST_HOPS:
                return None
            waiting += destination.split("/")[::-1]
        elif part not in ("", "."):
            done.append(part)
    return "/".join(done)
