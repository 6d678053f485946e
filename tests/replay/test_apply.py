"""`mrverify apply`: all or nothing, and never over uncommitted work."""

import os
import re
import subprocess

import pytest

from mrverify.errors import MrverifyError
from mrverify.replay import Options, Script
from mrverify.replay.apply import apply
from mrverify.vcs import Repository


def applied(case, **options):
    return apply(Repository.discover(case.root), Script.read(case.script), Options(**options))


def test_what_apply_makes_run_reproduces(case):
    case.start({".mrverify.toml": """formatter = "sh -c 'echo pass >> geo/edges.py'" """})
    done = case.cli("apply", cwd=case.root / "geo")
    assert (done.returncode, "new     geo/edges.py" in done.stdout) == (0, True)
    assert case.history.git("status", "--porcelain") == "M geo/shapes.py\n?? geo/edges.py"
    assert (case.root / "geo/edges.py").read_text() == case.EDGE + "pass\n"
    assert "Already applied" in case.cli("apply").stdout
    case.history.commit()
    assert case.replay().passed


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("restored", [False, True])
def test_the_printed_command_takes_it_back(case, inside, restored):
    if inside:
        case.script = case.root / "geo/my move.py"
    before = case.start({"old.txt": ""}).write(case.MOVE + "os.remove('old.txt')").state(with_git=False)
    said = case.cli("apply").stdout
    assert said.startswith("Applied: the script changed 3 files.\n")
    if restored:
        case.history.git("restore", ".")
        (case.root / "geo/edges.py").write_text("from an earlier draft of the script\n")
        said = case.cli("apply").stderr
    subprocess.run(re.search("git stash[^`\n]*", said)[0], shell=True, cwd=case.root / "geo", check=True)
    assert case.state(with_git=False) == before


def test_a_warning_is_one_line_at_the_scripts_own_name(case):
    said = case.start().write("import warnings; warnings.warn('look')").cli("apply").stderr
    assert said == f"script| {case.script}:7: UserWarning: look\n"


def test_it_ends_with_the_verdict_on_what_it_wrote(case):
    case.start({"mine.py": "a = 1\n"})
    (case.root / "mine.py").write_text("a = 2\n")
    assert case.cli("apply", "--dry-run").stdout.splitlines()[-2].startswith("MECHANICAL")
    done = case.write("open('new.py', 'w').write('print(1)')").cli("apply")
    assert (done.returncode, done.stdout.splitlines()[-2][:6], "print(1)" in done.stdout) == (0, "REVIEW", True)


def test_dry_run_shows_the_diff_and_writes_nothing(case):
    before = case.start().state()
    done = case.cli("apply", "--dry-run")
    assert (done.returncode, "+def edge(w, h):" in done.stdout, case.state()) == (0, True, before)


@pytest.mark.parametrize(
    "work",
    [
        {"geo/shapes.py": "mine = 1\n"},
        {"geo/shapes.py": None},
        {"geo/edges.py": "mine = 1\n"},
        {"geo/edges.py/mine": ""},
        {"old.txt": "mine\n"},
        {"deep": "a file where a folder must go\n"},
        {"ignored.txt": "mine\n"},
    ],
)
def test_uncommitted_work_is_never_overwritten(case, work):
    case.start({"old.txt": "", ".gitignore": "ignored.txt\n"})
    case.write(case.MOVE + "exec_command('rm old.txt && mkdir deep && touch deep/new ignored.txt')")
    case.history.git("update-index", "--assume-unchanged", "geo/shapes.py")
    case.history.write(work)
    before = case.state()
    with pytest.raises(MrverifyError, match=f"uncommitted work.*\n  {next(iter(work))}$"):
        applied(case)
    assert case.state() == before


def test_work_that_only_the_index_holds_is_in_the_way(case):
    case.start().history.write({"geo/shapes.py": "mine = 1\n"})
    case.history.git("add", "geo")
    case.history.git("restore", "--source=HEAD", "geo")
    with pytest.raises(MrverifyError, match=r"uncommitted work.*\n  geo/shapes.py$"):
        applied(case)


