"""Code of the repository still takes a name from a module that now serves it with a warning."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.bindings import Binding
from mrverify.model.deprecations import Shim
from mrverify.model.module import Module, Unit
from mrverify.model.summary import Use

_FATAL = re.compile(r"""(?:filterwarnings|simplefilter|PYTHONWARNINGS)\W(?s:.{0,200}?)\berror\b|-W ?["']?error""")


def find(context: Context) -> Iterator[Finding]:
    for hook, shims, _ in context.change.deprecations:
        for name in (name for shim in shims for name in shim.names):
            for at in _users(context, hook.module, name):
                if at.path in _loaded_meanwhile(context, hook, shims):
                    message = (
                        f"{name} of {hook.path} may be asked for while that module, or its new one, is still loading"
                    )
                    yield Finding("suspect", at, message, "import it from its new module")
                    continue
                strict = _where_warnings_are_errors(context)
                message = f"{name} of {hook.path} now warns" + f", and {strict} makes warnings errors" * bool(strict)
                was = context.base.program.attribute(Binding("module", hook.path), name).binding
                yield Finding("suspect" if strict else "note", at, message, context.references.mend_import(was))


def _loaded_meanwhile(context: Context, hook: Unit, shims: list[Shim]) -> set[str]:
    """Return the files that load before the hook is defined, or while it imports a name's new module."""
    module, program = hook.module, context.target.program
    earlier = [each for each in module.eager_imports if each.timing != "typing" and each.line < hook.line]
    inside = filter(None, (module.imports.get(node) for shim in shims for node in ast.walk(shim.branch)))
    first = {path for record in (*earlier, *inside) for path in program.loads(module, record)}
    return context.target.loading.reach(first - {module.path, *program.packages_above(module.path)})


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
