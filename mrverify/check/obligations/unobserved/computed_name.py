"""Code looks names or modules up by computed strings, in a module or package whose contents changed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from posixpath import basename, dirname

from mrverify.check import steps
from mrverify.check.compare.copies import is_copyable
from mrverify.check.match.files import stem
from mrverify.check.memo import once
from mrverify.check.normalize.methods import class_of
from mrverify.check.obligations.context import COMPUTED_IMPORTS, Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.obligations.module_values import ModuleValues
from mrverify.model.bindings import Binding, Reference
from mrverify.model.module import Module
from mrverify.model.summary import Use
from mrverify.model.syntax import (
    dotted,
    last_name,
    string,
)

_ENDS_ARGUMENT = re.compile(r"\s*[)\],]")
_TAKES_NAMES = re.compile(
    r"(.*\.)?(patch(\.\w+)?|(get|set|has|del)attr|(set|del)item|import_module|__import__|importorskip|spy"
    r"|modules(\.\w+)?|getLogger|(set|at)_level|assertLogs|skipif|xfail|namedtuple|r?glob)"
)
_NEED_NAMES: tuple[type[steps.Step], ...] = (
    *(steps.MoveFile, steps.MoveUnit, steps.PullUp, steps.PushDown, steps.Reimport, steps.Forward, steps.Convert),
    *(steps.RenameDefinition, steps.RenameAttribute, steps.RenameVariable, steps.ChangeSignature),
)


def find(context: Context) -> Iterator[Finding]:
    changes = context.changed_definitions
    for old, new in context.references.same:
        if old.binding.kind == "module" and (name := changes.get(old.binding.path, "")) and _is_handed_on(new):
            message = f"the module {new.spelling} is used as a whole, and {name} is not in it as it was"
            yield Finding("suspect", new, message, "check what is looked up in it")
        elif old.binding.kind == "module" and old.binding.path in context.affected and _is_reloaded(new):
            yield Finding(
                "suspect", new, f"code left {new.spelling}, and reloading it no longer runs that", "reload both"
            )
        elif old.binding.kind == "module" and old.binding.path in _gone_from(context) and _is_handed_on(new):
            yield from _lost_attributes(context, new.module, old.binding.path, _gone_from(context)[old.binding.path])
        elif (name := changes.get(old.path, "")) and _is_own_namespace(new):
            message = f"this looks into its module's namespace, and {name} is not in it as it was"
            yield Finding("suspect", new, message, "check what is looked up in it")
    yield from _filtered_by_module(context)
    yield from _subclasses(context)
    yield from _kept_in_variables(context)
    yield from _computed_imports(context)
    yield from _fetched_by_name(context)
    yield from _newly_listed(context)
    yield from _imported_anew(context)
    yield from _put_in_variables(context)


@once
def _gone_from(context: Context) -> dict[str, set[str]]:
    """Return the names of the submodules that each package no longer has."""
    found: dict[str, set[str]] = {}
    for path in (each for each in context.base.modules if not context.file_moves.namesake(each)):
        if not context.file_moves.stays_in_package(path, context.file_moves.in_target(path)):
            found.setdefault(f"{dirname(stem(path))}/__init__.py", set()).add(basename(stem(path)))
    return found


def _filtered_by_module(context: Context) -> Iterator[Finding]:
    """A re-export keeps a name in its module, but not for code that lists only what the module itself defines."""
    left = {pair.base.path: pair.base for pair in context.change.relocated if pair.base.kind in ("class", "function")}
    for old, new in context.references.same:
        if old.binding.kind == "module" and (unit := left.get(old.binding.path)) and _is_handed_on(new):
            if new.module.scopes.attributes("__module__"):
                message = f"the module {new.spelling} is used as a whole, and {unit.name} has another __module__"
                yield Finding("suspect", new, message, "check what is looked up in it")


def _computed_imports(context: Context) -> Iterator[Finding]:
    changes = context.changed_definitions
    gone = {
        path for path in context.gone_paths if path in context.base.modules and not context.file_moves.namesake(path)
    }
    by_package: dict[str, list[str]] = {}
    for path in sorted({*gone, *changes}):
        by_package.setdefault(dirname(stem(path)), []).append(path)
    needles = [*changes.values(), *["getmembers"] * bool(changes), *COMPUTED_IMPORTS * bool(gone)]
    for path in filter(context.target.program.holds_python, context.search.files(*needles)):
        text = context.search.text(path)
        if not any(word in text for word in COMPUTED_IMPORTS):
            continue
        named = [folder for folder in by_package if basename(folder) in text or folder == dirname(path)]
        # Such code depends on a module's contents only if it spells one of the names, or lists them all.
        near = (each for folder in named for each in by_package[folder])
        if moved := [each for each in near if each in gone or "getmembers" in text or changes[each] in text]:
            module = context.target.program.module(path)
            calls = module.scopes.nodes(ast.Call, *COMPUTED_IMPORTS)
            for call in (each for each in calls if last_name(each.func) in COMPUTED_IMPORTS):
                if found := _finds(context, module, call, moved):
                    message = f"this imports modules by computed names, and {found} is not as it was"
                    yield Finding("suspect", At(path, call.lineno), message, "check the names that it computes")


def _fetched_by_name(context: Context) -> Iterator[Finding]:
    """A file that gets a module by its dotted name has no import, and may still use a name that the module lost."""
    fetched = cache(lambda user: _quoted_arguments(context.search.text(user)))
    for path, names in ((path, names) for path, names in context.lost_names.items() if names):
        now = context.file_moves.in_target(path)
        spelled = context.target.layout.name(now) if now else context.base.layout.name(path)
        for user in context.search.python_naming(now or path):
            if spelled in fetched(user):
                yield from _lost_attributes(context, context.target.program.module(user), path, names)


def _quoted_arguments(text: str) -> set[str]:
    """Return the text between any two quotes that a comma or a closing bracket follows."""
    return {piece for piece, after in pairwise(text.replace("'", '"').split('"')) if _ENDS_ARGUMENT.match(after)}


def _lost_attributes(context: Context, module: Module, path: str, names: set[str]) -> Iterator[Finding]:
    values, before = ModuleValues(context.target, module), context.base.program
    had = (name for name in sorted(names) if not before.attribute(Binding("module", path), name).binding.is_broken)
    for node in (each for name in had for each in module.scopes.attributes(name)):
        if isinstance(node.ctx, ast.Load) and values.holds_unseen(node.value, context.file_moves.in_target(path)):
            message = f"this takes {node.attr} from {context.base.layout.name(path)}, where it is not as it was"
            yield Finding("suspect", At(module.path, node.lineno), message, "take it from where it is defined")


def _newly_listed(context: Context) -> Iterator[Finding]:
    """A new module in a package is found by the code that lists that package's modules."""
    moves = context.file_moves
    new = [path for path in context.target.modules if not moves.stays_in_package(moves.in_base(path), path)]
    for module in context.search.modules("iter_modules", Use.NAME | Use.ATTRIBUTE) if new else ():
        for call in module.scopes.nodes(ast.Call, "iter_modules"):
            if last_name(call.func) == "iter_modules" and (found := _finds(context, module, call, new)):
                message = f"this lists the modules of a package, and now finds {found} too"
                yield Finding("suspect", At(module.path, call.lineno), message, "check what it does with that")


