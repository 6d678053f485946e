"""Which versions of Python a project supports, and whether a file needs a newer one than is running."""

from __future__ import annotations

import configparser
import re
import sys
from collections.abc import Callable
from contextlib import suppress

from mrverify.settings import read_toml
from mrverify.text import decode

OLDEST, NEWEST = 10, 15  # The minor versions of Python 3 on which mrverify runs.
PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_NEAR_DEFERRING = re.compile(r"3\.(1[3-9]|[2-9]\d)")
_SETUP_ARGUMENT = re.compile(r"""\bpython_requires\s*=\s*(["'])(.*?)\1\s*[,)]""")

ReadFile = Callable[[str], bytes | None]


def supported_minors(read: ReadFile) -> list[int]:
    """Return the minor versions of Python 3 that a project declares, oldest first, or none if it does not say.

    `read` returns a file of the project's folder by its name.
    """
    if not (declared := _declared(read)):
        return []
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        allowed = SpecifierSet(declared)
    except InvalidSpecifier:
        return []
    patches = {0, 99, *map(int, re.findall(r"3\.\d+\.(\d+)", declared))}
    return [minor for minor in range(NEWEST + 6) if any(f"3.{minor}.{patch}" in allowed for patch in patches)]


def defers_annotations(read: ReadFile) -> bool:
    """Return whether a project needs Python 3.14, from which an annotation is evaluated only when it is asked for."""
    is_spelled = any(_NEAR_DEFERRING.search(decode(read(name) or b"")) for name in PROJECT_FILES)  # This is quick.
    return is_spelled and bool(_NEAR_DEFERRING.search(_declared(read))) and min(supported_minors(read), default=0) >= 14


def _declared(read: ReadFile) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        document = read_toml(read("pyproject.toml") or b"")
        if declared := document.get("project", {}).get("requires-python"):
            return str(declared)
        poetry = document["tool"]["poetry"]["dependencies"]["python"]
        return re.sub(r"^~(3\.\d+)$", r"==\1.*", poetry.replace("^", ">="))
    with suppress(configparser.Error):
        parser = configparser.ConfigParser()
        parser.read_string(decode(read("setup.cfg") or b""))
        return parser.get("options", "python_requires")
    found = _SETUP_ARGUMENT.search(decode(read("setup.py") or b""))
    return found[2] if found else ""


def has_newer_syntax(data: bytes) -> bool:
    """Return whether this interpreter rejects source that a later Python accepts. LibCST knows the later grammars."""
    if sys.version_info[1] >= NEWEST:
        return False
    import ast
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(data)
    except SyntaxError as error:
        return "too many" not in error.msg and _libcst_parses(data)  # LibCST has no limit on nesting, and would crash.
    except (ValueError, RecursionError, MemoryError):
        pass
    return False


def _libcst_parses(data: bytes) -> bool:
    import libcst

    try:
        libcst.parse_module(data)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, SyntaxError, ValueError):
        return False
    return True


def newer_python_hint() -> str:
    """Return the command that runs mrverify on the newest Python, which reads the syntax of every earlier Python 3."""
    return f"run `uvx --python 3.{max(NEWEST, sys.version_info[1] + 1)} --from <mrverify's git URL or path> mrverify`"
