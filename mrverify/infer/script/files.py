"""Calls that close whatever difference is left, for any kind of file."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from posixpath import dirname

from mrverify.infer.script.calls import Code, File, Printer, ScriptCall, blob, helper, on_disk, path_method
from mrverify.infer.script.exact import replacements
from mrverify.infer.script.repeats import repeated_replacements
from mrverify.infer.script.trial import TrialCheckout
from mrverify.infer.untangle.draft import text_of
from mrverify.vcs import Snapshot, changed_paths
from mrverify.vcs.diff import Hunk, file_changes

_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"


def close_the_gap(bench: TrialCheckout, emptied: Collection[str]) -> list[ScriptCall]:
    """`emptied` are files from which the script has moved all the code, including any that is added later."""
    edits = _repeated_edits(bench) + _edits_that_work(bench, emptied)
    tree, goal = bench.tree, bench.goal
    paths = changed_paths(tree, goal)
    whole = [path for path in paths if not _is_same_content(tree, goal, path)]
    digests = {File(path): _digest(bench, path) for path in whole if _needs_guard(bench, path, emptied)}
    calls = [ScriptCall("expect", (Code("root"), digests))] if digests else []
    calls += [call for path in whole for call in _removal(tree, goal, path)]
    bench.run(calls)
    for path in paths:
        making = [*(_creation(bench, path) if path in whole else ()), *_mode(tree, goal, path)]
        # Git would see the variables of this process, so what needs it runs only in the replay.
        bench.run([call for call in making if call.function != "subprocess.run"])
        calls += making
    bench.tree = bench.result()
    return edits + calls


def _edited_texts(tree: Snapshot, goal: Snapshot) -> Iterator[tuple[str, str, str, Sequence[Hunk]]]:
    for old, path, hunks in file_changes(tree, goal):
        if path and old == path and hunks and _is_text(tree, path) and _is_text(goal, path) and tree.read(path):
            yield path, text_of(tree, path), text_of(goal, path), hunks


def _repeated_edits(bench: TrialCheckout) -> list[ScriptCall]:
    calls = [
        helper("edit", File(path), old, new, count=count)
        for path, before, after, hunks in _edited_texts(bench.tree, bench.goal)
        for old, new, count in repeated_replacements(before, after, hunks)
    ]
    calls = [call for call in calls if bench.run([call])]
    bench.tree = bench.result() if calls else bench.tree
    return calls


def _edits_that_work(bench: TrialCheckout, emptied: Collection[str]) -> list[ScriptCall]:
    """Make the edits. A file for which they do not give the goal's very bytes is left as it was."""
    tree, goal, edits = bench.tree, bench.goal, {}
    for path, before, after, hunks in _edited_texts(tree, goal):
        calls = [helper("edit", File(path), *pair) for pair in replacements(before, after, hunks)]
        is_husk = path in emptied and _size(calls) > _size([helper("write", File(path), after)])
        if not is_husk:
            edits[path] = calls
    while edits:
        failed = [path for path, calls in edits.items() if not bench.run(calls)]
        made = bench.result()
        failed += [path for path in edits if not _is_same_content(made, goal, path)]
        if not failed:
            bench.tree = made
            break
        edits = {path: calls for path, calls in edits.items() if path not in failed}
        bench.go_to(tree)
    return [call for calls in edits.values() for call in calls]


def _size(calls: list[ScriptCall]) -> int:
    return sum(len(Printer({}).statement(call)) for call in calls)


def _is_text(tree: Snapshot, path: str) -> bool:
    try:
        return tree.entries[path].is_file and "\0" not in text_of(tree, path)
    except (UnicodeError, LookupError):
        return False


def _is_same_content(one: Snapshot, other: Snapshot, path: str) -> bool:
    ours, theirs = one.entries.get(path), other.entries.get(path)
    return bool(ours and theirs and ours.oid == theirs.oid and ours.is_file == theirs.is_file)


def _needs_guard(bench: TrialCheckout, path: str, emptied: Collection[str]) -> bool:
    """Whether replacing the file could lose what someone commits before the script is applied again."""
    modes = [side.entries[path].mode for side in (bench.tree, bench.goal) if path in side.entries]
    if _SUBMODULE in modes or path in emptied:
        return False
    is_our_own_empty_file = path in bench.tree.entries and path not in bench.base.entries and not bench.tree.read(path)
    return not is_our_own_empty_file


def _digest(bench: TrialCheckout, path: str) -> str | None:
    file = bench.root / path
    if not file.is_symlink() and not file.is_file():
        return None
    return hashlib.sha256(os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()).hexdigest()[:16]


def _removal(tree: Snapshot, goal: Snapshot, path: str) -> Iterator[ScriptCall]:
    old, new = tree.entries.get(path), goal.entries.get(path)
    if old and old.is_file and not (new and new.is_file):
        yield helper("write", File(path), None)
    elif old and old.mode == _LINK:
        yield path_method(path, "unlink")
    elif old and old.mode == _SUBMODULE and not (new and new.mode == _SUBMODULE):
        yield path_method(path, "rmdir")


def _creation(bench: TrialCheckout, path: str) -> Iterator[ScriptCall]:
    goal, file = bench.goal, bench.root / path
    if (entry := goal.entries.get(path)) is None:
        return
    if entry.mode == _SUBMODULE:
        yield path_method(path, "mkdir", parents=True, exist_ok=True)
        command = ["git", "update-index", "--add", "--replace", "--cacheinfo", f"{_SUBMODULE},{entry.oid},{path}"]
        yield ScriptCall("subprocess.run", (command,), {"cwd": Code("root"), "check": True})
        return
    if file.is_dir():  # folders that held only links and submodules
        yield ScriptCall("shutil.rmtree", (on_disk(path),))
    if entry.mode == _LINK:
        if not file.parent.is_dir():
            yield path_method(dirname(path), "mkdir", parents=True)
        yield path_method(path, "symlink_to", os.fsdecode(goal.read(path)))
    else:
        yield helper("write", File(path), _content(bench, path))


def _content(bench: TrialCheckout, path: str) -> object:
    """Text where `write` would store just these bytes for it: it keeps the byte order mark of the file it replaces."""
    data = bench.goal.read(path)
    before = (bench.root / path).read_bytes() if (bench.root / path).is_file() else b""
    is_plain = _is_text(bench.goal, path) and text_of(bench.goal, path).encode(errors="replace") == data
    return data.decode() if is_plain and not before.startswith(b"\xef\xbb\xbf") else blob(data)


def _mode(tree: Snapshot, goal: Snapshot, path: str) -> Iterator[ScriptCall]:
    old, new = tree.entries.get(path), goal.entries.get(path)
    if new and new.is_file and (new.mode == _EXECUTABLE) != bool(old and old.mode == _EXECUTABLE):
        yield path_method(path, "chmod", Code("0o755" if new.mode == _EXECUTABLE else "0o644"))
