"""A string, a script or a configuration file names something by its old place or name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import Finding
from mrverify.check.obligations.unobserved.file_readers import stale_readers
from mrverify.check.obligations.unobserved.lost_options import stale_reads
from mrverify.check.obligations.unobserved.mentions import stale_mentions
from mrverify.check.obligations.unobserved.pickles import stale_pickles
from mrverify.model.dotted import follow


def find(context: Context) -> Iterator[Finding]:
    for source, word, fate, is_harmless in stale_mentions(context):
        if is_harmless and not source.is_prose:
            yield Finding("note", source.at, f"{word} {fate}", "add the new place, if it should be covered too")
        elif not source.is_prose:
            is_certain = source.must_resolve and _leads_nowhere(context, word, source.at.path)
            yield Finding("breaks" if is_certain else "suspect", source.at, f"{word} {fate}", "name it where it now is")
    yield from stale_pickles(context)
    yield from stale_reads(context)
    yield from stale_readers(context)


def _leads_nowhere(context: Context, word: str, path: str) -> bool:
    binding = follow(context.target.program, word, path).binding
    top = re.split("[.:]", word)[0]
    return bool(top) and (binding.kind == "missing" or context.target.layout.find(top, path) is None)
