"""Judge whether a binding of the base and one of the target are the same thing, given the renames and moves."""

from __future__ import annotations

from collections.abc import Mapping

from mrverify.check.compare.copies import may_be_copy
from mrverify.check.compare.file_moves import FileMoves
from mrverify.check.compare.renames import Renames
from mrverify.check.match.align import Row
from mrverify.check.normalize.methods import class_of
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, definition
from mrverify.model.classes import Class
from mrverify.model.module import Unit


class Correspondence(Renames):
    def __init__(self, base: Side, target: Side, file_moves: FileMoves, aligned: Mapping[Pair, list[Row]]) -> None:
        super().__init__(base, target, file_moves, aligned)
        self._twins: dict[tuple[Unit, Unit], bool] = {}
        self._shared = {(definition(pair.base), definition(pair.target)) for pair in aligned if pair.is_shared}

    def same(self, old: Binding, new: Binding) -> bool:
        """Whether the base's `old` and the target's `new` are one thing."""
        if old.kind != new.kind:
            return False
        if old.kind == "definition":
            if self.forward.get(old) == new or self.stand_ins.get(new) == old or self._are_copies(old, new):
                return True
            if (old, new) in self._shared:
                return True
            is_unpaired = old not in self.forward and new not in self.backward
            return is_unpaired and old.name == new.name and self.file_moves.same_module(old.path, new.path)
        if old.kind == "module":
            return self.file_moves.same_module(old.path, new.path)
        if old.kind == "several":
            return len(old.parts) == len(new.parts) and all(map(self.same, old.parts, new.parts))
        if old.kind == "member":
            return old.name == new.name or (old.name, new.name) in self.respelled
        return old.name == new.name and (old.path == new.path or self.file_moves.same_module(old.path, new.path))

    def _are_copies(self, old: Binding, new: Binding) -> bool:
        if old.path not in self.base.modules or new.path not in self.target.modules or old.name != new.name:
            return False
        olds, news = self.base.program.units(old), self.target.program.units(new)
        return len(olds) == len(news) == 1 and self.are_twins(olds[0], news[0])

    def are_twins(self, old: Unit, new: Unit) -> bool:
        """Equal copies of a logger, a type variable, a constant or an optional import."""
        if (old, new) not in self._twins:
            ours, theirs = self.base.tokens(old), self.target.tokens(new)
            self._twins[old, new] = (
                may_be_copy(old) and may_be_copy(new) and len(ours) == len(theirs)
            )  # for their own names
            self._twins[old, new] = self._twins[old, new] and all(
                self.same(a.reference.binding, b.reference.binding)
                if a.kind == b.kind == "reference"
                else a[:2] == b[:2]
                for a, b in zip(ours, theirs, strict=True)
            )
        return self._twins[old, new]

    def target_class(self, old: Class) -> Class | None:
        """The same class in the target."""
        if old.module.path not in self.base.modules:
            return old
        unit = self.partner.get(old.module.by_node[old.node]) if old.node in old.module.by_node else None
        return class_of(unit) if unit else None

    def attribute(self, holder: Class, name: str) -> str:
        """What a base class, or one of its ancestors, calls an attribute in the target."""
        renames = (self.attributes.get(each, {}).get(name) for each in self.base.classes.lineage(holder))
        return next(filter(None, renames), name)
