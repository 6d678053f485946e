"""Put the body of a function, or the value of a constant, in each place that uses it, and remove it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count

import libcst as cst

from mrverify.edit.analysis.arguments import is_constant, is_steady, require_call
from mrverify.edit.analysis.classes import is_plain_class
from mrverify.edit.analysis.closures import frame_reader
from mrverify.edit.analysis.cycles import refuse_new_cycles
from mrverify.edit.analysis.import_order import warn_of_changed_imports
from mrverify.edit.analysis.overrides import Doubts, OverrideGroup
from mrverify.edit.analysis.references import Reference, References
from mrverify.edit.analysis.resolver import Foreign, Symbol, ValueResolver, class_of
from mrverify.edit.analysis.unseen_users import warn_of_unseen_users
from mrverify.edit.errors import Refused, missing, warn
from mrverify.edit.imports import exports
from mrverify.edit.imports.changes import Changes
from mrverify.edit.imports.supply import supply
from mrverify.edit.refactors.inline_call import InlinedCall
from mrverify.edit.syntax.blocks import shift_expression
from mrverify.edit.syntax.members import cut, fit_below_imports, select
from mrverify.edit.syntax.nodes import dotted_name, last_name, sole_statement
from mrverify.edit.syntax.offsets import Edit, Span, line_at, margin
from mrverify.edit.syntax.precedence import fitted
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import SourceFile
from mrverify.edit.syntax.traversal import children
from mrverify.edit.workspace import Workspace

_IMMUTABLE = (cst.Tuple, cst.Element, cst.UnaryOperation, cst.BinaryOperation)


def inline(workspace: Workspace, path: str, name: str, doubts: Doubts) -> None:
    """Calls that overlap, or that add variables to one function, are inlined in turn, each on the last one's result."""
    original, most_rounds = workspace.source(path), 0
    for done in count():
        resolver, changes = ValueResolver(workspace), Changes(workspace)
        target = _target(workspace.source(path), name)
        references = References(resolver, target, doubts)
        if not done:
            _require_plain(resolver, target, references)
            most_rounds = len(references.reads)
        if not references.reads:
            break
        if done == most_rounds:
            raise Refused(f"{references.reads[0].place}: inlining {name} brings new calls of it, so it would never end")
        if target.scope.definitions(target.name):
            _inline_calls(resolver, changes, target, references.reads)
        else:
            _inline_constant(resolver, changes, target, references.reads)
        for reference in references.reads:
            uses = reference.source.uses_in(reference.source.span(reference.node)) if reference.node else ()
            sites = (site for use in uses for site in reference.source.sites_of(use))
            changes.suspects[reference.source.path] |= {site.imported for site in sites}
        changes.apply()
    _remove(workspace, target, references)
    source = workspace.source(path)
    workspace.apply(source, fit_below_imports(original, source, workspace.style.lines_after_imports))
    if len(changed := [each for each in workspace.changed if each.endswith(".py")]) > 1:
        refuse_new_cycles(workspace, changed)
        warn_of_changed_imports(workspace, {path: path}, changed)


def _target(source: SourceFile, qualified: str) -> Symbol:
    owner, _, name = qualified.rpartition(".")
    scope = source.scope_named(owner)
    if name not in scope.bindings:
        raise missing(source.describe(scope), name, scope.bindings)
    return Symbol(scope, name)


def _require_plain(resolver: ValueResolver, target: Symbol, references: References) -> None:
    (scope, name), source = target, resolver.source(target.scope)
    uses, member = scope.bindings[name], next(iter(select(source, name, scope)))
    place, statement = source.at(uses[-1].start), sole_statement(member.node)
    is_function = isinstance(member.node, cst.FunctionDef) and uses[0].inner and uses[0].inner.node is member.node
    if len(uses) > 1 or len(member.names) > 1 or not (is_function or isinstance(statement, cst.Assign | cst.AnnAssign)):
        raise Refused(f"{place}: {name!r} must be a function or a constant, bound once and under no condition")
    if name.startswith("__") and name.endswith("__"):
        raise Refused(f"{place}: Python itself uses {name!r}, so it has to stay")
    if not references.reads:
        raise Refused(f"{place}: nothing in the project uses {name!r}; to remove it, use `delete`")
    if scope.kind == "class":
        family = OverrideGroup(resolver, scope, name)
        if len(family.definers) > 1 or family.outside_base() or name in source.instance_fields(scope):
            raise Refused(f"{place}: {scope.name}.{name} overrides or is overridden, so it has no one meaning")
        if not is_function and not is_plain_class(resolver, scope):
            raise Refused(f"{place}: {scope.name} may treat {name!r} as a field, so it has to stay")
        warn_of_unseen_users(resolver, family)
        for each in references.reads:
            if each.receiver and not class_of(resolver.evaluate(each.source, each.receiver)):
                warn(f"{each.place}: nothing shows that `{each.source.code(each.receiver)}` is a {scope.name}")
                break
    for export in references.exports:
        warn(f"{name!r} leaves the `__all__` of {export.scope.path}; see that no other project uses it")
    if uses[0].inner:
        _require_plain_function(source, uses[0].inner, references.reads)
    references.require_no_patch()


