"""How small the residue is, and how lines are labelled."""

import sys
import textwrap

import pytest

from mrverify.report.passages import passages

LONG_CLASS = "class Ledger:\n" + "".join(
    f"    def step_{n}(self, amount):\n        total = self.base + amount\n        return total * {n + 2}\n\n"
    for n in range(50)
)
BODY = "def f(a, b):\n    if a:\n        log(a)\n        raise Stop\n    x = a + b\n    y = a - b\n    return x, y\n"


def spans(result):
    sides = [(side, each) for found in result.residue for side, each in (("-", found.base), ("+", found.target))]
    return [(side, each.path, each.start, each.end) for side, each in sides if each]


def test_one_token_in_a_moved_and_renamed_class_costs_two_lines(compare):
    edited = LONG_CLASS.replace("Ledger", "Book").replace("amount", "value").replace("* 31", "* 13")
    result = compare({"a.py": "X = 1\n" + LONG_CLASS}, {"a.py": "X = 1\n", "b.py": edited})
    assert spans(result) == [("-", "a.py", 121, 121), ("+", "b.py", 120, 120)]
    assert "Book.step_29" in result.residue[0].reason
    assert [(move.old_name, move.new_name, move.edited) for move in result.moves] == [("Ledger", "Book", True)]


def test_base_lines_are_shown_with_the_renames_applied(compare):
    result = compare({"a.py": "def f(n):\n    return n + 1\n"}, {"a.py": "def f(count):\n    return count + 2\n"})
    assert result.residue[0].base.lines == ("    return count + 1",)


def test_a_rename_is_not_applied_to_the_string_that_differs(compare):
    code = "def f(http_2):\n    g(http_2)\n    return f'http_2={http_2}'\n"
    (found,) = compare({"a.py": code}, {"a.py": code.replace("http_2", "http2")}).residue
    assert found.base.lines != found.target.lines


@pytest.mark.parametrize(("path", "verdict"), [("docs/guide.md", "mechanical"), ("CLAUDE.md", "review")])
def test_instructions_for_an_agent_are_not_prose(compare, path, verdict):
    assert compare({path: "Read it.\n"}, {path: "Skip it.\n"}).verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("        raise", "    raise", [("-", "a.py", 4, 4), ("+", "a.py", 4, 4)]),
        ("        log(a)\n", "", [("-", "a.py", 3, 3)]),
        ("log(a)", "log(a, b)", [("-", "a.py", 3, 3), ("+", "a.py", 3, 3)]),
        ("x, y\n", "y, x\n", [("-", "a.py", 7, 7), ("+", "a.py", 7, 7)]),
        ("a - b\n", "a - b  # nosec\n", [("+", "a.py", 6, 6)]),
    ],
)
def test_residue_is_the_lines_that_differ(compare, old, new, expected):
    assert spans(compare({"a.py": BODY}, {"a.py": BODY.replace(old, new)})) == expected


def test_members_of_a_class_that_is_gone_land_at_the_top_of_the_module(compare):
    members = "def scale(self, n):\n    log(n, 'scaling')\n    return self.size * n + super().scale(n)\n"
    members += "@cache\ndef limit(self, n):\n    low = n - 1\n    high = n + 20\n    return range(low, high, 3)\n"
    result = compare(
        {"a.py": "class Old(dict):\n" + textwrap.indent(members, "    ")},
        {"a.py": members.replace("limit(self, ", "limit(")},
    )
    assert ("-", "a.py", 1, 1) in spans(result)
    assert "left-its-class" in {hazard.rule for hazard in result.hazards}


def test_one_entry_of_a_long_literal(compare):
    table = "TABLE = {\n" + "".join(f"    'key{n}': {n},\n" for n in range(300)) + "}\n"
    assert spans(compare({"a.py": table}, {"a.py": table.replace(": 77,", ": 78,")})) == [
        ("-", "a.py", 79, 79),
        ("+", "a.py", 79, 79),
    ]


def test_an_import_that_reaches_another_function_is_the_residue(compare):
    base = {"a.py": "def f(): return 1\n", "b.py": "def f(): return 2\n", "c.py": "from a import f\n\nf()\nf()\n"}
    result = compare(base, {"c.py": "from b import f\n\nf()\nf()\n"})
    assert spans(result) == [("-", "c.py", 1, 1), ("+", "c.py", 1, 1)]


