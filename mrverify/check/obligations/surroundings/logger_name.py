"""Moved code logs under another name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.compare.copies import is_logger
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.bindings import Binding, definition
from mrverify.model.classes import Callee
from mrverify.model.escapes import mentions_any
from mrverify.model.module import Module
from mrverify.model.syntax import last_name

_CONFIGURES = {"setLevel", "addHandler", "addFilter", "propagate", "disabled", "handlers", "level"}
_WATCHES = ("assertLogs", "assertNoLogs", "object", "setattr", "spy")
_BEFORE_NAME = r"(?:\s|#.*\n)*(?:name\s*=\s*)?"  # This may stand between the bracket of a call and a logger's name.
_SETS_UP_ITS_OWN = (
    rf"getLogger\({_BEFORE_NAME}__(?:name|package)__,?\s*\)\s*"
    r"\.(?:setLevel|addFilter|propagate|addHandler\((?![\s\w.]*NullHandler))"
)
_GETS_ANY_LOGGER = re.compile(rf"getLogger\({_BEFORE_NAME}(?!__)[\w.]+,?\s*\)")


def find(context: Context) -> Iterator[Finding]:
    seen = set()
    for _, old, new in context.references.changed:
        loggers = [unit for unit in context.target.program.units(new.binding)[:1] if is_logger(unit)]
        paths = old.binding.path, new.binding.path
        if not loggers or paths in seen:
            continue
        names = context.base.layout.name(paths[0]), context.target.layout.name(paths[1])
        if names[0] != names[1]:
            seen.add(paths)
            is_whole = (
                context.file_moves.moved.get(paths[0]) == paths[1] and len(context.file_moves.successors[paths[0]]) == 1
            )
            message = f"code that logged as {names[0]} now logs as {names[1]}"
            own = () if is_whole else ((context.base, old.binding), (context.target, new.binding))
            if any(_is_configured(context, *each) for each in own) or _has_other_parents(context, names):
                yield Finding(
                    "suspect", loggers[0], f"{message}, and the two are set up differently", "import the old logger"
                )
            elif at := _named_elsewhere(context, paths[0], names):
                yield Finding("suspect", at, f"{message}, and this names the old logger", "name the new one too")
            elif at := _joined_a_named_one(context, names):
                yield Finding("suspect", at, f"{message}, and this names the new logger", "check that it is meant")
            else:
                message = f"code that logged as {names[0]} now logs under the name of its new module"
                yield Finding("note", loggers[0], message, "update any logging configuration that names it")


def _lineage(name: str) -> list[str]:
    """Return a logger's name and those of its ancestors, whose settings reach it too."""
    return [name.rsplit(".", count)[0] for count in range(name.count(".") + 1)]


def _has_other_parents(context: Context, names: tuple[str, str]) -> bool:
    """Return whether a logger left or joined a package that stayed, and that sets up its own logger."""
    olds = {*_lineage(names[0])[1:], *_followed(context, names[0].rpartition(".")[0])}
    parents = olds ^ set(_lineage(names[1])[1:])
    for name in sorted(parents - set(names)):
        path = context.target.layout.find(name) or ""
        if context.target.program.is_python(path) and (context.base.layout.find(name) or name in olds):
            package = context.target.program.module(path)
            own = (definition(unit) for unit in package.units if is_logger(unit))
            if package.source.matches(_SETS_UP_ITS_OWN) or any(_is_configured(context, context.target, x) for x in own):
                return True
    return False


@once
def _is_configured(context: Context, side: Side, logger: Binding) -> bool:
    home = side.program.module(logger.path)
    if home.source.matches(_SETS_UP_ITS_OWN):
        return True
    name = re.escape(logger.name)
    takes = re.compile(rf"\.{name}\b(?<!self\.{name})|import (?:[^\n(]*|\([^)]*)\b{name}\b")
    paths = side.index.python_naming(logger.path)
    for module in (home, *(side.program.module(path) for path in paths if takes.search(side.index.text(path)))):
        aliases = {logger.name, *(each.name for each in module.imports.values() if each.attribute == logger.name)}
        uses = [
            *module.scopes.attributes(logger.name),
            *(node for each in aliases for node in module.scopes.names(each)),
        ]
        if any(_sets_up(side, module, node) and side.resolver.binding(module, node) == logger for node in uses):
            return True
    return False


def _sets_up(side: Side, module: Module, logger: ast.AST) -> bool:
    """Return whether a use of a logger changes its settings, watches it, or hands it to code that may."""
    outer = module.scopes.parent(logger)
    call = module.scopes.parent(outer) if isinstance(outer, ast.keyword) else outer
    if not isinstance(call, ast.Call):
        return isinstance(outer, ast.Attribute) and outer.attr in _CONFIGURES
    callee = side.classes.callee(module, call.func)
    return last_name(call.func) in _WATCHES or (isinstance(callee, Callee) and mentions_any(callee, *_CONFIGURES))


def _named_elsewhere(context: Context, old_path: str, names: tuple[str, str]) -> At | None:
    """Return a place that names a logger whose settings reached the old one, and do not reach the new one."""
    lost = [each for each in _lineage(names[0]) if each not in _lineage(names[1])]
    if "." in names[0] and not context.file_moves.namesake(old_path):
        lost = [each for each in lost if each != names[0]]  # `stale-string` reports the name of a module that is gone.
    lost += (each for each in _followed(context, names[0]) if each not in _lineage(names[1]))
    return next(filter(None, (_naming(context, each) for each in lost)), None)


def _followed(context: Context, name: str) -> Iterator[str]:
    """Yield the new names of a logger and of its ancestors, where their modules were renamed."""
    moves = context.file_moves
    for path in filter(None, map(context.base.layout.find, _lineage(name))):
        heirs = () if moves.namesake(path) else {moves.in_target(path), *moves.successors.get(path, ())}
        yield from sorted(context.target.layout.name(each) for each in {*heirs} - {""} - context.base.layout.files)


def _joined_a_named_one(context: Context, names: tuple[str, str]) -> At | None:
    """Return a place that names a logger which the base had too, and whose settings now reach the moved code."""
    joined = (each for each in _lineage(names[1]) if each not in _lineage(names[0]) and context.base.layout.find(each))
    return next(filter(None, (_naming(context, each) for each in joined)), None)


@once
def _naming(context: Context, logger: str) -> At | None:
    name, path = re.escape(logger), context.base.layout.find(logger) or ""
    takers = r"getLogger\(|assert(?:No)?Logs\(|logger\s*=|(?:set|at)_level\([^()]*,"
    spelled = re.compile(rf"""(?:{takers}){_BEFORE_NAME}["']{name}["']""")
    compared = re.compile(rf"""\.name\s*==\s*["']{name}["']""")
    key = re.compile(rf"""(?m)(?:["'{{]|^\s+){name}["']?\s*:|qualname\s*=\s*{name}\s*$""")
    listed = re.compile(rf"""["']{name}["'](?:\s*[,)\]]|(?<== .{name}.))""")
    needle = context.search.module_needle(path) if path.endswith(".py") and "." in logger else logger.rpartition(".")[2]
    for file in context.search.files(needle):
        if logger in (text := context.search.text(file)):
            is_quoted = f"'{logger}" in text or f'"{logger}' in text
            is_computed = is_quoted and "." in logger and (_GETS_ANY_LOGGER.search(text) or "record_tuples" in text)
            if (
                match := (is_quoted and spelled.search(text))
                or ("loggers" in text and key.search(text))
                or ("caplog" in text and compared.search(text))
                or (is_computed and listed.search(text))
            ):
                return At.of(file, match)
    return None
