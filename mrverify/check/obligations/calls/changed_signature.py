"""A function takes its arguments in another way, and a call that did not follow may reach it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter

from mrverify.check.callers import Caller, callers, members_named, reach, strings_naming, unnamed_makers
from mrverify.check.normalize.signatures import Site
from mrverify.check.normalize.signatures.arguments import Passed, passed_to
from mrverify.check.normalize.signatures.forwarding import is_forwarder
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature
from mrverify.check.obligations.calls.mocks import asserted_calls, copies_signature, is_patch
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.doubts import MOST_DOUBTS
from mrverify.check.obligations.finding import At, Finding
from mrverify.memo import once
from mrverify.model.failure import is_caught
from mrverify.model.hierarchy import Class
from mrverify.model.member_table import is_declaration
from mrverify.model.module import Module, Unit
from mrverify.model.reflection import fills_a_stand_in, owner_of_keyword
from mrverify.model.routines import (
    Routine,
    bind,
    constructed,
    has_plain_constructor,
    is_certain,
    positional_arguments,
    routine_of,
)
from mrverify.model.stdlib import is_builtin_member, may_use
from mrverify.model.summary import Use
from mrverify.model.syntax import decorated_with, is_prose, last_name, lines_of, string
from mrverify.model.wrappers import forwarded_calls

_Rival = tuple[Routine | None, Class, ast.AST]
_NEVER_CALL: tuple[str, ...] = (".md", ".rst", ".txt", ".pyi", ".po", ".css", ".svg", ".lock", ".patch")
_NEVER_CALL += (".js", ".jsx", ".ts", ".tsx", ".c", ".cc", ".cpp", ".h", ".cu", ".cuh", ".rs", ".go", ".java")
_NEVER_CALL += ("CHANGELOG", "CHANGES", "HISTORY", "NEWS", "README")
_CALLED = re.compile(r"\b(\w+)\(")
_DOCTEST_LINE = re.compile(r"(?m)^[^\S\n]*(?:>>>|\.\.\.) .*")


def find(context: Context) -> Iterator[Finding]:
    signatures = context.change.signatures
    rewritten = {site.calls[NEW] for site in signatures.sites}
    reports = Counter[ast.AST]()
    for pair, signature in signatures.changed.items():
        what = f"{signature.new} takes its arguments in another way"
        for caller in _callers_past_forwarders(context, signature):
            if not caller.is_certain and reports[caller.node] >= MOST_DOUBTS:
                continue
            if caller.call is None and not signature.is_compatible and not _is_edited(context, caller):
                reports[caller.node] += 1
                yield Finding("suspect", _at(caller), f"{what}, and this uses it without a call", "check what calls it")
            elif caller.call and caller.call not in rewritten:
                for finding in _unchanged_call(context, signature, caller, caller.call):
                    reports[caller.node] += 1
                    yield finding
        if not signature.is_compatible and (reason := _unseen_callers(context, signature.new)):
            yield Finding("suspect", pair.target, f"{what}, and {reason}", "keep a signature that those calls fit")
    respelled = {site.signature: site for site in signatures.sites if site.signature}
    for signature in dict.fromkeys([*signatures.changed.values(), *respelled]):
        yield from _strings(context, signature, is_respelled=signature in respelled)
    for signature in respelled:
        for at in asserted_calls(context, signature.new.node.name):
            message = f"calls of {signature.new} changed, and this looks at the arguments that a mock of it got"
            yield Finding("suspect", at, message, "check what is asserted")
        for at in _replacements(context, signature.old.node.name):
            message = f"calls of {signature.new} changed, and this may put something else under its name"
            yield Finding("suspect", at, message, "check that it takes the new calls")
    for site in signatures.sites:
        yield from _other_receivers(context, site)
        yield from _newly_dispatched(context, site)
    for name in dict.fromkeys(last_name(site.calls[NEW].func) for site in signatures.sites if not site.signature):
        yield from _patches(name, strings_naming(context.target, name))


def _callers_past_forwarders(context: Context, signature: Signature) -> Iterator[Caller]:
    """Yield the callers of a routine. An override that only hands its arguments on gives way to its own callers."""
    routines = [signature.new]
    if signature.new.holder and signature.new.node.name == "__init__" and not signature.is_compatible:
        unnamed = unnamed_makers(context.target, signature.new.holder)
        # Every call fits a signature with `*args`, so there a fit says nothing of the class.
        yield from (each for each in unnamed if not (each.call and signature.old.node.args.vararg))
    for routine in routines:
        for caller in callers(context.target, routine):
            unit = caller.module.unit_at(caller.node) if caller.call and not signature.is_converted else None
            is_namesake = unit is not None and unit.name == routine.node.name
            outer = routine_of(context.target.classes, unit.module, unit.node) if unit and is_namesake else None
            if outer and is_forwarder(outer) and caller.call in forwarded_calls(outer.node, named=1):
                routines += [outer] * (outer not in routines)
            else:
                yield caller


def _at(caller: Caller) -> At:
    return At(caller.module.path, caller.node.lineno)


def _is_edited(context: Context, caller: Caller) -> bool:
    edited = context.verified.edited_lines[context.target].get(caller.module.path, set())
    return not edited.isdisjoint(lines_of(caller.call or caller.node))


def _fails(context: Context, module: Module, call: ast.Call, routine: Routine) -> bool:
    arguments = positional_arguments(context.target.classes, module, call, routine)
    is_starred = not is_certain(routine.signature, arguments, ast.Call(call.func, [], []))
    return not is_starred and bind(routine.signature, arguments, call) is None


def _unchanged_call(context: Context, signature: Signature, caller: Caller, call: ast.Call) -> Iterator[Finding]:
    """Yield a call that is written as it was, unless it means the same to the function of either side."""
    module, name = caller.module, signature.new
    if _is_edited(context, caller):
        fails = caller.is_certain and _fails(context, module, call, signature.new)
        if fails and not _fails(context, module, call, signature.old):
            yield Finding("suspect", _at(caller), f"this call does not fit the signature of {name}", "update the call")
        return
    if signature.is_compatible:
        return
    has_moved = signature.is_converted and not context.names.same_holder(*_units(signature))
    if has_moved:  # A call that is written as it was reached something else in the base.
        if caller.is_certain or not any(members_named(context.base, name.node.name)):
            yield Finding("suspect", _at(caller), f"this call may now reach {name}", "check that it is meant to")
        return
    if _fails(context, module, call, signature.old):
        return
    old, new = (passed_to(context.target, module, call, signature, which) for which in (OLD, NEW))
    if old is None or new is None or _meaning(old) != _meaning(new):
        fails = _fails(context, module, call, signature.new)
        problem = "no longer fits" if fails else "may mean something else to"
        is_broken = fails and caller.is_certain and not is_caught(module, call)
        shown = f"{name}({ast.unparse(signature.new.node.args)})"
        message = f"this call {problem} {shown}" + ", if it reaches that" * (not caller.is_certain)
        yield Finding("breaks" if is_broken else "suspect", _at(caller), message, "update the call")


def _units(signature: Signature) -> tuple[Unit, Unit]:
    return signature.old.module.by_node[signature.old.node], signature.new.module.by_node[signature.new.node]


def _meaning(passed: list[Passed]) -> tuple[list[tuple[str, int]], set[tuple[str, str]]]:
    """Return what goes to which parameter. Equal constants are alike, and their order of evaluation says nothing."""
    counts = Counter(each.label for each in passed)
    fixed = [each for each in passed if isinstance(each.value, ast.Constant) and counts[each.label] == 1]
    others = [(each.label, id(each.value)) for each in passed if each not in fixed]
    return others, {(each.label, ast.dump(each.value)) for each in fixed}


def _unseen_callers(context: Context, routine: Routine) -> str:
    target, name = context.target, routine.node.name
    for each in target.subclasses.family(routine.holder) if routine.holder else ():
        for base in target.classes.foreign_bases(each):
            if (
                name != "__init__"
                and (base.kind != "external" or may_use(base.name, name))
                and not name.startswith("_")
            ):
                return f"the base class {base.name} may call it"
        if name == "__init__" and not has_plain_constructor(target.classes, each):
            return f"more than __init__ sees how {each.node.name} is called"
    return _caller_in_text(context, routine.holder.node.name if routine.holder and name == "__init__" else name)


@once
def _caller_in_text(context: Context, word: str) -> str:
    return next(
        (f"{path} may call it" for path in context.search.files(word) if _calls_in_text(context, path, word)), ""
    )


def _calls_in_text(context: Context, path: str, word: str) -> bool:
    """Return whether a doctest, a string, a template or a setting may call a function by its name."""
    if word in _called_in_text(context, path):
        return True
    if not context.target.program.holds_python(path) or not _runs_text(context, path):
        return False
    scopes = context.target.program.module(path).scopes
    strings = (each for each in scopes.strings(word) if not is_prose(scopes.parent(each) or each))
    return any(re.search(rf"\b{word}\(", string(each) or "") for each in strings)


@once
def _called_in_text(context: Context, path: str) -> set[str]:
    """Return the words that a file's doctests call, and those that it may call if it is neither code nor prose."""
    text = context.search.text(path)
    if context.target.program.holds_python(path) or path.endswith(_NEVER_CALL):
        return set(_CALLED.findall("\n".join(_DOCTEST_LINE.findall(text))))
    return {*_CALLED.findall(text), *re.findall(r"(?<=\w[.:])\w+", text)}


