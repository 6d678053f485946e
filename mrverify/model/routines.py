"""What a call runs and which parameter each of its arguments fills."""

from __future__ import annotations

import ast
import inspect
from inspect import Parameter
from typing import Literal, NamedTuple

from mrverify.model.classes import Classes
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.module import Module
from mrverify.model.stdlib import resolve
from mrverify.model.syntax import (
    Function,
    decorated_with,
    defaults_of,
    is_mangled,
    last_name,
    parameters,
    without_class,
)
from mrverify.model.wrappers import is_plain_wrapper

Style = Literal["function", "static method", "class method", "method"]
Argument = ast.expr | ast.keyword  # What goes to `**` stays a keyword.
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
SPREADS = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_KEEP_ARGUMENTS = {
    *("builtins.staticmethod", "builtins.classmethod", "abc.abstractmethod", "typing.final", "typing.override"),
    *("typing_extensions.final", "typing_extensions.override", "torch.no_grad", "torch.inference_mode"),
    *("contextlib.contextmanager", "contextlib.asynccontextmanager"),
}


class Routine(NamedTuple):
    """A function with the class that holds it. The default of each parameter in `signature` is a node."""

    module: Module
    node: Function
    holder: Class | None
    signature: inspect.Signature

    @property
    def style(self) -> Style:
        if self.holder is None:
            return "function"
        if decorated_with(self.node, "staticmethod"):
            return "static method"
        return "class method" if decorated_with(self.node, "classmethod") else "method"

    @property
    def receiver(self) -> str:
        """The parameter that takes the object or the class, or the empty string."""
        first = next(iter(self.signature.parameters.values()), None)
        return first.name if first and first.kind in POSITIONAL and self.style in ("method", "class method") else ""

    def __hash__(self) -> int:
        return hash(self.node)

    def __str__(self) -> str:
        return f"{self.holder.node.name}.{self.node.name}" if self.holder else self.node.name


def routine_of(classes: Classes, module: Module, node: ast.AST) -> Routine | None:
    """Return a function, unless a decorator or another binding of its name may see how it is called."""
    if not isinstance(node, Function) or any(is_mangled(each.arg) for each in parameters(node.args)):
        return None
    applied = list(node.decorator_list)
    while applied and is_plain_wrapper(classes, module, applied[-1]):
        applied.pop()
    decorators = (classes.resolver.binding(module, getattr(each, "func", each)) for each in applied)
    if not all(each and each.kind == "external" and each.name in _KEEP_ARGUMENTS for each in decorators):
        return None
    scope, name = module.scopes.variable(node, node.name)
    if [each for each in scope.binders[name] if not decorated_with(each, "overload")] != [node]:
        return None
    holder = Class(module, scope.node) if isinstance(scope.node, ast.ClassDef) else None
    signature = signature_of(node.args)
    return Routine(module, node, holder, signature) if signature else None


def signature_of(arguments: ast.arguments) -> inspect.Signature | None:
    defaults = defaults_of(arguments)
    kinds: dict[ast.arg | None, inspect._ParameterKind] = {
        **dict.fromkeys(arguments.posonlyargs, Parameter.POSITIONAL_ONLY),
        **dict.fromkeys(arguments.args, Parameter.POSITIONAL_OR_KEYWORD),
        **dict.fromkeys(arguments.kwonlyargs, Parameter.KEYWORD_ONLY),
        **{arguments.vararg: Parameter.VAR_POSITIONAL, arguments.kwarg: Parameter.VAR_KEYWORD},
    }
    try:
        listed = parameters(arguments)
        return inspect.Signature(
            [Parameter(e.arg, kinds[e], default=defaults.get(e) or Parameter.empty) for e in listed]
        )
    except ValueError:  # Python would not compile it either.
        return None


def routine_called(classes: Classes, module: Module, call: ast.Call) -> Routine | None:
    """Return what a call seems to run. For a class that is its constructor, if nothing else sees the arguments."""
    found = constructed(classes, module, call) or classes.callee(module, call.func)
    if isinstance(found, Class):
        found = classes.method(found, "__init__") if has_plain_constructor(classes, found) else None
    return routine_of(classes, *found) if isinstance(found, Callee) else None


def constructed(classes: Classes, module: Module, call: ast.Call) -> Class | None:
    """Return the class that a call makes: one that it names, or that of `cls` or of `type(self)`."""
    func = call.func
    if isinstance(func, ast.Call) and last_name(func.func) == "type" and len(func.args) == 1:
        return classes.self_of(module, func.args[0])
    if without_class(func) is not func or is_class_receiver(classes, module, func):
        return classes.named(module, func) or classes.self_of(module, without_class(func))
    return None


