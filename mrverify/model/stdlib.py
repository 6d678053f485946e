"""Ask the standard library what it has. Nothing of the repository, and no other library, is ever imported."""

from __future__ import annotations

import abc
import dis
import importlib.util
import inspect
import io
import os
import pathlib
import pkgutil
import sys
import warnings
from types import CodeType

# These do something by being imported, or exist only on some systems or versions, so they count as libraries.
_UNLIKE_THE_REST = {
    *("antigravity", "idlelib", "readline", "rlcompleter", "site", "test", "this", "turtledemo", "__main__"),
    *("curses", "fcntl", "grp", "msvcrt", "nt", "posix", "pty", "pwd", "resource", "syslog", "termios", "tkinter"),
    *("tomllib", "tty", "turtle", "winreg", "winsound"),
}
ABSENT, UNKNOWN = object(), object()
# These are constants, though their names are in lower case. None of them is zero or empty.
CONSTANTS = {
    *(f"math.{name}" for name in ("pi", "e", "tau", "inf")),
    *(f"string.{name}" for name in ("ascii_letters", "ascii_lowercase", "ascii_uppercase", "digits", "hexdigits")),
    *(f"string.{name}" for name in ("octdigits", "printable", "punctuation", "whitespace")),
}


def is_inert(name: str) -> bool:
    """Whether a dotted name is in a part of the standard library that can be imported at any time, to no effect."""
    top, *rest = name.split(".")
    return top in sys.stdlib_module_names and top not in _UNLIKE_THE_REST and "__main__" not in rest


def resolve(name: str) -> object:
    """The object with a dotted name, or ABSENT, or UNKNOWN where it is not safe to look."""
    top = name.partition(".")[0]
    # Merely to look for distutils imports setuptools, which stands in for it.
    spec = importlib.util.find_spec(top) if is_inert(name) and top != "distutils" else None
    origin = str(spec and spec.origin)
    if origin not in ("built-in", "frozen") and not origin.startswith(os.path.dirname(os.__file__) + os.sep):
        return UNKNOWN
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return ABSENT


def may_be_module(name: str) -> bool:
    """Return whether a dotted name from outside the repository may be a module. A capitalised one is a class."""
    found = resolve(name)
    return name.rpartition(".")[2].islower() if found is UNKNOWN else inspect.ismodule(found)


def may_have(base: str, name: str) -> bool:
    """Return whether a class from outside the repository may have a member. Only the standard library can be asked."""
    found = resolve(base)
    return not isinstance(found, type) or any(name in vars(each) for each in found.__mro__[:-1])


def is_ordinary_class(name: str) -> bool | None:
    """Return whether a base class leaves the bodies of its subclasses alone, or None if that is not known."""
    found = resolve(name)
    if found in (ABSENT, UNKNOWN):
        return None
    if name.startswith("typing."):  # An alias such as `typing.Sequence` puts its class among the bases.
        found = getattr(found, "__origin__", found)
    return type(found) in (type, abc.ABCMeta)


def is_builtin_member(name: str) -> bool:
    """Return whether the values that any code may be handed, such as strings, lists and files, have a member."""
    return any(
        hasattr(kind, name) for kind in (str, bytes, list, dict, set, int, float, io.TextIOWrapper, pathlib.Path)
    )


def may_use(base: str, name: str) -> bool:
    """Return whether a class from outside the repository may have a member, or may read it from `self`."""
    found = resolve(base)
    if found in (ABSENT, UNKNOWN) or hasattr(found, name):
        return True
    members = (value for each in getattr(found, "__mro__", ()) for value in vars(each).values())
    functions = (inspect.unwrap(getattr(each, "fget", None) or getattr(each, "__func__", each)) for each in members)
    return any(_names(each.__code__, name) for each in functions if inspect.isfunction(each))


def _names(code: CodeType, name: str) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return name in code.co_names or name in code.co_consts or any(_names(each, name) for each in inner)


def is_rebound(name: str) -> bool:
    """Return whether a function of the standard library assigns to this variable of its own module."""
    holder, _, variable = name.rpartition(".")
    found = resolve(holder)
    functions = (each for each in vars(found).values() if inspect.isfunction(each)) if inspect.ismodule(found) else ()
    steps = (step for each in functions if variable in each.__code__.co_names for step in dis.get_instructions(each))
    return any(step.opname == "STORE_GLOBAL" and step.argval == variable for step in steps)
