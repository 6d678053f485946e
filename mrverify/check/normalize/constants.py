"""Put the value of a constant of a module or a class in the place of its name."""

from __future__ import annotations

import ast

from mrverify.check.normalize.dispatch import Reached, reached
from mrverify.check.normalize.evaluation import is_literal
from mrverify.check.normalize.form import Form, Site
from mrverify.check.normalize.resolve import TreeBuilder
from mrverify.model.hierarchy import Class
from mrverify.model.stdlib import CONSTANTS
from mrverify.model.syntax import last_name, string
from mrverify.model.tree import Opaque, Ref, Slot, children, origin, walk, walk_slots

# Equal arguments give these equal values that cannot change, and making one does nothing else.
_MAKERS = {"builtins.frozenset", "builtins.float", "builtins.range", "builtins.tuple", "re.compile"}
_MAKERS |= {"datetime.timedelta", "datetime.date", "decimal.Decimal", "fractions.Fraction", "struct.Struct"}
_MAKERS |= {"pathlib.Path", "pathlib.PurePath", "pathlib.PurePosixPath"}
_ONLY_READ = {
    f"builtins.{name}" for name in ("len", "sorted", "list", "set", "tuple", "frozenset", "enumerate", "dict")
}
_READING_METHODS = {"get", "keys", "values", "items", "index", "count", "copy"}


def inline_constants(form: Form) -> None:
    parents = {child: node for node in walk(form.tree) for child in children(node)}
    for slot in walk_slots(form.tree):
        found = reached(form.usage, node := slot.get(), form.wanted)
        if found and _may_stand_in(form, found, node) and form.has_room_for(found.unit):
            site = Site(found.unit, found.unit.node, found.unit.name, origin(node), origin(node), found.objection)
            tree = TreeBuilder(form.usage.side, found.unit, via=site.via).build()
            value = getattr(tree, "value", None)
            if isinstance(value, ast.expr) and not isinstance(value, ast.Lambda):
                site.object_that(_objection(form, found, value, slot, parents))
                slot.put(value)
                form.record(site)


def _may_stand_in(form: Form, found: Reached, node: ast.AST) -> bool:
    statement = found.unit.node
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    if found.unit.kind != "variable" or len(targets) > 1 or not isinstance(targets[0], ast.Name):
        return False
    if found.unit is form.unit or form.is_inside(origin(node), statement):
        return False
    return found.receiver is None or form.usage.is_fixed(found.receiver)


def _objection(form: Form, found: Reached, value: ast.expr, slot: Slot, parents: dict[ast.AST, ast.AST]) -> str:
    unit = found.unit
    if unit.parent and isinstance(unit.parent.node, ast.ClassDef):
        classes, holder = form.usage.classes, Class(unit.module, unit.parent.node)
        family = form.usage.subclasses.family(holder)
        if any(classes.foreign_bases(each) or each.node.decorator_list for each in (*family, *classes.lineage(holder))):
            return f"{unit.parent} may make a field or a member of it"
        if isinstance(value, Ref) and _may_be_function(form, value):
            return "a function that a class holds is passed the object as its first argument"
    elif form.usage.side.program.makes_names(unit.module):
        return f"{unit.path} may assign it by a computed name"
    elif form.usage.is_filled_from_outside(unit.path):
        return f"another file assigns to {unit.path} by computed names"
    is_single = isinstance(value, Ref) or isinstance(getattr(value, "value", ""), bool | None)
    is_operand = any(isinstance(each, ast.Is | ast.IsNot) for each in getattr(slot.parent, "ops", ()))
    if not is_single and (is_operand or unit.module.compares_by_identity(unit.name)):
        return "it is compared by identity, and an equal value may be another object"
    if _is_constant(form, value):
        return ""
    if not _is_table(form, value):
        return "its value is worked out once, at import, and is not shown to be a constant"
    is_read = _only_reads(slot, parents) and (origin(value).unit in form.unpaired)
    return "" if is_read else "its value can be changed, and every use shares it"


