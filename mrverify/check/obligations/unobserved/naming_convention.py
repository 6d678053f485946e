"""A name entered or left a convention by which something finds it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from posixpath import basename

from mrverify.check.compare.copies import is_copyable
from mrverify.check.match.files import stem
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.lost_members import LostMember
from mrverify.check.pairs import Pair
from mrverify.model.bindings import Binding, definition
from mrverify.model.conventions import DISPATCHED, HOOKS, name_pieces
from mrverify.model.layout import is_test_code
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    is_mangled,
)

_FOUND_BY_DJANGO = re.compile(r"(?:^|/)((?:management/commands|templatetags|migrations)/[^\W_]\w*\.py)$")
_FILES = re.compile(r"(?:conftest|__main__|setup|noxfile|sitecustomize|manage|wsgi|asgi)(?=\.py$)")


def find(context: Context) -> Iterator[Finding]:
    for pair in context.verified.renames:
        old, new = pair.base.name, pair.target.name
        if convention := _convention(context, pair, old, new):
            yield Finding(
                "suspect",
                pair.target,
                f"{pair.base} is now {new}, and {convention}",
                "check that it is still found as before",
            )
    for lost in context.members.lost:
        if lost.new_name and is_mangled(lost.name) != is_mangled(lost.new_name) and _used_outside(context, lost):
            message = f"{lost} {lost.fate}, and a name that begins with __ is private to the class that spells it"
            yield Finding(
                "suspect", At(lost.new_class.module.path, lost.new_class.node.lineno), message, "use one underscore"
            )
    for pair in context.change.relocated:
        if (
            not pair.base.parent
            and not (is_copyable(pair.base) and is_copyable(pair.target))
            and HOOKS.fullmatch(pair.base.name)
            and pair.base.name not in ("Config", "config", "Meta", "meta", "setup")
        ):
            if context.file_moves.moved.get(pair.base.path) != pair.target.path and not _is_still_there(context, pair):
                yield Finding(
                    "suspect",
                    pair.target,
                    f"{pair.base} applies to the module that holds it, and left {pair.base.path}",
                    "move it back",
                )
    for old_path, new_path in context.file_moves.moved.items():
        is_still_run = new_path == f"{stem(old_path)}/__main__.py" and not _file_kind(old_path)  # by `python -m`
        if old_path not in context.base.modules or _file_kind(old_path) == _file_kind(new_path) or is_still_run:
            continue
        if not _loses_its_tests(context, old_path, new_path):
            message = f"{old_path} is now {new_path}, and tools find such files by name"
            yield Finding("suspect", At(new_path, 1), message, "check that it is still found as before")


def _loses_its_tests(context: Context, old_path: str, new_path: str) -> bool:
    """Return whether pytest no longer looks into a file whose tests are still there. `collected-tests` says so."""
    tests = (item.test for item in context.base.collection.items(old_path))
    is_plain = not _file_kind(new_path) and not context.target.collection.is_test_file(new_path)
    return is_plain and any(getattr(context.names.partner.get(test), "name", "").startswith("test") for test in tests)


def _is_still_there(context: Context, pair: Pair) -> bool:
    namesake = context.file_moves.namesake(pair.base.path)
    found = namesake and context.target.program.attribute(Binding("module", namesake), pair.base.name).binding
    return found == definition(pair.target)


def _file_kind(path: str) -> str:
    name = basename(path)
    if found := _FOUND_BY_DJANGO.search(path):
        return found[1]
    if name.startswith("test_") or name.endswith("_test.py"):
        return "for pytest"
    return "for unittest" if name.startswith("test") else name if _FILES.match(name) else ""


def _used_outside(context: Context, lost: LostMember) -> bool:
    inside = set(ast.walk(lost.new_class.node))
    modules = context.search.modules(lost.new_name, Use.ATTRIBUTE)
    return any(node not in inside for module in modules for node in module.scopes.attributes(lost.new_name))


def _convention(context: Context, pair: Pair, old: str, new: str) -> str:
    prefix = "Test" if pair.base.kind == "class" else "test"  # past that, a test may be renamed freely
    if old.startswith(prefix) != new.startswith(prefix) and _may_be_collected(context, pair):
        return "test runners collect by that prefix"
    ordinary = ("config", "meta") * (not pair.base.parent) + ("setup", "teardown") * ("test" not in pair.base.path)
    if any(HOOKS.fullmatch(name) and name.lower() not in ordinary for name in (old, new)):
        return "Python or a framework looks for such names"
    holders = context.members.relatives(class_of(pair.target.parent)) if pair.target.parent else []
    is_framework = any(context.target.classes.foreign_bases(each) for each in holders)
    if is_framework and (DISPATCHED.fullmatch(old) or DISPATCHED.fullmatch(new)):
        return "its base class may find such methods by name"
    for module in dict.fromkeys([pair.target.module, *(each.module for each in holders)]):
        for text, line in _pieces(context, module):
            if any(name != text and (name.startswith(text) or name.endswith(text)) for name in (old, new)):
                return f"{module.path}:{line} builds or tests names with {text!r}"
    return ""


def _may_be_collected(context: Context, pair: Pair) -> bool:
    """Return whether a runner would take a definition for a test, if only its name had the right prefix.

    What pytest collects under its new name is left to `collected-tests`, which knows whether it did before.
    """
    unit, classes = pair.target, context.target.classes
    if any(unit in (item.test, item.holder) for item in context.target.collection.items(unit.path)):
        return False
    if unit.kind == "class":
        lineage = classes.lineage(class_of(unit))
        names = [name for each in lineage for name in classes.own_attributes(each)]
        is_plain = all(
            base.kind == "external" and "test" not in base.name.lower() for base in classes.foreign_bases(lineage[0])
        )
        return not is_plain or any(name.lower().startswith("test") for name in names)
    if unit.kind == "function":
        paths = [
            unit.path,
            *(module.path for module in context.modules if "" in module.binders or unit.name in module.binders),
        ]
        return any(is_test_code(path) or context.target.collection.is_test_file(path) for path in paths)
    return unit.kind != "variable"


def _pieces(context: Context, module: Module) -> list[tuple[str, int]]:
    """The strings from which a module may build the names that it looks up."""
    if (_pieces, module) not in context.memo:
        context.memo[_pieces, module] = list(name_pieces(module))
    return list(context.memo[_pieces, module])
