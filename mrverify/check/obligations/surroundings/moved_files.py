"""Files that are found by their place: those that are not Python, and each package's `__init__.py`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname, join, splitext

from mrverify.check.ledger.documents import DOCUMENTS, reader_of
from mrverify.check.obligations.context import Context, path_word
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.pythons import PROJECT_FILES

_DOCS = re.compile(r"docs?/")
_SHELL = re.compile(r"#!.*\b(ba|z)?sh\b")
_OWN_PLACE = re.compile(r"\$\{?0|BASH_SOURCE|%~\w*0|PSScriptRoot|MyInvocation")


def moved_files(context: Context) -> Iterator[Finding]:
    for old, new in context.file_moves.moved.items():
        if old.endswith(".py") or (old.endswith(DOCUMENTS) and not reader_of(context.change, old)):
            continue
        if _is_rewritten(context, old, new):
            continue
        if _is_published(context, old, new):
            yield Finding(
                "note", At(new, 1), f"{old} is now {new}, so links to it from outside break", "add a redirect"
            )
        elif _is_run_by_name(context, old, new):
            message = f"{old} is now {new}, and whoever runs it from outside the repository must follow"
            yield Finding("note", At(new, 1), message, "tell them, or leave a script that calls it")
        elif "/." in f"/{old}/{new}" or not _is_followed(context, old, new):
            message = f"{old} is now {new}, and nothing shows that its readers follow"
            yield Finding("suspect", At(new, 1), message, "check what finds it by its place or its name")
    yield from _packages(context)


def _is_rewritten(context: Context, old: str, new: str) -> bool:
    """Return whether a file gained or lost lines that are residue, so that its move is only git's guess."""
    if not (context.base.snapshot.entries[old].is_file and context.target.snapshot.entries[new].is_file):
        return True  # A link or a submodule that moved is residue too.
    before, after = context.base.snapshot.read(old), context.target.snapshot.read(new)
    return not new.lower().endswith((*DOCUMENTS, *PROJECT_FILES)) and before.count(b"\n") != after.count(b"\n")


def _is_published(context: Context, old: str, new: str) -> bool:
    """Return whether a page or a picture moved within the documentation, and only the build of that reads it."""
    folders = {match and match[0] for match in map(_DOCS.match, (old, new))}
    if len(folders) > 1 or not (folder := folders.pop()) or old.rpartition(".")[2] != new.rpartition(".")[2]:
        return False
    if old.endswith(DOCUMENTS):
        is_fragment = dirname(old) == dirname(new) and basename(dirname(old)).startswith(("change", "news"))
        return is_fragment or reader_of(context.change, old) in (f"{folder}conf.py", f"{folder}source/conf.py")
    return old.endswith((".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".webp"))


def _is_followed(context: Context, old: str, new: str) -> bool:
    """Return whether a file moved with its folder, or the change spells an end of its path that is new."""
    if basename(old) == basename(new) and context.file_moves.folders.get(dirname(old)) == dirname(new):
        return True
    parts = new.split("/")
    endings = ("/".join(parts[start:]) for start in reversed(range(len(parts))))
    ending = next((each for each in endings if not f"/{old}".endswith(f"/{each}")), new)
    changed = [path for path in context.search.files(path_word(new)) if not context.change.is_untouched(path)]
    readers = (path for path in changed if path != new and not path.endswith(DOCUMENTS))
    return any(_count(context.target, path, ending) > _count(context.base, path, ending) for path in readers)


def _count(side: Side, path: str, text: str) -> int:
    return side.index.text(path).count(text) if path in side.snapshot.entries else 0


def _is_run_by_name(context: Context, old: str, new: str) -> bool:
    """Return whether a file is a script that does not ask where it is, or a workflow or notebook in its folder."""
    if old.endswith(".ipynb") and new.endswith(".ipynb"):  # It runs in its own folder.
        return dirname(old) == dirname(new)
    if dirname(old) == dirname(new) == ".github/workflows":
        return new.endswith((".yml", ".yaml"))
    suffixes = {splitext(old)[1], splitext(new)[1]}
    is_shell = suffixes == {""} and _SHELL.match(context.search.text(new))
    is_script = is_shell or suffixes in ({".sh"}, {".bat"}, {".ps1"})
    if not is_script or "/." in f"/{old}/{new}" or context.base.program.packages_above(old):
        return False
    return dirname(old) == dirname(new) or not _OWN_PLACE.search(context.search.text(new))


def _packages(context: Context) -> Iterator[Finding]:
    target = context.target
    for path in (each for each in target.modules if each.endswith("/__init__.py") and each not in context.base.modules):
        halves = (join(root, target.layout.name(path).replace(".", "/")) for root in target.layout.roots)
        for half in (each for each in halves if each != dirname(path) and each in target.layout.folders):
            if not target.layout.is_package(half):
                yield Finding(
                    "suspect", At(path, 1), f"this hides {half}, the rest of a namespace package", "remove it"
                )
    for path in context.base.modules:
        folder = dirname(path)
        if path.endswith("/__init__.py") and path not in target.snapshot.entries and folder in target.layout.folders:
            yield Finding(
                "suspect",
                At(path, 1),
                f"{folder} still has modules but no __init__.py, so packaging may skip it",
                "put it back",
            )
