"""A renamed name is also data: a field, a fixture, a key or a label."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.fixture_renames import whole_renames
from mrverify.check.obligations.lost_members import LostMember
from mrverify.check.obligations.unobserved.attribute_names import reached_by_name
from mrverify.check.obligations.unobserved.running_test import reader_of_test_name
from mrverify.check.obligations.unobserved.templates import respelled_templates
from mrverify.check.obligations.values import argnames, marks
from mrverify.check.pairs import Pair
from mrverify.memo import once
from mrverify.model.bindings import Reference, definition
from mrverify.model.classes import Callee, Class
from mrverify.model.conventions import visitor_methods
from mrverify.model.decorators import traits
from mrverify.model.layout import is_test_code
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import is_listed_in
from mrverify.model.scopes import Scope
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    Function,
    decorated_with,
    last_name,
    line_of,
    string,
    without_class,
)

_NAME = ("__name__", "__qualname__")
_RECORDS = ("dataclass", "define", "frozen", "mutable", "s", "attrs")
_MAKES_A_CLASS = ("namedtuple", "NamedTuple", "make_dataclass", "type", "Enum", "IntEnum", "StrEnum", "Flag", "IntFlag")


def find(context: Context) -> Iterator[Finding]:
    yield from respelled_templates(context)
    fields = Counter(lost.new_class for lost, _ in context.members.renamed() if _field(context, lost))
    for lost, node in context.members.renamed():
        if reason := _field(context, lost) or reached_by_name(context, lost, node):
            at, count = At(lost.new_class.module.path, line_of(node)), fields[lost.new_class]
            is_shared = count > 1 and _field(context, lost)
            what = f"{count} members of {lost.new_class.node.name} were renamed" if is_shared else f"{lost} {lost.fate}"
            yield Finding(
                "suspect",
                at,
                f"{what}, and {reason}",
                "check stored data, keys and output for the old name",
            )
    for pair in context.verified.renames:
        if reason := _definition(context, pair):
            yield Finding(
                "suspect",
                pair.target,
                f"{pair.base} is now {pair.target.name}, and {reason}",
                "check what relies on the old name",
            )
    for pair, variables in context.verified.variables.items():
        for (scope, old), (new_scope, new) in variables.items():
            if scope and new_scope and old != new and (reason := _variable(context, pair, new_scope, old, new)):
                at = At(pair.target.path, line_of(new_scope.binders[new][0]))
                yield Finding("suspect", at, f"{old} is now {new}, and {reason}", "check what relies on the old name")


def _field(context: Context, lost: LostMember) -> str:
    holder, classes = lost.new_class, context.target.classes
    in_body = [each for each in classes.binders(holder, lost.new_name) if isinstance(each, ast.Name)]
    if any(base.short_name in ("SimpleNamespace", "Namespace") for base in classes.foreign_bases(holder)):
        return "a namespace prints and compares its attributes by name"
    if not in_body:
        return ""
    if holder.node.name in ("Meta", "Config"):
        return "such a class holds options that are read by name"
    for each in context.members.relatives(holder):
        bases = [base for base in classes.foreign_bases(each) if not base.name.startswith(("builtins.", "unittest."))]
        if bases or each.node.keywords or decorated_with(each.node, *_RECORDS):
            return "a field's or a member's name is read as data"
    value = getattr(holder.module.scopes.parent(in_body[0]), "value", None)
    made = classes.receiver(holder.module, value) if isinstance(value, ast.Call) else None
    return "its descriptor is told its name" if isinstance(made, Class) and classes.has(made, "__set_name__") else ""


def _definition(context: Context, pair: Pair) -> str:
    new = pair.target
    if decorated_with(new.node, "fixture"):
        return "" if whole_renames(context).get(pair.base.name) == new.name else "pytest finds a fixture by its name"
    if reader := traits(context.target.classes, new.module, new.node).get("name"):
        return f"{reader} may read its name"
    if new.kind == "variable" or (new.kind == "method" and not new.name.startswith("test")):
        if not _is_used(context, new):
            return "nothing here uses it, so something may find it by name"
    if new.kind != "variable":
        reason = _name_read(context, new) or _name_compared(context, pair) or _visited(context, pair.base)
        return reason or reader_of_test_name(context, pair)
    value = getattr(new.node, "value", None)
    if isinstance(value, ast.Call) and last_name(value.func) in _MAKES_A_CLASS:
        if pair.base.name in map(string, value.args[:1]):
            return "the class that it holds keeps the old name, by which pickle looks for it"
    return ""


def _name_compared(context: Context, pair: Pair) -> str:
    """The old name as a string, where that file or the class's own reads the name of something, or a `repr` of it."""
    name, new = pair.base.name, pair.target
    is_read_at_home = new.kind == "class" and any(new.module.scopes.attributes(each) for each in _NAME)
    for module in context.search.modules(name, Use.STRING):
        if is_read_at_home or any(module.scopes.attributes(each) for each in _NAME):
            for node in (each for each in module.scopes.strings(name) if string(each) == name):
                if module.scopes.places[node].role == "code" and not is_listed_in(module.scopes, node, "__all__"):
                    return f"{module.path}:{node.lineno} spells the old name, near code that reads a __name__"
    for module in context.search.modules(name, Use.STRING_WORD) if new.kind == "class" else ():
        for node in module.scopes.strings(name) if is_test_code(module.path) else ():
            is_compared = not isinstance(module.scopes.parent(node), ast.Expr)
            if is_compared and re.match(rf"[\[(<]*{re.escape(name)}\(", string(node) or ""):
                return f"{module.path}:{node.lineno} expects the old name in a repr"
    return ""


