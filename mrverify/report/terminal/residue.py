"""Residue on a terminal, laid out like a diff."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console

from mrverify.report import wording
from mrverify.report.differences import Line, carets, clipped
from mrverify.report.passages import passages
from mrverify.report.pieces import Piece
from mrverify.report.terminal.console import heading, line, omitted
from mrverify.results import Residue

_MOST_LINES = 150  # Context does not count.
_MOST_LINES_A_SIDE = 25
_STYLES = {"-": "red", "+": "green", " ": "dim"}


def show_residue(console: Console, residue: Sequence[Residue], full: bool = False) -> None:
    if residue:
        heading(console, "Residue")
    pieces = [(passage, piece) for passage in passages(residue) for piece in passage.pieces]
    printed = 0
    for at, (passage, piece) in enumerate(pieces):
        if printed >= _MOST_LINES and not full:
            files = {rest.path for _, rest in pieces[at:]}
            rest = wording.count(len(pieces) - at, "more difference")
            omitted(console, f"{rest} in {wording.count(len(files), 'file')}")
            return
        if piece is passage.pieces[0]:
            console.print(line("  ", (passage.place, "bold"), "  ", passage.reason))
        printed += 1 + _show_piece(console, piece, full)


def _show_piece(console: Console, piece: Piece, full: bool) -> int:
    """Print a piece, and return how many changed lines that took."""
    if piece.follows_a_gap:
        console.print(line((f"{'...':>8}", "dim")))
    _show_lines(console, piece.before, " ", full)
    changed = _show_lines(console, piece.removed, "-", full) + _show_lines(console, piece.added, "+", full)
    _show_lines(console, piece.after, " ", full)
    return changed


def _show_lines(console: Console, lines: Sequence[Line], sign: str, full: bool) -> int:
    shown = lines if full else [clipped(source) for source in lines[:_MOST_LINES_A_SIDE]]
    for source in shown:
        gutter = f"{source.number:>8} {sign} "
        text = line((gutter, "dim"), (source.text, _STYLES[sign]))
        for start, end in source.marks:
            text.stylize("bold reverse", len(gutter) + start, len(gutter) + end)
        console.print(text)
        if source.marks and console.color_system is None:
            console.print(" " * len(gutter) + carets(source))
    if len(shown) < len(lines):
        omitted(console, wording.count(len(lines) - len(shown), "more line"), indent=" " * 11)
    return len(shown)
