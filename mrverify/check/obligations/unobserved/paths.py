"""What became of the file, the folder or the pattern that a text names."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, dirname, join, normpath

from mrverify.check.compare.file_moves import endings, folders_of
from mrverify.check.compare.strings import moved_path
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.unobserved.texts import Text

GLOB = re.compile(r"(?<![\w.*/-])[\w.*/-]+/[\w.-]*\*[\w.*/-]*")
# What follows one of these is a path, though it is a single word.
_TAKES_PATHS = re.compile(
    r"(?:(?:(?:^|[;&|:=@-])\s*(?:cd|pushd|cp|mv|rm|ls|find|graft|prune|COPY|recursive-include)"
    r"|\b(?:black|flake8|isort|mypy|pyright|pylint|ruff|pytest|pycodestyle|pyflakes|bandit|codespell))"
    r"(?:\s+[\w./=,-]+)*?\s+"
    r"|(?i:paths?|dirs?|directory|folders?|files|include|exclude|src|sources)\s*[:?]?[:=][\s\w\"',./\[-]*)$"
)
_TAKES_MODULES = re.compile(r"\s(?:-[mpk]|--(?:cov|pyargs|package|module|source)|install)\s+$")


class Paths:
    def __init__(self, context: Context) -> None:
        self.context, self.moves = context, context.file_moves
        # Each path that is gone is listed under all of its endings, as a text may start from any folder above it.
        self._gone: dict[str, list[str]] = {}
        self._pieced: dict[tuple[str, str], str] = {}
        for path in context.gone_paths:
            for ending in endings(path):
                self._gone.setdefault(ending, []).append(path)

    @cached_property
    def _present(self) -> set[str]:
        entries = self.context.target.snapshot.entries
        return {*entries, *(each for folder in set(map(dirname, entries)) for each in folders_of(f"{folder}/"))}

    @cached_property
    def _present_endings(self) -> set[str]:
        names = {basename(ending) for ending in self._gone}
        return {ending for path in self._present if basename(path) in names for ending in endings(path)}

    def fate(self, word: str, source: Text, before: str) -> str:
        """Return what became of a path, or nothing if it still leads somewhere. `before` is the text ahead of it."""
        word, written_in = word.partition(":")[0], source.at.path
        if before.endswith("$") and "/" in word:  # It starts with a variable.
            word = word[word.index("/") :]
        if not self._may_lead_to_gone(word) or not self._is_path(word, source, before):
            return ""
        bare, beside = normpath(word).lstrip("/"), normpath(join(dirname(written_in), word))
        if self._is_up_to_date(bare, beside):
            return ""
        if before.endswith("*") and bare in self._present_endings:
            return ""
        if new := moved_path(self.context.names, word, written_in):
            return (
                "" if re.search(r"-packages/(src|lib|python)/", new) else f"is now {new}"
            )  # It is installed as before.
        is_route = word.startswith("/") and source.kind == "python" and "." not in basename(word)
        old = "" if is_route else self._old_path(bare, beside, source)
        new = self.moves.moved.get(old) or self.moves.folders.get(old) or ""
        return f"is now {new}" if new else "is no longer there" * bool(old)

    def may_be_gone(self, word: str) -> bool:
        """Return whether a word has a `fate` in any text at all."""
        return bool(self._gone) and ("/" in word or self._may_lead_to_gone(word.partition(":")[0]))

    def _may_lead_to_gone(self, word: str) -> bool:
        """Return whether a part of a path has the name of something that is gone, or has no name of its own."""
        return bool(self._gone) and any(part in self._gone or part in ("", ".", "..") for part in word.split("/"))

    def _is_path(self, word: str, source: Text, before: str) -> bool:
        if "/" in word or "." in word or source.joined:
            return True
        before = f"{source.heading} {before}"[-200:]
        is_command = source.kind in ("settings", "tool") or (source.kind == "python" and source.heading)
        if not is_command or source.is_prose or not _TAKES_PATHS.search(before) or _TAKES_MODULES.search(before):
            return False
        is_clone = re.search(rf"://\S+/{re.escape(word)}(\.git)?\s", self.context.search.text(source.at.path))
        return not (is_clone and before.rstrip().endswith("cd"))

    def _is_up_to_date(self, bare: str, beside: str) -> bool:
        """Return whether a path exists, or holds the new place of a folder whose old place is the end of that."""
        if beside in self._present or bare in self._present:
            return True
        deeper = (new for old, new in self.moves.folders.items() if new.endswith(f"/{old}"))
        return any(f"/{new}/" in f"/{bare}/" for new in deeper) or any(
            ending in self._present and ending.partition("/")[2] in self._gone for ending in endings(bare)[:-1]
        )

    def _old_path(self, bare: str, beside: str, source: Text) -> str:
        # One plain word that is joined to something starts from its own folder only in code that asks for that.
        is_word = source.joined and bare.isidentifier() and "__file__" not in self.context.search.text(source.at.path)
        if exact := next((each for each in (bare, "" if is_word else beside) if each in self._gone.get(each, ())), ""):
            return exact
        is_telling = "/" in bare or ("." in bare and bare != "__init__.py" and not source.is_prose)
        if is_telling and bare in self._gone and bare not in self._present_endings:
            return self._gone[bare][0]
        # A path may go on past a folder that is gone, to a file that is made later.
        is_file = source.kind in ("settings", "tool") and "." in basename(bare) and not source.is_prose
        above = reversed(folders_of(bare)) if source.joined or is_file else ()
        return next((each for each in above if each in self._gone.get(each, ())), "") or self._in_pieces(bare, source)

    def _in_pieces(self, name: str, source: Text) -> str:
        """Return the file whose name follows that of its old folder, as two strings of a list or a command."""
        if name not in self._gone or "." not in name or "/" in name or source.joined:
            return ""
        if (key := (name, source.at.path)) not in self._pieced:
            text = self.context.search.text(source.at.path)
            self._pieced[key] = next((old for old in self._gone[name] if _follows_its_folder(old, text)), "")
        return self._pieced[key]

    def lost_by(self, pattern: str, source: Text) -> tuple[str, bool]:
        """Return what a pattern no longer matches, and whether it is a setting's folder that only lost some files."""
        pattern = pattern.removeprefix("./").lstrip("/")
        for old, new in self.moves.moved.items():
            if _matches(old, pattern) and not _matches(new, pattern) and not self._is_covered(new, pattern, source):
                is_argument = re.search(rf"""\w\s+["']?[./]*{re.escape(pattern)}""", source.text)
                is_folder = "**" in pattern and source.kind != "python" and not is_argument
                is_alive = is_folder and any(_matches(path, pattern) for path in self.context.target.snapshot.entries)
                return f"no longer matches {new}, which was {old}", is_alive
        return "", False

    def _is_covered(self, path: str, pattern: str, source: Text) -> bool:
        """Return whether the change gave the same file another pattern, with the same end, that matches a path."""
        if self.context.change.is_untouched(file := source.at.path) or file not in self.context.base.snapshot.entries:
            return False
        olds, news = (set(GLOB.findall(side.index.text(file))) for side in (self.context.base, self.context.target))
        return any(basename(each) == basename(pattern) and _matches(path, each.lstrip("./")) for each in news - olds)


def _follows_its_folder(path: str, text: str) -> bool:
    folder, name = re.escape(basename(dirname(path))), re.escape(basename(path))
    return bool(re.search(rf"""{folder}["'](?<=["']{folder}.)\W+{name}""", text))  # A plain start is quick to find.


def _matches(path: str, pattern: str) -> bool:
    return (
        fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("**/", "")) or fnmatchcase(f"/{path}", pattern)
    )
