"""Helper calls for extractions, inlinings, members that changed class, and new signatures."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mrverify.check import steps
from mrverify.check.change import Change
from mrverify.check.derive_reshaping import reshaping_steps
from mrverify.check.normalize.methods import class_of
from mrverify.check.pairs import Pair
from mrverify.infer.script.calls import File, ScriptCall, helper
from mrverify.infer.script.proposals import Proposal
from mrverify.model.module import Unit
from mrverify.model.syntax import BLOCKS, Definition, Function, defaults_of, is_prose, lines_of, parameters

_SHORTEST_START = 16  # characters of a statement, so that a reader can tell which it is
_MOST_RECEIVERS = 3


def _shortening(*calls: ScriptCall, pieces: Sequence[Proposal] = ()) -> Proposal:
    """Return a proposal of which at most one call is taken, if it saves more exact edits than it costs."""
    return Proposal([[call] for call in calls], pieces, must_shorten=True)


def _to(old: Unit, new: Unit) -> dict[str, File]:
    return {} if old.path == new.path else {"to": File(new.path)}


def _changed_class(change: Change) -> Iterator[tuple[Pair, Unit, bool]]:
    """Yield each member that went to another class, that class, and whether its old class now derives from it."""
    for pair in sorted(change.pairs, key=lambda pair: (pair.base.path, pair.base.line)):
        old, new = pair.base, pair.target
        if old.name and old.name == new.name and old.parent and new.parent and not change.names.same_holder(old, new):
            heir = change.names.partner.get(old.parent)
            lineage = change.target.classes.lineage(class_of(heir)) if heir else []
            yield pair, new.parent, class_of(new.parent) in lineage


def pull_ups(change: Change) -> Iterator[Proposal]:
    groups: defaultdict[tuple[str, Unit], list[Unit]] = defaultdict(list)
    for pair, holder, is_base in _changed_class(change):
        if is_base:
            groups[pair.base.path, holder].append(pair.base)
    for (path, holder), units in groups.items():
        to = {} if holder in change.pair_of else _to(units[0], holder)
        names = list(dict.fromkeys(unit.qualname for unit in units))
        copies = [[each for each in names if each.endswith(f".{name}")] for name in {unit.name: 0 for unit in units}]
        pieces = [_shortening(helper("pull_up", File(path), each, holder.name, **to)) for each in copies]
        yield _shortening(helper("pull_up", File(path), names, holder.name, **to), pieces=pieces * (len(pieces) > 1))


def method_moves(change: Change) -> Iterator[Proposal]:
    for pair, holder, is_base in _changed_class(change):
        old, new = pair.base, pair.target
        if not is_base and holder in change.pair_of and isinstance(old.node, Function):
            call = helper("move_method", File(old.path), old.qualname, holder.name, **_to(old, new))
            lost = [name for name in _receivers(old) if name not in _receivers(new)]
            yield _shortening(call, *(call.using(via=name) for name in lost[:_MOST_RECEIVERS]))


def _receivers(method: Unit) -> list[str]:
    """Return the parameters and the fields whose attributes a method uses."""
    owners = (ast.unparse(node.value) for node in ast.walk(method.node) if isinstance(node, ast.Attribute))
    return [name for name in dict.fromkeys(owners) if re.fullmatch(r"(self\.)?\w+", name) and name != "self"]


def inlinings(change: Change) -> Iterator[Proposal]:
    units = [unit for group in change.groups for unit in group.helpers_of(is_target=False)]
    for unit in (*units, *(unit for unit, _, _ in _by_shared_lines(change, is_inlined=True))):
        yield _shortening(helper("inline", File(unit.path), unit.qualname))


def extractions(change: Change) -> Iterator[Proposal]:
    """Of a helper that stands for several blocks, the first is extracted, and exact edits replace the others."""
    for unit, pair, lines in (*_by_steps(change), *_by_shared_lines(change, is_inlined=False)):
        if isinstance(unit.node, Function) and isinstance(pair.base.node, Function):
            call = helper("extract_function", File(pair.base.path), pair.base.qualname, unit.qualname)
            ends = dict.fromkeys((_start(pair.base, run[0]), _start(pair.base, run[-1])) for run in _runs(pair, lines))
            yield _shortening(*(call.using(first=first, last=last, **_to(pair.base, unit)) for first, last in ends))


def _by_steps(change: Change) -> Iterator[tuple[Unit, Pair, range]]:
    """Yield each helper that `check` finds extracted, with the pair and the lines of the base that it came from."""
    for group in change.groups:
        made = {(unit.path, unit.lines.start): unit for unit in group.helpers_of(is_target=True)}
        for step in (each for each in reshaping_steps(group) if isinstance(each, steps.Extract)):
            unit, (path, lines) = made.get((step.target[0].path, step.target[0].numbers.start)), step.base[0]
            pairs = (each.pair for each in group.outcomes)
            pair = next((each for each in pairs if each.base.path == path and lines[0] in each.base.lines), None)
            if unit and pair:
                yield unit, pair, lines


def _by_shared_lines(change: Change, is_inlined: bool) -> Iterator[tuple[Unit, Pair, range]]:
    """Yield the other functions that came or went, each with the edited caller that had or has some of its lines."""
    unpaired = change.unpaired(change.base if is_inlined else change.target)
    helpers = {unit.name: unit for unit in unpaired if isinstance(unit.node, Function) and unit not in change.helpers}
    for pair in (pair for pair, found in change.comparisons.items() if helpers and found.differences):
        short, long = (pair.base, pair.target) if is_inlined else (pair.target, pair.base)
        for name in sorted(helpers.keys() & set(re.findall(r"(\w+)\(", "\n".join(_texts(short).values())))):
            taken = set(_texts(helpers[name]).values()) - set(_texts(short).values())
            if not long.members and len(found := [at for at, text in _texts(long).items() if text in taken]) > 2:
                yield helpers.pop(name), pair, range(found[0], found[-1] + 1)


def _texts(unit: Unit) -> dict[int, str]:
    return {number: text for number in unit.lines if (text := unit.module.source.lines[number - 1].strip())}


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """Yield the blocks of a function, the outer ones first, without those of the definitions in it."""
    for block in (getattr(node, field, None) for field in BLOCKS):
        if isinstance(block, list) and block:
            yield from [block] * isinstance(block[0], ast.stmt)
            yield from (inner for each in block if not isinstance(each, Definition) for inner in _blocks(each))


def _runs(pair: Pair, lines: range) -> Iterator[list[ast.stmt]]:
    """Yield the runs of statements that may be meant by some lines, as normal forms leave out mere copies."""
    holding = [
        b for b in _blocks(pair.base.node) if b[0].lineno <= lines[0] and lines[-1] in range(lines_of(b[-1]).stop)
    ]
    block = [each for each in holding[-1] if not is_prose(each)] if holding else []
    touched = [at for at, each in enumerate(block) if lines_of(each).stop > lines[0] and each.lineno <= lines[-1]]
    if not touched:
        return
    start, stop = touched[0], touched[-1] + 1
    yield block[start:stop]
    if stop - start == 1 and isinstance(only := block[start], ast.If):  # The test may have become a guard clause.
        yield only.body
    kept = {ast.dump(each) for block in _blocks(pair.target.node) for each in block}
    yield from [block[start : stop - 1]] * (stop - start > 1 and isinstance(block[stop - 1], ast.Return))
    while start and ast.dump(block[start - 1]) not in kept:
        start -= 1
    while stop < len(block) and ast.dump(block[stop]) not in kept:
        stop += 1
    yield block[start:stop]


def _start(function: Unit, statement: ast.stmt) -> str:
    """Return the first few words of a statement, or as many as tell it from the function's others."""
    source = function.module.source.lines
    texts = {
        each: "\n".join(source[number - 1] for number in lines_of(each)).strip()
        for block in _blocks(function.node)
        for each in block
    }
    text = texts.pop(statement)
    least = min(_SHORTEST_START, len(text.partition("\n")[0]))
    starts = (text[: end.end()] for end in re.finditer(r"\w+|\S$", text, re.MULTILINE) if end.end() >= least)
    return next((start for start in starts if not any(other.startswith(start) for other in texts.values())), text)


