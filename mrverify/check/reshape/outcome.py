"""Compare the two forms of a pair, and trace what differs back to the lines that it was written on."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.tokens import Comparison, Difference, compare_rows, differing_lines, same_token
from mrverify.check.match.align import Row, align
from mrverify.check.normalize.flatten import flatten, flatten_header, marks
from mrverify.check.normalize.form import Form, Note, Site
from mrverify.check.pairs import Pair
from mrverify.model.module import Unit
from mrverify.model.syntax import Definition, Function, line_of, parameters, string
from mrverify.model.tokens import Token
from mrverify.model.tree import Local, Origin, declared, walk

Place = tuple[str, int]
Link = tuple[Token, Token]
_NODE_TYPES = {"string": ast.Constant, "attribute": ast.Attribute, "keyword": ast.keyword}


@dataclass
class Mismatch:
    """Lines of the two sides that are left to read. An empty `reason` means no more than that they differ."""

    olds: set[Place] = field(default_factory=set)
    news: set[Place] = field(default_factory=set)
    reason: str = ""


@dataclass(eq=False)
class Outcome:
    """A pair after some rewrites. Each tuple holds the base's part and then the target's."""

    pair: Pair
    tokens: tuple[list[Token], list[Token]]
    sites: tuple[list[Site], list[Site]]
    notes: tuple[list[Note], list[Note]]
    unreached: list[Origin]  # This is in the target.
    header: Comparison
    body: Comparison
    matched: list[Link]  # These hold syntax too.
    unlike: list[Link]  # These were lined up, and are not the same.
    mismatches: list[Mismatch]

    @property
    def is_exact(self) -> bool:
        return not self.mismatches

    @property
    def size(self) -> int:
        return sum(len(set().union(*(getattr(each, side) for each in self.mismatches))) for side in ("olds", "news"))


def source(token: Token) -> Origin:
    assert token.origin
    return token.origin


def is_written(token: Token) -> bool:
    """Return whether a name or a string stands in the source as it does in the form."""
    if token.kind in _NODE_TYPES:
        is_there = (
            isinstance(token.about, _NODE_TYPES[token.kind]) and token.about in source(token).unit.module.scopes.places
        )
        return is_there and (token.kind != "string" or string(token.node) == token.text)
    is_named = token.kind == "reference" and isinstance(
        token.reference.node, ast.Name | ast.Attribute | ast.alias | Definition
    )
    return is_named and token.reference.node in token.reference.module.scopes.places


def compare_forms(names: Correspondence, pair: Pair, forms: tuple[Form, Form], header: Comparison) -> Outcome:
    """`header` is the comparison of the two signatures as they are written."""
    old, new = forms
    tokens = flatten(old.tree.body), flatten(new.tree.body)
    rows = align(*tokens)
    is_plain = pair.part == "whole" and not pair.conversion and isinstance(pair.base.node, Function)
    heads = align(flatten_header(old.tree), flatten_header(new.tree)) if header.differences and is_plain else []
    judge = _Judge(names, pair, forms, [*heads, *rows])
    if heads and not (rewritten := compare_rows(heads, judge.same)).differences and not rewritten.rebound_references:
        header = rewritten
    judge.unlike.clear()
    body = compare_rows(rows, judge.same)
    unlike = {id(token) for link in judge.unlike for token in link}
    matched = [link for row in rows for link in row.links if id(link[0]) not in unlike]
    mismatches = [_in_header(pair, each) for each in header.differences]
    if header.rebound_references or _is_generator(pair.base) != _is_generator(pair.target):
        mismatches.append(Mismatch({(pair.base.path, pair.base.line)}, {(pair.target.path, pair.target.line)}))
    context = _contexts(tokens[0]) | _contexts(tokens[1])
    strays = [Difference([a], [b]) for a, b in judge.unlike if (a.about, b.about) in body.rebound_references]
    for each in (*body.differences, *strays):
        olds, news = _places(each.removed, pair.target, context), _places(each.added, pair.base, context)
        mismatches.append(Mismatch(set(olds), set(news)))
    for side, form in enumerate(forms):
        mismatches += (_objected(site, side) for site in form.sites if site.objection)
    sites, notes = (list(old.sites), list(new.sites)), (list(old.notes), list(new.notes))
    return Outcome(pair, tokens, sites, notes, list(new.unreached), header, body, matched, judge.unlike, mismatches)


class _Judge:
    """Two variables are the same if they stand in the same places throughout, whatever they are called."""

    def __init__(self, names: Correspondence, pair: Pair, forms: tuple[Form, Form], rows: list[Row]) -> None:
        self.names, self.given = names, names.variables[pair]
        self.unlike: list[Link] = []
        signatures = [[declared(each) for each in parameters(form.tree.args)] for form in forms]
        self.rigid = {var.local for found in signatures for var in found if var}
        inner = (node for form in forms for each in form.tree.body for node in walk(each) if isinstance(node, ast.arg))
        self.named = {var.local for var in map(declared, inner) if var}
        votes = Counter((a.local, b.local) for row in rows for a, b in row.links if a.kind == b.kind == "local")
        self.variables: dict[Local, Local] = {}
        taken: set[Local] = set()
        for one, other in sorted(votes, key=lambda each: (each[0].name != each[1].name, -votes[each])):
            if one not in self.variables and other not in taken and self._may_be(one, other):
                self.variables[one] = other
                taken.add(other)

    def _may_be(self, old: Local, new: Local) -> bool:
        """A caller can tell parameters apart by their positions and names."""
        is_given = old.source is not None and self.given.get(old.source) == new.source
        is_rigid = [each in self.rigid or (each.source is not None and not each.source[0]) for each in (old, new)]
        if any(is_rigid):
            return all(is_rigid) and is_given
        return is_given or old.name == new.name or not (old in self.named or new in self.named)

    def same(self, old: Token, new: Token) -> bool:
        if old.kind == new.kind == "local":
            is_same = self.variables.get(old.local) is new.local
        elif old.kind == "reference" or (is_written(old) and is_written(new)):
            is_same = same_token(self.names, Pair(source(old).unit, source(new).unit), old, new)
        else:
            is_same = old[:2] == new[:2]
        self.unlike += [] if is_same else [(old, new)]
        return is_same


def _is_generator(unit: Unit) -> bool:
    return isinstance(unit.node, Function) and "generator" in marks(unit.node)[:1]


def _in_header(pair: Pair, difference: Difference) -> Mismatch:
    olds = {(pair.base.path, line) for line in differing_lines(difference.removed, pair.base, pair.target)}
    news = {(pair.target.path, line) for line in differing_lines(difference.added, pair.target, pair.base)}
    return Mismatch(olds, news)


def _contexts(tokens: list[Token]) -> dict[int, Origin]:
    """Return, by the id of each token that was put into its statement from elsewhere, the place where it went."""
    found: dict[int, Origin] = {}
    row = None
    for token in tokens:
        if row is None or token.kind == "row" or source(token).via == row.via:
            row = source(token)
        else:
            found[id(token)] = row
    return found


def _places(tokens: list[Token], other: Unit, context: dict[int, Origin]) -> Iterator[Place]:
    for token in tokens:
        unit = source(token).unit
        yield from ((unit.path, line) for line in differing_lines([token], unit, other))
        if id(token) in context:
            yield context[id(token)].unit.path, context[id(token)].line
    is_whole = any(token.kind == "row" for token in tokens)
    for token in (each for each in tokens if each.kind == "local" and not is_whole):
        yield from ((each.unit.path, each.line) for each in token.local.copies)


def _objected(site: Site, side: int) -> Mismatch:
    found = Mismatch(reason=f"{site.name} may not do what its code does in its place: {site.objection}")
    (found.news if side else found.olds).add((site.use.unit.path, line_of(site.use.node) or site.use.line))
    return found
