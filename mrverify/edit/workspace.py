"""The files under a root, with one helper's changes held back until all of them are known to be good."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from posixpath import basename
from typing import NamedTuple

from mrverify.edit.errors import Refused, missing, warn
from mrverify.edit.style import Style
from mrverify.edit.syntax import notebook
from mrverify.edit.syntax.encoding import decoded, encoded, encoding_of
from mrverify.edit.syntax.offsets import Edit, any_word, splice
from mrverify.edit.syntax.source import NotPython, SourceFile, read_skimmed, read_source
from mrverify.model.layout import Layout, makes_namespace
from mrverify.text import is_binary

_NOT_SOURCE = {".git", ".hg", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", "__pycache__"}
_SHEBANG = re.compile(r"#!.*(?:python|\buv run\b)")
_LARGEST_PROSE = 1 << 20  # bytes; a larger file that is not Python is data, and no name is looked for in it


class Mend(NamedTuple):
    """A change that a helper makes unasked."""

    path: str
    name: str  # A later call that misses this name in `path` was written for a helper that does not mend.
    by_hand: str  # So was one that writes text which matches this pattern.


class Workspace:
    def __init__(self, root: Path, leave: Collection[str] = (), declined: Collection[Mend] = ()) -> None:
        self.guarded: Collection[tuple[str, str]] = ()  # (importer, module) pairs that annotations must not need
        self.root, self._leave, self._declined = root, leave, declined
        self.mends: set[Mend] = set()
        self._unchanged: Workspace | None = None
        self._staged: dict[str, str | bytes | None] = {}
        self._origins: dict[str, str] = {}  # for a file that moves, its path on disk
        self._bytes: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}
        self._sources: dict[tuple[str, str, str], SourceFile] = {}
        self._only = ""

    def anew(self, guarded: Collection[tuple[str, str]]) -> Workspace:
        """Return a workspace for another attempt, which parses nothing again."""
        fresh = Workspace(self.root, self._leave, self._declined)
        fresh.guarded, fresh._sources = guarded, self._sources
        return fresh

    def may_mend(self, mend: Mend) -> bool:
        """Note that a helper wants to make this change, and return whether it may."""
        if mend not in self._declined:
            self.mends.add(mend)
        return mend in self.mends

    @property
    def has_declined(self) -> bool:
        return bool(self._declined)

    @property
    def changed(self) -> list[str]:
        return list(self._staged)

    def origin(self, path: str) -> str:
        """Return where a file is on disk, which differs if it is about to move."""
        return self._origins.get(path, path)

    def on_disk(self) -> Workspace:
        """Return the files as they are without the staged changes."""
        if self._unchanged is None:
            self._unchanged = Workspace(self.root)
            self._unchanged._on_disk, self._unchanged._bytes = self._on_disk, self._bytes
            self._unchanged.style, self._unchanged._sources = self.style, self._sources
        return self._unchanged

    def checked(self, path: str | os.PathLike[str]) -> str:
        """The root-relative form of a path that stays inside the root and passes through no symlink."""
        given = Path(path)
        parts = (given.relative_to(self.root) if given.is_relative_to(self.root) else given).parts
        if not parts or Path(*parts).anchor or ".." in parts or ".git" in map(str.lower, parts) or "\0" in str(path):
            raise Refused(f"{str(path)!r} is not a file of the project; give a path below the root, with no '..'")
        for depth in range(1, len(parts) + 1):
            if self.root.joinpath(*parts[:depth]).is_symlink():
                raise Refused(f"{'/'.join(parts[:depth])} is a symlink, which helpers never follow; name the real file")
        return "/".join(parts)

    def existing(self, path: str | os.PathLike[str]) -> str:
        if not self.exists(found := self.checked(path)):
            raise missing("the project", found, self.paths)
        return found

    def exists(self, path: str) -> bool:
        if path in self._staged:
            return self._staged[path] is not None
        return not (self.root / path).is_symlink() and (self.root / path).is_file()

    def walk(self, folder: str = "") -> Iterator[tuple[str, bool]]:
        """Each file on disk, and whether it is a plain one. Environments and other repositories are not ours."""
        with os.scandir(self.root / folder) as scan:
            entries = list(scan)
        if folder and any(entry.name in (".git", "pyvenv.cfg", "conda-meta") for entry in entries):
            return
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.name not in _NOT_SOURCE and entry.name != "node_modules":
                if entry.is_dir(follow_symlinks=False):
                    yield from self.walk(path)
                else:
                    yield path, entry.is_file(follow_symlinks=False)

    @cached_property
    def _on_disk(self) -> set[str]:
        return {path for path, plain in self.walk() if plain}

    @cached_property
    def paths(self) -> list[str]:
        return sorted(path for path in self._on_disk | self._staged.keys() if self._staged.get(path, "") is not None)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.paths, self.style.source_roots, self.extends_path)

    def extends_path(self, package: str) -> bool:
        return self.exists(package) and makes_namespace(self.read(package).encode(errors="replace"))

    @cached_property
    def style(self) -> Style:
        def read(path: str) -> bytes:
            return self._raw(path) if path in self._on_disk else b""

        return Style(read)

    def _raw(self, path: str) -> bytes:
        path = self._origins.get(path, path)
        if path not in self._bytes:
            self._bytes[path] = (self.root / path).read_bytes()
        return self._bytes[path]

    def read(self, path: str) -> str:
        """Without a byte order mark, and with the line endings as they are."""
        if isinstance(staged := self._staged.get(path), str):
            return staged
        if path.endswith(f".ipynb{notebook.CODE}"):
            return notebook.code_of(self.read(path.removesuffix(notebook.CODE)))
        if path not in self._texts:
            self._texts[path] = decoded(path, self._raw(path))
        return self._texts[path]

    def prose(self, path: str) -> str:
        """Return a file's text. A notebook's code cells are blanked out, since they are read as Python."""
        text = self.read(path)
        spans = notebook.code_spans(text) if path.endswith(".ipynb") else ()
        return splice(text, [Edit(start, end, " " * (end - start)) for start, end in spans])

    def is_python(self, path: str) -> bool:
        """Modules, stubs, scripts with a Python shebang and the code cells of notebooks are Python."""
        if path.endswith((".py", ".pyi", ".pyw", f".ipynb{notebook.CODE}")):
            return True
        return "." not in basename(path) and self._is_prose(path) and bool(_SHEBANG.match(self.read(path)))

    @contextmanager
    def reading_only(self, pattern: str) -> Iterator[None]:
        """Leave out of each source the functions that lack a pattern. The empty one leaves out nothing."""
        before, self._only = self._only, pattern
        try:
            yield
        finally:
            self._only = before

    def source(self, path: str) -> SourceFile:
        key = path, self.read(path), self._only
        if key not in self._sources:
            self._sources[key] = read_skimmed(*key) if self._only else read_source(*key[:2])
        return self._sources[key]

    @property
    def leaves_any(self) -> bool:
        return bool(self._leave)

    def is_left(self, path: str) -> bool:
        return any(path == rule or fnmatchcase(path, rule) or path.startswith(f"{rule}/") for rule in self._leave)

    def grep(
        self, words: Collection[str], pattern: str = "", *, python: bool = True, everywhere: bool = False
    ) -> list[str]:
        """The Python files, or the other text files, that hold one of the words and match the pattern.

        Files that the script wants left alone count only with `everywhere`.
        """
        found, whole = [], re.compile(any_word(words))
        for path in self.paths if words else ():
            if self.is_left(path) and not everywhere:
                continue
            if python and path.endswith(".ipynb") and any(word in self.read(path) for word in words):
                path += notebook.CODE
            if self.is_python(path) != python or not (python or self._is_prose(path)):
                continue
            text = self.read(path)
            if any(word in text for word in words) and whole.search(text) and re.search(pattern, text):
                found.append(path)
        return found

    def _is_prose(self, path: str) -> bool:
        small = (self.root / self._origins.get(path, path)).stat().st_size <= _LARGEST_PROSE
        return small and not is_binary(self._raw(path))

    def sources(self, paths: Iterable[str]) -> Iterator[SourceFile]:
        """Those that parse. The others cannot run either, so they are named and passed over."""
        for path in dict.fromkeys(paths):
            try:
                yield self.source(path)
            except NotPython as error:
                warn(f"{error}. It was left as it is")

    def stage(self, path: str, content: str | bytes | None) -> None:
        if isinstance(content, str) and path.endswith(f".ipynb{notebook.CODE}"):
            path = path.removesuffix(notebook.CODE)
            content = notebook.with_code(path, self.read(path), content)
        if content is None or not self.exists(path):
            self.__dict__.pop("paths", None)
            self.__dict__.pop("layout", None)
        self._staged[path] = content

    def apply(self, source: SourceFile, edits: Collection[Edit]) -> None:
        if edits:
            self.stage(source.path, source.edited(edits))

    def relocate(self, old: str, new: str) -> None:
        """Move a file, with its mode and encoding."""
        self.stage(new, self.read(old))
        self._origins[new] = self._origins.pop(old, old)
        self.stage(old, None)

    def commit(self) -> None:
        for path in self._staged:
            self._require_room(self.checked(path))
        contents = {path: self._encode(path, text) for path, text in self._staged.items() if text is not None}
        for path, data in contents.items():
            target, origin = self.root / path, self._origins.get(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            if origin:
                os.replace(self.root / origin, target)
            if data != self._bytes.get(origin or path):
                target.write_bytes(data)
        for path in sorted(self._staged.keys() - contents.keys()):
            (self.root / path).unlink(missing_ok=True)
            with suppress(OSError):  # the first folder that still holds something ends it
                for folder in PurePosixPath(path).parents[:-1]:
                    (self.root / folder).rmdir()

    def _require_room(self, path: str) -> None:
        if (self.root / path).is_dir():
            raise Refused(f"{path} is a folder; name a file")
        for folder in PurePosixPath(path).parents:
            if (self.root / folder).is_file():
                raise Refused(f"{folder} is a file, so it cannot hold {path}; choose another folder")

    def _encode(self, path: str, text: str | bytes) -> bytes:
        if isinstance(text, bytes):
            return text
        old = self._raw(path) if path in self._origins or (self.root / path).is_file() else b""
        encoding = encoding_of(path, text[:1000].encode("ascii", "replace"))
        if old.startswith(codecs.BOM_UTF8) and not text.startswith("\ufeff"):
            encoding = "utf-8-sig"
        try:
            return encoded(
                text, encoding, [old, *(self._bytes.get(each, b"") for each in self._staged if each != path)]
            )
        except UnicodeEncodeError as error:
            char = error.object[error.start]
            raise Refused(f"{path} is in {encoding}, which has no {char!r}; convert it to UTF-8 first") from None
