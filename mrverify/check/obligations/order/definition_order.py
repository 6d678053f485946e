"""Fields or same-named definitions changed order, or a call now comes before what it needs."""

from __future__ import annotations

import ast
import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import partial

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.check.steps import Reorder
from mrverify.memo import once
from mrverify.model.bindings import Binding, Reference
from mrverify.model.decorators import traits
from mrverify.model.escapes import mentions_any, recipients, uses_as_a_whole
from mrverify.model.module import Module, Unit, where
from mrverify.model.program import END
from mrverify.model.syntax import (
    Function,
    decorated_with,
    dotted,
    is_dunder,
    last_name,
)
from mrverify.model.walks import run_at_once

_VALIDATORS = ("validator", "field_validator", "model_validator", "root_validator")
_ORDER_FREE_BASES = ("unittest.", "builtins.", "abc.ABC")


def find(context: Context) -> Iterator[Finding]:
    for pair in context.change.pairs:
        if pair.base.kind == "class":
            yield from _fields(context, pair)
    for module, step in {
        step.pair.target.module: step for step in context.steps_of(Reorder) if not step.pair.target.parent
    }.items():
        if at := _listed_in_order(context, module):
            message = f"the names of {module.path} changed order, and {at.path}:{at.line} goes through them"
            yield Finding("suspect", step.pair.target, message, "restore their order")
    for module in (each for each in context.base.modules.values() if not _keeps_order(context, each)):
        for name, binders in module.by_name.items():
            if len(binders) > 1 or (name in module.binders and len(module.binders[name]) > 1):
                yield from _rebinding(context, module, name, binders)
    for module in context.target.modules.values():
        yield from _called_too_early(context, module)
    for pair, old, new in context.references.changed:
        if new.role == "deferred" and new.eager and isinstance(pair.target.node, Function):
            if _is_bound_later(pair.target, new) and not _is_bound_later(pair.base, old):
                if reader := traits(context.target.classes, new.module, pair.target.node).get("signature"):
                    message = f"{reader} may evaluate this annotation before {new.spelling} is defined"
                    yield Finding("suspect", new, message, f"move {new.spelling} above this line")


def _is_bound_later(unit: Unit, use: Reference) -> bool:
    binders = use.module.binders.get(use.spelling.partition(".")[0])
    return bool(binders and where(binders[0]) >= where(unit.top))


def _listed_in_order(context: Context, module: Module) -> At | None:
    """Return where code goes through a module's namespace, which holds the names in the order of their definitions."""
    calls = module.scopes.nodes(ast.Call, "globals")
    places: list[tuple[Module, ast.expr]] = [(module, each) for each in calls if _gives_the_globals(module, each)]
    for user, node in uses_as_a_whole(context.target.resolver, context.search, module.path):
        outer = user.scopes.parent(node)
        if isinstance(outer, ast.Attribute) or (isinstance(outer, ast.Call) and dotted(outer.func) == "vars"):
            places.append((user, outer))
    for user, node in places:
        outer = user.scopes.parent(node)
        if not isinstance(outer, ast.Subscript | ast.Compare) and last_name(outer) not in ("get", "update"):
            return At(user.path, node.lineno)
    return None


def _gives_the_globals(module: Module, call: ast.Call) -> bool:
    is_at_the_top = module.scopes.places[call].scope.kind == "module" and not call.args
    return dotted(call.func) == "globals" or (is_at_the_top and dotted(call.func) in ("dir", "vars", "locals"))


def _first_swap(context: Context, units: Iterable[Unit]) -> tuple[Unit, Unit] | None:
    """Two target units that stand in the other order than their base units."""
    news = [new for unit in units if (new := context.names.partner.get(unit))]
    swaps = ((a, b) for a, b in itertools.pairwise(news) if a.path == b.path and where(a) > where(b))
    return next(swaps, None)


def _keeps_order(context: Context, module: Module) -> bool:
    """Return whether the units of a base module that are now in one file stand there in their old order."""
    news = filter(None, map(context.names.partner.get, module.walk()))
    by_file = sorted(news, key=lambda unit: unit.path)
    return all(one.path != other.path or one.at <= other.at for one, other in itertools.pairwise(by_file))


