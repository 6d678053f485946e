"""What only a type checker would notice: annotations, casts, overloads and code under `if TYPE_CHECKING`.

Each is left out of the comparison only if evaluating it cannot fail, and nothing reads it at run time.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence

from mrverify.check.normalize.methods import Rewrites
from mrverify.check.normalize.signatures.signature import NEW, OLD
from mrverify.check.normalize.typing.readers import Readers
from mrverify.check.pairs import Pair
from mrverify.check.side import Side
from mrverify.model.bindings import definition
from mrverify.model.member_table import is_declaration, is_type_checking_block
from mrverify.model.module import Module, Unit
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    Function,
    decorated_with,
    is_constant,
    last_name,
    lines_of,
    nodes_of,
    parameters,
    position,
    statements_in,
)
from mrverify.model.type_expressions import is_harmless, is_type, typing_name

_MARKS = ("final", "override")  # These decorators only set an attribute for type checkers.
_DEEPEST_ALIAS = 5
_TYPE_VARIABLES = ("TypeVar", "ParamSpec", "TypeVarTuple")


class Typing:
    def __init__(self, base: Side, target: Side) -> None:
        self.sides, self.readers = (base, target), (Readers(base), Readers(target))
        self._read: dict[tuple[int, ast.stmt], bool] = {}

    def is_for_checkers(self, which: int, unit: Unit) -> bool:
        """Return whether a whole unit may come, go or change, and the program does the same."""
        node, module, classes = unit.node, unit.module, self.sides[which].classes
        is_block = unit.parent and is_type_checking_block(node)
        if unit.guarded or (is_block and typing_name(classes, module, getattr(node, "test", None)) == "TYPE_CHECKING"):
            return not self.readers[which].are_enforced and not self._may_be_resolved(which, unit)
        if isinstance(node, Function):
            return self._is_overload(which, unit, node)
        if isinstance(node, ast.AnnAssign) and is_declaration(node):
            return self._may_drop(which, module, node.annotation) and not self._is_read(which, module, node)
        value = getattr(node, "value", None) if unit.kind == "variable" and not unit.parent else None
        if isinstance(value, ast.Call) and typing_name(classes, module, value.func) in _TYPE_VARIABLES:
            given = [*value.args, *(keyword.value for keyword in value.keywords)]
            is_valid = len(value.args) != 2 and all(
                is_constant(each) or is_type(classes, module, each) for each in given
            )
        else:
            is_valid = isinstance(value, ast.Subscript | ast.BinOp) and is_type(classes, module, value)
        is_valid = is_valid and is_harmless(classes, module, getattr(node, "annotation", None))
        return is_valid and self._only_annotates(which, unit)

    def _may_be_resolved(self, which: int, unit: Unit) -> bool:
        """Return whether a name that exists only for type checkers also has a binding that runs."""
        return not unit.parent and any(
            not getattr(each, "guarded", True) for name in unit.names for each in unit.module.binders.get(name, ())
        )

    def _is_overload(self, which: int, unit: Unit, node: Function) -> bool:
        classes, module = self.sides[which].classes, unit.module
        names = [typing_name(classes, module, each) or last_name(each) for each in node.decorator_list]
        if not any(typing_name(classes, module, each) == "overload" for each in node.decorator_list):
            return False
        namesakes = module.by_name[unit.qualname]
        body = next(
            (each for each in namesakes[namesakes.index(unit) :] if not decorated_with(each.node, "overload")), None
        )
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        return (
            body is not None
            and isinstance(body.node, Function)
            and body.line
            > unit.line
            > max(
                (
                    each.line
                    for each in namesakes
                    if each.line < body.line and not decorated_with(each.node, "overload")
                ),
                default=0,
            )
            and {"overload", "staticmethod", "classmethod"}.issuperset(names)
            and all(is_constant(each) or self._may_drop(which, module, each) for each in defaults)
            and all(self._may_drop(which, module, each) for each in _annotations(node).values())
            and not any(self.sides[which].index.modules("get_overloads", Use.CODE))
        )

    def _only_annotates(self, which: int, unit: Unit, depth: int = 0) -> bool:
        """Return whether a variable is used, and only in casts, in annotations that nothing reads, and in its like."""
        side, names = self.sides[which], [unit.name]
        if len(unit.names) > 1 or len(unit.module.binders[unit.name]) > 1 or depth > _DEEPEST_ALIAS:
            return False
        uses: list[tuple[Module, ast.AST]] = []
        for name in names:
            for module in side.index.modules(name, Use.NAME | Use.ATTRIBUTE | Use.IMPORT):
                names += {each.name for each in module.imports.values() if each.attribute == name}.difference(names)
                for node in (*module.scopes.names(name), *module.scopes.attributes(name)):
                    binding = side.resolver.binding(module, node)
                    if binding and definition(unit) in (binding, *binding.parts) and module.unit_at(node) is not unit:
                        uses.append((module, node))
        return bool(uses) and all(self._is_in_type(which, module, node, depth) for module, node in uses)

    def _is_in_type(self, which: int, module: Module, node: ast.AST, depth: int) -> bool:
        unit, chain = module.unit_at(node), [node, *module.scopes.ancestors(node)]
        if unit is None or unit.guarded:
            return True
        if any(self._is_cast(which, module, each) and getattr(each, "args", [None])[0] in chain for each in chain):
            return True
        statement = next(each for each in chain if isinstance(each, ast.stmt))
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value in chain:
            is_alias = (
                statement is unit.node
                and not unit.parent
                and is_type(self.sides[which].classes, module, statement.value)
            )
            return is_alias and self._only_annotates(which, unit, depth + 1)
        is_local = isinstance(statement, ast.AnnAssign) and module.scopes.places[statement].scope.kind == "function"
        return module.scopes.places[node].role != "code" and (is_local or not self._is_read(which, module, statement))

    def _may_drop(self, which: int, module: Module, node: ast.expr | None) -> bool:
        """The base's annotations are taken to evaluate, unless a name in one is not there. They must do nothing."""
        side = self.sides[which]
        if which == NEW or node is None or module.scopes.places[node].role == "deferred":
            return which == OLD or is_harmless(side.classes, module, node)
        uses = filter(None, (side.resolver.reference(module, n) for n in ast.walk(node) if isinstance(n, ast.Name)))
        if any(use.typing_only or use.binding.is_broken for use in uses):
            return False
        return not any(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(node))

    def _is_read(self, which: int, module: Module, node: ast.stmt) -> bool:
        readers = self.readers[which]
        if (key := (which, node)) not in self._read:
            self._read[key] = (
                readers.may_read_function(module, node)
                if isinstance(node, Function)
                else readers.may_read_variable(module, node)
            )
        return self._read[key]

    def _is_cast(self, which: int, module: Module, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or len(node.args) != 2 or node.keywords or last_name(node.func) != "cast":
            return False
        is_spread = any(isinstance(each, ast.Starred) for each in node.args)
        return not is_spread and typing_name(self.sides[which].classes, module, node.func) == "cast"

    def _casts(self, which: int, unit: Unit) -> list[ast.Call]:
        return [each for each in _nodes(unit) if isinstance(each, ast.Call) and self._is_cast(which, unit.module, each)]

    def without_casts(self, which: int, unit: Unit) -> Rewrites:
        plain = (call for call in self._casts(which, unit) if self._may_drop(which, unit.module, call.args[0]))
        return {call: [call.args[1]] for call in plain if not self.readers[which].are_enforced}

    def rewrites(self, pair: Pair, lines: tuple[Collection[int], Collection[int]]) -> Rewrites:
        """Return what leaves the typing out of a pair, given the lines of each side that differ."""
        units = pair.base, pair.target
        found: Rewrites = {}
        if any(set(lines_of(call)) & set(lines[i]) for i in (OLD, NEW) for call in self._casts(i, units[i])):
            found |= self.without_casts(OLD, pair.base) | self.without_casts(NEW, pair.target)
        olds, news = ([node for node in _nodes(each) if isinstance(node, Function)] for each in units)
        if len(olds) != len(news):
            shared = {each.name for each in olds} & {each.name for each in news}
            olds, news = (
                [n for n in nodes if n.name in shared or n is unit.node]
                for nodes, unit in zip((olds, news), units, strict=True)
            )
        for both in zip(olds, news, strict=True) if len(olds) == len(news) else ():
            if any(set(_header(node)) & set(numbers) for node, numbers in zip(both, lines, strict=True)):
                found |= dict.fromkeys(self._of_functions(pair, both), ())
        for which, unit in enumerate(units):
            marks = getattr(unit.node, "decorator_list", ()) if lines[which] else ()
            found |= {each: () for each in marks if self._is_mark(which, pair, each)}
        is_declared = any(each.lineno in lines[i] for i in (OLD, NEW) for each in _local_annotations(units[i]))
        if is_declared and not self.readers[NEW].are_enforced:
            found |= {node: _unannotated(node) for unit in units for node in _local_annotations(unit)}
        return found | self._of_variables(pair)

    def _is_mark(self, which: int, pair: Pair, decorator: ast.expr) -> bool:
        unit, other = (pair.base, pair.target)[which], (pair.base, pair.target)[1 - which]
        name = typing_name(self.sides[which].classes, unit.module, decorator)
        return name in _MARKS and not decorated_with(other.node, name) and self._may_drop(which, unit.module, decorator)

    def _of_functions(self, pair: Pair, both: tuple[Function, Function]) -> Iterator[ast.expr]:
        modules = pair.base.module, pair.target.module
        olds, news = map(_annotations, both)
        renames = {a[1]: b[1] for a, b in pair.variables.items()} if both[OLD] is pair.base.node else {}
        if not renames and len(olds) == len(news):
            renames = dict(zip(olds, news, strict=True))
        facing = [
            (node, news.get(renames.get(name, name))) for name, node in olds.items() if renames.get(name, name) in news
        ]
        differing = [each for each in facing if len({node and ast.dump(node) for node in each}) > 1]
        if differing and not any(self._is_read(i, modules[i], both[i]) for i in (NEW, OLD)):
            for nodes in differing:
                if all(self._may_drop(i, modules[i], nodes[i]) for i in (OLD, NEW)):
                    yield from filter(None, nodes)

    def _of_variables(self, pair: Pair) -> Rewrites:
        """Return `x = e` for each `x: T = e` of a module or a class."""
        units, found = (pair.base, pair.target), Rewrites()
        annotations = {(node := getattr(each.node, "annotation", None)) and ast.dump(node) for each in units}
        if pair.base.kind != "variable" or len(annotations) < 2 or any(is_declaration(each.node) for each in units):
            return {}
        for which, unit in enumerate(units):
            if isinstance(statement := unit.node, ast.AnnAssign) and statement.value:
                if not self._may_drop(which, unit.module, statement.annotation):
                    return {}
                found[statement] = _unannotated(statement)
        return {} if any(self._is_read(i, units[i].module, units[i].node) for i in (NEW, OLD)) else found


def _local_annotations(unit: Unit) -> Iterator[ast.AnnAssign]:
    """Yield the annotated assignments in functions, whose annotations Python never evaluates."""
    for node in () if unit.kind == "class" else statements_in(unit.node):
        if isinstance(node, ast.AnnAssign) and unit.module.scopes.places[node].scope.kind == "function":
            if node.value or is_declaration(node):
                yield node


def _unannotated(node: ast.AnnAssign) -> Sequence[ast.AST]:
    return [ast.copy_location(ast.Assign([node.target], node.value), node)] if node.value else ()


def _nodes(unit: Unit) -> list[ast.AST]:
    return [] if unit.kind == "class" else sorted(nodes_of(Function | ast.Call, unit.node), key=position)


def _header(node: Function) -> range:
    last = [lines_of(each)[-1] for each in (*parameters(node.args), node.returns) if each]
    return range(node.lineno, max([node.lineno, *last]) + 1)


def _annotations(node: Function) -> dict[str, ast.expr | None]:
    return {each.arg: each.annotation for each in parameters(node.args)} | {"return": node.returns}
