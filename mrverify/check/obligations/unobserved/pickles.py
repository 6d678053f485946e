"""A pickle that is kept in the repository names each class and function by its module."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.dotted import follow

_PICKLES = r"pkl|pickle|pck|joblib|dill|p|sav|pt|pth|ckpt"
_MAY_HOLD_ONE = re.compile(rf"\.(?:(?:{_PICKLES})(?:\.(gz|bz2|xz))?|dat|npy|npz|db|model|cache)$")
_MOST_UNPACKED = 64 * 2**20


def stale_pickles(context: Context) -> Iterator[Finding]:
    snapshot = context.target.snapshot
    others = (path for path in snapshot.entries if not path.endswith(".py"))
    files = [(path, match) for path in others if (match := _MAY_HOLD_ONE.search(path))]
    gone = list(_gone(context)) if files else []
    for path, match in files if gone else ():
        if not snapshot.entries[path].is_file or context.search.is_vendored(path):
            continue
        data = _unpacked(snapshot.read(path), match[1])
        for names in gone:
            if all(_holds(data, name) for name in names):
                message = f"this pickle names {'.'.join(names)}, which is no longer there"
                yield Finding("suspect", At(path, 1), message, "write it anew, or keep the old name importable")
        if match[1] and len(data) > _MOST_UNPACKED:
            message = f"this pickle may name what moved, and unpacks to over the limit of {_MOST_UNPACKED // 2**20} MiB"
            yield Finding("suspect", At(path, 1), message, "load it to make sure")


def _unpacked(data: bytes, packing: str | None) -> bytes:
    """Return the start of a compressed file's content. One that is not what its name says is taken as it is."""
    try:
        if packing:
            with {"gz": gzip, "bz2": bz2, "xz": lzma}[packing].open(io.BytesIO(data)) as file:
                return bytes(file.read(_MOST_UNPACKED + 1))
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        pass
    return data


def _gone(context: Context) -> Iterator[tuple[str, ...]]:
    """Yield each dotted path that is gone, in the parts in which a pickle holds it."""
    for lost in context.members.lost:
        yield context.base.layout.name(lost.old_class.module.path), lost.old_class.node.name, lost.name
    for path, module in context.base.modules.items():
        name = context.base.layout.name(path)
        for unit in (each for each in module.units if each.kind in ("class", "function")):
            if follow(context.target.program, f"{name}.{unit.name}", path).binding.kind != "definition":
                yield name, unit.name


def _holds(data: bytes, name: str) -> bool:
    """Return whether a name is there as a protocol writes it: before a newline or MEMOIZE, or after its length."""
    spelled = name.encode()
    return (
        any(spelled + end in data for end in (b"\n", b"\x94")) or len(spelled).to_bytes(4, "little") + spelled in data
    )
