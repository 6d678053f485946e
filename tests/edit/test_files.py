"""What a helper does not touch stays byte for byte, and nothing outside the root is read or written."""

import codecs
import os

import pytest

from mrverify.edit import Refused
from tests.edit.trees import Tree

BEFORE = (
    "import os\n\n\nclass C:\n    def m(self):\n        return 'é'\n\n\ndef f():\n"
    "    return os.sep\n\n\nx = C().m(), f()\n"
)
AFTER = "from b import g\n\n\nclass C:\n    pass\n\n\n# why\ndef m(self):\n    return 'é'\n\n\ny = m(C()), g()\n"
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: ("# coding: latin-1\n" + text).encode("latin-1"),
    "shebang": lambda text: ("#!/usr/bin/env python\n" + text).encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feeds": lambda text: text.replace("class C", "\fclass C").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "space that libcst drops": lambda text: (text + "try: 1\nexcept OSError  : C\nC\n").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_keeps_the_way_it_was_saved(tree, save):
    project = tree.write({"a.py": save(BEFORE)})
    (tree.root / "a.py").chmod(0o755)
    project.move("a.py", "f", "b.py")
    project.rename("b.py", {"f": "g"})
    project.method_to_function("a.py", {"C.m": "m"})
    project.comment("a.py", "why", above="m")
    project.edit("a.py", "\n\nx = ", "\n\ny = ")
    project.move_module("a.py", "c.py")
    assert tree.files()["c.py"] == save(AFTER)
    assert os.access(tree.root / "c.py", os.X_OK)


def test_moved_code_takes_the_line_endings_of_its_new_file(tree):
    project = tree.write({"a.py": b"import os\r\nx = os\r\ny = (\r\n1)\r\n", "b.py": b"z = 1\n"})
    project.move("a.py", "y", "b.py", after="z")
    project.move("a.py", "x", "new.py")
    assert tree.files() == {"a.py": b"", "b.py": b"z = 1\n\ny = (\n1)\n", "new.py": b"import os\r\n\r\nx = os\r\n"}


def test_text_that_the_encoding_lacks_is_refused(tree):
    project = tree.write({"a.py": "x = '\u20ac'\n", "b.py": "# coding: latin-1\n"})
    before = tree.files()
    with pytest.raises(Refused, match="convert it to UTF-8"):
        project.move("a.py", "x", "b.py")
    assert tree.files() == before


@pytest.fixture
def outside(tree):
    other = Tree(tree.root.parent / "outside")
    other.write({"user.py": "from a import f\n", "pyproject.toml": "not toml ["})
    tree.write({"a.py": "def f(): ...\n", "pkg/__init__.py": ""})
    for name, target in {
        "link": "",
        "link.py": "user.py",
        "pkg/link.py": "user.py",
        "pyproject.toml": "pyproject.toml",
        "dangling.py": "new.py",
    }.items():
        (tree.root / name).symlink_to(other.root / target)
    return other


@pytest.mark.parametrize(
    "path", ["../outside/user.py", "link/user.py", "link.py", "dangling.py", "ABSOLUTE", ".git/x.py"]
)
@pytest.mark.parametrize(
    "call",
    [
        lambda project, path: project.extract(path, lines=(1, 1)),
        lambda project, path: project.write(path, ""),
        lambda project, path: project.write(path, None),
        lambda project, path: project.edit(path, "f\n", "g\n"),
        lambda project, path: project.move("a.py", "f", path),
        lambda project, path: project.move_module("a.py", path),
        lambda project, path: project.move_module(path, "b.py"),
    ],
)
def test_a_path_cannot_lead_outside(tree, outside, path, call):
    before = outside.files()
    with pytest.raises(Refused, match=r"symlink|below the root"):
        call(tree.project, outside.root / "user.py" if path == "ABSOLUTE" else path)
    assert outside.files() == before


def test_links_are_not_searched(tree, outside):
    before = outside.files()
    tree.project.rename("a.py", {"f": "g"})
    assert (tree.root / "a.py").read_text() == "def g(): ...\n"
    assert outside.files() == before


def test_a_link_stops_a_split_and_a_package_move(tree, outside):
    (tree.root / "a").symlink_to(outside.root)
    for call in (lambda p: p.split("a.py", {"b": "f"}), lambda p: p.move_module("pkg", "other")):
        with pytest.raises(Refused, match="symlink"):
            call(tree.project)
    assert sorted(outside.files()) == ["pyproject.toml", "user.py"]


def test_environments_and_other_repositories_are_not_the_projects(tree):
    user = b"from a import f\n"
    files = {"env/pyvenv.cfg": "", "env/user.py": user, "sub/.git": "", "sub/user.py": user, "a.py": "f = 1\n"}
    tree.write(files).rename("a.py", {"f": "g"})
    assert tree.files()["env/user.py"] == tree.files()["sub/user.py"] == user


def test_a_very_deep_expression_is_refused(tree):
    with pytest.raises(Refused, match="nests more than 3000"):
        tree.write({"a.py": "x = 1" + " + 1" * 100_000 + "\n"}).rename("a.py", {"x": "y"})
