"""The branches of a module's `__getattr__` that serve an old name with a warning, and do nothing else."""

from __future__ import annotations

import ast
from typing import NamedTuple, cast

from mrverify.model.imports import Statement
from mrverify.model.module import Module
from mrverify.model.syntax import dotted, is_prose, last_name, string


class Shim(NamedTuple):
    """One branch. `value` is what it returns, or, if `is_owner`, the module from which it takes the name asked for."""

    branch: ast.If
    names: tuple[str, ...]
    value: ast.Name | ast.Attribute
    is_owner: bool


def hook_of(module: Module) -> ast.FunctionDef | None:
    binders = module.binders.get("__getattr__", [])
    node = getattr(binders[0], "node", None) if len(binders) == 1 and not getattr(binders[0], "guarded", True) else None
    if not isinstance(node, ast.FunctionDef) or node.decorator_list or node.args.defaults or node.args.kwonlyargs:
        return None
    names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    return node if len(names) == 1 and len(module.scopes.inner[node].binders[names[0]]) == 1 else None


def shims(module: Module) -> list[Shim]:
    """Return the branches with which the hook begins, up to the first statement that is anything else."""
    found: list[Shim] = []
    hook = hook_of(module)
    for statement in _statements(hook) if hook else ():
        if not (hook and isinstance(statement, ast.If) and (shim := _shim(module, hook, statement))):
            break
        found.append(shim)
    return found


def shim_for(module: Module, name: str) -> Shim | None:
    """Return the first branch that serves a name."""
    if shim_for not in module.facts:
        module.facts[shim_for] = {each: shim for shim in reversed(shims(module)) for each in shim.names}
    return cast("dict[str, Shim]", module.facts[shim_for]).get(name)


def only_deprecates(module: Module) -> bool:
    """Return whether the hook does for any other name what Python would do without it."""
    hook, found = hook_of(module), shims(module)
    rest = _statements(hook)[len(found) :] if hook else []
    if len(rest) == 2 and isinstance(rest[0], ast.Assign) and _is_text(rest[0].value):
        rest = rest[1:]
    error = rest[0].exc if len(rest) == 1 and isinstance(rest[0], ast.Raise) else None
    is_plain = error is not None and all(map(_is_text, getattr(error, "args", ())))
    is_builtin = "AttributeError" not in module.binders
    return bool(found) and is_plain and is_builtin and dotted(getattr(error, "func", error)) == "AttributeError"


def _statements(hook: ast.FunctionDef) -> list[ast.stmt]:
    """Return the statements of the hook, with each `elif` and `else` as one more. Every shim returns."""
    found, pending = list[ast.stmt](), hook.body[::-1]
    while pending:
        if not is_prose(node := pending.pop()) and not _imports_warnings(node):
            found.append(node)
            pending += node.orelse[::-1] if isinstance(node, ast.If) else []
    return found


def _imports_warnings(node: ast.stmt) -> bool:
    modules = [getattr(node, "module", None) or each.name for each in node.names] if isinstance(node, Statement) else []
    return set(modules) == {"warnings"}


def _shim(module: Module, hook: ast.FunctionDef, branch: ast.If) -> Shim | None:
    asked = [*hook.args.posonlyargs, *hook.args.args][0].arg
    *before, last = (each for each in branch.body if not _imports_warnings(each) or each is branch.body[-1])
    value = last.value if isinstance(last, ast.Return) else None
    is_owner = isinstance(value, ast.Call) and dotted(value.func) == "getattr" and "getattr" not in module.binders
    if isinstance(value, ast.Call) and is_owner and [*map(dotted, value.args[1:])] == [asked] and not value.keywords:
        value = value.args[0]
    imports = [each for each in before if isinstance(each, Statement)]
    used = dotted(value).partition(".")[0]
    warnings = [each for each in before if each not in imports]
    if not isinstance(value, ast.Name | ast.Attribute) or not used or not (names := _asked_for(branch.test, asked)):
        return None
    if any((alias.asname or alias.name).partition(".")[0] != used for each in imports for alias in each.names):
        return None
    owner, name = module.scopes.variable(value, used)
    if owner.kind != "module" and not any(alias in owner.binders[name] for each in imports for alias in each.names):
        return None
    is_usual = len(warnings) == 1 and _warns(module, warnings[0])
    return Shim(branch, names, value, is_owner) if is_usual else None


def _asked_for(test: ast.expr, asked: str) -> tuple[str, ...]:
    if not isinstance(test, ast.Compare) or len(test.ops) > 1 or dotted(test.left) != asked:
        return ()
    other = test.comparators[0]
    items = [other] if isinstance(test.ops[0], ast.Eq) else getattr(other, "elts", []) * isinstance(test.ops[0], ast.In)
    names = tuple(string(each) or "" for each in items)
    return names if all(names) else ()


def _warns(module: Module, statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or dotted(call.func) not in ("warnings.warn", "warn") or not call.args:
        return False
    owner, name = module.scopes.variable(call, dotted(call.func).partition(".")[0])
    records = [module.imports.get(binder) for binder in owner.binders.get(name, ())]
    given = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    return (
        bool(records)
        and all(record and record.module == "warnings" and record.timing != "typing" for record in records)
        and _is_text(call.args[0])
        and all(isinstance(each, ast.Constant) or last_name(each).endswith("Warning") for each in given)
        and {keyword.arg for keyword in call.keywords} <= {"category", "stacklevel"}
    )


def _is_text(node: ast.expr) -> bool:
    """Return whether an expression only puts strings and variables together."""
    plain = (ast.Constant, ast.JoinedStr, ast.FormattedValue, ast.Name, ast.Load)
    return all(isinstance(each, plain) for each in ast.walk(node))