def _imported_anew(context: Context) -> Iterator[Finding]:
    """Code that takes a module out of `sys.modules` gets it made anew, but not what has left it."""
    left = (pair.base for pair in context.moved if pair.changes_file and pair.base.kind in ("variable", "statement"))
    for path, unit in {each.path: each for each in left if not is_copyable(each)}.items():
        name = re.escape(context.base.layout.name(path))
        forgets = re.compile(rf"""(?:sys\.modules\.pop\(|del sys\.modules\[|delitem\(sys\.modules, *)["']{name}["']""")
        for user in context.search.python_naming(path) if context.file_moves.namesake(path) else ():
            if b"sys.modules" in context.target.snapshot.read(user) and (
                match := forgets.search(context.search.text(user))
            ):
                message = f"this has {path} imported anew, which no longer runs {unit}"
                yield Finding("suspect", At.of(user, match), message, "take the new module out too")


def _put_in_variables(context: Context) -> Iterator[Finding]:
    """The rules read a name only where it is written in the call that takes it, and the rest of a change needs them."""
    for pair, old, new in context.change.links["string"] if _changes_more_than_values(context) else ():
        holders = _holder(pair.base.module, old.node), _holder(pair.target.module, new.node)
        for user, kept in (holders, holders[::-1]):
            taker = dotted(user.value if isinstance(user, ast.Subscript) else getattr(user, "func", None))
            if isinstance(kept, ast.Assign | ast.AnnAssign) and _TAKES_NAMES.fullmatch(taker):
                message = f"on one side {taker} takes {new.text!r} from a variable, where it cannot be followed"
                yield Finding("suspect", At(pair.target.path, new.line), message, "do that in a commit of its own")


