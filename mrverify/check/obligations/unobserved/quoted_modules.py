"""Code reaches a module through a string that holds its dotted name, where no import shows the link."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from mrverify.check import steps
from mrverify.check.compare.copies import is_copyable
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.module_values import ModuleValues
from mrverify.check.obligations.spellings import spellings
from mrverify.check.obligations.values import Values
from mrverify.model.bindings import Binding
from mrverify.model.callees import arguments_of
from mrverify.model.module import Module
from mrverify.model.syntax import dotted, last_name, position, string

_QUOTED_ARGUMENT = re.compile(r""""([^"\s]+)(?="\s*[)\],])""")
_FORGETS = r"(?:sys\.modules\.pop\(|del sys\.modules\[|delitem\(\s*sys\.modules,)\s*"
_TAKES_NAMES = re.compile(
    r"(.*\.)?(patch(\.\w+)?|(get|set|has|del)attr|(set|del)item|import_module|__import__|importorskip|spy"
    r"|modules(\.\w+)?|getLogger|(set|at)_level|assertLogs|skipif|xfail|namedtuple|r?glob)"
)
_NEED_NAMES: tuple[type[steps.Step], ...] = (
    *(steps.MoveFile, steps.MoveUnit, steps.PullUp, steps.PushDown, steps.Reimport, steps.Forward, steps.Convert),
    *(steps.RenameDefinition, steps.RenameAttribute, steps.RenameVariable, steps.ChangeSignature),
)


def quoted_uses(context: Context) -> Iterator[Finding]:
    yield from _fetched_by_name(context)
    yield from _imported_anew(context)
    yield from _put_in_variables(context)


def _fetched_by_name(context: Context) -> Iterator[Finding]:
    """A file that gets a module by its dotted name has no import, and may still use a name that the module lost."""
    fetched = cache(lambda user: _quoted_arguments(context.search.text(user)))
    for path, names in ((path, names) for path, names in context.lost_names.items() if names):
        now = context.file_moves.in_target(path)
        spelled = context.target.layout.name(now) if now else context.base.layout.name(path)
        for user in context.search.python_naming(now or path):
            if spelled in fetched(user):
                yield from lost_attributes(context, context.target.program.module(user), path, names)


def _quoted_arguments(text: str) -> set[str]:
    """Return each word between two quotes that a comma or a closing bracket follows."""
    return set(_QUOTED_ARGUMENT.findall(text.replace("'", '"')))


def lost_attributes(context: Context, module: Module, path: str, names: set[str]) -> Iterator[Finding]:
    values, before = ModuleValues(context.target, module), context.base.program
    had = (name for name in sorted(names) if not before.attribute(Binding("module", path), name).binding.is_broken)
    for node in (each for name in had for each in module.scopes.attributes(name)):
        if isinstance(node.ctx, ast.Load) and values.holds_unseen(node.value, context.file_moves.in_target(path)):
            message = f"this takes {node.attr} from {context.base.layout.name(path)}, where it is not as it was"
            yield Finding("suspect", At(module.path, node.lineno), message, "take it from where it is defined")


def _imported_anew(context: Context) -> Iterator[Finding]:
    """Code that reloads a module, or takes it out of `sys.modules`, gets it made anew, but not what has left it."""
    left = (pair.base for pair in context.moved if pair.changes_file and pair.base.kind in ("variable", "statement"))
    for path, unit in {each.path: each for each in left if not is_copyable(each)}.items():
        for user in context.search.python_naming(path) if context.file_moves.namesake(path) else ():
            for at in islice(_forgets(context, user, context.base.layout.name(path)), 1):
                message = f"this has {path} imported anew, which no longer runs {unit}"
                yield Finding("suspect", at, message, "take the new module out too")
            for call in _reloads(context, user, path):
                message = f"this reloads {path}, which no longer runs {unit}"
                yield Finding("suspect", At(user, call.lineno), message, "reload the new module too")


def _forgets(context: Context, user: str, name: str) -> Iterator[At]:
    """Yield the places that take a module out of `sys.modules`. One in a string may be run, so it counts."""
    if b"sys.modules" in context.target.snapshot.read(user) and re.search(_FORGETS, text := context.search.text(user)):
        if match := re.search(rf"""{_FORGETS}["']{re.escape(name)}["']""", text):
            yield At.of(user, match)
        values = Values(context.target, module := context.target.program.module(user))
        for node in sorted(module.scopes.attributes("modules"), key=position):
            if (key := _key_taken_out(module, node)) and name in spellings(values, key):
                yield At(user, node.lineno)


def _key_taken_out(module: Module, table: ast.expr) -> ast.expr | None:
    match list(islice(module.scopes.ancestors(table), 2)):
        case [ast.Attribute(attr="pop"), ast.Call(args=[key, *_])] | [ast.Subscript(_, key, ast.Del()), _]:
            return key
        case [ast.Call(function, [_, key, *_]), _] if last_name(function) == "delitem":
            return key
    return None


def _reloads(context: Context, user: str, path: str) -> Iterator[ast.Call]:
    """Yield the calls that reload a module, less the plain `reload(module)`, which its reference shows."""
    if b"reload" in context.target.snapshot.read(user):
        module, now = context.target.program.module(user), context.file_moves.in_target(path)
        values = ModuleValues(context.target, module)
        aliases = (each.name for each in module.imports.values() if each.attribute == "reload")
        for call in module.scopes.nodes(ast.Call, "reload", *aliases):
            if getattr(context.target.resolver.binding(module, call.func), "name", "") == "importlib.reload":
                is_plain = last_name(call.func) == "reload" and call.args
                if any((values.holds_unseen if is_plain else values.holds)(each, now) for each in arguments_of(call)):
                    yield call


def _put_in_variables(context: Context) -> Iterator[Finding]:
    """The rules read a name only where it is written in the call that takes it, and the rest of a change needs them."""
    for pair, old, new in context.change.links["string"] if _changes_more_than_values(context) else ():
        holders = _holder(pair.base.module, old.node), _holder(pair.target.module, new.node)
        for user, kept in (holders, holders[::-1]):
            taker = dotted(user.value if isinstance(user, ast.Subscript) else getattr(user, "func", None))
            if isinstance(kept, ast.Assign | ast.AnnAssign) and _TAKES_NAMES.fullmatch(taker):
                message = f"on one side {taker} takes {new.text!r} from a variable, where it cannot be followed"
                yield Finding("suspect", At(pair.target.path, new.line), message, "do that in a commit of its own")


def _changes_more_than_values(context: Context) -> bool:
    """Return whether a change does more than put values in variables, and strings in constants."""
    values = (getattr(unit.node, "value", None) for unit in context.change.helpers)
    return bool(context.steps_of(*_NEED_NAMES)) or any(string(each) is None for each in values)


def _holder(module: Module, text: ast.AST) -> ast.AST | None:
    """Return the node that takes a string, or the longer one of which that is a piece."""
    outers = module.scopes.ancestors(text) if text in module.scopes.places else ()
    return next((each for each in outers if not isinstance(each, ast.JoinedStr | ast.BinOp | ast.keyword)), None)
