"""Code imports or lists the modules of a package by computed names, and those modules changed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from posixpath import basename, dirname

from mrverify.check.match.files import stem
from mrverify.check.obligations.context import COMPUTED_IMPORTS, Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.memo import once
from mrverify.model.callees import arguments_of
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted, last_name, string


def searches(context: Context) -> Iterator[Finding]:
    yield from _computed_imports(context)
    yield from _newly_listed(context)


def _computed_imports(context: Context) -> Iterator[Finding]:
    changes = context.changed_definitions
    gone = {
        path for path in context.gone_paths if path in context.base.modules and not context.file_moves.namesake(path)
    }
    by_package: dict[str, list[str]] = {}
    for path in sorted({*gone, *changes}):
        by_package.setdefault(dirname(stem(path)), []).append(path)
    needles = [*changes.values(), *["getmembers"] * bool(changes), *COMPUTED_IMPORTS * bool(gone)]
    for path in filter(context.target.program.holds_python, context.search.files(*needles)):
        text = context.search.text(path)
        if not any(word in text for word in COMPUTED_IMPORTS):
            continue
        named = [folder for folder in by_package if basename(folder) in text or folder == dirname(path)]
        # Such code depends on a module's contents only if it spells one of the names, or lists them all.
        near = (each for folder in named for each in by_package[folder])
        if moved := [each for each in near if each in gone or "getmembers" in text or changes[each] in text]:
            module = context.target.program.module(path)
            calls = module.scopes.nodes(ast.Call, *COMPUTED_IMPORTS)
            for call in (each for each in calls if last_name(each.func) in COMPUTED_IMPORTS):
                if found := _finds(context, module, call, moved):
                    message = f"this imports modules by computed names, and {found} is not as it was"
                    yield Finding("suspect", At(path, call.lineno), message, "check the names that it computes")


def _newly_listed(context: Context) -> Iterator[Finding]:
    """A new module in a package is found by the code that lists that package's modules."""
    moves = context.file_moves
    new = [path for path in context.target.modules if not moves.stays_in_package(moves.in_base(path), path)]
    for module in context.search.modules("iter_modules", Use.NAME | Use.ATTRIBUTE) if new else ():
        for call in module.scopes.nodes(ast.Call, "iter_modules"):
            if last_name(call.func) == "iter_modules" and (found := _finds(context, module, call, new)):
                message = f"this lists the modules of a package, and now finds {found} too"
                yield Finding("suspect", At(module.path, call.lineno), message, "check what it does with that")


def _finds(context: Context, module: Module, call: ast.Call, paths: list[str]) -> str:
    """The first of these base modules that lies directly in the package which the call searches."""
    if not (arguments := arguments_of(call)):
        return ""
    if string(first := arguments[0]) is None:  # a table may hold the names
        words = module.source.index.narrowed(_module_words(context, tuple(paths)))
        constants = module.scopes.nodes_in(ast.Constant, module.source.index.holding(*words))
        texts = (text for node in constants if (text := string(node)) and "." in text)
        if listed := {_listed_module(context, module, text) for text in texts}.intersection(paths):
            return min(filter(None, listed))
    if (text := string(first)) is not None:  # the module is known, but not what is taken from it
        found = context.base.layout.find(text, module.path) if text[:1] != "." else None
        return (
            found
            if found in paths
            and found
            and context.file_moves.namesake(found)
            and not isinstance(module.scopes.parent(call), ast.Expr)
            else ""
        )
    nodes = [node for each in arguments for node in ast.walk(each)]
    for _, binder in context.target.classes.defined(module, first)[:1] if isinstance(first, ast.Name) else ():
        nodes += (
            ast.walk(module.scopes.parent(binder) or binder)
            if binder in module.scopes.places and isinstance(binder, ast.Name)
            else ()
        )
    folders = {
        dirname(module.path) for node in nodes if dotted(node) in ("__name__", "__package__", "__path__", "__file__")
    }
    for node in nodes:
        prefix = re.split(r"[{%]", string(node) or "")[0].rpartition(".")[0] or string(node) or ""
        binding = (
            context.base.resolver.binding(module, node)
            if context.change.is_untouched(module.path) and isinstance(node, ast.expr)
            else None
        )
        found = (
            binding.path
            if binding and binding.kind == "module"
            else prefix.strip(".") and context.base.layout.find(prefix.strip("."), module.path)
        )
        folders |= {stem(found)} if found else set()
    if not context.change.is_untouched(module.path):
        folders |= _packages_named(context, module, nodes)
    if last_name(call.func) == "walk_packages":  # it finds a module wherever that went below the package
        paths = [path for path in paths if not context.file_moves.moved.get(path, "").startswith(tuple(folders))]
    return next((path for path in paths if dirname(stem(path)) in folders), "")


@once
def _module_words(context: Context, paths: tuple[str, ...]) -> set[str]:
    return {basename(stem(each)) for path in paths for each in (path, context.file_moves.in_target(path) or path)}


def _listed_module(context: Context, module: Module, text: str) -> str | None:
    """Return the base module that a text names, or that it has followed to a new name though it lost some contents."""
    if found := context.base.layout.find(text, module.path):
        return found
    now = context.target.layout.find(text, module.path)
    old = context.file_moves.in_base(now) if now else ""
    return old if context.lost_names.get(old) else None


def _packages_named(context: Context, module: Module, nodes: list[ast.AST]) -> set[str]:
    """Return the folders, on either side, of the packages that some nodes of a changed file name.

    A package that moved is left out if all its modules came along, since the code has followed it.
    """
    moves, found = context.file_moves, set[str]()
    bindings = (context.target.resolver.binding(module, node) for node in nodes if isinstance(node, ast.expr))
    for package in (each.path for each in bindings if each and each.kind == "module"):
        found.add(stem(package))
        folder = stem(moves.in_base(package))
        inside = context.base.layout.files_under(folder) if folder else ()
        if moves.namesake(f"{folder}/__init__.py") or not all(
            moves.stays_in_package(path, moves.in_target(path)) for path in inside if dirname(stem(path)) == folder
        ):
            found.add(folder)
    return found - {""}
