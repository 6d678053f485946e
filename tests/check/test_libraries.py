"""The table of facts about libraries, and the settings that add to it."""

import pytest

from mrverify.model import stdlib
from mrverify.model.libraries import Libraries
from mrverify.model.library_table import ROWS

SETTING = ".mrverify.toml"
# Only some systems or versions have these.
NOT_EVERYWHERE = {"sys.getwindowsversion", "asyncio.coroutine", "typing.deprecated", "typing.override"}
NOT_EVERYWHERE |= {"warnings.deprecated", "typing.type_check_only", "typing.dataclass_transform", "operator.call"}
NOT_EVERYWHERE |= {
    "enum.verify",
    "enum.member",
    "enum.nonmember",
    "enum.property",
    "enum.global_enum",
    "distutils.sysconfig",
}
HEAD = """\
import click, dotenv, functools, itertools, logging, numpy, os, pluggy, pydantic, warnings, attr, six, invoke, atexit
from django.db import models
ROWS = []
app = click.Group()
mark = pluggy.HookimplMarker("kit")
def used(): return dotenv, functools, itertools, logging, numpy, os, pydantic, warnings, attr, models
def used_too(): return six, invoke, atexit
"""


def swapped(first, second):
    return {"a.py": f"{HEAD}{first}\n{second}\n"}, {"a.py": f"{HEAD}{second}\n{first}\n"}


def respelled(text, old, new):
    return {"a.py": f"{HEAD}{text}\n"}, {"a.py": f"{HEAD}{text.replace(old, new)}\n"}


def decorated(decorator):
    return f"@{decorator}\ndef paint(tint): return tint\ndef main(): return paint(1)"


def moved(text):
    return {"a.py": HEAD + text}, {"a.py": None, "b.py": HEAD + text}


def imports(first, second):
    text = "import {}\nimport {}\ndef main(): return " + f"{first}, {second}\n"
    deep = {"near.py": "import far\ndef f(): return far\n", "far.py": "import dotenv\nFOUND = dotenv.load_dotenv()\n"}
    return {"a.py": text.format(first, second), **deep}, {"a.py": text.format(second, first)}


# By the first name of each row, a change whose verdict that row decides.
DECIDED = {
    "builtins.*": (swapped("A = len('ab')", "B = abs(-1)"), "mechanical"),
    "attr.*": (swapped("A = numpy.zeros(1)", "B = numpy.ones(2)"), "mechanical"),
    "builtins.getattr": (swapped("getattr(app, 'commands').clear()", "B = len(app.commands)"), "review"),
    "builtins.sorted": (swapped("A = sorted('ab', key=lambda x: ROWS.append(x))", "B = len(ROWS)"), "review"),
    "builtins.iter": (
        respelled(
            "I = iter('ab')\nA = list(I)\nB = tuple(I)", "A = list(I)\nB = tuple(I)", "B = tuple(I)\nA = list(I)"
        ),
        "review",
    ),
    "logging.config.dictConfig": (
        swapped("logging.config.dictConfig({'version': 1})", "LOG = logging.getLogger('x')"),
        "review",
    ),
    "os.getenv": (swapped("A = os.getenv('X')", "os.environ['X'] = '1'"), "review"),
    "warnings.warn": (swapped("if ROWS: warnings.warn('old')", "B = len(ROWS)"), "mechanical"),
    "logging.getLogger": (
        swapped("logging.getLogger('x').setLevel(1)", "logging.getLogger('x').setLevel(2)"),
        "review",
    ),
    "builtins.setattr": (swapped("ROWS.append(1)", "B = os.getcwd()"), "mechanical"),
    "builtins.print": (swapped("print(1)", "print(2)"), "review"),
    "builtins.property": (respelled(decorated("functools.cache"), "paint", "draw"), "mechanical"),
    "attr.s": (moved("@attr.define\nclass Dot:\n    x: int\n"), "mechanical"),
    "functools.singledispatch": (respelled(decorated("functools.singledispatch"), "paint", "draw"), "mechanical"),
    "pluggy.HookspecMarker.__call__": (moved(decorated("mark") + "\n"), "mechanical"),
    "click.command": (moved(decorated("click.command()") + "\n"), "mechanical"),
    "enum.verify": (moved(decorated("six.wraps(len)") + "\n"), "mechanical"),
    "invoke.task": (moved(decorated("invoke.task") + "\n"), "mechanical"),
    "atexit.register": (moved(decorated("atexit.register") + "\n"), "mechanical"),
    "@command": (moved(decorated("app.command()") + "\n"), "mechanical"),
    "django.db.*": (moved("class Dot(models.Model):\n    x = 1\n"), "review"),
    "pydantic.BaseModel": (respelled("class Dot(pydantic.BaseModel):\n    'A dot.'", "A dot", "One dot"), "review"),
    "dotenv.*": (imports("near", "other"), "review"),
    "os.path": (
        ({"a.py": "import torch.nn\nA = torch.nn.X\n"}, {"a.py": "import torch\nA = torch.nn.X\n"}),
        "mechanical",
    ),
    "antigravity": (imports("readline", "other"), "review"),
}
FIRST_NAMES = [names.split()[0] for _, names in ROWS]


@pytest.mark.parametrize("row", FIRST_NAMES)
def test_each_row_decides_a_verdict(compare, row):
    trees, verdict = DECIDED[row]
    assert compare(*trees).verdict == verdict


@pytest.mark.parametrize("names", [names for _, names in ROWS], ids=FIRST_NAMES)
def test_the_standard_library_has_the_names_that_are_listed(names):
    listed = [name.removesuffix(".*") for name in names.split() if not name.startswith(("*", "@"))]
    assert {name for name in listed if stdlib.resolve(name) is stdlib.ABSENT} <= NOT_EVERYWHERE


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