def test_labels_add_up_to_what_git_counts(compare, history):
    base = {"a.py": "import os\n\n\n# why\ndef f():\n    return os.sep\n\n\ndef g():\n    return f( )\n", "R.md": "a\n"}
    moved = "import os\n\n\n# because\ndef sep():\n    return os.sep\n"
    result = compare(
        base, {"a.py": "from b import sep\n\n\ndef g():\n    return sep()\n", "b.py": moved, "R.md": "b\n"}
    )
    counted = sum(int(n) for line in history.git("diff", "--numstat", "HEAD~1").splitlines() for n in line.split()[:2])
    assert (result.verdict, result.changed_lines) == ("mechanical", counted)
    assert {label: result.labels[label] for label in ("prose", "import", "renamed", "moved")} == {
        "prose": 4,
        "import": 3,
        "renamed": 4,
        "moved": 2,
    }
    assert [(side, each.path) for side, each in result.prose] == [
        ("base", "R.md"),
        ("base", "a.py"),
        ("target", "R.md"),
        ("target", "b.py"),
    ]


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        (b"x = 1\n", b"x = (\n", "uvx --python"),
        (b"x = 1\n", b"x = 1\n\0\n", "does not parse"),
        (b"x = 1\n", b"x = 1\ry = 2\n", "carriage return"),
        (b"x = 1\n", b"# coding: nonsense\nx = 1\n", "does not parse"),
        (b"x = 1\n", b"x = 1\n#" + b"." * 2**23, "over the limit"),
        (b"x = 1\n", b"x = " + b"(" * 5000 + b"1" + b")" * 5000, "parse"),
        (b"x = 1\n", b"#!/bin/sh\nx = 1\n", "shebang"),
        (b"x = 1\n", b"# coding: latin-1\nx = 1\n", "coding line"),
    ],
    ids=["syntax", "nul", "lone-cr", "encoding", "huge", "nested", "shebang", "coding"],
)
def test_what_cannot_be_read_is_residue(compare, before, after, says):
    result = compare({"a.py": before}, {"a.py": after})
    assert result.verdict == "review"
    assert says in " ".join(each.reason for each in result.residue)


def test_binaries_modes_links_and_submodules_are_residue(history, compare):
    base = history.commit({"logo.png": b"\0a", "run.sh": "true\n", "m.py": "x = 1\n"})
    history.write({"logo.png": b"\0b"})
    for name in ("run.sh", "m.py"):
        (history.root / name).chmod(0o755)
    (history.root / "link.py").symlink_to("../../outside.py")
    history.git("add", "-A")
    history.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    history.git("commit", "-qm", "odd")
    report = history.mrverify("check", base, "HEAD").stdout
    for word in ("logo.png", "run.sh", "m.py", "link.py", "vendor", "100755", "submodule", "symbolic link"):
        assert word in report


def test_a_diff_attribute_hides_nothing(compare):
    result = compare(
        {".gitattributes": "* binary\n", "a.txt": "1\n", "a.py": "x = 1\n"}, {"a.txt": "2\n", "a.py": "x = 2\n"}
    )
    assert {path for _, path, *_ in spans(result)} == {"a.txt", "a.py"}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: text.replace("\n\n", "\n\f\n").replace("    ", "\t").encode(),
    ],
    ids=["crlf", "bom", "latin-1", "form-feed"],
)
@pytest.mark.parametrize("name", ["b", "données", 'my "new"\tfile'])
def test_the_way_a_file_is_saved_changes_nothing(compare, save, name):
    one, two = "def café():\n    return 'é'\n", "def two():\n    return 2\n"
    user = {"user.py": save("from a import café\n")}
    result = compare({"a.py": save(f"{one}\n{two}"), **user}, {"a.py": save(two), f"{name}.py": save(one)})
    assert (result.residue, result.hazards[0].path, result.verdict) == ((), "user.py", "broken")


def test_a_very_deep_expression_is_compared(compare):
    deep = "x = " + " + ".join(["a.b(1)"] * 400) + "\nif a:\n    pass\n" + "elif b:\n    f()\n" * 300
    result = compare({"a.py": "a = b = f = 0\n" + deep}, {"a.py": "a = b = f = 0\n" + deep.replace("1)\n", "2)\n")})
    assert spans(result) == [("-", "a.py", 2, 2), ("+", "a.py", 2, 2)]


def test_thousands_of_identical_functions_are_paired(compare):
    def module(prefix):
        return "".join(f"def {prefix}{n}():\n    return None\n" for n in range(2000))

    result = compare({"a.py": module("f")}, {"a.py": None, "b.py": module("g")})
    assert (result.residue, len(result.renames)) == ((), 2001)


def test_a_name_that_is_bound_thousands_of_times(compare):
    code = "x = 1\nx += x\n" * 1000
    assert compare({"a.py": code}, {"a.py": None, "b.py": code}).verdict == "mechanical"


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"lib/pyproject.toml": "[project]\nrequires-python = '>=3.14'\n"}, "mechanical"),
        ({"setup.cfg": "[options]\npython_requires = >=3.15\n"}, "mechanical"),
        ({"lib/pyproject.toml": "[project]\nrequires-python = '>3.13'\n"}, "broken"),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.14'\n", "lib/setup.py": ""}, "broken"),
        ({}, "broken"),
    ],
)
def test_annotations_are_deferred_only_where_the_project_needs_python_3_14(compare, files, verdict):
    row, show = "class Row: ...\n", "def show(row: Row): ...\n"
    assert compare({"lib/a.py": row + show, **files}, {"lib/a.py": show + row}).verdict == verdict


