"""Helper calls that might bring a tree nearer to its goal, from what `check` has paired between the two."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mrverify.check import account
from mrverify.check.change import Change
from mrverify.check.compare.copies import is_logger, is_optional_import
from mrverify.check.compare.file_moves import folders_of
from mrverify.check.match.files import stem
from mrverify.check.normalize.methods import class_of
from mrverify.check.pairs import Pair
from mrverify.infer.script.calls import Code, File, ScriptCall, Sum, helper, on_disk
from mrverify.infer.untangle.restore_units import own_lines, siblings, with_comments
from mrverify.model.module import Unit


@dataclass(frozen=True)
class Proposal:
    variants: Sequence[Sequence[ScriptCall]]  # the best one is taken
    pieces: Sequence[Proposal] = ()  # to try one by one if none helps
    slack: int = 0  # how far it may lead from the goal, for the sake of what it makes possible
    must_shorten: bool = False  # It keeps the same words, so it is judged by the exact edits that it saves.


def _only(*calls: ScriptCall) -> Proposal:
    return Proposal([calls])


def _by_name(name: str, path: str, names: Mapping[str, str], slack: int = 0) -> Proposal:
    pieces = [_by_name(name, path, {old: new}, slack) for old, new in names.items() if len(names) > 1]
    return Proposal([[helper(name, File(path), dict(names))]], pieces, slack * len(names))


def renames(change: Change) -> Iterator[Proposal]:
    converted = {(pair.base.path, pair.base.qualname) for pair in change.pairs if pair.conversion}
    names: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for each in account.renames(change):
        old = f"{each.owner}.{each.old}".lstrip(".")
        if each.kind != "module" and (each.path, old) not in converted:
            names[each.path][old] = each.new
    # Overrides follow by themselves, so a script reads best if it names the class that they come from.
    methods = (pair.base for pair in change.renamed if pair.base.parent)
    depth = {unit.path: len(change.base.classes.lineage(class_of(unit.top))) for unit in methods}
    return (_by_name("rename", path, names[path]) for path in sorted(names, key=lambda path: depth.get(path, 0)))


def conversions(change: Change) -> Iterator[Proposal]:
    names: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for pair in sorted(change.pairs, key=lambda pair: pair.base.line):
        if pair.conversion and change.pair_of[pair.base] is pair:
            names[pair.base.path][pair.base.qualname] = pair.target.name
    return (_by_name("method_to_function", path, found, slack=20) for path, found in names.items())


def packages(change: Change, within: str = "") -> Iterator[Proposal]:
    """The outermost folders that moved. Where one cannot, as its new name is taken, those inside it may."""
    folders = change.file_moves.folders
    for old, new in sorted(folders.items()):
        if max(folders.keys() & folders_of(old), key=len, default="") == within:
            yield Proposal([[helper("move_module", File(old), File(new))]], list(packages(change, old)))


def modules(change: Change) -> Iterator[Proposal]:
    for path, groups in _departures(change).items():
        inside = {new: pairs for new, pairs in groups.items() if new.startswith(f"{stem(path)}/")}
        stays = inside.pop(f"{stem(path)}/__init__.py", None)
        if inside and path not in change.target.snapshot.entries and not path.endswith("/__init__.py"):
            rest = None if stays else max(inside, key=lambda new: sum(len(pair.base.lines) for pair in inside[new]))
            plan = {
                stem(new)[len(stem(path)) + 1 :].replace("/", "."): ... if new == rest else _selectors(inside[new])
                for new in sorted(inside, key=lambda new: (new == rest, new))
            }
            moved = [pair for pairs in inside.values() for pair in pairs]
            variants = _with_reexport(change, helper("split", File(path), plan), moved)
            if rest and len(inside) == 1:  # unlike a split, this takes the docstring along
                variants.insert(0, [helper("move_module", File(path), File(rest))])
            yield Proposal(variants)
    for old, new in sorted(change.file_moves.moved.items()):
        is_module = old in change.base.modules and not old.endswith("/__init__.py")
        if is_module and change.file_moves.origin(new) == old and new not in change.base.snapshot.entries:
            yield _only(helper("move_module", File(old), File(new)))


def other_files(change: Change) -> Iterator[Proposal]:
    """Those that git sees renamed, and that no helper has moved."""
    for old, new, _ in change.files:
        if old and new and old != new and change.base.snapshot.entries[old].is_file:
            if not {*folders_of(new)} & change.base.snapshot.entries.keys():
                yield _only(ScriptCall("os.renames", (on_disk(old), on_disk(new))))


def _with_reexport(change: Change, call: ScriptCall, pairs: Sequence[Pair]) -> list[list[ScriptCall]]:
    """The call, and its form that re-exports if the old module still has one of the names."""
    module = change.target.modules.get(change.file_moves.namesake(pairs[0].base.path) or "")
    is_kept = module is not None and any(pair.base.name in module.binders for pair in pairs if pair.base.name)
    warns = module is not None and "__getattr__" in module.binders
    return [[call], *[[call.using(reexport=True)]] * is_kept, *[[call.using(reexport="deprecated")]] * warns]


def _departures(change: Change) -> dict[str, dict[str, list[Pair]]]:
    """Top-level code that changes file, by its old file and its new one, in its new order."""
    found: defaultdict[str, defaultdict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    for pair in sorted(change.relocated, key=lambda pair: (pair.base.path, pair.target.path, pair.target.line)):
        old = pair.base
        follows_by_itself = is_logger(old) or is_optional_import(old)
        if not (old.parent or pair.target.parent or old.guarded or follows_by_itself or pair.part == "header"):
            found[old.path][pair.target.path].append(pair)
    return {path: dict(groups) for path, groups in found.items()}


def selector(unit: Unit, *, qualified: bool = True) -> str:
    """What the helpers call a unit."""
    if unit.name:
        return unit.qualname if qualified else unit.name
    others, lines = [_code(other) for other in siblings(unit) if other is not unit], _code(unit).split("\n")
    starts = ["\n".join(lines[:count]) for count in range(1, len(lines) + 1)]
    starts[:0] = ["if __name__"] * lines[0].startswith("if __name__")
    return next((start for start in starts if not any(other.startswith(start) for other in others)), starts[-1])


def _code(unit: Unit) -> str:
    return "\n".join(unit.module.source.lines[unit.lines.start - 1 : unit.lines.stop - 1]).strip()


def _selectors(pairs: Sequence[Pair]) -> list[str]:
    return list(dict.fromkeys(selector(pair.base) for pair in pairs))


def _anchor(change: Change, first: Unit) -> dict[str, str]:
    """Where a target unit belongs among the code that is in its file or class already."""
    holder = change.pair_of[first.parent].base if first.parent in change.pair_of and first.parent else None
    pairs = (change.pair_of.get(unit) for unit in siblings(first))
    there = [p for p in pairs if p and p.base.name and (p.base.path, p.base.parent) == (first.path, holder)]
    if earlier := [pair.base for pair in there if pair.target.line < first.line]:
        return {} if not holder and earlier[-1] is siblings(earlier[-1])[-1] else {"after": selector(earlier[-1])}
    return {"before": selector(there[0].base)} if there else {}


def moves(change: Change) -> Iterator[Proposal]:
    for path, groups in _departures(change).items():
        # Of a file that goes, the largest part moves last and takes all the rest, so that nothing newer is left behind.
        is_gone = path not in change.target.snapshot.entries
        for new, pairs in groups.items():
            if is_gone and len(groups) > 1 and pairs is max(groups.values(), key=len):
                continue
            place = _anchor(change, pairs[0].target)
            call = helper("move", File(path), _selectors(pairs), File(new), **place)
            named = Proposal(_with_reexport(change, call, pairs))
            if is_gone and len(groups) == 1:
                yield Proposal([[helper("move", File(path), ..., File(new), **place)]], [named])
            else:
                yield named


def _has_moved(change: Change, pair: Pair) -> bool:
    old, new = pair.base, pair.target
    if old.parent:
        return not change.names.same_holder(old, new)
    return bool(new.parent) or pair.changes_file


def blocks(change: Change) -> Iterator[Proposal]:
    """What no helper would move is carried by name as plain text. Exact edits then see to the references."""
    groups: defaultdict[tuple[str, Unit | None, str, Unit | None], list[Pair]] = defaultdict(list)
    for pair in sorted(change.pairs, key=lambda pair: pair.target.line):
        old, new = pair.base, pair.target
        if old.name and pair.part != "header" and _has_moved(change, pair) and not is_logger(old):
            groups[old.path, old.parent, new.path, new.parent].append(pair)
    for (path, _, new_path, holder), pairs in groups.items():
        names = _selectors(pairs)
        block = helper("extract", File(path), names)
        code: ScriptCall | Sum = block
        place = _anchor(change, pairs[0].target)
        if holder and holder not in change.pair_of:
            header = "".join(holder.module.source.lines[number - 1] + "\n" for number in own_lines(holder))
            body = block if pairs[0].base.parent else ScriptCall(Code("{}.indent", (block,)))
            code, place = Sum(header, body), _anchor(change, holder)
        create = [helper("write", File(new_path), "")] * (new_path not in change.base.snapshot.entries)
        yield _only(*create, helper("insert", File(new_path), code, **place), helper("delete", File(path), names))
        if create or path == new_path or (holder and holder not in change.pair_of):
            return  # the others may need what this one makes


def orders(change: Change) -> Iterator[Proposal]:
    groups: defaultdict[tuple[str, Unit | None], list[Pair]] = defaultdict(list)
    for pair in change.pairs:
        old = pair.base
        if not _has_moved(change, pair) and not old.guarded and not pair.passed:
            groups[old.path, old.parent].append(pair)
    for (path, holder), pairs in groups.items():
        before = sorted(pairs, key=lambda pair: pair.base.line)
        after = sorted(pairs, key=lambda pair: pair.target.line)
        shifted = {new.base.name or new for old, new in zip(before, after, strict=True) if old is not new}
        # A name stands for all its definitions, such as a property with its setter.
        listed = [selector(pair.base, qualified=False) for pair in after if (pair.base.name or pair) in shifted]
        if names := list(dict.fromkeys(listed)):
            yield _only(helper("reorder", File(path), names, **({"within": holder.qualname} if holder else {})))


def _comments_above(unit: Unit) -> tuple[list[str], list[str]]:
    """The nearest comment that stands alone above a unit, and the one that touches it."""
    source, top = unit.module.source, with_comments(unit).start
    end = top - 1
    while end and not source.lines[end - 1].strip():
        end -= 1
    start = end
    while start in source.comments and source.lines[start - 1].lstrip().startswith("#"):
        start -= 1
    alone, touching = source.lines[start:end], source.lines[top - 1 : unit.lines.start - 1]
    return [line.strip() for line in alone], [line.strip() for line in touching]


def comments(change: Change) -> Iterator[Proposal]:
    for pair in sorted(change.pairs, key=lambda pair: (pair.target.path, pair.target.line)):
        old = pair.base
        if old.name and not _has_moved(change, pair) and old.module.by_name[old.qualname][0] is old:
            (was_alone, was_touching), (alone, touching) = _comments_above(old), _comments_above(pair.target)
            if alone and not was_alone:
                yield _only(helper("comment", File(old.path), _words(alone), above=old.qualname, detached=True))
            if touching != was_touching and touching[: len(was_touching)] == was_touching:
                yield _only(
                    helper("comment", File(old.path), _words(touching[len(was_touching) :]), above=old.qualname)
                )


def _words(lines: Sequence[str]) -> str:
    return "\n".join(line[2:] if line.startswith("# ") and line[2] != "#" else line for line in lines)


Stage = Callable[[Change], Iterator[Proposal]]
