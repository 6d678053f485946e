"""Code looks names or modules up by computed strings, in a module or package whose contents changed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache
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
from mrverify.model.callees import assigned_value
from mrverify.model.grouped import lists_by_key
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted, last_name


def find(context: Context) -> Iterator[Finding]:
    changes = context.changed_definitions
    for old, new in context.references.same:
        path = old.binding.path if old.binding.kind == "module" else None
        if path in changes and _is_handed_on(new):
            yield _used_as_a_whole(new, changes[path])
        elif path in context.affected and _is_reloaded(new):
            message = f"code left {new.spelling}, and reloading it no longer runs that"
            yield Finding("suspect", new, message, "reload both")
        elif path and (lost := _gone_from(context).get(path) or context.lost_names.get(path)) and _is_handed_on(new):
            yield from lost_attributes(context, new.module, path, lost)
        elif (name := changes.get(old.path, "")) and _is_own_namespace(new):
            message = f"this looks into its module's namespace, and {name} is not in it as it was"
            yield Finding("suspect", new, message, "check what is looked up in it")
    yield from _chosen_or_held(context)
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


def _chosen_or_held(context: Context) -> Iterator[Finding]:
    """No reference leads on from a package in a variable, or from a module that an `if` or a `try` has chosen."""
    losers, program = [path for path, names in context.lost_names.items() if names], context.base.program
    inside = lists_by_key((package, path) for path in losers for package in program.packages_above(path))
    modules_among, held = cache(program.modules_among), dict[tuple[Module, str], None]()
    for old, new in context.references.same if losers or context.changed_definitions else ():
        if old.binding.kind in ("definition", "several"):
            for path in modules_among(old.binding):
                held[new.module, path] = None
                if path in context.changed_definitions and not new.is_write and _is_handed_on(new):
                    yield _used_as_a_whole(new, context.changed_definitions[path])
        elif old.binding.kind == "module" and old.binding.path in inside and _is_handed_on(new):
            held[new.module, old.binding.path] = None
    for module, start in held:
        for path in (start, *(each for each in inside.get(start, ()) if module.source.holds(f".{module_word(each)}."))):
            yield from lost_attributes(context, module, path, context.lost_names.get(path, set()))


def _used_as_a_whole(use: Reference, name: str) -> Finding:
    message = f"the module {use.spelling} is used as a whole, and {name} is not in it as it was"
    return Finding("suspect", use, message, "check what is looked up in it")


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
    if isinstance(parent, ast.Attribute):
        return parent.attr == "__dict__"
    return not _is_only_tested(reference.module, reference.node)


def _is_only_tested(module: Module, node: ast.AST) -> bool:
    """Return whether code asks only if a value is there, as it does of a module that has a fallback."""
    match outer := module.scopes.parent(node):
        case ast.BoolOp():
            return _is_only_tested(module, outer)
        case ast.UnaryOp(ast.Not()) | ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return True
    return getattr(outer, "test", None) is node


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
            binders = owner.binders[variable] if owner else []
            is_global = owner is module.scopes.module and record.timing != "lazy"
            if is_global and context.change.is_untouched(module.path):  # `_chosen_or_held` judges each use of it.
                binders = [each for each in binders if not _is_given_none(module, each)]
            if len({str(module.imports.get(each)) for each in binders}) > 1:
                message = f"{record.name} may be {binding.path}, and {name} is not in that as it was"
                yield Finding("suspect", At(module.path, record.line), message, "check what is looked up in it")


def _is_given_none(module: Module, binder: ast.AST) -> bool:
    value = assigned_value(module, binder)
    return isinstance(value, ast.Constant) and value.value is None and module.scopes.places[binder].scope.eager
