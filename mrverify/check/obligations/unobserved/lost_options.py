"""An attribute that no class defines, such as a command-line option, is gone, and other code still reads it."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from mrverify.check.obligations.context import Context
from mrverify.check.obligations.finding import At, Finding
from mrverify.check.side import Side
from mrverify.model import reflection
from mrverify.model.module import Module
from mrverify.model.passages import Passage
from mrverify.model.summary import Use
from mrverify.model.syntax import last_name, string

_ADDS_OPTION = ("add_argument", "add_option", "addoption")
_STORE = re.compile(r"\.(\w+)\s*=(?!=)")
_HOLDS_OPTIONS = re.compile(r"\w*(args|opts|options?|namespace)|ns")


def stale_reads(context: Context) -> Iterator[Finding]:
    """Yield the reads of such an attribute. One with a default does not fail, and so is easily left behind."""
    if not any(lines for files in context.verified.edited_lines.values() for lines in files.values()):
        return
    olds, news = context.base.modules.values(), context.target.modules.values()
    lost, deleted = _only_in(olds, news, _options), _only_in(news, olds, _deleted)
    context.search.prepare([*lost, *deleted, *(name.replace("_", "-") for name in lost)])
    for name in sorted({*lost, *deleted}):
        users = list(context.search.modules(name, Use.ATTRIBUTE | Use.STRING))
        if name in deleted:
            message = f"{name} is now deleted from the object that had it, so this may always get its default"
            reads = [(each, node) for each in users for node in _lenient_reads(each, name)]
        elif not _is_supplied(context, name, users):
            message = f"{name} is no longer an option, and this still reads it"
            reads = [(each, node) for each in users for node in (*_lenient_reads(each, name), *_reads(each, name))]
        else:
            continue
        for module, node in reads:
            yield Finding("suspect", At(module.path, node.lineno), message, "read what took its place")
    yield from _never_assigned(context, lost | deleted)


def _never_assigned(context: Context, known: set[str]) -> Iterator[Finding]:
    """Yield the reads with a default of an attribute whose last assignment the change took away."""
    members = {each.name for each in (*context.members.lost, *context.members.removed)}
    names = _assigned(context, context.base) - _assigned(context, context.target) - known - members
    context.search.prepare(names)
    for name in sorted(names):
        reads = [
            (each, node) for each in context.search.modules(name, Use.STRING) for node in _lenient_reads(each, name)
        ]
        suppliers = context.search.modules(name, Use.ATTRIBUTE_STORE | Use.DEFINITION | Use.NAME | Use.KEYWORD)
        if reads and not any(suppliers) and not _is_supplied(context, name, []):
            message = f"nothing assigns {name} any more, so this may always get its default"
            for module, node in reads:
                yield Finding("suspect", At(module.path, node.lineno), message, "read what took its place")


def _assigned(context: Context, side: Side) -> set[str]:
    """Return the attributes that the edited lines of one side seem to assign."""
    edited = context.verified.edited_lines[side].items()
    lines = (line for path, numbers in edited for n in numbers for line in side.modules[path].source.lines[n - 1 : n])
    return {name for line in lines for name in _STORE.findall(line)}


def _only_in(
    ours: Iterable[Module], theirs: Collection[Module], find: Callable[[Iterable[Module]], set[str]]
) -> set[str]:
    """Return what is found in the modules of one side alone. A file that only moved has nothing of that."""
    texts = {each.source.data for each in theirs}
    found = find(each for each in ours if each.source.data not in texts)
    return found and found - find(theirs)


def _options(modules: Iterable[Module]) -> set[str]:
    """Return the attributes under which argparse and its kin store the options that these modules declare."""
    declaring = (each for each in modules if any(map(each.source.holds, _ADDS_OPTION)))
    calls = (call for module in declaring for call in module.scopes.nodes(ast.Call, *_ADDS_OPTION))
    found = set()
    for call in (each for each in calls if last_name(each.func) in _ADDS_OPTION):
        flags = sorted(filter(None, map(string, call.args)), key=lambda flag: not flag.startswith("--"))
        names = [string(each.value) or "" for each in call.keywords if each.arg == "dest"] or flags[:1]
        found |= {name.lstrip("-").replace("-", "_") for name in names if name}
    return found


def _deleted(modules: Iterable[Module]) -> set[str]:
    deleting = (each for each in modules if Passage(each.source.data).has_keyword("del"))
    targets = (each for module in deleting for node in module.scopes.nodes(ast.Delete) for each in node.targets)
    return {each.attr for each in targets if isinstance(each, ast.Attribute) and _holds_options(each.value)}


def _is_supplied(context: Context, name: str, users: list[Module]) -> bool:
    declaring = context.search.files(name, name.replace("_", "-"))
    modules = map(context.target.program.module, filter(context.target.program.holds_python, declaring))
    stores = (node for each in users for node in each.scopes.attributes(name) if isinstance(node.ctx, ast.Store))
    return any(_holds_options(node.value) for node in stores) or name in _options(modules)


def _holds_options(node: ast.expr) -> bool:
    return bool(_HOLDS_OPTIONS.fullmatch(last_name(node)))


def _lenient_reads(module: Module, name: str) -> Iterator[ast.expr]:
    for node in module.scopes.strings(name):
        found = reflection.accessed_by(module.scopes, node)
        if found and node.value == name and not found.writes and last_name(found.owner) != "self":
            yield node


def _reads(module: Module, name: str) -> Iterator[ast.expr]:
    return (node for node in module.scopes.attributes(name) if _holds_options(node.value))
