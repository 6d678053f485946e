"""Make the lists of packages and modules in a build file follow a move.

Edits of the text are proposed blindly, and one is kept only if the wheel then comes nearer to holding what it held.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from posixpath import dirname, join

from mrverify.check.compare.wheels import Project, Wheels
from mrverify.model.packaging import BUILD_FILES, Projects
from mrverify.model.packaging.selection import without_selection
from mrverify.vcs import Snapshot
from mrverify.vcs.merging import PatchedSnapshot

_NAME_KEY = re.compile(r"\bname\W*$")


def mend_package_lists(wheels: Wheels, files: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """Lay mended build files over `files`, the other mends of the target. Yield each path with what was done."""
    for project in wheels.projects:
        if not project.old.unknown and not project.new.unknown:
            yield from _Selection(wheels, project, files).mend()


class _Selection:
    def __init__(self, wheels: Wheels, project: Project, files: dict[str, bytes]) -> None:
        self.wheels, self.project, self.files = wheels, project, files
        self.tree: Snapshot = wheels.target.snapshot
        flows = list(wheels.flows(project))
        self.wanted = {flow.new_path for flow in flows if flow.old_place}
        self.moves = sorted({flow[:2] for flow in flows if flow.old_place and flow.old_path != flow.new_path})

    def mend(self) -> Iterator[tuple[str, str]]:
        if not self.moves or not (faults := self._faults(self.files)):
            return
        paths = [path for name in BUILD_FILES if (path := join(self.project.new_folder, name)) in self.tree.entries]
        for path, (old, new) in ((path, names) for names in self._names() for path in paths):
            while faults and (found := self._improve(path, old, new, faults)):
                self.files[path], faults, what = found
                yield path, what

    def _improve(self, path: str, old: str, new: str, faults: set[str]) -> tuple[bytes, set[str], str] | None:
        data = self.files.get(path) or self.tree.read(path)
        for match in re.finditer(rf"(?<![\w./-]){re.escape(old)}(?![\w-])", text := os.fsdecode(data)):
            options = []
            for edited, what in _edits(text, match, new, is_quoted=not path.endswith(".cfg")):
                made = os.fsencode(edited)
                # Some backends look for a package with the project's own name, which is not ours to change.
                is_named = _NAME_KEY.search(text[: match.start()].rpartition("\n")[2])
                if not is_named or without_selection(path, made) == without_selection(path, data):
                    if (left := self._faults(self.files | {path: made})) < faults:
                        options.append((made, left, what))
            if options:
                return min(options, key=lambda option: len(option[1]))
        return None

    def _names(self) -> list[tuple[str, str]]:
        """Return how a list may spell each old place and its new one: as modules, as packages, and as paths."""
        found = []
        layouts = self.wheels.base.layout, self.wheels.target.layout
        folders = self.project.old_folder, self.project.new_folder
        for move in (move for move in self.moves if move[0].endswith(".py")):
            names = [layout.name(path).split(".") for layout, path in zip(layouts, move, strict=True)]
            packages = [
                name if path.endswith("__init__.py") else name[:-1] or name
                for name, path in zip(names, move, strict=True)
            ]
            paths = [path.removeprefix(join(folder, "")) for path, folder in zip(move, folders, strict=True)]
            found += [
                (packages[0][0], packages[1][0]),
                (".".join(packages[0]), ".".join(packages[1])),
                (".".join(names[0]), ".".join(names[1])),
                (dirname(paths[0]), dirname(paths[1])),
                (paths[0], paths[1]),
            ]
        return [(old, new) for old, new in dict.fromkeys(found) if old and new and old != new]

    def _faults(self, files: dict[str, bytes]) -> set[str]:
        """Return what the wheel lacks, what it has gained, and what the build asks for in vain."""
        project, projects = self.project, Projects(PatchedSnapshot(self.tree, files))
        now = projects.at(project.new_folder)
        if now is None or now.unknown:
            return {"cannot be read"}
        faults = {f"asks for {entry}" for entry in now.absent.keys() - project.old.absent.keys()}
        faults |= {"does not build"} if now.failure else set()
        for path in self.tree.entries:
            is_shipped = bool(projects.place(project.new_folder, path))
            is_old = path in self.wheels.base.snapshot.entries
            was_shipped = bool(self.wheels.before.place(project.old_folder, path)) if is_old else path in self.wanted
            if was_shipped != is_shipped and (is_old or was_shipped):
                faults.add(f"{'has' if is_shipped else 'lacks'} {path}")
        return faults


def _edits(text: str, match: re.Match[str], new: str, is_quoted: bool) -> Iterator[tuple[str, str]]:
    """Yield the text with an entry of a list removed, replaced, or followed by a new one."""
    old, (start, stop) = match[0], match.span()
    quote = text[start - 1 : start] if is_quoted else ""
    is_whole = quote in "'\"" and text.startswith(quote, stop) and text[stop : stop + 1] != "."
    before, after = text[: start - len(quote)], text[stop + len(quote) :]
    margin = re.search(r"\r?\n[ \t]+\Z", before)
    if is_whole and margin:
        yield before[: margin.start()] + after.removeprefix(","), f"{old} was taken off the list"
    elif is_whole:
        shorter = before.removesuffix(", ") + after if before.endswith(", ") else before + after.lstrip(", ")
        yield shorter, f"{old} was taken off the list"
    yield text[:start] + new + text[stop:], f"{old} is now {new}"
    if is_whole:
        separator = "," * is_quoted + margin[0] if margin else ", "
        yield f"{before}{quote}{old}{quote}{separator}{quote}{new}{quote}{after}", f"{new} was added to the list"
