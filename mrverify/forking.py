"""Work on another core with all that this process has read so far."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mrverify import progress
from mrverify.signals import STOP_SIGNALS, uninterrupted

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")
Hint = TypeVar("Hint")
SECONDS_BEFORE_SIFTING = 0.3
_MOST_SIFTERS = 4
ONLY_WORKER = "only worker"  # A process of this name may fork as its parent could.


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def step_aside() -> None:
    """Keep this thread, and all that it starts, off one core, so that the main work need not share that."""
    if hasattr(os, "sched_setaffinity"):
        with suppress(OSError):  # There may be no other core.
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[1:])


def may_fork() -> bool:
    """Only Linux forks safely, and a process that is one of several workers has no core to spare."""
    import multiprocessing  # A small change never gets here.

    is_alone = not multiprocessing.parent_process() or multiprocessing.current_process().name == ONLY_WORKER
    return sys.platform == "linux" and cores() > 1 and is_alone


@contextmanager
def forked(task: Callable[[], Result], otherwise: Callable[[], Result] | None = None) -> Iterator[Callable[[], Result]]:
    """Start a task in a copy of this process, and give a function that waits for its result.

    If there is no copy or it gave no result, that function runs `otherwise`, or the task, so errors are raised as ever.
    """
    import multiprocessing

    if not may_fork():
        yield otherwise or task
        return
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_work, name="copy", args=(task, receiver, sender))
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


def sifted(
    task: Callable[[Item, Hint | None], tuple[Result, Hint] | None], items: Sequence[Item], stage: str
) -> list[Result]:
    """Return, in order, the results that a task finds for some items. With each it gives a hint for finding it quickly.

    A result cannot leave its process. So once the work is slow, copies find out which items have one, and their hints.
    """
    found: dict[int, tuple[Result, Hint] | None] = {}

    def work(number: int, hint: Hint | None = None) -> None:
        progress.advance(stage, len(found), len(items))
        found[number] = task(items[number], hint)

    def hints_for(numbers: range) -> dict[int, Hint | None]:
        return {number: each[1] if (each := task(items[number], None)) else None for number in numbers}

    start = time.monotonic()
    while len(found) < len(items) and time.monotonic() - start < SECONDS_BEFORE_SIFTING:
        work(len(found))
    rest = range(len(found), len(items))
    count = min(cores(), _MOST_SIFTERS, len(rest))
    with ExitStack() as stack:
        shares = (partial(hints_for, rest[first::count]) for first in range(1, count))
        waits = [stack.enter_context(forked(share, otherwise=dict[int, Hint | None])) for share in shares]
        for number in rest[:: count or 1]:
            work(number)
        hints = {number: hint for wait in waits for number, hint in wait().items()}
    found |= {number: None for number, hint in hints.items() if hint is None}
    for number in (each for each in rest if each not in found):
        work(number, hints.get(number))
    return [each[0] for _, each in sorted(found.items()) if each]


def _work(task: Callable[[], object], receiver: Connection, sender: Connection) -> None:
    """Say nothing and clean up nothing, as the terminal and the scratch folders are the parent's."""
    receiver.close()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    with suppress(Exception), progress.listening(lambda *_: None):
        threading.Thread(target=_end_with_parent, daemon=True).start()
        sender.send(task())
    os._exit(0)


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
