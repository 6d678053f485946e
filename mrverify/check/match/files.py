"""Propose which base file became which target file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping

from mrverify.check.match.align import matched
from mrverify.check.side import Side
from mrverify.vcs.diff import RENAME_LIMIT, FileChange, Hunk


def stem(path: str) -> str:
    """What a module and a package of the same name have in common."""
    return path.removesuffix(".py").removesuffix("/__init__")


def propose_files(
    base: Side, olds: Iterable[str], target: Side, news: Iterable[str], changes: Iterable[FileChange] = ()
) -> dict[str, str]:
    """Pair Python files of the base with those of the target. It is a hint: units are verified wherever they went."""
    olds, news = dict.fromkeys(olds), dict.fromkeys(news)
    found = {path: path for path in olds if path in news}
    gone, new = ([path for path in paths if path not in found] for paths in (olds, news))

    def pair_by(of_gone: Callable[[str], Hashable], of_new: Callable[[str], Hashable]) -> None:
        buckets: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for path in gone:
            buckets[of_gone(path)][0].append(path)
        for path in new:
            buckets[of_new(path)][1].append(path)
        found.update({went[0]: came[0] for went, came in buckets.values() if len(went) == len(came) == 1})
        taken = set(found.values())
        gone[:] = [path for path in gone if path not in found]
        new[:] = [path for path in new if path not in taken]

    pair_by(stem, stem)
    pair_by(base.layout.name, target.layout.name)
    pair_by(lambda path: base.snapshot.entries[path].oid, lambda path: target.snapshot.entries[path].oid)
    for length in range(max((path.count("/") for path in gone), default=0) + 1, 0, -1):

        def suffix(path: str, length: int = length) -> Hashable:
            return path.endswith("__init__.py"), *stem(path).split("/")[-length:]

        pair_by(suffix, suffix)
    renamed = {change.old: change.new for change in changes}
    pair_by(lambda path: renamed.get(path) or path, str)
    return found


def with_more_renames(
    base: Side, target: Side, changes: list[FileChange], files: Mapping[str, str]
) -> list[FileChange]:
    """Where too many files came and went for git to look for renames, compare each with its proposed counterpart."""
    gone, new = {each.old for each in changes if not each.new}, {each.new for each in changes if not each.old}
    if len(gone) * len(new) <= RENAME_LIMIT**2:
        return changes
    renames = [
        FileChange(old, path, _hunks(base.snapshot.read(old), target.snapshot.read(path)))
        for old, path in files.items()
        if old in gone and path in new
    ]
    replaced = {half for old, path, _ in renames for half in ((old, None), (None, path))}
    return [*(each for each in changes if each[:2] not in replaced), *renames]


def _hunks(old: bytes, new: bytes) -> tuple[Hunk, ...]:
    olds, news = old.splitlines(keepends=True), new.splitlines(keepends=True)
    unlike = ((one, other) for one, other in matched(olds, news) if olds[one] != news[other])
    return tuple(Hunk(_numbers(one, len(olds)), _numbers(other, len(news))) for one, other in unlike)


def _numbers(part: slice, length: int) -> range:
    """Git numbers an insertion by the line above it."""
    start, stop, _ = part.indices(length)
    return range(start + 1, stop + 1) if stop > start else range(start, start)
