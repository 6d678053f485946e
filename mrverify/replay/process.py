"""Run other people's code: in a process group of its own, with limits on time and output, never outliving us."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mrverify.errors import MrverifyError

MAX_OUTPUT_BYTES = 16 * 2**20
_KEPT_BYTES = 2**16

# Standard input is a pipe that we hold open and never write to. If we are killed it closes, and the group is ended.
_WATCH = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


class LimitExceeded(MrverifyError):
    """A process ran for too long or printed too much."""


class Process:
    """A running process group. Only the time spent waiting for it counts against its timeout."""

    def __init__(self, name: str, poll: Callable[[], int | None], output: int, timeout: float) -> None:
        self._name, self._poll, self._output = name, poll, output
        self.timeout = timeout
        self._waited = 0.0
        self._tail = b""
        self._printed = 0

    @property
    def output(self) -> str:
        """The end of what it wrote to stdout and stderr."""
        cut = "[earlier output cut]\n" if self._printed > len(self._tail) else ""
        return cut + self._tail.decode(errors="replace")

    def wait(self, or_readable: int | None = None) -> int | None:
        """Its exit status, or None as soon as that descriptor has something to read."""
        start, pause = time.monotonic() - self._waited, 0.05
        with selectors.DefaultSelector() as selector:
            for descriptor in {self._output, or_readable or self._output}:
                selector.register(descriptor, selectors.EVENT_READ)
            while True:
                status = self._poll()
                ready = {key.fd for key, _ in selector.select(pause if status is None else 0)}
                self._waited = time.monotonic() - start
                pause = min(pause * 2, 0.05)
                if or_readable in ready:
                    return None
                if ready and not self._read():
                    selector.unregister(self._output)
                    pause = 0.0005  # it is most likely exiting
                if status is not None and not ready:
                    return status
                if self._waited > self.timeout:
                    raise LimitExceeded(
                        f"{self._name} timed out after {self.timeout:g} s and was stopped; "
                        "if it needs longer, raise --timeout or the `timeout` setting"
                    )

    def _read(self) -> bool:
        data = os.read(self._output, _KEPT_BYTES)
        self._printed += len(data)
        self._tail = (self._tail + data)[-_KEPT_BYTES:]
        if self._printed > MAX_OUTPUT_BYTES:
            limit = MAX_OUTPUT_BYTES >> 20
            raise LimitExceeded(f"{self._name} was stopped at the limit of {limit} MiB of output; make it print less")
        return bool(data)


@contextmanager
def spawn(
    name: str, argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str], timeout: float, fds: Sequence[int] = ()
) -> Iterator[Process]:
    """Start a program. Its whole group is ended when the block is left."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCH, "sh", *argv],
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=fds,
        start_new_session=True,
    ) as child:
        assert child.stdout is not None
        try:
            yield Process(name, child.poll, child.stdout.fileno(), timeout)
        finally:
            _end_group(child.pid)


@contextmanager
def fork(
    name: str, function: Callable[[], None], cwd: Path, env: Mapping[str, str], timeout: float
) -> Iterator[Process]:
    """As `spawn`, for a function that exists only in this process."""
    import multiprocessing

    (output, output_end), (lifeline, lifeline_end) = os.pipe(), os.pipe()

    def enter() -> None:
        os.setsid()
        os.close(lifeline_end)
        subprocess.run(["/bin/sh", "-c", _WATCH, "sh", "true"], stdin=lifeline, check=True)
        for descriptor, source in enumerate((os.open(os.devnull, os.O_RDONLY), output_end, output_end)):
            os.dup2(source, descriptor)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        function()

    child = multiprocessing.get_context("fork").Process(target=enter)
    with ExitStack() as stack:
        for descriptor in (output, output_end, lifeline, lifeline_end):
            stack.callback(os.close, descriptor)
        child.start()
        assert child.pid is not None
        stack.callback(child.join)
        stack.callback(_end_group, child.pid)
        stack.callback(child.kill)  # it may not lead a group yet
        yield Process(name, lambda: child.exitcode, output, timeout)


def run(
    name: str, argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str], timeout: float, fds: Sequence[int] = ()
) -> tuple[int, str]:
    """A program's exit status and output."""
    with spawn(name, argv, cwd, env, timeout, fds) as process:
        status = process.wait()
        assert status is not None
        return status, process.output


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def ending(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def quoted(output: str, most: int = 15) -> str:
    """The last lines of some output, marked so that none can pass for ours, to follow a message."""
    return "".join(f"\n  | {line[:300]}" for line in output.strip("\n").splitlines()[-most:])
