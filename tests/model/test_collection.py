"""The model of pytest's collection agrees with pytest."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from mrverify.model.classes import Classes
from mrverify.model.collection import Collection
from mrverify.model.libraries import Libraries
from mrverify.model.program import Program
from mrverify.model.references import Resolver
from mrverify.vcs import Repository

SHAPES = """
    import abc, unittest, pytest
    def test_plain(): ...
    def check_plain(): ...
    test_alias = check_plain
    test_data = [1]
    @pytest.fixture
    def test_fixture(): ...
    class Mixin:
        def test_mixed(self): ...
        def check_mixed(self): ...
    class TestPlain(Mixin):
        def test_own(self): ...
        class TestInner:
            def test_inner(self): ...
    class TestHiding(TestPlain):
        test_own = None
    class PlainSuite(Mixin): ...
    class TestWithInit:
        def __init__(self): ...
        def test_never(self): ...
    class TestOff(Mixin):
        __test__ = False
    class On(TestOff):
        __test__ = True
    class Case(Mixin, unittest.TestCase): ...
    class TestAbstract(Mixin, abc.ABC):
        @abc.abstractmethod
        def make(self): ...
    class TestConcrete(TestAbstract):
        def make(self): ...
"""
ONE = "def test_one(): ...\ndef check_one(): ...\n"
FILES = {
    "tests/test_shapes.py": SHAPES,
    "tests/test_star.py": "from test_shapes import *\n",
    "tests/test_some.py": "from test_shapes import TestPlain, Case as _Case, TestConcrete as _Concrete\n",
    "tests/test_off.py": "__test__ = False\n" + ONE,
    "tests/conftest.py": "collect_ignore = ['old']\ncollect_ignore_glob = ['*_py2.py']\n",
    **dict.fromkeys(["tests/old/test_old.py", "tests/test_py2.py", "tests/build/test_built.py"], ONE),
    **dict.fromkeys(["tests/slow/test_slow.py", "tests/check_it.py", "other/it_test.py"], ONE),
}
CONFIGS = {
    "pytest.ini": "",
    "tox.ini": "[pytest]\ntestpaths = tests\nnorecursedirs = slow\n",
    "setup.cfg": "[tool:pytest]\npython_files = check_*.py test_s*.py\n"
    "python_classes = *Suite\npython_functions = check\n",
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--ignore tests/slow"\ncollect_imported_tests = false\n',
}


@pytest.mark.parametrize("config", CONFIGS)
def test_the_model_collects_what_pytest_does(history, config):
    commit = history.commit(FILES | {config: CONFIGS[config]})
    program = Program(Repository.discover(history.root).snapshot(commit), (), {})
    collection = Collection(Classes(Resolver(program), Libraries()))
    items = (item for path in FILES if not collection.reason_to_skip(path) for item in collection.items(path))
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q", "--assert=plain", "-W", "ignore"],
        cwd=history.root,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    collected = Counter(tuple(line.split("::")[:2]) for line in listing.stdout.splitlines() if "::" in line)
    assert Counter((item.path, item.name) for item in items) == collected
