"""Run `check` beside a replay, in a process that the script has no part in."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

from mrverify.errors import MrverifyError
from mrverify.forking import ONLY_WORKER, may_fork
from mrverify.replay.engine import replay
from mrverify.replay.newer_syntax import too_new
from mrverify.replay.process import ending
from mrverify.replay.request import Options, Script
from mrverify.replay.result import RunResult
from mrverify.results import CheckResult
from mrverify.signals import STOP_SIGNALS
from mrverify.vcs import Repository


def run(
    repo: Repository, script: Script, base: str | None, target: str | None, options: Options, strict: bool = False
) -> RunResult:
    """Replay the script, and check the same two commits. This forks, so call it while no other thread is running."""
    with ExitStack() as stack:
        answers: list[Callable[[], CheckResult | str]] = []

        def start(base: str, target: str) -> None:
            answers.append(_start_check(stack, repo, base, target))

        replayed = replay(repo, script, base, target, replace(options, on_commits=start))
        options.on_step("Checking the change")
        answer = answers[0]()
    if isinstance(answer, CheckResult):
        if strict and replayed.passed and (unread := too_new(repo, answer)) and unread.certain.verdict == "mechanical":
            raise MrverifyError(f"the script reproduces the commit, but --strict needs `check`, and {unread.message}")
        return RunResult(replayed, answer, strict=strict)
    if strict and replayed.passed:
        raise MrverifyError(f"the script reproduces the commit, but --strict needs `check`, which failed: {answer}")
    return RunResult(replayed, None, answer, strict)


def _start_check(stack: ExitStack, repo: Repository, base: str, target: str) -> Callable[[], CheckResult | str]:
    """Returns a function that waits for the findings, or for the reason why there are none."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work() -> None:
        receiver.close()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        with suppress(BrokenPipeError):
            sender.send(checked(repo, base, target))

    def wait() -> CheckResult | str:
        try:
            answer: CheckResult | str = receiver.recv()
        except EOFError:
            worker.join()
            return f"its process {ending(worker.exitcode or 0)}"
        return answer

    worker = context.Process(target=work, name=ONLY_WORKER if may_fork() else "worker")
    with sender:
        worker.start()
    for clean_up in (receiver.close, worker.join, worker.kill):
        stack.callback(clean_up)
    return wait


def checked(repo: Repository, base: str, target: str) -> CheckResult | str:
    """Return the findings, or the reason why there are none."""
    try:
        from mrverify.check import check

        return check(repo, base, target)
    except MrverifyError as error:
        return str(error)
    except Exception as error:
        return f"a fault in mrverify ({type(error).__name__}: {error})"
