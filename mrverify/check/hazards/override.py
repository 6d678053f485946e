"""A rename makes or loses an override."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Iterator
from posixpath import dirname

from mrverify.check.hazards.context import Context
from mrverify.check.hazards.rule import At, Finding
from mrverify.model.bindings import Binding
from mrverify.model.classes import Callee, Class
from mrverify.model.loading import ACTIVE_MODULES
from mrverify.model.syntax import (
    last_name,
    line_of,
)

# What libraries call on objects that they are handed.
_PROTOCOLS = {"read", "readline", "readinto", "write", "flush", "close", "seek", "tell", "fileno", "isatty", "keys"}
_PROTOCOLS |= {"items", "get", "send", "throw", "aclose", "filter", "format", "shape", "dtype", "name", "encoding"}


def find(context: Context) -> Iterator[Finding]:
    renamed_nodes = {
        new.node for _, old, new in context.changed_links if old.binding.short_name != new.binding.short_name
    }
    renamed_nodes |= {new.about for _, old, new in context.change.links["attribute"] if old.text != new.text}
    classes = context.target.classes
    for lost in (each for each in context.lost_members if each.new_name):
        here = At(
            lost.new_class.module.path,
            line_of(classes.own_attributes(lost.new_class).get(lost.new_name, [lost.new_class.node])[0]),
        )
        family = context.relatives(lost.new_class, lost.name, lost.new_name)
        for other in (each for each in family if each != lost.new_class):
            own = classes.own_attributes(other)
            if lost.name in own and lost.new_name not in own:
                message = f"{lost} {lost.fate}, so it and {other.node.name}.{lost.name} no longer override each other"
                yield Finding(
                    "suspect",
                    At(other.module.path, line_of(own[lost.name][0])),
                    message,
                    f"rename it to {lost.new_name} too",
                )
            elif any(node not in renamed_nodes for node in own.get(lost.new_name, ())):
                message = f"{lost} {lost.fate}, which {other.node.name} of {other.module.path} already has"
                yield Finding("suspect", here, message, "choose another name")
        for base in dict.fromkeys(base for each in family for base in classes.foreign_bases(each)):
            if _may_have(base, lost.name) or _may_have(base, lost.new_name):
                message = f"{lost} {lost.fate}, and the base class {base.name} may use either name"
                yield Finding("suspect", here, message, "check its documentation for both")
                break
        if _PROTOCOLS & {lost.name, lost.new_name} and (at := _handed_on(context, lost.new_class)):
            yield Finding(
                "suspect",
                at,
                f"{lost} {lost.fate}, and what receives this object may call either name",
                "keep the old name too",
            )


def _may_have(base: Binding, name: str) -> bool:
    """The standard library can be asked. Nothing of the repository, and no other library, is ever imported."""
    parts = base.name.split(".")
    if (
        base.kind != "external"
        or parts[0] not in sys.stdlib_module_names
        or {"__main__", "idlelib", "test", *ACTIVE_MODULES} & set(parts)
    ):
        return True
    spec = importlib.util.find_spec(parts[0])
    if spec is None or not (
        spec.origin in ("built-in", "frozen") or str(spec.origin).startswith(dirname(ast.__file__) + os.sep)
    ):
        return True
    try:
        found = pkgutil.resolve_name(base.name)
        sources = [inspect.getsource(each) for each in getattr(found, "__mro__", ()) if _has_source(each)]
    except (ImportError, AttributeError, ValueError, OSError):
        return True
    return hasattr(found, name) or any(re.search(rf"\b(?:self|cls)\.{re.escape(name)}\b", text) for text in sources)


def _has_source(kind: type) -> bool:
    return any(inspect.isfunction(value) for value in vars(kind).values())


def _handed_on(context: Context, holder: Class) -> At | None:
    for module in context.search.modules(holder.node.name):
        for call in module.scopes.nodes(ast.Call):
            handed = (*call.args, *(keyword.value for keyword in call.keywords))
            if any(context.target.classes.receiver(module, each) == holder for each in handed):
                if not isinstance(context.target.classes.callee(module, call.func), Callee) and last_name(
                    call.func
                ) not in ("isinstance", "getattr", "super"):
                    return At(module.path, call.lineno)
    return None
