"""The residue in Python code: edited units, new ones, lost ones, and names that reach something else."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping

from mrverify.check.change import Change
from mrverify.check.compare.tokens import differing_lines
from mrverify.check.ledger.display import Typing, renames_by_line
from mrverify.check.ledger.reshaped import reshaped_residue
from mrverify.check.ledger.shrink import KeptLines, smaller_of_the_two, without_kept_lines
from mrverify.check.ledger.spans import ResidueSpan
from mrverify.check.match.align import matched
from mrverify.check.pairs import Pair
from mrverify.model.bindings import Binding, Reference
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import is_listed_in
from mrverify.model.summary import Use
from mrverify.model.syntax import lines_of
from mrverify.vcs.snapshot import Needle

READS_ALL = Needle("__all__", r"(?<=\.__all__)")


def code_residue(change: Change) -> Iterator[ResidueSpan]:
    kept, spans = KeptLines(change), list[ResidueSpan]()
    explained: set[Pair | Unit] = set()
    for group in (each for each in change.groups if not each.is_exact):
        own = [each.pair for each in group.outcomes]
        lost, new = group.helpers_of(is_target=False), group.helpers_of(is_target=True)
        reshaped = list(reshaped_residue(group))
        if _size(kept, reshaped) <= _size(kept, list(_as_written(change, kept, own, lost, new))):
            spans += reshaped
            explained.update(own, group.helpers)
    lost, new = (
        [each for each in change.unpaired(side) if each not in explained] for side in (change.base, change.target)
    )
    spans += _as_written(change, kept, (each for each in change.comparisons if each not in explained), lost, new)
    yield from without_kept_lines(kept, spans)
    for comparison in change.comparisons.values():
        for before, after in comparison.rebound_references:
            if before.binding.is_broken or not after.binding.is_broken:
                yield _rebound(before, after)
    for module in change.target.modules.values():
        if old_module := change.base.modules.get(change.file_moves.origin(module.path)):
            yield from _exports(change, old_module, module)


def _size(kept: KeptLines, spans: list[ResidueSpan]) -> int:
    shown = without_kept_lines(kept, spans)
    olds = {(each.old_path, number) for each in shown for number in each.old_lines}
    return len(olds) + len({(each.new_path, number) for each in shown for number in each.new_lines})


def _as_written(
    change: Change, kept: KeptLines, pairs: Iterable[Pair], lost: Iterable[Unit], new: Iterable[Unit]
) -> Iterator[ResidueSpan]:
    """Yield the differences of some pairs, and the whole of some units that are gone or new."""
    for pair in (each for each in pairs if change.comparisons[each].differences):
        yield from smaller_of_the_two(kept, pair, list(_differences(change, kept, pair)))
    for unit, lines in _outermost(lost):
        yield ResidueSpan(f"removed {_describe(unit)}", unit.path, lines, can_change_behaviour=not unit.guarded)
    for unit, lines in _outermost(new):
        reason = f"new {_describe(unit)}"
        yield ResidueSpan(reason, new_path=unit.path, new_lines=lines, can_change_behaviour=not unit.guarded)


def _describe(unit: Unit) -> str:
    return (
        f"{unit.kind} {unit.qualname}" if unit.name else f"statement in {unit.parent}" if unit.parent else "statement"
    )


def _edited(pair: Pair) -> str:
    return f"edited {_describe(pair.target)}" + (f", which was {pair.base}" if pair.changes_name else "")


def _differences(change: Change, kept: KeptLines, pair: Pair) -> Iterator[ResidueSpan]:
    old, new = pair.base, pair.target
    renames, typing = renames_by_line(change, pair), Typing(pair)
    numbers = kept.of(old.path) if kept.new_path(old.path) == new.path else {}
    kept_in_target = {numbers[number] for number in old.lines if number in numbers}
    for difference in change.comparisons[pair].differences:
        olds, news = differing_lines(difference.removed, old, new), differing_lines(difference.added, new, old)
        matters = not typing.is_all_that_differs(olds, news)
        # Where a statement only gained or only lost tokens, its other side is not worth reading if git left it alone.
        if not any(token.text or token.kind != "syntax" for token in difference.removed):
            olds -= {number for number in olds if number in numbers}
        elif not any(token.text or token.kind != "syntax" for token in difference.added):
            news -= kept_in_target
        yield ResidueSpan(_edited(pair), old.path, olds, new.path, news, renames, matters)


def _rebound(old: Reference, new: Reference) -> ResidueSpan:
    """Return the residue of a name that reaches something else: its imports, or the use itself if it has none."""
    reason = f"{new.spelling} is now {new.binding}, and was {old.binding}"
    lines = [[each.via.line if each.via else each.line] for each in (old, new)]
    return ResidueSpan(reason, old.path, lines[0], new.path, lines[1])


def _outermost(unpaired: Iterable[Unit]) -> Iterator[tuple[Unit, range]]:
    """A class that took none of its members from elsewhere is one piece. Of another, only the header is new."""
    units = dict.fromkeys(unpaired)
    whole = {unit for unit in units if all(each in units for each in unit.walk())}
    for unit in units:
        if unit.parent in whole:
            continue
        if unit in whole or not isinstance(unit.node, ast.ClassDef):
            yield unit, unit.lines
        else:
            header = [lines_of(node)[-1] for node in (*unit.node.bases, *unit.node.keywords)]
            yield unit, range(unit.lines.start, max([unit.line, *header]) + 1)


def _exports(change: Change, old: Module, new: Module) -> Iterator[ResidueSpan]:
    """`__all__` may follow its names. A new one may hide any name: the hazards find those that are used."""
    if old.exported is None or old.exports is None:
        return
    if new.exported is None:
        packages = [
            path for path in change.target.program.packages_above(new.path) if path not in change.base.layout.files
        ]
        packages += filter(change.target.program.is_python, [change.file_moves.namesake(old.path) or ""])
        is_for_package = any(change.target.program.module(path).exported for path in packages)
        listed = {_now(change, old, name).short_name for name in old.exported}
        if change.target.program.star_names(new) - listed and not is_for_package:
            yield ResidueSpan("removed __all__", old.path, lines_of(old.exports))
        return
    if list(old.exported) != list(new.exported) and new.exports and _is_read_elsewhere(change, new):
        olds, news = _differing_entries(old.exported, new.exported)
        yield ResidueSpan("code reads this __all__", old.path, olds, new.path, news)
    now = {name: _now(change, old, name) for name in old.exported}
    for name, binding in now.items():
        is_here = binding.path == new.path or change.target.program.lookup(new, binding.short_name)
        has_left = binding.path != new.path and binding != _was(change, old, name)
        if name not in new.exported and binding.short_name not in new.exported and is_here and not has_left:
            yield ResidueSpan(f"{name} left __all__", old.path, [old.exported[name]])
    for name in new.exported.keys() - old.exported.keys() - {binding.short_name for binding in now.values()}:
        was = _was(change, old, name)
        if not was.is_broken and _now(change, old, name) == was and not _is_newly_shared(change, new, name):
            yield ResidueSpan(f"{name} joined __all__", new_path=new.path, new_lines=[new.exported[name]])


def _differing_entries(old: Mapping[str, int], new: Mapping[str, int]) -> tuple[list[int], list[int]]:
    """Return the lines of the entries that one list has and the other lacks, or has in another position."""
    olds, news = list(old), list(new)
    unlike = [(olds[one], news[other]) for one, other in matched(olds, news) if olds[one] != news[other]]
    return [old[name] for names, _ in unlike for name in names], [new[name] for _, names in unlike for name in names]


def _is_read_elsewhere(change: Change, module: Module) -> bool:
    """Return whether code reads a module's `__all__` for anything but to make up another."""
    for reader in change.search.modules(READS_ALL, Use.ATTRIBUTE):
        for node in reader.scopes.attributes("__all__"):
            is_ours = change.target.resolver.binding(reader, node.value) == Binding("module", module.path)
            if is_ours and not is_listed_in(reader.scopes, node, "__all__"):
                return True
    return False


def _is_newly_shared(change: Change, module: Module, name: str) -> bool:
    """Return whether code that left the module now imports the name from it."""
    others = (
        change.target.modules[path] for path in change.file_moves.successors[change.file_moves.origin(module.path)]
    )
    return any(record.attribute == name for other in others if other is not module for record in other.imports.values())


def _was(change: Change, module: Module, name: str) -> Binding:
    return change.base.program.attribute(Binding("module", module.path), name).binding


def _now(change: Change, module: Module, name: str) -> Binding:
    binding = _was(change, module, name)
    return change.names.forward.get(binding, binding)
