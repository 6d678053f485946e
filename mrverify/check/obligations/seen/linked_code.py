"""A symbolic link leads to nothing now, or to code that changed under the name that the link gives it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.ledger.documents import DOCUMENTS
from mrverify.check.match.files import stem
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.model.imports import Import
from mrverify.model.links import links_in
from mrverify.model.module import Module


def find(context: Context) -> Iterator[Finding]:
    base, target = context.base, context.target
    if not (links := links_in(target.snapshot)):
        return
    before, was_there, is_there = links_in(base.snapshot), _paths(base), _paths(target)
    for link, end in links.items():
        if end not in is_there and (old := before.get(link, end)) in was_there:
            new = context.file_moves.moved.get(old) or context.file_moves.folders.get(old)
            mend = f"point it at {new}" if new else "remove it, or restore what it led to"
            yield Finding("suspect", At(link, 1), f"this link leads to {end}, which is no longer there", mend)
        elif changed := [path for path in base.modules if end in ("", path, *folders_of(path))]:
            yield from _through(context, link, end, changed)


def _paths(side: Side) -> set[str]:
    entries = side.snapshot.entries
    return {"", *entries, *(each for folder in set(map(dirname, entries)) for each in folders_of(f"{folder}/"))}


def _through(context: Context, link: str, end: str, changed: list[str]) -> Iterator[Finding]:
    """Yield what may fail in the modules that a link gives a second name, and in the code that uses that name."""
    word = basename(stem(link))
    users = [
        (module, record)
        for module in context.search.modules(word)
        for record in module.imports.values()
        if _passes(context.target, module, record, link)
    ]
    for path in changed:
        names = _changed_names(context, path)
        for module, record in users:
            if name := next((each for each in sorted(names) if not record.name or module.source.mentions(each)), ""):
                yield _reaches(At(module.path, record.line), path, link, name)
        yield from _in_texts(context, link, path, names)
        if path == end or users:
            for record, needed in _new_imports(context, path):
                if not _lies_beside(context.target, record, needed, link, end):
                    message = f"this also runs through the link {link}, and may not find {needed} from there"
                    yield Finding("suspect", At(path, record.line), message, "give the link's users that file too")


def _in_texts(context: Context, link: str, path: str, names: set[str]) -> Iterator[Finding]:
    """Yield the dotted paths that go through a link to a changed name."""
    start = context.target.layout.name(link)
    if names and context.base.layout.find(start) in (None, link):
        spelled = re.compile(
            rf"(?<![\w.]){re.escape(start)}(?:\.\w+)*?[.:]({'|'.join(map(re.escape, sorted(names)))})\b"
        )
        for each in context.search.files(start.rpartition(".")[2]):
            text = context.search.text(each)
            if not each.endswith(DOCUMENTS) and (match := spelled.search(text)):
                line = text.count("\n", 0, match.start()) + 1
                yield _reaches(At(each, line), path, link, match[1])


def _reaches(at: At, path: str, link: str, name: str) -> Finding:
    message = f"this reaches {path} through the link {link}, and {name} is not there as it was"
    return Finding("suspect", at, message, "check its uses by hand")


def _passes(side: Side, module: Module, record: Import, link: str) -> bool:
    """Return whether an import may go through a link. The layout lists a link to a file, and none to a folder."""
    origin = side.program.origin(module, record)
    if origin.kind == "external":
        return basename(stem(link)) == record.module.partition(".")[0]
    inner = origin.name.partition(".")[0] if origin.is_broken else record.attribute
    return stem(link) in (stem(origin.path), join(stem(origin.path), inner))


def _changed_names(context: Context, path: str) -> set[str]:
    names = context.affected.get(path, set())
    if names is None:
        return {basename(stem(path))}
    functions = (unit for unit in context.base.modules[path].units if context.names.parameters.get(unit.node))
    return names | context.references.shifted_slots.get(path, set()) | {unit.name for unit in functions}


def _new_imports(context: Context, path: str) -> Iterator[tuple[Import, str]]:
    """Yield the imports by which a module needs a file of the repository that it did not need, or in another way."""
    if (new := context.target.modules.get(path)) is not None:
        known = {(record.level, record.module) for record in context.base.modules[path].imports.values()}
        spelled = set(map(str, context.base.modules[path].imports.values()))
        for record in new.imports.values():
            is_new = (record.level, record.module) not in known or (not record.module and str(record) not in spelled)
            if is_new and record.timing != "typing":
                yield from ((record, needed) for needed in context.target.program.loads(new, record)[-1:])


def _lies_beside(side: Side, record: Import, needed: str, link: str, end: str) -> bool:
    """Return whether a relative import finds the same file from the place of a link."""
    if not record.level:
        return False
    if needed.startswith(f"{end}/"):
        return True
    return (
        dirname(needed) == dirname(end) and links_in(side.snapshot).get(join(dirname(link), basename(needed))) == needed
    )
