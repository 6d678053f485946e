"""A document, a docstring or a comment in a script names something by its old place."""

from __future__ import annotations

from collections.abc import Iterator

from mrverify.check.hazards.context import Context
from mrverify.check.hazards.mentions import stale_mentions
from mrverify.check.hazards.rule import Finding


def find(context: Context) -> Iterator[Finding]:
    for source, word, fate in stale_mentions(context):
        if source.is_prose:
            yield Finding("note", source.at, f"{word} {fate}", "update it")
