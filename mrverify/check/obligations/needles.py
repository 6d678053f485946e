"""The words that a check will search for, so that one pass over the tree finds them all."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.ledger.code import READS_ALL
from mrverify.check.ledger.docstrings import DOC_READERS, changes_docstring
from mrverify.check.ledger.documents import DOCUMENTS, LISTS_A_FOLDER
from mrverify.check.obligations.context import COMPUTED_IMPORTS, Context, glob_needle
from mrverify.model.conventions import visitor_methods
from mrverify.vcs.snapshot import Needle


def likely_needles(context: Context) -> Iterator[str | Needle]:
    """All that the rules and the ledger are likely to search for."""
    change = context.change
    yield from (context.search.module_needle(path) for path in context.affected)
    yield from map(context.search.module_needle, context.dropped_loads)
    yield from (pair.base.name for pair in change.renamed)
    yield from (
        each for pair in change.renamed if pair.base.kind == "class" for each in visitor_methods(pair.base.name)
    )
    for lost in (*context.members.lost, *context.members.removed):
        yield from (lost.name, lost.new_name, lost.new_class.node.name)
    yield from ("__dict__", "vars") if context.members.lost else ()
    for function, renames in context.names.parameters.items():
        yield from (*renames, context.callable_name(function))
    for pair in change.pairs:
        yield from pair.conversion.attributes.values() if pair.conversion else ()
    yield from (pair.target.top.name for pair, old, new in context.references.changed if old.role != new.role)
    yield from (pair.target.parent.name for pair in context.moved if pair.target.parent)
    yield from map(context.search.module_needle, context.references.shifted_slots)
    yield from map(context.search.module_needle, context.references.shifted_sources)
    yield from map(context.search.module_needle, {pair.target.path for pair in context.change.relocated})
    yield from map(context.path_needle, context.gone_paths)
    yield from (glob_needle(folder) for path in context.gone_paths for folder in folders_of(path))
    yield from (READS_ALL for module in context.base.modules.values() if module.exports)
    paths = (*context.base.paths, *context.target.paths)
    yield from (path.rpartition(".")[2] for path in paths if path.endswith(DOCUMENTS))
    yield from (LISTS_A_FOLDER for path in paths if path.endswith(DOCUMENTS))
    yield from (pair.target.name for pair in change.renamed if changes_docstring(pair))
    yield from DOC_READERS if any(map(changes_docstring, change.compared)) else ()
    yield from (*context.changed_definitions.values(), "getmembers") if context.changed_definitions else ()
    yield from COMPUTED_IMPORTS if context.gone_paths else ()
    yield from ["iter_modules"] if context.target.modules.keys() - context.base.modules.keys() else ()
    yield from ["__subclasses__"] if context.moved or change.renamed else ()
