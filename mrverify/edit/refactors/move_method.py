"""Move a method to another class, and turn its calls round to match."""

from __future__ import annotations

import re

import libcst as cst

from mrverify.edit.analysis.arguments import bind, is_bound, is_steady, require_call, signature_of
from mrverify.edit.analysis.classes import class_named, instance_name, metaclass_of, require_portable
from mrverify.edit.analysis.cycles import refuse_new_cycles
from mrverify.edit.analysis.overrides import Doubts, OverrideGroup
from mrverify.edit.analysis.references import Reference, References
from mrverify.edit.analysis.resolver import Defined, Instance, Symbol, ValueResolver, class_of
from mrverify.edit.analysis.spelling import ImportSpelling, stem_of
from mrverify.edit.analysis.unseen_users import warn_of_unseen_users
from mrverify.edit.errors import Refused, warn
from mrverify.edit.imports.changes import Changes
from mrverify.edit.refactors.class_members import carry, require_top_level
from mrverify.edit.refactors.method_to_function import method_named, require_plain
from mrverify.edit.syntax.commas import Item, argument_span, inside_brackets, parameter_spans, rewritten
from mrverify.edit.syntax.members import select
from mrverify.edit.syntax.nodes import dotted_name
from mrverify.edit.syntax.offsets import Edit, Span, line_start
from mrverify.edit.syntax.precedence import as_receiver
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace


def move_method(
    workspace: Workspace, path: str, name: str, into: tuple[str, str | None], via: str | None, doubts: Doubts
) -> None:
    """`into` is the new class, and the file that has it if `path` neither defines nor imports it."""
    source, resolver = workspace.source(path), ValueResolver(workspace)
    method, cls = method_named(source, name), class_named(resolver, into[1] or path, into[0])
    require_top_level(source, method.holder)
    require_top_level(resolver.source(cls), cls)
    require_plain(resolver, method, OverrideGroup(resolver, method.holder, method.name))
    require_portable(source, select(source, name))
    family = OverrideGroup(resolver, cls, method.name)
    if family.outside_base() or any(resolver.defines(each, method.name) for each in family.kin):
        raise Refused(f"{cls.name} or a class related to it already has {method.name!r}; rename it, or use `pull_up`")
    if metaclass := metaclass_of(resolver, cls) or metaclass_of(resolver, method.holder):
        raise Refused(f"the metaclass {metaclass} would notice that {method.name} has moved; use `edit`")
    references = References(resolver, Symbol(method.holder, method.name), doubts)
    references.require_no_patch()
    for each in (family, OverrideGroup(resolver, method.holder, method.name)):
        warn_of_unseen_users(resolver, each)
    moved = _MovedMethod(resolver, method, cls, via or _receiver_of(resolver, method, cls))
    for reference in references.reads:
        moved.rewrite(reference)
    moved.changes.apply()
    carry(workspace, select(workspace.source(path), name), cls)
    refuse_new_cycles(workspace, [each for each in workspace.changed if each.endswith(".py")])


def _receiver_of(resolver: ValueResolver, method: LexicalScope, cls: LexicalScope) -> str:
    """Return the one parameter or field that holds an instance of the class; nothing for a method that stays static."""
    source, names = resolver.source(method), [each.name for each in signature_of(_node(method).params)]
    found = [name for name in names if resolver.meaning(Symbol(method, name)) == Instance(cls)]
    if "staticmethod" in method.decorators:
        return names[0] if names and (names[0] == "self" or names[0] in found) else ""
    start, end = source.span(method.node)
    for access in source.accesses:
        if start <= access.start < end and dotted_name(access.receiver) in names[:1] and access.node:
            if resolver.evaluate(source, access.node) == Instance(cls):
                found.append(dotted_name(access.node))
    if len(set(found)) != 1:
        raise Refused(f"which {cls.name} is {method.name} to be called on? Give `via`, as 'parameter' or 'self.field'")
    return found[0]


def _node(method: LexicalScope) -> cst.FunctionDef:
    return cst.ensure_type(method.node, cst.FunctionDef)


