"""The module that older transform scripts import.

Such a script appends its repository's own copy to `sys.path`, behind this one. That copy may have other helpers, so
installing mrverify must not hide it: where it exists it is used, with a warning. `mrverify run` never comes here.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

__all__ = ["dedent", "exec_command", "git_add_and_commit", "verify_mechanical_refactor"]


def _hidden_copy() -> ModuleSpec | None:
    folders, here = [os.path.abspath(folder) for folder in sys.path], os.path.dirname(os.path.abspath(__file__))
    later = folders[folders.index(here) :] if here in folders else []
    return PathFinder.find_spec(__name__, [folder for folder in later if folder != here])


_spec = _hidden_copy()
if _spec and _spec.loader:
    _copy = sys.modules[__name__] = module_from_spec(_spec)
    _spec.loader.exec_module(_copy)
    if "mrverify.compat" not in sys.modules:  # or else that copy only forwards
        print(f"warning: this verdict comes from {_spec.origin}, not from `mrverify run`", file=sys.stderr)
else:
    from mrverify.compat import dedent, exec_command, git_add_and_commit, verify_mechanical_refactor
