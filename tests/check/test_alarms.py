"""How grave a finding is, and which changes get none. The cases in `cases/` cannot tell these apart."""

import pytest


def found(result, *rules):
    return sorted((each.severity, each.rule, each.path) for each in result.hazards if each.rule in rules or not rules)


POOL = "class Pool:\n    size = 1\n    def drain(self):\n        return self.size\n"


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("def run():\n    return Pool().drain()\n", "breaks"),
        ("def run():\n    pool = Pool()\n    return pool.drain()\n", "breaks"),
        ("def make():\n    return Pool()\ndef run():\n    return make().drain()\n", "breaks"),
        ("def run(pool: Pool):\n    return pool.drain()\n", "suspect"),
        ("def make(given) -> Pool:\n    return given\ndef run(x):\n    return make(x).drain()\n", "suspect"),
        ("def run(pool: str):\n    return pool.drain()\n", "suspect"),
    ],
)
def test_an_annotation_neither_proves_nor_clears_a_receiver(compare, use, severity):
    base = {"pool.py": POOL, "app.py": f"from pool import Pool\n{use}"}
    result = compare(base, {"pool.py": POOL.replace("drain", "empty")})
    assert found(result, "stale-attribute") == [(severity, "stale-attribute", "app.py")]


def test_a_member_that_an_edit_removed_is_still_looked_for(compare):
    base = {"pool.py": POOL, "app.py": "from pool import Pool\ndef run():\n    return Pool().drain()\n"}
    result = compare(base, {"pool.py": "class Pool:\n    size = 1\n"})
    assert found(result) == [("breaks", "stale-attribute", "app.py")]


def test_a_guessed_rename_alarms_only_at_calls_that_lead_to_the_function(compare):
    body = "    total = {0} * 2\n    print(total)\n    print(total + 1)\n    return total + {1}\n"
    base = {
        "calc.py": "def scale(model):\n" + body.format("model", 1),
        "other.py": "def fit(trainer):\n    return trainer(model=3)\n",
        "app.py": "from calc import scale\ndef run():\n    return scale(model=3)\n",
    }
    result = compare(base, {"calc.py": "def scale(kernel):\n" + body.format("kernel", "kernel")})
    assert found(result) == [("breaks", "stale-keyword", "app.py")]


def test_a_plugin_keeps_the_parameter_that_its_hook_renamed(compare):
    spec = "from marks import hookspec\n@hookspec\ndef on_save(path):\n    return None\n"
    base = {"spec.py": spec, "marks.py": "def hookspec(f):\n    return f\n", "plugin.py": "def on_save(path): ...\n"}
    assert ("suspect", "stale-keyword", "plugin.py") in found(compare(base, {"spec.py": spec.replace("path", "file")}))


def test_an_import_that_lost_its_dots_breaks(compare):
    base = {"kit/__init__.py": "", "kit/units.py": "KM = 1000\n", "kit/trip.py": "from .units import KM\nFAR = KM\n"}
    result = compare(base, {"kit/trip.py": "from units import KM\nFAR = KM\n"})
    assert found(result) == [("breaks", "dangling-import", "kit/trip.py")]


@pytest.mark.parametrize(("dots", "expected"), [(".", [("suspect", "dangling-import", "kit/io/read.py")]), ("..", [])])
def test_an_optional_extension_must_still_be_found(compare, dots, expected):
    text = "try:\n    from {}_scan import scan\nexcept ImportError:\n    scan = None\ndef read(): return scan\n"
    base = {"kit/__init__.py": "", "kit/_scan.pyx": "", "kit/io/__init__.py": "", "kit/read.py": text.format(".")}
    result = compare(base, {"kit/read.py": None, "kit/io/read.py": text.format(dots)})
    assert found(result, "dangling-import") == expected


@pytest.mark.parametrize(
    "target",
    [
        "def tally(rows):\n    count = len(rows)\ndef report(rows):\n    tally(rows)\n    return count\n",
        "def bump():\n    count += 1\ndef report(rows):\n    count = len(rows)\n    bump()\n    return count\n",
        "def report(rows):\n    count = count + len(rows)\n    return count\n",
    ],
)
def test_a_local_that_has_no_value_breaks(compare, target):
    result = compare({"a.py": "def report(rows):\n    count = len(rows)\n    return count\n"}, {"a.py": target})
    assert found(result, "unbound-name") == [("breaks", "unbound-name", "a.py")]


def test_a_local_may_get_its_value_in_an_earlier_round(compare):
    target = "def f(rows):\n    for row in rows:\n        if row:\n            print(last)\n        last = row\n"
    assert not compare({"a.py": "def f(rows):\n    return rows\n"}, {"a.py": target}).hazards


def test_a_name_that_is_no_longer_passed_on_gets_a_note(compare):
    base = {"kit/__init__.py": "from .units import KM, MILE\n", "kit/units.py": "KM = 1\nMILE = 2\n"}
    result = compare(base, {"kit/__init__.py": "from .units import KM\n"})
    assert [(each.severity, each.message) for each in result.hazards] == [("note", "kit no longer passes on MILE")]


