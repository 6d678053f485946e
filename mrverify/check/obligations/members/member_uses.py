"""The code that could tell that a class gained or lost a member, or that it takes it from another class now."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.members.stale_attribute import attribute_uses
from mrverify.model import reflection
from mrverify.model.conventions import PROTOCOLS
from mrverify.model.failure import is_caught
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import is_declaration
from mrverify.model.module import Module
from mrverify.model.stdlib import may_use
from mrverify.model.summary import Use
from mrverify.model.syntax import Function, decorated_with, is_dunder, is_prose, last_name, line_of, string

_LISTS_MEMBERS = ("dir", "getmembers", "getmembers_static")
_MISSES = ("AttributeError", "Exception", "BaseException", "")


def gain_observers(context: Context, name: str, gainers: Sequence[Class]) -> Iterator[Finding]:
    """Yield the first place that may tell that one of some classes has a member that it did not have."""
    used = [each for each in gainers if context.target.subclasses.is_used_directly(each) or _is_protocol(each)]
    for holder, at, reason in _observers(context, name, used) if used else ():
        message = f"{holder.node.name} did not have {name} and now does, and {reason}"
        yield Finding("suspect", at, message, f"keep {name} from the classes that did not have it")
        return


def loss_observers(context: Context, name: str, losers: Sequence[Class]) -> Iterator[Finding]:
    """Yield the places that may still look for a member on one of the classes that no longer have it."""
    target, mend = context.target, "keep it where all its users inherit it"
    used = [each for each in losers if target.subclasses.is_used_directly(each) or _is_protocol(each)]
    found = {at: (holder, reason) for holder, at, reason in list(_observers(context, name, used) if used else ())[:1]}
    for module, node, owner, must_exist in attribute_uses(context, name):
        at, this = At(module.path, line_of(node)), target.classes.self_of(module, owner)
        exact = target.callees.instance_of(module, owner, None)
        if last_name(getattr(owner, "func", None)) == "super" or not (must_exist or exact):
            continue
        if exact in losers and exact:
            is_certain = must_exist and not target.classes.has(exact, name) and not is_caught(module, node)
            is_certain = is_certain and not target.classes.foreign_bases(exact) and not _has_fallback(context, exact)
            yield Finding("breaks" if is_certain else "suspect", at, f"{exact.node.name} no longer has {name}", mend)
        elif this:
            reached = [each for each in (*used, *[this] * (this in losers)) if this in target.classes.lineage(each)]
            is_gone_too = this not in losers and name in target.members.own(this)
            found |= {at: (reached[0], "this uses it")} if reached and not is_gone_too else {}
        elif used and not exact and target.classes.receiver(module, owner) != "other":
            found[at] = used[0], "this may be a use of it"
    for at, (holder, reason) in found.items():
        yield Finding("suspect", at, f"{holder.node.name} no longer has {name}, and {reason}", mend)


def _observers(context: Context, name: str, classes: Sequence[Class]) -> Iterator[tuple[Class, At, str]]:
    for holder in classes:
        if reason := _asked_implicitly(context, holder, name):
            yield holder, At(holder.module.path, holder.node.lineno), reason
    for at, reason in _asked_by_name(context, name):
        yield classes[0], at, reason
    for holder in classes:
        yield from ((holder, at, "this looks up members by computed names") for at in _computed(context, holder, name))


def _asked_implicitly(context: Context, holder: Class, name: str) -> str:
    target = context.target
    nodes = [node for each in target.classes.lineage(holder) for node in target.members.own(each).get(name, ())]
    if is_dunder(name):
        return "Python looks for that name"
    if _is_protocol(holder):
        return "that changes what the protocol asks for"
    if name in PROTOCOLS or re.match(r"test|pytest|(?:async)?(?:set_?up|tear_?down)", name, re.IGNORECASE):
        return "libraries or test runners look for that name"
    if _has_fallback(context, holder):
        return "its __getattr__ may answer for that name"
    if any(decorated_with(node, "abstractmethod", "abstractproperty", "fixture") for node in nodes[:1]):
        return "its decorator has an effect on each class that inherits it"
    for base in target.classes.foreign_bases(holder):
        if base.kind != "external" or may_use(base.name, name) or re.match(r"(?:visit|do|help|complete)_", name):
            return f"the base class {base.name} may use that name"
    is_assigned = any(
        isinstance(node, ast.Attribute)
        or (each.node.decorator_list and is_declaration(each.module.scopes.parent(node)))
        for each in target.classes.lineage(holder)
        for node in target.classes.binders(each, name)
    )
    if is_assigned and not (nodes and isinstance(nodes[0], Function) and not nodes[0].decorator_list):
        return "its methods assign an attribute of that name"
    return ""


def _asked_by_name(context: Context, name: str) -> Iterator[tuple[At, str]]:
    """Yield the places that may ask any object whether it has a member."""
    pieces = {name[: match.end()] for match in re.finditer(r"[a-z\d]_", name)} - {name}
    pieces |= {name[match.start() :] for match in re.finditer(r"(?<=[a-z\d])_\w", name)}
    context.search.prepare(pieces)
    for word in (name, *sorted(pieces)):
        for module in context.search.modules(word, Use.STRING_WORD):
            if word == name or module.source.matches(r"(?:get|has)attr\(|\bdir\(|getmembers"):
                for node in module.scopes.strings(word):
                    if _names(module, node, word):
                        yield At(module.path, node.lineno), f"this may ask for it by name, with {word!r}"
    for module in context.search.modules(name, Use.DEFINITION | Use.NAME, also=["runtime_checkable"]):
        for kind in module.scopes.nodes(ast.ClassDef):
            if _is_protocol(Class(module, kind)) and name in module.scopes.inner[kind].binders:
                yield At(module.path, kind.lineno), f"the protocol {kind.name} asks for it"
    for module, use, owner, must_exist in attribute_uses(context, name):
        is_pattern = isinstance(use, ast.MatchClass)
        if is_pattern or (must_exist and _survives_a_miss(module, use, owner, context)):
            yield At(module.path, line_of(use)), "this goes on in another way where it is missing"
        elif not must_exist and isinstance(use, ast.Attribute) and _is_property(context, name):
            if not context.target.classes.self_of(module, owner):
                yield At(module.path, line_of(use)), "this assigns an attribute of that name"


def _names(module: Module, node: ast.Constant, word: str) -> bool:
    """Return whether a string is a word, or a template or a list of names in which the word stands alone."""
    text, outer = string(node) or "", module.scopes.parent(node)
    if word not in text or outer is None or is_prose(outer) or node in module.scopes.quoted:
        return False
    if (found := reflection.accessed_by(module.scopes, node)) and found.writes:
        return False
    is_list = last_name(outer) == "split"
    return word in (re.split(r"[\s,]+", text) if is_list else [re.sub(r"%\w|\{\w*\}", "", text)])


def _survives_a_miss(module: Module, use: ast.AST, owner: ast.expr, context: Context) -> bool:
    """Return whether a failed lookup is caught, on a receiver that may have lacked the member on one side."""
    this = context.target.classes.self_of(module, owner)
    origin = context.change.inheritance.origin(this) if this else None
    name = use.attr if isinstance(use, ast.Attribute) else string(use) or ""
    if (
        this
        and origin
        and context.base.members.providers(origin, name)
        and context.target.members.providers(this, name)
    ):
        return False
    for outer in module.scopes.ancestors(use):
        caught = [each.type or ast.Name("") for each in getattr(outer, "handlers", ())]
        caught += [item.context_expr for item in getattr(outer, "items", ()) if "suppress" in ast.dump(item)]
        caught += [item.context_expr for item in getattr(outer, "items", ()) if "aises" in ast.dump(item)]
        if any(isinstance(each, ast.Name) and each.id in _MISSES for node in caught for each in ast.walk(node)):
            return True
        if isinstance(outer, Function):
            break
    return False


def _computed(context: Context, holder: Class, name: str) -> Iterator[At]:
    """Yield where a class, an ancestor or a file that names the class lists members or looks them up by a variable."""
    target = context.target
    lineage = target.classes.lineage(holder)
    modules = [*(each.module for each in lineage), *(module for module, _ in target.subclasses.mentions(holder))]
    for module in dict.fromkeys(modules):
        for call in module.scopes.nodes(ast.Call, "getattr", "hasattr", *_LISTS_MEMBERS):
            found = reflection.access(call)
            is_computed = found is not None and string(found.name) is None and not found.writes
            if call.args and (is_computed or last_name(call.func) in _LISTS_MEMBERS):
                owner = call.args[0]
                this = target.classes.self_of(module, owner) or target.callees.instance_of(module, owner, None)
                binding = target.resolver.binding(module, owner)
                is_object = not (binding and binding.kind in ("module", "external"))
                if this in lineage if this else is_object and not (is_computed and name.startswith("_")):
                    yield At(module.path, call.lineno)


def class_writes(context: Context, name: str, exposed: Collection[Class]) -> Iterator[Finding]:
    """Yield what replaces, deletes or compares a member on a class that its lookup newly passes, or no longer does."""
    classes, moves = context.target.classes, context.change.inheritance.moves
    mend = "do that to the class that has it now, or keep it where it was"
    for module, node, owner, _ in attribute_uses(context, name) if any(e.target.name == name for e in moves) else ():
        access, named = reflection.accessed_by(module.scopes, node), classes.named(module, owner)
        outer, at = module.scopes.parent(node), At(module.path, line_of(node))
        is_deleted = (
            isinstance(getattr(node, "ctx", None), ast.Del) or last_name(getattr(outer, "func", None)) == "delattr"
        )
        is_written = isinstance(getattr(node, "ctx", None), ast.Store) or bool(access and access.writes)
        is_instance = classes.self_of(module, owner) and last_name(owner) == "self"
        if is_instance or classes.receiver(module, owner) == "other":
            continue
        if is_deleted or (is_written and exposed and (named in exposed or not named)):
            yield Finding("suspect", at, f"{name} moved to another class, so changing it here has other effects", mend)
        elif isinstance(outer, ast.Compare) and any(each.is_shared and each.target.name == name for each in moves):
            if sum(last_name(each) == name for each in (outer.left, *outer.comparators)) > 1:
                yield Finding(
                    "suspect", at, f"the copies of {name} are other objects now, and this compares them", mend
                )
    for holder in exposed:
        for module in context.search.modules(name, Use.STRING_WORD, also=[holder.node.name]):
            for text in module.scopes.strings(name):
                if (string(text) or "").endswith(f"{holder.node.name}.{name}"):
                    if reflection.is_patch_target(module.scopes, text) or reflection.ends_patch_target(
                        module.scopes, text
                    ):
                        message = f"{name} moved to another class, so patching it here has other effects"
                        yield Finding("suspect", At(module.path, text.lineno), message, mend)


def _is_property(context: Context, name: str) -> bool:
    moved = (pair.target.node for pair in context.change.inheritance.moves if pair.target.name == name)
    return any(
        getattr(node, "decorator_list", None) or isinstance(getattr(node, "value", None), ast.Call) for node in moved
    )


def _has_fallback(context: Context, holder: Class) -> bool:
    return any(context.target.classes.has(holder, hook) for hook in ("__getattr__", "__getattribute__"))


def _is_protocol(holder: Class) -> bool:
    return decorated_with(holder.node, "runtime_checkable")
