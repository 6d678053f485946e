"""A Dockerfile copies a module, and not a file that the module has started to import."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from posixpath import dirname, join, normpath

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.pytest_config import is_under

_DOCKERFILE = re.compile(r"(?:^|[/.])(?:Docker|Container)file[^/]*$")
_COPY = re.compile(r"^[ \t]*(?:COPY|ADD)[ \t]+((?:.*\\\r?\n)*.*)", re.MULTILINE | re.IGNORECASE)


def left_out_of_images(context: Context, loads: Collection[tuple[str, str]]) -> Iterator[Finding]:
    """`loads` holds each module with a file that it newly imports. The build's context is the root or the folder."""
    entries = context.target.snapshot.entries if loads else {}
    for file in (path for path in entries if "file" in path and _DOCKERFILE.search(path) and entries[path].is_file):
        copies = [
            (match, source) for match in _COPY.finditer(context.search.text(file)) for source in _sources(match[1])
        ]
        for folder in dict.fromkeys(("", dirname(file))):
            patterns = {normpath(join(folder, source)).removesuffix("."): match for match, source in copies}
            for importer, path in loads:
                copy = next((match for pattern, match in patterns.items() if is_under(importer, pattern)), None)
                if copy and not any(is_under(path, pattern) for pattern in patterns):
                    message = f"this copies {importer}, which now imports {path}, and nothing here copies that"
                    yield Finding("suspect", At.of(file, copy), message, "copy it too")
                    break


def _sources(arguments: str) -> list[str]:
    words = re.findall(r"""[^\s\\\[\]",]+""", arguments)
    return [] if "--from" in arguments else [word.strip("/") for word in words[:-1] if not word.startswith("--")]
