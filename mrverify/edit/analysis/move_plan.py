"""Which statements of a module go to which file, and what that leaves behind."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import EllipsisType

import libcst as cst

from mrverify.edit.errors import Refused
from mrverify.edit.syntax.members import Member, is_pattern, is_preamble, members, select
from mrverify.edit.syntax.nodes import AnyImport, dotted_name, is_import, is_typing_guard, last_name, sole_statement
from mrverify.edit.syntax.scopes import Use
from mrverify.edit.syntax.source import SourceFile

Selectors = Sequence[str | EllipsisType]


class MovePlan:
    def __init__(
        self,
        source: SourceFile,
        wanted: Mapping[str, Selectors],
        copies: Mapping[str, Collection[str]] | None = None,
        *,
        checked: bool = True,
    ) -> None:
        """`copies` gives, for a new file, the statements that it repeats. A plan that may grow is not checked."""
        self.source, self.path = source, source.path
        self.members = members(source, source.module)
        self.goes: dict[Member, str] = {}
        chosen = {path: [self._claim(each, path) for each in selectors] for path, selectors in wanted.items()}
        self.listed = set(self.goes)  # by name, and not by `...`
        self.repeated = {
            path: [member for member in self.members if source.code(member.node) in texts]
            for path, texts in (copies or {}).items()
        }
        if sum(list(selectors).count(...) for selectors in wanted.values()) > 1:
            raise Refused("`...` stands for everything that is not listed, so a plan can hold it only once")
        rest = [member for member in self.members if member not in self.goes and not serves_the_module(source, member)]
        self.parts = {
            path: list(dict.fromkeys(member for group in groups for member in (rest if group is None else group)))
            for path, groups in chosen.items()
        }
        self.goes = {member: path for path, part in self.parts.items() for member in part}
        self.moved = {name: path for member, path in self.goes.items() for name in member.names}
        self._tops = [member.top for member in self.members]
        if checked:
            self._refuse_torn_variables()
        self.needs = {path: self._needs(path) for path in [*self.parts, self.path]}

    def _claim(self, selector: str | EllipsisType, path: str) -> list[Member] | None:
        if not isinstance(selector, str):
            return None
        found = select(self.source, selector)
        for member in found:
            place = f"{self.source.at(member.start)}: {selector!r}"
            if member.scope is not self.source.module:
                raise Refused(f"{place} is inside {member.scope.name}; use `method_to_function` first, or `extract`")
            if is_import(member.node):
                raise Refused(f"{place} is imported here, and imports follow by themselves; move it from its own file")
            if self.goes.setdefault(member, path) != path:
                raise Refused(f"{place} is planned for both {self.goes[member]} and {path}; list it once")
        return found

    def first_index(self, selector: str) -> int:
        return select(self.source, selector)[0].index

    def place(self, offset: int) -> str:
        """Return the file in which the code at this offset ends up."""
        index = bisect_right(self._tops, offset) - 1
        is_held = index >= 0 and self.members[index].holds(offset)
        return self.goes.get(self.members[index], self.path) if is_held else self.path

    def _refuse_torn_variables(self) -> None:
        for name, bindings in self.source.module.bindings.items():
            rebound = any(use.scope is not self.source.module for use in bindings)
            uses = [use for use in self.source.named(name) if use.owner is self.source.module and use.role != "export"]
            tied = uses if rebound else bindings
            places = {self.place(use.start): use for use in tied} if len(tied) > 1 else {}
            if len(places) > 1:
                one, other, *_ = (self.source.at(use.start) for use in places.values())
                raise Refused(
                    f"{name!r} is assigned more than once, and {one} and {other} would each get a copy of their own; "
                    "move them to the same file"
                )
            if len(bindings) > 1 and (early := self.read_before_rebinding(name)):
                if self.place(early.start) != self.place(bindings[-1].start):
                    raise Refused(
                        f"{self.source.at(early.start)} reads {name!r} before {self.source.at(bindings[-1].start)} "
                        "binds it again, and an import would give it the later one; rename one of the two first"
                    )

    def read_before_rebinding(self, name: str) -> Use | None:
        """Return a read at import, by another statement, of a name that a later definition takes over."""
        binders = [member for member in self.members if name in member.names and not is_import(member.node)]
        between = self.source.uses_in((binders[0].end, binders[-1].start)) if len(binders) > 1 else ()
        reads = (use for use in between if use.name == name and use.eager and use.owner is self.source.module)
        is_replaced = bool(between) and isinstance(binders[-1].node, cst.FunctionDef | cst.ClassDef)
        return next((use for use in reads if is_replaced and not any(each.holds(use.start) for each in binders)), None)

    def copies_for(self, name: str) -> list[Member]:
        """What gives a file its own binding of a name: a logger, a type variable or an optional import."""
        binders = [member for member in self.members if name in member.names]
        own = name not in self.moved and all(is_copied(member.node) or is_import(member.node) for member in binders)
        return [member for member in binders if is_copied(member.node)] if own else []

    def _needs(self, path: str) -> dict[str, list[Use]]:
        """The module-level names that the code bound for one file reads, in its copied statements too."""
        reads = [use for use in self.source.global_reads if use.role != "export"]
        copied = [member for member in self.members if member not in self.goes and is_copied(member.node)]
        found = [use for use in reads if self.place(use.start) == path and not any(m.holds(use.start) for m in copied)]
        found += [use for use in reads if any(member.holds(use.start) for member in self.repeated.get(path, ()))]
        taken: set[Member] = set()
        needs: dict[str, list[Use]] = {}
        for use in found:  # grows
            if use.name not in needs:
                for member in self.copies_for(use.name):
                    found += [each for each in reads if member.holds(each.start) and member not in taken]
                    taken.add(member)
            needs.setdefault(use.name, []).append(use)
        return needs

    def readers(self, name: str) -> list[str]:
        """The files whose code will look the name up when it runs."""
        return [path for path, needs in self.needs.items() if not all(use.typing for use in needs.get(name, ()))]


def serves_the_module(source: SourceFile, member: Member) -> bool:
    """Return whether a statement describes or serves its module, so that neither `...` nor a pattern takes it."""
    describes = any(name.startswith("__") and name.endswith("__") for name in member.names)
    lists = source.text.startswith("__all__", member.start)
    return describes or lists or is_preamble(member) or is_import_guard(member.node) or is_copied(member.node)


def expanded(source: SourceFile, wanted: Mapping[str, Selectors]) -> dict[str, Selectors]:
    """Replace each pattern by the names that it matches. A name that is listed, or matched earlier, is not taken."""
    taken = {each for selectors in wanted.values() for each in selectors}
    result: dict[str, Selectors] = {}
    for path, selectors in wanted.items():
        result[path] = names = list[str | EllipsisType]()
        for selector in selectors:
            if not isinstance(selector, str) or not is_pattern(source, selector) or "." in selector:
                names.append(selector)
                continue
            matched = [member for member in select(source, selector) if not serves_the_module(source, member)]
            fresh = dict.fromkeys(member.names[0] for member in matched if taken.isdisjoint(member.names))
            names += fresh
            taken.update(fresh)
    return result


def is_import_guard(node: cst.CSTNode) -> bool:
    """An `if TYPE_CHECKING:` with nothing but imports."""
    return (
        isinstance(node, cst.If) and is_typing_guard(node) and not node.orelse and all(map(is_import, node.body.body))
    )


def is_copied(node: cst.CSTNode) -> bool:
    """Whether each file that needs this statement gets a copy of it."""
    if isinstance(node, cst.Try | cst.If) and not (is_typing_guard(node) and not node.orelse):
        inner = list(_leaves(node))
        return any(isinstance(each, AnyImport) for each in inner) and all(map(_is_fallback, inner))
    statement = sole_statement(node)
    call = statement.value if isinstance(statement, cst.Assign | cst.AnnAssign) else None
    if not isinstance(call, cst.Call):
        return False
    values = [argument.value for argument in call.args]
    if last_name(call) in ("TypeVar", "ParamSpec"):  # one with a bound has to stay below what it names
        return bool(values) and all(dotted_name(value) in ("True", "False") for value in values[1:])
    return last_name(call) in ("getLogger", "get_logger") and list(map(dotted_name, values)) == ["__name__"]


def _leaves(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    if isinstance(node, cst.Try | cst.If | cst.Else | cst.ExceptHandler | cst.Finally):
        clauses = [*getattr(node, "handlers", ()), getattr(node, "orelse", None), getattr(node, "finalbody", None)]
        for child in [*node.body.body, *filter(None, clauses)]:
            yield from _leaves(child)
    else:
        yield from node.body if isinstance(node, cst.SimpleStatementLine) else [node]


def _is_fallback(node: cst.CSTNode) -> bool:
    if isinstance(node, cst.Assign | cst.AnnAssign):
        targets = [each.target for each in node.targets] if isinstance(node, cst.Assign) else [node.target]
        return bool(dotted_name(node.value)) and all(isinstance(target, cst.Name) for target in targets)
    return isinstance(node, AnyImport | cst.Pass | cst.Raise)
