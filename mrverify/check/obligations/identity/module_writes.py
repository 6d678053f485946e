"""Who sees an assignment to a module's name.

A from-import copies a name into the importer, so a reader sees a later assignment only if both go through the
same namespace. A move changes that without changing what any name is bound to at first.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from posixpath import basename
from typing import NamedTuple

from mrverify.check.obligations.affected import module_word
from mrverify.check.obligations.context import Context
from mrverify.check.obligations.doubts import MOST_DOUBTS
from mrverify.check.obligations.finding import At
from mrverify.check.obligations.identity.indirect_writes import IndirectWrites
from mrverify.check.obligations.module_values import ModuleValues
from mrverify.check.obligations.references import Link
from mrverify.memo import once
from mrverify.model import reflection
from mrverify.model.assigners import assigners, through_globals
from mrverify.model.bindings import Reference
from mrverify.model.bodies import Body
from mrverify.model.dotted import follow
from mrverify.model.grouped import lists_by_key
from mrverify.model.module import Module
from mrverify.model.syntax import decorated_with, last_name, line_of, lines_of, position, string
from mrverify.model.use import Use, may_use

Slot = tuple[str, str]
_ASSIGN_BY_NAME = (*sorted(reflection.WRITERS), "object", "reload")
_COMPUTED_START = re.compile(r"^(?:%s|\{\w*\})?\.")
_NAMESPACES = ("__dict__", "vars")
_WRITES_NAMESPACE = re.compile(rb"(?:__dict__(?<!self\.__dict__)|vars\([\w.]+\))(?:\.update|\.pop|\[.*\] *=[^=])")
# This finds every call of one of those, but for the usual ones that spell their attribute.
_UNLESS_SPELLED = r"""\b(?!\(\s*(?:[\w.]+,\s*)?["'][\w.]+["']\s*[,)])"""
_ASSIGNS_ANY_NAME = re.compile(f"(?:{'|'.join(_ASSIGN_BY_NAME)}){_UNLESS_SPELLED}".encode())
# These need no attribute and no string of the name.
_ASSIGN_UNSPELLED = {
    word: re.compile(f"{word}{context}".encode())
    for word, context in {
        "setattr": _UNLESS_SPELLED,
        "object": rf"(?<=patch\.object){_UNLESS_SPELLED}",
        "dict": r"""(?<=patch\.dict)\((?:\s|#.*\n)*(?:vars\(|.*__dict__)""",
        "multiple": r"(?:(?<=\.multiple)|\s*\()",
        "reload": r"\b",
    }.items()
}


class Write(NamedTuple):
    at: At
    old: Slot
    new: Slot
    is_patch: bool
    any_of: frozenset[str] = frozenset()  # Where the slots have no name, it may be each of these.


class Split(NamedTuple):
    write: Write
    reader: Reference
    saw_it: bool  # in the base; the opposite holds in the target


@once
def splits(context: Context) -> list[Split]:
    modules = _writers(context)
    words = {name for names in _shifted(context).values() for name in names}
    links = [*context.references.same, *(link for module in modules for link in _assigning(context, module, words))]
    direct = list(_writes(context, links, [*{*context.dependents, *modules}]))
    writes = [*direct, *_by_own_code(context), *_indirect(context, modules, direct)]
    holders = {path for write in writes if write.old != write.new for path, _ in (write.old, write.new)}
    for path in sorted(holders & context.target.layout.files):
        links += (
            context.references.compare(context.target.program.module(path)) if context.change.is_untouched(path) else ()
        )
    by_slot: defaultdict[tuple[int, Slot], list[Link]] = defaultdict(list)
    for old, new in links if writes else ():
        if new.role == "code" and not new.is_write:
            for side, each in enumerate((old, new)):
                for slot in each.slots:
                    by_slot[side, slot].append((old, new))

    @cache
    def first_reader(before: Slot, after: Slot, is_patch: bool) -> Link | None:
        for old, new in by_slot[0, before] + by_slot[1, after]:
            if (before in old.slots) != (after in new.slots) and not (new.eager and is_patch):
                return old, new
        return None

    @cache
    def upsetting(before: str, after: str, is_patch: bool, names: frozenset[str]) -> list[tuple[Slot, Slot]]:
        """Hundreds of writes may each be to any of hundreds of names."""
        slots = (((before, name), (after, name)) for name in sorted(names))
        return list(islice((each for each in slots if first_reader(*each, is_patch)), MOST_DOUBTS))

    found: defaultdict[tuple[At, bool], list[Split]] = defaultdict(list)
    for at, before, after, is_patch, names in writes:
        listed = found[at, is_patch]  # Each of two rules reports one of these kinds.
        for slots in upsetting(before[0], after[0], is_patch, names) if names else [(before, after)]:
            if len(listed) < MOST_DOUBTS and (link := first_reader(*slots, is_patch)):
                listed.append(Split(Write(at, *slots, is_patch), link[1], slots[0] in link[0].slots))
    return [split for each in found.values() for split in each]


@once
def _shifted(context: Context) -> dict[str, set[str]]:
    """Return the slots that a reader has left or joined, with those of moved modules and of untouched readers."""
    found = {holder: set(names) for holder, names in context.references.shifted_slots.items()}
    in_base, in_target = cache(context.file_moves.in_base), cache(context.file_moves.in_target)
    for old, new in context.references.same:
        if old.slot[0] != new.slot[0] and not old.eager and old.role == "code":
            slots = (old.slot, (in_base(new.slot[0]), new.slot[1]))
            for holder, name in slots if slots[0][0] != slots[1][0] else ():
                if holder in context.base.layout.files and (now := in_target(holder)):
                    if now != holder or context.change.is_untouched(new.path):
                        found.setdefault(holder, set()).add(name)
    return found


def _by_own_code(context: Context) -> Iterator[Write]:
    """Yield the assignments of a module to its own variables for which no reference stands."""
    program = context.target.program
    for holder, names in _shifted(context).items():
        if program.is_python(now := context.file_moves.in_target(holder)):
            module = program.module(now)
            bound = [(node, name) for name in sorted(names) for node in assigners(module, name)]
            bound = [(node, name) for node, name in bound if not isinstance(node, ast.Name)]
            for node, name in (*bound, *through_globals(module)):
                among = names & ({name} if name else _variables(context, holder))
                if isinstance(node, ast.expr) and module.scopes.places[node].scope.eager:
                    # Whoever imports the variable from here afterwards sees what was stored as the module loaded.
                    among &= _variables(context, holder) - {each for unit in module.units for each in unit.names}
                if among:
                    yield Write(At(now, line_of(node)), (holder, ""), (now, ""), False, frozenset(among))


@once
def _variables(context: Context, path: str) -> set[str]:
    return {name for unit in context.base.program.module(path).units if unit.kind == "variable" for name in unit.names}


def _assigning(context: Context, module: Module, words: set[str]) -> Iterator[Link]:
    """Yield the links of a module, less those of functions that can neither set nor read one of these attributes."""

    def may_assign(body: Body) -> bool:
        held = body.words()
        if body.hides_words or body.has_keyword("global"):
            return True
        if not held.isdisjoint(_NAMESPACES) and _WRITES_NAMESPACE.search(body.text):
            return True
        if not held.isdisjoint(_ASSIGN_BY_NAME) and _ASSIGNS_ANY_NAME.search(body.text):
            return True
        return any(may_use(body.text, word, Use.ATTRIBUTE | Use.STRING_END) for word in held & words)

    near = module.source.index.narrowed(words)
    bodies = filter(may_assign, module.source.index.holding(*near, *_ASSIGN_BY_NAME, *_NAMESPACES, "global"))
    return context.references.compare(
        module, module.scopes.nodes_in(ast.Name, bodies, module.source.index.headed_by(*near))
    )


def _writers(context: Context) -> list[Module]:
    """Untouched files that may assign to a slot which some reader has left or joined."""
    found: dict[Module, None] = {}
    for holder, names in _shifted(context).items():
        found |= dict.fromkeys(context.search.importers(holder, names, Use.STRING_END | Use.ATTRIBUTE_STORE))
        for path in filter(context.target.program.holds_python, context.search.naming(holder)):
            if _assigns_unspelled(context, path):
                found[context.target.program.module(path)] = None
        home = context.target.program.module(holder) if holder in context.target.layout.files else None
        if home and any(map(home.rebinds, home.declared_global)):
            found[home] = None
    return [module for module in found if context.change.is_untouched(module.path)]


@once
def _assigns_unspelled(context: Context, path: str) -> bool:
    """Return whether a file may assign to a name of a module without spelling that name."""
    data = context.target.snapshot.read(path)
    if (b"__dict__" in data or b"vars(" in data) and _WRITES_NAMESPACE.search(data):
        return True
    words = [word for word, pattern in _ASSIGN_UNSPELLED.items() if pattern.search(data)]
    source = context.target.program.module(path).source if words else None
    return bool(source and (source.is_blank or any(source.mentions(word, Use.NAME | Use.ATTRIBUTE) for word in words)))


def _writes(context: Context, links: list[Link], untouched: list[Module]) -> Iterator[Write]:
    @cache
    def at_stake(path: str) -> frozenset[str]:
        if context.file_moves.namesake(path):  # No slot of a renamed module counts as shifted.
            return frozenset(_shifted(context).get(path, ()))
        return frozenset(name for each, _ in links for holder, name in each.slots if holder == path)

    for old, new in links:
        is_definition = new.eager and new.slot[0] == new.path and old.slot[0] == old.path
        if new.is_write and new.slot[0] and not is_definition:
            yield Write(At(new.path, new.line), old.slot, new.slot, new.access is not None)
        elif new.binding.kind == "module" and _may_assign_any_name(new):
            if names := at_stake(old.binding.path):
                slots = (old.binding.path, ""), (new.binding.path, "")
                yield Write(At(new.path, new.line), *slots, False, names)
    texts = [
        (pair.base.module, old.node, pair.target.module, new.node) for pair, old, new in context.change.links["string"]
    ]
    texts += [
        (module, node, module, node)
        for module in untouched
        for node in module.scopes.nodes(ast.Constant, *reflection.PATCHERS)
    ]
    for old_module, old_node, module, node in texts:
        if node not in module.scopes.places:  # A rewrite made it.
            continue
        if "." in (text := string(node) or "") and _is_patched(context, module, node):
            before = follow(context.base.program, string(old_node) or "", old_module.path)
            after = follow(context.target.program, text, module.path)
            if not after.rest and (before.binding.is_broken or not after.binding.is_broken):
                yield Write(At(module.path, line_of(node)), before.slot, after.slot, True)
        elif text == string(old_node) and reflection.ends_patch_target(module.scopes, node):
            for holder, shifted in context.references.shifted_slots.items():  # Any of these may be the computed start.
                if (name := _COMPUTED_START.sub("", text)) in shifted and module.source.mentions(module_word(holder)):
                    now = context.file_moves.in_target(holder) or holder
                    yield Write(At(module.path, line_of(node)), (holder, name), (now, name), True)


def _is_patched(context: Context, module: Module, text: ast.AST) -> bool:
    """Return whether a string is the target of a patch, itself or through the variable that holds it."""
    scopes, parts = module.scopes, (string(text) or "").split(".")
    if not all(map(str.isidentifier, parts)):
        return False
    match scopes.parent(text):
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            is_shifted = any(parts[-1] in names for names in context.references.shifted_slots.values())
            is_shared = is_shifted and scopes.places[text].scope.eager
            users = context.search.modules(name, Use.NAME | Use.ATTRIBUTE, also=["patch"]) if is_shared else ()
            uses = (
                (each, use)
                for each in (module, *users)
                for use in (*each.scopes.names(name), *each.scopes.attributes(name))
            )
            return any(reflection.is_first_argument(each.scopes, use, "patch") for each, use in uses)
        case ast.JoinedStr([_]) as whole:
            return reflection.is_first_argument(scopes, whole, "patch")
    return reflection.is_patch_target(scopes, text)


def _indirect(context: Context, writers: list[Module], direct: list[Write]) -> Iterator[Write]:
    """Yield the other writes that go to the same name of the same module on both sides."""
    patched: defaultdict[tuple[At, str], set[str]] = defaultdict(set)
    for write in (each for each in direct if each.is_patch):
        patched[write.at, write.old[0]].add(write.old[1])
    for holder, shifted in _shifted(context).items():
        if not (now := context.file_moves.in_target(holder)):
            continue
        word, names = module_word(now).encode(errors="replace"), frozenset(shifted)
        near = (each for each in (*writers, *context.target.modules.values()) if word in each.source.data)
        aliased = (each for each in _takers(context).get(now, ()) if word not in each.source.data)
        for module in dict.fromkeys([*near, *aliased, *_given_by_a_fixture(context, now, shifted)]):
            if writes := [each for each in IndirectWrites(context.target, module).to(now, names) if each[1]]:
                sources = (context.base.program.module(path) for path in _sources(context, module))
                olds = {found for each in sources for _, found in IndirectWrites(context.base, each).to(holder, names)}
                known = names if names in olds else frozenset[str]().union(*olds)
                for node, found in sorted(writes, key=lambda each: position(each[0])):
                    at, is_patch = At(module.path, node.lineno), isinstance(node, ast.Call)
                    seen = {name for line in lines_of(node) for name in patched.get((At(at.path, line), holder), ())}
                    left = found if known is names else found & known
                    if left := left - seen if seen and is_patch else left:
                        yield Write(at, (holder, ""), (now, ""), is_patch, left)


@once
def _takers(context: Context) -> dict[str, list[Module]]:
    """Return the files that import each module, or a name that may be that module."""
    program = context.target.program
    records = ((each, one) for each in context.modules for one in context.dependents.get(each, each.eager_imports))
    taken = ((module, program.imported(module, each).binding) for module, each in records if each.name)
    return lists_by_key((path, module) for module, binding in taken for path in program.modules_among(binding))


def _sources(context: Context, module: Module) -> set[str]:
    """Return the base's files whose code a module of the target holds."""
    return {module.path} & context.base.layout.files | context.file_moves.sources.get(module.path, set())


def _given_by_a_fixture(context: Context, holder: str, names: set[str]) -> Iterator[Module]:
    """Yield the tests that mention one of a module's names, and ask for a shared fixture that gives the module."""
    for path in (each for each in context.search.python_naming(holder) if basename(each) == "conftest.py"):
        values = ModuleValues(context.target, conftest := context.target.program.module(path))
        for unit in (each for each in conftest.units if decorated_with(each.node, "fixture")):
            if values.gives(unit, holder):
                yield from context.search.modules(unit.name, Use.PARAMETER, also=names)


def _may_assign_any_name(module: Reference) -> bool:
    call = reflection.around(module.module.scopes, module.node)
    found, function = reflection.access(call), last_name(getattr(call, "func", None))
    if call and (function == "vars" or (isinstance(call, ast.Attribute) and call.attr == "__dict__")):
        outer = module.module.scopes.parent(call)
        is_stored = isinstance(outer, ast.Subscript) and not isinstance(outer.ctx, ast.Load)
        return is_stored or last_name(outer) in ("update", "pop")
    return bool(found and found.writes and found.owner is module.node) or function == "reload"
