"""The code in changed files that need not be compared.

Code is left unread if its text is as it was, each of its words means what it meant, and none is a word that the
change touches. It is then like code of an untouched file: rules reach it through the index, and not through links.
Words are taken from the text, with those of comments and strings, so there are never too few.

A unit of which all this holds is settled. Of a function it may hold for the body alone.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from mrverify import progress
from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.meanings import Meanings, Names
from mrverify.check.compare.timing import timing_of
from mrverify.check.match.align import Row
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Binding, Reference
from mrverify.model.bodies import Body
from mrverify.model.module import Module, Unit, units_by_name
from mrverify.model.passages import Passage, code_and_strings, words_of
from mrverify.model.reflection import ACCESSORS
from mrverify.model.syntax import Definition, is_dunder, is_mangled, mangled
from mrverify.model.tokens import Token
from mrverify.vcs.words import FEW_WORDS

# What these do depends on the module around them. A rule that judges another such name by its links must add it.
_READS_ITS_MODULE = {"globals", "eval", "exec", "builtins", "__builtins__", "__annotations__", "__cached__"}
_READS_ITS_MODULE |= {"__name__", "__file__", "__package__", "__spec__", "__doc__", "__path__", "__loader__"}
_READS_IT_AT_IMPORT = _READS_ITS_MODULE | {"locals", "vars", "dir", "__module__", "__qualname__"}
_WORD = re.compile(r"\w+")
_AFTER_DOT_OR_QUOTE = re.compile(r"""(?:["']|\.(?:[\s\\]|#.*\n)*|\\[a-z])(?=(\w+))""")


class Unread:
    def __init__(self, base: Side, target: Side, files: Mapping[str, str]) -> None:
        """Fill `unread` and `settled` of both sides. `files` is the matcher's guess, which `reopen` tests."""
        self.base, self.target, self.files = base, target, files
        self.twins: dict[Unit, Unit] = {}
        self._searched = set[str](), set[str]()  # No code that is unread holds these words, or reaches these variables.
        modules = [(base.modules[old], target.modules[new]) for old, new in files.items()]
        alike = {unit: twin for old, new in modules for unit, twin in _with_equal_headers(old, new)}
        kept = {*alike, *alike.values()}
        others = [(side, unit) for side in (base, target) for unit in side.units() if unit not in kept]
        self._touched = {word for _, unit in others for word in _calls(unit)}
        # These are often `e` or `name`. Code reaches them through its names, which are compared, or through strings.
        self._in_blocks = {name for side, unit in others if _is_block(unit) for name in _defined_in(side, unit)}
        self._meanings = Meanings(base, target, files, self._touched | self._in_blocks)
        self._shifted = self._module_words()
        for done, (old, new) in enumerate(modules):
            progress.advance("comparing files", done, len(modules))
            if not self._trades_names(old.path, new.path) and (names := self._meanings.of(old, new)):
                deleted = _deleted(base, old) & _deleted(target, new)
                self._shifted |= (names.shifted - deleted) | names.submodules | self._rerouted(old, new, names.shifted)
                self._skip(old, new, {unit: alike[unit] for unit in old.walk() if unit in alike}, names)
            else:
                self._shifted |= base.program.names(old) | target.program.names(new)

    def _rerouted(self, old: Module, new: Module, shifted: set[str]) -> set[str]:
        """Return the names in each two modules of which one took the place of the other as an attribute of a third."""
        found: set[str] = set()
        for name in self.base.program.may_have(old, self.target.program.may_have(new, shifted)):
            before = self.base.program.attribute(Binding("module", old.path), name).binding
            after = self.target.program.attribute(Binding("module", new.path), name).binding
            if before.kind == after.kind == "module" and self.files.get(before.path, before.path) != after.path:
                for side, path in ((self.base, before.path), (self.target, after.path)):
                    found.update(side.program.names(side.program.module(path)) if side.program.is_python(path) else ())
        return found

    def _trades_names(self, old: str, new: str) -> bool:
        """Return whether another module takes the name of one that moved, or had its new one. A patch goes by name."""
        if old == new:
            return False
        heir, forerunner = (
            self.target.layout.find(self.base.layout.name(old)),
            self.base.layout.find(self.target.layout.name(new)),
        )
        return heir not in (None, new) or forerunner not in (None, old)

    def _skip(self, old: Module, new: Module, alike: Mapping[Unit, Unit], names: Names) -> None:
        annotates_alike = old.annotating == new.annotating
        may_settle = old.source.is_utf8 and new.source.is_utf8
        kept = {"__file__"} if old.path == new.path else set()
        in_bodies, at_import = _READS_ITS_MODULE - kept, _READS_IT_AT_IMPORT - kept
        timing = timing_of(self.base, old, self.target, new, alike) if may_settle else None
        for unit, twin in alike.items():
            body, other = unit.body, twin.body
            if body or other:
                if not (
                    body
                    and other
                    and (body is other or body.text == other.text)
                    and self._is_untouched(body, words := body.words(), names, in_bodies)
                ):
                    continue
                # Python evaluates no annotation of a local variable, but does those of an inner definition.
                if not annotates_alike and (body.has_keyword("def") or body.has_keyword("class")):
                    continue
                if "import" in words and body.has_keyword("import") and not self._meanings.keeps_imports(unit, twin):
                    continue
                self.twins[unit] = twin
                self.base.unread.add(unit)
                self.target.unread.add(twin)
            if timing and (annotates_alike or _has_no_annotation(unit)) and _stand_alike(unit, twin, alike):
                header = Passage(_header(unit))
                words = header.words()
                is_plain = not header.hides_words and self._is_untouched(header, words, names, at_import)
                if is_plain and "import" in words and header.has_keyword("import"):
                    is_plain = _is_block(unit) and self._meanings.keeps_imports(unit, twin)
                if is_plain and timing.keeps(words, unit, twin):
                    self.twins[unit] = twin
                    self.base.settled.add(unit)
                    self.target.settled.add(twin)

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

    def _is_untouched(self, code: Passage, words: set[str], names: Names, placed: set[str]) -> bool:
        if not (words.isdisjoint(self._touched) and words.isdisjoint(names.shifted)):
            return False
        if not words.isdisjoint(self._in_blocks) and (code.hides_words or _quotes(code, self._in_blocks)):
            return False
        if not words.isdisjoint(names.submodules) and _holds(code, set(), names.submodules):
            return False
        if _has_global(code, words) and any(map(is_mangled, words)):
            return False  # `reopen` would not know the variable by its text.
        if not words.isdisjoint(placed) and any(map(code.may_read, words & placed)):
            return False
        roots = names.modules.keys() & words
        return not roots or all(
            self._meanings.keeps_uses(code, word, names.modules[word], names.loaded) for word in roots
        )

    def confirm(self, pairs: Iterable[Pair]) -> None:
        """Read after all what the matcher paired in another way than with its twin, or not at all."""
        plain = {pair.base for pair in pairs if self.twins.get(pair.base) is pair.target}
        plain -= {
            pair.base
            for pair in pairs
            if self.twins.get(pair.base) is not pair.target or pair.part != "whole" or pair.conversion or pair.rewrites
        }
        shared = {pair.target for pair in pairs if pair.is_shared}
        self._read(self.twins.keys() - {unit for unit in plain if self.twins[unit] not in shared})

    def reopen(self, names: Correspondence, aligned: Mapping[Pair, list[Row]]) -> list[Pair]:
        """Read the code that holds a word which the comparison of the rest shows to be touched. Return its pairs."""
        if not self.twins:
            return []
        touched, slots = self._words_of(link for rows in aligned.values() for row in rows for link in row.links)
        touched |= {word for each, words in self._meanings.assumed.items() if not names.same(*each) for word in words}
        for token in self._unlinked(aligned):  # A normal form may yet link these.
            if token.kind == "reference":
                (touched if token.reference.is_write else slots).update(name for _, name in token.reference.slots)
            elif token.kind == "string" and "." in token.text:
                touched.update(_last_word(token))
        self._searched = touched, slots | self._shifted
        holding = self._holding(*self._searched)
        reopened = [
            pair
            for pair, rows in aligned.items()
            if pair.base in self.twins
            if not names.same_holder(pair.base, pair.target)
            or not all(_runs_alike(names, row) for row in rows)
            or pair.base in holding
        ]
        self._read(pair.base for pair in reopened)
        return reopened

    def reopen_for(self, links: Iterable[tuple[Token, Token]]) -> set[Unit]:
        """Read the code that the links of normal forms touch, as those reach into helpers. Return its base units."""
        touched, slots = self._words_of(links)
        holding = self._holding(touched - self._searched[0], slots.difference(*self._searched))
        self._read(holding)
        return holding

    def _words_of(self, links: Iterable[tuple[Token, Token]]) -> tuple[set[str], set[str]]:
        """Return the words that some links touch, and the variables whose writers may have gained or lost a reader."""
        touched, slots = set[str](), set[str]()
        for old, new in links:
            if old.text != new.text and old.kind != "local":
                touched.update(_last_word(old), _last_word(new))
            if old.kind == new.kind == "reference":
                (touched if new.reference.is_write else slots).update(self._left_slots(old.reference, new.reference))
        return touched, slots

    def _holding(self, words: set[str], attributes: set[str]) -> set[Unit]:
        modules = self.base.modules.values() if (both := words | attributes) else ()
        return {unit for each in modules for unit in self._holding_in(each, words, attributes, both)}

    def _holding_in(self, module: Module, words: set[str], attributes: set[str], both: set[str]) -> Iterator[Unit]:
        """Yield the units whose unread code has one of these words or attributes."""
        if not (units := [unit for unit in module.walk() if unit in self.twins]):
            return
        source = module.source
        near = source.index.narrowed(both) if source.bodies else words_of(source.data) & both
        bodies, spelled = (
            set(source.index.holding(*near)),
            [word.encode(errors="replace") for word in near if source.holds(word)],
        )
        for unit in units:
            if unit.body and unit.body in bodies and _holds(unit.body, words, attributes):
                yield unit
            elif spelled and unit in self.base.settled:  # Such a header hides no word.
                header = _header(unit)
                is_near = len(spelled) > FEW_WORDS or any(map(header.__contains__, spelled))
                if is_near and _holds(Passage(header), words, attributes):
                    yield unit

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
            for side, each in ((self.base, unit), (self.target, self.twins.pop(unit))):
                side.unread.discard(each)
                side.settled.discard(each)


def _last_word(token: Token) -> list[str]:
    """Return the name that a token ends with. A path or a sentence names no code."""
    return [] if "/" in token.text or " " in token.text else _WORD.findall(token.text)[-1:]


def _runs_alike(names: Correspondence, row: Row) -> bool:
    """Return whether a row differs at most in what its annotations name, which cannot change what a body does."""
    references = ((old.reference, new.reference) for old, new in row.links if old.kind == new.kind == "reference")
    run = ((old, new) for old, new in references if "code" in (old.role, new.role) or old.spelling != new.spelling)
    return not row.removed and not row.added and all(names.same(old.binding, new.binding) for old, new in run)


def _with_equal_headers(old: Module, new: Module) -> Iterator[tuple[Unit, Unit]]:
    """Yield the units of one name that differ at most in the body of a function or a class."""
    before, after = units_by_name(old), units_by_name(new)  # Few of the modules will need their own `by_name`.
    groups = [(olds, after.get(name, [])) for name, olds in before.items()]
    for olds, news in (*groups, (_nameless(old), _nameless(new))):
        if len(olds) == len(news) and all(map(_have_one_header, olds, news)):
            yield from zip(olds, news, strict=True)


def _have_one_header(old: Unit, new: Unit) -> bool:
    return old.node is new.node or _header(old) == _header(new)


def _nameless(module: Module) -> list[Unit]:
    return [unit for unit in module.units if not unit.names]


def _header(unit: Unit) -> bytes:
    lines = unit.lines
    if unit.body:
        return unit.module.source.between(lines.start, unit.body.start_line)
    stop = max(unit.members[0].lines.start, unit.line + 1) if unit.members else lines.stop
    return unit.module.source.between(lines.start, stop)


def _stand_alike(old: Unit, new: Unit, alike: Mapping[Unit, Unit]) -> bool:
    """Return whether equal lines are all of two headers, which stand under the same guard and in the same class."""
    if old.guarded != new.guarded or old.names != new.names or (old.parent and alike.get(old.parent) is not new.parent):
        return False
    if old.members or new.members:  # The last line of a header may hold the first member too.
        return all(each.members and _starts_its_line(each.members[0]) for each in (old, new))
    return _starts_its_line(old) and (old.node is new.node or _starts_its_line(new))


def _has_no_annotation(unit: Unit) -> bool:
    """Return whether the header of a unit is seen to hold no annotation, nor a definition that could."""
    if header := unit.body and unit.body.header:
        return header.text.count(b":") == 1 and b"->" not in header.text
    return isinstance(unit.node, ast.Assign | ast.Expr | ast.ClassDef)


def _starts_its_line(unit: Unit) -> bool:
    column = unit.node.col_offset
    return not column or unit.module.source.between(unit.line, unit.line + 1)[:column].isspace()


def _is_block(unit: Unit) -> bool:
    """Return whether a unit is a top-level `if`, `try` or the like."""
    return unit.kind == "statement" and not unit.parent


def _defined_in(side: Side, block: Unit) -> Iterator[str]:
    """Yield the names that a block binds, less those that it only imports, whose meaning is that of the import."""
    for name in block.names:
        found = side.program.lookup(block.module, name)
        if not (found and found.via) or any(each.path == block.path for each in (found.binding, *found.binding.parts)):
            yield name


def _deleted(side: Side, module: Module) -> set[str]:
    """Return the names that a module binds and deletes again, which no other code can take from it."""
    names = (name for unit in module.units if isinstance(unit.node, ast.Delete) for name in unit.names)
    return {name for name in names if not side.program.lookup(module, name)}


def _quotes(code: Passage, words: set[str]) -> bool:
    return not words.isdisjoint(words_of(code_and_strings(code.text)[1]))


def _calls(unit: Unit) -> Iterator[str]:
    """Yield the words by which code uses a unit. A constructor or a field is used through its class."""
    if _is_block(unit):
        binders = unit.module.binders_in(unit) if unit.names else {}
        yield from (name for name, nodes in binders.items() if any(isinstance(each, Definition) for each in nodes))
        return
    for name in unit.names:
        yield name
        if unit.parent and is_mangled(name):
            yield mangled(unit.parent.name, name)
    if unit.parent and (unit.kind == "variable" or is_dunder(unit.name)):
        yield unit.parent.name


def _has_global(code: Passage, words: set[str]) -> bool:
    return "global" in words and code.has_keyword("global")


def _holds(code: Passage, words: set[str], attributes: set[str]) -> bool:
    """Return whether code has one of these words, or may reach a module's variable of one of these other names.

    That takes a dot, a patch's string or `global`.
    """
    held = code.words()
    if not held.isdisjoint(words):
        return True
    if held.isdisjoint(attributes):
        return False
    if _has_global(code, held):
        return True
    text = code_and_strings(code.text)[0] if isinstance(code, Body) and held.isdisjoint(ACCESSORS) else code.text
    return code.hides_words or not attributes.isdisjoint(_AFTER_DOT_OR_QUOTE.findall(text.decode()))