def test_a_module_that_is_left_as_an_attribute_gets_a_note(compare):
    base = {"kit/__init__.py": "from . import old\n", "kit/old.py": "KM = 1\n"}
    changed = {"kit/__init__.py": "from . import new\nold = new\n", "kit/old.py": None, "kit/new.py": "KM = 1\n"}
    assert any("`from kit.old import ...` fails" in each.message for each in compare(base, changed).hazards)


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("PLACE = acme.locate()", "mechanical"),
        ("acme.configure()", "review"),
        ("acme.retries = 3", "review"),
        ("LOADED = dotenv.load_dotenv()", "review"),
        ("WAS = os.environ.pop('MODE')", "review"),
        ("os.environ['MODE'] = 'fast'", "review"),
    ],
)
def test_only_what_may_prepare_for_a_library_must_come_before_it(compare, statement, verdict):
    setup = f"import os, acme, dotenv\n{statement}\ndef used(): return os, acme, dotenv\n"
    app = "import {}\nimport {}\ndef main(): return prepare, other\n"
    base = {"prepare.py": setup, "app.py": app.format("prepare", "other")}
    assert compare(base, {"app.py": app.format("other", "prepare")}).verdict == verdict


@pytest.mark.parametrize(("statement", "verdict"), [("acme.start()", "mechanical"), ("os.chdir('/')", "review")])
def test_further_off_only_a_known_preparation_counts(compare, statement, verdict):
    app = "import {}\nimport {}\ndef main(): return middle, other\n"
    base = {
        "deep.py": f"import os, acme\n{statement}\ndef used(): return os, acme\n",
        "middle.py": "import deep\ndef used(): return deep\n",
        "app.py": app.format("middle", "other"),
    }
    assert compare(base, {"app.py": app.format("other", "middle")}).verdict == verdict


@pytest.mark.parametrize(("statement", "verdict"), [("APP = acme.App()", "mechanical"), ("acme.start()", "review")])
def test_a_moved_test_cannot_miss_an_object_that_is_only_built(compare, statement, verdict):
    first = f"import acme\n{statement}\ndef test_one():\n    assert acme\n"
    second = "def test_two():\n    assert 2 + 2 == 4\n"
    assert compare({"test_a.py": first + second}, {"test_a.py": first, "test_b.py": second}).verdict == verdict


def test_the_new_name_of_an_edited_function_is_left_to_read(compare):
    text = "def {}():\n    first = 1\n    second = first + 1\n    print(first, second)\n    assert second == {}\n"
    result = compare(
        {"test_a.py": text.format("test_sum", 2)}, {"test_a.py": text.format("check_sum", "max(a, b, c, 4)")}
    )
    assert [each.target.start for each in result.residue] == [1, 5]


@pytest.mark.parametrize(("statement", "verdict"), [("acme.start()", "mechanical"), ("os.chdir('/')", "review")])
def test_a_test_may_join_a_file_that_acts_at_import(compare, statement, verdict):
    host = f"import os, acme\n{statement}\ndef test_host():\n    assert acme and os\n"
    stays, goes = "def test_one():\n    assert 1\n", "def test_two():\n    assert 2 + 2 == 4\n"
    result = compare({"test_a.py": stays + goes, "test_b.py": host}, {"test_a.py": stays, "test_b.py": host + goes})
    assert result.verdict == verdict


def test_each_use_on_an_unknown_receiver_is_reported_for_a_few_members_of_its_name(compare):
    def jobs(name):
        return "".join(f"class Job{n}:\n    def {name}(self):\n        return {n}\n" for n in range(30))

    uses = "from jobs import Job29\ndef start(job):\n    return job.go_on()\ndef last():\n    return Job29().go_on()\n"
    hazards = compare({"jobs.py": jobs("go_on"), "uses.py": uses}, {"jobs.py": jobs("carry_on")}).hazards
    found = [(each.severity, each.line) for each in hazards if each.rule == "stale-attribute"]
    assert found == [("breaks", 5), *[("suspect", 3)] * 10]


def test_the_names_of_a_dropped_star_are_not_all_listed(compare):
    base = {"lib.py": "".join(f"N{n:02} = {n}\n" for n in range(80)), "a.py": "from lib import *\nX = N00\n"}
    [note] = compare(base, {"a.py": "from lib import N00\nX = N00\n"}).hazards
    assert note.message.endswith("N49, N50 and 29 more")


@pytest.mark.parametrize(
    ("rule", "after", "arguments"), [("stale-keyword", "a, new{n}", "1, b=2"), ("changed-signature", "b, a", "1, 2")]
)
def test_an_unclear_call_is_reported_for_a_few_of_the_methods_that_it_may_reach(compare, rule, after, arguments):
    def jobs(parameters):
        job = f"class Job{{n}}:\n    def run(self, {parameters}):\n        return {{n}}\n"
        return "".join(job.format(n=n) for n in range(30))

    uses = f"from jobs import Job29\ndef start(job):\n    return job.run({arguments})\n"
    uses += f"def last():\n    return Job29().run({arguments})\n"
    hazards = compare({"jobs.py": jobs("a, b"), "uses.py": uses}, {"jobs.py": jobs(after)}).hazards
    assert sorted(each.line for each in hazards if each.rule == rule and each.path == "uses.py") == [*[3] * 10, 5]
