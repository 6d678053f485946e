"""Changing the indentation of code changed a string inside it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding


def find(context: Context) -> Iterator[Finding]:
    for pair, comparison in context.change.comparisons.items():
        for difference in comparison.differences:
            olds = {_unindented(token.text) for token in difference.removed if token.kind == "string"}
            kept = {token.text for token in difference.removed}
            for token in (each for each in difference.added if each.text not in kept):
                if token.kind == "string" and "\n" in token.text and _unindented(token.text) in olds:
                    message = f"the indentation inside a string of {pair.target} changed, and with it the string"
                    yield Finding(
                        "suspect",
                        At(pair.target.path, token.line),
                        message,
                        "leave the string's later lines as they were",
                    )


def _unindented(text: str) -> str:
    return re.sub(r"\n[ \t]+", "\n", text)
