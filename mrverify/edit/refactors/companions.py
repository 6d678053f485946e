"""Widen the plan of a move by the definitions that have to go along."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping

from mrverify.edit.analysis.leftovers import is_own_code, is_used_elsewhere
from mrverify.edit.analysis.move_plan import MovePlan, Selectors
from mrverify.edit.syntax.members import Member
from mrverify.edit.workspace import Workspace


class Companions:
    """The statements that the script did not list by name, and the files whose code needs each of them."""

    def __init__(self, workspace: Workspace, plan: MovePlan, staying: Collection[str] = ()) -> None:
        self._workspace, self.plan, self._staying = workspace, plan, set(staying)
        self.added: dict[Member, str] = {}
        self.binders: dict[str, list[Member]] = {}
        for member in plan.members:
            for name in member.names:
                self.binders.setdefault(name, []).append(member)
        self._needs = {member: self._read_by(member) for member in plan.members}

    def _read_by(self, member: Member) -> set[Member]:
        source = self.plan.source
        uses = [use for use in source.uses_in((member.start, member.end)) if use.owner is source.module]
        return {each for use in uses for each in self.binders.get(use.name, ()) if each != member}

    def depend(self, member: Member, others: Iterable[Member]) -> None:
        self._needs[member].update(each for each in others if each != member)

    def is_free(self, member: Member) -> bool:
        """Return whether a statement may go wherever it is needed."""
        is_special = any(name.startswith("__") and name.endswith("__") for name in member.names)
        is_placed = member in self.plan.listed or member in self.added or not self._staying.isdisjoint(member.names)
        is_placed |= any(len(self.binders[name]) > 1 and self.plan.read_before_rebinding(name) for name in member.names)
        return bool(member.names) and is_own_code(member) and not is_special and not is_placed

    def place(self, member: Member) -> str:
        return self.added.get(member) or self.plan.goes.get(member, self.plan.path)

    def users(self, is_loose: Callable[[Member], bool]) -> dict[Member, set[str]]:
        """For each loose statement that listed code needs, return all the files whose code needs it."""
        loose = {member for member in self.plan.members if self.is_free(member) and is_loose(member)}
        loose = self._reached([*self.plan.listed, *self.added], loose)
        starts: dict[str, list[Member]] = {}
        for member in self.plan.members:
            if member not in loose:
                starts.setdefault(self.place(member), []).append(member)
        found: dict[Member, set[str]] = {member: set() for member in self.plan.members if member in loose}
        for path, roots in starts.items():
            for member in self._reached(roots, loose):
                found[member].add(path)
        return found

    def _reached(self, roots: Iterable[Member], within: Collection[Member]) -> set[Member]:
        found: set[Member] = set()
        stack = list(roots)
        while stack:
            fresh = [each for each in self._needs[stack.pop()] if each in within and each not in found]
            found.update(fresh)
            stack += fresh
        return found

    def is_private_to_the_file(self, member: Member) -> bool:
        return not any(is_used_elsewhere(self._workspace, self.plan, name) for name in member.names)

    def carry_helpers(self) -> None:
        """Send each definition that only one new file needs, and no other file imports, to that file."""
        candidates = {member for member in self.users(lambda _: True) if self.is_private_to_the_file(member)}
        for member, paths in self.users(candidates.__contains__).items():
            if len(paths) == 1 and paths != {self.place(member)}:
                self.added[member] = min(paths)

    def unwanted_names(self) -> set[str]:
        """Return the names not to re-export: the helpers, and unimported variables of which a copy would go stale."""
        module, plan = self.plan.source.module, self.plan
        rebound = [name for name in plan.moved if any(use.scope is not module for use in module.bindings[name])]
        carried = {name for member in self.added for name in member.names if name.startswith("_")}
        unused = carried.union(name for name in rebound if not is_used_elsewhere(self._workspace, plan, name))
        return unused.difference(plan.source.exports or ())

    def widened(self, wanted: Mapping[str, Selectors]) -> dict[str, Selectors]:
        """Return the plan with each companion above the first listed statement that it was above."""
        result = dict(wanted)
        for path in dict.fromkeys(self.added.values()):
            selectors = list(wanted.get(path, ()))
            for member in (each for each in self.plan.members if self.added.get(each) == path):
                later = [each is ... or self.plan.first_index(each) > member.index for each in selectors]
                selectors.insert([*later, True].index(True), member.names[0])
            result[path] = selectors
        return result
