"""One light pass over a tree, in place of libcst's ScopeProvider, which takes several times as long."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import libcst as cst

from mrverify.edit.syntax.nodes import (
    AnyImport,
    FromImport,
    Syntax,
    Unparsable,
    dotted_name,
    is_typing_guard,
    last_name,
)
from mrverify.edit.syntax.offsets import Span
from mrverify.edit.syntax.scopes import AttributeUse, ImportedName, ImportSite, LexicalScope, Role, Use
from mrverify.edit.syntax.traversal import child_fields, parameters

_PATCHERS = ("setattr", "delattr", "object", "patch", "spy")
_GENERICS = (
    "Optional Union List Dict Set Tuple Type Callable Iterable Iterator Sequence Mapping list dict set tuple type"
)
_Expression = cst.BaseExpression | None


class Walker:
    def __init__(self, path: str, syntax: Syntax) -> None:
        self.syntax = syntax
        self.module = LexicalScope("module", path, syntax.module)
        self.uses: dict[cst.CSTNode, Use] = {}
        self.accesses: list[AttributeUse] = []
        self.sites: list[ImportSite] = []
        self.calls: list[cst.Call] = []
        self.classes: list[LexicalScope] = []
        self.patterns: list[cst.MatchClass] = []
        self.pattern_values: set[cst.CSTNode] = set()  # the `a.B` of `case a.B:`, where a bare name would capture
        self.quoted: dict[cst.CSTNode, cst.BaseExpression] = {}  # annotation strings, parsed
        self.targets: dict[cst.CSTNode, bool] = {}  # strings given to `import_module`, or (True) to a patcher
        self.postponed = False  # `from __future__ import annotations`
        self._inside_strings: dict[cst.CSTNode, Span] = {}
        self._scope, self._typing = self.module, False
        self._within: _Expression = None
        self._guard: cst.If | None = None
        self._suite: Sequence[cst.CSTNode] = ()
        self._line: cst.CSTNode = syntax.module
        self._visit_suite(syntax.module.body)
        self._settle()

    def span(self, node: cst.CSTNode) -> Span:
        return self._inside_strings.get(node) or self.syntax.span(node)

    def _settle(self) -> None:
        """File each binding under its scope. `nonlocal` comes last, as it looks for the others."""
        binding = [use for use in self.uses.values() if use.binds]
        for use in sorted(binding, key=lambda use: (use.name in use.scope.declared, use.start)):
            scope = use.scope.lookup(use.name) if use.name in use.scope.declared else use.scope
            scope.bindings.setdefault(use.name, []).append(use)

    @contextmanager
    def _with(self, **state: Any) -> Iterator[None]:
        saved = {key: self.__dict__[key] for key in state}
        self.__dict__.update(state)
        yield
        self.__dict__.update(saved)

    def _visit(self, node: object) -> None:
        if isinstance(node, list | tuple):
            for item in node:
                self._visit(item)
        elif method := _METHODS.get(type(node).__name__):
            method(self, node)
        elif isinstance(node, cst.CSTNode):
            self._children(node)

    def _children(self, node: cst.CSTNode) -> None:
        for name in child_fields(type(node)):
            self._visit(getattr(node, name))

    def _use(self, node: cst.CSTNode, name: str, role: Role, span: Span | None = None, **facts: Any) -> Use:
        start, end = span or self.span(node)
        eager = not self._typing and all(scope.kind != "function" for scope in self._scope.outwards())
        facts.setdefault("bound_at", end)
        use = Use(name, start, end, self._scope, role, eager, self._typing, within=self._within, **facts)
        self.uses[node] = use
        return use

    def _open(self, kind: Any, node: cst.CSTNode, name: str = "") -> LexicalScope:
        return LexicalScope(kind, self.module.path, node, self._scope, name)

    def _visit_suite(self, body: Sequence[cst.CSTNode]) -> None:
        with self._with(_suite=body):
            for line in body:
                self._line = line
                self._visit(line)

    def on_IndentedBlock(self, node: cst.IndentedBlock) -> None:
        self._visit_suite(node.body)

    def on_SimpleStatementSuite(self, node: cst.SimpleStatementSuite) -> None:
        with self._with(_line=node, _suite=(node,)):
            self._visit(node.body)

    def on_If(self, node: cst.If) -> None:
        self._visit(node.test)
        with self._with(**({"_guard": node, "_typing": True} if is_typing_guard(node) else {})):
            self._visit(node.body)
        self._visit(node.orelse)

    def on_Name(self, node: cst.Name) -> None:
        if node.value not in ("None", "True", "False"):
            self._use(node, node.value, "load", chain=node.value)

    def on_Attribute(self, node: cst.Attribute) -> None:
        self._visit(node.value)
        self.accesses.append(AttributeUse(node.attr.value, *self.span(node.attr), node.value, self._scope, node))
        base: cst.BaseExpression = node
        while isinstance(base, cst.Attribute):
            base = base.value
        if isinstance(base, cst.Name) and base in self.uses:
            self.uses[base].chain = dotted_name(node)

    def on_Arg(self, node: cst.Arg) -> None:
        self._visit(node.value)

    def on_Decorator(self, node: cst.Decorator) -> None:
        self._callee(node.decorator)

    def _callee(self, node: cst.BaseExpression) -> None:
        self._visit(node)
        while isinstance(node, cst.Attribute):
            node = node.value
        if node in self.uses:
            self.uses[node].called = True

    def on_Call(self, node: cst.Call) -> None:
        self.calls.append(node)
        self._callee(node.func)
        if isinstance(node.func, cst.Attribute):
            self.accesses[-1].call = node
        name = last_name(node.func)
        for index, arg in enumerate(node.args):
            is_type = index == 0 if name == "cast" else name == "TypeVar" and index > 0
            with self._with(_within=arg.value if is_type else None):
                self._visit(arg.value)
        first, second, *_ = [*(arg.value for arg in node.args if not arg.keyword), None, None]
        patches = name in _PATCHERS or dotted_name(node.func).endswith(("patch.dict", "patch.multiple"))
        if isinstance(first, cst.SimpleString):
            if patches or name in ("import_module", "__import__", "importorskip"):
                self.targets[first] = patches
        elif first and isinstance(second, cst.SimpleString) and (patches or name in ("getattr", "hasattr")):
            self.accesses.append(
                AttributeUse(second.raw_value, *self._inside(second), first, self._scope, stores=patches)
            )

    def _inside(self, node: cst.SimpleString) -> Span:
        start, end = self.span(node)
        return start + len(node.prefix) + len(node.quote), end - len(node.quote)

    def _annotate(self, node: _Expression, *, evaluated: bool = True) -> None:
        with self._with(_within=node, _typing=self._typing or self.postponed or not evaluated):
            self._visit(node)

    def on_Annotation(self, node: cst.Annotation) -> None:
        self._annotate(node.annotation)

    def on_Subscript(self, node: cst.Subscript) -> None:
        self._visit(node.value)
        name = last_name(node.value)
        for index, element in enumerate(node.slice):
            is_value = name == "Literal" or (name == "Annotated" and index > 0)
            if not self._within and name in _GENERICS.split() and isinstance(element.slice, cst.Index):
                self._forward_reference(element.slice.value)
            with self._with(_within=None if is_value else self._within):
                self._visit(element)

    def on_SimpleString(self, node: cst.SimpleString) -> None:
        if self._within:
            self._forward_reference(node)

    def _forward_reference(self, node: cst.BaseExpression) -> None:
        if not isinstance(node, cst.SimpleString) or "\\" in node.value or "b" in node.prefix:
            return
        try:
            inner = Syntax(f"({node.raw_value})\n")
        except Unparsable:
            return
        line = inner.module.body[0]
        if isinstance(line, cst.SimpleStatementLine) and isinstance(statement := line.body[0], cst.Expr):
            shift = self._inside(node)[0] - 1
            for part in inner.nodes:
                start, end = inner.span(part)
                self._inside_strings[part] = start + shift, end + shift
            self.quoted[node] = statement.value
            self._annotate(statement.value, evaluated=False)

    def _store(self, node: cst.CSTNode, at: int, value: _Expression = None, annotation: _Expression = None) -> None:
        if isinstance(node, cst.Name):
            self._use(node, node.value, "store", value=value, annotation=annotation, bound_at=at)
            self._listed_names(node.value, value)
        elif isinstance(node, cst.Tuple | cst.List):
            for element in node.elements:
                self._store(element.value, at)
        else:
            self._visit(node)
            if isinstance(node, cst.Attribute):
                access = self.accesses[-1]
                access.stores, access.value, access.annotation = True, value, annotation

    def _listed_names(self, target: str, node: cst.CSTNode | None) -> None:
        """The strings of `__all__` and `__slots__` are uses of the names that they spell."""
        if target not in {"module": ("__all__",), "class": ("__slots__", "__match_args__")}.get(self._scope.kind, ()):
            return
        if isinstance(node, cst.SimpleString) and node.raw_value.isidentifier():
            self._use(node, node.raw_value, "export", self._inside(node)).eager = False
        elif isinstance(node, cst.Tuple | cst.List | cst.Set):
            for element in node.elements:
                self._listed_names(target, element.value)
        elif isinstance(node, cst.BinaryOperation):
            self._listed_names(target, node.left)
            self._listed_names(target, node.right)

    def on_Expr(self, node: cst.Expr) -> None:
        self._visit(node.value)
        call = node.value
        if isinstance(call, cst.Call) and call.args and dotted_name(call.func) in ("__all__.extend", "__all__.append"):
            self._listed_names("__all__", call.args[0].value)

    def on_Assign(self, node: cst.Assign) -> None:
        self._visit(node.value)
        for target in node.targets:
            self._store(target.target, self.span(node)[1], node.value)

    def on_AnnAssign(self, node: cst.AnnAssign) -> None:
        annotation = node.annotation.annotation
        self._annotate(annotation, evaluated=self._scope.kind != "function")
        with self._with(_within=node.value if last_name(annotation) == "TypeAlias" else None):
            self._visit(node.value)
        self._store(node.target, self.span(node)[1], node.value, annotation)

    def on_AugAssign(self, node: cst.AugAssign) -> None:
        self._visit(node.value)
        self._store(node.target, self.span(node)[1])
        self._listed_names(dotted_name(node.target), node.value)

    def on_NamedExpr(self, node: cst.NamedExpr) -> None:
        self._visit(node.value)
        with self._with(_scope=next(scope for scope in self._scope.outwards() if scope.kind != "comprehension")):
            self._store(node.target, self.span(node)[1], node.value)

    def on_Del(self, node: cst.Del) -> None:
        self._store(node.target, self.span(node)[1])

    def on_For(self, node: cst.For) -> None:
        self._store(node.target, self.span(node.iter)[1])
        self._visit([node.iter, node.body, node.orelse])

    def on_WithItem(self, node: cst.WithItem) -> None:
        self._visit([node.item, node.asname])
        if node.asname and (use := self.uses.get(node.asname.name)):
            use.value, use.entered = node.item, True

    def on_AsName(self, node: cst.AsName) -> None:
        self._store(node.name, self.span(node)[1])

    def on_Global(self, node: cst.Global | cst.Nonlocal) -> None:
        for item in node.names:
            self._use(item.name, item.name.value, "declare")
            if self._scope.parent:
                self._scope.declared[item.name.value] = type(node)

    on_Nonlocal = on_Global

    def on_MatchAs(self, node: cst.MatchAs | cst.MatchStar) -> None:
        self._visit(getattr(node, "pattern", None))
        if node.name:
            self._store(node.name, self.span(node.name)[1])

    on_MatchStar = on_MatchAs

    def on_MatchMapping(self, node: cst.MatchMapping) -> None:
        self.pattern_values.update(element.key for element in node.elements)
        self._visit(node.elements)
        if node.rest:
            self._store(node.rest, self.span(node.rest)[1])

    def on_MatchValue(self, node: cst.MatchValue) -> None:
        self.pattern_values.add(node.value)
        self._visit(node.value)

    def on_MatchClass(self, node: cst.MatchClass) -> None:
        self.patterns.append(node)
        self._visit([node.cls, node.patterns, [keyword.pattern for keyword in node.kwds]])

    def on_Import(self, node: AnyImport) -> None:
        for alias in [node.names] if isinstance(node.names, cst.ImportStar) else node.names:
            name, as_name = "*", ""
            if isinstance(alias, cst.ImportAlias):
                name, as_name = dotted_name(alias.name), alias.evaluated_alias or ""
            imported = ImportedName(0, name, "", as_name)
            if isinstance(node, FromImport):
                imported = ImportedName(len(node.relative), dotted_name(node.module), name, as_name)
            imported = imported._replace(lazy=isinstance(node, cst.LazyImport | cst.LazyImportFrom))
            site = ImportSite(imported, node, alias, self._scope, self._line, self._suite, self._guard)
            self.sites.append(site)
            if imported.module == "__future__":
                self.postponed = self.postponed or name == "annotations"
            elif name != "*":
                self._use(alias, imported.bound, "import", site=site)

    on_ImportFrom = on_LazyImport = on_LazyImportFrom = on_Import

    def _type_scope(self, node: cst.FunctionDef | cst.ClassDef | cst.TypeAlias) -> LexicalScope:
        if not node.type_parameters:
            return self._scope
        with self._with(_scope=self._open("types", node)):
            for parameter in node.type_parameters.params:
                self._store(parameter.param.name, 0)
                self._annotate(getattr(parameter.param, "bound", None), evaluated=False)
                self._annotate(parameter.default, evaluated=False)
            return self._scope

    def on_TypeAlias(self, node: cst.TypeAlias) -> None:
        self._store(node.name, self.span(node)[1])
        with self._with(_scope=self._type_scope(node)):
            self._annotate(node.value, evaluated=False)

    def on_FunctionDef(self, node: cst.FunctionDef) -> None:
        self._visit(node.decorators)
        use = self._use(node.name, node.name.value, "define", bound_at=self.span(node)[1])
        self._visit([parameter.default for parameter in parameters(node)])
        with self._with(_scope=self._type_scope(node)):
            self._visit([node.returns, *(parameter.annotation for parameter in parameters(node))])
            use.inner = self._function(node, node.name.value)

    def on_Lambda(self, node: cst.Lambda) -> None:
        self._visit([parameter.default for parameter in parameters(node)])
        self._function(node, "")

    def _function(self, node: cst.FunctionDef | cst.Lambda, name: str) -> LexicalScope:
        with self._with(_scope=self._open("function", node, name), _within=None):
            for parameter in parameters(node):
                annotation = parameter.annotation.annotation if parameter.annotation and not parameter.star else None
                self._use(parameter.name, parameter.name.value, "parameter", annotation=annotation)
            self._visit(node.body)
            return self._scope

    def on_ClassDef(self, node: cst.ClassDef) -> None:
        self._visit(node.decorators)
        use = self._use(node.name, node.name.value, "define", bound_at=self.span(node)[1])
        with self._with(_scope=self._type_scope(node)):
            self._visit([node.bases, node.keywords])
            use.inner = self._open("class", node, node.name.value)
        self.classes.append(use.inner)
        with self._with(_scope=use.inner):
            self._visit(node.body)

    def on_ListComp(
        self, node: cst.ListComp | cst.SetComp | cst.GeneratorExp | cst.DictComp | cst.StarredDictComp
    ) -> None:
        self._visit(node.for_in.iter)
        with self._with(_scope=self._open("comprehension", node)):
            loop: cst.CompFor | None = node.for_in
            while loop:
                self._store(loop.target, 0)
                self._visit([loop.ifs, None if loop is node.for_in else loop.iter])
                loop = loop.inner_for_in
            self._visit([getattr(node, part, None) for part in ("key", "value", "elt")])

    on_SetComp = on_GeneratorExp = on_DictComp = on_StarredDictComp = on_ListComp


_METHODS = {name[3:]: method for name, method in vars(Walker).items() if name.startswith("on_")}
