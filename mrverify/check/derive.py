"""Turn a compared change into its list of steps."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from operator import ne

from mrverify.check import steps
from mrverify.check.change import Change
from mrverify.check.derive_classes import hierarchy_steps, member_move
from mrverify.check.derive_reshaping import reshaping_steps
from mrverify.check.derive_signatures import deprecation_steps, signature_steps, typing_steps
from mrverify.check.moves import moved_files
from mrverify.check.pairs import Pair
from mrverify.check.steps import Lines, Step
from mrverify.model.imports import Import
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import line_of, lines_of
from mrverify.model.tokens import Token


def derive_steps(change: Change, moved: Collection[Pair]) -> list[Step]:
    return [
        *_files(change),
        *(_relocation(change, pair) for pair in moved if pair not in change.signatures.converted),
        *hierarchy_steps(change),
        *signature_steps(change),
        *typing_steps(change),
        *deprecation_steps(change),
        *(step for group in change.groups for step in reshaping_steps(group)),
        *_renames(change),
        *_imports(change),
        *_additions(change),
    ]


def _edited_paths(change: Change) -> set[str]:
    pairs = (pair for pair, comparison in change.comparisons.items() if comparison.differences)
    units = [*change.unpaired(change.base), *change.unpaired(change.target)]
    return {unit.path for unit in units} | {unit.path for pair in pairs for unit in (pair.base, pair.target)}


def _files(change: Change) -> Iterator[Step]:
    edited, moved = _edited_paths(change), moved_files(change)
    respelled = {
        pair.target.path
        for pair, comparison in change.comparisons.items()
        if any(_spelling(old) != _spelling(new) for old, new in comparison.links)
    }
    for old, new in sorted(moved.items()):
        is_exact = edited.isdisjoint((old, new))
        yield steps.MoveFile(old, f"{old} moved to {new}", (Lines(old),), (Lines(new),), is_exact, old, new)
    for path in dict.fromkeys([*change.base.paths, *change.target.paths]):
        before, after = ((Lines(path),) * (path in side.snapshot.entries) for side in (change.base, change.target))
        is_python = path in change.base.modules or path in change.target.modules
        if is_python:
            yield steps.Reformat(path, f"{path} was written anew", before, after, True)
        if path in respelled:
            yield steps.Respell(path, f"names in {path} follow what they stand for", before, after, True)
        if path in edited or not is_python:
            yield steps.Edit(path, f"{path} was edited", before, after, False)


def _spelling(token: Token) -> str:
    return token.reference.spelling if token.kind == "reference" else token.text


def _is_exact(change: Change, unit: Unit) -> bool:
    pairs = (change.pair_of.get(each) for each in unit.walk())
    return all(pair is not None and not change.comparisons[pair].differences for pair in pairs)


def _relocation(change: Change, pair: Pair) -> Step:
    old, new = pair.base, pair.target
    common = (Lines.of(old),), (Lines.of(new),), _is_exact(change, new), pair
    there = f" in {new.path}" if pair.changes_file else ""
    if pair.passed or pair.part == "body":
        return steps.Forward(new.name, f"the body of {old} became {new}{there}, which {old} calls", *common)
    if pair.conversion:
        return steps.Convert(new.qualname, f"the method {old} became the function {new}{there}", *common)
    if pair in change.inheritance.moves:
        return member_move(change, pair, common[2])
    if pair.is_shared:
        return steps.Extract(new.name, f"{old} of {old.path} was merged with its copy, as {new}{there}", *common[:3])
    if not change.names.same_holder(old, new):
        return steps.MoveUnit(new.qualname, f"{old} moved to {new.parent or 'the top level'}{there}", *common)
    if not old.parent and pair.changes_file and not change.file_moves.went_whole(old.path, new.path):
        return steps.MoveUnit(new.qualname, f"{old} moved from {old.path} to {new.path}", *common)
    return steps.Reorder(new.qualname, f"{old} has another position in {new.parent or new.path}", *common)


def _renames(change: Change) -> Iterator[Step]:
    for pair in change.renamed:
        old, new = pair.base, pair.target
        places = (_line(old.path, old.line),), (_line(new.path, new.line),)
        yield steps.RenameDefinition(
            new.qualname, f"{old} was renamed to {new.name}", *places, _is_exact(change, new), pair
        )
    for holder, spellings in change.names.attributes.items():
        unit = holder.module.by_node[holder.node]
        partner = change.names.partner[unit]
        places = (_line(unit.path, unit.line),), (_line(partner.path, partner.line),)
        for one, other in spellings.items():
            if f"{unit}.{one}" not in holder.module.by_name:
                summary = f"the attribute {unit}.{one} was renamed to {other}"
                yield steps.RenameAttribute(f"{partner}.{other}", summary, *places, True, holder, one, other)
    for pair, variables in change.names.variables.items():
        for (scope, one), (new_scope, other) in variables.items():
            if scope and new_scope and one != other:
                lines = line_of(scope.binders[one][0]), line_of(new_scope.binders[other][0])
                places = (_line(pair.base.path, lines[0]),), (_line(pair.target.path, lines[1]),)
                summary = f"{one} in {pair.base} was renamed to {other}"
                yield steps.RenameVariable(other, summary, *places, True, pair, (scope, one), (new_scope, other))


def _line(path: str, number: int) -> Lines:
    return Lines(path, range(number, number + 1))


def _imports(change: Change) -> Iterator[Step]:
    olds, origins = change.base.modules, change.file_moves.origin
    matched = [(olds.get(origins(path)), new) for path, new in change.target.modules.items()]
    carried_on = {old for old, _ in matched}
    for old, new in [*matched, *((each, None) for each in olds.values() if each not in carried_on)]:
        module = new or old
        if module and (old is None or new is None or any(map(ne, _wiring(old), _wiring(new)))):
            what = "is new" if old is None else "is gone" if new is None else "imports or exports in another way"
            places = _import_lines(old), _import_lines(new)
            yield steps.Reimport(module.path, f"{module.path} {what}", *places, True, old, new)


def _wiring(module: Module) -> Iterator[object]:
    """Yield all that a module imports and exports, with the position of each import among the other statements."""
    order = [str(step) if isinstance(step, Import) else "" for step in module.steps]
    while order and not order[-1]:
        order.pop()
    yield order, module.futures, module.exported and list(module.exported)
    yield [str(record) for record in module.eager_imports]
    yield [  # This comes last, as it parses the functions that import.
        (str(record), record.name, record.timing, record.timing == "lazy" and record.line)
        for record in module.imports.values()
    ]


def _import_lines(module: Module | None) -> tuple[Lines, ...]:
    if module is None:
        return ()
    numbers = [number for record in module.top_imports for number in lines_of(record.statement)]
    return (Lines(module.path, range(min(numbers), max(numbers) + 1) if numbers else range(0)),)


def _additions(change: Change) -> Iterator[Step]:
    for unit, twin in change.copies.items():
        is_new = change.target.modules.get(unit.path) is unit.module
        old, new = (twin, unit) if is_new else (unit, twin)
        summary = f"{unit.path} {'has' if is_new else 'no longer has'} its own copy of {', '.join(unit.names)}"
        yield steps.Copy(unit.name, summary, (Lines.of(old),), (Lines.of(new),), True, unit, twin)
    for unit in sorted(change.names.aliases, key=lambda each: (each.path, each.line)):
        yield steps.Alias(unit.qualname, f"{unit} stays as an alias in {unit.path}", (), (Lines.of(unit),), True, unit)
