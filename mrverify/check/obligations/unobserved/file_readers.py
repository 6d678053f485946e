"""Code and settings that read a module as a file, for which an import or a package in its place will not do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from mrverify.check.obligations.context import Context, path_word
from mrverify.check.obligations.finding import At, Finding

_READS_VERSIONS = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|conf\.py|\.bumpversion\.\w+|tbump\.toml)$")
_LISTS_FILES = re.compile(r"""glob\(\s*["']\*\.py["']|(?:listdir|iterdir|scandir)\((?:.*\n){0,4}?.*["']\.py["']""")
_LISTERS = ("glob", "listdir", "iterdir", "scandir")


def stale_readers(context: Context) -> Iterator[Finding]:
    yield from _of_versions(context)
    yield from _of_folders(context)


def _of_versions(context: Context) -> Iterator[Finding]:
    """A build takes the version from the text of a file."""
    for pair in context.change.relocated:
        old, new = pair.base, pair.target
        is_version = old.kind == "variable" and not old.parent and old.name.strip("_").lower() == "version"
        if is_version and old.path in context.target.snapshot.entries:
            spelling = r"""[/"', ]+""".join(map(re.escape, old.path.split("/")[-2:]))
            for path in filter(_READS_VERSIONS.search, context.search.files(path_word(old.path))):
                if match := re.search(rf"(?<!\w){spelling}", context.search.text(path)):
                    message = f"this may read {old.name} from the text of {old.path}, and that is now in {new.path}"
                    yield Finding("suspect", At.of(path, match), message, f"name {new.path} here")


def _of_folders(context: Context) -> Iterator[Finding]:
    """Code that lists the `.py` files of a folder misses a module that became a package."""
    for old, new in context.file_moves.moved.items():
        if old in context.base.modules and new == f"{old.removesuffix('.py')}/__init__.py":
            quoted = rf"""["'/]{re.escape(basename(dirname(old)))}/?["']"""
            for path in filter(context.target.program.is_python, context.search.files(*_LISTERS)):
                text = context.search.text(path)
                is_near = re.search(quoted, text) or (dirname(path) == dirname(old) and "__file__" in text)
                if is_near and (match := _LISTS_FILES.search(text)):
                    message = f"this lists the .py files of a folder, and {old} is now a package"
                    yield Finding("suspect", At.of(path, match), message, "list modules with pkgutil.iter_modules")
