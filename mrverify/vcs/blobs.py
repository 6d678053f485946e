"""Read blobs by their ids."""

from __future__ import annotations

import io
import os
from collections.abc import Collection
from contextlib import suppress
from typing import IO, Any

from mrverify.forking import cores
from mrverify.vcs.command import Git, GitError

_MOST_FOR_ONE_PIPE = 60  # The ids of these fit in the smallest pipe, so asking never waits for the answers.
_FEWEST_FOR_TWO_CORES = 150
_MOST_AT_ONCE = 250  # The memory that holds the whole of an answer is seldom given back.


class BlobReader:
    """Starting git costs as much as reading forty files, so one `git cat-file` stays for all the small requests."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._idle: dict[int, Any] = {}  # This is by process id, as a fork must not use the pipes that it inherits.

    def __reduce__(self) -> tuple[type[BlobReader], tuple[Git]]:
        return BlobReader, (self._git,)

    def read(self, oids: Collection[str]) -> dict[str, bytes]:
        if not oids:
            return {}
        if len(oids) <= _MOST_FOR_ONE_PIPE:
            with suppress(GitError, OSError):  # The call below then fails too, and gives git's own words.
                return self._ask(oids)
        if len(oids) < _FEWEST_FOR_TWO_CORES:
            return self._read_at_once(oids)
        from concurrent.futures import ThreadPoolExecutor

        listed, size = list(oids), min((len(oids) + 1) // 2, _MOST_AT_ONCE)
        with ThreadPoolExecutor(min(cores(), 2)) as pool:
            batches = pool.map(self._read_at_once, (listed[at : at + size] for at in range(0, len(listed), size)))
            return {oid: blob for batch in batches for oid, blob in batch.items()}

    def _read_at_once(self, oids: Collection[str]) -> dict[str, bytes]:
        return _blobs(io.BytesIO(self._git.run("cat-file", "--batch", "--buffer", stdin=_request(oids))), oids)

    def _ask(self, oids: Collection[str]) -> dict[str, bytes]:
        """A process whose answer was not read to its end is dropped, which ends it."""
        process = self._idle.pop(os.getpid(), None) or self._git.start("cat-file", "--batch")
        os.write(process.stdin.fileno(), _request(oids))
        blobs = _blobs(process.stdout, oids)
        os.set_blocking(process.stderr.fileno(), False)
        process.stderr.read()  # The fetches of a partial clone would fill this pipe in time.
        self._idle[os.getpid()] = process
        return blobs


def _request(oids: Collection[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()


def _blobs(output: IO[bytes], oids: Collection[str]) -> dict[str, bytes]:
    blobs = {}
    for oid in oids:
        size = output.readline().rpartition(b" ")[2].strip()
        if size.isdigit():
            blobs[oid] = output.read(int(size))
        if not size.isdigit() or not output.read(1):
            raise GitError(f"the repository lacks object {oid}; run `git fetch`, then `git fsck` if it persists")
    return blobs
