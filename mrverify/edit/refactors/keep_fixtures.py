"""After a move, see that pytest collects each test once and gives it the fixtures that it had."""

from __future__ import annotations

from posixpath import basename, dirname

from mrverify.edit.analysis.collector import Collector
from mrverify.edit.analysis.fixtures import Fixture, Key, as_fixture, fixtures_by_test
from mrverify.edit.analysis.move_plan import MovePlan
from mrverify.edit.analysis.resolver import module_of
from mrverify.edit.analysis.spelling import Form, ImportSpelling, is_within, module_import, stem_of, top_package
from mrverify.edit.errors import Refused, warn
from mrverify.edit.imports.editor import ImportEditor
from mrverify.edit.refactors.move_tests import mend_of
from mrverify.edit.syntax.offsets import Edit, any_word
from mrverify.edit.workspace import Workspace


class FixtureKeeper:
    """It is made before the move, to note what each test of the files involved gets."""

    def __init__(self, workspace: Workspace, plan: MovePlan, config: Collector, origin: str) -> None:
        self._workspace, self._plan, self._config, self._origin = workspace, plan, config, origin
        self._before: dict[str, dict[str, dict[Key, Fixture]]] = {}  # by the new file, and the test
        for path in filter(workspace.exists, (plan.path, *plan.parts)):
            is_collected = config.collects_file(origin if path == plan.path else path)
            for test, used in fixtures_by_test(workspace, config, path).items() if is_collected else ():
                home = plan.moved.get(test, path) if path == plan.path else path
                self._before.setdefault(home, {})[test] = {self._moved(key): each for key, each in used.items()}

    def _moved(self, key: Key) -> Key:
        return (self._plan.moved.get(key[1], key[0]), key[1]) if key[0] == self._plan.path else key

    def finish(self, spelling: ImportSpelling) -> None:
        for path, tests in self._before.items():
            for test in tests:
                self._collect_once(path, test)
            if self._config.collects_file(path):
                self._require_own_name(path)
                self._warn_of_rooted_imports(path)
                self._import_lacking(path, spelling)
                self._require_the_same(path)

    def _collect_once(self, home: str, test: str) -> None:
        """A test module that imports a test runs it again, so all but one reach it through its module."""
        workspace, collects = self._workspace, self._config.collects_file
        files = [path for path in (self._plan.path, *self._plan.parts) if collects(path)]
        importers = [
            (source, use.site)
            for source in map(workspace.source, files)
            for use in source.module.bindings.get(test, ())
            if use.site and not use.site.guard and module_of(workspace.layout, source.path, use.site.imported) == home
        ]
        if not collects(home) and not importers and not workspace.grep([test], rf"import.*{any_word([test])}"):
            warn(f"pytest does not collect {home}, so its tests no longer run; name the file like a test module")
        for source, site in importers[0 if collects(home) else 1 :]:
            module, editor = module_import(site.imported._replace(name="")), ImportEditor(workspace, source)
            if any(not use.site or use.site.imported != module for use in source.module.bindings.get(module.bound, ())):
                raise Refused(f"{source.path} would run {test} again, and {module.bound!r} is taken there; move both")
            editor.replace(site, module)
            reads = [use for use in source.named(test) if use.owner is source.module and not use.binds]
            workspace.apply(source, [*editor.edits(), *(Edit(u.start, u.start, f"{module.bound}.") for u in reads)])

    def _require_own_name(self, path: str) -> None:
        """Outside packages, pytest imports a test module by its bare name, which must be unique."""
        layout, is_new = self._workspace.layout, not self._workspace.on_disk().exists(path)
        if is_new and not self._config.uses_importlib and not top_package(layout, dirname(path)):
            for other in sorted(layout.files - {path}):
                if basename(other) == basename(path) and is_within(other, self._config.root):
                    if not layout.is_package(dirname(other)):
                        warn(f"pytest cannot import both {path} and {other}; give one of them another name")

    def _warn_of_rooted_imports(self, path: str) -> None:
        """A neighbour that was imported by its bare name can be named from another folder only by way of the root."""
        layout, old = self._workspace.layout, self._plan.source
        if self._config.imports_by_bare_name(old.path) and "" not in self._config.search_path and path != old.path:
            bare = {module_of(layout, old.path, site.imported) for site in old.sites if "." not in site.imported.module}
            for site in self._workspace.source(path).sites:
                module = module_of(layout, path, site.imported)
                is_rooted = site.imported.module.startswith(dirname(old.path).replace("/", ".") + ".")
                if module and module in bare and is_rooted and not self._workspace.exists("conftest.py"):
                    warn(
                        f"{path} can import {module} only with the root on `sys.path`; move that to a folder above both"
                    )

    def _import_lacking(self, path: str, spelling: ImportSpelling) -> None:
        workspace, now = self._workspace, fixtures_by_test(self._workspace, self._config, path)
        source = workspace.source(path)
        editor = ImportEditor(workspace, source)
        lacking = {
            k: f for test, was in self._before[path].items() for k, f in was.items() if k not in now.get(test, was)
        }
        for (home, function), fixture in sorted(lacking.items(), key=lambda each: each[0]):
            if basename(home) != "conftest.py" and function not in source.module.bindings:
                if workspace.may_mend(mend_of(self._origin, function)):
                    editor.add(spelling.spell(path, stem_of(home))._replace(name=function, alias=function))
                    if fixture.is_shared and home == self._plan.moved.get(function, self._plan.path):
                        warn(f"{path} imports the fixture {function!r}, and so gets an instance of its own")
        workspace.apply(source, editor.edits())

    def _require_the_same(self, path: str) -> None:
        now = fixtures_by_test(self._workspace, self._config, path)
        for test, was in self._before[path].items():
            used = now.get(test, was)
            changed = {key: was.get(key) or used[key] for key in sorted(was.keys() ^ used.keys())}
            for key, fixture in changed.items():
                what = f"{'lose' if key in was else 'get'} the fixture {fixture.name!r} of {key[0]}"
                if fixture.autouse or self._workspace.has_declined:
                    warn(f"in {path}, tests will {what}; see that this is right")
                elif not any(
                    each.autouse for each in changed.values()
                ):  # An autouse one brings those that it asks for.
                    raise Refused(f"in {path}, {test} would {what}; move or rename the fixture first")