@once
def _runs_text(context: Context, path: str) -> bool:
    return bool(re.search(r"""\b(?:eval|exec|timeit|makepyfile|Template)\(|["']-c["']""", context.search.text(path)))


def _strings(context: Context, signature: Signature, is_respelled: bool) -> Iterator[Finding]:
    routine = signature.new
    is_constructor = routine.holder and routine.node.name == "__init__"
    uses = list(
        strings_naming(
            context.target, routine.holder.node.name if routine.holder and is_constructor else routine.node.name
        )
    )
    binds_anew = signature.is_converted or (signature.is_changed and not signature.is_compatible)
    yield from _patches(str(routine), (use for use in uses if is_respelled or (binds_anew and copies_signature(use))))
    for use in uses if signature.is_changed and not signature.is_compatible else ():
        if not is_patch(use) and not _is_key(use):
            message = f"{routine} takes its arguments in another way, and this may look it up by name"
            yield Finding("suspect", _at(use), message, "check how it is called")


def _patches(name: str, uses: Iterable[Caller]) -> Iterator[Finding]:
    for use in filter(is_patch, uses):
        message = f"calls of {name} pass their arguments in another way, and this replaces it"
        yield Finding("suspect", _at(use), message, "check what the replacement takes and what is asserted of it")


def _replacements(context: Context, name: str) -> Iterator[At]:
    """Yield where a name is assigned on an object from outside its class, or given to a stand-in."""
    for module in context.search.modules(name, Use.ATTRIBUTE_STORE | Use.KEYWORD):
        for node in module.scopes.attributes(name):
            if isinstance(node.ctx, ast.Store) and not context.target.classes.self_of(module, node.value):
                yield At(module.path, node.lineno)
        for keyword in module.scopes.keywords(name):
            if fills_a_stand_in(module.scopes, keyword) or owner_of_keyword(module.scopes, keyword):
                yield At(module.path, keyword.lineno)


