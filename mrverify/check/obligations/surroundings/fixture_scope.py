"""A test or a fixture moved out of, or into, the reach of another."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from posixpath import basename, dirname

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.fixture_renames import whole_renames
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.memo import once
from mrverify.model.bindings import Binding, definition
from mrverify.model.fixtures import Fixtures, is_automatic, is_fixture, scope_of
from mrverify.model.layout import is_test_code
from mrverify.model.module import Module, Unit
from mrverify.model.passages import words_of
from mrverify.model.summary import Use
from mrverify.model.syntax import Function, dotted, string
from mrverify.model.walks import run_at_once

_READS_PLACE = re.compile(r"\.(?:path|fspath|nodeid|location|module)\b|collection_path")
_SKIPS_BY_TEXT = re.compile(rb"""mark\.(?:skipif|xfail)\(\s*(?:condition=)?("[^"\n]*|'[^'\n]*)""")
_PLACE_OF_TEST = re.compile(r"(request|metafunc)\.(module|(node\.)?(fs)?path)")
# These fixtures of common plugins keep their data in files that are named after the test's module.
_KEEPS_FILES = re.compile(
    r"(shared_|original_|lazy_)?datadir|(data|file|num|image|dataframe|ndarrays)_regression|snapshot"
)


def find(context: Context) -> Iterator[Finding]:
    before, after = Fixtures(context.base.collection), Fixtures(context.target.collection)
    moved = [pair for pair in context.change.relocated if not pair.base.parent]
    sources = {pair.base.path for pair in moved}
    tests = {(item.holder or item.test).top for path in sources for item in context.base.collection.items(path)}
    seen = set()
    for pair in moved:
        old, new = pair.base, pair.target
        if (
            is_fixture(old)
            and not _reaches_as_before(context, pair)
            and not _serves_alike(context, before, after, pair)
        ):
            message = f"the fixture {old} left {old.path}, which decided which tests get it"
            yield Finding("suspect", new, message, "keep it in a conftest.py above its tests")
        elif is_fixture(old) and scope_of(old) == "session" and _is_imported_more(context, before, after, pair):
            message = f"the fixture {old} is now imported by several files, and pytest makes it once for each"
            yield Finding("suspect", new, message, "keep it in a conftest.py above its tests")
        elif old in tests and context.target.collection.is_test_file(new.path):
            for reason in _differences(context, before, after, pair):
                if (new.path, reason) not in seen:
                    seen.add((new.path, reason))
                    yield Finding(
                        "suspect", new, reason, "give the tests the same fixtures and marks where they now are"
                    )
                    break
    yield from _imports(context, before, after)
    yield from _module_marks(context)


def _module_marks(context: Context) -> Iterator[Finding]:
    """Yield the test files whose own `pytestmark` came from, or went to, another file, and which kept some tests."""
    edited = {unit for side in (context.base, context.target) for unit in context.change.unpaired(side)}
    for path, new in context.target.modules.items():
        if not (old := context.base.modules.get(path)):
            continue
        marks = [each.by_name.get("pytestmark", [None])[-1] for each in (old, new)]
        if not any(marks) or edited.intersection(marks):
            continue
        pair = context.change.pair_of.get(marks[0]) if marks[0] else None
        if (pair and pair.target is marks[1]) or (marks[0] and marks[1] and _is_same_mark(context, marks[0], marks[1])):
            continue
        names = [{item.name for item in side.collection.items(path)} for side in (context.base, context.target)]
        tests = (item.holder or item.test for item in context.base.collection.items(path))
        stayed = (partner for test in tests if (partner := context.names.partner.get(test)) and partner.path == path)
        if names[0] & names[1] or any(stayed):
            message = f"the tests that stayed in {path} have another pytestmark than they had"
            yield Finding("suspect", marks[1] or At(path, 1), message, "give them the marks that they had")


def _imports(context: Context, olds: Fixtures, news: Fixtures) -> Iterator[Finding]:
    """Yield the fixtures and hooks that a file has started or stopped importing, which is how pytest finds them."""
    for path, old in context.base.modules.items():
        heir = context.file_moves.heirs.get(path)
        if heir and _is_read(context.base, path):
            new = context.target.modules[heir]
            before, after = _imported_fixtures(olds, old), _imported_fixtures(news, new)
            for name in sorted((before.keys() ^ after.keys()) - {each.name for each in (*old.units, *new.units)}):
                is_named = new.source.mentions(name, Use.PARAMETER | Use.STRING) or basename(heir) == "conftest.py"
                if is_named or (before | after)[name]:
                    now = "no longer" if name in before else "now"
                    message = f"{name} is {now} imported here, which is how pytest finds it"
                    yield Finding("suspect", At(heir, 1), message, "check the tests that use it")


def _imported_fixtures(fixtures: Fixtures, module: Module) -> dict[str, bool]:
    """Return the fixtures and hooks that a module imports, each with whether a test may get it without naming it."""
    own = {name for unit in module.units for name in unit.names}
    offered = {name: unit for name, unit in fixtures.offered_by(module).items() if name not in own}
    asked = {name for unit in offered.values() for name in Fixtures.requests(unit)}
    has_heirs = any(getattr(unit.node, "bases", None) for unit in module.units)
    return {name: is_automatic(unit) or name in asked or has_heirs for name, unit in offered.items()}


def _is_imported_more(context: Context, before: Fixtures, after: Fixtures, pair: Pair) -> bool:
    """Return whether more of the changed files offer a fixture than did."""
    was, now = (
        sum(unit in fixtures.offered_by(each).values() for each in side.modules.values() if _is_read(side, each.path))
        for side, fixtures, unit in ((context.base, before, pair.base), (context.target, after, pair.target))
    )
    return now > max(was, 1)


def _is_read(side: Side, path: str) -> bool:
    """Return whether pytest takes the fixtures of a file."""
    return side.collection.is_test_file(path) or basename(path) == "conftest.py"


def _reaches_as_before(context: Context, pair: Pair) -> bool:
    old, new = pair.base, pair.target
    namesake = context.file_moves.namesake(old.path)
    if namesake and context.target.program.attribute(Binding("module", namesake), old.name).binding == definition(new):
        return True
    if basename(old.path) == "conftest.py":
        is_with_folder = context.file_moves.folders.get(dirname(old.path)) == dirname(new.path)
        return basename(new.path) == "conftest.py" and is_with_folder
    # In a test file it serves that file alone, and `_differences` judges the tests that moved.
    stayed = context.target.program.module(namesake) if namesake in context.target.layout.files and namesake else None
    is_missed = stayed is not None and (is_automatic(old) or stayed.source.mentions(old.name))
    if basename(new.path) == "conftest.py":
        return False  # There it may hide another fixture from other tests, which `_serves_alike` looks into.
    is_imposed = is_automatic(old) and context.file_moves.sources[new.path] != {old.path}
    return not is_missed and not is_imposed and (context.base.collection.is_test_file(old.path) or namesake is None)


def _serves_alike(context: Context, before: Fixtures, after: Fixtures, pair: Pair) -> bool:
    """Return whether all test code that asks for a fixture by name gets the counterpart of what it got."""
    old, new = pair.base, pair.target
    if is_automatic(old) or scope_of(old) in ("package", None) or old.name not in after.offered_by(new.module):
        return False
    if not all(_is_read(context.base, path) for path in (old.path, new.path)):
        return False
    is_used = False
    for module in context.search.modules(new.name, Use.PARAMETER | Use.STRING):
        if is_test_code(module.path) or context.target.collection.is_test_file(module.path):
            is_untouched = context.change.is_untouched(module.path)
            now = after.available_in(module).get(new.name)
            for path in [module.path] if is_untouched else context.file_moves.sources.get(module.path, ()):
                was = before.available_in(source := context.base.program.module(path)).get(old.name)
                if (was is old) != (now is new) and (was or source.source.mentions(old.name)):
                    return False
                is_used |= was is old and context.base.collection.is_test_file(path)
    return is_used  # One that no test names may be there to override a plugin's.


def _differences(context: Context, before: Fixtures, after: Fixtures, pair: Pair) -> Iterator[str]:
    old, new = pair.base, pair.target
    if _skips(context, old.module) != _skips(context, new.module):
        yield f"tests moved from {old.path} to {new.path}, and the two are skipped as a whole for different reasons"
    for condition in _SKIPS_BY_TEXT.findall(new.text) if b"mark." in new.text else ():
        lost = context.base.program.names(old.module) - context.target.program.names(new.module)
        for name in sorted(lost & words_of(condition)):
            yield f"a mark's condition reads {name} from the test's module, and {new.path} does not have it"
    if _are_served_alike(context, before, after, old.module, new.module):
        return
    offered = before.available_in(old.module).keys() | after.available_in(new.module).keys()
    asked, renamed = before.wanted_by(old, offered), whole_renames(context)
    # An edited request is in the residue.
    wanted = {renamed.get(name, name) for name in asked} & after.wanted_by(new, offered)
    applied = before.applied_in(old.module, {name for name in asked if renamed.get(name, name) in wanted})
    olds = {name.replace(unit.name, renamed.get(unit.name, unit.name)): unit for name, unit in applied.items()}
    news = after.applied_in(new.module, wanted)
    is_whole = _went_whole(context, old.path, new.path)
    for name in (
        sorted(filter(_KEEPS_FILES.fullmatch, (wanted - news.keys()) & _parameters(new))) if not is_whole else ()
    ):
        yield f"{name} may find its files by the name of the test's module, which was {old.path}"
    for name in sorted(olds.keys() | news.keys()):
        if name not in news:
            yield f"{name} of {olds[name].path} no longer applies to tests that moved"
        elif name not in olds:
            yield f"{name} of {news[name].path} now applies to tests that moved"
        elif not context.names.same(definition(olds[name]), definition(news[name])):
            if not _is_same_mark(context, olds[name], news[name]):
                yield f"tests that moved got {name} from {olds[name].path}, and now get it from {news[name].path}"
        elif not is_whole and _asks_for_its_test(news[name]):
            yield f"{name} of {news[name].path} reads the module or the path of its test, which has moved"
        elif name.startswith("pytest_") and (word := _tells_apart(news[name], old.path, new.path)):
            yield f"{name} of {news[name].path} picks tests by their place, and {word!r} is in only one of their paths"


def _went_whole(context: Context, old: str, new: str) -> bool:
    return context.file_moves.went_whole(old, new) and basename(old) == basename(new)


@once
def _are_served_alike(context: Context, before: Fixtures, after: Fixtures, old: Module, new: Module) -> bool:
    """Return whether a file that moved whole is offered all that it was, so that no request needs to be read."""
    used = [each.collection.configs.of(module.path).used_fixtures for each, module in ((before, old), (after, new))]
    olds, news = before.providers(old), after.providers(new)
    if not _went_whole(context, old.path, new.path) or used[0] != used[1] or len(olds) != len(news):
        return False
    offers = (_hooks_of_equal_offers(context, before, after, *each) for each in zip(olds, news, strict=True))
    return all(
        hooks is not None and not any(_tells_apart(each, old.path, new.path) for each in hooks) for hooks in offers
    )


@once
def _hooks_of_equal_offers(
    context: Context, before: Fixtures, after: Fixtures, old: Module, new: Module
) -> list[Unit] | None:
    """Return the hooks that a module offers, or None unless it offers just what the base's did."""
    was, now = before.offered_by(old), after.offered_by(new)
    is_equal = was.keys() == now.keys() and all(
        unit.text == now[name].text and context.names.same(definition(unit), definition(now[name]))
        for name, unit in was.items()
    )
    return [unit for name, unit in now.items() if name.startswith("pytest_")] if is_equal else None


