"""Move members of a class to one of its bases, or to a new mixin, so that every lookup finds what it found."""

from __future__ import annotations

import re
from collections.abc import Sequence

import libcst as cst

from mrverify.edit.analysis.classes import is_plain_class, metaclass_of, outside_bases, require_portable
from mrverify.edit.analysis.overrides import OverrideGroup
from mrverify.edit.analysis.resolver import Instance, ValueResolver
from mrverify.edit.analysis.unseen_users import warn_of_unseen_users
from mrverify.edit.errors import Refused, require_identifier, warn
from mrverify.edit.refactors.class_members import carry, lift, require_top_level
from mrverify.edit.refactors.move import send_away
from mrverify.edit.refactors.reorder import readings, settle
from mrverify.edit.syntax.commas import argument_span, rewritten
from mrverify.edit.syntax.members import Member, cut, members, select_all
from mrverify.edit.syntax.nodes import last_name
from mrverify.edit.syntax.offsets import Edit, word_set
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace

_OF_THE_CLASS = word_set("__slots__ __init_subclass__ __doc__ __module__ __match_args__ __test__")
_TAKE_NO_MIXIN = word_set("NamedTuple TypedDict Protocol")
_READS_CLASSES = re.compile(r"\b(?:__mro__|__bases__|__init_subclass__|(?:cls|__class__)\.__dict__)\b|\bvars\(cls\)")


def pull_up(workspace: Workspace, path: str, names: Sequence[str], into: str, to: str | None) -> None:
    require_identifier(into)
    source, resolver = workspace.source(path), ValueResolver(workspace)
    chosen = sorted(select_all(source, names), key=lambda member: member.start)
    if not chosen or any(member.scope.kind != "class" or not member.names for member in chosen):
        raise Refused("`names` must be members of a class, such as 'Model.save' or 'Model.export_*'")
    classes = list(dict.fromkeys(member.scope for member in chosen))
    bases = {next((each for each in resolver.lineage(cls)[1:] if each.name == into), None) for cls in classes}
    if len(bases) > 1:
        raise Refused(f"{into} is a base of only some of these classes; pull them up in separate calls")
    base = bases.pop()
    require_portable(source, chosen, keeps_super=not base)
    for cls in classes:
        require_top_level(source, cls)
        _require_unnoticed(resolver, cls, [member for member in chosen if member.scope is cls])
    _require_twins(source, chosen, everywhere=not base)
    if base:
        if to not in (None, base.path):
            raise Refused(f"{into} is in {base.path}; leave `to` out, or `move` the class first")
        _to_base(resolver, chosen, base)
        return
    _to_mixin(resolver, chosen, into)
    if to and to != path:
        send_away(workspace, path, into, to, origins=[cls.name for cls in classes])


def _require_unnoticed(resolver: ValueResolver, cls: LexicalScope, chosen: Sequence[Member]) -> None:
    """Refuse members that something finds by looking into the class's own body."""
    source, names = resolver.source(cls), {name for member in chosen for name in member.names}
    if metaclass := metaclass_of(resolver, cls):
        raise Refused(f"the metaclass {metaclass} sees the body of {cls.name}, and would miss what leaves it")
    for each in resolver.lineage(cls):
        home = resolver.source(each)
        if found := _READS_CLASSES.search(home.text, *home.span(each.node)):
            warn(f"{home.at(found.start())}: `{found[0]}` may see that members leave {cls.name}; look at it")
            break
    for member in chosen:
        name, place = member.names[0], source.at(member.start)
        is_special = name.startswith("__") and name.endswith("__")
        is_field = not isinstance(member.node, cst.FunctionDef) and not is_plain_class(resolver, cls)
        if name in _OF_THE_CLASS or is_field or (is_special and set(cls.decorators) - {"final"}):
            raise Refused(f"{place}: {name!r} has its meaning only in the body of {cls.name}; leave it there")
        if any(name in other.names and other not in chosen for other in members(source, cls)):
            raise Refused(f"{place}: {name!r} is bound more than once in {cls.name}; list all that binds it")
    if {"__eq__", "__hash__"} <= cls.bindings.keys() and len(names & {"__eq__", "__hash__"}) == 1:
        raise Refused(f"`__eq__` and `__hash__` of {cls.name} belong together; list both, or neither")
    for access in source.accesses:
        is_above = (
            resolver.evaluate(source, access.receiver) == Instance(cls, above=True) if access.name in names else False
        )
        if is_above and not any(member.holds(access.start) for member in chosen):
            raise Refused(
                f"{source.at(access.start)}: `super().{access.name}` would reach the moved one; list this too"
            )


def _code(source: SourceFile, cls: LexicalScope, name: str) -> list[str]:
    return [source.text[each.start : each.end] for each in members(source, cls) if name in each.names]


def _require_twins(source: SourceFile, chosen: Sequence[Member], *, everywhere: bool) -> None:
    """Members of one name, from several classes, become one. A mixin gives all of its members to each class."""
    classes = list(dict.fromkeys(member.scope for member in chosen))
    for name in dict.fromkeys(name for member in chosen for name in member.names):
        holders = list(dict.fromkeys(member.scope for member in chosen if name in member.names))
        if (everywhere and holders != classes) or any(
            _code(source, each, name) != _code(source, holders[0], name) for each in holders
        ):
            raise Refused(
                f"{name!r} is not the same in {' and '.join(each.name for each in classes)}; make it so first"
            )