def _changes_more_than_values(context: Context) -> bool:
    """Return whether a change does more than put values in variables, and strings in constants."""
    values = (getattr(unit.node, "value", None) for unit in context.change.helpers)
    return bool(context.steps_of(*_NEED_NAMES)) or any(string(each) is None for each in values)


def _holder(module: Module, text: ast.AST) -> ast.AST | None:
    """Return the node that takes a string, or the longer one of which that is a piece."""
    outers = module.scopes.ancestors(text) if text in module.scopes.places else ()
    return next((each for each in outers if not isinstance(each, ast.JoinedStr | ast.BinOp | ast.keyword)), None)


def _is_handed_on(reference: Reference) -> bool:
    if not isinstance(reference.node, ast.expr) or reference.role != "code":
        return False
    parent = reference.module.scopes.parent(reference.node)
    return not isinstance(parent, ast.Attribute) or parent.attr == "__dict__"


def _is_own_namespace(reference: Reference) -> bool:
    name = reference.binding.name
    if name == "__name__":
        return dotted(getattr(reference.module.scopes.parent(reference.node), "value", None)) == "sys.modules"
    call = reference.module.scopes.parent(reference.node) if isinstance(reference.node, ast.expr) else None
    arguments = len(call.args) if isinstance(call, ast.Call) else 9
    is_top_level = reference.eager and name in ("builtins.locals", "builtins.vars", "builtins.dir") and not arguments
    return name == "builtins.globals" or is_top_level or (name in ("builtins.eval", "builtins.exec") and arguments == 1)


def _finds(context: Context, module: Module, call: ast.Call, paths: list[str]) -> str:
    """The first of these base modules that lies directly in the package which the call searches."""
    if not call.args:
        return ""
    if string(call.args[0]) is None:  # a table may hold the names
        words = [basename(stem(each)) for path in paths for each in (path, context.file_moves.in_target(path) or path)]
        texts = (text for node in module.scopes.nodes(ast.Constant, *words) if (text := string(node)) and "." in text)
        if listed := {_listed_module(context, module, text) for text in texts}.intersection(paths):
            return min(filter(None, listed))
    first = call.args[0]
    if (text := string(first)) is not None:  # the module is known, but not what is taken from it
        found = context.base.layout.find(text, module.path) if text[:1] != "." else None
        return (
            found
            if found in paths
            and found
            and context.file_moves.namesake(found)
            and not isinstance(module.scopes.parent(call), ast.Expr)
            else ""
        )
    nodes = [node for each in (*call.args, *(keyword.value for keyword in call.keywords)) for node in ast.walk(each)]
    for _, binder in context.target.classes.defined(module, first)[:1] if isinstance(first, ast.Name) else ():
        nodes += (
            ast.walk(module.scopes.parent(binder) or binder)
            if binder in module.scopes.places and isinstance(binder, ast.Name)
            else ()
        )
    folders = {
        dirname(module.path) for node in nodes if dotted(node) in ("__name__", "__package__", "__path__", "__file__")
    }
    for node in nodes:
        prefix = re.split(r"[{%]", string(node) or "")[0].rpartition(".")[0] or string(node) or ""
        binding = (
            context.base.resolver.binding(module, node)
            if context.change.is_untouched(module.path) and isinstance(node, ast.expr)
            else None
        )
        found = (
            binding.path
            if binding and binding.kind == "module"
            else prefix.strip(".") and context.base.layout.find(prefix.strip("."), module.path)
        )
        folders |= {stem(found)} if found else set()
    if not context.change.is_untouched(module.path):
        folders |= _packages_named(context, module, nodes)
    if last_name(call.func) == "walk_packages":  # it finds a module wherever that went below the package
        paths = [path for path in paths if not context.file_moves.moved.get(path, "").startswith(tuple(folders))]
    return next((path for path in paths if dirname(stem(path)) in folders), "")


