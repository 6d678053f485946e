"""Signatures that changed together with their callers, and calls that pass the same arguments in another way.

Each side of a call is rewritten to say which parameter gets which argument. The rule `changed-signature` then answers
for the calls that were not rewritten, and for the other functions that a rewritten call may reach.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mrverify.check.callers import callers
from mrverify.check.match.parameters import propose_signature
from mrverify.check.normalize.evaluation import Mark
from mrverify.check.normalize.methods import Rewrites, parameter_names, self_name
from mrverify.check.normalize.signatures.arguments import Passed, acts, in_one_order, passed_by_name, passed_to
from mrverify.check.normalize.signatures.definitions import given_variables, is_sound, rewrite_definition
from mrverify.check.normalize.signatures.forwarding import behind_forwarders
from mrverify.check.normalize.signatures.popped import Popped, popped_keywords
from mrverify.check.normalize.signatures.signature import NEW, OLD, Signature, has_default
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import Reference, definition
from mrverify.model.module import Module, Unit
from mrverify.model.routines import (
    bind,
    fixed_signature,
    is_certain,
    is_class_receiver,
    routine_called,
    routine_of,
)
from mrverify.model.syntax import Function, dotted, last_name, nodes_of, parameters, position
from mrverify.model.tokens import reference_token


class Site(NamedTuple):
    """A call as each side writes it. It has no signature if that is the standard library's or a dataclass's."""

    pair: Pair
    calls: tuple[ast.Call, ast.Call]
    signature: Signature | None
    passed: tuple[list[Passed], list[Passed]]


class _Call(NamedTuple):
    unit: Unit
    node: ast.Call


class Signatures:
    def __init__(
        self, base: Side, target: Side, pairs: Sequence[Pair], inherited: Iterable[Pair], twins: Mapping[Unit, Unit]
    ) -> None:
        """`twins` have headers of the same text."""
        self.sides, self._inherited, self._twins = (base, target), set(inherited), twins
        whole = [pair for pair in pairs if pair.part == "whole" and not pair.passed and not _is_plain_conversion(pair)]
        self._pairs: dict[ast.AST, Pair] = {
            pair.base.node: pair for pair in whole if isinstance(pair.base.node, Function)
        }
        self._partners = {pair.base: pair.target for pair in pairs if pair.base.kind == "class"}
        self._renames = {pair.base.name: pair.target.name for pair in whole if pair.changes_name}
        self._known: dict[ast.AST, Signature | None] = {}
        differing = [pair for pair in pairs if pair.part != "header" and self._differs(pair)]
        self.popped = {pair: found for pair in differing if (found := self._popped(pair))}
        for pair, popped in self.popped.items():
            pair.rewrites |= popped.rewrites
            pair.variables = popped.variables
            self._known[pair.base.node] = None
        candidates = {
            pair: self.of(pair.base.module, pair.base.node) for pair in self._pairs.values() if self._is_reshaped(pair)
        }
        self.changed = {pair: found for pair, found in candidates.items() if found and found.is_changed}
        self.converted = {pair for pair, found in self.changed.items() if found.is_converted}
        self._by_name = {found.old.node.name: found for found in self.changed.values() if found.old.holder}
        self._unpaired = [_functions_without_pair(side, pairs) if self.changed else {} for side in self.sides]
        self._first_sites: dict[ast.Call, Site] = {}  # These calls stand in a new or a lost helper.
        self.sites = [site for pair in differing for site in self._sites(pair)]
        converted = (each for each in self.sites if each.signature and each.signature.is_converted)
        self.rerouted = {call.func for site in converted for call in site.calls}
        for pair, signature in self.changed.items():
            pair.rewrites |= rewrite_definition(signature, OLD) | rewrite_definition(signature, NEW)
            pair.conversion, pair.variables = None, given_variables(signature)
        self.in_helpers: Rewrites = {}  # These hold wherever a helper is inlined.
        numbers: dict[ast.Call, int] = {}
        for number, site in enumerate(self.sites):
            shared = next((call for call in site.calls if call in self._first_sites), None)
            self._rewrite(site, numbers.setdefault(shared, number) if shared else number)
            self.in_helpers |= {shared: site.pair.rewrites.pop(shared)} if shared else {}

    def _differs(self, pair: Pair) -> bool:
        old, new = self.sides[OLD].skimmed(pair.base), self.sides[NEW].skimmed(pair.target)
        return len(old) != len(new) or any(a.text != b.text for a, b in zip(old, new, strict=True))

    def _popped(self, pair: Pair) -> Popped | None:
        if self._pairs.get(pair.base.node) is not pair or self._changes_class(pair) or pair.is_shared:
            return None
        units = zip(self.sides, (pair.base, pair.target), strict=True)
        old, new = (routine_of(side.classes, unit.module, unit.node) for side, unit in units)
        return popped_keywords(self.sides, (old, new)) if old and new else None

    def _is_reshaped(self, pair: Pair) -> bool:
        """Return whether the header or the place of a function may call for another form of call."""
        old, new = pair.base, pair.target
        if self._twins.get(old) is new:
            return not pair.is_shared and self._changes_class(pair)
        outlines = [_outline(each.node) for each in (old, new) if isinstance(each.node, Function)]
        return not pair.is_shared and (outlines[OLD] != outlines[NEW] or self._changes_class(pair))

    def _changes_class(self, pair: Pair) -> bool:
        old, new = pair.base.parent, pair.target.parent
        return (self._partners.get(old, old) if old else None) is not new and pair not in self._inherited

    def of(self, module: Module, node: ast.AST) -> Signature | None:
        """Return how a function of the base takes its arguments on both sides, if calls of it can be compared."""
        if node not in self._known:
            self._known[node] = self._find(module, node)
        return self._known[node]

    def _find(self, module: Module, node: ast.AST) -> Signature | None:
        base, target = self.sides
        pair, old = self._pairs.get(node), routine_of(base.classes, module, node)
        if old and module.path not in base.modules:
            return Signature((old, old), {name: name for name in old.signature.parameters})
        new = routine_of(target.classes, pair.target.module, pair.target.node) if pair else None
        if not (pair and old and new):
            return None
        found = propose_signature(old, new)
        takes_receiver_alike = old.style == new.style and found.kept.get(old.receiver, "") == new.receiver
        if self._changes_class(pair) and takes_receiver_alike and old.receiver:
            return None  # Its `self` is an object of another class now, which no form of call makes up for.
        found.is_converted = self._changes_class(pair) or not takes_receiver_alike
        if not found.is_changed:
            return found
        gains_default = any(has_default(other) > has_default(one) for one, other in found.counterparts())
        is_for_all = found.is_compatible and not gains_default
        return found if is_sound(self.sides, found) and (is_for_all or self._is_called(found)) else None

    def _sites(self, pair: Pair) -> Iterator[Site]:
        """Pair calls by name and order. Where their numbers differ, count those in new or lost helpers too."""
        own, spread = self._by_callee(pair, False), self._by_callee(pair, True) if self.changed else {}
        for name, found in (spread | own).items():
            is_even = name in own and len(found[OLD]) == len(found[NEW])
            olds, news = found if is_even else spread.get(name, found)
            for old, new in zip(olds, news, strict=True) if len(olds) == len(news) else ():
                if (old.unit, new.unit) == (pair.base, pair.target):
                    yield from filter(None, [self._site(pair, (old.node, new.node))])
                elif old.unit is pair.base or new.unit is pair.target:
                    yield from self._site_in_helper(pair, old, new)

    def _site_in_helper(self, pair: Pair, old: _Call, new: _Call) -> Iterator[Site]:
        """A helper's call gets one form wherever the helper is inlined, so all its sites must have one signature."""
        site = self._site(Pair(old.unit, new.unit, "body", rewrites=pair.rewrites), (old.node, new.node))
        if site and site.signature and not site.signature.is_converted:
            call = new.node if old.unit is pair.base else old.node
            if self._first_sites.setdefault(call, site).signature is site.signature:
                yield site

    def _by_callee(self, pair: Pair, enters_helpers: bool) -> dict[str, tuple[list[_Call], list[_Call]]]:
        found: defaultdict[str, tuple[list[_Call], list[_Call]]] = defaultdict(lambda: ([], []))
        for which, unit in enumerate((pair.base, pair.target)):
            for call in self._calls(which, unit, {unit} if enters_helpers else None):
                binding = self.sides[which].resolver.binding(call.unit.module, call.node.func)
                name = binding.short_name if binding else last_name(call.node.func)
                found[name if which else self._renames.get(name, name)][which].append(call)
        return dict(found)

    def _calls(self, which: int, unit: Unit, entered: set[Unit] | None) -> Iterator[_Call]:
        """Yield the calls of a unit in the order of the text, and those of each helper that was not `entered` yet."""
        side, calls = self.sides[which], [] if unit.kind == "class" else nodes_of(ast.Call, unit.node)
        for node in sorted(calls, key=position):
            yield _Call(unit, node)
            if entered and last_name(node.func) in self._unpaired[which]:
                routine = routine_called(side.classes, unit.module, node)
                helper = routine.module.by_node.get(routine.node) if routine else None
                if helper and helper in self._unpaired[which].get(helper.name, ()) and helper not in entered:
                    entered.add(helper)
                    yield from self._calls(which, helper, entered)

    def _site(self, pair: Pair, calls: tuple[ast.Call, ast.Call]) -> Site | None:
        modules = pair.base.module, pair.target.module
        is_respelled = _shape(calls[OLD]) != _shape(calls[NEW])
        if not (is_respelled or self.changed) or ast.dump(calls[OLD]) == ast.dump(calls[NEW]):
            return None
        signature = self._called(modules[OLD], calls[OLD])
        if (
            signature
            and (signature.is_changed or _is_repassed(calls))
            and self._reaches(modules[NEW], calls[NEW], signature)
        ):
            old, new = (passed_to(self.sides[i], modules[i], calls[i], signature, i) for i in (OLD, NEW))
        elif not signature and _is_repassed(calls):
            old, new = (self._passed_to_library(i, modules[i], calls[i]) for i in (OLD, NEW))
        else:
            return None
        if (
            old is None
            or new is None
            or not all(self._may_lose_owner(i, modules[i], calls[i], signature) for i in (OLD, NEW))
        ):
            return None
        old, new = (in_one_order(self.sides[i], modules[i], each) for i, each in enumerate((old, new)))
        return Site(pair, calls, signature, (old, new)) if _labels(old) == _labels(new) else None

    def _called(self, module: Module, call: ast.Call) -> Signature | None:
        classes = self.sides[OLD].classes
        if routine := routine_called(classes, module, call):
            routine = behind_forwarders(classes, routine) or routine
            return self.of(routine.module, routine.node)
        is_unknown = isinstance(call.func, ast.Attribute) and classes.callee(module, call.func) is None
        if is_unknown and isinstance(call.func, ast.Attribute) and call.func.attr != "__init__":
            return self._by_name.get(call.func.attr) if classes.receiver(module, call.func.value) is None else None
        return None

    def _reaches(self, module: Module, call: ast.Call, signature: Signature) -> bool:
        """Return whether a call of the target may be rewritten as one of a routine, though it takes another route."""
        if not signature.is_converted:
            return True  # What is called stays as it is written, and is compared.
        found, func = routine_called(self.sides[NEW].classes, module, call), call.func
        if signature.new.style != "method":
            return found == signature.new
        return (
            isinstance(func, ast.Attribute) and func.attr == signature.new.node.name and found in (None, signature.new)
        )

    def _passed_to_library(self, which: int, module: Module, call: ast.Call) -> list[Passed] | None:
        signature = fixed_signature(self.sides[which].classes, module, call)
        bound = bind(signature, call.args, call) if signature and is_certain(signature, call.args, call) else None
        return None if bound is None else passed_by_name(bound, call)

    def _rewrite(self, site: Site, number: int) -> None:
        """Write a call as `f[mark](...)`, with its arguments in one order. The mark says which parameter gets each."""
        signature, rewrites = site.signature, site.pair.rewrites
        for which, (call, passed) in enumerate(zip(site.calls, site.passed, strict=True)):
            mark = ast.copy_location(ast.Constant(Mark(f"{number}: {_labels(passed)}".encode())), call)
            func = ast.copy_location(ast.Subscript(call.func, mark, ast.Load()), call)
            values = [each.value.value if isinstance(each.value, ast.keyword) else each.value for each in passed]
            rewrites[call] = [ast.copy_location(ast.Call(func, values, []), call)]
            if signature and signature.is_converted and (routine := signature.routines[which]).holder:
                module, binding = (
                    (site.pair.base, site.pair.target)[which].module,
                    definition(routine.module.by_node[routine.node]),
                )
                rewrites[call.func] = [reference_token(Reference(module, call.func, routine.node.name, binding))]

    def _may_lose_owner(self, which: int, module: Module, call: ast.Call, signature: Signature | None) -> bool:
        """Return whether what a converted method is looked up on is one of its arguments, or else does nothing."""
        if not (signature and signature.is_converted and (routine := signature.routines[which]).holder):
            return True
        owner, side = getattr(call.func, "value", None), self.sides[which]
        if owner is None or last_name(getattr(owner, "func", None)) == "super":
            return False
        is_passed = bool(routine.receiver) and not is_class_receiver(side.classes, module, owner)
        uses = (side.resolver.reference(module, each) for each in ast.walk(owner) if isinstance(each, ast.Name))
        if not is_passed and any(each and (each.typing_only or each.binding.is_broken) for each in uses):
            return False
        return is_passed or (bool(dotted(owner)) and not acts(side, module, owner))

    def _is_called(self, signature: Signature) -> bool:
        """Return whether the base calls a routine itself, so that no framework need be what fills its parameters."""
        is_test = signature.old.node.name.startswith(("test", "pytest_"))
        return not is_test and any(each.call for each in callers(self.sides[OLD], signature.old))


