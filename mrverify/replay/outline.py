"""What can be told of a Python script without running it."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import dataclass
from typing import cast

from mrverify.model.syntax import parse
from mrverify.replay.child import PIN_NAMES
from mrverify.replay.legacy import SGLANG_MODULE, VERIFY
from mrverify.replay.request import Pins, Script, ScriptError
from mrverify.text import decode


@dataclass(frozen=True)
class Outline:
    pins: Pins | None  # None when the script computes them
    calls_verify: bool = False
    defines_transform: bool = False


def clean_source(script: Script) -> bytes:
    """The source as its interpreter needs it, whichever way an editor saved it."""
    # Bytes that are not UTF-8 come through unchanged, so a coding line stays true.
    source = decode(script.source, "surrogateescape").encode(errors="surrogateescape")
    return source.replace(b"\r\n", b"\n") if source.count(b"\r\n") == source.count(b"\n") else source


def outline(script: Script) -> Outline:
    if script.language != "python" or script.function:
        return Outline(Pins())
    tree = _parse(script)
    nodes = list(ast.walk(tree))
    bindings = Counter(filter(None, map(_bound_name, nodes)))
    constants = {name: value for name, value in _string_constants(tree).items() if bindings[name] == 1}
    spellings = {VERIFY, *(node.asname for node in nodes if isinstance(node, ast.alias) and node.name == VERIFY)}
    calls = [node for node in nodes if isinstance(node, ast.Call) and _called_name(node) in spellings]
    keywords = ("base_commit", "target_commit")
    if not calls and any(_imported_module(node) == SGLANG_MODULE for node in nodes):
        calls, keywords = (
            [node for node in nodes if isinstance(node, ast.Call) and _called_name(node) == "Repro"],
            ("base", "target"),
        )
    if calls:
        values = [_argument(calls[0], *place, constants) for place in enumerate(keywords)]
        known = len(calls) == 1 and None not in values
    else:
        names = [next((name for name in side if bindings[name]), "") for side in PIN_NAMES]
        values = [constants.get(name) for name in names]
        known = all(name in constants for name in names if name) and not bindings["*"]
    defined = any(isinstance(node, ast.FunctionDef) and node.name == "transform" for node in tree.body)
    return Outline(Pins(*values) if known else None, bool(calls), defined)


def _parse(script: Script) -> ast.Module:
    try:
        return cast(ast.Module, parse(clean_source(script)))
    except SyntaxError as error:
        line = f"\n    {error.text.strip()[:200]}" if error.text else ""
        raise ScriptError(f"{script.name}:{error.lineno or 1}: SyntaxError: {error.msg}{line}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ScriptError(f"{script.name} cannot be read as Python ({error or 'nested too deeply'})") from None


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name
    return node.arg if isinstance(node, ast.arg) else None


def _imported_module(node: ast.AST) -> str | None:
    return node.module if isinstance(node, ast.ImportFrom) else node.name if isinstance(node, ast.alias) else None


def _string_constants(tree: ast.Module) -> dict[str, str]:
    constants = {}
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(name)], value=ast.Constant(str(value))):
                constants[name] = value
            case ast.AnnAssign(target=ast.Name(name), value=ast.Constant(str(value))):
                constants[name] = value
    return constants


def _called_name(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def _argument(call: ast.Call, position: int, keyword: str, constants: dict[str, str]) -> str | None:
    given = [*call.args[position : position + 1], *(item.value for item in call.keywords if item.arg == keyword)]
    match given:
        case [ast.Constant(str(value))]:
            return value
        case [ast.Name(name)]:
            return constants.get(name)
    return None
