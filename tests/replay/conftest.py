"""A two-commit repository with a script beside it."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from mrverify.replay import Options, Script, replay
from mrverify.vcs import Repository

AREA = "def area(w, h):\n    return w * h\n"
EDGE = "def edge(w, h):\n    return 2 * (w + h)\n"


class Case:
    """By default the target moves `edge` from geo/shapes.py to geo/edges.py, and the script does the same."""

    AREA, EDGE = AREA, EDGE
    MOVE = f"(root / 'geo/shapes.py').write_text({AREA!r})\n(root / 'geo/edges.py').write_text({EDGE!r})\n"

    def __init__(self, history):
        self.history, self.root, self.home = history, history.root, history.root.parent
        self.script = self.home / "move.py"
        self.temp = self.home / "temp files"
        self.temp.mkdir(exist_ok=True)

    def start(self, files=None):
        self.base = self.history.commit({"geo/__init__.py": "", "geo/shapes.py": f"{AREA}\n\n{EDGE}", **(files or {})})
        self.target = "HEAD"
        return self.write(self.MOVE)

    def commits(self, base=None, target=None):
        self.start(base)
        self.target = self.history.commit({"geo/shapes.py": AREA, "geo/edges.py": EDGE, **(target or {})})
        return self.write(self.MOVE)

    def write(self, body):
        """The body starts on line 7."""
        self.script.write_text(
            "import os, subprocess, sys, time\n"
            "from mechanical_refactor_verify_utils import exec_command, git_add_and_commit\n"
            f"BASE_COMMIT = {self.base!r}\nTARGET_COMMIT = {self.target!r}\n\n"
            f"def transform(root):\n{textwrap.indent(body, '    ')}\n"
        )
        return self

    def replay(self, **options):
        return replay(Repository.discover(self.root), Script.read(self.script), options=Options(**options))

    def cli(self, command, *args, env=None, cwd=None):
        return self.history.mrverify(
            command, self.script, *args, env={"TMPDIR": str(self.temp), **(env or {})}, cwd=cwd
        )

    def launch(self, *python_args, env=None, **popen):
        return subprocess.Popen(
            [sys.executable, *map(str, python_args)],
            cwd=self.root,
            env={**os.environ, "TMPDIR": str(self.temp), **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **popen,
        )

    def state(self, with_git=True, with_staging=True):
        """Every folder and file of the repository; inside .git, with its time.

        The staging folder of a killed run is removed in the background, so it must not be entered after a kill.
        """
        found = {}
        tops = [top for top in self.root.iterdir() if with_staging or not top.name.startswith(".mrverify")]
        for path in tops + [path for top in tops if not top.is_symlink() for path in top.rglob("*")]:
            name = path.relative_to(self.root)
            if ".git" not in name.parts:
                found[name] = (path.lstat().st_mode, path.is_file() and path.read_bytes())
            elif with_git and path.is_file():
                found[name] = (path.stat().st_mtime_ns, path.read_bytes())
        return found

    @staticmethod
    def wait_for(condition):
        for _ in range(3000):
            if condition():
                return
            time.sleep(0.02)
        pytest.fail("the condition never came true")

    @staticmethod
    def has_ended(pid):
        try:
            os.kill(pid, 0)
            # A container may have no init to collect an orphan.
            return sys.platform == "linux" and ") Z " in Path(f"/proc/{pid}/stat").read_text()
        except (ProcessLookupError, FileNotFoundError):
            return True


@pytest.fixture
def case(history):
    return Case(history)


@pytest.fixture(autouse=True, scope="package")
def own_formatter_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MRVERIFY_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit")))
        patch.setenv("PREK_HOME", str(tmp_path_factory.mktemp("prek")))
        patch.delenv("SKIP", raising=False)
        yield
