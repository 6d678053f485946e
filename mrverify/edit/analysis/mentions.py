"""Dotted paths such as `pkg.module.name` outside code: in strings, comments, settings and documents."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from posixpath import basename

import libcst as cst
from identify.identify import tags_from_filename

from mrverify.edit.analysis.resolver import ModuleValue, Value, ValueResolver
from mrverify.edit.syntax.offsets import line_end, line_start, word_set
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace

_PATH = re.compile(r"(?<![\w./\\@-])[^\W\d]\w*(?:\.[^\W\d]\w*)*(?::[^\W\d]\w*(?:\.[^\W\d]\w*)*)?(?![\w/-])")
DOCUMENTS = (".md", ".mdx", ".rst", ".txt", ".adoc", ".html")
_RECORD = re.compile(r"change|history|news|record$", re.IGNORECASE)  # they tell of the past
_LANGUAGES = word_set(
    "c c# c++ coffee cuda dart elixir go groovy haskell java javascript jsx julia kotlin lua objective-c perl php r "
    "ruby rust scala svelte swift ts tsx vue zig"
)
_TEXTS = (cst.SimpleString, cst.FormattedStringText, cst.TemplatedStringText, cst.Comment)


@dataclass(frozen=True)
class PathPart:
    """One word of a path, which is an attribute of `holder` and stands for `value`."""

    name: str
    start: int
    end: int
    holder: Value
    value: Value


@dataclass(frozen=True)
class Mention:
    path: str
    steps: list[PathPart]
    patches: bool


def prose_files(workspace: Workspace, words: Collection[str]) -> list[str]:
    return [path for path in workspace.grep(words, python=False) if not _RECORD.match(basename(path))]


def mentions(resolver: ValueResolver, words: Collection[str], pattern: str) -> Iterator[Mention]:
    """The paths that hold one of the words, match the pattern, and lead somewhere in the project."""
    workspace, wanted = resolver.workspace, re.compile(pattern)
    for path in [*workspace.grep(words), *prose_files(workspace, words)]:
        text = workspace.prose(path)
        lines = {(line_start(text, hit.start()), line_end(text, hit.start())) for hit in wanted.finditer(text)}
        is_python = workspace.is_python(path)
        for match in (match for line in sorted(lines) for match in _PATH.finditer(text, *line)):
            alone = match[0].isidentifier()
            if not wanted.search(match[0]) or (alone and not (is_python and "import" in _before(match))):
                continue
            if is_python and re.fullmatch(r"\s*(lazy +)?(from|import) +", _before(match)) and not _in_string(match):
                continue  # spares the parse; code is the business of the callers
            if not (steps := _steps(resolver, path, match)):
                continue
            if not is_python and not _is_foreign_code(path, match):
                yield Mention(path, steps, patches=False)
            for source in workspace.sources([path] if is_python else []):
                if (node := text_at(source, match.start())) and (not alone or node in source.targets):
                    yield Mention(path, steps, source.targets.get(node, False))


def _before(match: re.Match[str]) -> str:
    return match.string[match.pos : match.start()]


def _is_foreign_code(path: str, match: re.Match[str]) -> bool:
    """Return whether the match is an expression of another language. Its strings and comments may name Python."""
    tags, before = tags_from_filename(path), _before(match)
    if "html" in tags and re.search(r"""\bon[a-z]+="[^"']*$""", before):
        return True
    opened, closed = (match.string.rfind(tag, 0, match.start()) for tag in ("<script", "</script"))
    if "html" in tags and opened > closed:
        before = before.rpartition("<script")[2].partition(">")[2] if "<script" in before else before
    elif _LANGUAGES.isdisjoint(tags):
        return False
    is_quoted = any(before.count(quote) % 2 for quote in "\"'`") and not before.endswith("${")
    is_imported = re.search(r"(?:require\(|import\(?|from)\s*.$", before)
    return bool(is_imported) if is_quoted else not re.search(r"//|/\*|^\s*(?:\*|#|--)", before)


def _in_string(match: re.Match[str]) -> bool:
    return any(match.string.count(quotes, 0, match.start()) % 2 for quotes in ('"""', "'''"))


def text_at(source: SourceFile, offset: int) -> cst.CSTNode | None:
    """The string or comment at this offset. A quoted annotation counts as code."""
    for node in source.nodes_of(*_TEXTS):
        start, end = source.span(node)
        if start <= offset < end:
            return None if node in source.quoted else node
    return None


def _steps(resolver: ValueResolver, path: str, match: re.Match[str]) -> list[PathPart]:
    steps: list[PathPart] = []
    for word in re.finditer(r"\w+", match[0]):
        holder = steps[-1].value if steps else None
        value: Value = resolver.attribute(holder, word[0])
        if not steps:
            if not (top := resolver.layout.find(word[0], path)):
                return []
            value = ModuleValue(top)
        elif isinstance(holder, ModuleValue) and not value and not resolver.binding(holder.path, word[0]):
            return []  # `config.yaml` is no path into the module `config`
        steps.append(PathPart(word[0], match.start() + word.start(), match.start() + word.end(), holder, value))
    return steps
