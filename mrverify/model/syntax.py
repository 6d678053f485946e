"""Small questions about syntax trees."""

from __future__ import annotations

import ast
import threading
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from types import UnionType
from typing import Any, TypeGuard, TypeVar

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")  # the fields of a statement that hold others
# A string in the brackets of these, or among the arguments of these, may be a forward reference.
TYPE_GENERICS = {"Optional", "Union", "List", "Dict", "Set", "Tuple", "Type"}
TYPE_GENERICS |= {"Callable", "Sequence", "Mapping", "Iterable"}
TYPE_CALLS = {"cast", "TypeVar"}
_PARSING = threading.RLock()  # Some releases of Python 3.11 raise SystemError when two threads build trees at once.
_BLANK_LINES_PER_BYTE = 20  # Past this, moving a statement's nodes down is quicker than parsing blank lines above it.


def _child_fields(kind: type) -> tuple[str, ...]:
    """Return the fields of a kind of node that may hold other nodes, less contexts and operators."""
    plain = {"ctx", "op", "ops", "attr", "type_comment", "arg", "asname", "module", "level", "conversion", "is_async"}
    plain |= {"simple", "kwd_attrs", "rest", "type_ignores", "kind", "id", "str"}
    plain |= {"names"} if kind in (ast.Global, ast.Nonlocal) else set()
    plain |= {"value"} if kind in (ast.Constant, ast.MatchSingleton) else set()
    plain |= {"name"} if kind.__name__ != "TypeAlias" else set()
    return tuple(name for name in getattr(kind, "_fields", ()) if name not in plain)


child_fields: Callable[[type], tuple[str, ...]] = cache(_child_fields)
_blocks_of: Callable[[type], list[str]] = cache(lambda kind: [each for each in BLOCKS if each in child_fields(kind)])


def parse(text: str | bytes, mode: str = "exec") -> ast.AST:
    with _PARSING, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Invalid escapes and the like are the author's business.
        return ast.parse(text, mode=mode)


def parse_at(text: str, line: int) -> ast.stmt | None:
    """Parse one statement that starts on this line of its file. Return None if the text is anything else."""
    padding = line - 1 if line < _BLANK_LINES_PER_BYTE * len(text) else 0
    try:
        match parse("\n" * padding + text + "\n"):
            case ast.Module([statement]):
                return statement if padding == line - 1 else ast.increment_lineno(statement, line - 1)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return None


def unknown_call(text: bytes, words: Iterable[str], line: int) -> ast.Expr:
    """Return what stands for code that does not parse: a call of something unknown with its text and its words."""
    names = (ast.Name(word, ast.Load()) for word in sorted(words))
    call = ast.Call(ast.Name("<not understood>", ast.Load()), [ast.Constant(text), *names], [])
    return ast.fix_missing_locations(ast.Expr(call, lineno=line, end_lineno=line, col_offset=0, end_col_offset=0))


def statements_in(root: ast.AST) -> list[ast.AST]:
    """Return a statement with the statements, handlers and cases in it, in the order of `ast.walk`."""
    found = [root]
    for node in found:
        for block in _blocks_of(type(node)):
            found += getattr(node, block, ())
    return found


def nodes_of(kind: type[Node] | UnionType, root: ast.AST) -> list[Node]:
    """Return the nodes of a kind in the order of `ast.walk`, which also visits each context and operator."""
    found: list[Any] = [root]
    for node in found:
        for name in child_fields(type(node)):
            if type(value := getattr(node, name, None)) is list:
                found += value
            elif value is not None:
                found.append(value)
    return [node for node in found if isinstance(node, kind)]


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for such an expression, and the empty string for any other."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def without_class(node: ast.expr) -> ast.expr:
    """The `x` of `x.__class__`, and any other expression as it is."""
    return node.value if isinstance(node, ast.Attribute) and node.attr == "__class__" else node


def last_name(node: ast.AST | None) -> str:
    """The name that an expression ends with: `c` for both `c` and `a().b.c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_constant(node: ast.AST | None) -> bool:
    """Return whether an expression is an immutable value that is written out."""
    if isinstance(node, ast.Tuple):
        return all(map(is_constant, node.elts))
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.USub) and type(getattr(node.operand, "value", None)) in (int, float)
    return isinstance(node, ast.Constant)


def is_prose(node: ast.AST) -> TypeGuard[ast.Expr]:
    """A docstring, or any other string that stands alone."""
    return isinstance(node, ast.Expr) and string(node.value) is not None


def is_filler(node: ast.AST) -> bool:
    """`pass` or `...`, which only keep a block from being empty."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant) and node.value.value is Ellipsis
    return isinstance(node, ast.Pass)


def defaults_of(arguments: ast.arguments) -> dict[ast.arg, ast.expr]:
    """Return the default of each parameter that has one."""
    positional = [*arguments.posonlyargs, *arguments.args]
    found = dict(zip(positional[::-1], arguments.defaults[::-1], strict=False))
    by_keyword = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return found | {each: value for each, value in by_keyword if value}


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    listed = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [parameter for parameter in listed if parameter]


def decorated_with(node: ast.AST, *names: str) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return bool(decorators) and any(last_name(d.func if isinstance(d, ast.Call) else d) in names for d in decorators)


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def lines_of(node: ast.AST) -> range:
    """The lines of a node, its decorators included."""
    fields = node.__dict__
    first = fields.get("lineno", 0)
    if decorators := fields.get("decorator_list"):
        first = min(first, *map(line_of, decorators))
    return range(first, (fields.get("end_lineno") or first) + 1)


def position(node: ast.AST) -> tuple[int, int]:
    return line_of(node), getattr(node, "col_offset", 0)


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_mangled(name: str) -> bool:
    """Whether Python rewrites this name inside a class."""
    return name.startswith("__") and not name.endswith("__")


def mangled(owner: str, name: str) -> str:
    """Return how code outside a class spells one of its private names."""
    return f"_{owner.lstrip('_')}{name}"


def is_main_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or node.orelse or not isinstance(test := node.test, ast.Compare):
        return False
    sides = {last_name(side) or string(side) for side in (test.left, *test.comparators)}
    return sides == {"__name__", "__main__"} and isinstance(test.ops[0], ast.Eq)
