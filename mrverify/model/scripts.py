"""Python that is not in a `.py` file: scripts with a shebang, Cython and the cells of notebooks."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from posixpath import basename
from typing import Any

from mrverify.text import decode

_CYTHON = (".pyx", ".pxd", ".pxi")
_SUFFIXES = (*_CYTHON, ".pyw", ".ipy", ".ipynb", ".wsgi", ".tac")
_NAMES = ("SConstruct", "SConscript", "wscript", "Snakefile")
_SHEBANG = re.compile(rb"#!.*(?:\b(?:i?python|pypy)[\d.w]*(?:\s|$)|\b(?:uv|pipx) run\b)")
_NO_NOTEBOOK = b"? "  # This does not parse, so a file that starts with it counts as not understood.
_SOURCE_KEY = re.compile(r'(?<!\\)"source"\s*:\s*(\[\s*\n)?')
# These magics run the Python that follows them.
_TIMING_MAGIC = re.compile(r"^(\s*)%%?(?:time|timeit|prun|capture|debug)\b(?:\s+-\w+(?:\s+\d+)?)*\s*")
_MAGIC = re.compile(r"(\s*)(?:([\w, ]+=\s*)?[%!](?=[\w./%!$])|\?|[\w.]+\?+$)")


def is_script(path: str, data: bytes) -> bool:
    """Return whether a file whose name does not end in `.py` holds Python all the same."""
    return path.endswith(_SUFFIXES) or basename(path) in _NAMES or bool(_SHEBANG.match(data, 0, 200))


def python_in(path: str, data: bytes) -> bytes:
    """Return the source of a file. That of a notebook is its cells, with each line where Jupyter writes it."""
    if path.endswith(".ipy"):
        return "\n".join(map(_without_magic, decode(data).split("\n"))).encode()
    if not path.endswith(".ipynb"):
        return re.sub(rb"\bcimport\b", b"import", data) if path.endswith(_CYTHON) else data
    try:
        return "\n".join(_notebook_lines(decode(data))).encode(errors="replace")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _NO_NOTEBOOK + data


def why_unread(path: str, source: bytes) -> str:
    """Return why what `python_in` gave does not parse, if that is not for Python's parser to say."""
    if source.startswith(_NO_NOTEBOOK):
        return "is not a notebook of format 4"
    return "is Cython" if path.endswith(_CYTHON) else ""


def _notebook_lines(text: str) -> list[str]:
    lines: list[str] = []
    keys, at, above = _SOURCE_KEY.finditer(text), 0, 0
    for cell in json.loads(text)["cells"]:
        if key := next(keys, None):
            at, above = key.end(), above + text.count("\n", at, key.end())
        lines += [""] * (above - len(lines))
        lines += _cell_lines(cell)
    return lines


def _cell_lines(cell: Any) -> Iterator[str]:
    """Yield the lines of a cell as Python. Prose becomes docstrings, and other languages become strings."""
    lines = "".join(cell["source"]).splitlines()
    first = next(filter(None, lines), "")
    if cell["cell_type"] != "code":
        return map(repr, lines)
    if first.startswith("%%") and not _TIMING_MAGIC.match(first):
        return (f"_ = {line!r}" for line in lines)
    return map(_without_magic, lines)


def _without_magic(line: str) -> str:
    line = _TIMING_MAGIC.sub(r"\1", line)
    return f"{magic[1]}{magic[2] or '_ = '}{line.strip()!r}" if (magic := _MAGIC.match(line)) else line
