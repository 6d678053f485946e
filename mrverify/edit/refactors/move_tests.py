"""Plan a move out of a test module, so that the tests keep their fixtures, marks and helpers."""

from __future__ import annotations

import re
from functools import cached_property
from posixpath import basename, commonpath, dirname, join

from mrverify.edit.analysis.collector import Collector
from mrverify.edit.analysis.fixtures import Fixture, Fixtures, as_fixture, fixtures_by_test
from mrverify.edit.analysis.leftovers import needed
from mrverify.edit.analysis.move_plan import MovePlan
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.analysis.spelling import Form, is_within, stem_of, top_package
from mrverify.edit.errors import Refused, warn
from mrverify.edit.refactors.companions import Companions
from mrverify.edit.refactors.move_module import missing_packages
from mrverify.edit.syntax.members import Member, members
from mrverify.edit.syntax.nodes import is_definition
from mrverify.edit.syntax.offsets import any_word
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Mend, Workspace

_SKIPS_THE_MODULE = re.compile(r"\bimportorskip\(|\ballow_module_level\b")
_PREPARES = re.compile(
    r"(?:sys\.(?:path|modules)|os\.environ|site\.addsitedir|pytest_plugins|\w+ = \w*\.?importorskip)\b"
)


def _module_marks(source: SourceFile) -> set[str]:
    """Return the statements that mark or skip all the tests of a module."""
    found = {
        source.code(each.node).strip(): each for each in members(source, source.module) if not is_definition(each.node)
    }
    return {code for code, member in found.items() if "pytestmark" in member.names or _SKIPS_THE_MODULE.search(code)}


def mend_of(path: str, name: str) -> Mend:
    """Return the mend that provides a name of a test file elsewhere. A script may import or define it itself."""
    word = re.escape(name)
    return Mend(path, name, rf"(?m)\bimport\b.*\b{word}\b|\bdef {word}\b|^{word} =|\bpytest_plugins\b")


