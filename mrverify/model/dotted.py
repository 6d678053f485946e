"""What a dotted path in a string leads to."""

from __future__ import annotations

from typing import NamedTuple

from mrverify.model.bindings import Binding, Found
from mrverify.model.program import Program


class Destination(NamedTuple):
    binding: Binding
    slot: tuple[str, str]  # as in Reference
    rest: tuple[str, ...]  # attributes of a definition
    typing_only: bool  # Some name on the way is there only for type checkers.


def follow(program: Program, path: str, written_in: str) -> Destination:
    """`pkg.module.Class.method`, or the same with a colon, or relative to the file that it is written in."""
    level = len(path) - len(path.lstrip("."))
    top, *rest = path[level:].replace(":", ".").split(".")
    found = program.layout.find_relative(written_in, level, top) if level else program.layout.find(top, written_in)
    binding = Binding("module", found) if found else Binding("missing" if level else "external", "", top)
    slot, typing_only = ("", ""), False
    while rest and binding.kind in ("module", "external", "missing"):
        name = rest.pop(0)
        slot = binding.path or binding.name, name
        inner = program.layout.submodule(binding.path, name) if binding.kind == "module" and rest else None
        binding, _, is_guarded = Found(Binding("module", inner)) if inner else program.attribute(binding, name)
        typing_only |= is_guarded
    return Destination(binding, slot, tuple(rest), typing_only)
