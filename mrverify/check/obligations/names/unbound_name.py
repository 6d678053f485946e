"""A name that had a meaning has none where, or when, it is now used."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Set

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.names.unbound_locals import unbound_locals
from mrverify.check.side import Side
from mrverify.model.bindings import Reference
from mrverify.model.failure import is_caught
from mrverify.model.module import Module
from mrverify.model.syntax import (
    is_prose,
    string,
)
from mrverify.results import Severity


def find(context: Context) -> Iterator[Finding]:
    reported = set()
    for old, new in context.references.rebound:
        if new.binding.kind == "unbound":
            reported.add(new)
            yield _unbound(context, new, context.references.mend_import(old.binding))
    for old, new in context.references.same:
        if new.typing_only and new.role != "deferred" and not (old.typing_only and old.role != "deferred"):
            if not _is_guarded(new):
                message = f"{new.spelling} is there only for type checkers, but this use of it runs"
                severity: Severity = "suspect" if new.access and not new.access.must_exist else "breaks"
                yield Finding(severity, new, message, "import it outside TYPE_CHECKING, or quote the annotation")
    linked = {new for _, new in context.references.same}
    for module in context.target.modules.values():
        sources = [context.base.modules[path] for path in context.file_moves.sources[module.path]]
        for new in context.target.references(module):
            if new.typing_only and new.role == "annotation" and new not in linked and not _is_guarded(new):
                yield Finding("suspect", new, f"{new.spelling} is there only for type checkers", "quote the annotation")
            elif new.binding.kind == "unbound" and new not in reported:
                olds = [old for source in sources for old in _spelled(context, source, new.spelling.partition(".")[0])]
                if olds and not any(old.binding.kind == "unbound" for old in olds):
                    yield _unbound(context, new, context.references.mend_import(olds[0].binding))
                elif not olds and (function := _former_owner(sources, new.spelling.partition(".")[0])):
                    yield _unbound(context, new, f"it was a local variable of {function}, so pass it in or return it")
                elif not olds and new.role != "deferred" and not new.spelling.startswith("reveal_"):
                    yield _unbound(context, new, "import it")._replace(severity="suspect")
    yield from _in_doctests(context)
    yield from unbound_locals(context)


def _former_owner(sources: list[Module], name: str) -> str:
    """Return a function of the base that had a local variable of this name."""
    functions = ((source, each) for source in sources for each in source.scopes.functions())
    return next((each.name for source, each in functions if name in source.scopes.inner[each].binders), "")


def _in_doctests(context: Context) -> Iterator[Finding]:
    """A doctest runs among the names of its module."""
    for module in (each for each in context.target.modules.values() if each.source.holds(">>>")):
        origin = context.base.modules.get(context.file_moves.origin(module.path))
        homes = {pair.base.module for unit in module.walk() if (pair := context.change.pair_of.get(unit))}
        kept = _at_run_time(context.target, module)
        had = {old: _at_run_time(context.base, old) for old in (*homes, origin) if old}
        losses = {old: context.with_new_spellings(old, names) - kept for old, names in had.items()}
        for node in filter(is_prose, module.scopes.nodes(ast.Expr, ">>>")) if any(losses.values()) else ():
            unit, tests = module.unit_at(node), "\n".join(re.findall(r"(?:>>>|\.\.\.) (.*)", string(node.value) or ""))
            pair = context.change.pair_of.get(unit) if unit else None
            lost = losses[pair.base.module] if pair else losses[origin] if origin else set()
            for name in sorted(lost & set(re.findall(r"(?<![.\w])\w+", tests))):
                if not re.search(rf"(?m)import .*\b{name}\b|^{name} =", tests):
                    message = f"this doctest uses {name}, which {module.path} does not have"
                    yield Finding("suspect", At(module.path, node.lineno), message, "update the example")


def _at_run_time(side: Side, module: Module) -> Set[str]:
    guarded = (each.name for each in module.top_imports if each.timing == "typing")
    return side.program.names(module) - {
        name for name in guarded if getattr(side.program.lookup(module, name), "typing_only", False)
    }


def _spelled(context: Context, module: Module, name: str) -> list[Reference]:
    return context.base.resolver.references(module).named(name)


def _is_guarded(reference: Reference) -> bool:
    unit = reference.module.unit_at(reference.node)
    tests = (getattr(outer, "test", None) for outer in reference.module.scopes.ancestors(reference.node))
    return unit is None or unit.guarded or any(reference.module.is_guard(test) for test in tests if test)


def _unbound(context: Context, new: Reference, mend: str) -> Finding:
    name, program = new.spelling.partition(".")[0], context.target.program
    is_certain = new.role != "deferred" and not program.makes_names(new.module) and not is_caught(new.module, new.node)
    is_certain = is_certain and not context.target.inertness.mutability.may_be_assigned((new.path, name))
    severity: Severity = "breaks" if is_certain and not _is_guarded(new) else "suspect"
    owner, _ = new.module.scopes.variable(new.node, name)
    if owner.kind == "class" or program.lookup(new.module, name):
        return Finding(severity, new, f"{name} is used before it is defined", "move its definition above this line")
    return Finding(severity, new, f"{name} is not defined in {new.path}", mend)
