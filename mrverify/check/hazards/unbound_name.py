"""A name that had a meaning has none where, or when, it is now used."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.hazards.context import Context
from mrverify.check.hazards.rule import Finding
from mrverify.model.bindings import Reference
from mrverify.model.failure import is_caught
from mrverify.model.module import Module
from mrverify.model.syntax import (
    last_name,
)
from mrverify.results import Severity


def find(context: Context) -> Iterator[Finding]:
    reported = set()
    for old, new in context.strays:
        if new.binding.kind == "unbound":
            reported.add(new)
            yield _unbound(context, new, context.mend_import(old.binding))
    for old, new in context.links:
        if new.typing_only and new.role != "deferred" and not (old.typing_only and old.role != "deferred"):
            if not _is_guarded(new):
                message = f"{new.spelling} is there only for type checkers, but this use of it runs"
                yield Finding("breaks", new, message, "import it outside TYPE_CHECKING, or quote the annotation")
    for module in context.target.modules.values():
        sources = [context.base.modules[path] for path in context.homes.sources[module.path]]
        for new in context.target.resolver.references(module).values():
            if new.binding.kind == "unbound" and new not in reported:
                olds = [old for source in sources for old in _spelled(context, source, new.spelling.partition(".")[0])]
                if olds and not any(old.binding.kind == "unbound" for old in olds):
                    yield _unbound(context, new, context.mend_import(olds[0].binding))


def _spelled(context: Context, module: Module, name: str) -> list[Reference]:
    references = context.base.resolver.references(module).values()
    return [each for each in references if each.spelling.partition(".")[0] == name]


def _is_guarded(reference: Reference) -> bool:
    unit = reference.module.unit_at(reference.node)
    tests = (getattr(outer, "test", None) for outer in reference.module.scopes.ancestors(reference.node))
    return unit is None or unit.guarded or any(last_name(test) == "TYPE_CHECKING" for test in tests)


def _unbound(context: Context, new: Reference, mend: str) -> Finding:
    name, program = new.spelling.partition(".")[0], context.target.program
    is_certain = new.role != "deferred" and not program.makes_names(new.module) and not is_caught(new.module, new.node)
    severity: Severity = "breaks" if is_certain and not _is_guarded(new) else "suspect"
    owner, _ = new.module.scopes.variable(new.node, name)
    if owner.kind == "class" or program.lookup(new.module, name):
        return Finding(severity, new, f"{name} is used before it is defined", "move its definition above this line")
    return Finding(severity, new, f"{name} is not defined in {new.path}", mend)
