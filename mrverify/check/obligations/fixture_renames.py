"""The fixtures that were renamed together with every request for them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.fixtures import Fixtures, is_automatic, is_fixture, is_known_to_plugins
from mrverify.model.layout import is_test_code
from mrverify.model.module import Module
from mrverify.model.summary import Use

_MAY_REQUEST = Use.PARAMETER | Use.DEFINITION | Use.IMPORT | Use.KEYWORD | Use.STRING_WORD


@once
def whole_renames(context: Context) -> dict[str, str]:
    """Map each old name to the new one where the tests had no use for the new one, and have none left for the old."""
    found, fixtures = set(), Fixtures(context.target.collection)
    for pair in (each for each in context.verified.renames if is_fixture(each.base) and not each.base.parent):
        old, new = pair.base.name, pair.target.name
        # The names of automatic fixtures set their order, and a plugin may ask for a name that it knows.
        if is_automatic(pair.base) or is_known_to_plugins(old) or is_known_to_plugins(new):
            continue
        is_configured = any(path.endswith((".ini", ".cfg", ".toml")) for path in context.search.files(old))
        if is_configured or any(_users(context.target, old)) or any(_users(context.base, new)):
            continue
        if not is_test_code(pair.base.path):  # It belongs to a plugin, whose users may be anywhere.
            continue
        askers = [each for each in _users(context.target, new) if each.source.mentions(new, Use.PARAMETER)]
        if askers and all(fixtures.is_available(new, module) for module in askers):
            found.add((old, new))
    olds, news = Counter(old for old, _ in found), Counter(new for _, new in found)
    return {old: new for old, new in found if olds[old] == news[new] == 1}


def _users(side: Side, name: str) -> Iterator[Module]:
    for module in side.index.modules(name, _MAY_REQUEST):
        if is_test_code(module.path) or side.collection.is_test_file(module.path) or b"fixture" in module.source.data:
            yield module
