"""Stand-ins that tests put in the place of a function, and what they assert of its calls."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import islice

from mrverify.check.callers import Caller, strings_naming
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.syntax import last_name, parameters
from mrverify.model.use import Use

_SHOW_ARGUMENTS = {"assert_called_with", "assert_called_once_with", "assert_any_call", "assert_has_calls"}
_SHOW_ARGUMENTS |= {"assert_awaited_with", "assert_awaited_once_with", "call_args", "call_args_list", "await_args"}


def is_patch(use: Caller) -> bool:
    scopes = use.module.scopes
    access = reflection.accessed_by(scopes, use.node)
    is_target = reflection.is_patch_target(scopes, use.node) or reflection.ends_patch_target(scopes, use.node)
    return is_target or bool(access and access.writes)


def copies_signature(patch: Caller) -> bool:
    """Return whether a patch makes a mock that binds its arguments as the function does."""
    keywords = getattr(reflection.around(patch.module.scopes, patch.node), "keywords", ())
    return any(each.arg == "autospec" for each in keywords)


def asserted_calls(context: Context, name: str) -> Iterator[At]:
    """Yield where a test looks at the arguments that a method of this name got, on a mock that it handed in."""
    for module in context.search.modules(name, Use.ATTRIBUTE, also=_SHOW_ARGUMENTS):
        uses = (
            node for node in module.scopes.attributes(name) if last_name(module.scopes.parent(node)) in _SHOW_ARGUMENTS
        )
        yield from islice((At(module.path, node.lineno) for node in uses), 1)


@once
def _respelled_keywords(context: Context) -> set[str]:
    return {old.text for _, old, new in context.change.links["keyword"] if old.text != new.text}


@once
def mocks_with_keyword(context: Context, name: str, keyword: str) -> list[At]:
    """Return where a mock of a function is said to get a keyword, or where what may replace the function takes it."""
    return list(_mocks(context, name, keyword))


def _mocks(context: Context, name: str, keyword: str) -> Iterator[At]:
    users = list(context.search.modules(keyword, Use.KEYWORD | Use.PARAMETER, also=[name]))
    patching = {use.module for use in strings_naming(context.target, name) if is_patch(use)} if users else set()
    for module in users:
        for given in module.scopes.keywords(keyword):
            func = getattr(module.scopes.parent(given), "func", None)
            if isinstance(func, ast.Attribute) and func.attr.startswith("assert_") and "call" in func.attr:
                if module in patching or last_name(func.value) == name:
                    yield At(module.path, given.lineno)
        if module in patching and keyword in _respelled_keywords(context):
            helpers = (each for each in module.scopes.functions() if not each.name.startswith("test"))
            for function in (*helpers, *module.scopes.nodes(ast.Lambda, keyword)):
                yield from (At(module.path, each.lineno) for each in parameters(function.args) if each.arg == keyword)
