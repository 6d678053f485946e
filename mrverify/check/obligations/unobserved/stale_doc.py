"""A document, a docstring or a comment in a script names something by its old place."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import Finding
from mrverify.check.obligations.unobserved.mentions import stale_mentions


def find(context: Context) -> Iterator[Finding]:
    for source, word, fate, _ in stale_mentions(context):
        if source.is_prose:
            yield Finding("note", source.at, f"{word} {fate}", "update it")
