"""Ask the standard library what it has. Nothing of the repository, and no other library, is ever imported."""

from __future__ import annotations

import importlib.util
import os
import pkgutil
import sys
import warnings

# These do something by being imported, or exist only on some systems or versions, so they count as libraries.
_UNLIKE_THE_REST = {
    *("antigravity", "idlelib", "readline", "rlcompleter", "site", "test", "this", "turtledemo", "__main__"),
    *("curses", "fcntl", "grp", "msvcrt", "nt", "posix", "pty", "pwd", "resource", "syslog", "termios", "tkinter"),
    *("tomllib", "tty", "turtle", "winreg", "winsound"),
}
ABSENT, UNKNOWN = object(), object()


def is_inert(name: str) -> bool:
    """Whether a dotted name is in a part of the standard library that can be imported at any time, to no effect."""
    top, *rest = name.split(".")
    return top in sys.stdlib_module_names and top not in _UNLIKE_THE_REST and "__main__" not in rest


def resolve(name: str) -> object:
    """The object with a dotted name, or ABSENT, or UNKNOWN where it is not safe to look."""
    spec = importlib.util.find_spec(name.partition(".")[0]) if is_inert(name) else None
    origin = str(spec and spec.origin)
    if origin not in ("built-in", "frozen") and not origin.startswith(os.path.dirname(os.__file__) + os.sep):
        return UNKNOWN
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return ABSENT
