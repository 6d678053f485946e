"""What is left to read of a function or a constant that is new or gone, once its uses have been inlined."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from mrverify.check.normalize.dispatch import member
from mrverify.check.normalize.mentions import Mention, Mentions, place
from mrverify.check.normalize.usage import Usage
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model import conventions, reflection
from mrverify.model.bindings import Binding, definition
from mrverify.model.failure import is_caught
from mrverify.model.grouped import Grouped
from mrverify.model.hierarchy import Class
from mrverify.model.module import Module, Unit
from mrverify.model.stdlib import UNKNOWN, may_use, resolve
from mrverify.model.syntax import Function, decorated_with, is_dunder, is_mangled, is_prose, last_name, mangled, string
from mrverify.model.use import Use

_DOCUMENTS = (".md", ".rst", ".txt")
_LISTS_MEMBERS = re.compile(r"\b(?:dir|vars|getmembers)\(\s*(?:self|cls|type\(self\))|(?:cls|__class__)\.__dict__")


def why_it_matters(usage: Usage, unit: Unit, is_new: bool, inlined: Collection[ast.AST], is_inherited: bool) -> str:
    """Return how anything but the `inlined` uses may notice that a definition came or went.

    For a method that `is_inherited` or fills in a new stub, the rule `changed-lookup` says what its classes make of it.
    """
    reasons = [_at_import(usage, unit)]
    if not is_inherited:
        reasons += [_found_by_name(usage, unit), _in_its_class(usage, unit), *[_probed(usage, unit)] * is_new]
    reasons += [] if is_new else [_still_used(usage, unit, inlined)]
    return next((reason for found in reasons for reason in found), "")


def _at_import(usage: Usage, unit: Unit) -> Iterator[str]:
    if isinstance(unit.node, Function):
        if ">>>" in (ast.get_docstring(unit.node) or ""):
            yield "it holds a doctest"
        if usage.side.inertness.of(unit).acts:
            yield "its signature runs code at import"
    elif any(isinstance(node, ast.Call) for node in ast.walk(getattr(unit.node, "annotation", ast.Pass()))):
        yield "its annotation runs code at import"


def _holder(unit: Unit) -> Class | None:
    node = unit.parent and unit.parent.node
    return Class(unit.module, node) if isinstance(node, ast.ClassDef) else None


def _relatives(usage: Usage, unit: Unit) -> list[Class]:
    holder = _holder(unit)
    family = usage.subclasses.family(holder) if holder else []
    return list(dict.fromkeys(each for one in family for each in usage.classes.lineage(one)))


def _found_by_name(usage: Usage, unit: Unit) -> Iterator[str]:
    name = unit.name
    if name.startswith("test") and unit.kind != "variable":
        yield "test runners collect by that prefix"
    if conventions.HOOKS.fullmatch(name) and (name.lower() not in ("setup", "teardown") or "test" in unit.path):
        yield "Python or a framework looks for such names"
    if unit.kind == "variable" and not name.startswith("_") and conventions.is_read_whole(unit.path):
        yield f"a tool may read every name of {unit.path}"
    for module in dict.fromkeys([unit.module, *(each.module for each in _relatives(usage, unit))]):
        for text, line in conventions.name_pieces(module):
            if name != text and (name.startswith(text) or name.endswith(text)):
                yield f"{module.path}:{line} builds or tests names with {text!r}"


def _in_its_class(usage: Usage, unit: Unit) -> Iterator[str]:
    classes, name, holder = usage.classes, unit.name, _holder(unit)
    for each in _relatives(usage, unit):
        text = "\n".join(each.module.source.lines[each.node.lineno - 1 : each.node.end_lineno])
        if each != holder and name in classes.own_attributes(each):
            yield f"{each.node.name} has a member of that name too"
        if _LISTS_MEMBERS.search(text):
            yield f"{each.node.name} lists its members"
        if not name.startswith("_") and conventions.looks_up_any_member(each.module, each.node):
            yield f"{each.node.name} looks its members up by computed names"
        if "__getattr__" in classes.own_attributes(each) and not name.startswith("_"):
            yield f"{each.node.name}.__getattr__ may serve that name"
        if any(last_name(getattr(base, "value", base)) == "Protocol" for base in each.node.bases) and each == holder:
            yield "it changes a protocol"
        for base in classes.foreign_bases(each):
            if base.kind != "external" or may_use(base.name, name) or conventions.DISPATCHED.fullmatch(name):
                yield f"{base.short_name} may use a member of that name"
    if holder and name in conventions.PROTOCOLS:
        yield "libraries look for a member of that name on what they are handed"


def _probed(usage: Usage, unit: Unit) -> Iterator[str]:
    """A new name changes nothing for code that does not ask whether it is there."""
    for module, text in usage.mentions.strings(unit.name):
        if reflection.accessed_by(module.scopes, text):
            yield f"{place((module, text))} looks that name up"
    for owner, binder in usage.mentions.members(unit.name) if unit.parent else ():
        if any(last_name(each) == "runtime_checkable" for each in owner.node.decorator_list):
            yield f"the protocol at {place((owner.module, binder))} asks for that name"
    if tried := _tried(usage.side, unit.name):
        yield f"{place(tried)} tries whether it is there"


@once
def _tried(side: Side, name: str) -> Mention | None:
    return next((each for each in Mentions(side).uses(name) if _catches_absence(*each)), None)


def _catches_absence(module: Module, node: ast.AST) -> bool:
    handlers = (each for outer in module.scopes.ancestors(node) for each in getattr(outer, "handlers", ()))
    caught = {last_name(inner) for each in handlers if each.type for inner in ast.walk(each.type)}
    return bool(caught & {"AttributeError", "NameError"}) and is_caught(module, node)


def _still_used(usage: Usage, unit: Unit, inlined: Collection[ast.AST]) -> Iterator[str]:
    for module, node in _uses(usage.side, usage, unit.name).of(definition(unit)):
        if node not in inlined and module.unit_at(node) is not unit:
            yield f"{place((module, node))} uses it too"
    if unit.parent and is_mangled(unit.name):
        for use in usage.mentions.uses(mangled(unit.parent.name, unit.name)):
            yield f"{place(use)} uses it too"
    # Every class has its own special methods, so a string or a file that has such a name says nothing of this one.
    if not is_dunder(unit.name):
        for mention in usage.mentions.strings(unit.name):
            yield f"{place(mention)} names it"
        yield from _read_by_name(usage, unit) if unit.parent else ()
        yield from _named_in_files(usage.side, unit.name)


@once
def _uses(side: Side, usage: Usage, name: str) -> Grouped[Binding, Mention]:
    return Grouped(dict.fromkeys(_reached(usage, *use), use) for use in usage.mentions.uses(name))


@once
def _named_in_files(side: Side, name: str) -> list[str]:
    """Return the first file that names something where no use can be resolved, if there is one."""
    for path in side.index.files(name):
        if side.program.module(path).source.error if side.program.is_python(path) else not path.endswith(_DOCUMENTS):
            return [f"{path} names it"]
        if re.search(rf"(?m)^\s*(?:>>>|\.\.\.) .*\b{re.escape(name)}\b", side.index.text(path)):
            return [f"a doctest in {path} uses it"]
    return []


def _read_by_name(usage: Usage, unit: Unit) -> Iterator[str]:
    """Yield what may read a member without an attribute in the code: a pattern, a template or a library's model."""
    name = unit.name
    yield from _patterns_and_templates(usage.side, name)
    is_value = unit.kind == "variable" or decorated_with(unit.node, "property", "cached_property")
    for owner, binder in usage.mentions.members(name) if is_value and not name.startswith("_") else ():
        is_model = any(resolve(base.name) is UNKNOWN for base in usage.classes.foreign_bases(owner))
        if is_model and isinstance(binder, ast.Name) and owner != _holder(unit):
            yield f"the field at {place((owner.module, binder))} may be filled from it"


