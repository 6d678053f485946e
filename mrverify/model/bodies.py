"""The bodies of functions, cut out of a module's text so that each is parsed only if something reads it.

They are four fifths of a module, and a refactor leaves most of them alone. A plain signature is cut out too. The tree
is still the one that `ast.parse` gives, node for node, which the tests show on the standard library.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from mrverify.model.headers import PLAIN_HEADER, Header
from mrverify.model.passages import STRING, Passage, code_and_strings, may_hide_in_strings, paths_of_uses, words_of
from mrverify.model.syntax import BLOCKS, Function, parse, parse_at, position, string, unknown_call
from mrverify.model.use import Use, may_use

_PLAIN = r"""[^\n"'#\\]*"""
_QUOTED = rf"{STRING}|\\\r?\n"
_DEF = r"[ \t]*(?:async[ \t]+)?def[ \t]"
_INDENTED = r"\n\1[ \t]+(?=[^\s#])|(?:#.*)?\n(?:[ \t]*(?:#.*|\r)?\n)*\1(?:[ \t]+|(?=[)\]]))(?=[^\s#])"
# Each of these takes as much as it can and never fails, so none of them backtracks.
_UP_TO_FUNCTION = re.compile(rf"{_PLAIN}(?:(?:\n(?!{_DEF})|#.*|{_QUOTED}){_PLAIN})*".encode())
_FUNCTION = re.compile(rf"([ \t]*){_PLAIN}(?:(?:{_QUOTED}|{_INDENTED}){_PLAIN})*".encode())
_HEADER = re.compile(rf"""[^"'#\\:]*(?:(?::(?![ \t]*[#\r\n])|#.*|{_QUOTED})[^"'#\\:]*)*""".encode())
_STARTS_WITH_FUNCTION = re.compile(_DEF.encode())
_LONE_BACKSLASH = re.compile(rb"\n[ \t]*\\\r?\n")
_WORD = re.compile(r"\w+")


class Body(Passage):
    """The text of a function after its header. `first_line` is the line of the `def`, and `start_line` its own."""

    __slots__ = (
        "_imports",
        "_parsed",
        "_statements",
        "_values",
        "first_line",
        "header",
        "is_known_valid",
        "is_parsed",
        "owner",
        "start_line",
    )

    def __init__(self, data: bytes, start: int, end: int, lines: tuple[int, int], header: Header | None) -> None:
        self.data, self.start, self.end, self._hides_words = data, start, end, None
        self.first_line, self.start_line = lines
        self.header = header  # This is None unless the signature was cut out too.
        self.is_known_valid = self.is_parsed = False
        self.owner = 0  # the id of its function's node
        self._statements: list[ast.stmt] | None = None
        self._values: str | None = None
        self._imports: Sequence[ast.stmt] | None = None

    @property
    def cut(self) -> bytes:
        """All the text that was cut out of the function."""
        return self.data[(self.header or self).start : self.end]

    def words(self) -> set[str]:
        """Return at least every name in the body and every word of its strings."""
        found = words_of(text := self.text)
        if self.hides_words and may_hide_in_strings(text):
            found.update(_WORD.findall(self._strings()))
        return found

    def paths_from(self, name: str) -> set[tuple[str, ...]]:
        if not self.hides_words or not self.spells_names_plainly:
            return super().paths_from(name)
        return paths_of_uses(code_and_strings(self.text)[0], self._strings().encode(errors="replace"), name)

    def _strings(self) -> str:
        """Return the values of the strings. A tree that is parsed only for these is not kept."""
        if self._values is None:
            statements = (not self.is_parsed and self._parse()) or self.statements
            self._values = " ".join(filter(None, (string(node) for each in statements for node in ast.walk(each))))
        return self._values

    def may_use(self, word: str, use: Use) -> bool:
        is_spelled = self.data.find(word.encode(errors="replace"), self.start, self.end) >= 0
        return (is_spelled and may_use(self.text, word, use)) or self.hides_words

    @property
    def parsed(self) -> list[ast.stmt] | None:
        if not self.is_parsed:
            self._parsed, self.is_parsed = self._parse(), True
            known = {position(each): each for each in self._imports or ()}
            for block, index in _imports_in(self._parsed or []) if known else ():
                block[index] = known[position(block[index])]
        return self._parsed

    @property
    def imports(self) -> Sequence[ast.stmt]:
        """The import statements at any depth. A tree that is parsed only for these is not kept.

        A later parse gets these same nodes.
        """
        if self._imports is None:
            statements = (self._parsed if self.is_parsed else self._parse()) if self.has_keyword("import") else None
            self._imports = tuple(block[index] for block, index in _imports_in(statements or []))
        return self._imports

    def _parse(self) -> list[ast.stmt] | None:
        function = parse_at(f"def _():\n{self.text.decode()}", self.start_line - 1)
        return function.body if isinstance(function, ast.FunctionDef) else None

    @property
    def statements(self) -> list[ast.stmt]:
        if not self._statements:
            self._statements = self.parsed or [unknown_call(self.text, words_of(self.text), self.start_line)]
        return self._statements


def _imports_in(statements: list[ast.stmt]) -> Iterator[tuple[list[ast.stmt], int]]:
    """Yield the block and the index of each import statement."""
    blocks = [statements]
    while blocks:
        for index, node in enumerate(block := blocks.pop()):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield block, index
            else:
                blocks += [node.__dict__[name] for name in BLOCKS if name in node.__dict__]


class _Deferred:
    """A field of a function that has none yet. A node's own field hides this, so other trees never meet it.

    It sits on Python's own node classes, as a subclass would make `type(one) is type(other)` depend on what was read.
    """

    def __init__(self, field: str, path: str) -> None:
        self._field, self._read = field, attrgetter(path)

    def __get__(self, node: ast.AST | None, kind: type) -> object:
        if node is not None and "deferred" in node.__dict__:
            return node.__dict__.setdefault(self._field, self._read(node.__dict__["deferred"]))
        if self._field == "returns":  # Python gives an optional field this default.
            return None
        raise AttributeError(self._field)


def _reduce_whole(node: Function) -> object:
    """Read every field before a copy is made, since from Python 3.13 the copy would start with empty ones."""
    list(ast.iter_fields(node))
    return ast.AST.__reduce__(node)


for _kind in (ast.FunctionDef, ast.AsyncFunctionDef):
    _kind.__reduce__ = _reduce_whole  # type: ignore[assignment, method-assign]
    for _field, _path in (
        ("body", "statements"),
        ("args", "header.signature.args"),
        ("returns", "header.signature.returns"),
    ):
        setattr(_kind, _field, _Deferred(_field, _path))


def body_of(node: ast.AST) -> Body | None:
    """Return the text of a function's body if it was cut out. A copy of the node has none, as it may be rewritten."""
    body: Body | None = node.__dict__.get("deferred")
    return body if body and body.owner == id(node) else None


def header_of(node: ast.AST) -> Header | None:
    return body.header if (body := body_of(node)) else None


def have_one_body(one: ast.AST, other: ast.AST) -> bool:
    """Return whether two functions are known to have bodies of the same text."""
    first, second = body_of(one), body_of(other)
    return first is not None and second is not None and first.text == second.text


class Skeleton(NamedTuple):
    tree: ast.Module
    bodies: list[Body]


def parse_skeleton(data: bytes) -> Skeleton | None:
    """Parse UTF-8 source, less the bodies of its outermost functions. Return None where it takes a whole parse."""
    if b"def" not in data:
        return None
    if b"\f" in data or (b"\\" in data and _LONE_BACKSLASH.search(data)):  # Both change the indentation of a line.
        return None
    bodies, pieces, at = [], list[bytes](), 0
    for body, start, stand_in in _bodies(data):
        bodies.append(body)
        pieces += (data[at:start], stand_in)
        at = body.end
    try:
        tree = parse(b"".join([*pieces, data[at:]])) if bodies else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not isinstance(tree, ast.Module):
        return None
    functions = {node.lineno: node for node in _outermost_functions(tree)}
    for body in bodies:
        match function := functions.get(body.first_line):
            case ast.FunctionDef(body=[ast.Expr(ast.Tuple([]))]) | ast.AsyncFunctionDef(body=[ast.Expr(ast.Tuple([]))]):
                cut = ("body", "args", "returns", "type_comment") if body.header else ("body",)
                function.__dict__ = {name: value for name, value in function.__dict__.items() if name not in cut}
                function.__dict__["deferred"], body.owner = body, id(function)
            case _:
                return None
    return Skeleton(tree, bodies)


def _bodies(data: bytes) -> Iterator[tuple[Body, int, bytes]]:
    """Yield what looks like the body of an outermost function, where the cut starts, and what stands in for it."""
    line, counted = 1, 0
    at = 0 if _STARTS_WITH_FUNCTION.match(data) else _end(_UP_TO_FUNCTION, data, 0, len(data)) + 1
    while (at == 0 or data[at - 1 : at] == b"\n") and (function := _FUNCTION.match(data, at)):
        line, counted = line + data.count(b"\n", counted, at), at
        end = at + len(function[0].rstrip())
        plain = PLAIN_HEADER.match(data, at, end)
        start = plain.end() if plain else data.find(b"\n", _end(_HEADER, data, at, end), end) + 1
        if start and (stand_in := _stand_in(data, start, end, function[1])):
            breaks = data.count(b"\n", at, start)
            if plain and b":=" not in plain[0] and b"lambda" not in plain[0]:
                body = Body(data, start, end, (line, line + breaks), Header(data, at, start, line))
                yield body, plain.end(1), b"\n" * (breaks - 1) + b"):\n" + stand_in
            else:
                yield Body(data, start, end, (line, line + breaks), None), start, stand_in
        at = _end(_UP_TO_FUNCTION, data, function.end(), len(data)) + 1


def _end(pattern: re.Pattern[bytes], data: bytes, start: int, end: int) -> int:
    return match.end() if (match := pattern.match(data, start, end)) else start


def _stand_in(data: bytes, start: int, end: int, indentation: bytes) -> bytes:
    """Return an empty tuple that ends on the line and in the column where a body ends, if there is room for one."""
    opening, breaks = indentation + b" (", data.count(b"\n", start, end)
    room = end - data.rfind(b"\n", 0, end) - 2 - (0 if breaks else len(opening))
    return opening + b"\n" * breaks + b" " * room + b")" if room >= 0 else b""


def _outermost_functions(tree: ast.Module) -> Iterator[Function]:
    stack: list[ast.AST] = [tree]
    while stack:
        if isinstance(node := stack.pop(), Function):
            yield node
        elif hasattr(node, "body") or hasattr(node, "cases"):
            stack += [inner for block in BLOCKS for inner in getattr(node, block, ())]
