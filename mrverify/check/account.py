"""What went where, and what was renamed."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import zip_longest

from mrverify.check.change import Change
from mrverify.check.ledger.files import line_count, text_lines
from mrverify.check.moves import moved_files
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.check.steps import Lines, Reimport, RenameVariable, Step
from mrverify.model.module import Module
from mrverify.results import Excerpt, Move, Rename, ReportedStep


def moves(change: Change, moved: Collection[Pair], edited_paths: Collection[str]) -> Iterator[Move]:
    for old_path, new_path in sorted(moved_files(change).items()):
        yield Move(
            "file", "", "", _whole(change.base, old_path), _whole(change.target, new_path), new_path in edited_paths
        )
    for pair in moved:
        old, new = pair.base, pair.target
        inside = [change.pair_of.get(unit) for unit in new.walk()]
        is_edited = any(each is None or change.comparisons[each].differences for each in inside)
        before, after = excerpt(change.base, old.path, old.lines), excerpt(change.target, new.path, new.lines)
        yield Move(old.kind, old.qualname, new.qualname, before, after, is_edited)


def _whole(side: Side, path: str) -> Excerpt:
    count = line_count(side, path)
    return excerpt(side, path, range(1, count + 1)) if count else Excerpt(path, 0, 0)


def excerpt(side: Side, path: str, run: range) -> Excerpt:
    if path in side.modules:
        return Excerpt(path, run.start, run.stop - 1, side.modules[path].source.lines_in(run))
    return Excerpt(path, run.start, run.stop - 1, tuple((text_lines(side, path) or [])[run.start - 1 : run.stop - 1]))


def is_listed(change: Change, step: Step) -> bool:
    """Leave out imports that only shifted with their lines, and a variable's rename that takes part in an edit."""
    if isinstance(step, Reimport) and step.old and step.new:
        return _imports(step.old) != _imports(step.new)
    if isinstance(step, RenameVariable) and (differences := change.comparisons[step.pair].differences):
        variables = {
            token.about for each in differences for token in (*each.removed, *each.added) if token.kind == "local"
        }
        return variables.isdisjoint((step.old, step.new))
    return step.is_listed


def _imports(module: Module) -> object:
    records = [(str(record), record.name, record.timing) for record in module.imports.values()]
    return records, module.futures, list(module.exported or ())


def reported(change: Change, step: Step, is_discharged: bool) -> ReportedStep:
    def shown(side: Side, places: tuple[Lines, ...]) -> tuple[Excerpt, ...]:
        return tuple(excerpt(side, path, numbers) if numbers else Excerpt(path, 0, 0) for path, numbers in places)

    before, after = shown(change.base, step.base), shown(change.target, step.target)
    return ReportedStep(step.kind, step.name, step.summary, step.is_exact and is_discharged, before, after)


def renames(change: Change) -> Iterator[Rename]:
    for old_path, new_path in sorted(moved_files(change).items()):
        names = change.base.layout.name(old_path), change.target.layout.name(new_path)
        if old_path in change.base.modules and names[0] != names[1]:
            yield Rename("module", old_path, "", *names)
    for pair in change.renamed:
        old = pair.base
        kind = "attribute" if old.kind == "variable" and old.parent else old.kind
        if kind != "statement":
            yield Rename(kind, old.path, old.parent.qualname if old.parent else "", old.name, pair.target.name)
    for (module, node), spellings in change.names.attributes.items():
        owner = module.by_node[node].qualname
        for one, other in spellings.items():
            if f"{owner}.{one}" not in module.by_name:
                yield Rename("attribute", module.path, owner, one, other)
    for pair, variables in change.names.variables.items():
        for (scope, one), (_, other) in variables.items():
            if scope and one != other:
                is_parameter = scope.node is pair.base.node and one in change.names.parameters.get(scope.node, ())
                yield Rename("parameter" if is_parameter else "local", pair.base.path, pair.base.qualname, one, other)


def assumptions(change: Change, moved: Collection[Pair]) -> Iterator[str]:
    """What `mechanical` takes on trust for this change."""
    if moved or change.relocated or change.renamed or change.names.respelled or change.names.parameters:
        yield "No caller outside the repository, pickle or stored data uses the old names and places."
        yield "No string, setting or guarded use that reached nothing in the base was waiting for the new ones."
        yield "The names that classes, functions and loggers report at run time may change."
        yield "No name is computed at run time in a way that the hazard rules do not recognise."
    if moved:
        yield "A library does at import only what the library table says, and the copies of a type variable are alike."
    if change.signatures.changed or change.inheritance.moves:
        yield "No code outside the repository calls, overrides or derives from what changed its signature or its class."
    if change.inheritance.moves:
        yield "A library's base class finds methods by looking them up, and not in the body of a class."
    if change.signatures.sites:
        yield "Reading an attribute or an item, and applying an operator, neither fails nor changes another argument."
    if any(change.retyped):
        yield "Nothing outside the repository reads annotations, but for the libraries that a definition is handed to."
    if change.deprecations:
        yield "A warning for a deprecated name is no change of behaviour."
    if change.names.respelled or change.signatures.changed or any(pair.conversion for pair in change.pairs):
        yield "Where the code does not show a receiver's class, it is the class whose member changed."
    olds, news = (
        (list(map(str, module.imports.values())) for module in side.modules.values())
        for side in (change.base, change.target)
    )
    if any(old != new for old, new in zip_longest(olds, news)):
        yield "Libraries may be imported in any order, and modules for their names alone unless they show an effect."
        yield "A library is installed wherever a module now needs it, unless the project marks it as optional."
    if any(not is_new for group in change.groups for is_new in group.helpers.values()):
        yield "Nothing outside the repository uses or overrides a function or a constant that was inlined."
    if any(any(outcome.sites) for outcome in change.outcomes.values()):
        yield "Nothing depends on the frames of a traceback, or on how long a local variable keeps its object alive."
    if change.outcomes:
        yield "Operators, truth tests and reads of a library's attributes change nothing, and no such read fails."
    if change.pairs:
        yield "Nothing depends on line numbers, the order of tests, or whether an annotation is a string."
