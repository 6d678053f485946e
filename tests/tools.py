"""Tests that need more than Python and git skip without it, except in CI, which installs it."""

import os
import shutil

import pytest


def unavailable(what):
    if os.environ.get("MRVERIFY_TESTS_NEED_TOOLS"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def program(name):
    return shutil.which(name) or unavailable(name)
