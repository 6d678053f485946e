"""Real throwaway repositories, and the real command line."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PLAIN_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


class History:
    """A git repository whose files are written inline."""

    def __init__(self, root: Path, *init_options):
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", *init_options)

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.root, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, a Path becomes a link to it, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
                continue
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())

    def commit(self, files=None, message="change"):
        """Lay these files over the working tree, commit it, and return the id."""
        self.write(files or {})
        self.git("add", "-Af")
        self.git("commit", "-q", "--allow-empty", "--cleanup=verbatim", "-m", message)
        return self.git("rev-parse", "HEAD")

    def mrverify(self, *args, env=None, cwd=None):
        return subprocess.run(
            [sys.executable, "-m", "mrverify", *map(str, args)],
            cwd=cwd or self.root,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )


@pytest.fixture(autouse=True, scope="session")
def sealed_environment():
    """Tests see none of the git settings or CI variables of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GIT_", "GITHUB_", "GITLAB_", "CI_")):
                patch.delenv(name)
        for name, value in PLAIN_GIT.items():
            patch.setenv(name, value)
        yield


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "repo")