def is_class_receiver(classes: Classes, module: Module, node: ast.expr) -> bool:
    """Return whether an expression is a class, and not an instance."""
    if isinstance(node, ast.Name) and classes.self_of(module, node):
        method = module.scopes.variable(node, node.id)[0].node
        return decorated_with(method, "classmethod") or getattr(method, "name", "") in ("__new__", "__init_subclass__")
    is_type = last_name(getattr(node, "func", None)) == "type" or last_name(node) == "__class__"
    return is_type or bool(classes.named(module, node))


def has_plain_constructor(classes: Classes, holder: Class) -> bool:
    """Return whether `__init__` alone gets the arguments of a call of a class. An exception keeps them as given."""
    for each in classes.lineage(holder):
        scope = each.module.scopes.inner[each.node]
        is_decorated = any(
            last_name(getattr(one, "func", one)) not in ("final", "dataclass") for one in each.node.decorator_list
        )
        is_generated = decorated_with(each.node, "dataclass") and not classes.method(holder, "__init__")
        is_generated |= decorated_with(each.node, "dataclass") and "__init__" not in scope.binders
        if is_decorated or is_generated or "__new__" in scope.binders:
            return False
        if any(last_name(keyword.value) != "ABCMeta" for keyword in each.node.keywords):
            return False
    found = (resolve(base.name) if base.kind == "external" else int for base in classes.foreign_bases(holder))
    return all(
        not isinstance(kind, type) or not any("__new__" in vars(each) for each in kind.__mro__[:-1]) for kind in found
    )


def fixed_signature(classes: Classes, module: Module, call: ast.Call) -> inspect.Signature | None:
    """Return the signature of a function of the standard library, or of a plain dataclass or named tuple."""
    if holder := classes.named(module, call.func):
        return _of_fields(classes, holder)
    binding = classes.resolver.binding(module, call.func)
    found = resolve(binding.name) if binding and binding.kind == "external" else None
    try:
        return inspect.signature(found) if inspect.isroutine(found) and not hasattr(found, "__wrapped__") else None
    except ValueError:
        return None


def _of_fields(classes: Classes, holder: Class) -> inspect.Signature | None:
    node = holder.node
    marks = [
        classes.resolver.binding(holder.module, getattr(e, "func", e)) for e in (*node.decorator_list, *node.bases)
    ]
    options = {keyword.arg for each in node.decorator_list for keyword in getattr(each, "keywords", ())}
    if [each and each.name for each in marks] not in (
        ["dataclasses.dataclass"],
        ["typing.NamedTuple"],
    ) or node.keywords:
        return None
    fields = [each for each in node.body if isinstance(each, ast.AnnAssign)]
    is_unusual = any(word in ast.dump(each) for each in fields for word in ("ClassVar", "KW_ONLY", "kw_only", "'init'"))
    names = [last_name(each.target) for each in fields]
    if is_unusual or options & {"init", "kw_only", None} or len(set(names)) < len(names):
        return None
    if any(
        isinstance(each, ast.If | ast.Try) or getattr(each, "name", "") in ("__init__", "__new__") for each in node.body
    ):
        return None
    return inspect.Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in names])


def bind(signature: inspect.Signature, arguments: list[ast.expr], call: ast.Call) -> dict[str, list[Argument]] | None:
    """Return the arguments by parameter, or None if the call fails. `is_certain` says whether that can be told."""
    named = {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
    binder = signature.bind if is_certain(signature, arguments, call) else signature.bind_partial
    try:
        given = binder(*arguments, **named).arguments
    except TypeError:
        return None
    found: dict[str, list[Argument]] = {}
    for name, value in given.items():
        kind = signature.parameters[name].kind
        if kind in SPREADS:
            found[name] = list(value if kind == Parameter.VAR_POSITIONAL else value.values())
        else:
            found[name] = [value.value if isinstance(value, ast.keyword) else value]
    spread: list[Argument] = [keyword for keyword in call.keywords if keyword.arg is None]
    return found | {"**": spread} if spread else found


def is_certain(signature: inspect.Signature, arguments: list[ast.expr], call: ast.Call) -> bool:
    """Return whether a call has no `**`, and no `*` that may fill a named parameter."""
    count = sum(each.kind in POSITIONAL for each in signature.parameters.values())
    has_rest = any(each.kind == Parameter.VAR_POSITIONAL for each in signature.parameters.values())
    is_spread = any(isinstance(each, ast.Starred) for each in (arguments[:count] if has_rest else arguments))
    return not is_spread and all(keyword.arg for keyword in call.keywords)


def positional_arguments(classes: Classes, module: Module, call: ast.Call, routine: Routine) -> list[ast.expr]:
    """Return the positional arguments that a routine gets from a call, its receiver included."""
    func = call.func
    if not routine.receiver:
        return call.args
    if not isinstance(func, ast.Attribute) or (routine.node.name == "__init__" != func.attr):
        return [func, *call.args]
    is_unbound = routine.style == "method" and is_class_receiver(classes, module, func.value)
    return call.args if is_unbound else [func.value, *call.args]