class TestSplit:
    __test__ = False

    def __init__(self, workspace: Workspace, plan: MovePlan, config: Collector, origin: str) -> None:
        """`origin` is the module's path before the call, which differs from the plan's if it became a package."""
        self._workspace, self._plan, self._config, self._origin = workspace, plan, config, origin
        self._resolver = ValueResolver(workspace)
        self._fixtures = Fixtures(self._resolver)
        self.tests = {
            member: scope
            for member in plan.members
            for scope in self._definitions(member)[-1:]
            if config.is_test(self._resolver, scope)
        }
        self.folder = commonpath([dirname(path) for path in (plan.path, *plan.parts)])

    def _definitions(self, member: Member) -> list[LexicalScope]:
        return [scope for name in member.names for scope in self._plan.source.module.definitions(name)]

    def _fixture(self, member: Member) -> Fixture | None:
        return next(filter(None, (as_fixture(scope, scope.name) for scope in self._definitions(member))), None)

    @cached_property
    def form(self) -> Form:
        """How the test files can import their neighbours. In importlib mode their folder is not on `sys.path`."""
        config, layout = self._config, self._resolver.layout
        if not config.uses_importlib:
            apart = [each for each in self._plan.parts if not missing_packages(self._workspace, each, self._plan.path)]
            folders = ("", dirname(self._plan.path))
            is_reached = all(any(self._is_on_path(folder, each) for folder in folders) for each in apart)
            return "usual" if is_reached or top_package(layout, folders[1]) else "bare"
        if top_package(layout, self.folder) or self.folder in config.search_path:
            return "usual"
        return "rooted" if "" in config.search_path or not self.folder else "relative"

    def _is_on_path(self, folder: str, path: str) -> bool:
        """Return whether pytest has put a folder on `sys.path` when it imports a file."""
        layout, loaded = self._resolver.layout, self._fixtures.providers(path)
        roots = [dirname(top_package(layout, dirname(each)) or each) for each in loaded]
        return folder in (*roots, *self._config.search_path)

    def finish(self) -> None:
        """See that the tests can import the support module, if they have got one."""
        workspace, paths = self._workspace, (self._plan.path, *self._plan.parts)
        if self._support not in workspace.changed:
            return
        if self.form == "rooted" and "" not in self._config.search_path:
            raise Refused(
                f"with --import-mode=importlib, no test could import the helpers that {' and '.join(paths)} share; "
                'first add `pythonpath = ["."]` to the settings of pytest'
            )
        if self.form == "bare" and not all(self._is_on_path(self.folder, each) for each in paths):
            workspace.stage(join(self.folder, "conftest.py"), "")  # For this, pytest puts the folder on `sys.path`.

    def copies(self) -> dict[str, list[Member]]:
        """Return, for each file that gets tests, the marks and skips that apply to the whole module."""
        plan = self._plan
        found = [
            member
            for member in plan.members
            if "pytestmark" in member.names
            or (not member.names and _SKIPS_THE_MODULE.search(plan.source.text, member.start, member.end))
        ]
        homes = {plan.goes[member] for member in self.tests if member in plan.goes}
        homes = {home for home in homes if self._config.collects_file(home)}
        if not (found and homes and self._workspace.may_mend(mend_of(self._origin, "pytestmark"))):
            return {}
        return {home: [member for member in found if plan.goes.get(member) != home] for home in sorted(homes)}

    def warn_of_other_surroundings(self) -> None:
        """Say where tests get marks that they did not have, or lose what their module did as it was imported."""
        workspace, plan, copies = self._workspace, self._plan, self.copies()
        for home in sorted({plan.goes[test] for test in self.tests if test in plan.goes}):
            if workspace.exists(home) and self._config.collects_file(home):
                target = workspace.source(home)
                has_tests = bool(fixtures_by_test(workspace, self._config, home))
                theirs, ours = _module_marks(target), _module_marks(plan.source)
                if theirs - ours:
                    warn(f"in {home}, the moved tests also get `{min(theirs - ours)}`; see that this is right")
                if ours - theirs and has_tests and home in copies:
                    warn(f"the tests that {home} has also get `{min(ours - theirs)}`; see that this is right")
            if self._config.collects_file(home):
                reads = needed(plan, home, plan.path)
                for member in (each for each in plan.members if each not in plan.goes):
                    if reads.keys().isdisjoint(member.names) and _PREPARES.match(plan.source.text, member.start):
                        place = plan.source.at(member.start)
                        warn(f"{place} does not run for the tests of {home}; if they need it, repeat it there")

    def carry(self, companions: Companions, *, helpers: bool) -> None:
        """Place the fixtures that the moved tests use, and then the helpers that cannot stay."""
        path, copies = self._plan.path, self.copies()
        marks = {member for each in copies.values() for member in each}
        for member, scope in self.tests.items():
            used = [each.function for each in self._fixtures.used(path, self._fixtures.requests(scope))]
            companions.depend(
                member, (m for each in used if each.path == path for m in companions.binders.get(each.name, ()))
            )
            if self._config.collects_file(companions.place(member)):
                companions.depend(
                    member, marks if companions.place(member) == path else copies.get(companions.place(member), ())
                )

        def is_loose(member: Member) -> bool:
            return member not in self.tests

        for member, paths in companions.users(is_loose).items():
            if (fixture := self._fixture(member)) and any(map(self._config.collects_file, paths - {path})):
                self._send(companions, member, min(paths) if len(paths) == 1 else self._shared_home(fixture))
        everything = helpers or self.form != "usual"
        for member, paths in companions.users(is_loose).items():
            is_needed_below = not all(each == path or each in self._plan.parts for each in paths)
            if (everything or is_needed_below) and member not in marks and not self._fixture(member):
                is_private = len(paths) == 1 and companions.is_private_to_the_file(member)
                self._send(companions, member, min(paths) if is_private else self._support)

    def _send(self, companions: Companions, member: Member, home: str) -> None:
        if home != companions.place(member) and self._workspace.may_mend(mend_of(self._origin, member.names[0])):
            companions.added[member] = home

    @property
    def _support(self) -> str:
        """The module for what several test files import. Its name must not clash with one in another folder."""
        subject = basename(stem_of(self._origin)).removeprefix("test_").removesuffix("_test")
        return join(self.folder, f"{subject}_support.py")

    def _shared_home(self, fixture: Fixture) -> str:
        """Return `conftest.py`, unless the fixture would then reach or change other tests."""
        conftest, ours = join(self.folder, "conftest.py"), {self._plan.path, *self._plan.parts}
        is_skippable = bool(_SKIPS_THE_MODULE.search(self._plan.source.text))
        is_safe = not is_skippable and can_widen(self._fixtures, self._workspace, fixture, conftest, ours)
        return conftest if is_safe else self._support


def can_widen(fixtures: Fixtures, workspace: Workspace, fixture: Fixture, conftest: str, ours: set[str]) -> bool:
    """Return whether a fixture can go to a `conftest.py` with no effect on any files but `ours`."""
    if fixture.autouse or fixture.name in fixtures.requests(fixture.function):
        return False
    providers = {each for path in ours for each in fixtures.providers(path)} - ours
    if any(fixture.name in fixtures.offered(path) for path in providers):
        return False
    asking = rf"""def \w+\([^)]*{any_word([fixture.name])}|["']{re.escape(fixture.name)}["']"""
    others = [path for path in workspace.grep([fixture.name], asking, everywhere=True) if path not in ours]
    others = [path for path in others if is_within(path, dirname(conftest)) and re.search("test", basename(path))]
    return all(any(fixture.name in fixtures.offered(each) for each in fixtures.providers(path)) for path in others)
