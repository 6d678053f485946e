"""One Python file, parsed and indexed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache

import libcst as cst

from mrverify.edit.errors import Refused, missing
from mrverify.edit.syntax.depth import room_to_recurse
from mrverify.edit.syntax.nodes import Unparsable, dotted_name, parse
from mrverify.edit.syntax.offsets import Edit, Span, line_number, newline_of, splice
from mrverify.edit.syntax.scopes import AttributeUse, ImportSite, LexicalScope, Use
from mrverify.edit.syntax.skim import skimmed
from mrverify.edit.syntax.traversal import children, descendants, parameters
from mrverify.edit.syntax.walker import Walker


class NotPython(Refused):
    """A file that libcst cannot read."""


class SourceFile(Walker):
    def __init__(self, path: str, text: str, only: str = "") -> None:
        """With the pattern `only`, the tree and its index lack the functions in which that is not found."""
        self.path, self.newline = path, newline_of(text)
        self._unterminated = bool(text) and not text.endswith("\n")
        self.text = text + self.newline if self._unterminated else text
        try:
            with room_to_recurse():
                super().__init__(path, parse((skimmed(self.text, only) if only else self.text) or "\n"))
        except Unparsable as error:
            raise NotPython(f"{path}:{error.line}: cannot be parsed ({error}); mend it, or use `edit`") from None
        except RecursionError:
            raise NotPython(f"{path}: an expression is nested too deeply to be read; use `edit`") from None

    def edited(self, edits: Collection[Edit]) -> str:
        """A last line that lacks its newline goes on lacking it, unless it is cut or gets lines below it."""
        text, size = splice(self.text, edits), len(self.text)
        new_end = any(edit.end == size and (edit.start == size or not edit.text) for edit in edits)
        return text.removesuffix("\n").removesuffix("\r") if self._unterminated and not new_end else text

    def at(self, offset: int) -> str:
        return f"{self.path}:{line_number(self.text, offset)}"

    def code(self, node: cst.CSTNode) -> str:
        return self.text[slice(*self.span(node))]

    def outer_span(self, node: cst.BaseExpression) -> Span:
        """With the node's own parentheses."""
        return (self.span(node.lpar[0])[0], self.span(node.rpar[-1])[1]) if node.lpar else self.span(node)

    def nodes_of(self, *kinds: type[cst.CSTNode]) -> list[cst.CSTNode]:
        return [node for kind in kinds for node in self._by_kind.get(kind, ())]

    @cached_property
    def _by_kind(self) -> dict[type, list[cst.CSTNode]]:
        found: dict[type, list[cst.CSTNode]] = {}
        for node in self.syntax.nodes:
            found.setdefault(type(node), []).append(node)
        return found

    @cached_property
    def parents(self) -> dict[cst.CSTNode, cst.CSTNode]:
        return {child: node for node in descendants(self.syntax.module) for child in children(node)}

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self.parents:
            yield (node := self.parents[node])

    def uses_in(self, span: Span) -> list[Use]:
        """Return the names that are written within these offsets, in the order of the text."""
        first, last = (bisect_left(self._in_order, at, key=lambda use: use.start) for at in span)
        return self._in_order[first:last]

    @cached_property
    def _in_order(self) -> list[Use]:
        return sorted(self.uses.values(), key=lambda use: use.start)

    def named(self, name: str) -> list[Use]:
        return self._by_name.get(name, [])

    @cached_property
    def _by_name(self) -> dict[str, list[Use]]:
        found: dict[str, list[Use]] = {}
        for use in self._in_order:
            found.setdefault(use.name, []).append(use)
        return found

    @cached_property
    def global_reads(self) -> list[Use]:
        """Reads of module-level names and of builtins, in the order of the text."""
        found = [use for use in self.uses.values() if not use.binds and use.owner is self.module]
        return sorted((use for use in found if use.role != "export" or not use.scope.parent), key=lambda use: use.start)

    @cached_property
    def exports(self) -> list[str] | None:
        """The names in `__all__`, if there is one."""
        listed = [use.name for use in self.global_reads if use.role == "export"]
        return listed if "__all__" in self.module.bindings else None

    @cached_property
    def stars(self) -> list[ImportSite]:
        return [site for site in self.sites if site.imported.name == "*"]

    def sites_of(self, use: Use) -> list[ImportSite]:
        """The imports that a read depends on. `a.b.f` needs `import a.b`, and not `import a.c`."""
        sites = [binding.site for binding in use.owner.bindings.get(use.name, ()) if binding.site]
        if any(site.imported.name or site.imported.alias for site in sites):
            return sites
        exact = [site for site in sites if f"{use.chain}.".startswith(f"{site.imported.module}.")]
        if not any("." in site.imported.module for site in exact):  # `import a.b.c` loads `a.b` too
            exact += [site for site in sites if site.imported.module.split(".")[:2] == use.chain.split(".")[:2]]
        return list(dict.fromkeys(exact)) or sites

    def instance_fields(self, cls: LexicalScope) -> dict[str, list[AttributeUse]]:
        """The attributes that the methods of a class assign through `self`."""
        return self._fields.get(cls, {})

    @cached_property
    def _fields(self) -> dict[LexicalScope, dict[str, list[AttributeUse]]]:
        found: dict[LexicalScope, dict[str, list[AttributeUse]]] = {}
        for access in self.accesses:
            use = self.uses.get(access.receiver)
            if access.stores and use and is_receiver(use.owner, use.name):
                found.setdefault(use.owner.holder, {}).setdefault(access.name, []).append(access)
        return found

    def scope_named(self, qualified: str) -> LexicalScope:
        """The class or function with this dotted name; the module for an empty one."""
        scope = self.module
        for name in filter(None, qualified.split(".")):
            if not (inner := scope.definitions(name)):
                raise missing(self.describe(scope), name, [name for name in scope.bindings if scope.definitions(name)])
            if len(inner) > 1 and inner[0].kind == "class":
                lines = " and ".join(self.at(self.span(each.node)[0]) for each in inner)
                raise Refused(f"{name!r} is ambiguous: it is defined at {lines}; use `edit` for the one that you mean")
            scope = inner[-1]
        return scope

    def describe(self, scope: LexicalScope) -> str:
        return f"{scope.name} in {self.path}" if scope.name else self.path

    def keep_debug_text(self, edits: Iterable[Edit]) -> Iterator[Edit]:
        """`f"{x=}"` prints its own source, so a changed field gets the old spelling as plain text."""
        starts = [edit.start for edit in edits]
        for node in self.nodes_of(cst.FormattedStringExpression, cst.TemplatedStringExpression) if starts else ():
            if isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression) and node.equal:
                start, end = self.span(node)
                if any(start < at < end for at in starts):
                    after, equals = self.outer_span(node.expression)[1], self.span(node.equal)[1]
                    equals += len(self.text[equals:end]) - len(self.text[equals:end].lstrip())
                    shown = self.text[start + 1 : equals].replace("{", "{{").replace("}", "}}")
                    yield Edit(start, start, shown)
                    yield Edit(after, equals, "" if node.conversion or node.format_spec is not None else "!r")


read_source = lru_cache(maxsize=64)(SourceFile)
read_skimmed = lru_cache(maxsize=1024)(SourceFile)  # These trees are small.


def is_receiver(scope: LexicalScope, name: str) -> bool:
    """Whether this is the `self` or `cls` of a method."""
    if not isinstance(scope.node, cst.FunctionDef) or scope.kind != "function" or scope.holder.kind != "class":
        return False
    first = [dotted_name(parameter.name) for parameter in parameters(scope.node)[:1] if not parameter.star]
    return first == [name] and "staticmethod" not in scope.decorators
