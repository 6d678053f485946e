"""Run tasks in processes, since `check` is bound by the processor."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from mrverify.errors import MrverifyError
from mrverify.gate.result import Outcome
from mrverify.signals import STOP_SIGNALS


def in_parallel(tasks: Sequence[Callable[[], Outcome]], jobs: int, on_wait: Callable[[int], None]) -> list[Outcome]:
    """Return the outcomes in order. `on_wait` is told the position of each task that is waited for."""
    # Python 3.14 would start a server, whose socket cannot have a long TMPDIR in its path.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(min(jobs, len(tasks)), context, initializer=_start) as pool:
        try:
            outcomes = []
            for position, future in enumerate([pool.submit(_work, task) for task in tasks]):
                on_wait(position)
                outcomes.append(future.result())
            return outcomes
        except BrokenExecutor:
            raise MrverifyError("a worker died, perhaps for lack of memory; run again with fewer --jobs") from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _start() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)


def _stop(number: int, frame: object) -> None:
    """Unwind, so that the script is ended and its scratch folder removed. A second signal must not cut that short."""
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _work(task: Callable[[], Outcome]) -> Outcome:
    try:
        return task()
    except SystemExit:
        os._exit(1)  # the pool would pass this on as a result, and start the next task
