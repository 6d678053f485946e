"""What a dotted path in a string leads to."""

from __future__ import annotations

from typing import NamedTuple

from mrverify.model.bindings import Binding
from mrverify.model.program import Program


class Destination(NamedTuple):
    binding: Binding
    slot: tuple[str, str]  # as in Reference
    rest: tuple[str, ...]  # attributes of a definition


def follow(program: Program, path: str, written_in: str) -> Destination:
    """`pkg.module.Class.method`, or the same with a colon."""
    top, *rest = path.replace(":", ".").split(".")
    found = program.layout.find(top, written_in)
    binding = Binding("module", found) if found else Binding("external", "", top)
    slot = "", ""
    while rest and binding.kind in ("module", "external", "missing"):
        name = rest.pop(0)
        slot = binding.path or binding.name, name
        inner = program.layout.submodule(binding.path, name) if binding.kind == "module" and rest else None
        binding = Binding("module", inner) if inner else program.attribute(binding, name).binding
    return Destination(binding, slot, tuple(rest))
