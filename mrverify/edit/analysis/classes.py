"""What a class does with its body, beyond keeping it, and how its members depend on being there."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence

import libcst as cst

from mrverify.edit.analysis.resolver import Symbol, ValueResolver, class_of
from mrverify.edit.errors import Refused, missing
from mrverify.edit.syntax.captures import mangled_within
from mrverify.edit.syntax.members import Member
from mrverify.edit.syntax.nodes import last_name
from mrverify.edit.syntax.offsets import word_set
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile

_PLAIN_BASES = word_set("object ABC Generic Exception BaseException TestCase dict list set")


def metaclass_of(resolver: ValueResolver, cls: LexicalScope) -> str:
    """Return the name of a metaclass, other than ABCMeta, that the class or one of its ancestors declares."""
    keywords = (each for one in resolver.lineage(cls) for each in cst.ensure_type(one.node, cst.ClassDef).keywords)
    names = [last_name(each.value) for each in keywords if last_name(each.keyword) == "metaclass"]
    return next((name for name in names if name != "ABCMeta"), "")


def outside_bases(resolver: ValueResolver, cls: LexicalScope) -> list[str]:
    return [name for each in resolver.lineage(cls) for name, base in resolver.bases(each) if not base]


def is_plain_class(resolver: ValueResolver, cls: LexicalScope) -> bool:
    """Return whether nothing is known or suspected to read the variables of the class body as fields."""
    is_watched = any(each.decorators or "__init_subclass__" in each.bindings for each in resolver.lineage(cls))
    return not is_watched and not metaclass_of(resolver, cls) and _PLAIN_BASES.issuperset(outside_bases(resolver, cls))


def require_portable(source: SourceFile, chosen: Sequence[Member], *, keeps_super: bool = False) -> None:
    """Refuse members that would mean something else in another class, or without the rest of theirs."""
    for member in chosen:
        cls, span = member.scope, (member.start, member.end)
        for at, word in mangled_within(source, span)[:1]:
            raise Refused(f"{source.at(at)}: {word!r} is mangled with the name of {cls.name}; rename it first")
        for use in source.uses_in(span):
            is_bare = source.text.startswith("super()", use.start)
            if use.name == "__class__" or (use.name == "super" and not (keeps_super and is_bare)):
                raise Refused(f"{source.at(use.start)}: `{use.name}` would mean something else outside {cls.name}")
    for cls in {member.scope for member in chosen}:
        for use in source.uses_in(source.span(cls.node)):
            if use.owner.node is cls.node and not use.binds and use.role != "export":
                places = [use.start, *(each.start for each in use.owner.bindings[use.name])]
                if len({any(member.holds(at) for member in chosen) for at in places}) > 1:
                    raise Refused(f"{source.at(use.start)} reads {use.name!r} of the class body; move both, or neither")


def instance_name(cls: str) -> str:
    """Return a name for a variable that holds an instance of a class."""
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls).lower().strip("_")
    return name if name.isidentifier() and not keyword.iskeyword(name) and name != cls else f"the_{name}"


def class_named(resolver: ValueResolver, path: str, name: str) -> LexicalScope:
    """Return the class that a file defines or imports under this name."""
    source = resolver.workspace.source(resolver.workspace.existing(path))
    if name not in source.module.bindings or not (cls := class_of(resolver.meaning(Symbol(source.module, name)))):
        error = missing(path, name, [each.name for each in source.classes])
        raise Refused(f"{error} (for a class of another file, give that file as `to`)")
    return cls