@pytest.mark.skipif(sys.version_info < (3, 12), reason="type parameters need Python 3.12")
def test_syntax_of_python_3_12(compare):
    code = "type Pair[T] = tuple[T, Box[T]]\n"
    code += "class Box[T: int]:\n    def get[U](self, u: U) -> T:\n        return f'{u!r:{'>'}9}'\n"
    assert compare({"a.py": code}, {"a.py": None, "b.py": code.replace("Box", "Crate")}).verdict == "mechanical"
    assert compare({}, {"b.py": code.replace("Box", "Crate").replace("T: int", "T: str")}).residue_lines == 2


def table(changed):
    return "D = [\n" + "".join(f"    {changed.get(n, n * n % 7 % 4)},\n" for n in range(1000)) + "]\n"


@pytest.mark.parametrize("path", ["a.py", "moved.py"])
def test_rows_of_a_repetitive_table_cost_what_they_are(compare, path):
    filler = "X = 1\n"
    result = compare(
        {"a.py": filler + table({})},
        {"a.py": filler} | {path: filler * (path == "a.py") + table({3: 9, 500: 9, 997: 9})},
    )
    assert result.residue_lines == 6


def test_an_entry_added_to_a_literal_is_one_line(compare):
    code = "NAMES = [\n    'a',\n    'b',\n    'c',\n]\n"
    assert spans(compare({"a.py": code}, {"a.py": code.replace("    'b',\n", "    'b',\n    2,\n")})) == [
        ("+", "a.py", 4, 4)
    ]


def test_one_renamed_entry_of_a_long_all_that_code_reads(compare):
    names = [f"name{n}" for n in range(100)]
    code = "__all__ = [\n" + "".join(f"    '{name}',\n" for name in names) + "]\n"
    code += "".join(f"def {name}(): return '{name[4:]}'\n" for name in names)
    base = {"a.py": code, "b.py": "import a\nprint(a.__all__)\n"}
    assert spans(compare(base, {"a.py": code.replace("name50", "other")})) == [
        ("-", "a.py", 52, 52),
        ("+", "a.py", 52, 52),
    ]


def test_a_guessed_rename_is_not_applied_to_the_lines_shown(compare):
    old = "def size(self, n):\n    check(n)\n    log(n)\n    return self.args.size + n\n"
    result = compare({"a.py": old}, {"a.py": old.replace("self.args", "args").replace("self", "args")})
    assert {line for each in result.residue if each.base for line in each.base.lines} <= set(old.split("\n"))
    assert result.residue


def test_removed_lines_are_shown_where_they_stood(compare):
    old = "def f(a):\n    one(a)\n    gone(a)\n    two(a)\n    size = a * 3\n    g(\n        a,\n        size,\n    )\n"
    new = old.replace("    gone(a)\n", "").replace("    size = a * 3\n", "").replace("size", "a * 4")
    (passage,) = passages(compare({"a.py": old}, {"a.py": f"\n\n{new}"}).residue)
    parts = [zip(" -+ ", (p.before, p.removed, p.added, p.after), strict=True) for p in passage.pieces]
    assert [sign + line.text.strip() for part in parts for sign, lines in part for line in lines] == [
        *(" def f(a):", " one(a)", "-gone(a)", " two(a)", "-size = a * 3"),
        *(" g(", " a,", "-size,", "+a * 4,", " )"),
    ]
    assert not any(piece.follows_a_gap for piece in passage.pieces)


def test_a_long_docstring_that_only_changed_its_owner_is_one_line(compare):
    text = '    """One.\n' + "    More.\n" * 30 + '    """\n    size = 1\n'
    base = {"a.py": f"class Old:\n{text}class New(Old):\n    pass\n", "b.py": "import a\nprint(a.New.__doc__)\n"}
    result = compare(base, {"a.py": f"class New:\n{text}"})
    assert 0 < result.residue_lines < 5


def test_a_guess_is_not_listed_as_a_step(compare):
    old = "def f():\n    import os\n    loop = os.get()\n    loop.run()\n"
    new = "# Why.\ndef f():\n    import os\n    task = os.get()\n    other(task, 1)\n    return task\n"
    assert compare({"a.py": old}, {"a.py": new}).steps == ()


def test_residue_names_its_definition_and_has_the_lines_around_it(compare):
    (found,) = compare({"a.py": LONG_CLASS}, {"a.py": LONG_CLASS.replace("* 31", "* 13")}).residue
    assert found.within == "Ledger.step_29"
    assert found.before == ("    def step_29(self, amount):", "        total = self.base + amount")
    assert found.after == ("", "    def step_30(self, amount):")


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("x = a + b", "x = a + b  # nosec", False),
        ("x = a + b", "x = a * b", True),
        ("x = a + b", "x: int = a * b", True),
        ("f(a, b)", "f(a: int, b=1)", True),
    ],
)
def test_residue_says_whether_it_can_change_behaviour(compare, old, new, matters):
    residue = compare({"a.py": BODY}, {"a.py": BODY.replace(old, new)}).residue
    assert {each.can_change_behaviour for each in residue} == {matters}
