"""The helpers, as a script sees them."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import EllipsisType
from typing import TypeVar

from mrverify.edit.analysis.hidden_modules import refuse_hidden_modules
from mrverify.edit.analysis.overrides import Doubts, Unsure
from mrverify.edit.analysis.unknown_roots import refuse_unknown_roots
from mrverify.edit.errors import Refused
from mrverify.edit.mends import HelperCall, Journal
from mrverify.edit.refactors.change_signature import change_signature
from mrverify.edit.refactors.extract_function import extract_function
from mrverify.edit.refactors.inline import inline
from mrverify.edit.refactors.method_to_function import methods_to_functions
from mrverify.edit.refactors.move import move, split
from mrverify.edit.refactors.move_method import move_method
from mrverify.edit.refactors.pull_up import pull_up
from mrverify.edit.refactors.pytest_modules import move_any_module
from mrverify.edit.refactors.rename import rename
from mrverify.edit.refactors.reorder import comment_above, reorder
from mrverify.edit.refactors.text import copy_block, delete_block, insert_block, replace_text
from mrverify.edit.refactors.transfer import MoveOptions, Reexport
from mrverify.edit.staging import stage
from mrverify.edit.syntax.blocks import Block
from mrverify.edit.syntax.depth import room_to_recurse
from mrverify.edit.syntax.members import select
from mrverify.edit.syntax.offsets import Span
from mrverify.edit.workspace import Workspace

File = str | os.PathLike[str]
Names = str | EllipsisType | Sequence[str | EllipsisType]
Files = str | Iterable[str]
_T = TypeVar("_T")


class Project:
    """The files under one root. Each call reads them afresh, and writes either all of its changes or none.

    Paths are relative to the root. A name is `"f"`, `"Class.method"` or a pattern such as `"test_echo*"`; a statement
    that binds no name is given by the start of its text, such as `"if __name__"`. `leave` lists files, folders or
    glob patterns whose references are not to be updated.
    """

    def __init__(self, root: File) -> None:
        self.root = Path(root).absolute()
        if not self.root.is_dir():
            raise Refused(f"{root} is not a folder; give Project the `root` that `transform` receives")
        self._journal = Journal(self.root)

    def rename(self, path: File, names: Mapping[str, str], *, leave: Files = (), unsure: Unsure = "refuse") -> None:
        """Rename what a file defines, everywhere: `{"old": "new", "Class.attr": "new", "f.parameter": "new"}`."""
        names = dict(_mapping(names))
        self._refactor(lambda w: rename(w, w.existing(path), names, Doubts(unsure)), path, names, leave)

    def move(
        self,
        path: File,
        names: Names,
        to: File,
        *,
        before: str | None = None,
        after: str | None = None,
        reexport: Reexport = False,
        helpers: bool = False,
        leave: Files = (),
    ) -> None:
        """Move definitions, in the order given, to a new or existing module. `...` stands for all the others."""
        _require_one_place(before, after)
        listed, options = _listed(names), MoveOptions(reexport, before, after, helpers)
        self._refactor(lambda w: move(w, w.existing(path), {w.checked(to): listed}, options), path, listed, leave)

    def split(
        self,
        path: File,
        plan: Mapping[str, Names],
        *,
        reexport: Reexport = False,
        helpers: bool = False,
        leave: Files = (),
    ) -> None:
        """Turn a module into a package: `{"submodule": names}`. What is not planned stays in `__init__.py`."""
        parts, options = {k: _listed(v) for k, v in _mapping(plan).items()}, MoveOptions(reexport, helpers=helpers)
        self._refactor(lambda w: split(w, w.existing(path), parts, options), path, parts, leave)

    def move_module(self, path: File, to: File, *, leave: Files = ()) -> None:
        """Move or rename a module, or a package given by its folder."""
        self._refactor(lambda w: move_any_module(w, w.checked(path), w.checked(to)), path, "", leave)

    def method_to_function(
        self, path: File, names: Mapping[str, str], *, leave: Files = (), unsure: Unsure = "refuse"
    ) -> None:
        """`{"Class.method": "function"}`. The function goes below the class, and keeps `self` as a parameter."""
        names = dict(_mapping(names))
        self._refactor(lambda w: methods_to_functions(w, w.existing(path), names, Doubts(unsure)), path, names, leave)

    def extract_function(
        self, path: File, within: str, name: str, *, first: str, last: str, to: File | None = None
    ) -> None:
        """Make a function of the statements of `within` from the one that starts with `first` to that with `last`."""
        self._refactor(
            lambda w: extract_function(w, w.existing(path), within, name, (first, last), _optional(w, to)),
            path,
            within,
            (),
        )

    def inline(self, path: File, name: str, *, leave: Files = (), unsure: Unsure = "refuse") -> None:
        """Put a function's body, or a constant's value, wherever it is used, and remove it."""
        self._refactor(lambda w: inline(w, w.existing(path), name, Doubts(unsure)), path, name, leave)

    def pull_up(self, path: File, names: str | Sequence[str], into: str, *, to: File | None = None) -> None:
        """Move members such as `"Class.save_*"` to the base class `into`, or to a new mixin of that name."""
        listed = _words(names)
        self._refactor(lambda w: pull_up(w, w.existing(path), listed, into, _optional(w, to)), path, listed, ())

    def move_method(
        self,
        path: File,
        name: str,
        into: str,
        *,
        to: File | None = None,
        via: str | None = None,
        leave: Files = (),
        unsure: Unsure = "refuse",
    ) -> None:
        """Move a method to the class `into`. `via` is the parameter, or the `"self.field"`, that becomes its `self`."""
        self._refactor(
            lambda w: move_method(w, w.existing(path), name, (into, _optional(w, to)), via, Doubts(unsure)),
            path,
            name,
            leave,
        )

    def change_signature(
        self, path: File, name: str, parameters: Sequence[str], *, leave: Files = (), unsure: Unsure = "refuse"
    ) -> None:
        """Give a function these parameters, as in `["self", "width", "*", "fill"]`. Callers and overrides follow."""
        listed = [each.strip() for each in _words(parameters)]
        self._refactor(lambda w: change_signature(w, w.existing(path), name, listed, Doubts(unsure)), path, name, leave)

    def reorder(self, path: File, names: Sequence[str], *, within: str = "") -> None:
        """Put members of a module, or of the class `within`, in this order. Unlisted ones keep their places."""
        listed = _words(names)
        self._make(lambda w: reorder(w, w.existing(path), listed, within), path, names=listed)

    def comment(self, path: File, text: str, *, above: str, detached: bool = False) -> None:
        """Add a comment above a member. A detached one has blank lines below it, as a section heading does."""

        def step(workspace: Workspace) -> None:
            source = workspace.source(workspace.existing(path))
            workspace.apply(source, [comment_above(source, select(source, above)[0], text, detached=detached)])

        self._make(step, path, names=above)

    def edit(self, path: File, old: str, new: str, *, count: int = 1) -> None:
        """Replace exact text in any file. It must occur exactly `count` times."""
        self._make(lambda w: replace_text(w, w.existing(path), old, new, count), path, old=old, new=new)

    def extract(self, path: File, names: str | Sequence[str] = (), *, lines: Span | None = None) -> Block:
        """Copy members, with their decorators and comments, or `lines=(first, last)`. The file is not changed."""
        found: list[Block] = []
        self._make(lambda w: found.append(copy_block(w, w.existing(path), names, lines)), path, names=names)
        return found[-1]

    def insert(self, path: File, code: str, *, before: str | int | None = None, after: str | int | None = None) -> None:
        """Add code beside a member, indented and spaced to fit; at a line number, as it is; or else at the end."""
        _require_one_place(before, after)
        self._make(lambda w: insert_block(w, w.existing(path), code, before, after), path, new=code)

    def delete(self, path: File, names: str | Sequence[str] = (), *, lines: Span | None = None) -> None:
        """Delete members, or `lines=(first, last)`. Nothing that refers to them is changed."""
        self._make(lambda w: delete_block(w, w.existing(path), names, lines), path, names=names)

    def write(self, path: File, content: str | bytes | None) -> None:
        """Create or replace a file, with its folders. None removes it."""
        text = content if isinstance(content, str) else ""
        self._make(lambda w: w.stage(w.existing(path) if content is None else w.checked(path), content), path, new=text)

    def _refactor(self, step: Callable[[Workspace], None], path: File, names: object, leave: Files) -> None:
        """Make a change that may add modules or imports."""

        def checked(workspace: Workspace) -> None:
            step(workspace)
            refuse_hidden_modules(workspace)
            refuse_unknown_roots(workspace)

        self._make(checked, path, names=names, leave=leave)

    def _make(
        self,
        step: Callable[[Workspace], None],
        path: File,
        *,
        names: object = "",
        old: str = "",
        new: str = "",
        leave: Files = (),
    ) -> None:
        rules = [str(rule).removeprefix("./").rstrip("/") for rule in _words(leave)]
        place = Path(path).as_posix().removeprefix(f"{self.root.as_posix()}/")
        call = HelperCall(lambda declined: stage(self.root, step, rules, declined), place, str(names or ""), old, new)
        with _without_collection(), room_to_recurse():
            self._journal.make(call)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Trees are large and hold no garbage. Collecting among them takes a third of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _listed(names: Names) -> list[str | EllipsisType]:
    return [names] if isinstance(names, str | EllipsisType) else list(names)


def _words(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _optional(workspace: Workspace, path: File | None) -> str | None:
    return None if path is None else workspace.checked(path)


def _mapping(names: Mapping[str, _T]) -> Mapping[str, _T]:
    if not isinstance(names, Mapping):
        raise Refused(f"expected a dict, such as {{'old': 'new'}}, and got {names!r}")
    return names


def _require_one_place(before: object, after: object) -> None:
    if before is not None and after is not None:
        raise Refused("give either `before` or `after`, not both")
