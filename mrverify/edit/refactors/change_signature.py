"""Reorder, add and drop the parameters of a function, or change how they are passed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import libcst as cst

from mrverify.edit.analysis.arguments import Parameter, by_position, is_bound, is_constant, signature_of
from mrverify.edit.analysis.classes import outside_bases
from mrverify.edit.analysis.closures import frame_reader
from mrverify.edit.analysis.overrides import Doubts, OverrideGroup
from mrverify.edit.analysis.references import Reference, References
from mrverify.edit.analysis.resolver import Defined, Symbol, ValueResolver, class_of
from mrverify.edit.analysis.unseen_users import computed_lookup, warn_of_unseen_users
from mrverify.edit.errors import Refused, missing, warn
from mrverify.edit.imports.changes import Changes
from mrverify.edit.refactors.call_arguments import rearranged_call
from mrverify.edit.syntax.commas import inside_brackets, parameter_spans, rewritten
from mrverify.edit.syntax.nodes import dotted_name, last_name
from mrverify.edit.syntax.offsets import Edit, line_number, word_set
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile, is_receiver
from mrverify.edit.workspace import Workspace

# These decorators hand a call's arguments on as they are.
_TRANSPARENT = word_set(
    "staticmethod classmethod abstractmethod overload override final contextmanager "
    "asynccontextmanager deprecated no_grad inference_mode"
)
_EXCEPTION = re.compile(r"(?:Exception|Error|Warning)$")


@dataclass
class _Header:
    """One definition, with its parameters as they are and as they will be."""

    old: list[Parameter]
    new: list[Parameter]
    edit: Edit


def change_signature(workspace: Workspace, path: str, name: str, wanted: Sequence[str], doubts: Doubts) -> None:
    source, resolver, changes = workspace.source(path), ValueResolver(workspace), Changes(workspace)
    function = source.scope_named(name)
    function = source.scope_named(f"{name}.__init__") if function.kind == "class" else function
    if function.kind != "function":
        raise Refused(f"{name!r} is no function of {path}; give it as 'function' or 'Class.method'")
    headers = dict(_headers(resolver, function, wanted, doubts))
    calls: list[tuple[SourceFile, cst.Call, list[Parameter], list[Parameter]]] = []
    for reference, callee, bound in _users(resolver, function, doubts):
        header = headers.get(callee) or headers[function]
        old, new = header.old[bound:], header.new[bound:]
        if reference.call and not _only_forwards(reference, function):
            calls.append((reference.source, reference.call, old, new))
        elif not reference.call and not _is_compatible(old, new) and not doubts.is_ruled:
            raise Refused(
                f"{reference.place}: {function.name} is used here other than by a call, so its callers cannot be seen; "
                'change that with `edit` first, or pass unsure="leave"'
            )
    doubts.settle()
    if not _is_compatible(headers[function].old, headers[function].new):
        _warn_of_doctests(workspace, function.holder.name if function.name == "__init__" else function.name)
        if function.holder.kind == "class" and function.name != "__init__":
            _mind_unseen_callers(resolver, function, headers[function], doubts)
        elif function.name == "__init__" and any(map(_EXCEPTION.search, outside_bases(resolver, function.holder))):
            warn(f"an exception keeps its arguments in `args`, for `str` and pickle; look at {function.holder.name}")
    for each, header in headers.items():
        changes.edits[each.path].append(header.edit)
    for caller, call, old, new in sorted(calls, key=lambda each: each[0].span(each[1])[1]):  # Inner calls come first.
        rearranged_call(changes, caller, call, old, new)
    changes.apply()


def _warn_of_doctests(workspace: Workspace, name: str) -> None:
    call = rf"(?m)^[ \t]*(?:>>>|\.\.\.) .*\b{name}\("
    for path in [*workspace.grep([name], call), *workspace.grep([name], call, python=False)]:
        if found := re.search(call, text := workspace.read(path)):
            warn(f"{path}:{line_number(text, found.start())}: a doctest calls {name}; see that it still fits")


def _mind_unseen_callers(resolver: ValueResolver, method: LexicalScope, header: _Header, doubts: Doubts) -> None:
    """Whoever looks a method up by a computed name goes on passing the old order."""
    family = OverrideGroup(resolver, method.holder, method.name)
    is_reordered = any(old != new for old, new in zip(*map(by_position, (header.old, header.new)), strict=False))
    is_named = any(each.name == method.name for source in family.sources for each in source.accesses)
    if is_reordered and not is_named and not doubts.is_ruled and (place := computed_lookup(resolver, family)):
        raise Refused(f'{place} may call {method.name} by a computed name; if it does not, pass unsure="leave"')
    warn_of_unseen_users(resolver, family)


def _headers(
    resolver: ValueResolver, function: LexicalScope, wanted: Sequence[str], doubts: Doubts
) -> Iterator[tuple[LexicalScope, _Header]]:
    name, holders = function.name, [function.holder]
    if function.holder.kind == "class" and name != "__init__":
        family = OverrideGroup(resolver, function.holder, name)
        if (name.startswith("__") and name.endswith("__")) or family.outside_base():
            raise Refused(f"code outside the project calls {function.holder.name}.{name}, so its parameters must stay")
        holders = family.definers
    model = [each.name for each in signature_of(_node(function).params)]
    for each in (each for holder in holders for each in holder.definitions(name)):
        source, old = resolver.source(each), signature_of(_node(each).params)
        place = source.at(source.span(each.node)[0])
        special = [last_name(d.decorator) for d in _node(each).decorators if not _is_transparent(resolver, source, d)]
        if special and not doubts.is_ruled:
            raise Refused(f'{place}: @{special[0]} may pass arguments of its own; if it does not, pass unsure="change"')
        if each is function or not _takes_anything(each):
            if lacking := [parameter for parameter in model if parameter not in [p.name for p in old]]:
                raise Refused(f"{place}: this {name} has no {lacking[0]!r}; give its parameters the same names first")
            yield each, _header(source, each, _with_extras(wanted, [p for p in old if p.name not in model]))


def _node(function: LexicalScope) -> cst.FunctionDef:
    return cst.ensure_type(function.node, cst.FunctionDef)


def _is_transparent(resolver: ValueResolver, source: SourceFile, decorator: cst.Decorator) -> bool:
    """Return whether a decorator is known, or is written, to hand a call's arguments on as they are."""
    value = resolver.evaluate(source, decorator.decorator)
    if not isinstance(value, Defined) or value.scope.kind != "function":
        return last_name(decorator.decorator) in _TRANSPARENT
    home, scope = resolver.source(value.scope), value.scope
    wrappers = [each for name in scope.bindings for each in scope.definitions(name) if each.kind == "function"]
    passed = signature_of(_node(wrappers[0]).params) if len(wrappers) == 1 else []
    if [each.kind for each in passed] != ["star", "double star"]:
        return False
    wrapped, spread = by_position(signature_of(_node(scope).params))[:1], f"(*{passed[0].name}, **{passed[1].name})"
    uses = [use for use in home.uses_in(home.span(wrappers[0].node)) if use.role != "parameter"]
    calls = [use for use in uses if use.name in wrapped and home.text.startswith(spread, use.end)]
    others = [use for use in uses if use.name in (*wrapped, passed[0].name, passed[1].name)]
    return bool(calls) and len(others) == 3 * len(calls)


