"""A proposed split of a module or class, tried out in memory, and the script that makes it."""

from __future__ import annotations

import json
import keyword
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.errors import EditWarning, Refused
from mrverify.edit.planning.dependencies import Definition, Dependencies
from mrverify.edit.planning.partition import Group, Partition, inseparable, size_of
from mrverify.edit.refactors.move import split
from mrverify.edit.refactors.package_lists import UNSHIPPED
from mrverify.edit.refactors.pull_up import pull_up
from mrverify.edit.refactors.transfer import MoveOptions
from mrverify.edit.staging import stage
from mrverify.edit.syntax.depth import room_to_recurse
from mrverify.edit.workspace import Workspace

MOST_DEFINITIONS = 3000
_USUAL_LINES = 500
_MINOR_LINES = 40  # A part with nothing larger is not named after one of its definitions.
_SCRIPT = """\
from pathlib import Path

from mrverify.edit import Project


def transform(root: Path) -> None:
    project = Project(root)
"""


@dataclass(frozen=True)
class Proposal:
    path: str
    within: str  # the class, if it is a class that is split
    definitions: list[Definition]
    together: list[tuple[Group, list[str]]]  # each with the reasons
    parts: dict[str, Group]
    staying: Group
    warnings: list[str]
    refusal: str  # what the helpers say against the split, if anything
    leaves_others: bool = True  # The script touches no other file.

    @property
    def script(self) -> str:
        return _SCRIPT + "".join(f"    {line}\n" for line in self._calls())

    def _calls(self) -> Iterator[str]:
        if self.within:
            for name, part in self.parts.items():
                yield from ("project.pull_up(", f"    {_quoted(self.path)},", "    [")
                yield from (f"        {_quoted(f'{self.within}.{each.selector}')}," for each in part)
                yield from ("    ],", f"    {_quoted(name)},", ")")
            return
        yield from ("project.split(", f"    {_quoted(self.path)},", "    {")
        for name, part in self.parts.items():
            yield f"        {_quoted(name)}: ["
            yield from (f"            {_quoted(each)}," for each in _selectors(part))
            yield "        ],"
        yield from ("    },", "    reexport=True,", "    helpers=True,")
        yield from ['    leave="*",  # Without this, other files are pointed at the new modules.'] * self.leaves_others
        yield ")"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _selectors(part: Group) -> list[str]:
    return [each.selector for each in part]


def propose(root: Path, path: str, within: str, most_lines: int | None) -> Proposal:
    workspace = Workspace(root)
    with room_to_recurse():
        source = workspace.source(path := workspace.existing(path))
        scope = source.scope_named(within)
        if scope.kind == "function" or not path.endswith(".py"):
            raise Refused(f"{within or path} is neither a .py module nor a class; name one of those")
        if len(scope.bindings) > MOST_DEFINITIONS:
            raise Refused(f"{source.describe(scope)} has over {MOST_DEFINITIONS} names; `move` some away by pattern")
        dependencies = Dependencies(ValueResolver(workspace), source, scope)
        groups = inseparable(dependencies)
        most_lines = most_lines or min(_USUAL_LINES, size_of(dependencies.definitions) // 2)
        partition = Partition(dependencies, groups, most_lines)
        parts = _named(partition.parts, source.module.bindings, is_class=bool(within))
        parts = parts if len(parts) + bool(partition.staying) > 1 else {}
        parts |= {"__main__": partition.scripts} if parts and partition.scripts else {}
        said, refusal = _try(root, path, within, parts, leaves_others := not within)
        if any(UNSHIPPED in each for each in said):
            said, refusal = _try(root, path, within, parts, leaves_others := False)
    together = [(group, _reasons(dependencies, group)) for group in groups if len(group) > 1]
    staying = [each for each in dependencies.definitions if each in partition.staying]
    together.sort(key=lambda each: each[0][0].line)
    return Proposal(path, within, dependencies.definitions, together, parts, staying, said, refusal, leaves_others)


def _reasons(dependencies: Dependencies, group: Group) -> list[str]:
    ties = [tie for tie in dependencies.ties if tie.definitions[0] in group]
    is_explained = set(group) == {each for tie in ties for each in tie.definitions}
    return ["they need each other"] * (not is_explained) + list(dict.fromkeys(tie.reason for tie in ties))


def _named(parts: list[Group], taken: Collection[str], *, is_class: bool) -> dict[str, Group]:
    """Name each part after its largest definition. A submodule must not replace a name of its package."""
    found: dict[str, Group] = {}
    for part in parts:
        largest = max(part, key=lambda each: (bool(each.names), each.size))
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", largest.label if largest.names else "") or ["part"]
        words = (
            ["common"]
            if len(part) > 2 and largest.size < _MINOR_LINES and not is_class and not found.get("common")
            else words
        )
        name = "".join(map(str.capitalize, words)) + "Mixin" if is_class else "_".join(words).lower()
        while name in taken or name in found or keyword.iskeyword(name) or not name.isidentifier():
            name = f"_{name}"
        found[name] = part
    return found


def _try(root: Path, path: str, within: str, parts: dict[str, Group], leaves_others: bool) -> tuple[list[str], str]:
    """Stage the split without writing it, and return the warnings and the refusal that it meets."""

    def step(workspace: Workspace) -> None:
        for name, part in parts.items() if within else ():
            pull_up(workspace, path, [f"{within}.{each}" for each in _selectors(part)], name, None)
        if parts and not within:
            wanted = {name: _selectors(part) for name, part in parts.items()}
            split(workspace, path, wanted, MoveOptions(reexport=True, helpers=True))

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", EditWarning)
        try:
            stage(root, step, leave=["*"] * leaves_others)
        except Refused as refusal:
            return [], str(refusal)
    return [str(each.message) for each in caught if each.category is EditWarning], ""
