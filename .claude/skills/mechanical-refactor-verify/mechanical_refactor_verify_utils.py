"""Older transform scripts look for this module here. It forwards to mrverify, wherever that is installed."""

import os
import shutil
import sys

__all__ = ["dedent", "exec_command", "git_add_and_commit", "verify_mechanical_refactor"]

try:
    from mrverify.compat import dedent, exec_command, git_add_and_commit, verify_mechanical_refactor
except ImportError:
    # Installed as a tool, mrverify is on PATH but not in this interpreter.
    command, script = shutil.which("mrverify"), getattr(sys.modules["__main__"], "__file__", "")
    if command and os.path.isfile(script) and len(sys.argv) == 1:
        sys.stdout.flush()
        os.execv(command, [command, "run", os.path.abspath(script)])
    mend = "run `mrverify run SCRIPT`" if command else "install it from its git URL or path, then run this again"
    print(f"error: {sys.executable} cannot import mrverify; {mend}", file=sys.stderr)
    sys.exit(2)