def _takes_anything(function: LexicalScope) -> bool:
    return [each.kind for each in signature_of(_node(function).params)[1:]] == ["star", "double star"]


def _only_forwards(reference: Reference, function: LexicalScope) -> bool:
    """Return whether a call is an override's `super().method(*args, **kwargs)`, whose own callers are rewritten."""
    scope, call = reference.scope, reference.call
    is_override = scope.name == function.name != "__init__" and scope.kind == "function" and _takes_anything(scope)
    return bool(is_override and call and [each.star for each in call.args] == ["*", "**"])


def _with_extras(wanted: Sequence[str], extras: Sequence[Parameter]) -> list[str]:
    """Add the parameters that only an override has, each after the others of its kind."""
    entries = list(wanted)
    for extra in extras:
        stars = [index for index, each in enumerate(entries) if each.startswith("*")]
        if extra.kind == "star" and "*" in entries:
            entries[entries.index("*")] = extra.name
        elif extra.kind in ("keyword", "double star"):
            at = len(entries) - entries[-1].startswith("**")
            is_open = extra.kind == "keyword" and not any(index < at for index in stars)
            entries[at:at] = ["*"] * (is_open and all(each.kind != "star" for each in extras)) + [extra.name]
        else:
            entries.insert([*stars, len(entries)][0], extra.name)
    return entries


def _header(source: SourceFile, function: LexicalScope, wanted: Sequence[str]) -> _Header:
    node, place = _node(function), source.at(source.span(function.node)[0])
    spans, old = parameter_spans(source, node), signature_of(node.params)
    items: list[tuple[int | None, str]] = []
    for entry in wanted:
        if (key := entry.lstrip("*") or entry) in spans:
            items.append((list(spans).index(key), source.text[slice(*spans[key])]))
        elif entry in ("*", "/") or "=" in entry:
            items.append((None, entry))
        else:
            error = missing(source.describe(function), entry, spans)
            raise Refused(f"{error} (a new parameter needs a default, as in '{entry}=None')")
    try:
        compile(code := f"def f({', '.join(text for _, text in items)}): pass", "", "exec", ast.PyCF_ONLY_AST)
        written = cst.ensure_type(cst.parse_statement(code), cst.FunctionDef).params
    except (SyntaxError, ValueError, cst.ParserSyntaxError) as error:
        raise Refused(f"{place}: {list(wanted)} is no valid signature: {getattr(error, 'msg', error)}") from None
    new = signature_of(written)
    _require_same_meaning(source, function, old, new)
    for parameter in (*written.posonly_params, *written.params, *written.kwonly_params):
        if parameter.name.value not in wanted and parameter.default:
            if parameter.name.value in spans or not is_constant(parameter.default):
                raise Refused(f"{place}: only a new parameter can be given a default, and that must be a constant")
    return _Header(old, new, rewritten(source, inside_brackets(source, node), list(spans.values()), items))


