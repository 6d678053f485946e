"""Gather definitions into parts, such that the imports between the parts form no cycle."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise

import rustworkx

from mrverify.edit.planning.dependencies import Definition, Dependencies

Group = list[Definition]
_SMALL = 40  # lines; less than this does not earn a file of its own
_COMMON_FIELD = 8  # An attribute that more methods use says nothing of which belong together.


def size_of(group: Iterable[Definition]) -> int:
    return sum(each.size for each in group)


def inseparable(dependencies: Dependencies) -> list[Group]:
    """Return the smallest groups between which there is no cycle and no tie. Each comes before those that it needs."""
    graph: rustworkx.PyDiGraph[Definition, None] = rustworkx.PyDiGraph()
    index = {each: graph.add_node(each) for each in dependencies.definitions}
    edges = [(user, used) for user in index for used in user.needs]
    edges += [pair for tie in dependencies.ties for pair in pairwise([*tie.definitions, tie.definitions[0]])]
    graph.add_edges_from_no_data([(index[user], index[used]) for user, used in edges])
    components = reversed(rustworkx.strongly_connected_components(graph))
    return [[graph[node] for node in sorted(component)] for component in components]


class Partition:
    """It starts from the inseparable groups, and joins two parts whenever that leaves the imports free of cycles."""

    def __init__(self, dependencies: Dependencies, groups: Sequence[Group], most_lines: int) -> None:
        self._most, self._small = most_lines, min(_SMALL, most_lines // 4)
        self.staying = _unable_to_leave(groups)
        self.scripts = [each for each in dependencies.definitions if each.is_script]
        parts = [list(group) for group in groups if group[0] not in self.staying and not group[0].is_script]
        self._part = {each: part for part in parts for each in part}
        self._users: dict[Definition, list[Definition]] = {each: [] for each in dependencies.definitions}
        for user in dependencies.definitions:
            for used in user.needs + user.mentions:
                self._users[used].append(user)
        self._join_helpers(groups)
        self._join_by_affinity(dependencies)
        self._join_small()

    @property
    def parts(self) -> list[Group]:
        """The parts, and the definitions within each, are in the order of the file."""
        distinct = {id(part): sorted(part, key=lambda each: each.line) for part in self._part.values()}
        return sorted(distinct.values(), key=lambda part: part[0].line)

    def _join_helpers(self, groups: Sequence[Group]) -> None:
        """What is private or small, and serves only one part, belongs to that part whatever its size."""
        for group in groups:
            users = [user for each in group for user in self._users[each] if user not in group and not user.is_script]
            is_minor = size_of(group) < self._small or all(each.label.startswith("_") for each in group)
            homes = {id(self._part.get(user)) for user in users}
            if not is_minor or len(homes) != 1 or group[0] not in self._part:
                continue
            if users[0] in self._part:
                self._join(users[0], group[0], limit=None)
            elif not any(re.fullmatch("[A-Z].*[a-z].*", each.label) for each in group):
                self.staying.update(group)  # A public class is worth a move even so.
                self._part = {each: part for each, part in self._part.items() if each not in group}

    def _join_by_affinity(self, dependencies: Dependencies) -> None:
        weights: Counter[tuple[Definition, Definition]] = Counter()
        for user in dependencies.definitions:
            weights.update({(user, used): count for used, count in (user.needs + user.mentions).items()})
        for users in map(dict.fromkeys, dependencies.fields.values()):
            weights.update(combinations(users, 2) if len(users) <= _COMMON_FIELD else ())
        # What many use belongs to none of them in particular.
        ranked = sorted(weights, key=lambda pair: -weights[pair] / max(1, len(self._users[pair[1]])))
        for one, other in ranked:
            if one in self._part and other in self._part and not self._is_shared_helper(other):
                self._join(one, other, self._most)

    def _is_shared_helper(self, definition: Definition) -> bool:
        homes = {id(self._part.get(user)) for user in self._users[definition] if definition in user.needs}
        return self._is_small(definition) and len(homes - {id(self._part[definition])}) > 1

    def _is_small(self, definition: Definition) -> bool:
        return size_of(self._part[definition]) < self._small

    def _join_small(self) -> None:
        """Small parts join each other, and what is still small joins a part that needs it or stands beside it."""
        in_order = sorted(self._part, key=lambda each: each.line)
        for one, other in pairwise([each for each in in_order if self._is_small(each)]):
            self._join(one, other, self._most)
        for before, each, after in zip([None, *in_order], in_order, [*in_order[1:], None], strict=False):
            for near in (*each.needs, *self._users[each], before, after):
                if near and near in self._part and self._is_small(each):
                    self._join(each, near, limit=None)

    def _join(self, one: Definition, other: Definition, limit: int | None) -> None:
        kept, joined = self._part[one], self._part[other]
        if kept is joined or (limit is not None and size_of(kept) + size_of(joined) > limit):
            return
        if not self._has_detour(kept, joined) and not self._has_detour(joined, kept):
            kept += joined
            self._part.update(dict.fromkeys(joined, kept))

    def _has_detour(self, start: Group, end: Group) -> bool:
        """Return whether one part needs another by way of a third."""
        seen, stack = {id(start)}, [start]
        while stack:
            part = stack.pop()
            for needed in (self._part[used] for each in part for used in each.needs):
                if needed is end and part is not start:
                    return True
                if needed is not end and id(needed) not in seen:
                    seen.add(id(needed))
                    stack.append(needed)
        return False


def _unable_to_leave(groups: Sequence[Group]) -> set[Definition]:
    """Return what cannot leave, and all that needs it: the old module imports every part, so no part may import it."""
    staying: set[Definition] = set()
    for group in reversed(groups):
        if not group[0].is_script and any(each.stays or not staying.isdisjoint(each.needs) for each in group):
            staying.update(group)
    return staying
