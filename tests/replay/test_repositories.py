"""Awkward repositories and git settings change no verdict, and the repository is never written to."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from mrverify.errors import MrverifyError

COMMIT = "git_add_and_commit('move', cwd=str(root))\n"


@pytest.mark.parametrize(
    "settings",
    [
        {"core.autocrlf": "true", "core.fileMode": "false", "core.symlinks": "false"},
        {"commit.gpgsign": "true", "gpg.program": "false", "user.useConfigOnly": "true"},
        {"diff.external": "true", "diff.ignoreSubmodules": "all", "color.ui": "always"},
    ],
)
def test_users_git_settings_play_no_part(case, monkeypatch, settings):
    case.commits()
    (case.home / "git").mkdir()
    (case.home / "git/ignore").write_text("stray\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(case.home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(case.home / "gitconfig"))
    for key, value in settings.items():
        case.history.git("config", "--global", key, value)
        case.history.git("config", key, value)
    assert case.write(case.MOVE + COMMIT).replay().passed
    faults = "open('stray', 'w').close(); os.chmod('geo/shapes.py', 0o755)\n"
    faults += f"(root / 'geo/edges.py').write_text({case.EDGE!r}, newline='\\r\\n')\n"
    result = case.write(case.MOVE + faults + COMMIT).replay()
    assert [difference.kind for difference in result.differences] == ["line-endings", "mode", "only-script"]
    assert result.differences[0].diff[0].startswith("@@")


@pytest.mark.parametrize("packed", [False, True])
def test_nothing_is_written_even_from_a_hook(case, packed):
    case.commits().write(case.MOVE + COMMIT)
    if packed:
        case.history.git("gc", "-q")
    case.history.write({"geo/shapes.py": "unsaved = True\n"})
    before = case.state()
    hook = {"GIT_DIR": str(case.root / ".git"), "GIT_INDEX_FILE": str(case.root / ".git/index")}
    assert case.cli("run", env=hook).returncode == 0
    assert case.state() == before
    assert not list(case.temp.iterdir())


def test_several_replays_at_once(case):
    case.commits()
    with ThreadPoolExecutor(4) as pool:
        assert all(result.passed for result in pool.map(lambda _: case.replay(), range(4)))


def test_odd_names(case):
    names = {"données/read me.txt": "a\n", "-dash": "a\n", "new\nline": "a\n", ":(glob)*": "a\n"}
    case.commits(names, dict.fromkeys(names, "b\n"))
    assert {difference.path for difference in case.replay().differences} == names.keys()
    assert case.write(f"{case.MOVE}for name in {[*names]!r}: (root / name).write_text('b\\n')").replay().passed


def test_sha256(case):
    sha256 = type(case)(type(case.history)(case.home / "sha 256", "--object-format=sha256"))
    assert sha256.commits().write(case.MOVE + COMMIT).replay().passed


@pytest.mark.parametrize("option", ["--depth=2", "--filter=blob:none", "--filter=tree:0", "--bare", "--shared"])
def test_kinds_of_clone(case, option):
    case.history.commit({"first": ""})
    case.commits().write(case.MOVE + COMMIT)
    case.history.git("config", "uploadpack.allowFilter", "true")
    source = case.root if option == "--shared" else case.root.as_uri()
    case.history.git("clone", "-q", option, source, case.home / "clone")
    case.root = case.home / "clone"
    assert case.replay().passed


def test_shallow_clone_without_the_base_says_how_to_fetch(case):
    case.commits().history.git("clone", "-q", "--depth=1", case.root.as_uri(), case.home / "clone")
    case.root = case.home / "clone"
    with pytest.raises(MrverifyError, match="git fetch --unshallow"):
        case.replay()


def test_subfolder_of_a_linked_worktree(case):
    case.commits().history.git("worktree", "add", "-q", "--detach", case.home / "linked", case.base)
    assert case.cli("run", cwd=case.home / "linked/geo").returncode == 0


@pytest.mark.parametrize("name", ["..", ".git"])
def test_tree_that_climbs_out_is_refused(case, name):
    def mktree(entry):
        return subprocess.run(["git", "mktree"], cwd=case.root, input=entry, capture_output=True, text=True).stdout

    case.commits()
    tree = mktree(f"100644 blob {case.history.git('rev-parse', 'HEAD:geo/edges.py')}\tescaped\n")
    for _ in range(2):
        tree = mktree(f"040000 tree {tree.strip()}\t{name}\n")
    case.base = case.history.git("commit-tree", tree.strip(), "-m", "climbs")
    done = case.write("pass").cli("run")
    assert (done.returncode, "invalid path" in done.stderr) == (2, True)
    assert not list(case.home.rglob("escaped"))


def test_links_are_not_followed(case):
    outside = case.home / "outside"
    outside.mkdir()
    (outside / "edges.py").write_text(case.EDGE)
    case.commits({".gitignore": "edges.py\n"}, {"lib/edges.py": case.EDGE})
    case.write(f"{case.MOVE}os.symlink({str(outside)!r}, 'lib'); os.symlink({str(outside / 'edges.py')!r}, 'x.py')")
    result = case.replay(formatter="rm")
    assert {"lib", "lib/edges.py", "x.py"} <= {difference.path for difference in result.differences}
    assert os.listdir(outside) == ["edges.py"]
    assert "x.py" not in result.formatters[0].changed
