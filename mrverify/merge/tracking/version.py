"""One tree of a merge, with what it takes to resolve its names."""

from __future__ import annotations

from collections.abc import Iterable

from mrverify.model.bindings import Binding, Found
from mrverify.model.classes import Classes
from mrverify.model.module import Module
from mrverify.model.program import Program
from mrverify.model.references import Resolver


class Version:
    def __init__(self, classes: Classes) -> None:
        self.classes, self.resolver, self.program = classes, classes.resolver, classes.resolver.program
        self.snapshot, self.layout = self.program.snapshot, self.program.layout

    def with_program(self, program: Program) -> Version:
        """Return another tree, read with the same facts about libraries."""
        return Version(Classes(Resolver(program), self.classes.libraries))

    def module(self, path: str) -> Module | None:
        """Return the module at a path, or None if there is none that parses."""
        module = self.program.module(path) if self.program.is_python(path) else None
        return None if module is None or module.source.error else module

    def follow(self, found: Found | None, attributes: Iterable[str]) -> Binding:
        """Return what some attributes reach from a name. They must all lead through modules."""
        binding = found.binding if found else Binding("unbound")
        for name in attributes:
            if binding.kind not in ("module", "external"):
                return Binding("unbound")
            binding = self.program.attribute(binding, name).binding
        return binding


def is_known(binding: Binding) -> bool:
    return not binding.is_broken and binding.kind != "opaque"


def stem(path: str) -> str:
    """Return what a module and a package of the same name have in common."""
    return path.removesuffix(".py").removesuffix("/__init__")
