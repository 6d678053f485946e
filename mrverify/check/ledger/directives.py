"""Comments that are more than prose: tool directives, shebangs, coding lines and script metadata."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

from mrverify.check.change import Change
from mrverify.check.ledger.spans import ResidueSpan
from mrverify.check.pairs import Pair
from mrverify.check.reshape import Group
from mrverify.check.reshape.outcome import source
from mrverify.check.side import Side
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import is_main_guard, lines_of

_DIRECTIVE = re.compile(
    r"#.*?\b((?:noqa|nosec|nosemgrep|nosonar|nolint|nocover|skipcq|lgtm|codeql\[|pyre-|pragma\b\s*:?\s*(?:no|allow)"
    r"|type:\s*ignore|(?:pyright|pylint|mypy|ruff|flake8|fmt|isort|yapf|pytype|cython|distutils|gitleaks|numba):"
    r"|[\w-]+:\s*(?:disable|ignore|skip|off)\b(?![ ]\w+ \w)).*)",
    re.IGNORECASE,
)
_ABOUT_IMPORTS = re.compile(
    r"(?:(?:flake8|ruff):\s*)?noqa:?(?:[\s,]*(?:F40[135]|F811|E402|I001))+\s*|noqa", re.IGNORECASE
)
_CODING = re.compile(r"^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_SCRIPT_BLOCK = re.compile(r"^# /// [\w-]+\r?$\n(?:^#.*\n)*?^# ///\r?$", re.MULTILINE)


def directive_residue(change: Change) -> Iterator[ResidueSpan]:
    for pair in (each for each in change.compared if each not in change.outcomes):
        yield from _directives(change, pair)
    for group in change.groups:
        yield from _reshaped_directives(group)
    for module in change.target.modules.values():
        sources = [change.base.modules[path] for path in sorted(change.file_moves.sources.get(module.path, ()))]
        origin = change.base.modules.get(change.file_moves.origin(module.path))
        is_part = origin and change.file_moves.namesake(origin.path) not in (None, module.path)
        is_script = any(is_main_guard(unit.node) for unit in module.units)
        yield from _head(None if is_part and not is_script else origin, sources, module)
        yield from _loose_directives(sources, module)


def _directives_in(module: Module, lines: Iterable[int]) -> Iterator[tuple[int, str]]:
    for number in lines:
        if "#" in (line := module.source.line(number)) and (text := _directive(line)):
            yield number, text


@lru_cache(maxsize=1024)
def _directive(line: str) -> str:
    """Many files start with the same licence."""
    return " ".join(match[1].split()) if (match := _DIRECTIVE.search(line)) else ""


def _own_lines(unit: Unit) -> list[int]:
    inner = {number for member in unit.members for number in member.lines}
    return [number for number in unit.lines if number not in inner]


def _anchored(side: Side, unit: Unit, is_exact: bool) -> Iterator[tuple[int, Hashable]]:
    """Yield each directive of a unit with a key. If the unit is otherwise the same, the key holds its statement."""
    for number, text in _directives_in(unit.module, _own_lines(unit)):
        rows = sum(token.kind == "row" and token.line <= number for token in side.tokens(unit))
        is_on_import = any(number in lines_of(record.statement) for record in unit.module.imports.values())
        if not (is_on_import and _ABOUT_IMPORTS.fullmatch(text)):
            yield number, (text, rows if is_exact else 0)


def _directives(change: Change, pair: Pair) -> Iterator[ResidueSpan]:
    is_exact = not change.comparisons[pair].differences and pair.part == "whole" and not pair.conversion
    if is_exact and pair.base.text == pair.target.text:
        return
    if added := list(_anchored(change.target, pair.target, is_exact)):
        known = Counter(key for _, key in _anchored(change.base, pair.base, is_exact))
        for number, key in added:
            known[key] -= 1
            if known[key] < 0:
                yield _new_directive(pair.target.path, number)


def _reshaped_directives(group: Group) -> Iterator[ResidueSpan]:
    """A directive may follow its code into a helper or out of one."""
    old, new = (
        {
            (unit.path, number): text
            for unit in (*(getattr(each.pair, side) for each in group.outcomes), *group.helpers_of(side == "target"))
            for number, text in _directives_in(unit.module, _own_lines(unit))
        }
        for side in ("base", "target")
    )
    sources: dict[tuple[str, int], set[str | None]] = {}
    for one, other in (link for each in group.outcomes if new for link in each.matched):
        sources.setdefault((source(other).unit.path, other.line), set()).add(old.get((source(one).unit.path, one.line)))
    for place, text in new.items():
        if text not in sources.get(place, old.values()):
            yield _new_directive(*place)


def _new_directive(path: str, number: int) -> ResidueSpan:
    return ResidueSpan("new tool directive", new_path=path, new_lines=[number], can_change_behaviour=False)


def _loose(module: Module) -> Iterator[tuple[int, str]]:
    starts = [1, *(unit.lines.stop for unit in module.units)]
    stops = [*(unit.lines.start for unit in module.units), module.source.data.count(b"\n") + 2]
    gaps = (range(*each) for each in zip(starts, stops, strict=True))
    return _directives_in(
        module, (n for gap in gaps if gap and b"#" in module.source.between(gap.start, gap.stop) for n in gap)
    )


def _loose_directives(sources: list[Module], module: Module) -> Iterator[ResidueSpan]:
    """Yield the new directives outside every unit. A re-export may tell the linter that it is one."""
    if any(source.source.data == module.source.data for source in sources) or not (found := list(_loose(module))):
        return
    imports = {number for record in module.top_imports for number in lines_of(record.statement)}
    known = {text for source in sources for _, text in _loose(source)}
    for number, text in found:
        if text not in known and not (number in imports and _ABOUT_IMPORTS.fullmatch(text)):
            yield _new_directive(module.path, number)


def _head_of(module: Module) -> dict[str, tuple[object, list[int]]]:
    """Return what the system or an installer reads before Python runs the file."""
    found: dict[str, tuple[object, list[int]]] = {}
    source = module.source
    if source.line(1).startswith("#!"):
        found["shebang"] = source.data.partition(b"\n")[0], [1]
    for number in (1, 2):
        if match := _CODING.match(source.line(number)):
            found.setdefault("coding line", (match[1], [number]))
    if source.holds("# ///") and (match := _SCRIPT_BLOCK.search(text := source.text)):
        first = text.count("\n", 0, match.start()) + 1
        found["script metadata"] = match[0].split(), list(range(first, first + match[0].count("\n") + 1))
    return found


def _head(origin: Module | None, sources: list[Module], module: Module) -> Iterator[ResidueSpan]:
    before, after = _head_of(origin) if origin else {}, _head_of(module)
    for what in sorted(before.keys() | after.keys()):
        (old, old_lines), (new, new_lines) = before.get(what, (None, [])), after.get(what, (None, []))
        is_copied = origin is None and any(_head_of(source).get(what, [None])[0] == new for source in sources)
        is_split = origin and origin.path != module.path and new is None and what == "coding line"
        if old != new and not is_copied and not is_split:
            old_path = origin.path if origin and old_lines else None
            yield ResidueSpan(f"changed {what}", old_path, old_lines, module.path if new_lines else None, new_lines)
