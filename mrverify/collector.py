"""Keep Python's garbage collector away from the syntax trees, which stay alive to the end."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

_FEWEST_TO_COLLECT = 20_000
_pauses = count()


@contextmanager
def paused() -> Iterator[None]:
    """Looking for garbage among the trees would double the time for nothing."""
    was_enabled = gc.isenabled()
    if next(_pauses):
        gc.collect()  # Nothing else would free the trees of an earlier pause.
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            mark_all_old()  # This spares the collection that would follow at once.
            gc.enable()


def mark_all_old() -> None:
    gc.freeze()
    gc.unfreeze()


def collect_young() -> None:
    """Free the garbage among the objects that were made since the last call, or since `mark_all_old`."""
    if gc.get_count()[0] > _FEWEST_TO_COLLECT:
        gc.collect(0)
