"""`mrverify check` from the command line: ranges, settings and waivers."""

import hashlib
import json

import pytest

ONE, TWO = "def one():\n    return 1\n", "def two():\n    return 2\n"
BASE, MOVED = {"a.py": f"{ONE}\n\n{TWO}"}, {"a.py": ONE, "b.py": TWO}
HERE = "def here():\n    return __file__\n"


def report(history, *args, **options):
    done = history.mrverify("check", *args, "--json", **options)
    return done.returncode, json.loads(done.stdout)


def fingerprint(root):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("args", [["HEAD~1", "HEAD"], ["HEAD~1..HEAD"], ["HEAD~1.."], ["HEAD"], ["side...main"]])
def test_each_form_of_range(history, args):
    base = history.commit(BASE)
    history.git("switch", "-qc", "side")
    history.commit({"c.py": "C = 1\n"})
    history.git("switch", "-q", "main")
    target = history.commit(MOVED)
    code, found = report(history, *args)
    assert (code, found["verdict"], found["base"], found["target"]) == (0, "mechanical", base, target)


def test_index_and_working_tree_are_read_and_left_alone(history):
    history.commit({**BASE, ".gitignore": "ignored.py\n", "sub/keep.txt": "x\n"})
    history.write({**MOVED, "ignored.py": "X = 1\n"})
    history.git("add", "a.py")
    before = fingerprint(history.root)
    assert report(history, cwd=history.root / "sub")[0] == 0
    code, staged = report(history, "--staged")
    assert (code, [each["side"] for each in staged["residue"]]) == (1, ["base"])
    assert fingerprint(history.root) == before


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([], "mrverify check HEAD"),
        (["--staged"], "nothing is staged"),
        (["HEAD"], "no parent"),
        (["HEAD", "HEAD"], "two different"),
        (["HEAD", "nonesuch"], "nonesuch"),
        (["HEAD", "--staged"], "one range"),
    ],
)
def test_nothing_to_compare_is_an_error(history, args, says):
    history.commit(BASE)
    code, found = report(history, *args)
    assert (code, found["verdict"]) == (2, "error")
    assert says in found["error"]


def test_sha256_repository(history, tmp_path):
    other = type(history)(tmp_path / "other", "--object-format=sha256")
    other.commit(BASE)
    other.commit(MOVED)
    assert report(other, "HEAD")[1]["verdict"] == "mechanical"


def test_a_file_in_the_working_folder_does_not_stand_in_for_a_library(history):
    history.commit(BASE | dict.fromkeys(("bisect.py", "click.py"), "open('ran', 'w')\n"))
    history.commit(MOVED)
    assert report(history, "HEAD")[0] == 0
    assert not (history.root / "ran").exists()


def test_none_of_the_changes_code_runs(history):
    planted = "open('ran', 'w')\nclass Base: ...\n"
    history.commit({"wave.py": planted, "a.py": "import wave\nclass A(wave.Base):\n    def f(self): self.f()\n"})
    history.commit({"a.py": "import wave\nclass A(wave.Base):\n    def g(self): self.g()\n"})
    assert report(history, "HEAD")[0] == 0
    assert not (history.root / "ran").exists()


@pytest.mark.parametrize(
    ("trailer", "verdict"),
    [
        ("Mechanical-Accept: location sub/b.py:2 any file will do", "mechanical"),
        ("mechanical-accept:  LOCATION  ./sub/b.py  any file will do\r", "mechanical"),
        ("Mechanical-Accept: location sub/b.py:3 any file will do", "review"),
        ("Mechanical-Accept: override sub/b.py any file will do", "review"),
        ("Mechanical-Accept: location sub/b.py", "review"),
    ],
)
def test_a_trailer_accepts_one_suspect(compare, trailer, verdict):
    result = compare({"a.py": ONE + HERE}, {"a.py": ONE, "sub/b.py": HERE}, f"Move\n\n{trailer}\n")
    assert result.verdict == verdict
    assert [waiver.reason for waiver in result.waivers] == ["any file will do"] * (verdict == "mechanical")


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ("sys.modules[__name__ + '.old'] = new", "suspect"),
        ("sys.modules.setdefault('p.old', new)", "suspect"),
        ("sys.meta_path.append(Finder())", "suspect"),
        ("__path__.append('legacy')", "suspect"),
        ("print(__path__, sys.modules[__name__] == new)", "breaks"),
    ],
)
def test_a_module_that_its_package_may_supply_is_not_surely_missing(compare, code, severity):
    kept = {"app.py": "from p.old import f\n", "p/__init__.py": ""}
    target = {"p/new.py": "def f(): ...\n", "p/__init__.py": f"import sys\nfrom p import new\n{code}\n"}
    result = compare(kept | {"p/old.py": "def f(): ...\n"}, kept | target | {"p/old.py": None})
    assert [each.severity for each in result.hazards if each.rule == "dangling-import"] == [severity]


def test_a_trailer_cannot_accept_what_breaks(compare):
    message = "Move\n\nMechanical-Accept: dangling-import user.py it is fine\n"
    assert compare({**BASE, "user.py": "from a import two\n"}, MOVED, message).verdict == "broken"


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": '[tool.mrverify]\nignore = ["dangling-import"]\n'},
        {".mrverify.toml": '\ufeffIgnore = " Dangling-Import "\r\n'.encode()},
        {".mrverify.toml": '[tool.mrverify]\nignore = ["dangling-import"]\n'.encode("utf-16")},
    ],
)
def test_the_bases_settings_turn_a_rule_off_in_plain_sight(compare, settings):
    result = compare({**BASE, **settings, "user.py": "from a import two\n"}, MOVED)
    assert (result.verdict, [each.hazard.rule for each in result.waivers]) == ("mechanical", ["dangling-import"])


def test_a_change_cannot_turn_a_rule_off_for_itself(compare):
    changed = {**MOVED, ".mrverify.toml": 'ignore = ["dangling-import"]\n'}
    assert compare({**BASE, "user.py": "from a import two\n"}, changed).verdict == "broken"


def test_vendored_paths_are_not_searched(compare):
    base = {**BASE, ".mrverify.toml": 'vendored = ["*/old"]\n', "lib/old/user.py": "from a import two\n"}
    assert compare(base, MOVED).verdict == "mechanical"


def test_source_roots(compare):
    base = {"x/y/p/__init__.py": "", "x/y/p/a.py": BASE["a.py"], "user.py": "from p.a import two\n"}
    result = compare({**base, ".mrverify.toml": 'source_roots = ["./x/y/"]\n'}, {"x/y/p/a.py": ONE, "x/y/p/b.py": TWO})
    assert [each.mend for each in result.hazards if each.severity == "breaks"] == ["import it from p.b"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("ignor = []", "nearest known one is 'ignore'"),
        ('ignore = ["dangling"]', "nearest one is 'dangling-import'"),
        ("timeout = -1", "a number above 0"),
        ("ignore = [", "not valid TOML"),
    ],
)
def test_bad_settings_are_named(history, text, says):
    history.commit({**BASE, ".mrverify.toml": text})
    history.commit(MOVED)
    code, found = report(history, "HEAD")
    assert code == 2
    assert says in found["error"]
