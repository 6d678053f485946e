"""One line on a terminal that says what is being waited for."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mrverify.escaping import printable
from mrverify.progress import listening

_ERASE = "\r\x1b[K"
_QUIET_SECONDS, _TICK_SECONDS = 1.0, 0.25


class _Status:
    """The command's current step, the stage within it, and the time so far."""

    def __init__(self, step: str) -> None:
        self._step, self._stage = step, ""
        self._start, self._is_drawn = time.monotonic(), False

    def on_step(self, step: str) -> None:
        self._step, self._stage = step, ""
        self.draw()

    def on_stage(self, stage: str, done: int, total: int) -> None:
        self._stage = f"{stage} {done:,}/{total:,}" if total else stage

    def draw(self, *_: object) -> None:
        seconds = time.monotonic() - self._start
        text = printable(": ".join(filter(None, (self._step, self._stage))) or "Working")
        self._is_drawn = True
        self._write(f"{text} ..." + (f" {seconds:.0f} s" if seconds >= _QUIET_SECONDS else ""))

    def erase(self) -> None:
        if self._is_drawn:
            self._write("")

    @staticmethod
    def _write(text: str) -> None:
        """Bypass the stream's buffer, which a signal handler must not enter."""
        with suppress(OSError):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            os.write(sys.stderr.fileno(), (_ERASE + text[: width - 1]).encode(sys.stderr.encoding, "replace"))


@contextmanager
def progress(step: str = "") -> Iterator[Callable[[str], None]]:
    """Show how far the work has come once it takes a second, and give a function that names its next step.

    A pipe or a log gets nothing. A timer redraws the line, since the work forks and so must not share a thread.
    """
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda step: None
        return
    status = _Status(step)
    handler = signal.signal(signal.SIGALRM, status.draw)
    signal.setitimer(signal.ITIMER_REAL, _QUIET_SECONDS, _TICK_SECONDS)
    try:
        with listening(status.on_stage):
            yield status.on_step
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        status.erase()