def _is_plain_conversion(pair: Pair) -> bool:
    """Return whether a method became a function that has its other parameters as they were, but for their names."""
    if pair.conversion is None:
        return False
    olds = parameter_names(pair.base)[bool(self_name(pair.base)) and not pair.conversion.keeps_self :]
    news = [name for name in parameter_names(pair.target) if name not in pair.conversion.attributes]
    return len(olds) == len(news) and all(a == b or a not in news for a, b in zip(olds, news, strict=True))


def _labels(passed: list[Passed]) -> list[str]:
    return [each.label + f"={getattr(each.value, 'arg', '')}" for each in passed]


def _outline(node: Function) -> object:
    given = node.args
    counts = len(given.posonlyargs), len(given.args), len(given.defaults), [not each for each in given.kw_defaults]
    return counts, [each.arg for each in parameters(given)], list(map(last_name, node.decorator_list))


def _functions_without_pair(side: Side, pairs: Sequence[Pair]) -> dict[str, list[Unit]]:
    paired, found = {unit for pair in pairs for unit in (pair.base, pair.target)}, dict[str, list[Unit]]()
    for unit in (each for module in side.modules.values() for each in module.walk()):
        if isinstance(unit.node, Function) and unit not in paired:
            found.setdefault(unit.name, []).append(unit)
    return found


def _shape(call: ast.Call) -> tuple[int, list[str | None]]:
    return len(call.args), [keyword.arg for keyword in call.keywords]


def _is_repassed(calls: tuple[ast.Call, ast.Call]) -> bool:
    """Return whether two calls differ in how they pass arguments, and not only in the names of keywords."""
    (old_count, olds), (new_count, news) = map(_shape, calls)
    is_renamed = len(olds) == len(news) and all(a == b or a not in news for a, b in zip(olds, news, strict=True))
    return old_count != new_count or not is_renamed
