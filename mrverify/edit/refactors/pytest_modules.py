"""Move a module that pytest finds by its name or its place, so that tests keep their fixtures."""

from __future__ import annotations

from posixpath import basename, dirname

from mrverify.edit.analysis.collector import Collector
from mrverify.edit.analysis.fixtures import Fixtures, fixtures_by_test
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.analysis.spelling import ImportSpelling, is_within, stem_of
from mrverify.edit.errors import warn
from mrverify.edit.imports.editor import ImportEditor
from mrverify.edit.refactors.keep_fixtures import conftest_form, is_plugin
from mrverify.edit.refactors.move_module import move_module
from mrverify.edit.workspace import Mend, Workspace


def move_any_module(workspace: Workspace, old: str, new: str) -> None:
    move_module(workspace, old, new)
    if basename(old) == "conftest.py" and not (basename(new) == "conftest.py" and is_within(old, dirname(new))):
        _offer_again(workspace, old, new)
    elif dirname(old) != dirname(new) and old.endswith(".py") and Collector(workspace, old).collects_file(old):
        _warn_of_lost_fixtures(workspace, old, new)


def _offer_again(workspace: Workspace, conftest: str, new: str) -> None:
    """Leave a `conftest.py` that imports the fixtures and hooks, as nothing else has pytest load their new file."""
    source, config = workspace.source(new), Collector(workspace, conftest)
    offered = {each.function.name for each in Fixtures(ValueResolver(workspace)).offered(new).values()}
    names = [name for name in source.module.bindings if name in offered or name.startswith("pytest_")]
    tests = [path for path in workspace.paths if is_within(path, dirname(conftest)) and config.collects_file(path)]
    if not names or not tests or is_plugin(workspace, new):
        return
    if basename(new) == "conftest.py":
        if outside := [path for path in tests if not is_within(path, dirname(new))]:
            warn(f"{new} does not reach {outside[0]}, which had its fixtures and hooks; see that this is right")
    elif workspace.may_mend(Mend(conftest, "", rf"\bpytest_plugins\b|\b{basename(stem_of(new))}\b")):
        workspace.stage(conftest, "")
        editor = ImportEditor(workspace, empty := workspace.source(conftest))
        module = ImportSpelling(workspace.layout, source, conftest_form(workspace, config, conftest)).spell(
            conftest, stem_of(new)
        )
        for name in names:
            editor.add(module._replace(name=name, alias=name))
        workspace.apply(empty, editor.edits())


def _warn_of_lost_fixtures(workspace: Workspace, old: str, new: str) -> None:
    """It is no refusal, since a later call may bring the `conftest.py` along."""
    config = Collector(workspace, old)
    before, after = fixtures_by_test(workspace.on_disk(), config, old), fixtures_by_test(workspace, config, new)
    for test, used in before.items():
        if lost := sorted(key for key in used.keys() - after.get(test, used).keys() if key[0] != old):
            home, name = lost[0]
            warn(f"in {new}, {test} loses the fixture {name!r} of {home}; `move` it to a conftest.py above both")
            return
