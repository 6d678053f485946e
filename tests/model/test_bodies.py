"""A tree whose bodies are parsed on demand is the tree of `ast.parse`, and answers as that does."""

import ast
import copy
import re
import warnings

import pytest

from mrverify.model.bodies import body_of
from mrverify.model.compact import compact
from mrverify.model.module import Module
from mrverify.model.scopes import Scopes
from mrverify.model.source import Source
from mrverify.model.summary import Use
from mrverify.model.walks import run_at_once
from mrverify.model.words import BodyIndex
from tests.model.test_scopes import CHOSEN, STDLIB

SPLIT = {
    "text at the margin": 'def f():\n    x = """\ndef g():\n    pass\n"""\nY = 1\n',
    "signature on many lines": "def f(\n    a,  # note:\n    b=':',\n) -> int:  # why\n\n    # first\n    return a\n",
    "comments at the margin": "class A:\n    def f(self):\n        x = 1\n# note's\n        return x  # y\n    # z\n",
    "backslash": "def f():\n    return 1 + \\\n2\nasync def g():\n    await f()",
    "windows": "\ufeffimport a\r\ndef f():\r\n    return 'é\\\r\n'\r\n\r\nx = 1\r\n",
    "tabs": "if A:\n\tdef f():\n\t\treturn [\n\t]\nelse:\n\tdef f(): return 1\n",
    "nested": "@d\ndef f():\n    def g():\n        global late\n        late = 1\n    class A:\n        x = g\n",
    "lambda in a signature": "def f(a=lambda:\n      1):\n    return a\n",
    "annotated": "class A:\n\tasync def f(\r\n\t a, /, *b: x.T[1, ...], c: A | B = -1.5\n\t) -> A[b]: \n\t\treturn a\n",
    "walrus in a signature": "def f(a=t[b := 1]):\n    return a\n",
    "signature far down": "\n" * 5000 + "if A:\n  def f(a: int = b) -> c:\n    return a\n",
    "far down": "\n" * 5000 + "def f():\n    return 1\n",
    "coding in a body": "x = 1\ndef f():\n    # coding: latin-1\n    return 'é'\n",
}
WHOLE = {
    "bracket at the margin": "def f():\n    return g(\n1)\n",
    "colon inside a signature": "def f(a={1:\n      1}):\n    return a\n",
    "form feed": "def f():\n    pass\n \fx = 1\n",
    "one line": "def f(): return {\n    1:\n    2}\n",
}


def dump(tree):
    return ast.dump(tree, include_attributes=True)


def plain_tree(data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(data)


@pytest.mark.parametrize("name", [*SPLIT, *WHOLE])
def test_awkward_source_gives_the_plain_tree(name):
    data = (SPLIT | WHOLE)[name].encode()
    source = Source(data)
    assert bool(source.bodies) == (name in SPLIT)
    assert not any(body.is_parsed for body in source.bodies)
    assert dump(source.tree) == dump(plain_tree(data))
    assert not source.error


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: str(path.relative_to(STDLIB)))
def test_standard_library_gives_the_plain_tree(path):
    source = Source(path.read_bytes())
    if source.error:
        with pytest.raises((SyntaxError, ValueError)):
            plain_tree(source.data)
    else:
        assert dump(source.tree) == dump(plain_tree(source.data))


def whole_scopes(data):
    scopes = Scopes(plain_tree(data), False, BodyIndex([]), None)
    scopes.nodes(ast.Name)
    return scopes


def spots(nodes):
    return [(type(each), each.lineno, each.col_offset) for each in nodes]