def _fields(context: Context, pair: Pair) -> Iterator[Finding]:
    members = [
        each for each in pair.base.members if context.change.pair_of.get(each) not in context.change.inheritance.moves
    ]
    fields = [member for member in members if member.kind == "variable" and not is_dunder(member.name)]
    if (swap := _first_swap(context, members)) is None:
        return
    if chained := _first_swap(context, (each for each in members if decorated_with(each.node, *_VALIDATORS))):
        message = f"the validators of {pair.target} changed order, and each gets what the one before it gave"
        yield Finding("suspect", chained[1], message, f"put {chained[0]} back before {chained[1]}")
        return
    holder, classes = class_of(pair.target), context.target.classes
    lineage, name = classes.lineage(holder), re.escape(pair.target.name)
    near = dict.fromkeys(
        [
            *(each.module for each in lineage),
            *context.search.modules(pair.target.name, also=["vars", "__dict__", "__annotations__"]),
        ]
    )
    texts = "\n".join(module.source.text for module in near)
    lines = [line for line in texts.split("\n") if "vars(" in line or "__dict__" in line]
    itself = rf"(?:\b{name}|\bcls|[\w.]*__class__|type\(self\))"
    takers = recipients(classes, context.search, pair.target.name)
    is_handed = any(mentions_any(each, "vars", "__dict__", "__annotations__", "get_type_hints") for each in takers)
    is_handed |= any(b"locals()" in each.text for each in pair.target.members if each.kind != "method")
    if not is_handed and not any(re.search(rf"vars\({itself}\)|{itself}\.__dict__", each) for each in lines):
        if (swap := _first_swap(context, fields)) is None:
            return
        is_special = any(not base.name.startswith(_ORDER_FREE_BASES) for base in classes.foreign_bases(holder))
        is_special |= any(each.node.decorator_list or each.node.keywords for each in lineage)
        is_listed = re.search(r"__dict__|__annotations__|\bvars\(|__set_name__|get_type_hints", texts)
        values = (getattr(each.node, "value", None) for each in swap)
        is_constant = partial(context.target.inertness.mutability.is_constant, pair.target.module)
        if not (
            is_special or is_listed or any(isinstance(each, ast.Call) and not is_constant(each) for each in values)
        ):
            return
    message = f"the members of {pair.target} changed order, which may set positions, values or output"
    yield Finding("suspect", swap[1], message, f"put {swap[0]} back before {swap[1]}")


def _rebinding(context: Context, module: Module, name: str, binders: list[Unit]) -> Iterator[Finding]:
    """The binders of a name keep their order, and each reader at import keeps its place among them."""
    binding = Binding("definition", module.path, name)
    readers = [
        unit
        for each in context.base.resolver.references(module).eager()
        if each.role != "deferred" and binding in (each.binding, *each.binding.parts)
        if (unit := module.unit_at(each.node))
    ]
    if not _first_swap(context, sorted({*binders, *readers}, key=where)):
        return
    for reader in [None, *dict.fromkeys(readers)]:
        if swap := _first_swap(context, sorted({*binders, reader or binders[0]}, key=where)):
            message = f"{name} is bound more than once, and the statements that bind or read it changed order"
            yield Finding("suspect", swap[1], message, f"put line {swap[0].line} back before line {swap[1].line}")
            return


def _needs_later(side: Side, module: Module, unit: Unit) -> dict[str, Unit]:
    """The module's names that a statement's calls may reach, but that are bound only after it."""
    calls = (node.func if isinstance(node, ast.Call) else node for node in _applied(unit))
    is_calling = any(side.classes.callee(module, func) != "other" for func in calls) or _passes_functions(unit)
    reached, later = [*[unit] * is_calling, *_class_hooks(side, unit)], {}
    at_once = set(run_at_once(unit.node)) if is_calling else set()
    for each in reached:
        for token in (token for inner in each.walk() for token in side.tokens(inner) if token.kind == "reference"):
            use = token.reference
            if (
                use.role != "code"
                or use.is_write
                or not isinstance(use.node, ast.expr)
                or (each is unit and use.node not in at_once)
            ):
                continue
            name = use.spelling.partition(".")[0]
            binders = module.binders.get(name, [])
            if binders and where(binders[0]) > where(unit) and name not in unit.names:
                later[name] = each
            reached += [binder for binder in binders if isinstance(binder, Unit) and binder not in reached]
    return later