def _require_same_meaning(
    source: SourceFile, function: LexicalScope, old: list[Parameter], new: list[Parameter]
) -> None:
    span, before, after = source.span(_node(function).body), [p.name for p in old], [p.name for p in new]
    place = source.at(source.span(function.node)[0])
    if len(set(after)) < len(after):
        raise Refused(f"{place}: list each parameter once")
    if before and is_receiver(function, before[0]) and by_position(new)[:1] != before[:1]:
        raise Refused(f"{place}: {function.name} is a method, so list {before[0]!r} first")
    changed = set(before) ^ set(after)
    for use in source.uses_in(span):
        if use.name in changed and use.owner in function.outwards():
            advice = "keep it in the list" if use.name in before else "choose another name"
            raise Refused(f"{source.at(use.start)}: {function.name} uses {use.name!r}; {advice}")
    if function.name.startswith("test") and (dropped := sorted(changed.intersection(before))):
        raise Refused(f"{place}: pytest may run the fixture {dropped[0]!r} for this parameter; keep it in the list")
    if changed and (call := frame_reader(source, span)):
        raise Refused(f"{source.at(source.span(call)[0])}: `{last_name(call)}` sees every parameter; remove it first")


def _is_compatible(old: list[Parameter], new: list[Parameter]) -> bool:
    """Return whether every call that fits the old signature binds alike in the new one."""
    count = len(by_position(old))
    is_open = any(each.kind == "star" for each in old)
    return set(old) <= set(new) and by_position(new)[: None if is_open else count] == by_position(old)


def _users(
    resolver: ValueResolver, function: LexicalScope, doubts: Doubts
) -> Iterator[tuple[Reference, LexicalScope, bool]]:
    """Yield each use, with the definition that it reaches and whether its first parameter is filled already."""
    references = References(resolver, Symbol(function.holder, function.name), doubts)
    for place, patches in references.in_text():
        if patches:
            warn(f"{place} patches {function.name!r}; see that the stand-in, and what it expects, fit the new calls")
    for reference in references.reads:
        value = resolver.evaluate(reference.source, reference.node)
        if function.name != "__init__" or value == Defined(function):
            yield (
                reference,
                value.scope if isinstance(value, Defined) else function,
                is_bound(resolver, function, reference),
            )
    if function.name == "__init__":
        yield from ((reference, function, True) for reference in _constructions(resolver, function, doubts))


def _constructions(resolver: ValueResolver, function: LexicalScope, doubts: Doubts) -> Iterator[Reference]:
    """Yield the calls of the classes that have this `__init__`."""
    heirs = OverrideGroup(resolver, function.holder, "__init__").heirs
    classes = [each for each in heirs if resolver.attribute(Defined(each), "__init__") == Defined(function)]
    for cls in (each for heir in classes for each in resolver.lineage(heir)):
        if cls.definitions("__new__"):
            raise Refused(f"{cls.name}.__new__ in {cls.path} gets the same arguments; change both with `edit`")
    paths = [cls.path for cls in classes]
    for cls in classes:
        for reference in References(resolver, Symbol(cls.holder, cls.name), Doubts("leave")).reads:
            paths.append(reference.source.path)
            argument = reference.source.parents.get(reference.node) if reference.node else None
            taker = reference.source.parents[argument] if isinstance(argument, cst.Arg) else None
            if isinstance(taker, cst.Call) and last_name(taker) not in (
                "isinstance",
                "issubclass",
                "super",
                "cast",
                "raises",
            ):
                yield reference
    paths += [each.path for cls in classes for each in resolver.lineage(cls)]
    for source in resolver.workspace.sources(paths):
        for call in source.calls:
            value = resolver.evaluate(source, call.func)
            if not isinstance(value, Defined) or not (named := class_of(value)):
                continue
            # `cls(...)` and `type(self)(...)` may make any subclass.
            is_open = not dotted_name(call.func) or last_name(call.func) in ("cls", "__class__")
            made = [named, *(each for each in heirs if is_open and named in resolver.lineage(each))]
            answers = {each in classes for each in made}
            if doubts.decide(answers.pop() if len(answers) == 1 else None, source, call, source.code(call.func)):
                yield Reference(source, call.func, source.module, source.span(call)[0])
