"""The one door to git."""

from mrverify.vcs.command import Git, GitError
from mrverify.vcs.repository import Repository
from mrverify.vcs.snapshot import Entry, Snapshot, changed_paths

__all__ = ["Entry", "Git", "GitError", "Repository", "Snapshot", "changed_paths"]
