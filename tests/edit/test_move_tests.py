"""Tests that move are run by pytest before and after."""

import os
import re
import subprocess
import sys

import pytest

from mrverify.edit import Refused

TESTS = """
import pytest

pytestmark = pytest.mark.filterwarnings("ignore")


def make():
    return 1


@pytest.fixture
def db():
    return make()


@pytest.fixture
def user(db):
    return db


@pytest.fixture
def mail():
    return "mail"


@pytest.fixture(autouse=True)
def ready(monkeypatch):
    monkeypatch.setenv("READY", "1")


class TestBase:
    def test_shared(self):
        assert make()


class TestMore(TestBase):
    pass


def test_one(user):
    assert user


def test_mail(user, mail, request):
    assert "ready" in request.fixturenames
    assert request.node.get_closest_marker("filterwarnings")
    assert user == make()
"""
IMPORTLIB = '[tool.pytest.ini_options]\naddopts = "--import-mode=importlib"\n'


def passed(tree, *paths):
    command = [sys.executable, "-IB", "-m", "pytest", "-q", "-p", "no:cacheprovider", *paths]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=tree.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return int(re.search(r"(\d+) passed", done.stdout)[1])


@pytest.mark.parametrize(
    ("extra", "helpers"),
    [({}, False), ({}, True), ({"tests/__init__.py": ""}, True), ({"pyproject.toml": IMPORTLIB}, False)],
    ids=["plain", "helpers", "package", "importlib"],
)
def test_moved_tests_keep_what_they_had(tree, extra, helpers):
    project = tree.write({"tests/test_a.py": TESTS, **extra})
    base = tree.record()
    project.move("tests/test_a.py", ["TestMore", "test_m*"], "tests/test_b.py", helpers=helpers)
    assert not tree.doubts(base)
    assert passed(tree) == 4
    files = tree.files()
    assert b"def mail" in files["tests/test_b.py"]
    assert b"def user" in files["tests/conftest.py"]
    assert b"def ready" in files["tests/a_support.py"]


HELPED = "def make():\n    return 1\n\n\ndef test_a():\n    assert make()\n\n\ndef test_b():\n    assert make()\n"


def test_a_test_in_another_folder_runs_by_itself(tree):
    project = tree.write({"tests/unit/test_a.py": HELPED, "tests/slow/test_z.py": ""})
    base = tree.record()
    project.move("tests/unit/test_a.py", "test_b", "tests/slow/test_b.py")
    assert passed(tree, "tests/slow") == passed(tree, "tests/unit") == 1
    assert not tree.doubts(base)


def test_what_a_mark_of_the_module_reads_serves_both_files(tree):
    marks = "import pytest\n\nslow = pytest.mark.filterwarnings('ignore')\npytestmark = [slow]\n"
    project = tree.write({"test_a.py": marks + HELPED.replace("def test_b", "@slow\ndef test_b")})
    project.move("test_a.py", "test_b", "test_b.py", helpers=True)
    assert passed(tree) == 2


def test_a_helper_that_is_defined_twice_stays(tree):
    early = "ONE = make()\n\n\ndef make():\n    return 2\n\n\ndef test_a():\n    assert ONE == 1\n"
    project = tree.write({"test_a.py": HELPED.replace("def test_a():\n    assert make()\n", early)})
    project.move("test_a.py", "test_b", "test_b.py", helpers=True)
    assert passed(tree) == 2


SKIP = "import pytest\n\npytestmark = pytest.mark.skip\n"


@pytest.mark.parametrize(
    ("head", "others", "warning"),
    [
        ("", {"b/test_b.py": SKIP}, "the moved tests also get `pytestmark"),
        (SKIP, {"b/test_b.py": "def test_c():\n    pass\n"}, "the tests that b/test_b.py has also get"),
        ("import sys\nsys.path.append('x')\n", {}, "test_a.py:2 does not run for"),
        ("pytest_plugins = ['pytester']\n", {}, "test_a.py:1 does not run for"),
        ("import pytest\nnp = pytest.importorskip('numpy')\n", {}, "test_a.py:2 does not run for"),
        ("from util import K\n", {"a/util.py": "K = 1\n"}, "only with the root on `sys.path`"),
    ],
)
def test_other_surroundings_are_named(tree, head, others, warning):
    project = tree.write({"a/test_a.py": head + "def test_b():\n    assert K\n", **others})
    with pytest.warns(match=warning):
        project.move("a/test_a.py", "test_b", "b/test_b.py")


OFFERED = {
    "tests/unit/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef db():\n    return 1\n",
    "tests/unit/test_a.py": "def test_a(db):\n    pass\n",
}


def test_a_renamed_conftest_still_offers_its_fixtures(tree):
    tree.write(OFFERED).move_module("tests/unit/conftest.py", "tests/unit/stores.py")
    assert passed(tree) == 1


def test_a_conftest_cannot_become_a_package(tree):
    with pytest.raises(Refused, match="would not load"):
        tree.write(OFFERED).split("tests/unit/conftest.py", {"stores": "db"})


@pytest.mark.parametrize(
    ("name", "warning"), [("test_a.py", "loses the fixture 'db'"), ("conftest.py", "does not reach")]
)
def test_a_module_that_parts_tests_from_their_fixtures_warns(tree, name, warning):
    with pytest.warns(match=warning):
        tree.write(OFFERED).move_module(f"tests/unit/{name}", f"tests/slow/{name}")


def test_helpers_that_no_test_could_import_are_refused(tree):
    with pytest.raises(Refused, match="pythonpath"):
        tree.write({"test_a.py": HELPED, "pyproject.toml": IMPORTLIB}).move("test_a.py", "test_b", "test_b.py")


@pytest.mark.parametrize(("to", "settings"), [("stores", ""), ("fixtures/stores", ""), ("stores", IMPORTLIB)])
def test_a_fixture_that_leaves_conftest_is_still_offered(tree, to, settings):
    fixture = "import pytest\n\n\n@pytest.fixture\ndef db():\n    return 1\n"
    project = tree.write({"tests/conftest.py": fixture, "tests/test_a.py": "def test_a(db):\n    pass\n"})
    project.write("pyproject.toml", settings)
    project.move("tests/conftest.py", "db", f"tests/{to}.py")
    assert passed(tree) == 1


def test_a_script_that_brings_the_fixture_itself_gets_only_its_own_change(tree):
    text = "import pytest\n\n\n@pytest.fixture\ndef db():\n    return 1\n\n\ndef test_a(db):\n    pass\n"
    project = tree.write({"tests/test_a.py": text})
    project.move("tests/test_a.py", "test_a", "tests/test_b.py")
    with pytest.warns(match="lose the fixture"):
        project.move("tests/test_a.py", "db", "tests/conftest.py")
    assert tree.files()["tests/test_b.py"] == b"def test_a(db):\n    pass\n"
    assert passed(tree) == 1
