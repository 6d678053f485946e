"""Small refactors whose effect is proved by running both trees, and what `check` must say of each.

A case is one table in `cases/*.toml`. The cases are model-written.

    expect    "unsafe": behaviour changes; "safe": it does not; "assumed": it changes in a way that `check` assumes away
    why       the reason, in one line
    rule      for an unsafe case, the rule that must catch it, or "residue"
    where     for an unsafe case, the files of which the report must name one
    probe     Python that shows the behaviour; by default it prints `app.main()`, and "pytest" runs the tree's tests
    python    the oldest Python on which the case holds, such as "3.14"
    until     the newest one: "3.13" for a case that needs annotations to be evaluated at once
    base      path = text
    moved     old path = new path             the target is the base with these four applied, in this order
    deleted   [path]
    changed   path = text
    edits     path = [[old text, new text]]   every occurrence is replaced
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mrverify.check import check
from mrverify.check.change import Change
from mrverify.report.passages import passages
from mrverify.vcs.repository import Repository
from tests.check.generated import tree

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAIN_PROBE = "import app; print(repr(app.main()))"
PYTEST_PROBE = """
import contextlib, io, pytest

class Outcomes(list):
    def pytest_runtest_logreport(self, report):
        self.append(report.outcome)

outcomes = Outcomes()
with contextlib.redirect_stdout(io.StringIO()):
    code = pytest.main(["--assert=plain", "-p", "no:cacheprovider"], plugins=[outcomes])
print(sorted(outcomes))
raise SystemExit(code)
"""


def needs(case):
    oldest, newest = (
        tuple(map(int, case.get(key, usual).split("."))) for key, usual in (("python", "3.10"), ("until", "3.99"))
    )
    return pytest.mark.skipif(not oldest <= sys.version_info[:2] <= newest, reason="holds only on other Pythons")


CASES = [
    pytest.param(case, id=f"{path.stem}/{name}", marks=needs(case))
    for path in sorted(Path(__file__).with_name("cases").rglob("*.toml"))
    for name, case in tomllib.loads(path.read_text(encoding="utf-8")).items()
]


def target_files(case):
    files = {case.get("moved", {}).get(path, path): text for path, text in case["base"].items()}
    for path in case.get("deleted", ()):
        del files[path]
    files.update(case.get("changed", {}))
    for path, edits in case.get("edits", {}).items():
        for old, new in edits:
            assert old in files[path], f"{path} has no {old!r} to replace"
            files[path] = files[path].replace(old, new)
    return files


def commit(history, files, replace=False):
    """Commit exactly these files. Folders left empty go too, or Python would import them as packages."""
    history.git("clean", "-qfdx")
    if replace:
        history.git("rm", "-qrf", ".")
    return history.commit({path: text.encode() for path, text in files.items()})


def run_probe(history, case):
    probe = case.get("probe", MAIN_PROBE)
    command = ["-c", PYTEST_PROBE] if probe == "pytest" else ["-S", "-c", probe]
    return subprocess.run(
        [sys.executable, "-B", *command],
        cwd=history.root,
        env={
            **os.environ,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONHASHSEED": "0",
            "TMPDIR": str(history.root.parent),
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )


def findings(result):
    """What stands between the change and `mechanical`, as (path, description)."""
    found = [(h.path, f"{h.severity} {h.rule}: {h.message}") for h in result.hazards if h.severity != "note"]
    for residue in result.residue:
        found += [(side.path, f"residue: {residue.reason}") for side in (residue.base, residue.target) if side]
    return found


@pytest.mark.parametrize("case", CASES)
def test_case(history, case):
    base = commit(history, case["base"])
    before = run_probe(history, case)
    target = commit(history, target_files(case), replace=True)
    after = run_probe(history, case)

    assert before.returncode == 0, f"wrong label: the probe fails on the base: {before.stderr}"
    unchanged = after.returncode == 0 and after.stdout == before.stdout
    assert unchanged == (case["expect"] == "safe"), f"wrong label: {before.stdout!r}, {after.stdout!r} {after.stderr}"

    result = check(Repository.discover(history.root), base, target)
    found = findings(result)
    shown = [
        line for passage in passages(result.residue) for each in passage.pieces for line in each.removed + each.added
    ]
    assert len(shown) == sum(len(side.lines) for each in result.residue for side in (each.base, each.target) if side)
    if case["expect"] == "unsafe":
        assert result.verdict != "mechanical", f"false pass: {case['why']}"
        assert {path for path, _ in found} & set(case["where"]), f"wrong place: {found}"
        rules = [each.rule for each in result.hazards if each.severity != "note"] + ["residue"] * len(result.residue)
        assert case["rule"] in rules, f"wrong rule: {found}"
        assert result.verdict != "broken" or after.returncode != 0, f"false breaks: {found}"
    else:
        assert result.verdict == "mechanical", f"false alarm: {found}"
        assert case["expect"] == "safe" or (case["expect"] == "assumed" and result.assumptions)


def in_src(files):
    return {f"src/{path}" if path.endswith(".py") else path: text for path, text in files.items()}


def with_comments(files):
    return {path: f"{text}\n# A comment.\n" if path.endswith(".py") else text for path, text in files.items()}


# These depend on a path that the move to `src/` takes away, whatever else the case does.
NEED_THEIR_PATHS = {"tools/ci-runs-one-folder", "tools/setup-exec-version"}


@pytest.mark.parametrize("part", range(16))
@pytest.mark.parametrize("touch", [in_src, with_comments])
def test_touching_every_file_hides_no_unsafe_case(history, touch, part):
    """A rule must not rest on a file's having its old path, or its being untouched."""
    repo, passed = Repository.discover(history.root), []
    for each in CASES[part::16]:
        (case,), (skip,) = each.values, each.marks
        target = target_files(case)
        is_spoiled = touch is in_src and (each.id in NEED_THEIR_PATHS or any(p.startswith("src/") for p in target))
        if case["expect"] == "unsafe" and not skip.args[0] and not is_spoiled:
            result = check(repo, tree(repo, case["base"]), tree(repo, touch(target)), messages=[])
            passed += [each.id] * (result.verdict == "mechanical")
    assert not passed


