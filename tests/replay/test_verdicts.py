"""Equal trees pass, and nothing else does."""

import pytest

from mrverify.errors import MrverifyError
from mrverify.replay import Options, Script, replay
from mrverify.settings import Settings
from mrverify.vcs import Repository


def differences(result):
    return {difference.path: difference.kind for difference in result.differences}


@pytest.mark.parametrize("ending", ["", "git_add_and_commit('move', cwd=str(root))"])
def test_faithful_script_passes_whether_or_not_it_commits(case, ending):
    result = case.commits().write(case.MOVE + ending).replay()
    assert (result.verdict, result.base, result.target) == ("pass", case.base, case.target)


@pytest.mark.parametrize(
    ("content", "kind", "summary"),
    [
        (b"def edge(w, h):\n    return 3 * (w + h)\n", "content", "the content differs"),
        (b"def edge(w, h):\n    return 2 * (w + h)  # caf\xe9\n", "content", "the content differs"),
        (b"def edge(w, h):\r\n    return 2 * (w + h)\r\n", "line-endings", "the script has LF, the target CRLF"),
        (b"def edge(w, h):\n    return 2*(w+h)\n", "whitespace", "only whitespace"),
        (b"def edge(w, h):\n    return 2 * (w + h)", "whitespace", "end of the file"),
        (b"def edge(w, h,):\n    return (2 * (w + h))\n", "content", "only the formatting"),
        (b"import os\ndef edge(w, h):\n    return 2 * (w + h)\n", "content", "only imports"),
        (b"\0\1", "binary", "binary"),
    ],
)
def test_difference_is_named(case, content, kind, summary):
    (difference,) = case.commits(target={"geo/edges.py": content}).replay().differences
    assert (difference.path, difference.kind) == ("geo/edges.py", kind)
    assert summary in difference.summary


def test_minus_is_the_script_and_plus_the_target(case):
    (difference,) = case.commits(target={"geo/edges.py": case.EDGE.replace("2", "3")}).replay().differences
    assert difference.diff[-2:] == ("-    return 2 * (w + h)", "+    return 3 * (w + h)")
    assert difference.line == 2


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("(root / 'stray').touch()", {"stray": "only-script"}),
        ("(root / 'geo/edges.py').unlink()", {"geo/edges.py": "only-target"}),
        ("(root / 'geo/edges.py').chmod(0o755)", {"geo/edges.py": "mode"}),
        ("os.remove('geo/edges.py'); os.symlink('shapes.py', 'geo/edges.py')", {"geo/edges.py": "type"}),
        ("(root / 'stray').touch(); (root / '.git/info/exclude').write_text('stray')", {"stray": "only-script"}),
        (
            "exec_command('git update-index --assume-unchanged geo/__init__.py && echo 1 > geo/__init__.py')",
            {"geo/__init__.py": "content"},
        ),
        (
            "was = os.stat('note'); (root / 'note').write_text('b'); os.utime('note', ns=(0, was.st_mtime_ns))",
            {"note": "content"},
        ),
        ("git_add_and_commit('all', str(root)); (root / 'note').write_text('b')", {"note": "content"}),
        ("import atexit; atexit.register((root / 'late').touch)", {"late": "only-script"}),
        ("import shutil; shutil.rmtree('.git')", {}),
        ("(root / 'empty').mkdir()", {}),
    ],
)
def test_the_files_decide_and_not_the_scripts_git(case, extra, expected):
    assert differences(case.commits({"note": "a"}).write(case.MOVE + extra).replay()) == expected


def test_script_that_does_nothing_is_told_so(case):
    result = case.commits().write("pass").replay()
    assert not result.passed
    assert "changed no file" in result.hints[0]


def test_ignored_file_counts_only_if_the_target_tracks_it(case):
    case.commits({".gitignore": "edges.py\n*.log\n"})
    assert case.write(case.MOVE + "(root / 'run.log').touch()").replay().passed
    assert differences(case.write(case.MOVE + "(root / 'geo/edges.py').write_text('x')").replay()) == {
        "geo/edges.py": "content"
    }


def test_attributes_of_the_tree_are_honoured(case):
    assert case.commits({".gitattributes": "* text=auto eol=crlf\ngeo/shapes.py export-ignore\n"}).replay().passed


def test_file_that_git_would_renormalise_is_left_alone(case):
    case.history.commit({"old.txt": b"one\r\ntwo\r\n"})
    case.commits({".gitattributes": "*.txt text\n"})
    blob = case.history.git("hash-object", "-w", "--no-filters", "old.txt")
    for side in ("base", "target"):
        case.history.git("read-tree", getattr(case, side))
        case.history.git("update-index", "--cacheinfo", f"100644,{blob},old.txt")
        setattr(case, side, case.history.git("commit-tree", case.history.git("write-tree"), "-m", side))
    assert case.write(case.MOVE + "os.utime('old.txt', (1, 1))").replay().passed