def _is_key(use: Caller) -> bool:
    outer = use.module.scopes.parent(use.node)
    is_namespace = last_name(getattr(getattr(outer, "value", None), "func", None)) in ("globals", "vars", "locals")
    return isinstance(outer, ast.Subscript) and not is_namespace and last_name(outer.value) != "__dict__"


def _other_receivers(context: Context, site: Site) -> Iterator[Finding]:
    """Yield what else a rewritten call of a method may run, if that would not take the two forms of it alike."""
    signature, old, new = site.signature, *site.calls
    if signature is None or signature.old.holder is None:
        return
    module, at = site.pair.base.module, At(site.pair.target.path, new.lineno)
    for rival, owner, node in _past_forwarders(context, signature, _rivals(context, module, old, signature.old)):
        other = context.change.signatures.of(owner.module, node) if rival else None
        if rival and _fails_in_base(context, module, old, rival):
            continue
        if not (other and _takes_alike(context, site, other)):
            name = f"{owner.node.name}.{signature.old.node.name}"
            message = f"this call changed with {signature.new}, but it may reach {name}, which did not change alike"
            yield Finding("suspect", at, message, f"give {name} the same signature")
            return
    if isinstance(old.func, ast.Attribute):
        name = old.func.attr
        if not context.base.classes.receiver(module, old.func.value) and is_builtin_member(name):
            message = f"this call changed with {signature.new}, but it may be the {name} of a builtin object"
            yield Finding("suspect", at, message, "check the class of the receiver")


def _newly_dispatched(context: Context, site: Site) -> Iterator[Finding]:
    """A call that named its class, and now goes through an object, reaches the overrides that it passed over."""
    signature, (old, new), module = site.signature, (each.func for each in site.calls), site.pair.target.module
    if signature and isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute):
        was_exact = context.base.classes.named(site.pair.base.module, old.value)
        if was_exact and not context.target.classes.named(module, new.value):
            for owner, node in members_named(context.target, new.attr):
                if node is not signature.new.node and reach(context.target, module, new, owner) is not None:
                    message = f"this call named its class, and may now reach {owner.node.name}.{new.attr}"
                    yield Finding("suspect", At(module.path, new.lineno), message, "call it on the class, as before")
                    return


