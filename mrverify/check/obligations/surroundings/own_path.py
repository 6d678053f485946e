"""Whether code that moved still gets what it got from `__file__`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from mrverify.check.compare.file_moves import folders_of
from mrverify.check.obligations.context import Context
from mrverify.model.bindings import Reference
from mrverify.model.module import Module
from mrverify.model.syntax import dotted, last_name, position, string

_KEEPS_PATH = {"Path", "resolve", "absolute", "abspath", "realpath", "normpath", "str"}
_KEEPS_PATH |= {"parents", "joinpath", "__file__"}


class _Place(NamedTuple):
    node: ast.AST  # This is the largest expression around `__file__` whose value is known,
    path: str | None  # and this is that value, unless it lies outside the repository.


def gives_the_same(context: Context, old: Reference, new: Reference, is_whole: bool = False) -> bool:
    """Return whether the path that is made from a `__file__` is the same one as before, or is one that moved along.

    The references are to `__file__` itself, or to the module whose attribute it is.
    """
    before, after = _follow(old.module, old.node, _file(old)), _follow(new.module, new.node, _file(new))
    if (before.path, after.path) == (_file(old), _file(new)):
        user = new.module.scopes.parent(after.node)
        is_name = last_name(getattr(user, "func", user)) in ("basename", "name", "stem")
        is_same_name = is_name and basename(_file(old)) == basename(_file(new))
        return is_same_name or _is_run(context, new, after.node, is_whole)
    return _corresponds(context, new.module, after.node, before.path, after.path)


def folders_on_the_path(module: Module) -> Iterator[tuple[ast.Call, str | None]]:
    """Yield the calls that put a folder on `sys.path`, where that is worked out from `__file__`."""
    places = [_follow(module, name, module.path) for name in module.scopes.names("__file__")]
    for node, path in list(places):
        outer = module.scopes.parent(node)
        uses = module.scopes.names(last_name(outer.targets[0])) if isinstance(outer, ast.Assign) else ()
        places += [_follow(module, use, path) for use in uses if path is not None and isinstance(use.ctx, ast.Load)]
    for node, path in places:
        call = module.scopes.parent(node)
        if isinstance(call, ast.Call) and dotted(call.func) in ("sys.path.insert", "sys.path.append"):
            yield call, path


def _corresponds(context: Context, module: Module, node: ast.AST, old: str | None, new: str | None) -> bool:
    """Return whether an expression that gave one path serves as well now that it gives another."""
    if old is None or new is None:
        return False
    if old in context.file_moves.moved:
        return new == context.file_moves.moved[old]
    if old == new:  # A folder that is named here must not have left.
        return old not in context.gone_paths
    statement = next(each for each in module.scopes.ancestors(node) if isinstance(each, ast.stmt))
    if any(map(_climbs, set(ast.walk(statement)) - set(ast.walk(node)))):
        return False
    # A folder that moved along is safe to go down from. Its name and what lies above it may differ.
    folders, user = context.file_moves.folders, module.scopes.parent(node)
    if any(folders[each] + old[len(each) :] == new for each in folders_of(old) if each in folders):
        return True
    if isinstance(user, ast.Assign) and (uses := _uses(context, module, user)) is not None:
        ends = ((_follow(module, use, old), _follow(module, use, new)) for use in uses)
        if all(_corresponds(context, module, two.node, one.path, two.path) for one, two in ends):
            return True
    is_only_renamed = dirname(old) == dirname(new) and _is_kept_unnamed(module, user)
    return folders.get(old) == new and (_descends(user) or is_only_renamed)


def _uses(context: Context, module: Module, assignment: ast.Assign) -> list[ast.Name] | None:
    """Return the later reads of a variable that is assigned once, unless another module may read it too."""
    if not isinstance(target := assignment.targets[0], ast.Name) or assignment.targets[1:]:
        return None
    variable = scope, name = module.scopes.variable(target, target.id)
    if scope.kind == "class" or len(scope.binders[name]) > 1:
        return None
    if scope.kind == "module" and any(each is not module for each in context.search.importers(module.path, [name])):
        return None
    uses = [
        each
        for each in module.scopes.names(name)
        if each is not target and module.scopes.variable(each, name) == variable
    ]
    return uses if uses and all(position(each) > position(assignment.value) for each in uses) else None


def _is_kept_unnamed(module: Module, user: ast.AST | None) -> bool:
    """Return whether a path goes into a variable whose last part the module never asks for."""
    if not isinstance(user, ast.Assign):
        return False
    outers = map(module.scopes.parent, module.scopes.names(last_name(user.targets[0])))
    return not any(last_name(getattr(each, "func", each)) in ("name", "stem", "parts", "basename") for each in outers)


def _climbs(node: ast.AST) -> bool:
    return ".." in (string(node) or "") or last_name(node) == "pardir"


def _descends(user: ast.AST | None) -> bool:
    return isinstance(user, ast.BinOp) or last_name(getattr(user, "func", user)) in ("join", "joinpath", "with_name")


def _file(use: Reference) -> str:
    return use.binding.path if use.binding.kind == "module" else use.path


def _follow(module: Module, node: ast.AST, path: str) -> _Place:
    for outer in module.scopes.ancestors(node):
        if (step := _step(outer, node)) is None:
            break
        node, path = outer, normpath(join(path, step))
        if path.partition("/")[0] in ("..", ""):
            return _Place(node, None)
    return _Place(node, "" if path == "." else path)


def _step(outer: ast.AST, inner: ast.AST) -> str | None:
    """Return the relative path by which an expression goes on from the path inside it, if that is written out."""
    if isinstance(outer, ast.Subscript) and last_name(inner) == "parents":
        index = getattr(outer.slice, "value", None)
        return "../" * (index + 1) if isinstance(index, int) and index < 100 else None
    if isinstance(outer, ast.BinOp):
        return string(outer.right) if isinstance(outer.op, ast.Div) and outer.left is inner else None
    if isinstance(outer, ast.Attribute):
        return ".." if outer.attr in ("parent", "with_name") else "." if outer.attr in _KEEPS_PATH else None
    if not isinstance(outer, ast.Call) or inner not in (outer.func, *outer.args[:1]):
        return None
    name = last_name(outer.func)
    parts = [".." if last_name(each) == "pardir" else string(each) for each in outer.args if each is not inner]
    is_known = name in (*_KEEPS_PATH, "with_name", "dirname") or dotted(outer.func).endswith(("path.join", "osp.join"))
    if not is_known or None in parts:
        return None
    return ".." if name == "dirname" else join(".", *filter(None, parts))


def _is_run(context: Context, use: Reference, node: ast.AST, is_whole: bool) -> bool:
    """Return whether the file is only handed to pytest, or, if it moved whole, to another Python."""
    for outer in use.module.scopes.ancestors(node):
        if isinstance(outer, ast.Call):
            callee = context.target.resolver.binding(use.module, outer.func)
            return callee is not None and callee.kind == "external" and callee.name == "pytest.main"
        if isinstance(outer, ast.List | ast.Tuple) and is_whole and "sys.executable" in map(dotted, outer.elts[:1]):
            return True
        if not isinstance(outer, ast.List | ast.Tuple | ast.BinOp | ast.JoinedStr | ast.FormattedValue | ast.keyword):
            return False
    return False
