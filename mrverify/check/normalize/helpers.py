"""A function that is about to be put in the place of a call, and the preconditions of that."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from mrverify.check.normalize.arguments import Bound, bind, name_of
from mrverify.check.normalize.dataflow import Dataflow
from mrverify.check.normalize.dispatch import Reached
from mrverify.check.normalize.evaluation import holds, is_literal
from mrverify.check.normalize.form import Block, Form, Site
from mrverify.check.normalize.frames import counts_frames, ends_iteration, frame_reader, warns
from mrverify.check.normalize.lifetimes import is_resource
from mrverify.check.normalize.resolve import TreeBuilder, as_function
from mrverify.check.normalize.returns import returns_in
from mrverify.model.hierarchy import Class
from mrverify.model.summary import Use
from mrverify.model.syntax import Function, decorated_with, defaults_of, parameters
from mrverify.model.tree import (
    SCOPES,
    Opaque,
    Ref,
    Var,
    assigned,
    builtin,
    origin,
    placed,
    read,
    variables,
    walk,
    written,
)

_NEUTRAL_DECORATORS = {"builtins.staticmethod", "builtins.classmethod", "builtins.property", "typing.final"}
_MANAGERS = {"contextlib.contextmanager", "contextlib.asynccontextmanager"}
_COMPILERS = ("jit", "njit", "script", "script_method", "vectorize", "guvectorize", "kernel")


@dataclass
class Call:
    """One call, with a private copy of its function's tree. `node` is all that the function's result replaces."""

    node: ast.expr
    function: Function
    bound: Bound
    site: Site

    @property
    def is_generator(self) -> bool:
        return holds((ast.Yield, ast.YieldFrom), *self.function.body)


def callee_of(node: ast.AST) -> tuple[ast.expr, ast.Call | None] | None:
    """Return what an expression calls and the call, through `await` and `yield from`. A property has no call."""
    inner = node.value if isinstance(node, ast.Await | ast.YieldFrom) else node
    if isinstance(inner, ast.Call):
        return inner.func, inner
    return (node, None) if isinstance(node, ast.Attribute) else None


def call_of_unit(form: Form, node: ast.expr, call: ast.Call | None, found: Reached) -> Call | None:
    """Prepare a call of a function, a method or a property, or return None if it cannot even be shown inlined."""
    unit, use = found.unit, origin(call.func if call else node)
    is_property = decorated_with(unit.node, "property")
    if is_property != (call is None) or (is_property and found.on_class):
        return None
    if call and not (written(call) and isinstance(written(call.func), ast.Name | ast.Attribute)):
        return None  # The call is in the form that a changed signature gave it, which its function does not take.
    site = Site(unit, unit.node, unit.name, use, origin(node), found.objection)
    function = as_function(TreeBuilder(form.usage.side, unit, form.in_helpers, site.via).build())
    receivers = _receivers(form, found)
    if function is None or receivers is None:
        return None
    for inner in walk(function) if found.through else ():
        if isinstance(inner, Opaque) and found.through and unit.parent and inner.text == f"super in {unit.parent.name}":
            inner.text = found.through.text  # The rule `changed-lookup` shows that it gives what the other side's does.
    decorators = (each.reference.binding.name if isinstance(each, Ref) else "" for each in function.decorator_list)
    unusual = set(decorators) - _NEUTRAL_DECORATORS
    is_entered = (
        isinstance(origin(node).unit.module.scopes.parent(origin(node).node), ast.withitem) if written(node) else False
    )
    site.is_entered = is_entered and len(unusual) == 1 and unusual <= _MANAGERS
    if unusual and not site.is_entered:
        site.object_that("it is decorated")
    if is_property and unit.parent and isinstance(unit.parent.node, ast.ClassDef):
        family = form.usage.subclasses.family(Class(unit.module, unit.parent.node))
        if any(form.usage.classes.has(each, "__getattr__") for each in family):
            site.object_that("an AttributeError in a property goes to __getattr__")
    if reader := frame_reader(form.usage.side, unit):
        site.object_that(f"{reader} may look at the function that it runs in")
    if unit.parent is not form.unit.parent and any(_is_named(each, "__class__") for each in walk(function)):
        site.object_that("it reads __class__")
    arguments, keywords = (call.args, call.keywords) if call else ([], [])
    return prepared(form, node, function, site, [*receivers, *arguments], keywords)


def construction(form: Form, node: ast.AST) -> Call | None:
    """Prepare the making of an object of a class that is new or gone. That is only shown, and never passes."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, Ref):
        return None
    members = (each for holder in form.usage.side.program.units(node.func.reference.binding) for each in holder.members)
    unit = next((each for each in members if each.name == "__init__" and each in form.wanted), None)
    if not unit or unit not in form.unpaired or form.is_inside(origin(node), unit.node) or not form.has_room_for(unit):
        return None
    site = Site(
        unit, unit.node, unit.qualname, origin(node.func), origin(node), "it keeps its values in an object of its own"
    )
    function = as_function(TreeBuilder(form.usage.side, unit, form.in_helpers, site.via).build())
    this = variables(*parameters(function.args))[:1] if function else []
    if not function or not this or returns_in(function.body):
        return None
    function.body.append(placed(ast.Return(read(this[0].local, node)), node))
    return prepared(form, node, function, site, [placed(Opaque("a new object"), node), *node.args], node.keywords)


