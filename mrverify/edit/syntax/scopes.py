"""What the walk over a file records: its scopes, and every place where a name is written."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import libcst as cst

from mrverify.edit.syntax.nodes import AnyImport, last_name

Role = Literal["load", "store", "define", "parameter", "import", "declare", "export"]


class ImportedName(NamedTuple):
    """One name of an import statement. `name` is empty for `import module`."""

    level: int
    module: str
    name: str = ""
    alias: str = ""
    lazy: bool = False

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]

    @property
    def head(self) -> str:
        return "lazy " * self.lazy + (f"from {'.' * self.level}{self.module} import" if self.name else "import")

    @property
    def tail(self) -> str:
        return (self.name or self.module) + (f" as {self.alias}" if self.alias else "")


@dataclass(eq=False)
class LexicalScope:
    kind: Literal["module", "class", "function", "comprehension", "types"]
    path: str
    node: cst.CSTNode
    parent: LexicalScope | None = None
    name: str = ""
    bindings: dict[str, list[Use]] = field(default_factory=dict)
    declared: dict[str, type[cst.Global | cst.Nonlocal]] = field(default_factory=dict)

    def outwards(self) -> Iterator[LexicalScope]:
        scope: LexicalScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    @property
    def module(self) -> LexicalScope:
        return self.parent.module if self.parent else self

    @property
    def holder(self) -> LexicalScope:
        """The scope in which this function or class is defined."""
        return next((scope for scope in self.outwards() if scope is not self and scope.kind != "types"), self)

    @property
    def decorators(self) -> list[str]:
        return [last_name(decorator.decorator) for decorator in getattr(self.node, "decorators", ())]

    def definitions(self, name: str) -> list[LexicalScope]:
        return [use.inner for use in self.bindings.get(name, ()) if use.inner]

    def lookup(
        self, name: str, names: Callable[[LexicalScope], Container[str]] = lambda scope: scope.bindings
    ) -> LexicalScope:
        """The scope that holds a name written here: the module, if no other does."""
        sees_class = True
        for scope in self.outwards():
            if scope.kind != "class" or sees_class:
                if scope.declared.get(name) is cst.Global:
                    break
                if name in names(scope):
                    return scope
            sees_class = sees_class and scope.kind == "types"
        return self.module


@dataclass(eq=False)
class ImportSite:
    """Where one name is imported."""

    imported: ImportedName
    statement: AnyImport
    node: cst.ImportAlias | cst.ImportStar
    scope: LexicalScope
    line: cst.CSTNode
    suite: Sequence[cst.CSTNode]
    guard: cst.If | None  # the `if TYPE_CHECKING:` around it

    @property
    def _top(self) -> Sequence[cst.CSTNode]:
        return cst.ensure_type(self.scope.module.node, cst.Module).body

    @property
    def at_top(self) -> bool:
        """A statement of the module itself, under no condition."""
        return self.suite is self._top

    @property
    def in_top_guard(self) -> bool:
        """Directly in the module's own `if TYPE_CHECKING:`, which has no `else`."""
        guard = self.guard
        return guard is not None and self.suite is guard.body.body and not guard.orelse and guard in self._top


@dataclass(eq=False)
class Use:
    """One occurrence of a name, be it read or bound."""

    name: str
    start: int
    end: int
    scope: LexicalScope
    role: Role
    eager: bool = False  # evaluated when the module is imported
    typing: bool = False  # never evaluated: in a quoted or postponed annotation, or under TYPE_CHECKING
    called: bool = False
    chain: str = ""  # `a.b.c`, for the `a` of that expression
    within: cst.BaseExpression | None = None  # the annotation that holds it
    value: cst.BaseExpression | None = None
    annotation: cst.BaseExpression | None = None
    entered: bool = False  # bound by `with value as name`
    bound_at: int = 0  # the offset from which a binding is in force
    inner: LexicalScope | None = None  # of a function or class
    site: ImportSite | None = None

    @property
    def binds(self) -> bool:
        return self.role in ("store", "define", "parameter", "import")

    @property
    def home(self) -> LexicalScope:
        """Where the lookup starts. A class body reads the outer name until it has bound its own."""
        own = self.scope.bindings.get(self.name, ())
        if self.scope.kind == "class" and self.role == "load" and own and all(b.bound_at > self.start for b in own):
            outer = self.scope.holder
            if not self.typing or self.name in outer.lookup(self.name).bindings:
                return outer
        return self.scope

    @property
    def owner(self) -> LexicalScope:
        return self.home.lookup(self.name)


@dataclass(eq=False)
class AttributeUse:
    """`receiver.name`, or the same in a string, as in `getattr(receiver, "name")`."""

    name: str
    start: int
    end: int
    receiver: cst.BaseExpression
    scope: LexicalScope
    node: cst.Attribute | None = None
    call: cst.Call | None = None
    stores: bool = False  # an assignment or a patch
    value: cst.BaseExpression | None = None
    annotation: cst.BaseExpression | None = None
