"""Compare two trees by their entries, then explain each difference. No explanation can make a replay pass."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from mrverify.model.syntax import parse
from mrverify.replay.result import Difference
from mrverify.replay.scratch import SUBMODULE
from mrverify.text import is_binary
from mrverify.vcs import Entry, Git, Snapshot

MOST_FILES_READ = 100
MOST_DIFF_LINES = 400  # for each file
LARGEST_FILE_READ = 4 * 2**20
_LONGEST_LINE = 500
_TYPES = {"120000": "a symlink", SUBMODULE: "a submodule"}
FORMATTING = "only the formatting differs"
IMPORTS = "only imports and formatting differ"


def explain(git: Git, made: Snapshot, target: Snapshot, paths: Sequence[str]) -> tuple[Difference, ...]:
    """`git` has none of the user's diff settings."""
    first = paths[:MOST_FILES_READ]
    readable = set(first) - _too_large(made, first) - _too_large(target, first)
    made.preload(readable)
    target.preload(readable)
    differences = []
    for path in paths:
        ours, theirs = made.entries.get(path), target.entries.get(path)
        difference = _by_entries(path, ours, theirs)
        if path in readable and difference.kind in ("content", "only-script", "only-target"):
            difference = _by_content(git, difference, made, target)
        differences.append(difference)
    return tuple(differences)


def hook_could_close(made: Snapshot, target: Snapshot, path: str) -> bool:
    """Return whether a formatter could make this difference. In Python, that is layout, prose and imports."""
    if not all(path in tree.entries and tree.entries[path].is_file for tree in (made, target)):
        return False
    if not path.endswith((".py", ".pyi")):
        return True
    ours, theirs = (_logic(tree.read(path)) for tree in (made, target))
    return ours is None or theirs is None or ours == theirs


def _logic(data: bytes) -> str | None:
    """Return a file's syntax without its imports and docstrings, or None if it does not parse."""

    def is_logic(node: ast.stmt) -> bool:
        is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return not is_prose and not isinstance(node, ast.Import | ast.ImportFrom)

    try:
        tree = parse(data)
        for node in ast.walk(tree):
            if isinstance(body := getattr(node, "body", None), list):
                body[:] = filter(is_logic, body)
        return ast.dump(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _too_large(tree: Snapshot, paths: Sequence[str]) -> set[str]:
    blobs = [path for path in paths if path in tree.entries and tree.entries[path].mode != SUBMODULE]
    oids = "".join(f"{tree.entries[path].oid}\n" for path in blobs).encode()
    sizes = tree.git.text("cat-file", "--batch-check=%(objectsize)", stdin=oids).splitlines()
    return {
        path for path, size in zip(blobs, sizes, strict=True) if not size.isdigit() or int(size) > LARGEST_FILE_READ
    }


def _by_entries(path: str, ours: Entry | None, theirs: Entry | None) -> Difference:
    if ours is None:
        return Difference(path, "only-target", "only the target has it")
    if theirs is None:
        return Difference(path, "only-script", "only the script's result has it")
    our_type, their_type = (_TYPES.get(entry.mode, "a file") for entry in (ours, theirs))
    if our_type != their_type:
        return Difference(path, "type", f"the script has {our_type}, the target {their_type}")
    if ours.mode == SUBMODULE:
        return Difference(
            path, "type", f"the script has the submodule at {ours.oid[:9]}, the target at {theirs.oid[:9]}"
        )
    modes = f"the script has {ours.mode}, the target {theirs.mode}"
    if ours.oid == theirs.oid:
        return Difference(path, "mode", f"only the mode differs: {modes}")
    return Difference(path, "content", "the content differs" + ("" if ours.mode == theirs.mode else f"; {modes}"))


def _by_content(git: Git, plain: Difference, made: Snapshot, target: Snapshot) -> Difference:
    path = plain.path
    entries = [tree.entries.get(path) for tree in (made, target)]
    if any(entry and entry.mode == SUBMODULE for entry in entries):
        return replace(plain, summary=f"{plain.summary} (a submodule)")
    ours, theirs = (tree.read(path) if path in tree.entries else b"" for tree in (made, target))
    if is_binary(ours) or is_binary(theirs):
        kind = "binary" if plain.kind == "content" else plain.kind
        return replace(plain, kind=kind, summary=f"{plain.summary} (binary)")
    if entries[0] and entries[1]:
        options = ("--text", "--no-color", "--no-ext-diff", "--no-textconv")
        patch = git.run("diff", *options, entries[0].oid, entries[1].oid)
        lines = patch[patch.find(b"\n@@") + 1 :].split(b"\n")[:-1]
        if entries[0].mode == entries[1].mode:
            plain = _with_cause(plain, ours, theirs)
    else:
        sign, body = (b"-", ours) if entries[0] else (b"+", theirs)
        lines = [sign + line for line in body.removesuffix(b"\n").split(b"\n")] if body else []
    diff = tuple(map(_shortened, lines[:MOST_DIFF_LINES]))
    return replace(plain, diff=diff, omitted=len(lines) - len(diff), line=_first_difference(ours, theirs))


def _shortened(line: bytes) -> str:
    text = line.decode(errors="backslashreplace")
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}... ({len(text)} characters)"


def _first_difference(ours: bytes, theirs: bytes) -> int:
    pairs = list(zip(ours.split(b"\n"), theirs.split(b"\n"), strict=False))
    first = next((number for number, (one, other) in enumerate(pairs, 1) if one != other), len(pairs))
    return min(first, len(theirs.splitlines()))


def _with_cause(plain: Difference, ours: bytes, theirs: bytes) -> Difference:
    if ours.replace(b"\r\n", b"\n") == theirs.replace(b"\r\n", b"\n"):
        summary = f"only the line endings differ: the script has {_endings(ours)}, the target {_endings(theirs)}"
        return replace(plain, kind="line-endings", summary=summary)
    if ours.rstrip(b"\r\n") == theirs.rstrip(b"\r\n"):
        return replace(plain, kind="whitespace", summary="only whitespace differs: newlines at the end of the file")
    is_python = plain.path.endswith((".py", ".pyi"))
    if _squeezed(ours) == _squeezed(theirs):
        if is_python and _nests_otherwise(ours, theirs):
            return replace(plain, summary="the indentation differs, and with it the block that a statement is in")
        return replace(plain, kind="whitespace", summary="only whitespace differs")
    if is_python and _comments(ours) == _comments(theirs):
        for summary, imports in ((FORMATTING, True), (IMPORTS, False)):
            if (shape := _syntax(ours, imports)) and shape == _syntax(theirs, imports):
                return replace(plain, summary=summary)
    return plain


def _nests_otherwise(ours: bytes, theirs: bytes) -> bool:
    """The spaces in strings are left aside, since a formatter indents docstrings."""
    one, other = (re.sub(r"\s|\\[nrt]", "", "".join(_syntax(data, True) or ())) for data in (ours, theirs))
    return bool(one and other) and one != other


def _endings(data: bytes) -> str:
    crlf = data.count(b"\r\n")
    return "LF" if not crlf else "CRLF" if crlf == data.count(b"\n") else "a mixture"


def _squeezed(data: bytes) -> bytes:
    return b"".join(data.split())


def _comments(data: bytes) -> list[bytes]:
    return [_squeezed(comment) for comment in re.findall(rb"#.*", data)]


def _syntax(data: bytes, with_imports: bool) -> list[str] | None:
    try:
        body = ast.iter_child_nodes(parse(data))
        return [ast.dump(node) for node in body if with_imports or not isinstance(node, ast.Import | ast.ImportFrom)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
