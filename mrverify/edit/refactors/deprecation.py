"""Leave moved names importable from their old module, through a `__getattr__` that warns."""

from __future__ import annotations

from collections.abc import Mapping

import libcst as cst

from mrverify.edit.analysis.spelling import ImportSpelling, stem_of
from mrverify.edit.errors import Refused
from mrverify.edit.syntax.members import members, paste
from mrverify.edit.syntax.nodes import is_docstring
from mrverify.edit.syntax.offsets import Edit, with_newline
from mrverify.edit.syntax.traversal import parameters
from mrverify.edit.workspace import Workspace

_BRANCH = """\
\tif {asked} == "{name}":
\t\timport warnings

\t\t{head} {name}{alias}

\t\twarnings.warn(
\t\t\t"{old}.{name} has moved to {new}.{name}",
\t\t\tDeprecationWarning,
\t\t\tstacklevel=2,
\t\t)
\t\treturn {value}
"""
_NOT_FOUND = '\traise AttributeError(f"module {__name__!r} has no attribute {name!r}")\n'


def leave_deprecated(workspace: Workspace, path: str, homes: Mapping[str, str], spelling: ImportSpelling) -> None:
    """`homes` gives the new file of each name. An existing `__getattr__` gets the new cases first."""
    source, layout = workspace.source(path), workspace.layout
    hook = next(iter(source.module.definitions("__getattr__")), None)
    if "__getattr__" in source.module.bindings and not (hook and members(source, hook)):
        raise Refused(f"{path} has a `__getattr__` that is no plain function; use reexport=True")
    asked = parameters(cst.ensure_type(hook.node, cst.FunctionDef))[0].name.value if hook else "name"
    taken, code = {asked, "warnings", *(use.name for use in source.uses.values() if use.scope is hook)}, ""
    for name, home in homes.items():
        value = f"moved_{name}" if name in taken else name
        words = {"asked": asked, "name": name, "value": value, "alias": f" as {value}" * (value != name)}
        head = spelling.spell(path, stem_of(home))._replace(name=name).head
        code += _BRANCH.format(**words, head=head, old=layout.name(path), new=layout.name(home))
    unit = source.syntax.module.default_indent
    if hook:
        first = next(member for member in members(source, hook) if not is_docstring(member.node))
        edit = Edit(first.top, first.top, with_newline(code.replace("\t", unit), source.newline))
    else:
        is_typed = any(getattr(node, "returns", None) for node in source.nodes_of(cst.FunctionDef))
        header = "def __getattr__(name: str) -> object:\n" if is_typed else "def __getattr__(name):\n"
        edit = paste(source, (header + code + _NOT_FOUND).replace("\t", unit))
    workspace.apply(source, [edit] if code else [])
