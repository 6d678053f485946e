"""Older transform scripts import this module. It forwards to mrverify."""

# This file is copied into other projects, so it suits any usual line length.

import os
import shutil
import sys

try:
    from mrverify import compat
except ImportError:
    # Installed as a tool, mrverify is on PATH but not in this interpreter.
    command = shutil.which("mrverify")
    script = getattr(sys.modules["__main__"], "__file__", "")
    if command and os.path.isfile(script) and len(sys.argv) == 1:
        sys.stdout.flush()
        os.execv(command, [command, "run", os.path.abspath(script)])
    mend = "install it from its git URL or path, then run this again"
    if command:
        mend = "run `mrverify run SCRIPT`"
    cause = f"{sys.executable} cannot import mrverify"
    sys.stderr.write(f"error: {cause}; {mend}\n")
    sys.exit(2)

dedent = compat.dedent
exec_command = compat.exec_command
git_add_and_commit = compat.git_add_and_commit
verify_mechanical_refactor = compat.verify_mechanical_refactor
