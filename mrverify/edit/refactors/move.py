"""The `move` and `split` helpers: settle the plan, carry it out, and check what it does to the project."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from posixpath import basename, commonpath, dirname, join

from mrverify.edit.analysis.collector import Collector
from mrverify.edit.analysis.cycles import ImportCycles, refuse_new_cycles
from mrverify.edit.analysis.fixtures import Fixtures, fixtures_by_test
from mrverify.edit.analysis.import_order import warn_of_changed_imports
from mrverify.edit.analysis.leftovers import warn_of_stranded_helpers
from mrverify.edit.analysis.move_plan import MovePlan, Selectors, expanded
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.analysis.spelling import ImportSpelling, is_within, stem_of
from mrverify.edit.errors import Refused, warn
from mrverify.edit.refactors.companions import Companions
from mrverify.edit.refactors.keep_fixtures import FixtureKeeper, conftest_form, still_offered
from mrverify.edit.refactors.move_module import move_module
from mrverify.edit.refactors.move_tests import TestSplit, can_widen, mend_of
from mrverify.edit.refactors.package_lists import follow_package_lists
from mrverify.edit.refactors.transfer import MoveOptions, transfer
from mrverify.edit.syntax.nodes import is_main_guard
from mrverify.edit.workspace import Workspace


def split(workspace: Workspace, path: str, wanted: Mapping[str, Selectors], options: MoveOptions) -> None:
    package = stem_of(path)
    for name in wanted:
        if not all(part.isidentifier() for part in name.split(".")) or name == "__init__":
            raise Refused(f"{name!r} cannot be a module of {package}; give a name such as 'models', with no suffix")
        if name.endswith(".py"):
            warn(f"{name!r} is a dotted name, and gives {package}/{name.replace('.', '/')}.py; leave out the suffix")
    if basename(path) == "conftest.py":
        raise Refused(f"pytest would not load {path} as a package; `move` its parts to modules beside it")
    files = {workspace.checked(f"{package}/{name.replace('.', '/')}.py"): each for name, each in wanted.items()}
    parts = expanded(workspace.source(path), files)
    plan = MovePlan(workspace.source(path), parts)  # A refusal then names the file as the script knows it.
    parts = {target: selectors for target, selectors in parts.items() if plan.parts[target]}
    for name in wanted:
        if name not in plan.moved and (uses := plan.source.module.bindings.get(name)) and name in plan.needs[path]:
            raise Refused(f"{plan.source.at(uses[0].start)}: the new module would replace {name!r}; name it otherwise")
    for guard in plan.members:
        if is_main_guard(guard.node) and basename(plan.place(guard.start)) != "__main__.py":
            warn(f"{plan.source.at(guard.start)}: a package is not run as a script; plan '__main__': ['if __name__']")
    if path != (init := f"{package}/__init__.py"):
        move_module(workspace, path, init)
    try:
        move(workspace, init, parts, options)
    except Refused as refusal:  # The package will not come to be, so its lines are still the module's.
        refusal.args = (str(refusal).replace(f"{init}:", f"{path}:"),)
        raise


def move(workspace: Workspace, path: str, wanted: Mapping[str, Selectors], options: MoveOptions) -> None:
    for target in wanted:
        if stem_of(target) == stem_of(path) or not target.endswith(".py"):
            raise Refused(f"{target} must be another .py file than {path}; `reorder` moves code within a file")
    origin, config = workspace.origin(path), Collector(workspace, path)
    wanted = expanded(workspace.source(path), wanted)
    if is_test_module := config.collects_file(origin):
        _widen_conftest_fixtures(workspace, MovePlan(workspace.source(path), wanted), config)
    plan = MovePlan(workspace.source(path), wanted, checked=not (is_test_module or options.helpers))
    tests = TestSplit(workspace, plan, config, origin) if is_test_module else None
    if is_test_module or options.helpers:
        companions = Companions(workspace, plan, options.never_carried)
        if tests:
            tests.warn_of_other_surroundings()
            tests.carry(companions, helpers=options.helpers)
            twice = [each for each in tests.tests if all(map(config.collects_file, (path, plan.place(each.start))))]
            names = {name for member in twice for name in member.names}
            copies = {home: [member.index for member in each] for home, each in tests.copies().items()}
            options = replace(options, form=tests.form, copies=copies, never_reexported=names)
        else:
            companions.carry_helpers()
            options = replace(options, never_reexported=companions.unwanted_names())
        wanted = companions.widened(wanted)
        plan = MovePlan(plan.source, wanted)
    keeper = FixtureKeeper(workspace, plan, config, origin) if is_test_module else None
    if offered := still_offered(workspace, plan, config):
        options = replace(options, also_reexported=offered)
        if basename(path) == "conftest.py":
            options = replace(options, form=conftest_form(workspace, config, path))
    spelling = ImportSpelling(workspace.layout, plan.source, options.form)
    transfer(workspace, path, wanted, options)
    if tests and keeper:
        tests.finish()
        keeper.finish(spelling.within(workspace.layout))
    refuse_new_cycles(workspace, [path, *wanted], plan, at_once=options.helpers)
    follow_package_lists(workspace, [(origin, target) for target in wanted])
    if not options.helpers:
        warn_of_stranded_helpers(workspace, plan)
    if not options.is_interim:
        warn_of_changed_imports(workspace, {path: origin} | {target: target for target in wanted}, workspace.changed)


def send_away(
    workspace: Workspace, path: str, name: str, to: str, *, origins: Collection[str], into: str | None = None
) -> None:
    """Move a definition that a helper has just made, with all that only it uses but its `origins`.

    It goes above the class `into`, if the caller will merge it into that.
    """
    options = MoveOptions(helpers=True, before=into, never_carried=origins, is_interim=bool(into))
    try:
        move(workspace, path, {to: [name]}, options)
    except ImportCycles as cycles:
        reads = ", ".join(dict.fromkeys(re.findall(r"(?:reads|would need) ('\w+')", str(cycles))))
        advice = f"keep the code in {path}, or first move what it needs to a module of its own"
        raise ImportCycles(f"import cycle: in {to}, the code would need {reads}; {advice}", cycles.rings) from None


def _widen_conftest_fixtures(workspace: Workspace, plan: MovePlan, config: Collector) -> None:
    """Where tests leave the reach of a `conftest.py`, lift the fixtures that they use to one that reaches both."""
    if all(is_within(target, dirname(plan.path)) for target in plan.parts):
        return
    fixtures = Fixtures(ValueResolver(workspace))
    lifts: dict[tuple[str, str], set[str]] = {}
    for test, used in fixtures_by_test(workspace, config, plan.path).items():
        target = plan.moved.get(test, plan.path)
        for (home, function), fixture in used.items():
            if basename(home) == "conftest.py" and not is_within(target, dirname(home)):
                above = join(commonpath([dirname(home), dirname(target)]), "conftest.py")
                if can_widen(fixtures, workspace, fixture, above, {home, plan.path, target}):
                    if workspace.may_mend(mend_of(home, function)):
                        lifts.setdefault((home, above), set()).add(function)
    for (home, above), names in lifts.items():
        in_order = [name for name in workspace.source(home).module.bindings if name in names]
        move(workspace, home, {above: in_order}, MoveOptions(helpers=True))