def _visited(context: Context, old: Unit) -> str:
    for method in visitor_methods(old.name) if old.kind == "class" else ():
        for module in context.search.modules(method, Use.DEFINITION):
            return f"{module.path} still has {method}, which a visitor finds by the name of a class"
    return ""


def _is_used(context: Context, unit: Unit) -> bool:
    if any(not use.is_write for use in context.references.uses.get(definition(unit), ())):
        return True
    return unit in context.names.aliases or unit.name in _followed(context) or _is_taken(context, unit.name)


@once
def _followed(context: Context) -> set[str]:
    """Return the names that a string has changed to, and those of the aliases and delegates."""
    texts = {new.text for _, old, new in context.change.links["string"] if old.text != new.text}
    return texts | {each.name for each in context.names.stand_ins}


@once
def _is_taken(context: Context, name: str) -> bool:
    """Return whether some module has a name as an attribute, or imports it."""
    return any(
        module.scopes.attributes(name) or any(record.attribute == name for record in module.imports.values())
        for module in context.modules_containing(name)
    )


def _name_read(context: Context, unit: Unit) -> str:
    """Code that reads `__name__` from this definition, from an instance's class, or from what it is handed."""
    classes = context.target.classes
    family = classes.lineage(class_of(unit)) if unit.kind == "class" else []
    for module in dict.fromkeys([*(each.module for each in family), *_reading_names(context, unit.name)]):
        for node in (each for name in _NAME for each in module.scopes.attributes(name)):
            owner = without_class(node.value)
            if last_name(owner) == unit.name or classes.receiver(module, owner) in family:
                return f"{module.path}:{node.lineno} reads its __name__"
    for ancestor in (each for each in family[1:] if each.node.bases):
        for module in context.search.modules(ancestor.node.name, Use.NAME | Use.ATTRIBUTE, also=_NAME):
            for node in (each for name in _NAME for each in module.scopes.attributes(name)):
                if _is_class_of_caught(context, module, node.value, ancestor):
                    return f"{module.path}:{node.lineno} reads the __name__ of any {ancestor.node.name} that it catches"
    for use in context.references.uses.get(definition(unit), ()):
        if use.role == "code" and (reader := _receives(context, use)):
            return f"{reader} may read its __name__"
    return ""


@once
def _reading_names(context: Context, word: str) -> list[Module]:
    """Return the modules that hold a word and read the name of something."""
    return [each for each in context.modules_containing(word) if any(map(each.scopes.attributes, _NAME))]