def _require_plain_function(source: SourceFile, function: LexicalScope, reads: Iterable[Reference]) -> None:
    start, end = span = source.span(function.node)
    if special := [each for each in function.decorators if each not in ("staticmethod", "classmethod")]:
        raise Refused(f"{source.at(start)}: {function.name} is decorated with {special[0]}, which inlining would lose")
    if call := frame_reader(source, span):
        raise Refused(f"{source.at(source.span(call)[0])}: `{last_name(call)}` would see the caller's variables")
    for reference in reads:
        require_call(reference, function.name)
        if reference.source is source and start <= reference.start < end:
            raise Refused(f"{reference.place}: {function.name} calls itself, so it cannot be inlined")


def _inline_calls(resolver: ValueResolver, changes: Changes, target: Symbol, reads: list[Reference]) -> None:
    function = target.scope.definitions(target.name)[0]
    taken: list[tuple[str, Span]] = []
    for reference in sorted(reads, key=lambda each: each.source.span(each.call or each.source.syntax.module)[1]):
        source = reference.source

        def is_free(span: Span, path: str = source.path) -> bool:
            return not any(path == other and start < span[1] and span[0] < end for other, (start, end) in taken)

        if is_free(source.span(require_call(reference, function.name))):
            call = InlinedCall(resolver, function, reference)
            if is_free(call.reach):
                taken.append((source.path, call.reach))
                changes.edits[source.path] += call.edits
                supply(resolver, changes, resolver.source(function), call.outer_reads, reference)


def _inline_constant(resolver: ValueResolver, changes: Changes, target: Symbol, reads: list[Reference]) -> None:
    origin, use = resolver.source(target.scope), target.scope.bindings[target.name][0]
    if not use.value or not _is_immutable(resolver, origin, use.value):
        raise Refused(
            f"{origin.at(use.start)}: {use.name!r} is one object, which each use would make anew; it has to stay"
        )
    span = origin.outer_span(use.value)
    for reference in reads:
        source, node = reference.source, reference.node
        if not node or node not in source.parents or (reference.receiver and not dotted_name(reference.receiver)):
            raise Refused(f"{reference.place}: {use.name!r} is not simply read here; change that with `edit` first")
        is_literal = isinstance(use.value, cst.SimpleString | cst.BaseNumber)
        if node in source.pattern_values and not is_literal:
            raise Refused(f"{reference.place}: a `case` cannot hold the value of {use.name!r}; use `edit` first")
        if _is_compared_by_identity(source, node) and not isinstance(use.value, cst.Name):
            raise Refused(f"{reference.place}: `is` needs the one object that {use.name!r} names; use `==` first")
        supply(resolver, changes, origin, origin.uses_in(span), reference)
        old, new = margin(line_at(origin.text, span[0])), margin(line_at(source.text, source.span(node)[0]))
        code = fitted(source, node, shift_expression(origin.text[slice(*span)], old, new))
        changes.edits[source.path].append(Edit(*source.span(node), code))


def _is_compared_by_identity(source: SourceFile, node: cst.CSTNode) -> bool:
    parent = source.parents[node]
    test = parent.comparisons[0] if isinstance(parent, cst.Comparison) else parent
    return isinstance(test, cst.ComparisonTarget) and isinstance(test.operator, cst.Is | cst.IsNot)


def _is_immutable(resolver: ValueResolver, source: SourceFile, node: cst.CSTNode, *, operand: bool = False) -> bool:
    """Return whether evaluating an expression again gives the same value. An operand must be a constant in turn."""
    if use := source.uses.get(node):
        bindings = use.owner.bindings.get(use.name, ())
        if len(bindings) > 1 or not is_steady(source, node):
            return False
        value = bindings[0].value if bindings and bindings[0].bound_at <= use.start else None
        return not operand or bool(value and _is_immutable(resolver, source, value, operand=True))
    if isinstance(node, cst.Attribute):  # Another library's constant is known by its spelling.
        is_named_so = node.attr.value.isupper() or dotted_name(node.value) in ("math", "string")
        is_named_so |= node.attr.value[0].isupper() and not operand  # It is a class.
        return is_named_so and resolver.evaluate(source, node) is Foreign.NAME
    if isinstance(node, cst.Call) and dotted_name(node.func) == "frozenset" and len(node.args) == 1:
        given = node.args[0].value
        return all(map(is_constant, getattr(given, "elements", [given])))
    if isinstance(node, cst.Call) and dotted_name(node.func) == "re.compile":
        is_standard = resolver.evaluate(source, node.func) is Foreign.NAME
        return is_standard and all(_is_immutable(resolver, source, each.value, operand=True) for each in node.args)
    if isinstance(node, _IMMUTABLE):
        operand = operand or isinstance(node, cst.UnaryOperation | cst.BinaryOperation)
        return all(_is_immutable(resolver, source, child, operand=operand) for child in children(node))
    return is_constant(node)


def _remove(workspace: Workspace, target: Symbol, references: References) -> None:
    changes, source = Changes(workspace), workspace.source(target.scope.path)
    member = select(source, target.name, target.scope)[0]
    changes.edits[source.path] += cut(source, [member])
    for site in references.imports:
        changes.imports(site.scope.path).replace(site, None)
    for use in references.exports:
        changes.edits[use.scope.path] += exports.without(workspace.source(use.scope.path), [use.name])
    reads = [use for use in source.uses_in((member.start, member.end)) if use.owner is source.module]
    changes.suspects[source.path] |= {site.imported for use in reads for site in source.sites_of(use)}
    changes.apply()