class _MovedMethod:
    """If the body still needs its old `self`, that becomes the first parameter after the new one."""

    def __init__(self, resolver: ValueResolver, method: LexicalScope, cls: LexicalScope, via: str) -> None:
        self._resolver, self._method, self._cls, self._source = resolver, method, cls, resolver.source(method)
        self.changes, self._signature = Changes(resolver.workspace), signature_of(_node(method).params)
        self._parameter, _, self._field = via.partition(".")
        self._is_static, self._old = "staticmethod" in method.decorators, ""
        if via:
            self._rewrite_body(via)

    def _rewrite_body(self, via: str) -> None:
        source, method, node = self._source, self._method, _node(self._method)
        edits, place = self.changes.edits[source.path], source.at(source.span(node)[0])
        names = [each.name for each in self._signature if "star" not in each.kind and not each.has_default]
        receiver = "" if self._is_static or not names else names[0]
        if self._parameter not in names or bool(self._field) != (self._parameter == receiver):
            raise Refused(f"{place}: `via` must be a parameter of {method.name} with no default, or 'self.field'")
        start, end = source.span(node.body)
        uses = [
            use
            for use in source.uses_in((start, end))
            if use.owner is method and use.name in (receiver, self._parameter)
        ]
        fields = [each for each in source.accesses if start <= each.start < end and dotted_name(each.node) == via]
        if any(use.binds for use in uses) or any(each.stores for each in fields):
            raise Refused(f"{place}: {method.name} assigns to `{via}` or to its receiver, so it has to stay")
        if self._field:
            stores = source.instance_fields(method.holder).get(self._field, ())
            if late := [each for each in stores if each.scope.name not in ("__init__", "__post_init__")]:
                warn(f"{source.at(late[0].start)} assigns `{via}`, which is now read once, before {method.name} runs")
        hint = method.bindings[self._parameter][0].annotation
        if hint and re.search(r"\b(?:None|Optional)\b", source.code(hint)):
            warn(f"{place}: `{via}` may be None, on which {method.name} can no longer be called")
        replaced = {source.span(each.node)[0]: source.span(each.node)[1] for each in fields if each.node}
        if any(use.name == receiver and use.start not in replaced for use in uses):
            self._old = instance_name(method.holder.name)
        for word in {"self", self._old} - {receiver, self._parameter, ""}:
            if any(use.name == word for use in source.uses_in(source.span(node))):
                raise Refused(f"{place}: {method.name} needs the name {word!r} for a parameter; rename its own first")
        for use in uses:
            new = self._old if use.name == receiver and use.start not in replaced else "self"
            edits += [Edit(use.start, replaced.get(use.start, use.end), new)] * (
                new != use.name or use.start in replaced
            )
        spans = parameter_spans(source, node)
        items: list[Item] = [(None, "self"), *[(None, self._old)] * bool(self._old)]
        items += [
            (i, source.text[slice(*spans[n])]) for i, n in enumerate(spans) if n not in (receiver, self._parameter)
        ]
        items = items[:-1] if items[-1][1] == "*" else items
        edits.append(rewritten(source, inside_brackets(source, node), list(spans.values()), items))
        if self._is_static:
            edits.append(
                Edit(
                    line_start(source.text, source.span(node.decorators[0])[0]),
                    line_start(source.text, source.span(node)[0]),
                    "",
                )
            )
        self._suspect(source, spans[self._parameter])

    def _suspect(self, source: SourceFile, span: Span) -> None:
        sites = (site for use in source.uses_in(span) for site in source.sites_of(use))
        self.changes.suspects[source.path] |= {site.imported for site in sites}

    def rewrite(self, reference: Reference) -> None:
        source, receiver, method = reference.source, reference.receiver, self._method
        if not reference.node or not receiver or (self._is_static and not dotted_name(receiver)):
            raise Refused(f"{reference.place}: {method.name} is not simply called here; change that with `edit` first")
        edits = self.changes.edits[source.path]
        self._suspect(source, source.span(receiver))
        if not self._parameter:
            edits.append(Edit(*source.span(receiver), self._class_at(reference)))
            return
        call = require_call(reference, method.name)
        offset = is_bound(self._resolver, method, reference)
        arguments = [*[cst.Arg(receiver)] * offset, *call.args]
        names = bind(self._signature, arguments) or []
        start, end = source.span(call)
        is_nested = any(start <= edit.start < end or edit.start <= start < edit.end for edit in edits)
        if self._parameter not in names or "*" in names or is_nested:
            raise Refused(
                f"{reference.place}: this call cannot be turned round as it is; simplify it with `edit` first"
            )
        new, old = names.index(self._parameter), None if self._is_static else names.index(self._signature[0].name)
        rest = [index for index in range(len(names)) if index not in (new, old)]
        passed = [old] if old is not None and self._old else []
        loud = [index for index in range(len(names)) if not is_steady(source, arguments[index].value)]
        if [index for index in [new, *passed, *rest] if index in loud] != loud:
            raise Refused(f"{reference.place}: the new call would evaluate its parts otherwise; give them names first")
        self._require_object(reference, arguments[new].value)
        codes = [source.text[slice(*source.outer_span(each.value))] for each in arguments]
        spans = [argument_span(source, each) for each in call.args]
        items: list[Item] = [(None, codes[index]) for index in passed]
        items += [(index - offset, source.text[slice(*spans[index - offset])]) for index in rest]
        edits.append(
            Edit(*source.outer_span(receiver), as_receiver(codes[new]) + f".{self._field}" * bool(self._field))
        )
        edits.append(rewritten(source, inside_brackets(source, call), spans, items))

    def _require_object(self, reference: Reference, node: cst.BaseExpression) -> None:
        """The method is now looked up on what was only passed to it, so that has to be of the new class."""
        resolver, cls, name = self._resolver, self._cls, self._method.name
        if dotted_name(node) == "None":
            raise Refused(f"{reference.place}: this passes None, on which {name} cannot be called; use `edit` first")
        value = resolver.evaluate(reference.source, node)
        if self._field:
            value = resolver.attribute(Instance(self._method.holder), self._field)
        if not (found := class_of(value)) or cls not in resolver.lineage(found):
            code = reference.source.code(node) + f".{self._field}" * bool(self._field)
            warn(f"{reference.place}: nothing shows that `{code}` is a {cls.name}, on which {name} is now called")

    def _class_at(self, reference: Reference) -> str:
        """Return the new class's name, and see that it means that class at the reference."""
        resolver, source, cls = self._resolver, reference.source, self._cls
        owner = reference.scope.lookup(cls.name)
        if cls.name not in owner.bindings:
            spelled = ImportSpelling(resolver.layout, source).spell(source.path, stem_of(cls.path))
            self.changes.imports(source.path).add(spelled._replace(name=cls.name))
        elif resolver.meaning(Symbol(owner, cls.name)) != Defined(cls) or all(
            u.typing for u in owner.bindings[cls.name]
        ):
            raise Refused(
                f"{reference.place}: {cls.name!r} is not that class here when the code runs; use `edit` first"
            )
        return cls.name
