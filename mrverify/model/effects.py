"""What a unit does when its module is imported."""

from __future__ import annotations

import ast
import enum
import re
from collections.abc import Iterator

from mrverify.model.classes import Callee, Class, Classes
from mrverify.model.decorators import traits
from mrverify.model.module import Module, Unit
from mrverify.model.syntax import Function, dotted, last_name

# Libraries' functions that compute a value and change nothing.
_PURE = re.compile(
    r"builtins\.(?!print|input|open|exec|eval|setattr|delattr|next|exit|quit|__import__|breakpoint)\w+.*"
    r"|(typing|typing_extensions|dataclasses|collections|functools|operator|itertools|enum|re|math|string|types)\..*"
    r"|(textwrap|pathlib|os\.path|posixpath|decimal|fractions|struct|platform|attr|attrs|pytest\.mark|json)\..*"
    r"|os\.(getenv|environ\.get|getcwd|fspath|cpu_count)|logging\.getLogger|pytest\.param|shutil\.which"
    r"|importlib\.(util\.find_spec|metadata\.version)|.*\.[A-Z]\w*|(numpy|torch)\.(array|tensor|zeros|ones|[fi]info)"
)
_PURE_METHODS = {"get", "copy", "keys", "values", "items", "format", "join", "split", "splitlines", "strip", "lstrip"}
_PURE_METHODS |= {"rstrip", "lower", "upper", "replace", "encode", "decode", "startswith", "endswith", "resolve"}
_PURE_METHODS |= {"absolute", "joinpath", "with_name", "with_suffix", "read_text", "exists", "union", "difference"}
_PURE_METHODS |= {"setter", "getter", "deleter", "expanduser", "index", "count", "fromkeys"}


class Effect(enum.IntEnum):
    NONE = 0  # binds a name to something that nothing else can alter
    READS = 1  # its value depends on what has run before
    WRITES = 2  # changes something that its own module holds
    ESCAPES = 3  # may change something beyond its own module


