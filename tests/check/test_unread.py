"""Leaving unchanged code unread saves time, and changes no result."""

import pytest

from mrverify.check import check
from mrverify.check.change import Change
from mrverify.check.obligations.context import Context
from mrverify.model.bodies import body_of
from mrverify.model.source import Source, import_statements
from mrverify.settings import Settings
from mrverify.vcs import Repository

OTHER = "def other():\n    return len([])\n"
INNER = "import queue\ndef use():\n    def inner(jobs: queue.Empty[int]):\n        pass\n"
GUARDED = "try:\n    from {} import MOST\nexcept ImportError as e:\n    raise ImportError('install it') from e\n"
PRIVATE = "_A__level = 1\nclass A:\n    def use(self):\n        global __level\n        __level = 2\n"
RELOADS = "import importlib\nimport a\ndef use():\n    importlib.reload(a)\n"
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
    "its name is only in its signature": (
        {"a.py": "import os\ndef use(a=os.sep):\n    return a\n"},
        {"a.py": "def use(a=os.sep):\n    return a\n"},
        "unbound-name",
    ),
    "an untouched signature holds a name that is gone": (
        LIMITS | {"a.py": "import limits\ndef use(a: int = limits.MOST):\n    return a\n"},
        {"limits.py": "LARGEST = 3\n"},
        "dangling-import",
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
    "its file moves, and another takes the name by which it is patched": (
        {
            "a.py": "def now():\n    return 1\ndef use():\n    return now()\n",
            "t.py": "from unittest.mock import patch\nPATCH = patch('a.now')\n",
        },
        {
            "a.py": None,
            "t.py": None,
            "src/a.py": "from b import now, use\n",
            "src/b.py": "def now():\n    return 1\ndef use():\n    return now()\n",
            "src/t.py": "from unittest.mock import patch\nPATCH = patch('a.now')\n",
        },
        "stale-patch",
    ),
    "what it imports comes from elsewhere": (
        LIMITS
        | {
            "middle.py": "from limits import MOST\n",
            "a.py": "def use():\n    from middle import MOST\n    return MOST\n",
        },
        {
            "middle.py": "from other_limits import MOST\n",
            "a.py": "def use():\n    from middle import MOST\n    return MOST\n# end\n",
        },
        "rebound-name",
    ),
    "its relative import reaches another module": (
        {"p/__init__.py": "", "p/limits.py": "MOST = 3\n", "q/__init__.py": "", "q/limits.py": "MOST = 4\n"}
        | {"p/a.py": "def use():\n    from .limits import MOST\n    return MOST\n"},
        {"p/a.py": None, "q/a.py": "def use():\n    from .limits import MOST\n    return MOST\n"},
        "rebound-name",
    ),
    "its default is imported after it": (
        LIMITS | {"a.py": "from limits import MOST\ndef use(most=MOST):\n    return most\n"},
        {"a.py": "def use(most=MOST):\n    return most\nfrom limits import MOST\n"},
        "unbound-name",
    ),
    "its default is defined after it": (
        {"a.py": "MOST = 3\ndef use(most=MOST):\n    return most\n"},
        {"a.py": "def use(most=MOST):\n    return most\nMOST = 3\n"},
        "unbound-name",
    ),
    "a star that supplies its default comes after it": (
        LIMITS | {"a.py": "from limits import *\ndef use(most=MOST):\n    return most\n"},
        {"a.py": "def use(most=MOST):\n    return most\nfrom limits import *\n"},
        "unbound-name",
    ),
    "the base of its class is imported from elsewhere": (
        {"a.py": "from queue import Queue\nclass A(Queue):\n    def use(self):\n        pass\n"},
        {"a.py": "from asyncio import Queue\nclass A(Queue):\n    def use(self):\n        pass\n"},
        "rebound-name",
    ),
    "it reads its module's names under an alias": (
        {"a.py": "import os\nfrom builtins import globals as names\ndef use():\n    return names()\n"},
        {"a.py": None, "b.py": "from builtins import globals as names\ndef use():\n    return names()\n"},
        "location",
    ),
    "the annotations of its inner function are now evaluated": (
        {"a.py": "from __future__ import annotations\n" + INNER},
        {"a.py": INNER},
        "lost-future",
    ),
    "its name is imported from elsewhere in a try": (
        LIMITS | {"front.py": GUARDED.format("limits"), "a.py": "import front\ndef use():\n    return front.MOST\n"},
        {"front.py": GUARDED.format("other_limits"), "a.py": "import front\n\ndef use():\n    return front.MOST\n"},
        "rebound-name",
    ),
    "it assigns through global a variable whose reader moved": (
        {"a.py": "LEVEL = 1\ndef use():\n    global LEVEL\n    LEVEL = 2\ndef level():\n    return LEVEL\n"},
        {
            "a.py": "LEVEL = 1\ndef use():\n    global LEVEL\n    LEVEL = 2\n",
            "b.py": "from a import LEVEL\ndef level():\n    return LEVEL\n",
        },
        "split-state",
    ),
    "it assigns through global a variable that is now copied": (
        {
            "a.py": "LEVEL = 1\ndef use():\n    global LEVEL\n    LEVEL = 2\n",
            "b.py": "import a\ndef level():\n    return a.LEVEL\n",
        },
        {
            "a.py": "LEVEL = 1\n\ndef use():\n    global LEVEL\n    LEVEL = 2\n",
            "b.py": "from a import LEVEL as now\ndef level():\n    return now\n",
        },
        "split-state",
    ),
    "it assigns through global a mangled variable that is now copied": (
        {"a.py": PRIVATE, "b.py": "import a\ndef level():\n    return a._A__level\n"},
        {"a.py": f"{PRIVATE}# end\n", "b.py": "from a import _A__level\ndef level():\n    return _A__level\n"},
        "split-state",
    ),
    "it reloads a module that code left": (
        {"a.py": "def f():\n    return 1\n", "t.py": RELOADS},
        {"a.py": "from b import f\n", "b.py": "def f():\n    return 1\n", "t.py": f"{RELOADS}# end\n"},
        "computed-name",
    ),
    "it reads the place of its file": (
        {"a.py": "def use():\n    return __file__\n"},
        {"a.py": None, "deep/a.py": "def use():\n    return __file__\n"},
        "location",
    ),
}


