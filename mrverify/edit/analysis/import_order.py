"""Warn where a change alters what runs at import, or the order in which it runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from mrverify.edit.analysis.effects import Effect, conflict
from mrverify.edit.analysis.loading import ImportRun, events
from mrverify.edit.errors import warn
from mrverify.edit.syntax.offsets import split_lines
from mrverify.edit.workspace import Workspace

_MOST_SHOWN = 3


class _Ran(NamedTuple):
    path: str
    effect: Effect
    text: str


_Trace = dict[tuple[str, int], _Ran]  # in order, by the effect's key and how often that has run


def warn_of_changed_imports(workspace: Workspace, modules: Mapping[str, str], others: Collection[str] = ()) -> None:
    """`modules` gives the old path of each changed module by its new one. `others` are files that import them."""
    before = workspace.on_disk()
    entries = {new: old for new, old in modules.items() if before.exists(old)}
    touched = {*modules, *modules.values()}
    if any(isinstance(e, Effect) and e.writes for old in entries.values() for _, e in events(before.read(old))):
        entries |= {path: path for path in others if before.exists(path) and path not in entries}
    said: set[tuple[str, int]] = set()
    for new, old in entries.items():
        was, now = _trace(before, old), _trace(workspace, new)
        for verb, one, other in (("no longer", was, now), ("now also", now, was)):
            keys = [key for key, ran in one.items() if ran.effect.writes and key not in other and key not in said]
            if keys and (new in modules or one is was):
                said.update(keys)
                advice = "import the module that holds it" if one is was else "see that this is harmless"
                warn(f"importing {old} {verb} runs {_listed([one[key] for key in keys])}; if it matters, {advice}")
        if new in modules:
            _warn_of_swaps(old, was, now, touched)


def _trace(workspace: Workspace, entry: str) -> _Trace:
    counts: Counter[str] = Counter()
    found: _Trace = {}
    lines: dict[str, list[str]] = {}
    for path, effect in ImportRun(workspace, entry).effects:
        if path not in lines:
            lines[path] = split_lines(workspace.read(path))
        counts[effect.key] += 1
        found[effect.key, counts[effect.key]] = _Ran(path, effect, "".join(lines[path][effect.line - 1 : effect.line]))
    return found


def _warn_of_swaps(entry: str, was: _Trace, now: _Trace, touched: Collection[str]) -> None:
    position = {key: index for index, key in enumerate(now)}
    kept = [key for key in was if key in now]
    if kept == sorted(kept, key=position.__getitem__):
        return
    for index, late in enumerate(kept):
        for early in kept[:index] if was[late].path in touched else ():
            if position[late] < position[early] and conflict(was[early].effect, was[late].effect):
                warn(
                    f"importing {entry} now runs {_listed([was[late]])} before {_listed([was[early]])}; "
                    "if their order matters, keep them together and as they were"
                )
                return


def _listed(ran: Sequence[_Ran]) -> str:
    shown = [f"`{each.text.strip()[:80]}` ({each.path}:{each.effect.line})" for each in ran[:_MOST_SHOWN]]
    return ", ".join(shown) + (f" and {len(ran) - _MOST_SHOWN} more" if len(ran) > _MOST_SHOWN else "")
