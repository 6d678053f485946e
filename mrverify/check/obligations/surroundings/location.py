"""Code or a file depends on where it lives, and moved."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from posixpath import dirname

from mrverify.check.match.files import stem
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.surroundings.moved_files import moved_files
from mrverify.check.obligations.surroundings.own_path import folders_on_the_path, gives_the_same
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model.bindings import Reference
from mrverify.model.decorators import traits
from mrverify.model.layout import is_test_code
from mrverify.model.module import Unit
from mrverify.model.syntax import (
    is_main_guard,
    last_name,
    without_class,
)
from mrverify.model.use import Use
from mrverify.vcs.snapshot import Needle

_EXTENDS_PATH = Needle("path", r"(?<=sys\.path)\.(?:insert|append)")
_PRINTED = re.compile(r"(?m)(?:^[ \t]*|<class '|<)(\w[\w.-]*)(?:: |'>| object)")
_FILTER = re.compile(r"""(?:filterwarnings\((?:[^()]|\([^()]*\))*\bmodule\s*=\s*r?["']\^?|Warning:)([\w.\\]+)""")


def find(context: Context) -> Iterator[Finding]:
    for pair, old, new in context.references.changed:
        if pair.changes_file and _names_a_logger(new):
            message = f"this logger is named after its file, which was {pair.base.path}"
            yield Finding("note", new, message, "update any logging configuration that names it")
        elif pair.changes_file and (reason := _reads_its_place(context, pair, old, new)):
            yield Finding(
                "suspect", new, f"{reason}, and moved from {pair.base.path}", "make it give what it gave before"
            )
    for old, new in context.references.same:
        outer = (
            new.module.scopes.parent(new.node) if new.binding.kind == "module" and old.binding != new.binding else None
        )
        if isinstance(outer, ast.Attribute) and outer.attr in ("__file__", "__name__", "__path__", "__package__"):
            if outer.attr in ("__name__", "__package__") and _keeps_name(context, old.binding.path, new.binding.path):
                continue
            if outer.attr == "__file__" and gives_the_same(context, old, new):
                continue
            yield Finding(
                "suspect", new, f"this reads {outer.attr} of a module that moved", "make it give what it gave before"
            )
    for pair in context.change.relocated:
        is_renamed = not context.file_moves.keeps_name(pair.base.path, pair.target.path)
        if is_renamed and (reader := _reads_module(context, pair.target)):
            was = context.base.layout.name(pair.base.path)
            message = f"{reader} may name {pair.target} after its module, which was {was}"
            yield Finding("suspect", pair.target, message, "give it its old name explicitly")
    yield from _printed_classes(context)
    yield from _warning_filters(context)
    yield from _stale_search_paths(context)
    yield from moved_files(context)


def _printed_classes(context: Context) -> Iterator[Finding]:
    """A traceback and a default `repr` show the module that defines a class, whichever one it is taken from."""
    moved = [pair for pair in context.moved if pair.base.kind == "class" and pair.changes_file and not pair.base.parent]
    kept = [pair for pair in moved if context.file_moves.namesake(pair.base.path) not in (None, pair.target.path)]
    homes = {f"{context.base.layout.name(pair.base.path)}.{pair.base.name}": pair.target.path for pair in kept}
    modules = {name.rpartition(".")[0] for name in homes}
    for path in context.search.files(*(context.search.module_needle(pair.base.path) for pair in kept)):
        text = context.search.text(path)
        is_near = (">>>" in text or is_test_code(path)) and any(f"{each}." in text for each in modules)
        matches = _PRINTED.finditer(text) if is_near else ()
        for name, match in {each[1]: each for each in reversed([*matches]) if each[1] in homes}.items():
            message = f"this expects {name} to be printed, and the class is now defined in {homes[name]}"
            yield Finding("suspect", At.of(path, match), message, "expect the new name")


def _stale_search_paths(context: Context) -> Iterator[Finding]:
    """A script that puts the old root of a package on `sys.path` does not find it under the new one."""
    roots: dict[str, tuple[str, str]] = {}
    for old, new in context.file_moves.moved.items():
        if old in context.base.modules and stem(old) != stem(new) and context.file_moves.keeps_name(old, new):
            name = context.base.layout.name(old)
            roots[name.partition(".")[0]] = stem(old)[: -len(name)].rstrip("/"), stem(new)[: -len(name)].rstrip("/")
    for module in context.search.modules(_EXTENDS_PATH, Use.ATTRIBUTE, also=["__file__"]) if roots else ():
        folders = {path: call for call, path in folders_on_the_path(module)}
        tops = {record.module.partition(".")[0] for record in module.imports.values() if not record.level}
        for top in sorted(tops & roots.keys()):
            was, now = roots[top]
            if was in folders and now not in folders:
                message = f"this puts the folder that held {top} on sys.path, and that is now in {now or 'the root'}"
                yield Finding("suspect", At(module.path, folders[was].lineno), message, "put that folder there")


def _warning_filters(context: Context) -> Iterator[Finding]:
    """A filter that names a module no longer covers the code that left it."""
    name = context.base.layout.name
    moves = dict.fromkeys((pair.base.path, pair.target.path) for pair in context.change.relocated)
    file_moves = {old: now for old, new in moves if (now := context.target.layout.name(new)) != name(old)}
    left: dict[str, list[str]] = {}
    for old in filter(context.affected.__contains__, file_moves):
        left.setdefault(name(old), []).append(old)
    for path in context.search.files(*(context.search.module_needle(old) for each in left.values() for old in each)):
        text = context.search.text(path)
        for match in _FILTER.finditer(text) if "filterwarnings" in text or "Warning:" in text else ():
            for old in left.get(was := match[1].replace("\\", ""), ()):
                message = f"this filters the warnings of {was}, and code moved from there to {file_moves[old]}"
                yield Finding("suspect", At.of(path, match, 1), message, "name that too")


def _keeps_name(context: Context, old: str, new: str) -> bool:
    """Return whether a module has the same `__name__` and `__package__` under both paths."""
    return context.file_moves.keeps_name(old, new) and old.endswith("/__init__.py") == new.endswith("/__init__.py")


def _names_a_logger(use: Reference) -> bool:
    call = use.module.scopes.parent(use.node) if use.binding.name == "__file__" else None
    return last_name(getattr(call, "func", None)) in ("getLogger", "get_logger")


def _reads_its_place(context: Context, pair: Pair, old: Reference, new: Reference) -> str:
    name, scopes = new.binding.name, new.module.scopes
    is_whole = (
        context.file_moves.moved.get(pair.base.path) == pair.target.path
        and context.file_moves.origin(pair.target.path) == pair.base.path
    )
    if name in ("builtins.globals", "builtins.eval", "builtins.exec"):
        if name != "builtins.globals" and len(getattr(scopes.parent(new.node), "args", ())) > 1:
            return ""
        is_same = context.base.program.names(pair.base.module) == context.target.program.names(new.module)
        if "__import__" in (last_name(getattr(each, "func", None)) for each in scopes.ancestors(new.node)):
            is_same &= dirname(old.path) == dirname(new.path) or _keeps_name(context, old.path, new.path)
        return "" if is_whole and is_same else f"this uses the names of its module through {new.spelling}()"
    if context.references.reads_frame(new, "f_globals") and not (is_whole and _keeps_name(context, old.path, new.path)):
        return f"{new.spelling} may look into its caller's module"
    if new.binding.kind != "here" or name in ("__class__", "__qualname__", "__builtins__"):
        return ""
    if name == "__file__":
        return "" if gives_the_same(context, old, new, is_whole) else "this finds a path from __file__"
    if name == "__name__" and is_main_guard(pair.target.node):
        if (
            is_whole and not pair.target.path.endswith("__init__.py")
        ) or pair.target.path == f"{stem(pair.base.path)}/__main__.py":
            return ""
        return "this runs only when its own file is run as a script"
    if name == "__name__" and (
        "logger" in last_name(getattr(scopes.parent(new.node), "func", None)).lower()
        or context.file_moves.keeps_name(pair.base.path, pair.target.path)
    ):
        return ""  # `logger-name` reports the first
    is_in_package = dirname(old.path) == dirname(new.path) or _keeps_name(context, old.path, new.path)
    if (name == "__package__" and is_in_package) or (name == "__doc__" and is_whole):
        return ""
    return f"this reads {name}"


def _reads_module(context: Context, unit: Unit) -> str:
    if unit.kind not in ("class", "function") and not getattr(unit.node, "decorator_list", None):
        return ""
    if reader := traits(context.target.classes, unit.module, unit.node).get("module"):
        return reader
    if unit.kind not in ("class", "function"):
        return ""
    family = context.target.classes.lineage(class_of(unit)) if unit.kind == "class" else []
    readers = _module_readers(context)
    return next((readers[key] for key in (unit.name, *family) if key in readers), "")


@once
def _module_readers(context: Context) -> dict[object, str]:
    """Where `__module__` is read, by the name and by the class of what it is read from."""
    classes, found = context.target.classes, dict[object, str]()
    moved = (class_of(pair.target) for pair in context.change.relocated if pair.target.kind == "class")
    for module in dict.fromkeys(
        [*context.modules_containing("__module__"), *(each.module for one in moved for each in classes.lineage(one))]
    ):
        for node in module.scopes.attributes("__module__") if module.source.holds("__module__") else ():
            owner = without_class(node.value)
            found |= dict.fromkeys((last_name(owner), classes.receiver(module, owner)), f"{module.path}:{node.lineno}")
    return found