def _is_named(node: ast.AST, name: str) -> bool:
    return isinstance(node, Ref) and node.reference.binding.name == name


def _receivers(form: Form, found: Reached) -> list[ast.expr] | None:
    """Return the argument that a method gets by being looked up, if any."""
    receiver, node = found.receiver, found.unit.node
    if not found.unit.parent or decorated_with(node, "staticmethod"):
        return [] if receiver is None or form.usage.is_fixed(receiver) else None
    if not decorated_with(node, "classmethod"):
        return (
            [receiver]
            if receiver and not found.on_class
            else []
            if not receiver or isinstance(receiver, Ref | Var)
            else None
        )
    if receiver is None or found.on_class:
        return [receiver] if receiver else None
    return [placed(ast.Call(builtin("type", receiver), [receiver], []), receiver)]


def prepared(
    form: Form, node: ast.expr, function: Function, site: Site, arguments: list[ast.expr], keywords: list[ast.keyword]
) -> Call | None:
    if (bound := bind(function.args, arguments, keywords)) is None:
        return None
    call = Call(node, function, bound, site)
    is_async = isinstance(function, ast.AsyncFunctionDef)
    if site.is_entered:
        if ends_iteration(site.definition):
            site.object_that("a StopIteration that leaves it becomes a RuntimeError")
    elif isinstance(node, ast.Await) != is_async or isinstance(node, ast.YieldFrom) != call.is_generator:
        if not isinstance(node, ast.Call):
            return None
        site.object_that("it is not awaited here" if is_async else "it is a generator, and nothing yields from it here")
    for objection in _objections(form, call, keywords):
        site.object_that(objection)
    return call


def _objections(form: Form, call: Call, keywords: list[ast.keyword]) -> Iterator[str]:
    function, usage = call.function, form.usage
    for parameter, default in defaults_of(function.args).items():
        if not is_literal(default) and not (isinstance(default, Ref) and usage.is_lasting(default)):
            yield f"the default of {name_of(parameter)} is made once, where it is defined"
    if counts_frames(call.site.definition):
        yield "it counts the frames above it"
    if call.site.unit.module is not form.unit.module and warns(call.site.definition):
        yield "its warning would come from another module, and filters may name the old one"
    if decorated_with(form.unit.node, *_COMPILERS):
        yield f"{form.unit} is compiled, and it is not"
    generics = {var.local for var in variables(*getattr(function, "type_params", ()))}
    if generics and any(var.local in generics for var in variables(*function.body)):
        yield "it uses its own type parameters"
    if any(keyword.arg is None for keyword in keywords):
        for name in map(name_of, (*function.args.args, *function.args.kwonlyargs)):
            if name != "self" and _may_be_a_key(form, call, name):
                yield f"what `**` passes may hold {name}, which is the name of one of its parameters"


def _may_be_a_key(form: Form, call: Call, name: str) -> bool:
    """Return whether any other call passes a keyword of this name, or any string spells it."""
    own = getattr(call.site.call.node, "keywords", ())
    for module in form.usage.side.index.modules(name, Use.KEYWORD | Use.STRING):
        if any(each not in own for each in module.scopes.keywords(name)) or module.source.mentions(name, Use.STRING):
            return True
    return False


def objections_in_block(form: Form, call: Call, block: Block, is_last: bool) -> Iterator[str]:
    """Yield the ways in which it matters that the function's variables become those of its caller."""
    function = call.function
    flow = Dataflow(function, form.usage.swallows)
    call.site.unset = {var.local.name for var in flow.unset}
    if block.in_loop:
        for var in flow.unset:
            yield f"`{var.local.name}` may be unset in it, and in a loop would keep its last value"
        for local in (each for each in flow.own if each.is_captured):
            yield f"a closure holds `{local.name}`, of which each call has its own and a loop only one"
    passed = {var.local for var in variables(*parameters(function.args))}
    stored = (each.value for each in walk(*function.body) if isinstance(each, ast.Assign) and not assigned(each))
    results = (part for each in returns_in(function.body) for part in getattr(each.value, "elts", [each.value]))
    returned = {each.local for each in (*stored, *results) if isinstance(each, Var)}
    for node in walk(*function.body, skip=SCOPES):
        if isinstance(node, Var) and isinstance(node.ctx, ast.Del) and node.local in passed:
            yield f"`del {node.local.name}` in it leaves the caller's variable alive"
        found = assigned(node)
        if found and not is_last and found[0] not in returned and is_resource(form, found[1]):
            yield f"what `{found[0].name}` holds is released when it returns"
    if block.is_guarded and isinstance(call.node, ast.Await | ast.YieldFrom):
        if ends_iteration(call.site.definition) or ends_iteration(form.unit.node):
            yield "a StopIteration that leaves it becomes a RuntimeError before the caller can catch it"
