"""What a statement does when its module is imported. Only what is on the allow-list is taken to change nothing.

The list holds literals, operators, definitions, the calls and decorators that the library table names, and the
repository's own functions and classes where all that they run is on the list too.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby

from mrverify.model.assigners import assigners
from mrverify.model.bindings import Reference
from mrverify.model.callees import Callees, Listed, Method, Target, arguments_of, assigned_value
from mrverify.model.decorators import is_backport, registering_base
from mrverify.model.effect import LOGGERS, SEARCH_PATH, SET_UP, Effect, Site
from mrverify.model.failure import is_tried
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.implicit_calls import CALL_IMPLICITLY, implicit_calls
from mrverify.model.index import Index
from mrverify.model.lazy_imports import lazy_binders
from mrverify.model.module import Module, Unit
from mrverify.model.mutability import Mutability
from mrverify.model.ownership import ARGUMENT, ENVIRONMENT, PARAMETERS, Ownership
from mrverify.model.syntax import (
    Definition,
    Function,
    defaults_of,
    dotted,
    is_main_guard,
    last_name,
    without_class,
)
from mrverify.model.walks import run_at_once

_DEEPEST_CALL = 12
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__attrs_post_init__", "__set_name__")
_SEARCH_PATHS = ("sys.path.", "sys.meta_path.", "sys.path_hooks.", "site.addsitedir.")
_PROCESS = (*_SEARCH_PATHS, "os.environ.", "os.putenv.", "os.unsetenv.", "os.chdir.", "sys.modules.", "sys.argv.")
_KEEPS_LOGGERS = r"""disable_existing_loggers["']?\s*[:=]\s*False"""
_INERT = {ast.Constant, ast.keyword, ast.Assign, ast.AnnAssign, ast.Tuple, ast.List, ast.Dict, ast.Return}
_OPERATORS = {"Mult": "mul", "MatMult": "matmul", "Div": "truediv", "BitOr": "or", "BitAnd": "and", "BitXor": "xor"}


class Inertness:
    def __init__(self, callees: Callees, index: Index) -> None:
        self.callees, self.classes, self.resolver = callees, callees.classes, callees.resolver
        self.ownership, self.mutability = Ownership(callees), Mutability(callees, index)
        self._is_lazy = cache(self._holds_lazy_value)
        self._units: dict[ast.AST, Effect] = {}
        self._bodies: dict[tuple[ast.AST, Class | None], Effect] = {}
        self._methods: dict[Callee, list[Effect | list[ast.AST]]] = {}
        self._depth = 0

    def of(self, unit: Unit) -> Effect:
        """Return what a unit does at import. For a class, its members count too."""
        if unit.node not in self._units:
            is_run = not unit.guarded and not is_main_guard(unit.node)
            nodes = list(run_at_once(unit.node)) if is_run else []
            effect = self._units[unit.node] = self.of_nodes(unit.module, nodes)
            for use in self.mutability.read_by_annotations(unit.module, nodes):
                effect.reads |= self.ownership.owners(unit.module, use.node, deep=True) - PARAMETERS
        return self._units[unit.node]

    def of_nodes(self, module: Module, nodes: Iterable[ast.AST], this: Class | None = None) -> Effect:
        """Return what running these nodes does. `this` is the exact class of `self`, where that is known."""
        effect = Effect()
        for node in nodes:
            if (kind := type(node)) in _INERT:
                continue
            for operand, names in implicit_calls(node) if kind in CALL_IMPLICITLY else ():
                self._hooks(effect, Site(module, node), operand, names, this)
            if isinstance(node, ast.Name):
                self._name(effect, module, node)
            elif isinstance(node, ast.Attribute | ast.Subscript):
                self._access(effect, module, node, this)
            elif isinstance(node, ast.Call):
                if node not in getattr(module.scopes.parent(node), "decorator_list", ()):
                    self._call(effect, Site(module, node), self.callees.of(module, node.func, this), node)
            elif isinstance(node, Definition):
                self._definition(effect, module, node)
            elif isinstance(node, ast.AugAssign) and self._may_be_in_place(module, node):
                _write(effect, Site(module, node), self.ownership.owners(module, node.target))
            elif isinstance(node, ast.Global):  # No name stands for what an import or a definition assigns.
                if any(not isinstance(each, ast.Name) for name in node.names for each in assigners(module, name)):
                    _write(effect, Site(module, node), [module.path])
            elif isinstance(node, ast.BinOp):
                self._operator(effect, module, node, this)
            elif self._is_unlisted(module, node):
                effect.give_up(Site(module, node), not isinstance(node, ast.Raise | ast.Assert))
        return effect

    def _hooks(self, effect: Effect, site: Site, operand: ast.expr, names: Iterable[str], this: Class | None) -> None:
        """Add the special methods that Python runs on an operand which is an object of the repository."""
        if isinstance(operand, ast.Name | ast.Call | ast.Attribute) and not self.classes.named(site.module, operand):
            if holder := self.callees.instance_of(site.module, operand, this):
                for hook in filter(None, (self.classes.method(holder, name) for name in names)):
                    self._run(effect, site, hook, holder, None, operand)
                return
        for holder in self._made_for(site.module, operand) if "__repr__" in names else ():
            for hook in filter(None, (self.classes.method(holder, name) for name in names)):
                self._run(effect, site, hook, holder, None, operand)

    def _made_for(self, module: Module, operand: ast.expr) -> list[Class]:
        """Return the classes whose objects a value may hold, as far as it, its variable or its function makes them."""
        named = operand.func if isinstance(operand, ast.Call) else operand
        sources = [(home, assigned_value(home, node) or node) for home, node in self.classes.defined(module, named)]
        calls = (
            (home, node)
            for home, root in ((module, operand), *sources)
            for node in (() if isinstance(root, ast.ClassDef) else ast.walk(root))
            if isinstance(node, ast.Call)
        )
        return list(dict.fromkeys(found for home, call in calls if (found := self.classes.named(home, call.func))))

    def _may_be_in_place(self, module: Module, node: ast.AugAssign) -> bool:
        """Return whether `x += y` may change the object that `x` holds. A number or a text gives a new one."""
        value = node.value
        while isinstance(value, ast.BinOp):
            value = value.left
        is_scalar = isinstance(value, ast.Constant | ast.JoinedStr) or self.mutability.is_constant(module, value)
        if isinstance(node.target, ast.Name) and self.resolver.binding(module, node.target):
            return not self.mutability.is_constant(module, node.target)
        return not is_scalar or isinstance(value, ast.Tuple) or isinstance(node.op, ast.Mult)

    def _operator(self, effect: Effect, module: Module, node: ast.BinOp, this: Class | None) -> None:
        """Add what an operator runs where an operand is an object of the repository."""
        if module.source.mentions("Decimal"):  # Its arithmetic follows the current context.
            effect.reads.add(ENVIRONMENT)
        name = _OPERATORS.get(type(node.op).__name__, type(node.op).__name__.lower())
        for operand, other, method in ((node.left, node.right, f"__{name}__"), (node.right, node.left, f"__r{name}__")):
            holder = self.callees.instance_of(module, operand, this)
            if holder and (hook := self.classes.method(holder, method)):
                self._run(effect, Site(module, node), hook, holder, ast.Call(operand, [other], []), operand)

    def _is_unlisted(self, module: Module, node: ast.AST) -> bool:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and module.scopes.places[node].scope.eager:
            return self._only_checks(module, node.value)
        if isinstance(node, ast.Expr):  # An operator whose result is thrown away is there for what it does.
            return isinstance(node.value, ast.BinOp | ast.UnaryOp | ast.Compare)
        if isinstance(node, ast.Raise | ast.Assert):  # A module that checks something may be imported for that.
            return module.scopes.places[node].scope.eager and not is_tried(module, node)
        if isinstance(node, ast.Import | ast.ImportFrom) and not module.scopes.places[node].scope.eager:
            records = filter(None, map(module.imports.get, node.names))
            return any(self.resolver.program.loads(module, record) for record in records)
        if isinstance(node, ast.With):  # Entering an object of the repository runs its code.
            guesses = (self.classes.receiver(module, item.context_expr) for item in node.items)
            return any(isinstance(each, Class) for each in guesses) or any(
                not isinstance(item.context_expr, ast.Call) and "lock" not in last_name(item.context_expr).lower()
                for item in node.items
            )
        return False

    def _only_checks(self, module: Module, call: ast.Call) -> bool:
        """Return whether a call whose result is thrown away changes nothing, and so can only be there to raise."""
        target = self.callees.of(module, call.func)
        if not isinstance(target, Callee | Method):
            return False
        callee, this = (target.callee, target.holder) if isinstance(target, Method) else (target, None)
        has_work = any(isinstance(each, ast.Raise | ast.Assert | ast.Call) for each in _run_by(callee.node))
        return has_work and not self._body(callee, this).acts

    def _name(self, effect: Effect, module: Module, node: ast.Name) -> None:
        place = module.scopes.places[node]
        if not isinstance(node.ctx, ast.Load):
            if not place.scope.eager and module.scopes.variable(node, node.id)[0].kind == "module":
                _write(effect, Site(module, node), [module.path])
        elif place.role == "code" and (use := self.resolver.reference(module, node)):
            if use.binding.kind in ("definition", "external", "several") and use.slot[0]:
                effect.copies.add(use.slot)
            if self.resolver.program.is_python(use.slot[0]):
                if lazy_binders(self.resolver.program.module(use.slot[0]), use.slot[1]):  # Reading it loads a module.
                    effect.give_up(Site(module, node))
            if member := self.mutability.class_member(use):
                effect.copies.add((member.path, member.name))
            if use.binding.kind == "external" and f"{use.binding.name}.".startswith(_SEARCH_PATHS):
                _write(effect, Site(module, node), [SEARCH_PATH])
            if self.sets_up(use):
                _write(effect, Site(module, node), [ENVIRONMENT, SET_UP])
            if not isinstance(getattr(use.node, "ctx", ast.Load()), ast.Load):
                homes = (use.slot[0], use.binding.path)
                _write(effect, Site(module, use.node), filter(self.resolver.program.is_python, homes))
            if self.mutability.is_read(use) and not module.is_guard(node):
                effect.reads |= self.ownership.owners(module, use.node, deep=True) - PARAMETERS
            if self.mutability.is_changed_by_reading(use.binding):
                _write(effect, Site(module, node), [use.binding.path])

    def sets_up(self, use: Reference) -> bool:
        """Return whether a reference is seen to change something that a library may read as it loads."""
        if use.binding.kind != "external":
            return False
        facts, parent = self.classes.libraries.facts(use.binding.name), use.module.scopes.parent(use.node)
        is_stored = use.is_write or (isinstance(parent, ast.Subscript) and not isinstance(parent.ctx, ast.Load))
        is_called = getattr(parent, "func", None) is use.node and "inert" not in facts
        return "configures" in facts or ((is_stored or is_called) and f"{use.binding.name}.".startswith(_PROCESS))

    def _access(self, effect: Effect, module: Module, node: ast.Attribute | ast.Subscript, this: Class | None) -> None:
        site, is_load = Site(module, node), isinstance(node.ctx, ast.Load)
        if not is_load:
            owner = self.resolver.binding(module, node.value)
            is_module = owner is not None and owner.kind == "module"
            _write(effect, site, [owner.path] if owner and is_module else self.ownership.owners(module, node.value))
        elif isinstance(node, ast.Attribute) and (holder := self.classes.self_of(module, without_class(node.value))):
            self._class_variable(effect, this or holder, node.attr)
        if module.scopes.places[node].role != "code" or self.classes.named(module, node.value):
            return
        if holder := self.callees.instance_of(module, node.value, this):
            if isinstance(node, ast.Subscript):
                hooks = ["__getitem__" if is_load else "__setitem__"]
            elif (found := self.classes.method(holder, node.attr)) and _is_property(found.node):
                hooks = [node.attr]
            else:
                is_served = (
                    is_load and self.classes.method(holder, "__getattr__") and not self.classes.has(holder, node.attr)
                )
                hooks = ["__getattr__"] if is_served else [] if is_load else ["__setattr__"]
            for hook in filter(None, (self.classes.method(holder, name) for name in hooks)):
                self._run(effect, site, hook, holder, None, node.value)
            name = last_name(node)
            if is_load and any(self._is_lazy(each, name) for each in self.classes.lineage(holder)):
                _write(effect, site, self.ownership.owners(module, node.value))

    def _holds_lazy_value(self, holder: Class, name: str) -> bool:
        return any(self.mutability.holds_lazy_value(holder.module, each) for each in self.classes.binders(holder, name))

    def _class_variable(self, effect: Effect, holder: Class, name: str) -> None:
        """Add that `self.name` reads a variable of a class, where it may."""
        for each in self.classes.lineage(holder):
            scope = each.module.scopes.inner[each.node]
            for binder in scope.binders.get(scope.mangle(name), ()):
                if isinstance(binder, ast.Name) and (value := assigned_value(each.module, binder)):
                    effect.copies.add((each.module.path, f"{each.node.name}.{name}"))
                    if not self.mutability.is_constant(each.module, value):
                        effect.reads |= {each.module.path, *self.ownership.owners(each.module, value) - PARAMETERS}

    def _definition(self, effect: Effect, module: Module, node: Definition) -> None:
        for decorator in (each for each in node.decorator_list if not is_backport(self.callees, module, each)):
            call = decorator if isinstance(decorator, ast.Call) else None
            target = self.callees.of(module, call.func if call else decorator, is_decorator=True)
            self._call(effect, Site(module, decorator), target, call, is_decorator=True)
            if call and not isinstance(target, Listed):
                self._apply_result(effect, Site(module, decorator), target, call)
        if isinstance(node, ast.ClassDef) and (node.bases or node.keywords):
            self._subclass(effect, Class(module, node))

    def _apply_result(self, effect: Effect, site: Site, factory: Target, call: ast.Call) -> None:
        """Add what the decorator does that a factory of the repository returns."""
        if isinstance(factory, Class):
            hook = self.classes.method(factory, "__call__")
            self._call(effect, site, Method(hook, factory, call) if hook else Listed(), call, is_decorator=True)
            return
        assert not isinstance(factory, Listed)
        (home, function), this = (factory.callee, factory.holder) if isinstance(factory, Method) else (factory, None)
        for value in (node.value for node in _run_by(function) if isinstance(node, ast.Return) and node.value):
            while isinstance(value, ast.Call) and last_name(value.func) in ("cast", "partial") and value.args:
                value = value.args[-1 if last_name(value.func) == "cast" else 0]
            inner = Effect()
            if isinstance(value, ast.Lambda):
                inner = self.of_nodes(home, run_at_once(value.body), this)
            else:
                target = self.callees.of(home, value.func if isinstance(value, ast.Call) else value, this, True)
                if isinstance(target, Callee) and target.node in ast.walk(function):
                    inner = self._body(target, this)
                elif isinstance(value, ast.Call) and not isinstance(target, Listed):
                    inner.give_up(Site(home, value))
                else:
                    self._call(inner, Site(home, value), target, None, is_decorator=True)
            self._add_inner(effect, site, inner, call, getattr(factory, "receiver", None))

    def _subclass(self, effect: Effect, holder: Class) -> None:
        site, lineage = Site(*holder), self.classes.lineage(holder)
        if registering_base(self.classes, holder):
            _write(effect, site, [ENVIRONMENT])
        _write(effect, site, (each.module.path for each in lineage[1:] if self.mutability.lists_subclasses(each)))
        hooks = [self.classes.method(holder, "__init_subclass__", skip=1)]
        if any(base.name.startswith("enum.") for base in self.classes.foreign_bases(holder)):  # It makes its members.
            hooks += (self.classes.method(holder, name) for name in ("__init__", "_generate_next_value_"))
        for hook in filter(None, hooks):
            self._run(effect, site, hook, holder, None, None)
        for each in lineage:
            for meta in (keyword.value for keyword in each.node.keywords if keyword.arg == "metaclass"):
                self._call(effect, site, self.callees.of(each.module, meta), None, is_decorator=True)

    def _call(
        self, effect: Effect, site: Site, target: Target, call: ast.Call | None, is_decorator: bool = False
    ) -> None:
        if isinstance(target, Listed):
            self._listed(effect, site, target, call, is_decorator)
        elif isinstance(target, Class):
            for hook in filter(None, (self.classes.method(target, name) for name in _CONSTRUCTORS)):
                self._run(effect, site, hook, target, call, None)
                if hook.node.name == "__set_name__" and ARGUMENT in self._body(hook, target).writes:
                    effect.give_up(site, may_set_up=False)  # It changes the class that holds it, or an ancestor.
            inherited = self.classes.provider(target, "__init__")
            if inherited and not isinstance(inherited, Class):
                self._listed(effect, site, Listed(self.classes.libraries.facts(inherited.name)), None, False)
            for each in self.classes.lineage(target):  # A field's factory or a metaclass runs for each instance.
                for func in _made_with(each):
                    if isinstance(made := self.callees.of(each.module, func), Class):
                        if on_call := self.classes.method(made, "__call__"):
                            effect.give_up(Site(*on_call))
                    else:
                        self._as_callback(effect, Site(each.module, func), func)
        elif isinstance(target, Method):
            self._run(effect, site, target.callee, target.holder, call, target.receiver)
        else:
            self._run(effect, site, target, None, call, None)

    def _listed(self, effect: Effect, site: Site, target: Listed, call: ast.Call | None, is_decorator: bool) -> None:
        module, facts, arguments = site.module, target.facts, arguments_of(call) if call else []
        if is_decorator and "decorates" not in facts:
            effect.give_up(site, not target.is_third_party)
        elif "mutates" in facts and (changed := target.receiver or next(iter(arguments), None)):
            _write(effect, site, self.ownership.owners(module, changed))
        elif call and dotted(call.func) == "globals":
            _write(effect, site, [module.path])
        elif "logs" in facts and _is_incidental(site):
            effect.reads.add(ENVIRONMENT)
        elif "inert" not in facts and "decorates" not in facts and not self._is_test_data(site):
            is_kept = not isinstance(module.scopes.parent(site.node), ast.Expr)
            effect.give_up(site, not (is_kept and target.is_third_party))
        if "silences" in facts and not module.source.matches(_KEEPS_LOGGERS):
            _write(effect, site, [LOGGERS])
        if "observes" in facts:
            effect.reads.add(ENVIRONMENT)
        if "calls" in facts and call:
            keys = [keyword.value for keyword in call.keywords if keyword.arg == "key"]
            for argument in [*call.args, *keys]:
                is_function = isinstance(self.classes.callee(module, argument), Callee | Class)
                if argument in keys or is_function or isinstance(argument, ast.Lambda):
                    self._as_callback(effect, site, argument)

    def _is_test_data(self, site: Site) -> bool:
        """Return whether a call only makes a value for `pytest.mark.parametrize`."""
        calls = (each for each in site.module.scopes.ancestors(site.node) if isinstance(each, ast.Call))
        return any(dotted(call.func) == "pytest.mark.parametrize" for call in calls)

    def _as_callback(self, effect: Effect, site: Site, func: ast.expr) -> None:
        """Add what a function does that is called with arguments which are not in sight."""
        inner = Effect()
        if isinstance(func, ast.Lambda):
            inner = self.of_nodes(site.module, run_at_once(func.body))
        elif isinstance(func, ast.Call):
            return  # The call that makes it, such as `itemgetter(1)`, is judged where it stands.
        elif isinstance(target := self.callees.of(site.module, func), Callee):
            inner = self._body(target, None)
        else:
            self._call(inner, site, target, None)
        effect.add(inner)
        if not PARAMETERS.isdisjoint(inner.writes):
            effect.give_up(site)

    def _run(
        self,
        effect: Effect,
        site: Site,
        callee: Callee,
        this: Class | None,
        call: ast.Call | None,
        receiver: ast.expr | None,
    ) -> None:
        self._add_inner(effect, site, self._body(callee, this), call, receiver)

    def _add_inner(
        self, effect: Effect, site: Site, inner: Effect, call: ast.Call | None, receiver: ast.expr | None
    ) -> None:
        """Add a function's effect to its caller's, with the arguments in the place of the parameters."""
        effect.add(Effect(inner.reads, inner.copies, {}, inner.unknown and site, inner.may_set_up))
        _write(effect, site, self.ownership.at_call(site.module, call, receiver, set(inner.writes)))

    def _of_method(self, method: Callee, this: Class) -> Effect:
        """Return what a method does for one class. What does not depend on the class is worked out once for all."""
        if method not in self._methods:
            parts: list[Effect | list[ast.AST]] = []
            for varies, group in groupby(_run_by(method.node), self._around_self(method).__contains__):
                nodes = list(group)
                parts.append(nodes if varies else self.of_nodes(method.module, nodes))
            self._methods[method] = [part for part in parts if part != Effect()]
        effect = Effect()
        for part in self._methods[method]:
            effect.follow_with(part if isinstance(part, Effect) else self.of_nodes(method.module, part, this))
        return effect

    def _around_self(self, method: Callee) -> set[ast.AST]:
        """Return the nodes of a method that hold its receiver or `super`."""
        names = (node for node in _run_by(method.node) if isinstance(node, ast.Name))
        own = (node for node in names if node.id == "super" or self.classes.self_of(method.module, node))
        return {outer for node in own for outer in method.module.scopes.ancestors(node)}

    def _body(self, callee: Callee, this: Class | None) -> Effect:
        key = callee.node, this
        if key not in self._bodies:
            if self._depth >= _DEEPEST_CALL:
                return Effect(unknown=Site(*callee), may_set_up=True)
            # A function that calls itself finds this.
            self._bodies[key] = Effect(unknown=Site(*callee), may_set_up=True)
            self._depth += 1
            effect = self._of_method(callee, this) if this else self.of_nodes(callee.module, _run_by(callee.node))
            self._depth -= 1
            for default in defaults_of(callee.node.args).values():
                if not self.mutability.is_constant(callee.module, default):
                    effect.reads |= self.ownership.of_default(callee.module, default, deep=True) - PARAMETERS
            for decorator in callee.node.decorator_list:  # What is called is whatever the decorator returned.
                target = self.callees.of(callee.module, getattr(decorator, "func", decorator), is_decorator=True)
                is_dispatcher = last_name(decorator).startswith("singledispatch")
                if not isinstance(target, Listed) or "inert" not in target.facts or is_dispatcher:
                    effect.give_up(Site(callee.module, decorator))
                elif effect.reads and "cache" in last_name(getattr(decorator, "func", decorator)):
                    _write(effect, Site(callee.module, decorator), [callee.module.path])  # It keeps what it read.
            self._bodies[key] = effect
        return self._bodies[key]


def _write(effect: Effect, site: Site, owners: Iterable[str]) -> None:
    for owner in sorted(owners):
        effect.writes.setdefault(owner, site)


def _run_by(function: Function) -> Iterator[ast.AST]:
    return (node for statement in function.body for node in run_at_once(statement))


def _is_property(function: Function) -> bool:
    return any(last_name(each) in ("property", "cached_property", "setter") for each in function.decorator_list)


def _made_with(holder: Class) -> Iterator[ast.expr]:
    """Yield the metaclass of a class, and the factories of its fields."""
    yield from (keyword.value for keyword in holder.node.keywords if keyword.arg == "metaclass")
    for value in (getattr(statement, "value", None) for statement in holder.node.body):
        if isinstance(value, ast.Call):
            yield from (each.value for each in value.keywords if each.arg in ("default_factory", "factory"))


def _is_incidental(site: Site) -> bool:
    """Return whether a log line only accompanies other work, as it does in a function or in a fallback."""
    scopes = site.module.scopes
    is_fallback = any(isinstance(outer, ast.ExceptHandler | ast.If) for outer in scopes.ancestors(site.node))
    return is_fallback or not scopes.places[site.node].scope.eager