def test_file_outside_a_sparse_checkout(case):
    case.start({"docs/a": ""}).history.git("sparse-checkout", "set", "docs")
    with pytest.raises(MrverifyError, match="git sparse-checkout add"):
        applied(case)


def test_failing_script_is_told_what_it_did_not_see(case):
    case.start().history.write({"geo/new.py": ""})
    with pytest.raises(MrverifyError, match=r"without your uncommitted changes to geo/new.py$"):
        applied(case.write("open('geo/new.py')"))


def test_other_work_is_kept_and_named(case):
    case.start({"notes": "a"}).history.write({"notes": "b", "untracked": "c"})
    case.history.git("add", "notes")
    assert applied(case).unseen == ("notes",)
    assert case.history.git("status", "--porcelain") == "M geo/shapes.py\nM  notes\n?? geo/edges.py\n?? untracked"


@pytest.mark.parametrize(("extra", "formatter"), [("raise KeyError", "none"), ("", "false")])
def test_failure_changes_nothing(case, extra, formatter):
    before = case.start().write(case.MOVE + extra).state()
    with pytest.raises(MrverifyError):
        applied(case, formatter=formatter)
    assert case.state() == before


RESHAPE = (
    "exec_command('mv tool t && mkdir tool && mv t tool/main && rm -r docs gone && echo x > docs && chmod +x docs')"
)


def test_files_and_folders_trade_places(case):
    case.start({"tool": "run\n", "docs/deep/a": "", "gone/b": ""}).write(
        f"{case.MOVE}{RESHAPE}\nos.symlink('docs', 'link')"
    )
    (case.root / "geo/shapes.py").chmod(0o600)
    applied(case)
    assert sorted(os.listdir(case.root)) == [".git", "docs", "geo", "link", "tool"]
    assert (case.root / "geo/shapes.py").stat().st_mode & 0o777 == 0o600
    case.history.commit()
    assert case.replay().passed


@pytest.mark.parametrize("failing", range(4))
def test_failed_rename_is_rolled_back(case, monkeypatch, failing):
    before = case.start({"tool": "run\n", "docs/deep/a": "", "gone/b": ""}).write(case.MOVE + RESHAPE).state()
    replace, calls = os.replace, iter(range(100))

    def replace_or_fail(*paths):
        if next(calls) == failing:
            raise PermissionError("not now")
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_or_fail)
    with pytest.raises(MrverifyError, match="none was changed"):
        applied(case)
    assert case.state() == before


def test_never_writes_through_a_link(case):
    outside = case.home / "outside"
    outside.mkdir()
    case.start().write("os.mkdir('lib'); open('lib/new', 'w').close()")
    (case.root / "lib").symlink_to(outside)
    with pytest.raises(MrverifyError, match="uncommitted work"):
        applied(case)
    case.history.commit()
    applied(case.write("os.remove('lib'); os.mkdir('lib'); open('lib/new', 'w').close()"))
    assert (os.listdir(outside), os.listdir(case.root / "lib")) == ([], ["new"])


def test_code_moved_to_an_ignored_path_is_written(case):
    case.start({".gitignore": "edges.py\n__pycache__\n"})
    result = applied(case.write(case.MOVE + "exec_command('mkdir __pycache__ && touch __pycache__/x.pyc')"))
    assert (result.ignored, (case.root / "geo/edges.py").read_text()) == (("geo/edges.py",), case.EDGE)
    assert not (case.root / "__pycache__").exists()


def test_users_line_endings_are_kept(case):
    case.start().history.git("config", "core.autocrlf", "true")
    (case.root / "geo/shapes.py").unlink()
    case.history.git("checkout", ".")
    applied(case)
    assert (case.root / "geo/shapes.py").read_bytes() == case.AREA.replace("\n", "\r\n").encode()


def test_needs_a_commit(case):
    case.script.write_text("def transform(root): pass")
    with pytest.raises(MrverifyError, match="no commit yet"):
        applied(case)
