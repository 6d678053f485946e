"""Propose pairs for members that a class lost and now inherits, or inherited and now has."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from mrverify.check.normalize.methods import class_of
from mrverify.check.side import Side
from mrverify.model.hierarchy import Class
from mrverify.model.module import Unit
from mrverify.model.syntax import Function, last_name
from mrverify.model.walks import run_at_once

_KEEP_NO_STATE = {"staticmethod", "classmethod", "property", "setter", "deleter", "abstractmethod", "override"}
_KEEP_NO_STATE |= {"final", "overload", "contextmanager", "asynccontextmanager"}
_MUTABLE = (ast.Call, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)


def inherited(side: Side, member: Unit, holder: Unit) -> Unit | None:
    """Return what a class of the other side inherits in the place of a member, if that class has none of its own."""
    for each in side.classes.lineage(class_of(holder)):
        unit = each.module.by_node.get(each.node)
        if found := [one for one in (unit.members if unit else ()) if member.name and one.name == member.name]:
            # A property and its setter have one name.
            namesakes = member.module.by_name[member.qualname]
            is_inherited = unit is not holder and len(found) == len(namesakes) and each.module.path in side.modules
            return found[namesakes.index(member)] if is_inherited else None
    return None


def may_be_shared(member: Unit) -> bool:
    """Return whether copies of a member can be one object, as none of them holds anything that can change."""
    node = member.node
    if isinstance(node, Function):
        if not _KEEP_NO_STATE.issuperset(map(last_name, node.decorator_list)):
            return False
        values = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        values = [node.value] if node.value else []
    else:
        return False
    made = (*_MUTABLE, ast.BinOp, ast.Subscript)
    return not any(isinstance(each, made) for value in values for each in run_at_once(value))


def providing_files(base: Side, target: Side) -> Iterator[str]:
    """Yield the untouched files that now give a class a member, or a module a function, that it had itself."""
    for path in base.modules.keys() & target.modules.keys():
        names = (unit.name for unit in base.modules[path].units if unit.kind == "function")
        for now in (target.program.lookup(target.modules[path], name) for name in names):
            if now and now.binding.kind == "definition" and (home := now.binding.path) not in target.modules:
                yield from [home] * (home not in target.paths and not target.program.module(home).source.error)
    classes: Mapping[object, Unit] = {
        (each.path, each.qualname): each for each in target.units() if each.kind == "class"
    }
    for old in (unit for unit in base.units() if unit.members):
        if (new := classes.get((old.path, old.qualname))) and class_of(new).node.bases:
            for name in {each.name for each in old.members} - {each.name for each in new.members} - {""}:
                found = target.classes.provider(class_of(new), name)
                if isinstance(found, Class) and found.module.path not in target.paths:
                    yield found.module.path
