"""A new branch of a module's `__getattr__` is no edit if it serves a name of the base, and gives what that name did."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.check.compare.correspondence import Correspondence
from mrverify.model.bindings import Binding
from mrverify.model.deprecations import Shim, hook_of, only_deprecates, shims
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import parameters
from mrverify.model.type_expressions import is_harmless


class Deprecation(NamedTuple):
    """`is_whole` says that the hook has nothing but such branches."""

    hook: Unit
    shims: list[Shim]
    is_whole: bool

    @property
    def branches(self) -> list[ast.If]:
        """The branches that can be left out of a hook that was there before. One with an `else` holds old code."""
        return [each.branch for each in self.shims if not each.branch.orelse]


def deprecations(names: Correspondence) -> Iterator[Deprecation]:
    for module in names.target.modules.values():
        old = names.base.modules.get(names.file_moves.origin(module.path))
        if old and "__getattr__" in module.binders and names.file_moves.namesake(old.path) == module.path:
            found = shims(module)
            kept = [each for each in found if all(_is_kept(names, old, module, name) for name in each.names)]
            kept = kept[: next((index for index, each in enumerate(kept) if each is not found[index]), None)]
            if kept and (hook := hook_of(module)):
                annotations = [hook.returns, *(each.annotation for each in parameters(hook.args))]
                is_whole = kept == found and only_deprecates(module) and "__getattr__" not in old.binders
                is_whole = is_whole and all(is_harmless(names.target.classes, module, each) for each in annotations)
                yield Deprecation(module.by_node[hook], kept, is_whole)


def _is_kept(names: Correspondence, old: Module, new: Module, name: str) -> bool:
    before = names.base.program.lookup(old, name)
    after = names.target.program.attribute(Binding("module", new.path), name)
    if before is None or before.typing_only or after.typing_only or before.binding.is_broken:
        return False
    return names.same(before.binding, after.binding)
