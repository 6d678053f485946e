"""Whether anything may read the annotations of a definition at run time."""

from __future__ import annotations

import ast
from functools import cache, cached_property
from inspect import Signature

from mrverify.check.callers import Caller, callers
from mrverify.check.side import Side
from mrverify.model.bindings import Binding
from mrverify.model.decorators import traits
from mrverify.model.escapes import mentions_any
from mrverify.model.hierarchy import Callee, Class
from mrverify.model.module import Module
from mrverify.model.passages import may_hide_in_strings, words_of
from mrverify.model.routines import Routine
from mrverify.model.stdlib import is_inert, is_ordinary_class
from mrverify.model.subclasses import is_passive
from mrverify.model.summary import Use
from mrverify.model.syntax import Function, decorated_with, last_name, string

_OF_ANYTHING = ("__annotations__", "get_type_hints", "get_annotations", "__annotate__")
_OF_SIGNATURES = ("annotation", "return_annotation", "getfullargspec", "get_overloads")
_ONLY_WITH = {"annotation": ("signature", "Signature", "Parameter"), "getfullargspec": ("annotations",)}
_ASK_THE_STDLIB = ("signature", "dataclass", "singledispatch", "singledispatchmethod", "render_doc", "help")
_LISTS_MEMBERS = ("getmembers", "vars", "dir", "__dict__")
_LISTS_MODULES = ("import_module", "walk_packages", "iter_modules", "modules", "__import__")
# These libraries build their behaviour from the annotations of whatever they are handed.
_LIBRARIES: tuple[str, ...] = (
    "fastapi",
    "typer",
    "pydantic",
    "msgspec",
    "cattrs",
    "dacite",
    "tyro",
    "jsonargparse",
    "litestar",
    "ninja",
)
_LIBRARIES += ("strawberry", "injector", "defopt", "cyclopts", "hypothesis", "langchain_core", "simple_parsing")
_CHECK_EVERYTHING = ("beartype_this_package", "beartype_package", "install_import_hook", "mypycify", "cythonize")


