"""A folder of files written inline, and tables of cases to run in it."""

import re
import subprocess
import sys
import textwrap
import warnings
from dataclasses import dataclass, field

import pytest

from mrverify.check import check
from mrverify.edit import Project, Refused
from mrverify.vcs import Repository


def encoded(content):
    return content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()


class Tree:
    def __init__(self, root):
        root.mkdir()
        self.root, self.project = root, Project(root)

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(encoded(content))
        return self.project

    def files(self):
        found = [path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts]
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in found}

    def record(self):
        """Write the files as a git tree, and return its id."""
        for command in (["init", "-q"], ["add", "-Af"], ["write-tree"]):
            done = subprocess.run(["git", *command], cwd=self.root, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def doubts(self, base):
        """Return what keeps `check`, which shares no scope analysis with the helpers, from saying mechanical."""
        result = check(Repository.discover(self.root), base, self.record(), messages=())
        hazards = [f"{each.rule}: {each.message}" for each in result.hazards if each.severity != "note"]
        return hazards + [each.reason for each in result.residue]

    def output(self, code):
        done = subprocess.run([sys.executable, "-SBc", code], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


@dataclass
class Case:
    """`after` holds the files that change, with None for one that goes, or else a pattern for the refusal."""

    name: str
    before: dict
    call: object
    after: object = field(default_factory=dict)

    def __str__(self):
        return self.name.replace(" ", "-")

    def check(self, tree):
        project = tree.write(self.before)
        if isinstance(self.after, str):
            with pytest.raises(Refused, match=self.after):
                self.call(project)
        else:
            self.call(project)
        expected = self.before | ({} if isinstance(self.after, str) else self.after)
        wanted = {name: encoded(text).decode("latin-1") for name, text in expected.items() if text is not None}
        found = {name: data.decode("latin-1") for name, data in tree.files().items()}
        assert sorted(found) == sorted(wanted)
        for name in wanted:
            assert found[name] == wanted[name], name


@dataclass
class Behaviour:
    """A refactor of `m.py`, which prints the same afterwards, and is mechanical unless the helper warned.

    `shows` is text that the files then hold.
    """

    name: str
    before: object  # the text of m.py, or several files
    call: object
    shows: str = ""
    refused: str = ""  # a pattern for the refusal
    warns: str = ""

    def __str__(self):
        return self.name.replace(" ", "-")

    def check(self, tree):
        project = tree.write(self.before if isinstance(self.before, dict) else {"m.py": self.before})
        files = tree.files()
        if self.refused:
            with pytest.raises(Refused, match=self.refused):
                self.call(project)
            assert tree.files() == files
            return
        output, base = tree.output("import m"), tree.record()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.call(project)
        said = "\n".join(str(each.message) for each in caught)
        assert re.search(self.warns, said) if self.warns else not said, said
        text = b"\n".join(content for _, content in sorted(tree.files().items())).decode()
        assert output
        assert tree.files() != files
        assert tree.output("import m") == output, text
        assert self.shows in text, text
        assert self.warns or not tree.doubts(base), text