def _class_hooks(side: Side, unit: Unit) -> list[Unit]:
    """Return the methods of a class's own module that run as Python makes the class."""
    if not isinstance(unit.node, ast.ClassDef) or not (unit.node.bases or unit.node.keywords):
        return []
    classes, holder = side.classes, class_of(unit)
    hooks = [classes.method(holder, "__init_subclass__", skip=1)]
    if any(base.name.startswith("enum.") for base in classes.foreign_bases(holder)):
        hooks += (classes.method(holder, name) for name in ("__new__", "__init__", "_generate_next_value_"))
    for each in classes.lineage(holder):
        for meta in filter(None, (classes.named(each.module, keyword.value) for keyword in each.node.keywords)):
            hooks += (classes.method(meta, name) for name in ("__new__", "__init__", "__prepare__"))
    return [unit.module.by_node[each.node] for each in hooks if each and each.node in unit.module.by_node]


def _applied(unit: Unit) -> Iterator[ast.AST]:
    for node in run_at_once(unit.node):
        if isinstance(node, ast.Call):
            yield node
        yield from getattr(node, "decorator_list", ())


def _passes_functions(unit: Unit) -> bool:
    return any(isinstance(node, ast.Call) and (node.args or node.keywords) for node in run_at_once(unit.node))


def _import_positions(module: Module) -> set[tuple[str, int]]:
    """Return each name that a module imports, with the number of statements before that import."""
    return {(each.name, bisect_left(module.units, where(each), key=where)) for each in module.eager_imports}


@once
def _new_names(context: Context) -> dict[str, str]:
    return {each.base.name: each.target.name for each in context.change.renamed}


def _overtaken(context: Context, module: Module, old: Module | None) -> Iterator[Unit]:
    """Yield a module's statements, less those after which it binds only names that came after them in the base too."""
    renamed = _new_names(context)
    last = {renamed.get(name, name): unit.at for unit in (old.units if old else ()) for name in unit.names}
    firsts = sorted((where(binders[0]), last.get(name, (0, 0))) for name, binders in module.binders.items() if name)
    earliest = [*itertools.accumulate((was for _, was in reversed(firsts)), min, initial=END)][::-1]
    for unit in module.units:
        pair, after = context.change.pair_of.get(unit), bisect_right(firsts, (unit.at, END))
        if pair and (pair.base.module is not old or earliest[after] <= pair.base.top.at):
            yield unit


def _called_too_early(context: Context, module: Module) -> Iterator[Finding]:
    old = context.base.modules.get(context.file_moves.origin(module.path))
    if old and [each.names for each in old.units] == [each.names for each in module.units]:
        last_import = max(map(where, module.top_imports), default=(0, 0))
        if not module.units or last_import < where(module.units[0]):
            return
        is_as_written = [each.text for each in old.units] == [each.text for each in module.units]
        if is_as_written and _import_positions(old) == _import_positions(module):
            return
    renamed = _new_names(context)
    for unit in _overtaken(context, module, old):
        pair = context.change.pair_of.get(unit)
        if pair and not unit.guarded and (later := _needs_later(context.target, module, unit)):
            known = _needs_later(context.base, pair.base.module, pair.base.top)
            # A name that came later in the base too can be reached anew only through an edit.
            was_later = (each for each in pair.base.module.units if where(each) > where(pair.base.top))
            excused = {
                renamed.get(each, each) for each in (*known, *(name for each in was_later for name in each.names))
            }
            for name in sorted(later.keys() - excused)[:1]:
                message = f"this runs at import and may reach {name}, through {later[name]}, before that is defined"
                yield Finding("suspect", unit, message, f"move {name} above this line")