def change_of(history, base, changed):
    ids = history.commit(base), history.commit(changed)
    return Change(*map(Repository.discover(history.root).snapshot, ids), Settings(), skims=True, hurries=True)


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


def test_a_file_that_moves_unedited_is_parsed_once_and_without_its_signatures(history):
    text = "def add(a: int, b: int = 1) -> int:\n    return a + b\n"
    change = change_of(history, {"old.py": text}, {"old.py": None, "new.py": text})
    source = change.target.modules["new.py"].source
    assert change.base.modules["old.py"].source is source
    assert not change.is_spoiled
    assert not source.bodies[0].header.is_parsed


def test_copies_of_a_file_on_one_side_have_their_own_trees(history):
    change = change_of(history, {"old.py": OTHER}, {"old.py": None, "one.py": OTHER, "two.py": OTHER})
    modules = [*change.base.modules.values(), *change.target.modules.values()]
    assert len({module.source for module in modules}) == 3


def test_a_shared_tree_that_is_taken_apart_is_read_again_for_each_side(history, monkeypatch):
    """The text is the same, and under its new path the guard is another one."""
    text = "from .flags import TYPE_CHECKING\nif TYPE_CHECKING:\n    X = 1\n" + "# ballast\n" * 50
    base = {"a/flags.py": "TYPE_CHECKING = False\n", "b/flags.py": "TYPE_CHECKING = True\n", "a/m.py": text}
    change = change_of(history, base, {"a/m.py": None, "b/m.py": text})
    assert change.is_spoiled
    ids = change.base.snapshot.id, change.target.snapshot.id
    result = check(Repository.discover(history.root), *ids)
    monkeypatch.setattr("mrverify.check.Change", lambda *sides, **shortcuts: Change(*sides))
    assert result == check(Repository.discover(history.root), *ids)
    assert result.verdict == "review"


def test_only_the_definitions_that_use_a_changed_import_are_compared(history):
    rest = "LIMIT = MOST\nNAME = 'a'\ndef lazy():\n    from os import sep\n    return sep\n"
    change = change_of(
        history,
        LIMITS | {"a.py": f"from limits import MOST\n{rest}"},
        {"a.py": f"from other_limits import MOST\n{rest}"},
    )
    assert sorted(unit.name for unit in change.target.settled) == ["NAME", "lazy"]


