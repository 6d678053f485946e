"""A library that is imported and not used may be there for what it does, so it is not assumed to be inert."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.check.steps import Reimport
from mrverify.memo import once
from mrverify.model.imports import Import
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import dotted


def idle_libraries(context: Context) -> Iterator[Finding]:
    reimports = context.steps_of(Reimport)
    split = {pair.base.module for pair in context.moved if pair.changes_file}
    for old in split.union(step.old for step in reimports if step.old):
        for record in _libraries(context.base, old):
            if (findings := list(_dropped(context, old, record))) and _is_idle(old, record):
                yield from findings
    for new in (step.new for step in reimports if step.new):
        sources = context.file_moves.sources[new.path] or context.base.program.packages_above(new.path)[-1:]
        for record in _libraries(context.target, new):
            is_new = not any(record.module in libraries_of(context, context.base, source) for source in sources)
            if is_new and _is_idle(new, record):
                message = f"`{record}` is new and unused, so it may be there for what it does"
                yield Finding("suspect", At(new.path, record.line), message, "remove it")


def _dropped(context: Context, old: Module, record: Import) -> Iterator[Finding]:
    heir = context.file_moves.namesake(old.path) or context.file_moves.heirs.get(old.path)
    successors = [new for new, lines in context.file_moves.successors[old.path].items() if lines or new == heir]
    if successors and all(record.module in libraries_of(context, context.target, new) for new in successors):
        return
    why = f"may have been there for what {context.base.loading.library(old, record)} does at import"
    if not successors and not (record.attribute and old.path.endswith("__init__.py")):
        yield Finding("suspect", At(old.path, record.line), f"`{record}` is gone, and {why}", "import it elsewhere")
    for new in successors:
        if not record.attribute or new == context.file_moves.heirs.get(old.path):
            near = (new, *context.target.loading.direct(new))
            if not any(record.module in libraries_of(context, context.target, each) for each in near):
                message = f"`{record}` of {old.path} is not repeated here, and {why}"
                yield Finding("suspect", At(new, 1), message, "import it here too")


@once
def libraries_of(context: Context, side: Side, path: str) -> frozenset[str]:
    """Return the dotted names that a module imports from outside the repository, with every start of each."""
    module = side.program.outline(path)
    records = (record for record in module.eager_imports if record.timing != "typing")
    names = ((side.program.origin(module, each).name, each.attribute) for each in records)
    return with_packages(f"{name}.{attribute}" if attribute else name for name, attribute in names if name)


def with_packages(names: Iterable[str]) -> frozenset[str]:
    return _with_all_packages(frozenset(names))


@lru_cache(maxsize=4096)
def _with_all_packages(names: frozenset[str]) -> frozenset[str]:
    """The two sides of a module mostly import the same, and so share one answer."""
    return frozenset(start for name in names for start in accumulate(name.split("."), "{}.{}".format))


def _libraries(side: Side, module: Module) -> Iterator[Import]:
    named = (record for record in module.top_imports if record.timing == "top" and record.name)
    return (record for record in named if side.loading.library(module, record))


def _is_idle(module: Module, record: Import) -> bool:
    if not record.attribute and not record.alias.asname and "." in record.module:
        uses = module.scopes.attributes(record.module.rpartition(".")[2])
        return not any(dotted(node) == record.module for node in uses)
    return record.name not in (module.exported or ()) and not module.source.mentions(record.name, Use.NAME)