def assert_binders_are_those_of_a_whole_walk(data):
    whole = whole_scopes(data)
    assert Source(data).scopes(False).rebound == whole.rebound
    assert list(Source(data).scopes(False).module.binders) == list(whole.module.binders)
    for name in list(whole.module.binders)[:: len(whole.module.binders) // 12 + 1]:
        assert spots(Source(data).scopes(False).module.binders[name]) == spots(whole.module.binders[name]), name


@pytest.mark.parametrize("path", CHOSEN[::4], ids=lambda path: str(path.relative_to(STDLIB)))
def test_a_name_has_the_binders_that_a_whole_walk_finds(path):
    assert_binders_are_those_of_a_whole_walk(b"" if Source(data := path.read_bytes()).error else data)


@pytest.mark.parametrize(
    "data",
    [
        b"a = 1; b = 2; a = (\n3); a = 4\n",
        b"def f():\n    global a\n    a = 1\na = 2\nclass C:\n    global a\n    a = 3\n",
        b"class C:\n    def f(self):\n        global __a\n        __a = 1\n_C__a = 2\n",
        b"@(a := dict)\ndef f(b=(c := 1)):\n    pass\n[d := e for e in ()]\n",
        "\uff41 = 1\na = 2\n".encode(),
        "# coding: latin-1\n\xe9 = 1\n\xaa = 2\n".encode("latin-1"),
        b"import a.b\nfrom c import (d,\n    e as a)\n",
    ],
)
def test_awkward_binders_are_those_of_a_whole_walk(data):
    assert_binders_are_those_of_a_whole_walk(data)


def test_the_imports_of_a_body_are_read_without_keeping_its_tree():
    data = (
        b"def f():\n    import a; x = 'import b'\n    def g():\n        try: pass\n        except E: from c import d\n"
    )
    module = Module("m.py", source := Source(data), bool)
    records = list(module.imports.values())
    assert list(map(str, records)) == ["import a", "from c import d"]
    assert not source.bodies[0].is_parsed
    assert [module.scopes.places[each.alias].scope.node.name for each in records] == ["f", "g"]
    assert dump(source.tree) == dump(plain_tree(data))


def test_a_question_about_one_statement_walks_no_other():
    source = Source(b"a = 1\nb = a\nclass C:\n    d = 2\n")
    scopes, (_, second, _) = source.scopes(False), source.tree.body
    assert scopes.parent(second.value) is second
    assert {each.lineno for each in dict.keys(scopes.places) if each is not source.tree} == {2}
    assert [each.id for each in scopes.nodes(ast.Name)] == ["a", "b", "a", "d"]


def test_a_question_about_a_base_walks_no_member_until_one_is_needed():
    source = Source(b"@d\nclass C(B):\n    x = 1\n    y = x\nclass D(C): z = 2\n")
    scopes, (first, second) = source.scopes(False), source.tree.body
    assert scopes.parent(first.bases[0]) is first
    assert {each.lineno for each in dict.keys(scopes.places) if each is not source.tree} == {1, 2}
    assert list(scopes.inner[first].binders) == ["x", "y"]
    assert scopes.parent(second.body[0]) is second
    assert [each.id for each in scopes.nodes(ast.Name)] == ["d", "B", "x", "y", "x", "C", "z"]


@pytest.mark.parametrize("path", CHOSEN[::4], ids=lambda path: str(path.relative_to(STDLIB)))
def test_headers_that_are_walked_first_change_no_answer(path):
    source = Source(path.read_bytes())
    lazy, whole = source.scopes(False), whole_scopes(b"" if source.error else source.data)
    for node in source.tree.body[::-1]:
        assert lazy.parent(node) is source.tree
    assert sorted(spots(lazy.nodes(ast.Name)), key=str) == sorted(spots(whole.nodes(ast.Name)), key=str)
    assert {name: spots(nodes) for name, nodes in lazy.module.binders.items()} == {
        name: spots(nodes) for name, nodes in whole.module.binders.items()
    }


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (b"def f():\n    global a, \\\n b  # not c\n    a = b = c = 1\n", "a b"),
        (b"def f():\n    print('global \\t'); global a; a = c = 1\n", "a"),
        (b"def f(): global a; print(a)\n", ""),
        (b"class C:\n    def f(self):\n        global __a\n        __a = 1\n", "_C__a"),
        ("def f():\n    global \uff41\n    a = 1\n".encode(), "a"),
        ("# coding: latin-1\ndef f():\n    global \xaa\n    a = 1\n".encode("latin-1"), "a"),
    ],
)
def test_a_name_that_is_assigned_through_global_is_found_however_it_is_written(data, names):
    module = Module("m.py", Source(data), bool)
    assert list(filter(module.rebinds, ["a", "b", "c", "_C__a"])) == names.split()


@pytest.mark.parametrize("path", CHOSEN[::8], ids=lambda path: str(path.relative_to(STDLIB)))
def test_a_compacted_tree_is_the_same_tree(path):
    one, other = Source(path.read_bytes()), Source(path.read_bytes())
    compact(one.tree)
    assert not any(body.is_parsed for body in one.bodies)
    assert dump(one.tree) == dump(other.tree)


@pytest.mark.parametrize("path", CHOSEN[::4], ids=lambda path: str(path.relative_to(STDLIB)))
def test_a_word_finds_what_a_whole_walk_finds(path):
    source = Source(path.read_bytes())
    lazy, whole = source.scopes(False), whole_scopes(b"" if source.error else source.data)
    for word in [] if source.error else sorted(set(re.findall(r"\w+", source.text)))[::5]:
        for query in (Scopes.names, Scopes.attributes, Scopes.keywords, Scopes.strings):
            found, wanted = ([(each.lineno, each.col_offset) for each in query(one, word)] for one in (lazy, whole))
            assert found == wanted, word


@pytest.mark.parametrize(
    "spelling", ['"a\\nneedle"', '"nee" "dle"', '("nee"  # x\n     r"dle")', '"\\x6eeedle"', "\uff4eeedle"]
)
def test_a_word_is_found_however_it_is_spelled(spelling):
    source = Source(f"def f():\n    return {spelling}\ndef g():\n    return needles\n".encode())
    assert source.mentions("needle")
    assert not source.bodies[1].is_parsed


def test_a_body_that_does_not_parse_may_mention_its_words_as_its_text_allows():
    source = Source(b"def f():\n    print needle\ndef g():\n    return 1\n")
    assert source.mentions("needle", Use.NAME)
    assert not source.mentions("needle", Use.KEYWORD)
    assert not source.mentions("other")
    assert "does not parse" in source.error
    assert "line 2" in source.error


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_function_is_whole(duplicate):
    [function] = Source(b"def f(a) -> int:\n    return 1\n").tree.body
    assert body_of(function).header
    assert ast.unparse(duplicate(function)) == "def f(a) -> int:\n    return 1"


@pytest.mark.parametrize(
    ("word", "uses"),
    [("a", {Use.PARAMETER}), ("b", {Use.NAME}), ("c", {Use.ATTRIBUTE}), ("d", {Use.NAME}), ("other", set())],
)
def test_a_signature_that_is_cut_out_mentions_its_words(word, uses):
    source = Source(b"def f(a=b.c) -> d:\n    return 1\ndef g(e):\n    return 1\n")
    assert {use for use in (Use.PARAMETER, Use.NAME, Use.ATTRIBUTE) if source.mentions(word, use)} == uses
    assert [body.header.is_parsed for body in source.bodies] == [bool(uses), False]


@pytest.mark.parametrize(("default", "names"), [("None", []), ("1.5", []), ("Nones", ["Nones"]), ("1 * n", ["n"])])
def test_a_default_runs_at_once_though_its_signature_is_cut_out(default, names):
    [function] = Source(f"def f(a: T = {default}, b=True):\n    return c\n".encode()).tree.body
    assert [node.id for node in run_at_once(function) if isinstance(node, ast.Name)] == names
