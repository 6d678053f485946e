"""Which statements of a module do something when it is imported, beyond binding names."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mrverify.edit.syntax.offsets import word_set

_INERT_CALLS = word_set(
    "abs all any bool bytes chr dict dir divmod enumerate float format frozenset getattr hasattr int "
    "isinstance issubclass len list map max min object ord property range repr reversed round set slice sorted str sum "
    "super tuple type zip classmethod staticmethod NamedTuple NewType ParamSpec TypeVar TypeVarTuple TypedDict cast "
    "namedtuple compile escape getLogger get_logger partial field Field auto Counter OrderedDict defaultdict deque "
    "ContextVar Lock RLock Path PurePath timedelta Decimal Fraction Struct attrgetter itemgetter dedent join split "
    "strip lower upper replace encode startswith maketrans fromkeys items keys values dirname basename param"
)
_INERT_DECORATORS = word_set(
    "dataclass define frozen s attrs cache lru_cache wraps total_ordering singledispatch contextmanager "
    "asynccontextmanager final overload runtime_checkable no_type_check unique deprecated fixture mark patch skip "
    "skipIf skipUnless expectedFailure option argument pass_context no_grad inference_mode"
)
_OF_METHODS = word_set(
    "property setter getter deleter cached_property staticmethod classmethod abstractmethod abstractproperty override "
    "singledispatchmethod validator field_validator model_validator root_validator field_serializer computed_field"
)


class Effect(NamedTuple):
    key: str  # It stays the same when the statement moves, or its names gain or lose a module in front.
    line: int
    writes: bool  # It is run for what it does, and not only for the value that it binds.
    reads: frozenset[str]


def effect_of(
    statement: ast.stmt, registries: frozenset[str] = frozenset(), marks: frozenset[str] = frozenset()
) -> Effect | None:
    """Return what a top-level statement does. `registries` are the classes that notice each new subclass."""
    nodes = list(run_at_import(statement))
    calls = [_last(node.func) for node in nodes if isinstance(node, ast.Call) and not _is_inert(node)]
    writes = [_last(n.value) for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)]
    if not isinstance(statement, ast.ClassDef):
        targets = (node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
        writes += [_last(node) for node in targets if not isinstance(node.ctx, ast.Load)]
        calls += [_last(node) for node in nodes if isinstance(node, ast.Attribute) and node.attr == "environ"]
    inner = (each for node in nodes[1:] for each in getattr(node, "decorator_list", ()))
    decorators = [
        *getattr(statement, "decorator_list", ()),
        *(each for each in inner if _last(each) not in _OF_METHODS),
    ]
    writes += [_last(each) for each in decorators if (_INERT_DECORATORS | marks).isdisjoint(_words(each))]
    writes += registries.intersection(map(_last, getattr(statement, "bases", ())))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    if not (calls or writes) or "__all__" in names:
        return None
    bound = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    constants = [repr(n.value) for n in nodes if isinstance(n, ast.Constant) and not hasattr(statement, "name")]
    key = " ".join([getattr(statement, "name", ""), *bound, *calls, *writes, *constants])
    return Effect(key, statement.lineno, bool(writes), frozenset(names - _INERT_CALLS))


def registries_in(body: Sequence[ast.stmt]) -> frozenset[str]:
    classes = [node for node in body if isinstance(node, ast.ClassDef)]
    return frozenset(c.name for c in classes if any(getattr(m, "name", "") == "__init_subclass__" for m in c.body))


def marks_in(body: Sequence[ast.stmt]) -> frozenset[str]:
    """Return the names that a module gives to marks of pytest."""
    found = (each for each in body if isinstance(each, ast.Assign) and _words(each.value)[:2] == ["pytest", "mark"])
    return frozenset(chain(each.targets[0]) for each in found) - {""}


def conflict(one: Effect, other: Effect) -> bool:
    """Return whether the order of two statements may matter."""
    return one.writes or other.writes or not one.reads.isdisjoint(other.reads)


def run_at_import(statement: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that run with a statement, in the order of the text."""
    stack = [statement]
    while stack:
        yield (node := stack.pop())
        stack += reversed(eager_children(node))


def eager_children(node: ast.AST) -> Sequence[ast.AST]:
    if isinstance(node, ast.If) and _never_on_import(node.test):
        return node.orelse
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return [*node.decorator_list, *node.args.defaults]
    if isinstance(node, ast.AnnAssign):
        return [node.value, node.target] if node.value else []
    return [] if isinstance(node, ast.Lambda) else list(ast.iter_child_nodes(node))


def chain(node: ast.expr) -> str:
    """Return `a.b.c` for a chain of plain names, and otherwise nothing."""
    if isinstance(node, ast.Attribute):
        return f"{head}.{node.attr}" if (head := chain(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


def _never_on_import(test: ast.expr) -> bool:
    if isinstance(test, ast.Compare):
        return chain(test.left) == "__name__" and isinstance(test.ops[0], ast.Eq)
    return chain(test).endswith("TYPE_CHECKING")


def _words(node: ast.expr) -> list[str]:
    return chain(node.func if isinstance(node, ast.Call) else node).split(".")


def _is_inert(call: ast.Call) -> bool:
    return _last(call) in _INERT_CALLS or not _INERT_DECORATORS.isdisjoint(_words(call))


def _last(node: ast.expr) -> str:
    if isinstance(node, ast.Call | ast.Subscript):
        return _last(node.func if isinstance(node, ast.Call) else node.value)
    return node.attr if isinstance(node, ast.Attribute) else chain(node)
