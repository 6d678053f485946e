"""Which uses of a variable may run later than the statement that holds them, and what sees the frame itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import libcst as cst

from mrverify.edit.syntax.nodes import dotted_name, last_name
from mrverify.edit.syntax.offsets import Span, word_set
from mrverify.edit.syntax.scopes import LexicalScope, Use
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.syntax.traversal import descendants

# These are done with a generator or a key function when they return.
_CONSUMERS = word_set(
    "all any Counter deque dict extend frozenset join list max min next set sort sorted sub sum tuple update writelines"
)
_FRAME_READERS = word_set("locals vars dir eval exec sys._getframe inspect.currentframe inspect.stack")


def is_deferred(source: SourceFile, use: Use) -> bool:
    """Return whether a use stands in a closure over its variable."""
    for scope in use.scope.outwards():
        if scope is use.owner:
            break
        if scope.kind == "function" or isinstance(scope.node, cst.GeneratorExp):
            argument = source.parents.get(scope.node)
            if not (isinstance(argument, cst.Arg) and last_name(source.parents[argument]) in _CONSUMERS):
                return True
    return False


def own_nodes(roots: Iterable[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """Yield the nodes that run in the same frame as the roots."""
    for root in roots:
        yield from descendants(root, skip=cst.FunctionDef | cst.ClassDef | cst.Lambda)


def frame_reader(source: SourceFile, span: Span) -> cst.Call | None:
    """Return a call within the span that reaches local variables other than by their names."""
    for call in source.calls:
        name = dotted_name(call.func)
        if name in _FRAME_READERS and span[0] <= source.span(call)[0] < span[1]:
            if len(call.args) <= (name in ("eval", "exec")) or "." in name:
                return call
    return None


def class_around(scope: LexicalScope) -> LexicalScope | None:
    return next((each for each in scope.outwards() if each.kind == "class"), None)
