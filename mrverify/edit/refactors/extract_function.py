"""Turn a run of statements into a function or a method, and leave a call in their place."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

import libcst as cst

from mrverify.edit.analysis.closures import class_around
from mrverify.edit.analysis.extraction import Extraction
from mrverify.edit.analysis.overrides import OverrideGroup
from mrverify.edit.analysis.resolver import Defined, Symbol, ValueResolver
from mrverify.edit.analysis.unseen_users import warn_of_unseen_users
from mrverify.edit.errors import Refused, missing, require_identifier
from mrverify.edit.refactors.move import send_away
from mrverify.edit.syntax.blocks import shift
from mrverify.edit.syntax.captures import is_mangled, mangled_within
from mrverify.edit.syntax.members import Member, comments_above, line_span, members, paste
from mrverify.edit.syntax.nodes import is_docstring
from mrverify.edit.syntax.offsets import Edit, line_at, margin, with_newline
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile, is_receiver
from mrverify.edit.syntax.traversal import descendants
from mrverify.edit.workspace import Workspace


def extract_function(
    workspace: Workspace, path: str, within: str, name: str, ends: tuple[str, str], to: str | None
) -> None:
    source, resolver = workspace.source(path), ValueResolver(workspace)
    function = source.scope_named(within)
    if function.kind != "function":
        raise Refused(f"{within!r} is no function of {path}; give `within` as 'function' or 'Class.method'")
    for namesake in function.holder.definitions(function.name):  # A property's getter and setter have one name.
        if all(end.strip() in source.code(namesake.node) for end in ends):
            function = namesake
    block = Extraction(resolver, function, _statements(source, function, *ends))
    helper = _Helper(resolver, block, name, is_leaving=to not in (None, path))
    workspace.apply(source, helper.edits())
    if to and to != path:
        send_away(workspace, path, helper.name, to, origins=within.split(".")[:1])


def _statements(source: SourceFile, function: LexicalScope, first: str, last: str) -> Sequence[cst.CSTNode]:
    body = cst.ensure_type(function.node, cst.FunctionDef).body
    nodes = descendants(body, skip=cst.FunctionDef | cst.ClassDef | cst.SimpleStatementLine)
    blocks = [node.body for node in nodes if isinstance(node, cst.IndentedBlock)]
    texts = {node: source.text[slice(*line_span(source, node))].lstrip() for block in blocks for node in block}
    starts = {end: _starting_with(source, texts, end) for end in (first, last)}
    for end, nodes_of_end in starts.items():
        if not end.strip() or not nodes_of_end:
            raise missing(source.describe(function), end, [text.splitlines()[0] for text in texts.values()])
    found = [
        block[i : j + 1]
        for block in blocks
        for i in (at for at, node in enumerate(block) if node in starts[first])
        for j in (at for at, node in enumerate(block) if node in starts[last] and at >= i)
    ]
    if not found:
        raise Refused(
            f"{first!r} and {last!r} must start two statements of one block of {function.name}, in that order"
        )
    if len(found) > 1:
        places = [f"{source.at(source.span(run[0])[0])} to {source.at(source.span(run[-1])[0])}" for run in found[:3]]
        raise Refused(f"{first!r} to {last!r} is ambiguous: it fits {' and '.join(places)}; give more of the text")
    if found[0][0] is body.body[0] and is_docstring(found[0][0]):
        raise Refused(f"{first!r} is the docstring of {function.name}; start below it")
    return found[0]


def _starting_with(source: SourceFile, texts: dict[cst.BaseStatement, str], start: str) -> list[cst.BaseStatement]:
    """A decorated definition may be given without its decorators, where no statement starts so."""
    start = with_newline(start.lstrip(), source.newline)
    found = [node for node in texts if texts[node].startswith(start)]
    return found or [node for node in texts if source.text.startswith(start, source.span(node)[0])]


class _Helper:
    """The new function. It is a method if it needs `self`, or if its name is given with the class."""

    def __init__(self, resolver: ValueResolver, block: Extraction, name: str, *, is_leaving: bool) -> None:
        self._resolver, self._block, self._source, function = resolver, block, block.source, block.function
        owner, _, self.name = name.rpartition(".")
        require_identifier(self.name)
        receiver = next((each for each in function.bindings if is_receiver(function, each)), "")
        receiver = receiver if len(function.bindings.get(receiver, ())) == 1 else ""
        needs_class = bool(class_around(function)) and (
            any(use.name in ("super", "__class__") for use in block.uses)
            or bool(mangled_within(block.source, block.span))
        )
        is_method = needs_class or bool(owner) or (receiver in block.parameters and not is_leaving)
        self._receiver = receiver if is_method and not is_leaving else ""
        self._home = (
            function.holder
            if is_method
            else next(s for s in function.holder.outwards() if s.kind in ("module", "function"))
        )
        if owner and (function.holder.kind != "class" or owner.rpartition(".")[2] != function.holder.name):
            raise Refused(f"{function.name} is no method of {owner}; give the new name without a class")
        if is_method and not self._receiver and not (function.holder.kind == "function" and not is_leaving):
            raise Refused(f"these lines of {function.name} need their class, so they can only become a method of it")
        self._require_reach(is_leaving)
        self._require_free()

    def _require_reach(self, is_leaving: bool) -> None:
        """Find a scope from which the new function sees the outer variables that its lines read."""
        source, block = self._source, self._block
        outer = [use for use in block.uses if use.owner in list(block.function.outwards())[1:-1]]
        for use in outer:
            if is_leaving or use.owner not in self._home.outwards():
                raise Refused(f"{source.at(use.start)}: {use.name!r} would be out of the new function's reach")
        if is_leaving:
            self._home = source.module

    def _require_free(self) -> None:
        source, function, name = self._source, self._block.function, self.name
        if self._receiver:
            family = OverrideGroup(self._resolver, function.holder, name)
            for cls in family.kin:
                if self._resolver.defines(cls, name) or family.outside_base():
                    raise Refused(f"{cls.name} in {cls.path} already has {name!r}; choose another name")
            warn_of_unseen_users(self._resolver, family)
            return
        if is_mangled(name) and class_around(function):
            raise Refused(f"inside a class Python would mangle {name!r}; use one underscore")
        for use in source.named(name):
            if use.owner in function.outwards():
                raise Refused(f"{source.at(use.start)}: {name!r} is taken; choose another name for the function")

    def edits(self) -> list[Edit]:
        source, block = self._source, self._block
        text, (start, end) = source.text, block.span
        top = comments_above(text, start, self._end_of_previous())
        indent = margin(line_at(text, start))
        holder = next(member for member in members(source, self._home) if member.holds(start))
        outer = margin(line_at(text, holder.start))
        inner = outer + source.syntax.module.default_indent
        body = shift(text[top:end], indent, inner)
        code = self._lines(outer, self._header()) + self._lines(inner, self._declarations()) + body
        code += self._lines(inner, [f"return {', '.join(block.results)}"] if block.results else [])
        call = Edit(top, end, self._lines(indent, [self._call()]))
        if self._receiver:
            addition = paste(source, code, after=self._siblings(holder)[-1])
            return [call._replace(end=min(end, addition.start)), addition]
        return [call, paste(source, code, before=self._siblings(holder)[0])]

    def _siblings(self, holder: Member) -> list[Member]:
        """Nothing may come between a function and its overloads."""
        every = members(self._source, self._home)
        first = last = holder.index
        while holder.names and first and every[first - 1].names == holder.names:
            first -= 1
        while holder.names and last + 1 < len(every) and every[last + 1].names == holder.names:
            last += 1
        return every[first : last + 1]

    def _end_of_previous(self) -> int:
        source, first = self._source, self._block.statements[0]
        suite = cst.ensure_type(source.parents[first], cst.IndentedBlock).body
        index = next(at for at, each in enumerate(suite) if each is first)
        return line_span(source, suite[index - 1])[1] if index else 0

    def _lines(self, indent: str, lines: Sequence[str]) -> str:
        return "".join(indent + line + self._source.newline for line in lines)

    @property
    def _passed(self) -> list[str]:
        return [name for name in self._block.parameters if name != self._receiver]

    def _header(self) -> list[str]:
        block = self._block
        listed = [self._receiver] * bool(self._receiver)
        listed += [f"{name}: {hint}" if (hint := self._hint_of(name)) else name for name in self._passed]
        is_class = self._receiver and isinstance(
            self._resolver.meaning(Symbol(block.function, self._receiver)), Defined
        )
        returns = f" -> {hint}" if (hint := self._result_hint()) else ""
        return ["@classmethod"] * bool(is_class) + [
            f"{'async ' * block.awaits}def {self.name}({', '.join(listed)}){returns}:"
        ]

    def _hint_of(self, name: str) -> str:
        return self._hint(next((use.annotation for use in self._block.function.bindings[name] if use.annotation), None))

    def _hint(self, annotation: cst.BaseExpression | None) -> str:
        """Return an annotation's text, if the new header can evaluate it too."""
        source, function = self._source, self._block.function
        if not annotation:
            return ""
        for use in source.uses_in(source.span(annotation)):
            is_known = use.scope is not function or source.postponed or hasattr(builtins, use.name)
            if use.owner is not source.module or not (is_known or self._is_imported(use.name)):
                return ""
        code = source.code(annotation)
        return "" if "\n" in code else code

    def _is_imported(self, name: str) -> bool:
        start, uses = self._block.span[0], self._source.module.bindings.get(name, ())
        return any(use.site and use.site.at_top and use.start < start for use in uses)

    def _result_hint(self) -> str:
        block = self._block
        returns = getattr(block.function.node, "returns", None)
        if not returns or block.yields or not (block.returns or block.falls_through):
            return ""
        if block.returns:
            is_generator = any(isinstance(node, cst.Yield) for node in descendants(block.function.node))
            return "" if is_generator else self._hint(returns.annotation)
        hints = [self._hint_of(name) for name in block.results]
        return "None" if not hints else hints[0] if len(hints) == 1 else ""

    def _declarations(self) -> list[str]:
        block = self._block
        written = dict.fromkeys(use.name for use in block.uses if use.binds and use.scope is block.function)
        declared = {name: block.function.declared.get(name) for name in written}
        return [f"{kind.__name__.lower()} {name}" for name, kind in declared.items() if kind]

    def _call(self) -> str:
        block = self._block
        call = f"{self._receiver}.{self.name}" if self._receiver else self.name
        call = f"{'await ' * block.awaits}{'yield from ' * block.yields}{call}({', '.join(self._passed)})"
        if block.returns:
            return f"return ({call})" if block.yields else f"return {call}"
        return f"{', '.join(block.results)} = {call}" if block.results else call
