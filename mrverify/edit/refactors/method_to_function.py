"""Turn methods into functions of their module, and their calls into plain calls."""

from __future__ import annotations

from collections.abc import Mapping

import libcst as cst

from mrverify.edit.analysis.cycles import refuse_new_cycles
from mrverify.edit.analysis.mentions import mentions
from mrverify.edit.analysis.overrides import Doubts, OverrideGroup
from mrverify.edit.analysis.resolver import Defined, ValueResolver
from mrverify.edit.analysis.spelling import ImportSpelling, stem_of
from mrverify.edit.errors import Refused, missing, require_identifier
from mrverify.edit.imports.changes import Changes
from mrverify.edit.refactors.reorder import readings, settle
from mrverify.edit.syntax.blocks import code_margin, shift
from mrverify.edit.syntax.captures import is_mangled, mangled, mangled_within, require_no_capture
from mrverify.edit.syntax.members import cut, join, members, paste, select
from mrverify.edit.syntax.nodes import dotted_name
from mrverify.edit.syntax.offsets import Edit, any_word, line_at, line_end, line_number, line_start, margin, splice
from mrverify.edit.syntax.scopes import AttributeUse, LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.workspace import Workspace


def methods_to_functions(workspace: Workspace, path: str, names: Mapping[str, str], doubts: Doubts) -> None:
    source, resolver, changes = workspace.source(path), ValueResolver(workspace), Changes(workspace)
    if len(set(names.values())) < len(names):
        raise Refused("two methods cannot become functions of one name; give each its own")
    for qualified, new in names.items():
        require_identifier(new)
        method = method_named(source, qualified)
        family = OverrideGroup(resolver, method.holder, method.name)
        require_plain(resolver, method, family)
        _require_free(source, new)
        for caller in family.sources:
            for access in (access for access in caller.accesses if access.name == method.name):
                ours = family.owns(resolver.evaluate(caller, access.receiver))
                if doubts.decide(ours, caller, access.receiver, f".{method.name}"):
                    _rewrite_call(resolver, changes, caller, access, method, new)
        for mention in mentions(resolver, [method.name], rf"\.{any_word([method.name])}"):
            if mention.patches and mention.steps[-1].value == Defined(method):
                line = line_number(workspace.read(mention.path), mention.steps[0].start)
                raise Refused(f"{mention.path}:{line} patches {qualified} as a method; change that with `edit` first")
    doubts.settle()
    importers = [each for each in changes.edits if each != path and changes.edits[each]]
    changes.apply()
    _lift(workspace, path, names)
    settle(workspace, path, readings(source, source.module))
    if importers:
        refuse_new_cycles(workspace, [path, *importers])


def method_named(source: SourceFile, qualified: str) -> LexicalScope:
    owner, _, name = qualified.rpartition(".")
    cls = source.scope_named(owner)
    if cls.kind != "class" or any(scope.kind == "function" for scope in cls.outwards()):
        raise Refused(f"{qualified!r} is not a method of a class outside any function; write it as 'Class.method'")
    if not (found := [each for each in cls.definitions(name) if each.kind == "function"]):
        raise missing(source.describe(cls), name, cls.bindings)
    if len(uses := cls.bindings[name]) > 1 or select(source, name, cls)[0].node is not found[0].node:
        raise Refused(f"{source.at(uses[-1].start)}: {qualified} is defined twice or conditionally; use `extract`")
    return found[0]


def require_plain(resolver: ValueResolver, method: LexicalScope, family: OverrideGroup) -> None:
    """Refuse a method that depends on being one."""
    source, name = resolver.source(method), method.name
    start, end = source.span(method.node)

    def refuse(place: str, reason: str) -> Refused:
        return Refused(f"{place}: {method.holder.name}.{name} {reason}, so it has to stay a method")

    if special := [each for each in method.decorators if each != "staticmethod"]:
        raise refuse(source.at(start), f"is decorated with {special[0]}")
    if name.startswith("__") and name.endswith("__"):
        raise refuse(source.at(start), "is called by Python itself")
    if outside := family.outside_base():
        raise refuse(source.at(start), f"overrides {outside[1]}.{name}")
    for other in family.definers[1:]:
        place = resolver.source(other).at(resolver.source(other).span(other.node)[0])
        raise refuse(place, f"overrides or is overridden by {other.name}.{name}")
    for use in source.uses.values():
        inside = start <= use.start < end
        if inside and use.name in ("super", "__class__"):
            raise refuse(source.at(use.start), f"needs {use.name}")
        of_class = use.owner.node is method.holder.node  # its type parameters too
        if of_class and not use.binds and (inside or use.name == name):
            raise refuse(source.at(use.start), f"is tied to the class body by {use.name!r}")
    if is_mangled(name) and (users := resolver.workspace.grep([mangled(method.holder.name, name)])):
        raise refuse(users[0], f"is reached here as {mangled(method.holder.name, name)}")
    for at, word in mangled_within(source, (start, end)):
        if word != name:
            raise refuse(source.at(at), f"relies on the mangling of {word!r}")


