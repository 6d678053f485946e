"""A function takes its arguments in another way, and a call that did not follow may reach it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from mrverify.check.callers import Caller, callers, members_named, strings_naming, unnamed_makers
from mrverify.check.normalize.signatures.arguments import Passed, passed_to
from mrverify.check.normalize.signatures.forwarding import is_forwarder
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature
from mrverify.check.obligations.calls.mocks import asserted_calls, copies_signature, is_patch
from mrverify.check.obligations.calls.rivals import newly_dispatched, other_receivers
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.doubts import MOST_DOUBTS
from mrverify.check.obligations.finding import At, Finding
from mrverify.memo import once
from mrverify.model.failure import is_caught
from mrverify.model.module import Module
from mrverify.model.reflection import fills_a_stand_in, owner_of_keyword
from mrverify.model.routines import (
    Routine,
    bind,
    has_plain_constructor,
    is_certain,
    positional_arguments,
    routine_of,
)
from mrverify.model.stdlib import may_use
from mrverify.model.summary import Use
from mrverify.model.syntax import is_prose, last_name, lines_of, string
from mrverify.model.wrappers import forwarded_calls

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
        yield from other_receivers(context, site)
        yield from newly_dispatched(context, site)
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
    has_moved = signature.is_converted and not context.names.same_holder(*signature.units)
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
