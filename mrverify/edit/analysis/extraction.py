"""What a run of statements needs, and what it gives back, if it is to become a function."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from mrverify.edit.analysis.closures import frame_reader, is_deferred, own_nodes
from mrverify.edit.analysis.flow import Flow, Point, is_live, reached
from mrverify.edit.analysis.resolver import ValueResolver
from mrverify.edit.errors import Refused, warn
from mrverify.edit.syntax.members import line_span
from mrverify.edit.syntax.nodes import last_name
from mrverify.edit.syntax.scopes import LexicalScope, Use


class Extraction:
    def __init__(self, resolver: ValueResolver, function: LexicalScope, statements: Sequence[cst.CSTNode]) -> None:
        self.source, self.function, self.statements = resolver.source(function), function, statements
        self.span = line_span(self.source, statements[0])[0], line_span(self.source, statements[-1])[1]
        self.uses = self.source.uses_in(self.span)
        self._flow = flow = Flow(resolver, function)
        self._entries, self._exits = flow.before[statements[0]], flow.after[statements[-1]]
        self._nodes = list(own_nodes(statements))
        self.returns = any(isinstance(node, cst.Return) for node in self._nodes)
        self.yields = any(isinstance(node, cst.Yield) for node in self._nodes)
        self.awaits = any(isinstance(node, cst.Await | cst.Asynchronous) for node in self._nodes)
        self.falls_through = not set(self._exits).isdisjoint(reached(self._entries, self._holds))
        self.parameters: list[str] = []
        self.results: list[str] = []
        self._require_whole()
        own: dict[str, list[Use]] = {}
        for use in self.uses:
            if use.owner is function and not use.typing:
                own.setdefault(use.name, []).append(use)
        for name, uses in own.items():
            self._place(name, uses)
        self.parameters.sort(key=lambda name: function.bindings[name][0].start)

    def _holds(self, point: Point) -> bool:
        return self.span[0] <= point.at < self.span[1] and point not in self._exits

    def _refusal(self, at: int, reason: str) -> Refused:
        return Refused(f"{self.source.at(at)}: {reason}")

    def _require_whole(self) -> None:
        """Refuse what means something else in another function."""
        source, start = self.source, self.span[0]
        if call := frame_reader(source, source.span(self.function.node)):
            raise self._refusal(source.span(call)[0], f"`{last_name(call)}` sees all local variables; remove it first")
        for node in self._nodes:
            at = source.span(node)[0]
            if isinstance(node, cst.Break | cst.Continue):
                loops = (each for each in source.ancestors(node) if isinstance(each, cst.For | cst.While))
                if not any(start <= source.span(loop)[0] and at < source.span(loop.body)[1] for loop in loops):
                    raise self._refusal(at, f"`{source.code(node)}` cannot leave a function; take in its whole loop")
            elif isinstance(node, cst.Global | cst.Nonlocal):
                raise self._refusal(at, "a declaration holds for its whole function; start below it")
            elif isinstance(node, cst.Return) and self.falls_through and not self._ends_the_function():
                raise self._refusal(at, "only some paths return; extract up to the function's end, or below this line")
            elif isinstance(node, cst.Yield) and getattr(self.function.node, "asynchronous", None):
                raise self._refusal(at, "an async generator cannot delegate to another; leave the `yield` out")
            elif isinstance(node, cst.Arg) and last_name(node.keyword) == "stacklevel":
                warn(f"{source.at(at)}: `stacklevel` now counts from one frame deeper; add 1 to it")
        tries = [each for each in source.ancestors(self.statements[0]) if isinstance(each, cst.Try)]
        for kind in (handler.type for each in tries for handler in each.handlers if handler.type):
            if (self.yields or self.awaits) and "StopIteration" in source.code(kind):
                raise self._refusal(source.span(kind)[0], "StopIteration would not get here; take in the whole `try`")

    def _ends_the_function(self) -> bool:
        node, parents = self.statements[-1], self.source.parents
        while node is not self.function.node:
            holder = parents[node]
            if isinstance(holder, cst.IndentedBlock) and holder.body[-1] is not node:
                return False
            if not isinstance(holder, cst.IndentedBlock | cst.If | cst.Else | cst.With | cst.FunctionDef):
                return False
            node = holder
        return True

    def _place(self, name: str, uses: list[Use]) -> None:
        """Make a variable a parameter, a result, both, or local to the new function."""
        flow, at = self._flow, uses[0].start
        inside = [point for point in flow.points if point.name == name and self._holds(point)]
        writes = [point for point in inside if point.action != "read"]
        self._require_unshared(name, uses, writes)
        escapes = [each for each in reached(writes, self._holds) if not self._holds(each) and each not in self._exits]
        if is_live(escapes, name):
            raise self._refusal(
                at, f"{name!r} is read after an exception or a return from these lines; take in the whole `try`"
            )
        is_result = bool(writes) and self.falls_through and is_live(self._exits, name)
        if is_result and flow.may_be_unbound(name, self._exits):
            raise self._refusal(at, f"{name!r} is read later, and may be unbound; give it a value above these lines")
        unwritten = reached(self._entries, lambda each: self._holds(each) and each not in writes)
        is_needed = is_live(self._entries, name, self._holds) or (is_result and set(self._exits) & set(unwritten))
        if is_needed and flow.may_be_bound(name, self._entries):
            if flow.may_be_unbound(name, self._entries):
                raise self._refusal(at, f"{name!r} may be unbound here; give it a value above these lines")
            self.parameters.append(name)
            if any(use.site for use in self.function.bindings[name]) and any("." in use.chain for use in uses):
                warn(f"{self.source.at(at)}: the import {name!r} becomes a parameter, which `check` leaves to read")
        if is_result:
            self.results.append(name)
        elif any("Temporary" in last_name(use.value) and not use.entered for use in uses):
            warn(f"{self.source.at(at)}: {name!r} is now freed when the new function returns; see that this is right")

    def _require_unshared(self, name: str, uses: list[Use], writes: list[Point]) -> None:
        """The two functions each get a variable of their own, so no closure may see the other one change."""
        source, flow = self.source, self._flow
        points = [point for point in flow.points if point.name == name]
        later = [each for each in reached(self._exits) if each.name == name and each.action != "read"]
        for use in source.named(name):
            if use.owner is not self.function or use.typing or not is_deferred(source, use):
                continue
            if use in uses:
                is_torn = bool(later) or (use.binds and not all(map(self._holds, points)))
            else:
                made = max((point.at for point in points if point.at <= use.start), default=-1)
                is_earlier = not set(self._entries).isdisjoint(reached(each for each in points if each.at == made))
                is_torn = (use.binds and (is_earlier or any(is_deferred(source, each) for each in uses))) or (
                    is_earlier and bool(writes)
                )
            if is_torn:
                raise self._refusal(
                    use.start, f"this closure would no longer share {name!r}; take in all that uses it, or none"
                )