def still_offered(workspace: Workspace, plan: MovePlan, config: Collector) -> set[str]:
    """Return the moved fixtures and hooks that a `conftest.py` or a plugin has to import again for pytest."""
    is_conftest, source = basename(plan.path) == "conftest.py", plan.source
    if "pytest" not in source.text or not (is_conftest or is_plugin(workspace, plan.path)):
        return set()
    found = set()
    for name, home in plan.moved.items():
        fixture = next(filter(None, (as_fixture(each, name) for each in source.module.definitions(name))), None)
        is_hook = name.startswith(("pytest_", "collect_ignore"))
        if (fixture or is_hook) and not is_plugin(workspace, home):
            reach = dirname(home) if basename(home) == "conftest.py" else home
            users = [dirname(plan.path) if is_conftest else ""]
            if fixture and not fixture.autouse:
                users = [p for p in workspace.grep([fixture.name], everywhere=True) if is_within(p, users[0])]
                users = [p for p in users if _may_ask(workspace, plan, config, p, fixture.name)]
            if not all(is_within(user, reach) for user in users) and workspace.may_mend(mend_of(plan.path, name)):
                found.add(name)
    return found


def _may_ask(workspace: Workspace, plan: MovePlan, config: Collector, path: str, name: str) -> bool:
    if path == plan.path:
        asked = [use for use in plan.source.named(name) if use.role == "parameter"]
        return any(plan.place(use.start) == path for use in asked)
    return "test" in basename(path) or config.collects_file(path)


def is_plugin(workspace: Workspace, path: str) -> bool:
    """Return whether a module is named as a pytest plugin, or star-imported by a `conftest.py`."""
    word = any_word([leaf := basename(stem_of(path))])
    listed = rf"pytest_plugins\W+=\s*(?:[\[(][^\])]*|.*){word}|pytest11[^\[]*{word}|-p +[\w.]*{word}"
    starred = [each for each in workspace.grep([leaf], rf"{word} import \*") if basename(each) == "conftest.py"]
    return leaf != "conftest" and bool(
        starred or workspace.grep([leaf], listed, everywhere=True) or workspace.grep([leaf], listed, python=False)
    )


def conftest_form(workspace: Workspace, config: Collector, path: str) -> Form:
    """Return how a `conftest.py` can import the modules beside it."""
    if not dirname(path) or top_package(workspace.layout, dirname(path)):
        return "usual"
    return "relative" if config.uses_importlib else "bare"
