"""The bodies of functions, cut out of a module's text so that each is parsed only if something reads it.

They are four fifths of a module, and a refactor leaves most of them alone. The tree is still the one that `ast.parse`
gives, node for node, which the tests show on the standard library.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from mrverify.model.passages import STRING, Passage, code_and_strings, paths_in, words_of
from mrverify.model.syntax import BLOCKS, Function, parse, string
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
_BLANK_LINES_PER_BYTE = 20  # Past this, moving a body's nodes down is quicker than parsing blank lines above it.


class Body(Passage):
    """The text of a function after its header. `first_line` is the line of the `def`, and `start_line` its own."""

    __slots__ = (
        "_first",
        "_parsed",
        "_statements",
        "_values",
        "first_line",
        "is_known_valid",
        "is_parsed",
        "owner",
        "start_line",
    )

    def __init__(self, data: bytes, first: int, start: int, end: int, first_line: int) -> None:
        super().__init__(data, start, end)
        self._first, self.first_line, self.start_line = first, first_line, first_line + data.count(b"\n", first, start)
        self.is_known_valid = self.is_parsed = False
        self.owner = 0  # the id of its function's node
        self._statements: list[ast.stmt] | None = None
        self._values: str | None = None

    @property
    def header(self) -> bytes:
        """The lines from the `def` up to the body."""
        return self.data[self._first : self.start]

    def words(self) -> set[str]:
        """Return at least every name in the body and every word of its strings."""
        found = words_of(self.text)
        if self.hides_words:
            found.update(_WORD.findall(self._strings()))
        return found

    def paths_from(self, name: str) -> set[tuple[str, ...]]:
        if not self.hides_words or not self.spells_names_plainly:
            return super().paths_from(name)
        code, strings = code_and_strings(self.text)[0], self._strings().encode(errors="replace")
        return {*paths_in(code, name), *paths_in(strings, name, is_string=True)}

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
        return self._parsed

    def _parse(self) -> list[ast.stmt] | None:
        above = self.start_line - 2
        padding = above if above < _BLANK_LINES_PER_BYTE * (self.end - self.start) else 0
        try:
            match parse("\n" * padding + f"def _():\n{self.text.decode()}\n"):
                case ast.Module([ast.FunctionDef() as function]):
                    return (function if padding == above else ast.increment_lineno(function, above)).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass
        return None

    @property
    def statements(self) -> list[ast.stmt]:
        """A body that does not parse reads as a call of something unknown, which is given its text and its words."""
        self._statements = self._statements or self.parsed or self._unknown_call()
        return self._statements

    def _unknown_call(self) -> list[ast.stmt]:
        names = (ast.Name(word, ast.Load()) for word in sorted(words_of(self.text)))
        call = ast.Call(ast.Name("<not understood>", ast.Load()), [ast.Constant(self.text), *names], [])
        statement = ast.Expr(call, lineno=self.start_line, end_lineno=self.start_line, col_offset=0, end_col_offset=0)
        return [ast.fix_missing_locations(statement)]


class _DeferredBody:
    """The `body` of a function that has none yet. A node's own `body` hides this, so other trees never meet it.

    It sits on Python's own node classes, as a subclass would make `type(one) is type(other)` depend on what was read.
    """

    def __get__(self, node: ast.AST | None, kind: type) -> list[ast.stmt]:
        if node is None or "deferred" not in node.__dict__:
            raise AttributeError("body")
        statements: list[ast.stmt] = node.__dict__.setdefault("body", node.__dict__["deferred"].statements)
        return statements


def _reduce_with_body(node: Function) -> object:
    """Read the body before a copy is made, since from Python 3.13 the copy would start with an empty one."""
    hasattr(node, "body")
    return ast.AST.__reduce__(node)


ast.FunctionDef.__reduce__ = ast.AsyncFunctionDef.__reduce__ = _reduce_with_body  # type: ignore[assignment, method-assign]
ast.FunctionDef.body = ast.AsyncFunctionDef.body = _DeferredBody()  # type: ignore[assignment]


def body_of(node: ast.AST) -> Body | None:
    """Return the text of a function's body if it was cut out. A copy of the node has none, as it may be rewritten."""
    body: Body | None = node.__dict__.get("deferred")
    return body if body and body.owner == id(node) else None


def have_one_body(one: ast.AST, other: ast.AST) -> bool:
    """Return whether two functions are known to have bodies of the same text."""
    first, second = body_of(one), body_of(other)
    return first is not None and second is not None and first.text == second.text


class Skeleton(NamedTuple):
    tree: ast.Module
    bodies: list[Body]


def parse_skeleton(data: bytes) -> Skeleton | None:
    """Parse UTF-8 source, less the bodies of its outermost functions. Return None where it takes a whole parse."""
    if b"\f" in data or _LONE_BACKSLASH.search(data):  # Both change the indentation of a line.
        return None
    bodies, pieces, at = [], list[bytes](), 0
    for body, indentation in _bodies(data):
        if stand_in := _stand_in(body.text, indentation):
            bodies.append(body)
            pieces += (data[at : body.start], stand_in)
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
                del function.body
                function.__dict__["deferred"], body.owner = body, id(function)
            case _:
                return None
    return Skeleton(tree, bodies)


def _bodies(data: bytes) -> Iterator[tuple[Body, bytes]]:
    """Yield what looks like the body of an outermost function, with the indentation of its `def`."""
    line, counted = 1, 0
    at = 0 if _STARTS_WITH_FUNCTION.match(data) else _end(_UP_TO_FUNCTION, data, 0, len(data)) + 1
    while (at == 0 or data[at - 1 : at] == b"\n") and (function := _FUNCTION.match(data, at)):
        line, counted = line + data.count(b"\n", counted, at), at
        end = at + len(function[0].rstrip())
        if start := data.find(b"\n", _end(_HEADER, data, at, end), end) + 1:
            yield Body(data, at, start, end, line), function[1]
        at = _end(_UP_TO_FUNCTION, data, function.end(), len(data)) + 1


def _end(pattern: re.Pattern[bytes], data: bytes, start: int, end: int) -> int:
    return match.end() if (match := pattern.match(data, start, end)) else start


def _stand_in(text: bytes, indentation: bytes) -> bytes:
    """Return an empty tuple that ends on the line and in the column where a body ends, if there is room for one."""
    opening, breaks = indentation + b" (", text.count(b"\n")
    room = len(text) - text.rfind(b"\n") - 2 - (0 if breaks else len(opening))
    return opening + b"\n" * breaks + b" " * room + b")" if room >= 0 else b""


def _outermost_functions(tree: ast.Module) -> Iterator[Function]:
    stack: list[ast.AST] = [tree]
    while stack:
        if isinstance(node := stack.pop(), Function):
            yield node
        elif hasattr(node, "body") or hasattr(node, "cases"):
            stack += [inner for block in BLOCKS for inner in getattr(node, block, ())]