@pytest.mark.parametrize(
    "body",
    ["global LEVEL; LEVEL = 2", "return __file__", "box.reload()", "from pkg.limits import MOST; return MOST"],
)
def test_a_body_that_only_looks_risky_is_left_unread(history, body):
    text = f"import pkg\nLEVEL = 1\ndef use(box):\n    {body}\n"
    change = change_of(
        history, {"pkg/__init__.py": "", "pkg/limits.py": "MOST = 3\n", "a.py": text}, {"a.py": f"{text}# end\n"}
    )
    assert [unit.name for unit in change.target.unread] == ["use"]


def test_a_future_import_that_does_nothing_leaves_the_rest_settled(history):
    change = change_of(history, {"a.py": f"from __future__ import division\n{OTHER}"}, {"a.py": OTHER})
    assert [unit.name for unit in change.target.settled] == ["other"]


def test_an_edited_try_does_not_touch_other_things_of_its_names(history):
    user = "def use(box):\n    e = box.MOST\n    return e\n"
    base = LIMITS | {"p/__init__.py": "", "p/limits.py": "MOST = 3\n", "p/front.py": GUARDED.format(".limits")}
    change = change_of(
        history, base | {"a.py": user}, {"p/front.py": GUARDED.format("p.limits"), "a.py": f"{user}# end\n"}
    )
    assert [unit.name for unit in change.target.settled] == ["use"]


def test_a_name_that_its_module_deletes_does_not_touch_attributes_of_that_name(history):
    files = {"table.py": "for name in 'ab':\n    pass\ndel name\n", "a.py": "def use(box):\n    return box.name\n"}
    change = change_of(history, files, {path: f"{text}# end\n" for path, text in files.items()})
    assert "use" in [unit.name for unit in change.target.settled]


def test_a_reader_of_frames_is_left_unread_where_nothing_moves(history):
    peek = "import sys\ndef peek():\n    return sys._getframe(1).f_globals\n"
    user = "from frames import peek\ndef use():\n    return peek()\n"
    change = change_of(history, {"frames.py": peek, "a.py": user}, {"a.py": f"{user}# end\n"})
    assert [unit.name for unit in change.target.settled] == ["use"]


def test_a_star_import_does_not_keep_a_file_from_being_settled(history):
    rest = "LIMIT = MOST\nfrom other_limits import *\nLATER = MOST\nNAME = str(1)\n"
    base = LIMITS | {"a.py": f"from limits import *\n{rest}"}
    change = change_of(history, base, {"a.py": f"from limits import *\n\n{rest}"})
    assert sorted(unit.name for unit in change.target.settled) == ["LATER", "NAME"]


@pytest.mark.parametrize(
    ("use", "is_read"),
    [
        ("getattr(pkg.limits.OTHER, 'real')", False),
        ("getattr(pkg.limits, name)", True),
        ("[getattr(each, name) for each in [pkg]]", True),
        ("pkg.limits.__dict__[name]", True),
    ],
)
def test_an_importer_that_spells_no_lost_name_is_read_if_it_uses_the_module_whole(history, use, is_read):
    user = f"import pkg.limits\ndef use(name):\n    return {use}\n"
    base = {"pkg/__init__.py": "", "pkg/limits.py": "MOST = 3\nOTHER = 4\n", "user.py": user}
    context = Context(change_of(history, base, {"pkg/limits.py": "OTHER = 4\n"}))
    assert [module.path for module in context.dependents] == ["user.py"] * is_read


@pytest.mark.parametrize("body", ["def use():\n    print 'old'\n", "def use(a=1, b):\n    return a\n"])
def test_an_unchanged_function_that_does_not_parse_keeps_its_file_from_passing(compare, body):
    result = compare({"a.py": f"import os\n{body}"}, {"a.py": body})
    assert result.verdict == "review"
    assert "does not parse" in result.residue[0].reason


def test_an_untouched_signature_that_does_not_parse_may_use_a_changed_name(compare):
    user = "import limits\ndef use(a=limits.MOST, b):\n    return a\n"
    result = compare(LIMITS | {"a.py": user}, {"limits.py": "LARGEST = 3\n"})
    assert ("unparsed-file", "a.py") in {(each.rule, each.path) for each in result.hazards}


