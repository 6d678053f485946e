"""A test runner no longer collects a test, or collects it more often than it did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from posixpath import dirname

from mrverify.check.obligations.collected.other_runners import lost_by_other_runners
from mrverify.check.obligations.collected.selection import changed_selections
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.collection import Item
from mrverify.model.module import Unit


def find(context: Context) -> Iterator[Finding]:
    runs = _runs(context)
    gained, lost = defaultdict[str, list[Item]](list), defaultdict[tuple[str, str], list[Item]](list)
    for test, (olds, news) in runs.items():
        kept_olds = [item for item in olds if not item.holder or _in_target(context, item.holder)]
        kept_news = [item for item in news if not item.holder or _was_there(context, item.holder)]
        if len(kept_news) > len(olds) and test.kind != "variable":
            known = {(context.file_moves.heirs.get(item.path, item.path), item.name) for item in olds}
            fresh = sorted(kept_news, key=lambda item: (not _is_imported(item), (item.path, item.name) in known))
            for item in fresh[: len(kept_news) - len(olds)]:
                gained[item.path].append(item)
        elif len(news) < len(kept_olds) and (news or not _left_the_prefix(olds[0].test, test)):
            still = {(item.path, item.name) for item in news}
            item = next((each for each in kept_olds if (each.path, each.name) not in still), kept_olds[0])
            heir = context.file_moves.heirs.get(item.path) if _is_imported(item) else None
            place = item._replace(path=heir, line=1) if heir else item._replace(path=test.path, line=test.line)
            lost[item.path, item.path if news or heir else test.path].append(place)
    for path, items in gained.items():
        yield _gained(path, items)
    for (old_path, new_path), items in lost.items():
        yield _lost(context, old_path, new_path, items)
    single = [(olds[0], news[0]) for olds, news in runs.values() if len(olds) == len(news) == 1]
    yield from _out_of_reach(context, single)
    yield from changed_selections(context, single)
    yield from lost_by_other_runners(context, single)


def _runs(context: Context) -> dict[Unit, tuple[list[Item], list[Item]]]:
    """Return each test that both sides define, with its runs on each side in the files that the change may affect."""
    untouched = [module.path for module in context.dependents if context.change.is_untouched(module.path)]
    found: defaultdict[Unit, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for path in (*context.base.modules, *untouched):
        for item in context.base.collection.items(path):
            if test := _in_target(context, item.test):
                found[test][0].append(item)
    for path in (*context.target.modules, *untouched):
        for item in context.target.collection.items(path):
            if _was_there(context, item.test):
                found[item.test][1].append(item)
    return found


def _in_target(context: Context, unit: Unit) -> Unit | None:
    if context.change.is_untouched(unit.path):
        return unit
    partner = context.names.partner.get(unit)
    return partner if partner and _was_there(context, partner) else None


def _was_there(context: Context, unit: Unit) -> bool:
    """Return whether the base had a unit of the target. One with another name and other code is only a guess."""
    if pair := context.change.pair_of.get(unit):
        return not pair.changes_name or context.verified.covers(pair)
    return context.change.is_untouched(unit.path)


def _is_imported(item: Item) -> bool:
    return (item.holder or item.test).path != item.path


def _left_the_prefix(old: Unit, new: Unit) -> bool:
    """Return whether a rename took a test out of the usual convention, which `naming-convention` reports."""
    pairs = ((old.name, new.name, "test"), (old.top.name, new.top.name, "Test"))
    return any(one.startswith(prefix) and not other.startswith(prefix) for one, other, prefix in pairs)


def _listed(items: list[Item]) -> str:
    names = list(dict.fromkeys(item.name for item in items))
    count = "1 test" if len(items) == 1 else f"{len(items)} tests"
    return f"{count} ({', '.join(names[:3])}{' and more' * (len(names) > 3)})"


def _gained(path: str, items: list[Item]) -> Finding:
    at = At(path, items[0].line)
    if all(map(_is_imported, items)):
        message = f"pytest now runs {_listed(items)} once more, as it collects what {path} imports"
        return Finding(
            "suspect", at, message, "import the module instead, or import the name as one that starts with _"
        )
    message = f"pytest now collects {_listed(items)} in {path} that it did not collect before"
    return Finding("suspect", at, message, "check that they are meant to run; if not, set `__test__ = False`")


def _lost(context: Context, old_path: str, new_path: str, items: list[Item]) -> Finding:
    at, config = At(items[0].path, items[0].line), context.target.collection.configs.of(new_path)
    if new_path != old_path and not config.is_test_file(new_path):
        message = f"pytest no longer collects {_listed(items)} of {old_path}: {new_path} is not named as a test file"
        return Finding("suspect", at, message, f"give the file a name that matches {' or '.join(config.files)}")
    message = f"pytest no longer collects {_listed(items)} as it did in {old_path}"
    return Finding("suspect", at, message, "compare `pytest --collect-only -q` before and after")


def _out_of_reach(context: Context, runs: Iterable[tuple[Item, Item]]) -> Iterator[Finding]:
    """Yield the files with tests that crossed the border of what a plain run of pytest looks at."""
    before, after = context.base.collection, context.target.collection
    moves = {(old.path, new.path): new for old, new in runs}
    for (old, new), item in moves.items():
        if old != new and bool(was := before.reason_to_skip(old)) != bool(now := after.reason_to_skip(new)):
            folder, config = dirname(new) or "the root", after.configs.of(new).path or "pytest's settings"
            if now:
                message = f"tests moved to {folder}, where `{now}` keeps pytest from collecting them"
            else:
                message = f"tests that `{was}` kept out of pytest's run are collected in {folder}"
            yield Finding("suspect", At(new, item.line), message, f"make {config} follow the move")
