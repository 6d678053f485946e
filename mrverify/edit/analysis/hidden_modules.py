"""A submodule is an attribute of its package, so it and a name in `__init__.py` can replace each other."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from posixpath import basename, dirname

from mrverify.edit.analysis.resolver import ModuleValue, Symbol, ValueResolver, module_of
from mrverify.edit.analysis.spelling import stem_of
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.nodes import last_name
from mrverify.edit.syntax.offsets import any_word
from mrverify.edit.syntax.source import NotPython
from mrverify.edit.workspace import Workspace


def refuse_hidden_modules(workspace: Workspace) -> None:
    """Refuse a staged change after which a package's attribute is not the one that its users expect."""
    changed = [path for path in workspace.changed if path.endswith(".py") and workspace.exists(path)]
    before = workspace.on_disk()
    for path in (path for path in changed if not before.exists(path)):
        _require_own_name(workspace, path)
    inits = {path for path in changed if basename(path) == "__init__.py"}
    inits |= {f"{dirname(stem_of(path))}/__init__.py" for path in changed if not before.exists(path)}
    for init in sorted(filter(workspace.exists, inits)):
        if clashes := set(_clashes(workspace, init)):
            # A package that has only moved brings its old namesakes along.
            origin = workspace.origin(init)
            for name in sorted(clashes.difference(_clashes(before, origin) if before.exists(origin) else ())):
                _require_harmless(ValueResolver(workspace), init, name)


def _require_own_name(workspace: Workspace, path: str) -> None:
    """A new module must not take the place of one of the standard library that the project imports."""
    name, before = basename(stem_of(path)), workspace.on_disk()
    if name in sys.stdlib_module_names and workspace.layout.find(name) == path and not before.layout.find(name):
        for source in before.sources(before.grep([name], rf"(?:import|from) +{name}\b", everywhere=True)):
            if any(not site.imported.level and site.imported.module.split(".")[0] == name for site in source.sites):
                raise Refused(f"{path} would hide the standard library's {name} from {source.path}; name it otherwise")


def _clashes(workspace: Workspace, init: str) -> Iterator[str]:
    resolver = ValueResolver(workspace)
    try:
        source = workspace.source(init)
    except NotPython:
        return
    for name, uses in source.module.bindings.items():
        if (module := resolver.layout.submodule(init, name)) and module.endswith(".py"):
            values = [resolver.import_value(init, use.site.imported) if use.site else None for use in uses]
            if any(value != ModuleValue(module) for value in values):
                yield name


def _require_harmless(resolver: ValueResolver, init: str, name: str) -> None:
    workspace, layout = resolver.workspace, resolver.layout
    source, module = workspace.source(init), layout.submodule(init, name) or ""
    binding = source.module.bindings[name][-1]
    loads = [site for site in source.sites if site.at_top and module_of(layout, init, site.imported) == module]
    if not any(source.span(site.node)[0] <= binding.start for site in loads):
        raise Refused(f"importing {module} would replace the {name!r} that {init} binds; give one of them another name")
    inside, meaning = workspace.source(module).module.bindings, resolver.meaning(Symbol(source.module, name))
    for user in workspace.sources(workspace.grep([name], rf"{any_word([name])}(?:\.|\s+as\b|,\s*['\"])")):
        aliased = [site.imported for site in user.sites if site.imported.alias and not site.imported.name]
        reached = [each for each in user.accesses if last_name(each.receiver) == name and each.name in inside]
        if any(module_of(layout, user.path, each) == module for each in aliased) or any(
            resolver.evaluate(user, each.receiver) in (meaning, ModuleValue(module)) for each in reached
        ):
            raise Refused(
                f"{user.path} would need the module {module}, which the {name!r} in {init} hides; "
                "give one of them another name"
            )
