"""The module that older transform scripts import."""

from mrverify.compat import dedent, exec_command, git_add_and_commit, verify_mechanical_refactor

__all__ = ["dedent", "exec_command", "git_add_and_commit", "verify_mechanical_refactor"]
