"""Code looks names or modules up by computed strings, in a module or package whose contents changed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from posixpath import basename, dirname

from mrverify.check.match.files import stem
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.unobserved.module_searches import searches
from mrverify.check.obligations.unobserved.quoted_modules import lost_attributes, quoted_uses
from mrverify.memo import once
from mrverify.model.bindings import Reference
from mrverify.model.grouped import lists_by_key
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted, last_name


def find(context: Context) -> Iterator[Finding]:
    changes = context.changed_definitions
    for old, new in context.references.same:
        path = old.binding.path if old.binding.kind == "module" else None
        if path in changes and _is_handed_on(new):
            message = f"the module {new.spelling} is used as a whole, and {changes[path]} is not in it as it was"
            yield Finding("suspect", new, message, "check what is looked up in it")
        elif path in context.affected and _is_reloaded(new):
            message = f"code left {new.spelling}, and reloading it no longer runs that"
            yield Finding("suspect", new, message, "reload both")
        elif path and (lost := _gone_from(context).get(path) or context.lost_names.get(path)) and _is_handed_on(new):
            yield from lost_attributes(context, new.module, path, lost)
        elif (name := changes.get(old.path, "")) and _is_own_namespace(new):
            message = f"this looks into its module's namespace, and {name} is not in it as it was"
            yield Finding("suspect", new, message, "check what is looked up in it")
    yield from _through_packages(context)
    yield from _filtered_by_module(context)
    yield from _subclasses(context)
    yield from _kept_in_variables(context)
    yield from searches(context)
    yield from quoted_uses(context)


@once
def _gone_from(context: Context) -> dict[str, set[str]]:
    """Return the names of the submodules that each package no longer has."""
    found: dict[str, set[str]] = {}
    for path in (each for each in context.base.modules if not context.file_moves.namesake(each)):
        if not context.file_moves.stays_in_package(path, context.file_moves.in_target(path)):
            found.setdefault(f"{dirname(stem(path))}/__init__.py", set()).add(basename(stem(path)))
    return found


def _through_packages(context: Context) -> Iterator[Finding]:
    """A variable that holds a package leads to the modules inside it too."""
    losers = (path for path, names in context.lost_names.items() if names)
    inside = lists_by_key((package, path) for path in losers for package in context.base.program.packages_above(path))
    uses = (each for each in context.references.same if each[0].binding.path in inside)
    held = ((new.module, old.binding.path) for old, new in uses if old.binding.kind == "module" and _is_handed_on(new))
    for module, package in dict.fromkeys(held):
        for path in (each for each in inside[package] if module.source.holds(f".{module_word(each)}.")):
            yield from lost_attributes(context, module, path, context.lost_names[path])


def _filtered_by_module(context: Context) -> Iterator[Finding]:
    """A re-export keeps a name in its module, but not for code that lists only what the module itself defines."""
    left = {pair.base.path: pair.base for pair in context.change.relocated if pair.base.kind in ("class", "function")}
    for old, new in context.references.same:
        if old.binding.kind == "module" and (unit := left.get(old.binding.path)) and _is_handed_on(new):
            if new.module.scopes.attributes("__module__"):
                message = f"the module {new.spelling} is used as a whole, and {unit.name} has another __module__"
                yield Finding("suspect", new, message, "check what is looked up in it")


def _is_handed_on(reference: Reference) -> bool:
    if not isinstance(reference.node, ast.expr) or reference.role != "code":
        return False
    parent = reference.module.scopes.parent(reference.node)
    return not isinstance(parent, ast.Attribute) or parent.attr == "__dict__"


def _is_own_namespace(reference: Reference) -> bool:
    name = reference.binding.name
    if name == "__name__":
        return dotted(getattr(reference.module.scopes.parent(reference.node), "value", None)) == "sys.modules"
    call = reference.module.scopes.parent(reference.node) if isinstance(reference.node, ast.expr) else None
    arguments = len(call.args) if isinstance(call, ast.Call) else 9
    is_top_level = reference.eager and name in ("builtins.locals", "builtins.vars", "builtins.dir") and not arguments
    return name == "builtins.globals" or is_top_level or (name in ("builtins.eval", "builtins.exec") and arguments == 1)


def _subclasses(context: Context) -> Iterator[Finding]:
    """`__subclasses__()` gives the classes that have been defined so far, in that order."""
    classes = context.target.classes
    moved = [
        pair
        for pair in (*context.moved, *context.verified.renames)
        if pair.target.kind == "class" and getattr(pair.target.node, "bases", None)
    ]
    for module in context.search.modules("__subclasses__", Use.ATTRIBUTE) if moved else ():
        for node in module.scopes.attributes("__subclasses__"):
            listed = classes.receiver(module, node.value)
            for pair in (each for each in moved if listed in classes.lineage(class_of(each.target))[1:]):
                message = f"{pair.target} moved or was renamed, and {module.path}:{node.lineno} lists such classes"
                yield Finding(
                    "suspect", pair.target, message, "check that it is imported first, and that the order is free"
                )


def _is_reloaded(reference: Reference) -> bool:
    return last_name(getattr(reference.module.scopes.parent(reference.node), "func", None)) == "reload"


def _kept_in_variables(context: Context) -> Iterator[Finding]:
    """A name that is this module or something else, so that its attributes cannot be followed."""
    for module in context.modules:
        for record in context.dependents.get(module) or module.imports.values():
            if not record.name or record.timing == "top":
                continue
            binding = context.base.program.imported(module, record).binding
            if (now := context.target.program.imported(module, record).binding).kind == "module" != binding.kind:
                binding = now._replace(path=context.file_moves.in_base(now.path))
            name = context.changed_definitions.get(binding.path) if binding.kind == "module" else None
            owner, variable = module.scopes.variable(record.alias, record.name) if name else (None, "")
            if owner and len({str(module.imports.get(each)) for each in owner.binders[variable]}) > 1:
                message = f"{record.name} may be {binding.path}, and {name} is not in that as it was"
                yield Finding("suspect", At(module.path, record.line), message, "check what is looked up in it")
