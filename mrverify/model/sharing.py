"""One parse for the statements that two versions of a file have in common."""

from __future__ import annotations

import ast
from bisect import bisect_right
from itertools import pairwise

from mrverify.model.bodies import Skeleton
from mrverify.model.passages import CONTINUED
from mrverify.model.source import Source, line_starts
from mrverify.model.syntax import line_of, lines_of


def source_beside(other: Source, data: bytes) -> Source | None:
    """Parse some text, but take from another version each top-level statement that has the same text and lines there.

    The tree is the one that a parse of the whole gives. Return None where that is not certain.
    """
    if data == other.data:
        return other
    if other.is_blank or not other.is_utf8:
        return None
    starts = line_starts(data)
    common = {
        node: lines
        for node, lines in _alone_on_their_lines(other.tree)
        if lines.stop <= len(starts)
        if _stands_alone(data, start := starts[lines.start - 1], end := starts[lines.stop - 1])
        if data[start:end] == other.between(lines.start, lines.stop)
    }
    pieces, at = list[bytes](), 0
    for lines in common.values():
        pieces += (data[at : starts[lines.start - 1]], b"\n" * len(lines))
        at = starts[lines.stop - 1]
    rest = Source(b"".join([*pieces, data[at:]]))
    spans = common | {node: lines_of(node) for node in rest.tree.body}
    statements = sorted(spans, key=line_of)
    # A bracket, a string or a block that reaches across a common statement would have taken it in.
    neighbours = ((one, two) for one, two in pairwise(statements) if one in common or two in common)
    if rest.is_blank or not rest.is_utf8 or any(spans[one].stop > spans[two].start for one, two in neighbours):
        return None
    decorated = (spans[node].start for node in statements if getattr(node, "decorator_list", None))
    if not all(data.startswith(b"@", starts[line - 1]) for line in decorated):  # It starts above its first node.
        return None
    firsts = [spans[node].start for node in statements]
    kept = (
        body
        for body in other.bodies
        if (node := statements[bisect_right(firsts, body.first_line) - 1] if firsts else None) in common
        if node and body.first_line in spans[node]
    )
    bodies = sorted([*kept, *rest.bodies], key=lambda body: body.first_line)
    return Source(data, Skeleton(ast.Module(statements, []), bodies), starts)


def _alone_on_their_lines(tree: ast.Module) -> list[tuple[ast.stmt, range]]:
    """Leave out a statement on the first line too, as a comment on the second could name an encoding without it."""
    spans = [range(1, 2), *map(lines_of, tree.body), range(2**31, 2**31)]
    rows = zip(tree.body, spans, spans[1:], spans[2:], strict=False)
    return [(node, own) for node, above, own, below in rows if above.stop <= own.start and own.stop <= below.start]


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    return not data.endswith(CONTINUED, 0, start) and not data.endswith(CONTINUED, 0, end)
