"""Changes that a helper makes unasked, and takes back if the script goes on to make them itself.

A helper mends package lists and test files. A script that was written to do that in later calls of its own would
then find its text gone. So the calls since the first mend are kept, and can be made again without it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mrverify.edit.errors import Refused, warnings_held
from mrverify.edit.workspace import Mend, Workspace

_State = tuple[bytes, int] | None  # A file's content and mode, or None if it is absent.


class HelperCall(NamedTuple):
    stage: Callable[[Collection[Mend]], Workspace]  # It stages the call's changes, less the mends that it is given.
    path: str
    names: str = ""  # the names that it asks for; empty if it works on text
    old: str = ""
    new: str = ""  # the text that it writes in place of `old`


class Journal:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._declined: set[Mend] = set()
        self._forget()

    def _forget(self) -> None:
        self._calls: list[HelperCall] = []
        self._mends: set[Mend] = set()
        self._original: dict[str, _State] = {}
        self._written: dict[str, _State] = {}

    def make(self, call: HelperCall) -> None:
        repeated = {m for m in self._mends if re.search(m.by_hand, call.new) and not re.search(m.by_hand, call.old)}
        if repeated and self._redo(repeated, call):
            return
        try:
            self._commit(call, call.stage(self._declined))
        except Refused:
            in_the_way = {m for m in self._mends if m.name in call.names and m.path == call.path}
            if not self._redo(in_the_way if call.names else self._mends, call):
                raise

    def _commit(self, call: HelperCall, workspace: Workspace) -> None:
        if not (self._calls or workspace.mends):
            workspace.commit()
            return
        before = self._states(workspace.changed)
        workspace.commit()
        if any(before[path] != self._written.get(path, before[path]) for path in before):
            self._forget()  # The script has changed one of the files by other means.
        self._calls.append(call)
        self._mends |= workspace.mends
        self._original = before | self._original
        self._written |= self._states(before)

    def _redo(self, declined: set[Mend], call: HelperCall) -> bool:
        """Make all the calls again without these mends. If one is refused, leave everything as it was."""
        if not declined or self._states(self._written) != self._written:
            return False
        saved = dict(vars(self))
        calls, written = [*self._calls, call], self._written
        self._restore(original := self._original)
        self._forget()
        self._declined = self._declined | declined
        touched: dict[str, _State] = {}
        try:
            with warnings_held():
                for each in calls:
                    workspace = each.stage(self._declined)
                    touched = self._states(workspace.changed) | touched
                    self._commit(each, workspace)
        except Refused:
            self._restore(touched | original | written)
            vars(self).update(saved)
            return False
        return True

    def _states(self, paths: Collection[str]) -> dict[str, _State]:
        files = {path: self._root / path for path in paths}
        return {path: (f.read_bytes(), f.stat().st_mode) if f.is_file() else None for path, f in files.items()}

    def _restore(self, states: Mapping[str, _State]) -> None:
        for path, state in sorted(states.items(), key=lambda each: each[1] is not None):
            file = self._root / path
            if state:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(state[0])
                file.chmod(state[1])
            else:
                file.unlink(missing_ok=True)
                with suppress(OSError):  # The first folder that still holds something ends it.
                    for folder in Path(path).parents[:-1]:
                        (self._root / folder).rmdir()
