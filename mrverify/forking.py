"""Work on another core with all that this process has read so far."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from mrverify import progress
from mrverify.signals import STOP_SIGNALS, uninterrupted

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def forked(task: Callable[[], Result], otherwise: Callable[[], Result] | None = None) -> Iterator[Callable[[], Result]]:
    """Start a task in a copy of this process, and give a function that waits for its result.

    If there is no copy or it gave no result, that function runs `otherwise`, or the task, so errors are raised as ever.
    Only Linux forks safely, and a process that is one of several workers has no core to spare.
    """
    import multiprocessing  # A small change never gets here.

    if sys.platform != "linux" or cores() < 2 or multiprocessing.parent_process():
        yield otherwise or task
        return
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_work, args=(task, receiver, sender))
    owner = os.getpid()

    def wait() -> Result:
        if os.getpid() == owner:  # A later copy has this pipe too, and two readers would tear the answer apart.
            with suppress(EOFError, OSError):
                result: Result = receiver.recv()
                return result
        return (otherwise or task)()

    try:
        with sender, uninterrupted(), suppress(OSError):
            child.start()
        yield wait
    finally:
        receiver.close()
        if child.pid:
            child.kill()
            child.join()


def _work(task: Callable[[], object], receiver: Connection, sender: Connection) -> None:
    """Say nothing and clean up nothing, as the terminal and the scratch folders are the parent's."""
    receiver.close()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    with suppress(Exception), progress.listening(lambda *_: None):
        sender.send(task())
    os._exit(0)
