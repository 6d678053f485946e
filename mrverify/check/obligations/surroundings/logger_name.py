"""Moved code logs under another name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.compare.copies import is_logger
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.model.bindings import Binding
from mrverify.model.summary import Use

_CONFIGURES = {"setLevel", "addHandler", "addFilter", "propagate", "disabled", "handlers", "level"}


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
            if not is_whole and (
                _is_configured(context.base, old.binding) or _is_configured(context.target, new.binding)
            ):
                yield Finding(
                    "suspect", loggers[0], f"{message}, and the two are set up differently", "import the old logger"
                )
            elif at := _named_elsewhere(context, paths[0], names) if context.file_moves.namesake(paths[0]) else None:
                yield Finding("suspect", at, f"{message}, and this names the old logger", "name the new one too")
            else:
                message = f"code that logged as {names[0]} now logs under the name of its new module"
                yield Finding("note", loggers[0], message, "update any logging configuration that names it")


def _is_configured(side: Side, logger: Binding) -> bool:
    modules = (side.program.module(logger.path), *side.index.importers(logger.path, _CONFIGURES, Use.ATTRIBUTE))
    return any(
        node.attr in _CONFIGURES and side.resolver.binding(module, node.value) == logger
        for module in modules
        for node in module.scopes.nodes(ast.Attribute, *_CONFIGURES)
    )


def _named_elsewhere(context: Context, old_path: str, names: tuple[str, str]) -> At | None:
    """A logger's settings also reach those whose names continue its own."""
    if names[1].startswith(f"{names[0]}."):
        return None
    pattern = re.compile(rf"""(?:getLogger\(|assertLogs\(|logger\s*=\s*)["']{re.escape(names[0])}["']""")
    key = re.compile(rf"""(?m)(?:["'{{]|^\s+){re.escape(names[0])}["']?\s*:|qualname\s*=\s*{re.escape(names[0])}\s*$""")
    for path in context.search.files(context.search.module_needle(old_path)):
        text = context.search.text(path)
        if match := pattern.search(text) or ("loggers" in text and key.search(text)):
            return At(path, text.count("\n", 0, match.start()) + 1)
    return None