def test_a_change_of_nesting_is_not_called_whitespace(case):
    nested = "for x in y:\n    a()\n    b()\n"
    case.commits({"loop.py": nested}, {"loop.py": nested.replace("    b", "b")})
    result = case.replay()
    assert (differences(result), result.hints) == ({"loop.py": "content"}, ())


@pytest.mark.parametrize(
    "command", ["git mv old.bat new.bat", "git add --renormalize .", "git rm -q --cached made.log"]
)
def test_what_only_the_index_shows_counts_if_the_script_staged_it(case, command):
    case.history.commit({"old.bat": b"one\r\ntwo\r\n", "made.log": "x"})
    case.start({".gitattributes": "* text=auto\n", ".gitignore": "*.log\n"})
    case.history.git(*command.split()[1:])
    case.history.git("commit", "-qm", "staged")
    assert case.write(f"exec_command({command!r})").replay().passed
    assert not case.write("pass").replay().passed


@pytest.mark.parametrize(
    ("target", "command"),
    [("b", "echo -n b > note && git add note && echo -n c > note"), (None, "git rm -q --cached note")],
)
def test_the_index_counts_for_nothing_against_the_files(case, target, command):
    case.commits({"note": "a"}, {"note": target}).write(f"{case.MOVE}exec_command({command!r})")
    assert differences(case.replay()).keys() == {"note"}


def test_swapped_commits_are_pointed_out(case):
    case.commits()
    case.base, case.target = case.target, case.base
    assert "swapped" in case.write("pass").replay().hints[0]


def test_submodules_are_compared_and_can_be_moved(case):
    (case.root / "vendor").mkdir()
    case.history.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    case.start({".gitmodules": '[submodule "v"]\n\tpath = vendor\n\turl = ./v\n'})
    case.history.git("mv", "vendor", "third")
    case.target = case.history.commit()
    assert case.write("exec_command('git mv vendor third')").replay().passed
    assert differences(case.write("pass").replay()).keys() == {".gitmodules", "vendor", "third"}
    with pytest.raises(MrverifyError, match="wrote third/lost, inside a submodule"):
        case.write("exec_command('git mv vendor third && touch third/lost')").replay()


def test_target_cannot_be_reached_from_the_scratch_repository(case):
    case.commits()
    blob = case.history.git("rev-parse", "HEAD:geo/edges.py")
    probes = f"git cat-file -e {case.target} || git cat-file -e {blob} || git rev-parse HEAD"
    assert case.write(f"print(exec_command({probes!r}))").replay().output.strip() == case.base


def test_base_equal_to_target_is_an_error(case):
    with pytest.raises(MrverifyError, match="same commit"):
        case.start().replay()


def test_added_script_can_be_left_out_but_an_edited_file_cannot(case):
    case.commits({"note": "a"}, {"tools/move.py": "pass\n", "note": "b"})
    assert differences(case.replay(leave_out=["tools/move.py", "note"])) == {"note": "content"}


def test_script_sees_only_the_environment_that_it_is_given(case, monkeypatch):
    monkeypatch.setenv("SECRET", "s3")
    case.commits().write("print(os.environ.get('SECRET'), os.environ.get('OPEN'))")
    assert case.replay(env={"OPEN": "yes"}).output == "None yes\n"


def test_given_settings_replace_the_bases(case):
    case.commits({".mrverify.toml": "formatter = 'false'"}).write(case.MOVE + "(root / 'stray').touch()")
    assert not case.replay(settings=Settings(formatter="none")).passed
    with pytest.raises(MrverifyError, match="formatter `false`"):
        case.replay()


def test_bash_script_is_strict_and_never_formatted(case):
    base = case.history.commit({"a.c": "int x;\n"})
    target = case.history.commit({"a.c": None, "b.c": "int x;\n"})

    def bash(source):
        script = Script("scripted-diff", source, "bash")
        return replay(Repository.discover(case.root), script, base, target, Options(formatter="false"))

    assert bash(b"\xef\xbb\xbfname=$(git grep -l int)\r\ngit mv $name b.c\r\n").passed
    assert differences(bash(b"git mv a.c b.c; touch stray")) == {"stray": "only-script"}
    for fault in (b"false", b"false | true", b"echo $UNSET_NAME"):
        with pytest.raises(MrverifyError, match="exited with status"):
            bash(fault + b"\ngit mv a.c b.c")