def signatures(change: Change) -> Iterator[Proposal]:
    """Where no call changed, an exact edit is as short, and spares a search of all files that hold the name."""
    called = {site.signature.old.node for site in change.signatures.sites if site.signature}
    for pair in (each for each in change.pairs if each.base.node in called):
        old, new = pair.base.node, pair.target.node
        if isinstance(old, Function) and isinstance(new, Function) and pair.base.kind == pair.target.kind:
            known = {each.arg for each in parameters(old.args)}
            if pair.part == "whole" and (wanted := _listed(new.args, known)) != _listed(old.args, known):
                yield _shortening(helper("change_signature", File(pair.base.path), pair.base.qualname, wanted))


def _listed(arguments: ast.arguments, known: set[str]) -> list[str]:
    """Return parameters as `change_signature` takes them. Only a new one needs its default."""
    defaults = defaults_of(arguments)

    def written(listed: list[ast.arg]) -> list[str]:
        return [
            each.arg + (f"={ast.unparse(defaults[each])}" if each in defaults and each.arg not in known else "")
            for each in listed
        ]

    star = [f"*{arguments.vararg.arg}"] if arguments.vararg else ["*"] * bool(arguments.kwonlyargs)
    return [
        *written(arguments.posonlyargs),
        *["/"] * bool(arguments.posonlyargs),
        *written(arguments.args),
        *star,
        *written(arguments.kwonlyargs),
        *([f"**{arguments.kwarg.arg}"] if arguments.kwarg else []),
    ]
