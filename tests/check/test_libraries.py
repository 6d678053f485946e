"""The table of facts about libraries, and the settings that add to it."""

import pytest

from mrverify.model.libraries import Libraries
from mrverify.model.library_table import ROWS

SETTING = ".mrverify.toml"


@pytest.mark.parametrize(("facts", "names"), ROWS, ids=[names.split()[0] for _, names in ROWS])
def test_no_other_row_hides_a_name(facts, names):
    libraries = Libraries()
    for name in names.split():
        if name.startswith(("*.", "@")):
            found = libraries.method_facts(name.lstrip("*.@"), is_decorator=name.startswith("@"))
        else:
            found = libraries.facts(name.replace("*", "anything"))
        assert found == set(facts), name


@pytest.mark.parametrize(
    ("setting", "first", "second", "without", "with_it"),
    [
        ('inert = "acme.*"', "A = acme.make(1)\n", "B = acme.make(2)\n", "review", "mechanical"),
        (
            'transparent = "acme.timed"',
            "@acme.timed\ndef a(): return 1\n",
            "@acme.timed\ndef b(): return 2\n",
            "review",
            "mechanical",
        ),
        ('acts-at-import = "patcher"', "import patcher\n", "import other\n", "mechanical", "review"),
    ],
)
@pytest.mark.parametrize("is_set", [False, True])
def test_a_setting_decides_whether_order_matters(compare, setting, first, second, without, with_it, is_set):
    settings = {SETTING: setting + "\n"} if is_set else {}
    tail = "def f(): return acme, patcher, other\n" if "import" in first else ""
    base, target = (f"import acme\n{one}{two}{tail}" for one, two in ((first, second), (second, first)))
    result = compare({"a.py": base, **settings}, {"a.py": target, **settings})
    assert result.verdict == (with_it if is_set else without)


def test_only_a_decorator_that_the_table_lacks_may_name_a_function_after_its_module(compare):
    names = [name for facts, row in ROWS if "decorates" in facts for name in row.replace("*", "any").split()]
    names = ["celery.shared_task", *(name.replace("@", "app.") for name in names)]
    imports = "".join(f"import {top}\n" for top in sorted({name.partition(".")[0] for name in names} - {"app"}))
    spelled = (name for name in names if not name.endswith("__call__"))
    code = imports + "app = flask.Flask('a')\n" + "".join(f"@{n}\ndef f{i}(): ...\n" for i, n in enumerate(spelled))
    result = compare({"old.py": code}, {"old.py": None, "new.py": code})
    assert [each.message.split()[0] for each in result.hazards if each.rule == "location"] == ["@celery.shared_task"]
