"""A pickle that is kept in the repository names each class and function by its module."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.dotted import follow

_SUFFIXES = (".pkl", ".pickle", ".pck", ".joblib", ".pt", ".pth", ".ckpt")


def stale_pickles(context: Context) -> Iterator[Finding]:
    snapshot = context.target.snapshot
    paths = [path for path in snapshot.entries if path.endswith(_SUFFIXES)]
    gone = list(_gone(context)) if paths else []
    for path in paths if gone else ():
        data = snapshot.read(path)
        for names in gone:
            if all(_holds(data, name) for name in names):
                message = f"this pickle names {'.'.join(names)}, which is no longer there"
                yield Finding("suspect", At(path, 1), message, "write it anew, or keep the old name importable")


def _gone(context: Context) -> Iterator[tuple[str, ...]]:
    """Yield each dotted path that is gone, in the parts in which a pickle holds it."""
    for lost in context.lost_members:
        yield context.base.layout.name(lost.old_class.module.path), lost.old_class.node.name, lost.name
    for path, module in context.base.modules.items():
        name = context.base.layout.name(path)
        for unit in (each for each in module.units if each.kind in ("class", "function")):
            if follow(context.target.program, f"{name}.{unit.name}", path).binding.kind != "definition":
                yield name, unit.name


def _holds(data: bytes, name: str) -> bool:
    """A name ends with a newline up to protocol 3, and with the MEMOIZE opcode from protocol 4."""
    return any(name.encode() + end in data for end in (b"\n", b"\x94"))
