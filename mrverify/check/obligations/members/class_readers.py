"""The code that reads what a class has in its own body, or which ancestors it has."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.module import Module
from mrverify.model.subclasses import is_base_or_type, is_passive
from mrverify.model.syntax import last_name, line_of

_BODY = ("__dict__", "vars", "classify_class_attrs")
_ANNOTATIONS = ("__annotations__", "get_type_hints", "get_annotations")
_ANCESTRY = ("__bases__", "__base__", "__mro__", "mro", "getmro", "__orig_bases__", "__subclasses__")


def body_readers(context: Context) -> Iterator[Finding]:
    inheritance = context.change.inheritance
    members = [*(pair.target for pair in inheritance.moves), *inheritance.accounted]
    words = _BODY + _ANNOTATIONS * any(isinstance(each.node, ast.AnnAssign) for each in members)
    holders = {*inheritance.joined, *filter(None, map(inheritance.counterpart, inheritance.left))}
    for at, word in _reads(context, holders | set(inheritance.heirs.values()), words):
        message = f"members moved between the bodies of classes, and this reads such a body through {word}"
        yield Finding("suspect", at, message, "check that it follows the bases too")


def ancestry_readers(context: Context) -> Iterator[Finding]:
    inheritance, base, target = context.change.inheritance, context.base, context.target
    changed, traded = set[Class](), dict[Class, Class]()
    for old, new in inheritance.heirs.items():
        before, after = list(map(inheritance.counterpart, base.classes.lineage(old))), target.classes.lineage(new)
        changed |= set(after) if before != after else set()
        traded |= {
            each: new for each in {*before} ^ {*after} if each and inheritance.origin(each) and each not in traded
        }
        if target.subclasses.has_unknown_base(new) and not target.classes.lineage(new)[1:]:
            message = f"{new.node.name} may derive from a class whose members moved, and its bases are not known"
            yield Finding("suspect", At(new.module.path, new.node.lineno), message, "check its order of lookup")
    for at, word in _reads(context, changed, _ANCESTRY):
        yield Finding("suspect", at, f"a hierarchy has other classes now, and this reads {word}", "check what it finds")
    for ancestor, heir in traded.items():
        for module, node in target.subclasses.mentions(ancestor):
            outer = module.scopes.parent(node)
            is_plain = isinstance(outer, ast.Attribute) or getattr(outer, "func", None) is node
            if not is_plain and not is_base_or_type(module, node) and not _is_super_argument(module, node):
                message = f"whether a {heir.node.name} is a {ancestor.node.name} has changed, and this may ask"
                yield Finding("suspect", At(module.path, node.lineno), message, "use a new mixin instead")
    for unit in inheritance.accounted:
        if (
            unit.kind == "class"
            and base.modules.get(unit.path) is unit.module
            and not inheritance.counterpart(class_of(unit))
        ):
            for path in context.search.files(unit.name):
                is_code = target.program.is_python(path) and target.program.module(path).source.mentions(unit.name)
                if is_code or not path.endswith((".py", ".md", ".rst")):
                    line = context.search.text(path).partition(unit.name)[0].count("\n") + 1
                    yield Finding(
                        "suspect", At(path, line), f"the class {unit} is gone, and this names it", "update it"
                    )


def _is_super_argument(module: Module, node: ast.expr) -> bool:
    return last_name(getattr(module.scopes.parent(node), "func", None)) == "super"


def _reads(context: Context, holders: Collection[Class], words: Collection[str]) -> Iterator[tuple[At, str]]:
    """Yield the uses of these words that may be about one of some classes: in them, or where they are handed."""
    target = context.target
    family = {each for holder in holders for each in target.classes.lineage(holder)}
    places: dict[ast.AST, Module] = {each.node: each.module for each in family}
    for module, node in dict.fromkeys(each for holder in holders for each in target.subclasses.mentions(holder)):
        outer = module.scopes.parent(node)
        if not is_passive(module, node) and getattr(outer, "func", None) is not node:
            is_member = isinstance(outer, ast.Attribute)
            unit = module.unit_at(node)
            places[outer if outer and is_member else unit.top.node if unit else node] = module
            if not is_member and not isinstance(outer, ast.Call):  # It is kept in a variable or a table.
                places[module.source.tree] = module
        call = module.scopes.parent(outer) if outer and getattr(outer, "func", None) is node else outer
        if isinstance(call, ast.Call) and isinstance(callee := target.classes.callee(module, call.func), Callee):
            places[callee.node] = callee.module
    for module in dict.fromkeys(places.values()):
        for word in filter(module.source.holds, words):
            for use in (*module.scopes.names(word), *module.scopes.attributes(word)):
                is_inside = not places.keys().isdisjoint((use, *module.scopes.ancestors(use)))
                if is_inside and _may_be_class(context, module, use, family):
                    yield At(module.path, line_of(use)), word


def _may_be_class(context: Context, module: Module, use: ast.AST, family: Collection[Class]) -> bool:
    """Return whether `vars(x)`, `x.__dict__` or the like may be asked of one of some classes."""
    classes, call = context.target.classes, module.scopes.parent(use)
    is_function = isinstance(call, ast.Call) and call.func is use and bool(call.args)
    owner = call.args[0] if isinstance(call, ast.Call) and is_function else getattr(use, "value", None)
    if owner is None:
        return False
    if named := classes.named(module, owner):
        return named in family
    is_instance = classes.self_of(module, owner) and last_name(owner) == "self"
    binding = context.target.resolver.binding(module, owner)
    return not (is_instance and last_name(use) in _BODY) and not (binding and binding.kind in ("module", "external"))
