"""Leaving an unchanged body unread saves its parse, and changes no result."""

import pytest

from mrverify.check.change import Change
from mrverify.model.bodies import body_of
from mrverify.settings import Settings
from mrverify.vcs import Repository

OTHER = "def other():\n    return len([])\n"
LIMITS = {"limits.py": "MOST = 3\n", "other_limits.py": "MOST = 4\n"}
# Each has a function `use` whose text stays as it is, and the rule or the residue that shows what happened to it.
TOUCHED = {
    "its name is imported from elsewhere": (
        LIMITS | {"a.py": "from limits import MOST\ndef use():\n    return MOST\n"},
        {"a.py": "from other_limits import MOST\ndef use():\n    return MOST\n"},
        "rebound-name",
    ),
    "a builtin is hidden": (
        {"a.py": "def use():\n    return sum([])\n"},
        {"a.py": "from math import fsum as sum\ndef use():\n    return sum([])\n"},
        "rebound-name",
    ),
    "its name is in an f-string": (
        {"a.py": "import os\ndef use():\n    return f'{os.sep}'\n"},
        {"a.py": "def use():\n    return f'{os.sep}'\n"},
        "unbound-name",
    ),
    "its name is spelled in another alphabet": (
        {"a.py": "import os\ndef use():\n    return \uff4fs.sep\n"},
        {"a.py": "def use():\n    return \uff4fs.sep\n"},
        "unbound-name",
    ),
    "its name is mangled": (
        {"a.py": "from os import sep as _A__sep\nclass A:\n    def use(self):\n        return __sep\n"},
        {"a.py": "class A:\n    def use(self):\n        return __sep\n"},
        "unbound-name",
    ),
    "an attribute of its module is an alias in an untouched file": (
        LIMITS
        | {
            "middle.py": "from limits import MOST\n",
            "front.py": "from middle import MOST as top\n",
            "a.py": "import front\ndef use():\n    return (front  # the facade\n        .top)\n",
        },
        {
            "middle.py": "from other_limits import MOST\n",
            "a.py": "import front\n\ndef use():\n    return (front  # the facade\n        .top)\n",
        },
        "rebound-name",
    ),
    "a library's submodule is no longer loaded": (
        {"a.py": "import xml.dom\nimport xml.sax\ndef use():\n    return xml.dom.Node\n"},
        {"a.py": "import xml.sax\ndef use():\n    return xml.dom.Node\n"},
        "unloaded-submodule",
    ),
    "it patches a name whose reader moved": (
        {
            "a.py": "from os import getcwd\ndef here():\n    return getcwd()\n",
            "t.py": "from unittest.mock import patch\ndef use():\n    return patch('a.getcwd')\n",
        },
        {
            "a.py": "from os import getcwd\nfrom b import here\n",
            "b.py": "from os import getcwd\ndef here():\n    return getcwd()\n",
            "t.py": "from unittest.mock import patch\n\ndef use():\n    return patch('a.getcwd')\n",
        },
        "stale-patch",
    ),
    "it reads the place of its file": (
        {"a.py": "def use():\n    return __file__\n"},
        {"a.py": None, "deep/a.py": "def use():\n    return __file__\n"},
        "location",
    ),
}


def change_of(history, base, changed):
    ids = history.commit(base), history.commit(changed)
    return Change(*map(Repository.discover(history.root).snapshot, ids), Settings(), skims=True)


@pytest.mark.parametrize("name", TOUCHED)
def test_a_body_that_the_change_touches_is_judged(compare, name):
    base, changed, rule = TOUCHED[name]
    assert rule in {hazard.rule for hazard in compare(base, changed).hazards}


def test_only_the_bodies_that_use_a_changed_import_are_parsed(history):
    use = "def use():\n    return MOST\n"
    change = change_of(
        history,
        LIMITS | {"a.py": f"from limits import MOST\n{use}{OTHER}"},
        {"a.py": f"from other_limits import MOST\n{use}{OTHER}"},
    )
    for side in (change.base, change.target):
        assert [unit.name for unit in side.units() if body_of(unit.node).is_parsed] == ["use"]


def test_a_body_is_read_if_it_calls_a_changed_definition_by_an_alias(history):
    user = "from sums import take as minus\ndef use():\n    return minus(2, 1)\n"
    change = change_of(
        history,
        {"sums.py": "def take(a, b):\n    return a - b\n", "a.py": user + OTHER},
        {"sums.py": "def take(b, a):\n    return a - b\n", "a.py": user + "\n" + OTHER},
    )
    assert [unit.name for unit in change.target.unread] == ["other"]


def test_a_file_moves_without_a_parse_of_its_bodies(history):
    text = f"import helpers\n{OTHER}class A:\n    def f(self):\n        return helpers.add(other(), 'moved whole')\n"
    change = change_of(
        history, {"old.py": text, "helpers.py": "def add(a, b):\n    return a\n"}, {"old.py": None, "new.py": text}
    )
    assert sorted(unit.name for unit in change.target.unread) == ["f", "other"]
    assert not any(body.is_parsed for body in change.target.modules["new.py"].source.bodies)


def test_an_unchanged_body_that_does_not_parse_keeps_its_file_from_passing(compare):
    body = "def use():\n    print 'old'\n"
    result = compare({"a.py": f"import os\n{body}"}, {"a.py": body})
    assert result.verdict == "review"
    assert "does not parse" in result.residue[0].reason


def test_two_checks_parse_a_file_once(history):
    first = change_of(history, {"a.py": "X = 1\n"}, {"a.py": "X = 2\n"})
    second = change_of(history, {}, {"a.py": "X = 3\n"})
    assert second.base.modules["a.py"].source is first.target.modules["a.py"].source


def test_a_cycle_with_too_many_entries_is_suspect(compare, monkeypatch):
    monkeypatch.setattr("mrverify.check.obligations.loads.import_cycle.MOST_ENTRIES", 2)
    base = {"a.py": "A = 1\n", "b.py": "from a import A\nB = 1\n", "c.py": "from b import B\nC = 1\n"}
    [hazard] = [h for h in compare(base, {"a.py": "from c import C\nA = 1\n"}).hazards if h.rule == "import-cycle"]
    assert (hazard.severity, hazard.message[:9]) == ("suspect", "3 modules")
