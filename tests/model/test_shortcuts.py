"""Each quick way to an answer gives what the slow way gives."""

import ast
import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mrverify.model import compiling
from mrverify.model.grouped import Grouped
from mrverify.model.source import Source, head, import_statements
from mrverify.model.summary import Summary
from mrverify.model.syntax import parse
from mrverify.model.use import Use, may_use
from mrverify.model.words import BodyIndex
from mrverify.vcs import Repository
from mrverify.vcs.snapshot import Needle
from tests.model.test_bodies import plain_tree
from tests.model.test_scopes import CHOSEN, STDLIB

USES = {
    Use.ATTRIBUTE: ["x.word", "(x.  # why\n word)", "match x:\n    case C(word = 1): pass"],
    Use.ATTRIBUTE_STORE: ["x.word = 1", "del x . word", "for x.word in y: pass", "(x.word, y) = z"],
    Use.KEYWORD: ["f(word=1)", "f(word  # why\n = 1)"],
    Use.PARAMETER: ["lambda word: 1", "def f(*, word): pass"],
    Use.DEFINITION: ["class word: pass", "async def \\\n word(): pass"],
    Use.STRING: ["f('word')", 'f("""word""")'],
    Use.STRING_END: ["f('a.word')", "f('a.' 'word')"],
    Use.STRING_WORD: ["f('a.word')  # it's", 'f("""\n# word\n""")'],
}


@pytest.mark.parametrize(("use", "code"), [(use, code) for use, codes in USES.items() for code in codes])
def test_the_text_rules_out_no_real_use(use, code):
    assert Summary(ast.parse(code), BodyIndex([])).mentions("word", use)
    assert may_use(code.encode(), "word", use)


@pytest.mark.parametrize("use", USES)
def test_the_text_rules_out_other_uses(use):
    assert not may_use(b"word(1)  # the word\n", "word", use)


@pytest.mark.parametrize("path", CHOSEN[::3], ids=lambda path: str(path.relative_to(STDLIB)))
def test_the_outline_has_every_import(path):
    def imports(tree):
        return {ast.dump(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)}

    source, outline = Source(path.read_bytes()), Source(import_statements(path.read_bytes()))
    assert source.error or outline.is_blank or imports(outline.tree) >= imports(plain_tree(source.data))


@pytest.mark.parametrize(
    ("kept", "cut"),
    [
        ("import a\n", "TABLE = {\n    1: 2,\n}\n"),
        ("TABLE = [\n    1,\n]\nimport a\n", "ROWS: list = (\n    1,\n)\nclass A: ...\n"),
        ("TABLE = {\n}\nclass A: ...\nimport a\n", ""),
    ],
)
def test_the_head_of_a_module_ends_after_its_last_import(kept, cut):
    assert head((kept + cut).encode()) == kept.encode()


def test_a_use_counts_for_what_it_names_or_else_for_anything():
    uses = Grouped([{"a": 1}, {None: 2, "b": 3}, {"b": 4}, {}, {"a": 5, "b": 5}])
    assert (uses.of("a"), uses.of("b"), uses.of("c"), uses.of("a", "b")) == ([1, 2, 5], [3, 4, 5], [2], [1, 3, 4, 5])


def test_other_processes_compile_as_this_one_does(monkeypatch):
    monkeypatch.setattr(compiling, "_BYTES_PER_WORKER", 1)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1}, raising=False)
    blobs = [b"x = 1\n", b"\nreturn 1\n", b"x = (\n"]
    found = compiling.start_compiling(blobs)()
    assert found == {blob: compiling.compile_failure(blob) for blob in blobs}
    assert found[blobs[1]][0] == 2


def test_a_tree_that_is_read_as_a_difference_is_the_listed_one(history, monkeypatch):
    base = history.commit({"a/b.py": "1", "a.py": "2", "c": "3", "d.py": "4"})
    target = history.commit({"a/b.py": None, "c": None, "c/e.py": "5", "d.py": "6", "a-b.py": "7"})
    listed = Repository.discover(history.root).snapshot(target).entries
    monkeypatch.setattr("mrverify.vcs.snapshot._FEWEST_FILES_FOR_A_DIFF", 0)
    repo = Repository.discover(history.root)
    assert repo.snapshot(base).entries
    monkeypatch.delattr("mrverify.vcs.snapshot.Snapshot._listed")
    assert list(repo.snapshot(target).entries.items()) == list(listed.items())


@pytest.mark.parametrize("most_bytes", [0, 1000])
def test_a_tree_that_another_core_indexes_is_searched_as_any_other(history, most_bytes):
    commit = history.commit({"a.py": "load_all()", "b.txt": "load_all_of", "c.md": "no load_all\n", "d.py": ""})
    tree = Repository.discover(history.root).snapshot(commit)
    with tree.indexing(most_bytes):
        assert tree.grep([Needle("load_all")]) == {"a.py", "c.md"}
    assert tree.grep([Needle("no")]) == {"c.md"}


@pytest.mark.parametrize("asked_before", [0, 50])
def test_a_file_holds_whole_words_however_often_it_is_asked(history, asked_before):
    commit = history.commit({"a.py": "load_all(x.y)"})
    tree = Repository.discover(history.root).snapshot(commit)
    assert not tree.words_among("a.py", {b"w%d" % number for number in range(asked_before)})
    assert tree.words_among("a.py", {b"load", b"load_all", b"y"}) == {b"load_all", b"y"}


def test_threads_parse_at_once():
    """A finalizer that runs during a parse lets another thread in."""

    class Garbage:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            time.sleep(0.0001)

    def work(depth):
        return work(depth - 1) if depth else [Garbage() and len(parse("x = [1]\n" * 200).body) for _ in range(30)]

    thresholds = gc.get_threshold()
    gc.set_threshold(100)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(4))) == [[200] * 30] * 4
    finally:
        gc.set_threshold(*thresholds)
