"""Pair many trees that differ little from one another, parsing each file only once."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from mrverify.check.change import Change
from mrverify.model.finder import Modules
from mrverify.settings import Settings
from mrverify.vcs import Snapshot


class Pairing:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._modules: Modules = {}
        self._last: Change | None = None

    def __call__(self, base: Snapshot, target: Snapshot) -> Change:
        if not self._last or (self._last.base.snapshot, self._last.target.snapshot) != (base, target):
            self._last = Change(base, target, self.settings, self._modules, skims=True)
        return self._last


@contextmanager
def pairing(settings: Settings) -> Iterator[Pairing]:
    """Most syntax trees live to the end, so at its usual pace the collector would take half of the time."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield Pairing(settings)
    finally:
        gc.set_threshold(*before)
