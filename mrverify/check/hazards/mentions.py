"""Dotted paths, file paths and names in strings and in other files, which led somewhere and no longer do."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath
from typing import NamedTuple

from mrverify.check.conversions import class_of
from mrverify.check.docstrings import DOCTEST
from mrverify.check.hazards.bystanders import module_word
from mrverify.check.hazards.context import Context, once, path_word
from mrverify.check.hazards.rule import At
from mrverify.check.paths import WORD, is_dotted, moved_path, renamed_rest
from mrverify.model import reflection
from mrverify.model.dotted import follow
from mrverify.model.source import string_literals
from mrverify.model.syntax import is_prose, string
from mrverify.vcs.snapshot import Needle, words_in

_PROSE_FILES = re.compile(
    r".*\.(md|mdx|rst|adoc)|(.*/)?(CHANGE|HISTORY|NEWS|README|AUTHORS)[^/]*|docs?/.*\.(txt|html|svg)"
)
_FROM_IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+\(?([\w\s,]+)")
_RUNS = re.compile(r"(?:\s-m|\bimport)[\s\"',]+$")


class Text(NamedTuple):
    at: At
    text: str
    is_prose: bool
    is_name: bool = False  # known to be imported or patched
    must_resolve: bool = False


class Stale(NamedTuple):
    source: Text
    word: str
    fate: str


@once
def stale_mentions(context: Context) -> list[Stale]:
    words: set[str | Needle] = {
        *map(context.holder_needle, context.affected),
        *map(context.path_needle, context.gone_paths),
    }
    words |= {lost.name for lost in context.lost_members} | {pair.base.name for pair in context.change.renamed}
    # A string can be stale only if it holds one of these.
    clues = {*map(path_word, context.gone_paths), *(lost.name for lost in context.lost_members)}
    clues |= {name for path, names in context.affected.items() for name in names or [module_word(path)]}
    clues |= {pair.base.name for pair in context.change.renamed}
    judge = _Judge(context, {Needle(word).run for word in clues})
    return [stale for path in context.search.files(*words) for stale in judge.file(path)]


class _Judge:
    def __init__(self, context: Context, clues: set[bytes]) -> None:
        self.context, self.clues = context, clues
        self.members = {lost.name: lost for lost in context.lost_members}
        self.gone = set(context.gone_paths)
        self.renamed = {pair.base.name: pair for pair in context.change.renamed if _is_distinctive(pair.base.name)}

    def file(self, path: str) -> Iterator[Stale]:
        text = self.context.search.text(path)
        if not self.context.target.program.is_python(path):
            is_prose_file = bool(_PROSE_FILES.fullmatch(path))
            is_entry = path.endswith(("pyproject.toml", "setup.cfg"))
            for number, line in enumerate(text.split("\n") if self._has_clue(text) else (), 1):
                is_comment = line.lstrip().startswith(("#", "//")) and not line.startswith("#!")
                is_prose_line = (is_prose_file and not line.lstrip().startswith(">>>")) or is_comment
                is_point = (
                    is_entry
                    and not is_comment
                    and bool(re.fullmatch(r"""\s*\S+\s*=\s*["']?[\w.]+:[\w.]+["']?\s*""", line))
                )
                yield from self._text(Text(At(path, number), line, is_prose_line, is_point, is_point), False)
        elif self._may_have_stale_string(path, text):
            for found in self._strings(path):
                yield from self._text(found, True)

    def _has_clue(self, text: str) -> bool:
        return not self.clues.isdisjoint(words_in(text.encode(errors="replace")))

    def _may_have_stale_string(self, path: str, text: str) -> bool:
        """A look at the raw lines of its strings, to save parsing the file."""
        for piece in string_literals(text):
            for line in piece.strip("\"'").replace("\\n", "\n").split("\n") if self._has_clue(piece) else ():
                if any(self._text(Text(At(path, 1), line, False, True), True)):
                    return True
        return False

    def _strings(self, path: str) -> Iterator[Text]:
        scopes = self.context.target.program.module(path).scopes
        exports = self.context.target.program.module(path).exports
        for node in scopes.nodes(ast.Constant):
            text = string(node)
            if not text or node in scopes.quoted or not self._has_clue(text) or reflection.accessed_by(scopes, node):
                continue
            if exports and exports in scopes.ancestors(node):
                continue
            is_name = reflection.is_patch_target(scopes, node) or reflection.is_imported(scopes, node)
            is_docstring = is_prose(scopes.parent(node) or node)
            tests = set("\n".join(DOCTEST.findall(text)).split("\n")) if is_docstring else set()
            spans_lines = node.end_lineno != node.lineno
            for offset, line in enumerate(text.split("\n")):
                at = At(path, min(node.lineno + offset * spans_lines, node.end_lineno or node.lineno))
                yield Text(at, line, is_docstring and line not in tests, is_name, reflection.must_resolve(scopes, node))

    def _text(self, source: Text, is_python: bool) -> Iterator[Stale]:
        if len(source.text) > 5000 or not self._has_clue(source.text):
            yield from self._long(source)
            return
        opens = "{" if is_python else r"(?:\{\{|\{%)"
        for name in re.findall(r"(?<=\.)\w+", " ".join(re.findall(rf"{opens}[^{{}}]*\}}", source.text))):
            if lost := self.members.get(name):
                yield Stale(source, str(lost), lost.fate)
        words = [
            (match[1], source.is_name or bool(_RUNS.search(source.text[: match.start()])))
            for match in WORD.finditer(source.text)
        ]
        words += [
            (f"{module}.{name.split()[0]}", True)
            for module, names in _FROM_IMPORT.findall(source.text)
            for name in names.split(",")
            if name.strip()
        ]
        for word, is_name in words:
            if self._has_clue(word):
                fate = (
                    self._dotted(word, source.at.path, is_name)
                    or self._path(word, source.at.path)
                    or self._bare(word, source, is_python)
                )
                if fate:
                    yield Stale(source, word, fate)
                    return

    def _long(self, source: Text) -> Iterator[Stale]:
        """A very long line, such as a notebook's or minified data, in pieces."""
        for start in range(0, len(source.text), 4000) if len(source.text) > 5000 else ():
            yield from self._text(source._replace(text=source.text[start : start + 4500]), False)

    def _dotted(self, word: str, path: str, is_name: bool) -> str:
        context = self.context
        if not is_dotted(word, is_name):
            return ""
        before, after = follow(context.base.program, word, path), follow(context.target.program, word, path)
        top = re.split("[.:]", word)[0]
        if before.binding.is_broken or (top and context.base.layout.find(top, path) is None):
            return ""
        if not context.names.same(before.binding, after.binding):
            new = context.names.forward.get(before.binding)
            home = (
                new.path
                if new
                else context.homes.moved.get(before.binding.path)
                if before.binding.kind == "module"
                else None
            )
            return (
                f"is now {context.target.layout.name(home)}{'.' + new.name if new else ''}"
                if home
                else "is no longer there"
            )
        classes = [class_of(unit) for unit in context.target.program.units(after.binding) if unit.kind == "class"]
        if classes and before.rest and not context.target.classes.has(classes[0], before.rest[0]):
            lost = (each for each in context.lost_members if each.name == before.rest[0])
            is_theirs = any(each.new_class in context.target.classes.lineage(classes[0]) for each in lost)
            return (
                f"has lost its {before.rest[0]}"
                + (f" to {rest[0]}" if (rest := renamed_rest(context.names, before)) != before.rest else "")
                if is_theirs
                else ""
            )
        return ""

    def _path(self, word: str, path: str) -> str:
        context, word = self.context, word.partition(":")[0]
        if "/" not in word and "." not in word:
            return ""
        beside = normpath(join(dirname(path), word))
        if beside in context.target.snapshot.entries:
            return ""
        if new := moved_path(context.names, word, "") or (
            context.homes.moved.get(beside, "") if beside in self.gone else ""
        ):
            return f"is now {new}"
        return "is no longer there" if normpath(word) in self.gone and "/" in word else ""

    def _bare(self, word: str, source: Text, is_python: bool) -> str:
        """A renamed definition's old name, where it is too particular to be there by chance."""
        name = re.split("[.:]", word)[-1] if not is_python else word
        pair = self.renamed.get(name)
        if pair is None or source.is_prose or (is_python and source.text != word and ">>>" not in source.text):
            return ""
        return (
            ""
            if any(each.short_name == name for each in self.context.names.stand_ins)
            else f"is now {pair.target.name}"
        )


def _is_distinctive(name: str) -> bool:
    return len(name) > 5 and bool(re.search(r"[a-z]_[a-z]|[a-z][A-Z]|^_|^[A-Z][a-z]", name))
