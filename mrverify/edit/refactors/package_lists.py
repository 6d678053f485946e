"""Keep the lists of what a distribution ships in step with code that moves."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join

from mrverify.edit.errors import Refused, warn
from mrverify.edit.syntax.offsets import Edit, Span, line_at, line_end, line_start, margin, newline_of, splice
from mrverify.edit.workspace import Mend, Workspace

UNSHIPPED = "is in `leave`, and does not ship"
_BRACKETS = r"""\s*=\s*(?P<list>\[(?:[^\]\["'#]|"[^"\n]*"|'[^'\n]*'|#.*\n)*\])"""
_LINES = r"""[ \t]*[=:][ \t]*(?P<list>(?!find\w*:)\S.*|(?:\r?\n[ \t]+\S.*)+)"""


def _in_table(table: str, key: str) -> str:
    return rf"(?m)^\[{table}\].*\n(?:(?!\[).*\n)*?[ \t]*(?P<key>{key})"


# By file: what a list's entries stand for, and the pattern that finds it.
_LISTS = {
    "pyproject.toml": [
        ("packages", _in_table(r"tool\.setuptools", "packages") + _BRACKETS),
        ("modules", _in_table(r"tool\.setuptools", "py-modules") + _BRACKETS),
        ("patterns", _in_table(r"tool\.setuptools(?:\.packages(?:\.find)?)?", r"(?:.*find\W.*)?include") + _BRACKETS),
        ("paths", _in_table(r"tool\.hatch\.build(?:\.targets\.wheel)?", "packages|only-include") + _BRACKETS),
        ("poetry", _in_table(r"tool\.poetry", "packages") + _BRACKETS),
        ("single", _in_table(r"tool\.(?:flit\.module|uv\.build-backend)", "(?:module-)?name") + r" *= *(?P<list>\S+)"),
    ],
    "setup.py": [
        ("packages", r"\b(?P<key>packages)" + _BRACKETS),
        ("modules", r"\b(?P<key>py_modules)" + _BRACKETS),
        ("patterns", r"\bfind_(?:namespace_)?packages\([^()]*?(?P<key>include)" + _BRACKETS),
    ],
    "setup.cfg": [
        ("packages", _in_table("options", "packages") + _LINES),
        ("modules", _in_table("options", "py_modules") + _LINES),
        ("patterns", _in_table(r"options\.packages\.find", "include") + _LINES),
    ],
}


@dataclass
class _PackageList:
    kind: str
    key: Span
    span: Span
    entries: list[tuple[str, Span]]  # Each value has the offsets of its text, without quotes.

    @property
    def values(self) -> list[str]:
        return [value for value, _ in self.entries]


def _lists(path: str, text: str) -> Iterator[_PackageList]:
    patterns = list(_LISTS[basename(path)])
    for key, variable in (
        re.findall(r"\b(packages|py_modules)=(?!\1\b)(\w+)\s*[,)]", text) if path.endswith(".py") else ()
    ):
        patterns.append((key.removeprefix("py_"), rf"(?m)^(?P<key>{variable})" + _BRACKETS))
    for kind, pattern in patterns:
        for match in re.finditer(pattern, text):
            entry = r"""#.*|["']([^"'\n]*)["']""" if not path.endswith(".cfg") else r"#.*|([\w.*]+)"
            entry = r"""include\s*=\s*["']([^"'\n]*)["']""" if kind == "poetry" else entry
            found = re.compile(entry).finditer(text, *match.span("list"))
            yield _PackageList(kind, match.span("key"), match.span("list"), [(m[1], m.span(1)) for m in found if m[1]])


def _entry(workspace: Workspace, config: str, kind: str, path: str) -> str:
    """Return the entry that ships a file in a list of this kind, or nothing if such a list cannot."""
    name = workspace.layout.name(path)
    package = name if basename(path) == "__init__.py" else name.rpartition(".")[0]
    top = name.partition(".")[0] + ("" if package or kind == "single" else ".py")
    if kind == "paths":
        root = path[: path.rindex(name.replace(".", "/"))]
        return join(root, top).removeprefix(f"{dirname(config)}/")
    return {"packages": package, "patterns": package, "modules": name}.get(kind, top)


def _covers(workspace: Workspace, config: str, listed: _PackageList, path: str) -> list[str]:
    """Return the entries of a list that ship a file."""
    if listed.kind == "paths":
        return [value for value in listed.values if f"{path}/".startswith(join(dirname(config), value, ""))]
    entry = _entry(workspace, config, listed.kind, path)
    return [value for value in listed.values if entry and fnmatchcase(entry, value)]


def follow_package_lists(workspace: Workspace, moves: Collection[tuple[str, str]]) -> None:
    """`moves` are the files that code has left, each with a file that it has come to."""
    before = workspace.on_disk()
    moves = [(old, new) for old, new in moves if old.endswith(".py") and new.endswith(".py")]
    for config in (path for path in workspace.paths if basename(path) in _LISTS):
        inside = [pair for pair in moves if all(each.startswith(join(dirname(config), "")) for each in pair)]
        olds = list(_lists(config, before.read(config))) if before.exists(config) else []
        if workspace.is_left(config):
            _warn_of_unshipped(workspace, config, olds, inside)
            continue
        for old, new in inside if olds else ():
            for was in olds:
                if entries := _covers(before, config, was, old):
                    _ship(workspace, config, was.kind, entries[0], new)
        for was in olds:
            for value in {value for old, _ in inside for value in _covers(before, config, was, old)}:
                _drop_if_empty(workspace, config, was.kind, value)


def _warn_of_unshipped(
    workspace: Workspace, config: str, olds: list[_PackageList], moves: list[tuple[str, str]]
) -> None:
    for old, new in moves:
        if any(_covers(workspace.on_disk(), config, each, old) for each in olds):
            if not any(_covers(workspace, config, each, new) for each in olds):
                warn(f"{config} {UNSHIPPED} {new}; change it with `edit`")
                return


def _is_empty(workspace: Workspace, config: str, kind: str, value: str) -> bool:
    alone = _PackageList(kind, (0, 0), (0, 0), [(value, (0, 0))])
    files = (path for path in workspace.layout.files if path.startswith(join(dirname(config), "")))
    if kind == "modules":
        files = (path for path in files if basename(path) != "__init__.py")
    return not any(_covers(workspace, config, alone, path) for path in files)


def _ship(workspace: Workspace, config: str, kind: str, model: str, path: str) -> None:
    """See that a list ships the file. `model` is the entry that shipped its code before."""
    text = workspace.read(config)
    lists = list(_lists(config, text))
    is_package = bool(_entry(workspace, config, "packages", path))
    if any(_covers(workspace, config, each, path) for each in lists if not (each.kind == "modules" and is_package)):
        return
    wanted = kind
    if kind in ("packages", "patterns", "modules"):
        has_patterns = any(each.kind == "patterns" for each in lists)
        wanted = "modules" if not is_package else "patterns" if has_patterns else "packages"
    value = _entry(workspace, config, wanted, path)
    if wanted == "patterns" and "*" in model:
        value = value.partition(".")[0] + model[len(model.rstrip(".*")) :]
    if not workspace.may_mend(Mend(config, "", rf"""(?m)(?:["']|^\s*){re.escape(value)}(?:["']|\s*$)""")):
        return
    home = next((each for each in lists if each.kind == wanted), None)
    spent = [span for each in lists if each is home for entry, span in each.entries if entry == model]
    if spent and _is_empty(workspace, config, wanted, model):
        edit = Edit(*spent[0], value)
    elif home and home.entries and wanted != "single":
        edit = _added(text, home, value)
    elif wanted != kind and not (wanted == "packages" and re.search(r"\bpackages\b\W*(?:=|find)", text)):
        edit = _new_list(config, text, next(each for each in lists if each.kind == kind), wanted, value)
    elif wanted != kind and re.search(r"find_(?:namespace_)?packages|\bfind\w*[:\] ]", text):
        return
    else:
        raise Refused(f"{config} would not ship {path}; list {config} in `leave`, and change it with `edit`")
    workspace.stage(config, splice(text, [edit]))


def _item(text: str, listed: _PackageList, span: Span) -> Span:
    """Return an entry with its quotes, or with the inline table that holds it."""
    if listed.kind == "poetry":
        return text.rindex("{", 0, span[0]), text.index("}", span[1]) + 1
    quoted = text[span[0] - 1] in "\"'"
    return span[0] - quoted, span[1] + quoted


def _has_own_line(text: str, item: Span) -> bool:
    return line_at(text, item[0]).partition("#")[0].strip().rstrip(",") == text[slice(*item)]


def _added(text: str, listed: _PackageList, value: str) -> Edit:
    """Add an entry in the list's own layout. A list in alphabetical order stays so."""
    earlier = [span for entry, span in listed.entries if entry < value or listed.values != sorted(listed.values)]
    span = earlier[-1] if earlier else listed.entries[0][1]
    start, end = item = _item(text, listed, span)
    new, comma = text[start : span[0]] + value + text[span[1] : end], "," * (text[listed.span[0]] == "[")
    if not _has_own_line(text, item):
        return Edit(end, end, f", {new}") if earlier else Edit(start, start, f"{new}, ")
    indent, newline = margin(line_at(text, start)), newline_of(text)
    if earlier and text[end : end + 1] != ",":
        return Edit(end, end, f"{comma}{newline}{indent}{new}")
    at = line_end(text, end) if earlier else line_start(text, start)
    return Edit(at, at, f"{indent}{new}{comma}{newline}")


def _new_list(config: str, text: str, beside: _PackageList, kind: str, value: str) -> Edit:
    at, newline = beside.key[0], newline_of(text)
    key = kind if kind == "packages" else "py-modules" if config.endswith(".toml") else "py_modules"
    if beside.kind == "patterns":
        raise Refused(f"{config} would not ship the module {value}; add it to `{key}` with `edit` first")
    if config.endswith(".py"):
        before = text[line_start(text, at) : at]
        return Edit(at, at, f'{key}=["{value}"],' + (" " if before.strip() else newline + before))
    return Edit(at, at, f'{key} = ["{value}"]{newline}' if config.endswith(".toml") else f"{key} = {value}{newline}")


def _drop_if_empty(workspace: Workspace, config: str, kind: str, value: str) -> None:
    text = workspace.read(config)
    for listed in _lists(config, text):
        spans = [span for entry, span in listed.entries if entry == value and listed.kind == kind]
        if spans and _is_empty(workspace, config, kind, value) and workspace.may_mend(Mend(config, "", "(?!)")):
            start, end = item = _item(text, listed, spans[0])
            if _has_own_line(text, item):
                start, end = line_start(text, start), line_end(text, end)
            elif after := re.compile(r",[ \t]*").match(text, end):
                end = after.end()
            else:
                start = len(text[:start].rstrip(", ")) if len(listed.entries) > 1 else start
            workspace.stage(config, splice(text, [Edit(start, end, "")]))
            return
