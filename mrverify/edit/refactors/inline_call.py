"""The edits that put a function's body in the place of one call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count

import libcst as cst

from mrverify.edit.analysis.arguments import bind, is_bound, is_constant, is_steady, require_call, signature_of
from mrverify.edit.analysis.classes import instance_name
from mrverify.edit.analysis.closures import class_around, frame_reader, is_deferred, own_nodes
from mrverify.edit.analysis.evaluation import come_first
from mrverify.edit.analysis.flow import Flow, is_live, reached
from mrverify.edit.analysis.references import Reference
from mrverify.edit.analysis.resolver import Defined, ValueResolver
from mrverify.edit.errors import Refused, warn
from mrverify.edit.refactors.inline_body import Body
from mrverify.edit.syntax.captures import mangled_within
from mrverify.edit.syntax.members import line_span
from mrverify.edit.syntax.nodes import dotted_name, sole_statement
from mrverify.edit.syntax.offsets import Edit, Span, line_at, margin, with_newline
from mrverify.edit.syntax.precedence import as_value, fitted
from mrverify.edit.syntax.scopes import LexicalScope
from mrverify.edit.syntax.source import is_receiver
from mrverify.edit.syntax.traversal import parameters


class InlinedCall:
    def __init__(self, resolver: ValueResolver, function: LexicalScope, reference: Reference) -> None:
        self._resolver, self._function, self._reference = resolver, function, reference
        self._origin, self._source, self._caller = resolver.source(function), reference.source, reference.scope
        self._node = cst.ensure_type(function.node, cst.FunctionDef)
        self._call = require_call(reference, function.name)
        self._body = body = Body(self._origin, function)
        self._slot = self._find_slot()
        self.outer_reads = [use for use in body.uses if use.owner in function.holder.outwards() and use.role == "load"]
        self._arguments: dict[str, cst.BaseExpression] = {}  # in the order of evaluation
        self._codes: dict[str, str] = {}
        self._bind()
        self._require_same_class()
        self._new_names: dict[tuple[LexicalScope, str], str] = {}
        self.reach: Span = self._source.span(self._slot)  # No other call within it can be inlined at the same time.
        self.edits = self._as_expression() or self._as_statements()

    def _refusal(self, reason: str) -> Refused:
        return Refused(f"{self._reference.place}: {reason}")

    def _find_slot(self) -> cst.CSTNode:
        """Return the expression that the result replaces: the call, with its `await` or `yield from`."""
        parents, name = self._source.parents, self._function.name
        parent, yields = parents[self._call], any(isinstance(node, cst.Yield) for node in own_nodes([self._node.body]))
        if not (yields or self._node.asynchronous):
            return self._call
        if isinstance(parent, cst.Await if self._node.asynchronous else cst.From) and not (
            yields and self._node.asynchronous
        ):
            return parent if self._node.asynchronous else parents[parent]
        raise self._refusal(f"the body of {name} does not run here, but later; it can replace `await` or `yield from`")

    def _bind(self) -> None:
        source, reference, function = self._source, self._reference, self._function
        signature, receiver = signature_of(self._node.params), reference.receiver
        arguments = list(self._call.args)
        if receiver and is_bound(self._resolver, function, reference):
            arguments.insert(0, cst.Arg(receiver))
            is_instance = not isinstance(self._resolver.evaluate(source, receiver), Defined)
            is_odd = "classmethod" in function.decorators and is_instance
            if (is_odd or source.code(receiver).startswith("super(")) and self._body.uses_of(signature[0].name):
                raise self._refusal(f"`{source.code(receiver)}` is not what {function.name} gets; use `edit` first")
        elif receiver and not dotted_name(receiver):
            raise self._refusal("inlining would skip the expression before the dot; give it a name with `edit` first")
        names = bind(signature, arguments)
        if names is None or any(each.star for each in arguments) or any("star" in each.kind for each in signature):
            raise self._refusal(f"each parameter of {function.name} must get one plain argument here; use `edit` first")
        self._arguments = {name: each.value for name, each in zip(names, arguments, strict=True)}
        self._codes = {name: source.text[slice(*source.outer_span(node))] for name, node in self._arguments.items()}
        for parameter in parameters(self._node):
            if (default := parameter.default) and parameter.name.value not in names:
                uses = self._origin.uses_in(self._origin.span(default))
                is_fixed = isinstance(default, cst.Name) and all(
                    len(u.owner.bindings.get(u.name, ())) < 2 for u in uses
                )
                if not (is_constant(default) or is_fixed):
                    raise self._refusal(
                        f"the default of {parameter.name.value!r} is made once; pass a value here first"
                    )
                self._codes[parameter.name.value] = self._origin.text[slice(*self._origin.outer_span(default))]
                self.outer_reads += uses

    def _require_same_class(self) -> None:
        function, caller = self._function, self._caller
        is_tied = mangled_within(self._origin, self._body.span)
        if is_tied and class_around(function) is not class_around(caller):
            raise self._refusal(f"{is_tied[0][1]!r} of {function.name} would be mangled differently here")
        if any(use.name in ("super", "__class__") for use in self._body.uses):
            first = next(iter(self._codes.values()), "")
            if caller.holder is not function.holder or not is_receiver(caller, first):
                raise self._refusal(f"`super()` in {function.name} would mean something else here")
        if "stacklevel" in self._origin.text[slice(*self._body.span)]:
            warn(f"{self._reference.place}: `stacklevel` now counts from one frame higher; take 1 from it")

    def _is_direct(self, name: str) -> bool:
        """Return whether an argument can stand wherever its parameter is read."""
        uses, argument = self._body.uses_of(name), self._arguments.get(name)
        if any(use.binds for use in uses) or (argument and not is_steady(self._source, argument)):
            return False
        variable = self._source.uses.get(argument) if argument else None
        if variable and any(is_deferred(self._origin, use) for use in uses):
            is_once = len(variable.owner.bindings.get(variable.name, ())) < 2 and variable.owner.kind != "comprehension"
            return is_once and not self._is_in_loop
        return True

    @cached_property
    def _is_in_loop(self) -> bool:
        return any(isinstance(each, cst.For | cst.While) for each in self._source.ancestors(self._call))

    def _fresh(self, name: str) -> str:
        taken = {use.name for use in self._body.uses} | set(self._new_names.values()) | self._names_in_sight
        return next(each for each in chain([name], (f"{name}_{n}" for n in count(2))) if each not in taken)

    @cached_property
    def _names_in_sight(self) -> set[str]:
        source, caller = self._source, self._caller
        return {use.name for use in source.uses_in(source.span(caller.node)) if use.owner in caller.outwards()}

    def _substitutions(self, replaced: Sequence[str]) -> list[Edit]:
        """Return the edits to the body that put arguments for these parameters, and give variables their names."""
        origin, function, edits = self._origin, self._function, []
        spans = [self._source.span(self._arguments[name]) for name in replaced if name in self._arguments]
        arriving = {use.name for span in spans for use in self._source.uses_in(span)}
        arriving |= {*self._new_names.values(), *(self._codes[name] for name in replaced)}
        for node, use in self._body.names.items():
            is_inner = use.owner not in function.outwards()
            if is_inner and use.name in arriving and (use.owner, use.name) not in self._new_names:
                if use.owner.kind != "comprehension":
                    raise self._refusal(
                        f"{use.name!r} would be hidden at {origin.at(use.start)}; rename it there first"
                    )
                self._new_names[use.owner, use.name] = self._fresh(use.name)
            if use.owner is function and use.name in replaced:
                edits.append(Edit(use.start, use.end, fitted(origin, node, self._codes[use.name])))
                if isinstance(origin.parents[node], cst.If) and self._codes[use.name] in ("True", "False", "None"):
                    warn(f"{self._reference.place}: this leaves `if {self._codes[use.name]}:`; remove it with `edit`")
            elif (new := self._new_names.get((use.owner, use.name), use.name)) != use.name:
                if use.site or use.inner:
                    raise self._refusal(f"{use.name!r} is taken here; rename it at {origin.at(use.start)} first")
                edits.append(Edit(use.start, use.end, new))
        edits = [edit for edit in edits if origin.text[edit.start : edit.end] != edit.text]
        return [*edits, *origin.keep_debug_text(edits)]

    def _can_take_all(self, start: cst.CSTNode | None) -> bool:
        """Return whether the arguments with effects are read once each, in their order, as the body starts."""
        body = self._body
        moved = [body.uses_of(name) for name in self._codes if not self._is_direct(name)]
        if not start or any(len(uses) != 1 or uses[0].binds for uses in moved):
            return False
        nodes = {use: node for node, use in body.names.items()}
        return come_first(self._origin, start, [nodes[use] for (use,) in moved])

    def _as_expression(self) -> list[Edit]:
        """Return the edit for a body that is one expression, if the arguments can be evaluated within it."""
        body, source = self._body, self._source
        if not body.expression or any(use.binds and use.owner is self._function for use in body.uses):
            return []
        if not self._can_take_all(body.expression):
            return []
        is_hidden = self._caller.kind == "class" and any(use.scope is not self._function for use in body.uses)
        if is_hidden and self._arguments:
            raise self._refusal("a comprehension or lambda cannot see the variables of a class body")
        indent = margin(line_at(source.text, self.reach[0]))
        code = body.expression_at(self._substitutions(list(self._codes)), body.expression, indent)
        return [Edit(*self.reach, with_newline(fitted(source, self._slot, code), source.newline))]

    @cached_property
    def _statement(self) -> cst.BaseStatement:
        """The statement above which the body can run, since the call is the first thing that it does."""
        source = self._source
        statement = next(each for each in source.ancestors(self._slot) if isinstance(each, cst.BaseStatement))
        is_nested = not isinstance(source.parents[statement], cst.IndentedBlock | cst.Module)
        needs_no_variable = not self._body.has_return and all(
            name in self._codes and self._is_direct(name) for name in self._function.bindings
        )
        is_at_top = self._caller is source.module and needs_no_variable
        if is_nested or not (isinstance(self._caller.node, cst.FunctionDef) or is_at_top):
            raise self._refusal(f"only an expression fits here, and {self._function.name} needs statements of its own")
        if isinstance(source.parents[statement], cst.Module):
            warn(f"{self._reference.place}: these become statements of the module, which `check` leaves to read")
        root = sole_statement(statement) or statement
        is_shared = isinstance(root, cst.SimpleStatementLine)
        if is_shared or not come_first(source, root, [self._slot]):
            raise self._refusal(
                "this call is not the first thing that its statement does; give its result a name first"
            )
        if frame_reader(source, source.span(self._caller.node)):
            raise self._refusal(f"{self._caller.name} looks at all of its variables, so it cannot get new ones")
        return statement

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._resolver, self._caller)

    def _can_keep(self, name: str) -> bool:
        """Return whether a variable of the body can keep its name, since the caller has no use for its own one."""
        source, statement, flow = self._source, self._statement, self._flow
        if name not in self._names_in_sight:
            return True
        own = [use for use in source.named(name) if use.owner is self._caller]
        if not own or any(is_deferred(source, use) for use in own) or name in self._body.captured:
            return False
        passed = source.uses.get(self._arguments.get(name, statement))
        start, end = source.span(statement)
        here = [use for use in own if start <= use.start < end and use is not passed]
        simple = sole_statement(statement)
        is_assigned = isinstance(simple, cst.Assign | cst.AnnAssign) and all(use.binds for use in here)
        if here and not is_assigned:
            return False
        points = reached(
            flow.before[statement], lambda point: start <= point.at < end and point not in flow.after[statement]
        )
        escapes = [point for point in points if not start <= point.at < end]
        return not is_live(escapes, name) and (bool(here) or not is_live(flow.after[statement], name))

    def _as_statements(self) -> list[Edit]:
        source, body, function, statement = self._source, self._body, self._function, self._statement
        self.reach = source.span(self._caller.node)
        takes_all = self._can_take_all(body.first)
        direct = [name for name in self._codes if takes_all or self._is_direct(name)]
        if set(body.captured).difference(direct) and self._is_in_loop:
            raise self._refusal(f"the closures of {function.name} would share their variables across this loop")
        for name, kind in function.declared.items():
            if self._caller.declared.get(name) is not kind or source is not self._origin:
                raise self._refusal(
                    f"{function.name} assigns the outer {name!r}; declare it here in the same way first"
                )
        for name in (name for name in function.bindings if name not in direct):
            base = instance_name(function.holder.name) if is_receiver(function, name) else name
            self._new_names[function, name] = name if base == name and self._can_keep(name) else self._fresh(base)
        setup = []
        for name, code in self._codes.items():
            if name not in direct and (new := self._new_names[function, name]) != code:
                value = as_value(code)
                setup.append(f"{new} = {value}" if body.uses_of(name) else value)
        start, end = line_span(source, statement)
        indent, edits = margin(line_at(source.text, start)), self._substitutions(direct)
        code, result = body.statements(edits, indent, *self._ending(statement))
        code = with_newline("".join(f"{indent}{line}\n" for line in setup), source.newline) + with_newline(
            code, source.newline
        )
        if result is not None:
            return [Edit(start, start, code), Edit(*source.span(self._slot), fitted(source, self._slot, result))]
        note = source.text[source.span(statement)[1] : end].strip()
        code = f"{indent}{note}{source.newline}" * note.startswith("#") + code
        return [Edit(start, end, code or f"{indent}pass{source.newline}")]

    def _ending(self, statement: cst.BaseStatement) -> tuple[str | None, str]:
        """Return what each `return ` becomes, or None if the result goes into the statement; and a spare name."""
        source, simple = self._source, sole_statement(statement)
        if getattr(simple, "value", None) is not self._slot or not isinstance(
            simple, cst.Return | cst.Expr | cst.Assign
        ):
            return None, self._fresh("result")
        if isinstance(simple, cst.Assign):
            return "".join(f"{source.text[slice(*source.outer_span(each.target))]} = " for each in simple.targets), ""
        return "return " if isinstance(simple, cst.Return) else "", ""
