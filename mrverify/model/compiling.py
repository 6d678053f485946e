"""Whether Python compiles some source. Nothing is run, and much source is spread over the machine's cores."""

from __future__ import annotations

import marshal
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence

Failure = tuple[int, str]  # a line and a message

_BYTES_PER_WORKER = 400_000  # Compiling this takes several times as long as starting an interpreter.
_MOST_WORKERS = 8


def compile_failure(data: bytes) -> Failure | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(data, "<unknown>", "exec", dont_inherit=True, optimize=0)
        except SyntaxError as error:
            return error.lineno or 1, error.msg
        except (ValueError, RecursionError, MemoryError) as error:
            return 1, str(error) or "it is nested too deeply"
    return None


def start_compiling(blobs: Sequence[bytes]) -> Callable[[], dict[bytes, Failure | None]] | None:
    """Hand blobs to other processes if that pays, and return a function that waits for their answers.

    A blob that has no answer is for the caller to compile.
    """
    from mrverify.forking import cores, step_aside  # A worker runs this file alone, without the package.

    count = min(cores() - 1, _MOST_WORKERS, sum(map(len, blobs)) // _BYTES_PER_WORKER)
    if not count:
        return None
    from concurrent.futures import ThreadPoolExecutor  # Most runs never get here.

    ordered, pool = sorted(blobs, key=len), ThreadPoolExecutor(count, initializer=step_aside)
    futures = [pool.submit(_in_worker, ordered[number::count]) for number in range(count)]
    pool.shutdown(wait=False)
    return lambda: {blob: failure for future in futures for blob, failure in future.result().items()}


def _in_worker(blobs: list[bytes]) -> dict[bytes, Failure | None]:
    import tempfile

    try:
        with tempfile.TemporaryFile() as file:  # A pipe would be fed only as often as this thread gets its turn.
            marshal.dump(blobs, file)
            file.seek(0)
            done = subprocess.run([sys.executable, "-I", "-S", __file__], stdin=file, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return {}
    return dict(zip(blobs, marshal.loads(done.stdout), strict=True))


if __name__ == "__main__":
    marshal.dump([compile_failure(blob) for blob in marshal.loads(sys.stdin.buffer.read())], sys.stdout.buffer)