def _require_free(source: SourceFile, name: str, scope: LexicalScope | None = None) -> None:
    for use in source.named(name):
        if use.owner is source.module or (scope and use.owner is scope.lookup(name)):
            raise Refused(f"{source.at(use.start)}: {name!r} is taken; choose another name for the function")


def _rewrite_call(
    resolver: ValueResolver, changes: Changes, source: SourceFile, access: AttributeUse, method: LexicalScope, new: str
) -> None:
    place, edits = source.at(access.start), changes.edits[source.path]
    is_static = "staticmethod" in method.decorators
    unbound = is_static or isinstance(resolver.evaluate(source, access.receiver), Defined)
    if not access.node or access.stores or not (access.call or unbound):
        raise Refused(f"{place}: {method.name} is used here other than by a call; change that with `edit` first")
    if unbound and not dotted_name(access.receiver):
        raise Refused(f"{place}: a plain call would skip the expression before .{method.name}; use `edit` first")
    _require_free(source, new, access.scope)
    require_no_capture(source, access.node)
    if source.path != method.path:
        spelled = ImportSpelling(resolver.layout, source).spell(source.path, stem_of(method.path))
        changes.imports(source.path).add(spelled._replace(name=new))
    start, end = source.span(access.node)
    if unbound or not access.call:
        edits.append(Edit(start, end, new))
        if use := next((use for use in source.uses.values() if use.start == start), None):
            changes.suspects[source.path] |= {site.imported for site in source.sites_of(use)}
    else:
        edits += _pass_receiver(source, access, access.call, new)


def _pass_receiver(source: SourceFile, access: AttributeUse, call: cst.Call, new: str) -> list[Edit]:
    """The receiver's text stays in place, so that a call within it can be rewritten too."""
    text, (start, end) = source.text, source.outer_span(access.receiver)
    if call.func.lpar:
        raise Refused(f"{source.at(start)}: take the parentheses off this callee with `edit` first")
    opening = text.index("(", access.end) + 1
    if not call.args:
        return [Edit(start, start, f"{new}("), Edit(end, opening, "")]
    first = call.args[0]
    at = source.span(first)[0]
    before, after = "", ", "
    if line_start(text, at) > opening and not text[line_start(text, at) : at].strip():
        own_lines = len(call.args) == 1 or line_end(text, at) <= source.span(call.args[1])[0]
        before = source.newline + margin(line_at(text, at))
        after, opening = (",", opening) if own_lines or "#" in text[opening:at] else (", ", at)
    edits = [Edit(start, start, f"{new}({before}"), Edit(end, opening, after)]
    if isinstance(first.value, cst.GeneratorExp) and not first.value.lpar:
        edits += [Edit(at, at, "("), Edit(source.span(first)[1], source.span(first)[1], ")")]
    return edits


def _lift(workspace: Workspace, path: str, names: Mapping[str, str]) -> None:
    """Each function goes directly below its class."""
    source = workspace.source(path)
    lifted = {select(source, qualified)[0]: new for qualified, new in names.items()}
    edits = cut(source, lifted)
    for top in members(source, source.module):
        functions = []
        for member, new in lifted.items():
            if top.holds(member.start):
                node = cst.ensure_type(member.node, cst.FunctionDef)
                header = [
                    Edit(member.start, line_start(source.text, source.span(node)[0]), ""),
                    Edit(*source.span(node.name), new),
                ]
                code = splice(source.text, header, (member.top, member.end))
                functions.append(shift(code, code_margin(code), "", docstrings=True))
        if functions:
            addition = paste(source, join(functions, source.newline), after=top)
            edits = [
                edit._replace(end=min(edit.end, addition.start)) if top.holds(edit.start) else edit for edit in edits
            ]
            edits.append(addition)
    workspace.apply(source, edits)
