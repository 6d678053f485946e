"""What git or `check` does only up to a limit, and what git passes over in silence."""

import pytest

from mrverify.check import check
from mrverify.errors import MrverifyError
from mrverify.vcs import Repository

MODULE = "from {package}.shared import VALUE\n" + "# A line that stays as it is.\n" * 9 + "TOTAL = VALUE + {number}\n"


def package(name):
    files = {f"{name}/part{n}/values.py": MODULE.format(package=name, number=n) for n in range(3)}
    return files | {f"{name}/shared.py": "VALUE = 1\n"}


def test_files_past_the_rename_limit_are_compared_as_those_below_it(history, monkeypatch):
    base = history.commit(package("old"))
    renamed = package("new") | {"new/part1/values.py": package("new")["new/part1/values.py"] + "MORE = 2\n"}
    target = history.commit(dict.fromkeys(package("old")) | renamed)
    below = check(Repository.discover(history.root), base, target)
    for module in ("vcs.diff", "check.match.files"):
        monkeypatch.setattr(f"mrverify.{module}.RENAME_LIMIT", 1)
    assert (below.changed_lines, below.residue_lines) == (7, 1)
    assert check(Repository.discover(history.root), base, target) == below


def test_an_untouched_file_that_git_cannot_read_is_an_error(history):
    moved = "def load_all():\n    return 1\n"
    base = history.commit({"a.py": f"X = 1\n{moved}", "user.py": "from a import load_all\n"})
    target = history.commit({"a.py": "X = 1\n", "b.py": moved})
    repo = Repository.discover(history.root)
    oid = repo.snapshot(target).entries["user.py"].oid
    (repo.objects / oid[:2] / oid[2:]).unlink()
    with pytest.raises(MrverifyError, match=f"lacks object {oid}"):
        check(repo, base, target)


@pytest.mark.parametrize("most_for_grep", [0, 100])
@pytest.mark.parametrize(("path", "verdict"), [("app.ini", "review"), ("intro.mpg", "mechanical")])
def test_another_file_that_git_cannot_read_needs_review_unless_it_is_binary(
    history, monkeypatch, most_for_grep, path, verdict
):
    monkeypatch.setattr("mrverify.vcs.snapshot._MOST_WORDS_FOR_GREP", most_for_grep)
    moved = "def load_all():\n    return 1\n"
    base = history.commit({"a.py": f"X = 1\n{moved}", path: "hook = a.load_all\n"})
    target = history.commit({"a.py": "X = 1\n", "b.py": moved})
    repo = Repository.discover(history.root)
    oid = repo.snapshot(target).entries[path].oid
    (repo.objects / oid[:2] / oid[2:]).unlink()
    result = check(repo, base, target)
    assert result.verdict == verdict
    assert [each.path for each in result.hazards if each.severity != "note"] == [path] * (verdict == "review")


def test_reads_go_on_after_one_that_failed(history):
    commit = history.commit({"a": "1", "b": "2", "c": "3\n"})
    tree = (repo := Repository.discover(history.root)).snapshot(commit)
    assert tree.read("a") == b"1"
    (repo.objects / tree.entries["b"].oid[:2] / tree.entries["b"].oid[2:]).unlink()
    with pytest.raises(MrverifyError, match="lacks object"):
        tree.preload(["b", "c"])
    assert tree.read("c") == b"3\n"


@pytest.mark.parametrize("path", ["notes.md", "empty.py"])
def test_a_new_file_with_only_a_byte_order_mark_has_one_line(compare, path):
    result = compare({"a.py": "X = 1\n"}, {path: "\ufeff"})
    assert (result.verdict, result.changed_lines) == ("mechanical", 1)


@pytest.mark.parametrize(("last", "verdict"), [("print(a, {n})", "mechanical"), ("print({n}, a)", "review")])
def test_helpers_of_one_name_in_many_classes_are_each_inlined_in_their_own(compare, last, verdict):
    def files(body):
        return {f"u{n}.py": f"class C{n}:\n    def run(self, a):\n{body(n)}" for n in range(25)}

    def extracted(n):
        statement = (last if n == 24 else "print(a, {n})").format(n=n)
        return f"        self._show(a)\n        return a\n    def _show(self, a):\n        {statement}\n"

    result = compare(files(lambda n: f"        print(a, {n})\n        return a\n"), files(extracted))
    assert result.verdict == verdict
    assert {each.target.path for each in result.residue if each.target} == ({"u24.py"} if result.residue else set())