def test_a_block_of_comments_with_windows_line_ends_is_cut_out_like_any_other():
    data = (
        b"def f():\r\n    return 1\r\n" + b"# one of many\r\n" * 200 + b"X = 1\r\n# import (\r\n" + b"# more\r\n" * 200
    )
    assert [body.text for body in Source(data).bodies] == [b"    return 1"]
    assert import_statements(data) == b""


def test_two_checks_parse_a_file_once(history):
    first = change_of(history, {"a.py": "X = 1\n"}, {"a.py": "X = 2\n"})
    second = change_of(history, {}, {"a.py": "X = 3\n"})
    assert second.base.modules["a.py"].source is first.target.modules["a.py"].source


def test_rules_that_run_on_other_cores_report_the_same(history, monkeypatch):
    moved = "print('loaded')\ndef load_all():\n    return 1\n"
    base = history.commit({"a.py": moved, "user.py": "from a import load_all\n", "app.ini": "hook = a.load_all\n"})
    target = history.commit({"a.py": "X = 1\n", "b.py": moved})
    alone = check(Repository.discover(history.root), base, target)
    monkeypatch.setattr("mrverify.check.obligations.table.BYTES_FOR_MORE_CORES", 0)
    monkeypatch.setattr("mrverify.check.BYTES_FOR_INDEXING", 0)
    monkeypatch.setattr("mrverify.model.reading._BYTES_FOR_COMPACTING", 0)
    assert {"dangling-import", "import-effect", "stale-string"} <= {hazard.rule for hazard in alone.hazards}
    assert check(Repository.discover(history.root), base, target) == alone


def test_a_cycle_with_too_many_entries_is_suspect(compare, monkeypatch):
    monkeypatch.setattr("mrverify.check.obligations.loads.import_cycle.MOST_ENTRIES", 2)
    base = {"a.py": "A = 1\n", "b.py": "from a import A\nB = 1\n", "c.py": "from b import B\nC = 1\n"}
    [hazard] = [h for h in compare(base, {"a.py": "from c import C\nA = 1\n"}).hazards if h.rule == "import-cycle"]
    assert (hazard.severity, hazard.message[:9]) == ("suspect", "3 modules")


def test_a_statement_without_a_name_is_settled_too(history):
    rest = "from ctypes import *\nprint(c_int(1))\nWIDTH = 4\n"
    change = change_of(history, {"a.py": rest}, {"a.py": None, "b.py": rest})
    assert len(change.target.settled) == 2


@pytest.mark.parametrize("use", ["pkg.part.LIMIT", "xml.dom.Node"])
def test_a_statement_is_read_if_a_submodule_that_it_uses_is_now_loaded_later(compare, use):
    files = {"pkg/__init__.py": "", "pkg/part.py": "LIMIT = 1\nOTHER = 2\n"}
    head, loads = "import pkg\nimport xml\n", "from pkg.part import OTHER\nfrom xml.dom import XML_NAMESPACE\n"
    result = compare(files | {"a.py": f"{head}{loads}print({use})\n"}, {"a.py": f"{head}print({use})\n{loads}"})
    assert "unloaded-submodule" in {hazard.rule for hazard in result.hazards}


def test_a_body_that_another_core_fails_to_compile_starts_the_comparison_again(history, monkeypatch):
    body = "def use():\n    print 'old'\n"
    monkeypatch.setattr("mrverify.model.compiling._BYTES_PER_WORKER", 1)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1}, raising=False)
    change = change_of(history, {"a.py": f"import os\n{body}"}, {"a.py": body})
    assert change.is_spoiled
    result = check(Repository.discover(history.root), change.base.snapshot.id, change.target.snapshot.id)
    assert "does not parse" in result.residue[0].reason


def test_an_optional_import_of_a_library_is_settled(history):
    text = "try:\n    import yaml\nexcept ImportError:\n    yaml = None\n"
    assert len(change_of(history, {"a.py": text}, {"a.py": None, "b.py": text}).target.settled) == 1


def test_a_name_from_a_compiled_module_follows_its_folder(history):
    text = "from ._speedups import fast\ndef use():\n    return fast()\n"
    change = change_of(history, {"p/old/a.py": text}, {"p/old/a.py": None, "p/new/a.py": text})
    assert [unit.name for unit in change.target.settled] == ["use"]
