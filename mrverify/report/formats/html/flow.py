"""The geometry of the picture that shows which lines went from which file to which."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mrverify.escaping import printable
from mrverify.report.account import Route

MOST_ROUTES = 24
BAR_WIDTH = 8
_WIDTH, _LEFT, _RIGHT = 1100, 370, 730
_INK = 300  # the height of all ribbons together, at most
_THINNEST, _LABEL, _GAP = 3, 32, 8
_LONGEST_LABEL = 45
_HUES = 6


class _Node(NamedTuple):
    top: float
    height: float
    lines: int


class Ribbon(NamedTuple):
    route: Route
    position: int  # among the routes that were given
    hue: int
    outline: str  # as an SVG path


class Bar(NamedTuple):
    """A file at one end of some ribbons."""

    path: str
    top: float
    height: float
    lines: int
    left: int
    label_at: int
    align: str

    @property
    def label(self) -> str:
        name = printable(self.path)
        return name if len(name) <= _LONGEST_LABEL else "\u2026" + name[1 - _LONGEST_LABEL :]


class Picture(NamedTuple):
    width: int
    height: int
    ribbons: list[Ribbon]
    bars: list[Bar]


def picture(routes: Sequence[Route]) -> Picture:
    scale = min(1.5, _INK / max(1, sum(route.lines for route in routes)))
    widths = [max(_THINNEST, route.lines * scale) for route in routes]
    sources = list(dict.fromkeys(route.source for route in routes))
    order = sorted(range(len(routes)), key=lambda at: sources.index(routes[at].source))  # so that few ribbons cross
    left, left_height = _column([(routes[at].source, widths[at], routes[at].lines) for at in order])
    right, right_height = _column([(routes[at].destination, widths[at], routes[at].lines) for at in order])
    height = max(left_height, right_height)
    left, right = _lowered(left, (height - left_height) / 2), _lowered(right, (height - right_height) / 2)

    starts = {path: node.top for path, node in left.items()}
    ends = {path: node.top for path, node in right.items()}
    ribbons = []
    for at in order:
        route = routes[at]
        hue = list(right).index(route.destination) % _HUES
        ribbons.append(Ribbon(route, at, hue, _ribbon(starts[route.source], ends[route.destination], widths[at])))
        starts[route.source] += widths[at]
        ends[route.destination] += widths[at]
    bars = [Bar(path, *node, _LEFT - BAR_WIDTH, _LEFT - BAR_WIDTH - 8, "end") for path, node in left.items()]
    bars += [Bar(path, *node, _RIGHT, _RIGHT + BAR_WIDTH + 8, "start") for path, node in right.items()]
    return Picture(_WIDTH, round(height), ribbons, bars)


def _column(ends: Sequence[tuple[str, float, int]]) -> tuple[dict[str, _Node], float]:
    nodes, top = {}, float(_GAP)
    for path in dict.fromkeys(path for path, _, _ in ends):
        height = sum(width for other, width, _ in ends if other == path)
        room = max(height, _LABEL)
        nodes[path] = _Node(top + (room - height) / 2, height, sum(n for other, _, n in ends if other == path))
        top += room + _GAP
    return nodes, top


def _lowered(nodes: dict[str, _Node], distance: float) -> dict[str, _Node]:
    return {path: node._replace(top=node.top + distance) for path, node in nodes.items()}


def _ribbon(start: float, end: float, width: float) -> str:
    middle = (_LEFT + _RIGHT) / 2
    there = f"M{_LEFT},{start:.1f}C{middle},{start:.1f} {middle},{end:.1f} {_RIGHT},{end:.1f}"
    start, end = start + width, end + width
    return f"{there}V{end:.1f}C{middle},{end:.1f} {middle},{start:.1f} {_LEFT},{start:.1f}Z"
