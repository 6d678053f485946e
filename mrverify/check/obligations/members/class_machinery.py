"""A member or a base moved within a hierarchy, and something reads the bodies or the ancestors of those classes."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.members.class_readers import ancestry_readers, body_readers
from mrverify.check.side import Side
from mrverify.model.bindings import Binding
from mrverify.model.callees import Listed
from mrverify.model.decorators import registering_base, traits
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import is_declaration
from mrverify.model.module import Unit
from mrverify.model.stdlib import is_ordinary_class
from mrverify.model.syntax import (
    Function,
    decorated_with,
    dotted,
    is_constant,
    is_dunder,
    is_mangled,
    last_name,
)
from mrverify.model.walks import run_at_once

# As decorators of a class, these find its ordinary methods by lookup, or not at all.
_BLIND_TO_METHODS = ("dataclass", "define", "frozen", "s", "attrs", "mutable", "total_ordering", "remote", "unique")
_BLIND = ("final", "skip", "skipIf", "skipUnless", "skipif", "parametrize", "usefixtures", "trait")
_CLASS_HOOKS = ("__slots__", "__init_subclass__", "__class_getitem__", "__subclasshook__", "__doc__", "__module__")
_KEEP_IT = "keep it in its class"


def find(context: Context) -> Iterator[Finding]:
    inheritance, seen = context.change.inheritance, set[str]()
    for side, unit, holders in _members(context):
        if (reason := _why_tied(side, unit, holders)) and reason not in seen:
            seen.add(reason)
            at = unit if side is context.target else _place(context, unit)
            yield Finding("suspect", at, f"{unit.name} is not in the class body that it was in, and {reason}", _KEEP_IT)
    for old, new in context.members.heirs.items():
        if (reason := _why_unlike(context, old, new)) and reason not in seen:
            seen.add(reason)
            at = At(new.module.path, new.node.lineno)
            yield Finding("suspect", at, f"{new.node.name} inherits in another way, and {reason}", "keep its bases")
    for unit in (each for each in inheritance.accounted if each.kind == "class"):
        side = context.target if context.target.modules.get(unit.path) is unit.module else context.base
        if reason := _why_noticed(side, class_of(unit)):
            message = f"the class {unit} is {'new' if side is context.target else 'gone'}, and {reason}"
            yield Finding("suspect", _place(context, unit), message, "check what becomes of such a class")
    yield from body_readers(context)
    yield from ancestry_readers(context)


def _place(context: Context, unit: Unit) -> At:
    pair = context.change.pair_of.get(unit) or (context.change.pair_of.get(unit.parent) if unit.parent else None)
    return At(pair.target.path, pair.target.line) if pair else At(unit.path, unit.line)


def _members(context: Context) -> Iterator[tuple[Side, Unit, list[Class]]]:
    """Yield each member that left or joined a class body, with the classes that inherit from that body."""
    inheritance = context.change.inheritance
    for side, moved, heirs in (
        (context.target, [pair.target for pair in inheritance.moves], inheritance.heirs.values()),
        (context.base, [pair.base for pair in inheritance.moves], inheritance.heirs.keys()),
    ):
        added = [
            each
            for each in (*inheritance.accounted, *inheritance.helpers)
            if side.modules.get(each.path) is each.module
        ]
        below: defaultdict[Class, list[Class]] = defaultdict(list)
        for heir in heirs:
            for ancestor in side.classes.lineage(heir)[1:]:
                below[ancestor].append(heir)
        for unit in dict.fromkeys((*moved, *added)):
            if unit.parent and not (unit.name == "__slots__" and unit in added):
                yield side, unit, [class_of(unit.parent), *below[class_of(unit.parent)]]


def _why_tied(side: Side, unit: Unit, holders: list[Class]) -> str:
    """Return why it may matter which class body holds a member, or the empty string."""
    is_method = isinstance(unit.node, Function)
    if unit.name in _CLASS_HOOKS or is_mangled(unit.name):
        return f"Python gives {unit.name} a meaning by the class that holds it"
    for holder in holders:
        is_own = holder == holders[0]
        for decorator in holder.node.decorator_list:
            applied = getattr(decorator, "func", decorator)
            is_listed = isinstance(found := side.callees.of(holder.module, applied, None, True), Listed) and found.facts
            is_blind = is_listed and (last_name(applied) in _BLIND or ".mark." in dotted(applied))
            if is_listed and last_name(applied) in _BLIND_TO_METHODS:
                is_blind = not is_dunder(unit.name) and (is_method or not is_own or not _is_field(unit, applied))
            if not is_blind and (is_own or is_listed):
                return f"@{dotted(applied) or last_name(applied)} reads the body of {holder.node.name}"
        if reason := _hook(side, holder) if is_own else "":
            return reason
        for base in side.classes.foreign_bases(holder) if is_own or not is_method else ():
            if is_ordinary_class(base.name) is False or (not is_ordinary_class(base.name) and not is_method):
                return f"the base class {base.name} may read the body of {holder.node.name}"
    return _why_bound(side, unit)


def _is_field(unit: Unit, decorator: ast.expr) -> bool:
    return isinstance(unit.node, ast.AnnAssign) or last_name(decorator) != "dataclass" or "field" in ast.dump(unit.node)


def _hook(side: Side, holder: Class) -> str:
    """Return what of the repository, or of an unknown kind, is handed each class that derives from a hierarchy."""
    for each in side.classes.lineage(holder):
        for keyword in each.node.keywords:
            binding = side.resolver.binding(each.module, keyword.value)
            if keyword.arg == "metaclass" and binding != Binding("external", "", "abc.ABCMeta"):
                return f"the metaclass {dotted(keyword.value)} reads the body of {holder.node.name}"
        if each != holder and "__init_subclass__" in side.members.own(each):
            return f"{each.node.name}.__init_subclass__ is handed {holder.node.name}"
    return ""


def _why_bound(side: Side, unit: Unit) -> str:
    """Return what a member does as its class body runs, if the time or the class may matter to that."""
    if is_declaration(unit.node) and not any(isinstance(each, ast.Call) for each in ast.walk(unit.node)):
        return ""
    effect = side.inertness.of(unit)
    if site := next(iter(effect.writes.values()), effect.unknown):
        return f"{site} runs with that body and is not known to be inert"
    copies = (slot for slot in effect.copies if slot != (unit.path, unit.qualname))  # A setter reads its property.
    if (effect.reads and not _only_names(unit)) or any(map(side.inertness.mutability.may_be_assigned, copies)):
        return f"{unit.name} reads something that can change as that body runs"
    if found := traits(side.classes, unit.module, unit.node) if unit.kind == "method" else None:
        return f"{next(iter(found.values()))} may depend on the class"
    made = [node.func for node in run_at_once(unit.node) if isinstance(node, ast.Call)]
    for node in (*made, *getattr(unit.node, "decorator_list", ()), getattr(unit.node, "value", None)):
        kind = side.callees.instance_of(unit.module, node, None) if node else None
        if kind and side.classes.has(kind, "__set_name__"):
            return f"{kind.node.name}.__set_name__ is told the class"
    return ""


def _only_names(unit: Unit) -> bool:
    """Return whether a member's value or defaults are constants and plain names, which say nothing of any state."""
    node = unit.node
    values: list[ast.AST | None] = [getattr(node, "value", node)]
    if isinstance(node, Function):
        values = [*node.args.defaults, *node.args.kw_defaults]
        values += (each for each in node.decorator_list if last_name(getattr(each, "value", None)) != node.name)
    return all(each is None or is_constant(each) or isinstance(each, ast.Name) for each in values)


