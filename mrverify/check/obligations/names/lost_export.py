"""A name is lost from `__all__` or from a star import, or `__all__` lists one that is gone."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.memo import once
from mrverify.model.bindings import Binding
from mrverify.model.conventions import is_taken_by_a_tool
from mrverify.model.layout import is_test_code
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import string
from mrverify.results import Severity

_MOST_NAMES = 50


def find(context: Context) -> Iterator[Finding]:
    program = context.target.program
    for module in context.modules:
        old = (
            module
            if context.change.is_untouched(module.path)
            else context.base.modules.get(context.file_moves.origin(module.path))
        )
        for name, line in _listed(module).items():
            found = program.attribute(Binding("module", module.path), name)
            was = (
                context.base.program.attribute(Binding("module", old.path), name).binding if old else Binding("unbound")
            )
            if found.binding.is_broken and not found.via and not (old and name in _listed(old) and was.is_broken):
                mend = "remove it from __all__" + (
                    "" if was.is_broken else f", or {context.references.mend_import(was)}"
                )
                severity: Severity = "breaks" if module.exported and _is_star_imported(context, module) else "suspect"
                yield Finding(
                    severity, At(module.path, line), f"__all__ lists {name}, which the module does not have", mend
                )
        if old and old is not module and module.path.endswith("__init__.py"):
            yield from _listed_submodules(context, old, module)
    for path, old in context.base.modules.items():
        namesake = context.file_moves.namesake(path)
        if namesake and namesake in context.target.layout.files:
            yield from _dropped(context, old, program.module(namesake))
        elif namesake is None:
            yield from _left_as_attribute(context, path)
        if heir := context.file_moves.in_target(path):
            yield from _lost_settings(context, old, program.module(heir))


def _listed(module: Module) -> dict[str, int]:
    units = module.by_name.get("__all__", ()) if "__all__" in module.binders else ()
    nodes = (node for unit in units for node in ast.walk(unit.node))
    lists = (node for node in nodes if isinstance(node, ast.List | ast.Tuple))
    return module.exported or {text: item.lineno for each in lists for item in each.elts if (text := string(item))}


def _listed_submodules(context: Context, old: Module, new: Module) -> Iterator[Finding]:
    """A star import loads each submodule that `__all__` lists, which the package itself need not import."""
    target = context.target
    for name in sorted(_listed(old).keys() ^ _listed(new).keys()):
        path = target.layout.submodule(new.path, name)
        if path and context.base.layout.submodule(old.path, name) and not target.program.lookup(new, name):
            if not target.loading.loads(new.path, path) and _is_star_imported(context, new):
                change = "now loads" if name in _listed(new) else "no longer loads"
                message = f"`from {target.layout.name(new.path)} import *` {change} {path}"
                yield Finding(
                    "suspect", At(new.path, 1), message, "leave __all__ as it was, unless that is the purpose"
                )


@once
def _is_star_imported(context: Context, module: Module) -> bool:
    importers = context.search.importers(module.path, ["*"], Use.IMPORT)
    stars = ((each, record) for each in importers for record in each.eager_imports if not record.name)
    return any(context.target.program.origin(each, star).path == module.path for each, star in stars)


def _dropped(context: Context, old: Module, new: Module) -> Iterator[Finding]:
    """Yield the names that a module passed on, that still exist, and that it no longer has."""
    is_package, name_of = old.path.endswith("__init__.py"), context.target.layout.name
    offered: dict[str, Binding] = {}
    passed: dict[str, Binding] = {}
    is_public = not is_test_code(old.path)
    starred = context.base.program.star_names(old) if is_package else set()
    for name in sorted(context.base.program.names(old) - context.target.program.names(new)):
        was = context.base.program.attribute(Binding("module", old.path), name)
        now = context.names.forward.get(was.binding, was.binding)
        if not was.via or was.typing_only or now.kind != "definition" or now.short_name != was.binding.short_name:
            continue
        if context.target.program.is_python(now.path) and context.target.program.units(now):
            is_starred = not was.via.name and name in starred
            has_stayed = now.path == context.file_moves.namesake(was.binding.path)
            if has_stayed and (name in (old.exported or ()) or is_starred):
                offered[name] = was.binding
            elif is_public and not name.startswith("_") and "__getattr__" not in new.binders:
                passed[name] = was.binding
    if offered:
        message = f"{name_of(new.path)} no longer exports {', '.join(offered)}"
        yield Finding("suspect", At(new.path, 1), message, context.references.mend_import(next(iter(offered.values()))))
    if passed:
        message = f"{name_of(new.path)} no longer passes on {_some(list(passed))}"
        yield Finding("note", At(new.path, 1), message, "keep the import if code outside the repository relies on it")


def _some(names: list[str]) -> str:
    """A star import may have given hundreds of names."""
    more = len(names) - _MOST_NAMES
    return ", ".join(names) if more < 2 else f"{', '.join(names[:_MOST_NAMES])} and {more:,} more"


def _lost_settings(context: Context, old: Module, new: Module) -> Iterator[Finding]:
    """Yield the names that a tool takes from a module, such as Sphinx's `conf.py`, and that it no longer has."""
    program, lost = context.base.program, list[str]()
    for name in sorted(program.names(old) - context.target.program.names(new)):
        if is_taken_by_a_tool(old.path, name) and not name.startswith("_"):
            was = program.attribute(Binding("module", old.path), name)
            is_setting = any(unit.kind != "class" for unit in program.units(was.binding))
            is_used = was.via and was.via.name and old.source.mentions(name, Use.NAME)
            is_edit = not was.via and was.binding not in context.names.forward
            lost += [name] * (is_setting and not was.typing_only and not is_used and not is_edit)
    if lost:
        message = f"{new.path} no longer has {', '.join(lost)}, and a tool may read its names"
        yield Finding("suspect", At(new.path, 1), message, "import them here, unless they are no settings")


def _left_as_attribute(context: Context, path: str) -> Iterator[Finding]:
    """A module that moved may live on as a name in its package, which `import` and `from` do not look for."""
    name = Binding("module", path).short_name
    for package in filter(context.target.program.is_python, context.base.program.packages_above(path)[-1:]):
        module = context.target.program.module(package)
        if name in module.binders or name in _listed(module) or module.source.mentions(name, Use.STRING):
            dotted = context.base.layout.name(path)
            message = f"{dotted} is now only an attribute of its package, so `from {dotted} import ...` fails"
            yield Finding("note", At(package, 1), message, "leave a module there if outside code imports from it")
