"""Settings, from `.mrverify.toml` or from `[tool.mrverify]` in `pyproject.toml`."""

from __future__ import annotations

import difflib
import logging
import os
import posixpath
import re
import sys
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from mrverify.errors import MrverifyError
from mrverify.text import decode
from mrverify.vcs import Snapshot

_MENTION = re.compile(rb"mr[-_]?ver", re.I)


@dataclass(frozen=True)
class Settings:
    formatter: str = "auto"
    timeout: float = 300.0
    source_roots: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    vendored: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    script_hosts: tuple[str, ...] = ("gist.github.com", "gist.githubusercontent.com")
    script_env: tuple[str, ...] = ()
    suspects: str = "warn"
    inert: tuple[str, ...] = ()
    transparent: tuple[str, ...] = ()
    acts_at_import: tuple[str, ...] = ()


def load_settings(base: Snapshot) -> Settings:
    """Always from the base, so that a change cannot relax the rules that judge it."""
    for path in (".mrverify.toml", "pyproject.toml"):
        data = read_root_file(base, path)
        if data is not None and (path == ".mrverify.toml" or _MENTION.search(data.replace(b"\0", b""))):  # UTF-16 too
            try:
                settings = _settings(own_table(read_toml(data), path), path)
            except ValueError as error:
                raise MrverifyError(
                    f"{path} in the base is not valid TOML ({error}); mend it in a commit of its own"
                ) from None
            for root in settings.source_roots:
                if not _is_folder(base, root):
                    _warn_once(
                        f"warning: {path}: source-roots lists {root!r}, which is no folder; correct or remove it"
                    )
            return settings
    return Settings()


def _is_folder(tree: Snapshot, root: str) -> bool:
    folder = posixpath.normpath(root.replace("\\", "/")).strip("/")
    return folder in ("", ".") or any(path.startswith(f"{folder}/") for path in tree.entries)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("mrverify").warning(message)


def read_root_file(tree: Snapshot, name: str) -> bytes | None:
    """A file at the top of a tree. A link is followed, but only within the tree."""
    if name in tree.entries and tree.entries[name].mode == "120000":
        name = posixpath.normpath(os.fsdecode(tree.read(name)))
    return tree.read(name) if name in tree.entries and tree.entries[name].is_file else None


def read_toml(data: bytes) -> dict[str, Any]:
    """However an editor saved it, with keys in lower case and `-` for `_`. Raises ValueError."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    text = decode(data, errors="strict")
    try:
        return _folded(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        unseen = "; the file holds a no-break space" if "\N{NO-BREAK SPACE}" in text else ""
        raise ValueError(f"{error}{unseen}") from None


def _folded(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.strip().lower().replace("_", "-"): _folded(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }


def own_table(document: dict[str, Any], path: str) -> dict[str, Any]:
    """`.mrverify.toml` may do without the header, and holds nothing else, so that a misspelt one is noticed."""
    table: Any = document
    for header in ("tool", "mrverify"):
        if path == "pyproject.toml":
            if near := difflib.get_close_matches("mrverify", table.keys() - {header}, n=1, cutoff=0.85):
                raise MrverifyError(f"{path}: the table {near[0]!r} is not read; name it [tool.mrverify]")
            table = table.get(header, {})
        elif header in table:
            if stray := [key for key in table if key != header]:
                raise MrverifyError(f"{path}: {stray[0]!r} is outside [tool.mrverify]; move it there, or remove it")
            table = table[header]
        if not isinstance(table, dict):
            raise MrverifyError(f"{path}: the settings must be a table, such as [tool.mrverify]")
    return dict(table)


def _settings(table: dict[str, Any], path: str) -> Settings:
    defaults = {field.name.replace("_", "-"): field.default for field in fields(Settings)}
    values = {}
    for key, value in table.items():
        if key not in defaults:
            nearest = difflib.get_close_matches(key, defaults, n=1, cutoff=0)[0]
            raise MrverifyError(f"{path}: unknown setting {key!r}; the nearest known one is {nearest!r}")
        values[key.replace("-", "_")] = _value(value, defaults[key], f"{path}: the setting {key!r}")
    if values.get("suspects", "warn") not in ("warn", "fail"):
        raise MrverifyError(f"{path}: the setting 'suspects' must be 'warn' or 'fail', not {values['suspects']!r}")
    return Settings(**values)


def _value(value: object, default: object, subject: str) -> Any:
    if isinstance(default, tuple):
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return tuple(item.strip() for item in items)
        wanted = "a list of strings"
    elif isinstance(default, float):
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < float("inf"):
            return float(value)
        wanted = "a number above 0"
    elif isinstance(value, str):
        return value.strip()
    else:
        wanted = "a string"
    raise MrverifyError(f"{subject} must be {wanted}, not {value!r}")