def _to_mixin(resolver: ValueResolver, chosen: Sequence[Member], name: str) -> None:
    """The mixin becomes the first base, so its members still win over all that they overrode."""
    workspace, classes = resolver.workspace, list(dict.fromkeys(member.scope for member in chosen))
    source = resolver.source(classes[0])
    for use in source.named(name):
        if use.owner is source.module:
            raise Refused(
                f"{source.at(use.start)}: {name!r} is taken, and is no base in the project; choose another name"
            )
    for cls in classes:
        if odd := _TAKE_NO_MIXIN.intersection(each for each, _ in resolver.bases(cls)):
            raise Refused(f"{cls.name} is a {min(odd)}, which cannot have a mixin")
        if any(other in resolver.lineage(cls)[1:] for other in classes):
            raise Refused(f"{cls.name} derives from another of these classes; pull up from that one alone")
    for member in chosen:
        if any("abstract" in last_name(each.decorator) for each in getattr(member.node, "decorators", ())):
            raise Refused(f"{source.at(member.start)}: in a mixin, {member.names[0]!r} would no longer be abstract")
        if name.startswith("Test") and member.names[0].startswith("test"):
            raise Refused(
                f"pytest would run the tests of {name} by themselves too; give it a name without 'Test' in front"
            )
    has_slots = any("__slots__" in cls.bindings or "slots=True" in source.text[_head(source, cls)] for cls in classes)
    edits = [_with_first_base(source, cst.ensure_type(cls.node, cst.ClassDef), name) for cls in classes]
    lift(workspace, chosen, name, first="__slots__ = ()" * has_slots, also=edits)
    settle(workspace, source.path, readings(source, source.module))


def _head(source: SourceFile, cls: LexicalScope) -> slice:
    member = next(each for each in members(source, source.module) if each.node is cls.node)
    return slice(member.start, source.span(cls.node)[0])


def _with_first_base(source: SourceFile, node: cst.ClassDef, name: str) -> Edit:
    if not isinstance(node.lpar, cst.LeftParen) or not isinstance(node.rpar, cst.RightParen):
        at = source.span(node.type_parameters or node.name)[1]
        return Edit(at, at, f"({name})")
    spans = [argument_span(source, each) for each in (*node.bases, *node.keywords)]
    kept = [(index, code) for index, span in enumerate(spans) if (code := source.text[slice(*span)]) != "object"]
    return rewritten(source, (source.span(node.lpar)[1], source.span(node.rpar)[0]), spans, [(None, name), *kept])


def _to_base(resolver: ValueResolver, chosen: Sequence[Member], base: LexicalScope) -> None:
    workspace, source, home = resolver.workspace, resolver.source(chosen[0].scope), resolver.source(base)
    require_top_level(home, base)
    repeated = []
    for member in chosen:
        name = member.names[0]
        if name in base.bindings:
            if home is not source or _code(home, base, name) != _code(source, member.scope, name):
                raise Refused(f"{base.name} has a {name!r} of its own, which its other users need; use a new mixin")
            repeated.append(member)
        elif not isinstance(member.node, cst.FunctionDef) and not is_plain_class(resolver, base):
            raise Refused(f"{base.name} may treat {name!r} as a field; use a new mixin")
        _require_same_lookups(resolver, [each.scope for each in chosen if name in each.names], base, name)
    if repeated:
        workspace.apply(source, cut(source, repeated))
    if rest := [f"{member.scope.name}.{member.names[0]}" for member in chosen if member not in repeated]:
        carry(workspace, select_all(workspace.source(source.path), rest), base)


def _require_same_lookups(resolver: ValueResolver, leaving: list[LexicalScope], base: LexicalScope, name: str) -> None:
    """Every class below the base must find the same code as before, unless it found none."""
    family = OverrideGroup(resolver, base, name)
    if name not in base.bindings and (hasattr(object, name) or family.outside_base()):
        raise Refused(
            f"{base.name} inherits a {name!r} from outside the project, which this would replace; use a new mixin"
        )
    for cls in (each for each in family.heirs if base in resolver.lineage(each)):
        order = resolver.lineage(cls)
        before = next((each for each in order if name in each.bindings), None)
        after = next(each for each in order if each is base or (name in each.bindings and each not in leaving))
        if before and after is not (base if before in leaving else before):
            raise Refused(f"{cls.name} would get {after.name}.{name} in place of {before.name}.{name}; use a new mixin")
        if not before and any(resolver.defines(each, name) or "__getattr__" in each.bindings for each in order):
            raise Refused(f"{cls.name} gives {name!r} a meaning of its own; use a new mixin")
        ahead = [n for each in order[: order.index(base)] for n, known in resolver.bases(each) if not known]
        if unknown := sorted(set(ahead) - {"object", "ABC", "Generic"} - set(outside_bases(resolver, base))):
            warn(f"{cls.name} also derives from {unknown[0]}; see that this has no {name!r}")
    if name not in base.bindings:
        warn_of_unseen_users(resolver, family)
    for source in family.sources:
        for access in source.accesses:
            if access.name == name and not access.node and not access.stores:
                warn(f"{source.at(access.start)} asks for {name!r}, which every {base.name} now has")