def _parameters(test: Unit) -> set[str]:
    functions = (each.node for each in test.walk() if isinstance(each.node, Function) and each.name.startswith("test"))
    return {each.arg for node in functions for each in node.args.args}


def _asks_for_its_test(fixture: Unit) -> bool:
    return any(_PLACE_OF_TEST.fullmatch(dotted(node)) for node in ast.walk(fixture.node))


def _is_same_mark(context: Context, old: Unit, new: Unit) -> bool:
    """Return whether two modules give their tests equal marks."""
    if old.name != "pytestmark":
        return False
    values = [getattr(unit.node, "value", None) for unit in (old, new)]
    if values[0] is None or values[1] is None or ast.dump(values[0]) != ast.dump(values[1]):
        return False
    names = ([node for node in ast.walk(value) if isinstance(node, ast.Name)] for value in values if value)
    links = (
        (context.base.resolver.reference(old.module, one), context.target.resolver.reference(new.module, other))
        for one, other in zip(*names, strict=True)
    )
    return all(one and other and context.names.same(one.binding, other.binding) for one, other in links)


def _tells_apart(hook: Unit, old_path: str, new_path: str) -> str:
    """Return a string of a hook's file that is in only one of two paths, if the hook asks where tests lie."""
    if not _READS_PLACE.search("\n".join(hook.module.source.lines[hook.line - 1 : hook.lines.stop - 1])):
        return ""
    nodes = (
        node for unit in hook.module.units if unit is hook or unit.kind == "variable" for node in ast.walk(unit.node)
    )
    words = (text for text in map(string, nodes) if text and len(text) > 2)
    return next((word for word in words if (word in f"/{old_path}") != (word in f"/{new_path}")), "")


@once
def _skips(context: Context, module: Module) -> set[str]:
    nodes = (node for unit in module.units if unit.kind in ("statement", "variable") for node in run_at_once(unit.node))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    return {ast.unparse(call) for call in calls if dotted(call.func) in ("pytest.importorskip", "pytest.skip")}
