"""Code that may use a member of a class, though no line of the project spells its name."""

from __future__ import annotations

import re

from mrverify.edit.analysis.overrides import OverrideGroup
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.errors import warn

_START_OF_A_NAME = re.compile(r"""["'](\w{3,})(?:\{|%s|["']\s*\+)""")


def computed_lookup(resolver: ValueResolver, family: OverrideGroup) -> str:
    """Return a place where one of the classes may build the member's name, as in `getattr(self, f"visit_{kind}")`."""
    for cls in family.kin:
        source = resolver.source(cls)
        start, end = source.span(cls.node)
        if source.text.find("getattr(", start, end) >= 0:
            for match in _START_OF_A_NAME.finditer(source.text, start, end):
                if family.name.startswith(match[1]) and family.name != match[1]:
                    return source.at(match.start())
    return ""


def warn_of_unseen_users(resolver: ValueResolver, family: OverrideGroup) -> None:
    """Warn for a member that comes, goes or changes."""
    if place := computed_lookup(resolver, family):
        warn(f"{place} may look up {family.name!r} by a computed name; see that this is still right")
    if found := family.library_base():
        cls, base = found
        warn(f"{cls.name} derives from {base}, whose code is not here; see that this has and calls no {family.name!r}")
