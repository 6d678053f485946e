"""A from-import copies what its source holds by then, so an assignment to one source is not seen through another."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import Finding
from mrverify.model.bindings import Reference
from mrverify.model.layout import is_test_code
from mrverify.model.use import Use


def unseen_assignments(context: Context) -> Iterator[Finding]:
    writes = ((old.slot, new) for _, old, new in context.references.changed if new.is_write)
    followed = {new.node for (holder, _), new in writes if context.file_moves.in_target(holder) != new.slot[0]}
    for holder, readers in context.references.shifted_sources.items():
        for write in _assignments(context, holder, set(readers)):
            # A test assigns long after the imports have run.
            if write.node not in followed and (write.eager or not is_test_code(write.path)):
                at, was_source = readers[write.slot[1]]
                sees = "no longer sees" if was_source else "now sees"
                message = f"this import of {write.slot[1]} {sees} the assignment at {write.path}:{write.line}"
                yield Finding("suspect", at, message, "assign to the name in the module from which it is imported")


def _assignments(context: Context, holder: str, names: set[str]) -> Iterator[Reference]:
    """Yield the assignments to some names of a module, where these are written as its attributes."""
    for module in context.search.importers(holder, names, Use.ATTRIBUTE_STORE):
        spelled = (name for name in sorted(names) if module.source.holds(name))
        for node in (each for name in spelled for each in module.scopes.attributes(name)):
            if not isinstance(node.ctx, ast.Load) and (use := context.target.resolver.references(module).get(node)):
                if use.slot == (holder, node.attr):
                    yield use