@pytest.mark.parametrize("case", CASES[::16])
def test_leaving_code_unread_changes_no_result(history, case, monkeypatch):
    """A move to `src/` makes every file a changed one, so the code that the case leaves alone is left unread.

    With the ballast, most of the text moves unedited, so the two sides share the trees of such files.
    """
    ballast = {"ballast.py": "# ballast\n" * 2000}
    base = commit(history, case["base"] | ballast)
    target = commit(history, in_src(target_files(case) | ballast), replace=True)
    skimmed = check(Repository.discover(history.root), base, target)
    monkeypatch.setattr("mrverify.check.Change", lambda *sides, **shortcuts: Change(*sides))
    assert check(Repository.discover(history.root), base, target) == skimmed


@pytest.mark.parametrize("part", range(0, 64, int(os.environ.get("MRVERIFY_STRIDE", 8))))
@pytest.mark.parametrize("touch", [in_src, with_comments])
def test_the_shortcuts_of_large_changes_change_no_result(history, monkeypatch, touch, part):
    """Here every change shares the statements of its edited files, and sifts its pairs on other cores."""
    repo = Repository.discover(history.root)
    monkeypatch.setattr("mrverify.check.change.worth_sharing", lambda base, olds, target, files: files)
    for each in CASES[part::64]:
        (case,) = each.values
        trees = tree(repo, below_a_comment(case["base"])), tree(repo, touch(below_a_comment(target_files(case))))
        with monkeypatch.context() as patch:
            patch.setattr("mrverify.forking.SECONDS_BEFORE_SIFTING", 0)
            shared = check(repo, *trees, messages=[])
        with monkeypatch.context() as patch:
            patch.setattr("mrverify.check.Change", lambda *sides, **shortcuts: Change(*sides))
            assert check(repo, *trees, messages=[]) == shared, each.id


def below_a_comment(files):
    return {path: f"# A comment.\n{text}" if path.endswith(".py") else text for path, text in files.items()}
