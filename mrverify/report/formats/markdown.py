"""A pull-request comment: the verdict, hazards, residue and steps first, the rest folded."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from mrverify.escaping import printable
from mrverify.report import account, causes, wording
from mrverify.report.differences import Line, carets, clipped
from mrverify.report.document import MISMATCH_TITLE, Document, Remark, Section
from mrverify.report.passages import passages
from mrverify.report.pieces import Piece
from mrverify.results import CheckResult

_MOST_BYTES = 60_000  # GitHub refuses a comment of over 65,536 characters
_MOST_BLOCKS = 20
_MOST_LINES = 25
_MOST_ITEMS = 30
_MOST_PLACES = _MOST_STEPS = 10
_REST = "the `--html` report, or `--full`, has the rest"
_SPECIAL = re.compile(r"[\\`*\[\]<>&|~#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)")


def text(words: str) -> str:
    """Inert: no markup, link or emoji, and nobody is mentioned."""
    escaped = _SPECIAL.sub(r"\\\g<0>", printable(words.strip()))
    return re.sub(r"[@#](?=\w)", r"\g<0>&#8203;", escaped)


def code(words: str) -> str:
    words = printable(words).strip() or " "
    ticks, pad = _fence(words, 1), " " * ("`" in words)
    return f"{ticks}{pad}{words}{pad}{ticks}"


def _fence(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", content))])


def render(document: Document, full: bool = False) -> str:
    blocks, size = [], 0
    for block in _Writer(full).blocks(document):
        size += len(block.encode()) + 2
        if size > _MOST_BYTES and not full:
            blocks.append(f"**This report was cut to fit a comment**: {_REST}.")
            break
        blocks.append(block)
    return "\n\n".join(filter(None, blocks)) + "\n"


class _Writer:
    """Yields whole blocks, so that the report can be cut between any two."""

    def __init__(self, full: bool) -> None:
        self.full = full

    def blocks(self, document: Document) -> Iterator[str]:
        yield f"## {document.verdict.upper()}: {text(document.headline)}"
        yield code(f"mrverify {document.command}") + (f" on {code(document.revisions)}" if document.revisions else "")
        yield from self.remarks(document.remarks)
        claimed = [section for section in document.sections if section.claimed]
        others = [section for section in document.sections if not section.claimed]
        claimed.sort(key=lambda section: not section.needs_a_reader)
        yield from (block for section in claimed if section.status != "pass" for block in self.section(section))
        if others:
            yield "### Other commits"
            yield self.items([self.brief(section) for section in others])
        yield from (block for section in claimed if section.status == "pass" for block in self.section(section))

    def brief(self, section: Section) -> str:
        notes = "".join(f"; {text(remark.text)}" for remark in section.remarks)
        return f"{code(section.name)} {code(section.subject)}: {text(section.summary)}{notes}"

    def section(self, section: Section) -> Iterator[str]:
        if section.status:
            yield f"### {section.status.upper()}: {code(section.name)} {code(section.subject)}"
        found = section.findings
        yield "; ".join(filter(None, (text(section.summary), wording.totals(found) if found else "")))
        yield from self.remarks(section.remarks)
        yield from self.mismatch(section)
        if found:
            yield from self.hazards(found)
            yield from self.residue(found)
            yield from self.steps(found)
            yield from self.rest(found)

    def remarks(self, remarks: Iterable[Remark]) -> Iterator[str]:
        for remark in remarks:
            first, *rest = remark.text.split("\n")
            yield ("" if remark.level == "note" else f"**{remark.level.capitalize()}:** ") + text(first)
            if rest:
                yield self.listing(self.lines("", [Line(0, printable(more), []) for more in rest]), "text")

    def mismatch(self, section: Section) -> Iterator[str]:
        if section.differences:
            yield f"#### {MISMATCH_TITLE}"
        for item in section.differences[: self.most(_MOST_BLOCKS)]:
            yield f"{code(item.path)}: {text(item.summary)}"
            diff = [Line(0, printable(line.expandtabs(4)), []) for line in item.diff]
            yield self.listing(self.lines("", diff, item.omitted), "diff")
        yield self.more(len(section.differences), _MOST_BLOCKS)

    def hazards(self, found: CheckResult) -> Iterator[str]:
        if entries := [self.cause(cause) for cause in causes.alarming(found.hazards)]:
            yield f"#### Hazards\n\n{self.items(entries)}"
        if advice := wording.fix_advice(found):
            yield advice  # It holds no text of the change's.
        if found.waivers:
            yield f"#### Waived\n\n{self.items([text(entry) for entry in causes.waiver_lines(found.waivers)])}"

    def cause(self, cause: causes.Cause) -> str:
        places = [code(place) + (f" ({text(mend)})" if mend else "") for place, mend in cause.places]
        shown = places[: self.most(_MOST_PLACES)]
        more = f" and {len(places) - len(shown):,} more" if len(shown) < len(places) else ""
        lines = [f"**{cause.severity}** {code(cause.rule)}: {text(cause.message)}", f"- at {', '.join(shown)}{more}"]
        if cause.mend:
            lines.append(f"- mend: {text(cause.mend)}")
        if cause.trailer:
            lines.append(f"- {causes.HOW_TO_ACCEPT}: {code(cause.trailer)}")
        return "\n  ".join(lines)

    def residue(self, found: CheckResult) -> Iterator[str]:
        if found.residue:
            yield "#### Residue"
        every = passages(found.residue)
        total = sum(len(passage.pieces) for passage in every)
        room = total if self.full else _MOST_BLOCKS
        for passage in every:
            if pieces := passage.pieces[:room]:
                room -= len(pieces)
                yield f"{code(passage.place)} {text(passage.reason)}"
                yield self.listing([row for piece in pieces for row in self.piece(piece)], "diff")
        yield self.more(total, _MOST_BLOCKS)

    def piece(self, piece: Piece) -> Iterator[str]:
        if piece.follows_a_gap:
            yield "..."
        for sign, lines in (("  ", piece.before), ("- ", piece.removed), ("+ ", piece.added), ("  ", piece.after)):
            yield from self.lines(sign, lines)

    def steps(self, found: CheckResult) -> Iterator[str]:
        if entries := account.step_lines(found.steps, _MOST_STEPS):
            yield f"#### Steps\n\n{self.items([text(entry) for entry in entries])}"

    def rest(self, found: CheckResult) -> Iterator[str]:
        for title, entries in (
            ("Notes", causes.note_lines(found.hazards)),
            ("Prose changed", wording.prose_lines(found)),
            ("Every step", account.every_step(found.steps)),
            ("Assumed", found.assumptions),
        ):
            if entries:
                body = self.items([text(entry) for entry in entries])
                yield f"<details><summary>{title} ({len(entries):,})</summary>\n\n{body}\n\n</details>"

    def most(self, limit: int) -> int | None:
        return None if self.full else limit

    def more(self, total: int, limit: int) -> str:
        return f"And {total - limit:,} more: {_REST}." if total > limit and not self.full else ""

    def items(self, entries: Sequence[str]) -> str:
        shown = [*entries[: self.most(_MOST_ITEMS)], self.more(len(entries), _MOST_ITEMS)]
        return "\n".join(f"- {entry}" for entry in shown if entry)

    def lines(self, sign: str, lines: Sequence[Line], omitted: int = 0) -> list[str]:
        shown, rows = lines if self.full else [clipped(line) for line in lines[:_MOST_LINES]], []
        for line in shown:
            rows.append(sign + line.text)
            if line.marks:
                rows.append(" " * len(sign) + carets(line))
        rest = len(lines) - len(shown) + omitted
        return [*rows, f"... and {wording.count(rest, 'more line')}"] if rest else rows

    @staticmethod
    def listing(lines: Sequence[str], language: str) -> str:
        content = "\n".join(lines)
        return f"{_fence(content, 3)}{language}\n{content}\n{_fence(content, 3)}" if lines else ""
