"""The functions in changed files whose bodies need not be parsed.

A body is left unread if its text is as it was, each of its words means what it meant, and none is a word that the
change touches. It is then like a function of an untouched file: rules reach it through the index, and not through
links. Words are taken from the text, with those of comments and strings, so there are never too few.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from mrverify import progress
from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.meanings import Meanings, Names
from mrverify.check.match.align import Row
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, Reference
from mrverify.model.bodies import Body, body_of
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import is_dunder, is_mangled
from mrverify.model.tokens import Token

# What these do depends on the module around them. A rule that judges another such word by its links must add it.
_READS_ITS_MODULE = {"globals", "eval", "exec", "reload", "builtins", "__builtins__", "__annotations__", "__cached__"}
_READS_ITS_MODULE |= {"__name__", "__file__", "__package__", "__spec__", "__doc__", "__path__", "__loader__"}
_WORD = re.compile(r"\w+")
_AFTER_DOT_OR_QUOTE = re.compile(r"""(?:["']|\.(?:[\s\\]|#.*\n)*|\\[a-z])(?=(\w+))""")


class UnreadBodies:
    def __init__(self, base: Side, target: Side, files: Mapping[str, str]) -> None:
        """Fill `unread` of both sides. `files` is the matcher's guess, which `reopen` puts to the test."""
        self.base, self.target, self.files = base, target, files
        self._twins: dict[Unit, Unit] = {}
        modules = [(base.modules[old], target.modules[new]) for old, new in files.items()]
        alike = {unit: twin for old, new in modules for unit, twin in _with_equal_headers(old, new)}
        kept = {*alike, *alike.values()}
        others = (unit for side in (base, target) for unit in side.units() if unit not in kept)
        touched = {word for unit in others for word in _calls(unit)}
        self._meanings, self._shifted = Meanings(base, target, files, touched), self._module_words()
        for done, (old, new) in enumerate(modules):
            progress.advance("comparing files", done, len(modules))
            if names := self._meanings.of(old, new):
                self._shifted |= names.shifted
                twins = ((unit, alike[unit]) for unit in old.walk() if unit in alike)
                self._twins.update(each for each in twins if self._is_untouched(*each, names, touched))
            else:
                self._shifted |= base.program.names(old) | target.program.names(new)
        base.unread.update(self._twins)
        target.unread.update(self._twins.values())

    def _module_words(self) -> set[str]:
        """Return the names by which an import reaches something else, or nothing, as a file came or went."""
        gone = [path for path in self.base.paths if path not in self.target.snapshot.entries]
        new = [path for path in self.target.paths if path not in self.base.snapshot.entries]
        carried = {*self.files, *self.files.values()}
        words = {Binding("module", path).short_name for path in (*gone, *new) if path not in carried}
        for old, path in self.files.items():
            if old != path:
                words |= {*self.base.layout.name(old).split(".")} ^ {*self.target.layout.name(path).split(".")}
        return words

    def _is_untouched(self, old: Unit, new: Unit, names: Names, touched: set[str]) -> bool:
        body, other = body_of(old.node), body_of(new.node)
        if not body or not other or body.text != other.text:
            return False
        words = body.words()
        if not words.isdisjoint(touched) or not words.isdisjoint(names.shifted) or _depends_on_its_place(body, words):
            return False
        roots = words.intersection(names.modules)
        return all(self._meanings.keeps_uses(body, word, names.modules[word], names.loaded) for word in roots)

    def confirm(self, pairs: Iterable[Pair]) -> None:
        """Read after all the bodies that the matcher paired in another way than with their twins, or not at all."""
        plain = {pair.base for pair in pairs if self._twins.get(pair.base) is pair.target}
        plain -= {
            pair.base
            for pair in pairs
            if self._twins.get(pair.base) is not pair.target or pair.part != "whole" or pair.conversion or pair.rewrites
        }
        shared = {pair.target for pair in pairs if pair.is_shared}
        self._read(self._twins.keys() - {unit for unit in plain if self._twins[unit] not in shared})

    def reopen(self, names: Correspondence, aligned: Mapping[Pair, list[Row]]) -> list[Pair]:
        """Read the bodies that hold a word which the comparison of the rest shows to be touched. Return their pairs."""
        if not self._twins:
            return []
        touched = {word for each, words in self._meanings.assumed.items() if not names.same(*each) for word in words}
        slots = set[str]()  # A body that assigns to one of these may have gained or lost a reader.
        for old, new in (link for rows in aligned.values() for row in rows for link in row.links):
            if old.text != new.text and old.kind != "local":
                touched.update(_last_word(old), _last_word(new))
            if old.kind == new.kind == "reference":
                (touched if new.reference.is_write else slots).update(self._left_slots(old.reference, new.reference))
        for token in self._unlinked(aligned):  # A normal form may yet link these.
            if token.kind == "reference":
                (touched if token.reference.is_write else slots).update(name for _, name in token.reference.slots)
            elif token.kind == "string" and "." in token.text:
                touched.update(_last_word(token))
        slots |= self._shifted
        reopened = [
            pair
            for pair, rows in aligned.items()
            if pair.base in self._twins
            if not names.same_holder(pair.base, pair.target)
            or not all(_is_same(names, row) for row in rows)
            or _holds(pair.base, touched, slots)
        ]
        self._read(pair.base for pair in reopened)
        return reopened

    def _left_slots(self, old: Reference, new: Reference) -> Iterable[str]:
        """Return the names that a reference no longer reads from the same namespace."""
        if old.path == new.path and old.slot == new.slot and old.spelling == new.spelling:
            return ()
        return [name for _, name in {(self.files.get(path, path), name) for path, name in old.slots} ^ new.slots]

    def _unlinked(self, aligned: Mapping[Pair, list[Row]]) -> Iterator[Token]:
        yield from (token for rows in aligned.values() for row in rows for token in (*row.removed, *row.added))
        paired = {unit for pair in aligned for unit in (pair.base, pair.target)}
        for side in (self.base, self.target):
            yield from (token for unit in side.units() if unit not in paired for token in side.tokens(unit))

    def _read(self, units: Iterable[Unit]) -> None:
        for unit in units:
            self.base.unread.discard(unit)
            self.target.unread.discard(self._twins.pop(unit))


def _last_word(token: Token) -> list[str]:
    """Return the name that a token ends with. A path or a sentence names no code."""
    return [] if "/" in token.text or " " in token.text else _WORD.findall(token.text)[-1:]


def _is_same(names: Correspondence, row: Row) -> bool:
    references = ((old.reference, new.reference) for old, new in row.links if old.kind == new.kind == "reference")
    return not row.removed and not row.added and all(names.same(old.binding, new.binding) for old, new in references)


def _with_equal_headers(old: Module, new: Module) -> Iterator[tuple[Unit, Unit]]:
    """Yield the units of one name that differ at most in the body of a function or a class."""
    for name, olds in old.by_name.items():
        news = new.by_name.get(name, [])
        if list(map(_header, olds)) == list(map(_header, news)):
            yield from zip(olds, news, strict=True)


def _header(unit: Unit) -> bytes:
    lines = unit.lines
    if body := body_of(unit.node):
        return unit.module.source.between(lines.start, body.start_line)
    stop = max(unit.members[0].lines.start, unit.line + 1) if unit.members else lines.stop
    return unit.module.source.between(lines.start, stop)


def _depends_on_its_place(body: Body, words: set[str]) -> bool:
    """Return whether a body imports, declares a global, or may look at its own module."""
    if any(keyword in words and body.has_keyword(keyword) for keyword in ("import", "global")):
        return True
    found = words & _READS_ITS_MODULE
    if found == {"__name__"} and not body.hides_words:  # That of a function or a class is common, and is no such look.
        return body.text.count(b"__name__") > body.text.count(b".__name__")
    return bool(found)


def _calls(unit: Unit) -> Iterator[str]:
    """Yield the words by which code uses a unit. A constructor or a field is used through its class."""
    for name in unit.names:
        yield name
        if unit.parent and is_mangled(name):
            yield f"_{unit.parent.name.lstrip('_')}{name}"
    if unit.parent and (unit.kind == "variable" or is_dunder(unit.name)):
        yield unit.parent.name


def _holds(unit: Unit, words: set[str], attributes: set[str]) -> bool:
    """Return whether a body has one of these words, or one of these attributes after a dot or in a string."""
    body = body_of(unit.node)
    assert body
    held = body.words()
    if not held.isdisjoint(words):
        return True
    if held.isdisjoint(attributes):
        return False
    return body.hides_words or not attributes.isdisjoint(_AFTER_DOT_OR_QUOTE.findall(body.text.decode()))
