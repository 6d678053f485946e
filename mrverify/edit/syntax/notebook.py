"""The code cells of a Jupyter notebook as one Python text, and changes to that text written back into the JSON."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.offsets import Edit, Span, line_at, margin, newline_of, splice, split_lines

CODE = "#code"  # A notebook's path with this suffix stands for its code cells.
_BREAK = "...  # next cell\n"
_HIDDEN = "pass  # magic: "
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


class _Cell(NamedTuple):
    span: Span  # of the JSON value
    text: str


def _cells(notebook: str) -> list[_Cell]:
    try:
        document = json.loads(notebook)
        language = document.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        wanted = [(cell["source"], cell["cell_type"]) for cell in document["cells"] if language == "python"]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []
    found, decoder = [], json.JSONDecoder()
    for key in re.finditer(r'(?<!\\)"source"\s*:\s*', notebook):
        value, end = decoder.raw_decode(notebook, key.end())
        if wanted and value == wanted[0][0] and wanted.pop(0)[1] == "code":
            found.append(_Cell((key.end(), end), "".join(value)))
    return found


def code_spans(notebook: str) -> list[Span]:
    return [cell.span for cell in _cells(notebook)]


def code_of(notebook: str) -> str:
    return _BREAK.join(_as_python(cell.text) for cell in _cells(notebook))


def _as_python(cell: str) -> str:
    """Hide magics and shell commands in comments, and end the cell with a newline."""
    lines = split_lines(cell + "\n")
    if cell.startswith("%%") and not cell.startswith(_PYTHON_CELL_MAGICS):
        return "".join(_HIDDEN + line for line in lines)
    return "".join(re.sub(r"^([ \t]*)(?=%+[A-Za-z]|![^=]|\?)", rf"\1{_HIDDEN}", line) for line in lines)


def with_code(path: str, notebook: str, code: str) -> str:
    """Return the notebook with the cells that `code` changes written anew, in the layout that each had."""
    cells, texts = _cells(notebook), code.split(_BREAK)
    if len(cells) != len(texts):
        raise Refused(f"{path}: the change does not fit the notebook's cells; list it in `leave`, and mend it by hand")
    edits = []
    for cell, text in zip(cells, texts, strict=True):
        if text != _as_python(cell.text):
            text = text.replace(_HIDDEN, "").removesuffix("\n")
            edits.append(Edit(*cell.span, _as_json(notebook, cell.span, text)))
    return splice(notebook, edits)


def _as_json(notebook: str, span: Span, text: str) -> str:
    old, escapes = notebook[slice(*span)], notebook.isascii() and "\\u" in notebook
    if not old.startswith("["):
        return json.dumps(text, ensure_ascii=escapes)
    lines, newline = [json.dumps(line, ensure_ascii=escapes) for line in split_lines(text)], newline_of(old)
    if "\n" not in old or not lines:
        return f"[{', '.join(lines)}]"
    inner, outer = margin(split_lines(old)[1]), margin(line_at(notebook, span[1] - 1))
    return f"[{newline}" + f",{newline}".join(inner + line for line in lines) + f"{newline}{outer}]"