class Readers:
    def __init__(self, side: Side) -> None:
        self.side, self.classes = side, side.classes
        self._reads_class, self._is_handed_on = cache(self._may_read_one_class), cache(self._is_any_handed_on)

    @cached_property
    def _modules(self) -> dict[Module, set[str]]:
        """The modules that read annotations, each with the words by which it does."""
        found: dict[Module, set[str]] = {}
        self.side.index.prepare([*_OF_ANYTHING, *_OF_SIGNATURES, *_LIBRARIES])
        for word in (*_OF_ANYTHING, *_OF_SIGNATURES):
            use = Use.ATTRIBUTE if word == "annotation" else Use.ATTRIBUTE | Use.NAME | Use.STRING
            also = _ONLY_WITH.get(word, ())
            for module in self.side.index.modules(word, use, also):
                found.setdefault(module, set()).add(word)
        return found

    @cached_property
    def _has_reader(self) -> bool:
        return bool(self._modules) or any(any(self.side.index.modules(each, Use.IMPORT)) for each in _LIBRARIES)

    @cached_property
    def are_enforced(self) -> bool:
        """Whether the project checks or compiles its annotations wholesale."""
        self.side.index.prepare(_CHECK_EVERYTHING)
        return any(any(self.side.index.modules(word, Use.CODE)) for word in _CHECK_EVERYTHING)

    def may_read_function(self, module: Module, node: Function) -> bool:
        if self.are_enforced or self._is_read_by_decorator(module, node) or _is_compiled(node):
            return True
        owner = module.scopes.parent(node)
        holder = Class(module, owner) if isinstance(owner, ast.ClassDef) else None
        if (holder and self._may_read_class(holder, is_field=False)) or self._is_near_a_reader(module, node.name):
            return True
        if node not in module.by_node:
            uses = [Caller(module, each, False) for each in module.scopes.names(node.name)]
            return any(map(self._is_handed_to_a_reader, uses)) or (
                bool(holder or node.decorator_list) and self._has_reader
            )
        if decorated_with(node, "property", "cached_property", "setter"):
            return False
        if (
            holder
            and node.name != "__init__"
            and not self._is_handed_on(node.name)
            and not module.scopes.names(node.name)
        ):
            return False  # Many classes may have a method of this name, and this answers for them all.
        return any(map(self._is_handed_to_a_reader, callers(self.side, Routine(module, node, holder, Signature()))))

    def _is_any_handed_on(self, attribute: str) -> bool:
        modules = self.side.index.modules(attribute, Use.ATTRIBUTE)
        uses = (Caller(module, node, False) for module in modules for node in module.scopes.attributes(attribute))
        return any(map(self._is_handed_to_a_reader, uses))

    def _is_read_by_decorator(self, module: Module, node: Function) -> bool:
        """Pluggy and click read a signature, and take only the names from it."""
        for decorator in node.decorator_list:
            applied = getattr(decorator, "func", decorator)
            binding = self.side.resolver.binding(module, applied)
            is_click = binding is not None and binding.kind == "external" and binding.name.startswith("click.")
            if not is_click and last_name(applied) not in ("hookimpl", "hookspec"):
                if "signature" in traits(self.classes, module, node, only=[decorator]):
                    return True
        return False

    def may_read_variable(self, module: Module, node: ast.stmt) -> bool:
        """Return whether the annotation of a variable of a module or a class may be read."""
        owner = module.scopes.places[node].scope.node
        if self.are_enforced or self._is_near_a_reader(module, ""):
            return True
        if not isinstance(owner, ast.ClassDef):
            return False
        is_general = any(not words.isdisjoint(_OF_ANYTHING) for words in self._modules.values())
        return is_general or self._may_read_class(Class(module, owner), is_field=True)

    def _is_near_a_reader(self, module: Module, name: str) -> bool:
        """Return whether code that reads annotations is in this module, names the definition, or holds the module."""
        if module in self._modules or self._lists_modules or Binding("module", module.path) in self._imported:
            return True
        return any(reader.source.mentions(name) for reader in self._spelling.get(name, ()))

    @cached_property
    def _lists_modules(self) -> bool:
        """Whether code that reads annotations may go through the members of any module."""
        return any(
            any(map(each.source.mentions, _LISTS_MEMBERS)) and any(map(each.source.mentions, _LISTS_MODULES))
            for each in self._modules
        )

    @cached_property
    def _imported(self) -> set[Binding]:
        records = ((reader, each) for reader in self._modules for each in reader.imports.values() if each.name)
        return {self.side.program.imported(*each).binding for each in records}

    @cached_property
    def _spelling(self) -> dict[str, list[Module]]:
        """The modules that read annotations, by each word of their text."""
        found: dict[str, list[Module]] = {}
        for reader in self._modules:
            data = reader.source.text.encode(errors="replace")
            strings = map(string, reader.scopes.nodes(ast.Constant)) if may_hide_in_strings(data) else ()
            for word in words_of(b" ".join([data, *(each.encode(errors="replace") for each in strings if each)])):
                found.setdefault(word, []).append(reader)
        return found

    def _may_read_class(self, holder: Class, is_field: bool) -> bool:
        return any(self._reads_class(each, is_field) for each in self.side.subclasses.descend(holder))

    def _may_read_one_class(self, holder: Class, is_field: bool) -> bool:
        lineage = self.classes.lineage(holder)
        if "signature" in traits(self.classes, *holder) or any(one.module in self._modules for one in lineage):
            return True
        known = (is_ordinary_class(base.name) for base in self.classes.foreign_bases(holder))
        if any(found is None or (is_field and not found) for found in known):
            return True
        decorators = (last_name(getattr(one, "func", one)) for one in holder.node.decorator_list)
        if is_field and (set(decorators) - {"final", "total_ordering"} or _has_metaclass(lineage)):
            return True
        return any(
            module in self._modules or self._is_handed_to_a_reader(Caller(module, node, True))
            for module, node in self.side.subclasses.mentions(holder)
            if not is_passive(module, node) and not isinstance(module.scopes.parent(node), ast.Attribute)
        )

    def _is_handed_to_a_reader(self, use: Caller) -> bool:
        if use.call or not isinstance(getattr(use.node, "ctx", ast.Load()), ast.Load):
            return False
        outer = use.module.scopes.parent(use.node)
        call = use.module.scopes.parent(outer) if isinstance(outer, ast.keyword) else outer
        if self._has_reader or not isinstance(call, ast.Call):
            return self._has_reader
        binding = self.side.resolver.binding(use.module, call.func)
        if binding and binding.kind == "external":
            return not is_inert(binding.name) or binding.name.startswith(
                ("inspect.", "functools.single", "dataclasses.")
            )
        callee = self.classes.callee(use.module, call.func)
        if isinstance(callee, Callee | Class):
            return mentions_any(callee, *_ASK_THE_STDLIB)
        is_ours = isinstance(call.func, ast.Name)
        return not is_ours and last_name(call.func) not in ("append", "add", "sort", "submit", "setdefault", "get")


def _has_metaclass(lineage: list[Class]) -> bool:
    return any(last_name(keyword.value) != "ABCMeta" for each in lineage for keyword in each.node.keywords)


def _is_compiled(node: Function) -> bool:
    """Return whether a decorator compiles the function, and takes the types for that from its annotations."""
    return decorated_with(node, "jit", "njit", "script", "script_method", "autotune", "heuristics", "kernel", "compile")