@once
def _patterns_and_templates(side: Side, name: str) -> list[str]:
    field, found = re.compile(rf"\{{[^{{}}]*\.{re.escape(name)}\b"), []
    for module in side.index.modules(name, Use.ATTRIBUTE | Use.STRING_WORD):
        for pattern in (each for each in module.scopes.nodes(ast.MatchClass, name) if name in each.kwd_attrs):
            found.append(f"the pattern at {place((module, pattern))} uses it too")
        for text in (each for each in module.scopes.strings(name) if field.search(string(each) or "")):
            if not is_prose(module.scopes.parent(text) or text):
                found.append(f"the template at {place((module, text))} may use it")
    return found


def _reached(usage: Usage, module: Module, node: ast.Name | ast.Attribute) -> Sequence[Binding | None]:
    """Return the definitions that a use may reach. None stands for any that has the name."""
    if binding := usage.side.resolver.binding(module, node):
        return binding, *binding.parts
    if isinstance(node, ast.Name):
        use = usage.side.resolver.reference(module, node)
        return (use.binding, *use.binding.parts) if use else ()
    owner = usage.classes.receiver(module, node.value)
    if isinstance(owner, Class):
        members = (member(usage, each, node.attr) for each in usage.subclasses.family(owner))
        return [definition(each) for each in members if each]
    return () if owner == "other" else (None,)
