"""A file still parses, but Python no longer compiles it."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding


def find(context: Context) -> Iterator[Finding]:
    for path, module in context.target.modules.items():
        if failure := module.source.compile_failure:
            sources = (context.base.modules.get(each) for each in (path, *context.file_moves.sources.get(path, ())))
            if not any(each and each.source.compile_failure for each in sources):
                line, cause = failure
                yield Finding(
                    "breaks", At(path, line), f"this does not compile: {cause}", "put the statement back where it was"
                )
