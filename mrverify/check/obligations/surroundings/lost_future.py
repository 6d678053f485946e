"""Annotations that were left as strings are now evaluated, or the other way round for code that reads them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model.bindings import Reference
from mrverify.model.decorators import traits
from mrverify.model.escapes import recipients
from mrverify.model.module import Unit
from mrverify.model.scopes import Role
from mrverify.model.syntax import decorated_with, lines_of, string
from mrverify.model.use import Use

# The type of a field may be read some lines into a loop over the fields, or at the head of a comprehension.
_READS_FIELDS = r"\bfields\((?s:.{0,1000}?)\.type\b|\.type\b(?s:.{0,300}?)\bfields\("
_READS_ANNOTATIONS = rf"__annotations__|get_annotations|\.annotation\b|{_READS_FIELDS}"
# These follow an annotation into the fields of a TypedDict or a named tuple.
_VALIDATORS = ("pydantic", "fastapi", "msgspec", "cattrs")
_HINTS = "get_type_hints"
_LISTS_KEYS = ("__required_keys__", "__optional_keys__")
_READER_WORDS = ("__annotations__", "annotation", "fields", "get_type_hints", "get_annotations", "signature")


def find(context: Context) -> Iterator[Finding]:
    for pair, old_local, new_local in context.change.links["local"]:
        is_switched = pair.base.module.annotating[0] != pair.target.module.annotating[0]
        if is_switched and (new_local.text, new_local.line) in _in_annotations(context, pair.target):
            message = f"the annotation {old_local.text} names a local, which can be found only while it is not text"
            yield Finding("suspect", At(pair.target.path, new_local.line), message, "check what reads it")
    seen = set()
    for pair, old, new in context.references.changed:
        roles = _role(old), _role(new)
        if (pair.target.top, roles) in seen:
            continue
        if pair.changes_file and (name := _left_behind(context, pair, new)):
            message = f"{new.spelling} holds {name!r} as text, which is now looked up in {new.path} and is not there"
            yield Finding("suspect", new, message, f"import {name} here too")
        elif roles == ("deferred", "deferred") and _is_told_apart(pair.target, old, new):
            message = f"@dataclass knows a pseudo-field by its text, and {old.spelling} is now {new.spelling}"
            yield Finding("suspect", new, message, "spell it as it was")
        elif roles == ("deferred", "annotation") and (message := _now_evaluated(context, pair, new)):
            seen.add((pair.target.top, roles))
            yield Finding("suspect", new, message, "add `from __future__ import annotations`, or quote it")
        elif roles == ("annotation", "deferred") or (
            new.typing_only and not old.typing_only and new.role == "deferred"
        ):
            if reader := _reader(context, pair.target, new):
                seen.add((pair.target.top, roles))
                message = f"the annotations of {pair.target.top} are now only text, and {reader} may read them"
                yield Finding("suspect", new, message, "keep them unquoted, with their imports outside TYPE_CHECKING")


def _left_behind(context: Context, pair: Pair, new: Reference) -> str:
    """Return a quoted name inside an alias, which a reader of annotations resolves where the alias is used."""
    for alias in context.target.program.units(new.binding) if new.role != "code" else ():
        if alias.kind == "variable" and alias.path != new.path:
            texts = {string(node) for node in ast.walk(alias.node) if node in alias.module.scopes.quoted}
            had = context.with_new_spellings(pair.base.module, context.base.program.names(pair.base.module))
            lost = had - context.target.program.names(new.module)
            readers = (traits(context.target.classes, new.module, each.node) for each in (pair.target, pair.target.top))
            if (names := lost & texts) and any("signature" in each for each in readers):
                return min(names)
    return ""


def _is_told_apart(unit: Unit, old: Reference, new: Reference) -> bool:
    if new.binding.short_name not in ("ClassVar", "InitVar", "KW_ONLY") or not unit.parent:
        return False
    known = {
        "." not in use.spelling or bool(use.via and use.via.module in ("typing", "dataclasses")) for use in (old, new)
    }
    return len(known) > 1 and decorated_with(unit.parent.node, "dataclass")


def _role(reference: Reference) -> Role:
    """Return the role as a reader of annotations sees it. Python 3.14 defers them, but gives objects and not text."""
    module, scopes = reference.module, reference.module.scopes
    if reference.role != "deferred" or not module.defers_annotations or "annotations" in module.futures:
        return reference.role
    return "deferred" if any(outer in scopes.quoted for outer in scopes.ancestors(reference.node)) else "annotation"


def _now_evaluated(context: Context, pair: Pair, new: Reference) -> str:
    """A bare class or a form of `typing` evaluates on every Python. Much else works only for type checkers."""
    parent = new.module.scopes.parent(new.node)
    is_applied = isinstance(parent, ast.BinOp | ast.Call | ast.Attribute) or getattr(parent, "value", None) is new.node
    is_typing = new.binding.name.startswith("typing")
    is_lost = "annotations" in pair.base.module.futures and "annotations" not in new.module.futures
    if not is_lost and (
        new.binding.name.startswith(("builtins.", "collections."))
        or (isinstance(parent, ast.BinOp) and new.binding.kind == "definition")
    ):
        is_applied = False
    is_library = new.binding.kind == "external" and not is_typing and "." in new.spelling
    is_risky = (is_applied and not is_typing) or (is_lost and is_library) or new.binding.is_broken
    may_fail = new.role != "deferred" and is_risky
    if not (may_fail or _reader(context, pair.target, new)):
        return ""
    if is_lost:
        return f"{new.path} lacks the `from __future__ import annotations` under which this was written"
    return f"{new.spelling} lost its quotes, so it is now evaluated"


def _reader(context: Context, unit: Unit, new: Reference) -> str:
    top = unit.top
    for each in (unit, top):
        if reader := traits(context.target.classes, each.module, each.node).get("signature"):
            if new.typing_only or not new.eager:  # such readers resolve strings, given the names
                return reader
    if (
        unit.parent
        and decorated_with(unit.parent.node, "dataclass")
        and new.binding.short_name in ("ClassVar", "InitVar")
    ):
        return "@dataclass" if new.typing_only or new.spelling.rpartition(".")[2] != new.binding.short_name else ""
    if new.binding.short_name in ("Required", "NotRequired") and unit.parent:  # A TypedDict overlooks these as text.
        readers = (each for word in _LISTS_KEYS for each in context.search.modules(word, Use.ATTRIBUTE))
        if reader := next((module.path for module in readers), ""):
            return reader
    if new.typing_only and unit.kind == "variable" and getattr(top.node, "bases", None):
        for module in context.search.modules(top.name, Use.NAME | Use.ATTRIBUTE, also=_VALIDATORS):
            return module.path
    words = _READS_ANNOTATIONS + ("|get_type_hints|eval_str" if new.typing_only else "")
    words += r"|\bsignature\(" if new.typing_only and _role(new) == "annotation" else ""  # It would raise NameError.
    family = context.target.classes.lineage(class_of(top)) if top.kind == "class" else []
    near = (each for each in (unit.module, *(each.module for each in family)) if each.source.matches(words))
    found = next((module.path for module in near), "") or _far_reader(context, top.name, words)
    found = found or _recipient(context, top.name, _READS_ANNOTATIONS + "|get_type_hints" * new.typing_only)
    return found or (_reader_of_holders(context, top) if new.typing_only and unit.kind == "variable" else "")


@once
def _reader_of_holders(context: Context, top: Unit) -> str:
    """Return a file that evaluates the annotations of a class which inherits from this one, or has it as a field."""
    ways = Use.NAME | Use.ATTRIBUTE | Use.IMPORT
    for module in context.search.modules(top.name, ways) if context.search.files(_HINTS) else ():
        names = sorted({top.name, *(each.name for each in module.imports.values() if each.attribute == top.name)})
        uses = (*(node for each in names for node in module.scopes.names(each)), *module.scopes.attributes(top.name))
        units = (unit for each in uses if (unit := module.unit_at(each)) and unit.kind in ("class", "variable"))
        for name in dict.fromkeys(unit.top.name for unit in units if unit.top.kind == "class"):
            if found := _far_reader(context, name, _HINTS) or _recipient(context, name, _HINTS):
                return found
    return ""


@once
def _recipient(context: Context, name: str, pattern: str) -> str:
    """Return the file of a function that is handed a definition, and that reads annotations as a pattern says."""
    passed = re.compile(rf"{re.escape(name)}\s*[,)\]]")
    paths = filter(context.target.program.is_python, context.search.files(name))
    if not any(passed.search(context.search.text(path)) for path in paths):
        return ""
    for home, node in recipients(context.target.classes, context.search, name):
        if re.search(pattern.encode(), home.source.between(node.lineno, lines_of(node).stop)):
            return home.path
    return ""


@once
def _far_reader(context: Context, name: str, pattern: str) -> str:
    """Return the first module that mentions a name and one of the words of a reader, and matches a pattern."""
    for path in context.search.files(name):
        if _is_reader(context, path, pattern):
            if (source := context.target.program.module(path).source).is_blank or source.mentions(name):
                return path
    return ""


@once
def _is_reader(context: Context, path: str, pattern: str) -> bool:
    program = context.target.program
    if not program.holds_python(path) or (path.endswith(".py") and not re.search(pattern, context.search.text(path))):
        return False
    source = program.module(path).source
    return source.matches(pattern) and (source.is_blank or any(map(source.mentions, _READER_WORDS)))


@once
def _in_annotations(context: Context, unit: Unit) -> set[tuple[str, int]]:
    """Return the names in the annotations of a unit, each with its line."""
    scopes = unit.module.scopes
    names = scopes.nodes_within(ast.Name, unit.lines)
    return {(node.id, node.lineno) for node in names if scopes.places[node].role != "code"}