def _why_unlike(context: Context, old: Class, new: Class) -> str:
    """Return how instances of a class differ through its ancestors, though they find the same members."""
    sides = (context.base, old), (context.target, new)
    if len({_has_dictionary(*each) for each in sides}) > 1:
        return "that changes whether its instances have a __dict__"
    before, after = (_is_abstract_base(*each) for each in sides)
    if before != after:
        side, holder = sides[after]
        lineage = side.classes.lineage(holder)
        names = {name for each in lineage for name in side.members.own(each)}
        methods = (found.node for name in sorted(names) if (found := side.classes.method(holder, name)))
        if missing := next((each.name for each in methods if decorated_with(each, "abstractmethod")), ""):
            return f"that changes whether the abstract {missing} stops it from being made"
        unusual = (each for each in side.classes.foreign_bases(holder) if not is_ordinary_class(each.name))
        if (base := next(unusual, None)) or _hook(side, holder):
            return f"ABCMeta may not agree with the metaclass of {base.name if base else holder.node.name}"
    carried = list(map(context.change.inheritance.carried, context.base.classes.mro(old)))
    if carried != context.target.classes.mro(new):
        if any(
            isinstance(each, Binding) and each.short_name == "Protocol" for each in context.target.classes.bases(new)
        ):
            return "a protocol derives only from protocols"
        if context.base.classes.foreign_bases(old) != context.target.classes.foreign_bases(new):
            return "its ancestors from libraries come in another order"
    return ""


def _has_dictionary(side: Side, holder: Class) -> bool:
    return any(
        "__slots__" not in side.members.own(each) and "slots" not in str(list(map(ast.dump, each.node.decorator_list)))
        for each in side.classes.lineage(holder)
    )


def _is_abstract_base(side: Side, holder: Class) -> bool:
    names = [each.short_name for each in side.classes.mro(holder) if isinstance(each, Binding)]
    names += [last_name(keyword.value) for each in side.classes.lineage(holder) for keyword in each.node.keywords]
    return not {"ABC", "ABCMeta", "Protocol"}.isdisjoint(names)


def _why_noticed(side: Side, holder: Class) -> str:
    """Return what takes notice of a class as it is made."""
    if base := registering_base(side.classes, holder):
        return f"{base.name} keeps a list of its subclasses"
    if side.classes.is_refused(holder):
        return "Python finds no order of lookup for its bases"
    lineage, bases = side.classes.lineage(holder), side.classes.foreign_bases(holder)
    if holder.node.name.startswith("Test") or any("TestCase" in each.name for each in bases):
        if any(name.startswith("test") for each in lineage for name in side.members.own(each)):
            return "a test runner collects it with its tests"
    return _hook(side, holder)
