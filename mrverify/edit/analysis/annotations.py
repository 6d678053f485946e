"""Annotations that a library evaluates when the program runs, even if they are quoted or postponed."""

from __future__ import annotations

import re

import libcst as cst

from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.syntax.nodes import dotted_name, last_name
from mrverify.edit.syntax.offsets import any_word, line_number, word_set
from mrverify.edit.syntax.scopes import Use
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace

_DECORATORS = word_set(
    "register validate_call validate_arguments computed_field beartype typechecked inject serde "
    "get post put patch delete websocket api_route callback tool"
)
_BASES = word_set("BaseModel BaseSettings RootModel SQLModel Struct DeclarativeBase MappedAsDataclass")
_READERS = word_set("get_type_hints get_annotations resolve_types TypeAdapter Depends from_dict structure")
_LIBRARIES = ("pydantic", "typer", "strawberry")  # Any of their decorators may read annotations.


def evaluator(resolver: ValueResolver, source: SourceFile, use: Use) -> str:
    """Return the name of what is known to evaluate the annotation that holds this name, or nothing."""
    if not use.within:
        return ""
    outer = source.ancestors(use.within)
    if use.within not in source.parents:  # It is the inside of a string.
        outer = source.ancestors(next((text for text, code in source.quoted.items() if code is use.within), use.within))
    around = list(outer)
    holder = next((node for node in around if isinstance(node, cst.FunctionDef | cst.ClassDef)), None)
    if holder is None or (isinstance(holder, cst.FunctionDef) and use.scope.node is holder):
        return ""
    if any(last_name(node) == "Mapped" for node in around if isinstance(node, cst.Subscript)):
        return "Mapped"
    libraries = {site.imported.module.partition(".")[0]: site for site in source.sites}
    for decorator in (each.decorator for each in holder.decorators):
        dotted = dotted_name(decorator.func if isinstance(decorator, cst.Call) else decorator)
        sites = [each.site for each in source.module.bindings.get(dotted.partition(".")[0], ()) if each.site]
        is_theirs = any(site.imported.module.startswith(_LIBRARIES) for site in sites)
        is_command = last_name(decorator) == "command" and "typer" in libraries
        is_mock = "mock" in dotted or dotted == "patch"
        if is_theirs or is_command or (last_name(decorator) in _DECORATORS and not is_mock):
            return f"@{dotted}"
    for cls in source.classes:
        if cls.node is holder:
            if bases := _BASES.intersection(name for each in resolver.lineage(cls) for name, _ in resolver.bases(each)):
                return min(bases)
    names = [node.name.value for node in around if isinstance(node, cst.FunctionDef | cst.ClassDef)]
    workspace, pattern = resolver.workspace, any_word([*_READERS, "eval_str"])
    for other in [source, *workspace.sources(workspace.grep(names[-1:], pattern, everywhere=True))]:
        for call in other.calls:
            is_reader = last_name(call) in _READERS or any(last_name(arg.keyword) == "eval_str" for arg in call.args)
            if is_reader and any(last_name(arg.value) == names[0] for arg in call.args):
                return last_name(call)
    return ""


def raw_reader(workspace: Workspace, name: str) -> str:
    """Return a place that reads the annotations of a definition as they are, without evaluating them."""
    word = any_word([name])
    pattern = rf"{word}\.__annotations__|\b(?:signature|fields|get_annotations)\([\w.]*{word}\)"
    for path in workspace.grep([name], pattern, everywhere=True):
        if found := re.search(pattern, text := workspace.read(path)):
            return f"{path}:{line_number(text, found.start())}"
    return ""


def is_only_for_typing(resolver: ValueResolver, source: SourceFile, uses: list[Use]) -> bool:
    """Return whether none of these reads needs its name when the program runs."""
    return all(use.typing for use in uses) and not any(evaluator(resolver, source, use) for use in uses)
