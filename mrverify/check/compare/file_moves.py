"""Where modules, files and folders went, as far as the pairs of units bear it out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from posixpath import basename, dirname

from mrverify.check.compare.copies import is_copyable
from mrverify.check.match.files import stem
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.syntax import is_main_guard
from mrverify.vcs.diff import FileChange


class FileMoves:
    def __init__(
        self, base: Side, target: Side, hints: Mapping[str, str], pairs: Iterable[Pair], changes: Iterable[FileChange]
    ) -> None:
        self.base, self.target = base, target
        self._origins: dict[str, str] = {}
        self.namesake = cache(self._find_namesake)
        self._namesakes: dict[tuple[str, str], bool] = {}
        self.successors: defaultdict[str, Counter[str]] = defaultdict(Counter)  # lines, by the file that got them
        self.sources: defaultdict[str, set[str]] = defaultdict(set)
        for pair in pairs:
            if pair.base.parent is None or pair.conversion:
                weight = 0 if is_copyable(pair.base) else len(pair.base.lines)
                weight += 10**6 * is_main_guard(pair.base.node)  # a script lives on where it starts
                self.successors[pair.base.path][pair.target.path] += weight
        # The file that carries on a changed module's code, which has another name only if the old one is gone.
        self.heirs: dict[str, str] = {}
        for path in base.modules:
            ranked = [new for new, lines in self.successors[path].most_common() if lines]
            hint = hints.get(path)
            is_itself = hint and basename(hint) == basename(path) and self.keeps_name(path, hint)
            heir = hint if is_itself or not ranked else ranked[0]
            if heir:
                self.heirs[path] = heir
            for new in filter(None, (heir, hint if hint and self.keeps_name(path, hint) else None)):
                self.successors[path][new] += 0
            for new in self.successors[path]:
                self.sources[new].add(path)
        self.moved = {old: new for old, new in self.heirs.items() if old != new}
        for old, new_path, _ in changes:
            if old and new_path and old != new_path and not old.endswith(".py") and not new_path.endswith(".py"):
                self.moved[old] = new_path

    def _find_namesake(self, path: str) -> str | None:
        """Return the target's module that an unchanged `import` of this base module reaches."""
        layout = self.target.layout
        options = (f"{stem(path)}/__init__.py", f"{stem(path)}.py")
        found = next((option for option in options if option in layout.files), None)
        if found is None and path in self.heirs:
            found = next((new for new in self.successors[path] if self.keeps_name(path, new)), None)
        return found or (stem(path) if stem(path) in layout.folders else None)

    def keeps_name(self, old: str, new: str) -> bool:
        """Return whether two modules are imported by one name, as after a move from the root to `src/`."""
        if stem(old) == stem(new):
            return True
        if (old, new) not in self._namesakes:
            name = self.base.layout.name(old)
            self._namesakes[old, new] = self.base.layout.find(name) == old and self.target.layout.find(name) == new
        return self._namesakes[old, new]

    def origin(self, path: str) -> str:
        """Return the base module that a target module carries on, by name or else by content, if there is one."""
        if path not in self._origins:
            sources = sorted(self.sources.get(path, ()))
            named = [old for old in sources if self.keeps_name(old, path)]
            self._origins[path] = next(iter(named or [old for old in sources if self.moved.get(old) == path]), "")
        return self._origins[path]

    def in_target(self, path: str) -> str:
        """Return the target's file for a module of the base, by its name or else as it moved, if there is one."""
        heir = self.moved.get(path, "")
        found = self.namesake(path) or ("" if self._had_its_name(heir) else heir)
        return found if found in self.target.layout.files else ""

    def _had_its_name(self, path: str) -> bool:
        """Return whether the base has a module by the name of this one, so that what joins it is not renamed to it."""
        old = self.in_base(path)
        return bool(old) and self.keeps_name(old, path)

    def in_base(self, path: str) -> str:
        """Return the base's file for a module of the target, if there is one."""
        return path if path in self.base.layout.files else self.origin(path)

    def stays_in_package(self, old: str, new: str) -> bool:
        """Return whether two modules have one name in one package or folder, which may itself have moved."""
        if not (old and new) or basename(stem(old)) != basename(stem(new)):
            return False
        was, now = dirname(stem(old)), dirname(stem(new))
        is_carried = self.folders.get(was) == now or self.in_target(f"{was}/__init__.py") == f"{now}/__init__.py"
        return is_carried or self.keeps_name(old, new)

    def went_whole(self, old: str, new: str) -> bool:
        """Return whether a file that is gone became another, new one, and gave no code to a third."""
        if self.moved.get(old) != new or new in self.base.snapshot.entries:
            return False
        is_only_heir = all(path == new for path, lines in self.successors.get(old, Counter()).items() if lines)
        return old not in self.base.modules or (self.origin(new) == old and is_only_heir)

    def same_module(self, old: str, new: str) -> bool:
        if stem(old) == stem(new) or self.moved.get(old) == new or self.folders.get(stem(old)) == stem(new):
            return True
        return [path for path, lines in self.successors.get(old, Counter()).items() if lines] == [new]

    @cached_property
    def folders(self) -> dict[str, str]:
        """Map each folder that is gone to the new one under which most of its files kept their names."""
        votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for old, new in self.moved.items():
            while (parts := old.rpartition("/"))[2] == new.rpartition("/")[2] and "/" in old and "/" in new:
                old, new = parts[0], new.rpartition("/")[0]
                votes[old][new] += 1
        if not votes:
            return {}
        sizes = Counter(folder for path in self.base.paths for folder in folders_of(path))
        remaining = {
            folder
            for path in {p.rpartition("/")[0] for p in self.target.snapshot.entries}
            for folder in folders_of(path + "/")
        }
        best = {old: counts.most_common(1)[0] for old, counts in votes.items() if old not in remaining}
        return {old: new for old, (new, count) in best.items() if 2 * count > sizes[old] and old != new}


def folders_of(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


def endings(path: str) -> list[str]:
    """Return a path, and what is left of it as each folder is taken from its start."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