class Effects:
    def __init__(self, classes: Classes) -> None:
        self.classes, self.resolver = classes, classes.resolver
        self._effects: dict[Unit, Effect] = {}
        self._bodies: dict[ast.AST, Effect] = {}
        self._depth = 0

    def of(self, unit: Unit) -> Effect:
        """For a class, its members count too."""
        if unit not in self._effects:
            is_inert = unit.guarded or is_main_guard(unit.node)
            found = () if is_inert else (self._of_node(unit.module, node) for node in run_at_once(unit.node))
            self._effects[unit] = max(found, default=Effect.NONE)
        return self._effects[unit]

    def first_escape(self, module: Module) -> Unit | None:
        """The first statement for whose effect one might import this module."""
        return next((unit for unit in module.units if self.of(unit) is Effect.ESCAPES), None)

    def _of_node(self, module: Module, node: ast.AST) -> Effect:
        if isinstance(node, Function | ast.ClassDef):
            if "registers" not in traits(self.classes, module, node):
                return Effect.NONE
            sources = [*node.decorator_list, *getattr(node, "bases", ())]
            return max((self._changing(module, source) for source in sources), default=Effect.WRITES)
        if isinstance(node, ast.Call):
            return self._of_call(module, node)
        if isinstance(node, ast.Attribute | ast.Subscript):
            if not isinstance(node.ctx, ast.Load):
                return self._changing(module, node)
            if module.scopes.places[node].role != "code":
                return Effect.NONE
            return Effect.READS if self._may_vary(module, node.value) else Effect.NONE
        if isinstance(node, ast.AugAssign):
            return self._changing(module, node.target)
        if isinstance(node, ast.Raise | ast.Assert):
            return Effect.WRITES
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            parent = module.scopes.parent(node)
            only_passed_on = isinstance(parent, ast.Assign | ast.AnnAssign | ast.List | ast.Tuple | Function)
            return Effect.READS if not only_passed_on and self._is_variable(module, node) else Effect.NONE
        return Effect.NONE

    def _may_vary(self, module: Module, node: ast.AST) -> bool:
        binding = self.resolver.binding(module, node)
        return not binding or not binding.name.startswith(("typing", "builtins.", "collections.abc", "pytest"))

    def _is_variable(self, module: Module, node: ast.Name) -> bool:
        binding = self.resolver.binding(module, node)
        if binding is None or module.scopes.places[node].role != "code":
            return False
        if binding.kind == "external":
            return binding.name.startswith(("os.environ", "sys."))
        units = self.resolver.program.units(binding)
        return any(not isinstance(getattr(u.node, "value", None), ast.Constant) for u in units if u.kind == "variable")

    def _changing(self, module: Module, node: ast.AST) -> Effect:
        """The effect of changing the object at the root of an expression."""
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
            node = node.func if isinstance(node, ast.Call) else node.value
        reference = self.resolver.reference(module, node) if isinstance(node, ast.Name) else None
        if reference is None:
            return Effect.NONE if module.scopes.places[node].scope.kind == "function" else Effect.WRITES
        binding = reference.binding
        return Effect.WRITES if binding.kind == "definition" and binding.path == module.path else Effect.ESCAPES

    def _of_call(self, module: Module, call: ast.Call) -> Effect:
        parent = module.scopes.parent(call)
        if call in getattr(parent, "decorator_list", ()):
            return Effect.NONE  # judged with the definition
        is_discarded = isinstance(parent, ast.Expr)
        binding = self.resolver.binding(module, call.func)
        if binding and binding.kind == "external":
            if not is_discarded and _PURE.fullmatch(binding.name):
                return (
                    Effect.NONE if binding.name.startswith(("typing", "re.", "logging.get", "enum")) else Effect.READS
                )
            return Effect.ESCAPES if is_discarded else Effect.WRITES
        callee = self.classes.callee(module, call.func)
        if isinstance(callee, Class):
            callee = self.classes.method(callee, "__init__") or self.classes.method(callee, "__post_init__")
            if callee is None:
                return Effect.READS
        if isinstance(callee, Callee):
            effect = self._of_body(callee)
            if effect >= Effect.WRITES and callee.module is not module:
                return Effect.ESCAPES if is_discarded or effect is Effect.WRITES else effect
            changes_its_receiver = isinstance(call.func, ast.Attribute) and not binding and self._assigns(callee)
            return max(effect, self._changing(module, call) if is_discarded or changes_its_receiver else Effect.READS)
        if not is_discarded and (last_name(call.func) in _PURE_METHODS or dotted(call.func).startswith("pytest.")):
            return Effect.READS
        return max(Effect.READS, self._changing(module, call))

    def _assigns(self, callee: Callee) -> bool:
        return any(
            isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
            for node in ast.walk(callee.node)
        ) or any(isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) for node in ast.walk(callee.node))

    def _of_body(self, callee: Callee) -> Effect:
        if self._depth > 20:
            return Effect.ESCAPES
        if callee.node not in self._bodies:
            self._bodies[callee.node] = Effect.READS  # what a recursive call sees
            self._depth += 1
            effect = Effect.READS
            for node in (inner for statement in callee.node.body for inner in run_at_once(statement)):
                if isinstance(node, ast.Global):
                    effect = max(effect, Effect.WRITES)
                elif not isinstance(node, ast.Raise | ast.Assert):
                    effect = max(effect, self._of_node(callee.module, node))
            self._bodies[callee.node] = effect
            self._depth -= 1
        return self._bodies[callee.node]


def run_at_once(statement: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement, less the bodies of the functions that it defines."""
    stack = [statement]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Function | ast.Lambda):
            stack += [*getattr(node, "decorator_list", ()), *node.args.defaults, *filter(None, node.args.kw_defaults)]
        else:
            stack += ast.iter_child_nodes(node)


def is_main_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or node.orelse or not isinstance(test := node.test, ast.Compare):
        return False
    sides = {last_name(side) or getattr(side, "value", None) for side in (test.left, *test.comparators)}
    return sides == {"__name__", "__main__"} and isinstance(test.ops[0], ast.Eq)
