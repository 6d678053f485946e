import warnings

import pytest

from mrverify.edit import Block, EditWarning, Refused
from tests.edit.trees import Case

CODE = "x = 1\n\f\n# about f\n@cache\ndef f(\n    a,\n):\n    b = '\u2028'\n    return b\n\n\ny = 2\n"


def test_extract_by_name_and_by_gits_line_numbers(tree):
    project = tree.write({"a.py": CODE.encode()})
    assert project.extract("a.py", "f") == project.extract("a.py", lines=(3, 9)) == CODE[8:-8]


@pytest.mark.parametrize("lines", [(5, 9), (4, 8), (6, 6), (9, 12), (1, 4)])
def test_a_range_that_cuts_a_statement_warns(tree, lines):
    with pytest.warns(EditWarning, match="cuts the statement at a.py:4"):
        tree.write({"a.py": CODE.encode()}).extract("a.py", lines=lines)


@pytest.mark.parametrize("lines", [(8, 8), (8, 9), (8, 11), (1, 12), (2, 3)])
def test_a_range_of_whole_statements_does_not(tree, lines):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert tree.write({"a.py": CODE.encode()}).extract("a.py", lines=lines)


@pytest.mark.parametrize("margin", ["    ", "\t"])
@pytest.mark.parametrize("literal", ['"""a\n    b\n\n\tc"""', "'a\\\n    b'", 'f"""{1}\n    b"""', "('a'\n    'b')"])
def test_shifting_keeps_the_value_of_a_string(margin, literal):
    block, plain, nested = Block(f"value = {literal}\n"), {}, {}
    exec(block, plain)
    exec("if 1:\n" + block.indent(margin), nested)
    assert plain["value"] == nested["value"]
    assert block.indent(margin).dedent() == block


def test_rename_in_a_block_goes_by_scope():
    block = Block("    n = n + o.n\n    f(n=n, g=lambda n: n)  # n\n")
    assert block.rename("n", "m") == "    m = m + o.n\n    f(n=m, g=lambda n: n)  # n\n"
    with pytest.raises(Refused, match="would mean something else"):
        block.rename("n", "f")


C = {"a.py": "class C:\n    def a(self): ...\n\n    def b(self): ...\n"}
CASES = [
    Case(
        "insert beside a method",
        C,
        lambda p: p.insert("a.py", "def c(self): ...", after="C.a"),
        {"a.py": "class C:\n    def a(self): ...\n\n    def c(self): ...\n\n    def b(self): ...\n"},
    ),
    Case("insert at the end", C, lambda p: p.insert("a.py", "x = 1\n"), {"a.py": C["a.py"] + "\n\nx = 1\n"}),
    Case("insert at a line", {"a.txt": "a\nb"}, lambda p: p.insert("a.txt", "c\n", after=2), {"a.txt": "a\nb\nc"}),
    Case("delete one", C, lambda p: p.delete("a.py", "C.a"), {"a.py": "class C:\n    def b(self): ...\n"}),
    Case("delete all", C, lambda p: p.delete("a.py", ["C.a", "C.b"]), {"a.py": "class C:\n    pass\n"}),
    Case("delete lines", C, lambda p: p.delete("a.py", lines=(3, 4)), {"a.py": "class C:\n    def a(self): ...\n"}),
    Case("delete nothing", C, lambda p: p.delete("a.py"), "either names or lines"),
    Case("no such lines", C, lambda p: p.delete("a.py", lines=(0, 9)), "has 4 lines"),
    Case("write", C, lambda p: (p.write("d/b", b"\xff"), p.write("a.py", None)), {"a.py": None, "d/b": b"\xff"}),
    Case("write under a file", C, lambda p: p.write("a.py/b", ""), "a.py is a file"),
    Case("edit", {"a.txt": b"a\xff a"}, lambda p: p.edit("a.txt", "a", "b", count=2), {"a.txt": b"b\xff b"}),
    Case("edit too often", C, lambda p: p.edit("a.py", "self", "s"), r"1 time, and found it 2 .*line 2, 4"),
    Case("edit nowhere", C, lambda p: p.edit("a.py", "def b(this)", ""), "nowhere; line 4 comes nearest"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_plain_edits(tree, case):
    case.check(tree)
