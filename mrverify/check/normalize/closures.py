"""Functions and lambdas inside a function that are only called, and so can be inlined like any other helper."""

from __future__ import annotations

import ast
from collections.abc import Container
from dataclasses import replace

from mrverify.check.normalize.form import Form, Site, blocks
from mrverify.check.normalize.helpers import Call, callee_of, prepared
from mrverify.check.normalize.occurrences import Occurrences
from mrverify.check.normalize.resolve import as_function
from mrverify.model.syntax import Function, parameters
from mrverify.model.tree import Local, Var, assigned, clone, declared, origin, placed, variables, walk


def closure_variable(statement: ast.AST) -> Local | None:
    """Return the variable that a `def`, or the assignment of a lambda, binds."""
    if isinstance(statement, Function):
        return var.local if (var := declared(statement)) else None
    found = assigned(statement)
    return found[0] if found and isinstance(found[1], ast.Lambda) else None


class Closures:
    """The closures of one function that are only called, by it or by its other closures. Its flags must be fresh."""

    def __init__(self, form: Form, function: Function, own: Container[Local], names: Container[str]) -> None:
        self.form, self.function, self.own = form, function, own
        statements = (each for block in blocks(form.usage, function) for each in block.statements)
        named = ((each, closure_variable(each)) for each in statements)
        self.definitions = {local: each for each, local in named if local and (local.name in names or local.is_passed)}
        if self.definitions:
            seen = Occurrences(function)
            self.definitions = {
                local: each for local, each in self.definitions.items() if _is_called(seen, each, local)
            }

    def callers(self) -> list[Function]:
        """Return the functions within this one that may call its closures, less those that stand in a class."""
        found = [self.function] if self.definitions else []
        for function in found:
            statements = (each for block in blocks(self.form.usage, function) for each in block.statements)
            found += [each for each in statements if isinstance(each, Function)]
        return found[1:]

    def find(self, node: ast.AST, caller: Function | None = None) -> Call | None:
        """Prepare a call in the function itself, or in one of its `callers`."""
        func, call = callee_of(node) or (None, None)
        if (
            not call
            or not isinstance(func, Var)
            or func.local not in self.definitions
            or not isinstance(node, ast.expr)
        ):
            return None
        template = as_function(self.definitions[func.local])
        assert template
        home = origin(template)
        if self.form.is_inside(origin(node), home.node):
            return None
        site = Site(home.unit, home.node, func.local.name, origin(func), origin(node))
        statements = [each for each in template.body if isinstance(each, ast.Nonlocal)]
        shared = _nonlocals(template)
        nested = (each for each in walk(*template.body) if isinstance(each, ast.Nonlocal))
        assignable = _nonlocals(caller) if caller else self.own
        if any(each not in statements for each in nested) or any(each not in assignable for each in shared):
            return None
        bound = (
            var for var in variables(*parameters(template.args), *template.body) if not isinstance(var.ctx, ast.Load)
        )
        function = clone(template, {var.local: replace(var.local) for var in bound if var.local not in shared})
        for each in walk(function):
            placed(each, origin(each)._replace(via=site.via))
        return prepared(self.form, node, function, site, call.args, call.keywords)

    def drop_unused(self) -> None:
        """Remove the closures whose calls have all been inlined."""
        inlined = {site.definition for site in self.form.sites}
        used = {var.local for var in variables(self.function) if isinstance(var.ctx, ast.Load)}
        functions = ((local, each, as_function(each)) for local, each in self.definitions.items())
        gone = {each for local, each, one in functions if local not in used and one and origin(one).node in inlined}
        for block in blocks(self.form.usage, self.function) if gone else ():
            block.statements[:] = [each for each in block.statements if each not in gone]


def _nonlocals(function: Function) -> set[Local]:
    return {var.local for var in variables(*(each for each in function.body if isinstance(each, ast.Nonlocal)))}


def _is_called(seen: Occurrences, statement: ast.stmt, local: Local) -> bool:
    if getattr(statement, "decorator_list", None) or not seen.is_assigned_once(local):
        return False
    if any(each.number in seen.spans[statement] for each in seen.reads[local]):  # It calls itself.
        return False
    annotations = (
        getattr(statement, "returns", None),
        *(getattr(each, "annotation", None) for each in walk(statement)),
    )
    if any(isinstance(node, ast.Call) for each in annotations if each for node in walk(each)):
        return False
    return all(each.var.is_bound and each.slot.field == "func" for each in seen.reads[local])