def _listed_module(context: Context, module: Module, text: str) -> str | None:
    """Return the base module that a text names, or that it has followed to a new name though it lost some contents."""
    if found := context.base.layout.find(text, module.path):
        return found
    now = context.target.layout.find(text, module.path)
    old = context.file_moves.in_base(now) if now else ""
    return old if context.lost_names.get(old) else None


def _packages_named(context: Context, module: Module, nodes: list[ast.AST]) -> set[str]:
    """Return the folders, on either side, of the packages that some nodes of a changed file name.

    A package that moved is left out if all its modules came along, since the code has followed it.
    """
    moves, found = context.file_moves, set[str]()
    bindings = (context.target.resolver.binding(module, node) for node in nodes if isinstance(node, ast.expr))
    for package in (each.path for each in bindings if each and each.kind == "module"):
        found.add(stem(package))
        folder = stem(moves.in_base(package))
        inside = context.base.layout.files_under(folder) if folder else ()
        if moves.namesake(f"{folder}/__init__.py") or not all(
            moves.stays_in_package(path, moves.in_target(path)) for path in inside if dirname(stem(path)) == folder
        ):
            found.add(folder)
    return found - {""}


def _subclasses(context: Context) -> Iterator[Finding]:
    """`__subclasses__()` gives the classes that have been defined so far, in that order."""
    classes = context.target.classes
    moved = [
        pair
        for pair in (*context.moved, *context.verified.renames)
        if pair.target.kind == "class" and getattr(pair.target.node, "bases", None)
    ]
    for module in context.search.modules("__subclasses__", Use.ATTRIBUTE) if moved else ():
        for node in module.scopes.attributes("__subclasses__"):
            listed = classes.receiver(module, node.value)
            for pair in (each for each in moved if listed in classes.lineage(class_of(each.target))[1:]):
                message = f"{pair.target} moved or was renamed, and {module.path}:{node.lineno} lists such classes"
                yield Finding(
                    "suspect", pair.target, message, "check that it is imported first, and that the order is free"
                )


def _is_reloaded(reference: Reference) -> bool:
    return last_name(getattr(reference.module.scopes.parent(reference.node), "func", None)) == "reload"


def _kept_in_variables(context: Context) -> Iterator[Finding]:
    """A name that is this module or something else, so that its attributes cannot be followed."""
    for module in context.modules:
        for record in context.dependents.get(module) or module.imports.values():
            if not record.name or record.timing == "top":
                continue
            binding = context.base.program.imported(module, record).binding
            if (now := context.target.program.imported(module, record).binding).kind == "module" != binding.kind:
                binding = now._replace(path=context.file_moves.in_base(now.path))
            name = context.changed_definitions.get(binding.path) if binding.kind == "module" else None
            owner, variable = module.scopes.variable(record.alias, record.name) if name else (None, "")
            if owner and len({str(module.imports.get(each)) for each in owner.binders[variable]}) > 1:
                message = f"{record.name} may be {binding.path}, and {name} is not in that as it was"
                yield Finding("suspect", At(module.path, record.line), message, "check what is looked up in it")
