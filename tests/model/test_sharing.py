"""A version that takes statements from another has the tree of its own text, and answers as that does."""

import random
import re

import pytest

from mrverify.model.sharing import source_beside
from mrverify.model.source import Source
from tests.model.test_bodies import dump
from tests.model.test_scopes import CHOSEN, STDLIB

TEXT = '''"""Prose."""
import a
x = 1; y = (
    2)
@deco
def f(a):
    return a.needle
# A comment.

class A:
    def g(self):
        return f(1)
if a:
    import b
z = 3
'''
# Each of these opens, closes or carries on something beyond its own line.
LINES = ["", '"""', "w = (", ")", "w = 1 \\", "@deco", "@(", "deco)", "    pass", "else:", "else: pass", "class B:"]
LINES += ["import other.needle", "w = 1; v = '''", "'''", "# coding: latin-1", "# é", "def k(): return needle", "\r"]


def assert_same(beside, alone, words):
    assert beside.error == alone.error
    if not alone.error:
        assert dump(beside.tree) == dump(alone.tree)
        for word in words:
            found, wanted = ([each.lineno for each in one.scopes(False).names(word)] for one in (beside, alone))
            assert (found, beside.mentions(word)) == (wanted, alone.mentions(word)), word


def test_only_the_statement_that_differs_is_parsed():
    other = Source(TEXT.encode())
    source = source_beside(other, TEXT.replace("import a", "import another.one").encode())
    assert [node.lineno for node in source.tree.body if node in other.tree.body] == [6, 10, 13, 15]
    assert source.bodies == other.bodies
    assert [body.first_line for body in source.index.holding("needle")] == [6]


def test_a_bracket_that_a_decorator_opens_above_a_common_statement_shares_nothing():
    assert source_beside(Source(b"\n\nx = 1\n\ndef f(): pass\n"), b"\n@(\nx = 1\ndeco)\ndef f(): pass\n") is None


def test_any_lines_in_the_place_of_others_give_the_tree_of_the_whole():
    chance, shared = random.Random(0), 0
    for _ in range(3000):
        versions = [TEXT.split("\n"), TEXT.split("\n")]
        for _ in range(chance.randint(1, 3)):
            number, line = chance.randrange(len(versions[0])), chance.choice(LINES)
            for lines in chance.choice([versions[:1], versions[1:], versions]):
                lines[number] = line
        other, data = ("\n".join(lines).encode() for lines in versions)
        if source := source_beside(Source(other), data):
            assert_same(source, Source(data), ["needle", "f", "other"])
            shared += other != data
    assert shared > 100


@pytest.mark.parametrize("path", CHOSEN[::4], ids=lambda path: str(path.relative_to(STDLIB)))
def test_a_renamed_word_in_the_standard_library_gives_the_tree_of_the_whole(path):
    other = Source(path.read_bytes())
    data = re.sub(rb"\b(os|sys|re)\b", rb"longer_\1", other.data)
    source = source_beside(other, data) or Source(data)
    assert_same(source, Source(data), sorted(set(re.findall(r"\w+", source.text)))[::9])