def _may_be_function(form: Form, value: Ref) -> bool:
    binding = value.reference.binding
    units = form.usage.side.program.units(binding)
    return units[0].kind in ("function", "method") if units else binding.short_name.islower()


def _may_be_zero(form: Form, node: ast.AST) -> bool:
    """Return whether a divisor may be zero. Dividing at import would then fail where a guard kept the code from it."""
    if isinstance(node, Ref):
        if node.reference.binding.name in CONSTANTS:
            return False
        values = [getattr(unit.node, "value", None) for unit in form.usage.side.program.units(node.reference.binding)]
        return not values or any(each is None or _may_be_zero(form, each) for each in values)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Pow):
        return _may_be_zero(form, node.left) or _may_be_zero(form, node.right)
    return not (isinstance(node, ast.Constant) and node.value)


def _is_operand(form: Form, node: ast.AST) -> bool:
    """Return whether something can be computed from a constant with the same result at any time.

    A library's variable may be a list that changes, and arithmetic on decimals follows the current context.
    """
    for each in walk(node):
        if isinstance(each, Ref) and each.reference.binding.kind == "external":
            binding = each.reference.binding
            is_known = binding.name in _MAKERS or binding.name in CONSTANTS or binding.short_name.isupper()
            if binding.name == "decimal.Decimal" or not is_known:
                return False
    return _is_constant(form, node) or _is_table(form, node)


def _is_constant(form: Form, node: ast.AST) -> bool:
    """Return whether an expression gives an equal, immutable value whenever it is evaluated."""
    if isinstance(node, Ref):
        units = form.usage.side.program.units(node.reference.binding)
        is_variable = bool(units) and units[0].kind == "variable"
        is_known = not is_variable or units[0] in form.wanted or is_literal(getattr(units[0].node, "value", None))
        return is_known and node.reference.binding.name != "os.environ" and form.usage.is_lasting(node)
    if isinstance(node, ast.Call):
        is_maker = isinstance(node.func, Ref) and node.func.reference.binding.name in _MAKERS
        arguments = (*node.args, *(each.value for each in node.keywords))
        return is_maker and all(
            _is_operand(form, each) and "nan" not in (string(each) or "").lower() for each in arguments
        )
    if isinstance(node, ast.Tuple):
        return all(_is_constant(form, each) for each in node.elts)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod) and not string(node.left):
        if _may_be_zero(form, node.right):
            return False
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.JoinedStr | ast.FormattedValue):
        return all(_is_constant(form, each) and _is_operand(form, each) for each in children(node))
    return is_literal(node) and not isinstance(node, Opaque)


def _is_table(form: Form, node: ast.AST) -> bool:
    is_display = isinstance(node, ast.List | ast.Set) or (isinstance(node, ast.Dict) and None not in node.keys)
    return is_display and all(_is_constant(form, each) for each in children(node))


def _only_reads(slot: Slot, parents: dict[ast.AST, ast.AST]) -> bool:
    """Return whether a use of a list, a set or a dictionary neither changes it nor lets it escape."""
    user = slot.parent
    if isinstance(user, ast.Compare):
        return slot.field == "comparators" and isinstance(user.ops[slot.at or 0], ast.In | ast.NotIn)
    if isinstance(user, ast.Subscript):
        return slot.field == "value" and isinstance(user.ctx, ast.Load)
    if isinstance(user, ast.Attribute):
        return user.attr in _READING_METHODS and getattr(parents[user], "func", None) is user
    if isinstance(user, ast.Call) and slot.field == "args":
        if isinstance(user.func, Ref):
            return user.func.reference.binding.name in _ONLY_READ
        return last_name(user.func) == "join" and isinstance(getattr(user.func, "value", None), ast.Constant)
    return slot.field == "iter" or isinstance(user, ast.Starred) or (isinstance(user, ast.keyword) and not user.arg)