def _past_forwarders(context: Context, signature: Signature, rivals: Iterable[_Rival]) -> Iterator[_Rival]:
    """Put in the place of each override that only hands its arguments on all that `super()` may give it."""
    base, name, found = context.base, signature.old.node.name, list(rivals)
    for rival, owner, node in found:
        if rival and is_forwarder(rival) and not signature.is_converted:
            after = [one for each in base.subclasses.family(owner) for one in base.members.providers(each, name, owner)]
            if all(isinstance(each, Class) for each in after):
                members = (
                    (each, one) for each in after if isinstance(each, Class) for one in base.members.own(each)[name]
                )
                others = ((routine_of(base.classes, each.module, one), each, one) for each, one in members)
                found += [each for each in others if each[2] is not signature.old.node and each not in found]
                continue
        yield rival, owner, node


def _rivals(context: Context, module: Module, call: ast.Call, routine: Routine) -> Iterator[_Rival]:
    base, func, name = context.base, call.func, routine.node.name
    if name == "__init__":
        made = None if base.classes.named(module, func) else constructed(base.classes, module, call)
        is_super = last_name(getattr(getattr(func, "value", None), "func", None)) == "super"
        start = base.classes.receiver(module, getattr(func, "value", None)) if is_super else made
        family = base.subclasses.family(start) if isinstance(start, Class) else []
        after = start if is_super and isinstance(start, Class) else None
        owners = {
            each for one in family for each in base.members.providers(one, name, after) if isinstance(each, Class)
        }
        found = [(each, node) for each in owners for node in base.members.own(each)[name]]
    elif isinstance(func, ast.Attribute):
        found = [
            (owner, node)
            for owner, node in members_named(base, name)
            if node is not routine.node and _may_get(context, module, func, owner, node)
        ]
    else:
        return
    for owner, node in found:
        if node is not routine.node and not decorated_with(node, "overload"):
            yield routine_of(base.classes, owner.module, node), owner, node


def _may_get(context: Context, module: Module, func: ast.Attribute, owner: Class, node: ast.AST) -> bool:
    base = context.base
    if not isinstance(node, ast.Attribute):
        is_declared = is_declaration(owner.module.scopes.parent(node))
        return reach(base, module, func, owner) is not None or (
            is_declared and not base.classes.self_of(module, func.value)
        )
    this = base.classes.self_of(module, func.value)
    return this is None or any(owner in base.classes.lineage(each) for each in base.subclasses.family(this))


def _fails_in_base(context: Context, module: Module, call: ast.Call, routine: Routine) -> bool:
    arguments = positional_arguments(context.base.classes, module, call, routine)
    return is_certain(routine.signature, arguments, call) and bind(routine.signature, arguments, call) is None


def _takes_alike(context: Context, site: Site, other: Signature) -> bool:
    """Return whether the arguments that were matched with each other fill the same parameters of another routine."""
    assert site.signature
    if site.signature.is_converted or other.is_converted:
        return site.signature.is_converted == other.is_converted and _is_dispatched_alike(context, site, other)
    return _is_bound_alike(context, site, other)


def _is_dispatched_alike(context: Context, site: Site, other: Signature) -> bool:
    """Return whether both forms of a call look the method up on one object, as a method made static still can."""
    old, new = (getattr(call.func, "value", None) for call in site.calls)
    is_same_owner = old is not None and new is not None and ast.dump(old) == ast.dump(new)
    return is_same_owner and context.names.same_holder(*_units(other)) and _is_bound_alike(context, site, other)


def _is_bound_alike(context: Context, site: Site, other: Signature) -> bool:
    sides = (context.base, site.pair.base.module), (context.target, site.pair.target.module)
    old, new = (passed_to(*sides[which], site.calls[which], other, which) for which in (OLD, NEW))
    if old is None or new is None or len(old) != len(new):
        return False
    matched = {one.value: two.value for one, two in zip(*site.passed, strict=True)}
    by_label = attrgetter("label")  # The sort is stable, so what goes to `*args` must also keep its order.
    pairs = zip(sorted(old, key=by_label), sorted(new, key=by_label), strict=True)
    return all(one.label == two.label and matched.get(one.value) is two.value for one, two in pairs)
