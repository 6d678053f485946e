"""Strings that Python, or a test library, reads as names."""

from __future__ import annotations

import ast
from typing import NamedTuple, TypeGuard

from mrverify.model.scopes import Scopes
from mrverify.model.syntax import dotted, last_name, string

PATCHERS = ("patch", "setattr", "delattr")
_READERS = {"getattr", "hasattr"}
WRITERS = {"setattr", "delattr", "__setattr__", "spy"}
ACCESSORS = (*sorted(_READERS | WRITERS), "patch")  # No access can be written without one of these words.
SET_BY_KEYWORD = ("multiple", "configure_mock")
# Each of these makes an object whose attributes are its keywords.
STAND_INS = (
    "Mock",
    "MagicMock",
    "AsyncMock",
    "NonCallableMock",
    "NonCallableMagicMock",
    "SimpleNamespace",
    "Namespace",
)
_OWNER_AND_NAME = ("target", "obj", "attribute", "name")  # These are the keywords of mock and pytest, in order.
_IMPORTERS = {"import_module", "__import__", "resolve_name", "run_module", "importorskip", "find_spec"}


class Access(NamedTuple):
    """`getattr(owner, "name")` and its kin."""

    owner: ast.expr
    name: ast.expr
    writes: bool
    must_exist: bool


def access(call: ast.AST | None) -> Access | None:
    if not isinstance(call, ast.Call) or len(call.args) + len(call.keywords) < 2:
        return None
    name = last_name(call.func)
    writes = name in WRITERS or dotted(call.func).endswith("patch.object")
    if not writes and name not in _READERS:
        return None
    named = (each.value for word in _OWNER_AND_NAME for each in call.keywords if each.arg == word)
    if len(given := [*call.args, *named]) < 2 or string(given[0]) is not None:
        return None
    if isinstance(call.func, ast.Name) or name == "__setattr__":
        return Access(given[0], given[1], writes, name in ("getattr", "delattr") and len(given) == 2)
    return Access(given[0], given[1], writes, not _is_lenient(call))


def around(scopes: Scopes, node: ast.AST) -> ast.AST | None:
    """Return the parent of a node. For an argument that is the call, though it be passed by keyword."""
    outer = scopes.parent(node)
    return scopes.parent(outer) if isinstance(outer, ast.keyword) else outer


def accessed_by(scopes: Scopes, text: ast.AST) -> Access | None:
    """The access whose attribute this string names."""
    found = access(around(scopes, text))
    return found if found and found.name is text else None


def fills_a_stand_in(scopes: Scopes, keyword: ast.keyword) -> bool:
    """Return whether a keyword gives an attribute to a mock or a namespace, or to a class that is named like one."""
    return last_name(getattr(scopes.parent(keyword), "func", None)).endswith(STAND_INS)


def patches_by_keyword(call: ast.AST | None) -> TypeGuard[ast.Call]:
    return isinstance(call, ast.Call) and dotted(call.func).endswith("patch.multiple")


def owner_of_keyword(scopes: Scopes, keyword: ast.keyword) -> ast.expr | None:
    """Return the object on which a keyword of `patch.multiple` or `configure_mock` sets an attribute."""
    if not isinstance(call := scopes.parent(keyword), ast.Call) or not isinstance(call.func, ast.Attribute):
        return None
    if patches_by_keyword(call):
        return next(iter(call.args), call)
    return call.func.value if call.func.attr == "configure_mock" else None


def owner_of_key(scopes: Scopes, text: ast.AST) -> ast.expr | None:
    """Return the object in whose `__dict__` a string is a key."""
    match scopes.parent(text):
        case (
            ast.Subscript(ast.Attribute(owner, "__dict__"))
            | ast.Compare(comparators=[ast.Attribute(owner, "__dict__")])
        ):
            return owner
        case ast.Call(ast.Attribute(ast.Attribute(owner, "__dict__")), [first, *_]) if first is text:
            return owner
    return None


def _first_argument_of(scopes: Scopes, text: ast.AST) -> ast.Call | None:
    call = scopes.parent(text)
    if isinstance(call, ast.keyword) and call.arg in ("target", "name"):
        call = scopes.parent(call)
        return call if isinstance(call, ast.Call) and not call.args else None
    return call if isinstance(call, ast.Call) and call.args and call.args[0] is text else None


def is_first_argument(scopes: Scopes, node: ast.AST, function: str) -> bool:
    call = _first_argument_of(scopes, node)
    return call is not None and last_name(call.func) == function


def is_patch_target(scopes: Scopes, text: ast.AST) -> bool:
    """`patch("a.b")` or `monkeypatch.setattr("a.b", ...)`."""
    call = _first_argument_of(scopes, text)
    is_dotted = all(part.isidentifier() for part in (string(text) or "").split("."))
    return call is not None and is_dotted and last_name(call.func) in PATCHERS


def is_imported(scopes: Scopes, text: ast.AST) -> bool:
    call = _first_argument_of(scopes, text)
    return call is not None and last_name(call.func) in _IMPORTERS


def ends_patch_target(scopes: Scopes, text: ast.AST) -> bool:
    """The `.name` in `patch(f"{MODULE}.name")`, or the template in `patch("{}.name".format(MODULE))`."""
    whole = scopes.parent(text)
    if isinstance(whole, ast.Attribute) and whole.attr == "format":
        whole = scopes.parent(whole)
    elif not isinstance(whole, ast.JoinedStr | ast.BinOp):
        return False
    call = _first_argument_of(scopes, whole) if whole else None
    return call is not None and last_name(call.func) in ("patch", "setattr", "delattr")


def must_resolve(scopes: Scopes, text: ast.AST) -> bool:
    """Whether the call around a dotted path raises if the path leads nowhere."""
    call = _first_argument_of(scopes, text)
    if call is None or _is_lenient(call) or last_name(call.func) in ("importorskip", "find_spec"):
        return False
    return is_patch_target(scopes, text) or is_imported(scopes, text)


def is_listed_in(scopes: Scopes, text: ast.AST, variable: str) -> bool:
    statement = next((outer for outer in scopes.ancestors(text) if isinstance(outer, ast.stmt)), None)
    targets = (
        [statement.target]
        if isinstance(statement, ast.AnnAssign | ast.AugAssign)
        else getattr(statement, "targets", [])
    )
    return any(last_name(target) == variable for target in targets)


def _is_lenient(call: ast.Call) -> bool:
    return any(keyword.arg in ("create", "raising") for keyword in call.keywords)
