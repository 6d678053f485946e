"""One self-contained page. It has no script: folding and links are the browser's own, so a keyboard works them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mrverify.escaping import printable
from mrverify.report import account, causes, differences, passages, wording
from mrverify.report.differences import Line
from mrverify.report.document import MISMATCH_TITLE, Document
from mrverify.report.formats.html import flow, rows

_MOST_LINES = 20_000  # of residue, of steps and of other code; a browser crawls beyond that


def render(document: Document, full: bool = False) -> str:
    used: Counter[str] = Counter()

    def within_budget(lines: Sequence[object], budget: str) -> Sequence[object]:
        shown = lines if full else lines[: _MOST_LINES - used[budget]]
        used[budget] += len(shown)
        return shown

    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        finalize=_spelled_out,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    modules = account, causes, differences, flow, passages, rows, wording
    environment.globals.update({module.__name__.rpartition(".")[2]: module for module in modules})
    environment.globals.update(within_budget=within_budget, segments=_segments, MISMATCH_TITLE=MISMATCH_TITLE)
    return environment.get_template("page.html").render(document=document)


def _spelled_out(value: object) -> str:
    """Make each value that the templates print free of control characters. Jinja then escapes it."""
    return value if isinstance(value, Markup) else printable(str(value))


def _segments(line: Line) -> Iterator[tuple[str, str]]:
    """Yield a line as pairs of a plain text and the marked text that follows it."""
    at = 0
    for start, end in line.marks:
        yield line.text[at:start], line.text[start:end]
        at = end
    yield line.text[at:], ""
