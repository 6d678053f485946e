"""Code of the repository still takes a name from a module that now serves it with a warning."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.bindings import Binding
from mrverify.model.module import Module
from mrverify.model.summary import Use

_FATAL = re.compile(r"""(?:filterwarnings|simplefilter|PYTHONWARNINGS)\W(?s:.{0,200}?)\berror\b|-W ?["']?error""")


def find(context: Context) -> Iterator[Finding]:
    for hook, shims, _ in context.change.deprecations:
        for name in (name for shim in shims for name in shim.names):
            for at in _users(context, hook.module, name):
                strict = _where_warnings_are_errors(context)
                message = f"{name} of {hook.path} now warns" + f", and {strict} makes warnings errors" * bool(strict)
                was = context.base.program.attribute(Binding("module", hook.path), name).binding
                yield Finding("suspect" if strict else "note", at, message, context.references.mend_import(was))


def _users(context: Context, home: Module, name: str) -> Iterator[At]:
    target, owner = context.target, Binding("module", home.path)
    for module in context.search.modules(name, Use.IMPORT | Use.ATTRIBUTE):
        for record in module.imports.values():
            if (
                record.attribute == name
                and record.timing != "typing"
                and target.program.origin(module, record) == owner
            ):
                yield At(module.path, record.line)
        uses = filter(None, map(target.resolver.references(module).get, module.scopes.attributes(name)))
        yield from (At(module.path, each.line) for each in uses if each.slot == (home.path, name))


def _where_warnings_are_errors(context: Context) -> str:
    paths = context.search.files("filterwarnings", "simplefilter", "PYTHONWARNINGS", "pytest")
    settings = (path for path in paths if not path.endswith((".md", ".rst", ".txt")))
    return next((path for path in settings if _FATAL.search(context.search.text(path))), "")
