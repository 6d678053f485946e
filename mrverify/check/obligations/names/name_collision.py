"""A rename or a move gives two things one name."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from posixpath import dirname

from mrverify.check.match.files import stem
from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.bindings import definition
from mrverify.model.module import Module, Unit


def find(context: Context) -> Iterator[Finding]:
    first: dict[tuple[str, str], Unit] = {}  # for each name of the target, one base unit that ended up under it
    for pair in sorted(context.change.pairs, key=lambda pair: (pair.changes_name, pair.changes_file)):
        old, new = pair.base, pair.target
        if new.name and old.name and not pair.passed and not pair.is_shared:
            rival = first.setdefault((new.path, new.qualname), old)
            if rival is not old and definition(rival) != definition(old):
                message = f"{old} of {old.path} and {rival} of {rival.path} are now both called {new.name}"
                yield Finding("suspect", new, message, "give one of them another name")
    for module in context.target.modules.values():
        name = module_word(module.path)
        is_new = not context.file_moves.stays_in_package(context.file_moves.in_base(module.path), module.path)
        for package in context.target.program.packages_above(module.path)[-1:] if is_new else ():
            found = context.target.program.lookup(context.target.program.module(package), name)
            if found and found.binding.kind != "module" and found.binding.path != module.path:
                message = f"importing {module.path} overwrites the {name} of its package"
                yield Finding("suspect", At(module.path, 1), message, "give it another name")
            elif found and found.binding.kind != "module":
                yield from _hidden_from_importers(context, module, name)
        if is_new and name in sys.stdlib_module_names and _has_scripts(context, module):
            message = f"{module.path} hides the standard library's {name} from the scripts beside it"
            yield Finding("suspect", At(module.path, 1), message, "give it another name")


def _hidden_from_importers(context: Context, hidden: Module, name: str) -> Iterator[Finding]:
    """A submodule is an attribute of its package, so `import a.b` gives whatever the package calls `b`."""
    for module in context.target.modules.values():
        for record in module.imports.values():
            if not record.attribute and context.target.program.origin(module, record).path == hidden.path:
                message = f"`{record}` gives the {name} that its package binds, and not {hidden.path}"
                yield Finding("suspect", At(module.path, record.line), message, "give one of them another name")


def _has_scripts(context: Context, module: Module) -> bool:
    folder = dirname(stem(module.path))
    if folder in context.target.layout.roots:
        return True
    beside = [path for path in context.target.layout.files if dirname(path) == folder]
    context.target.snapshot.preload(beside)
    scripts = [path for path in beside if b"__main__" in context.target.snapshot.read(path)]
    if not context.target.layout.is_package(folder):
        return bool(scripts)
    commands = ((path, context.search.text(each)) for path in scripts for each in context.search.naming(path))
    return any(re.search(rf"python[\d.]* +(?:-\w+ +)*(?:\./)?{re.escape(path)}\b", text) for path, text in commands)
