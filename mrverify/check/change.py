"""A change, paired and verified: what the ledger and the hazard rules both read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from mrverify import progress
from mrverify.check.compare.copies import may_be_copy
from mrverify.check.compare.correspondence import Correspondence
from mrverify.check.compare.file_moves import FileMoves
from mrverify.check.compare.inheritance import Inheritance
from mrverify.check.compare.retyped import retyped
from mrverify.check.compare.shims import deprecations
from mrverify.check.compare.tokens import Comparison, verify
from mrverify.check.compare.unread import Unread
from mrverify.check.compare.wheels import Wheels
from mrverify.check.match.align import Row
from mrverify.check.match.files import propose_files, with_more_renames
from mrverify.check.match.forms import align_pairs
from mrverify.check.match.members import providing_files
from mrverify.check.match.units import propose
from mrverify.check.normalize.signatures import Signatures
from mrverify.check.pairs import Pair
from mrverify.check.reshape import Reshaper
from mrverify.check.reshape.links import comparisons_of, keep_verified_variables
from mrverify.check.side import Side
from mrverify.model.bindings import definition
from mrverify.model.finder import Modules
from mrverify.model.index import Index
from mrverify.model.libraries import Libraries
from mrverify.model.module import Unit
from mrverify.model.program import Program
from mrverify.model.reading import read_changed, worth_sharing
from mrverify.model.tokens import Token
from mrverify.results import Label
from mrverify.settings import Settings
from mrverify.vcs import Snapshot, changed_paths
from mrverify.vcs.diff import start_comparing


class Change:
    def __init__(
        self,
        base: Snapshot,
        target: Snapshot,
        settings: Settings,
        parsed: Modules | None = None,
        skims: bool = False,
        hurries: bool = False,
    ) -> None:
        """A change that `skims` has no links for the code that it leaves unread.

        One that `hurries` may parse once what both sides have, and go on before it knows that each body parses.
        Use it only if `is_spoiled` is false.
        """
        paths = changed_paths(base, target)
        file_changes = start_comparing(base, target)
        shared = {} if parsed is None else parsed
        old, new = (Program(each, settings.source_roots, shared) for each in (base, target))
        self.search = Index(new, settings.vendored)
        libraries = Libraries(settings.inert, settings.transparent, settings.acts_at_import)
        self.base = Side(old, paths, Index(old, settings.vendored, like=self.search), libraries)
        self.target = Side(new, paths, self.search, libraries)
        wait_for_compiler = self._read(hurries)
        self.files = file_changes()
        self._load(is_hopeful=wait_for_compiler is not None)
        hints = propose_files(self.base, self.base.modules, self.target, self.target.modules, self.files)
        self.files = with_more_renames(self.base, self.target, self.files, hints)
        unread = Unread(self.base, self.target, hints) if skims else None
        progress.advance("pairing definitions")
        twins = unread.twins if unread else {}
        self.pairs = propose(self.base, self.target, hints, twins)
        self.inheritance = Inheritance(self.base, self.target, self.pairs)
        self.signatures = Signatures(self.base, self.target, self.pairs, self.inheritance.moves, twins)
        # A function is the same as a method only if its calls can be followed.
        kinds = {pair: (pair.base.kind, pair.target.kind) for pair in self.pairs}
        self.pairs = [
            each for each in kinds if kinds[each] != ("function", "method") or each in self.signatures.changed
        ]
        self.file_moves = FileMoves(self.base, self.target, hints, self.pairs, self.files)
        # These units have no counterpart, and a step answers for them.
        self.accounted: dict[Unit, Label] = dict.fromkeys(self.inheritance.accounted, "moved")
        if unread:
            unread.confirm(self.pairs)
        aligned = align_pairs(self.base, self.target, self.pairs)
        self.names = Correspondence(self.base, self.target, self.file_moves, aligned)
        if unread and (reopened := unread.reopen(self.names, aligned)):
            del self.names
            aligned |= align_pairs(self.base, self.target, self.pairs, only=reopened)
            self.names = Correspondence(self.base, self.target, self.file_moves, aligned)
        self.comparisons = verify(self.names, aligned)
        self.deprecations = list(deprecations(self.names))
        self._leave_out_additions(aligned)
        if wait_for_compiler:
            wait_for_compiler()
        self._reshape(aligned)
        if unread:
            self._link(unread.reopen_for(self._links_of_forms()))

    def _read(self, hurries: bool) -> Callable[[], None] | None:
        base, target = self.base, self.target
        for side in (base, target):
            side.snapshot.preload(side.paths)
        olds, news = (list(filter(side.program.is_python, side.paths)) for side in (base, target))
        files = propose_files(base, olds, target, news) if hurries else {}
        self._shared = worth_sharing(base.program, olds, target.program, files)
        wait = read_changed(base.program, olds, target.program, news, self._shared)
        return wait if hurries or not wait else wait()

    def _leave_out_additions(self, aligned: dict[Pair, list[Row]]) -> None:
        """Account for typing and for deprecated names, and compare the pairs that hold such lines again."""
        self.retyped = retyped(self.names, self.comparisons, (self.unpaired(self.base), self.unpaired(self.target)))
        self.accounted |= dict.fromkeys(self.retyped.units, "reshaped")
        again = dict(self.retyped.rewrites)
        for each in self.deprecations:
            if pair := self.pair_of.get(each.hook):
                again[pair] = again.get(pair, {}) | dict.fromkeys(each.branches, ())
            elif each.is_whole:
                self.accounted[each.hook] = "import"
        for pair, rewrites in again.items():
            pair.rewrites |= rewrites
        realigned = align_pairs(self.base, self.target, self.pairs, only=list(again)) if again else {}
        aligned |= realigned
        self.comparisons |= verify(self.names, realigned)
        for pair in self.retyped.pairs:
            self.comparisons[pair].differences.clear()

    def _reshape(self, aligned: Mapping[Pair, list[Row]]) -> None:
        """Compare the pairs that differ again, in their normal forms. Only a group that is exact loses its edits."""
        unpaired = dict.fromkeys(self.unpaired(self.base)), dict.fromkeys(self.unpaired(self.target))
        reshaper = Reshaper(
            self.names, unpaired, self.inheritance.helpers, self.signatures.in_helpers | self.retyped.in_helpers
        )
        self.groups = reshaper.groups(self.comparisons, aligned)
        self.outcomes = {each.pair: each for group in self.groups for each in group.outcomes}
        self.helpers = {unit for group in self.groups for unit in group.helpers}
        self._pieces: list[tuple[Pair, Comparison]] = []  # Code of one unit that is now in another, or in a near miss.
        for group in self.groups:
            for outcome in group.outcomes:
                found = comparisons_of(outcome)
                keep_verified_variables(self.names, outcome.pair, found[outcome.pair])
                if group.is_exact:
                    self.comparisons[outcome.pair] = found.pop(outcome.pair)
                else:
                    own = self.comparisons[outcome.pair]
                    rebound = own.rebound_references + found[outcome.pair].rebound_references
                    self.comparisons[outcome.pair] = replace(own, rebound_references=rebound)
                self._pieces += found.items()
            self.accounted |= dict.fromkeys(group.helpers if group.is_exact else (), "reshaped")

    def _links_of_forms(self) -> Iterator[tuple[Token, Token]]:
        comparisons = (*map(self.comparisons.__getitem__, self.outcomes), *(each for _, each in self._pieces))
        return (link for each in comparisons for link in each.links)

    def _link(self, units: set[Unit]) -> None:
        """Give their links to some base units that were left unread. They are as they were, so nothing differs."""
        pairs = [pair for pair in self.pairs if pair.base in units and pair not in self.outcomes]
        aligned = align_pairs(self.base, self.target, self.pairs, only=pairs) if pairs else {}
        for pair, comparison in verify(self.names, aligned).items():
            self.comparisons[pair] = replace(self.comparisons[pair], links=comparison.links)

    def _load(self, is_hopeful: bool) -> None:
        """A file that cannot be parsed on one side is plain text on both."""
        sides = self.base, self.target
        modules = (map(side.program.module, filter(side.program.is_python, side.paths)) for side in sides)
        readable = [
            {each.path for each in found if not (each.source.is_blank if is_hopeful else each.source.error)}
            for found in modules
        ]
        for old, new, _ in self.files:
            if old and new and not (old in readable[0] and new in readable[1]):
                readable[0].discard(old)
                readable[1].discard(new)
        for side, paths in zip(sides, readable, strict=True):
            side.load(sorted(paths))
        if providing := set(providing_files(*sides)):
            for side in sides:
                side.load(sorted({*side.modules, *providing}))

    @property
    def is_spoiled(self) -> bool:
        """Whether a hurry went wrong."""
        modules = (side.modules.get(path) for side in (self.base, self.target) for path in side.paths)
        return any(module and module.source.error for module in modules) or self._mixes_sides()

    def _mixes_sides(self) -> bool:
        """Return whether code that both sides share was rewritten or taken apart. A node does not say whose it is."""
        plain = {
            unit
            for pair in (self.pairs if self._shared else ())
            if pair.base.node is pair.target.node and not pair.rewrites and pair not in self.outcomes
            for unit in (pair.base, pair.target)
        }
        for old, new in self._shared.items():
            if old in self.base.modules and new in self.target.modules:
                modules = self.base.modules[old], self.target.modules[new]
                common = set(modules[0].source.tree.body).intersection(modules[1].source.tree.body)
                common.update(
                    [node for each in modules for guard in each.guards if guard in common for node in guard.body]
                )
                if any(unit.top.node in common for each in modules for unit in each.walk() if unit not in plain):
                    return True
        return False

    def is_untouched(self, path: str) -> bool:
        return self.base.snapshot.entries.get(path) == self.target.snapshot.entries.get(path)

    @cached_property
    def wheels(self) -> Wheels:
        return Wheels(self.file_moves)

    @cached_property
    def compared(self) -> list[Pair]:
        """The pairs whose text may differ. That of a settled class may, between its members."""
        return [pair for pair in self.pairs if pair.base not in self.base.settled or pair.base.members]

    @cached_property
    def pair_of(self) -> dict[Unit, Pair]:
        """By the unit of either side. A function that left a delegate has the pair for its body."""
        ordered = sorted(self.pairs, key=lambda pair: (not pair.is_shared, pair.part != "header"))
        return {unit: pair for pair in ordered for unit in (pair.base, pair.target)}

    @cached_property
    def copies(self) -> dict[Unit, Unit]:
        """Unpaired units of either side, each with an equal one of the other side."""
        found: dict[Unit, Unit] = {}
        by_text: list[defaultdict[tuple[str, ...], list[Unit]]] = [defaultdict(list), defaultdict(list)]
        wanted = {unit.names for side in (self.base, self.target) for unit in side.units() if unit not in self.pair_of}
        for index, side in enumerate((self.base, self.target)):
            for unit in (each for each in side.units() if each.names in wanted and may_be_copy(each)):
                by_text[index][tuple(token.text for token in side.tokens(unit))].append(unit)
        for text, olds in by_text[0].items():
            news = by_text[1].get(text, [])
            for old in (unit for unit in olds if unit not in self.pair_of):
                found.update((old, new) for new in news[:5] if self.names.are_twins(old, new))
            for new in (unit for unit in news if unit not in self.pair_of):
                found.update((new, old) for old in olds[:5] if self.names.are_twins(old, new))
        return found

    def unpaired(self, side: Side) -> Iterator[Unit]:
        """Units that are new, or gone."""
        for unit in side.units():
            if unit not in self.pair_of and unit not in self.copies and unit not in self.names.aliases:
                if unit not in self.accounted:
                    yield unit

    @cached_property
    def links(self) -> dict[str, list[tuple[Pair, Token, Token]]]:
        """Verified tokens, by kind."""
        found: defaultdict[str, list[tuple[Pair, Token, Token]]] = defaultdict(list)
        for pair, comparison in (*self.comparisons.items(), *self._pieces):
            for old, new in comparison.links:
                found[old.kind].append((pair, old, new))
        return found

    @cached_property
    def renamed(self) -> list[Pair]:
        """Pairs whose new name was accepted."""
        named = (pair for pair in self.pairs if pair.changes_name and pair.base.name and pair.part != "body")
        return [pair for pair in named if self.names.partner.get(pair.base) is pair.target and self._is_one(pair)]

    def _is_one(self, pair: Pair) -> bool:
        return self.names.forward.get(definition(pair.base)) == definition(pair.target)

    @cached_property
    def relocated(self) -> list[Pair]:
        """Pairs whose module has another path, the members of a moved class included."""
        return [pair for pair in self.pairs if pair.changes_file]