def _is_class_of_caught(context: Context, module: Module, node: ast.expr, kind: Class) -> bool:
    """Return whether an expression is the class of an exception that a handler of some kind has caught."""
    match node:
        case ast.Call(ast.Name("type"), [ast.Name(error)]) | ast.Attribute(ast.Name(error), "__class__"):
            handlers = (each for each in module.scopes.ancestors(node) if isinstance(each, ast.ExceptHandler))
            caught = (one for each in handlers if each.name == error for one in getattr(each.type, "elts", [each.type]))
            return any(context.target.classes.named(module, each) == kind for each in caught)
    return False


def _receives(context: Context, use: Reference) -> str:
    """What reads names and gets hold of a definition that is passed as a value, or of an instance of it."""
    module, parent = use.module, use.module.scopes.parent(use.node)
    is_called = isinstance(parent, ast.Call) and parent.func is use.node
    holder = module.scopes.parent(parent) if parent and is_called else parent
    units = context.target.program.units(use.binding)
    if isinstance(holder, ast.Attribute | ast.ClassDef) or (is_called and units[0].kind != "class"):
        return ""
    places: list[tuple[Module, ast.AST]] = []
    if isinstance(holder, ast.Call) and isinstance(
        callee := context.target.classes.callee(module, holder.func), Callee
    ):
        places.append(callee)
    elif not is_called and not (isinstance(holder, ast.Call) and last_name(holder.func) in ("isinstance", "raises")):
        unit = module.unit_at(use.node)
        places.append((module, module.source.tree if unit is None or unit.kind == "variable" else unit.node))
        if unit and unit.kind == "variable":  # a table, which other files may go through
            places += [(each, each.source.tree) for each in context.search.modules(unit.name, also=["__name__"])]
    readers = (_reader_in(context, *each, of_a_class=units[0].kind == "class") for each in places)
    return next(filter(None, readers), "")


@once
def _reader_in(context: Context, module: Module, place: ast.AST, of_a_class: bool) -> str:
    for node in ast.walk(place) if any(map(module.scopes.attributes, _NAME)) else ():
        if (
            isinstance(node, ast.Attribute)
            and node.attr in _NAME
            and not context.target.resolver.binding(module, node.value)
            and (of_a_class or not _is_a_class(node.value))
        ):
            return f"{module.path}:{node.lineno}"
    return ""


def _is_a_class(node: ast.expr) -> bool:
    return last_name(getattr(node, "func", node)) in ("__class__", "type", "cls")


@once
def _readers_of_locals(context: Context) -> dict[Pair, str]:
    return {
        pair: new.spelling
        for pair, _, new in context.references.changed
        if context.references.reads_frame(new, "f_locals")
    }


def _parametrized(function: ast.AST) -> set[str]:
    """Return the parameters that a test's own marks fill with values, and not from fixtures."""
    plain = (each for each in marks(function, "parametrize") if len(each.args) == 2)
    direct = (each for each in plain if all(keyword.arg == "ids" for keyword in each.keywords))
    return {name for each in direct for name in argnames(each.args[0])}


def _variable(context: Context, pair: Pair, scope: Scope, old: str, name: str) -> str:
    module, binder = pair.target.module, scope.binders[name][0]
    if reader := _readers_of_locals(context).get(pair):
        return f"{reader} may read its caller's locals"
    if not isinstance(binder, ast.arg):
        reader = traits(context.target.classes, module, binder).get("name")
        is_read = isinstance(binder, Function | ast.ClassDef) and any(
            last_name(node) in _NAME and isinstance(node, ast.Attribute) for node in ast.walk(scope.node)
        )
        return f"{reader or 'the code around it'} may read its name" if reader or is_read else ""
    if getattr(scope.node, "name", "").startswith(("test", "pytest_")) or decorated_with(scope.node, "fixture"):
        if name in _parametrized(scope.node) and old in _parametrized(pair.base.node):
            return ""
        is_hook = getattr(scope.node, "name", "").startswith("pytest_")
        return "" if whole_renames(context).get(old) == name and not is_hook else "pytest fills parameters by name"
    reader = traits(context.target.classes, module, scope.node).get("signature")
    return f"{reader} may read the signature" if reader else ""
